//! Writing an exchange: a shuffle files each map task's rows by partition, and a broadcast collects
//! and builds.

use super::job::Job;
use super::operators::build_side::BuildSide;
use super::operators::sort;
use super::recorder::StageEnd;
use super::task::TaskRunner;
use super::{cost, foresight};
use crate::data::random::XorShift;
use crate::data::{Batch, DataType, Keys, hash, unsafe_row};
use crate::error::Result;
use crate::limits::Reservation;
use crate::plan::Tree;
use crate::plan::expr::{self, SortOrder};
use crate::plan::physical::{Exchange, Exec, Measured, Movement, Read};
use crate::trace::{Amount, Block, Bytes};

/// What a finished stage leaves for the next ones.
pub(super) enum Written {
    Shuffle(Shuffle),
    Broadcast(Box<BuildSide>, #[expect(dead_code, reason = "held for its drop")] Reservation),
    /// Rows that the driver collected for a limit.
    Gathered(Batch, #[expect(dead_code, reason = "held for its drop")] Reservation),
}

impl Written {
    pub fn executor_of(&self, mapper: usize) -> Option<usize> {
        if let Self::Shuffle(shuffle) = self {
            shuffle.outputs.get(mapper).map(|output| output.executor)
        } else {
            None
        }
    }
}

/// The shuffle files of all the tasks of one stage.
pub(super) struct Shuffle {
    outputs: Vec<MapOutput>,
    /// The partition and the mapper of each block that has rows, in order.
    index: Vec<(usize, usize)>,
    _memory: Reservation,
}

struct MapOutput {
    executor: usize,
    chunks: Vec<Chunk>,
    blocks: Vec<Block>,
}

/// One batch, sorted by partition.
struct Chunk {
    rows: Batch,
    /// Each partition that has rows here, and where they end.
    ends: Vec<(u32, u32)>,
}

impl Shuffle {
    pub fn rows_of<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = Batch> + 'a {
        self.outputs[block.task].chunks.iter().filter_map(|chunk| chunk.slice(block.partition))
    }

    /// The rows of some blocks: mapper by mapper, and within a mapper partition by partition.
    pub fn read<'a>(&'a self, read: &'a Read) -> impl Iterator<Item = Batch> + 'a {
        let start = |partition: usize| self.index.partition_point(|block| block.0 < partition);
        let blocks = self.index[start(read.partitions.start)..start(read.partitions.end)].iter();
        let mut blocks: Vec<_> =
            blocks.filter(|(_, mapper)| read.mappers.contains(mapper)).collect();
        blocks.sort_by_key(|(_, mapper)| *mapper);
        blocks.into_iter().flat_map(|&(partition, mapper)| {
            self.outputs[mapper].chunks.iter().filter_map(move |chunk| chunk.slice(partition))
        })
    }
}

impl Chunk {
    fn slice(&self, partition: usize) -> Option<Batch> {
        let index = self
            .ends
            .binary_search_by_key(&(partition as u32), |(partition, _)| *partition)
            .ok()?;
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous].1);
        Some(self.rows.slice(start as usize..self.ends[index].1 as usize))
    }
}

/// Files one map task's rows.
struct Writer<'a> {
    task: &'a TaskRunner<'a>,
    types: &'a [DataType],
    memory: &'a Reservation,
    chunks: Vec<Chunk>,
    /// Rows and bytes for each partition, once there are any.
    totals: Vec<(u64, u64)>,
    partitions: usize,
}

impl Writer<'_> {
    fn write(&mut self, batch: &Batch, targets: &[u32], hashes: Option<&[i32]>) -> Result<()> {
        self.memory.grow(batch.memory() + 8 * self.partitions.min(batch.len))?;
        self.totals.resize(self.partitions, (0, 0));
        let sizes = unsafe_row::sizes(batch, self.types);
        self.task.job.recorder.routed(batch, targets, hashes);
        let mut starts = vec![0u32; self.partitions];
        for (&target, &size) in targets.iter().zip(&sizes) {
            starts[target as usize] += 1;
            self.totals[target as usize].1 += u64::from(size);
        }
        let mut ends = Vec::new();
        let mut end = 0;
        for (partition, start) in starts.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            self.totals[partition].0 += u64::from(*start);
            (*start, end) = (end, end + *start);
            ends.push((partition as u32, end));
        }
        let mut order = vec![0u32; batch.len];
        for (row, &target) in targets.iter().enumerate() {
            order[starts[target as usize] as usize] = row as u32;
            starts[target as usize] += 1;
        }
        self.chunks.push(Chunk {
            rows: if ends.len() == 1 { batch.clone() } else { batch.take(&order.into())? },
            ends,
        });
        Ok(())
    }

    fn finish(self) -> MapOutput {
        let block = |(partition, &(rows, bytes)): (usize, &(u64, u64))| {
            let amount = Amount::new(rows, bytes);
            (rows > 0).then_some(Block { task: self.task.index, partition, amount, hot: Bytes(0) })
        };
        MapOutput {
            executor: self.task.executor,
            blocks: self.totals.iter().enumerate().filter_map(block).collect(),
            chunks: self.chunks,
        }
    }
}

