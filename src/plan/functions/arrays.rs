//! Functions on arrays.

use indexmap::IndexSet;

use super::Nulls::{Never, PropagateOrAdd};
use super::Param::{Any, Array, Common, Element, Int, Text};
use super::{
    BOOLEAN, FIRST, Function, INT, LONG, Returns, RowArgs, STRING, check_length, function,
};
use crate::data::time::{self, MICROS_PER_DAY};
use crate::data::{DataType, IntervalUnit, Value};
use crate::error::{Error, Result};
use crate::plan::expr::Expr;

const ELEMENT: Returns = |args| args[0].ty.element().clone();

pub static FUNCTIONS: &[Function] = &[
    function("array", &[Common], array_type, |a| Ok(Value::List(a.values.into())))
        .variadic()
        .nulls(Never),
    function("size", &[Array], INT, |a| {
        Ok(if a[0].is_null() { Value::Null } else { Value::Int(a[0].list().len() as i64) })
    })
    .nulls(super::Nulls::WhenFirstIs)
    .in_plans_as("size({}, false)"),
    function("array_contains", &[Array, Element], BOOLEAN, |a| {
        let found = a[0].list().contains(&a[1]);
        Ok(if !found && a[0].list().contains(&Value::Null) {
            Value::Null
        } else {
            Value::Bool(found)
        })
    })
    .nulls(PropagateOrAdd),
    function("getitem", &[Array, Int], ELEMENT, |a| item(a, a[1].int(), "INVALID_ARRAY_INDEX"))
        .nulls(PropagateOrAdd)
        .everywhere_as("{0}[{1}]"),
    function("element_at", &[Array, Int], ELEMENT, |a| {
        let index =
            if a[1].int() < 0 { a[0].list().len() as i64 + a[1].int() } else { a[1].int() - 1 };
        item(a, index, "INVALID_ARRAY_INDEX_IN_ELEMENT_AT")
    })
    .nulls(PropagateOrAdd)
    .in_plans_as("element_at({}, None, true)"),
    function("sort_array", &[Array, Any], FIRST, |a| {
        let mut items = a[0].list().to_vec();
        items.sort_by(|x, y| if a[1] == Value::Bool(false) { y.cmp(x) } else { x.cmp(y) });
        Ok(Value::List(items.into()))
    })
    .defaults(&[super::Fallback::True]),
    function("array_sort", &[Array], FIRST, |a| {
        let mut items = a[0].list().to_vec();
        items.sort_by(|x, y| (x.is_null(), x).cmp(&(y.is_null(), y)));
        Ok(Value::List(items.into()))
    }),
    function("array_max", &[Array], ELEMENT, |a| {
        Ok(a[0].list().iter().max().cloned().unwrap_or(Value::Null))
    })
    .nulls(PropagateOrAdd),
    function("array_min", &[Array], ELEMENT, |a| {
        Ok(a[0].list().iter().filter(|item| !item.is_null()).min().cloned().unwrap_or(Value::Null))
    })
    .nulls(PropagateOrAdd),
    function("array_position", &[Array, Element], LONG, |a| {
        Ok(Value::Int(
            a[0].list().iter().position(|item| *item == a[1]).map_or(0, |place| place as i64 + 1),
        ))
    }),
    function("array_remove", &[Array, Element], FIRST, |a| {
        Ok(Value::List(a[0].list().iter().filter(|item| **item != a[1]).cloned().collect()))
    }),
    function(
        "array_repeat",
        &[Any, Int],
        |args| array_type(&args[..1]),
        |a| {
            check_length(a[1].int().saturating_mul(a[0].memory() as i64 / 8))?;
            let copies = std::iter::repeat_n(a[0].clone(), a[1].int().max(0) as usize);
            Ok(if a[1].is_null() { Value::Null } else { Value::List(copies.collect()) })
        },
    )
    .nulls(super::Nulls::WhenLastIs),
    function("flatten", &[Array], ELEMENT, |a| {
        let items = a[0].list().iter().flat_map(Value::list).cloned();
        Ok(if a[0].list().contains(&Value::Null) {
            Value::Null
        } else {
            Value::List(items.collect())
        })
    })
    .nulls(PropagateOrAdd),
    function("concat_arrays", &[Common], FIRST, |a| {
        check_length(a.values.iter().map(|array| array.list().len() as i64).sum())?;
        Ok(Value::List(a.values.iter().flat_map(Value::list).cloned().collect()))
    })
    .variadic()
    .in_plans_as("concat({})"),
    function("get", &[Array, Int], ELEMENT, |a| Ok(item(a, a[1].int(), "").unwrap_or(Value::Null)))
        .nulls(PropagateOrAdd)
        .in_plans_as("{0}[{1}]"),
    function("slice", &[Array, Int, Int], FIRST, |a| {
        let items = a[0].list();
        if a[1].int() == 0 || a[2].int() < 0 {
            return Err(Error::spark(
                "SparkRuntimeException",
                "INVALID_PARAMETER_VALUE.START",
                "A slice starts at 1, and its length cannot be negative",
            ));
        }
        let start = if a[1].int() < 0 { items.len() as i64 + a[1].int() } else { a[1].int() - 1 };
        let skipped = usize::try_from(start).unwrap_or(items.len());
        Ok(Value::List(items.iter().skip(skipped).take(a[2].int() as usize).cloned().collect()))
    }),
    function(
        "array_compact",
        &[Array],
        |args| DataType::Array(Box::new(args[0].ty.element().clone()), false),
        |a| Ok(Value::List(a[0].list().iter().filter(|item| !item.is_null()).cloned().collect())),
    ),
    function("array_distinct", &[Array], FIRST, |a| Ok(distinct(a[0].list().iter()))),
    function("array_union", &[Common, Common], FIRST, |a| {
        Ok(distinct(a[0].list().iter().chain(a[1].list())))
    }),
    function("array_intersect", &[Common, Common], FIRST, |a| {
        Ok(distinct(set(&a[0]).intersection(&set(&a[1])).copied()))
    }),
    function("array_except", &[Common, Common], FIRST, |a| {
        Ok(distinct(set(&a[0]).difference(&set(&a[1])).copied()))
    }),
    function("arrays_overlap", &[Common, Common], BOOLEAN, |a| {
        let x = a[0].list();
        let y = a[1].list();
        let found = set(&a[0]).intersection(&set(&a[1])).any(|item| !item.is_null());
        let unknown = !x.is_empty() && !y.is_empty() && x.iter().chain(y).any(Value::is_null);
        Ok(if !found && unknown { Value::Null } else { Value::Bool(found) })
    })
    .nulls(PropagateOrAdd),
    function("array_join", &[Array, Text], STRING, |a| {
        let items = a[0]
            .list()
            .iter()
            .filter(|item| !item.is_null())
            .map(|item| item.text(a.expr.args[0].ty.element()));
        super::text::joined(items.map(Value::from).collect::<Vec<_>>().iter(), a[1].str())
    })
    .in_plans_as("array_join({}, None)"),
    function(
        "sequence",
        &[Common, Common],
        |args| DataType::Array(Box::new(args[0].ty.clone()), false),
        sequence,
    )
    .in_plans_as("sequence({}, None, Some(UTC))"),
    function(
        "sequence_by",
        &[Any, Any, Any],
        |args| DataType::Array(Box::new(args[0].ty.clone()), false),
        sequence,
    )
    .in_plans_as("sequence({0}, {1}, Some({2}), Some(UTC))"),
];

