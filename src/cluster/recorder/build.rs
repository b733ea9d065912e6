//! Turns a recorder's notes into a `Trace`.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::bloom::BloomFilters;
use super::keys::{KeyColumns, key_text};
use super::{
    Notes, OutputNotes, StageEnd, StageNotes, changes, events, outline, plain_keys, row_id,
};
use crate::cluster::cost;
use crate::data::{Batch, unsafe_row};
use crate::error::Error;
use crate::limits::Budget;
use crate::plan::expr::{self, ColumnSet, Evaluator, Expr};
use crate::plan::physical::{Exec, Movement, Op, Read, ReadKind, Scan};
use crate::plan::{Id, Query, Settings, Tree, explain, logical};
use crate::trace::{
    Block, Broadcast, BroadcastForm, BuiltTable, Bytes, Coverage, Criterion, End, Fetched, Kind,
    Operator, Outline, Output, Routing, Rows, Share, Shuffle, Stage, SubqueryUse, Task, Trace,
    TraceSource, TracedJoin, TracedRow,
};

pub(super) fn trace(
    notes: Notes,
    query: &Query,
    coverage: Coverage,
    failure: Option<Error>,
) -> Trace {
    let settings = &query.settings;
    let keys = KeyColumns::of(notes.plans.iter().chain(&notes.subquery_plans));
    let plans = outlines(&notes.plans, query, failure.is_some());
    let mut stages: Vec<Stage> = Vec::new();
    let mut bloom_filters = BloomFilters::default();
    for stage in &notes.stages {
        let mut outputs = HashMap::<_, Vec<_>>::new();
        for output in &stage.work.outputs {
            outputs.entry(output.exec.id).or_default().push(output);
        }
        let builder = Builder { notes: &notes, earlier: &stages, stage, outputs, keys: &keys };
        let version = |plan: usize| (&notes.plans[plan], &plans[plan]);
        let plan_before = stages.last().map_or(0, |before| before.plan);
        let mut built = Stage {
            number: stages.len() as u64 + 1,
            plan: stage.plan,
            subquery: stage.subquery,
            changes: changes::between(version(plan_before), version(stage.plan)),
            root: builder.operator(&stage.root),
            tasks: stage.executors.iter().copied().map(Task::on).collect(),
            summarised: Vec::new(),
            end: end(stage, settings),
            spent: Vec::new(),
        };
        if stage.subquery == Some(SubqueryUse::BloomFilter) {
            bloom_filters.describe(&mut built, &notes.lineage);
        }
        cost::add_spill(&mut built, settings);
        stages.push(built);
    }
    let tables: IndexSet<_> =
        notes.plans.iter().chain(&notes.subquery_plans).flat_map(table_names).collect();
    let mut trace = Trace {
        source: TraceSource::Engine,
        executors: settings.executors,
        cores: settings.cores,
        task_memory: Some(cost::task_memory(settings)),
        plans,
        stages,
        tables: tables.into_iter().collect(),
        coverage,
        lineage: notes.lineage,
        columns: query.analyzed.output.iter().map(|column| column.name.to_string()).collect(),
        head: Vec::new(),
        failure,
        overrun: notes.overrun,
        sample: None,
    };
    cost::add_times(&mut trace);
    trace
}

fn table_names(exec: &Exec) -> Vec<String> {
    match &exec.op {
        Op::Scan(scan) => vec![scan.origin.title(&scan.source)],
        Op::QueryStage(stage) => table_names(&stage.plan),
        _ => exec.children.iter().flat_map(table_names).collect(),
    }
}

fn outlines(plans: &[Exec], query: &Query, has_failed: bool) -> Vec<Outline> {
    let of_plan = |(index, plan)| {
        let is_final = query.adaptive.is_none() || index + 1 == plans.len() && !has_failed;
        let text = if is_final {
            explain::simple(query)
        } else {
            explain::unfinished(query, (index > 0).then_some(plan))
        };
        outline::of(plan, text)
    };
    plans.iter().enumerate().map(of_plan).collect()
}

fn end(stage: &StageNotes, settings: &Settings) -> End {
    let exec = match &stage.end {
        StageEnd::Result if stage.subquery.is_some() => {
            return End::Gather { node: stage.root.node_id() };
        }
        StageEnd::Result => return End::Result,
        StageEnd::Gather(exec) => return End::Gather { node: exec.id },
        StageEnd::Exchange(exec) => exec,
    };
    let work = &stage.work;
    let routing = match exec.exchange().map(|exchange| &exchange.movement) {
        Some(Movement::Broadcast { keys, .. }) => {
            let table = work.table.map(|table| BuiltTable {
                rows: Rows(table.rows as u64),
                bytes: Bytes(table.built_size(settings.driver_memory) as u64),
            });
            let blocks = work.blocks.clone();
            let form =
                if keys.is_empty() { BroadcastForm::Array } else { BroadcastForm::HashTable };
            return End::Broadcast(Broadcast { node: exec.id, form, blocks, table, time: None });
        }
        Some(Movement::Hash(..)) => Routing::Hash,
        Some(Movement::Range(..)) => Routing::Range,
        Some(Movement::RoundRobin(_)) => Routing::RoundRobin,
        Some(Movement::Single) | None => Routing::Single,
    };
    End::Shuffle(Shuffle {
        node: exec.id,
        routing: Some((routing, work.partitions)),
        blocks: work.blocks.clone(),
        routes: work.routes.clone(),
        hot_key: work.hot_key.clone(),
    })
}

