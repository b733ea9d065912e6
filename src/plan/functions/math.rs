//! Functions on numbers.

use super::Nulls::{Never, PropagateOrAdd, Unknown, WhenAllAre, WhenAnyMayBe};
use super::Param::{Any, Common, Double, Int, Long, Number, Wide};
use super::{BOOLEAN, DOUBLE, FIRST, Fallback, Function, LONG, RowArgs, function};
use crate::data::{DataType, Value, decimal};
use crate::error::{Error, Result};
use crate::plan::expr::{Evaluator, Expr};

pub static FUNCTIONS: &[Function] = &[
    function("negative", &[Number], FIRST, |a| negate(a, true)).in_plans_as("-{}"),
    function("abs", &[Number], FIRST, |a| negate(a, a[0].text(&DataType::Double).starts_with('-'))),
    function("round", &[Number, Int], rounded_type, round)
        .defaults(&[Fallback::Int(0)])
        .nulls(Unknown),
    function("floor", &[Wide], whole_type, |a| Ok(whole(a, false)))
        .everywhere_as("FLOOR({})")
        .nulls(PropagateOrAdd),
    function("ceil", &[Wide], whole_type, |a| Ok(whole(a, true)))
        .everywhere_as("CEIL({})")
        .nulls(PropagateOrAdd),
    function("sqrt", &[Double], DOUBLE, |a| Ok(Value::Float(a[0].float().sqrt())))
        .everywhere_as("SQRT({})")
        .nulls(PropagateOrAdd),
    // The JVM's strict functions are those of fdlibm, as `libm`'s are. The system's can differ in
    // the last digit.
    function("exp", &[Double], DOUBLE, |a| Ok(Value::Float(libm::exp(a[0].float()))))
        .everywhere_as("EXP({})")
        .nulls(PropagateOrAdd),
    function("ln", &[Double], DOUBLE, |a| Ok(logarithm(a, libm::log))).nulls(PropagateOrAdd),
    function("log10", &[Double], DOUBLE, |a| Ok(logarithm(a, libm::log10)))
        .everywhere_as("LOG10({})")
        .nulls(PropagateOrAdd),
    function("power", &[Double, Double], DOUBLE, |a| {
        Ok(Value::Float(libm::pow(a[0].float(), a[1].float())))
    })
    .everywhere_as("POWER({})"),
    function("greatest", &[Common], FIRST, |a| {
        Ok(a.values.iter().max().cloned().unwrap_or(Value::Null))
    })
    .variadic()
    .nulls(WhenAllAre),
    function("least", &[Common], FIRST, |a| {
        Ok(a.values.iter().filter(|value| !value.is_null()).min().cloned().unwrap_or(Value::Null))
    })
    .variadic()
    .nulls(WhenAllAre),
    function("isnan", &[Number], BOOLEAN, |a| Ok(Value::Bool(a[0].float().is_nan()))).nulls(Never),
    function("nanvl", &[Common, Common], FIRST, |a| {
        Ok(a[usize::from(a[0].float().is_nan())].clone())
    })
    .nulls(WhenAnyMayBe),
    function("signum", &[Double], DOUBLE, |a| {
        Ok(Value::Float(if a[0].float() == 0.0 { a[0].float() } else { a[0].float().signum() }))
    })
    .everywhere_as("SIGNUM({})")
    .nulls(PropagateOrAdd),
    function("log2", &[Double], DOUBLE, |a| {
        Ok(logarithm(a, |number| libm::log(number) / libm::log(2.0)))
    })
    .everywhere_as("LOG2({})")
    .nulls(PropagateOrAdd),
    real("sin", "SIN({})", |a| Ok(Value::Float(libm::sin(a[0].float())))),
    real("cos", "COS({})", |a| Ok(Value::Float(libm::cos(a[0].float())))),
    real("asin", "ASIN({})", |a| Ok(Value::Float(libm::asin(a[0].float())))),
    real("acos", "ACOS({})", |a| Ok(Value::Float(libm::acos(a[0].float())))),
    real("radians", "RADIANS({})", |a| Ok(Value::Float(a[0].float().to_radians()))),
    real("degrees", "DEGREES({})", |a| Ok(Value::Float(a[0].float().to_degrees()))),
    function("atan2", &[Double, Double], DOUBLE, |a| {
        Ok(Value::Float(libm::atan2(a[0].float() + 0.0, a[1].float() + 0.0)))
    })
    .everywhere_as("ATAN2({})"),
    // The rest are for plans that rules write.
    function("atleastnnonnulls", &[Int, Any], BOOLEAN, |a| {
        let present =
            a.values[1..].iter().filter(|value| !value.is_null() && !value.float().is_nan());
        Ok(Value::Bool(present.count() as i64 >= a[0].int()))
    })
    .variadic()
    .nulls(Never),
    function("normalize_float", &[Number], FIRST, |a| {
        Ok(if a[0].is_null() {
            Value::Null
        } else {
            Value::Float(Value::normalize_float(a[0].float()))
        })
    })
    .nulls(WhenAnyMayBe)
    .in_plans_as("knownfloatingpointnormalized(normalizenanandzero({}))"),
    function("shiftleft", &[Long, Int], LONG, |a| {
        Ok(Value::Int(a[0].int().wrapping_shl(a[1].int() as u32)))
    }),
    function("shiftright", &[Long, Int], LONG, |a| {
        Ok(Value::Int(a[0].int().wrapping_shr(a[1].int() as u32)))
    }),
    function("&", &[Common, Common], FIRST, |a| Ok(Value::Int(a[0].int() & a[1].int())))
        .everywhere_as("({0} & {1})"),
    function("|", &[Common, Common], FIRST, |a| Ok(Value::Int(a[0].int() | a[1].int())))
        .everywhere_as("({0} | {1})"),
    function("UnscaledValue", &[Number], LONG, |a| {
        Ok(if let Value::Decimal(digits) = a[0] { Value::Int(digits as i64) } else { Value::Null })
    }),
    function(
        "MakeDecimal",
        &[Long, Int, Int],
        |args| DataType::Decimal(constant(&args[1]) as u8, constant(&args[2]) as u8),
        |a| Ok(Value::Decimal(a[0].int().into())),
    )
    .in_plans_as("MakeDecimal({0},{1},{2})"),
];

