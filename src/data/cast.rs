//! Casts by Spark's ANSI rules: a value that does not fit is an error, never a silent NULL.

use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray};

use super::time::MICROS_PER_DAY;
use super::{Column, ColumnBuilder, DataType, Value, View, decimal, time};
use crate::error::{Error, Result};

/// What a cast does with a value that does not fit: `cast` fails, and `try_cast` gives NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnFailure {
    Raise,
    Null,
}

pub fn is_possible(from: &DataType, to: &DataType) -> bool {
    use DataType as T;
    match (from, to) {
        (T::Array(from, _), T::Array(to, _)) => is_possible(from, to),
        (T::Struct(from), T::Struct(to)) => {
            from.len() == to.len()
                && from.iter().zip(to.iter()).all(|(from, to)| is_possible(&from.ty, &to.ty))
        }
        (T::Null, _) | (_, T::String) => true,
        (T::String, _) => !to.is_nested() && !matches!(to, T::Null | T::Interval(_)),
        (T::Interval(_), number) if number.is_integral() => true,
        (T::Date | T::Timestamp, T::Date | T::Timestamp) => true,
        (T::Timestamp | T::Boolean, number) | (number, T::Timestamp | T::Boolean)
            if number.is_numeric() =>
        {
            true
        }
        _ => from == to || from.is_numeric() && to.is_numeric(),
    }
}

/// Whether every value of `from` survives the cast.
pub fn is_widening(from: &DataType, to: &DataType) -> bool {
    let rank = |ty: &DataType| {
        use DataType as T;
        [T::Byte, T::Short, T::Int, T::Long, T::Float, T::Double]
            .iter()
            .position(|candidate| candidate == ty)
    };
    match (as_decimal(from), to) {
        (Some((precision, scale)), DataType::Decimal(to_precision, to_scale)) => {
            *to_scale >= scale && to_precision - to_scale >= precision - scale
        }
        _ => from == to || rank(from).zip(rank(to)).is_some_and(|(from, to)| from <= to),
    }
}

/// The precision and scale that hold every value of an exact numeric type.
pub fn as_decimal(ty: &DataType) -> Option<(u8, u8)> {
    match ty {
        DataType::Byte => Some((3, 0)),
        DataType::Short => Some((5, 0)),
        DataType::Int => Some((10, 0)),
        DataType::Long => Some((20, 0)),
        DataType::Decimal(precision, scale) => Some((*precision, *scale)),
        _ => None,
    }
}

/// Whole numbers or decimals, as a decimal type that holds them all.
fn widen_digits<T>(numbers: &PrimitiveArray<T>, from: &DataType, to: &DataType) -> Column
where
    T: ArrowPrimitiveType<Native: Into<i128>>,
{
    let unit = 10_i128.pow((to.scale() - from.scale()).into());
    let digits = numbers.values().iter().map(|&digits| digits.into().wrapping_mul(unit));
    Column::decimals(to, digits, numbers.nulls().cloned())
}

pub fn column(
    column: &Column,
    from: &DataType,
    to: &DataType,
    on_failure: OnFailure,
) -> Result<Column> {
    let widens_to_decimal = to.is_decimal() && is_widening(from, to);
    match column.view() {
        View::Int(_) if to.is_integral() && is_widening(from, to) => Ok(column.clone()),
        View::Int(ints) if from.is_integral() && *to == DataType::Double => {
            Ok(Column::new(ints.unary::<_, Float64Type>(|int| int as f64)))
        }
        View::Int(ints) if widens_to_decimal => Ok(widen_digits(ints, from, to)),
        View::ShortDecimal(digits) if widens_to_decimal => Ok(widen_digits(digits, from, to)),
        View::Decimal(digits) if widens_to_decimal => Ok(widen_digits(digits, from, to)),
        _ => {
            let mut builder = ColumnBuilder::new(to);
            for cell in column.values() {
                builder.push(&match value(&cell, from, to) {
                    Err(_) if on_failure == OnFailure::Null => Value::Null,
                    cast => cast?,
                });
            }
            Ok(builder.finish())
        }
    }
}