pub(super) fn shuffle(job: &Job, exec: &Exec, exchange: &Exchange) -> Result<Written> {
    let input = exec.child();
    job.budget.check_room(foresight::bytes_to_keep(input))?;
    let memory = job.budget.reserve();
    let types = expr::types(&input.output);
    let bounds = if let Movement::Range(order, count) = &exchange.movement {
        Some(range_bounds(job, input, order, *count)?)
    } else {
        None
    };
    let partitions =
        bounds.as_ref().map_or(exchange.movement.partitions(), |bounds| bounds.len + 1);
    let outputs = job.stage(input, StageEnd::Exchange(exec.clone()), |task| {
        let mut writer = Writer {
            task,
            types: &types,
            memory: &memory,
            chunks: Vec::new(),
            totals: Vec::new(),
            partitions,
        };
        let mut evaluator = job.evaluator(&input.output, task.index);
        if let Movement::RoundRobin(_) = exchange.movement {
            let rows =
                in_hash_order(&task.whole(input, task.index, &job.budget.reserve())?, &types)?;
            let first = XorShift::new(task.index as i64).below(partitions as u64) as usize + 1;
            writer.write(
                &rows,
                &(first..first + rows.len)
                    .map(|turn| (turn % partitions) as u32)
                    .collect::<Vec<_>>(),
                None,
            )?;
            return Ok(writer.finish());
        }
        task.run(input, task.index, &mut |batch| {
            match (&exchange.movement, &bounds) {
                (Movement::Hash(keys, _), _) => {
                    let hashes = hash::rows(
                        evaluator.columns(keys, &batch)?.iter().zip(keys.iter().map(|key| &key.ty)),
                        batch.len,
                    );
                    let targets: Vec<_> = hashes
                        .iter()
                        .map(|&key_hash| hash::partition(key_hash, partitions) as u32)
                        .collect();
                    writer.write(&batch, &targets, Some(&hashes))?;
                }
                (Movement::Range(order, _), Some(bounds)) => {
                    writer.write(&batch, &by_range(job, &batch, bounds, order, input)?, None)?;
                }
                _ => writer.write(&batch, &vec![0; batch.len], None)?,
            }
            Ok(true)
        })?;
        Ok(writer.finish())
    })?;
    let blocks: Vec<_> = outputs.iter().flat_map(|output| output.blocks.clone()).collect();
    let mut measured = measure(&outputs, partitions);
    if let Some(scale) = &job.scale {
        let rows = outputs.iter().flat_map(|output| &output.chunks).map(|chunk| chunk.rows.clone());
        measured = scale.measured(exec, measured, cost::reported_compression(rows, &types));
    }
    job.recorder.shuffled(measured.sizes.len(), blocks);
    exchange.measured.get_or_init(|| measured);
    let blocks = outputs.iter().flat_map(|output| &output.blocks);
    let mut index: Vec<_> = blocks.map(|block| (block.partition, block.task)).collect();
    index.sort_unstable();
    Ok(Written::Shuffle(Shuffle { outputs, index, _memory: memory }))
}

/// The sizes that map tasks report to the driver.
fn measure(outputs: &[MapOutput], partitions: usize) -> Measured {
    let mut measured = Measured {
        sizes: vec![0; partitions],
        mappers: outputs.len(),
        sample_mappers: outputs.len(),
        ..Measured::default()
    };
    for output in outputs {
        let mut reported = Vec::new();
        for Block { partition, amount, .. } in &output.blocks {
            let size = cost::reported_block_size(amount.bytes.0);
            measured.rows += amount.rows.0;
            measured.bytes += amount.bytes.0;
            measured.sizes[*partition] += size;
            reported.push((*partition, size));
        }
        measured.blocks.push(reported);
    }
    measured
}

