//! The running state of one aggregate function, for every group of a partition.

use std::ops::Range;

use indexmap::IndexSet;

use super::summaries::{self, sketch};
use super::totals::Totals;
use crate::cluster::job::Job;
use crate::data::{Column, DataType, Value, View, decimal, hash};
use crate::error::{Error, Result};
use crate::plan::functions::AggregateFunction as F;
use crate::plan::physical::Call;

/// Adds rows to the groups of one aggregate function.
pub(super) struct Reducer<'a> {
    call: &'a Call,
    /// For each slot of the function's buffer, its value in each group.
    slots: Vec<Vec<Value>>,
    /// What `count`, `sum` and `avg` keep in place of slots.
    totals: Vec<Totals>,
    /// What `collect_list` and `collect_set` have gathered.
    lists: Vec<Vec<Value>>,
}

impl<'a> Reducer<'a> {
    pub fn new(call: &'a Call, groups: usize) -> Self {
        let count = || Totals::new(&DataType::Long, true);
        let sum = || Totals::new(&call.buffer[0].ty, false);
        let totals = match call.aggregate.function {
            F::Count => vec![count()],
            F::Sum => vec![sum()],
            F::Avg => vec![
                Totals::new(&call.buffer[0].ty, call.buffer[0].ty == DataType::Double),
                count(),
            ],
            _ => Vec::new(),
        };
        let slots = vec![Vec::new(); if totals.is_empty() { call.buffer.len() } else { 0 }];
        let mut reducer = Self { call, slots, totals, lists: Vec::new() };
        reducer.grow(groups);
        reducer
    }

    /// The function's value over each of `frames`. One that only extends the frame before it
    /// carries on from that one's state.
    pub fn over_frames(
        call: &'a Call,
        inputs: &[Column],
        frames: &[Range<usize>],
        job: &Job,
    ) -> Result<Column> {
        let mut reducer = Self::new(call, 0);
        let memory = job.budget.reserve();
        let mut before: Option<&Range<usize>> = None;
        let mut groups = Vec::with_capacity(frames.len());
        for (group, equal_frames) in frames.chunk_by(|a, b| a == b).enumerate() {
            let frame = &equal_frames[0];
            let mut new_rows = frame.clone();
            reducer.grow(group + 1);
            if let Some(before) =
                before.filter(|before| before.start == frame.start && before.end <= frame.end)
            {
                new_rows.start = before.end;
                for slot in &mut reducer.slots {
                    slot[group] = slot[group - 1].clone();
                }
                for totals in &mut reducer.totals {
                    totals.carry_into(group);
                }
                if call.aggregate.function.collects() {
                    let so_far = reducer.lists[group - 1].clone();
                    reducer.lists[group] = so_far;
                }
            }
            let held = if call.aggregate.function.collects() {
                frame.len() * equal_frames.len()
            } else {
                0
            };
            memory.grow((held + call.buffer.len()) * 2 * size_of::<Value>())?;
            job.visit(new_rows.len() as u64)?;
            let added: Vec<_> =
                inputs.iter().map(|input| input.slice(new_rows.start, new_rows.len())).collect();
            reducer.add(&added, &vec![group as u32; new_rows.len()], group + 1)?;
            groups.resize(groups.len() + equal_frames.len(), group as u32);
            before = Some(frame);
        }
        reducer.finish()?[0].take(&groups.into())
    }

    fn grow(&mut self, groups: usize) {
        let function = self.call.aggregate.function;
        let start = match function {
            F::ApproxCountDistinct => Value::Int(0),
            F::Spread { .. } => Value::Float(0.0),
            _ => Value::Null,
        };
        for slot in &mut self.slots {
            slot.resize(groups, start.clone());
        }
        for totals in &mut self.totals {
            totals.grow(groups);
        }
        self.lists.resize(if function.collects() { groups } else { 0 }, Vec::new());
    }

    /// `inputs` are the arguments, or the buffers of an earlier half.
    pub fn add(&mut self, inputs: &[Column], groups: &[u32], group_count: usize) -> Result<()> {
        self.grow(group_count);
        let merges = !self.call.mode.reads_rows();
        let (inputs, Some(filter)) =
            (if merges { (inputs, None) } else { self.call.aggregate.split(inputs) })
        else {
            return self.add_all(inputs, groups, merges);
        };
        let rows: Vec<u32> = (0..groups.len() as u32)
            .filter(|&row| filter.get(row as usize) == Value::Bool(true))
            .collect();
        let groups: Vec<_> = rows.iter().map(|&row| groups[row as usize]).collect();
        let rows = rows.into();
        self.add_all(
            &inputs.iter().map(|input| input.take(&rows)).collect::<Result<Vec<_>>>()?,
            &groups,
            false,
        )
    }

