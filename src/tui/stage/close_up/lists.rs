//! A merge or a hash join: the two inputs as lists, and the comparison between them.

use std::ops::Range;

use ratatui::layout::Rect;

use super::{CardList, Layout, first_in_view};
use crate::plan::logical::Side;
use crate::plan::physical::Strategy;
use crate::timeline::CardState;
use crate::trace::Test;
use crate::tui::drawing::canvas::{row, split_left, split_top, width};
use crate::tui::stage::cards::Detail;
use crate::tui::stage::picture::{Ink, first_fitting, text};

/// The room for a cursor beside a list, and for the word `new` after the output.
const CURSOR: u16 = 2;
const NEW: u16 = 4;
/// The most that the space between the lists grows by.
const MOST_EXTRA: u16 = 14;

/// Where a list's cursor is, and which of its rows have the key that is being looked at.
#[derive(Clone, Default)]
struct Pointer {
    /// One past the last row is the end of the list. A lookup that finds nothing has no cursor.
    cursor: Option<usize>,
    group: Range<usize>,
}

impl Layout<'_> {
    fn is_merge(&self) -> bool {
        self.join.strategy == Strategy::SortMerge
    }

    fn titles(&self, side: Side) -> Vec<String> {
        let table = &self.join.subjects[side as usize];
        match (self.is_merge(), side == self.join.build) {
            (true, _) => vec![format!("{table}, sorted"), table.clone(), "sorted".to_owned()],
            (false, true) => vec![format!("hash table of {table}"), "hash table".to_owned()],
            (false, false) => vec![table.clone(), "rows".to_owned()],
        }
    }

    fn pointer(&self, side: Side, list: &CardList) -> Pointer {
        let end = list.cards.len();
        if let Some(asked) = self.asked {
            let row = if side == self.join.build { asked.held } else { asked.streamed };
            let has_cursor = self.is_merge() || side != self.join.build;
            return Pointer {
                cursor: list.position(row).filter(|_| has_cursor),
                ..Pointer::default()
            };
        }
        let Some(event) = self.events.last() else {
            let has_cursor = self.is_merge() || side != self.join.build;
            return Pointer { cursor: has_cursor.then_some(0), ..Pointer::default() };
        };
        if side != self.join.build {
            return Pointer {
                cursor: list.position(event.streamed).or(Some(end)),
                ..Pointer::default()
            };
        }
        let members = || event.group.iter().filter_map(|row| list.position(Some(*row)));
        let group =
            members().min().zip(members().max()).filter(|_| event.test != Test::StreamedRanOut);
        let group = group.map_or(0..0, |(first, last)| first..last + 1);
        let cursor = match self.is_merge() {
            true if event.test == Test::StreamedRanOut => members().min().or(Some(end)),
            true => list.position(event.held).or(Some(end)),
            false => members().min(),
        };
        Pointer { cursor, group }
    }

    pub(super) fn add_lists(&mut self, area: Rect) {
        let comparisons = self.task.looks.iter().map(|look| {
            width(&self.join.comparison(&look.event))
                .max(width(&self.join.open_comparison(&look.event)))
        });
        let link = comparisons.max().unwrap_or(0).min(area.width / 3) + 4;
        let widths = |lists: &[CardList; 3]| {
            let titled = |side: Side| {
                let title = self.titles(side).iter().map(|title| width(title)).min().unwrap_or(0);
                lists[side as usize].width().max(title + 1)
            };
            [
                CURSOR + titled(Side::Left),
                link,
                titled(Side::Right) + CURSOR,
                lists[2].width().max(7) + NEW,
            ]
        };
        let total = |lists: &[CardList; 3]| widths(lists).into_iter().sum::<u16>();
        let mut attempts = Detail::ALL.into_iter().map(|detail| self.all_cards(detail));
        let mut lists = attempts
            .find(|lists| total(lists) <= area.width + NEW)
            .unwrap_or_else(|| self.all_cards(Detail::KEY));
        let [left, link, right, _] = widths(&lists);
        let extra = (area.width.saturating_sub(total(&lists)) / 3).min(MOST_EXTRA);
        if !self.is_merge() {
            // A hash table keeps the rows of one key together.
            let held = &mut lists[self.join.build as usize].cards;
            held.sort_by_key(|card| {
                card.face.key.as_ref().map(|key| self.frame.timeline.keys[key])
            });
        }

        let (left_area, rest) = split_left(area, left);
        let (link_area, rest) = split_left(rest, link + extra);
        let (right_area, output_area) = split_left(rest, right + 2 * extra);
        let longest = lists.iter().map(|list| list.cards.len()).max().unwrap_or(0) + 1;
        let pitch = if 2 * longest < usize::from(area.height) { 2 } else { 1 };
        let title_room = Rect { width: left_area.width + link_area.width - 1, ..left_area };
        let left_line = self.add_list(Side::Left, &lists[0], [left_area, title_room], pitch);
        let right_line = self.add_list(Side::Right, &lists[1], [right_area; 2], pitch);
        self.add_link(link_area, left_line, right_line);
        self.add_output(output_area, &lists[2], pitch);
    }

    /// Draws a list in `area` and its title in `title_room`. Gives the line that its cursor is on.
    fn add_list(
        &mut self,
        side: Side,
        list: &CardList,
        [area, title_room]: [Rect; 2],
        pitch: u16,
    ) -> Option<u16> {
        let lead = if side == Side::Left { CURSOR } else { 0 };
        let heading = split_left(row(title_room, 0), lead + 1).1;
        let titles = self.titles(side).into_iter().map(|title| text(title, Ink::Text));
        self.picture.label(heading, first_fitting(titles, heading.width));

        let Pointer { cursor, group } = self.pointer(side, list);
        let lines = split_top(area, pitch).1;
        let room = usize::from(lines.height.div_ceil(pitch));
        let is_table = !self.is_merge() && side == self.join.build;
        let entries = list.cards.len() + usize::from(!is_table);
        let first = first_in_view(cursor.unwrap_or(0), entries, room);
        let mut cursor_line = None;
        for (number, index) in (0..).zip(first..entries.min(first + room)) {
            let line = row(lines, number * pitch);
            let (before, rest) = split_left(line, lead);
            let (slot, after) = split_left(rest, list.width().max(4));
            match list.cards.get(index) {
                // Rows stay in a hash table until the task ends.
                Some(_) if is_table || self.asked.is_some() && cursor == Some(index) => {
                    self.add_card(slot, list, index, CardState::Here);
                }
                Some(card) => {
                    self.add_card(slot, list, index, card.state(self.frame.now));
                }
                None => {
                    self.picture.label(slot, text(" end", Ink::Faint));
                }
            }
            if cursor == Some(index) {
                cursor_line = Some(line.y);
            }
            let is_in_group = group.len() > 1 && group.contains(&index);
            let mark = match (side, cursor == Some(index), is_in_group) {
                (Side::Left, true, _) => " ▶",
                (Side::Right, true, _) => " ◀",
                (_, false, true) => " ┃",
                (_, false, false) => "",
            };
            let rest = self
                .picture
                .label(if side == Side::Left { before } else { after }, text(mark, Ink::Lit));
            if is_in_group && index + 1 == group.end && side == Side::Right && self.is_merge() {
                self.picture.label(rest, first_fitting([text(" buffered", Ink::Lit)], rest.width));
            }
        }
        cursor_line
    }

    /// A line from one cursor to the other, with the comparison on it.
    fn add_link(&mut self, area: Rect, left: Option<u16>, right: Option<u16>) {
        let words = match (self.asked, self.events.last()) {
            (Some(asked), _) => format!(" {} ", self.join.open_comparison(asked)),
            (None, Some(event)) => format!(" {} ", self.join.comparison(event)),
            (None, None) => return,
        };
        let Some(badge_line) = left.or(right) else { return };
        let area = split_left(area, 1).1;
        let line = |y: u16| Rect { y, height: 1, ..area };
        let start = area.width.saturating_sub(width(&words)) / 2;
        let rule = |cells: u16| text("─".repeat(cells.into()), Ink::Lit);
        let (before, rest) = split_left(line(badge_line), start);
        let after = self.picture.label(rest, text(&words, Ink::Badge));
        if left.is_some() {
            self.picture.label(before, rule(before.width));
        }
        let Some(target) = right else { return };
        if target == badge_line {
            self.picture.label(after, rule(after.width));
            return;
        }
        let stem = (start + width(&words) / 2).min(area.width);
        for y in badge_line.min(target) + 1..badge_line.max(target) {
            self.picture.label(split_left(line(y), stem).1, text("│", Ink::Lit));
        }
        let corner = if target < badge_line { "╭" } else { "╰" };
        let rest = self.picture.label(split_left(line(target), stem).1, text(corner, Ink::Lit));
        self.picture.label(rest, rule(rest.width));
    }
}
