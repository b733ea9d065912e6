//! Window functions. A task's rows arrive sorted by group, and within each group by the window's
//! order. Rows that tie in that order are *peers*.

use std::ops::Range;

use arrow_array::{Float64Array, UInt32Array};

use super::reduce::Reducer;
use super::sort;
use crate::cluster::task::TaskRunner;
use crate::data::time::MICROS_PER_DAY;
use crate::data::{BATCH_ROWS, Batch, Column, DataType, Keys, Sink, Value};
use crate::error::Result;
use crate::plan::Tree;
use crate::plan::expr::{
    Bound, Expr, FrameUnit, Over, SortOrder, Window, WindowFrame, WindowFunction,
};
use crate::plan::logical::GroupLimit;
use crate::plan::physical::{Call, Exec};

/// Where one row stands.
#[derive(Clone)]
struct Position {
    row: usize,
    group: Range<usize>,
    peers: Range<usize>,
    /// How many sets of peers its group has, up to and with its own.
    dense_rank: usize,
}

impl Position {
    fn rank(&self, ranking: WindowFunction) -> usize {
        match ranking {
            WindowFunction::RowNumber => self.row - self.group.start + 1,
            WindowFunction::DenseRank => self.dense_rank,
            _ => self.peers.start - self.group.start + 1,
        }
    }

    /// The first buckets get one more row each, if the rows do not divide evenly.
    fn bucket(&self, buckets: usize) -> usize {
        let place = self.row - self.group.start;
        let size = self.group.len() / buckets;
        let larger = self.group.len() % buckets;
        match place.checked_sub(larger * (size + 1)) {
            Some(later) => larger + later / size + 1,
            None => place / (size + 1) + 1,
        }
    }
}

/// One task's rows, with the position of each.
struct Sorted<'a> {
    task: &'a TaskRunner<'a>,
    input: &'a Exec,
    over: &'a Over,
    rows: Batch,
    positions: Vec<Position>,
}

/// Cuts sorted rows into runs whose keys are equal. With no keys, they are all one run.
fn runs(keys: Option<&Keys>, within: Range<usize>) -> Vec<Range<usize>> {
    let differs = |row: &usize| keys.is_some_and(|keys| keys.compare(row - 1, keys, *row).is_ne());
    let ends = (within.start + 1..within.end).filter(differs).chain([within.end]);
    ends.scan(within.start, |start, end| Some(std::mem::replace(start, end)..end)).collect()
}

impl<'a> Sorted<'a> {
    fn new(task: &'a TaskRunner<'a>, input: &'a Exec, over: &'a Over, rows: Batch) -> Result<Self> {
        let keys_of = |order: &[SortOrder]| {
            (!order.is_empty())
                .then(|| sort::keys(task.job, &rows, order, &input.output))
                .transpose()
        };
        let group_keys = keys_of(&SortOrder::ascending(&over.partition))?;
        let order_keys = keys_of(&over.order)?;
        let mut positions = Vec::with_capacity(rows.len);
        for group in runs(group_keys.as_ref(), 0..rows.len) {
            for (peers, dense_rank) in runs(order_keys.as_ref(), group.clone()).into_iter().zip(1..)
            {
                let position =
                    |row| Position { row, group: group.clone(), peers: peers.clone(), dense_rank };
                positions.extend(peers.clone().map(position));
            }
        }
        Ok(Self { task, input, over, rows, positions })
    }

    fn columns(&self, exprs: &[Expr]) -> Result<Vec<Column>> {
        self.task.job.evaluator(&self.input.output, self.task.index).columns(exprs, &self.rows)
    }

    fn whole_numbers(&self, of: impl Fn(&Position) -> usize) -> Column {
        Column::ints(self.positions.iter().map(|position| of(position) as i64).collect())
    }

    fn fractions(&self, of: impl Fn(&Position) -> (usize, usize)) -> Column {
        let fraction = |(part, whole): (usize, usize)| part as f64 / whole.max(1) as f64;
        Column::new(Float64Array::from_iter_values(self.positions.iter().map(of).map(fraction)))
    }

    fn compute(&self, call: &Expr, window: &Window) -> Result<Column> {
        use WindowFunction as F;
        let arguments = window.arguments(&call.args);
        let number = |place: usize| arguments[place].as_literal().map_or(0, Value::int);
        Ok(match window.function {
            F::RowNumber | F::Rank | F::DenseRank => {
                self.whole_numbers(|at| at.rank(window.function))
            }
            F::Ntile => self.whole_numbers(|at| at.bucket(number(0) as usize)),
            F::PercentRank => {
                self.fractions(|at| (at.peers.start - at.group.start, at.group.len() - 1))
            }
            F::CumeDist => self.fractions(|at| (at.peers.end - at.group.start, at.group.len())),
            F::Lag | F::Lead => {
                let columns = self.columns(arguments)?;
                let candidates = Candidates::of(&columns[0], window.ignores_nulls);
                let found: UInt32Array = self
                    .positions
                    .iter()
                    .map(|at| candidates.step(at.row, number(1), &at.group))
                    .collect();
                let is_found = found.iter().map(|row| Some(row.is_some())).collect();
                columns[0].take(&found)?.or_else(&is_found, &columns[2])?
            }
            F::NthValue => {
                let values = self.columns(&arguments[..1])?.remove(0);
                let candidates = Candidates::of(&values, window.ignores_nulls);
                values.take(
                    &self
                        .frames(window.frame)?
                        .iter()
                        .map(|frame| candidates.nth(number(1), frame))
                        .collect(),
                )?
            }
            F::Aggregate(aggregate) => {
                let call = Call::whole(aggregate, arguments);
                Reducer::over_frames(
                    &call,
                    &self.columns(arguments)?,
                    &self.frames(window.frame)?,
                    self.task.job,
                )?
            }
        })
    }

