//! What a join did, comparison by comparison, as the engine recorded it.
//!
//! Every join holds one input in memory and streams the other past it. An event says which
//! streamed row was looked at, against which held rows, and what came of it.

use super::RowId;
use crate::plan::logical::Side;
use crate::plan::physical::Choice;

/// A join that ran.
#[derive(Clone, Debug)]
pub struct TracedJoin {
    pub choice: Choice,
    /// The input that is held.
    pub build: Side,
    /// The part of its condition that is not equal keys, as it was written.
    pub condition: Option<String>,
    /// Task by task, and in order within each. They cover the traced rows only.
    pub events: Vec<JoinEvent>,
}

/// One look that a task took at its rows.
#[derive(Clone, Debug, PartialEq)]
pub struct JoinEvent {
    pub task: usize,
    pub test: Test,
    /// Missing once the streamed side has run out.
    pub streamed: Option<RowId>,
    /// The held row under the cursor of a merge or a loop.
    pub held: Option<RowId>,
    /// The held rows that have the streamed row's key, or at the end those that are left over.
    pub group: Vec<RowId>,
    /// The held rows that meet the whole join condition.
    pub partners: Vec<RowId>,
    /// The rows that the join gives because of this look.
    pub output: Vec<RowId>,
}

/// What a look found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// A merge finds equal keys under its cursors.
    Equal,
    StreamedIsSmaller,
    HeldIsSmaller,
    StreamedKeyIsNull,
    HeldKeyIsNull,
    /// A hash join looks a key up.
    Lookup,
    /// A nested loop tries one pair.
    Pair,
    HeldRanOut,
    StreamedRanOut,
}

impl Test {
    /// Whether it costs a comparison, or a lookup.
    pub fn is_comparison(self) -> bool {
        match self {
            Self::Equal | Self::StreamedIsSmaller | Self::HeldIsSmaller => true,
            Self::Lookup | Self::Pair => true,
            Self::StreamedKeyIsNull | Self::HeldKeyIsNull => false,
            Self::HeldRanOut | Self::StreamedRanOut => false,
        }
    }

    /// Whether a merge leaves the held row behind, and keeps the streamed row for the next look.
    pub fn passes_held_row(self) -> bool {
        matches!(self, Self::HeldIsSmaller | Self::HeldKeyIsNull)
    }
}

impl TracedJoin {
    /// The left and right rows that matched.
    pub fn pairs(&self) -> impl Iterator<Item = [RowId; 2]> + '_ {
        self.events.iter().flat_map(move |event| {
            event.partners.iter().filter_map(move |&held| {
                Some(match self.build {
                    Side::Left => [held, event.streamed?],
                    Side::Right => [event.streamed?, held],
                })
            })
        })
    }
}