pub fn value(value: &Value, from: &DataType, to: &DataType) -> Result<Value> {
    let cast = match (value, from, to) {
        _ if value.is_null() || from == to => Some(value.clone()),
        (_, _, DataType::String) => Some(value.text_with(from, "null").into()),
        (Value::List(items), ..) => {
            let items = items
                .iter()
                .enumerate()
                .map(|(place, item)| self::value(item, from.part(place), to.part(place)));
            Some(Value::List(items.collect::<Result<_>>()?))
        }
        (Value::Str(text), ..) => return parse(text, to).ok_or_else(|| malformed(text, to)),
        (Value::Int(days), DataType::Date, _) => days.checked_mul(MICROS_PER_DAY).map(Value::Int),
        (Value::Int(micros), DataType::Timestamp, DataType::Date) => {
            Some(Value::Int(micros.div_euclid(MICROS_PER_DAY)))
        }
        (Value::Int(micros), DataType::Timestamp, _) => from_exact((*micros).into(), 6, to),
        (Value::Int(length), DataType::Interval(unit), _) => {
            from_exact((length / unit.length()).into(), 0, to)
        }
        (Value::Bool(flag), ..) => from_exact((*flag).into(), 0, to),
        (Value::Int(int), ..) => from_exact((*int).into(), 0, to),
        (Value::Decimal(digits), ..) => from_exact(*digits, from.scale(), to),
        (Value::Float(float), ..) => from_float(*float, to),
        (Value::Null, ..) => None,
    };
    cast.ok_or_else(|| {
        let condition = if to.is_decimal() {
            "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
        } else {
            "CAST_OVERFLOW"
        };
        let message = format!("{} does not fit in the type {}", value.text(from), to.quoted());
        Error::spark("ArithmeticException", condition, message)
            .help("cast to a wider type, or use try_cast to get NULL")
    })
}

fn from_exact(digits: i128, scale: u8, to: &DataType) -> Option<Value> {
    match to {
        DataType::Boolean => Some(Value::Bool(digits != 0)),
        DataType::Float | DataType::Double if scale == 0 => from_float(digits as f64, to),
        DataType::Float | DataType::Double => from_float(decimal::to_float(digits, scale), to),
        DataType::Decimal(precision, to_scale) => {
            decimal::fit(digits.into(), scale.into(), *precision, *to_scale).map(Value::Decimal)
        }
        DataType::Timestamp => from_exact(digits.checked_mul(1_000_000)?, scale, &DataType::Long),
        _ => i64::try_from(digits / 10i128.pow(scale.into()))
            .ok()
            .filter(|int| to.range().contains(int))
            .map(Value::Int),
    }
}

fn from_float(float: f64, to: &DataType) -> Option<Value> {
    match to {
        DataType::Boolean => Some(Value::Bool(float != 0.0)),
        DataType::Float => Some(Value::Float(f64::from(float as f32))),
        DataType::Double => Some(Value::Float(float)),
        DataType::Decimal(..) if !float.is_finite() => Some(Value::Null),
        DataType::Decimal(..) => parse(&format!("{float:e}"), to),
        DataType::Timestamp => from_float(float * 1e6, &DataType::Long),
        _ => from_exact(Some(float).filter(|float| float.is_finite())? as i128, 0, to),
    }
}

/// Reads text as a value of type `to`.
pub fn parse(text: &str, to: &DataType) -> Option<Value> {
    let trimmed = text.trim();
    match to {
        DataType::String => Some(text.into()),
        DataType::Boolean => match trimmed.to_lowercase().as_str() {
            "t" | "true" | "y" | "yes" | "1" => Some(Value::Bool(true)),
            "f" | "false" | "n" | "no" | "0" => Some(Value::Bool(false)),
            _ => None,
        },
        DataType::Float | DataType::Double => {
            let number = trimmed
                .parse()
                .or_else(|_| trimmed.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or("").parse());
            from_float(number.ok()?, to)
        }
        DataType::Decimal(precision, to_scale) => {
            let (digits, scale) = decimal::parse(trimmed)?;
            decimal::fit(digits, scale, *precision, *to_scale).map(Value::Decimal)
        }
        DataType::Date => time::parse_date(trimmed).map(Value::Int),
        DataType::Timestamp => time::parse_timestamp(trimmed).map(Value::Int),
        _ if to.is_integral() => {
            trimmed.parse().ok().filter(|int| to.range().contains(int)).map(Value::Int)
        }
        _ => None,
    }
}

fn malformed(text: &str, to: &DataType) -> Error {
    let class = if to.is_datetime() { "DateTimeException" } else { "NumberFormatException" };
    let message =
        format!("The value '{text}' of the type \"STRING\" cannot be cast to {}", to.quoted());
    Error::spark(class, "CAST_INVALID_INPUT", message).help(
        "Spark casts text when it meets another type, as in a join key. Compare columns of one type, or use try_cast",
    )
}
