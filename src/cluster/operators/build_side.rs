//! The side of a join that is held in memory, and how a streamed row finds its candidates there.

use std::cmp::Ordering;

use super::hash_index::HashIndex;
use crate::data::{Batch, Column, DataType, Direction, Keys, unsafe_row};
use crate::error::Result;
use crate::trace::Test;

pub(super) const NO_ROW: u32 = u32::MAX;

/// The rows that a join holds in memory, with an index of their keys.
pub(in crate::cluster) struct BuildSide {
    pub rows: Batch,
    index: Index,
    /// For each row, the one that is tried after it for the same key. Empty if no key has two rows.
    next: Vec<u32>,
}

/// One look for a streamed row's candidates. Rows are given by their places.
pub(super) struct Look {
    pub streamed: usize,
    /// The row under the cursor, or the first that a lookup finds.
    pub held: Option<u32>,
    pub test: Test,
}

enum Index {
    Hashed(HashIndex),
    Sorted(Keys),
    /// Every row is a candidate.
    None,
}

/// The order in which a walk over the slots of Spark's `BytesToBytesMap` would meet rows with these
/// keys.
pub(super) fn in_sparks_table_order(rows: &Batch, types: &[DataType]) -> Result<Vec<u32>> {
    const FIRST_SLOTS: usize = 128;
    let keys = Keys::for_sorting(&rows.columns, &vec![Direction::ASCENDING; types.len()])?;
    let find = |slots: &[(i32, u32)], hash: i32, row: u32| {
        let mut slot = hash as usize & (slots.len() - 1);
        let mut step = 0;
        while let (slot_hash, other) = slots[slot]
            && other != NO_ROW
            && (slot_hash != hash || keys.get(other as usize) != keys.get(row as usize))
        {
            step += 1;
            slot = (slot + step) & (slots.len() - 1);
        }
        slot
    };
    let mut slots = vec![(0, NO_ROW); FIRST_SLOTS];
    let mut next = Vec::new();
    let mut count = 0;
    for (row, values) in (0..).zip(rows.rows()) {
        let hash = unsafe_row::hash_code(&values, types);
        let slot = find(&slots, hash, row);
        next.push(std::mem::replace(&mut slots[slot], (hash, row)).1);
        count += usize::from(next[row as usize] == NO_ROW);
        if 2 * count >= slots.len() {
            let old = std::mem::replace(&mut slots, vec![(0, NO_ROW); 4 * count]);
            for (hash, row) in old.into_iter().filter(|(_, row)| *row != NO_ROW) {
                let slot = find(&slots, hash, row);
                slots[slot] = (hash, row);
            }
        }
    }
    Ok(slots.into_iter().flat_map(|(_, first)| chain(first, &next)).collect())
}

/// Every row is written and only some are counted, so that the loop has no branch to guess.
fn rows_with_candidates(firsts: &[u32], start: usize) -> Vec<u32> {
    let mut rows = vec![0; firsts.len() - start];
    let mut count = 0;
    for (row, first) in (start as u32..).zip(&firsts[start..]) {
        rows[count] = row;
        count += usize::from(*first != NO_ROW);
    }
    rows.truncate(count);
    rows
}

/// The rows of one key.
fn chain(first: u32, next: &[u32]) -> impl Iterator<Item = u32> {
    let is_row = |row: &u32| *row != NO_ROW;
    std::iter::successors(Some(first).filter(is_row), move |row| {
        Some(next[*row as usize]).filter(is_row)
    })
}

/// Moves the cursor over the held keys to each streamed key in turn. Both are sorted.
///
/// The cursor stays on the first of several equal keys, since the next streamed row may want them.
fn merge(
    streamed_keys: &Keys,
    held_keys: &Keys,
    cursor: &mut usize,
    record: impl FnMut(Look),
) -> Vec<u32> {
    // The same loop is compiled twice, so that whole numbers are compared with no detour.
    match streamed_keys.integers().zip(held_keys.integers()) {
        Some((streamed, held)) => merge_by(
            streamed_keys,
            held_keys,
            cursor,
            |row, other| streamed[row].cmp(&held[other]),
            record,
        ),
        None => merge_by(
            streamed_keys,
            held_keys,
            cursor,
            |row, other| streamed_keys.compare(row, held_keys, other),
            record,
        ),
    }
}

fn merge_by(
    streamed_keys: &Keys,
    held_keys: &Keys,
    cursor: &mut usize,
    compare: impl Fn(usize, usize) -> Ordering,
    mut record: impl FnMut(Look),
) -> Vec<u32> {
    let held_rows = held_keys.len();
    let mut place = *cursor;
    let mut firsts = vec![NO_ROW; streamed_keys.len()];
    for (streamed, first) in firsts.iter_mut().enumerate() {
        loop {
            let held = (place < held_rows).then_some(place as u32);
            let test = if streamed_keys.has_null(streamed) {
                Test::StreamedKeyIsNull
            } else if held.is_none() {
                Test::HeldRanOut
            } else if held_keys.has_null(place) {
                Test::HeldKeyIsNull
            } else {
                match compare(streamed, place) {
                    Ordering::Less => Test::StreamedIsSmaller,
                    Ordering::Equal => Test::Equal,
                    Ordering::Greater => Test::HeldIsSmaller,
                }
            };
            record(Look { streamed, held, test });
            if test == Test::Equal {
                *first = place as u32;
            }
            if !test.passes_held_row() {
                break;
            }
            place += 1;
        }
    }
    *cursor = place;
    firsts
}

