//! A broadcast's wires: up to the driver, and then out to every lane in a fan.

use ratatui::layout::Rect;

use super::columns::ShownColumns;
use super::mesh::{LEAST_WIDTH, RIBBON_HEAD, middle};
use super::{Flight, Layout};
use crate::timeline::{BeatKind, CardState, Lane, Place, Section};
use crate::tui::drawing::canvas::row;
use crate::tui::stage::cards::{CardStyle, Detail, in_shape};
use crate::tui::stage::picture::{Hue, Ink, Item, Role, Text, first_fitting, text};
use crate::tui::stage::wires::{PathShape, Point, Wire, eased};

impl<'a> Layout<'a> {
    /// The point under the driver's rows, where its wires meet.
    pub(super) fn hub(&self, plan: &ShownColumns) -> Option<Point> {
        let part = plan
            .parts
            .iter()
            .find(|part| part.gap.reaches_driver() && part.gap_width > LEAST_WIDTH)?;
        let gap = part.gap_within(self.bands.driver?);
        let is_fan = part.is_open && part.column.is_some();
        let x = if is_fan { gap.x + gap.width / 8 } else { gap.right() - 1 - gap.width / 4 };
        Some(Point::in_cell(x, gap.bottom()))
    }

    pub(super) fn add_broadcast(&mut self, plan: &ShownColumns<'a>, index: usize) {
        let part = &plan.parts[index];
        let Some(hub) = self.hub(plan) else { return self.gap_title(part, &["+"], Ink::Faint) };
        let timeline = self.frame.timeline;
        let lanes = part.gap_within(self.bands.all_lanes());
        let corridor = Rect {
            y: hub.y as u16,
            height: lanes.bottom() - hub.y as u16,
            width: lanes.width - 1,
            ..lanes
        };
        let copies =
            part.column.filter(|_| part.is_open).map_or(&[][..], |column| &column.sections);
        let held = self.frame.board().driver.iter().filter(|_| copies.is_empty());
        let mut is_open = !copies.is_empty();
        let beat = self.frame.index();
        for section in held.filter(|section| timeline.place(section.place).opens <= beat) {
            self.add_collect(*section, hub, corridor, plan);
            is_open = true;
        }
        for section in copies {
            self.add_fan(*section, hub, corridor, plan);
        }
        let is_moving = matches!(self.frame.beat.kind, BeatKind::Collect | BeatKind::Broadcast);
        let ink = if is_moving {
            Ink::Lit
        } else if is_open {
            Ink::Text
        } else {
            Ink::Faint
        };
        // The title keeps to the side that the wires leave free.
        let line = Rect { y: self.bands.titles.y, height: 1, ..corridor };
        let title = first_fitting([text("network", ink)], line.width.saturating_sub(3));
        if copies.is_empty() {
            self.picture.label(line, title);
        } else {
            self.picture.at_end(Rect { width: line.width - line.width / 8, ..line }, title);
        }
    }

    fn add_collect(&mut self, section: Section, hub: Point, corridor: Rect, plan: &ShownColumns) {
        let now = self.frame.now;
        let place = self.frame.timeline.place(section.place);
        let is_live = self.frame.beat.kind == BeatKind::Collect;
        let start = |layout: &Self, lane| Point {
            x: f32::from(corridor.x) + 0.5,
            y: middle(layout.band_of(lane)),
        };
        let transfers = place.transfers.iter().filter(|_| plan.has_bars());
        for transfer in transfers.filter(|transfer| transfer.period.has_begun(now)) {
            self.picture.wires.push(Wire {
                reach: eased(transfer.period.progress(now) / RIBBON_HEAD),
                thickness: self.thickness(transfer.amount.bytes, transfer.from, plan.scale).min(4),
                is_live,
                ..Wire::new(start(self, transfer.from), hub, PathShape::ToDriver, Hue::Broadcast)
            });
        }
        for (_, card) in place.cards().filter(|(_, card)| card.arrival.period.has_begun(now)) {
            let Some(origin) = card.arrival.origin.filter(|origin| origin.lane != Lane::Driver)
            else {
                continue;
            };
            let line = self.lines.get(&(origin.place, origin.row)).filter(|_| !plan.has_bars());
            let from = line.map_or(start(self, origin.lane), |y| Point::in_cell(corridor.x, *y));
            let reach = eased(card.arrival.period.progress(now));
            let wire = Wire {
                reach,
                is_live,
                ..Wire::new(from, hub, PathShape::ToDriver, Hue::Broadcast)
            };
            if !plan.has_bars() {
                self.picture.wires.push(wire);
            }
            if card.state(now) == CardState::Travelling {
                self.fly(card, section, wire, corridor);
            }
        }
    }

    fn add_fan(&mut self, section: Section, hub: Point, corridor: Rect, plan: &ShownColumns) {
        let now = self.frame.now;
        let place = self.frame.timeline.place(section.place);
        for transfer in place.transfers.iter().filter(|transfer| transfer.period.has_begun(now)) {
            let band = self.band_of(transfer.to);
            let y = if plan.has_bars() {
                f32::from(row(band, u16::from(band.height > 5)).y) + 0.5
            } else {
                middle(band)
            };
            let end = Point { x: f32::from(corridor.right()) - 0.5, y };
            let thickness = self.thickness(transfer.amount.bytes, transfer.to, plan.scale).min(4);
            let wire = Wire {
                reach: eased(transfer.period.progress(now)),
                thickness: if plan.has_bars() { thickness } else { 1 },
                is_live: self.frame.beat.kind == BeatKind::Broadcast,
                ..Wire::new(hub, end, PathShape::FromDriver, Hue::Broadcast)
            };
            self.picture.wires.push(wire);
            if transfer.period.is_over(now) && !plan.has_bars() {
                self.add_bracket(section, transfer.to, corridor.right());
            }
            if transfer.period.is_under_way(now) {
                let text = self.parcel(place, section, plan, corridor.width * 2 / 3);
                self.flights.push(Flight { wire, corridor, text, role: Role::Parcel });
            }
        }
    }

    /// A line down the side of a lane's copy, since the wire brings all of its rows and not one.
    fn add_bracket(&mut self, section: Section, lane: Lane, x: u16) {
        let band = self.band_of(lane);
        let is_copy = |item: &&Item| {
            band.intersects(item.area)
                && matches!(item.role, Role::Card { place, .. } if place == section.place)
        };
        let copy =
            self.picture.items.iter().filter(is_copy).map(|item| item.area).reduce(Rect::union);
        for line in copy.filter(|copy| copy.height > 1).unwrap_or_default().rows() {
            let cell = Rect { x, width: 1, ..line };
            self.picture.label(cell, text("▕", Ink::Plain(Hue::Broadcast)));
        }
    }

    /// A whole copy of a table: its keys if they fit, or else a word.
    fn parcel(&self, place: &Place, section: Section, plan: &ShownColumns, room: u16) -> Text {
        const MOST_KEYS: usize = 6;
        let cards = place.row_groups.values().next().map_or(&[][..], |row_group| &row_group.cards);
        let style = CardStyle::new(cards.iter().take(MOST_KEYS), section.input, false, Detail::KEY);
        let has_keys = !plan.has_bars() && (1..=MOST_KEYS).contains(&cards.len());
        let keys = has_keys.then(|| {
            cards.iter().flat_map(|card| style.text(card, self.hue(card, &style))).collect()
        });
        let words = [format!("copy of {}", place.subject), "copy".to_owned()];
        first_fitting(
            keys.into_iter().chain(words.map(|words| in_shape(&words, section.input))),
            room,
        )
    }
}
