//! The gap before each column, which is where the work that fills it is shown.

use ratatui::layout::Rect;

use super::columns::{Part, ShownColumns};
use super::hashing::working_widths;
use super::{Layout, Options};
use crate::timeline::{BeatKind, BoardColumn, Card, CardState, Frame, Lane, Section, Station};
use crate::tui::drawing::canvas::row;
use crate::tui::stage::picture::{Hue, Ink, first_fitting, text};
use crate::tui::stage::wires::{PathShape, Point, Wire, eased};

/// What a gap shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    /// Only that rows go on to the next column.
    Arrow,
    /// Rows on their way along their lane.
    Passage,
    Hash,
    Shuffle {
        is_in_use: bool,
    },
    /// The network to and from the driver.
    Driver {
        is_in_use: bool,
    },
    Spill,
    Comparison,
    /// How far a logged stage's tasks have come.
    Tasks,
}

/// How much width gaps may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Room {
    Ample,
    Snug,
    Least,
}

impl Gap {
    pub fn before(frame: Frame, column: &BoardColumn) -> Self {
        let is_target =
            column.sections.iter().any(|section| frame.beat.targets.contains(&section.place));
        let places = || column.sections.iter().map(|section| frame.timeline.place(section.place));
        let spills =
            || places().any(|place| !place.sum(|row_group| row_group.spilled.total()).is_empty());
        match (column.station, frame.beat.kind) {
            (Station::Fetched, _) => Self::Shuffle { is_in_use: is_target },
            (Station::Copies, kind) => {
                let is_to_come = places().all(|place| place.opens > frame.index());
                Self::Driver { is_in_use: is_target || is_to_come && kind != BeatKind::Start }
            }
            (_, BeatKind::Tasks | BeatKind::End) if is_target => Self::Tasks,
            (Station::Files, BeatKind::Write) if is_target => Self::Hash,
            (Station::Sorted, BeatKind::Sort) if is_target && spills() => Self::Spill,
            (Station::Output, BeatKind::Join) if is_target => Self::Comparison,
            (_, BeatKind::Sort | BeatKind::Build | BeatKind::Transform) if is_target => {
                Self::Passage
            }
            _ => Self::Arrow,
        }
    }

    pub fn is_network(self) -> bool {
        matches!(self, Self::Shuffle { .. } | Self::Driver { .. })
    }

    /// Whether it is the network, and the beat is about it.
    pub fn is_in_use(self) -> bool {
        matches!(self, Self::Shuffle { is_in_use: true } | Self::Driver { is_in_use: true })
    }

    pub fn reaches_driver(self) -> bool {
        matches!(self, Self::Driver { .. })
    }

    pub fn width(self, frame: Frame, room: Room) -> u16 {
        let [ample, snug, least] = match self {
            Self::Arrow => [3, 2, 1],
            Self::Passage => [8, 6, 2],
            Self::Hash => {
                let widths = working_widths(frame, Options::default());
                let with_margins = |at: usize| widths.get(at).map_or(8, |width| width + 4);
                [with_margins(1), with_margins(widths.len().saturating_sub(2)), 7]
            }
            Self::Shuffle { is_in_use: true } | Self::Driver { is_in_use: true } => [20, 12, 8],
            Self::Shuffle { is_in_use: false } => [18, 3, 2],
            Self::Driver { is_in_use: false } => [14, 3, 2],
            Self::Spill => [30, 22, 20],
            Self::Comparison => [11, 3, 2],
            Self::Tasks => [24, 18, 18],
        };
        match room {
            Room::Ample => ample,
            Room::Snug => snug,
            Room::Least => least,
        }
    }
}

impl<'a> Layout<'a> {
    pub(super) fn add_gap(&mut self, plan: &ShownColumns<'a>, index: usize) {
        let part = &plan.parts[index];
        if part.gap_width < 2 {
            return;
        }
        match part.gap {
            Gap::Arrow => self.gap_title(part, &["→"], Ink::Faint),
            Gap::Passage => self.add_passage(part),
            Gap::Hash => self.add_hashing(part),
            Gap::Shuffle { .. } => self.add_shuffle(plan, index),
            Gap::Driver { .. } => self.add_broadcast(plan, index),
            Gap::Spill => self.add_spill(part),
            Gap::Comparison => self.add_comparisons(part),
            Gap::Tasks => self.add_tasks(part),
        }
    }

    pub(super) fn gap_title(&mut self, part: &Part, wordings: &[&str], ink: Ink) {
        let line = part.gap_within(self.bands.titles);
        let line = Rect { width: line.width.saturating_sub(1), ..line };
        let title = first_fitting(wordings.iter().map(|words| text(*words, ink)), line.width);
        self.picture.centred(line, title);
    }

    /// The cards of a column that come from another card.
    pub(super) fn arriving(&self, part: &Part<'a>) -> Vec<(Section, Lane, &'a Card)> {
        let timeline = self.frame.timeline;
        let sections = part.column.into_iter().flat_map(|column| &column.sections);
        let cards = sections.flat_map(|section| {
            timeline.place(section.place).cards().map(|(lane, card)| (*section, lane, card))
        });
        cards.filter(|(.., card)| card.arrival.origin.is_some()).collect()
    }

    /// The lines on which a card starts and ends its trip.
    pub(super) fn trip_lines(&self, section: Section, lane: Lane, card: &Card) -> [Option<u16>; 2] {
        let from =
            card.arrival.origin.and_then(|origin| self.lines.get(&(origin.place, origin.row)));
        let in_lane = |y: &u16| (self.band_of(lane).y..self.band_of(lane).bottom()).contains(y);
        [from.copied(), self.lines.get(&(section.place, card.row)).copied().filter(in_lane)]
    }

    fn add_passage(&mut self, part: &Part<'a>) {
        self.gap_title(part, &["→"], Ink::Lit);
        let corridor = part.gap_within(self.bands.all_lanes());
        for (section, lane, card) in self.arriving(part) {
            if let [from, Some(to)] = self.trip_lines(section, lane, card)
                && card.state(self.frame.now) == CardState::Travelling
            {
                let is_in_lane = card.arrival.origin.is_some_and(|origin| origin.lane == lane);
                let from = Point::in_cell(corridor.x, from.filter(|_| is_in_lane).unwrap_or(to));
                let to = Point::in_cell(corridor.right() - 1, to);
                let reach = eased(card.arrival.period.progress(self.frame.now));
                let wire = Wire {
                    reach,
                    ..Wire::new(from, to, PathShape::Across { turn: 0.5 }, Hue::Neutral)
                };
                self.fly(card, section, wire, corridor);
            }
        }
    }

    fn add_comparisons(&mut self, part: &Part) {
        self.gap_title(part, &["→"], Ink::Lit);
        let Some(join) = self.frame.join() else { return };
        for lane in self.frame.timeline.lanes.all() {
            if let Some(look) = join.look_in(lane, self.frame.now) {
                let gap = part.gap_within(self.band_of(lane));
                let words = join.comparison(&look.event);
                let badge = first_fitting(
                    [text(format!(" {words} "), Ink::Badge), text(words, Ink::Lit)],
                    gap.width,
                );
                self.picture.centred(row(gap, (gap.height - 1) / 2), badge);
            }
        }
    }
}
