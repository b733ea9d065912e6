//! The places where rows rest, and the rows in them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Lane, Moment, Period, Tally};
use crate::trace::{Amount, Bytes, Route, RowId, Share};

/// An index into a timeline's places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PlaceId(pub usize);

/// The kinds of place, in the order that rows can pass through them on the way to one join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Station {
    Input,
    Files,
    Fetched,
    Driver,
    /// Each executor's copy of a broadcast.
    Copies,
    Sorted,
    /// The side of a join that a task holds in memory for itself.
    Held,
    /// What a join, or another operator that makes rows, gives.
    Output,
}

/// One table's rows at one point of the run, on every machine.
#[derive(Debug)]
pub struct Place {
    pub station: Station,
    /// What its column is called.
    pub title: &'static str,
    /// The tables that its rows come from.
    pub subject: String,
    /// The name of its cards' key.
    pub key: String,
    /// The number of the stage that fills it, and an index into the trace's plans.
    pub stage: u64,
    pub plan: usize,
    /// The first beat in which it is used.
    pub opens: usize,
    pub sources: Vec<PlaceId>,
    pub row_groups: BTreeMap<Lane, RowGroup>,
    /// How its rows get here, lane to lane.
    pub transfers: Vec<Transfer>,
    pub hot_key: Option<String>,
    /// For shuffle files, the partitions that rows are divided among.
    pub partitions: Option<usize>,
    /// For the driver's rows, the table that it builds of them.
    pub built: Option<Built>,
}

/// The table that the driver builds for a broadcast.
#[derive(Clone, Copy, Debug)]
pub struct Built {
    pub title: &'static str,
    /// Its size in memory, if that is worth showing.
    pub bytes: Option<Bytes>,
    pub period: Period,
}

/// The part of a place that is in one lane. Amounts are at the size that tables stand for.
#[derive(Debug, Default)]
pub struct RowGroup {
    pub filled: Tally,
    pub dropped: Tally,
    /// When the next operator takes its rows.
    pub taken: Option<Period>,
    /// The part of it that has the hot key, from 0 to 1.
    pub hot_share: f64,
    /// How many executors have a part of it.
    pub executors: usize,
    /// What a sort writes to disk.
    pub spilled: Tally,
    pub partitions: Option<Partitions>,
    /// For a logged stage, how far this lane's tasks have come at each of a few moments.
    pub work: Vec<WorkDone>,
    pub cards: Vec<Card>,
}

/// The partitions that one lane's tasks read.
#[derive(Clone, Debug, Default)]
pub struct Partitions {
    /// The size of each task's part, in order. Very many are given as the largest of each run.
    pub sizes: Vec<Bytes>,
    pub tasks: usize,
    pub empty: usize,
    /// The first few that have rows.
    pub shares: Vec<Share>,
}

/// The tasks of one lane that have ended by some moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkDone {
    pub at: Moment,
    pub tasks: usize,
    pub milliseconds: u64,
    pub spilled: Bytes,
}

/// All the rows that go from one lane to another, or along one lane.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub from: Lane,
    pub to: Lane,
    /// Whether they leave their executor. In a shared lane, they can do that and stay in it.
    pub crosses: bool,
    pub amount: Amount,
    pub hot: Bytes,
    pub period: Period,
}

/// What a card shows of its row.
#[derive(Clone, Debug, PartialEq)]
pub struct Face {
    /// `None` is NULL.
    pub key: Option<Arc<str>>,
    /// The most telling first.
    pub values: Arc<[String]>,
}

/// A traced row in one place.
#[derive(Clone, Debug)]
pub struct Card {
    pub row: RowId,
    pub face: Face,
    /// For a joined row, its left and right halves. One is missing where NULLs were filled in.
    pub halves: Option<[Option<Face>; 2]>,
    pub amount: Amount,
    pub executor: usize,
    pub task: usize,
    /// Its partition, once a shuffle has given it one.
    pub share: Option<Share>,
    pub arrival: Arrival,
    /// When it goes, and whether that leaves it `MovedOn` or `Dropped`.
    pub departure: Option<(Moment, CardState)>,
}

/// How a card gets to its place.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrival {
    pub period: Period,
    /// Missing for a row that appears where it is.
    pub origin: Option<CardOrigin>,
    /// For a row that is written to a shuffle file.
    pub route: Option<Route>,
}

/// The card that another one comes from.
#[derive(Clone, Copy, Debug)]
pub struct CardOrigin {
    pub place: PlaceId,
    pub lane: Lane,
    pub row: RowId,
    /// Whether the way from there is over the network.
    pub crosses: bool,
}

/// Where a card is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CardState {
    ToCome,
    Travelling,
    Here,
    MovedOn,
    Dropped,
}

impl Face {
    pub fn key_text(&self) -> &str {
        self.key.as_deref().unwrap_or("NULL")
    }
}

impl Card {
    pub fn state(&self, now: Moment) -> CardState {
        match self.departure {
            Some((moment, state)) if now > moment => state,
            _ if self.arrival.period.is_over(now) => CardState::Here,
            _ if self.arrival.origin.is_some() && self.arrival.period.has_begun(now) => {
                CardState::Travelling
            }
            _ => CardState::ToCome,
        }
    }
}

impl RowGroup {
    /// What has arrived and has not been dropped.
    pub fn amount(&self, now: Moment) -> Amount {
        self.filled.at(now) - self.dropped.at(now)
    }

    /// The same for one executor, in a lane that several share.
    pub fn amount_each(&self, now: Moment) -> Amount {
        self.amount(now).scaled(1.0 / self.executors.max(1) as f64)
    }

    /// The bytes that its bar stands for when full: those of one executor, in a shared lane.
    pub fn bytes_each(&self) -> Bytes {
        self.filled.total().bytes.scaled(1.0 / self.executors.max(1) as f64)
    }
}

impl Place {
    pub fn cards(&self) -> impl Iterator<Item = (Lane, &Card)> {
        self.row_groups
            .iter()
            .flat_map(|(lane, row_group)| row_group.cards.iter().map(|card| (*lane, card)))
    }

    pub fn sum(&self, of_row_group: impl Fn(&RowGroup) -> Amount) -> Amount {
        self.row_groups.values().map(of_row_group).sum()
    }
}
