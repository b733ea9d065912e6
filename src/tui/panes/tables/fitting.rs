//! Fits a table's columns to a width, so that what is shown can be read.
//!
//! First headings go on two lines, then long texts are cut, and then whole columns are left out,
//! from the right. A column of the join's key is never cut, and is the last to be left out.

use super::TextTable;
use crate::tui::drawing::canvas::width;

const WIDEST_CELL: u16 = 40;
/// A long text is cut to this before any column is left out.
const SHORT_CELL: u16 = 12;
const WIDEST_GAP: u16 = 3;

/// How column names are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Headings {
    OneLine,
    /// Broken after an underscore.
    TwoLines,
}

/// The columns that are shown.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct FittedColumns {
    pub headings: Headings,
    /// Each one's place in the table, and its width.
    pub columns: Vec<(usize, u16)>,
    pub gap: u16,
}

/// A name in two parts that are as even as its underscores allow.
fn halves(name: &str) -> [&str; 2] {
    let breaks = name.match_indices('_').map(|(at, _)| at + 1);
    let best = breaks.min_by_key(|at| (*at).max(name.len() - at)).unwrap_or(name.len());
    name.split_at(best).into()
}

impl Headings {
    pub fn lines(self) -> u16 {
        match self {
            Self::OneLine => 1,
            Self::TwoLines => 2,
        }
    }

    /// The lines of a header.
    pub fn of(self, names: &[String]) -> Vec<Vec<String>> {
        let half = |which: usize| names.iter().map(|name| halves(name)[which].to_owned()).collect();
        match self {
            Self::OneLine => vec![names.to_vec()],
            Self::TwoLines => vec![half(0), half(1)],
        }
    }
}

fn column_widths(table: &TextTable, headings: Headings) -> Vec<(usize, u16)> {
    let header = headings.of(&table.header);
    let widest =
        |column: usize| header.iter().chain(&table.rows).map(|line| width(&line[column])).max();
    (0..table.header.len())
        .map(|column| (column, widest(column).unwrap_or(0).min(WIDEST_CELL)))
        .collect()
}

fn total(columns: &[(usize, u16)]) -> u16 {
    columns.iter().map(|(_, width)| width + 1).fold(0, u16::saturating_add).saturating_sub(1)
}

/// The width at which nothing is cut.
pub(super) fn whole_width(table: &TextTable, headings: Headings) -> u16 {
    const WIDEST_TABLE: u16 = 1000;
    total(&column_widths(table, headings)).min(WIDEST_TABLE)
}

impl FittedColumns {
    pub fn new(table: &TextTable, room: u16, is_key: impl Fn(usize) -> bool) -> Self {
        let on_one_line = whole_width(table, Headings::OneLine);
        let gains_by_two =
            on_one_line > room && whole_width(table, Headings::TwoLines) < on_one_line;
        let headings = if gains_by_two { Headings::TwoLines } else { Headings::OneLine };
        let mut columns = column_widths(table, headings);
        for place in (0..columns.len()).rev().filter(|place| !is_key(*place)) {
            let excess = total(&columns).saturating_sub(room);
            let width = &mut columns[place].1;
            *width = width.saturating_sub(excess).max(SHORT_CELL.min(*width));
        }
        while total(&columns) > room && columns.len() > 1 {
            let last_other = columns.iter().rposition(|(column, _)| !is_key(*column));
            columns.remove(last_other.unwrap_or(columns.len() - 1));
        }
        let spare = room.saturating_sub(total(&columns)) / columns.len().max(1) as u16;
        Self { headings, columns, gap: (1 + spare).min(WIDEST_GAP) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(room: u16) -> FittedColumns {
        let texts = |cells: [&str; 3]| cells.map(str::to_owned).to_vec();
        let table = TextTable {
            name: String::new(),
            note: String::new(),
            header: texts(["remark", "item", "customer_id"]),
            rows: vec![texts(["delivered to a neighbour", "tea", "C-1000000000007"])],
        };
        FittedColumns::new(&table, room, |column| column == 2)
    }

    #[test]
    fn text_is_cut_and_columns_go_before_the_key_loses_a_character() {
        assert_eq!(fit(45).columns, [(0, 24), (1, 4), (2, 15)]);
        assert_eq!(fit(35).columns, [(0, 14), (1, 4), (2, 15)]);
        assert_eq!(fit(30).columns, [(0, 12), (2, 15)]);
        assert_eq!(fit(15).columns, [(2, 15)]);
    }

    #[test]
    fn a_name_breaks_at_its_most_central_underscore() {
        assert_eq!(halves("l_ship_date"), ["l_ship_", "date"]);
        assert_eq!(halves("item"), ["item", ""]);
    }
}
