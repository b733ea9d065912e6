//! An aggregate runs in two halves: each partition reduces its own rows, and the partial results
//! are merged.

use super::{Exec, Op};
use crate::data::DataType;
use crate::plan::Tree;
use crate::plan::expr::{self, Attribute, Expr, ExprSet};
use crate::plan::functions::Aggregate;
use crate::plan::optimizer::normalize_float;

/// Which of Spark's three aggregate operators is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Hash,
    /// For buffers that grow, such as `collect_list`'s.
    ObjectHash,
    /// For buffers of text, and for input that is sorted already.
    Sort,
}

/// Whether a function reads rows or partial results, and which of them it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AggregateMode {
    Partial,
    PartialMerge,
    Final,
    Complete,
}

impl AggregateMode {
    /// Whether it is given rows, rather than buffers.
    pub fn reads_rows(self) -> bool {
        matches!(self, Self::Partial | Self::Complete)
    }

    /// Whether it gives values, rather than buffers.
    pub fn finishes(self) -> bool {
        matches!(self, Self::Final | Self::Complete)
    }
}

/// One aggregate function in one operator, with the columns of its running state.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub aggregate: Aggregate,
    pub args: Vec<Expr>,
    pub mode: AggregateMode,
    /// The state as it crosses from one half to the other.
    pub buffer: Vec<Attribute>,
    pub result: Attribute,
}

impl Call {
    /// A call that does both halves at once.
    pub fn whole(aggregate: Aggregate, args: &[Expr]) -> Self {
        let expr = aggregate.call(args.to_vec());
        let result = Attribute::new(
            &expr.to_string().replace("distinct ", ""),
            expr.ty.clone(),
            expr.nullable,
        );
        Self {
            aggregate,
            args: args.to_vec(),
            mode: AggregateMode::Complete,
            buffer: aggregate.function.buffer(args),
            result,
        }
    }
}

/// One half of an aggregate, or both.
#[derive(Clone, Debug, PartialEq)]
pub struct Aggregation {
    pub algorithm: Algorithm,
    pub keys: Vec<Expr>,
    pub calls: Vec<Call>,
    /// Computed from `grouped_columns`.
    pub results: Vec<Expr>,
    /// Whether all rows of a group must be in one partition.
    pub needs_whole_groups: bool,
}

impl Aggregation {
    /// One row for each group: its keys, then each call's value or buffer.
    pub fn grouped_columns(&self) -> Vec<Attribute> {
        let of_call = |call: &Call| {
            if call.mode.finishes() { vec![call.result.clone()] } else { call.buffer.clone() }
        };
        self.keys.iter().map(Expr::output).chain(self.calls.iter().flat_map(of_call)).collect()
    }

    pub fn has_fixed_width_buffers(&self) -> bool {
        self.calls
            .iter()
            .flat_map(|call| &call.buffer)
            .all(|slot| slot.ty != DataType::String && !slot.ty.is_nested())
    }
}

fn step(
    input: &Exec,
    keys: &[Expr],
    calls: Vec<Call>,
    needs_whole_groups: bool,
    results: Option<Vec<Expr>>,
) -> Exec {
    let mut step = Aggregation {
        algorithm: Algorithm::Hash,
        keys: keys.to_vec(),
        calls,
        results: Vec::new(),
        needs_whole_groups,
    };
    if !step.has_fixed_width_buffers() {
        step.algorithm = if step.calls.iter().any(|call| call.aggregate.function.collects()) {
            Algorithm::ObjectHash
        } else {
            Algorithm::Sort
        };
    }
    step.results = results.unwrap_or_else(|| expr::exprs(&step.grouped_columns()));
    input.under(Op::Aggregate(step))
}

/// A key as a named column, with floats normalised.
fn named_key(key: &Expr) -> Expr {
    match (normalize_float(key), key.as_attribute()) {
        (same, Some(_)) if same.is(key) => same,
        (normalized, Some(column)) => normalized.alias_as(column.id, &column.name),
        (computed, None) => computed.alias(&key.to_string()),
    }
}

