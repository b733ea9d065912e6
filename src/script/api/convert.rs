//! Between a script's values and Spark's.

use super::Spark;
use crate::data::{DataType as T, Field, Value, cast, decimal};
use crate::error::{Error, Result};
use crate::limits;
use crate::plan::expr::Expr;
use crate::script::Language;
use crate::script::eval::{Object, RecordClass, SequenceKind};

pub fn to_object(value: &Value, ty: &T, language: Language) -> Object {
    match (value, ty) {
        (Value::Null, _) => Object::None,
        (Value::Bool(flag), _) => Object::Bool(*flag),
        (Value::Int(days), T::Date) => Object::Date(*days),
        (Value::Int(micros), T::Timestamp) => Object::Timestamp(*micros),
        (Value::Int(int), T::Long) if language == Language::Scala => Object::Long(*int),
        (Value::Int(int), _) => Object::Int(*int),
        (Value::Float(float), T::Float) if language == Language::Scala => {
            Object::Float32(*float as f32)
        }
        (Value::Float(float), _) => Object::Float(*float),
        (Value::Decimal(digits), _) => Object::Decimal(*digits, ty.scale()),
        (Value::Str(text), _) => (**text).into(),
        (Value::List(items), T::Struct(fields)) => {
            let class = RecordClass::row(fields.iter().map(|field| field.name.clone()).collect());
            Object::sequence(
                SequenceKind::Record(class),
                items
                    .iter()
                    .zip(fields.iter())
                    .map(|(item, field)| to_object(item, &field.ty, language)),
            )
        }
        (Value::List(items), _) => {
            let kind = if language == Language::Scala {
                SequenceKind::Named("ArraySeq")
            } else {
                SequenceKind::List
            };
            Object::sequence(kind, items.iter().map(|item| to_object(item, ty.element(), language)))
        }
    }
}

/// The type that Spark infers for a cell. A Python integer is a long, and a Scala one an int.
pub(super) fn infer_type(object: &Object, language: Language) -> Result<T> {
    const DEEPEST: usize = 16;
    infer_within(object, language, DEEPEST)
}

fn infer_within(object: &Object, language: Language, levels: usize) -> Result<T> {
    let infer_inner = |inner: &Object| {
        infer_within(inner, language, levels.checked_sub(1).ok_or_else(limits::too_deep)?)
    };
    Ok(match object {
        Object::None | Object::Option(None) => T::Null,
        Object::Option(Some(value)) => infer_inner(value)?,
        Object::Bool(_) => T::Boolean,
        Object::Int(_) if language == Language::Scala => T::Int,
        Object::Int(_) | Object::Long(_) => T::Long,
        Object::Float(_) => T::Double,
        Object::Float32(_) => T::Float,
        Object::Decimal(..) => T::Decimal(38, 18),
        Object::Str(_) => T::String,
        Object::Date(_) => T::Date,
        Object::Timestamp(_) => T::Timestamp,
        Object::Sequence(sequence)
            if matches!(sequence.kind, SequenceKind::List | SequenceKind::Named(_)) =>
        {
            let first = sequence
                .items
                .borrow()
                .iter()
                .find(|item| !item.is_none())
                .cloned()
                .unwrap_or(Object::None);
            let element = infer_inner(&first)?;
            let may_hold_nulls = language == Language::Python || !is_primitive(&element);
            T::Array(Box::new(element), may_hold_nulls)
        }
        Object::Sequence(sequence) if sequence.kind != SequenceKind::Set => {
            let field = |(place, item): (usize, Object)| {
                let name = match &sequence.kind {
                    SequenceKind::Record(class) if !class.fields.is_empty() => {
                        class.fields[place].clone()
                    }
                    _ => format!("_{}", place + 1),
                };
                let ty = infer_inner(&item)?;
                Ok(Field { name, nullable: language == Language::Python || !is_primitive(&ty), ty })
            };
            T::Struct(object.iterate()?.enumerate().map(field).collect::<Result<_>>()?)
        }
        Object::Dict(_) => {
            return Err(Error::unsupported("map columns").help("write Row(…) for a struct"));
        }
        _ => {
            return Err(Error::spark(
                "PySparkTypeError",
                "UNSUPPORTED_DATA_TYPE",
                format!("a cell cannot hold a {}", object.type_name()),
            ));
        }
    })
}

