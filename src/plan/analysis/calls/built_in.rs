//! The functions that are operators of their own, or that Spark builds from other functions.

use crate::data::{DataType, Field, Value};
use crate::error::{Error, Result};
use crate::plan::analysis::coercion::{self, unify};
use crate::plan::expr::{Arithmetic, Comparison, Expr, Generator, Op};

use super::names::canonical;
use super::{resolve, wrong_type};

/// Gives `None` if the function is not one of these, or does not take so many arguments.
pub(super) fn expression(name: &str, args: &[Expr]) -> Result<Option<Expr>> {
    for family in [operators, logic, choices, texts_and_times, numbers, arrays, summaries] {
        if let Some(expr) = family(name, args)? {
            return Ok(Some(expr));
        }
    }
    Ok(None)
}

fn call(name: &str, args: &[&Expr]) -> Result<Expr> {
    resolve(name, false, args.iter().copied().cloned().collect())
}

/// Text is cast to a boolean too.
fn boolean(arg: &Expr) -> Option<Expr> {
    coercion::boolean(arg)
        .or_else(|| (arg.ty == DataType::String).then(|| arg.cast(&DataType::Boolean)))
}

fn condition(function: &str, arg: &Expr) -> Result<Expr> {
    boolean(arg).ok_or_else(|| wrong_type(function, arg))
}

/// Comparisons and arithmetic.
fn operators(symbol: &str, args: &[Expr]) -> Result<Option<Expr>> {
    let [left, right] = args else { return Ok(None) };
    if let Some(test) = Comparison::ALL.into_iter().find(|test| test.symbol() == symbol) {
        return coercion::comparison(test, left, right).map(Some);
    }
    let operation = Arithmetic::ALL.into_iter().find(|operation| operation.symbol() == symbol);
    operation.map(|operation| coercion::arithmetic(operation, left, right)).transpose()
}

/// Functions that give true or false.
fn logic(name: &str, args: &[Expr]) -> Result<Option<Expr>> {
    Ok(Some(match (canonical(name), args) {
        ("and" | "or", [left, right]) => {
            let sides = boolean(left)
                .zip(boolean(right))
                .filter(|_| left.ty != DataType::String || right.ty != DataType::String);
            let (a, b) =
                sides.ok_or_else(|| coercion::mismatch(&name.to_uppercase(), left, right))?;
            if name == "and" { a.and(&b) } else { a.or(&b) }
        }
        ("not", [arg]) => condition(name, arg)?.not(),
        ("isnull", [arg]) => arg.is_null(),
        ("isnotnull", [arg]) => arg.is_not_null(),
        ("in", [_, ..]) => Expr::predicate(Op::In, unify("IN", args)?),
        ("between", [value, low, high]) => {
            call(">=", &[value, low])?.and(&call("<=", &[value, high])?)
        }
        ("equal_null", [a, b]) => call("<=>", &[a, b])?,
        ("ilike", [text, pattern]) => {
            call("like", &[&call("lower", &[text])?, &call("lower", &[pattern])?])?
        }
        _ => return Ok(None),
    }))
}

/// Functions that give one of their arguments, or NULL.
fn choices(name: &str, args: &[Expr]) -> Result<Option<Expr>> {
    Ok(Some(match (canonical(name), args) {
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
            let args = unify(name, args)?;
            let ty = args[0].ty.clone();
            Expr::new(Op::Coalesce, args, ty)
        }
        ("nvl2", [test, present, absent]) => call("if", &[&test.is_not_null(), present, absent])?,
        ("nullif", [a, b]) => call("=", &[a, b])?.if_else(&Expr::null(&a.ty), a),
        ("nullifzero", [value]) => call("nullif", &[value, &Expr::int(0)])?,
        ("zeroifnull", [value]) => call("coalesce", &[value, &Expr::int(0)])?,
        _ => return Ok(None),
    }))
}

