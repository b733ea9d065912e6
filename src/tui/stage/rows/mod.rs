//! The rows view: each executor is a band, and work moves from left to right through columns.
//!
//! ```text
//!  driver   every file is written, so stage 3 may start
//!           shuffle files          network           fetched
//!  exec 0   p1 11 rice ‹11 Ada›  ⠉⠑⠢⡀    ⢀⠔⠊▸  p0 12 figs ‹12 Ben›
//!  exec 1   p0 12 figs ‹12 Ben›  ⣀⡠⠔⠊⠉⠉⠉⠁⠈⠑▸  p1 11 rice ‹11 Ada›
//!  orders ‹customers›   key: customer_id
//!  crossed the network 4 rows · 152 B
//! ```
//!
//! `bands` shares out the height and `columns` the width. A card rests only in its own slot of a
//! column, and travels only in the gap before one, where it takes a free place or waits.

mod bands;
mod bars;
mod columns;
mod driver;
mod effort;
mod fan;
mod fitter;
mod footer;
mod gaps;
mod hashing;
mod headings;
mod mesh;
mod packing;
mod samples;
mod slots;
mod stretches;

use std::collections::HashMap;

use ratatui::layout::Rect;

use self::bands::Bands;
pub use self::bars::largest_bar;
use self::columns::{Filling, ShownColumns};
use super::cards::{CardStyle, Detail, hue_of};
use super::picture::{Band, Hue, Ink, Picture, Role, Text, Tone, first_fitting, text, text_width};
use super::wires::Wire;
use crate::timeline::{BeatKind, Card, CardState, Face, Frame, Lane, PlaceId, Section};
use crate::trace::{BroadcastPhase, Bytes, RowId};
use crate::tui::drawing::canvas::{row, split_left};

/// What a screen can ask of the rows view.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Keys, or one row, to pick out. Every other card loses its colour.
    pub keys: &'a [String],
    pub row: Option<RowId>,
    /// Keys that a student has sent to partitions. They are shown in the lanes that would read
    /// them.
    pub sent: &'a [(String, usize)],
    /// Whether a question is open, so that columns still to come would give its answer away.
    pub hides_future: bool,
    /// Whether the student has yet to meet hashing, so that a key goes straight to its partition.
    pub hides_hashes: bool,
    pub extent: Extent,
}

impl Options<'_> {
    fn has_spotlight(&self) -> bool {
        self.row.is_some() || !self.keys.is_empty()
    }
}

/// How much is drawn around the lanes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Whole,
    /// Only the columns in use, with no legend and no counters.
    LanesOnly,
    /// The same, beside another picture. A full bar stands for this size in both.
    Half(Bytes),
}

/// A card, or a copy of a table, on its way.
struct Flight {
    wire: Wire,
    /// The gap that it must stay inside.
    corridor: Rect,
    text: Text,
    role: Role,
}

/// A picture of the rows view while it is being made.
struct Layout<'a> {
    frame: Frame<'a>,
    options: Options<'a>,
    bands: Bands,
    has_bars: bool,
    /// The line on which each card rests.
    lines: HashMap<(PlaceId, RowId), u16>,
    flights: Vec<Flight>,
    picture: Picture,
}

pub fn rows(frame: Frame, area: Rect, options: Options) -> Picture {
    let mut picture = Picture::default();
    let Some(bands) = Bands::new(area, &bands::Needs::of(frame, options)) else {
        picture.label(row(area, 0), text(" The lanes need a taller window.", Ink::Soft));
        return picture;
    };
    let plan = ShownColumns::new(frame, options, area, &bands);
    let mut layout = Layout {
        frame,
        options,
        bands,
        has_bars: plan.has_bars(),
        lines: HashMap::new(),
        flights: Vec::new(),
        picture,
    };
    layout.add_lanes(&plan);
    layout.add_headings(&plan);
    for part in &plan.parts {
        match &part.filling {
            Filling::Cards(slots) => layout.add_cards(part, slots),
            Filling::Bars => layout.add_bars(part, &plan),
            Filling::Nothing => {}
        }
    }
    layout.add_driver(&plan);
    for index in 0..plan.parts.len() {
        layout.add_gap(&plan, index);
    }
    layout.add_footer(&plan);
    layout.add_flights();
    layout.picture
}

