//! One way of taking a lesson: in a language, on its tables as written or with fresh data.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::data::Value;
use crate::script::{Collected, Language};

/// The language and the data that a lesson is shown with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    pub language: Language,
    /// 0 is the tables as they were written.
    pub seed: u64,
}

impl Variant {
    /// A named generator, so that a seed gives the same rows in every release.
    pub(crate) fn random(self) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.seed)
    }
}

/// A lesson's table, and how it changes in fresh data.
#[derive(Clone, Debug)]
pub(crate) struct LessonTable {
    pub name: String,
    pub written: Collected,
    /// The columns whose values are drawn again for fresh data.
    pub varied: Vec<usize>,
    pub loses_rows: bool,
}

impl LessonTable {
    pub fn is_unique(&self, column: usize) -> bool {
        let mut seen = std::collections::HashSet::new();
        self.written.rows.iter().all(|row| !row[column].is_null() && seen.insert(&row[column]))
    }

    /// Drawing from a column's own values keeps its character: a hot key stays hot, and a rare one may go missing.
    pub fn with_fresh_data(&self, random: &mut Xoshiro256PlusPlus) -> Collected {
        let mut table = self.written.clone();
        let count = self.written.rows.len() as u32;
        table.rows.shuffle(random);
        if self.loses_rows {
            table.rows.truncate(random.random_range((2 * count).div_ceil(3)..=count) as usize);
        }
        for &column in &self.varied {
            let values: Vec<_> = self.written.rows.iter().map(|row| &row[column]).collect();
            if self.is_unique(column) {
                let mut values = values;
                values.shuffle(random);
                for (row, value) in table.rows.iter_mut().zip(values) {
                    row[column] = value.clone();
                }
                continue;
            }
            let commonest = values
                .iter()
                .rev()
                .max_by_key(|value| values.iter().filter(|other| other == value).count());
            // A column of nothing but NULL would have no type.
            let certain = [
                commonest,
                values.iter().find(|value| {
                    commonest.is_some_and(|commonest| commonest.is_null()) && !value.is_null()
                }),
            ];
            for (index, row) in table.rows.iter_mut().enumerate() {
                let drawn = certain.get(index).copied().flatten().or_else(|| values.choose(random));
                row[column] = drawn.map_or(Value::Null, |value| (*value).clone());
            }
        }
        table.rows.shuffle(random);
        table
    }
}
