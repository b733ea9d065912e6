//! Window functions: checking a call, and Spark's `ExtractWindowExpressions`, which gives each
//! window an operator of its own.

use super::scope::ColumnScope;
use super::{Term, TermKind, calls, coercion};
use crate::data::{DataType, Direction, Value};
use crate::error::{Error, Result};
use crate::plan::Tree;
use crate::plan::expr::{
    self, Bound, Evaluator, Expr, FrameUnit, Over, SortOrder, Window, WindowFrame, WindowFunction,
};
use crate::plan::logical::{Op, Plan};

/// What `OVER (…)` holds, before it meets a table.
#[derive(Clone, Default)]
pub struct WindowSpec {
    pub partition: Vec<Term>,
    pub order: Vec<Term>,
    pub frame: Option<WindowFrame>,
    /// SQL writes `1 PRECEDING` where the DataFrame API has -1, and a column's name shows which.
    pub is_from_sql: bool,
}

impl WindowSpec {
    /// The frame that a call gets: its function's own, or the one that was written, or the default.
    pub(super) fn frame_for(&self, call: &Term) -> WindowFrame {
        let default = if self.order.is_empty() {
            WindowFrame::WHOLE_GROUP
        } else {
            WindowFrame::RANGE_SO_FAR
        };
        fixed_frame(call).or(self.frame).unwrap_or(default)
    }
}

fn function_of(call: &Term) -> Option<WindowFunction> {
    if let TermKind::Call { name, .. } = &call.kind { WindowFunction::named(name) } else { None }
}

/// The frame of a function that allows no other.
fn fixed_frame(call: &Term) -> Option<WindowFrame> {
    let distance = || {
        call.args.get(1).map_or(Some(1), |distance| Some(distance.as_expr()?.as_literal()?.int()))
    };
    let one_row = |distance| WindowFrame {
        unit: FrameUnit::Rows,
        start: Bound::Offset(distance),
        end: Bound::Offset(distance),
    };
    match function_of(call)? {
        WindowFunction::NthValue | WindowFunction::Aggregate(_) => None,
        WindowFunction::CumeDist => Some(WindowFrame::RANGE_SO_FAR),
        WindowFunction::Lag => Some(one_row(distance()?.saturating_neg())),
        WindowFunction::Lead => Some(one_row(distance()?)),
        _ => Some(WindowFrame::ROWS_SO_FAR),
    }
}

fn whole_number(arg: &Expr, function: WindowFunction) -> Result<i64> {
    let refusal = || {
        Error::unsupported(format_args!(
            "a count for `{}` that is not a whole number",
            function.name()
        ))
    };
    arg.as_literal().filter(|_| arg.ty.is_integral()).map(Value::int).ok_or_else(refusal)
}

/// The arguments of a function that exists only over a window, and whether it skips NULLs.
fn checked_arguments(function: WindowFunction, args: &[Expr]) -> Result<(Vec<Expr>, bool)> {
    use WindowFunction as F;
    let is_set = |flag: Option<&Expr>| {
        flag.is_some_and(|flag| Evaluator::constant(flag) == Ok(Value::Bool(true)))
    };
    let positive = |count: &Expr| match whole_number(count, function)? {
        count @ 1.. => Ok(Expr::int(count)),
        _ => Err(Error::analysis(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            format!("`{}` counts from 1", function.name()),
        )),
    };
    Ok(match (function, args) {
        (F::Lag | F::Lead, [value, rest @ ..]) if rest.len() <= 3 => {
            let distance =
                rest.first().map_or(Ok(1), |distance| whole_number(distance, function))?;
            let signed = if function == F::Lag { distance.saturating_neg() } else { distance };
            let default = rest.get(1).map_or(Expr::null(&value.ty), Clone::clone);
            if coercion::wider_type(&value.ty, &default.ty).is_none() {
                return Err(calls::wrong_type(function.name(), &default));
            }
            (vec![value.clone(), Expr::int(signed), default.cast(&value.ty)], is_set(rest.get(2)))
        }
        (F::NthValue, [value, place, rest @ ..]) => {
            (vec![value.clone(), positive(place)?], is_set(rest.first()))
        }
        (F::Ntile, [buckets]) => (vec![positive(buckets)?], false),
        (F::RowNumber | F::Rank | F::DenseRank | F::PercentRank | F::CumeDist, []) => {
            (Vec::new(), false)
        }
        _ => return Err(calls::wrong_count(function.name(), args.len())),
    })
}