    fn add_all(&mut self, inputs: &[Column], groups: &[u32], merges: bool) -> Result<()> {
        match (self.call.aggregate.function, merges) {
            (F::Count, false) => self.totals[0].count(inputs, groups),
            (F::Count, true) | (F::Sum, _) => self.totals[0].add(&inputs[0], groups)?,
            (F::Avg, true) => {
                self.totals[0].add(&inputs[0], groups)?;
                self.totals[1].add(&inputs[1], groups)?;
            }
            (F::Avg, false) => {
                self.totals[0].add(&inputs[0], groups)?;
                self.totals[1].count(inputs, groups);
            }
            (F::Min | F::Max, _)
                if let (View::Int(ints), None) = (inputs[0].view(), inputs[0].nulls()) =>
            {
                self.keep_extremes(ints.values(), groups, Value::Int);
            }
            (F::Min | F::Max, _)
                if let (View::ShortDecimal(digits), None) =
                    (inputs[0].view(), inputs[0].nulls()) =>
            {
                self.keep_extremes(digits.values(), groups, |digits| Value::Decimal(digits.into()));
            }
            _ => {
                for (row, &group) in groups.iter().enumerate() {
                    self.add_row(inputs, row, group as usize, merges);
                }
            }
        }
        Ok(())
    }

    /// `min` or `max` of numbers that are all present.
    fn keep_extremes(&mut self, numbers: &[i64], groups: &[u32], value_of: impl Fn(i64) -> Value) {
        let wants_least = self.call.aggregate.function == F::Min;
        for (&group, &number) in groups.iter().zip(numbers) {
            let better = |kept: i64| if wants_least { number.min(kept) } else { number.max(kept) };
            match &mut self.slots[0][group as usize] {
                Value::Int(kept) => *kept = better(*kept),
                Value::Decimal(kept) => *kept = better(*kept as i64).into(),
                unset => *unset = value_of(number),
            }
        }
    }

    fn add_row(&mut self, inputs: &[Column], row: usize, group: usize, merges: bool) {
        let value = inputs[0].get(row);
        let function = self.call.aggregate.function;
        let kept = &mut self.slots[0][group];
        match function {
            F::First { ignore_nulls } | F::Last { ignore_nulls } => {
                let counts = if merges {
                    !inputs[1].is_null(row)
                } else {
                    !(ignore_nulls && value.is_null())
                };
                if counts && (matches!(function, F::Last { .. }) || self.slots[1][group].is_null())
                {
                    self.slots[0][group] = value;
                    self.slots[1][group] = Value::Bool(true);
                }
            }
            F::MaxBy | F::MinBy => {
                let key = inputs[1].get(row);
                let best = &self.slots[1][group];
                let is_worse = if function == F::MaxBy { key < *best } else { key > *best };
                if !key.is_null() && (best.is_null() || !is_worse) {
                    self.slots[0][group] = value;
                    self.slots[1][group] = key;
                }
            }
            F::PivotFirst => self.add_to_pivot(inputs, row, group, merges),
            _ if value.is_null() => {}
            F::ApproxCountDistinct => {
                let words = if merges {
                    inputs.iter().map(|word| word.get(row).int()).enumerate().collect()
                } else {
                    vec![sketch::of(&value, &self.call.args[0].ty)]
                };
                for (place, word) in words {
                    self.slots[place][group] =
                        Value::Int(sketch::merge(self.slots[place][group].int(), word));
                }
            }
            F::Min | F::Max if kept.is_null() || (value < *kept) == (function == F::Min) => {
                *kept = value;
            }
            _ if function.collects() && merges => {
                self.lists[group].extend_from_slice(value.list());
            }
            _ if function.collects() => self.lists[group].push(value),
            F::Spread { .. } => self.add_to_spread(inputs, row, group, merges),
            _ => {}
        }
    }

    /// A pivot has a slot for each of its keys. Its arguments are the row's key, the row's value,
    /// and then those keys.
    fn add_to_pivot(&mut self, inputs: &[Column], row: usize, group: usize, merges: bool) {
        let key = inputs[0].get(row);
        for (place, slot) in self.slots.iter_mut().enumerate() {
            if merges && !inputs[place].is_null(row) {
                slot[group] = inputs[place].get(row);
            } else if !merges && inputs[2 + place].get(row) == key {
                slot[group] = inputs[1].get(row);
            }
        }
    }

    /// Welford's update of a count, a mean and a sum of squared distances from it. The operations
    /// are in Spark's order, so that the last digit agrees.
    fn add_to_spread(&mut self, inputs: &[Column], row: usize, group: usize, merges: bool) {
        let [count, mean, squares] = [0, 1, 2].map(|slot| self.slots[slot][group].float());
        let [added_count, added_mean, added_squares] = if merges {
            [0, 1, 2].map(|slot| inputs[slot].get(row).float())
        } else {
            [1.0, inputs[0].get(row).float(), 0.0]
        };
        let new_count = count + added_count;
        let delta = added_mean - mean;
        let step = if new_count == 0.0 { 0.0 } else { delta / new_count };
        let new_squares = if merges {
            squares + added_squares + delta * step * count * added_count
        } else {
            squares + delta * (delta - step)
        };
        let state = [new_count, mean + step * added_count, new_squares];
        for (slot, number) in self.slots.iter_mut().zip(state) {
            slot[group] = Value::Float(number);
        }
    }

