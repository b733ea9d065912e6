//! Spark's ANSI type coercion: the casts that analysis adds when two types meet.

use crate::data::cast::as_decimal;
use crate::data::decimal::{self, MAX_PRECISION};
use crate::data::{DataType as T, Field, Value};
use crate::error::{Error, Result};
use crate::plan::expr::{Arithmetic, Comparison, Expr, Op};
use crate::plan::functions::Param;

/// The type that both can be cast to, if there is one.
pub fn wider_type(a: &T, b: &T) -> Option<T> {
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (T::Null, other) | (other, T::Null) => other.clone(),
        (T::Array(a, a_nulls), T::Array(b, b_nulls)) => {
            T::Array(Box::new(wider_type(a, b)?), *a_nulls || *b_nulls)
        }
        (T::Struct(a), T::Struct(b)) if a.len() == b.len() => {
            let field = |(a, b): (&Field, &Field)| {
                Some(Field {
                    name: a.name.clone(),
                    ty: wider_type(&a.ty, &b.ty)?,
                    nullable: a.nullable || b.nullable,
                })
            };
            T::Struct(a.iter().zip(b.iter()).map(field).collect::<Option<_>>()?)
        }
        (T::Array(..) | T::Struct(_) | T::Interval(_), _)
        | (_, T::Array(..) | T::Struct(_) | T::Interval(_)) => return None,
        (T::String, other) | (other, T::String) if other.is_integral() => T::Long,
        (T::String, other) | (other, T::String) if other.is_numeric() => T::Double,
        (T::String, other) | (other, T::String) => other.clone(),
        _ if a.is_datetime() && b.is_datetime() => T::Timestamp,
        _ if !a.is_numeric() || !b.is_numeric() => return None,
        _ if a.is_floating() || b.is_floating() => T::Double,
        _ if a.is_integral() && b.is_integral() => {
            if a.default_size() > b.default_size() { a } else { b }.clone()
        }
        _ => {
            let (p1, s1) = as_decimal(a)?;
            let (p2, s2) = as_decimal(b)?;
            let whole = (p1 - s1).max(p2 - s2);
            let scale = s1.max(s2).min(MAX_PRECISION - whole);
            T::Decimal(whole + scale, scale)
        }
    })
}

/// Casts all to one type. `what` names the construct for the error.
pub(super) fn unify(what: &str, exprs: &[Expr]) -> Result<Vec<Expr>> {
    let ty =
        exprs.iter().try_fold(T::Null, |ty, expr| wider_type(&ty, &expr.ty)).ok_or_else(|| {
            let types: Vec<_> = exprs.iter().map(|expr| expr.ty.quoted()).collect();
            Error::analysis(
                "DATATYPE_MISMATCH.DATA_DIFF_TYPES",
                format!("the inputs of {what} must share a type, and are {}", types.join(", ")),
            )
        })?;
    Ok(exprs.iter().map(|expr| expr.cast(&ty)).collect())
}

pub(super) fn boolean(expr: &Expr) -> Option<Expr> {
    matches!(expr.ty, T::Boolean | T::Null).then(|| expr.cast(&T::Boolean))
}

pub(super) fn mismatch(symbol: &str, left: &Expr, right: &Expr) -> Error {
    let same = wider_type(&left.ty, &right.ty).is_some();
    let condition = if same {
        "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE"
    } else {
        "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES"
    };
    let message = format!(
        "`{symbol}` cannot combine `{left:#}` ({}) with `{right:#}` ({})",
        left.ty.quoted(),
        right.ty.quoted()
    );
    Error::analysis(condition, message).help(match symbol {
        "AND" | "OR" => {
            "& and | bind tighter than == and >, so put brackets around each comparison: (a == b) & (c > d)"
        }
        "+" if left.ty == T::String => "to join text, use concat(a, b)",
        _ => "cast one side to the type of the other",
    })
}

/// An integer beside a decimal becomes a decimal: a literal with just the digits it needs.
fn beside_decimal(expr: &Expr, other: &Expr) -> Expr {
    match (expr.as_literal(), as_decimal(&expr.ty)) {
        _ if !other.ty.is_decimal() || !expr.ty.is_integral() => expr.clone(),
        (Some(Value::Int(int)), _) => expr.cast(&T::Decimal(decimal::precision((*int).into()), 0)),
        (_, digits) => expr.cast(&T::Decimal(digits.map_or(20, |(precision, _)| precision), 0)),
    }
}

