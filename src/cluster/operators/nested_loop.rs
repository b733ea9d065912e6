//! Tries a condition on every pair of rows, without copying the pairs.
//!
//! The parts of the condition that read only one side, such as a cast, are worked out once for each
//! row. Each row of the shorter side is then tried against the whole of the longer side.

use arrow_buffer::{BooleanBuffer, bit_util};

use crate::cluster::job::Job;
use crate::data::{Batch, Column, Value};
use crate::error::Result;
use crate::limits::Reservation;
use crate::plan::Tree;
use crate::plan::expr::{Attribute, Expr};

/// One task's nested loop over the rows that it holds.
pub(super) struct NestedLoop<'a> {
    job: &'a Job<'a>,
    streamed_columns: &'a [Attribute],
    /// The condition with its one-sided parts taken out. A part may fail on a row for which the
    /// condition never reaches it. That is no error, and `as_written` is then used.
    in_parts: Option<SplitCondition>,
    as_written: SplitCondition,
    _memory: Reservation,
}

/// A condition that reads only values that are worked out beforehand for each side.
struct SplitCondition {
    condition: Expr,
    /// The columns that hold those values: the streamed side's, and the held side's.
    columns: [Vec<Attribute>; 2],
    streamed_parts: Vec<Expr>,
    held_values: Batch,
}

impl<'a> NestedLoop<'a> {
    /// `inputs` are the columns of the streamed side, and those of `held`.
    pub fn new(
        job: &'a Job<'a>,
        condition: &Expr,
        inputs: [&'a [Attribute]; 2],
        held: &Batch,
    ) -> Result<Self> {
        let is_plain = |part: &Expr| part.deterministic && part.subqueries().next().is_none();
        let memory = job.budget.reserve();
        let in_parts = SplitCondition::new(job, condition, inputs, held, is_plain)
            .ok()
            .filter(|split| memory.grow(split.held_values.memory()).is_ok());
        let as_written = SplitCondition::new(job, condition, inputs, held, |_| false)?;
        Ok(Self { job, streamed_columns: inputs[0], in_parts, as_written, _memory: memory })
    }

    /// For each streamed row, which held rows it matches.
    pub fn partners(&self, streamed: &Batch) -> Result<Vec<BooleanBuffer>> {
        let values = |split: &SplitCondition| {
            self.job.evaluator(self.streamed_columns, 0).project(&split.streamed_parts, streamed)
        };
        if let Some(split) = &self.in_parts
            && let Ok(values) = values(split)
        {
            return split.partners(self.job, &values);
        }
        self.as_written.partners(self.job, &values(&self.as_written)?)
    }
}

impl SplitCondition {
    /// Takes out the columns that `condition` reads, and its one-sided parts that `may_go_first`.
    fn new(
        job: &Job,
        condition: &Expr,
        inputs: [&[Attribute]; 2],
        held: &Batch,
        may_go_first: impl Fn(&Expr) -> bool,
    ) -> Result<Self> {
        let mut parts: [Vec<Expr>; 2] = Default::default();
        let mut columns: [Vec<Attribute>; 2] = Default::default();
        let condition = condition.substitute(&mut |part: &Expr| {
            let is_wanted = part.as_attribute().is_some()
                || !part.references().is_empty() && may_go_first(part);
            let side = inputs.iter().position(|columns| is_wanted && part.reads_only(columns))?;
            let index =
                parts[side].iter().position(|known| known.same(part)).unwrap_or_else(|| {
                    parts[side].push(part.clone());
                    columns[side].push(Attribute::new("part", part.ty.clone(), true));
                    parts[side].len() - 1
                });
            Some(columns[side][index].expr())
        });
        let [streamed_parts, held_parts] = parts;
        let held_values = job.evaluator(inputs[1], 0).project(&held_parts, held)?;
        Ok(Self { condition, columns, streamed_parts, held_values })
    }

    fn partners(&self, job: &Job, streamed_values: &Batch) -> Result<Vec<BooleanBuffer>> {
        let sides = [streamed_values, &self.held_values];
        let short = usize::from(sides[1].len < sides[0].len);
        let len = sides[1 - short].len;
        let all_columns = self.columns.concat();
        let mut evaluator = job.evaluator(&all_columns, 0);
        let mut masks = Vec::new();
        for values in sides[short].rows() {
            let memory = job.budget.reserve();
            memory.grow(len * values.iter().map(Value::memory).sum::<usize>())?;
            let repeated = values
                .iter()
                .zip(&self.columns[short])
                .map(|(value, column)| Column::repeat(value, &column.ty, len));
            let mut both = sides.map(|side| side.columns.clone());
            both[short] = repeated.collect();
            masks.push(evaluator.holds(&self.condition, &Batch::new(both.concat(), len))?);
        }
        Ok(if short == 0 { masks } else { transposed(&masks, len) })
    }
}

/// For each of `len` places, which of `masks` are set there.
fn transposed(masks: &[BooleanBuffer], len: usize) -> Vec<BooleanBuffer> {
    let mut bytes = vec![0u8; (len * masks.len()).div_ceil(8)];
    for (index, mask) in masks.iter().enumerate() {
        for place in mask.set_indices() {
            bit_util::set_bit(&mut bytes, place * masks.len() + index);
        }
    }
    let all = BooleanBuffer::new(bytes.into(), 0, len * masks.len());
    (0..len).map(|place| all.slice(place * masks.len(), masks.len())).collect()
}
