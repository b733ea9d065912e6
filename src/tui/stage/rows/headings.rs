//! The lines above the lanes: which stage, which column, and which table.

use std::collections::BTreeSet;

use ratatui::layout::Rect;

use super::Layout;
use super::columns::{Filling, Part, ShownColumns};
use super::gaps::Room;
use crate::timeline::{BeatKind, BoardColumn, Frame, Station};
use crate::tui::drawing::canvas::{split_left, width};
use crate::tui::stage::picture::{Ink, first_fitting, text, text_width};

fn title(frame: Frame, column: &BoardColumn) -> &'static str {
    let places = || column.sections.iter().map(|section| frame.timeline.place(section.place));
    // The input column also holds whatever an earlier join or shuffle gave.
    if column.station == Station::Input && places().any(|place| place.station != Station::Fetched) {
        return "input";
    }
    places().next().map_or("", |place| place.title)
}

/// The last word of a title, which stands for it when room is short.
fn last_word(title: &str) -> &str {
    title.rsplit(' ').next().unwrap_or(title)
}

pub(super) fn least_title_width(frame: Frame, column: &BoardColumn, room: Room) -> u16 {
    let title = title(frame, column);
    1 + width(if room == Room::Least { last_word(title) } else { title })
}

fn stages_of(frame: Frame, column: &BoardColumn) -> String {
    let places = column.sections.iter().map(|section| frame.timeline.place(section.place));
    let has_begun = places.clone().any(|place| place.opens <= frame.index());
    let places = places.filter(|place| !has_begun || place.opens <= frame.index());
    let numbers: BTreeSet<_> = places.map(|place| place.stage).collect();
    let numbers: Vec<_> = numbers.iter().map(u64::to_string).collect();
    format!("stage{} {}", if numbers.len() > 1 { "s" } else { "" }, numbers.join(" and "))
}

impl Layout<'_> {
    pub(super) fn add_headings(&mut self, plan: &ShownColumns) {
        for part in &plan.parts {
            if let Some(column) = part.column {
                self.add_title(part, column);
                self.add_table_names(part, column);
            }
        }
        self.add_stages(plan);
    }

    fn add_title(&mut self, part: &Part, column: &BoardColumn) {
        let is_target =
            column.sections.iter().any(|section| self.frame.beat.targets.contains(&section.place));
        let ink = match (is_target && self.frame.beat.kind != BeatKind::Boundary, part.is_open) {
            (true, _) => Ink::Lit,
            (false, true) => Ink::Text,
            (false, false) => Ink::Faint,
        };
        let title = title(self.frame, column);
        let mut wordings = vec![text(title, ink), text(last_word(title), ink)];
        if self.bands.stages.is_none()
            && matches!(column.station, Station::Files | Station::Fetched)
        {
            let stage = text(format!("{}: ", stages_of(self.frame, column)), Ink::Faint);
            wordings.insert(0, [stage, text(title, ink)].concat());
        }
        let line = part.within(self.bands.titles);
        self.picture.label(line, first_fitting(wordings, line.width));
    }

    fn add_table_names(&mut self, part: &Part, column: &BoardColumn) {
        let (Some(line), Filling::Cards(slots)) = (self.bands.tables, &part.filling) else {
            return;
        };
        let Some(starts) = slots.packed.starts.as_ref() else { return };
        if column.station == Station::Output || !part.is_open {
            return;
        }
        for (table, section) in slots.sections.iter().enumerate() {
            // The last name may run on into the gap, short of the next column.
            let end = starts.get(table + 1).copied().unwrap_or(part.width + 2);
            let room = Rect {
                x: part.x + starts[table] + 1,
                width: end.saturating_sub(starts[table] + 1),
                ..line
            };
            let room = room.intersection(line);
            let name = &self.frame.timeline.place(section.place).subject;
            self.picture.label(room, first_fitting([text(name, Ink::Faint)], room.width));
        }
    }

    /// A rule over the columns on each side of a shuffle, with the number of their stage.
    fn add_stages(&mut self, plan: &ShownColumns) {
        let Some(line) = self.bands.stages else { return };
        let is_after =
            |part: &Part| part.column.is_none_or(|column| column.station > Station::Files);
        let (before, after) =
            plan.parts.split_at(plan.parts.partition_point(|part| !is_after(part)));
        let shown_before = before
            .last()
            .filter(|part| part.column.is_some_and(|column| column.station == Station::Files));
        let after: Vec<_> = after.iter().take_while(|part| !part.gap.reaches_driver()).collect();
        let sides = [
            before.first().zip(shown_before).zip(shown_before),
            after.first().copied().zip(after.last().copied()).zip(after.first().copied()),
        ];
        for ((first, last), named) in sides.into_iter().flatten() {
            let Some(column) = named.column else { continue };
            let span = first.within(line).union(last.within(line));
            let name = first_fitting([text(stages_of(self.frame, column), Ink::Soft)], span.width);
            if name.is_empty() {
                continue;
            }
            let rule = split_left(span, text_width(&name) + 1).1;
            self.picture.label(span, name);
            self.picture.label(rule, text("─".repeat(rule.width.into()), Ink::Faint));
        }
    }
}