impl Layout<'_> {
    fn add_lanes(&mut self, plan: &ShownColumns) {
        let timeline = self.frame.timeline;
        let has_failed = self.frame.beat.kind == BeatKind::Failure;
        let phase = timeline.trace.overrun.filter(|_| has_failed).map(|overrun| overrun.phase);
        if let Some(area) = self.bands.driver {
            let is_failed = has_failed && phase != Some(BroadcastPhase::Copy);
            let tone = if is_failed { Tone::Failed } else { Tone::Usual };
            let has_gap_below = self.bands.has_gap_below_driver;
            self.picture.bands.push(Band {
                area,
                lane: Lane::Driver,
                tone,
                stands_apart: true,
                has_gap_below,
            });
            self.picture.label(inside(row(area, 0)), text("driver", Ink::Strong));
        }
        for (index, name) in timeline.lanes.names.iter().enumerate() {
            let area = self.bands.lanes[index];
            let tone = match phase {
                Some(BroadcastPhase::Copy) => Tone::Failed,
                _ if !self.bands.has_gaps && index % 2 == 1 => Tone::Alternate,
                _ => Tone::Usual,
            };
            let has_gap_below = self.bands.has_gaps && index + 1 < self.bands.lanes.len();
            self.picture.bands.push(Band {
                area,
                lane: Lane::Executor(index),
                tone,
                stands_apart: self.bands.has_gaps,
                has_gap_below,
            });
            let words = if plan.has_short_names { &name.short } else { &name.full };
            let room = Rect { width: plan.names_width.saturating_sub(1), ..inside(row(area, 0)) };
            self.picture.label(room, text(words, Ink::Strong));
            if name.is_busiest && area.height > 1 {
                let note = first_fitting([text("busiest", Ink::Soft)], room.width);
                self.picture.label(Rect { y: room.y + 1, ..room }, note);
            }
            let margin = split_left(inside(area), plan.end.saturating_sub(area.x + 1)).1;
            let sent = self.sent_to(index);
            if !sent.is_empty() {
                self.picture.at_end(row(margin, area.height - 1), sent);
            } else if plan.repeats_names {
                let again = first_fitting([text(&name.full, Ink::Faint)], margin.width);
                self.picture.at_end(row(margin, 0), again);
            }
        }
    }

    /// The keys that a student has sent to the partitions that a lane reads.
    fn sent_to(&self, lane: usize) -> Text {
        let timeline = self.frame.timeline;
        let is_here = |partition: usize| {
            timeline.lanes.of_executor(partition % timeline.trace.executors) == Lane::Executor(lane)
        };
        let here = self.options.sent.iter().filter(|(_, partition)| is_here(*partition));
        let entry = |(key, partition): &(String, usize)| {
            let hue = hue_of(timeline, &Face { key: Some(key.as_str().into()), values: [].into() });
            [(key.clone(), Ink::Solid(hue)), (format!(" →p{partition} "), Ink::Lit)]
        };
        here.flat_map(entry).collect()
    }

    fn band_of(&self, lane: Lane) -> Rect {
        match lane {
            Lane::Driver => self.bands.driver.unwrap_or_default(),
            Lane::Executor(index) => self.bands.lanes[index],
        }
    }

    /// A card's colour. It has none outside the spotlight, if the join does not go by keys, or
    /// beside bars, whose colours mean lanes.
    fn hue(&self, card: &Card, style: &CardStyle) -> Hue {
        let face = style.keyed_face(card);
        let keys = self.options.keys;
        let is_picked = match self.options.row {
            Some(row) => card.row == row,
            None => keys.is_empty() || keys.iter().any(|key| key == face.key_text()),
        };
        let has_keys = self.frame.join().is_none_or(|join| join.has_keys());
        match hue_of(self.frame.timeline, face) {
            Hue::Neutral if is_picked && self.options.has_spotlight() => Hue::Broadcast,
            hue if is_picked && has_keys && !self.has_bars => hue,
            _ => Hue::Neutral,
        }
    }

    /// A travelling card shows only its key.
    fn fly(&mut self, card: &Card, section: Section, wire: Wire, corridor: Rect) {
        let style = CardStyle::new([card], section.input, false, Detail::KEY);
        let text = style.text(card, self.hue(card, &style));
        let role = Role::Card { row: card.row, place: section.place, state: CardState::Travelling };
        self.flights.push(Flight { wire, corridor, text, role });
    }

    /// Whatever is ahead goes first. Any other waits behind it on its wire, or is not drawn.
    fn add_flights(&mut self) {
        const STEPS_BACK: u8 = 12;
        const STEP: f32 = 0.025;
        let mut flights = std::mem::take(&mut self.flights);
        flights.sort_by(|a, b| b.wire.reach.total_cmp(&a.wire.reach));
        for Flight { wire, corridor, text, role } in flights {
            let width = text_width(&text);
            let Some(spare) = corridor.width.checked_sub(width) else { continue };
            let place = |steps: u8| {
                let point = wire.at((wire.reach - f32::from(steps) * STEP).max(0.0));
                let x = (point.x - f32::from(width) / 2.0).max(0.0).round() as u16;
                Rect::new(x.clamp(corridor.x, corridor.x + spare), point.y as u16, width, 1)
            };
            let is_clear = |area: &Rect| {
                let with_margins = Rect { x: area.x.saturating_sub(1), width: width + 2, ..*area };
                self.picture.is_free(with_margins.intersection(corridor))
                    && corridor.intersection(*area) == *area
            };
            if let Some(area) = (0..STEPS_BACK).map(place).find(is_clear) {
                self.picture.put(area, text, role);
            }
        }
    }
}

/// A band without its two edges.
fn inside(band: Rect) -> Rect {
    Rect { x: band.x + 1, width: band.width.saturating_sub(2), ..band }
}
