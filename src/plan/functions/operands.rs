//! The arguments of a function for a whole batch of rows, and ways to build its result from them.

use arrow_array::builder::LargeStringBuilder;
use arrow_array::{BooleanArray, Int64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::RowArgs;
use crate::data::{Column, ColumnBuilder, Value, View};
use crate::error::Result;
use crate::limits::Budget;
use crate::plan::expr::Expr;

/// One argument: a value for each row, or one value for all of them.
pub enum Operand {
    Column(Column),
    Constant(Value),
}

/// A call's arguments, for a batch of rows.
pub struct Operands<'a> {
    pub all: Vec<Operand>,
    pub rows: usize,
    pub expr: &'a Expr,
    pub budget: &'a Budget,
}

/// Reads one argument as text, without making a `Value` for each row.
pub(super) enum Texts<'a> {
    Each(&'a arrow_array::LargeStringArray),
    All(&'a str),
}

impl<'a> Texts<'a> {
    #[inline]
    pub fn at(&self, row: usize) -> &'a str {
        match self {
            Self::Each(texts) => texts.value(row),
            Self::All(text) => text,
        }
    }
}

/// Reads one argument as whole numbers, which is also how dates and times are held.
pub(super) enum Ints<'a> {
    Each(&'a [i64]),
    All(i64),
}

impl Ints<'_> {
    #[inline]
    pub fn at(&self, row: usize) -> i64 {
        match self {
            Self::Each(ints) => ints[row],
            Self::All(int) => *int,
        }
    }
}

impl Operands<'_> {
    pub(super) fn text(&self, place: usize) -> Texts<'_> {
        match &self.all[place] {
            Operand::Column(column) if let View::Str(texts) = column.view() => Texts::Each(texts),
            Operand::Column(_) => unreachable!("analysis casts the argument to text"),
            Operand::Constant(value) => Texts::All(value.str()),
        }
    }

    pub(super) fn int(&self, place: usize) -> Ints<'_> {
        match &self.all[place] {
            Operand::Column(column) if let View::Int(ints) = column.view() => {
                Ints::Each(ints.values())
            }
            Operand::Column(_) => unreachable!("analysis casts the argument to a whole number"),
            Operand::Constant(value) => Ints::All(value.int()),
        }
    }

    /// The rows in which any argument is NULL.
    fn nulls(&self) -> Option<NullBuffer> {
        self.all.iter().fold(None, |nulls, operand| match operand {
            Operand::Column(column) => NullBuffer::union(nulls.as_ref(), column.nulls()),
            Operand::Constant(Value::Null) => Some(NullBuffer::new_null(self.rows)),
            Operand::Constant(_) => nulls,
        })
    }

    /// A result that is NULL wherever an argument is. So are those of `ints` and `texts`.
    pub(super) fn booleans(&self, test: impl FnMut(usize) -> bool) -> Result<Column> {
        Ok(Column::new(BooleanArray::new(
            BooleanBuffer::collect_bool(self.rows, test),
            self.nulls(),
        )))
    }

    pub(super) fn ints(&self, value: impl FnMut(usize) -> i64) -> Result<Column> {
        Ok(Column::new(Int64Array::new((0..self.rows).map(value).collect(), self.nulls())))
    }

    /// For a result that is not much longer than its arguments.
    pub(super) fn texts<T: AsRef<str>>(&self, value: impl Fn(usize) -> T) -> Result<Column> {
        if let Some(Operand::Constant(text)) = self.all.first() {
            self.budget.check_room(text.memory() * self.rows)?;
        }
        let nulls = self.nulls();
        let mut builder = LargeStringBuilder::with_capacity(self.rows, 0);
        for row in 0..self.rows {
            let is_present = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            builder.append_option(is_present.then(|| value(row)));
        }
        Ok(Column::new(builder.finish_cloned()))
    }

    /// Runs a function that is written for one row of `Value`s.
    pub(super) fn each_row(&self, body: impl Fn(&RowArgs) -> Result<Value>) -> Result<Column> {
        const CHARGE_EVERY: usize = 1 << 18;
        let mut values = Vec::new();
        let mut varying = Vec::new();
        for operand in &self.all {
            match operand {
                Operand::Column(column) => {
                    varying.push((values.len(), column));
                    values.push(Value::Null);
                }
                Operand::Constant(value) => values.push(value.clone()),
            }
        }
        let nulls = self.nulls().filter(|_| self.expr.is_null_intolerant());
        let mut builder = ColumnBuilder::new(&self.expr.ty);
        let memory = self.budget.reserve();
        let mut uncharged: usize = varying.iter().map(|(_, column)| column.memory()).sum();
        for row in 0..self.rows {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                builder.push(&Value::Null);
                continue;
            }
            for (place, column) in &varying {
                values[*place] = column.get(row);
            }
            let value = body(&RowArgs { values: &values, expr: self.expr })?;
            // A builder doubles as it grows.
            uncharged += 2 * value.memory();
            if uncharged >= CHARGE_EVERY {
                self.budget.check_cancelled()?;
                memory.grow(std::mem::take(&mut uncharged))?;
            }
            builder.push(&value);
        }
        Ok(builder.finish())
    }
}
