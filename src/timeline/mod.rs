//! A `Trace` as something to watch.
//!
//! A *beat* is one thing that happens: a write, a fetch, a merge. Rows rest in *places*, such as
//! the shuffle files of one table, and each traced row in a place is a *card* that knows when it
//! arrives and when it leaves. A *board* puts the places of one join side by side.
//!
//! Nothing changes once a timeline is built. A `Frame` is only a moment to look at it from, so
//! pausing, going back and testing need nothing else. Nothing here knows the size of the screen.

mod boards;
mod captions;
mod clock;
mod counters;
mod director;
mod frame;
mod joins;
pub mod journey;
mod lanes;
mod map;
mod places;
mod printed_map;
mod time;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub use boards::{Board, BoardColumn, Section};
pub use clock::{Schedule, Stint};
pub use counters::{Counter, Measure};
pub use frame::{Frame, RowCount};
pub use joins::{JoinPlay, TaskPlay, TimedJoinEvent};
pub use lanes::{Lane, LaneName, Lanes};
pub use map::{BoxKind, Edge, MapBox, QueryMap, Travel};
pub use places::{
    Arrival, Built, Card, CardOrigin, CardState, Face, Partitions, Place, PlaceId, RowGroup,
    Station, Transfer, WorkDone,
};
pub use time::{Moment, Period, Tally};

use crate::diagnosis::{Finding, PrintedPlan, findings_of_script};
use crate::eventlog::{Log, LoggedQuery};
use crate::trace::{Amount, NodeId, RowId, Trace, TraceSource};

/// How many colours there are for keys.
pub const KEY_COLOURS: usize = 9;

/// Everything that can be shown of one run.
#[derive(Debug)]
pub struct Timeline {
    pub trace: Arc<Trace>,
    /// The first beat is the opening picture, and takes no time.
    pub beats: Vec<Beat>,
    pub lanes: Lanes,
    pub places: Vec<Place>,
    pub boards: Vec<Board>,
    /// In the order that they run.
    pub joins: Vec<JoinPlay>,
    /// A number for each key, which gives it its colour.
    pub keys: HashMap<Arc<str>, usize>,
    /// The row that goes ahead of the others.
    pub followed: Option<RowId>,
    pub measure: Measure,
    /// Whether every row has a card, so that cards alone can show the run.
    pub has_every_card: bool,
    /// For a printed plan, which has a map and no beats to play.
    pub printed: Option<PrintedPlan>,
    tallies: Tallies,
    /// These are worked out when their view is first opened.
    schedule: OnceLock<Schedule>,
    map: OnceLock<QueryMap>,
    findings: OnceLock<Vec<Finding>>,
}

/// The running totals behind the counters.
#[derive(Debug, Default)]
struct Tallies {
    network: Tally,
    local: Tally,
    written: Tally,
    /// Rows of the result that go to the driver.
    gathered: Tally,
    /// What each operator gives. An exchange has two tallies: written, and then read.
    operators: HashMap<NodeId, Vec<OperatorTally>>,
}

/// The rows that an operator gives, from one beat on.
#[derive(Clone, Debug)]
struct OperatorTally {
    beat: usize,
    /// Missing if the source does not count them.
    rows: Option<Tally>,
}

/// What happens in a beat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BeatKind {
    Start,
    Filter,
    Write,
    Boundary,
    Fetch,
    Sort,
    Collect,
    Build,
    Broadcast,
    Join,
    /// An aggregate, an `explode` or a union makes new rows inside each task.
    Transform,
    /// All the work of a stage in an event log.
    Tasks,
    Replan,
    Failure,
    End,
}

/// One thing that happens, which one key plays.
#[derive(Debug)]
pub struct Beat {
    pub kind: BeatKind,
    /// What a lesson calls it by, such as `write orders`.
    pub name: String,
    /// What happened, in a sentence or two.
    pub caption: String,
    /// A few words for the driver's lane.
    pub note: String,
    pub seconds: f32,
    /// The operators at work.
    pub active: Vec<NodeId>,
    /// The places that rows arrive in, or change in.
    pub targets: Vec<PlaceId>,
    /// The row that moves alone.
    pub solo: Option<RowId>,
    /// Indexes into the trace's stages and plans, and the timeline's boards.
    pub stage: usize,
    pub plan: usize,
    pub board: usize,
}