pub(super) fn plan_aggregate(keys: &[Expr], results: &[Expr], input: &Exec) -> Exec {
    let found: ExprSet =
        results.iter().flat_map(Tree::walk).filter(|expr| expr.is_aggregate()).cloned().collect();
    let call = |expr: &Expr| {
        let expr::Op::Aggregate(aggregate) = expr.op else { return None };
        Some(Call { mode: AggregateMode::Partial, ..Call::whole(aggregate, &expr.args) })
    };
    let calls: Vec<_> = found.iter().filter_map(call).collect();
    let named: Vec<_> = keys.iter().map(named_key).collect();
    let columns = |named: &[Expr]| named.iter().map(|key| key.output().expr()).collect::<Vec<_>>();
    let grouped = columns(&named);
    let mut finished =
        |expr: &Expr| match found.iter().position(|call| call == expr || call.same(expr)) {
            Some(index) => Some(calls[index].result.expr()),
            None => keys
                .iter()
                .position(|key| key.same(expr) && !key.is_foldable())
                .map(|index| grouped[index].clone()),
        };
    let results = Some(results.iter().map(|result| result.substitute(&mut finished)).collect());
    let in_mode = |calls: &[Call], mode| {
        calls.iter().map(|call| Call { mode, ..call.clone() }).collect::<Vec<_>>()
    };
    let (distinct, regular): (Vec<_>, Vec<_>) =
        calls.iter().cloned().partition(|call| call.aggregate.distinct);
    let Some(first) = distinct.first() else {
        return step(
            &step(input, &named, regular.clone(), false, None),
            &grouped,
            in_mode(&regular, AggregateMode::Final),
            true,
            results,
        );
    };
    // DISTINCT is done by grouping on its argument as well, and only then on the keys alone.
    let arguments: Vec<_> = first.args.iter().map(named_key).collect();
    let both = [&named[..], &arguments].concat();
    let deduplicated = step(
        &step(input, &both, regular.clone(), false, None),
        &columns(&both),
        in_mode(&regular, AggregateMode::PartialMerge),
        true,
        None,
    );
    let counted: Vec<_> =
        distinct.iter().map(|call| Call { args: columns(&arguments), ..call.clone() }).collect();
    let partial = step(
        &deduplicated,
        &grouped,
        [in_mode(&regular, AggregateMode::PartialMerge), counted].concat(),
        false,
        None,
    );
    step(
        &partial,
        &grouped,
        in_mode(&[regular, distinct].concat(), AggregateMode::Final),
        true,
        results,
    )
}

/// `CombineAdjacentAggregation`: with no shuffle between them, the two halves are one operator.
pub(super) fn combine_adjacent_aggregation(exec: &Exec) -> Option<Exec> {
    let (Op::Aggregate(upper), Op::Aggregate(lower)) = (&exec.op, &exec.children.first()?.op)
    else {
        return None;
    };
    let are_halves =
        upper.needs_whole_groups && !lower.needs_whole_groups && upper.algorithm == lower.algorithm;
    let all =
        |aggregation: &Aggregation, mode| aggregation.calls.iter().all(|call| call.mode == mode);
    if !are_halves || !all(upper, AggregateMode::Final) || !all(lower, AggregateMode::Partial) {
        return None;
    }
    let calls = lower
        .calls
        .iter()
        .map(|call| Call { mode: AggregateMode::Complete, ..call.clone() })
        .collect();
    let whole = Aggregation { keys: lower.keys.clone(), calls, ..upper.clone() };
    Some(exec.with_op(Op::Aggregate(whole)).with_child(exec.child().child().clone()))
}

/// `ReplaceHashWithSortAgg`: input that is sorted by the keys needs no hash table.
pub(super) fn replace_hash_with_sort_agg(exec: &Exec) -> Option<Exec> {
    let Op::Aggregate(aggregation) = &exec.op else { return None };
    (!aggregation.keys.is_empty()
        && exec.child().is_sorted_by(&expr::SortOrder::ascending(&aggregation.keys)))
    .then(|| {
        exec.with_op(Op::Aggregate(Aggregation {
            algorithm: Algorithm::Sort,
            ..aggregation.clone()
        }))
    })
}
