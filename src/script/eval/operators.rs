//! Operators, indexing and slicing.

use std::rc::Rc;

use super::{Args, Interpreter, Object, SequenceKind, too_large, type_error};
use crate::data::time::MICROS_PER_DAY;
use crate::data::{DataType, Value, decimal};
use crate::error::{Error, Result, Span};
use crate::plan::expr::{Arithmetic, Evaluator, Expr, Op};
use crate::script::api::{self, Spark};

pub(super) fn unary(operator: &str, operand: &Object, span: Span) -> Result<Object> {
    Ok(match (operator, operand) {
        ("~" | "!", Object::Spark(Spark::Column(column))) => api::column(column.not(), span)?,
        ("-", Object::Spark(Spark::Column(column))) => {
            api::column(crate::plan::analysis::Term::call("negative", vec![column.clone()]), span)?
        }
        ("not" | "!", _) => Object::Bool(!operand.is_true()?),
        ("+", _) => operand.clone(),
        ("~", Object::Int(int)) => Object::Int(!int),
        ("-", Object::Int(int)) => Object::Int(int.checked_neg().ok_or_else(too_large)?),
        ("-", Object::Long(int)) => Object::Long(int.wrapping_neg()),
        ("-", Object::Float(float)) => Object::Float(-float),
        ("-", Object::Float32(float)) => Object::Float32(-float),
        ("-", Object::Decimal(digits, scale)) => Object::Decimal(-digits, *scale),
        _ => {
            return Err(type_error(format!(
                "bad operand type for unary {operator}: '{}'",
                operand.type_name()
            )));
        }
    })
}

fn division_by_zero() -> Error {
    Error::language("ZeroDivisionError", "division by zero")
}

/// A position counted from the start, or if negative from the end.
pub(super) fn position(index: &Object, length: usize) -> Result<usize> {
    let index = index.int()?;
    let place = usize::try_from(if index < 0 { index + length as i64 } else { index }).ok();
    place
        .filter(|place| *place < length)
        .ok_or_else(|| Error::language("IndexError", "index out of range"))
}

impl Interpreter<'_, '_> {
    pub(super) fn binary(
        &mut self,
        operator: &str,
        left: &Object,
        right: &Object,
        span: Span,
    ) -> Result<Object> {
        let is_column = |side: &Object| matches!(side, Object::Spark(Spark::Column(_)));
        let order = || {
            left.compare(right).ok_or_else(|| {
                type_error(format!(
                    "'{operator}' is not supported between '{}' and '{}'",
                    left.type_name(),
                    right.type_name()
                ))
            })
        };
        Ok(match operator {
            "is" | "is not" => Object::Bool(
                (left.type_name() == right.type_name() && left == right) == (operator == "is"),
            ),
            "in" | "not in" => Object::Bool(self.contains(right, left)? == (operator == "in")),
            "->" => Object::tuple([left.clone(), right.clone()]),
            "::" | "+:" => self.joined(right, &[&Object::list([left.clone()]), right])?,
            ":+" => self.joined(left, &[left, &Object::list([right.clone()])])?,
            _ if is_column(left)
                || is_column(right) && !(self.is_scala() && left.as_str().is_some()) =>
            {
                return self.column_operator(operator, left, right, span);
            }
            "==" => Object::Bool(left == right),
            "!=" => Object::Bool(left != right),
            "<" => Object::Bool(order()?.is_lt()),
            "<=" => Object::Bool(order()?.is_le()),
            ">" => Object::Bool(order()?.is_gt()),
            ">=" => Object::Bool(order()?.is_ge()),
            "+=" if let (Object::Str(text), Object::Str(more)) = (left, right) => {
                self.appended(text, more)?
            }
            "+=" if left.kind() == Some(&SequenceKind::List) => self
                .method(left, "extend", Args::of([right.clone()], span))
                .map(|_| left.clone())?,
            _ => {
                let operator = if operator == "+=" { "+" } else { operator };
                let unsupported = || {
                    type_error(format!(
                        "unsupported operand types for {operator}: '{}' and '{}'",
                        left.type_name(),
                        right.type_name()
                    ))
                };
                self.arithmetic(operator, left, right)?.ok_or_else(unsupported)?
            }
        })
    }

    pub(super) fn contains(&mut self, collection: &Object, item: &Object) -> Result<bool> {
        Ok(match collection {
            Object::Str(text) => text.contains(item.text()?),
            Object::Dict(dict) => dict.borrow().contains_key(item),
            Object::Sequence(set) if set.kind == SequenceKind::Set => {
                set.members.borrow().contains(item)
            }
            Object::Spark(Spark::Column(_)) => collection.is_true()?,
            // PySpark's `in` asks a Row about its field names.
            _ if let Some(SequenceKind::Record(class)) =
                collection.kind().filter(|_| !self.is_scala())
                && &*class.name == "Row" =>
            {
                item.text().is_ok_and(|name| class.fields.iter().any(|field| field == name))
            }
            _ => {
                self.spend(collection.length().unwrap_or(0) / 8)?;
                collection.iterate()?.any(|member| member == *item)
            }
        })
    }