fn check_frame(frame: WindowFrame, order: &[SortOrder]) -> Result<()> {
    let fail = |condition, message: &str| Err(Error::analysis(condition, message));
    let position = |bound: Bound| match bound {
        Bound::Unbounded => None,
        Bound::CurrentRow => Some(0),
        Bound::Offset(distance) | Bound::Interval(distance, _) => Some(distance),
    };
    if position(frame.start).zip(position(frame.end)).is_some_and(|(start, end)| start > end) {
        return fail(
            "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON",
            "The frame starts after its end",
        );
    }
    let measures = |key: &SortOrder, bound: Bound| match bound {
        Bound::Unbounded | Bound::CurrentRow => true,
        Bound::Offset(_) => key.expr.ty.is_numeric() || key.expr.ty == DataType::Date,
        Bound::Interval(..) => key.expr.ty.is_datetime(),
    };
    let has_distance = frame.start.distance().or(frame.end.distance()).is_some();
    match (frame.unit, order) {
        (FrameUnit::Rows, _) => Ok(()),
        (_, []) if frame.start != Bound::Unbounded || frame.end != Bound::Unbounded => {
            fail("DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER", "A range frame needs an order")
        }
        (_, [_, _, ..]) if has_distance => fail(
            "DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER",
            "A range frame with a distance needs an order by one column",
        ),
        (_, [key]) if !measures(key, frame.start) || !measures(key, frame.end) => fail(
            "DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE",
            "The frame's distance does not fit the type of the column that orders it",
        ),
        _ => Ok(()),
    }
}

impl ColumnScope<'_> {
    pub(super) fn resolve_window(&self, call: &Term, spec: &WindowSpec) -> Result<Expr> {
        let key = |term: &Term| {
            Ok(match term.kind {
                TermKind::Sort(direction) => {
                    SortOrder { expr: self.resolve(term.child())?, direction }
                }
                _ => SortOrder { expr: self.resolve(term)?, direction: Direction::ASCENDING },
            })
        };
        let over = Over {
            partition: self.resolve_all(&spec.partition)?,
            order: spec.order.iter().map(key).collect::<Result<_>>()?,
        };
        let frame = spec.frame_for(call);
        check_frame(frame, &over.order)?;
        let Some(function) = function_of(call) else {
            return self.resolve_aggregate_over(call, frame, &over);
        };
        if over.order.is_empty() {
            let message = format!("`{}` needs a window with an order", function.name());
            return Err(Error::analysis("WINDOW_FUNCTION_FRAME_NOT_ORDERED", message)
                .help("add orderBy to the window"));
        }
        if spec.frame.is_some_and(|written| written != frame) {
            let message = format!("`{}` cannot take a frame", function.name());
            return Err(Error::analysis("_LEGACY_ERROR_TEMP_1036", message)
                .help("remove rowsBetween or rangeBetween"));
        }
        let (arguments, ignores_nulls) =
            checked_arguments(function, &self.resolve_all(&call.args)?)?;
        let mut window = Window::new(function, frame);
        window.ignores_nulls = ignores_nulls;
        Ok(window.call(&arguments, &over))
    }

    fn resolve_aggregate_over(&self, call: &Term, frame: WindowFrame, over: &Over) -> Result<Expr> {
        // In `sum(sum(x)) OVER ()` the inner aggregate belongs to the query, so it is hidden here.
        let mut hidden = Vec::new();
        let mut args = call.args.clone();
        for arg in args.iter_mut().filter(|arg| arg.has_aggregate()) {
            let alias = self.resolve(arg)?.alias("hidden");
            *arg = Term::from(&alias.output());
            hidden.push(alias);
        }
        let resolved = self.resolve(&call.with_children(args))?.inline(&hidden);
        match resolved.op {
            expr::Op::Aggregate(aggregate) if aggregate.distinct => Err(Error::analysis(
                "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED",
                "A window function cannot be DISTINCT",
            )
            .help("to count distinct values, use size(collect_set(…).over(…))")),
            expr::Op::Aggregate(aggregate) => {
                Ok(Window::new(WindowFunction::Aggregate(aggregate), frame)
                    .call(&resolved.args, over))
            }
            _ => Err(Error::analysis(
                "UNSUPPORTED_EXPR_FOR_WINDOW",
                format!("`{call}` is not a window function or an aggregate"),
            )),
        }
    }
}

