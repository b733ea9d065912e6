//! The key columns of a batch in a form that is quick to compare and hash, for sorts, joins and
//! grouping.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, LargeListArray, LargeStringArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::SortOptions;
use hashbrown::DefaultHashBuilder;

use super::sort::{self, Heads};
use super::{Column, Value, View};
use crate::error::Result;

/// Which way a key is sorted, and where its NULLs go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Direction {
    pub const ASCENDING: Self = Self { descending: false, nulls_first: true };
    pub const DESCENDING: Self = Self { descending: true, nulls_first: false };
}

/// The key of each row of a batch.
pub struct Keys {
    form: Form,
    nulls: Option<NullBuffer>,
}

enum Form {
    /// One integer column, and the bits to flip so that it orders as unsigned.
    Integer(ScalarBuffer<i64>, u64),
    /// Two integer columns, which fill the head. The tail tells which are NULL, which is enough to
    /// match but not to sort.
    Pair(Vec<[u64; 2]>, Vec<u8>),
    /// One ascending text column, with each key's head.
    Text(Vec<[u64; 2]>, LargeStringArray),
    Rows(Vec<[u64; 2]>, Rows),
}

/// One key. Most fit in the head, which compares without a look at memory or a call.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Key<'a> {
    pub head: [u64; 2],
    pub tail: &'a [u8],
}

impl Key<'_> {
    #[inline]
    pub fn hash(self, hasher: &DefaultHashBuilder) -> u64 {
        let head = (self.head[0], self.head[1]);
        if self.tail.is_empty() {
            hasher.hash_one(head)
        } else {
            hasher.hash_one((head, self.tail))
        }
    }
}

impl Ord for Key<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let by_head = (self.head[0], self.head[1]).cmp(&(other.head[0], other.head[1]));
        if by_head.is_ne() || self.tail.len() + other.tail.len() == 0 {
            by_head
        } else {
            self.tail.cmp(other.tail)
        }
    }
}

impl PartialOrd for Key<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

/// The first 16 of `bytes`, and zeros if there are fewer. `bytes[len..]` may be read, but does not
/// count.
#[inline]
fn head(bytes: &[u8], len: usize) -> u128 {
    let padded = || std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0));
    let word = u128::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(padded));
    if len >= 16 { word } else { word & !(u128::MAX >> (8 * len)) }
}

/// With one zero and one NaN, as Spark compares them.
fn normalized(array: &ArrayRef) -> ArrayRef {
    match Column::from(array.clone()).view() {
        View::Float(floats) => Arc::new(floats.unary::<_, Float64Type>(Value::normalize_float)),
        View::List(lists) => {
            let (field, offsets, items, nulls) = lists.clone().into_parts();
            Arc::new(LargeListArray::new(field, offsets, normalized(&items), nulls))
        }
        View::Struct(structs) => {
            let fields = structs.columns().iter().map(|field| normalized(field).into()).collect();
            Column::of_fields(fields, array.nulls().cloned(), array.len()).array().clone()
        }
        View::Bool(_) | View::Int(_) | View::ShortDecimal(_) | View::Decimal(_) | View::Str(_) => {
            array.clone()
        }
    }
}

fn halves(word: u128) -> [u64; 2] {
    [(word >> 64) as u64, word as u64]
}

impl Keys {
    /// Ascending keys, for callers that check `has_null` before they compare.
    pub fn for_matching(columns: &[Column]) -> Result<Self> {
        Self::build(columns, &vec![Direction::ASCENDING; columns.len()], true)
    }

    /// Keys whose NULLs take their place in the order. Compare them only among themselves.
    pub fn for_sorting(columns: &[Column], directions: &[Direction]) -> Result<Self> {
        Self::build(columns, directions, columns.iter().all(|column| column.nulls().is_none()))
    }