    /// `text += more`. The old text is freed if only the variable held it, so only `more` is new.
    fn appended(&mut self, text: &Rc<str>, more: &str) -> Result<Object> {
        const VARIABLE_AND_OPERAND: usize = 2;
        const BYTES_FOR_A_STEP: usize = 4096;
        let length = text.len() + more.len();
        let is_freed = Rc::strong_count(text) <= VARIABLE_AND_OPERAND;
        self.session.memory.grow(if is_freed { more.len() } else { length })?;
        self.session.environment.budget.check_room(2 * length)?;
        self.spend(length / BYTES_FOR_A_STEP)?;
        Ok([text, more].concat().into())
    }

    /// The items of all `parts`, in a collection like `model`.
    fn joined(&mut self, model: &Object, parts: &[&Object]) -> Result<Object> {
        let items = parts.iter().map(|part| self.items(part)).collect::<Result<Vec<_>>>()?.concat();
        Ok(Object::sequence(
            model.kind().map_or(SequenceKind::Tuple, SequenceKind::of_any_length),
            items,
        ))
    }

    fn arithmetic(
        &mut self,
        operator: &str,
        left: &Object,
        right: &Object,
    ) -> Result<Option<Object>> {
        use Object::{Date, Decimal, Dict, Duration, Int, Sequence, Str, Timestamp};
        let sign = if operator == "-" { -1 } else { 1 };
        Ok(Some(match (left, operator, right) {
            (Str(_), "+", other) | (other, "+", Str(_))
                if self.is_scala() || other.as_str().is_some() =>
            {
                let a = self.show(left)?;
                let b = self.show(right)?;
                self.session.environment.budget.check_room(4 * (a.len() + b.len()))?;
                self.spend((a.len() + b.len()) / 256)?;
                (a + &b).into()
            }
            (Str(_), "*", Object::Bool(flag)) => {
                return self.arithmetic(operator, left, &Int((*flag).into()));
            }
            (Str(text), "*", Int(count)) | (Int(count), "*", Str(text)) => {
                self.allocate_text(text.len().saturating_mul((*count).max(0) as usize))?;
                text.repeat((*count).max(0) as usize).into()
            }
            (Str(template), "%", values) => self.percent_format(template, values)?.into(),
            (Sequence(sequence), "*", Int(count)) | (Int(count), "*", Sequence(sequence)) => {
                let items = sequence.items.borrow().clone();
                let total = items.len().saturating_mul((*count).max(0) as usize);
                self.allocate(total)?;
                Object::sequence(
                    sequence.kind.of_any_length(),
                    items.into_iter().cycle().take(total),
                )
            }
            (Sequence(_), "+" | "++" | "|" | ":::", Sequence(_)) => {
                self.joined(left, &[left, right])?
            }
            (Sequence(set), "&" | "-" | "^", Sequence(_)) if set.kind == SequenceKind::Set => {
                let method = match operator {
                    "&" => "intersection",
                    "-" => "difference",
                    _ => "symmetric_difference",
                };
                let args = Args::of([right.clone()], Span::default());
                return self.collection_method(left, method, args);
            }
            (Dict(a), "|" | "++", Dict(b)) => {
                Object::dict(a.borrow().clone().into_iter().chain(b.borrow().clone()))
            }
            (Date(a), "-", Date(b)) => Duration((a - b).saturating_mul(MICROS_PER_DAY)),
            (Timestamp(a), "-", Timestamp(b)) => Duration(a.saturating_sub(*b)),
            (Date(days), "+" | "-", Duration(by)) => {
                Date(days + sign * by.div_euclid(MICROS_PER_DAY))
            }
            (Timestamp(micros), "+" | "-", Duration(by)) => {
                Timestamp(micros.saturating_add(by.saturating_mul(sign)))
            }
            (Duration(length), "*", Int(times)) | (Int(times), "*", Duration(length)) => {
                Duration(length.saturating_mul(*times))
            }
            (Decimal(..), _, Decimal(..) | Int(_)) | (Int(_), _, Decimal(..)) => {
                return decimals(operator, left, right);
            }
            _ => match (left.as_int().zip(right.as_int()), left.as_float().zip(right.as_float())) {
                (Some((a, b)), _)
                    if !(operator == "/" && !self.is_scala() || operator == "**" && b < 0) =>
                {
                    return self.integers(operator, a, b, [left, right]);
                }
                (_, Some((a, b))) => return self.floats(operator, a, b),
                _ => return Ok(None),
            },
        }))
    }

