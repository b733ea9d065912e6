//! Comparisons and IN, a column at a time, and the three values of SQL's logic as bits.

use arrow_array::{Array, BooleanArray, LargeStringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use hashbrown::HashSet;

use super::Comparison;
use crate::data::{Column, Value, View};

/// A list of up to this many values is compared one by one, and a longer one is hashed.
const SHORT_LIST: usize = 8;

/// The rows that are true, and not NULL.
pub(super) fn trues(column: &Column) -> BooleanBuffer {
    let values = column.booleans().values();
    column.nulls().map_or_else(|| values.clone(), |nulls| values & nulls.inner())
}

pub(super) fn falses(column: &Column) -> BooleanBuffer {
    &!column.booleans().values() & &present(column)
}

/// The rows that are not NULL.
pub(super) fn present(column: &Column) -> BooleanBuffer {
    column
        .nulls()
        .map_or_else(|| BooleanBuffer::new_set(column.len()), |nulls| nulls.inner().clone())
}

pub(super) fn booleans(values: BooleanBuffer, nulls: Option<NullBuffer>) -> Column {
    Column::new(BooleanArray::new(values, nulls))
}

/// For values that are slower to compare than numbers.
fn test_rows<T: Ord>(
    test: Comparison,
    len: usize,
    left: impl Fn(usize) -> T,
    right: impl Fn(usize) -> T,
) -> BooleanBuffer {
    BooleanBuffer::collect_bool(len, |row| test.holds(left(row).cmp(&right(row))))
}

/// One bit for each pair of numbers. Eight at a time compiles to a loop with no branch in it.
#[inline(always)]
fn test_pairs<T: Copy>(left: &[T], right: &[T], holds: impl Fn(T, T) -> bool) -> BooleanBuffer {
    let byte = |left: &[T], right: &[T]| {
        let bits = left.iter().zip(right).map(|(a, b)| u8::from(holds(*a, *b)));
        bits.enumerate().fold(0, |byte, (place, bit)| byte | bit << place)
    };
    let (eights, rest) = left.as_chunks::<8>();
    let mut bytes = Vec::with_capacity(eights.len() + 1);
    if let [only] = *right {
        bytes.extend(eights.iter().map(|left| byte(left, &[only; 8])));
        bytes.push(byte(rest, &[only; 8]));
    } else {
        let (right_eights, right_rest) = right.as_chunks::<8>();
        bytes.extend(eights.iter().zip(right_eights).map(|(left, right)| byte(left, right)));
        bytes.push(byte(rest, right_rest));
    }
    BooleanBuffer::new(bytes.into(), 0, left.len())
}

fn test_numbers<T: PartialOrd + Copy>(test: Comparison, left: &[T], right: &[T]) -> BooleanBuffer {
    let less = || test_pairs(left, right, |a, b| a < b);
    let greater = || test_pairs(left, right, |a, b| a > b);
    match test {
        Comparison::Equal | Comparison::NullSafeEqual => test_pairs(left, right, |a, b| a == b),
        Comparison::Less => less(),
        Comparison::Greater => greater(),
        Comparison::GreaterOrEqual => !&less(),
        Comparison::LessOrEqual => !&greater(),
    }
}

fn has_nan(numbers: &[f64]) -> bool {
    numbers.iter().fold(false, |found, number| found | number.is_nan())
}

/// `right` has a value for each row, or one for all rows, which is then not NULL.
pub(super) fn compare(test: Comparison, left: &Column, right: &Column) -> Column {
    let len = left.len();
    let is_constant = right.len() != len;
    let right_row = |row: usize| if is_constant { 0 } else { row };
    let values = match (left.view(), right.view()) {
        (View::Int(a), View::Int(b)) => test_numbers(test, a.values(), b.values()),
        (View::ShortDecimal(a), View::ShortDecimal(b)) => {
            test_numbers(test, a.values(), b.values())
        }
        (View::Decimal(a), View::Decimal(b)) => test_numbers(test, a.values(), b.values()),
        // Only NaN has another order in Spark than in the processor.
        (View::Float(a), View::Float(b)) if !has_nan(a.values()) && !has_nan(b.values()) => {
            test_numbers(test, a.values(), b.values())
        }
        (View::Float(a), View::Float(b)) => test_rows(
            test,
            len,
            |row| Value::Float(a.value(row)),
            |row| Value::Float(b.value(right_row(row))),
        ),
        (View::Str(a), View::Str(b)) if is_constant && test.is_equality() => {
            find_texts(a, vec![b.value(0)])
        }
        (View::Str(a), View::Str(b)) => {
            test_rows(test, len, |row| a.value(row), |row| b.value(right_row(row)))
        }
        _ => test_rows(test, len, |row| left.get(row), |row| right.get(right_row(row))),
    };
    if test != Comparison::NullSafeEqual {
        return booleans(values, NullBuffer::union(left.nulls(), right.nulls()));
    }
    let left = present(left);
    let right = if is_constant { BooleanBuffer::new_set(len) } else { present(right) };
    booleans(&(&values & &(&left & &right)) | &!&(&left | &right), None)
}

#[inline(always)]
fn find_rows<T: Eq + std::hash::Hash>(
    len: usize,
    list: Vec<T>,
    value: impl Fn(usize) -> T,
) -> BooleanBuffer {
    if list.len() <= SHORT_LIST {
        return BooleanBuffer::collect_bool(len, |row| list.contains(&value(row)));
    }
    let set: HashSet<_> = list.into_iter().collect();
    BooleanBuffer::collect_bool(len, |row| set.contains(&value(row)))
}

/// One quick pass over the lengths leaves few rows whose letters must be compared.
fn find_texts(texts: &LargeStringArray, list: Vec<&str>) -> BooleanBuffer {
    if list.len() > SHORT_LIST {
        return find_rows(texts.len(), list, |row| texts.value(row));
    }
    let starts = &texts.value_offsets()[..texts.len()];
    let lengths: Vec<_> =
        starts.iter().zip(&texts.value_offsets()[1..]).map(|(start, end)| end - start).collect();
    let mut found = vec![0u8; texts.len().div_ceil(8)];
    for wanted in list {
        for row in test_numbers(Comparison::Equal, &lengths, &[wanted.len() as i64]).set_indices() {
            let text = &texts.value_data()[starts[row] as usize..][..wanted.len()];
            found[row / 8] |= u8::from(text == wanted.as_bytes()) << (row % 8);
        }
    }
    BooleanBuffer::new(found.into(), 0, texts.len())
}

/// True where a value is in the list. Otherwise it is NULL if the value or any of the list is.
pub(super) fn is_in(values: &Column, literals: &[&Value], others: &[Column]) -> Column {
    let len = values.len();
    if literals.is_empty() && others.is_empty() {
        return booleans(BooleanBuffer::new_unset(len), None);
    }
    let known = literals.iter().filter(|literal| !literal.is_null());
    let mut found = match values.view() {
        View::Int(ints) => {
            find_rows(len, known.map(|value| value.int()).collect(), |row| ints.value(row))
        }
        View::Str(texts) => find_texts(texts, known.map(|value| value.str()).collect()),
        _ => find_rows(len, known.map(|value| (*value).clone()).collect(), |row| values.get(row)),
    };
    let has_null = literals.iter().any(|literal| literal.is_null());
    let mut is_list_known =
        if has_null { BooleanBuffer::new_unset(len) } else { BooleanBuffer::new_set(len) };
    for other in others {
        found = &found | &trues(&compare(Comparison::Equal, values, other));
        is_list_known = &is_list_known & &present(other);
    }
    let is_known = &present(values) & &(&found | &is_list_known);
    booleans(found, Some(is_known.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_compare_alike_in_whole_bytes_and_in_the_rest() {
        for len in [0, 1, 7, 8, 19] {
            let left: Vec<i64> = (0..len).map(|row| row % 5).collect();
            let each: Vec<i64> = (0..len).map(|row| row % 3).collect();
            for (test, right) in
                Comparison::ALL.iter().flat_map(|test| [(test, &each[..]), (test, &[2])])
            {
                let wanted =
                    left.iter().zip(right.iter().cycle()).map(|(a, b)| test.holds(a.cmp(b)));
                assert!(test_numbers(*test, &left, right).iter().eq(wanted), "{test:?} of {len}");
            }
        }
    }
}