pub(super) fn has_window(expr: &Expr) -> bool {
    expr.walk().any(|part| part.as_window().is_some())
}

/// A select list, split into what is computed below its windows and what needs them.
pub(super) struct WindowedList {
    /// The list's other entries, and then all that the windows read.
    pub below: Vec<Expr>,
    /// The entries with windows, which now read only the columns of `below`.
    above: Vec<Expr>,
    output: Vec<expr::Attribute>,
    /// How many entries `below` had at first.
    plain: usize,
}

impl WindowedList {
    pub fn of(list: &[Expr]) -> Option<Self> {
        let (windowed, below): (Vec<_>, Vec<_>) = list.iter().cloned().partition(has_window);
        let output = list.iter().map(Expr::output).collect();
        let mut split = Self { plain: below.len(), below, above: Vec::new(), output };
        split.above = windowed.iter().map(|entry| split.over_columns(entry)).collect();
        (!windowed.is_empty()).then_some(split)
    }

    fn over_columns(&mut self, expr: &Expr) -> Expr {
        match &expr.op {
            expr::Op::Window(window) => {
                let over = window.over(&expr.args);
                for key in over.order.iter().filter(|_| window.function.compares_rows()) {
                    self.column_for(&key.expr);
                }
                expr.map_children(|arg| {
                    if has_window(arg) { self.over_columns(arg) } else { self.column_for(arg) }
                })
            }
            expr::Op::Aggregate(_) | expr::Op::Attribute(_) | expr::Op::Grouping => {
                self.column_for(expr)
            }
            _ => expr.map_children(|arg| self.over_columns(arg)),
        }
    }

    fn column_for(&mut self, expr: &Expr) -> Expr {
        let is_column = expr.as_attribute().is_some();
        if expr.is_foldable() || is_column && self.below.contains(expr) {
            return expr.clone();
        }
        let extracted = &self.below[self.plain..];
        if let Some(known) = extracted.iter().find(|entry| entry.unaliased().same(expr)) {
            return known.output().expr();
        }
        let entry =
            if is_column { expr.clone() } else { expr.alias(&format!("_w{}", extracted.len())) };
        self.below.push(entry.clone());
        entry.output().expr()
    }

    /// Puts one `Window` for each distinct window on `input`, which gives the columns of `below`.
    pub fn on(&self, input: &Plan) -> Result<Plan> {
        let mut calls: Vec<Expr> = Vec::new();
        let mut extract = |entry: &Expr| {
            if entry.child().as_window().is_some() {
                calls.push(entry.clone());
                return entry.output().expr();
            }
            entry.substitute(&mut |part| {
                part.as_window()?;
                calls.push(part.alias(&format!("_we{}", calls.len())));
                calls.last().map(|call| call.output().expr())
            })
        };
        let finished: Vec<_> = self.above.iter().map(&mut extract).collect();
        let mut windows: Vec<(Over, Vec<Expr>)> = Vec::new();
        for call in calls {
            let function = call.child();
            if function.args.iter().any(has_window) {
                return Err(Error::unsupported("a window function inside another")
                    .help("compute the inner one as a column first"));
            }
            let over = function.as_window().map_or_default(|window| window.over(&function.args));
            match windows.iter_mut().find(|(known, _)| *known == over) {
                Some((_, others)) => others.push(call),
                None => windows.push((over, vec![call])),
            }
        }
        let plan = windows
            .into_iter()
            .fold(input.clone(), |plan, (over, calls)| plan.under(Op::Window { calls, over }));
        Ok(plan.project([expr::exprs(&plan.output), finished].concat()).select(&self.output))
    }
}
