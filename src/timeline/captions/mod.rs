//! What each beat says about itself. A caption states only what this run did.

mod logged;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::logged::{end_of_log, logged_stage};
use super::Measure;
use crate::plan::logical::{JoinType, Side};
use crate::plan::physical::Strategy;
use crate::trace::{
    Amount, Broadcast, BroadcastForm, BuiltTable, Bytes, Criterion, End, Kind, Operator,
    PlanChange, Routing, Share, Shuffle, SizeCheck, Stage, SubqueryUse, Trace, TracedJoin,
};
use crate::words::{count, listed};

fn subjects(operators: &[&Operator]) -> String {
    listed(operators.iter().map(|operator| operator.subject.clone()).collect())
}

/// Sentences one after another, leaving out any that are empty.
fn sentences<const N: usize>(parts: [String; N]) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

pub(super) fn start(trace: &Trace, measure: Measure, scans: &[&Operator]) -> String {
    const MOST_TABLES: usize = 3;
    if matches!(trace.source, crate::trace::TraceSource::PrintedPlan) {
        return "Spark printed this plan. It shows how rows will travel, and holds no rows."
            .to_owned();
    }
    if measure == Measure::Logged {
        return format!(
            "Spark ran this query as {} on {}. A log holds no rows, so the bars stand for bytes. A shuffle's bytes are compressed.",
            count(trace.stages.len() as u64, "stage"),
            count(trace.executors as u64, "executor")
        );
    }
    if scans.is_empty() {
        return "The optimiser has answered this query by itself, so no executor reads anything."
            .to_owned();
    }
    let describe = |scan: &&Operator| {
        // A Cartesian product reads a partition once for each task that needs it.
        let partitions: BTreeMap<_, _> =
            scan.outputs.iter().map(|output| (output.partition, output.amount)).collect();
        let amount = partitions.into_values().sum::<Amount>();
        let executors: BTreeSet<_> = scan.outputs.iter().map(|output| output.executor).collect();
        let place = match Vec::from_iter(executors)[..] {
            [] => String::new(),
            [only] => format!(", on executor {only} alone"),
            ref several => format!(", spread over {} executors", several.len()),
        };
        format!("{} has {}{place}.", scan.subject, measure.describe(amount))
    };
    let tables: Vec<_> = scans.iter().take(MOST_TABLES).map(describe).collect();
    let others = match scans.len().saturating_sub(MOST_TABLES) {
        0 => String::new(),
        more => format!("The query reads {}.", count(more as u64, "more table")),
    };
    sentences([tables.join(" "), others, "Nothing has moved yet.".to_owned()])
}

pub(super) fn transform(operator: &Operator, measure: Measure) -> String {
    let given = operator.inputs.iter().map(Operator::amount).sum();
    let change =
        format!("{} in, {} out", measure.describe(given), measure.describe(operator.amount()));
    let table = &operator.subject;
    match &operator.kind {
        Kind::Filter(criterion) => format!("{}: {change}.", filtering(table, criterion)),
        Kind::Window(calls) => format!(
            "Each row of {table} computes {calls} from the rows of its group, which are all in its task. No row is dropped or merged."
        ),
        Kind::Python(calls) => format!(
            "Each task sends its rows of {table} to a Python process on its own executor, which computes {calls}. No row changes executor."
        ),
        Kind::Aggregate { partial: true } => {
            format!("Each task first reduces its own rows to one for each group: {change}.")
        }
        Kind::Aggregate { partial: false } => sentences([
            if operator.inputs[0].is_shuffled() { "" } else { "No shuffle is needed." }.to_owned(),
            format!("All the rows of a group are in one task, which reduces them: {change}."),
        ]),
        Kind::Multiply => format!("Each row of {table} can become several: {change}."),
        Kind::Union => format!("The union puts its inputs together, and no row moves: {change}."),
        _ => format!("Each task stops when it has enough rows: {change}."),
    }
}

pub(super) fn bloom_filter(operator: &Operator) -> String {
    let table = &operator.subject;
    match operator.kind {
        Kind::Aggregate { partial: true } => format!(
            "The small side goes first. Each task notes its keys of {table} in a Bloom filter."
        ),
        _ => format!("One task merges the Bloom filters into one, which has every key of {table}."),
    }
}

