//! A shuffle's wires, from every lane to every other. When the motion stops, they are a mesh.

use std::collections::{HashMap, HashSet};

use ratatui::layout::Rect;

use super::Layout;
use super::columns::{Filling, Part, ShownColumns};
use super::stretches::hue_of_lane;
use crate::timeline::{BeatKind, CardState, Lane, Transfer};
use crate::trace::Bytes;
use crate::tui::stage::cards::{CardStyle, Detail};
use crate::tui::stage::picture::{Hue, Ink, text};
use crate::tui::stage::wires::{PathShape, Point, Wire, eased};

/// A narrower gap has no room for wires.
pub(super) const LEAST_WIDTH: u16 = 6;
/// A ribbon for the whole of the scale takes this much of a lane's height.
const FULL_RIBBON: f64 = 0.6;
/// The part of a ribbon's time that its head takes to cross.
pub(super) const RIBBON_HEAD: f32 = 0.3;

/// Where a wire turns. Neighbouring wires differ, and the same wire always turns alike.
fn turn(from: u16, to: u16) -> f32 {
    f32::from((from % 7 * 3 + to % 7 * 5) % 7) / 6.0
}

pub(super) fn middle(band: Rect) -> f32 {
    f32::from(band.y + (band.height.max(1) - 1) / 2) + 0.5
}

impl<'a> Layout<'a> {
    pub(super) fn add_shuffle(&mut self, plan: &ShownColumns<'a>, index: usize) {
        let part = &plan.parts[index];
        let corridor = part.gap_within(self.bands.all_lanes());
        let corridor = Rect { width: corridor.width.saturating_sub(1), ..corridor };
        let is_target = part.is_needed && part.is_open && self.is_target(part);
        if corridor.width < LEAST_WIDTH {
            return self.gap_title(part, &["→"], Ink::Faint);
        }
        if is_target && self.frame.beat.kind == BeatKind::Boundary {
            self.gap_title(part, &["stage boundary", "boundary"], Ink::Lit);
            for line in corridor.rows() {
                self.picture.centred(line, text("┃", Ink::Lit));
            }
            return;
        }
        let ink = if is_target {
            Ink::Lit
        } else if part.is_open {
            Ink::Text
        } else {
            Ink::Faint
        };
        self.gap_title(part, &["network"], ink);
        let has_cards = matches!(part.filling, Filling::Cards(_));
        if !has_cards {
            self.add_ribbons(part, corridor, plan.scale);
        }
        self.add_row_wires(part, corridor, has_cards);
    }

    fn is_target(&self, part: &Part) -> bool {
        let mut sections = part.column.into_iter().flat_map(|column| &column.sections);
        sections.any(|section| self.frame.beat.targets.contains(&section.place))
    }

    /// A wire for each traced row. Beside ribbons, only a row that is travelling has one.
    fn add_row_wires(&mut self, part: &Part<'a>, corridor: Rect, leaves_trails: bool) {
        let now = self.frame.now;
        let mut trails = HashSet::new();
        let mut staying = HashMap::<u16, usize>::new();
        for (section, lane, card) in self.arriving(part) {
            if let [Some(line), _] = self.trip_lines(section, lane, card)
                && card.arrival.origin.is_some_and(|origin| !origin.crosses)
                && card.arrival.period.has_begun(now)
            {
                *staying.entry(line).or_default() += 1;
            }
        }
        for (section, lane, card) in self.arriving(part) {
            let ([Some(from), to], Some(origin)) =
                (self.trip_lines(section, lane, card), card.arrival.origin)
            else {
                continue;
            };
            let to = to.unwrap_or(middle(self.band_of(lane)) as u16);
            let is_live = card.state(now) == CardState::Travelling;
            let is_trail = leaves_trails && card.arrival.period.is_over(now);
            if !(is_live || is_trail && trails.insert((from, to, origin.crosses))) {
                continue;
            }
            let course = if origin.crosses {
                PathShape::Across { turn: turn(from, to) }
            } else {
                PathShape::Local
            };
            let hue = self.hue(card, &CardStyle::new([card], section.input, false, Detail::KEY));
            let start = Point::in_cell(corridor.x, from);
            let end = Point::in_cell(corridor.right() - 1, to);
            let reach = eased(card.arrival.period.progress(now));
            // Once the last row has landed, the whole mesh is lit.
            let is_picked = hue != Hue::Neutral || !self.options.has_spotlight();
            let is_lit = is_picked && (is_live || self.frame.is_finished() && self.is_target(part));
            let wire = Wire { reach, is_live: is_lit, ..Wire::new(start, end, course, hue) };
            if leaves_trails {
                let rows = staying.get(&from).copied().unwrap_or(1);
                self.add_wire(wire, corridor, rows);
            }
            if is_live {
                self.fly(card, section, wire, corridor);
            }
        }
    }

