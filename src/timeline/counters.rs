//! The figures under the picture. They read the same tallies as the cards and the bars.

use super::{BeatKind, CardState, Frame, Lane, Moment, Place, Station};
use crate::trace::{Amount, Bytes, Rows, Trace};

/// The kind of number that a run is shown in. One picture shows one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Rows and bytes, from running them.
    Counted,
    /// Bytes at the size that tables stand for.
    Modelled,
    /// Bytes that a real Spark logged or printed.
    Logged,
}

/// A figure with its name. One with no name explains the figure before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    pub name: String,
    pub short_name: &'static str,
    pub value: String,
}

impl Measure {
    pub(super) fn of(trace: &Trace) -> Self {
        if trace.is_real() {
            Self::Logged
        } else if trace.is_scaled() {
            Self::Modelled
        } else {
            Self::Counted
        }
    }

    /// `12 rows`, `≈ 500 GB` or `15 MB`.
    pub fn describe(self, amount: Amount) -> String {
        match self {
            Self::Counted => amount.rows.to_string(),
            Self::Modelled | Self::Logged => self.size(amount.bytes),
        }
    }

    pub fn size(self, bytes: Bytes) -> String {
        match self {
            Self::Modelled if bytes > Bytes(0) => format!("≈ {bytes}"),
            Self::Counted | Self::Modelled | Self::Logged => bytes.to_string(),
        }
    }

    /// A time is modelled, unless it comes from a log.
    pub fn time(self, milliseconds: u64) -> String {
        let time = crate::words::describe_duration(milliseconds);
        if self == Self::Logged { time } else { format!("≈ {time}") }
    }

    /// As `describe`, with the size of counted rows too.
    pub fn describe_fully(self, amount: Amount) -> String {
        match self {
            Self::Counted if !amount.is_empty() => format!("{} · {}", amount.rows, amount.bytes),
            Self::Counted | Self::Modelled | Self::Logged => self.describe(amount),
        }
    }
}

fn counter(name: &str, short_name: &'static str, value: String) -> Counter {
    Counter { name: name.to_owned(), short_name, value }
}

impl Frame<'_> {
    /// The network's total, and then the figures that matter in this beat.
    pub fn counters(&self) -> Vec<Counter> {
        let measure = self.timeline.measure;
        let traffic = self.traffic();
        let mut counters = vec![self.network_counter()];
        let mut add = |name: &str, short_name, amount| {
            counters.push(counter(name, short_name, measure.describe(amount)));
        };
        let sum =
            |of_place: &dyn Fn(&Place) -> Amount| self.targets().map(of_place).sum::<Amount>();
        let arrived = sum(&|place| place.sum(|row_group| row_group.filled.at(self.now)));
        let spilled = sum(&|place| place.sum(|row_group| row_group.spilled.at(self.now)));
        let gathered = self.timeline.tallies.gathered.at(self.now);
        match self.beat.kind {
            BeatKind::Write | BeatKind::Boundary | BeatKind::Replan => {
                add("written to local disks", "on disk", traffic.written);
            }
            BeatKind::Tasks => add("this stage writes", "writes", arrived),
            BeatKind::Fetch => {
                add("stayed local", "stayed", traffic.local);
                let to_go = sum(&|place| place.sum(|row_group| row_group.filled.total())) - arrived;
                if !to_go.is_empty() {
                    add("to go", "to go", to_go);
                }
            }
            BeatKind::Filter => {
                add(
                    "dropped",
                    "dropped",
                    sum(&|place| place.sum(|row_group| row_group.dropped.at(self.now))),
                );
            }
            BeatKind::Sort if !spilled.is_empty() => {
                counters.push(counter("spilled to disk", "spilled", measure.size(spilled.bytes)));
            }
            BeatKind::Sort => add("sorted", "sorted", arrived),
            BeatKind::Collect if !gathered.is_empty() => {
                add("sent to the driver", "to driver", gathered);
            }
            BeatKind::Collect | BeatKind::Build | BeatKind::Broadcast => {
                counters.extend(self.broadcast_counters());
            }
            BeatKind::Join => {
                add("the join gives", "gives", arrived);
                counters.extend(self.rows_left_out());
            }
            BeatKind::Transform => add("this step gives", "gives", arrived),
            BeatKind::Start | BeatKind::Failure | BeatKind::End => {}
        }
        counters
    }

    fn network_counter(&self) -> Counter {
        let crossed = self.traffic().network;
        let amount = self.timeline.measure.describe_fully(crossed);
        let crossed_by = |beat| self.timeline.still(beat).traffic().network;
        let is_moving =
            self.index() == 0 || crossed_by(self.index()) != crossed_by(self.index() - 1);
        if self.beat.kind == BeatKind::Failure && self.timeline.trace.overrun.is_some() {
            counter("sent over the network, before compression", "sent, uncompressed", amount)
        } else if is_moving || crossed.is_empty() || self.beat.kind == BeatKind::End {
            counter("crossed the network", "network", amount)
        } else {
            counter("crossed the network earlier", "network earlier", amount)
        }
    }

    fn broadcast_counters(&self) -> Vec<Counter> {
        let mut counters = Vec::new();
        if let Some(copies) = self.targets().find(|place| place.station == Station::Copies) {
            let landed = copies.transfers.iter().filter(|copy| copy.period.is_over(self.now));
            let executors = |lane: Lane| self.timeline.lanes.executors_in(lane);
            let landed: usize = landed.map(|copy| executors(copy.to)).sum();
            let on_driver =
                self.timeline.place(copies.sources[0]).sum(|row_group| row_group.filled.total());
            let each = match self.timeline.measure {
                Measure::Counted => on_driver.rows.0.to_string(),
                Measure::Modelled | Measure::Logged => on_driver.bytes.to_string(),
            };
            let value = format!("({each} up + {landed} × {each} down)");
            counters.extend((!on_driver.is_empty()).then(|| counter("", "", value)));
        }
        // Said any earlier, it would give away what the copies are for.
        let is_copying = self.beat.kind == BeatKind::Broadcast;
        let streamed = self.join().filter(|join| is_copying && join.strategy.broadcasts());
        let streamed = streamed.map(|join| self.timeline.place(join.streamed()));
        if let Some(place) = streamed.filter(|place| place.station == Station::Input) {
            let nothing = self.timeline.describe(Amount::default());
            counters.push(counter(&format!("{} moved", place.subject), "", nothing));
        }
        counters
    }

    fn rows_left_out(&self) -> Option<Counter> {
        let inputs = self.join().filter(|_| self.timeline.has_every_card)?.inputs;
        let cards = inputs.into_iter().flat_map(|input| self.timeline.place(input).cards());
        let is_dropped_now = |departure: Option<(Moment, CardState)>| {
            departure.is_some_and(|(moment, state)| {
                state == CardState::Dropped && moment.beat == self.index() && self.now > moment
            })
        };
        let dropped = cards.filter(|(_, card)| is_dropped_now(card.departure)).count();
        (dropped > 0).then(|| counter("dropped", "dropped", Rows(dropped as u64).to_string()))
    }
}
