//! Sorting one partition.

use std::collections::VecDeque;

use arrow_array::UInt32Array;

use crate::cluster::job::Job;
use crate::cluster::task::{TaskRunner, while_wanted};
use crate::data::{BATCH_ROWS, Batch, DataType, Keys, Sink};
use crate::error::Result;
use crate::plan::Tree;
use crate::plan::expr::{Attribute, SortOrder};
use crate::plan::physical::Exec;

pub(in crate::cluster) fn keys(
    job: &Job,
    rows: &Batch,
    order: &[SortOrder],
    columns: &[Attribute],
) -> Result<Keys> {
    let directions: Vec<_> = order.iter().map(|key| key.direction).collect();
    Keys::for_sorting(
        &job.evaluator(columns, 0).columns(order.iter().map(|key| &key.expr), rows)?,
        &directions,
    )
}

pub(in crate::cluster) fn run(
    task: &TaskRunner,
    exec: &Exec,
    order: &[SortOrder],
    partition: usize,
    sink: &mut Sink,
) -> Result<bool> {
    let memory = task.job.budget.reserve();
    let rows = task.whole(exec.child(), partition, &memory)?;
    memory.grow(rows.memory() + 16 * rows.len)?;
    if rows.len == 0 {
        return Ok(true);
    }
    let keys = keys(task.job, &rows, order, &exec.child().output)?;
    let places = (keys.has_nulls() || !keys.is_sorted()).then(|| places_in_order(&keys, order));
    // A batch at a time, so that the operators above work within the processor's cache.
    let batch_rows = if task.wants_one_batch { rows.len } else { BATCH_ROWS };
    while_wanted((0..rows.len).step_by(batch_rows), |start| {
        let len = batch_rows.min(rows.len - start);
        let batch = match &places {
            Some(places) => rows.take(&places.slice(start, len))?,
            None => rows.slice(start..start + len),
        };
        sink(batch)
    })
}

pub(in crate::cluster) fn in_order(
    job: &Job,
    rows: &Batch,
    order: &[SortOrder],
    columns: &[Attribute],
) -> Result<UInt32Array> {
    Ok(places_in_order(&keys(job, rows, order, columns)?, order))
}

fn places_in_order(keys: &Keys, order: &[SortOrder]) -> UInt32Array {
    let is_radix = matches!(order, [only] if only.expr.ty != DataType::String && only.expr.ty.default_size() <= 8);
    if !is_radix || !keys.has_nulls() {
        return keys.sort(&(0..keys.len() as u32).collect::<Vec<_>>()).into();
    }
    // Spark's radix sort makes room for each NULL by moving its oldest other row to the end, which shows in ties.
    let mut nulls = Vec::new();
    let mut others = VecDeque::new();
    for row in 0..keys.len() as u32 {
        if keys.has_null(row as usize) {
            nulls.push(row);
            others.rotate_left(usize::from(!others.is_empty()));
        } else {
            others.push_back(row);
        }
    }
    nulls.extend(others);
    keys.sort(&nulls).into()
}

/// The first `limit` rows in order.
pub(in crate::cluster) fn first(
    job: &Job,
    rows: &Batch,
    order: &[SortOrder],
    columns: &[Attribute],
    limit: usize,
) -> Result<Batch> {
    let keys = keys(job, rows, order, columns)?;
    let mut best: Vec<_> = (0..rows.len as u32).collect();
    if limit < best.len() {
        best.select_nth_unstable_by(limit, |&a, &b| {
            keys.compare(a as usize, &keys, b as usize).then(a.cmp(&b))
        });
        best.truncate(limit);
        best.sort_unstable();
    }
    rows.take(&keys.sort(&best).into())
}
