//! Reads one partition of a source, sliced as Spark slices it.

use std::ops::Range;

use crate::cluster::recorder::OutputNotes;
use crate::cluster::task::{TaskRunner, while_wanted};
use crate::data::files::FileTable;
use crate::data::{BATCH_ROWS, Batch, Column, Sink};
use crate::error::Result;
use crate::plan::logical::{self, Source};
use crate::plan::physical::Scan;

fn slice(items: u64, index: usize, slices: usize) -> Range<u64> {
    let start = |index: usize| (u128::from(items) * index as u128 / slices as u128) as u64;
    start(index)..start(index + 1)
}

pub(in crate::cluster) fn read(
    task: &TaskRunner,
    scan: &Scan,
    partition: usize,
    sink: &mut Sink,
) -> Result<bool> {
    let mut emit = |batch: Batch| {
        task.job.visit(batch.len as u64)?;
        sink(task.job.recorder.scanned(task, batch))
    };
    let slices = scan.partitions();
    match &scan.source {
        Source::Rdd { rows, .. } => emit(slice_of_list(rows, partition, slices)),
        Source::Local(rows) => {
            let part = slice(rows.len as u64, partition, slices);
            emit(rows.slice(part.start as usize..part.end as usize))
        }
        Source::Range(range) => {
            while_wanted(range_batches(range, slice(range.count(), partition, slices)), emit)
        }
        Source::Files { table, .. } if let Some(unpruned) = &scan.unpruned => {
            let unpruned = OutputNotes::new(task, unpruned, partition);
            read_pruned(task, scan, table, unpruned, partition, sink)
        }
        Source::Files { table, .. } => while_wanted(&scan.splits[partition], |split| {
            table.read(split, &scan.ordinals, &mut emit)
        }),
        Source::Cached(cache) => {
            let batches =
                cache.filled.get().into_iter().flat_map(|filled| &filled.partitions[partition]);
            while_wanted(batches, |batch| emit(batch.select(&scan.ordinals)))
        }
        Source::OneRow => emit(Batch::new(Vec::new(), 1)),
    }
}

/// PySpark ships a list in batches, and it is the batches that are divided.
fn slice_of_list(rows: &Batch, partition: usize, slices: usize) -> Batch {
    const LARGEST_BATCH: usize = 1024;
    let size = (rows.len / slices).clamp(1, LARGEST_BATCH);
    let batches = slice(rows.len.div_ceil(size) as u64, partition, slices);
    rows.slice(batches.start as usize * size..rows.len.min(batches.end as usize * size))
}

/// The numbers at these places of a `spark.range`.
fn range_batches(range: &logical::Range, places: Range<u64>) -> impl Iterator<Item = Batch> {
    let number = |place: u64| range.start.wrapping_add((place as i64).wrapping_mul(range.step));
    places.clone().step_by(BATCH_ROWS).map(move |start| {
        let end = places.end.min(start.saturating_add(BATCH_ROWS as u64));
        let numbers = Column::ints((start..end).map(number).collect());
        Batch::new(vec![numbers], (end - start) as usize)
    })
}

/// Skips the files that pruning has ruled out. A run that is watched reads them for the picture.
fn read_pruned(
    task: &TaskRunner,
    scan: &Scan,
    table: &FileTable,
    mut unpruned: OutputNotes,
    partition: usize,
    sink: &mut Sink,
) -> Result<bool> {
    let is_kept = scan.files_to_read();
    let splits = scan.splits[partition]
        .iter()
        .filter(|split| is_kept[split.file] || task.job.settings.is_watched);
    let wants_more = while_wanted(splits, |split| {
        table.read(split, &scan.ordinals, &mut |batch| {
            task.job.visit(batch.len as u64)?;
            let batch = task.job.recorder.scanned(task, batch);
            unpruned.add(&batch);
            if is_kept[split.file] { sink(batch) } else { Ok(true) }
        })
    })?;
    task.job.recorder.add_output(task, unpruned);
    Ok(wants_more)
}
