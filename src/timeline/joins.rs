//! A join's recorded events, each with its time, and the words for each.

use std::collections::HashMap;

use super::{Face, Lane, Moment, Period, PlaceId};
use crate::plan::logical::{JoinType, Side};
use crate::plan::physical::Strategy;
use crate::trace::{JoinEvent, RowId, Rows, Share, Test};
use crate::words::count;

/// One join, ready to be played a comparison at a time.
#[derive(Debug)]
pub struct JoinPlay {
    pub beat: usize,
    pub strategy: Strategy,
    pub kind: JoinType,
    pub build: Side,
    /// The part of its condition that is not equal keys.
    pub condition: Option<String>,
    /// Where its left and right rows are, and the names of their tables.
    pub inputs: [PlaceId; 2],
    pub subjects: [String; 2],
    pub output: PlaceId,
    /// Those that have traced rows.
    pub tasks: Vec<TaskPlay>,
    /// Of the rows of both inputs.
    pub faces: HashMap<RowId, Face>,
    /// Whether the traced rows are only some of those that its tasks joined.
    pub is_sample: bool,
}

/// What one task of a join did.
#[derive(Debug)]
pub struct TaskPlay {
    pub task: usize,
    pub executor: usize,
    pub lane: Lane,
    pub share: Option<Share>,
    /// Its traced left and right rows, in order.
    pub rows: [Vec<RowId>; 2],
    /// How many left and right rows it had, traced or not.
    pub sizes: [Rows; 2],
    pub looks: Vec<TimedJoinEvent>,
}

/// An event, and when it is shown.
#[derive(Debug)]
pub struct TimedJoinEvent {
    pub event: JoinEvent,
    pub period: Period,
}

impl TaskPlay {
    /// How many of its looks have begun.
    pub fn looks_begun(&self, now: Moment) -> usize {
        self.looks.partition_point(|look| look.period.has_begun(now))
    }

    /// The comparisons, or lookups, among its first looks.
    pub fn comparisons(&self, looks: usize) -> usize {
        self.looks[..looks].iter().filter(|look| look.event.test.is_comparison()).count()
    }

    /// What trying every pair of its traced rows would take.
    pub fn traced_pairs(&self) -> usize {
        self.rows[0].len() * self.rows[1].len()
    }
}

impl JoinPlay {
    pub fn streamed(&self) -> PlaceId {
        self.inputs[self.build.other() as usize]
    }

    /// Whether rows match by equal keys, so that a key's colour means something.
    pub fn has_keys(&self) -> bool {
        !matches!(self.strategy, Strategy::Cartesian | Strategy::BroadcastNestedLoop)
    }

