//! Tells the recorder what one task of a join does: every look at a traced row, and a sample.

use std::collections::HashMap;
use std::ops::Range;

use super::build_side::{BuildSide, Look};
use crate::cluster::recorder::{JoinSample, row_id};
use crate::cluster::task::TaskRunner;
use crate::data::Batch;
use crate::error::Result;
use crate::plan::logical::Side;
use crate::plan::physical::{Exec, Join};
use crate::trace::{JoinEvent, Test};

/// A nested loop over more pairs than this is sampled, and not traced whole.
const MOST_PAIRS: usize = 10_000;
/// Tasks after these put no sample aside.
const MOST_SAMPLED_TASKS: usize = 1024;
/// The streamed rows with partners in a sample. It also has one row with none, if there is one.
const SAMPLED_KEYS: usize = 3;
const PARTNERS_PER_ROW: usize = 2;

/// Some streamed rows, and the pairs that they are part of.
pub(super) struct MatchedPairs<'a> {
    pub batch: &'a Batch,
    pub rows: Range<usize>,
    /// The places of each pair's two rows, in order of the streamed one.
    pub streamed: &'a [u32],
    pub held: &'a [u32],
}

/// Watches one task of one join.
pub(super) struct JoinWatcher<'a> {
    task: TaskRunner<'a>,
    exec: &'a Exec,
    join: &'a Join,
    build: &'a BuildSide,
    sample: Option<JoinSample>,
}

impl<'a> JoinWatcher<'a> {
    pub fn new(task: TaskRunner<'a>, exec: &'a Exec, join: &'a Join, build: &'a BuildSide) -> Self {
        Self { task, exec, join, build, sample: None }
    }

    /// Whether each look at these rows should be recorded.
    pub fn follows(&self, batch: &Batch) -> bool {
        let recorder = &self.task.job.recorder;
        let is_loop = self.join.on.keys[0].is_empty();
        if batch.ids.is_some() && is_loop && batch.len * self.build.rows.len > MOST_PAIRS {
            recorder.stop_following();
        }
        batch.ids.is_some() && recorder.is_following()
    }

    /// Records the looks at the rows of `matches`, with what the rest of the condition made of
    /// them.
    pub fn record(&self, looks: &[Look], matches: &MatchedPairs) {
        let mut partners_of = HashMap::<usize, Vec<u32>>::new();
        for (&streamed, &held) in matches.streamed.iter().zip(matches.held) {
            partners_of.entry(streamed as usize).or_default().push(held);
        }
        let held_id = |place: u32| row_id(&self.build.rows, place as usize);
        // Spark stops testing a row once it knows that it has a partner.
        let stops_at_first = self.join.kind.only_tests_right() && self.join.build == Side::Right;
        let mut events = Vec::new();
        for look in looks.iter().filter(|look| matches.rows.contains(&look.streamed)) {
            let all = partners_of.get(&look.streamed).map_or(&[][..], Vec::as_slice);
            let (group, partners) = match (look.test, look.held) {
                (Test::Pair, held)
                    if stops_at_first && all.first().is_some_and(|first| held > Some(*first)) =>
                {
                    continue;
                }
                (Test::Pair, Some(held)) if all.contains(&held) => (Vec::new(), vec![held]),
                (Test::Equal | Test::Lookup, Some(first)) => {
                    (self.build.group(first), all.to_vec())
                }
                _ => (Vec::new(), Vec::new()),
            };
            events.push(JoinEvent {
                task: self.task.index,
                test: look.test,
                streamed: row_id(matches.batch, look.streamed),
                held: look.held.and_then(held_id),
                group: group.into_iter().filter_map(held_id).collect(),
                partners: partners.into_iter().filter_map(held_id).collect(),
                output: Vec::new(),
            });
        }
        self.task.job.recorder.joined(self.exec, events);
    }

    /// Picks a sample from the first rows that have partners, or until then from any.
    pub fn consider(&mut self, matches: &MatchedPairs) -> Result<()> {
        let is_better =
            self.sample.as_ref().is_none_or(|old| old.held.len == 0 && !matches.held.is_empty());
        if !is_better || !self.task.job.settings.is_watched || self.task.index >= MOST_SAMPLED_TASKS
        {
            return Ok(());
        }
        let mut streamed = Vec::new();
        let mut held = Vec::new();
        let mut start = 0;
        for pairs in matches.streamed.chunk_by(|a, b| a == b) {
            let partners = &matches.held[start..start + pairs.len().min(PARTNERS_PER_ROW)];
            start += pairs.len();
            if !held.contains(&partners[0]) {
                streamed.push(pairs[0]);
                held.extend(partners);
            }
            if streamed.len() == SAMPLED_KEYS {
                break;
            }
        }
        // What NOT IN makes of a row with no partner depends on held rows outside the sample.
        if !self.join.null_aware {
            let mut rows = matches.rows.start as u32..matches.rows.end as u32;
            streamed.extend(rows.find(|row| matches.streamed.binary_search(row).is_err()));
        }
        streamed.sort_unstable();
        held.sort_unstable();
        held.dedup();
        self.sample = Some(JoinSample {
            join: self.exec.clone(),
            task: self.task.index,
            streamed: matches.batch.take(&streamed.into())?,
            held: self.build.rows.take(&held.clone().into())?,
            held_places: held,
        });
        Ok(())
    }

    pub fn finish(self) {
        if let Some(sample) = self.sample.filter(|sample| sample.streamed.len > 0) {
            self.task.job.recorder.put_aside(sample);
        }
    }
}
