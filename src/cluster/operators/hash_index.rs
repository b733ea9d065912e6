//! Finds the newest held row with each key, for a hash join.

use crate::data::{Column, Keys};
use crate::error::Result;
use arrow_buffer::BooleanBuffer;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::build_side::NO_ROW;

/// The first row to try for each key.
pub(super) enum HashIndex {
    /// For whole numbers that lie close together: a slot for each, from the least on.
    Dense {
        least: i64,
        firsts: Vec<u32>,
    },
    Table(Box<KeyTable>),
}

/// A hash table, for keys of any kind.
pub(super) struct KeyTable {
    keys: Keys,
    /// Each key's tag and its first row.
    firsts: HashTable<(u64, u32)>,
    hasher: DefaultHashBuilder,
    bits: Option<KeyBits>,
}

/// A bit for each integer from the least key on. It is small enough to stay in the processor's
/// cache, and turns most keys away before the hash table is touched.
struct KeyBits {
    least: i64,
    words: Vec<u64>,
}

impl KeyBits {
    const BITS_FOR_A_ROW: u64 = 4096;
    const MOST_BITS: u64 = 1 << 25;

    /// Missing if the keys are too far apart.
    fn new(keys: impl Iterator<Item = i64>, rows: usize, least: i64, most: i64) -> Option<Self> {
        let span = most.abs_diff(least);
        if span > Self::MOST_BITS.min(Self::BITS_FOR_A_ROW * rows as u64) {
            return None;
        }
        let mut words = vec![0; (span / 64 + 1) as usize];
        for place in keys.map(|key| key.abs_diff(least)) {
            words[(place / 64) as usize] |= 1 << (place % 64);
        }
        Some(Self { least, words })
    }

    #[inline]
    fn contains(&self, key: i64) -> bool {
        let place = key.wrapping_sub(self.least) as u64;
        self.words.get((place / 64) as usize).is_some_and(|word| word >> (place % 64) & 1 == 1)
    }
}

/// The rows whose keys have no NULL.
fn known_rows(keys: &Keys) -> impl Iterator<Item = usize> {
    (0..keys.len()).filter(|&row| !keys.has_null(row))
}

impl HashIndex {
    /// Sets `next`, for each row, to the row before it that has the same key.
    pub fn new(key_columns: &[Column], next: &mut [u32]) -> Result<Self> {
        const MOST_SLOTS_PER_ROW: u64 = 6;
        let keys = Keys::for_matching(key_columns)?;
        let mut bits = None;
        if let Some(ints) = keys.integers()
            && let Some((least, most)) = key_columns[0].int_range()
        {
            if most.abs_diff(least) / MOST_SLOTS_PER_ROW < ints.len() as u64 {
                let mut firsts = vec![NO_ROW; most.abs_diff(least) as usize + 1];
                for row in known_rows(&keys) {
                    let first = &mut firsts[ints[row].abs_diff(least) as usize];
                    next[row] = std::mem::replace(first, row as u32);
                }
                return Ok(Self::Dense { least, firsts });
            }
            bits = KeyBits::new(known_rows(&keys).map(|row| ints[row]), ints.len(), least, most);
        }
        Ok(Self::Table(Box::new(KeyTable::new(keys, bits, next))))
    }

    /// The first row for each of the `wanted` keys, or `NO_ROW`.
    pub fn look_up(&self, wanted: &Keys) -> Vec<u32> {
        let mut found = match (self, wanted.integers()) {
            (Self::Dense { least, firsts }, Some(ints)) => {
                let slot = |int: &i64| firsts.get(int.wrapping_sub(*least) as usize);
                ints.iter().map(|int| slot(int).copied().unwrap_or(NO_ROW)).collect()
            }
            (Self::Dense { .. }, None) => vec![NO_ROW; wanted.len()],
            (Self::Table(table), _) => table.look_up(wanted),
        };
        if wanted.has_nulls() {
            for row in (0..wanted.len()).filter(|row| wanted.has_null(*row)) {
                found[row] = NO_ROW;
            }
        }
        found
    }
}

/// A key's hash, and its tag: a whole number itself, and the hash of any other key.
#[inline]
fn hash_and_tag(keys: &Keys, row: usize, hasher: &DefaultHashBuilder) -> (u64, u64) {
    let hash = keys.get(row).hash(hasher);
    (hash, keys.integers().map_or(hash, |ints| ints[row] as u64))
}

impl KeyTable {
    fn new(keys: Keys, bits: Option<KeyBits>, next: &mut [u32]) -> Self {
        let hasher = DefaultHashBuilder::default();
        let mut firsts = HashTable::<(u64, u32)>::with_capacity(keys.len());
        for row in known_rows(&keys) {
            let (hash, tag) = hash_and_tag(&keys, row, &hasher);
            let is_same = |&(other_tag, other): &(u64, u32)| {
                other_tag == tag && keys.get(row) == keys.get(other as usize)
            };
            let rehash = |&(_, other): &(u64, u32)| keys.get(other as usize).hash(&hasher);
            let (_, first) =
                firsts.entry(hash, is_same, rehash).or_insert((tag, NO_ROW)).into_mut();
            next[row] = std::mem::replace(first, row as u32);
        }
        Self { keys, firsts, hasher, bits }
    }

    /// All rows are found by their tags before any keys are compared, so that the processor can
    /// wait for many cache misses at once.
    fn look_up(&self, wanted: &Keys) -> Vec<u32> {
        let candidates = match self.bits.as_ref().zip(wanted.integers()) {
            Some((bits, ints)) => {
                BooleanBuffer::collect_bool(ints.len(), |row| bits.contains(ints[row]))
            }
            None => BooleanBuffer::new_set(wanted.len()),
        };
        let mut found = vec![NO_ROW; wanted.len()];
        for row in candidates.set_indices() {
            found[row] = self.find(wanted, row, |_| true);
        }
        if wanted.integers().is_none() {
            for (row, first) in found.iter_mut().enumerate() {
                let has_key = |held: u32| self.keys.get(held as usize) == wanted.get(row);
                if *first != NO_ROW && !has_key(*first) {
                    *first = self.find(wanted, row, has_key);
                }
            }
        }
        found
    }

    /// The first row of a key that has the wanted key's tag and `is_right`.
    #[inline]
    fn find(&self, wanted: &Keys, row: usize, is_right: impl Fn(u32) -> bool) -> u32 {
        let (hash, tag) = hash_and_tag(wanted, row, &self.hasher);
        let entry = self.firsts.find(hash, |&(other_tag, held)| other_tag == tag && is_right(held));
        entry.map_or(NO_ROW, |(_, held)| *held)
    }
}
