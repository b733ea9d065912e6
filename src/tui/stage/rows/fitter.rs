//! Decides which columns are shown, and what they are drawn with.
//!
//! The columns that the beat uses are always shown, with as much on each card as fits. The others
//! are added while there is room: first those behind, and then those ahead. If the cards do not fit
//! even as bare keys, or if they are only a sample, bars take their place.

use super::bands::Bands;
use super::columns::{Filling, Part, WIDEST_NETWORK};
use super::gaps::{Gap, Room};
use super::headings::least_title_width;
use super::packing::Packing;
use super::slots::Slots;
use super::{Extent, Options};
use crate::timeline::{BeatKind, BoardColumn, Frame, Place, Section, Station};
use crate::tui::stage::cards::Detail;

/// A column of bars: its widest, and the least that it must keep if another column is added.
const WIDEST_BARS: u16 = 56;
const ROOMY_BARS: u16 = 21;
const WIDEST_HASH: u16 = 32;

/// A column that could be shown.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    column: Option<&'a BoardColumn>,
    gap: Gap,
    is_open: bool,
    is_needed: bool,
}

/// One way to draw cards.
#[derive(Clone, Copy)]
struct Attempt {
    detail: Detail,
    /// For the output column, whose joined rows are worth more room.
    output_detail: Detail,
    packing: Packing,
    room: Room,
}

impl Attempt {
    const fn aligned(detail: Detail, output_detail: Detail, room: Room) -> Self {
        Self { detail, output_detail, packing: Packing::Aligned, room }
    }

    /// From the best to the last resort.
    const FOR_NEEDED_COLUMNS: [Self; 7] = [
        Self::aligned(Detail::VALUE, Detail::VALUE, Room::Ample),
        Self::aligned(Detail::KEY, Detail::VALUE, Room::Ample),
        Self::aligned(Detail::KEY, Detail::KEY, Room::Ample),
        Self::aligned(Detail::KEY, Detail::KEY, Room::Snug),
        Self { packing: Packing::Flowed, ..Self::aligned(Detail::KEY, Detail::KEY, Room::Snug) },
        Self { packing: Packing::Flowed, ..Self::aligned(Detail::KEY, Detail::KEY, Room::Least) },
        Self { packing: Packing::Flowed, ..Self::aligned(Detail::KEY, Detail::BARE, Room::Least) },
    ];
}

fn candidates<'a>(frame: Frame<'a>, options: Options) -> Vec<Candidate<'a>> {
    let timeline = frame.timeline;
    let board = frame.board();
    let is_moving_in = !matches!(frame.beat.kind, BeatKind::Filter | BeatKind::Replan);
    let sources = frame.targets().filter(|_| is_moving_in).flat_map(|place| &place.sources);
    let in_use: Vec<_> = frame.beat.targets.iter().chain(sources).collect();
    let is_shown = |place: &Place| {
        let hides_future = options.hides_future || frame.beat.kind == BeatKind::Replan;
        place.plan <= frame.beat.plan && (place.opens <= frame.index() || !hides_future)
    };
    let uses_driver =
        board.driver.iter().any(|section| frame.beat.targets.contains(&section.place));
    let mut candidates = Vec::new();
    for column in &board.columns {
        let places = || column.sections.iter().map(|section| timeline.place(section.place));
        if column.station == Station::Input || places().any(is_shown) {
            let is_used = column.sections.iter().any(|section| in_use.contains(&&section.place));
            let feeds_driver = |section: &Section| {
                board
                    .driver
                    .iter()
                    .any(|held| timeline.place(held.place).sources.contains(&section.place))
            };
            let is_broadcast = uses_driver || frame.beat.kind == BeatKind::Broadcast;
            let is_at_network =
                column.station == Station::Copies || column.sections.iter().any(feeds_driver);
            candidates.push(Candidate {
                column: Some(column),
                gap: Gap::before(frame, column),
                is_open: places().any(|place| place.opens <= frame.index()),
                is_needed: is_used || is_broadcast && is_at_network,
            });
        }
    }
    let has_driver = board.driver.iter().any(|section| is_shown(timeline.place(section.place)));
    if has_driver && !candidates.iter().any(|candidate| candidate.gap.reaches_driver()) {
        let before_driver = |candidate: &Candidate| {
            candidate.column.is_some_and(|column| column.station < Station::Driver)
        };
        let gap = Gap::Driver { is_in_use: uses_driver };
        let network = Candidate { column: None, gap, is_open: uses_driver, is_needed: uses_driver };
        candidates.insert(candidates.partition_point(before_driver), network);
    }
    if !candidates.iter().any(|candidate| candidate.is_needed) {
        candidates[0].is_needed = true;
    }
    candidates
}