/// A function from one double to another.
const fn real(
    name: &'static str,
    text: &'static str,
    body: fn(&RowArgs) -> Result<Value>,
) -> Function {
    function(name, &[Double], DOUBLE, body).everywhere_as(text).nulls(PropagateOrAdd)
}

fn constant(expr: &Expr) -> i64 {
    Evaluator::constant(expr).map_or(0, |value| value.int())
}

fn overflow(a: &RowArgs) -> Error {
    Error::spark(
        "ArithmeticException",
        "ARITHMETIC_OVERFLOW",
        format!("The result does not fit in {}", a.expr.ty.quoted()),
    )
}

fn negate(a: &RowArgs, wanted: bool) -> Result<Value> {
    Ok(match a[0] {
        Value::Int(int) if wanted => Value::Int(
            int.checked_neg()
                .filter(|int| a.expr.ty.range().contains(int))
                .ok_or_else(|| overflow(a))?,
        ),
        Value::Float(float) if wanted => Value::Float(-float),
        Value::Decimal(digits) if wanted => Value::Decimal(-digits),
        _ => a[0].clone(),
    })
}

fn logarithm(a: &RowArgs, log: fn(f64) -> f64) -> Value {
    if a[0].float() <= 0.0 { Value::Null } else { Value::Float(log(a[0].float())) }
}

fn rounded_type(args: &[Expr]) -> DataType {
    let DataType::Decimal(precision, scale) = args[0].ty else { return args[0].ty.clone() };
    let places = constant(&args[1]).clamp(0, scale.into()) as u8;
    DataType::Decimal((precision - scale + 1 + places).min(decimal::MAX_PRECISION), places)
}

fn round(a: &RowArgs) -> Result<Value> {
    let places = a[1].int().clamp(-400, 400) as i32;
    let exact = |digits: i128, scale: u8| {
        let rounded = decimal::rescale(digits.into(), scale.into(), places);
        decimal::fit(rounded, places, decimal::MAX_PRECISION, a.expr.ty.scale())
            .ok_or_else(|| overflow(a))
    };
    Ok(match a[0] {
        _ if a.values.contains(&Value::Null) => Value::Null,
        Value::Int(int) => Value::Int(exact(int.into(), 0)?.try_into().map_err(|_| overflow(a))?),
        Value::Decimal(digits) => Value::Decimal(exact(digits, a.expr.args[0].ty.scale())?),
        _ if a.expr.ty == DataType::Float => {
            Value::Float(f64::from(decimal::round_float(a[0].float(), places) as f32))
        }
        _ => Value::Float(decimal::round_float(a[0].float(), places)),
    })
}

fn whole_type(args: &[Expr]) -> DataType {
    match args[0].ty {
        DataType::Decimal(precision, scale) => {
            DataType::Decimal(precision - scale + u8::from(scale > 0), 0)
        }
        _ => DataType::Long,
    }
}

fn whole(a: &RowArgs, up: bool) -> Value {
    let unit = 10i128.pow(a.expr.args[0].ty.scale().into());
    match a[0] {
        Value::Float(float) => Value::Int(if up { float.ceil() } else { float.floor() } as i64),
        Value::Decimal(digits) => {
            Value::Decimal(if up { -(-digits).div_euclid(unit) } else { digits.div_euclid(unit) })
        }
        _ => a[0].clone(),
    }
}
