//! The limits that the driver applies: it gathers the first rows, or the best ones, from each task.

use super::sort;
use crate::cluster::exchange::StageOutput;
use crate::cluster::job::Job;
use crate::cluster::recorder::StageEnd;
use crate::data::{BATCH_ROWS, Batch};
use crate::error::Result;
use crate::plan::Tree;
use crate::plan::expr::{self, SortOrder};
use crate::plan::physical::{Cut, Exec};

/// `CollectLimit` reads partition after partition, and stops as soon as it has enough.
pub(in crate::cluster) fn first(job: &Job, exec: &Exec, cut: Cut) -> Result<StageOutput> {
    let memory = job.budget.reserve();
    let mut batches = Vec::new();
    let mut wanted = cut.end();
    // The model needs to see all of a sample.
    let reads_all = job.scale.is_some();
    for task in job.start_stage(exec.child(), StageEnd::Gather(exec.clone()))? {
        if wanted > 0 || reads_all {
            task.run(exec.child(), task.index, &mut |batch| {
                let kept = batch.slice(0..batch.len.min(wanted));
                memory.grow(kept.memory())?;
                wanted -= kept.len;
                batches.push(kept);
                Ok(wanted > 0 || reads_all)
            })?;
        }
    }
    job.end_stage(exec.child(), None);
    Ok(StageOutput::Gathered(
        after_offset(&Batch::concat(&expr::types(&exec.output), &batches)?, cut),
        memory,
    ))
}

fn after_offset(rows: &Batch, cut: Cut) -> Batch {
    rows.slice(cut.offset.min(rows.len)..rows.len)
}

pub(in crate::cluster) fn best(
    job: &Job,
    exec: &Exec,
    cut: Cut,
    order: &[SortOrder],
) -> Result<StageOutput> {
    let input = exec.child();
    let memory = job.budget.reserve();
    let limit = cut.end();
    let best = |parts: &[Batch]| {
        let rows = Batch::concat(&expr::types(&input.output), parts)?;
        sort::first(job, &rows, order, &input.output, limit)
    };
    let candidates = job.stage(input, StageEnd::Gather(exec.clone()), |task| {
        let mut kept = Vec::new();
        let held = job.budget.reserve();
        task.run(input, task.index, &mut |batch| {
            // Only the best so far need be held, unless they are so many that picking them often
            // would be slow.
            held.grow(if limit > BATCH_ROWS { batch.memory() } else { 0 })?;
            kept.push(batch);
            if limit <= BATCH_ROWS && kept.len() > 1 {
                kept = vec![best(&kept)?];
            }
            Ok(true)
        })?;
        let best_rows = best(&kept)?;
        memory.grow(2 * best_rows.memory()).map(|()| best_rows)
    })?;
    Ok(StageOutput::Gathered(after_offset(&best(&candidates)?, cut), memory))
}
