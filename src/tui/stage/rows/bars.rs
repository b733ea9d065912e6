//! A column of bars, for rows that are too many for cards. Every bar is on one scale.
//!
//! ```text
//! ▇▇▇▇▇▇▇▇▇ ≈ 125 GB     a bar for each table, or one for them all if room is short
//! ▏ ≈ 12 MB
//! ```

use ratatui::layout::Rect;

use super::columns::{Part, ShownColumns};
use super::stretches::{self, bar};
use super::{Extent, Layout};
use crate::timeline::{Board, BoardColumn, Lane, Measure, RowGroup, Section, Station, Timeline};
use crate::trace::{Amount, Bytes};
use crate::tui::drawing::canvas::{row, split_left, split_top};
use crate::tui::stage::picture::{Ink, Role, first_fitting, text, text_width};

/// The room beside a bar for its size, as in ` ≈ 125 GB`.
const SIZE_WIDTH: u16 = 9;
/// In a narrower column the size goes under the bar.
const LEAST_WIDTH_FOR_SIZE: u16 = 16;

/// The most that one lane holds in any of `columns`, or that the driver holds.
pub(super) fn largest_in<'a>(
    timeline: &Timeline,
    columns: impl Iterator<Item = &'a BoardColumn>,
    driver: &[Section],
) -> Bytes {
    let in_lane = |sections: &[Section], lane: Lane| -> Bytes {
        let row_groups = sections
            .iter()
            .filter_map(|section| timeline.place(section.place).row_groups.get(&lane));
        row_groups.map(RowGroup::bytes_each).sum()
    };
    let built = driver.iter().filter_map(|section| timeline.place(section.place).built?.bytes);
    let of_columns =
        columns.flat_map(|column| timeline.lanes.all().map(|lane| in_lane(&column.sections, lane)));
    of_columns.chain(built).chain([in_lane(driver, Lane::Driver)]).max().unwrap_or_default()
}

/// The largest bar that a run has before its rows are sorted or joined.
pub fn largest_bar(timeline: &Timeline) -> Bytes {
    let of_board = |board: &Board| {
        let columns = board.columns.iter().filter(|column| column.station <= Station::Copies);
        largest_in(timeline, columns, &board.driver)
    };
    timeline.boards.iter().map(of_board).max().unwrap_or_default()
}

/// The cells of a bar that stands for the whole of the scale.
pub(super) fn full_bar(column_width: u16) -> u16 {
    let size = if column_width >= LEAST_WIDTH_FOR_SIZE { SIZE_WIDTH } else { 0 };
    column_width.saturating_sub(size)
}

impl Layout<'_> {
    /// A bar's label. Counted rows are given as rows where they are few.
    pub(super) fn size_of(&self, amount: Amount) -> String {
        const MOST_ROWS_IN_FULL: u64 = 999;
        match self.frame.timeline.measure {
            Measure::Counted if amount.rows.0 <= MOST_ROWS_IN_FULL => amount.rows.to_string(),
            measure => measure.size(amount.bytes),
        }
    }

    pub(super) fn add_bars(&mut self, part: &Part, plan: &ShownColumns) {
        let Some(column) = part.column.filter(|_| part.is_open) else { return };
        let timeline = self.frame.timeline;
        for lane in timeline.lanes.all() {
            let band = part.within(self.band_of(lane));
            let area = split_top(band, u16::from(band.height > 5)).1;
            let row_group = |section: &Section| timeline.place(section.place).row_groups.get(&lane);
            let is_open =
                |section: &&Section| timeline.place(section.place).opens <= self.frame.index();
            let sections = column.sections.iter().filter(is_open);
            let row_groups: Vec<_> =
                sections.filter_map(|section| Some((*section, row_group(section)?))).collect();
            if row_groups.iter().all(|(_, row_group)| row_group.filled.total().is_empty()) {
                let note = first_fitting(
                    ["no key lands here", "no rows"].map(|words| text(words, Ink::Faint)),
                    area.width,
                );
                if timeline.measure != Measure::Logged && column.station == Station::Fetched {
                    self.picture.label(row(area, 0), note);
                }
                continue;
            }
            let rest =
                self.add_lane_bars(area, lane, &row_groups, column.sections.len(), plan.scale);
            if self.options.extent == Extent::Whole {
                self.add_details(rest, &row_groups, column.station);
            }
        }
    }

    /// Gives the lines that are left.
    fn add_lane_bars(
        &mut self,
        area: Rect,
        lane: Lane,
        row_groups: &[(Section, &RowGroup)],
        tables: usize,
        scale: Bytes,
    ) -> Rect {
        const LINES_FOR_DETAILS: usize = 3;
        let timeline = self.frame.timeline;
        let now = self.frame.now;
        let height = usize::from(area.height);
        let is_wide = area.width >= LEAST_WIDTH_FOR_SIZE;
        let is_apart = is_wide && height >= tables;
        let for_details = if self.options.extent == Extent::Whole { LINES_FOR_DETAILS } else { 0 };
        let bars = if is_apart { tables } else { 1 };
        let mut spare = height.saturating_sub(bars + for_details + usize::from(!is_wide));
        let mut rest = area;
        for together in row_groups.chunks(if is_apart { 1 } else { row_groups.len().max(1) }) {
            let stretches = together.iter().flat_map(|(section, row_group)| {
                stretches::of_row_group(timeline, *section, (lane, row_group), now)
            });
            let stretches: Vec<_> = stretches.collect();
            let amount: Amount =
                together.iter().map(|(_, row_group)| row_group.amount_each(now)).sum();
            let bar = bar(&stretches, scale, full_bar(area.width));
            let is_sliver = text_width(&bar) <= 1;
            let is_thick = spare > 0 && !is_sliver;
            spare = spare.saturating_sub(1);
            if is_thick {
                let filled =
                    bar.iter().map(|(glyphs, ink)| (glyphs.replace(['▇', '▓'], "█"), *ink));
                self.picture.put(row(rest, 1), filled.collect(), Role::Bar(amount.bytes));
            }
            let beside = self.picture.put(row(rest, 0), bar, Role::Bar(amount.bytes));
            rest = split_top(rest, 1 + u16::from(is_thick)).1;
            if amount.is_empty() {
                continue;
            }
            let is_gone = stretches.iter().all(|stretch| stretch.gone >= 1.0);
            let ink = if is_gone { Ink::Faint } else { Ink::Text };
            let size = self.size_of(amount);
            let each = match together[0].1.executors {
                0 | 1 => String::new(),
                executors => format!(" ×{executors}"),
            };
            let name = match together {
                [(section, _)] => timeline.place(section.place).subject.as_str(),
                _ => "",
            };
            let is_beside = is_wide || is_sliver || rest.is_empty();
            let room = if is_beside { split_left(beside, 1).1 } else { row(rest, 0) };
            let wordings = [
                [text(format!("{size}{each} "), ink), text(name, Ink::Faint)].concat(),
                text(format!("{size}{each}"), ink),
                text(size, ink),
            ];
            self.picture.label(room, first_fitting(wordings, room.width));
            rest = split_top(rest, u16::from(!is_beside)).1;
        }
        rest
    }
}
