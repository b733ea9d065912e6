//! All five joins. They differ only in how a streamed row finds its candidates among the built
//! rows: by hash, by a cursor over sorted rows, or by trying all. What each join type does with the
//! pairs is written once.

use arrow_array::{BooleanArray, UInt32Array};
use arrow_buffer::BooleanBuffer;

use super::build_side::{BuildSide, in_sparks_table_order};
use super::join_watcher::{JoinWatcher, MatchedPairs};
use super::nested_loop::NestedLoop;
use crate::cluster::exchange::StageOutput;
use crate::cluster::subqueries::too_many_rows;
use crate::cluster::task::TaskRunner;
use crate::data::{BATCH_ROWS, Batch, Column, Direction, Keys, Sink};
use crate::error::Result;
use crate::plan::expr::{Attribute, ColumnSet, Expr};
use crate::plan::logical::{JoinType, Side};
use crate::plan::physical::{Exec, Join, Strategy, packed_keys};

/// The most pairs that a nested loop tries before it hands on those that match.
const LOOP_PAIRS: usize = 1 << 20;

pub(in crate::cluster) fn run(
    task: &TaskRunner,
    exec: &Exec,
    join: &Join,
    partition: usize,
    sink: &mut Sink,
) -> Result<bool> {
    let built = &exec.children[join.build as usize];
    let streamed = &exec.children[join.build.other() as usize];
    let (built_partition, streamed_partition) = match join.strategy {
        Strategy::Cartesian => (partition % built.partitions(), partition / built.partitions()),
        _ => (partition, partition),
    };
    let memory = task.job.budget.reserve();
    let held_by_task;
    let build = if let Some(StageOutput::Broadcast(shared, _)) =
        task.job.written.get(&built.unwrapped().id)
    {
        shared
    } else {
        let rows = task.whole(built, built_partition, &memory)?;
        memory.grow(32 * rows.len)?;
        held_by_task = hold(task, exec, join, rows, partition)?;
        &held_by_task
    };
    let mut joiner = Joiner::new(*task, exec, join, build)?;
    if join.strategy.broadcasts() {
        joiner.probe_keys = packed_keys(joiner.probe_keys);
    }
    if join.strategy.broadcasts() && streamed_partition == streamed.partitions() {
        // No one task knows which broadcast rows matched nothing, so an extra task reads the other
        // side again.
        let again = task.unrecorded();
        joiner.task = again;
        for partition in 0..streamed.partitions() {
            again.run(streamed, partition, &mut |batch| joiner.probe(&batch, &mut |_| Ok(true)))?;
        }
        joiner.task = *task;
        return joiner.finish(sink);
    }
    let wants_more = if join.strategy == Strategy::SortMerge && join.kind == JoinType::FullOuter {
        joiner.merge_full(partition, sink)?
    } else {
        task.run(streamed, streamed_partition, &mut |batch| joiner.probe(&batch, sink))?
            && (join.strategy.broadcasts() || joiner.finish(sink)?)
    };
    if task.recorded {
        joiner.watcher.finish();
    }
    Ok(wants_more)
}

/// Joins a sample of a task's rows, which have ids by now, so that its events are recorded.
pub(in crate::cluster) fn run_sample(
    task: &TaskRunner,
    exec: &Exec,
    join: &Join,
    streamed: &Batch,
    held: Batch,
) -> Result<Vec<Batch>> {
    let build = hold(task, exec, join, held, task.index)?;
    let mut joiner = Joiner::new(*task, exec, join, &build)?;
    let mut output = Vec::new();
    let mut keep = |batch| {
        output.push(batch);
        Ok(true)
    };
    joiner.probe(streamed, &mut keep)?;
    if !join.strategy.broadcasts() {
        joiner.finish(&mut keep)?;
    }
    Ok(output)
}

/// Makes a task's own rows of the build side ready to be searched.
fn hold(
    task: &TaskRunner,
    exec: &Exec,
    join: &Join,
    rows: Batch,
    partition: usize,
) -> Result<BuildSide> {
    let side = join.build as usize;
    let mut evaluator = task.job.evaluator(&exec.children[side].output, partition);
    let keys = evaluator.columns(&join.on.keys[side], &rows)?;
    match join.strategy {
        Strategy::SortMerge => BuildSide::sorted(rows, &keys),
        _ => BuildSide::hashed(rows, &keys),
    }
}