    fn build(columns: &[Column], directions: &[Direction], may_ignore_nulls: bool) -> Result<Self> {
        let nulls = columns
            .iter()
            .fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.nulls()));
        let views: Vec<_> = columns.iter().map(Column::view).collect();
        let flip =
            |index: usize| if directions[index].descending { u64::MAX >> 1 } else { 1 << 63 };
        let form = match &views[..] {
            [View::Int(ints)] if may_ignore_nulls => Form::Integer(ints.values().clone(), flip(0)),
            [View::ShortDecimal(digits)] if may_ignore_nulls => {
                Form::Integer(digits.values().clone(), flip(0))
            }
            [View::Int(first), View::Int(second)] if may_ignore_nulls => {
                let flips = [flip(0), flip(1)];
                let pairs = first.values().iter().zip(second.values());
                let mut heads: Vec<_> =
                    pairs.map(|(&a, &b)| [a as u64 ^ flips[0], b as u64 ^ flips[1]]).collect();
                let mut missing = vec![0; nulls.as_ref().map_or(0, NullBuffer::len)];
                for (row, missing) in missing.iter_mut().enumerate() {
                    for half in (0..2).filter(|half| columns[*half].is_null(row)) {
                        heads[row][half] = 0;
                        *missing |= 1 << half;
                    }
                }
                Form::Pair(heads, missing)
            }
            [View::Str(texts)] if may_ignore_nulls && !directions[0].descending => {
                // The last byte is the length, which tells "a" from "a\0" and says whether there is
                // a tail.
                let head_of = |ends: &[i64]| {
                    let len = (ends[1] - ends[0]) as usize;
                    halves(
                        head(&texts.value_data()[ends[0] as usize..], len.min(15))
                            | len.min(16) as u128,
                    )
                };
                Form::Text(texts.offsets().windows(2).map(head_of).collect(), (*texts).clone())
            }
            _ => {
                let field = |(column, &Direction { descending, nulls_first }): (&Column, _)| {
                    SortField::new_with_options(
                        column.array().data_type().clone(),
                        SortOptions { descending, nulls_first },
                    )
                };
                let converter =
                    RowConverter::new(columns.iter().zip(directions).map(field).collect())?;
                let rows = converter.convert_columns(
                    &columns.iter().map(|column| normalized(column.array())).collect::<Vec<_>>(),
                )?;
                Form::Rows(
                    rows.iter().map(|row| halves(head(row.data(), row.data().len()))).collect(),
                    rows,
                )
            }
        };
        Ok(Self { form, nulls })
    }

    pub fn len(&self) -> usize {
        match &self.form {
            Form::Integer(ints, _) => ints.len(),
            Form::Pair(heads, _) | Form::Text(heads, _) | Form::Rows(heads, _) => heads.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn has_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    pub fn has_nulls(&self) -> bool {
        self.nulls.is_some()
    }

    /// Whether a NULL has a key of its own. If not, `get` gives nonsense for one.
    pub fn encodes_nulls(&self) -> bool {
        matches!(self.form, Form::Pair(..) | Form::Rows(..))
    }

    pub fn integers(&self) -> Option<&[i64]> {
        if let Form::Integer(ints, _) = &self.form { Some(ints) } else { None }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Key<'_> {
        match &self.form {
            Form::Integer(ints, flip) => Key { head: [ints[row] as u64 ^ flip, 0], tail: &[] },
            Form::Pair(heads, missing) => Key {
                head: heads[row],
                tail: missing.get(row..=row).filter(|flags| flags[0] != 0).unwrap_or_default(),
            },
            Form::Text(heads, _) if heads[row][1] as u8 != 16 => {
                Key { head: heads[row], tail: &[] }
            }
            Form::Text(heads, texts) => {
                Key { head: heads[row], tail: &texts.value(row).as_bytes()[15..] }
            }
            Form::Rows(heads, rows) => {
                Key { head: heads[row], tail: rows.row(row).data().get(16..).unwrap_or_default() }
            }
        }
    }

    #[inline(always)]
    pub fn compare(&self, row: usize, other: &Self, other_row: usize) -> Ordering {
        self.get(row).cmp(&other.get(other_row))
    }

    /// Whether the rows are in key order already.
    pub fn is_sorted(&self) -> bool {
        match &self.form {
            Form::Integer(ints, flip) => ints.is_sorted_by_key(|int| *int as u64 ^ flip),
            _ => (0..self.len()).map(|row| self.get(row)).is_sorted(),
        }
    }

    /// `rows` in key order. Equal keys keep the order that they were given in.
    pub fn sort(&self, rows: &[u32]) -> Vec<u32> {
        let by_key = |a: u32, b: u32| self.compare(a as usize, self, b as usize);
        match &self.form {
            Form::Integer(ints, flip) => sort::by_heads(
                rows,
                |row| [0, ints[row as usize] as u64 ^ flip],
                Heads::Whole,
                by_key,
            ),
            Form::Pair(heads, missing) if missing.is_empty() => {
                sort::by_heads(rows, |row| heads[row as usize], Heads::Whole, by_key)
            }
            Form::Pair(heads, _) | Form::Text(heads, _) | Form::Rows(heads, _) => {
                sort::by_heads(rows, |row| heads[row as usize], Heads::Partial, by_key)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::data::DataType;

    #[test]
    fn keys_sort_as_their_values_do_and_keep_ties_in_order() {
        let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(0);
        for (len, spread) in [(50, 5), (5000, 1 << 20), (5000, i64::MAX)] {
            let ints: Vec<_> =
                (0..len).map(|_| Value::Int(random.random_range(-spread..spread))).collect();
            let text = |int: &Value| {
                format!("{}{}", "a\0".repeat(int.int() as usize % 11), int.int() % 7)
                    .trim_end_matches('0')
                    .into()
            };
            let texts: Vec<Value> = ints.iter().map(text).collect();
            let small: Vec<_> = ints.iter().map(|int| Value::Int(int.int() % 3)).collect();
            let small = Column::from_values(&DataType::Long, &small);
            let ints = Column::from_values(&DataType::Long, &ints);
            let texts = Column::from_values(&DataType::String, &texts);
            for columns in [
                vec![ints.clone()],
                vec![texts.clone()],
                vec![texts, ints.clone()],
                vec![small, ints],
            ] {
                let mut rows: Vec<u32> = (0..len).collect();
                let sorted = Keys::for_matching(&columns).unwrap().sort(&rows);
                rows.sort_by_key(|row| {
                    columns.iter().map(|column| column.get(*row as usize)).collect::<Vec<_>>()
                });
                assert_eq!(sorted, rows);
            }
        }
    }
}
