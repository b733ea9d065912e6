//! `pyspark.sql.functions`, and Scala's `functions`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::column::{column, direction, name_term, name_terms, only_column, value_term};
use super::{frame, plan_of, types};
use crate::error::{Error, Result};
use crate::plan::analysis::{self, Term, TermKind};
use crate::plan::expr::Expr;
use crate::plan::logical::{Hint, Op};
use crate::script::eval::{Args, Interpreter, Object};
use crate::script::sql;

/// PySpark's functions and their parameters, one to a line.
const SIGNATURES: &str = include_str!("functions.txt");

/// Names that Scala has, or that PySpark still accepts, beside those.
const OTHER_NAMES: [&str; 4] = ["typedLit", "not", "countDistinct", "sumDistinct"];

/// A parameter of one of PySpark's functions.
struct Parameter {
    name: &'static str,
    /// Whether a string is text here, and not the name of a column.
    takes_text: bool,
    default: Option<i64>,
}

fn signature(function: &str) -> Option<Vec<Parameter>> {
    static LINES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        SIGNATURES.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))).collect()
    });
    let parameter = |word: &'static str| {
        let (name, default) = word.split_once('=').unwrap_or((word, ""));
        Parameter {
            name: name.trim_start_matches('\''),
            takes_text: name.starts_with('\''),
            default: default.parse().ok(),
        }
    };
    Some(LINES.get(function)?.split_whitespace().map(parameter).collect())
}

/// Whether Spark has the function, even if joinlab does not.
pub fn is_function(name: &str) -> bool {
    OTHER_NAMES.contains(&name) || signature(name).is_some()
}

/// Moves each keyword argument to its place.
fn by_position(function: &str, parameters: &[Parameter], args: &mut Args) -> Result<()> {
    args.named.retain(|(_, value)| !value.is_none());
    for parameter in parameters.iter().skip(args.positional.len()) {
        if args.named.is_empty() {
            break;
        }
        let left_out = || {
            Error::unsupported(format_args!(
                "this call of `{function}` without `{}`",
                parameter.name
            ))
        };
        let value = args
            .take(parameter.name)
            .or(parameter.default.map(Object::Int))
            .ok_or_else(left_out)?;
        args.positional.push(value);
    }
    Ok(())
}

/// The SQL function that a DataFrame function calls. Its name also names the column.
pub(super) fn sql_name(name: &str) -> &str {
    match name {
        "mean" => "avg",
        "pow" => "power",
        "log" => "ln",
        "negate" => "negative",
        other => other,
    }
}

/// A function's arguments. A string names a column, unless its parameter takes text.
fn argument_terms(function: &str, args: &mut Args) -> Result<Vec<Term>> {
    let parameters = signature(function).unwrap_or_default();
    by_position(function, &parameters, args)?;
    let takes_text =
        |place: usize| parameters.get(place).is_some_and(|parameter| parameter.takes_text);
    let must_be_column = |place: usize| {
        place == 0 && function != "rand" && function != "sequence"
            || ["coalesce", "concat", "greatest", "least", "array"].contains(&function)
    };
    // A list is one value where text would be, and is otherwise a list of columns.
    let given = if args.positional.len() > 1 && takes_text(args.positional.len() - 1) {
        let spans = (0..).map(|place| args.span_of(place));
        args.positional.iter().cloned().zip(spans).collect()
    } else {
        args.flattened()?
    };
    let term = |(place, (object, span)): (usize, &(Object, _))| {
        let is_column = object.as_str().is_some() || must_be_column(place);
        if is_column && !takes_text(place) { name_term(object, *span) } else { value_term(object) }
    };
    given.iter().enumerate().map(term).collect()
}

impl Interpreter<'_, '_> {
    pub(super) fn function(&mut self, name: &str, mut args: Args) -> Result<Option<Object>> {
        let term = match name {
            _ if !is_function(name) => return Ok(None),
            "broadcast" if matches!(args.one()?, Object::Str(_)) && !self.is_scala() => {
                return Err(Error::language(
                    "AttributeError",
                    "broadcast() takes a DataFrame, and this is a str",
                )
                .help("pass the DataFrame itself, without quotes"));
            }
            "broadcast" => {
                return frame(&plan_of(&args.one()?)?.under(Op::Hint(Hint::Broadcast)), args.span)
                    .map(Some);
            }
            "udf" => return self.make_udf(&args).map(Some),
            "from_json" => {
                let [text, schema] = args.bind(["col", "schema"])?;
                let schema = schema.as_str().map_or_else(
                    || types::type_of(&schema).map(|ty| ty.to_string()),
                    |text| Ok(text.to_owned()),
                )?;
                Term::call(name, vec![name_term(&text, args.span)?, Expr::text(&schema).into()])
            }
            "col" | "column" => Term::column(args.one()?.text()?),
            "lit" | "typedLit" => value_term(&args.one()?)?,
            "expr" => sql::expression(self.session, args.one()?.text()?, args.span_of(0))?,
            "when" => {
                let [condition, value] = args.bind(["condition", "value"])?;
                Term::call("case", vec![only_column(&condition)?, value_term(&value)?])
            }
            "countDistinct" | "count_distinct" | "sumDistinct" | "sum_distinct" => Term::new(
                TermKind::Call {
                    name: if name.starts_with("sum") { "sum" } else { "count" }.to_owned(),
                    distinct: true,
                },
                name_terms(&args)?,
            ),
            _ if let Some(direction) = direction(name) => {
                name_term(&args.one()?, args.span)?.wrap(TermKind::Sort(direction))
            }
            _ if !analysis::is_function(sql_name(name)) && name != "not" => return Ok(None),
            _ => Term::call(sql_name(name), argument_terms(name, &mut args)?),
        };
        column(term, args.span).map(Some)
    }
}