struct Joiner<'a> {
    task: TaskRunner<'a>,
    exec: &'a Exec,
    join: &'a Join,
    build: &'a BuildSide,
    probe_keys: Vec<Expr>,
    /// Both inputs' columns, which the residual condition reads.
    columns: Vec<Attribute>,
    cursor: usize,
    /// For a join that has a condition and no keys.
    nested_loop: Option<NestedLoop<'a>>,
    /// Which built rows have found a partner, if the join type needs to know.
    matched: Vec<bool>,
    watcher: JoinWatcher<'a>,
}

impl<'a> Joiner<'a> {
    fn new(
        task: TaskRunner<'a>,
        exec: &'a Exec,
        join: &'a Join,
        build: &'a BuildSide,
    ) -> Result<Self> {
        let needs_marks = join.kind.preserves(join.build) || !join.kind.can_hash(join.build);
        let inputs =
            [join.build.other(), join.build].map(|side| &exec.children[side as usize].output[..]);
        let nested_loop = match &join.on.residual {
            Some(condition) if join.on.keys[0].is_empty() => {
                Some(NestedLoop::new(task.job, condition, inputs, &build.rows)?)
            }
            _ => None,
        };
        Ok(Self {
            task,
            exec,
            join,
            build,
            probe_keys: join.on.keys[join.build.other() as usize].clone(),
            columns: exec.input(),
            cursor: 0,
            nested_loop,
            matched: vec![false; if needs_marks { build.rows.len } else { 0 }],
            watcher: JoinWatcher::new(task, exec, join, build),
        })
    }

    fn probe(&mut self, batch: &Batch, sink: &mut Sink) -> Result<bool> {
        let side = self.join.build.other() as usize;
        let key_columns = self
            .task
            .job
            .evaluator(&self.exec.children[side].output, 0)
            .columns(&self.probe_keys, batch)?;
        let keys =
            if key_columns.is_empty() { None } else { Some(Keys::for_matching(&key_columns)?) };
        let mut looks = self.watcher.follows(batch).then(Vec::new);
        let firsts = self.build.firsts(keys.as_ref(), batch.len, &mut self.cursor, looks.as_mut());
        let mut start = 0;
        while start < batch.len {
            let (end, streamed, built) = match &self.nested_loop {
                Some(nested_loop) => self.pairs_by_loop(batch, start, nested_loop)?,
                None => self.pairs(batch, start, &firsts)?,
            };
            let matches =
                MatchedPairs { batch, rows: start..end, streamed: &streamed, held: &built };
            self.watcher.consider(&matches)?;
            if let Some(looks) = &looks {
                self.watcher.record(looks, &matches);
            }
            if !self.matched.is_empty() {
                for &row in &built {
                    self.matched[row as usize] = true;
                }
            }
            if !sink(self.output(batch, start..end, streamed, built, keys.as_ref())?)? {
                return Ok(false);
            }
            start = end;
        }
        Ok(true)
    }

    /// The matching pairs of as many rows from `start` as make a batch, and the row that is next.
    fn pairs(
        &self,
        batch: &Batch,
        start: usize,
        firsts: &[u32],
    ) -> Result<(usize, Vec<u32>, Vec<u32>)> {
        let stops_at_first = self.join.kind.only_tests_right()
            && self.join.on.residual.is_none()
            && self.matched.is_empty();
        let (end, mut streamed, mut built) =
            self.build.pairs(firsts, start, 4 * BATCH_ROWS, !stops_at_first);
        self.task.job.visit(built.len() as u64)?;
        self.keep_residual(batch, &mut streamed, &mut built)?;
        Ok((end, streamed, built))
    }

