//! Rules that merge windows, reorder them, and drop rows before they are ranked.

use crate::plan::Tree;
use crate::plan::expr::{self, ColumnSet, Comparison, Expr, Over, WindowFrame, WindowFunction};
use crate::plan::logical::{GroupLimit, Op, Plan};

/// Spark's `spark.sql.optimizer.windowGroupLimitThreshold`.
const LARGEST_GROUP_LIMIT: i64 = 1000;

fn as_window(plan: &Plan) -> Option<(&[Expr], &Over)> {
    if let Op::Window { calls, over } = &plan.op { Some((calls, over)) } else { None }
}

/// The window under `plan`, perhaps with a projection between them, if `plan` reads nothing that
/// either of those computes.
fn independent_window_below(plan: &Plan) -> Option<&Plan> {
    as_window(plan)?;
    let child = plan.child();
    let lower = if child.as_project().is_some() { child.child() } else { child };
    as_window(lower)?;
    plan.references().within(&lower.child().output).then_some(lower)
}

/// `both` gives the columns of the two windows. This puts back what `upper` gave.
fn in_place_of(upper: &Plan, both: &Plan) -> Plan {
    let added = expr::exprs(&upper.output[upper.child().output.len()..]);
    match upper.child().as_project() {
        Some(list) => both.project([list, &added].concat()),
        None => both.select(&upper.output),
    }
    .at(upper.span)
}

/// Two windows over the same groups in the same order are one operator.
pub(super) fn collapse_window(plan: &Plan) -> Option<Plan> {
    let lower = independent_window_below(plan)?;
    let (calls, over) = as_window(plan)?;
    let (lower_calls, lower_over) = as_window(lower)?;
    let both =
        || lower.with_op(Op::Window { calls: [lower_calls, calls].concat(), over: over.clone() });
    (over == lower_over).then(|| in_place_of(plan, &both()))
}

/// The window with fewer partition keys goes first, since its shuffle serves the other too.
pub(super) fn transpose_window(plan: &Plan) -> Option<Plan> {
    let lower = independent_window_below(plan)?;
    let keys = &as_window(plan)?.1.partition;
    let lower_keys = &as_window(lower)?.1.partition;
    let is_coarser = keys.len() < lower_keys.len()
        && keys.iter().all(|key| lower_keys.iter().any(|other| other.same(key)));
    (is_coarser && plan.is_deterministic() && lower.is_deterministic())
        .then(|| in_place_of(plan, &lower.with_child(plan.with_child(lower.child().clone()))))
}

/// `PARTITION BY 1` makes one group, as no partition does.
pub(super) fn eliminate_window_partitions(plan: &Plan) -> Option<Plan> {
    let (calls, over) =
        as_window(plan).filter(|(_, over)| over.partition.iter().any(Expr::is_foldable))?;
    let partition = over.partition.iter().filter(|key| !key.is_foldable()).cloned().collect();
    Some(plan.with_op(Op::window(calls, Over { partition, order: over.order.clone() })))
}

/// Whether a filter or a semi join keeps or drops whole groups, so that it may run before `window`.
pub(super) fn keeps_whole_groups(window: &Plan, read: &ColumnSet) -> bool {
    as_window(window).is_some_and(|(_, over)| {
        let keys: Option<Vec<_>> =
            over.partition.iter().map(|key| key.as_attribute().cloned()).collect();
        keys.is_some_and(|keys| read.within(&keys))
    })
}

/// Whether a row's value depends only on the rows before it.
fn looks_only_back(call: &Expr) -> bool {
    call.child().as_window().is_some_and(|window| {
        window.frame == WindowFrame::ROWS_SO_FAR
            && !matches!(window.function, WindowFunction::PercentRank | WindowFunction::Ntile)
    })
}

/// The highest rank that passes `test`, if that is a test of `rank` against a number.
fn highest_rank(test: &Expr, rank: &Expr) -> Option<i64> {
    let (expr::Op::Compare(comparison), [left, right]) = (&test.op, &test.args[..]) else {
        return None;
    };
    let (comparison, bound) = match (left == rank, right == rank) {
        (true, _) => (*comparison, right),
        (_, true) => (comparison.flipped(), left),
        _ => return None,
    };
    let bound = bound.as_literal().filter(|bound| !bound.is_null())?.int();
    match comparison {
        Comparison::Equal | Comparison::LessOrEqual => Some(bound),
        Comparison::Less => Some(bound - 1),
        _ => None,
    }
}

/// Under a filter such as `rank <= 3`, each task keeps only its best rows of each group, so that
/// few are shuffled.
pub(super) fn infer_window_group_limit(plan: &Plan) -> Option<Plan> {
    let tests = plan.as_filter()?.conjuncts();
    let window = plan.child();
    let (calls, over) = as_window(window)?;
    if over.order.is_empty()
        || !calls.iter().all(looks_only_back)
        || matches!(window.child().op, Op::GroupLimit(_))
    {
        return None;
    }
    let limit_of = |call: &Expr| {
        let ranking = call.child().as_window()?.function;
        let limit =
            tests.iter().filter_map(|test| highest_rank(test, &call.output().expr())).min()?;
        ranking.counts_rows().then_some((limit, ranking))
    };
    let (limit, ranking) = calls
        .iter()
        .filter_map(limit_of)
        .min_by_key(|(limit, ranking)| (*ranking != WindowFunction::RowNumber, *limit))?;
    if limit > LARGEST_GROUP_LIMIT || window.max_rows().is_some_and(|rows| rows as i64 <= limit) {
        return None;
    }
    let Some(limit) = usize::try_from(limit).ok().filter(|limit| *limit > 0) else {
        return Some(plan.emptied());
    };
    let limited = if ranking == WindowFunction::RowNumber && over.partition.is_empty() {
        window.limit(limit)
    } else {
        window.with_child(
            window
                .child()
                .under(Op::GroupLimit(GroupLimit { over: over.clone(), ranking, limit }))
                .at(window.span),
        )
    };
    Some(plan.with_child(limited.at(plan.span)))
}

/// The first rows of a ranking of the whole table need only the first rows of that table.
pub(super) fn limit_push_down_through_window(plan: &Plan) -> Option<Plan> {
    let Op::LocalLimit(limit) = plan.op else { return None };
    let child = plan.child();
    let window = if child.as_project().is_some() { child.child() } else { child };
    let (calls, over) = as_window(window)
        .filter(|(_, over)| over.partition.is_empty() && !over.order.is_empty())?;
    let is_ranking =
        |call: &Expr| call.child().as_window().is_some_and(|window| window.function.counts_rows());
    if !calls.iter().all(is_ranking) || window.max_rows().is_some_and(|rows| rows <= limit as u64) {
        return None;
    }
    let first_rows =
        window.child().under(Op::Sort { order: over.order.clone(), global: true }).limit(limit);
    let limited = window.with_child(first_rows.at(window.span));
    Some(if window.is(child) { limited } else { child.with_child(limited) })
}
