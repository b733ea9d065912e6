//! Gives each distinct key of an aggregate a number, in the order that the keys are first seen.
//!
//! Small whole numbers index an array. Every other key goes through a hash table, but text that is
//! held as a dictionary does so only once for each combination of words.

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::data::{Batch, Column, Combinations, Key, Keys};
use crate::error::Result;
use crate::limits::Budget;

const NO_GROUP: u32 = u32::MAX;
/// The array may have this many slots for each group or row in hand, and no more than the most.
const SLOTS_FOR_A_ROW: usize = 256;
const MOST_SLOTS: usize = 1 << 23;

/// The groups of one task.
#[derive(Default)]
pub(super) struct Groups {
    /// The group of each whole number from 0, as far as they have been seen.
    by_number: Vec<u32>,
    table: HashTable<Entry>,
    hasher: DefaultHashBuilder,
    tails: Tails,
    /// The group of a NULL, where `Keys` does not tell one from a value.
    null_group: Option<u32>,
    pub count: u32,
    /// The first row of each group.
    pub keys: Vec<Batch>,
}

/// A key in the hash table.
struct Entry {
    head: [u64; 2],
    group: u32,
    /// Kept so that the table can grow without a look at the key's tail.
    hash: u32,
}

/// The table needs a hash that varies in both its highest and its lowest bits.
#[inline]
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// The rest of each group's key, end to end. Groups whose keys all fit in their heads take no room.
#[derive(Default)]
struct Tails {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Tails {
    #[inline]
    fn key(&self, entry: &Entry) -> Key<'_> {
        let group = entry.group as usize;
        let start = || group.checked_sub(1).map_or(0, |before| self.ends[before]);
        let tail = self.ends.get(group).map_or(&[][..], |end| &self.bytes[start()..*end]);
        Key { head: entry.head, tail }
    }

    fn push(&mut self, group: u32, tail: &[u8]) {
        if !tail.is_empty() {
            self.ends.resize(group as usize, self.bytes.len());
            self.bytes.extend(tail);
            self.ends.push(self.bytes.len());
        }
    }
}

impl Groups {
    /// The group of each row. A key that is new starts a group.
    pub fn assign(
        &mut self,
        columns: Vec<Column>,
        len: usize,
        budget: &Budget,
    ) -> Result<Vec<u32>> {
        if let Some(Combinations { first_rows, mut of_row }) = Combinations::find(&columns) {
            let distinct = Batch::new(columns, len).take(&first_rows)?;
            let numbers = self.assign(distinct.columns, distinct.len, budget)?;
            for place in &mut of_row {
                *place = numbers[*place as usize];
            }
            return Ok(of_row);
        }
        let keys = Keys::for_matching(&columns)?;
        let integers = keys.integers();
        if let Some(integers) = integers.filter(|_| self.table.is_empty()) {
            self.widen_array(integers);
        }
        let mut numbers = self.find_known(&keys);
        if !self.table.is_empty() {
            // The table doubles, so its next size may be far more than has been charged for.
            let unknown = numbers.iter().filter(|number| **number == NO_GROUP).count();
            self.table
                .try_reserve(unknown.min(self.table.len()), |entry| widened(entry.hash))
                .map_err(|_| budget.exhausted())?;
        }
        let has_plain_nulls = keys.has_nulls() && !keys.encodes_nulls();
        let mut first_rows = Vec::new();
        for (row, number) in numbers.iter_mut().enumerate() {
            if has_plain_nulls && keys.has_null(row) {
                *number = *self.null_group.get_or_insert(self.count);
            } else if *number != NO_GROUP {
                continue;
            } else if let Some(slot) =
                integers.and_then(|ints| self.by_number.get_mut(ints[row] as usize))
            {
                *slot = self.count.min(*slot);
                *number = *slot;
            } else {
                *number = self.find_or_add(keys.get(row));
            }
            if *number == self.count {
                self.count += 1;
                first_rows.push(row as u32);
            }
        }
        self.keys.push(Batch::new(columns, len).take(&first_rows.into())?);
        Ok(numbers)
    }

    /// The array must not grow over a key that is in the table, so this is only for an empty table.
    fn widen_array(&mut self, integers: &[i64]) {
        let largest = integers.iter().copied().max().unwrap_or(0).max(0) as usize;
        let room = MOST_SLOTS.min(SLOTS_FOR_A_ROW * (self.count as usize + integers.len()));
        if (self.by_number.len()..room).contains(&largest) {
            self.by_number.resize(largest + 1, NO_GROUP);
        }
    }

    /// Looking up all the known keys first lets the processor wait for many cache misses at once.
    fn find_known(&self, keys: &Keys) -> Vec<u32> {
        let in_table = |row: usize| {
            let key = keys.get(row);
            let hash = key.hash(&self.hasher) as u32;
            let is_same = |entry: &Entry| entry.hash == hash && self.tails.key(entry) == key;
            self.table.find(widened(hash), is_same).map_or(NO_GROUP, |entry| entry.group)
        };
        let mut numbers = vec![NO_GROUP; keys.len()];
        if let Some(integers) = keys.integers() {
            for (row, (number, integer)) in numbers.iter_mut().zip(integers).enumerate() {
                *number =
                    self.by_number.get(*integer as usize).copied().unwrap_or_else(|| in_table(row));
            }
        } else {
            for (row, number) in numbers.iter_mut().enumerate() {
                *number = in_table(row);
            }
        }
        numbers
    }

    /// A new key gets the number `count`.
    fn find_or_add(&mut self, key: Key) -> u32 {
        let hash = key.hash(&self.hasher) as u32;
        let is_same = |entry: &Entry| entry.hash == hash && self.tails.key(entry) == key;
        let entry = self.table.entry(widened(hash), is_same, |entry| widened(entry.hash));
        let number = entry.or_insert(Entry { head: key.head, group: self.count, hash }).get().group;
        if number == self.count {
            self.tails.push(number, key.tail);
        }
        number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_keeps_its_number_whether_it_is_in_the_array_or_the_table() {
        let mut groups = Groups::default();
        let mut assign = |keys: Vec<i64>| {
            let len = keys.len();
            groups.assign(vec![Column::ints(keys)], len, &Budget::default()).unwrap()
        };
        assert_eq!(assign(vec![5, 2, 5]), [0, 1, 0]);
        assert_eq!(assign(vec![9, -1, 2, i64::MAX]), [2, 3, 1, 4]);
        assert_eq!(assign(vec![9, 12, -1, 5]), [2, 5, 3, 0]);
    }
}
