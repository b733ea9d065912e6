//! Shuffle files: what each map task wrote, in blocks by partition.

use crate::cluster::task::TaskRunner;
use crate::data::{Batch, DataType, unsafe_row};
use crate::error::Result;
use crate::limits::Reservation;
use crate::plan::physical::Read;
use crate::trace::{Amount, Block, Bytes};

/// The shuffle files of all the tasks of one stage.
pub(in crate::cluster) struct ShuffleFiles {
    outputs: Vec<MapOutput>,
    /// The partition and the mapper of each block that has rows, in order.
    index: Vec<(usize, usize)>,
    _memory: Reservation,
}

/// The shuffle file of one map task.
pub(super) struct MapOutput {
    executor: usize,
    chunks: Vec<Chunk>,
    pub blocks: Vec<Block>,
}

/// One batch, sorted by partition.
struct Chunk {
    rows: Batch,
    /// Each partition that has rows here, and where they end.
    ends: Vec<(u32, u32)>,
}

impl MapOutput {
    pub fn batches(&self) -> impl Iterator<Item = Batch> {
        self.chunks.iter().map(|chunk| chunk.rows.clone())
    }
}

impl ShuffleFiles {
    pub(super) fn new(outputs: Vec<MapOutput>, memory: Reservation) -> Self {
        let blocks = outputs.iter().flat_map(|output| &output.blocks);
        let mut index: Vec<_> = blocks.map(|block| (block.partition, block.task)).collect();
        index.sort_unstable();
        Self { outputs, index, _memory: memory }
    }

    pub(super) fn executor_of(&self, mapper: usize) -> Option<usize> {
        self.outputs.get(mapper).map(|output| output.executor)
    }

    pub fn rows_of<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = Batch> + 'a {
        self.outputs[block.task].chunks.iter().filter_map(|chunk| chunk.slice(block.partition))
    }

    /// The rows of some blocks: mapper by mapper, and within a mapper partition by partition.
    pub fn read<'a>(&'a self, read: &'a Read) -> impl Iterator<Item = Batch> + 'a {
        let start = |partition: usize| self.index.partition_point(|block| block.0 < partition);
        let blocks = self.index[start(read.partitions.start)..start(read.partitions.end)].iter();
        let mut blocks: Vec<_> =
            blocks.filter(|(_, mapper)| read.mappers.contains(mapper)).collect();
        blocks.sort_by_key(|(_, mapper)| *mapper);
        blocks.into_iter().flat_map(|&(partition, mapper)| {
            self.outputs[mapper].chunks.iter().filter_map(move |chunk| chunk.slice(partition))
        })
    }
}

impl Chunk {
    fn slice(&self, partition: usize) -> Option<Batch> {
        let index = self
            .ends
            .binary_search_by_key(&(partition as u32), |(partition, _)| *partition)
            .ok()?;
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous].1);
        Some(self.rows.slice(start as usize..self.ends[index].1 as usize))
    }
}

/// Files one map task's rows.
pub(super) struct ShuffleWriter<'a> {
    task: &'a TaskRunner<'a>,
    types: &'a [DataType],
    memory: &'a Reservation,
    chunks: Vec<Chunk>,
    /// Rows and bytes for each partition, once there are any.
    totals: Vec<(u64, u64)>,
    partitions: usize,
}

impl<'a> ShuffleWriter<'a> {
    pub fn new(
        task: &'a TaskRunner<'a>,
        types: &'a [DataType],
        partitions: usize,
        memory: &'a Reservation,
    ) -> Self {
        Self { task, types, memory, chunks: Vec::new(), totals: Vec::new(), partitions }
    }

    /// Adds a batch. `targets` has the partition of each row.
    pub fn write(&mut self, batch: &Batch, targets: &[u32], hashes: Option<&[i32]>) -> Result<()> {
        self.memory.grow(batch.memory() + 8 * self.partitions.min(batch.len))?;
        self.totals.resize(self.partitions, (0, 0));
        let sizes = unsafe_row::sizes(batch, self.types);
        self.task.job.recorder.routed(batch, targets, hashes);
        // A counting sort: the rows of each partition are counted, and the counts become starts.
        let mut starts = vec![0u32; self.partitions];
        for (&target, &size) in targets.iter().zip(&sizes) {
            starts[target as usize] += 1;
            self.totals[target as usize].1 += u64::from(size);
        }
        let mut ends = Vec::new();
        let mut end = 0;
        for (partition, start) in starts.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            self.totals[partition].0 += u64::from(*start);
            end += std::mem::replace(start, end);
            ends.push((partition as u32, end));
        }
        let mut order = vec![0u32; batch.len];
        for (row, &target) in targets.iter().enumerate() {
            order[starts[target as usize] as usize] = row as u32;
            starts[target as usize] += 1;
        }
        self.chunks.push(Chunk {
            rows: if ends.len() == 1 { batch.clone() } else { batch.take(&order.into())? },
            ends,
        });
        Ok(())
    }

    pub fn finish(self) -> MapOutput {
        let block = |(partition, &(rows, bytes)): (usize, &(u64, u64))| {
            let amount = Amount::new(rows, bytes);
            (rows > 0).then_some(Block { task: self.task.index, partition, amount, hot: Bytes(0) })
        };
        MapOutput {
            executor: self.task.executor,
            blocks: self.totals.iter().enumerate().filter_map(block).collect(),
            chunks: self.chunks,
        }
    }
}
