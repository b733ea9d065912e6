//! How the cells of each column are rewritten: its numbers, its dates and its words for NULL.

use std::borrow::Cow;

use super::columns::{self, SheetColumn};
use super::dates::{self, Order};
use super::numbers;
use crate::error::{Error, Result};

/// How one column's cells become plain CSV.
pub(super) struct CellRule {
    /// Its position in the file.
    pub column: usize,
    has_nulls_in_words: bool,
    date_order: Option<Order>,
    decimal_mark: Option<char>,
}

impl CellRule {
    pub fn changes_nothing(&self) -> bool {
        !self.has_nulls_in_words && self.date_order.is_none() && self.decimal_mark.is_none()
    }

    pub fn apply<'a>(&self, cell: &'a str) -> Cow<'a, str> {
        if self.has_nulls_in_words && columns::says_no_value(cell) {
            return "".into();
        }
        if let Some(date) = self.date_order.and_then(|order| dates::read(cell, order)) {
            return date.to_string().into();
        }
        match self.decimal_mark {
            Some(mark) => numbers::plain(cell, mark).into(),
            None if cell.contains('\r') => cell.replace("\r\n", "\n").into(),
            None => cell.into(),
        }
    }
}

/// A rule for each column. One that could be read in two ways follows the others in its file.
pub(super) fn decide(
    file: &str,
    header: &[String],
    columns: &[SheetColumn],
    delimiter: u8,
) -> Result<Vec<CellRule>> {
    let in_doubt = |index: usize, cell: &str, doubt: &str| {
        Error::file(format!("{file}: `{cell}` in the column `{}` could {doubt}", header[index]))
    };
    let spellings: Vec<_> = columns.iter().map(|column| column.spelling.clone()).collect();
    let marks = numbers::decimal_marks(&spellings, delimiter).map_err(|(index, cell)| {
        in_doubt(index, &cell, "be a fraction or thousands").help(
            "save the file without thousands separators, or with another number of decimal places",
        )
    })?;
    let order_of_file = columns.iter().find_map(|column| column.dates.proven());
    let mut rules = Vec::new();
    for (index, (column, decimal_mark)) in columns.iter().zip(marks).enumerate() {
        let date_order =
            column.dates.order().or(order_of_file).filter(|_| column.dates.are_dates());
        if column.dates.are_dates() && date_order.is_none() {
            let cell = column.dates.doubtful.as_deref().unwrap_or_default();
            return Err(in_doubt(index, cell, "have its day or its month first")
                .help("save the dates as in 2024-01-31"));
        }
        let has_nulls_in_words = column.has_nulls_in_words();
        rules.push(CellRule { column: index, has_nulls_in_words, date_order, decimal_mark });
    }
    Ok(rules)
}