    fn integers(
        &self,
        operator: &str,
        a: i64,
        b: i64,
        operands: [&Object; 2],
    ) -> Result<Option<Object>> {
        let floor = |rest: i64| !self.is_scala() && rest != 0 && (rest < 0) != (b < 0);
        let int = match operator {
            "/" | "//" | "%" if b == 0 => return Err(division_by_zero()),
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" | "//" => a.checked_div(b).map(|quotient| quotient - i64::from(floor(a % b))),
            "%" => a.checked_rem(b).map(|rest| if floor(rest) { rest + b } else { rest }),
            "**" => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
            "<<" => u32::try_from(b).ok().and_then(|b| a.checked_mul(2i64.checked_pow(b)?)),
            ">>" => Some(a >> b.clamp(0, 63)),
            "&" => Some(a & b),
            "|" => Some(a | b),
            "^" => Some(a ^ b),
            _ => return Ok(None),
        };
        let int = int.ok_or_else(too_large)?;
        Ok(Some(match operands {
            [Object::Bool(_), Object::Bool(_)] if "&|^".contains(operator) => {
                Object::Bool(int != 0)
            }
            [Object::Long(_), _] | [_, Object::Long(_)] => Object::Long(int),
            _ => Object::Int(if self.is_scala() { (int as i32).into() } else { int }),
        }))
    }

    fn floats(&self, operator: &str, a: f64, b: f64) -> Result<Option<Object>> {
        Ok(Some(Object::Float(match operator {
            "/" | "//" | "%" if b == 0.0 && !self.is_scala() => return Err(division_by_zero()),
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            "//" => (a / b).floor(),
            "%" if !self.is_scala() && a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
            "%" => a % b,
            "**" => a.powf(b),
            _ => return Ok(None),
        })))
    }

    pub fn index(&mut self, owner: &Object, index: &Object, span: Span) -> Result<Object> {
        match (owner, index) {
            (Object::Spark(spark), _) => self.spark_index(spark, index, span),
            (Object::Dict(dict), _) => {
                dict.borrow().get(index).cloned().ok_or_else(|| {
                    Error::language("KeyError", self.repr(index).unwrap_or_default())
                })
            }
            (Object::Sequence(sequence), Object::Str(name))
                if let SequenceKind::Record(class) = &sequence.kind =>
            {
                let missing = || {
                    Error::language("PySparkValueError", format!("the row has no field `{name}`"))
                };
                Ok(sequence.items.borrow()[class
                    .fields
                    .iter()
                    .position(|field| **field == **name)
                    .ok_or_else(missing)?]
                .clone())
            }
            (Object::Sequence(sequence), _) => {
                Ok(sequence.items.borrow()[position(index, sequence.items.borrow().len())?].clone())
            }
            (Object::Range(start, _, step), _) => {
                Ok(Object::Int(start + step * position(index, owner.length().unwrap_or(0))? as i64))
            }
            (Object::Str(text), _) => Ok(text
                .chars()
                .skip(position(index, text.chars().count())?)
                .take(1)
                .collect::<String>()
                .into()),
            _ => Err(type_error(format!("'{}' object is not subscriptable", owner.type_name()))),
        }
    }

    pub(super) fn slice(
        &mut self,
        owner: &Object,
        [start, end, step]: &[Object; 3],
    ) -> Result<Object> {
        let items = self.items(owner)?;
        let length = items.len() as i64;
        let step = if step.is_none() { 1 } else { step.int()? };
        if step == 0 {
            return Err(Error::language("ValueError", "slice step cannot be zero"));
        }
        let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let bound = |bound: &Object, default| {
            if bound.is_none() {
                Ok(default)
            } else {
                bound.int().map(|at| if at < 0 { at + length } else { at }.clamp(low, high))
            }
        };
        let start = bound(start, if step > 0 { low } else { high })?;
        let end = bound(end, if step > 0 { high } else { low })?;
        let picked = Object::Range(start, end, step)
            .iterate()?
            .filter_map(|at| items.get(at.as_int()? as usize).cloned());
        Ok(match owner.kind() {
            None if owner.as_str().is_some() => picked
                .filter_map(|letter| letter.as_str().map(str::to_owned))
                .collect::<String>()
                .into(),
            Some(SequenceKind::Tuple | SequenceKind::Record(_)) => Object::tuple(picked),
            _ => Object::list(picked),
        })
    }
}

/// Exact sums and products, by the same code as Spark's.
fn decimals(operator: &str, left: &Object, right: &Object) -> Result<Option<Object>> {
    let Some(operation) = Arithmetic::ALL
        .into_iter()
        .find(|operation| operation.symbol() == operator && !operation.divides())
    else {
        return Err(Error::unsupported(format_args!(
            "`{operator}` on Decimal values outside a query"
        )));
    };
    let [a, b] = [left, right].map(|side| {
        let (digits, scale) = if let Object::Decimal(digits, scale) = side {
            (*digits, *scale)
        } else {
            (side.as_int().unwrap_or(0).into(), 0)
        };
        Expr::literal(
            Value::Decimal(digits),
            DataType::Decimal(decimal::precision(digits).max(scale), scale),
        )
    });
    let ty = operation.result_type(&a.ty, &b.ty);
    Ok(Some(api::to_object(
        &Evaluator::constant(&Expr::new(Op::Arithmetic(operation), vec![a, b], ty.clone()))?,
        &ty,
        crate::script::Language::Python,
    )))
}