    /// A local line says what it is, since it runs through the network's column.
    fn add_wire(&mut self, wire: Wire, corridor: Rect, rows: usize) {
        const LEAST_WIDTH_FOR_WORD: u16 = 11;
        let stays = if rows > 1 { format!("stay ×{rows} ") } else { "stays ".to_owned() };
        let word = Rect::new(corridor.x, wire.from.y as u16, stays.len() as u16, 1);
        if wire.course == PathShape::Local
            && corridor.width >= LEAST_WIDTH_FOR_WORD
            && self.picture.is_free(word)
        {
            self.picture.label(word, text(stays, Ink::Soft));
        }
        self.picture.wires.push(wire);
    }

    /// How many dots thick some bytes are, for each executor that gets them.
    pub(super) fn thickness(&self, bytes: Bytes, to: Lane, scale: Bytes) -> u16 {
        let each = bytes.scaled(1.0 / self.frame.timeline.lanes.executors_in(to) as f64);
        let full = FULL_RIBBON * f64::from(4 * self.bands.lane_height());
        ((each.share_of(scale).min(1.0) * full).round() as u16).max(1)
    }

    /// One ribbon for each pair of lanes. Each lane's ribbons are spread over its height.
    fn add_ribbons(&mut self, part: &Part<'a>, corridor: Rect, scale: Bytes) {
        let timeline = self.frame.timeline;
        let mut ribbons: Vec<Transfer> = Vec::new();
        let sections = part.column.into_iter().flat_map(|column| &column.sections);
        for transfer in sections.flat_map(|section| &timeline.place(section.place).transfers) {
            let way = |transfer: &Transfer| (transfer.from, transfer.to, transfer.crosses);
            match ribbons.iter_mut().find(|ribbon| way(ribbon) == way(transfer)) {
                Some(ribbon) => {
                    ribbon.amount += transfer.amount;
                    ribbon.hot += transfer.hot;
                }
                None => ribbons.push(*transfer),
            }
        }
        let lanes = timeline.lanes.names.len() as f32;
        let now = self.frame.now;
        // What stays in a lane of many executors is next to nothing, and would look like more.
        ribbons.retain(|ribbon| ribbon.crosses || !timeline.lanes.is_folded());
        for ribbon in ribbons.iter().filter(|ribbon| ribbon.period.has_begun(now)) {
            let (Lane::Executor(from), Lane::Executor(to)) = (ribbon.from, ribbon.to) else {
                continue;
            };
            let thickness = self.thickness(ribbon.amount.bytes, ribbon.to, scale);
            let end = |x: u16, lane: usize, other: usize| {
                let band = self.bands.lanes[lane];
                let half = f32::from(thickness) / 8.0;
                let y = f32::from(band.height) * (other as f32 + 0.5) / lanes;
                let y = y.clamp(half, (f32::from(band.height) - half).max(half));
                Point { x: f32::from(x) + 0.5, y: f32::from(band.y) + y }
            };
            let course = if ribbon.crosses {
                PathShape::Across { turn: turn(from as u16, to as u16) }
            } else {
                PathShape::Local
            };
            let hue = if ribbon.hot.share_of(ribbon.amount.bytes) > 0.5 {
                Hue::Hot
            } else {
                hue_of_lane(ribbon.to)
            };
            let progress = ribbon.period.progress(self.frame.now);
            let wire = Wire {
                reach: eased(progress / RIBBON_HEAD),
                thickness,
                is_live: self.is_target(part),
                ..Wire::new(
                    end(corridor.x, from, to),
                    end(corridor.right() - 1, to, from),
                    course,
                    hue,
                )
            };
            self.add_wire(wire, corridor, 1);
        }
    }
}
