//! One row's story: its values, its hash, where it went, and which rows it met.

use crate::trace::{
    Bytes, Coverage, Criterion, End, Kind, Lineage, Operator, RowId, Trace, TracedJoin, TracedRow,
};
use crate::words::count;

/// A row's way through its first shuffle.
#[derive(Clone, Debug, PartialEq)]
pub struct Way {
    pub key: String,
    pub hash: Option<i32>,
    pub partitions: usize,
    pub partition: usize,
    /// The executors that wrote it and read it.
    pub writer: usize,
    pub reader: Option<usize>,
}

/// Each operator that gave a row, with the executor that it ran on.
fn sightings(trace: &Trace, id: RowId) -> impl Iterator<Item = (&Operator, usize, &TracedRow)> {
    trace.operators().flat_map(move |operator| {
        let rows = operator.rows().filter(move |(_, row)| row.id == id);
        rows.map(move |(output, row)| (operator, output.executor, row))
    })
}

pub fn route(trace: &Trace, id: RowId) -> Option<Way> {
    trace.stages.iter().find_map(|stage| {
        let shuffle = stage.end.as_shuffle()?;
        let route = shuffle.routes.get(&id)?;
        let (output, row) = stage.root.rows().find(|(_, row)| row.id == id)?;
        let fetch =
            sightings(trace, id).find(|(reader, ..)| matches!(reader.kind, Kind::Fetch { .. }));
        Some(Way {
            key: row.key_text().to_owned(),
            hash: route.hash,
            partitions: shuffle.partitions()?,
            partition: route.partition,
            writer: output.executor,
            reader: fetch.map(|(_, executor, _)| executor),
        })
    })
}

impl Way {
    /// The steps from key to partition, and with `fetched` on to the executor that reads it.
    pub fn steps(&self, fetched: bool) -> Vec<String> {
        let mut steps = Vec::new();
        if let Some(hash) = self.hash {
            steps.push(format!("hash({}) = {hash}", self.key));
            steps.push(format!("pmod {} = {}", self.partitions, self.partition));
        }
        steps.push(format!("written to p{}", self.partition));
        match self.reader.filter(|_| fetched) {
            Some(reader) if reader == self.writer => steps.push(format!("stays on exec {reader}")),
            Some(reader) => steps.push(format!("fetched by exec {reader}")),
            None => {}
        }
        steps
    }

    pub(super) fn sentence(&self, fetched: bool) -> String {
        format!("One row first: {}.", self.steps(fetched).join(", then "))
    }
}

/// `name=value` for each column, as the row first appeared.
pub fn values(trace: &Trace, id: RowId) -> String {
    let Some((operator, _, row)) = sightings(trace, id).next() else { return String::new() };
    let cells = operator.columns.iter().zip(&*row.cells);
    cells.map(|(name, cell)| format!("{name}={cell}")).collect::<Vec<_>>().join("  ")
}

/// The first row of `table` in which `column` is `value`.
pub fn find(trace: &Trace, table: &str, column: &str, value: &str) -> Option<RowId> {
    let scan = trace.scans().find(|scan| scan.subject == table)?;
    let place = scan.columns.iter().position(|name| name == column)?;
    scan.rows().find(|(_, row)| row.cells[place] == value).map(|(_, row)| row.id)
}

/// All that happens to a row, a sentence at a time.
pub fn story(trace: &Trace, id: RowId) -> Vec<String> {
    let Some((first, executor, row)) = sightings(trace, id).next() else { return Vec::new() };
    let mut story = vec![origin(trace.lineage_of(id), &first.subject, executor, row.bytes)];
    story.extend(route(trace, id).map(|way| format!("Shuffled: {}.", way.steps(true).join(" → "))));
    let gives = |operator: &Operator| operator.rows().any(|(_, row)| row.id == id);
    let is_broadcast = |operator: &Operator| match operator.kind {
        Kind::Receive { stage } => {
            let sender = &trace.stages[stage];
            matches!(sender.end, End::Broadcast(_)) && gives(&sender.root)
        }
        _ => false,
    };
    for operator in trace.operators() {
        if is_broadcast(operator) {
            story.push("Collected by the driver, and copied to every executor.".to_owned());
        }
        let side = operator.inputs.iter().position(|input| gives(input) || is_broadcast(input));
        match (&operator.kind, side) {
            (Kind::Filter(criterion), Some(_))
                if trace.coverage == Coverage::EveryRow && !gives(operator) =>
            {
                story.push(why_dropped(criterion));
            }
            (Kind::Window(calls), Some(_)) => {
                story.push(format!("Given {calls}, from the rows of its group."));
            }
            (Kind::Python(calls), Some(_)) => {
                story.push(format!("Sent to Python, which computed {calls}."));
            }
            (Kind::Aggregate { .. }, Some(_)) => story.push("Added to its group.".to_owned()),
            (Kind::Join(join), Some(side)) => {
                story.push(partners(trace, operator, join, side, row));
            }
            _ => {}
        }
    }
    story
}

/// Where a row came from.
fn origin(lineage: &Lineage, table: &str, executor: usize, size: Bytes) -> String {
    match lineage {
        Lineage::Read => {
            format!("Read from {table} by exec {executor}. It takes {size}.")
        }
        Lineage::Sampled => {
            format!("A real row of {table}, from exec {executor}. It takes {size}.")
        }
        Lineage::Joined([Some(_), Some(_)]) => {
            format!("Made by the join on exec {executor}, from one row of each side.")
        }
        Lineage::Joined(_) => {
            format!("Made by the join on exec {executor}, from a row with no partner and NULLs.")
        }
        Lineage::Grouped(members) => {
            format!("Reduced from {} on exec {executor}.", count(members.len() as u64, "row"))
        }
        Lineage::Copied(_) => format!("A copy of another row, made on exec {executor}."),
    }
}

fn why_dropped(criterion: &Criterion) -> String {
    match criterion {
        Criterion::Condition(condition) => format!("Dropped by the filter {condition}."),
        Criterion::BloomFilter { key } => {
            format!("Dropped before the shuffle: its {key} is not in the Bloom filter.")
        }
        Criterion::Folders { key, .. } => {
            format!("Never read: no row of the other side has its {key}, so its folder is skipped.")
        }
        Criterion::Rank(limit) => format!("Dropped: it does not rank within {limit} in its group."),
        Criterion::Chance => "Dropped by the random sample.".to_owned(),
    }
}

fn partners(
    trace: &Trace,
    operator: &Operator,
    join: &TracedJoin,
    side: usize,
    row: &TracedRow,
) -> String {
    let pairs = join.pairs().filter(|pair| pair[side] == row.id);
    let partners: Vec<_> = pairs.map(|pair| values(trace, pair[1 - side])).collect();
    let other = &operator.inputs[1 - side].subject;
    match (&partners[..], &row.key) {
        ([], None) => "No partner: its key is NULL, and NULL equals nothing.".to_owned(),
        ([], Some(key)) => format!("No partner: no row of {other} meets the condition for {key}."),
        _ if trace.coverage == Coverage::Sample => {
            format!("Among its partners in {other}: {}.", partners.join("; "))
        }
        _ => format!(
            "{} in {other}: {}.",
            count(partners.len() as u64, "partner"),
            partners.join("; ")
        ),
    }
}