pub(super) fn comparison(test: Comparison, left: &Expr, right: &Expr) -> Result<Expr> {
    // `n > 1.5` is `n > 1` for a whole number, and needs no cast of `n`.
    let rounded = |whole: &Expr, test: Comparison, fraction: &Expr| match fraction.as_literal() {
        Some(Value::Decimal(digits)) if whole.ty.is_integral() && !test.is_equality() => {
            let unit = 10i128.pow(fraction.ty.scale().into());
            let down = matches!(test, Comparison::Greater | Comparison::LessOrEqual);
            i64::try_from(if down { digits.div_euclid(unit) } else { -(-digits).div_euclid(unit) })
                .ok()
                .map(Expr::long)
        }
        _ => None,
    };
    let right = rounded(left, test, right).unwrap_or_else(|| right.clone());
    let left = rounded(&right, test.flipped(), left).unwrap_or_else(|| left.clone());
    let a = beside_decimal(&left, &right);
    let b = beside_decimal(&right, &left);
    let ty = wider_type(&a.ty, &b.ty).ok_or_else(|| mismatch(test.symbol(), &left, &right))?;
    Ok(a.cast(&ty).compare(test, &b.cast(&ty)))
}

pub(super) fn arithmetic(operation: Arithmetic, left: &Expr, right: &Expr) -> Result<Expr> {
    if left.ty == T::String && matches!(right.ty, T::Interval(_)) {
        return Ok(date_arithmetic(operation, &left.cast(&T::Timestamp), right)?.cast(&T::String));
    }
    if left.ty.is_datetime() || right.ty.is_datetime() {
        return date_arithmetic(operation, left, right);
    }
    let mut a = beside_decimal(left, right);
    let mut b = beside_decimal(right, left);
    if !(a.ty.is_decimal() && b.ty.is_decimal()) {
        let ty = match wider_type(&a.ty, &b.ty) {
            Some(T::Null) => T::Double,
            Some(ty) if ty.is_decimal() => ty,
            Some(ty) if ty.is_numeric() && operation == Arithmetic::Divide => T::Double,
            Some(ty) if ty.is_integral() && operation == Arithmetic::IntegralDivide => T::Long,
            Some(ty) if ty.is_numeric() && operation != Arithmetic::IntegralDivide => ty,
            _ => return Err(mismatch(operation.symbol(), left, right)),
        };
        a = a.cast(&ty);
        b = b.cast(&ty);
    }
    let ty = operation.result_type(&a.ty, &b.ty);
    Ok(Expr::new(Op::Arithmetic(operation), vec![a, b], ty))
}

fn date_arithmetic(operation: Arithmetic, left: &Expr, right: &Expr) -> Result<Expr> {
    let subtract = operation == Arithmetic::Subtract;
    match (&left.ty, &right.ty) {
        _ if operation != Arithmetic::Add && !subtract => {
            Err(mismatch(operation.symbol(), left, right))
        }
        (T::Date, T::Date) if subtract => {
            Ok(Expr::call("days_between", vec![left.clone(), right.clone()]))
        }
        (_, T::Date | T::Timestamp) if subtract => {
            Err(Error::unsupported("subtracting one time from another").help("use datediff"))
        }
        (T::Interval(_) | T::Int, T::Date | T::Timestamp) => {
            date_arithmetic(operation, right, left)
        }
        (T::Date, T::Byte | T::Short | T::Int) => Ok(Expr::call(
            if subtract { "date_sub" } else { "date_add" },
            vec![left.clone(), right.cast(&T::Int)],
        )),
        (_, T::Interval(unit)) => {
            let length = right
                .as_literal()
                .ok_or_else(|| Error::unsupported("an interval that is not a literal"))?
                .int();
            let length = if subtract { -length } else { length };
            let interval = Expr::literal(Value::Int(length), right.ty.clone());
            Ok(match left.ty {
                T::Date if unit.name() == "day" => {
                    Expr::call("date_add", vec![left.clone(), Expr::int(length / unit.length())])
                }
                T::Date if unit.counts_months() => {
                    Expr::call("add_interval", vec![left.clone(), interval])
                }
                _ => Expr::call("add_interval", vec![left.cast(&T::Timestamp), interval]),
            })
        }
        _ => Err(mismatch(operation.symbol(), left, right)),
    }
}

/// Casts an argument to what a function wants, where Spark would.
pub(super) fn argument(param: Param, arg: &Expr, previous: Option<&Expr>) -> Option<Expr> {
    let is_loose = matches!(arg.ty, T::String | T::Null);
    let number = |ty: T| (is_loose || arg.ty.is_numeric()).then_some(ty);
    let time = |ty: T| (is_loose || arg.ty.is_datetime()).then_some(ty);
    let ty = match param {
        Param::Any | Param::Common => Some(arg.ty.clone()),
        Param::Text => (!arg.ty.is_nested()).then_some(T::String),
        Param::Int => number(T::Int),
        Param::Long => number(T::Long),
        Param::Number if arg.ty.is_numeric() => Some(arg.ty.clone()),
        Param::Wide if arg.ty == T::Long || arg.ty.is_decimal() => Some(arg.ty.clone()),
        Param::Double | Param::Number | Param::Wide => number(T::Double),
        Param::Date => time(T::Date),
        Param::Timestamp => time(T::Timestamp),
        Param::Array => matches!(arg.ty, T::Array(..)).then(|| arg.ty.clone()),
        Param::Element => wider_type(previous?.ty.element(), &arg.ty)
            .filter(|ty| previous.is_some_and(|array| ty == array.ty.element())),
    };
    ty.map(|ty| arg.cast(&ty))
}