    /// The rows that each row sees.
    fn frames(&self, frame: WindowFrame) -> Result<Vec<Range<usize>>> {
        let is_measured = frame.unit == FrameUnit::Range
            && frame.start.distance().or(frame.end.distance()).is_some();
        let key = self.over.order.first().filter(|_| is_measured);
        let values: Vec<_> = match key {
            Some(key) => self.columns(std::slice::from_ref(&key.expr))?[0].values().collect(),
            None => Vec::new(),
        };
        // The first row that is at, or with `is_end` past, this bound.
        let edge = |at: &Position, bound: Bound, is_end: bool| {
            let side = |rows: &Range<usize>| if is_end { rows.end } else { rows.start };
            let step = |distance: i64| {
                let row = (at.row as i64).saturating_add(distance).saturating_add(is_end.into());
                row.clamp(at.group.start as i64, at.group.end as i64) as usize
            };
            match (bound, frame.unit, key) {
                (Bound::Unbounded, ..) => side(&at.group),
                (Bound::Offset(distance), FrameUnit::Rows, _) => step(distance),
                (_, FrameUnit::Rows, _) => step(0),
                (Bound::Offset(_) | Bound::Interval(..), _, Some(key))
                    if !values[at.row].is_null() =>
                {
                    let target = moved(&values[at.row], bound, key);
                    let is_before = |value: &Value| match value {
                        Value::Null => key.direction.nulls_first,
                        _ if *value == target => is_end,
                        _ => (*value < target) != key.direction.descending,
                    };
                    at.group.start + values[at.group.clone()].partition_point(is_before)
                }
                _ => side(&at.peers),
            }
        };
        let rows = |at: &Position| {
            let start = edge(at, frame.start, false);
            start..edge(at, frame.end, true).max(start)
        };
        Ok(self.positions.iter().map(rows).collect())
    }
}

/// `value`, moved by `bound` in the direction of the order.
fn moved(value: &Value, bound: Bound, key: &SortOrder) -> Value {
    let distance = match bound {
        Bound::Interval(length, _) if key.expr.ty == DataType::Date => length / MICROS_PER_DAY,
        Bound::Offset(distance) | Bound::Interval(distance, _) => distance,
        Bound::Unbounded | Bound::CurrentRow => 0,
    };
    let distance = if key.direction.descending { distance.saturating_neg() } else { distance };
    match value {
        Value::Float(float) => Value::Float(float + distance as f64),
        Value::Decimal(digits) => Value::Decimal(digits.saturating_add(
            10i128.pow(key.expr.ty.scale().into()).saturating_mul(distance.into()),
        )),
        _ => Value::Int(value.int().saturating_add(distance)),
    }
}

/// The rows that `lag`, `lead` and `nth_value` may pick: all, or those that are not NULL.
struct Candidates(Vec<usize>);

impl Candidates {
    fn of(values: &Column, ignores_nulls: bool) -> Self {
        Self((0..values.len()).filter(|row| !(ignores_nulls && values.is_null(*row))).collect())
    }

    fn before(&self, row: usize) -> i64 {
        self.0.partition_point(|candidate| *candidate < row) as i64
    }

    fn at(&self, place: i64, within: &Range<usize>) -> Option<u32> {
        self.0
            .get(usize::try_from(place).ok()?)
            .filter(|row| within.contains(row))
            .map(|row| *row as u32)
    }

    fn nth(&self, number: i64, frame: &Range<usize>) -> Option<u32> {
        self.at(self.before(frame.start) + number - 1, frame)
    }

    fn step(&self, row: usize, distance: i64, group: &Range<usize>) -> Option<u32> {
        match distance {
            0 => Some(row as u32),
            ..0 => self.at(self.before(row) + distance, group),
            _ => self.at(self.before(row + 1) + distance - 1, group),
        }
    }
}

/// Gives `work` the whole of a partition, and hands on what it returns.
fn with_partition(
    task: &TaskRunner,
    exec: &Exec,
    over: &Over,
    partition: usize,
    sink: &mut Sink,
    work: impl Fn(&Sorted) -> Result<Batch>,
) -> Result<bool> {
    let memory = task.job.budget.reserve();
    let rows = task.whole(exec.child(), partition, &memory)?;
    if rows.len == 0 {
        return Ok(true);
    }
    memory.grow(rows.len * (2 * size_of::<Position>() + size_of::<Value>() * exec.output.len()))?;
    let result = work(&Sorted::new(task, exec.child(), over, rows)?)?;
    for start in (0..result.len).step_by(BATCH_ROWS) {
        if !sink(result.slice(start..result.len.min(start + BATCH_ROWS)))? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(in crate::cluster) fn run(
    task: &TaskRunner,
    exec: &Exec,
    calls: &[Expr],
    over: &Over,
    partition: usize,
    sink: &mut Sink,
) -> Result<bool> {
    with_partition(task, exec, over, partition, sink, |sorted| {
        let mut rows = sorted.rows.clone();
        for call in calls.iter().map(Expr::unaliased) {
            let column = call.as_window().map(|window| sorted.compute(call, window));
            rows.columns.extend(column.transpose().map_err(|error| error.at(call.span))?);
        }
        Ok(rows)
    })
}

pub(in crate::cluster) fn keep_best(
    task: &TaskRunner,
    exec: &Exec,
    limit: &GroupLimit,
    partition: usize,
    sink: &mut Sink,
) -> Result<bool> {
    with_partition(task, exec, &limit.over, partition, sink, |sorted| {
        let is_kept = sorted.positions.iter().map(|at| Some(at.rank(limit.ranking) <= limit.limit));
        sorted.rows.filter(&is_kept.collect())
    })
}
