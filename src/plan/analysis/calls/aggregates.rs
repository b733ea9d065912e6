//! Checks the arguments of an aggregate function.

use crate::data::{DataType, Value};
use crate::error::{Error, Result};
use crate::plan::analysis::coercion::{self};
use crate::plan::expr::{Evaluator, Expr};
use crate::plan::functions::{Aggregate, AggregateFunction, Param};

use super::{wrong_count, wrong_type};

/// A percentile's fraction, or its array of them, as a literal.
fn fractions(given: &Expr) -> Result<Expr> {
    let ty =
        if given.ty.is_nested() { DataType::array_of(DataType::Double) } else { DataType::Double };
    let value = Evaluator::constant(&given.cast(&ty))?;
    let is_fraction = |value: &Value| matches!(value, Value::Float(0.0..=1.0));
    if !(is_fraction(&value) || ty.is_nested() && value.list().iter().all(is_fraction)) {
        return Err(Error::analysis(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            "A percentile is from 0.0 to 1.0",
        ));
    }
    Ok(Expr::literal(value, ty))
}

pub(super) fn aggregate(
    mut function: AggregateFunction,
    distinct: bool,
    mut args: Vec<Expr>,
) -> Result<Expr> {
    use AggregateFunction as F;
    if let (F::First { ignore_nulls } | F::Last { ignore_nulls }, [_, flag]) =
        (&mut function, &args[..])
    {
        *ignore_nulls = Evaluator::constant(flag)? == Value::Bool(true);
        args.pop();
    }
    if function == F::ApproxPercentile && args.get(2) == Some(&Expr::int(10_000)) {
        args.pop();
    }
    let counts = match function {
        F::Count => 1..=usize::MAX,
        F::MaxBy | F::MinBy | F::Percentile | F::ApproxPercentile => 2..=2,
        _ => 1..=1,
    };
    if args.len() > *counts.end()
        && matches!(
            function,
            F::MaxBy | F::MinBy | F::Percentile | F::ApproxPercentile | F::ApproxCountDistinct
        )
    {
        return Err(Error::unsupported(format_args!(
            "this many arguments for `{}`",
            function.name()
        )));
    }
    if !counts.contains(&args.len()) {
        return Err(wrong_count(function.name(), args.len()));
    }
    if let (F::Percentile | F::ApproxPercentile, [_, fraction]) = (function, &mut args[..]) {
        *fraction = fractions(fraction)?;
    }
    if args.iter().any(Expr::has_aggregate) {
        return Err(Error::analysis(
            "NESTED_AGGREGATE_FUNCTION",
            "an aggregate function cannot take another as its argument",
        ));
    }
    let param = match function {
        F::Sum | F::Avg | F::Percentile | F::ApproxPercentile => Param::Number,
        F::Spread { .. } => Param::Double,
        _ => Param::Any,
    };
    args[0] = coercion::argument(param, &args[0], None)
        .ok_or_else(|| wrong_type(function.name(), &args[0]))?;
    let distinct = distinct && !matches!(function, F::Min | F::Max | F::CollectSet);
    Ok(Aggregate { function, distinct, filtered: false }.call(args))
}
