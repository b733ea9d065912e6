//! The named figures that prose and questions draw from a run, so that they cannot go stale.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use crate::cluster::cost::Cost;
use crate::course::Scene;
use crate::course::running::scene::Program;
use crate::error::{Error, Result};
use crate::plan::physical::Strategy;
use crate::script::{Collected, Language};
use crate::timeline::journey;
use crate::trace::{Amount, End, Kind, Operator, RowId, Stage, Trace};
use crate::words::{describe_bytes, describe_duration, group_thousands, listed};

/// The value of a `{{figure}}`.
#[derive(Clone, Debug, PartialEq)]
pub enum Figure {
    Number(i64),
    Bytes(f64),
    Text(String),
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => f.write_str(&group_thousands(&number.to_string())),
            Self::Bytes(bytes) => f.write_str(&describe_bytes(*bytes)),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl Figure {
    pub(crate) fn amount(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number as f64),
            Self::Bytes(bytes) => Some(*bytes),
            Self::Text(_) => None,
        }
    }
}

/// What to call a figure in a sentence.
pub(crate) fn title(name: &str) -> String {
    match name
        .split_once('(')
        .map_or((name, ""), |(name, argument)| (name, argument.trim_end_matches(')')))
    {
        ("model_network", _) => "over the network".to_owned(),
        ("model_spill", _) => "spilled to disk".to_owned(),
        ("model_memory", _) => "held on an executor".to_owned(),
        ("model_largest_task", _) => "the largest task".to_owned(),
        ("tasks", _) => "last stage's tasks".to_owned(),
        ("operator", _) => "the join".to_owned(),
        ("built", _) => "the build side".to_owned(),
        ("written_rows", _) => "rows shuffled".to_owned(),
        ("written_bytes", _) => "bytes shuffled".to_owned(),
        ("largest_task", _) => "rows in the largest task".to_owned(),
        ("largest_key", _) => "shuffled rows that share a key".to_owned(),
        ("shuffled", key) => format!("shuffled rows with the key {key}"),
        ("collected_rows", _) => "rows broadcast".to_owned(),
        ("moved", table) => format!("rows of {table} moved"),
        _ => name.replace('_', " "),
    }
}

impl Scene {
    /// `name`, `name(argument)`, or either after `merge.` or `broadcast.` for the query under that
    /// strategy.
    pub(crate) fn figure(&self, name: &str) -> Result<Figure> {
        let name = name.trim();
        let prefixed = [("merge.", Strategy::SortMerge), ("broadcast.", Strategy::BroadcastHash)]
            .into_iter()
            .find_map(|(prefix, strategy)| Some((name.strip_prefix(prefix)?, strategy)));
        let (call, trace) = prefixed.map_or((name, Some(&self.trace)), |(call, strategy)| {
            let mut sides = self.comparison().into_iter().flat_map(|comparison| &comparison.sides);
            (
                call,
                sides.find(|side| side.strategy == Some(strategy)).map(|side| &side.timeline.trace),
            )
        });
        match call.strip_suffix(')').and_then(|call| call.split_once('(')).unwrap_or((call, "")) {
            ("rows", from) => match self.tables.iter().find(|(name, _)| name == from) {
                Some((_, table)) => Ok(Figure::Number(table.rows.len() as i64)),
                None => {
                    Ok(Figure::Number(self.select(&format!("1 FROM {from}"))?.rows.len() as i64))
                }
            },
            ("list", query) => self.select(query).map(|table| Figure::Text(first_column(&table))),
            (function, argument) => (function.parse().ok().map(Figure::Number))
                .or_else(|| modelled_figure(trace?, function))
                .or_else(|| figure(trace?.counted(), function, argument))
                .ok_or_else(|| Error::file(format!("this step's run has no figure `{name}`"))),
        }
    }

    /// Runs a query over the lesson's tables and the result.
    fn select(&self, query: &str) -> Result<Collected> {
        let result = self
            .result
            .iter()
            .filter(|rows| !rows.rows.is_empty())
            .map(|rows| ("result".to_owned(), rows.clone()));
        let tables = self
            .tables
            .iter()
            .cloned()
            .chain(result)
            .filter(|(name, _)| query.contains(name))
            .collect();
        let mut script = Program::new(tables, Language::Sql, &self.experiment.environment.budget);
        script.add(&format!("SELECT {query}"), 0);
        let scene = script.run().map_err(Error::without_place)?;
        scene.result.ok_or_else(|| Error::file(format!("`{query}` fails")))
    }
}

/// The different values of the first column, in order.
fn first_column(table: &Collected) -> String {
    let values: BTreeSet<_> = table.rows.iter().filter_map(|row| row.first()).collect();
    listed(values.into_iter().map(|value| value.text(&table.fields[0].ty)).collect())
}

pub(crate) fn scan<'t>(trace: &'t Trace, table: &str) -> Option<&'t Operator> {
    trace.scans().find(|scan| scan.subject == table)
}

/// The way that rows with this key take through their first shuffle.
pub(crate) fn route(trace: &Trace, key: &str) -> Option<journey::Way> {
    let rows = trace.operators().flat_map(Operator::rows).map(|(_, row)| row);
    rows.filter(|row| row.key_text() == key).find_map(|row| journey::route(trace, row.id))
}

fn shuffles(trace: &Trace) -> impl Iterator<Item = &Stage> {
    trace.stages.iter().filter(|stage| matches!(stage.end, End::Shuffle(_)))
}

fn broadcasts(trace: &Trace) -> impl Iterator<Item = &Stage> {
    trace.stages.iter().filter(|stage| matches!(stage.end, End::Broadcast(_)))
}

