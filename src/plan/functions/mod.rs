//! Spark's built-in functions. A scalar function is one entry in a table: its signature, its NULLs
//! and its body.

mod aggregate;
mod arrays;
mod hashes;
mod json;
mod like;
mod math;
mod operands;
mod text;
mod time;

use std::hash::{Hash, Hasher};

pub use aggregate::{Aggregate, AggregateFunction};
pub use operands::{Operand, Operands};

use super::expr::{Expr, Op};
use crate::data::{Column, DataType, Value};
use crate::error::Result;

/// What an argument is cast to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Param {
    Any,
    Text,
    Int,
    Long,
    Double,
    /// Any number as it is; text becomes a double.
    Number,
    /// A long, a decimal or a double: whichever is closest.
    Wide,
    Date,
    Timestamp,
    Array,
    /// The type that all such arguments can share.
    Common,
    /// The element type of the array before it.
    Element,
}

/// When a function gives NULL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nulls {
    /// NULL exactly when an argument is.
    Propagate,
    /// NULL when an argument is, and at other times too.
    PropagateOrAdd,
    Never,
    /// May be NULL at any time, and Spark infers nothing from that.
    Unknown,
    WhenFirstIs,
    WhenLastIs,
    WhenAnyMayBe,
    WhenAllAre,
}

impl Nulls {
    pub fn nullable(self, args: &[Expr]) -> bool {
        match self {
            Self::Propagate | Self::WhenAnyMayBe => args.iter().any(|arg| arg.nullable),
            Self::PropagateOrAdd | Self::Unknown => true,
            Self::Never => false,
            Self::WhenFirstIs => args[0].nullable,
            Self::WhenLastIs => args.last().is_some_and(|last| last.nullable),
            Self::WhenAllAre => args.iter().all(|arg| arg.nullable),
        }
    }
}

/// The value of an argument that a call leaves out.
#[derive(Clone, Copy, Debug)]
pub enum Fallback {
    Int(i64),
    Text(&'static str),
    True,
}

/// One row's arguments.
pub struct RowArgs<'a> {
    pub values: &'a [Value],
    pub expr: &'a Expr,
}

impl std::ops::Index<usize> for RowArgs<'_> {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        &self.values[index]
    }
}

type Returns = fn(&[Expr]) -> DataType;

/// How a function computes. Each is written in one of the two ways, and never in both.
#[derive(Debug)]
enum Body {
    /// On whole columns, which is fast.
    Columns(fn(&Operands) -> Result<Column>),
    /// On one row of values, which takes any type.
    EachRow(fn(&RowArgs) -> Result<Value>),
}

/// A scalar function.
#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub params: &'static [Param],
    /// Whether the last parameter may be given any number of times.
    pub variadic: bool,
    /// Values for the last parameters, when they are left out.
    pub defaults: &'static [Fallback],
    pub returns: Returns,
    pub nulls: Nulls,
    body: Body,
    /// How a plan writes a call, if not as `name(…)`. `{}` is all the arguments, and `{0}` the
    /// first.
    plan_text: &'static str,
    /// The same, for the name of the column that a call produces.
    column_text: &'static str,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// A function of one row. Unless `nulls` says otherwise, a NULL argument gives NULL, and `body` is
/// not called.
const fn function(
    name: &'static str,
    params: &'static [Param],
    returns: Returns,
    body: fn(&RowArgs) -> Result<Value>,
) -> Function {
    defined(name, params, returns, Body::EachRow(body))
}

/// A function of whole columns.
const fn kernel(
    name: &'static str,
    params: &'static [Param],
    returns: Returns,
    body: fn(&Operands) -> Result<Column>,
) -> Function {
    defined(name, params, returns, Body::Columns(body))
}

const fn defined(
    name: &'static str,
    params: &'static [Param],
    returns: Returns,
    body: Body,
) -> Function {
    Function {
        name,
        params,
        variadic: false,
        defaults: &[],
        returns,
        nulls: Nulls::Propagate,
        body,
        plan_text: "",
        column_text: "",
    }
}

impl Function {
    const fn variadic(self) -> Self {
        Self { variadic: true, ..self }
    }

    const fn defaults(self, defaults: &'static [Fallback]) -> Self {
        Self { defaults, ..self }
    }

    const fn nulls(self, nulls: Nulls) -> Self {
        Self { nulls, ..self }
    }

    const fn in_plans_as(self, plan_text: &'static str) -> Self {
        Self { plan_text, ..self }
    }

    /// Sets how a call is written both in plans and in the name of its column.
    const fn everywhere_as(self, text: &'static str) -> Self {
        Self { plan_text: text, column_text: text, ..self }
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        [
            text::FUNCTIONS,
            math::FUNCTIONS,
            time::FUNCTIONS,
            arrays::FUNCTIONS,
            hashes::FUNCTIONS,
            json::FUNCTIONS,
        ]
        .into_iter()
        .flatten()
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|function| function.name == name)
    }

    pub fn call(&'static self, args: Vec<Expr>) -> Expr {
        let ty = (self.returns)(&args);
        Expr::new(Op::Call(self), args, ty)
    }

    pub fn apply(&self, operands: &Operands) -> Result<Column> {
        match self.body {
            Body::Columns(body) => body(operands),
            Body::EachRow(body) => operands.each_row(body),
        }
    }

    pub fn in_plan(&self, args: &[String]) -> String {
        self.fill(self.plan_text, args)
    }

    pub fn in_column_name(&self, args: &[String]) -> String {
        self.fill(self.column_text, args)
    }

    fn fill(&self, template: &str, args: &[String]) -> String {
        if template.is_empty() {
            return format!("{}({})", self.name, args.join(", "));
        }
        let piece = |piece: &str| match piece.split_once('}') {
            Some(("", rest)) => args.join(", ") + rest,
            Some((index, rest)) => {
                index
                    .parse()
                    .ok()
                    .and_then(|index: usize| args.get(index))
                    .cloned()
                    .unwrap_or_default()
                    + rest
            }
            None => piece.to_owned(),
        };
        template.split('{').map(piece).collect()
    }
}

impl Expr {
    /// A call that a rule builds, to a function that is in the table.
    pub fn call(name: &str, args: Vec<Self>) -> Self {
        Function::named(name)
            .unwrap_or_else(|| unreachable!("no function called {name}"))
            .call(args)
    }
}

const STRING: Returns = |_| DataType::String;
const BOOLEAN: Returns = |_| DataType::Boolean;
const INT: Returns = |_| DataType::Int;
const LONG: Returns = |_| DataType::Long;
const DOUBLE: Returns = |_| DataType::Double;
const DATE: Returns = |_| DataType::Date;
const TIMESTAMP: Returns = |_| DataType::Timestamp;
const FIRST: Returns = |args| args.first().map_or(DataType::String, |arg| arg.ty.clone());

/// Keeps one value from taking more memory than any real one would.
fn check_length(length: i64) -> Result<usize> {
    const MOST: i64 = 1 << 20;
    if length > MOST {
        return Err(crate::error::Error::limit(format!(
            "a value of {length} items is over joinlab's limit of {MOST}"
        )));
    }
    Ok(length.max(0) as usize)
}