/// Whether the JVM holds the type unboxed, so that it cannot be null.
pub(super) fn is_primitive(ty: &T) -> bool {
    ty.is_integral() || ty.is_floating() || *ty == T::Boolean
}

/// A cell as a value of `ty`, unless PySpark would turn it down.
pub(super) fn to_value(object: &Object, ty: &T) -> Option<Value> {
    Some(match (object, ty) {
        (Object::None | Object::Option(None), _) => Value::Null,
        (Object::Option(Some(value)), _) => to_value(value, ty)?,
        (Object::Str(text), T::String) => (**text).into(),
        (Object::Bool(flag), T::Boolean) => Value::Bool(*flag),
        (Object::Int(int) | Object::Long(int), _)
            if ty.is_integral() && ty.range().contains(int) =>
        {
            Value::Int(*int)
        }
        (Object::Float(_) | Object::Float32(_), T::Float | T::Double) => {
            cast::value(&Value::Float(object.as_float()?), &T::Double, ty).ok()?
        }
        (Object::Decimal(digits, scale), T::Decimal(precision, to)) => {
            Value::Decimal(decimal::fit((*digits).into(), (*scale).into(), *precision, *to)?)
        }
        (Object::Date(count), T::Date) | (Object::Timestamp(count), T::Timestamp) => {
            Value::Int(*count)
        }
        (Object::Timestamp(micros), T::Date) => {
            cast::value(&Value::Int(*micros), &T::Timestamp, ty).ok()?
        }
        (Object::Sequence(items), T::Array(element, _)) => Value::List(
            items
                .items
                .borrow()
                .iter()
                .map(|item| to_value(item, element))
                .collect::<Option<_>>()?,
        ),
        (Object::Sequence(_), T::Struct(fields)) if object.length() == Some(fields.len()) => {
            Value::List(
                object
                    .iterate()
                    .ok()?
                    .zip(fields.iter())
                    .map(|(item, field)| to_value(&item, &field.ty))
                    .collect::<Option<_>>()?,
            )
        }
        (Object::Dict(dict), T::Struct(fields)) => {
            let cell = |field: &Field| {
                to_value(
                    dict.borrow().get(&Object::from(field.name.as_str())).unwrap_or(&Object::None),
                    &field.ty,
                )
            };
            Value::List(fields.iter().map(cell).collect::<Option<_>>()?)
        }
        (Object::Sequence(_), _) => return None,
        (_, T::String) => {
            literal(object).ok().and_then(|value| Some(value.as_literal()?.text(&value.ty)))?.into()
        }
        _ => return None,
    })
}

/// `lit(value)`.
pub(super) fn literal(object: &Object) -> Result<Expr> {
    let ty = match object {
        Object::Int(int) if T::Int.range().contains(int) => T::Int,
        Object::Decimal(digits, scale) => {
            T::Decimal(decimal::precision(*digits).max(*scale), *scale)
        }
        Object::Duration(_) => {
            return Err(Error::unsupported("a timedelta in a query")
                .help("write expr(\"INTERVAL 2 HOURS\")"));
        }
        Object::Spark(Spark::Frame(_)) => {
            return Err(Error::unsupported("a DataFrame as a value")
                .help("to test for membership, use a left_semi join"));
        }
        _ => infer_type(object, Language::Python)?,
    };
    let value = to_value(object, &ty)
        .ok_or_else(|| Error::unsupported("a list of values of different types"))?;
    Ok(Expr::literal(value, ty))
}