    /// As `pairs`, for a join with no keys.
    fn pairs_by_loop(
        &self,
        batch: &Batch,
        start: usize,
        nested_loop: &NestedLoop,
    ) -> Result<(usize, Vec<u32>, Vec<u32>)> {
        let end = batch.len.min(start + LOOP_PAIRS.div_ceil(self.build.rows.len.max(1)));
        self.task.job.visit(((end - start) * self.build.rows.len) as u64)?;
        let mut streamed = Vec::new();
        let mut built = Vec::new();
        for (row, partners) in (start as u32..).zip(nested_loop.partners(&batch.slice(start..end))?)
        {
            for (first, end) in partners.set_slices() {
                built.extend(first as u32..end as u32);
            }
            streamed.resize(built.len(), row);
        }
        Ok((end, streamed, built))
    }

    /// The places, in one side's rows, of the columns in `used`.
    fn ordinals(&self, side: Side, used: &ColumnSet) -> Vec<usize> {
        let columns = self.exec.children[side as usize].output.iter().enumerate();
        columns.filter(|(_, column)| used.contains(column)).map(|(ordinal, _)| ordinal).collect()
    }

    fn side_by_side(&self, streamed: Batch, built: Batch) -> Batch {
        let [left, right] =
            if self.join.build == Side::Right { [streamed, built] } else { [built, streamed] };
        Batch { columns: [left.columns, right.columns].concat(), len: left.len, ids: None }
    }

    fn keep_residual(
        &self,
        batch: &Batch,
        streamed: &mut Vec<u32>,
        built: &mut Vec<u32>,
    ) -> Result<()> {
        let Some(residual) = &self.join.on.residual else { return Ok(()) };
        let used = residual.references();
        let memory = self.task.job.budget.reserve();
        let narrow = |rows: &Batch, side: Side, picks: &[u32]| {
            rows.select(&self.ordinals(side, &used)).take_within(&picks.to_vec().into(), &memory)
        };
        let pairs = self.side_by_side(
            narrow(batch, self.join.build.other(), streamed)?,
            narrow(&self.build.rows, self.join.build, built)?,
        );
        let holds =
            self.task.job.evaluator(&used.pick(&self.columns), 0).holds(residual, &pairs)?;
        for rows in [streamed, built] {
            let mut kept = Vec::with_capacity(holds.count_set_bits());
            for pair in holds.set_indices() {
                kept.push(rows[pair]);
            }
            *rows = kept;
        }
        Ok(())
    }

    /// What the join gives for the streamed `rows`, whose matching pairs are `streamed` and
    /// `built`.
    fn output(
        &self,
        batch: &Batch,
        rows: std::ops::Range<usize>,
        streamed: Vec<u32>,
        built: Vec<u32>,
        keys: Option<&Keys>,
    ) -> Result<Batch> {
        if self.join.kind.only_tests_right() {
            let mut has_partner = vec![false; rows.len()];
            for &row in &streamed {
                has_partner[row as usize - rows.start] = true;
            }
            if self.join.null_aware && self.build.rows.len > 0 {
                // A NULL might equal anything, so for NOT IN it counts as a partner.
                let built_null = self.exec.children[1].broadcasts_null_key();
                for (row, has) in rows.clone().zip(&mut has_partner) {
                    *has |= built_null || keys.is_some_and(|keys| keys.has_null(row));
                }
            }
            return self.tested(
                &batch.slice(if self.join.build == Side::Right { rows } else { 0..0 }),
                &has_partner,
            );
        }
        if self.join.kind == JoinType::LeftSingle
            && streamed.windows(2).any(|pair| pair[0] == pair[1])
        {
            return Err(too_many_rows().at(self.exec.span));
        }
        if !self.join.kind.preserves(self.join.build.other()) {
            return self.joined(batch, &streamed.into(), &built.into());
        }
        let mut all = Vec::new();
        let mut partners = Vec::new();
        let mut pairs = streamed.iter().zip(&built).peekable();
        for row in rows.start as u32..rows.end as u32 {
            while let Some((_, &partner)) = pairs.next_if(|(streamed_row, _)| **streamed_row == row)
            {
                all.push(row);
                partners.push(Some(partner));
            }
            if all.last() != Some(&row) {
                all.push(row);
                partners.push(None);
            }
        }
        self.joined(batch, &all.into(), &partners.into())
    }