fn filtering(table: &str, criterion: &Criterion) -> String {
    match criterion {
        Criterion::Condition(condition) => {
            format!("Each task drops the rows of {table} that fail {condition}")
        }
        Criterion::BloomFilter { key } => format!(
            "Before the shuffle, each task drops the rows of {table} whose {key} is not in the Bloom filter"
        ),
        Criterion::Folders { key, kept, all } => format!(
            "{table} has a folder for each {key}. Only {kept} of its {all} folders have a partner, and tasks never read the others"
        ),
        Criterion::Rank(limit) => format!(
            "Each task keeps only the rows of {table} that rank within {limit} in their group"
        ),
        Criterion::Chance => format!("Each task keeps a random sample of {table}"),
    }
}

/// What the driver does while a stage's tasks work by themselves.
pub(super) fn waiting_note(stage: &Stage) -> String {
    let purpose = match stage.subquery {
        None => "",
        Some(SubqueryUse::Value) => " for a subquery",
        Some(SubqueryUse::BloomFilter) => " for a Bloom filter",
        Some(SubqueryUse::PruningKeys) => " to find the keys",
    };
    format!("runs stage {}{purpose}: {}", stage.number, count(stage.task_count(), "task"))
}

pub(super) fn filter_note(operator: &Operator) -> String {
    match &operator.kind {
        Kind::Filter(Criterion::Condition(condition)) => {
            format!("tasks keep the rows where {condition}")
        }
        Kind::Filter(Criterion::BloomFilter { key }) => {
            format!("tasks keep the rows whose {key} is in the Bloom filter")
        }
        Kind::Filter(Criterion::Folders { kept, all, .. }) => {
            format!("tasks read only {kept} of {all} folders: those with a partner")
        }
        Kind::Filter(Criterion::Rank(limit)) => {
            format!("tasks keep the best {limit} of each group")
        }
        Kind::Filter(Criterion::Chance) => "tasks keep rows by chance".to_owned(),
        _ => "tasks stop when they have enough rows".to_owned(),
    }
}

pub(super) fn write(stage: &Stage, shuffle: &Shuffle, measure: Measure) -> String {
    let Operator { subject, key, .. } = &stage.root;
    let (routing, partitions) = shuffle.routing.unwrap_or((Routing::Single, 1));
    let partitions = count(partitions as u64, "partition");
    let rule = match routing {
        Routing::Hash => {
            format!("The hash of {key} puts each row of {subject} in one of {partitions}.")
        }
        Routing::Range => {
            format!("The range of {key} puts each row of {subject} in one of {partitions}.")
        }
        Routing::RoundRobin => format!("The rows of {subject} go to {partitions} in turn."),
        Routing::Single => format!("All the rows of {subject} go to a single partition."),
    };
    let written = measure.describe_fully(stage.end.written());
    format!(
        "{rule} Tasks write them to their own disks ({written}), so nothing crosses the network."
    )
}

pub(super) fn boundary(readers: &[&Operator]) -> String {
    format!(
        "Every task has written its shuffle files of {}. Only now can the next stage fetch them.",
        subjects(readers)
    )
}

fn tasks_with_rows(readers: &[&Operator]) -> usize {
    let outputs = readers.iter().flat_map(|reader| &reader.outputs);
    let full = outputs.filter(|output| !output.amount.is_empty()).map(|output| output.task);
    full.collect::<BTreeSet<_>>().len()
}

fn reads_by_file(readers: &[&Operator]) -> bool {
    readers.iter().all(|reader| matches!(reader.kind, Kind::Fetch { by_file: true, .. }))
}

/// How a shuffle is divided among the tasks that fetch it.
pub(super) fn tasks_note(stage: &Stage, readers: &[&Operator]) -> String {
    let tasks = count(stage.task_count(), "task");
    let outputs = || readers.iter().flat_map(|reader| &reader.outputs);
    let shares = || outputs().filter_map(|output| output.share);
    let split = shares().find_map(|share| match share {
        Share::Piece { partition, of, .. } => {
            Some(format!("p{partition} is split among {of} tasks"))
        }
        Share::Partition(_) | Share::Merged { .. } => None,
    });
    let empty = stage.tasks.len() - tasks_with_rows(readers);
    if let Some(split) = split {
        split
    } else if reads_by_file(readers) {
        format!("{tasks}, reading whole files")
    } else if shares().any(|share| matches!(share, Share::Merged { .. })) {
        format!("small partitions are merged into {tasks}")
    } else if empty > 0 {
        format!("{tasks}, one for each partition: {empty} with no rows")
    } else {
        format!("{tasks}, one for each partition")
    }
}

