//! Traces a few real rows of a run that is too large to trace whole.
//!
//! Each task of a join puts aside a few streamed rows and their partners. Once the run is over,
//! the samples of a few tasks get ids and go through the join's own code again, which records its
//! events. Each row is then looked for in the shuffle or the broadcast that brought it, to learn
//! which task wrote it.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;

use super::{Notes, StageEnd, row_id};
use crate::cluster::exchange::StageOutput;
use crate::cluster::job::Job;
use crate::cluster::operators::join;
use crate::cluster::task::TaskRunner;
use crate::data::{Batch, hash};
use crate::error::Result;
use crate::plan::physical::{Exec, Movement, Op, Read};
use crate::plan::{Id, Tree, expr};
use crate::trace::{Block, Lineage, Route};

/// The most tasks of one join whose samples are traced. Each is on another executor.
const MOST_TASKS: usize = 6;

/// A few streamed rows of one task of a join, and held rows that are their partners.
pub(in crate::cluster) struct JoinSample {
    pub join: Exec,
    pub task: usize,
    pub streamed: Batch,
    pub held: Batch,
    /// The place of each of `held` among all the held rows.
    pub held_places: Vec<u32>,
}

/// Replaces whatever rows were traced before the run turned out to be large.
pub(super) fn trace_all(job: &Job) {
    let mut notes = job.recorder.notes();
    notes.forget_rows();
    let stages = notes.stages.len();
    drop(notes);
    job.recorder.is_following.store(true, Relaxed);
    let mut tracer = Tracer { job, broadcast_rows: HashMap::new() };
    for stage in 0..stages {
        for (executor, sample) in chosen_samples(job, stage) {
            // The run is over, so a sample that cannot be traced is only left out.
            tracer.trace(stage, executor, sample).ok();
        }
    }
}

/// For each join of a stage, the fullest sample of each of a few executors.
fn chosen_samples(job: &Job, stage: usize) -> Vec<(usize, JoinSample)> {
    let mut notes = job.recorder.notes();
    let stage = &mut notes.stages[stage];
    let mut samples = std::mem::take(&mut stage.work.samples);
    samples.sort_by_key(|sample| (sample.join.id, sample.held.len == 0, sample.task));
    let mut sampled = HashMap::<Id, HashSet<usize>>::new();
    let mut chosen = Vec::new();
    for sample in samples {
        let executor = stage.executors[sample.task];
        let executors = sampled.entry(sample.join.id).or_default();
        if executors.len() < MOST_TASKS && executors.insert(executor) {
            chosen.push((executor, sample));
        }
    }
    chosen
}

impl Notes {
    fn forget_rows(&mut self) {
        self.lineage.clear();
        for stage in &mut self.stages {
            stage.work.events.clear();
            stage.work.routes.clear();
            for output in &mut stage.work.outputs {
                output.batches.clear();
            }
        }
    }

    /// Adds traced rows to what a task got out of an operator.
    fn add_rows(&mut self, stage: usize, exec: &Exec, task: usize, rows: &Batch) {
        let mut outputs = self.stages[stage].work.outputs.iter_mut();
        if let Some(output) = outputs.find(|noted| noted.exec.id == exec.id && noted.task == task) {
            output.batches.push(rows.clone());
        }
    }

    fn writer_of(&self, exchange: &Exec) -> Option<usize> {
        let writes =
            |end: &StageEnd| matches!(end, StageEnd::Exchange(ending) if ending.id == exchange.id);
        self.stages.iter().position(|stage| writes(&stage.end))
    }
}

struct Tracer<'a> {
    job: &'a Job<'a>,
    /// Every task holds the same broadcast rows, so each gets one id: by exchange and place.
    broadcast_rows: HashMap<(Id, u32), Batch>,
}

