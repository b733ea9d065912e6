//! Evaluates expressions, a batch at a time. The optimiser folds constants with the same code.

use std::collections::HashMap;

use arrow_array::{Float64Array, UInt32Array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};

use super::predicates::{self, booleans, falses, present, trues};
use super::{Attribute, Comparison, Expr, Op};
use crate::data::random::XorShift;
use crate::data::{Batch, Column, DataType, Value, cast};
use crate::error::{Error, Result};
use crate::limits::{self, Budget};
use crate::plan::Tree;
use crate::plan::functions::{Function, Operand, Operands};

/// Evaluates over the rows of one partition, in order: `rand` and the row counter carry on from
/// batch to batch.
pub struct Evaluator<'a> {
    input: &'a [Attribute],
    partition: usize,
    budget: Budget,
    /// Whether a failure is being evaluated again, on only the rows that count.
    is_narrowed: bool,
    generators: HashMap<usize, XorShift>,
    counters: HashMap<usize, i64>,
}

/// Copying the rows that are still open pays once they are fewer than one in so many.
const WORTH_NARROWING: usize = 6;

/// Whether testing every row is faster than picking some out first.
fn is_quick(condition: &Expr) -> bool {
    let is_plain = |arg: &Expr| arg.args.is_empty() && arg.ty != DataType::String;
    match condition.op {
        Op::IsNotNull | Op::IsNull => condition.child().args.is_empty(),
        Op::Compare(_) => condition.args.iter().all(is_plain),
        _ => false,
    }
}

/// Puts `bits`, one for each row that is set in `places`, back among all the rows.
fn spread(bits: &BooleanBuffer, places: &BooleanBuffer) -> BooleanBuffer {
    let mut all = BooleanBufferBuilder::new(places.len());
    all.append_n(places.len(), false);
    for (place, _) in places.set_indices().zip(bits).filter(|(_, is_set)| *is_set) {
        all.set_bit(place, true);
    }
    all.finish()
}

impl<'a> Evaluator<'a> {
    pub fn new(input: &'a [Attribute], partition: usize, budget: &Budget) -> Self {
        Self {
            input,
            partition,
            budget: budget.clone(),
            is_narrowed: false,
            generators: HashMap::new(),
            counters: HashMap::new(),
        }
    }

    /// The value of an expression that reads no column.
    pub fn constant(expr: &Expr) -> Result<Value> {
        Ok(Self::new(&[], 0, &Budget::for_planning())
            .eval(expr, &Batch::new(Vec::new(), 1))?
            .get(0))
    }

