//! The data that a code answer is tried on, which the student has not seen.
//!
//! A deal reorders and redraws a lesson's rows. That alone would let through an answer that types a
//! lookup out, or that adds `distinct`. So some deals also get other values, or more rows.

use std::collections::HashSet;

use crate::course::{LessonStep, Question, Variant};
use crate::data::Value;
use crate::error::{Error, Result};
use crate::script::Collected;

/// What is added to every number of a renamed deal, and to the keys of a copied row.
const RENAMING_STEP: i64 = 100;
const COPYING_STEP: i64 = 1_000;
/// A larger number is left alone, so that it still fits its type.
const LARGEST_MOVED: u64 = 1 << 30;

/// Each table's name and rows.
pub(super) type Tables = Vec<(String, Collected)>;

/// One set of unseen tables.
#[derive(Clone, Copy)]
pub(super) struct Deal {
    pub seed: u64,
    pub is_renamed: bool,
    pub growth: Growth,
}

/// Which rows are added to a deal.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Growth {
    None,
    /// A copy of each row, with the duplicates and the NULLs that the task allows.
    Allowed,
    /// Every duplicate that the task does not rule out. Only `lint` uses this.
    Wild {
        has_unmatched_rows: bool,
    },
}

/// Seed 0 is the tables as written, which hold the traps that the author meant.
pub(super) const DEALS: [Deal; 5] = [
    Deal { seed: 0, is_renamed: false, growth: Growth::None },
    Deal { seed: 1001, is_renamed: false, growth: Growth::None },
    Deal { seed: 1002, is_renamed: true, growth: Growth::None },
    Deal { seed: 1003, is_renamed: false, growth: Growth::Allowed },
    Deal { seed: 0, is_renamed: true, growth: Growth::Allowed },
];

impl Deal {
    pub fn is_plain(self) -> bool {
        !self.is_renamed && self.growth == Growth::None
    }

    pub fn tables(self, place: &LessonStep, question: &Question) -> Result<Tables> {
        let written = place.lesson.tables(Variant::default())?;
        check_columns(question, &written)?;
        let mut tables = place.lesson.tables(Variant { seed: self.seed, ..Variant::default() })?;
        if self.growth != Growth::None {
            let rules = Rules {
                written: &written,
                varied: &place.lesson.vary,
                question,
                growth: self.growth,
            };
            for (index, (_, table)) in tables.iter_mut().enumerate() {
                rules.grow(index, table);
            }
        }
        if self.is_renamed {
            let solutions = place.step().solution.iter().map(|block| block.code.as_str());
            let task = solutions.fold(question.ask.clone(), |task, code| task + "\n" + code);
            for value in tables.iter_mut().flat_map(|(_, table)| &mut table.rows).flatten() {
                *value = renamed(value, &task);
            }
        }
        Ok(tables)
    }
}

fn check_columns(question: &Question, tables: &Tables) -> Result<()> {
    let exists = |entry: &&String| {
        let has_it = |(name, table): &(String, Collected)| {
            table.fields.iter().any(|field| **entry == format!("{name}.{}", field.name))
        };
        tables.iter().any(has_it)
    };
    let mut named = question.unique.iter().chain(&question.repeats).chain(&question.nulls);
    match named.find(|entry| !exists(entry)) {
        Some(entry) => {
            Err(Error::file(format!("there is no column `{entry}`"))
                .help("write it as table.column"))
        }
        None => Ok(()),
    }
}

/// What the task and the tables as written allow.
struct Rules<'a> {
    written: &'a Tables,
    varied: &'a [String],
    question: &'a Question,
    growth: Growth,
}

