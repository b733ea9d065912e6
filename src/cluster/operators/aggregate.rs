//! Groups one partition's rows and reduces each group.

use arrow_array::UInt32Array;

use super::groups::Groups;
use super::reduce::Reducer;
use crate::cluster::task::TaskRunner;
use crate::data::{Batch, Column, Sink, Value};
use crate::error::Result;
use crate::limits::Reservation;
use crate::plan::expr::Evaluator;
use crate::plan::physical::{Aggregation, Algorithm, Exec};
use crate::plan::{Tree, expr};

/// What a group is charged beyond its key, and what each function's state for it is charged.
const GROUP_BYTES: usize = 64;
const STATE_BYTES: usize = 72;
/// A value that is kept is also copied, when its table grows and when the result is made.
const COPIES: usize = 3;

pub(in crate::cluster) fn run(
    task: &TaskRunner,
    exec: &Exec,
    aggregation: &Aggregation,
    partition: usize,
    sink: &mut Sink,
) -> Result<bool> {
    let memory = task.job.budget.reserve();
    let mut aggregator = Aggregator::new(task, exec, aggregation, partition, &memory);
    task.run(exec.child(), partition, &mut |batch| aggregator.add(batch).map(|()| true))?;
    if aggregator.groups.count == 0 {
        return Ok(true);
    }
    let grouped = aggregator.finish()?;
    let columns = aggregation.grouped_columns();
    sink(task.job.evaluator(&columns, partition).project(&aggregation.results, &grouped)?)
}

/// One task's groups, and each function's state for them.
struct Aggregator<'a> {
    task: &'a TaskRunner<'a>,
    exec: &'a Exec,
    aggregation: &'a Aggregation,
    evaluator: Evaluator<'a>,
    memory: &'a Reservation,
    groups: Groups,
    reducers: Vec<Reducer<'a>>,
    /// The ids of the traced rows, with the group of each.
    members: Vec<(Column, Vec<u32>)>,
}

impl<'a> Aggregator<'a> {
    fn new(
        task: &'a TaskRunner<'a>,
        exec: &'a Exec,
        aggregation: &'a Aggregation,
        partition: usize,
        memory: &'a Reservation,
    ) -> Self {
        let mut groups = Groups::default();
        // With no keys there is one group, even if there are no rows.
        groups.count = u32::from(aggregation.keys.is_empty());
        let reducers = aggregation
            .calls
            .iter()
            .map(|call| Reducer::new(call, groups.count as usize))
            .collect();
        let evaluator = task.job.evaluator(&exec.child().output, partition);
        Self { task, exec, aggregation, evaluator, memory, groups, reducers, members: Vec::new() }
    }

    fn add(&mut self, batch: Batch) -> Result<()> {
        let bytes_of = |columns: &[Column]| columns.iter().map(Column::memory).sum::<usize>();
        let keys = self.evaluator.columns(&self.aggregation.keys, &batch)?;
        let key_bytes = bytes_of(&keys) / batch.len;
        let groups_before = self.groups.count;
        let numbers = if keys.is_empty() {
            vec![0; batch.len]
        } else {
            self.groups.assign(keys, batch.len, self.task.job.budget)?
        };
        let new_groups = (self.groups.count - groups_before) as usize;
        let group_bytes = GROUP_BYTES + COPIES * key_bytes + STATE_BYTES * self.reducers.len();
        self.memory.grow(new_groups * group_bytes)?;
        for (reducer, call) in self.reducers.iter_mut().zip(&self.aggregation.calls) {
            let inputs =
                if call.mode.reads_rows() { call.args.clone() } else { expr::exprs(&call.buffer) };
            let inputs = self.evaluator.columns(&inputs, &batch)?;
            self.memory.grow(if call.aggregate.function.collects() {
                (1 + COPIES) * (bytes_of(&inputs) + size_of::<Value>() * batch.len)
            } else {
                COPIES * (bytes_of(&inputs) / batch.len) * new_groups
            })?;
            let added = reducer.add(&inputs, &numbers, self.groups.count as usize);
            added.map_err(|error| error.at(self.exec.span))?;
        }
        self.members.extend(batch.ids.map(|ids| (ids, numbers)));
        Ok(())
    }

    /// A row for each group: its keys, and then what each function gives.
    fn finish(self) -> Result<Batch> {
        let count = self.groups.count as usize;
        let keys =
            Batch::concat(self.aggregation.keys.iter().map(|key| &key.ty), &self.groups.keys)?
                .columns;
        let order = self.order_with_null_keys_last(&keys);
        let mut columns = keys;
        for reducer in self.reducers {
            columns.extend(reducer.finish()?);
        }
        let ids = self.task.job.recorder.derive_groups(self.task, &self.members, count);
        let grouped = Batch { columns, len: count, ids };
        match order {
            Some(order) => grouped.take(&order),
            None => Ok(grouped),
        }
    }

    /// A compiled partial aggregate keeps NULL keys in a second, slower table, which it empties
    /// last. Missing if the groups stay in the order that they were first seen.
    fn order_with_null_keys_last(&self, keys: &[Column]) -> Option<UInt32Array> {
        let is_partial = self.aggregation.calls.iter().all(|call| !call.mode.finishes());
        let is_compiled =
            self.exec.codegen.is_some() && self.aggregation.algorithm == Algorithm::Hash;
        if !is_partial || !is_compiled || keys.iter().all(|key| key.nulls().is_none()) {
            return None;
        }
        let has_null_key = |group: &u32| keys.iter().any(|key| key.is_null(*group as usize));
        let (late, early): (Vec<u32>, Vec<u32>) = (0..self.groups.count).partition(has_null_key);
        Some([early, late].concat().into())
    }
}
