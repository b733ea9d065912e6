//! What Spark itself recorded of a run: its queries, their plans, and what each task did.
//!
//! `source` and `codecs` give the lines of a log, and `events` folds them into the types here. Of
//! the log's environment, only `JOIN_SETTINGS` is ever kept, since the rest can hold secrets.

mod codecs;
mod events;
mod findings;
mod json;
mod outline;
mod source;
mod to_trace;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use self::events::{read, read_built_in};
use crate::diagnosis::{Metric, OperatorRole, ReadOperator, ReadPlan};

/// One application's log.
#[derive(Debug, Default)]
pub struct Log {
    pub spark_version: String,
    /// Those that ran a task, in the order that they started.
    pub queries: Vec<LoggedQuery>,
    /// Spark's id for each executor. A task names one by its place here.
    pub executors: Vec<String>,
    /// Whether the application was seen to end.
    pub is_finished: bool,
    /// What could not be read.
    pub warnings: Vec<String>,
}

/// One query of a log, with its plans and its stages.
#[derive(Debug, Default)]
pub struct LoggedQuery {
    /// As in the SQL tab of Spark's UI.
    pub id: u64,
    pub description: String,
    /// In milliseconds, as all times are.
    pub started: u64,
    pub ending: Ending,
    pub settings: BTreeMap<&'static str, String>,
    /// One for each time that it changed. There is always one.
    pub plans: Vec<ReadPlan>,
    /// Those that ran a task, in the order that they started.
    pub stages: Vec<LoggedStage>,
    /// What the driver measured, by accumulator.
    driver_totals: HashMap<u64, u64>,
}

/// How a logged query ended, and when.
#[derive(Debug, Default)]
pub enum Ending {
    #[default]
    NotSeen,
    Finished(u64),
    Failed(u64, String),
}

/// One stage of a logged query, with its tasks.
#[derive(Debug, Default)]
pub struct LoggedStage {
    pub id: u64,
    /// An index into the query's plans.
    pub plan: usize,
    pub tasks: Vec<LoggedTask>,
    /// Tasks that finished, and had to run again because their executor was lost.
    pub resubmitted: u64,
    /// What its tasks added to each accumulator.
    totals: HashMap<u64, u64>,
    finished: HashSet<u64>,
}

/// Bytes are as they are stored: compressed, for a shuffle.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoggedTask {
    pub executor: usize,
    pub launched: u64,
    pub ended: u64,
    pub outcome: TaskEnding,
    pub input_bytes: u64,
    pub input_rows: u64,
    pub local_bytes: u64,
    pub remote_bytes: u64,
    pub fetched_rows: u64,
    pub written_bytes: u64,
    pub spilled_bytes: u64,
}

/// How a try at a task ended, as Spark's UI counts it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TaskEnding {
    #[default]
    Succeeded,
    Failed,
    /// Spark stopped it, as it does the slower of two speculative tries.
    Killed,
}

/// An exchange that ran, with Spark's own figures for it.
pub struct LoggedExchange<'a> {
    pub operator: &'a ReadOperator,
    pub rows: u64,
    /// Spark's "data size": before compression for a shuffle, and as built for a broadcast.
    pub bytes: u64,
}

impl LoggedTask {
    pub fn succeeded(&self) -> bool {
        self.outcome == TaskEnding::Succeeded
    }

    pub fn fetched_bytes(&self) -> u64 {
        self.local_bytes + self.remote_bytes
    }

    pub fn duration(&self) -> u64 {
        self.ended.saturating_sub(self.launched)
    }
}

impl LoggedStage {
    pub fn sum(&self, figure: impl Fn(&LoggedTask) -> u64) -> u64 {
        self.tasks.iter().map(figure).fold(0, u64::saturating_add)
    }

    pub fn value(&self, operator: &ReadOperator, metric: Metric) -> Option<u64> {
        self.totals.get(&operator.accumulator(metric)?).copied()
    }

    pub fn start(&self) -> u64 {
        self.tasks.iter().map(|task| task.launched).min().unwrap_or(0)
    }

    pub fn end(&self) -> u64 {
        self.tasks.iter().map(|task| task.ended).max().unwrap_or(0)
    }
}

impl LoggedQuery {
    pub fn sum(&self, figure: impl Fn(&LoggedTask) -> u64) -> u64 {
        self.stages.iter().map(|stage| stage.sum(&figure)).fold(0, u64::saturating_add)
    }

    pub fn value(&self, operator: &ReadOperator, metric: Metric) -> Option<u64> {
        let by_driver = self.driver_totals.get(&operator.accumulator(metric)?).copied();
        by_driver.or_else(|| {
            self.stages
                .iter()
                .filter_map(|stage| stage.value(operator, metric))
                .reduce(u64::saturating_add)
        })
    }

    pub fn duration(&self) -> u64 {
        let last_seen = || self.stages.iter().map(LoggedStage::end).max().unwrap_or(0);
        let (Ending::Finished(end) | Ending::Failed(end, _)) = self.ending else {
            return last_seen().saturating_sub(self.started);
        };
        end.saturating_sub(self.started)
    }

    pub fn final_plan(&self) -> &ReadPlan {
        &self.plans[self.plans.len() - 1]
    }

    /// Inputs first. One that ran counts even if a later plan has no use for it.
    pub fn exchanges(&self) -> Vec<LoggedExchange<'_>> {
        let mut seen = HashSet::new();
        let exchange = |operator: &'_ ReadOperator| {
            let rows = match operator.role {
                OperatorRole::Shuffle(_) => self.value(operator, Metric::RowsWritten),
                OperatorRole::Broadcast { .. } => self
                    .value(operator, Metric::Rows)
                    .or(self.value(operator, Metric::DataSize).map(|_| 0)),
                _ => None,
            };
            rows.zip(Some(self.value(operator, Metric::DataSize).unwrap_or(0)))
        };
        let operators =
            self.plans.iter().rev().flat_map(|plan| {
                plan.inputs_first().into_iter().map(|index| &plan.operators[index])
            });
        let ran = operators.filter_map(|operator| {
            exchange(operator).map(|(rows, bytes)| LoggedExchange { operator, rows, bytes })
        });
        ran.filter(|exchange| seen.insert(exchange.operator.accumulator(Metric::DataSize)))
            .collect()
    }
}
