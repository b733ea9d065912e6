//! Values as `print` and `println` write them.

use super::{Interpreter, Object, SequenceKind};
use crate::data::{DataType, Value, decimal, time};
use crate::error::{Error, Result};
use crate::limits;

/// A float as Python writes it.
pub(super) fn python_float(float: f64) -> String {
    if float == 0.0 || (1e-4..1e16).contains(&float.abs()) {
        return format!("{float}{}", if float.fract() == 0.0 { ".0" } else { "" });
    }
    if float.is_finite() {
        two_digit_exponent(&format!("{float:e}"))
    } else {
        float.to_string().to_lowercase()
    }
}

pub(super) fn two_digit_exponent(number: &str) -> String {
    let (digits, exponent) = number.split_once('e').unwrap_or((number, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escaped = |letter: char| match letter {
        '\n' | '\t' | '\r' | '\\' => letter.escape_default().to_string(),
        _ if letter == quote => format!("\\{letter}"),
        _ if letter.is_control() => format!("\\x{:02x}", letter as u32),
        _ => letter.to_string(),
    };
    format!("{quote}{}{quote}", text.chars().map(escaped).collect::<String>())
}

impl Interpreter<'_, '_> {
    /// Python's `str`, or Scala's `toString`.
    pub fn show(&self, object: &Object) -> Result<String> {
        self.write(object, false, 0)
    }

    pub fn repr(&self, object: &Object) -> Result<String> {
        self.write(object, true, 0)
    }

    fn write(&self, object: &Object, as_repr: bool, depth: usize) -> Result<String> {
        if depth > limits::NESTING {
            return Err(crate::limits::too_deep());
        }
        let text = match object {
            Object::Int(int) | Object::Long(int) => int.to_string(),
            Object::Spark(spark) => self.describe(spark)?,
            Object::Function(_) | Object::Method(_) => {
                return Err(Error::unsupported("printing a function")
                    .help("did you mean to call it? Add () after its name"));
            }
            Object::Random(_) | Object::File(_) => {
                return Err(Error::unsupported(format_args!("printing a {}", object.type_name())));
            }
            _ if self.is_scala() => self.write_scala(object, depth + 1)?,
            _ => self.write_python(object, as_repr, depth + 1)?,
        };
        // Lists that share their items can print far more than they hold.
        self.session.memory.grow(text.len() + if depth > 0 { 64 } else { 0 })?;
        Ok(text)
    }

    fn joined_items(&self, items: &[Object], separator: &str, depth: usize) -> Result<String> {
        Ok(items
            .iter()
            .map(|item| self.write(item, true, depth))
            .collect::<Result<Vec<_>>>()?
            .join(separator))
    }

    fn write_python(&self, object: &Object, as_repr: bool, depth: usize) -> Result<String> {
        let repr = |item: &Object| self.write(item, true, depth);
        Ok(match object {
            Object::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
            Object::Float(float) => python_float(*float),
            Object::Decimal(digits, scale) if as_repr => {
                format!("Decimal('{}')", decimal::format(*digits, *scale))
            }
            Object::Decimal(digits, scale) => decimal::format(*digits, *scale),
            Object::Str(text) => {
                if as_repr {
                    quoted(text)
                } else {
                    text.to_string()
                }
            }
            Object::Date(_) | Object::Timestamp(_) | Object::Duration(_) => {
                super::time::write(object, as_repr)
            }
            Object::Range(start, end, 1) => format!("range({start}, {end})"),
            Object::Range(start, end, step) => format!("range({start}, {end}, {step})"),
            Object::Sequence(sequence) => {
                let items = sequence.in_order();
                let inside = || self.joined_items(&items, ", ", depth);
                match &sequence.kind {
                    SequenceKind::List => format!("[{}]", inside()?),
                    SequenceKind::Tuple => {
                        format!("({}{})", inside()?, if items.len() == 1 { "," } else { "" })
                    }
                    SequenceKind::Set if items.is_empty() => "set()".to_owned(),
                    SequenceKind::Set => format!("{{{}}}", inside()?),
                    SequenceKind::Named(name) => format!("{name}([{}])", inside()?),
                    SequenceKind::Record(class) if class.fields.is_empty() => {
                        format!("<Row({})>", inside()?)
                    }
                    SequenceKind::Record(class) => {
                        let fields = class
                            .fields
                            .iter()
                            .zip(items.iter())
                            .map(|(name, value)| Ok(format!("{name}={}", repr(value)?)));
                        format!(
                            "{}({})",
                            class.name,
                            fields.collect::<Result<Vec<_>>>()?.join(", ")
                        )
                    }
                }
            }
            Object::Dict(dict) => {
                let pairs = dict
                    .borrow()
                    .iter()
                    .map(|(key, value)| Ok(format!("{}: {}", repr(key)?, repr(value)?)))
                    .collect::<Result<Vec<_>>>()?;
                format!("{{{}}}", pairs.join(", "))
            }
            Object::Exception(error) if as_repr => {
                format!("{}({})", object.type_name(), quoted(&error.message))
            }
            Object::Exception(error) => {
                if error.condition().is_some() {
                    error.to_string()
                } else {
                    error.message.clone()
                }
            }
            Object::Native(path) => format!("<class '{}'>", super::modules::class_path(path)),
            Object::RecordClass(class) => format!("<class '{}'>", class.name),
            _ => "None".to_owned(),
        })
    }

    fn write_scala(&self, object: &Object, depth: usize) -> Result<String> {
        Ok(match object {
            Object::Bool(flag) => flag.to_string(),
            Object::Float(float) => Value::Float(*float).text(&DataType::Double),
            Object::Float32(float) => Value::Float((*float).into()).text(&DataType::Float),
            Object::Decimal(digits, scale) => decimal::format(*digits, *scale),
            Object::Str(text) => text.to_string(),
            Object::Date(days) => time::format_date(*days),
            Object::Timestamp(micros) => {
                time::format_timestamp(*micros) + if micros % 1_000_000 == 0 { ".0" } else { "" }
            }
            Object::Option(None) => "None".to_owned(),
            Object::Option(Some(item)) => format!("Some({})", self.write(item, true, depth)?),
            Object::Sequence(sequence) => {
                let inside = |separator| self.joined_items(&sequence.in_order(), separator, depth);
                match &sequence.kind {
                    SequenceKind::Named("Array") => {
                        return Err(Error::unsupported(
                            "printing an Array, which shows only its address",
                        )
                        .help("use .mkString(\", \")"));
                    }
                    SequenceKind::List => format!("List({})", inside(", ")?),
                    SequenceKind::Set => format!("Set({})", inside(", ")?),
                    SequenceKind::Named(name) => format!("{name}({})", inside(", ")?),
                    SequenceKind::Tuple => format!("({})", inside(",")?),
                    SequenceKind::Record(class) if class.types.is_empty() => {
                        format!("[{}]", inside(",")?)
                    }
                    SequenceKind::Record(class) => format!("{}({})", class.name, inside(",")?),
                }
            }
            Object::Dict(dict) if dict.borrow().len() <= 4 => {
                let pairs = dict
                    .borrow()
                    .iter()
                    .map(|(key, value)| {
                        self.joined_items(&[key.clone(), value.clone()], " -> ", depth)
                    })
                    .collect::<Result<Vec<_>>>()?;
                format!("Map({})", pairs.join(", "))
            }
            Object::Exception(error) => {
                if error.condition().is_some() {
                    error.to_string()
                } else {
                    error.message.clone()
                }
            }
            Object::None => "null".to_owned(),
            _ => {
                return Err(Error::unsupported(format_args!(
                    "printing this {}",
                    object.type_name()
                )));
            }
        })
    }
}