/// The columns that the beat does not use, in the order that they are added.
fn extras(candidates: &[Candidate], options: Options) -> Vec<usize> {
    let last_needed = candidates.iter().rposition(|candidate| candidate.is_needed).unwrap_or(0);
    let order = (0..last_needed).rev().chain(last_needed + 1..candidates.len());
    order.filter(|at| !candidates[*at].is_needed && options.extent == Extent::Whole).collect()
}

/// Finds widths for one frame.
pub(super) struct Fitter<'a> {
    frame: Frame<'a>,
    candidates: Vec<Candidate<'a>>,
    extras: Vec<usize>,
    lane_height: u16,
    /// Whether there is a line for the names of tables.
    has_names: bool,
    /// What the network gets before any other column is added, while rows are on it.
    network_width: u16,
}

/// Parts for some of the candidates, by their places among them.
pub(super) type Chosen<'a> = Vec<(usize, Part<'a>)>;

pub(super) fn total_width(parts: &Chosen) -> u16 {
    let gaps = parts.iter().skip(1).map(|(_, part)| part.gap_width);
    parts.iter().map(|(_, part)| part.width).chain(gaps).fold(0, u16::saturating_add)
}

impl<'a> Fitter<'a> {
    pub fn new(frame: Frame<'a>, options: Options, width: u16, bands: &Bands) -> Self {
        let candidates = candidates(frame, options);
        Self {
            frame,
            extras: extras(&candidates, options),
            candidates,
            lane_height: bands.lane_height(),
            has_names: bands.tables.is_some(),
            network_width: (width * 3 / 10).min(WIDEST_NETWORK),
        }
    }

    fn needed(&self) -> impl Iterator<Item = usize> {
        (0..self.candidates.len()).filter(|at| self.candidates[*at].is_needed)
    }

    fn part(&self, at: usize, filling: Filling<'a>, width: u16, room: Room) -> (usize, Part<'a>) {
        let Candidate { column, gap, is_open, is_needed } = self.candidates[at];
        let mut gap_width = gap.width(self.frame, room);
        if room == Room::Ample && gap.is_in_use() {
            gap_width = gap_width.max(self.network_width);
        } else if room == Room::Ample && gap == Gap::Hash {
            gap_width = gap_width.max((self.network_width * 5 / 4).min(WIDEST_HASH));
        }
        (at, Part { column, gap, gap_width, x: 0, width, filling, is_open, is_needed })
    }

    fn part_of_cards(&self, at: usize, attempt: Attempt) -> Option<(usize, Part<'a>)> {
        let Some(column) = self.candidates[at].column else {
            return Some(self.part(at, Filling::Nothing, 0, attempt.room));
        };
        let title = least_title_width(self.frame, column, attempt.room);
        let Candidate { is_open, is_needed, .. } = self.candidates[at];
        if !is_open && !is_needed {
            return Some(self.part(at, Filling::Nothing, title, attempt.room));
        }
        let is_output = column.station == Station::Output;
        let detail = if is_output { attempt.output_detail } else { attempt.detail };
        let has_names = self.has_names && attempt.room == Room::Ample;
        let slots =
            Slots::new(self.frame, column, detail, attempt.packing, self.lane_height, has_names)?;

        let width = slots.packed.width.max(title);
        Some(self.part(at, Filling::Cards(slots), width, attempt.room))
    }