/// The rows that the shuffles send to each partition that gets any.
fn partition_rows(trace: &Trace) -> HashMap<usize, u64> {
    let mut rows = HashMap::new();
    for block in shuffles(trace).flat_map(|stage| stage.end.blocks()) {
        *rows.entry(block.partition).or_default() += block.amount.rows.0;
    }
    rows
}

/// The shuffled rows with each key.
fn shuffled_keys(trace: &Trace) -> HashMap<&str, u64> {
    let mut rows = HashMap::new();
    for (_, row) in shuffles(trace).flat_map(|stage| stage.root.rows()) {
        *rows.entry(row.key_text()).or_default() += 1;
    }
    rows
}

/// A table's rows that cross the network. A broadcast row goes to the driver and to each executor.
fn moved_rows(trace: &Trace, table: &str) -> u64 {
    let operators = trace.operators().filter(|operator| operator.subject == table);
    let fetched =
        operators.flat_map(|operator| &operator.outputs).map(|output| output.remote().rows.0);
    let sent = broadcasts(trace).filter(|stage| stage.root.subject == table);
    let copied = sent.map(|stage| stage.end.written().rows.0 * (trace.executors as u64 + 1));
    fetched.chain(copied).sum()
}

/// The last join's pairs whose two rows were read by the same executor.
fn matches_in_place(trace: &Trace) -> Option<u64> {
    let read = trace.scans().flat_map(Operator::rows);
    let homes: HashMap<RowId, usize> =
        read.map(|(output, row)| (row.id, output.executor)).collect();
    let pairs = trace.last_join()?.as_join()?.pairs();
    Some(pairs.filter(|[left, right]| homes.get(left) == homes.get(right)).count() as u64)
}

fn figure(trace: &Trace, name: &str, argument: &str) -> Option<Figure> {
    let traffic = trace.traffic();
    let join = trace.last_join().and_then(Operator::as_join);
    let collected_rows = || broadcasts(trace).map(|stage| stage.end.written().rows.0).sum::<u64>();
    let count = match name {
        "result_rows" => trace.result_rows().0,
        "network_rows" => traffic.network.rows.0,
        "local_rows" => traffic.local.rows.0,
        "written_rows" => traffic.written.rows.0,
        "executors" => trace.executors as u64,
        "shuffles" => shuffles(trace).count() as u64,
        "broadcasts" => broadcasts(trace).count() as u64,
        "collected_rows" => collected_rows(),
        "copied_rows" => collected_rows() * trace.executors as u64,
        "tasks" => trace.stages.last()?.tasks.len() as u64,
        "largest_task" => largest_task(trace, |amount| amount.rows.0) as u64,
        "shuffled" => shuffled_keys(trace).get(argument).copied().unwrap_or(0),
        "largest_key" => shuffled_keys(trace).into_values().max().unwrap_or(0),
        "filled_partitions" => partition_rows(trace).len() as u64,
        "partition_rows" => {
            partition_rows(trace).get(&argument.parse().ok()?).copied().unwrap_or(0)
        }
        "moved" => moved_rows(trace, argument),
        "unmatched" => {
            let matched: HashSet<_> = join?.pairs().flatten().collect();
            scan(trace, argument)?.rows().filter(|(_, row)| !matched.contains(&row.id)).count()
                as u64
        }
        "matches_in_place" => matches_in_place(trace)?,
        "matches_apart" => join?.pairs().count() as u64 - matches_in_place(trace)?,
        "partition" => route(trace, argument)?.partition as u64,
        "executor" => route(trace, argument)?.reader? as u64,
        _ => return other_figure(trace, name, argument),
    };
    Some(Figure::Number(count as i64))
}

/// The most that any one task fetches.
fn largest_task(trace: &Trace, amount: fn(Amount) -> u64) -> f64 {
    let mut tasks = HashMap::<_, f64>::new();
    for (index, stage) in trace.stages.iter().enumerate() {
        for step in stage.root.walk().filter(|step| matches!(step.kind, Kind::Fetch { .. })) {
            for run in &step.outputs {
                *tasks.entry((index, run.task)).or_default() +=
                    amount(run.amount) as f64 / stage.tasks[run.task].count as f64;
            }
        }
    }
    tasks.into_values().fold(0.0, f64::max)
}

fn modelled_figure(trace: &Trace, name: &str) -> Option<Figure> {
    let cost = || Cost::of(trace);
    Some(match name {
        "model_network" => Figure::Bytes(cost().network),
        "model_spill" => Figure::Bytes(cost().spill),
        "model_memory" => Figure::Bytes(cost().executor_memory),
        "model_largest_task" => Figure::Bytes(largest_task(trace, |amount| amount.bytes.0)),
        "model_time" => Figure::Text(describe_duration(trace.milliseconds())),
        _ => return None,
    })
}

fn other_figure(trace: &Trace, name: &str, argument: &str) -> Option<Figure> {
    let hash = || route(trace, argument)?.hash;
    Some(match name {
        "network_bytes" => Figure::Bytes(trace.traffic().network.bytes.0 as f64),
        "written_bytes" => Figure::Bytes(trace.traffic().written.bytes.0 as f64),
        "hash" => Figure::Text(hash()?.to_string()),
        // What `%` gives on the JVM, before `pmod` moves it up.
        "remainder" => Figure::Text(
            (i64::from(hash()?) % route(trace, argument)?.partitions as i64).to_string(),
        ),
        "operator" => Figure::Text(
            trace.join_choice().map_or("none", |choice| choice.winner.operator()).to_owned(),
        ),
        "built" => {
            let built = trace.last_join().and_then(|step| Some((step, step.as_join()?)));
            let built = built.filter(|(_, join)| join.choice.winner.builds());
            Figure::Text(
                built
                    .map_or("none", |(step, join)| &step.inputs[join.build as usize].subject)
                    .to_owned(),
            )
        }
        _ => return None,
    })
}
