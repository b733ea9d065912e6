//! Rows as ordinary tables: a lesson's inputs, and the result as it fills.

mod fitting;

use std::collections::HashMap;

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;

use self::fitting::{FittedColumns, Headings};
use crate::data::Value;
use crate::script::Collected;
use crate::timeline::{Frame, JoinPlay, Timeline};
use crate::trace::Rows;
use crate::tui::drawing::canvas::{Canvas, Piece, shorten, split_left, split_top, width};
use crate::tui::drawing::theme::Colour;

/// The rows of a table that can be scrolled through.
const MOST_ROWS: usize = 500;
/// The result's pane shows only the start of a result with more rows than this.
const MOST_SHOWN: u64 = 40;
/// What a table's box adds to its width, and to its height.
const BORDERS: u16 = 2;

/// A table as text, ready to draw.
pub struct TextTable {
    pub name: String,
    pub note: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    pub fn new(name: &str, table: &Collected) -> Self {
        let row = |row: &Vec<Value>| {
            row.iter().zip(&table.fields).map(|(value, field)| value.text(&field.ty)).collect()
        };
        Self {
            name: name.to_owned(),
            note: Rows(table.rows.len() as u64).to_string(),
            header: table.fields.iter().map(|field| field.name.clone()).collect(),
            rows: table.rows.iter().take(MOST_ROWS).map(row).collect(),
        }
    }

    /// One whose rows would give an answer away.
    pub fn hidden(name: &str) -> Self {
        let rows = ["you answer"].map(|words| vec![words.to_owned()]).to_vec();
        Self {
            name: name.to_owned(),
            note: String::new(),
            header: vec!["hidden until".to_owned()],
            rows,
        }
    }

    fn box_width(&self, headings: Headings) -> u16 {
        (fitting::whole_width(self, headings) + BORDERS).max(width(&self.name) + 4)
    }

    fn box_height(&self, headings: Headings) -> u16 {
        self.rows.len() as u16 + headings.lines() + BORDERS
    }
}

/// The names of the columns that the run's last join goes by.
fn key_names(timeline: &Timeline) -> Vec<&str> {
    let has_keys = timeline.joins.last().is_none_or(JoinPlay::has_keys);
    let inputs =
        timeline.trace.last_join().filter(|_| has_keys).into_iter().flat_map(|join| &join.inputs);
    inputs
        .flat_map(|input| input.key_columns.iter().map(|at| input.columns[*at].as_str()))
        .collect()
}

fn line(cells: &[String], fit: &FittedColumns, style: impl Fn(usize, &str) -> Style) -> Vec<Piece> {
    let cell = |(place, &(column, room)): (usize, &(usize, u16))| {
        let text = shorten(&cells[column], room);
        let gap = " ".repeat(if place == 0 { 0 } else { fit.gap.into() });
        let padding = " ".repeat(room.saturating_sub(width(&text)).into());
        (format!("{gap}{text}{padding}"), style(column, &cells[column]))
    };
    fit.columns.iter().enumerate().map(cell).collect()
}

/// Draws `shown`, which are some of the table's rows, from the `first` of them.
fn draw_table(
    canvas: &mut Canvas,
    area: Rect,
    table: &TextTable,
    shown: &[Vec<String>],
    timeline: &Timeline,
    first: usize,
) {
    let theme = canvas.theme;
    let keys = key_names(timeline);
    let is_key = |column: usize| keys.contains(&table.header[column].as_str());
    let margin = u16::from(table.box_width(Headings::OneLine) + 2 <= area.width);
    let inside = area.inner(ratatui::layout::Margin::new(1 + margin, 1));
    let fit = FittedColumns::new(table, inside.width, is_key);
    let note = match table.header.len() - fit.columns.len() {
        0 => table.note.clone(),
        left_out => format!("+{}", crate::words::count(left_out as u64, "column")),
    };
    canvas.pane(area, &table.name, &note);
    let (top, body) = split_top(inside, fit.headings.lines());
    let headings = fit.headings.of(&table.header);
    canvas.lines(
        top,
        &headings.iter().map(|names| line(names, &fit, |_, _| theme.soft())).collect::<Vec<_>>(),
        0,
    );
    // A key has the colour of its cards.
    let style = |column: usize, text: &str| match timeline.keys.get(text).filter(|_| is_key(column))
    {
        Some(number) => theme.coloured(Colour::of_key(*number)).bold(),
        None if text == "NULL" => theme.faint(),
        None => theme.text(),
    };
    canvas.lines(body, &shown.iter().map(|row| line(row, &fit, style)).collect::<Vec<_>>(), first);
}

