//! What the cells of one column of a spreadsheet have in common.

use super::dates::Dates;
use super::numbers::{self, NumberStyle};
use crate::data::time;

/// What people and spreadsheets write where a number or a date is missing.
const NO_VALUE: [&str; 14] = [
    "n/a", "na", "n.a.", "null", "none", "-", "--", "?", "#n/a", "#div/0!", "#value!", "#ref!",
    "#num!", "#name?",
];

/// A column, as far as it has been read.
#[derive(Clone, Default)]
pub(super) struct SheetColumn {
    pub spelling: NumberStyle,
    pub dates: Dates,
    /// Whether any cell says that its value is missing, and whether any other is not an ISO date.
    pub has_gaps: bool,
    has_other_than_times: bool,
}

pub(super) fn says_no_value(cell: &str) -> bool {
    !cell.starts_with(|first: char| first.is_ascii_digit())
        && NO_VALUE.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

impl SheetColumn {
    pub fn see(&mut self, cell: &str) {
        if says_no_value(cell) {
            self.has_gaps = true;
            return;
        }
        self.spelling.see(cell);
        self.dates.see(cell);
        if !self.has_other_than_times && !cell.is_empty() {
            self.has_other_than_times = time::parse_timestamp(cell).is_none();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.spelling.is_empty() && !self.has_gaps
    }

    /// Whether a cell such as `n/a` stands for NULL. In a column of words it is a word.
    pub fn has_nulls_in_words(&self) -> bool {
        let holds_times = !self.spelling.is_empty() && !self.has_other_than_times;
        self.has_gaps && (self.spelling.holds_numbers() || self.dates.are_dates() || holds_times)
    }
}

/// Whether the first row has no number, and a word above a column that is all numbers below it.
pub(super) fn looks_like_units(first: &[String], below: &[SheetColumn]) -> bool {
    let is_word = |cell: &String| !cell.is_empty() && !says_no_value(cell);
    let mut cells = first.iter().zip(below);
    !first.iter().any(|cell| numbers::is_number(cell))
        && cells.any(|(cell, column)| is_word(cell) && column.spelling.holds_numbers())
}
