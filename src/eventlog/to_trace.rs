//! A logged query as a `Trace`.
//!
//! A log measures whole tasks, and not the operators inside them. So each stage becomes one
//! operator that stands for all its work, above what it read: a table, a shuffle or a broadcast.

use std::collections::{BTreeSet, HashMap};

use super::outline::{self, exchange_id, node_id};
use super::{Ending, Log, LoggedQuery, LoggedStage, LoggedTask};
use crate::diagnosis::{Metric, OperatorRole, ReadOperator, ReadPlan};
use crate::error::Error;
use crate::trace::{
    self, Amount, Block, Broadcast, BroadcastForm, BuiltTable, Bytes, End, Fetched, Kind,
    LoggedRun, NodeId, Output, PlanChange, Rows, Shuffle, Trace, TraceSource,
};

/// A query with more stages than this is cut short.
const MOST_STAGES: usize = 500;

impl Log {
    pub fn trace(&self, query: &LoggedQuery) -> Trace {
        let tasks = query.stages.iter().flat_map(|stage| &stage.tasks);
        let mut used = Vec::from_iter(tasks.map(|task| task.executor).collect::<BTreeSet<_>>());
        used.sort_by_key(|executor| (self.executors[*executor].len(), &self.executors[*executor]));
        let executors = used.iter().enumerate().map(|(index, used)| (*used, index)).collect();
        let mut converter = Converter { query, executors, stages: Vec::new() };
        for index in 0..query.stages.len().min(MOST_STAGES) {
            converter.add_stage(index);
        }
        let failure = match &query.ending {
            Ending::Failed(_, message) => Some(Error::file(message.clone())),
            Ending::Finished(_) | Ending::NotSeen => None,
        };
        Trace {
            source: TraceSource::EventLog(LoggedRun {
                executor_ids: used.iter().map(|used| self.executors[*used].clone()).collect(),
                milliseconds: query.duration(),
                is_cut_short: matches!(query.ending, Ending::NotSeen),
                stages_left_out: query.stages.len().saturating_sub(MOST_STAGES),
            }),
            executors: used.len(),
            plans: query.plans.iter().map(|plan| outline::of(query, plan)).collect(),
            stages: converter.stages,
            failure,
            ..Trace::default()
        }
    }
}

/// The top of the part of the plan that a stage ran, as far as its metrics tell.
fn top_of(plan: &ReadPlan, stage: &LoggedStage) -> Option<usize> {
    let first_with = |metric| {
        plan.operators.iter().position(|operator| {
            let is_reused = matches!(operator.role, OperatorRole::Reused { .. });
            let only_reads = metric == Metric::RowsWritten && is_reused;
            !only_reads && stage.value(operator, metric).is_some()
        })
    };
    let reader = || plan.operators[first_with(Metric::RowsFetched)?].parent;
    let inside =
        first_with(Metric::RowsWritten).or_else(|| first_with(Metric::Rows)).or_else(reader)?;
    Some(plan.top_of_stage(inside))
}

fn operator(node: NodeId, kind: Kind, subject: String, outputs: Vec<Output>) -> trace::Operator {
    trace::Operator {
        node,
        kind,
        subject,
        columns: Vec::new(),
        key: String::new(),
        key_columns: Vec::new(),
        inputs: Vec::new(),
        outputs,
    }
}

fn subjects<'a>(operators: impl Iterator<Item = &'a ReadOperator>) -> String {
    let names: Vec<_> = operators.map(|operator| operator.subject.as_str()).collect();
    if names.is_empty() { "rows".to_owned() } else { names.join("+") }
}

struct Converter<'a> {
    query: &'a LoggedQuery,
    /// The trace's number for each of the log's executors.
    executors: HashMap<usize, usize>,
    stages: Vec<trace::Stage>,
}