impl Rules<'_> {
    fn is_listed(&self, list: &[String], table: usize, column: usize) -> bool {
        let (name, rows) = &self.written[table];
        list.contains(&format!("{name}.{}", rows.fields[column].name))
    }

    fn has_no_repeats(&self, table: usize, column: usize) -> bool {
        let mut seen = HashSet::new();
        let values = self.written[table].1.rows.iter().map(|row| &row[column]);
        values.filter(|value| !value.is_null()).all(|value| seen.insert(value))
    }

    /// Whether its rows refer to those of another table, as orders do to customers.
    fn refers(&self, table: usize, column: usize) -> bool {
        self.is_listed(self.varied, table, column) && !self.has_no_repeats(table, column)
    }

    fn is_key(&self, table: usize, column: usize) -> bool {
        let name = &self.written[table].1.fields[column].name;
        let tables_with_it = self
            .written
            .iter()
            .filter(|(_, rows)| rows.fields.iter().any(|field| field.name == *name));
        name.to_lowercase().ends_with("id") || tables_with_it.count() > 1
    }

    /// Whether the copy of a row needs a value of its own in this column.
    fn stays_unique(&self, table: usize, column: usize) -> bool {
        let columns = 0..self.written[table].1.fields.len();
        let is_lookup = self.growth == Growth::Allowed
            && !columns.into_iter().any(|other| self.refers(table, other));
        let is_unique_by_default =
            self.has_no_repeats(table, column) && (is_lookup || self.is_key(table, column));
        self.is_listed(&self.question.unique, table, column)
            || is_unique_by_default && !self.is_listed(&self.question.repeats, table, column)
    }

    fn may_be_null(&self, table: usize, column: usize) -> bool {
        self.is_listed(&self.question.nulls, table, column)
            || self.growth == Growth::Wild { has_unmatched_rows: true }
                && self.refers(table, column)
    }

    fn grow(&self, index: usize, table: &mut Collected) {
        let mut copies = table.rows.clone();
        for column in 0..table.fields.len() {
            if self.stays_unique(index, column) {
                for row in &mut copies {
                    row[column] =
                        moved(&row[column], COPYING_STEP, |text| format!("{}2", rotated(text)));
                }
            }
            if self.may_be_null(index, column) {
                let row = column % copies.len();
                copies[row][column] = Value::Null;
                // A key that may be missing may also match nothing.
                let known =
                    copies.iter_mut().rev().map(|row| &mut row[column]).find(|key| !key.is_null());
                if let Some(key) = known.filter(|_| self.refers(index, column)) {
                    *key = moved(key, -COPYING_STEP, |text| format!("{text}3"));
                }
            }
        }
        table.rows.extend(copies);
    }
}

/// Each letter moves half way around the alphabet, so different texts stay different.
fn rotated(text: &str) -> String {
    const HALF: u8 = 13;
    let rotate = |letter: char| match letter {
        'a'..='m' | 'A'..='M' => char::from(letter as u8 + HALF),
        'n'..='z' | 'N'..='Z' => char::from(letter as u8 - HALF),
        other => other,
    };
    text.chars().map(rotate).collect()
}

/// Numbers keep their order and their distances, so keys still match and ranges still hold.
fn moved(value: &Value, step: i64, other_text: impl Fn(&str) -> String) -> Value {
    let add =
        |number: i64| if number.unsigned_abs() < LARGEST_MOVED { number + step } else { number };
    match value {
        Value::Int(number) => Value::Int(add(*number)),
        Value::Float(number) => Value::Float(number + step as f64),
        Value::Str(text) => {
            text.parse().map_or_else(|_| other_text(text), |number| add(number).to_string()).into()
        }
        Value::Null | Value::Bool(_) | Value::Decimal(_) | Value::List(_) => value.clone(),
    }
}

/// A text that the task or its solution names, such as the town to filter on, stays as it is.
fn renamed(value: &Value, task: &str) -> Value {
    let is_named = |text: &str| {
        task.match_indices(text).any(|(at, _)| {
            !task[..at].ends_with(char::is_alphanumeric)
                && !task[at + text.len()..].starts_with(char::is_alphanumeric)
        })
    };
    moved(value, RENAMING_STEP, |text| if is_named(text) { text.to_owned() } else { rotated(text) })
}
