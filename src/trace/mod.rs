//! The one model of a run, which the engine and an event log both fill in.
//!
//! A run is a list of stages. A stage is a tree of operators, run by one task for each partition,
//! and it ends in a shuffle, a broadcast or the result. Each source gives what it knows: the engine
//! has rows and join events, and a log has the times of tasks. Everything on screen is drawn from
//! here, and nothing here needs the engine to be running.

mod amount;
mod failure;
mod joins;
mod operator;
mod outline;
mod rows;
mod stage;

pub use amount::{Amount, Bytes, Rows};
pub use failure::{BroadcastPhase, Overrun, Quantity};
pub use joins::{JoinEvent, Test, TracedJoin};
pub use operator::{Criterion, Fetched, Kind, Operator, Output, Share};
pub use outline::{Outline, OutlineNode, PlanChange, SizeCheck};
pub use rows::{Coverage, Lineage, Route, RowId, TracedRow};
pub use stage::{
    Block, Broadcast, BroadcastForm, BuiltTable, End, HotKey, Routing, Shuffle, Stage, SubqueryUse,
    Task, TaskLoad,
};

use crate::error::Error;
pub use crate::plan::Id as NodeId;
use crate::plan::physical::Choice;

/// The record of one query's run.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub source: TraceSource,
    pub executors: usize,
    /// On each executor.
    pub cores: usize,
    /// The memory that a sort may fill before it spills, if that is known.
    pub task_memory: Option<Bytes>,
    /// The plan as each stage saw it. Without adaptive execution there is one.
    pub plans: Vec<Outline>,
    /// In the order that they ran.
    pub stages: Vec<Stage>,
    /// The names of the tables that it reads, in the order of the plan.
    pub tables: Vec<String>,
    pub coverage: Coverage,
    /// Where each traced row came from, by its id.
    pub lineage: Vec<Lineage>,
    /// The names of the result's columns.
    pub columns: Vec<String>,
    /// The first rows of the result, as text, unless every row is traced.
    pub head: Vec<Vec<String>>,
    pub failure: Option<Error>,
    /// The limit behind `failure`, if a broadcast was too large.
    pub overrun: Option<Overrun>,
    /// If tables stand for larger ones, this trace is modelled, and that is the run of their rows.
    pub sample: Option<Box<Trace>>,
}

/// What made a trace.
#[derive(Clone, Debug, Default)]
pub enum TraceSource {
    #[default]
    Engine,
    /// A log measures each task's bytes and times, but not its rows.
    EventLog(LoggedRun),
    /// A printed plan has not run here, so its trace has no stages.
    PrintedPlan,
}

/// What only an event log knows about a run.
#[derive(Clone, Debug)]
pub struct LoggedRun {
    /// Spark's id for each executor.
    pub executor_ids: Vec<String>,
    pub milliseconds: u64,
    /// Whether the log ends before the query does.
    pub is_cut_short: bool,
    /// Stages at the end of a very long query, which the trace does not hold.
    pub stages_left_out: usize,
}

/// What a run moved. Rows that a task fetches from its own executor are not on the network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub network: Amount,
    pub local: Amount,
    /// To shuffle files.
    pub written: Amount,
}

impl Trace {
    /// The last join of the final plan, whether or not the run got as far as it.
    pub fn join_choice(&self) -> Option<&Choice> {
        self.plans.last()?.choices().next()
    }

    /// Every operator that ran, inputs first.
    pub fn operators(&self) -> impl Iterator<Item = &Operator> {
        self.stages.iter().flat_map(|stage| stage.root.walk())
    }

    pub fn scans(&self) -> impl Iterator<Item = &Operator> {
        self.operators().filter(|operator| matches!(operator.kind, Kind::Scan))
    }

    /// The join that runs last.
    pub fn last_join(&self) -> Option<&Operator> {
        self.operators().filter(|operator| operator.as_join().is_some()).last()
    }

    /// The operator that gives the query's rows, unless the run failed.
    pub fn result(&self) -> Option<&Operator> {
        let last = self.stages.last().filter(|stage| matches!(stage.end, End::Result));
        last.map(|stage| &stage.root)
    }

    pub fn result_rows(&self) -> Rows {
        self.result().map_or(Rows(0), |root| root.amount().rows)
    }

    /// Whether some table stands for a larger one, so that sizes are modelled.
    pub fn is_scaled(&self) -> bool {
        self.sample.is_some()
    }

    /// The run of the rows that are really there.
    pub fn counted(&self) -> &Self {
        self.sample.as_deref().unwrap_or(self)
    }

    /// When its first task started. A modelled run starts at 0.
    pub fn start_time(&self) -> u64 {
        let starts = self.stages.iter().filter_map(|stage| Some(stage.time()?.start));
        starts.min().filter(|_| self.logged().is_some()).unwrap_or(0)
    }

    /// From the start of the run to the end of its last work.
    pub fn milliseconds(&self) -> u64 {
        let times =
            self.stages.iter().flat_map(|stage| [stage.time(), stage.driver_time()]).flatten();
        times.map(|time| time.end).max().unwrap_or(0).saturating_sub(self.start_time())
    }

    /// Whether it comes from a real Spark, and so cannot be run again.
    pub fn is_real(&self) -> bool {
        !matches!(self.source, TraceSource::Engine)
    }

    pub fn logged(&self) -> Option<&LoggedRun> {
        match &self.source {
            TraceSource::Engine | TraceSource::PrintedPlan => None,
            TraceSource::EventLog(run) => Some(run),
        }
    }

    pub fn lineage_of(&self, row: RowId) -> &Lineage {
        &self.lineage[row.0 as usize]
    }

    pub fn traffic(&self) -> Traffic {
        let mut traffic = Traffic::default();
        for (index, stage) in self.stages.iter().enumerate() {
            let written = stage.end.written();
            if let End::Broadcast(_) = stage.end {
                // Once up to the driver, and once down to each executor unless it failed first.
                let copies = if self.is_received(index) { self.executors } else { 0 };
                traffic.network += written.scaled(1.0 + copies as f64);
            } else {
                traffic.written += written;
            }
        }
        for output in self.operators().flat_map(|operator| &operator.outputs) {
            traffic.network += output.remote();
            traffic.local += output.local();
        }
        traffic
    }

    fn is_received(&self, index: usize) -> bool {
        self.stages[index].sends_bloom_filter()
            || self
                .operators()
                .any(|operator| matches!(operator.kind, Kind::Receive { stage } if stage == index))
    }
}