impl Converter<'_> {
    fn add_stage(&mut self, index: usize) {
        let stage = &self.query.stages[index];
        let plan = &self.query.plans[stage.plan];
        let top = top_of(plan, stage);
        let (inside, read) = top.map_or_default(|top| plan.stage(top));
        let ran = || inside.iter().rev().map(|at| &plan.operators[*at]);

        let joins = ran().filter(|operator| matches!(operator.role, OperatorRole::Join(..)));
        let kind = Kind::Tasks { joins: joins.map(|join| join.name.clone()).collect() };
        let subject = subjects(top.iter().map(|top| &plan.operators[*top]));
        let outputs = self.outputs(stage, |task, output| Output {
            amount: Amount::of_bytes(task.written_bytes),
            spilled: Bytes(task.spilled_bytes),
            ..output
        });
        let root = trace::Operator {
            inputs: self.inputs(stage, &inside, &read),
            ..operator(NodeId(u32::MAX), kind, subject, outputs)
        };

        let rows_of = |operator: &ReadOperator| {
            let is_shuffle = operator.as_shuffle().is_some();
            stage.value(operator, if is_shuffle { Metric::RowsWritten } else { Metric::Rows })
        };
        let summary = |at: &usize| (node_id(plan, *at), rows_of(&plan.operators[*at]).map(Rows));
        let plan_before = &self.query.plans[self.stages.last().map_or(0, |before| before.plan)];
        let changes = plan.changes_from(plan_before).into_iter();
        let task = |task: &LoggedTask| trace::Task {
            executor: self.executors[&task.executor],
            time: Some(task.launched..task.ended),
            count: 1,
            succeeded: task.succeeded(),
        };
        self.stages.push(trace::Stage {
            subquery: None,
            number: stage.id,
            plan: stage.plan,
            changes: changes.map(|change| PlanChange::Described(change.words)).collect(),
            root,
            tasks: stage.tasks.iter().map(task).collect(),
            spent: Vec::new(),
            summarised: inside.iter().map(summary).collect(),
            end: top.map_or(End::Result, |top| self.end(index, top)),
        });
    }

    /// One output for each task. `fill` adds its amounts.
    fn outputs(
        &self,
        stage: &LoggedStage,
        fill: impl Fn(&LoggedTask, Output) -> Output,
    ) -> Vec<Output> {
        let output = |(index, task): (usize, &LoggedTask)| {
            let executor = self.executors[&task.executor];
            fill(task, Output { task: index, executor, partition: index, ..Output::default() })
        };
        stage.tasks.iter().enumerate().map(output).collect()
    }

    /// The earlier stage that wrote an exchange.
    fn writer_of(&self, plan: &ReadPlan, exchange: usize) -> Option<usize> {
        let node = exchange_id(&plan.operators[exchange])?;
        self.stages.iter().rposition(|stage| stage.end.node() == Some(node))
    }

    fn inputs(
        &self,
        stage: &LoggedStage,
        inside: &[usize],
        read: &[usize],
    ) -> Vec<trace::Operator> {
        let plan = &self.query.plans[stage.plan];
        let mut inputs = Vec::new();
        let scans: Vec<_> =
            inside.iter().filter(|at| plan.operators[**at].role == OperatorRole::Scan).collect();
        if let Some(first) = scans.first() {
            let outputs = self.outputs(stage, |task, output| Output {
                amount: Amount::new(task.input_rows, task.input_bytes),
                ..output
            });
            let subject = subjects(scans.iter().map(|at| &plan.operators[**at]));
            inputs.push(operator(node_id(plan, **first), Kind::Scan, subject, outputs));
        }
        let written = || read.iter().filter_map(|at| Some((*at, self.writer_of(plan, *at)?)));
        let is_shuffle =
            |(_, writer): &(usize, usize)| self.stages[*writer].end.as_shuffle().is_some();
        if stage.sum(LoggedTask::fetched_bytes) > 0 {
            let shuffles: Vec<_> = written().filter(is_shuffle).collect();
            let stages = shuffles.iter().map(|(_, writer)| *writer).collect();
            let node = shuffles.first().map_or(NodeId(u32::MAX - 1), |(at, _)| node_id(plan, *at));
            let subject = subjects(shuffles.iter().map(|(at, _)| &plan.operators[*at]));
            let kind = Kind::Fetch { stages, by_file: false };
            inputs.push(operator(node, kind, subject, self.outputs(stage, fetched)));
        }
        for (at, writer) in written().filter(|exchange| !is_shuffle(exchange)) {
            let subject = plan.operators[at].subject.clone();
            let kind = Kind::Receive { stage: writer };
            inputs.push(operator(node_id(plan, at), kind, subject, Vec::new()));
        }
        inputs
    }

    fn end(&self, index: usize, top: usize) -> End {
        let stage = &self.query.stages[index];
        let plan = &self.query.plans[stage.plan];
        let exchange = &plan.operators[top];
        let node = node_id(plan, top);
        let block = |(index, task): (usize, &LoggedTask)| Block {
            task: index,
            amount: Amount::of_bytes(task.written_bytes),
            ..Block::default()
        };
        let blocks = stage.tasks.iter().enumerate().map(block).collect();
        // A broadcast can take several stages, and is built after the last.
        let goes_on =
            |next: &LoggedStage| next.plan == stage.plan && top_of(plan, next) == Some(top);
        match (&exchange.role, self.query.value(exchange, Metric::DataSize)) {
            (OperatorRole::Shuffle(_), _) if stage.sum(|task| task.written_bytes) > 0 => {
                End::Shuffle(Shuffle {
                    node,
                    routing: None,
                    blocks,
                    routes: HashMap::new(),
                    hot_key: None,
                })
            }
            (OperatorRole::Broadcast { is_hashed }, Some(bytes))
                if !self.query.stages.get(index + 1).is_some_and(goes_on) =>
            {
                let rows = Rows(self.query.value(exchange, Metric::Rows).unwrap_or(0));
                let table = Some(BuiltTable { rows, bytes: Bytes(bytes) });
                End::Broadcast(Broadcast {
                    node,
                    form: if *is_hashed { BroadcastForm::HashTable } else { BroadcastForm::Array },
                    blocks,
                    table,
                    time: None,
                })
            }
            _ => End::Result,
        }
    }
}

fn fetched(task: &LoggedTask, output: Output) -> Output {
    let from = |writer, bytes| Fetched {
        writer,
        block: Block { amount: Amount::of_bytes(bytes), ..Block::default() },
    };
    Output {
        amount: Amount::of_bytes(task.fetched_bytes()),
        fetched: vec![from(Some(output.executor), task.local_bytes), from(None, task.remote_bytes)],
        ..output
    }
}
