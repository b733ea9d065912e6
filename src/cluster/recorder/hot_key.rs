//! Finds the key behind a skewed shuffle, so that the picture can give it a colour.
//!
//! Only a partition with over twice the rows of any other is searched. A majority vote over its
//! rows' hashes names the one key that could fill most of it, and a second pass measures that key.

use super::keys::key_text;
use super::{StageEnd, StageWork};
use crate::cluster::exchange::{ShuffleFiles, StageOutput};
use crate::cluster::job::Job;
use crate::data::{Batch, hash, unsafe_row};
use crate::error::Result;
use crate::plan::Tree;
use crate::plan::expr::{self, Expr};
use crate::plan::physical::{Exec, Movement};
use crate::trace::{Bytes, HotKey, Rows};

/// Fewer rows than this share a key by chance.
const FEWEST_ROWS: u64 = 5;

pub(super) fn find_all(job: &Job) {
    for stage in &mut job.recorder.notes().stages {
        if let StageEnd::Exchange(exec) = &stage.end
            && let Some(Movement::Hash(keys, _)) =
                exec.exchange().map(|exchange| &exchange.movement)
            && let Some(StageOutput::Shuffle(shuffle)) = job.written.get(&exec.id)
        {
            // The run is over, so a search that is cancelled only leaves the key unnamed.
            let search = Search { job, input: exec.child(), keys, shuffle };
            stage.work.hot_key = search.run(&mut stage.work).ok().flatten();
        }
    }
}

/// The partition that is far larger than every other, and its rows.
fn skewed_partition(work: &StageWork) -> Option<(usize, u64)> {
    let mut rows = vec![0; work.partitions];
    for block in &work.blocks {
        rows[block.partition] += block.amount.rows.0;
    }
    let (partition, most) = rows.iter().copied().enumerate().max_by_key(|(_, rows)| *rows)?;
    rows.swap_remove(partition);
    (most > 2 * rows.into_iter().max()?).then_some((partition, most))
}

struct Search<'a> {
    job: &'a Job<'a>,
    input: &'a Exec,
    keys: &'a [Expr],
    shuffle: &'a ShuffleFiles,
}

impl Search<'_> {
    fn hashes(&self, batch: &Batch) -> Result<Vec<i32>> {
        self.job.budget.check_cancelled()?;
        let columns = self.job.evaluator(&self.input.output, 0).columns(self.keys, batch)?;
        Ok(hash::rows(columns.iter().zip(self.keys.iter().map(|key| &key.ty)), batch.len))
    }

    /// Boyer and Moore's vote: if one hash is in the majority, it is this one.
    fn vote(&self, work: &StageWork, partition: usize) -> Result<i32> {
        let mut leader = 0;
        let mut lead = 0_u64;
        let blocks = work.blocks.iter().filter(|block| block.partition == partition);
        for batch in blocks.flat_map(|block| self.shuffle.rows_of(block)) {
            for hash in self.hashes(&batch)? {
                if lead == 0 {
                    leader = hash;
                }
                lead = if hash == leader { lead + 1 } else { lead - 1 };
            }
        }
        Ok(leader)
    }

    fn run(&self, work: &mut StageWork) -> Result<Option<HotKey>> {
        let Some((partition, partition_rows)) = skewed_partition(work) else { return Ok(None) };
        let leader = self.vote(work, partition)?;
        let types = expr::types(&self.input.output);
        let mut example = None;
        let mut rows = 0;
        let mut hot_bytes = vec![Bytes(0); work.blocks.len()];
        let blocks = work.blocks.iter().zip(&mut hot_bytes);
        for (block, hot) in blocks.filter(|(block, _)| block.partition == partition) {
            for batch in self.shuffle.rows_of(block) {
                let sizes = unsafe_row::sizes(&batch, &types);
                let hashes = self.hashes(&batch)?;
                for row in (0..batch.len).filter(|row| hashes[*row] == leader) {
                    example.get_or_insert_with(|| batch.slice(row..row + 1));
                    rows += 1;
                    *hot += Bytes(sizes[row].into());
                }
            }
        }
        let is_hot = rows >= FEWEST_ROWS && 2 * rows > partition_rows;
        let Some(example) = example.filter(|_| is_hot) else { return Ok(None) };
        for (block, hot) in work.blocks.iter_mut().zip(hot_bytes) {
            block.hot = hot;
        }
        let shown = super::keys::plain_keys(self.keys);
        let columns = self.job.evaluator(&self.input.output, 0).columns(&shown, &example)?;
        Ok(Some(HotKey::new(key_text(&shown, &columns, 0), Rows(rows))))
    }
}
