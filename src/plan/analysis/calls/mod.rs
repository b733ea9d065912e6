//! From the name of a function or an operator, and resolved arguments, to an expression.

mod aggregates;
mod built_in;
mod names;

pub use self::names::is_function;
use self::names::{DERIVED, aggregate_function, canonical, unknown};
pub(super) use self::names::{is_aggregate, scalar_function};
use crate::data::time::MICROS_PER_DAY;
use crate::data::{DataType, Value};
use crate::error::{Error, Result};
use crate::plan::Settings;
use crate::plan::analysis::coercion::{self, unify};
use crate::plan::expr::{Expr, WindowFunction};
use crate::plan::functions::{Fallback, Function, Param};

/// The value of `current_date` or `current_timestamp`.
pub(super) fn now(name: &str, settings: &Settings) -> Option<Expr> {
    let (ty, unit) = match name {
        "current_date" => (DataType::Date, MICROS_PER_DAY),
        "current_timestamp" | "now" => (DataType::Timestamp, 1),
        _ => return None,
    };
    Some(Expr::literal(Value::Int(settings.clock.now().div_euclid(unit)), ty))
}

pub(super) fn wrong_count(name: &str, given: usize) -> Error {
    Error::analysis(
        "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
        format!("`{name}` cannot take {given} arguments"),
    )
}

pub(super) fn wrong_type(name: &str, arg: &Expr) -> Error {
    let message = format!("`{name}` cannot take `{arg:#}`, which has the type {}", arg.ty.quoted());
    Error::analysis("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message)
}

pub(super) fn resolve(name: &str, distinct: bool, args: Vec<Expr>) -> Result<Expr> {
    if let Some(function) = aggregate_function(name) {
        return aggregates::aggregate(function, distinct, args);
    }
    if let Some(expr) = built_in::expression(name, &args)? {
        return Ok(expr);
    }
    if WindowFunction::named(name).is_some() {
        let error = Error::analysis(
            "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE",
            format!("`{name}` needs a window"),
        );
        return Err(error.help(
            "follow it with .over(Window.partitionBy(…).orderBy(…)), or with OVER (…) in SQL",
        ));
    }
    if DERIVED.contains(&canonical(name)) {
        return Err(wrong_count(name, args.len()));
    }
    scalar(scalar_function(name).ok_or_else(|| unknown(name))?, args)
}

/// The literals that stand in for the arguments that a call leaves out.
pub(super) fn defaults(function: &Function, given: usize) -> impl Iterator<Item = Expr> {
    let missing = function.params.len().saturating_sub(given).min(function.defaults.len());
    function.defaults[function.defaults.len() - missing..].iter().map(|default| match default {
        Fallback::Int(int) => Expr::int(*int),
        Fallback::Text(text) => Expr::text(text),
        Fallback::True => Expr::bool(true),
    })
}

fn scalar(function: &'static Function, mut args: Vec<Expr>) -> Result<Expr> {
    let given = args.len();
    args.extend(defaults(function, given));
    let wanted = function.params.len();
    if args.len() != wanted && !(function.variadic && args.len() + 1 >= wanted) {
        return Err(wrong_count(function.name, given));
    }
    if function.params[0] == Param::Common {
        args = unify(function.name, &args)?;
    }
    let coerce = |(index, arg): (usize, &Expr)| {
        let previous = index.checked_sub(1).map(|previous| &args[previous]);
        coercion::argument(function.params[index.min(wanted - 1)], arg, previous)
            .ok_or_else(|| wrong_type(function.name, arg))
    };
    Ok(function.call(args.iter().enumerate().map(coerce).collect::<Result<_>>()?))
}