fn array_type(args: &[Expr]) -> DataType {
    let element = args.first().map_or(DataType::Null, |arg| arg.ty.clone());
    DataType::Array(Box::new(element), args.iter().any(|arg| arg.nullable))
}

fn set(array: &Value) -> IndexSet<&Value> {
    array.list().iter().collect()
}

fn distinct<'a>(items: impl Iterator<Item = &'a Value>) -> Value {
    Value::List(items.collect::<IndexSet<_>>().into_iter().cloned().collect())
}

fn item(a: &RowArgs, index: i64, condition: &'static str) -> Result<Value> {
    usize::try_from(index).ok().and_then(|index| a[0].list().get(index)).cloned().ok_or_else(|| {
        let message = format!(
            "The index {} is out of bounds. The array has {} elements",
            a[1].int(),
            a[0].list().len()
        );
        Error::spark("ArrayIndexOutOfBoundsException", condition, message)
    })
}

/// Numbers, dates or times from the first to the second, by the third.
fn sequence(a: &RowArgs) -> Result<Value> {
    let element = a.expr.ty.element();
    let start = a[0].int();
    let end = a[1].int();
    let per_day = if *element == DataType::Date { 1 } else { MICROS_PER_DAY };
    let step_type = a.expr.args.get(2).map(|step| &step.ty);
    let by_months = matches!(step_type, Some(DataType::Interval(unit)) if unit.counts_months());
    let step = match step_type {
        None if element.is_integral() => end.saturating_sub(start).signum(),
        None if element.is_datetime() => end.saturating_sub(start).signum() * per_day,
        Some(ty) if ty.is_integral() && element.is_integral() => a[2].int(),
        Some(DataType::Interval(_)) if element.is_datetime() && (by_months || per_day > 1) => {
            a[2].int()
        }
        Some(DataType::Interval(IntervalUnit::Day)) if element.is_datetime() => {
            a[2].int() / MICROS_PER_DAY
        }
        _ => return Err(Error::unsupported(format_args!("this sequence of {element} values"))),
    };
    if start != end && step.signum() != end.saturating_sub(start).signum() {
        return Err(Error::language(
            "IllegalArgumentException",
            "The step of a sequence must lead from its start to its end",
        ));
    }
    let nth = |count: i64| {
        let distance = count.checked_mul(step)?;
        if !by_months {
            return start.checked_add(distance);
        }
        let date = super::time::add_months(time::date(start.div_euclid(per_day)), distance)?;
        Some(time::days(date) * per_day + start.rem_euclid(per_day))
    };
    let mut items = vec![Value::Int(start)];
    while let Some(item) = nth(items.len() as i64)
        .filter(|item| step != 0 && (start.min(end)..=start.max(end)).contains(item))
    {
        items.push(Value::Int(item));
        check_length(items.len() as i64)?;
    }
    Ok(Value::List(items.into()))
}
