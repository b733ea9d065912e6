//! From the name of a function or an operator, and resolved arguments, to an expression.

use super::coercion::{self, unify};
use crate::data::time::MICROS_PER_DAY;
use crate::data::{DataType, Field, Value};
use crate::error::{Error, Result, closest};
use crate::plan::Settings;
use crate::plan::expr::{Arithmetic, Comparison, Evaluator, Expr, Generator, Op, WindowFunction};
use crate::plan::functions::{Aggregate, AggregateFunction, Fallback, Function, Param};

/// Functions that `resolve` builds from others. The DataFrame API offers only those listed here.
const DERIVED: &[&str] = &[
    "array_append",
    "array_prepend",
    "date_part",
    "nullifzero",
    "zeroifnull",
    "pi",
    "between",
    "from_json",
    "bool_and",
    "bool_or",
    "current_date",
    "current_timestamp",
    "grouping",
    "grouping_id",
    "inline",
    "median",
    "named_struct",
    "now",
    "stack",
    "struct",
    "coalesce",
    "count_if",
    "equal_null",
    "explode",
    "explode_outer",
    "if",
    "ifnull",
    "ilike",
    "isnotnull",
    "isnull",
    "left",
    "monotonically_increasing_id",
    "nullif",
    "nvl",
    "nvl2",
    "posexplode",
    "posexplode_outer",
    "pmod",
    "rand",
    "right",
    "spark_partition_id",
    "to_date",
    "to_timestamp",
    "try_divide",
    "mod",
];

/// The name that an alternative spelling stands for.
fn canonical(name: &str) -> &str {
    match name {
        "mean" => "avg",
        "pow" => "power",
        "ceiling" => "ceil",
        "log" => "ln",
        "random" => "rand",
        "ucase" => "upper",
        "lcase" => "lower",
        "len" | "char_length" | "character_length" => "length",
        "array_agg" => "collect_list",
        "first_value" | "any_value" => "first",
        "last_value" => "last",
        "cardinality" | "array_size" => "size",
        "dateadd" => "date_add",
        "sign" => "signum",
        "every" => "bool_and",
        "some" | "any" => "bool_or",
        "approx_percentile" => "percentile_approx",
        "std" => "stddev",
        "char" => "chr",
        "datepart" => "date_part",
        "regexp_like" | "regexp" => "rlike",
        "to_unix_timestamp" => "unix_timestamp",
        other => other,
    }
}

fn aggregate_function(name: &str) -> Option<AggregateFunction> {
    AggregateFunction::ALL.into_iter().find(|function| function.name() == canonical(name))
}

pub(super) fn is_aggregate(name: &str) -> bool {
    aggregate_function(name).is_some()
        || ["count_if", "median", "bool_and", "bool_or"].contains(&canonical(name))
}

pub(super) fn scalar_function(name: &str) -> Option<&'static Function> {
    Function::named(canonical(name))
}