fn texts_and_times(name: &str, args: &[Expr]) -> Result<Option<Expr>> {
    Ok(Some(match (canonical(name), args) {
        ("left", [text, length]) => call("substring", &[text, &Expr::int(1), length])?,
        ("right", [text, length]) => {
            let end = call("substring", &[text, &call("negative", &[length])?])?;
            text.is_null().if_else(
                &Expr::null(&DataType::String),
                &call("<=", &[length, &Expr::int(0)])?.if_else(&Expr::text(""), &end),
            )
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
        ("from_json", [text, schema]) if let Some(Value::Str(schema)) = schema.as_literal() => {
            let ty = DataType::parse(schema)
                .or_else(|_| Field::parse_list(schema).map(DataType::struct_of))?;
            call("parse_json_as", &[text, &Expr::literal(Value::zero(&ty), ty)])?
        }
        ("to_date", [text]) => text.cast(&DataType::Date),
        ("to_date", [text, pattern]) => call("parse_date", &[text, pattern])?.cast(&DataType::Date),
        ("to_timestamp", [text]) => text.cast(&DataType::Timestamp),
        ("to_timestamp", [text, pattern]) => call("parse_timestamp", &[text, pattern])?,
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
        _ => return Ok(None),
    }))
}

fn numbers(name: &str, args: &[Expr]) -> Result<Option<Expr>> {
    Ok(Some(match (canonical(name), args) {
        ("-", [value]) => call("negative", &[value])?,
        ("mod", [a, b]) => call("%", &[a, b])?,
        ("try_divide", [a, b]) => call("/", &[a, &call("nullif", &[b, &Expr::int(0)])?])?,
        ("pi", []) => Expr::literal(Value::Float(std::f64::consts::PI), DataType::Double),
        ("ln", [base, value]) => call("/", &[&call("ln", &[value])?, &call("ln", &[base])?])?,
        ("rand", [seed]) if seed.is_foldable() && seed.ty.is_integral() => {
            Expr::new(Op::Rand, args.to_vec(), DataType::Double)
        }
        // Spark draws a seed; any one is as true as another, and a fixed rule keeps runs
        // repeatable.
        ("rand", []) => {
            call("rand", &[&Expr::long(1_000_003 * i64::from(crate::plan::Id::for_column().0))])?
        }
        ("spark_partition_id", []) => Expr::new(Op::PartitionId, Vec::new(), DataType::Int),
        ("monotonically_increasing_id", []) => {
            Expr::new(Op::IncreasingId, Vec::new(), DataType::Long)
        }
        _ => return Ok(None),
    }))
}

/// Functions on arrays, and those that give several rows.
fn arrays(name: &str, args: &[Expr]) -> Result<Option<Expr>> {
    Ok(Some(match (canonical(name), args) {
        ("explode" | "explode_outer" | "posexplode" | "posexplode_outer", [array]) => {
            let DataType::Array(element, _) = array.ty.clone() else {
                return Err(wrong_type(name, array));
            };
            Expr::new(
                Op::Generator(Generator::Explode {
                    outer: name.ends_with("outer"),
                    with_position: name.starts_with("pos"),
                }),
                args.to_vec(),
                *element,
            )
        }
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
        ("stack", [rows, values @ ..]) => crate::plan::analysis::generators::stack(rows, values)?,
        ("concat", [first, ..]) if matches!(first.ty, DataType::Array(..)) => {
            call("concat_arrays", &args.iter().collect::<Vec<_>>())?
        }
        ("sequence", [_, _, step]) => {
            let ends = unify(name, if step.ty.is_integral() { args } else { &args[..2] })?;
            Expr::call(
                "sequence_by",
                vec![ends[0].clone(), ends[1].clone(), ends.get(2).unwrap_or(step).clone()],
            )
        }
        ("array_append", [array, item]) => call("concat", &[array, &call("array", &[item])?])?,
        ("array_prepend", [array, item]) => call("concat", &[&call("array", &[item])?, array])?,
        ("flatten", [array]) if !matches!(array.ty.element(), DataType::Array(..)) => {
            return Err(wrong_type(name, array));
        }
        _ => return Ok(None),
    }))
}

/// Aggregates that are built from other aggregates.
fn summaries(name: &str, args: &[Expr]) -> Result<Option<Expr>> {
    Ok(Some(match (canonical(name), args) {
        ("count_if", [test]) => call("count", &[&call("nullif", &[test, &Expr::bool(false)])?])?,
        ("median", [value]) => {
            call("percentile", &[value, &Expr::literal(Value::Float(0.5), DataType::Double)])?
        }
        ("bool_and", [test]) => call("min", &[&condition(name, test)?])?,
        ("bool_or", [test]) => call("max", &[&condition(name, test)?])?,
        ("grouping", [_]) => Expr::new(Op::Grouping, args.to_vec(), DataType::Byte),
        ("grouping_id", _) => Expr::new(Op::Grouping, Vec::new(), DataType::Long),
        _ => return Ok(None),
    }))
}