impl Tracer<'_> {
    fn with_ids(&self, rows: Batch) -> Batch {
        Batch { ids: self.job.recorder.new_ids(rows.len, |_| Lineage::Sampled), ..rows }
    }

    fn trace(&mut self, stage: usize, executor: usize, sample: JoinSample) -> Result<()> {
        let JoinSample { join: exec, task, streamed, held, held_places } = sample;
        let Some(join) = exec.as_join() else { return Ok(()) };
        let held_input = &exec.children[join.build as usize];
        let streamed = self.with_ids(streamed);
        self.trace_back(stage, &exec.children[join.build.other() as usize], task, &streamed)?;
        let held = if join.strategy.broadcasts() {
            self.trace_broadcast(held_input.unwrapped(), &held, &held_places)?
        } else {
            let held = self.with_ids(held);
            self.trace_back(stage, held_input, task, &held)?;
            held
        };
        self.job.recorder.notes().current = stage;
        let runner = TaskRunner::new(self.job, task, executor);
        for rows in join::run_sample(&runner, &exec, join, &streamed, held)? {
            self.job.recorder.notes().add_rows(stage, &exec, task, &rows);
        }
        Ok(())
    }

    /// Notes `rows` as output of `exec`, and of the sort and the shuffle that they came through.
    fn trace_back(&self, stage: usize, exec: &Exec, task: usize, rows: &Batch) -> Result<()> {
        self.job.recorder.notes().add_rows(stage, exec, task, rows);
        if let Op::Sort { .. } = exec.op {
            return self.trace_back(stage, exec.child(), task, rows);
        }
        let exchange = if let Op::ShuffleRead { .. } = exec.op { exec.child() } else { exec };
        let exchange = exchange.unwrapped();
        let notes = self.job.recorder.notes();
        let Some(writer) = notes.writer_of(exchange) else { return Ok(()) };
        let reads = notes.stages[stage].work.reads.get(&(exec.id, task)).map_or(&[][..], |r| r);
        let is_read = |block: &&Block| {
            reads.iter().any(|Read { mappers, partitions }| {
                mappers.contains(&block.task) && partitions.contains(&block.partition)
            })
        };
        let blocks: Vec<_> =
            notes.stages[writer].work.blocks.iter().filter(is_read).copied().collect();
        drop(notes);
        for (row, mapper, route) in self.search(exchange, &blocks, rows)? {
            let mut notes = self.job.recorder.notes();
            notes.add_rows(writer, exchange.child(), mapper, &rows.slice(row..row + 1));
            notes.stages[writer].work.routes.extend(row_id(rows, row).map(|id| (id, route)));
        }
        Ok(())
    }

    /// For each of `wanted`, its place, the task that wrote it, and its route.
    fn search(
        &self,
        exchange: &Exec,
        blocks: &[Block],
        wanted: &Batch,
    ) -> Result<Vec<(usize, usize, Route)>> {
        let Some(StageOutput::Shuffle(shuffle)) = self.job.written.get(&exchange.id) else {
            return Ok(Vec::new());
        };
        let columns = &exchange.child().output;
        let (keys, is_hashed) = match exchange.exchange().map(|exchange| &exchange.movement) {
            Some(Movement::Hash(keys, _)) => (keys.clone(), true),
            _ => (expr::exprs(columns), false),
        };
        // Hashes rule out nearly every row, so few need be compared value by value.
        let hashes = |batch: &Batch| -> Result<Vec<i32>> {
            self.job.budget.check_cancelled()?;
            let values = self.job.evaluator(columns, 0).columns(&keys, batch)?;
            Ok(hash::rows(values.iter().zip(keys.iter().map(|key| &key.ty)), batch.len))
        };
        let mut missing: Vec<_> = hashes(wanted)?.into_iter().enumerate().collect();
        let mut found = Vec::new();
        for block in blocks {
            for batch in shuffle.rows_of(block) {
                if missing.is_empty() {
                    return Ok(found);
                }
                let in_batch = hashes(&batch)?;
                missing.retain(|&(row, hash)| {
                    let mut alike = (0..batch.len).filter(|other| in_batch[*other] == hash);
                    let is_here = alike.any(|other| batch.row(other) == wanted.row(row));
                    if is_here {
                        let hash = is_hashed.then_some(hash);
                        found.push((row, block.task, Route { hash, partition: block.partition }));
                    }
                    !is_here
                });
            }
        }
        Ok(found)
    }

    /// Gives broadcast rows their ids, and notes each as output of the task that sent it.
    fn trace_broadcast(&mut self, exchange: &Exec, rows: &Batch, places: &[u32]) -> Result<Batch> {
        let mut traced = Vec::new();
        for (row, &place) in places.iter().enumerate() {
            if !self.broadcast_rows.contains_key(&(exchange.id, place)) {
                let one = self.with_ids(rows.slice(row..row + 1));
                if let Some((stage, task)) = self.sender_of(exchange, place) {
                    self.trace_back(stage, exchange.child(), task, &one)?;
                }
                self.broadcast_rows.insert((exchange.id, place), one);
            }
            traced.push(self.broadcast_rows[&(exchange.id, place)].clone());
        }
        Batch::concat(&expr::types(&exchange.output), &traced)
    }

    /// The stage and the task that sent a broadcast row. The driver keeps rows in order of task.
    fn sender_of(&self, exchange: &Exec, place: u32) -> Option<(usize, usize)> {
        let notes = self.job.recorder.notes();
        let stage = notes.writer_of(exchange)?;
        let mut rows_so_far = 0;
        let block = notes.stages[stage].work.blocks.iter().find(|block| {
            rows_so_far += block.amount.rows.0;
            u64::from(place) < rows_so_far
        })?;
        Some((stage, block.task))
    }
}