impl BuildSide {
    fn new(rows: Batch, index: Index, mut next: Vec<u32>) -> Self {
        if next.iter().all(|row| *row == NO_ROW) {
            next = Vec::new();
        }
        Self { rows, index, next }
    }

    /// As in Spark, the rows of one key come out newest first.
    pub fn hashed(rows: Batch, key_columns: &[Column]) -> Result<Self> {
        if key_columns.is_empty() {
            return Ok(Self { rows, index: Index::None, next: Vec::new() });
        }
        let mut next = vec![NO_ROW; rows.len];
        let index = HashIndex::new(key_columns, &mut next)?;
        Ok(Self::new(rows, Index::Hashed(index), next))
    }

    pub(super) fn sorted(rows: Batch, key_columns: &[Column]) -> Result<Self> {
        let keys = Keys::for_matching(key_columns)?;
        let integers = keys.integers();
        let mut next = vec![NO_ROW; rows.len];
        for row in 1..rows.len {
            let is_repeated = integers.map_or_else(
                || keys.get(row - 1) == keys.get(row),
                |ints| ints[row - 1] == ints[row],
            );
            next[row - 1] = if is_repeated && !keys.has_null(row) { row as u32 } else { NO_ROW };
        }
        Ok(Self::new(rows, Index::Sorted(keys), next))
    }

    /// The first candidate for each of `len` streamed rows. `cursor` is how far a merge has come.
    ///
    /// All are found before any is used, so that the processor can wait for many cache misses at
    /// once. Each look that this takes is added to `looks`, if that is given.
    pub(super) fn firsts(
        &self,
        probe: Option<&Keys>,
        len: usize,
        cursor: &mut usize,
        looks: Option<&mut Vec<Look>>,
    ) -> Vec<u32> {
        match (probe, &self.index) {
            (Some(probe), Index::Sorted(keys)) => match looks {
                Some(looks) => merge(probe, keys, cursor, |look| looks.push(look)),
                None => merge(probe, keys, cursor, drop),
            },
            (Some(probe), Index::Hashed(index)) => {
                let firsts = index.look_up(probe);
                if let Some(looks) = looks {
                    looks.extend(firsts.iter().enumerate().map(|(streamed, &first)| Look {
                        streamed,
                        held: (first != NO_ROW).then_some(first),
                        test: if probe.has_null(streamed) {
                            Test::StreamedKeyIsNull
                        } else {
                            Test::Lookup
                        },
                    }));
                }
                firsts
            }
            (None, _) | (_, Index::None) => {
                if let Some(looks) = looks {
                    looks.extend((0..len).flat_map(|streamed| self.every_pair(streamed)));
                }
                vec![if self.rows.len == 0 { NO_ROW } else { 0 }; len]
            }
        }
    }

    fn every_pair(&self, streamed: usize) -> Vec<Look> {
        if self.rows.len == 0 {
            return vec![Look { streamed, held: None, test: Test::HeldRanOut }];
        }
        let pair = |held| Look { streamed, held: Some(held), test: Test::Pair };
        (0..self.rows.len as u32).map(pair).collect()
    }

    /// The rows that have the same key as `first`.
    pub(super) fn group(&self, first: u32) -> Vec<u32> {
        if self.next.is_empty() { vec![first] } else { chain(first, &self.next).collect() }
    }

    /// Pairs of a streamed row, from `start` on, and a candidate, until there are `most`. Also
    /// gives the row that is next.
    pub(super) fn pairs(
        &self,
        firsts: &[u32],
        start: usize,
        most: usize,
        wants_all: bool,
    ) -> (usize, Vec<u32>, Vec<u32>) {
        let is_loop = matches!(self.index, Index::None);
        if !wants_all || self.next.is_empty() && !is_loop {
            let streamed = rows_with_candidates(firsts, start);
            let built = streamed.iter().map(|row| firsts[*row as usize]).collect();
            return (firsts.len(), streamed, built);
        }
        let mut streamed = Vec::with_capacity(firsts.len() - start);
        let mut built = Vec::with_capacity(firsts.len() - start);
        for (row, &first) in firsts.iter().enumerate().skip(start) {
            if built.len() >= most {
                return (row, streamed, built);
            }
            if is_loop {
                built.extend(0..self.rows.len as u32);
                streamed.resize(built.len(), row as u32);
                continue;
            }
            let mut candidate = first;
            while candidate != NO_ROW {
                streamed.push(row as u32);
                built.push(candidate);
                candidate = self.next[candidate as usize];
            }
        }
        (firsts.len(), streamed, built)
    }
}
