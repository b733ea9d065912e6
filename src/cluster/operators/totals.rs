//! Running sums and counts for many groups, each kept as a plain number.

use arrow_array::{Float64Array, Int64Array};
use arrow_buffer::NullBuffer;

use crate::data::{Column, DataType, View, decimal};
use crate::error::{Error, Result};

/// One sum or one count for each group.
pub(super) struct Totals {
    sums: Sums,
    /// Whether each group has had a value. Missing for a total that starts at zero, and not NULL.
    has_value: Option<Vec<bool>>,
}

enum Sums {
    Int(Vec<i64>),
    Float(Vec<f64>),
    Decimal(Vec<i128>, DataType),
}

fn overflow() -> Error {
    Error::spark("ArithmeticException", "ARITHMETIC_OVERFLOW", "The sum does not fit in its type")
        .help("cast the column to double or decimal first")
}

fn add_digits(sum: i128, digits: i128) -> Option<i128> {
    sum.checked_add(digits).filter(|sum| sum.unsigned_abs() < decimal::TOO_LARGE)
}

/// Spark fails as soon as a running total overflows, so the values are added in their order.
#[inline(always)]
fn add_each<S: Copy, V: Copy>(
    sums: &mut [S],
    values: &[V],
    groups: &[u32],
    add: impl Fn(S, V) -> Option<S>,
) -> Result<()> {
    if let [only] = sums {
        *only =
            values.iter().try_fold(*only, |sum, value| add(sum, *value)).ok_or_else(overflow)?;
        return Ok(());
    }
    for (&group, &value) in groups.iter().zip(values) {
        let sum = &mut sums[group as usize];
        *sum = add(*sum, value).ok_or_else(overflow)?;
    }
    Ok(())
}

/// The rows that are set, and their groups.
fn present_rows(present: &NullBuffer, groups: &[u32]) -> (Vec<u32>, Vec<u32>) {
    present.valid_indices().map(|row| (row as u32, groups[row])).unzip()
}

impl Totals {
    pub fn new(ty: &DataType, starts_at_zero: bool) -> Self {
        let sums = if ty.is_floating() {
            Sums::Float(Vec::new())
        } else if ty.is_decimal() {
            Sums::Decimal(Vec::new(), ty.clone())
        } else {
            Sums::Int(Vec::new())
        };
        Self { sums, has_value: (!starts_at_zero).then(Vec::new) }
    }

    pub fn grow(&mut self, groups: usize) {
        match &mut self.sums {
            Sums::Int(sums) => sums.resize(groups, 0),
            Sums::Float(sums) => sums.resize(groups, 0.0),
            Sums::Decimal(sums, _) => sums.resize(groups, 0),
        }
        if let Some(has_value) = &mut self.has_value {
            has_value.resize(groups, false);
        }
    }

    /// Starts a group from the total of the one before it.
    pub fn carry_into(&mut self, group: usize) {
        match &mut self.sums {
            Sums::Int(sums) => sums[group] = sums[group - 1],
            Sums::Float(sums) => sums[group] = sums[group - 1],
            Sums::Decimal(sums, _) => sums[group] = sums[group - 1],
        }
        if let Some(has_value) = &mut self.has_value {
            has_value[group] = has_value[group - 1];
        }
    }

    /// Adds each value that is not NULL to the total of its row's group.
    pub fn add(&mut self, column: &Column, groups: &[u32]) -> Result<()> {
        if let Some(present) = column.nulls() {
            let (rows, groups) = present_rows(present, groups);
            return self.add(&column.take(&rows.into())?, &groups);
        }
        if groups.is_empty() {
            return Ok(());
        }
        if let Some(has_value) = self
            .has_value
            .as_mut()
            .filter(|flags| flags.len() > groups.len() || flags.contains(&false))
        {
            for &group in groups {
                has_value[group as usize] = true;
            }
        }
        match (&mut self.sums, column.view()) {
            (Sums::Int(sums), View::Int(ints)) => {
                add_each(sums, ints.values(), groups, i64::checked_add)
            }
            (Sums::Float(sums), View::Int(ints)) => {
                add_each(sums, ints.values(), groups, |sum, int| Some(sum + int as f64))
            }
            (Sums::Float(sums), View::Float(floats)) => {
                add_each(sums, floats.values(), groups, |sum, float| Some(sum + float))
            }
            (Sums::Decimal(sums, _), View::ShortDecimal(decimals)) => {
                add_each(sums, decimals.values(), groups, |sum, digits| {
                    add_digits(sum, digits.into())
                })
            }
            (Sums::Decimal(sums, _), View::Decimal(decimals)) => {
                add_each(sums, decimals.values(), groups, add_digits)
            }
            _ => Err(Error::unsupported("a sum of this type")),
        }
    }

    /// Counts each row in which none of `columns` is NULL.
    pub fn count(&mut self, columns: &[Column], groups: &[u32]) {
        let Sums::Int(counts) = &mut self.sums else { return };
        let present = columns
            .iter()
            .fold(None, |all, column| NullBuffer::union(all.as_ref(), column.nulls()));
        match (present, &mut counts[..]) {
            (None, [only]) => *only += groups.len() as i64,
            (None, counts) => {
                for &group in groups {
                    counts[group as usize] += 1;
                }
            }
            (Some(present), counts) => {
                for row in present.valid_indices() {
                    counts[groups[row] as usize] += 1;
                }
            }
        }
    }

    pub fn finish(self) -> Column {
        let nulls = self.has_value.map(NullBuffer::from);
        match self.sums {
            Sums::Int(sums) => Column::new(Int64Array::new(sums.into(), nulls)),
            Sums::Float(sums) => Column::new(Float64Array::new(sums.into(), nulls)),
            Sums::Decimal(sums, ty) => Column::decimals(&ty, sums.into_iter(), nulls),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Value::{Int, Null};

    #[test]
    fn a_group_with_only_nulls_has_no_sum_and_an_overflow_fails() {
        let mut totals = Totals::new(&DataType::Long, false);
        totals.grow(2);
        totals
            .add(&Column::from_values(&DataType::Long, &[Int(2), Null, Int(3)]), &[0, 1, 0])
            .unwrap();
        assert!(totals.add(&Column::ints(vec![i64::MAX]), &[0]).is_err());
        assert_eq!(totals.finish().values().collect::<Vec<_>>(), [Int(5), Null]);
    }
}