    /// What one step of this join is called.
    pub fn step_name(&self) -> &'static str {
        match self.strategy {
            Strategy::BroadcastHash | Strategy::ShuffledHash => "lookup",
            Strategy::SortMerge | Strategy::Cartesian | Strategy::BroadcastNestedLoop => {
                "comparison"
            }
        }
    }

    /// The look that is under way in a lane.
    pub fn look_in(&self, lane: Lane, now: Moment) -> Option<&TimedJoinEvent> {
        self.tasks.iter().filter(|task| task.lane == lane).find_map(|task| {
            let look = &task.looks[task.looks_begun(now).checked_sub(1)?];
            look.period.is_under_way(now).then_some(look)
        })
    }

    /// The task that shows the most: one with a key that is `wanted`, and then with varied events.
    pub fn best_task(&self, wanted: &[String]) -> usize {
        const MOST_LOOKS_WORTH_SEEING: usize = 12;
        let merit = |task: &TaskPlay| {
            let mut keys = task.rows.iter().flatten().map(|row| self.key(Some(*row)));
            let mut tests: Vec<_> = task.looks.iter().map(|look| look.event.test as u8).collect();
            tests.sort_unstable();
            tests.dedup();
            let has_both_sides = task.traced_pairs() > 0;
            let has_wanted = keys.any(|key| wanted.iter().any(|wanted| wanted == key));
            (has_wanted, has_both_sides, tests.len(), task.looks.len().min(MOST_LOOKS_WORTH_SEEING))
        };
        (0..self.tasks.len()).rev().max_by_key(|at| merit(&self.tasks[*at])).unwrap_or(0)
    }

    fn key(&self, row: Option<RowId>) -> &str {
        row.and_then(|row| self.faces.get(&row)).map_or("", Face::key_text)
    }

    /// The test that an event makes, with the left key first: `14 < 16`.
    pub fn comparison(&self, event: &JoinEvent) -> String {
        let streamed = self.key(event.streamed);
        let held = self.key(event.held);
        let between = |sign: &str, mirrored: &str| match self.build {
            Side::Right => format!("{streamed} {sign} {held}"),
            Side::Left => format!("{held} {mirrored} {streamed}"),
        };
        match event.test {
            Test::Equal => between("=", "="),
            Test::StreamedIsSmaller => between("<", ">"),
            Test::HeldIsSmaller => between(">", "<"),
            Test::StreamedKeyIsNull | Test::HeldKeyIsNull => "NULL key".to_owned(),
            Test::Lookup if event.group.is_empty() => format!("no {streamed}"),
            Test::Lookup => format!("find {streamed}"),
            Test::Pair if event.partners.is_empty() => "no match".to_owned(),
            Test::Pair => "match".to_owned(),
            Test::HeldRanOut | Test::StreamedRanOut => "none left".to_owned(),
        }
    }

    /// The same test before its outcome is known: `14 ? 16`.
    pub fn open_comparison(&self, event: &JoinEvent) -> String {
        let streamed = self.key(event.streamed);
        let held = self.key(event.held);
        match (event.test, self.build) {
            (Test::Lookup, _) => format!("find {streamed}"),
            (_, Side::Right) => format!("{streamed} ? {held}"),
            (_, Side::Left) => format!("{held} ? {streamed}"),
        }
    }

    /// What an event found, and what the join does about it.
    pub fn sentence(&self, event: &JoinEvent) -> String {
        format!("{} {}", self.finding(event), self.outcome(event)).trim_end().to_owned()
    }

    fn finding(&self, event: &JoinEvent) -> String {
        let streamed_table = &self.subjects[self.build.other() as usize];
        let held_table = &self.subjects[self.build as usize];
        let streamed = self.key(event.streamed);
        let held = self.key(event.held);
        let group = count(event.group.len() as u64, "row");
        match event.test {
            Test::Equal if event.group.len() > 1 => {
                format!(
                    "The keys are equal, and {group} of {held_table} with this key are buffered."
                )
            }
            Test::Equal => "The keys are equal.".to_owned(),
            Test::StreamedIsSmaller => {
                format!("{streamed} is smaller, so the cursor of {streamed_table} moves on.")
            }
            Test::HeldIsSmaller => {
                format!("{held} is smaller, so the cursor of {held_table} moves on.")
            }
            Test::StreamedKeyIsNull | Test::HeldKeyIsNull => {
                "A NULL key equals nothing.".to_owned()
            }
            Test::Lookup if event.group.is_empty() => {
                format!("The hash table has no key {streamed}.")
            }
            Test::Lookup => format!("One lookup finds {group} with the key {streamed}."),
            Test::Pair if event.partners.is_empty() => "This pair fails the condition.".to_owned(),
            Test::Pair => "This pair meets the condition.".to_owned(),
            Test::HeldRanOut => format!("No row of {held_table} is left to match {streamed}."),
            Test::StreamedRanOut => {
                format!("{streamed_table} has ended, with {group} of {held_table} left over.")
            }
        }
    }

    fn outcome(&self, event: &JoinEvent) -> String {
        let made = count(event.output.len() as u64, "row");
        let has_partner = !event.partners.is_empty();
        let fails_the_rest = !has_partner && !event.group.is_empty() && event.streamed.is_some();
        let rest = if fails_the_rest { "The rest of the condition fails. " } else { "" };
        let goes_on = event.test.passes_held_row() || event.test == Test::Pair;
        let outcome = match (event.output.is_empty(), has_partner) {
            (false, _) if self.kind.only_tests_right() => format!("The join keeps {made}."),
            (false, true) => format!("The join gives {made}."),
            (false, false) => format!("The join gives {made}, with NULL for the missing half."),
            (true, true) if self.kind == JoinType::LeftAnti => {
                "An anti join drops a row that has a partner.".to_owned()
            }
            (true, _) if goes_on || has_partner => String::new(),
            (true, _) => "With no partner, the join gives nothing.".to_owned(),
        };
        format!("{rest}{outcome}")
    }
}