pub fn is_function(name: &str) -> bool {
    DERIVED.contains(&canonical(name))
        || is_aggregate(name)
        || scalar_function(name).is_some()
        || WindowFunction::named(name).is_some()
}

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
    let call =
        |name: &str, args: &[&Expr]| resolve(name, false, args.iter().copied().cloned().collect());
    let boolean = |arg: &Expr| {
        coercion::boolean(arg)
            .or_else(|| (arg.ty == DataType::String).then(|| arg.cast(&DataType::Boolean)))
    };
    let condition = |arg: &Expr| boolean(arg).ok_or_else(|| wrong_type(name, arg));
    if let Some(function) = aggregate_function(name) {
        return aggregate(function, distinct, args);
    }
    if let [left, right] = &args[..] {
        if let Some(test) = Comparison::ALL.into_iter().find(|test| test.symbol() == name) {
            return coercion::comparison(test, left, right);
        }
        if let Some(operation) =
            Arithmetic::ALL.into_iter().find(|operation| operation.symbol() == name)
        {
            return coercion::arithmetic(operation, left, right);
        }
    }
    Ok(match (canonical(name), &args[..]) {
        ("and" | "or", [left, right]) => {
            let sides = boolean(left)
                .zip(boolean(right))
                .filter(|_| left.ty != DataType::String || right.ty != DataType::String);
            let (a, b) =
                sides.ok_or_else(|| coercion::mismatch(&name.to_uppercase(), left, right))?;
            if name == "and" { a.and(&b) } else { a.or(&b) }
        }
        ("not", [arg]) => condition(arg)?.not(),
        ("isnull", [arg]) => arg.is_null(),
        ("isnotnull", [arg]) => arg.is_not_null(),
        ("in", [_, ..]) => Expr::predicate(Op::In, unify("IN", &args)?),
        ("between", [value, low, high]) => {
            call(">=", &[value, low])?.and(&call("<=", &[value, high])?)
        }
        ("equal_null", [a, b]) => call("<=>", &[a, b])?,
        ("mod", [a, b]) => call("%", &[a, b])?,
        ("case", [_, _, ..]) | ("if", [_, _, _]) => {
            let values: Vec<_> =
                args.chunks(2).map(|branch| branch[branch.len() - 1].clone()).collect();
            let values = unify("CASE", &values)?;
            let mut branches = Vec::new();
            for (branch, value) in args.chunks(2).zip(&values) {
                if let [test, _] = branch {
                    branches.push(coercion::boolean(test).ok_or_else(|| wrong_type("when", test))?);
                }
                branches.push(value.clone());
            }
            Expr::new(if name == "if" { Op::If } else { Op::Case }, branches, values[0].ty.clone())
        }
        ("coalesce", [_, ..]) | ("nvl" | "ifnull", [_, _]) => {
            let args = unify(name, &args)?;
            let ty = args[0].ty.clone();
            Expr::new(Op::Coalesce, args, ty)
        }
        ("nvl2", [test, present, absent]) => call("if", &[&test.is_not_null(), present, absent])?,
        ("nullif", [a, b]) => call("=", &[a, b])?.if_else(&Expr::null(&a.ty), a),
        ("try_divide", [a, b]) => call("/", &[a, &call("nullif", &[b, &Expr::int(0)])?])?,
        ("count_if", [test]) => call("count", &[&call("nullif", &[test, &Expr::bool(false)])?])?,
        ("ilike", [text, pattern]) => {
            call("like", &[&call("lower", &[text])?, &call("lower", &[pattern])?])?
        }
        ("left", [text, length]) => call("substring", &[text, &Expr::int(1), length])?,
        ("right", [text, length]) => {
            let end = call("substring", &[text, &call("negative", &[length])?])?;
            text.is_null().if_else(
                &Expr::null(&DataType::String),
                &call("<=", &[length, &Expr::int(0)])?.if_else(&Expr::text(""), &end),
            )
        }
        ("to_date", [text]) => text.cast(&DataType::Date),
        ("to_date", [text, pattern]) => call("parse_date", &[text, pattern])?.cast(&DataType::Date),
        ("to_timestamp", [text]) => text.cast(&DataType::Timestamp),
        ("to_timestamp", [text, pattern]) => call("parse_timestamp", &[text, pattern])?,
        ("rand", [seed]) if seed.is_foldable() && seed.ty.is_integral() => {
            Expr::new(Op::Rand, args, DataType::Double)
        }
        // Spark draws a seed; any one is as true as another, and a fixed rule keeps runs
        // repeatable.
        ("rand", []) => {
            call("rand", &[&Expr::long(1_000_003 * i64::from(crate::plan::Id::for_column().0))])?
        }
        ("spark_partition_id", []) => Expr::new(Op::PartitionId, args, DataType::Int),
        ("monotonically_increasing_id", []) => Expr::new(Op::IncreasingId, args, DataType::Long),
        ("explode" | "explode_outer" | "posexplode" | "posexplode_outer", [array]) => {
            let DataType::Array(element, _) = array.ty.clone() else {
                return Err(wrong_type(name, array));
            };
            Expr::new(
                Op::Generator(Generator::Explode {
                    outer: name.ends_with("outer"),
                    with_position: name.starts_with("pos"),
                }),
                args,
                *element,
            )
        }
        ("concat", [first, ..]) if matches!(first.ty, DataType::Array(..)) => {
            call("concat_arrays", &args.iter().collect::<Vec<_>>())?
        }
        ("sequence", [_, _, step]) => {
            let ends = unify(name, if step.ty.is_integral() { &args } else { &args[..2] })?;
            Expr::call(
                "sequence_by",
                vec![ends[0].clone(), ends[1].clone(), ends.get(2).unwrap_or(step).clone()],
            )
        }
        ("nullifzero", [value]) => call("nullif", &[value, &Expr::int(0)])?,
        ("zeroifnull", [value]) => call("coalesce", &[value, &Expr::int(0)])?,
        ("pi", []) => Expr::literal(Value::Float(std::f64::consts::PI), DataType::Double),
        ("array_append", [array, item]) => call("concat", &[array, &call("array", &[item])?])?,
        ("array_prepend", [array, item]) => call("concat", &[&call("array", &[item])?, array])?,
        ("date_part", [field, time]) => match field
            .as_literal()
            .map(|field| field.str().to_lowercase())
        {
            Some(field)
                if ["year", "quarter", "month", "day", "hour", "minute"]
                    .contains(&field.as_str()) =>
            {
                call(&field, &[time])?
            }
            _ => return Err(Error::unsupported(format_args!("the part `{field:#}` of a time"))),
        },
        ("from_json", [text, schema]) if let Some(Value::Str(schema)) = schema.as_literal() => {
            let ty = DataType::parse(schema)
                .or_else(|_| Field::parse_list(schema).map(DataType::struct_of))?;
            call("parse_json_as", &[text, &Expr::literal(Value::zero(&ty), ty)])?
        }
        ("ln", [base, value]) => call("/", &[&call("ln", &[value])?, &call("ln", &[base])?])?,
        ("inline", [array]) if !array.ty.element().fields().is_empty() => {
            let fields = array
                .ty
                .element()
                .fields()
                .iter()
                .map(|field| Field::nullable(&field.name, field.ty.clone()));
            Expr::new(
                Op::Generator(Generator::Inline),
                vec![array.clone()],
                DataType::Struct(fields.collect()),
            )
        }
        ("stack", [rows, values @ ..]) => super::generators::stack(rows, values)?,
        ("flatten", [array]) if !matches!(array.ty.element(), DataType::Array(..)) => {
            return Err(wrong_type(name, array));
        }
        ("median", [value]) => {
            call("percentile", &[value, &Expr::literal(Value::Float(0.5), DataType::Double)])?
        }
        ("bool_and", [test]) => call("min", &[&condition(test)?])?,
        ("bool_or", [test]) => call("max", &[&condition(test)?])?,
        ("grouping", [_]) => Expr::new(Op::Grouping, args, DataType::Byte),
        ("grouping_id", _) => Expr::new(Op::Grouping, Vec::new(), DataType::Long),
        _ if WindowFunction::named(name).is_some() => {
            return Err(Error::analysis(
                "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE",
                format!("`{name}` needs a window"),
            )
            .help(
                "follow it with .over(Window.partitionBy(…).orderBy(…)), or with OVER (…) in SQL",
            ));
        }
        ("concat_ws", [_, ..]) => {
            let as_text = |arg: &Expr| match arg.ty {
                DataType::Array(_, nulls) => {
                    arg.cast(&DataType::Array(Box::new(DataType::String), nulls))
                }
                _ => arg.cast(&DataType::String),
            };
            Expr::call(name, args.iter().map(as_text).collect())
        }
        (derived, _) if DERIVED.contains(&derived) => return Err(wrong_count(name, args.len())),
        _ => scalar(scalar_function(name).ok_or_else(|| unknown(name))?, args)?,
    })
}

fn unknown(name: &str) -> Error {
    let aggregates = AggregateFunction::ALL.map(AggregateFunction::name);
    let known = Function::all()
        .map(|function| function.name)
        .chain(aggregates)
        .chain(DERIVED.iter().copied());
    let refusal = Error::unsupported(format_args!("the function `{name}`"));
    match closest(name, known) {
        Some(near) => refusal.help(format!("did you mean `{near}`?")),
        None => refusal,
    }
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

fn aggregate(mut function: AggregateFunction, distinct: bool, mut args: Vec<Expr>) -> Result<Expr> {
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
