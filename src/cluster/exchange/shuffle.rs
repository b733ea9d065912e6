//! The map side of a shuffle: each task sends each of its rows to a partition.

use crate::cluster::job::Job;
use crate::cluster::recorder::StageEnd;
use crate::cluster::task::TaskRunner;
use crate::cluster::{cost, foresight};
use crate::data::random::XorShift;
use crate::data::{Batch, DataType, hash, unsafe_row};
use crate::error::Result;
use crate::plan::Tree;
use crate::plan::expr::{self};
use crate::plan::physical::{Exchange, Exec, Measured, Movement};
use crate::trace::Block;

use super::StageOutput;
use super::files::{MapOutput, ShuffleFiles, ShuffleWriter};
use super::ranges::{by_range, range_bounds};

pub(in crate::cluster) fn shuffle(
    job: &Job,
    exec: &Exec,
    exchange: &Exchange,
) -> Result<StageOutput> {
    let input = exec.child();
    job.budget.check_room(foresight::bytes_to_keep(input))?;
    let memory = job.budget.reserve();
    let types = expr::types(&input.output);
    let bounds = match &exchange.movement {
        Movement::Range(order, count) => Some(range_bounds(job, input, order, *count)?),
        _ => None,
    };
    let partitions =
        bounds.as_ref().map_or(exchange.movement.partitions(), |bounds| bounds.len + 1);
    let router = Router { input, movement: &exchange.movement, partitions, bounds };
    let outputs = job.stage(input, StageEnd::Exchange(exec.clone()), |task| {
        let mut writer = ShuffleWriter::new(task, &types, partitions, &memory);
        router.run(task, &mut writer)?;
        Ok(writer.finish())
    })?;
    let mut measured = measure(&outputs, partitions);
    if let Some(scale) = &job.scale {
        let rows = outputs.iter().flat_map(MapOutput::batches);
        measured = scale.measured(exec, measured, cost::reported_compression(rows, &types));
    }
    let blocks = outputs.iter().flat_map(|output| output.blocks.clone()).collect();
    job.recorder.shuffled(measured.sizes.len(), blocks);
    exchange.measured.get_or_init(|| measured);
    Ok(StageOutput::Shuffle(ShuffleFiles::new(outputs, memory)))
}

/// Chooses each row's partition.
struct Router<'a> {
    input: &'a Exec,
    movement: &'a Movement,
    partitions: usize,
    /// For range partitioning, the last row of each range but the last.
    bounds: Option<Batch>,
}

impl Router<'_> {
    /// Runs one map task.
    fn run(&self, task: &TaskRunner, writer: &mut ShuffleWriter) -> Result<()> {
        if let Movement::RoundRobin(_) = self.movement {
            return self.deal_in_turn(task, writer);
        }
        let mut evaluator = task.job.evaluator(&self.input.output, task.index);
        task.run(self.input, task.index, &mut |batch| {
            match (self.movement, &self.bounds) {
                (Movement::Hash(keys, _), _) => {
                    let columns = evaluator.columns(keys, &batch)?;
                    let hashes =
                        hash::rows(columns.iter().zip(keys.iter().map(|key| &key.ty)), batch.len);
                    let target =
                        |key_hash: &i32| hash::partition(*key_hash, self.partitions) as u32;
                    let targets: Vec<_> = hashes.iter().map(target).collect();
                    writer.write(&batch, &targets, Some(&hashes))?;
                }
                (Movement::Range(order, _), Some(bounds)) => {
                    let targets = by_range(task.job, &batch, bounds, order, self.input)?;
                    writer.write(&batch, &targets, None)?;
                }
                _ => writer.write(&batch, &vec![0; batch.len], None)?,
            }
            Ok(true)
        })?;
        Ok(())
    }

    /// Each task starts at a partition that its own number decides.
    fn deal_in_turn(&self, task: &TaskRunner, writer: &mut ShuffleWriter) -> Result<()> {
        let rows = task.whole(self.input, task.index, &task.job.budget.reserve())?;
        let rows = in_hash_order(&rows, &expr::types(&self.input.output))?;
        let first = XorShift::new(task.index as i64).below(self.partitions as u64) as usize + 1;
        let targets: Vec<_> =
            (first..first + rows.len).map(|turn| (turn % self.partitions) as u32).collect();
        writer.write(&rows, &targets, None)
    }
}

/// The sizes that map tasks report to the driver.
fn measure(outputs: &[MapOutput], partitions: usize) -> Measured {
    let mut measured = Measured {
        sizes: vec![0; partitions],
        mappers: outputs.len(),
        sample_mappers: outputs.len(),
        ..Measured::default()
    };
    for output in outputs {
        let mut reported = Vec::new();
        for Block { partition, amount, .. } in &output.blocks {
            let size = cost::reported_block_size(amount.bytes.0);
            measured.rows += amount.rows.0;
            measured.bytes += amount.bytes.0;
            measured.sizes[*partition] += size;
            reported.push((*partition, size));
        }
        measured.blocks.push(reported);
    }
    measured
}

/// Spark sorts before it deals rows out, so that a retried task deals them alike.
fn in_hash_order(rows: &Batch, types: &[DataType]) -> Result<Batch> {
    let mut order: Vec<u32> = (0..rows.len as u32).collect();
    order.sort_by_cached_key(|&row| unsafe_row::hash_code(&rows.row(row as usize), types));
    rows.take(&order.into())
}