    fn joined(&self, batch: &Batch, streamed: &UInt32Array, built: &UInt32Array) -> Result<Batch> {
        let memory = self.task.job.budget.reserve();
        let is_every_row_once = streamed.len() == batch.len
            && arrow_array::Array::null_count(streamed) == 0
            && streamed.values().iter().copied().eq(0..batch.len as u32);
        let streamed =
            if is_every_row_once { batch.clone() } else { batch.take_within(streamed, &memory)? };
        let built = self.build.rows.take_within(built, &memory)?;
        let parents =
            if self.join.build == Side::Right { [&streamed, &built] } else { [&built, &streamed] };
        let ids = self.task.job.recorder.derive_pairs(&self.task, parents);
        Ok(Batch { ids, ..self.side_by_side(streamed, built) })
    }

    /// The left rows that a semi, anti or existence join gives.
    fn tested(&self, left: &Batch, has_partner: &[bool]) -> Result<Batch> {
        let wanted = self.join.kind != JoinType::LeftAnti;
        let mask = BooleanArray::from(BooleanBuffer::collect_bool(left.len, |row| {
            has_partner[row] == wanted
        }));
        match self.join.kind {
            JoinType::Existence(_) => Ok(left
                .with_columns(left.columns.iter().cloned().chain([Column::new(mask)]).collect())),
            _ => left.filter(&mask),
        }
    }

    /// The built rows that are part of the result in their own right.
    fn finish(&self, sink: &mut Sink) -> Result<bool> {
        if self.matched.is_empty() {
            return Ok(true);
        }
        if self.join.kind.only_tests_right() {
            return sink(self.tested(&self.build.rows, &self.matched)?);
        }
        let mut unmatched: Vec<u32> = (0..self.build.rows.len as u32).collect();
        if self.join.strategy == Strategy::ShuffledHash
            && self.matched.iter().filter(|has_partner| !**has_partner).count() > 1
        {
            let side = self.join.build as usize;
            let job = self.task.job;
            let keys = packed_keys(self.join.on.keys[side].clone());
            job.budget.check_room(64 * unmatched.len())?;
            let rows = job
                .evaluator(&self.exec.children[side].output, 0)
                .project(&keys, &self.build.rows)?;
            unmatched = in_sparks_table_order(
                &rows,
                &keys.iter().map(|key| key.ty.clone()).collect::<Vec<_>>(),
            )?;
        }
        unmatched.retain(|row| !self.matched[*row as usize]);
        let unmatched = UInt32Array::from(unmatched);
        let no_rows = Batch::from_rows(
            self.exec.children[self.join.build.other() as usize]
                .output
                .iter()
                .map(|column| &column.ty),
            &[],
        );
        sink(self.joined(&no_rows, &UInt32Array::new_null(unmatched.len()), &unmatched)?)
    }

    /// A full merge gives the unmatched rows of both sides in key order, among the matches.
    fn merge_full(&mut self, partition: usize, sink: &mut Sink) -> Result<bool> {
        let task = self.task;
        let memory = self.task.job.budget.reserve();
        let columns = self.columns.clone();
        let join = self.join;
        let mut parts = Vec::new();
        let mut keys = Vec::new();
        // A row is placed by the key of the side that gave it: the other side may be padding.
        let mut keep = |batch: Batch, side: Side| {
            memory.grow(3 * batch.memory())?;
            let key_columns = task
                .job
                .evaluator(&columns, partition)
                .columns(&join.on.keys[side as usize], &batch)?;
            keys.push(Batch::new(key_columns, batch.len));
            parts.push(batch);
            Ok(true)
        };
        task.run(&self.exec.children[0], partition, &mut |batch| {
            self.probe(&batch, &mut |rows| keep(rows, Side::Left))
        })?;
        self.finish(&mut |rows| keep(rows, Side::Right))?;
        let rows = Batch::concat(columns.iter().map(|column| &column.ty), &parts)?;
        let keys = Batch::concat(join.on.keys[0].iter().map(|key| &key.ty), &keys)?.columns;
        let keys = Keys::for_sorting(&keys, &vec![Direction::ASCENDING; keys.len()])?;
        sink(rows.take(&keys.sort(&(0..rows.len as u32).collect::<Vec<_>>()).into())?)
    }
}
