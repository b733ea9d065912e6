//! Rules about grouping and deduplicating.

use super::columns::merged;
use crate::data::{DataType, Value};
use crate::limits::PLAN_SIZE;
use crate::plan::Tree;
use crate::plan::expr::{self, Arithmetic, Attribute, Expr, ExprSet};
use crate::plan::functions::{Aggregate, AggregateFunction as F};
use crate::plan::logical::{Op, Plan};

pub(super) fn calls(results: &[Expr]) -> impl Iterator<Item = (Aggregate, &Expr)> {
    results.iter().flat_map(Tree::walk).filter_map(|expr| {
        if let expr::Op::Aggregate(call) = expr.op { Some((call, expr)) } else { None }
    })
}

/// Whether an aggregate gives the same answer if its input repeats rows.
pub(super) fn ignores_duplicates(plan: &Plan) -> bool {
    let Op::Aggregate { results, .. } = &plan.op else { return false };
    calls(results).all(|(call, _)| {
        call.distinct
            || matches!(
                call.function,
                F::Min | F::Max | F::First { .. } | F::Last { .. } | F::CollectSet
            )
    })
}

/// Rewrites the parts of `results` that are outside aggregate functions and equal to a key.
pub(super) fn replace_keys(results: &[Expr], pairs: &[(Expr, Expr)]) -> Vec<Expr> {
    let mut replace = |expr: &Expr| {
        if expr.is_aggregate() {
            Some(expr.clone())
        } else {
            pairs.iter().find(|(key, _)| key.same(expr)).map(|(_, column)| column.clone())
        }
    };
    let named = |result: &Expr| match (result.substitute(&mut replace), result.as_attribute()) {
        (replaced, Some(column)) if replaced != *result => {
            replaced.alias_as(column.id, &column.name)
        }
        (replaced, _) => replaced,
    };
    results.iter().map(named).collect()
}

/// Moves each result with a part that must wait for the totals into a projection above them.
pub(super) fn finish_in_projection(plan: &Plan, must_wait: impl Fn(&Expr) -> bool) -> Option<Plan> {
    fn has_outside_totals(expr: &Expr, test: &dyn Fn(&Expr) -> bool) -> bool {
        !expr.is_aggregate()
            && (test(expr) || expr.args.iter().any(|arg| has_outside_totals(arg, test)))
    }
    let Op::Aggregate { keys, results } = &plan.op else { return None };
    let waits = |result: &Expr| has_outside_totals(result, &must_wait);
    let mut computed: Vec<_> = results.iter().filter(|result| !waits(result)).cloned().collect();
    if computed.len() == results.len() {
        return None;
    }
    let mut column = |part: &Expr| {
        (part.is_aggregate() || keys.iter().any(|key| key.same(part))).then(|| {
            let entry =
                if part.as_attribute().is_some() { part.clone() } else { part.alias("agg") };
            computed.extend(Some(entry.clone()).filter(|entry| !computed.contains(entry)));
            entry.output().expr()
        })
    };
    let finished = |result: &Expr| {
        if waits(result) { result.substitute(&mut column) } else { result.output().expr() }
    };
    let list = results.iter().map(finished).collect();
    Some(
        plan.with_op(Op::Aggregate { keys: keys.clone(), results: computed })
            .project(list)
            .at(plan.span),
    )
}

/// A computed key is computed once, below the aggregate.
pub(super) fn pull_out_grouping_expressions(plan: &Plan) -> Option<Plan> {
    let Op::Aggregate { keys, results } = &plan.op else { return None };
    let computed: ExprSet =
        keys.iter().filter(|key| !key.args.is_empty() && !key.is_foldable()).cloned().collect();
    let aliases: Vec<_> = computed.iter().map(|key| key.alias("_groupingexpression")).collect();
    let pairs: Vec<_> =
        aliases.iter().map(|alias| (alias.child().clone(), alias.output().expr())).collect();
    let op =
        Op::Aggregate { keys: replace_keys(keys, &pairs), results: replace_keys(results, &pairs) };
    (!aliases.is_empty()).then(|| {
        plan.rebuilt(
            op,
            vec![plan.child().project([expr::exprs(&plan.child().output), aliases].concat())],
        )
    })
}

