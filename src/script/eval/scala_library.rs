//! Scala's constructors, strings, numbers and maps, mostly in terms of the code that Python's use.

use std::rc::Rc;

use super::builtins::{parse_decimal, to_float, to_int};
use super::{Args, Interpreter, Object, SequenceKind, time};
use crate::error::{Error, Result};

/// Scala's name for what Python's `str` calls otherwise.
const STRING_METHODS: &[(&str, &str)] = &[
    ("toUpperCase", "upper"),
    ("toLowerCase", "lower"),
    ("trim", "strip"),
    ("startsWith", "startswith"),
    ("endsWith", "endswith"),
    ("replace", "replace"),
    ("indexOf", "find"),
    ("stripPrefix", "removeprefix"),
    ("stripSuffix", "removesuffix"),
];

pub(super) fn option(value: Option<Object>) -> Object {
    Object::Option(value.map(Rc::new))
}

pub(super) fn no_element(name: &str) -> Error {
    Error::language("NoSuchElementException", format!("`{name}` of nothing"))
}

impl Interpreter<'_, '_> {
    pub(super) fn scala_native(&mut self, name: &str, args: Args) -> Result<Option<Object>> {
        let rest = || Object::tuple(args.positional.iter().skip(1).cloned());
        Ok(Some(match (name, &args.positional[..]) {
            ("println" | "print", words) => {
                let text = if let [only] = words {
                    self.show(only)?
                } else if words.is_empty() {
                    String::new()
                } else {
                    self.show(&Object::tuple(words.to_vec()))?
                };
                self.session
                    .print(&(text + if name == "println" { "\n" } else { "" }))
                    .map(|()| Object::None)?
            }
            ("printf", [template, ..]) => self
                .session
                .print(&self.percent_format(template.text()?, &rest())?)
                .map(|()| Object::None)?,
            ("String.format", [template, ..]) => {
                self.percent_format(template.text()?, &rest())?.into()
            }
            ("Seq" | "List", items) => Object::list(items.to_vec()),
            ("Array", items) => Object::sequence(SequenceKind::Named("Array"), items.to_vec()),
            ("Vector", items) => Object::sequence(SequenceKind::Named("Vector"), items.to_vec()),
            ("Set", items) => Object::sequence(SequenceKind::Set, items.to_vec()),
            ("Map", pairs) => Object::dict(self.pairs(&Object::list(pairs.to_vec()))?),
            ("Some" | "Option", [value]) => {
                option(Some(value.clone()).filter(|value| !value.is_none()))
            }
            ("BigDecimal", [value]) => parse_decimal(&self.show(value)?)?,
            ("Date.valueOf" | "LocalDate.parse", _) => {
                return time::construct("date.fromisoformat", &args);
            }
            ("LocalDate.of", _) => return time::construct("date", &args),
            ("Timestamp.valueOf", _) => return time::construct("datetime.fromisoformat", &args),
            ("math.abs" | "math.max" | "math.min", _) => return self.builtin(&name[5..], args),
            ("assert" | "require", [holds, ..]) if holds.is_true()? => Object::None,
            ("assert" | "require", _) => {
                return Err(Error::language("AssertionError", format!("{name} failed")));
            }
            _ => return Ok(None),
        }))
    }

    /// Scala goes through a map by its pairs, and Python by its keys.
    pub(super) fn as_iterated(&self, collection: &Object) -> Object {
        match collection {
            Object::Dict(dict) if self.is_scala() => Object::list(
                dict.borrow()
                    .iter()
                    .map(|(key, value)| Object::tuple([key.clone(), value.clone()])),
            ),
            _ => collection.clone(),
        }
    }