pub(super) fn fetch(
    trace: &Trace,
    stage: &Stage,
    readers: &[&Operator],
    measure: Measure,
) -> String {
    let mut remote = Amount::default();
    let mut local = Amount::default();
    let mut by_task = BTreeMap::<usize, Bytes>::new();
    for reader in readers {
        for output in &reader.outputs {
            remote += output.remote();
            local += output.local();
            *by_task.entry(output.task).or_default() += output.amount.bytes;
        }
    }
    let what = if reads_by_file(readers) {
        format!(
            "The rows of {} need no grouping by key now, so tasks read whole files",
            subjects(readers)
        )
    } else {
        "Each task fetches its partition from the shuffle files".to_owned()
    };
    let traffic = format!(
        "{what}: {} over the network, and {} from its own executor.",
        measure.describe(remote),
        measure.describe(local)
    );
    let empty = match stage.tasks.len() - tasks_with_rows(readers) {
        0 => String::new(),
        empty => format!("No rows reach {empty} of the {} tasks.", stage.tasks.len()),
    };
    let writers = readers.iter().flat_map(|reader| match &reader.kind {
        Kind::Fetch { stages, .. } => stages.as_slice(),
        _ => &[],
    });
    let mut hot_keys =
        writers.filter_map(|at| trace.stages[*at].end.as_shuffle()?.hot_key.as_ref());
    let largest = by_task.values().copied().max().unwrap_or_default();
    let percent = (100.0 * largest.share_of(remote.bytes + local.bytes)).round();
    let skew = hot_keys.next().filter(|_| stage.tasks.len() > 1).map(|key| {
        format!("The key {} is hot. The largest task gets {percent}% of the data.", key.text)
    });
    sentences([traffic, empty, skew.unwrap_or_default()])
}

pub(super) fn sort(sorts: &[&Operator], measure: Measure) -> String {
    let spill = match sorts.iter().map(|sort| sort.spilled()).sum() {
        Bytes(0) => String::new(),
        bytes => {
            format!("Not all of them fit in memory, so {} spills to disk.", measure.size(bytes))
        }
    };
    let order = match &sorts[0].kind {
        Kind::Sort(order) if !order.is_empty() => order,
        _ => &sorts[0].key,
    };
    let sorted = format!("Each task sorts its own rows of {} by {order}.", subjects(sorts));
    sentences([sorted, "No row leaves its executor.".to_owned(), spill])
}

pub(super) fn collect(stage: &Stage, measure: Measure) -> String {
    let table = &stage.root.subject;
    match measure {
        Measure::Logged => {
            format!("The driver collects {table}. A log does not count that traffic.")
        }
        Measure::Counted | Measure::Modelled => {
            let amount = measure.describe(stage.root.amount());
            match stage
                .subquery
                .filter(|_| stage.sends_bloom_filter() || matches!(stage.end, End::Gather { .. }))
            {
                None => format!("The driver collects {amount} of {table} from the executors."),
                Some(SubqueryUse::Value) => format!(
                    "A subquery of {table} runs first. The driver collects its value, for the stages that need it."
                ),
                Some(SubqueryUse::BloomFilter) => format!(
                    "The driver collects a Bloom filter of the keys of {table}. It is a small set of bits that can say that a key is surely not there."
                ),
                Some(SubqueryUse::PruningKeys) => format!(
                    "The driver collects the keys of {table} first, to learn which folders need to be read."
                ),
            }
        }
    }
}

pub(super) fn keep_first(limit: &Operator) -> String {
    format!("The driver keeps the first {}.", limit.amount().rows)
}

pub(super) fn build(
    stage: &Stage,
    broadcast: &Broadcast,
    table: BuiltTable,
    measure: Measure,
) -> String {
    let Operator { subject, key, .. } = &stage.root;
    let what = if broadcast.form == BroadcastForm::Array {
        format!("There is no key to hash, so the driver packs {subject} into a plain array.")
    } else if key.is_empty() {
        format!("The driver builds a hash table of {subject}.")
    } else {
        format!(
            "The driver builds a hash table of {subject}, which finds a row by its {key} in one step."
        )
    };
    let size = match measure {
        Measure::Counted => String::new(),
        Measure::Modelled | Measure::Logged => {
            format!("In memory it takes {}.", measure.size(table.bytes))
        }
    };
    sentences([what, size])
}