/// `dropDuplicates` groups by its keys and takes the first of each other column.
pub(super) fn replace_deduplicate_with_aggregate(plan: &Plan) -> Plan {
    plan.transform_up_with_new_output(&mut |node| {
        let Op::Deduplicate(keys) = &node.op else { return None };
        let result = |column: &Attribute| match column.expr() {
            key if keys.contains(&key) => key,
            other => F::First { ignore_nulls: false }.call(vec![other]).alias(&column.name),
        };
        let keys = if keys.is_empty() { vec![Expr::int(1)] } else { keys.clone() };
        Some(
            node.with_op(Op::Aggregate { keys, results: node.output.iter().map(result).collect() }),
        )
    })
}

/// `RemoveLiteralFromGroupExpressions` and `RemoveRepetitionFromGroupExpressions`.
pub(super) fn simplify_grouping(plan: &Plan) -> Option<Plan> {
    let Op::Aggregate { keys, results } = &plan.op else { return None };
    let mut kept =
        keys.iter().filter(|key| !key.is_foldable()).cloned().collect::<ExprSet>().to_vec();
    if kept.is_empty() && !keys.is_empty() {
        // With no key at all, an empty input would give one row instead of none.
        kept.push(Expr::int(0));
    }
    Some(plan.with_op(Op::Aggregate { keys: kept, results: results.clone() }))
}

pub(super) fn remove_redundant_aggregates(plan: &Plan) -> Option<Plan> {
    let Op::Aggregate { keys, results } = &plan.op else { return None };
    let child = plan.child();
    if let Op::Aggregate { keys: lower_keys, results: lower } = &child.op {
        let plain: Vec<_> = lower
            .iter()
            .filter(|entry| entry.deterministic && !entry.has_aggregate())
            .map(Expr::output)
            .collect();
        let is_small = keys.iter().chain(results).all(|entry| entry.inline(lower).size < PLAN_SIZE);
        if is_small
            && !lower_keys.is_empty()
            && ignores_duplicates(plan)
            && plan.references().within(&plain)
        {
            let op = Op::Aggregate {
                keys: keys.iter().map(|key| key.inline(lower)).collect(),
                results: merged(results, lower),
            };
            return Some(plan.rebuilt(op, child.children.clone()));
        }
    }
    (!keys.is_empty() && calls(results).next().is_none() && child.is_unique_by(keys))
        .then(|| plan.with_op(Op::project(results.clone())))
}

/// `EliminateDistinct`: DISTINCT does nothing to an argument that is already unique.
pub(super) fn eliminate_distinct(plan: &Plan) -> Option<Plan> {
    let Op::Aggregate { .. } = plan.op else { return None };
    let mut plain = |part: &Expr| {
        let expr::Op::Aggregate(call) = part.op else { return None };
        (call.distinct && plan.child().is_unique_by(&part.args))
            .then(|| part.with_op(expr::Op::Aggregate(Aggregate { distinct: false, ..call })))
    };
    Some(plan.map_exprs(|result| result.substitute(&mut plain)))
}

/// Short decimals are summed as longs.
pub(super) fn decimal_aggregates(plan: &Plan) -> Option<Plan> {
    let mut as_long = |expr: &Expr| {
        let expr::Op::Aggregate(Aggregate { function, .. }) = expr.op else { return None };
        let DataType::Decimal(precision, scale) = expr.child().ty else { return None };
        let mut args = expr.args.clone();
        args[0] = Expr::call("UnscaledValue", vec![args[0].clone()]);
        let on_digits = Expr::new(
            expr.op.clone(),
            args,
            if function == F::Sum { DataType::Long } else { DataType::Double },
        );
        match function {
            F::Sum if precision <= 8 => Some(Expr::call(
                "MakeDecimal",
                vec![on_digits, Expr::int(i64::from(precision) + 10), Expr::int(scale.into())],
            )),
            F::Avg if precision <= 11 => {
                let unit = Expr::literal(Value::Float(10f64.powi(scale.into())), DataType::Double);
                Some(
                    Expr::new(
                        expr::Op::Arithmetic(Arithmetic::Divide),
                        vec![on_digits, unit],
                        DataType::Double,
                    )
                    .cast(&expr.ty),
                )
            }
            _ => None,
        }
    };
    matches!(plan.op, Op::Aggregate { .. })
        .then(|| plan.map_exprs(|expr| expr.substitute(&mut as_long)))
}