/// The height of the result's pane when it shows every row that the trace has.
pub fn result_height(timeline: &Timeline) -> u16 {
    timeline.trace.counted().result_rows().0.min(MOST_SHOWN) as u16
        + Headings::TwoLines.lines()
        + BORDERS
}

/// The result rows that exist so far, newest last.
pub fn draw_result(canvas: &mut Canvas, area: Rect, frame: Frame) {
    let trace = frame.timeline.trace.counted();
    let traced =
        trace.result().filter(|_| trace.head.is_empty()).into_iter().flat_map(|root| root.rows());
    let traced: Vec<_> = traced.map(|(_, row)| row).take(MOST_ROWS).collect();
    let rows = traced.iter().map(|row| row.cells.to_vec()).chain(trace.head.iter().cloned());
    let mut table = TextTable {
        name: if frame.timeline.trace.is_scaled() { "Sample result" } else { "Result" }.to_owned(),
        note: trace.result_rows().to_string(),
        header: trace.columns.clone(),
        rows: rows.collect(),
    };
    if frame.is_last_beat() && frame.is_finished() {
        if trace.result_rows().0 > MOST_SHOWN {
            let room = area.height.saturating_sub(Headings::TwoLines.lines() + BORDERS);
            table.rows.truncate(room.into());
            table.note = format!("{} of {}", table.rows.len(), table.note);
        }
        return draw_table(canvas, area, &table, &table.rows, frame.timeline, 0);
    }
    let cells: HashMap<_, _> = traced.iter().map(|row| (row.id, &row.cells)).collect();
    let made = frame.result_cards().into_iter().filter_map(|card| cells.get(&card.row));
    let made: Vec<_> = made.map(|cells| cells.to_vec()).collect();
    table.note = Rows(made.len() as u64).to_string();
    draw_table(canvas, area, &table, &made, frame.timeline, usize::MAX);
}

/// The bands of tables that go side by side, from the top. Headings take two lines if that saves a band.
fn bands(tables: &[TextTable], room: u16) -> (Vec<&[TextTable]>, Headings) {
    let with = |headings: Headings| {
        let mut bands = Vec::new();
        let mut rest = tables;
        while !rest.is_empty() {
            let needs = |count: usize| {
                rest[..count].iter().map(|table| u32::from(table.box_width(headings))).sum::<u32>()
            };
            let count = (2..=rest.len()).take_while(|count| needs(*count) <= room.into()).last();
            let band;
            (band, rest) = rest.split_at(count.unwrap_or(1));
            bands.push(band);
        }
        (bands, headings)
    };
    std::cmp::min_by_key(with(Headings::OneLine), with(Headings::TwoLines), |(bands, _)| {
        bands.len()
    })
}

fn band_height(band: &[TextTable], headings: Headings) -> u16 {
    band.iter().map(|table| table.box_height(headings)).max().unwrap_or(0)
}

/// The height at which no table needs scrolling.
pub fn height(tables: &[TextTable], room: u16) -> u16 {
    let (bands, headings) = bands(tables, room);
    bands.iter().map(|band| band_height(band, headings)).fold(0, u16::saturating_add)
}

/// Tables side by side, and under each other where that would cut their cells.
pub fn draw_all(
    canvas: &mut Canvas,
    area: Rect,
    tables: &[TextTable],
    timeline: &Timeline,
    scroll: usize,
) {
    let (bands, headings) = bands(tables, area.width);
    let wanted: Vec<_> = bands.iter().map(|band| band_height(band, headings)).collect();
    // Short shelves keep their height, and the others share the rest.
    let height_at = |most: u16| wanted.iter().map(move |height| (*height).min(most));
    let most = (1..=area.height)
        .rev()
        .find(|most| height_at(*most).sum::<u16>() <= area.height)
        .unwrap_or(1);
    let mut heights: Vec<_> = height_at(most).map(Constraint::Length).collect();
    if let Some(last) = heights.last_mut() {
        *last = Constraint::Fill(1);
    }
    for (band, &band_area) in bands.iter().zip(Layout::vertical(heights).split(area).iter()) {
        let mut widths: Vec<_> = band.iter().map(|table| table.box_width(headings)).collect();
        let mut spare = area.width.saturating_sub(widths.iter().sum());
        for (table, width) in band.iter().zip(&mut widths) {
            let for_headings = table.box_width(Headings::OneLine) - *width;
            if for_headings <= spare {
                *width += for_headings;
                spare -= for_headings;
            }
        }
        let mut rest = band_area;
        for (index, (table, width)) in band.iter().zip(widths).enumerate() {
            let extra = spare / (band.len() - index) as u16;
            spare -= extra;
            let table_area;
            (table_area, rest) = split_left(rest, width + extra);
            draw_table(canvas, table_area, table, &table.rows, timeline, scroll);
        }
    }
}