pub(super) fn broadcast(sender: &Stage, executors: usize, measure: Measure) -> String {
    if sender.sends_bloom_filter() {
        return format!(
            "Each executor gets a copy of the Bloom filter of {}. Its rows stay where they are for now.",
            sender.root.subject
        );
    }
    let each = sender.end.written();
    let copies = format!("Each executor takes one whole copy of {}", sender.root.subject);
    match measure {
        Measure::Logged => format!("{copies}. A log does not count that traffic."),
        Measure::Counted | Measure::Modelled => format!(
            "{copies}: {executors} × {} = {}.",
            measure.describe(each),
            measure.describe(each.scaled(executors as f64))
        ),
    }
}

pub(super) fn hold(held: &Operator, is_hashed: bool) -> String {
    let table = &held.subject;
    if is_hashed {
        format!("Each task builds a hash table of its own partition of {table}. Nothing is sorted.")
    } else {
        format!(
            "There is a task for each pair of partitions, so a partition is read once for each \
             of its pairs. Each task holds its part of {table}."
        )
    }
}

/// The inputs that an operator needs grouped by key, and that were so already.
fn already_partitioned(operator: &Operator) -> Vec<&Operator> {
    let needs_groups = match &operator.kind {
        Kind::Join(join) => join.choice.winner.shuffles(),
        Kind::Aggregate { partial } => !partial,
        _ => false,
    };
    operator.inputs.iter().filter(|input| needs_groups && !input.is_shuffled()).collect()
}

pub(super) fn operator_note(stage: &Stage, operator: &Operator) -> String {
    match &already_partitioned(operator)[..] {
        [] => waiting_note(stage),
        inputs => format!("no shuffle of {}: equal keys are together already", subjects(inputs)),
    }
}

pub(super) fn join(operator: &Operator, join: &TracedJoin, measure: Measure) -> String {
    let table = |side: Side| &operator.inputs[side as usize].subject;
    let streamed = table(join.build.other());
    let how = match join.choice.winner {
        Strategy::SortMerge => {
            "In each task, the cursor on the smaller key moves on, and equal keys are paired."
                .to_owned()
        }
        Strategy::BroadcastHash | Strategy::ShuffledHash => {
            format!(
                "Each row of {streamed} looks up its key in the hash table on its own executor."
            )
        }
        Strategy::BroadcastNestedLoop | Strategy::Cartesian => {
            format!("Each row of {streamed} is tested against every row of {}.", table(join.build))
        }
    };
    let padded = |side| format!("A row of {} with no partner is kept, with NULLs.", table(side));
    let left = table(Side::Left);
    let rule = match join.choice.kind {
        JoinType::Inner | JoinType::Cross => "A row with no partner is dropped.".to_owned(),
        JoinType::LeftOuter => padded(Side::Left),
        JoinType::LeftSingle => {
            format!("{} A second partner would be an error.", padded(Side::Left))
        }
        JoinType::RightOuter => padded(Side::Right),
        JoinType::FullOuter => {
            "A row of either side with no partner is kept, with NULLs.".to_owned()
        }
        JoinType::LeftSemi => format!("A row of {left} is kept, once, if it has any partner."),
        JoinType::LeftAnti => format!("A row of {left} is kept only if it has no partner."),
        JoinType::Existence(_) => {
            format!("Each row of {left} is marked with whether it has a partner.")
        }
    };
    let skipped = match &already_partitioned(operator)[..] {
        [] => String::new(),
        inputs => format!(
            "No shuffle was needed for {}: equal keys were together already.",
            subjects(inputs)
        ),
    };
    let given = format!("The join gives {}.", measure.describe(operator.amount()));
    sentences([skipped, how, rule, given])
}

pub(super) fn replan(changes: &[PlanChange]) -> String {
    let describe = |change: &PlanChange| match change {
        PlanChange::Strategy { old, new, size, .. } => {
            let reason = size.as_ref().map(|SizeCheck { table, measured, threshold, .. }| {
                format!("{table} measures {measured}, within the threshold of {threshold}.")
            });
            let swap = format!("The {} becomes a {}.", old.operator(), new.operator());
            sentences([reason.unwrap_or_default(), swap])
        }
        PlanChange::Coalesced { partitions, tasks, .. } => {
            format!(
                "The {partitions} partitions are small, so they are merged into {}.",
                count(*tasks as u64, "task")
            )
        }
        PlanChange::Split { partition, pieces, .. } => {
            format!(
                "Partition {partition} is far larger than the rest, so it is split among {pieces} tasks."
            )
        }
        PlanChange::LocalRead { .. } => "The shuffle files will be read where they are.".to_owned(),
        PlanChange::Described(words) => words.clone(),
    };
    let lead = "Adaptive execution measures the finished stages, and plans again.".to_owned();
    sentences([lead, changes.first().map_or_default(describe)])
}
