//! How a stage reads the finished shuffles below it: small partitions together, or each mapper's
//! own output.

use std::ops::Range;

use crate::plan::physical::{
    self, Exec, Movement, Op, Promise, Read, ReadKind, ShuffleOrigin, Strategy,
};
use crate::plan::{Settings, Tree};

pub(super) fn optimize(exec: &Exec, settings: &Settings, promise: &Promise) -> Exec {
    type Rule = fn(&Exec, &Settings) -> Exec;
    let rules: [(bool, Rule); 3] = [
        (true, optimize_skew_in_rebalance_partitions),
        (settings.coalesce, coalesce_shuffle_partitions),
        (settings.local_read, optimize_shuffle_with_local_read),
    ];
    rules.iter().filter(|(enabled, _)| *enabled).fold(exec.clone(), |exec, (_, rule)| {
        Some(rule(&exec, settings))
            .filter(|changed| physical::is_valid(changed) && promise.is_kept_by(changed))
            .unwrap_or(exec)
    })
}

/// A shuffle stage, with the reads that an earlier rule gave it.
struct Input<'a> {
    node: &'a Exec,
    stage: &'a Exec,
    reads: Option<&'a [Read]>,
}

impl<'a> Input<'a> {
    fn of(node: &'a Exec) -> Option<Self> {
        let (stage, reads) = if let Op::ShuffleRead { reads, .. } = &node.op {
            (node.child(), Some(&reads[..]))
        } else {
            (node, None)
        };
        (stage.is_stage() && !stage.exchange()?.is_broadcast()).then_some(Self {
            node,
            stage,
            reads,
        })
    }

    fn came_from(&self, origins: &[ShuffleOrigin]) -> bool {
        self.stage.exchange().is_some_and(|exchange| {
            exchange.movement != Movement::Single && origins.contains(&exchange.origin)
        })
    }

    fn read(&self, kind: ReadKind, reads: Vec<Read>) -> Exec {
        self.stage
            .under(Op::ShuffleRead { kind, reads })
            .changed(|node| node.span = self.stage.span)
    }
}

/// REBALANCE promises nothing about where a key is, so any large partition may be split.
fn optimize_skew_in_rebalance_partitions(exec: &Exec, settings: &Settings) -> Exec {
    exec.substitute(&mut |node| {
        let input = Input::of(node).filter(|input| {
            input.came_from(&[ShuffleOrigin::RebalanceByCol, ShuffleOrigin::RebalanceByNone])
        })?;
        let size = settings.advisory_size.max(1) as u64;
        let reads =
            super::joins::split_partitions(input.stage.shuffle_stage()?, size, size).concat();
        (reads.len() > node.partitions())
            .then(|| input.read(ReadKind::ByPartition { skewed: true }, reads))
    })
}

/// The sets of shuffles that must be coalesced alike, because a join pairs their partitions.
fn groups(exec: &Exec) -> Vec<Vec<Input<'_>>> {
    fn inputs(exec: &Exec) -> Vec<Input<'_>> {
        Input::of(exec)
            .map_or_else(|| exec.children.iter().flat_map(inputs).collect(), |input| vec![input])
    }
    let pairs_partitions =
        exec.as_join().is_some_and(|join| join.strategy.shuffles()) || exec.is_aligned_union();
    if !pairs_partitions && Input::of(exec).is_none() {
        return exec.children.iter().flat_map(groups).collect();
    }
    let only_reads_stages =
        exec.walk().all(|node| !node.children.is_empty() || node.exchange().is_some());
    let may_change = |input: &Input| {
        input.came_from(&[
            ShuffleOrigin::EnsureRequirements,
            ShuffleOrigin::RepartitionByCol,
            ShuffleOrigin::RebalanceByCol,
            ShuffleOrigin::RebalanceByNone,
        ])
    };
    Some(inputs(exec))
        .filter(|inputs| only_reads_stages && inputs.iter().all(may_change))
        .into_iter()
        .collect()
}

fn coalesce_shuffle_partitions(exec: &Exec, settings: &Settings) -> Exec {
    let groups = groups(exec);
    let sizes: Vec<_> = groups.iter().map(|group| combined_sizes(group)).collect();
    let total: f64 = sizes.iter().flatten().map(|size| *size as f64).sum();
    let mut replacements = Vec::new();
    for (group, sizes) in groups.iter().zip(&sizes) {
        let group_bytes: f64 = sizes.iter().map(|size| *size as f64).sum();
        let tasks = if settings.parallelism_first {
            (settings.parallelism() as f64 * group_bytes / total.max(1.0)).round().max(1.0)
        } else {
            1.0
        };
        let least = settings.min_partition_size.max(1) as u64;
        let target = ((group_bytes / tasks).ceil() as u64)
            .min(settings.advisory_size.max(1) as u64)
            .max(least);
        let coalesced: Vec<_> =
            group.iter().map(|input| coalesce_input(input, sizes, target, least)).collect();
        if coalesced.first().is_some_and(|reads| reads.len() < group[0].node.partitions()) {
            replacements.extend(group.iter().zip(coalesced));
        }
    }
    exec.substitute(&mut |node| {
        let (input, reads) = replacements.iter().find(|(input, _)| input.node.is(node))?;
        Some(input.read(
            if let Op::ShuffleRead { kind, .. } = node.op {
                kind
            } else {
                ReadKind::ByPartition { skewed: false }
            },
            reads.clone(),
        ))
    })
}