    /// The function's values, or its buffers if another half is still to come.
    pub fn finish(mut self) -> Result<Vec<Column>> {
        if !self.totals.is_empty() {
            return finish_totals(self.call, self.totals);
        }
        let Call { aggregate, buffer, result, mode, .. } = self.call;
        for (slot, mut items) in self.slots[0].iter_mut().zip(std::mem::take(&mut self.lists)) {
            match aggregate.function {
                F::CollectSet => items = in_set_order(items, buffer[0].ty.element()),
                F::Percentile | F::ApproxPercentile => items.sort(),
                F::BloomFilter => {
                    items.sort();
                    items.dedup();
                }
                _ => {}
            }
            *slot = Value::List(items.into());
        }
        if !mode.finishes() {
            return Ok(self
                .slots
                .iter()
                .zip(buffer)
                .map(|(slot, column)| Column::from_values(&column.ty, slot))
                .collect());
        }
        let values = (0..self.slots[0].len()).map(|group| self.value_of(group));
        Ok(vec![Column::from_values(&result.ty, &values.collect::<Result<Vec<_>>>()?)])
    }

    /// The function's value for one group, from its slots.
    fn value_of(&self, group: usize) -> Result<Value> {
        let slots = self.slots.iter().map(|slot| &slot[group]);
        let first = &self.slots[0][group];
        match self.call.aggregate.function {
            F::Spread { of_sample, root, .. } => {
                let freedom = first.float() - if of_sample { 1.0 } else { 0.0 };
                let variance = self.slots[2][group].float() / freedom;
                let spread = if root { variance.sqrt() } else { variance };
                Ok(if freedom <= 0.0 { Value::Null } else { Value::Float(spread) })
            }
            F::Percentile | F::ApproxPercentile => percentiles(self.call, first.list()),
            F::ApproxCountDistinct => sketch::estimate(&slots.map(Value::int).collect::<Vec<_>>()),
            F::PivotFirst => Ok(Value::List(slots.cloned().collect())),
            _ => Ok(first.clone()),
        }
    }
}

/// The percentile that a call asks for, or a list of them.
fn percentiles(call: &Call, sorted: &[Value]) -> Result<Value> {
    let at = |fraction: &Value| match call.aggregate.function {
        F::Percentile => summaries::percentile(sorted, fraction.float(), &call.args[0].ty),
        _ => summaries::approximate_percentile(sorted, fraction.float()),
    };
    match call.args[1].as_literal().unwrap_or(&Value::Null) {
        _ if sorted.is_empty() => Ok(Value::Null),
        Value::List(fractions) => Ok(Value::List(fractions.iter().map(at).collect::<Result<_>>()?)),
        fraction => at(fraction),
    }
}

fn finish_totals(call: &Call, totals: Vec<Totals>) -> Result<Vec<Column>> {
    let mut columns: Vec<_> = totals.into_iter().map(Totals::finish).collect();
    if !call.mode.finishes() {
        // The sum of decimals has a second slot in Spark, which only its size matters for.
        for unused in &call.buffer[columns.len()..] {
            columns.push(Column::repeat(&Value::Null, &unused.ty, columns[0].len()));
        }
    } else if let [sums, counts] = &columns[..] {
        let averages =
            sums.values().zip(counts.values()).map(|(sum, count)| average(call, &sum, count.int()));
        columns =
            vec![Column::from_values(&call.result.ty, &averages.collect::<Result<Vec<_>>>()?)];
    }
    Ok(columns)
}

fn average(call: &Call, sum: &Value, count: i64) -> Result<Value> {
    match sum {
        _ if count == 0 => Ok(Value::Null),
        Value::Decimal(sum) => {
            let ty = &call.result.ty;
            let extra_places = ty.scale().saturating_sub(call.buffer[0].ty.scale());
            decimal::average(*sum, extra_places, count).map(Value::Decimal).ok_or_else(|| {
                let message = format!("The average does not fit in {ty}");
                Error::spark(
                    "ArithmeticException",
                    "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
                    message,
                )
            })
        }
        _ => Ok(Value::Float(sum.float() / count as f64)),
    }
}

/// Distinct items in the order of the Scala hash set that Spark gathers them in.
fn in_set_order(items: Vec<Value>, ty: &DataType) -> Vec<Value> {
    let mut items: Vec<_> = items.into_iter().collect::<IndexSet<_>>().into_iter().collect();
    let buckets = ((items.len() * 4).div_ceil(3) + 1).next_power_of_two().max(16) as i32;
    items.sort_by_cached_key(|item| {
        let code = match item {
            Value::Int(int) => *int as i32,
            Value::Float(float) if float.fract() == 0.0 => *float as i32,
            Value::Float(float) => (*float as f32).to_bits() as i32,
            _ => hash::value(item, ty, hash::SEED),
        };
        let spread = code ^ (code as u32 >> 16) as i32;
        (spread & (buckets - 1), spread)
    });
    items
}
