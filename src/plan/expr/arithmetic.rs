//! `+ - * / %`, `div` and `pmod` in ANSI mode, where overflow and division by zero are errors.

use arrow_array::{Float64Array, Int64Array};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use num_bigint::BigInt;

use super::Expr;
use crate::data::decimal::{self, MAX_PRECISION};
use crate::data::{Column, ColumnBuilder, DataType, Value, View};
use crate::error::{Error, Result};

/// An operator on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegralDivide,
    Remainder,
    Pmod,
}

impl Arithmetic {
    pub const ALL: [Self; 7] = [
        Self::Add,
        Self::Subtract,
        Self::Multiply,
        Self::Divide,
        Self::IntegralDivide,
        Self::Remainder,
        Self::Pmod,
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::IntegralDivide => "div",
            Self::Remainder => "%",
            Self::Pmod => "pmod",
        }
    }

    pub fn divides(self) -> bool {
        !matches!(self, Self::Add | Self::Subtract | Self::Multiply)
    }

    pub fn result_type(self, left: &DataType, right: &DataType) -> DataType {
        let (&DataType::Decimal(p1, s1), &DataType::Decimal(p2, s2)) = (left, right) else {
            return left.clone();
        };
        let (precision, scale) = match self {
            Self::IntegralDivide => return DataType::Long,
            Self::Add | Self::Subtract => ((p1 - s1).max(p2 - s2) + s1.max(s2) + 1, s1.max(s2)),
            Self::Multiply => (p1 + p2 + 1, s1 + s2),
            Self::Divide => (p1 - s1 + s2 + (s1 + p2 + 1).max(6), (s1 + p2 + 1).max(6)),
            Self::Remainder | Self::Pmod => ((p1 - s1).min(p2 - s2) + s1.max(s2), s1.max(s2)),
        };
        // Past 38 digits Spark keeps the whole part and gives up decimal places, down to six.
        let room = MAX_PRECISION.saturating_sub(precision - scale).max(scale.min(6));
        DataType::Decimal(precision.min(MAX_PRECISION), scale.min(room))
    }

    #[inline]
    fn ints(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide | Self::IntegralDivide => a.checked_div(b),
            Self::Remainder => (b != 0).then(|| a.wrapping_rem(b)),
            Self::Pmod => {
                a.checked_rem(b).map(|rest| if rest < 0 { rest.wrapping_add(b) % b } else { rest })
            }
        }
    }

    #[inline]
    fn floats(self, a: f64, b: f64) -> Option<f64> {
        match self {
            Self::Add => Some(a + b),
            Self::Subtract => Some(a - b),
            Self::Multiply => Some(a * b),
            _ if b == 0.0 => None,
            Self::Divide | Self::IntegralDivide => Some(a / b),
            Self::Pmod if a % b < 0.0 => Some((a % b + b) % b),
            Self::Remainder | Self::Pmod => Some(a % b),
        }
    }

    fn decimals(self, a: i128, b: i128, expr: &Expr) -> Option<Value> {
        let s1 = i32::from(expr.args[0].ty.scale());
        let s2 = i32::from(expr.args[1].ty.scale());
        let x = decimal::rescale(a.into(), s1, s1.max(s2));
        let y = decimal::rescale(b.into(), s2, s1.max(s2));
        let (digits, scale) = match self {
            Self::Add => (x + y, s1.max(s2)),
            Self::Subtract => (x - y, s1.max(s2)),
            Self::Multiply => (BigInt::from(a) * b, s1 + s2),
            _ if b == 0 => return None,
            Self::IntegralDivide => return i64::try_from(x / y).ok().map(Value::Int),
            Self::Divide => {
                let scale = expr.ty.scale();
                (
                    decimal::divide_half_up(&(x * decimal::power_of_ten(scale.into())), &y),
                    scale.into(),
                )
            }
            Self::Pmod if a < 0 => ((x % &y + &y) % y, s1.max(s2)),
            Self::Remainder | Self::Pmod => (x % y, s1.max(s2)),
        };
        let DataType::Decimal(precision, to_scale) = expr.ty else { return None };
        decimal::fit(digits, scale, precision, to_scale).map(Value::Decimal)
    }

    /// A sum or a product that needs no rounding. Gives `None` if some row's numbers are too large
    /// for that to be quick.
    fn exact_decimals(self, left: &Column, right: &Column, expr: &Expr) -> Option<Column> {
        if self.divides() || !expr.ty.is_decimal() {
            return None;
        }
        let scale = expr.ty.scale();
        let [left_scale, right_scale] = [0, 1].map(|side| expr.args[side].ty.scale());
        let product = |a: i64, b: i64| i128::from(a) * i128::from(b);
        if self == Self::Multiply {
            let is_exact = left_scale + right_scale == scale;
            return is_exact.then(|| zip_digits(left, right, &expr.ty, product))?;
        }
        let unit = |from: u8| 10_i64.checked_pow(scale.checked_sub(from)?.into());
        let left_unit = unit(left_scale)?;
        let right_unit = if self == Self::Add { unit(right_scale)? } else { -unit(right_scale)? };
        zip_digits(left, right, &expr.ty, |a, b| product(a, left_unit) + product(b, right_unit))
    }

    pub(super) fn apply(self, left: &Column, right: &Column, expr: &Expr) -> Result<Column> {
        let nulls = NullBuffer::union(left.nulls(), right.nulls());
        let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        let failure = |row| self.failure(&right.get(row), &expr.ty);
        match (left.view(), right.view()) {
            (View::Int(a), View::Int(b)) => {
                let range = expr.ty.range();
                let values = zip(
                    a.values(),
                    b.values(),
                    |a, b| self.ints(a, b).filter(|int| range.contains(int)),
                    is_null,
                );
                Ok(Column::new(Int64Array::new(values.map_err(failure)?.into(), nulls.clone())))
            }
            (View::Float(a), View::Float(b)) => {
                let narrow = |float: f64| {
                    if expr.ty == DataType::Float { f64::from(float as f32) } else { float }
                };
                let values =
                    zip(a.values(), b.values(), |a, b| self.floats(a, b).map(narrow), is_null);
                Ok(Column::new(Float64Array::new(values.map_err(failure)?.into(), nulls.clone())))
            }
            _ if let Some(exact) = self.exact_decimals(left, right, expr) => Ok(exact),
            _ => {
                let mut builder = ColumnBuilder::new(&expr.ty);
                for row in 0..left.len() {
                    builder.push(&match (left.get(row), right.get(row)) {
                        (Value::Decimal(a), Value::Decimal(b)) => {
                            self.decimals(a, b, expr).ok_or_else(|| failure(row))?
                        }
                        _ => Value::Null,
                    });
                }
                Ok(builder.finish())
            }
        }
    }

    fn failure(self, right: &Value, ty: &DataType) -> Error {
        if self.divides() && [Value::Int(0), Value::Float(0.0), Value::Decimal(0)].contains(right) {
            let remainder = matches!(self, Self::Remainder | Self::Pmod);
            let condition = if remainder { "REMAINDER_BY_ZERO" } else { "DIVIDE_BY_ZERO" };
            return Error::spark("ArithmeticException", condition, "Division by zero")
                .help("use try_divide to get NULL, or test the divisor first with when(...)");
        }
        let condition = if ty.is_decimal() {
            "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
        } else {
            "ARITHMETIC_OVERFLOW"
        };
        Error::spark(
            "ArithmeticException",
            condition,
            format!("The result does not fit in the type {}", ty.quoted()),
        )
        .help("cast one side to a wider type first")
    }
}