/// Spark sorts before it deals rows out, so that a retried task deals them alike.
fn in_hash_order(rows: &Batch, types: &[DataType]) -> Result<Batch> {
    let mut order: Vec<u32> = (0..rows.len as u32).collect();
    order.sort_by_cached_key(|&row| unsafe_row::hash_code(&rows.row(row as usize), types));
    rows.take(&order.into())
}

/// Like Spark, reads the input once beforehand to find rows that cut it into ranges of about equal
/// size.
fn range_bounds(job: &Job, input: &Exec, order: &[SortOrder], count: usize) -> Result<Batch> {
    const MOST_SAMPLES_PER_BATCH: usize = 4096;
    let mut samples = Vec::new();
    let memory = job.budget.reserve();
    for index in 0..input.partitions() {
        TaskRunner::new(job, index, 0).unrecorded().run(input, index, &mut |batch| {
            let sample = batch.take(
                &(0..batch.len as u32)
                    .step_by(batch.len.div_ceil(MOST_SAMPLES_PER_BATCH))
                    .collect(),
            )?;
            memory.grow(sample.memory())?;
            samples.push(sample);
            Ok(true)
        })?;
    }
    let sample = Batch::concat(&expr::types(&input.output), &samples)?;
    let sample = sample.take(&sort::in_order(job, &sample, order, &input.output)?)?;
    let keys = sort::keys(job, &sample, order, &input.output)?;
    let count = count.min(sample.len);
    let mut bounds = Vec::<u32>::new();
    for row in 0..sample.len {
        let is_due =
            bounds.len() + 1 < count && (row + 1) * count >= (bounds.len() + 1) * sample.len;
        if is_due
            && bounds.last().is_none_or(|&last| keys.compare(row, &keys, last as usize).is_gt())
        {
            bounds.push(row as u32);
        }
    }
    Batch { ids: None, ..sample }.take(&bounds.into())
}

fn by_range(
    job: &Job,
    batch: &Batch,
    bounds: &Batch,
    order: &[SortOrder],
    input: &Exec,
) -> Result<Vec<u32>> {
    let keys: Keys = sort::keys(
        job,
        &Batch::concat([], &[bounds.clone(), batch.clone()])?,
        order,
        &input.output,
    )?;
    let places: Vec<_> = (0..bounds.len).collect();
    Ok((bounds.len..keys.len())
        .map(|row| places.partition_point(|&bound| keys.compare(bound, &keys, row).is_lt()) as u32)
        .collect())
}

pub(super) fn broadcast(job: &Job, exec: &Exec, exchange: &Exchange) -> Result<Written> {
    let input = exec.child();
    job.budget.check_room(foresight::bytes_to_keep(input))?;
    let memory = job.budget.reserve();
    let keys =
        if let Movement::Broadcast { keys, .. } = &exchange.movement { &keys[..] } else { &[] };
    let types = expr::types(&input.output);
    let parts = job.stage(input, StageEnd::Exchange(exec.clone()), |task| {
        task.whole(input, task.index, &memory)
    })?;
    let blocks: Vec<_> = parts
        .iter()
        .enumerate()
        .map(|(task, rows)| Block {
            task,
            amount: Amount::new(rows.len as u64, unsafe_row::total_size(rows, &types)),
            ..Block::default()
        })
        .collect();
    let bytes = blocks.iter().map(|block| block.amount.bytes.0).sum();
    job.recorder.collected(blocks);
    memory.grow(parts.iter().map(|part| part.memory() + 32 * part.len).sum())?;
    let rows = Batch::concat(&types, &parts)?;
    let key_columns = job.evaluator(&[], 0).columns(keys, &rows)?;
    let key_types: Vec<_> = keys.iter().map(|key| key.ty.clone()).collect();
    let table = cost::HashTable::of(
        &rows.with_columns(key_columns.clone()),
        &key_types,
        bytes,
        job.scale.as_ref().and_then(|scale| scale.size_of(input)).map_or(1.0, |size| size.weight),
    );
    job.recorder.built(table);
    if !job.settings.what_if.broadcasts_always_fit
        && let Some((overrun, error)) = cost::broadcast_failure(&table, job.settings)
    {
        job.recorder.overran(overrun);
        return Err(error);
    }
    let has_null_key = key_columns.iter().any(|column| column.nulls().is_some());
    exchange.measured.get_or_init(|| Measured {
        rows: table.rows.ceil() as u64,
        bytes: table.built_size(job.settings.driver_memory) as u64,
        sizes: vec![0],
        has_null_key,
        ..Measured::default()
    });
    Ok(Written::Broadcast(Box::new(BuildSide::hashed(rows, &key_columns)?), memory))
}