    pub fn columns<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        batch: &Batch,
    ) -> Result<Vec<Column>> {
        let memory = self.budget.reserve();
        let column = |expr: &Expr| {
            let column = self.eval(expr, batch)?;
            memory
                .grow(if expr.unaliased().as_attribute().is_some() { 0 } else { column.memory() })
                .map(|()| column)
        };
        exprs.into_iter().map(column).collect()
    }

    pub fn project(&mut self, exprs: &[Expr], batch: &Batch) -> Result<Batch> {
        Ok(batch.with_columns(self.columns(exprs, batch)?))
    }

    /// The rows for which a condition is true.
    pub fn holds(&mut self, condition: &Expr, batch: &Batch) -> Result<BooleanBuffer> {
        self.holds_among(condition, batch, BooleanBuffer::new_set(batch.len))
    }

    /// The same, among the `open` rows. Each part of an AND or an OR leaves fewer rows for the next.
    fn holds_among(
        &mut self,
        condition: &Expr,
        batch: &Batch,
        open: BooleanBuffer,
    ) -> Result<BooleanBuffer> {
        let open_rows = open.count_set_bits();
        if open_rows == 0 {
            return Ok(open);
        }
        if open_rows * WORTH_NARROWING < batch.len && !is_quick(condition) {
            let narrowed = self.narrow(condition, batch, &open)?;
            return Ok(spread(&self.holds(condition, &narrowed)?, &open));
        }
        limits::with_stack(|| match condition.op {
            Op::And => {
                let left = self.holds_among(&condition.args[0], batch, open)?;
                self.holds_among(&condition.args[1], batch, left)
            }
            Op::Or if condition.deterministic => {
                let left = self.holds_among(&condition.args[0], batch, open.clone())?;
                Ok(&left | &self.holds_among(&condition.args[1], batch, &open & &!&left)?)
            }
            _ if open_rows == batch.len => Ok(trues(&self.eval(condition, batch)?)),
            _ => Ok(&open & &trues(&self.eval_where(condition, batch, &open)?)),
        })
    }

    /// The `wanted` rows, to evaluate `expr` on. The columns that it does not read are left empty.
    fn narrow(&self, expr: &Expr, batch: &Batch, wanted: &BooleanBuffer) -> Result<Batch> {
        let rows: UInt32Array = wanted.set_indices_u32().collect();
        let used = expr.references();
        let reads_by_place = expr.walk().any(|part| matches!(part.op, Op::Input { .. }));
        let column = |(place, column): (usize, &Column)| match self.input.get(place) {
            Some(attribute) if !used.contains(attribute) && !reads_by_place => {
                Ok(column.slice(0, 0))
            }
            _ => column.take(&rows),
        };
        Ok(Batch::new(
            batch.columns.iter().enumerate().map(column).collect::<Result<_>>()?,
            rows.len(),
        ))
    }

    pub fn filter(&mut self, condition: &Expr, batch: &Batch) -> Result<Batch> {
        batch.filter(&self.holds(condition, batch)?.into())
    }

    pub fn eval(&mut self, expr: &Expr, batch: &Batch) -> Result<Column> {
        if let Some(column) = self.eval_on_words(expr, batch) {
            return Ok(column);
        }
        limits::with_stack(|| self.eval_node(expr, batch)).map_err(|error| error.at(expr.span))
    }

    /// A test of a dictionary against constants, made once for each word and not for each row.
    fn eval_on_words(&self, expr: &Expr, batch: &Batch) -> Option<Column> {
        let (tested, others) = expr.args.split_first()?;
        if !matches!(expr.op, Op::Compare(_) | Op::In | Op::InSet | Op::Call(_))
            || expr.ty != DataType::Boolean
        {
            return None;
        }
        let place = self.place_of(tested.as_attribute()?).ok()?;
        let dictionary = batch.columns[place].dictionary()?;
        let words = dictionary.words();
        if words.len() >= batch.len || others.iter().any(|arg| known_value(arg).is_none()) {
            return None;
        }
        let words = Batch::new(vec![words.clone()], words.len());
        let mut evaluator = Self::new(&self.input[place..=place], self.partition, &self.budget);
        // A word that no row has may fail. The rows themselves then decide.
        evaluator.eval(expr, &words).ok()?.take(&dictionary.codes).ok()
    }

    fn eval_node(&mut self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let constant = |value: &Value| {
            self.budget
                .check_room(value.memory() * batch.len)
                .map(|()| Column::repeat(value, &expr.ty, batch.len))
        };
        Ok(match &expr.op {
            Op::Attribute(attribute) => batch.columns[self.place_of(attribute)?].clone(),
            Op::Input { ordinal, .. } => batch.columns[*ordinal].clone(),
            Op::Literal(value) => constant(value)?,
            Op::Planned(subquery) => constant(subquery.value.get().unwrap_or(&Value::Null))?,
            Op::Alias { .. } => self.eval(expr.child(), batch)?,
            Op::Cast(on_failure) => cast::column(
                &self.eval(expr.child(), batch)?,
                &expr.child().ty,
                &expr.ty,
                *on_failure,
            )?,
            Op::Arithmetic(operation) => operation.apply(
                &self.eval(&expr.args[0], batch)?,
                &self.eval(&expr.args[1], batch)?,
                expr,
            )?,
            Op::Compare(test) => self.compare(*test, &expr.args[0], &expr.args[1], batch)?,
            Op::And | Op::Or => self.and_or(expr, batch)?,
            Op::Not => {
                let column = self.eval(expr.child(), batch)?;
                booleans(!column.booleans().values(), column.nulls().cloned())
            }
            Op::IsNull => booleans(!&present(&self.eval(expr.child(), batch)?), None),
            Op::IsNotNull => booleans(present(&self.eval(expr.child(), batch)?), None),
            Op::In | Op::InSet => self.is_in(expr, batch)?,
            Op::Case | Op::If | Op::Coalesce => self.first_that_applies(expr, batch)?,
            Op::Call(function) => self.call(function, expr, batch)?,
            Op::Rand => self.random_fractions(expr, batch.len)?,
            Op::PartitionId => constant(&Value::Int(self.partition as i64))?,
            Op::IncreasingId => self.increasing_ids(expr, batch.len),
            Op::Struct { .. } => {
                Column::of_fields(self.columns(&expr.args, batch)?, None, batch.len)
            }
            Op::Field(_) if let Some(value) = known_value(expr) => constant(value)?,
            Op::Field(place) => self.eval(expr.child(), batch)?.field(*place)?,
            Op::Udf(call) => {
                let arguments = Batch::new(self.columns(&expr.args, batch)?, batch.len);
                (call.udf.run)(arguments, expr.args.iter().map(|arg| arg.ty.clone()).collect())?
            }
            Op::Aggregate(_)
            | Op::Generator(_)
            | Op::Grouping
            | Op::Window(_)
            | Op::Subquery(..)
            | Op::Pruning(..) => {
                return Err(Error::unsupported(format_args!(
                    "`{expr:#}` at this place in a query"
                )));
            }
        })
    }

    fn place_of(&self, attribute: &Attribute) -> Result<usize> {
        self.input.iter().position(|column| column == attribute).ok_or_else(|| {
            Error::unsupported(format_args!(
                "reading `{}` at this place in a query",
                attribute.name
            ))
        })
    }

    fn compare(
        &mut self,
        test: Comparison,
        left: &Expr,
        right: &Expr,
        batch: &Batch,
    ) -> Result<Column> {
        let one_row = Batch::new(Vec::new(), 1);
        let is_one_value = known_value(right).is_some_and(|value| !value.is_null());
        let left = self.eval(left, batch)?;
        let right = self.eval(right, if is_one_value { &one_row } else { batch })?;
        Ok(predicates::compare(test, &left, &right))
    }

    fn random_fractions(&mut self, call: &Expr, rows: usize) -> Result<Column> {
        let seed = Self::constant(call.child())?.int().wrapping_add(self.partition as i64);
        let generator = self.generators.entry(address(call)).or_insert_with(|| XorShift::new(seed));
        Ok(Column::new(Float64Array::from_iter_values((0..rows).map(|_| generator.fraction()))))
    }

    fn increasing_ids(&mut self, call: &Expr, rows: usize) -> Column {
        /// The bits that count rows. The partition's number is above them.
        const ROW_BITS: u32 = 33;
        let next =
            self.counters.entry(address(call)).or_insert((self.partition as i64) << ROW_BITS);
        let first = *next;
        *next += rows as i64;
        Column::ints((first..*next).collect())
    }

    /// A column that is right where `wanted` is set. Other rows must not fail, nor use up random
    /// numbers.
    fn eval_where(&mut self, expr: &Expr, batch: &Batch, wanted: &BooleanBuffer) -> Result<Column> {
        if expr.deterministic
            && !self.is_narrowed
            && let Ok(column) = self.eval(expr, batch)
        {
            return Ok(column);
        }
        let rows = self.narrow(expr, batch, wanted)?;
        let was_narrowed = std::mem::replace(&mut self.is_narrowed, true);
        let narrowed = self.eval(expr, &rows);
        let mut places = 0..;
        self.is_narrowed = was_narrowed;
        narrowed?.take(
            &wanted
                .iter()
                .map(|wanted| if wanted { places.next() } else { None })
                .collect::<UInt32Array>(),
        )
    }

    fn and_or(&mut self, expr: &Expr, batch: &Batch) -> Result<Column> {
        // One false settles an AND, and one true an OR.
        type Rows = fn(&Column) -> BooleanBuffer;
        let (settles, yields): (Rows, Rows) =
            if expr.op == Op::And { (falses, trues) } else { (trues, falses) };
        let left = self.eval(&expr.args[0], batch)?;
        let right = self.eval_where(&expr.args[1], batch, &!&settles(&left))?;
        let settled = &settles(&left) | &settles(&right);
        let yielded = &yields(&left) & &yields(&right);
        let known = &settled | &yielded;
        Ok(booleans(if expr.op == Op::And { yielded } else { settled }, Some(known.into())))
    }

    fn is_in(&mut self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let values = self.eval(expr.child(), batch)?;
        let literals: Vec<_> = expr.args[1..].iter().filter_map(Expr::as_literal).collect();
        let others =
            self.columns(expr.args[1..].iter().filter(|arg| arg.as_literal().is_none()), batch)?;
        Ok(predicates::is_in(&values, &literals, &others))
    }

    /// CASE, IF and COALESCE: each row takes the first branch that applies, and later ones are not
    /// evaluated for it.
    fn first_that_applies(&mut self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let mut result = Column::repeat(&Value::Null, &expr.ty, batch.len);
        let mut open = BooleanBuffer::new_set(batch.len);
        for branch in expr.args.chunks(if expr.op == Op::Coalesce { 1 } else { 2 }) {
            let mut taken = match branch {
                [condition, _] => &open & &trues(&self.eval_where(condition, batch, &open)?),
                _ => open.clone(),
            };
            if taken.count_set_bits() == 0 {
                continue;
            }
            let value = self.eval_where(&branch[branch.len() - 1], batch, &taken)?;
            if expr.op == Op::Coalesce {
                taken = &taken & &present(&value);
            }
            open = &open & &!&taken;
            result = value.or_else(&taken.into(), &result)?;
        }
        Ok(result)
    }

    fn call(&mut self, function: &Function, expr: &Expr, batch: &Batch) -> Result<Column> {
        let varying = expr.args.iter().filter(|arg| known_value(arg).is_none());
        let mut columns = self.columns(varying, batch)?.into_iter().map(Operand::Column);
        let operand =
            |arg| known_value(arg).cloned().map(Operand::Constant).or_else(|| columns.next());
        let all = expr.args.iter().filter_map(operand).collect();
        function.apply(&Operands { all, rows: batch.len, expr, budget: &self.budget })
    }
}

/// Tells two equal calls apart, since each has a state of its own.
fn address(call: &Expr) -> usize {
    std::ptr::from_ref::<super::Node>(call) as usize
}

/// The value of a literal, or of a subquery that has run.
fn known_value(expr: &Expr) -> Option<&Value> {
    match &expr.op {
        Op::Planned(subquery) => subquery.value.get(),
        Op::Field(place) if !expr.child().ty.fields().is_empty() => {
            known_value(expr.child())?.list().get(*place)
        }
        _ => expr.as_literal(),
    }
}
