//! A broadcast: the driver collects the rows and builds their hash table, if it has room.

use crate::cluster::job::Job;
use crate::cluster::operators::build_side::BuildSide;
use crate::cluster::recorder::StageEnd;
use crate::cluster::{cost, foresight};
use crate::data::{Batch, unsafe_row};
use crate::error::Result;
use crate::plan::Tree;
use crate::plan::expr::{self};
use crate::plan::physical::{Exchange, Exec, Measured, Movement};
use crate::trace::{Amount, Block};

use super::StageOutput;

pub(in crate::cluster) fn broadcast(
    job: &Job,
    exec: &Exec,
    exchange: &Exchange,
) -> Result<StageOutput> {
    let input = exec.child();
    job.budget.check_room(foresight::bytes_to_keep(input))?;
    let memory = job.budget.reserve();
    let keys =
        if let Movement::Broadcast { keys, .. } = &exchange.movement { &keys[..] } else { &[] };
    let types = expr::types(&input.output);
    let parts = job.stage(input, StageEnd::Exchange(exec.clone()), |task| {
        task.whole(input, task.index, &memory)
    })?;
    let blocks: Vec<_> = parts
        .iter()
        .enumerate()
        .map(|(task, rows)| Block {
            task,
            amount: Amount::new(rows.len as u64, unsafe_row::total_size(rows, &types)),
            ..Block::default()
        })
        .collect();
    let bytes = blocks.iter().map(|block| block.amount.bytes.0).sum();
    job.recorder.collected(blocks);
    memory.grow(parts.iter().map(|part| part.memory() + 32 * part.len).sum())?;
    let rows = Batch::concat(&types, &parts)?;
    let key_columns = job.evaluator(&[], 0).columns(keys, &rows)?;
    let key_types: Vec<_> = keys.iter().map(|key| key.ty.clone()).collect();
    let table = cost::HashTable::of(
        &rows.with_columns(key_columns.clone()),
        &key_types,
        bytes,
        job.scale.as_ref().and_then(|scale| scale.size_of(input)).map_or(1.0, |size| size.weight),
    );
    job.recorder.built(table);
    if !job.settings.what_if.broadcasts_always_fit
        && let Some((overrun, error)) = cost::broadcast_failure(&table, job.settings)
    {
        job.recorder.overran(overrun);
        return Err(error);
    }
    let has_null_key = key_columns.iter().any(|column| column.nulls().is_some());
    exchange.measured.get_or_init(|| Measured {
        rows: table.rows.ceil() as u64,
        bytes: table.built_size(job.settings.driver_memory) as u64,
        sizes: vec![0],
        has_null_key,
        ..Measured::default()
    });
    Ok(StageOutput::Broadcast(Box::new(BuildSide::hashed(rows, &key_columns)?), memory))
}
