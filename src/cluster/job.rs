//! One action: runs its stages in order, re-planning between them if adaptive execution is on.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::exchange::{self, StageOutput};
use super::foresight::rows_to_read;
use super::operators::gather;
use super::recorder::{self, Recorder, StageEnd};
use super::scale::Scale;
use super::task::TaskRunner;
use crate::data::{Batch, Value, View};
use crate::error::{Error, Result};
use crate::limits::{self, Budget, Reservation};
use crate::plan::adaptive::Adaptive;
use crate::plan::expr::{Attribute, Evaluator};
use crate::plan::logical::Source;
use crate::plan::physical::{Exchange, Exec, Movement, Op, ReadKind};
use crate::plan::{Cache, CachedRows, Id, Query, Settings, Tree};
use crate::trace::{Coverage, Trace};

const HEAD_ROWS: usize = 40;

/// The result of an action, still in its partitions.
pub struct ResultRows {
    pub partitions: Vec<Vec<Batch>>,
    pub memory: Reservation,
}

impl ResultRows {
    pub fn count(&self) -> usize {
        self.partitions.iter().flatten().map(|batch| batch.len).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = Vec<Value>> + '_ {
        self.partitions.iter().flatten().flat_map(Batch::rows)
    }
}

/// The trace is returned even if the action fails, so that the failure can be shown.
pub fn run(query: &Query, budget: &Budget) -> (Result<ResultRows>, Trace) {
    let visited = AtomicU64::new(0);
    let mut job = Job::new(query, budget, &visited);
    let rows = job.run(query, Purpose::Action);
    let mut trace = recorder::finish(&job, query, rows.as_ref().err());
    if let (Ok(rows), Coverage::Sample) = (&rows, trace.coverage) {
        let text = |row: Vec<Value>| {
            row.iter()
                .zip(&query.initial.output)
                .map(|(value, column)| value.text(&column.ty))
                .collect()
        };
        trace.head = rows.iter().take(HEAD_ROWS).map(text).collect();
    }
    if let Some(scale) = &job.scale {
        trace = scale.trace(trace, job.settings);
    }
    (rows, trace)
}

/// Why a query is run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Action,
    Cache,
    Subquery,
}

/// What the tasks and stages of one action share.
pub(super) struct Job<'a> {
    pub settings: &'a Settings,
    pub budget: &'a Budget,
    pub recorder: Recorder,
    /// The model of the real run, if some table is a sample.
    pub scale: Option<Scale>,
    /// What each finished exchange holds, by its operator's id.
    pub written: HashMap<Id, StageOutput>,
    /// The exchanges that have been broadcast.
    pub broadcasts: Vec<Exec>,
    /// The value of each subquery that has run, by its plan's fingerprint.
    pub subquery_values: HashMap<u64, Value>,
    /// Shared with the jobs that fill its caches.
    visited: &'a AtomicU64,
}

impl<'a> Job<'a> {
    fn new(query: &'a Query, budget: &'a Budget, visited: &'a AtomicU64) -> Self {
        Self {
            settings: &query.settings,
            budget,
            recorder: Recorder::new(query),
            scale: Scale::of(query),
            written: HashMap::new(),
            broadcasts: Vec::new(),
            subquery_values: HashMap::new(),
            visited,
        }
    }

