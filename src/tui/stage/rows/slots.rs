//! A column of cards: gives each card its slot, and draws those that are there now.

use std::collections::BTreeMap;

use ratatui::layout::{Position, Rect};

use super::Layout;
use super::columns::Part;
use super::packing::{self, Counts, Packed, Packing, Widths};
use crate::timeline::{BeatKind, BoardColumn, Card, CardState, Frame, Lane, Section, Station};
use crate::trace::Share;
use crate::tui::drawing::canvas::width;
use crate::tui::stage::cards::{CardStyle, Detail, marked};
use crate::tui::stage::picture::{Ink, Role, text};

/// A lane with more cards than this in one column is drawn as bars.
const MOST_CARDS_IN_A_LANE: usize = 80;

/// A longer name of a table does not widen its column.
const LONGEST_NAME: u16 = 10;

/// The cards of one partition in one lane, by table.
struct Group<'a> {
    share: Option<Share>,
    cards: Vec<Vec<&'a Card>>,
}

/// A column with a slot for every card that it will ever hold, so that none has to make room.
pub(super) struct Slots<'a> {
    pub sections: Vec<Section>,
    /// By lane.
    groups: Vec<Vec<Group<'a>>>,
    /// By table.
    styles: Vec<CardStyle>,
    widths: Widths,
    pub packed: Packed,
}

/// While one table is hashed, the other is left out, so that each working is beside its own row.
fn shown_sections(frame: Frame, column: &BoardColumn) -> Vec<Section> {
    let is_source =
        |section: &Section| frame.targets().any(|to| to.sources.contains(&section.place));
    let mut sections = column.sections.clone();
    if frame.beat.kind == BeatKind::Write && sections.iter().any(is_source) {
        sections.retain(is_source);
    }
    sections
}

fn groups<'a>(
    frame: Frame<'a>,
    sections: &[Section],
    station: Station,
    lane: Lane,
) -> Option<Vec<Group<'a>>> {
    let is_partitioned = !matches!(station, Station::Input | Station::Output);
    let mut groups = BTreeMap::<Option<Share>, Vec<Vec<&Card>>>::new();
    let mut count = 0;
    for (table, section) in sections.iter().enumerate() {
        let row_group = frame.timeline.place(section.place).row_groups.get(&lane);
        for card in row_group.into_iter().flat_map(|row_group| &row_group.cards) {
            let tables = groups.entry(card.share.filter(|_| is_partitioned));
            tables.or_insert_with(|| vec![Vec::new(); sections.len()])[table].push(card);
            count += 1;
        }
    }
    let groups = groups.into_iter().map(|(share, cards)| Group { share, cards });
    (count <= MOST_CARDS_IN_A_LANE).then(|| groups.collect())
}

impl<'a> Slots<'a> {
    /// Missing if there are far too many cards.
    pub fn new(
        frame: Frame<'a>,
        column: &BoardColumn,
        detail: Detail,
        packing: Packing,
        height: u16,
        has_names: bool,
    ) -> Option<Self> {
        let sections = shown_sections(frame, column);
        let lanes = frame.timeline.lanes.all();
        let groups: Vec<_> = lanes
            .map(|lane| groups(frame, &sections, column.station, lane))
            .collect::<Option<_>>()?;
        let mut styles = Vec::new();
        let mut card_widths = Vec::new();
        for section in &sections {
            let cards = || frame.timeline.place(section.place).cards().map(|(_, card)| card);
            let shows_halves = column.station == Station::Output;
            let style = CardStyle::new(cards(), section.input, shows_halves, detail);
            // Each card has a cell before it for its mark.
            card_widths.push(1 + cards().map(|card| style.width(card)).max().unwrap_or(0));
            styles.push(style);
        }
        let shares = groups.iter().flatten().filter_map(|group| group.share);
        let label = shares.map(|share| width(&share.to_string())).max().unwrap_or(0);
        let name_width = |section: &Section| {
            let is_named = has_names && column.station != Station::Output;
            let name = &frame.timeline.place(section.place).subject;
            if is_named { 1 + width(name).min(LONGEST_NAME) } else { 0 }
        };
        let least = sections.iter().map(name_width).collect();
        let widths = Widths { label, cards: card_widths, least };
        let counts = |group: &Group| -> Counts { group.cards.iter().map(Vec::len).collect() };
        let lanes: Vec<Vec<_>> =
            groups.iter().map(|lane| lane.iter().map(counts).collect()).collect();
        let packed = packing::pack(&lanes, &widths, height, packing);
        Some(Self { sections, groups, styles, widths, packed })
    }
}

impl Layout<'_> {
    /// A rule between two tables, so that rows that only share a line do not look joined.
    fn add_dividers(&mut self, part: &Part, slots: &Slots, lane: Lane) {
        let timeline = self.frame.timeline;
        let is_open = |section: &Section| timeline.place(section.place).opens <= self.frame.index();
        let starts = slots.packed.starts.iter().flatten().skip(1);
        for start in starts.filter(|_| slots.sections.iter().all(is_open)).collect::<Vec<_>>() {
            for line in self.band_of(lane).rows() {
                let cell = Rect { x: part.x + start - 1, width: 1, ..line };
                self.picture.label(cell, text("▕", Ink::Rule));
            }
        }
    }

    pub(super) fn add_cards(&mut self, part: &Part, slots: &Slots) {
        let Some(column) = part.column else { return };
        let now = self.frame.now;
        for (index, (groups, packed)) in slots.groups.iter().zip(&slots.packed.groups).enumerate() {
            let lane = Lane::Executor(index);
            let top = self.band_of(lane).y;
            let slot = |at: Position, width| Rect::new(part.x + at.x, top + at.y, width, 1);
            let look = self.frame.join().and_then(|join| join.look_in(lane, now));
            let under_cursor = |card: &Card| {
                look.map(|look| &look.event).is_some_and(|event| {
                    [event.streamed, event.held].contains(&Some(card.row))
                        || event.group.contains(&card.row)
                })
            };
            if part.is_open {
                self.add_dividers(part, slots, lane);
            }
            for (group, places) in groups.iter().zip(packed) {
                let mut is_in_use = false;
                for (table, section) in slots.sections.iter().enumerate() {
                    let style = &slots.styles[table];
                    for (card, at) in group.cards[table].iter().zip(&places.cards[table]) {
                        let area = slot(*at, slots.widths.cards[table]);
                        self.lines.insert((section.place, card.row), area.y);
                        let state = card.state(now);
                        if matches!(state, CardState::ToCome | CardState::Travelling) {
                            continue;
                        }
                        is_in_use = true;
                        let hue = self.hue(card, style);
                        let is_solo = self.frame.beat.solo == Some(card.row);
                        let is_looked_at = under_cursor(card) && column.station != Station::Output;
                        let is_picked =
                            is_solo || is_looked_at || self.options.row == Some(card.row);
                        let has_cursor = is_picked && state == CardState::Here;
                        let words = marked(style.text(card, hue), state, hue, has_cursor);
                        self.picture.put(
                            area,
                            words,
                            Role::Card { row: card.row, place: section.place, state },
                        );
                    }
                }
                // A task knows its partition before any row of it has come.
                let is_awaited = column.station == Station::Fetched && part.is_open;
                if let Some(share) = group.share.filter(|_| is_in_use || is_awaited) {
                    let label = text(share.to_string(), Ink::Soft);
                    self.picture.label(slot(places.label, slots.widths.label), label);
                }
            }
        }
    }
}