fn key_names(key: &[Expr]) -> String {
    expr::list(key.iter().map(|part| format!("{part:#}")), ", ")
}

fn pruning_of(scan: &Scan) -> Option<Criterion> {
    let (logical::Source::Files { table, .. }, Some(_)) = (&scan.source, &scan.unpruned) else {
        return None;
    };
    Some(Criterion::Folders {
        key: expr::list(
            scan.prunings.iter().map(|pruning| format!("{:#}", pruning.test.child())),
            ", ",
        ),
        kept: table.folder_names(&scan.files_to_read()).len(),
        all: table.folder_names(&scan.kept_files).len(),
    })
}

fn criterion_of(condition: &Expr) -> Criterion {
    let mut tests = condition.conjuncts();
    tests.retain(|test| test.op != expr::Op::IsNotNull);
    match &tests[..] {
        [test] if test.is_call("might_contain") => {
            Criterion::BloomFilter { key: format!("{:#}", test.args[1].child()) }
        }
        _ => Criterion::Condition(outline::readable(condition)),
    }
}

/// Builds the operators of one stage.
struct Builder<'a> {
    notes: &'a Notes,
    earlier: &'a [Stage],
    stage: &'a StageNotes,
    outputs: HashMap<Id, Vec<&'a OutputNotes>>,
    keys: &'a KeyColumns,
}

impl Builder<'_> {
    /// The earlier stage whose output `exec` reads.
    fn source_of(&self, exec: &Exec) -> Option<usize> {
        let writer = if let Op::ShuffleRead { .. } = exec.op { exec.child() } else { exec };
        self.earlier.iter().position(|stage| stage.end.node() == Some(writer.unwrapped().id))
    }

    fn operator(&self, exec: &Exec) -> Operator {
        if let Op::ColumnarToRow = exec.op {
            let mut scan = self.operator(exec.child());
            // A sample is noted on the operator that a join or an exchange reads.
            if scan.rows().next().is_none() {
                scan.outputs = self.outputs_of(exec, None);
            }
            return scan;
        }
        let source = self.source_of(exec);
        let children = match &exec.unwrapped().op {
            _ if source.is_some() => &[],
            Op::Scan(scan) => scan.unpruned.as_slice(),
            _ => &exec.children[..],
        };
        let inputs: Vec<_> = children.iter().map(|child| self.operator(child)).collect();
        let outputs = self.outputs_of(exec, source);
        let subject = match (&exec.unwrapped().op, source) {
            (_, Some(stage)) => self.earlier[stage].root.subject.clone(),
            (Op::Scan(scan), None) => scan.origin.title(&scan.source),
            _ => inputs.iter().map(|input| input.subject.as_str()).collect::<Vec<_>>().join("+"),
        };
        let key = self.keys.get(exec);
        let in_key = ColumnSet::used_by(key);
        let columns = &exec.output;
        Operator {
            node: exec.node_id(),
            kind: self.kind(exec, source, &inputs, &outputs),
            subject,
            columns: columns.iter().map(|column| column.name.to_string()).collect(),
            key: key_names(key),
            key_columns: (0..columns.len()).filter(|at| in_key.contains(&columns[*at])).collect(),
            inputs,
            outputs,
        }
    }

    fn kind(
        &self,
        exec: &Exec,
        source: Option<usize>,
        inputs: &[Operator],
        outputs: &[Output],
    ) -> Kind {
        if let Some(stage) = source {
            let by_file = matches!(exec.op, Op::ShuffleRead { kind: ReadKind::Local, .. });
            return match self.earlier[stage].end {
                End::Shuffle(_) => Kind::Fetch { stages: vec![stage], by_file },
                End::Broadcast(_) | End::Gather { .. } | End::Result => Kind::Receive { stage },
            };
        }
        match &exec.unwrapped().op {
            Op::Scan(scan) => pruning_of(scan).map_or(Kind::Scan, Kind::Filter),
            Op::Filter(condition) => Kind::Filter(criterion_of(condition)),
            Op::GroupLimit { limit, .. } => Kind::Filter(Criterion::Rank(limit.limit)),
            Op::Sample(_) => Kind::Filter(Criterion::Chance),
            Op::Window { calls, .. } => Kind::Window(outline::called(calls)),
            Op::EvalPython { udfs, .. } => Kind::Python(outline::called(udfs)),
            Op::Sort { order, .. } => {
                Kind::Sort(key_names(&plain_keys(order.iter().map(|key| &key.expr))))
            }
            Op::Join(join) => {
                let recorded = self.stage.work.events.get(&exec.id).map_or(&[][..], Vec::as_slice);
                let held = &inputs[join.build as usize];
                Kind::Join(Box::new(TracedJoin {
                    choice: join.choice.clone(),
                    build: join.build,
                    condition: join.on.residual.as_ref().map(outline::readable),
                    events: events::with_outputs(
                        recorded,
                        join,
                        held,
                        outputs,
                        &self.notes.lineage,
                    ),
                }))
            }
            Op::Aggregate(aggregation) => {
                Kind::Aggregate { partial: !aggregation.needs_whole_groups }
            }
            Op::LocalLimit(_) | Op::GlobalLimit(_) => Kind::Limit,
            Op::Generate { .. } | Op::Expand { .. } => Kind::Multiply,
            Op::Union => Kind::Union,
            _ => Kind::Pass,
        }
    }

    fn outputs_of(&self, exec: &Exec, source: Option<usize>) -> Vec<Output> {
        let noted = self.outputs.get(&exec.id).into_iter().flatten();
        let mut outputs: Vec<_> = noted.map(|notes| self.output(notes, source)).collect();
        outputs.sort_by_key(|output| (output.task, output.partition));
        outputs
    }

    fn output(&self, notes: &OutputNotes, source: Option<usize>) -> Output {
        let exec = &notes.exec;
        let read = self.read_of(notes);
        let fetched =
            source.zip(read.as_ref()).map(|(stage, read)| blocks_read(&self.earlier[stage], read));
        let key = self.keys.get(exec);
        Output {
            task: notes.task,
            executor: self.stage.executors[notes.task],
            partition: notes.partition,
            amount: notes.amount,
            spilled: Bytes(0),
            share: read.and_then(|_| share(exec, notes.partition)),
            fetched: fetched.unwrap_or_default(),
            rows: notes.batches.iter().flat_map(|batch| traced_rows(batch, exec, key)).collect(),
        }
    }

    /// What a task read of a shuffle to get this output.
    fn read_of(&self, notes: &OutputNotes) -> Option<Read> {
        notes.exec.sample_read(notes.partition).or_else(|| {
            let reads = self.stage.work.reads.get(&(notes.exec.id, notes.task))?;
            reads.iter().find(|read| read.partitions.start == notes.partition).cloned()
        })
    }
}

