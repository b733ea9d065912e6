//! Range partitioning, for a sort of a whole table.

use crate::cluster::job::Job;
use crate::cluster::operators::sort;
use crate::cluster::task::TaskRunner;
use crate::data::{Batch, Keys};
use crate::error::Result;
use crate::plan::expr::{self, SortOrder};
use crate::plan::physical::Exec;

/// Like Spark, reads the input once beforehand to find rows that cut it into ranges of about equal
/// size.
pub(super) fn range_bounds(
    job: &Job,
    input: &Exec,
    order: &[SortOrder],
    count: usize,
) -> Result<Batch> {
    pub(super) const MOST_SAMPLES_PER_BATCH: usize = 4096;
    let mut samples = Vec::new();
    let memory = job.budget.reserve();
    for index in 0..input.partitions() {
        TaskRunner::new(job, index, 0).unrecorded().run(input, index, &mut |batch| {
            let sample = batch.take(
                &(0..batch.len as u32)
                    .step_by(batch.len.div_ceil(MOST_SAMPLES_PER_BATCH))
                    .collect(),
            )?;
            memory.grow(sample.memory())?;
            samples.push(sample);
            Ok(true)
        })?;
    }
    let sample = Batch::concat(&expr::types(&input.output), &samples)?;
    let sample = sample.take(&sort::in_order(job, &sample, order, &input.output)?)?;
    let keys = sort::keys(job, &sample, order, &input.output)?;
    let count = count.min(sample.len);
    let mut bounds = Vec::<u32>::new();
    for row in 0..sample.len {
        let is_due =
            bounds.len() + 1 < count && (row + 1) * count >= (bounds.len() + 1) * sample.len;
        if is_due
            && bounds.last().is_none_or(|&last| keys.compare(row, &keys, last as usize).is_gt())
        {
            bounds.push(row as u32);
        }
    }
    Batch { ids: None, ..sample }.take(&bounds.into())
}

pub(super) fn by_range(
    job: &Job,
    batch: &Batch,
    bounds: &Batch,
    order: &[SortOrder],
    input: &Exec,
) -> Result<Vec<u32>> {
    let keys: Keys = sort::keys(
        job,
        &Batch::concat([], &[bounds.clone(), batch.clone()])?,
        order,
        &input.output,
    )?;
    let places: Vec<_> = (0..bounds.len).collect();
    Ok((bounds.len..keys.len())
        .map(|row| places.partition_point(|&bound| keys.compare(bound, &keys, row).is_lt()) as u32)
        .collect())
}