fn combined_sizes(group: &[Input]) -> Vec<u64> {
    let sizes = group
        .iter()
        .filter_map(|input| input.stage.shuffle_stage())
        .map(|measured| measured.sizes.clone());
    let none = || vec![0; group.first().map_or(0, |input| input.stage.partitions())];
    sizes
        .reduce(|all, next| all.iter().zip(next).map(|(a, b)| a.saturating_add(b)).collect())
        .unwrap_or_else(none)
}

/// Merges each run of partitions that skew handling left whole.
fn coalesce_input(input: &Input, sizes: &[u64], target: u64, least: u64) -> Vec<Read> {
    let mappers = 0..input.stage.shuffle_stage().map_or(0, |measured| measured.mappers);
    let merged = |partitions: Range<usize>| {
        merge(sizes, partitions, target, least)
            .into_iter()
            .map(|partitions| Read { mappers: mappers.clone(), partitions })
    };
    let mut reads = Vec::new();
    let mut next = 0;
    for pieces in input
        .reads
        .unwrap_or_default()
        .chunk_by(|a, b| a.partitions == b.partitions)
        .filter(|pieces| pieces.len() > 1)
    {
        reads.extend(merged(next..pieces[0].partitions.start).chain(pieces.iter().cloned()));
        next = pieces[0].partitions.end;
    }
    reads.extend(merged(next..sizes.len()));
    if reads.is_empty() { vec![Read { mappers, partitions: 0..sizes.len() }] } else { reads }
}

/// Packs neighbours up to `target` bytes. A pack under `least` joins its smaller neighbour.
fn merge(sizes: &[u64], partitions: Range<usize>, target: u64, least: u64) -> Vec<Range<usize>> {
    let mut packs: Vec<(Range<usize>, u64)> = Vec::new();
    let mut start = partitions.start;
    let mut open = 0u64;
    for partition in partitions.clone() {
        let size = sizes[partition];
        if partition > start && open.saturating_add(size) > target {
            match packs.last_mut() {
                _ if open >= least => packs.push((start..partition, open)),
                Some((range, last)) if *last < size => {
                    range.end = partition;
                    *last += open;
                }
                _ => {
                    open = open.saturating_add(size);
                    continue;
                }
            }
            start = partition;
            open = 0;
        }
        open = open.saturating_add(size);
    }
    match packs.last_mut() {
        Some((range, _)) if open < least => range.end = partitions.end,
        _ if open > 0 => packs.push((start..partitions.end, open)),
        _ => {}
    }
    packs.into_iter().map(|(range, _)| range).collect()
}

/// Once a join is a broadcast, its shuffles need not be fetched by key: each task reads one
/// mapper's files in place.
fn optimize_shuffle_with_local_read(exec: &Exec, _: &Settings) -> Exec {
    local_read(exec).unwrap_or_else(|| {
        exec.transform_down(&mut |node| {
            let streamed = node
                .as_join()
                .filter(|join| join.strategy == Strategy::BroadcastHash)?
                .build
                .other() as usize;
            let mut inputs = node.children.clone();
            inputs[streamed] = local_read(&inputs[streamed])?;
            Some(node.with_children(inputs))
        })
    })
}

fn local_read(exec: &Exec) -> Option<Exec> {
    let input = Input::of(exec).filter(|input| {
        input.came_from(&[ShuffleOrigin::EnsureRequirements, ShuffleOrigin::RebalanceByNone])
    })?;
    let measured = input.stage.shuffle_stage()?;
    let mappers = measured.mappers;
    let tasks = exec.partitions();
    let partition_runs = divide(measured.sizes.len(), (tasks / mappers).max(1));
    let runs = divide(mappers, tasks.min(mappers)).into_iter().flat_map(|mappers| {
        partition_runs.iter().map(move |partitions| Read {
            mappers: mappers.clone(),
            partitions: partitions.clone(),
        })
    });
    Some(input.read(ReadKind::Local, runs.collect()))
}

/// `count` items in `parts` runs, the longer runs first.
fn divide(count: usize, parts: usize) -> Vec<Range<usize>> {
    let start = |part: usize| part * (count / parts) + part.min(count % parts);
    (0..parts).map(|part| start(part)..start(part + 1)).collect()
}