impl Timeline {
    pub fn new(trace: Arc<Trace>, followed: Option<RowId>) -> Self {
        director::direct(trace, followed)
    }

    pub fn of_logged(log: &Log, query: &LoggedQuery) -> Self {
        Self { findings: query.findings().into(), ..Self::new(log.trace(query).into(), None) }
    }

    pub fn of_printed(printed: PrintedPlan) -> Self {
        let trace = Trace {
            source: TraceSource::PrintedPlan,
            executors: 1,
            plans: vec![printed.outline()],
            ..Trace::default()
        };
        Self {
            map: QueryMap::of_printed(&printed).into(),
            findings: printed.findings().into(),
            printed: Some(printed),
            ..Self::new(trace.into(), None)
        }
    }

    pub fn findings(&self) -> &[Finding] {
        self.findings.get_or_init(|| findings_of_script(&self.trace))
    }

    pub fn schedule(&self) -> &Schedule {
        self.schedule.get_or_init(|| Schedule::of(self))
    }

    pub fn map(&self) -> &QueryMap {
        self.map.get_or_init(|| QueryMap::of(&self.trace))
    }

    /// The first beat in which a box of the map does its work.
    pub fn beat_of(&self, step: &MapBox) -> usize {
        let is_at_work = |beat: &Beat| step.node.is_some_and(|node| beat.active.contains(&node));
        let in_stage = || self.beats.iter().position(|beat| beat.stage == step.stage);
        let joining =
            self.beats.iter().position(|beat| beat.stage == step.stage && is_at_work(beat));
        joining.or_else(in_stage).unwrap_or(self.beats.len() - 1)
    }

    pub fn place(&self, id: PlaceId) -> &Place {
        &self.places[id.0]
    }

    /// The picture `seconds` into a beat. Past its end, that is the beat's last picture.
    pub fn frame(&self, index: usize, seconds: f32) -> Frame<'_> {
        let index = index.min(self.beats.len() - 1);
        let beat = &self.beats[index];
        let now = Moment { beat: index, seconds: seconds.min(beat.seconds) };
        Frame { timeline: self, beat, now }
    }

    /// The picture that a beat ends on.
    pub fn still(&self, index: usize) -> Frame<'_> {
        self.frame(index, f32::MAX)
    }

    pub fn last_frame(&self) -> Frame<'_> {
        self.still(self.beats.len() - 1)
    }

    /// The picture `seconds` after the start, with beat following beat.
    pub fn frame_at(&self, mut seconds: f32) -> Frame<'_> {
        let mut index = 0;
        while index + 1 < self.beats.len() && seconds > self.beats[index].seconds {
            seconds -= self.beats[index].seconds;
            index += 1;
        }
        self.frame(index, seconds)
    }

    /// The time from the start to the end of a beat.
    pub fn seconds_through(&self, index: usize) -> f32 {
        self.beats[..=index].iter().map(|beat| beat.seconds).sum()
    }

    /// The join that is being played at a beat, or else the next one, or else the last.
    pub fn join_near(&self, beat: usize) -> Option<usize> {
        let watchable = || (0..self.joins.len()).filter(|at| !self.joins[*at].tasks.is_empty());
        watchable().find(|at| self.joins[*at].beat >= beat).or_else(|| watchable().next_back())
    }

    /// The beat that sums a run up: the mesh or the fan that feeds its last join, or its failure.
    pub fn arrival_at_last_join(&self) -> usize {
        let Some(join) = self.joins.last().filter(|_| self.trace.failure.is_none()) else {
            return self.beats.len() - 1;
        };
        let board = self.beats[join.beat].board;
        let is_arrival = |beat: &Beat| {
            beat.board == board && matches!(beat.kind, BeatKind::Fetch | BeatKind::Broadcast)
        };
        self.beats[..join.beat].iter().rposition(is_arrival).unwrap_or(join.beat)
    }

    pub fn describe(&self, amount: Amount) -> String {
        self.measure.describe(amount)
    }
}
