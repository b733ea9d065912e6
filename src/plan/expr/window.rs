//! A call of a window function: `sum(pay) OVER (PARTITION BY team ORDER BY day)`.

use std::fmt;

use super::{Expr, Op, SortOrder};
use crate::data::{DataType, Direction, IntervalUnit, Value};
use crate::plan::functions::Aggregate;

/// What a window computes for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile,
    /// The arguments of `Lag` and `Lead` are the value, the signed distance, and the default.
    Lag,
    Lead,
    NthValue,
    Aggregate(Aggregate),
}

impl WindowFunction {
    /// Those that exist only over a window.
    pub const OWN: [Self; 9] = [
        Self::RowNumber,
        Self::Rank,
        Self::DenseRank,
        Self::PercentRank,
        Self::CumeDist,
        Self::Ntile,
        Self::Lag,
        Self::Lead,
        Self::NthValue,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::OWN.into_iter().find(|function| function.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::RowNumber => "row_number",
            Self::Rank => "rank",
            Self::DenseRank => "dense_rank",
            Self::PercentRank => "percent_rank",
            Self::CumeDist => "cume_dist",
            Self::Ntile => "ntile",
            Self::Lag => "lag",
            Self::Lead => "lead",
            Self::NthValue => "nth_value",
            Self::Aggregate(aggregate) => aggregate.function.name(),
        }
    }

    /// Whether rows that tie get one value. Spark shows the order as such a function's arguments.
    pub fn compares_rows(self) -> bool {
        matches!(self, Self::Rank | Self::DenseRank | Self::PercentRank)
    }

    /// Whether it counts from 1 in each group, so that a limit on it is a limit on rows.
    pub fn counts_rows(self) -> bool {
        matches!(self, Self::RowNumber | Self::Rank | Self::DenseRank)
    }
}

/// One end of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    Unbounded,
    CurrentRow,
    /// So far after the current row. A negative distance is before it.
    Offset(i64),
    /// The same in a range of dates or times, in microseconds.
    Interval(i64, IntervalUnit),
}

/// Whether a frame counts rows, or measures the value that they are ordered by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrameUnit {
    Rows,
    Range,
}

/// The rows of its group that a window function sees from each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WindowFrame {
    pub unit: FrameUnit,
    pub start: Bound,
    pub end: Bound,
}

impl WindowFrame {
    pub const ROWS_SO_FAR: Self =
        Self { unit: FrameUnit::Rows, start: Bound::Unbounded, end: Bound::CurrentRow };
    pub const RANGE_SO_FAR: Self = Self { unit: FrameUnit::Range, ..Self::ROWS_SO_FAR };
    pub const WHOLE_GROUP: Self = Self { end: Bound::Unbounded, ..Self::ROWS_SO_FAR };
}

impl Bound {
    /// Its distance as a literal, if it has one.
    pub fn distance(self) -> Option<Expr> {
        match self {
            Self::Unbounded | Self::CurrentRow => None,
            Self::Offset(distance) => Some(Expr::long(distance)),
            Self::Interval(length, unit) => {
                Some(Expr::literal(Value::Int(length), DataType::Interval(unit)))
            }
        }
    }
}

impl fmt::Display for WindowFrame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bound = |bound: Bound, unbounded: &str| match bound.distance() {
            Some(distance) => distance.to_string(),
            None if bound == Bound::CurrentRow => "currentrow$()".to_owned(),
            None => format!("unbounded{unbounded}$()"),
        };
        let unit = if self.unit == FrameUnit::Rows { "Row" } else { "Range" };
        write!(
            f,
            "specifiedwindowframe({unit}Frame, {}, {})",
            bound(self.start, "preceding"),
            bound(self.end, "following")
        )
    }
}

/// How a window groups rows, and how it orders each group.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Over {
    pub partition: Vec<Expr>,
    pub order: Vec<SortOrder>,
}

impl Over {
    /// The order that the operator needs its input in.
    pub fn sort_order(&self) -> Vec<SortOrder> {
        [SortOrder::ascending(&self.partition), self.order.clone()].concat()
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.partition.iter().chain(self.order.iter().map(|key| &key.expr))
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.partition.iter_mut().chain(self.order.iter_mut().map(|key| &mut key.expr))
    }
}

/// A window expression's arguments are the function's, then the partition keys, then the order.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Window {
    pub function: WindowFunction,
    pub frame: WindowFrame,
    pub ignores_nulls: bool,
    partition_keys: usize,
    directions: Vec<Direction>,
}

impl Window {
    pub fn new(function: WindowFunction, frame: WindowFrame) -> Self {
        Self { function, frame, ignores_nulls: false, partition_keys: 0, directions: Vec::new() }
    }

    pub fn call(&self, arguments: &[Expr], over: &Over) -> Expr {
        use WindowFunction as F;
        let ty = match self.function {
            F::RowNumber | F::Rank | F::DenseRank | F::Ntile => DataType::Int,
            F::PercentRank | F::CumeDist => DataType::Double,
            F::Lag | F::Lead | F::NthValue => arguments[0].ty.clone(),
            F::Aggregate(aggregate) => aggregate.function.result_type(arguments),
        };
        let window = Self {
            partition_keys: over.partition.len(),
            directions: over.order.iter().map(|key| key.direction).collect(),
            ..self.clone()
        };
        Expr::new(Op::Window(window), arguments.iter().chain(over.exprs()).cloned().collect(), ty)
    }

    /// Of an expression's arguments, those of the function itself.
    pub fn arguments<'a, T>(&self, args: &'a [T]) -> &'a [T] {
        &args[..args.len() - self.partition_keys - self.directions.len()]
    }

    pub fn over(&self, args: &[Expr]) -> Over {
        let (partition, order) = args[self.arguments(args).len()..].split_at(self.partition_keys);
        let key = |(expr, direction): (&Expr, &Direction)| SortOrder {
            expr: expr.clone(),
            direction: *direction,
        };
        Over {
            partition: partition.to_vec(),
            order: order.iter().zip(&self.directions).map(key).collect(),
        }
    }

    pub(super) fn is_nullable(&self, args: &[Expr]) -> bool {
        match self.function {
            WindowFunction::Aggregate(aggregate) => aggregate.function.nullable(),
            WindowFunction::Lag | WindowFunction::Lead => args[0].nullable || args[2].nullable,
            function => function == WindowFunction::NthValue,
        }
    }

    /// The function and its arguments as a plan writes them, without the window.
    pub fn function_text(&self, args: &[String]) -> String {
        let name = self.function.name();
        let arguments = self.arguments(args);
        match self.function {
            WindowFunction::Aggregate(aggregate) => aggregate.in_plan(arguments),
            WindowFunction::NthValue => {
                format!("{name}({}, {})", arguments.join(", "), self.ignores_nulls)
            }
            function if function.compares_rows() => {
                format!("{name}({})", args[args.len() - self.directions.len()..].join(", "))
            }
            _ => format!("{name}({})", arguments.join(", ")),
        }
    }
}

impl Expr {
    pub fn as_window(&self) -> Option<&Window> {
        if let Op::Window(window) = &self.op { Some(window) } else { None }
    }
}