/// Applies `operation` row by row, or gives the first row that fails and is not NULL.
#[inline]
fn zip<T: Copy + Default>(
    a: &[T],
    b: &[T],
    operation: impl Fn(T, T) -> Option<T>,
    is_null: impl Fn(usize) -> bool,
) -> Result<Vec<T>, usize> {
    let mut failed = None;
    let cell = |(row, (&a, &b))| {
        operation(a, b).unwrap_or_else(|| {
            failed = failed.or(Some(row).filter(|&row| !is_null(row)));
            T::default()
        })
    };
    let values = a.iter().zip(b).enumerate().map(cell).collect();
    failed.map_or(Ok(values), Err)
}

/// A decimal column's digits, if they all fit in 64 bits.
fn short_digits(column: &Column) -> Option<ScalarBuffer<i64>> {
    match column.view() {
        View::ShortDecimal(digits) => Some(digits.values().clone()),
        View::Decimal(digits) => {
            let digits = digits.values();
            let fit = digits.iter().all(|digits| i64::try_from(*digits).is_ok());
            fit.then(|| digits.iter().map(|digits| *digits as i64).collect())
        }
        _ => None,
    }
}

/// Applies `operation` to digits that all fit in 64 bits, if every result fits in `ty`.
#[inline]
fn zip_digits(
    left: &Column,
    right: &Column,
    ty: &DataType,
    operation: impl Fn(i64, i64) -> i128,
) -> Option<Column> {
    let DataType::Decimal(precision, _) = *ty else { return None };
    let limit = 10_u128.pow(precision.into());
    let nulls = NullBuffer::union(left.nulls(), right.nulls());
    let left = short_digits(left)?;
    let right = short_digits(right)?;
    let mut fit = true;
    let results = left.iter().zip(&right[..]).map(|(&a, &b)| {
        let result = operation(a, b);
        fit &= result.unsigned_abs() < limit;
        result
    });
    let column = Column::decimals(ty, results, nulls);
    fit.then_some(column)
}
