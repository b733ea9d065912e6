//! One task: pushes one partition's batches up through a stage's operators.

use arrow_array::UInt32Array;

use super::exchange::StageOutput;
use super::job::Job;
use super::operators::{aggregate, generate, join, scan, sort, window};
use super::recorder::OutputNotes;
use crate::data::random::XorShift;
use crate::data::{BATCH_ROWS, Batch, Sink};
use crate::error::Result;
use crate::limits::{self, Reservation};
use crate::plan::expr::{Evaluator, Expr};
use crate::plan::physical::{Cut, Exec, Op, Read};
use crate::plan::{Tree, expr};

/// Starting an operator on a partition takes about as long as this many rows do.
const TASK_COST: u64 = 64;

/// Hands on each item until `give` answers that no more are wanted.
pub(super) fn while_wanted<T>(
    items: impl IntoIterator<Item = T>,
    mut give: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    for item in items {
        if !give(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Runs one partition of a stage, on one executor.
#[derive(Clone, Copy)]
pub(super) struct TaskRunner<'a> {
    pub job: &'a Job<'a>,
    pub index: usize,
    pub executor: usize,
    /// False for a second reading of rows that the trace already has.
    pub recorded: bool,
    /// Whether the operator that is being run should give its rows as one batch, which spares a copy.
    pub wants_one_batch: bool,
}

impl<'a> TaskRunner<'a> {
    pub fn new(job: &'a Job<'a>, index: usize, executor: usize) -> Self {
        Self { job, index, executor, recorded: true, wants_one_batch: false }
    }

    /// The same task, for a second reading.
    pub fn unrecorded(self) -> Self {
        Self { recorded: false, ..self }
    }

    /// Gives `sink` the rows of one partition of `exec`. Returns `false` if the sink asked to stop.
    pub fn run(&self, exec: &Exec, partition: usize, sink: &mut Sink) -> Result<bool> {
        // Even a partition with no rows is work.
        self.job.visit(TASK_COST)?;
        let mut output = OutputNotes::new(self, exec, partition);
        let scale = self.job.scale.as_ref().filter(|_| self.recorded);
        let mut noted = |batch: Batch| {
            if batch.len == 0 {
                return Ok(true);
            }
            self.job.budget.check_cancelled()?;
            output.add(&batch);
            if let Some(scale) = scale {
                scale.see(exec, &batch, self.job.budget);
            }
            limits::with_stack(|| sink(batch))
        };
        let wants_more = limits::with_stack(|| self.operate(exec, partition, &mut noted));
        if let Some(scale) = scale {
            scale.add(exec, output.amount);
        }
        self.job.recorder.add_output(self, output);
        wants_more
    }

    pub fn batches(
        &self,
        exec: &Exec,
        partition: usize,
        memory: &Reservation,
    ) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        self.run(exec, partition, &mut |batch| {
            memory.grow(batch.memory())?;
            batches.push(batch);
            Ok(true)
        })?;
        Ok(batches)
    }

    /// A whole partition as one batch.
    pub fn whole(&self, exec: &Exec, partition: usize, memory: &Reservation) -> Result<Batch> {
        let wants_one_batch = matches!(
            exec.unwrapped().op,
            Op::ShuffleRead { .. } | Op::Exchange(_) | Op::Sort { .. }
        );
        let batches = Self { wants_one_batch, ..*self }.batches(exec, partition, memory)?;
        memory.grow(if batches.len() > 1 { batches.iter().map(Batch::memory).sum() } else { 0 })?;
        Batch::concat(exec.output.iter().map(|column| &column.ty), &batches)
    }

    fn operate(&self, exec: &Exec, partition: usize, sink: &mut Sink) -> Result<bool> {
        let input = exec.children.first().map_or(&[][..], |child| &child.output);
        let mut evaluator = self.job.evaluator(input, partition);
        let mut map_batches = |change: &mut dyn FnMut(Batch) -> Result<Batch>| {
            self.run(exec.child(), partition, &mut |batch| sink(change(batch)?))
        };
        match &exec.op {
            Op::Scan(details) => scan::read(self, details, partition, sink),
            Op::Project(list) => map_batches(&mut |batch| evaluator.project(list, &batch)),
            Op::Filter(condition) => map_batches(&mut |batch| evaluator.filter(condition, &batch)),
            Op::ColumnarToRow => self.run(exec.child(), partition, sink),
            Op::Sort { order, .. } => sort::run(self, exec, order, partition, sink),
            Op::Join(details) => join::run(self, exec, details, partition, sink),
            Op::Aggregate(aggregation) => aggregate::run(self, exec, aggregation, partition, sink),
            Op::Window { calls, over } => window::run(self, exec, calls, over, partition, sink),
            Op::GroupLimit { limit, .. } => window::keep_best(self, exec, limit, partition, sink),
            Op::EvalPython { udfs, .. } => {
                let list = [&expr::exprs(input)[..], udfs].concat();
                map_batches(&mut |batch| evaluator.project(&list, &batch))
            }
            Op::Sample(sample) => {
                let mut chance = XorShift::new(sample.seed.wrapping_add(partition as i64));
                let mut is_kept = |_| Some(chance.fraction() < sample.fraction);
                map_batches(&mut |batch| batch.filter(&(0..batch.len).map(&mut is_kept).collect()))
            }
            Op::LocalLimit(limit) => {
                self.limit(exec, Cut { limit: Some(*limit), offset: 0 }, partition, sink)
            }
            Op::GlobalLimit(cut) => self.limit(exec, *cut, partition, sink),
            Op::Union => self.union(exec, partition, sink),
            Op::Coalesce(_) => {
                let start = |part: usize| part * exec.child().partitions() / exec.partitions();
                let merged = start(partition)..start(partition + 1);
                while_wanted(merged, |partition| self.run(exec.child(), partition, sink))
            }
            Op::Generate { generator, kept, produced } => map_batches(&mut |batch| {
                generate::run(self, generator, kept, produced, &batch, &mut evaluator)
            }),
            Op::Expand { projections, .. } => {
                map_batches(&mut |batch| self.expand(projections, &batch, &mut evaluator))
            }
            Op::ShuffleRead { .. } => match exec.sample_read(partition) {
                Some(read) => self.fetch(exec, exec.child(), &read, sink),
                None => Ok(true),
            },
            Op::Empty(_) => Ok(true),
            Op::Exchange(_)
            | Op::Reused { .. }
            | Op::QueryStage(_)
            | Op::CollectLimit(_)
            | Op::TakeOrdered { .. } => self.read_finished(exec, partition, &mut evaluator, sink),
        }
    }

    /// Reads what an earlier stage has left for this one.
    fn read_finished(
        &self,
        exec: &Exec,
        partition: usize,
        evaluator: &mut Evaluator,
        sink: &mut Sink,
    ) -> Result<bool> {
        let finished = exec.unwrapped();
        match (&finished.op, self.job.written.get(&finished.id)) {
            (Op::TakeOrdered { list, .. }, Some(StageOutput::Gathered(rows, _))) => {
                sink(evaluator.project(list, rows)?)
            }
            (_, Some(StageOutput::Gathered(rows, _))) => sink(rows.clone()),
            (Op::Scan(details), _) => scan::read(self, details, partition, sink),
            _ => {
                let read = Read { mappers: 0..usize::MAX, partitions: partition..partition + 1 };
                self.fetch(exec, exec, &read, sink)
            }
        }
    }

    /// A union has all its inputs' partitions in turn, unless they are partitioned alike.
    fn union(&self, exec: &Exec, partition: usize, sink: &mut Sink) -> Result<bool> {
        if exec.is_aligned_union() {
            return while_wanted(&exec.children, |input| self.run(input, partition, sink));
        }
        let mut all = exec
            .children
            .iter()
            .flat_map(|input| (0..input.partitions()).map(move |partition| (input, partition)));
        all.nth(partition).map_or(Ok(true), |(input, partition)| self.run(input, partition, sink))
    }

    /// Each row once for each projection, with a row's copies next to each other.
    fn expand(
        &self,
        projections: &[Vec<Expr>],
        batch: &Batch,
        evaluator: &mut Evaluator,
    ) -> Result<Batch> {
        let copies = projections.iter().map(|list| evaluator.project(list, batch));
        let copies = Batch::concat([], &copies.collect::<Result<Vec<_>>>()?)?;
        let places_of =
            |row| (0..projections.len()).map(move |copy| (copy * batch.len + row) as u32);
        let by_row = UInt32Array::from_iter_values((0..batch.len).flat_map(places_of));
        Ok(self.job.recorder.derive_each(copies.take(&by_row)?))
    }

    fn limit(&self, exec: &Exec, cut: Cut, partition: usize, sink: &mut Sink) -> Result<bool> {
        let mut seen = 0;
        let mut wants_more = true;
        self.run(exec.child(), partition, &mut |batch| {
            let within = |row: usize| row.saturating_sub(seen).min(batch.len);
            wants_more = sink(batch.slice(within(cut.offset.min(cut.end()))..within(cut.end())))?;
            seen += batch.len;
            Ok(wants_more && seen < cut.end())
        })?;
        Ok(wants_more)
    }

    fn fetch(&self, reader: &Exec, exchange: &Exec, read: &Read, sink: &mut Sink) -> Result<bool> {
        let Some(StageOutput::Shuffle(shuffle)) = self.job.written.get(&exchange.unwrapped().id)
        else {
            return Ok(true);
        };
        self.job.recorder.fetched(self, reader, read);
        // Blocks are many and small, so they are handed on in larger batches.
        let least_rows = if self.wants_one_batch { usize::MAX } else { 4 * BATCH_ROWS };
        let mut pending = Vec::new();
        let mut rows = 0;
        let mut pieces = shuffle.read(read).peekable();
        while let Some(piece) = pieces.next() {
            rows += piece.len;
            pending.push(piece);
            if rows >= least_rows || pieces.peek().is_none() {
                self.job.budget.check_room(pending.iter().map(Batch::memory).sum())?;
                let batch = Batch::concat([], &std::mem::take(&mut pending))?;
                rows = 0;
                if !sink(self.job.recorder.first_or_copy(self, batch))? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