/// The part of a shuffle that one task of `reader` fetches.
pub(in crate::cluster) fn share(reader: &Exec, partition: usize) -> Option<Share> {
    let reads = match &reader.op {
        Op::ShuffleRead { kind: ReadKind::Local, .. } => return None,
        Op::ShuffleRead { reads, .. } => reads,
        _ => return Some(Share::Partition(partition)),
    };
    let partitions = &reads[partition].partitions;
    let first = reads.partition_point(|read| read.partitions.start < partitions.start);
    let before = partition - first;
    let of = reads[first..].partition_point(|read| read.partitions == *partitions);
    Some(if partitions.len() > 1 {
        Share::Merged { first: partitions.start, last: partitions.end - 1 }
    } else if of > 1 {
        Share::Piece { partition: partitions.start, number: before + 1, of }
    } else {
        Share::Partition(partitions.start)
    })
}

fn blocks_read(writer: &Stage, read: &Read) -> Vec<Fetched> {
    // Blocks are in order of task and then partition, so a mapper's share is one run of them.
    let blocks = writer.end.blocks();
    let place = |task, partition| {
        blocks.partition_point(|block| (block.task, block.partition) < (task, partition))
    };
    let mut fetched = Vec::new();
    let mut next = place(read.mappers.start, 0);
    while let Some(&Block { task, .. }) =
        blocks.get(next).filter(|block| block.task < read.mappers.end)
    {
        let run = &blocks[place(task, read.partitions.start)..place(task, read.partitions.end)];
        let writer = Some(writer.tasks[task].executor);
        fetched.extend(run.iter().map(|&block| Fetched { writer, block }));
        next = place(task + 1, 0);
    }
    fetched
}

fn traced_rows(batch: &Batch, exec: &Exec, key: &[Expr]) -> Vec<TracedRow> {
    let types = expr::types(&exec.output);
    let sizes = unsafe_row::sizes(batch, &types);
    let budget = Budget::default();
    let key_columns = Evaluator::new(&exec.output, 0, &budget).columns(key, batch);
    let key_columns = key_columns.unwrap_or_default();
    let traced = |row: usize| {
        Some(TracedRow {
            id: row_id(batch, row)?,
            key: key_text(key, &key_columns, row).map(Arc::from),
            cells: batch.row(row).iter().zip(&types).map(|(value, ty)| value.text(ty)).collect(),
            bytes: Bytes(sizes[row].into()),
        })
    };
    (0..batch.len).filter_map(traced).collect()
}