    pub fn evaluator<'e>(&self, input: &'e [Attribute], partition: usize) -> Evaluator<'e> {
        Evaluator::new(input, partition, self.budget)
    }

    /// Counts work, so that a query that would run for hours stops with an error instead.
    pub fn visit(&self, rows: u64) -> Result<()> {
        self.budget.check_cancelled()?;
        if self.visited.fetch_add(rows.min(u64::MAX >> 20), Relaxed).saturating_add(rows)
            > self.budget.allowance.rows
        {
            let message = format!(
                "this query looks at more than joinlab's limit of {} rows or pairs of rows",
                self.budget.allowance.rows
            );
            return Err(Error::limit(message)
                .help("use fewer rows; the playground can declare the size that they stand for"));
        }
        Ok(())
    }

    pub fn run(&mut self, query: &Query, purpose: Purpose) -> Result<ResultRows> {
        let plan = match Adaptive::new(query) {
            None => query.initial.clone(),
            Some(mut adaptive) => loop {
                let stages = adaptive.start_stages();
                if stages.is_empty() {
                    break adaptive.finish(purpose == Purpose::Cache);
                }
                self.recorder.plan_changed(adaptive.current());
                self.prepare_all(&stages)?;
                adaptive.replan(self.budget)?;
            },
        };
        self.recorder.plan_changed(&plan);
        self.prepare(&plan)?;
        let memory = self.budget.reserve();
        let partitions =
            self.stage(&plan, StageEnd::Result, |task| task.batches(&plan, task.index, &memory))?;
        Ok(ResultRows { partitions, memory })
    }

    /// They go in order, unless one has a scan that waits for the keys of a broadcast.
    fn prepare_all(&mut self, execs: &[Exec]) -> Result<()> {
        let waits = execs
            .iter()
            .flat_map(|exec| exec.unwrapped().prunings())
            .any(|pruning| pruning.broadcast().is_some());
        let first = execs
            .iter()
            .filter(|exec| waits && exec.exchange().is_some_and(Exchange::is_broadcast));
        first.chain(execs).try_for_each(|exec| self.prepare(exec))
    }

    /// Runs everything that must finish before the tasks of `exec` can start.
    fn prepare(&mut self, exec: &Exec) -> Result<()> {
        let exec = exec.unwrapped();
        if self.written.contains_key(&exec.id) {
            return Ok(());
        }
        self.prepare_all(&exec.children)?;
        self.run_subqueries(exec)?;
        let written = match &exec.op {
            Op::Scan(scan) if let Source::Cached(cache) = &scan.source => return self.fill(cache),
            Op::Scan(scan) => return self.prune(scan),
            Op::Exchange(details) if matches!(details.movement, Movement::Broadcast { .. }) => {
                exchange::broadcast(self, exec, details)
            }
            Op::Exchange(details) => exchange::shuffle(self, exec, details),
            Op::TakeOrdered { cut, order, .. } => gather::best(self, exec, *cut, order),
            Op::CollectLimit(cut) => gather::first(self, exec, *cut),
            _ => return Ok(()),
        };
        if matches!(written, Ok(StageOutput::Broadcast(..))) {
            self.broadcasts.push(exec.clone());
        }
        self.written.insert(exec.id, written.map_err(|error| error.at(exec.span))?);
        Ok(())
    }

    fn fill(&self, cache: &Cache) -> Result<()> {
        if cache.filled.get().is_none() {
            let mut job = Job::new(&cache.query, self.budget, self.visited);
            let ResultRows { mut partitions, memory } = job.run(&cache.query, Purpose::Cache)?;
            let size = job.scale.and_then(|scale| scale.size_of(cache.query.current()));
            let weight = size.map_or(1.0, |size| size.weight);
            let modelled_tasks = size.map_or(partitions.len() as u64, |size| size.tasks);
            for batch in partitions.iter_mut().flatten() {
                batch.ids = None;
            }
            let bytes = partitions
                .iter()
                .flatten()
                .map(|batch| cached_size(batch, cache.columns()))
                .sum::<u64>();
            let bytes = (bytes as f64 * weight) as u64;
            cache.filled.get_or_init(|| CachedRows {
                partitions,
                bytes,
                weight,
                modelled_tasks,
                memory,
            });
        }
        Ok(())
    }

    /// Runs one task for each partition of `root`, and gives their results in order.
    pub fn stage<T: Send>(
        &self,
        root: &Exec,
        end: StageEnd,
        work: impl Fn(&TaskRunner) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let exchange = end.exchange().cloned();
        let tasks = self.start_stage(root, end)?;
        // Row ids are handed out in order, so a run that follows its rows takes one task at a time.
        let results = if self.recorder.is_following() {
            tasks.iter().map(work).collect::<Result<_>>()?
        } else {
            tasks.par_iter().map(&work).collect::<Result<_>>()?
        };
        self.end_stage(root, exchange.as_ref());
        Ok(results)
    }

    pub fn end_stage(&self, root: &Exec, exchange: Option<&Exec>) {
        if let Some(scale) = &self.scale {
            scale.end_stage(root, exchange, self.settings, self.budget);
        }
    }

    pub fn start_stage(&self, root: &Exec, end: StageEnd) -> Result<Vec<TaskRunner<'_>>> {
        let count = root.partitions();
        limits::check_partitions(count.clamp(1, i64::MAX as usize) as i64)?;
        if !matches!(&end, StageEnd::Gather(exec) if matches!(exec.op, Op::CollectLimit(_)))
            && rows_to_read(root) > self.budget.allowance.rows
        {
            self.visit(rows_to_read(root))?;
        }
        let executor = |index| self.home_of(root, index).unwrap_or(index % self.settings.executors);
        let tasks: Vec<_> =
            (0..count).map(|index| TaskRunner::new(self, index, executor(index))).collect();
        if let Some(scale) = &self.scale {
            scale.start_stage(root, end.exchange());
        }
        self.recorder.start_stage(root, end, tasks.iter().map(|task| task.executor).collect());
        Ok(tasks)
    }

    /// The executor whose disk holds a partition's input, for a task that reads local shuffle
    /// files.
    fn home_of(&self, exec: &Exec, partition: usize) -> Option<usize> {
        match &exec.op {
            Op::ShuffleRead { kind: ReadKind::Local, .. } => self
                .written
                .get(&exec.child().unwrapped().id)?
                .executor_of(exec.sample_read(partition)?.mappers.start),
            Op::Join(join) if join.strategy.broadcasts() => {
                self.home_of(&exec.children[join.build.other() as usize], partition)
            }
            Op::Project(_)
            | Op::Filter(_)
            | Op::Aggregate(_)
            | Op::Sort { .. }
            | Op::LocalLimit(_)
            | Op::GroupLimit { .. }
            | Op::EvalPython { .. }
            | Op::Sample(_)
            | Op::Window { .. }
            | Op::Expand { .. }
            | Op::Generate { .. } => self.home_of(exec.child(), partition),
            Op::Scan(_)
            | Op::Exchange(_)
            | Op::Reused { .. }
            | Op::Join(_)
            | Op::GlobalLimit(_)
            | Op::CollectLimit(_)
            | Op::TakeOrdered { .. }
            | Op::Union
            | Op::Coalesce(_)
            | Op::ColumnarToRow
            | Op::QueryStage(_)
            | Op::ShuffleRead { .. }
            | Op::Empty(_) => None,
        }
    }
}

/// The bytes that Spark's cache counts: a NULL takes four, and a string four more than its length.
fn cached_size(batch: &Batch, columns: &[Attribute]) -> u64 {
    let size = |(column, attribute): (&crate::data::Column, &Attribute)| {
        let nulls = column.nulls().map_or(0, arrow_buffer::NullBuffer::null_count) as u64;
        4 * nulls
            + match column.view() {
                View::Str(texts) => texts.iter().flatten().map(|text| 4 + text.len() as u64).sum(),
                _ => (batch.len as u64 - nulls) * attribute.ty.default_size(),
            }
    };
    batch.columns.iter().zip(columns).map(size).sum()
}
