//! Text with few different values, held as a Parquet file holds it: a short list of words, and a
//! code for each row that points into the list.
//!
//! Filters, tests and grouping can work on the codes. The rows are spelt out only when some other
//! work needs them, and by then a filter has often dropped most of them.

use std::sync::OnceLock;

use arrow_array::{Array, ArrayRef, LargeStringArray, UInt32Array};

use super::Column;

/// Longer words are spelt out at once, so that the longest is a fair guess at a row's memory.
const LONGEST_WORD: usize = 64;

/// A column of text with no NULLs, as codes into a list of words.
#[derive(Debug)]
pub struct Dictionary {
    words: LargeStringArray,
    longest_word: usize,
    pub codes: UInt32Array,
    spelt_out: OnceLock<ArrayRef>,
}

impl Dictionary {
    /// Missing if there is a NULL, a long word, or a code with no word.
    pub(super) fn new(words: &LargeStringArray, codes: &UInt32Array) -> Option<Self> {
        let longest_word = words.offsets().lengths().max()?;
        let highest_code = codes.values().iter().copied().fold(0, u32::max);
        let is_plain = words.null_count() == 0 && codes.null_count() == 0;
        (is_plain && longest_word <= LONGEST_WORD && (highest_code as usize) < words.len()).then(
            || {
                let words = words.clone();
                Self { words, longest_word, codes: codes.clone(), spelt_out: OnceLock::new() }
            },
        )
    }

    /// Other rows with the same words. `codes` must be picked from this column's.
    pub(super) fn with_codes(&self, codes: UInt32Array) -> Self {
        let words = self.words.clone();
        Self { words, longest_word: self.longest_word, codes, spelt_out: OnceLock::new() }
    }

    pub fn words(&self) -> Column {
        Column::new(self.words.clone())
    }

    pub(super) fn word_at(&self, row: usize) -> &str {
        self.words.value(self.codes.value(row) as usize)
    }

    pub(super) fn spelt_out(&self) -> &ArrayRef {
        self.spelt_out.get_or_init(|| {
            arrow_select::take::take(&self.words, &self.codes, None).expect("each code has a word")
        })
    }

    /// The most memory that so many rows can take, once they are spelt out.
    pub(super) fn memory(&self, rows: usize) -> usize {
        rows * (size_of::<i64>() + self.longest_word)
    }

    /// The sum, over the rows, of a measure of each word's length.
    pub(super) fn total(&self, measure: impl Fn(usize) -> usize) -> usize {
        let measures: Vec<_> = self.words.offsets().lengths().map(measure).collect();
        if measures.iter().all(|other| *other == measures[0]) {
            return measures[0] * self.codes.len();
        }
        self.codes.values().iter().map(|code| measures[*code as usize]).sum()
    }
}

/// The different rows of some columns, found by their codes alone.
pub struct Combinations {
    /// The first row with each combination of codes.
    pub first_rows: UInt32Array,
    /// For each row, the place of its combination in `first_rows`.
    pub of_row: Vec<u32>,
}

impl Combinations {
    /// Missing unless all the columns are dictionaries, with fewer combinations than rows.
    pub fn find(columns: &[Column]) -> Option<Self> {
        const UNSEEN: u32 = u32::MAX;
        let rows = columns.first()?.len();
        let dictionaries: Vec<_> = columns.iter().map(Column::dictionary).collect::<Option<_>>()?;
        let possible = dictionaries
            .iter()
            .try_fold(1_usize, |count, dictionary| count.checked_mul(dictionary.words.len()))
            .filter(|count| *count < rows)?;

        // A row's codes are the digits of one number.
        let mut of_row = vec![0; rows];
        for dictionary in dictionaries {
            let base = dictionary.words.len() as u32;
            for (number, code) in of_row.iter_mut().zip(dictionary.codes.values()) {
                *number = *number * base + code;
            }
        }
        let mut places = vec![UNSEEN; possible];
        let mut first_rows = Vec::new();
        for (row, number) in (0..).zip(&mut of_row) {
            let place = &mut places[*number as usize];
            if *place == UNSEEN {
                *place = first_rows.len() as u32;
                first_rows.push(row);
            }
            *number = *place;
        }
        Some(Self { first_rows: first_rows.into(), of_row })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Value;

    fn coded(codes: Vec<Option<u32>>) -> Column {
        Column::of_words(&vec!["air", "rail"].into(), &codes.into()).unwrap()
    }

    #[test]
    fn rows_keep_their_words_when_they_are_picked_or_null() {
        let column = coded(vec![Some(1), Some(0), Some(1)]);
        assert!(column.slice(1, 2).dictionary().is_some());
        let picked = column.take(&vec![Some(2), None, Some(1)].into()).unwrap();
        assert_eq!(picked.values().collect::<Vec<_>>(), ["rail".into(), Value::Null, "air".into()]);
        assert_eq!(coded(vec![None, Some(0)]).get(0), Value::Null);
    }

    #[test]
    fn combinations_are_numbered_as_they_first_appear() {
        let columns = [[1, 1, 0, 1, 0], [0, 1, 0, 0, 0]].map(|codes| coded(codes.map(Some).into()));
        let found = Combinations::find(&columns).unwrap();
        assert_eq!(found.first_rows.values(), &[0, 1, 2]);
        assert_eq!(found.of_row, [0, 1, 2, 0, 2]);
    }
}