    /// Adds each extra column for which `fits` still holds, up to the first that does not.
    fn with_extras(
        &self,
        mut parts: Chosen<'a>,
        make: impl Fn(usize) -> Option<(usize, Part<'a>)>,
        fits: impl Fn(&Chosen) -> bool,
    ) -> Chosen<'a> {
        for &at in &self.extras {
            let Some(part) = make(at) else { break };
            let place = parts.partition_point(|(other, _)| *other < at);
            parts.insert(place, part);
            if !fits(&parts) {
                parts.remove(place);
                break;
            }
        }
        parts
    }

    pub fn cards(&self, room: u16) -> Option<Chosen<'a>> {
        let fits = |parts: &Chosen| total_width(parts) <= room;
        let try_with = |attempt: Attempt| {
            let needed = self.needed().map(|at| self.part_of_cards(at, attempt));
            let parts = needed.collect::<Option<Chosen>>().filter(fits)?;
            Some(self.with_extras(parts, |at| self.part_of_cards(at, attempt), fits))
        };
        let parts = Attempt::FOR_NEEDED_COLUMNS.into_iter().find_map(try_with)?;
        // Cards grow only once every column is in view.
        let shows_all = |parts: &Chosen| parts.len() == self.needed().count() + self.extras.len();
        let larger = Detail::ALL.into_iter().filter(|detail| detail.is_padded && shows_all(&parts));
        let mut grown =
            larger.filter_map(|detail| try_with(Attempt::aligned(detail, detail, Room::Ample)));
        Some(grown.find(shows_all).unwrap_or(parts))
    }

    /// Every column of bars is equally wide, so that they share one scale.
    pub fn bars(&self, room: u16) -> Chosen<'a> {
        let make = |at: usize, width: u16, gaps: Room| match self.candidates[at].column {
            Some(column) if !self.candidates[at].is_open && !self.candidates[at].is_needed => {
                self.part(at, Filling::Nothing, least_title_width(self.frame, column, gaps), gaps)
            }
            Some(_) => self.part(at, Filling::Bars, width, gaps),
            None => self.part(at, Filling::Nothing, 0, gaps),
        };
        let fits = |parts: &Chosen| total_width(parts) <= room;
        let roomy = ROOMY_BARS.max(room / 5);
        let needed = |gaps| self.needed().map(|at| make(at, roomy, gaps)).collect::<Chosen>();
        let mut parts = needed(Room::Ample);
        let mut widest_gap = room * 9 / 10 / parts.len() as u16;
        if fits(&parts) {
            widest_gap = room;
            parts = self.with_extras(parts, |at| Some(make(at, roomy, Room::Ample)), fits);
        } else if !self.needed().any(|at| self.candidates[at].gap.is_in_use()) {
            // The network keeps its width, and bars give way. Any other gap gives way to them.
            parts = needed(Room::Snug);
        }
        // No gap may take more than its share of a very narrow picture.
        for (_, part) in &mut parts {
            part.gap_width = part.gap_width.min(widest_gap);
        }
        let gaps: u16 = parts.iter().skip(1).map(|(_, part)| part.gap_width).sum();
        let has_bars = |part: &Part| matches!(part.filling, Filling::Bars);
        let titles = parts.iter().filter(|(_, part)| !has_bars(part)).map(|(_, part)| part.width);
        let columns = parts.iter().filter(|(_, part)| has_bars(part)).count().max(1);
        let share = room.saturating_sub(gaps + titles.sum::<u16>()) / columns as u16;
        // Of width beyond what bars need, half is left for the network.
        let width = share.min(roomy + share.saturating_sub(roomy) / 2).min(WIDEST_BARS);
        for (_, part) in parts.iter_mut().filter(|(_, part)| has_bars(part)) {
            part.width = width;
        }
        parts
    }
}