    pub(super) fn scala_method(
        &mut self,
        owner: &Object,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        if let Object::Str(text) = owner
            && let Some(result) = self.scala_string_method(text, name, args)?
        {
            return Ok(Some(result));
        }
        Ok(Some(match (owner, name, &args.positional[..]) {
            (_, "toString", []) => self.show(owner)?.into(),
            (_, "toInt", []) => Object::Int(to_int(owner)?),
            (_, "toLong", []) => Object::Long(to_int(owner)?),
            (_, "toDouble", []) => Object::Float(to_float(owner)?),
            (_, "toFloat", []) => Object::Float32(to_float(owner)? as f32),
            (_, "asInstanceOf", []) => owner.clone(),
            (_, "equals", [other]) => Object::Bool(owner == other),
            (Object::Int(start), "to" | "until", [end]) => {
                Object::Range(*start, end.int()?.saturating_add((name == "to").into()), 1)
            }
            (Object::Range(start, end, 1), "by", [Object::Int(step @ 1..)]) => {
                Object::Range(*start, *end, *step)
            }
            (
                Object::Int(_) | Object::Long(_) | Object::Float(_),
                "abs" | "max" | "min",
                others,
            ) => {
                return self.builtin(
                    name,
                    Args::of([owner.clone()].into_iter().chain(others.iter().cloned()), args.span),
                );
            }
            (Object::Option(value), "get", []) => {
                (**value.as_ref().ok_or_else(|| no_element(name))?).clone()
            }
            (Object::Option(value), "getOrElse", [default]) => {
                value.as_deref().unwrap_or(default).clone()
            }
            (Object::Option(value), "isDefined", []) => Object::Bool(value.is_some()),
            (Object::Dict(dict), "get", [key]) => option(dict.borrow().get(key).cloned()),
            (Object::Dict(dict), "getOrElse", [key, default]) => {
                dict.borrow().get(key).unwrap_or(default).clone()
            }
            (Object::Dict(dict), "keys" | "keySet", []) => {
                Object::sequence(SequenceKind::Set, dict.borrow().keys().cloned())
            }
            (Object::Dict(dict), "values", []) => {
                Object::sequence(SequenceKind::Named("Iterable"), dict.borrow().values().cloned())
            }
            (_, "contains", [item]) => Object::Bool(self.contains(owner, item)?),
            (_, "size" | "length", []) if owner.length().is_some() => {
                owner.length().unwrap_or(0).into()
            }
            (_, "isEmpty" | "nonEmpty", []) => {
                Object::Bool(owner.is_true()? == (name == "nonEmpty"))
            }
            (Object::Sequence(_), "isNullAt", [index]) => {
                Object::Bool(self.index(owner, index, args.span)?.is_none())
            }
            (Object::Sequence(_), _, [index]) if name.starts_with("get") || name == "apply" => {
                self.index(owner, index, args.span)?
            }
            (Object::Sequence(_) | Object::Range(..), "toDF" | "toDS", _) => {
                self.local_frame(owner, args)?
            }
            // These take a second list of arguments.
            (_, "foldLeft", [start]) => Object::Method(Rc::new((
                Object::tuple([owner.clone(), start.clone()]),
                "<fold>".into(),
            ))),
            (_, "<fold>", [function]) => {
                let items = self.index(owner, &Object::Int(0), args.span)?;
                let start = self.index(owner, &Object::Int(1), args.span)?;
                self.reduce(function, Some(start), &self.as_iterated(&items))?
            }
            (Object::Sequence(_) | Object::Range(..) | Object::Dict(_) | Object::Option(_), ..) => {
                return self.over_collection(owner, name, &args.positional);
            }
            _ => return Ok(None),
        }))
    }

    fn scala_string_method(
        &mut self,
        text: &str,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        if let Some((_, python)) = STRING_METHODS.iter().find(|(scala, _)| *scala == name) {
            return self.string_method(text, python, args);
        }
        let mut slice = |start: &Object, end: &Object| {
            self.slice(&text.into(), &[start.clone(), end.clone(), Object::None])
        };
        Ok(Some(match (name, &args.positional[..]) {
            ("take", [end, ..]) => slice(&Object::None, end)?,
            ("substring", [start]) => slice(start, &Object::None)?,
            ("substring", [start, end, ..]) => slice(start, end)?,
            ("stripMargin", []) => {
                let lines = text
                    .split('\n')
                    .map(|line| line.trim_start().strip_prefix('|').unwrap_or(line));
                lines.collect::<Vec<_>>().join("\n").into()
            }
            ("format", values) => {
                self.percent_format(text, &Object::tuple(values.to_vec()))?.into()
            }
            ("split", [Object::Str(separator)]) if regex_lite::escape(separator) == **separator => {
                let pieces = text.trim_end_matches(&**separator).split(&**separator);
                Object::sequence(SequenceKind::Named("Array"), pieces.map(Object::from))
            }
            _ => return Ok(None),
        }))
    }
}
