//! Rules that turn subqueries into joins.

use super::split;
use crate::data::DataType;
use crate::plan::Tree;
use crate::plan::analysis::value_on_no_rows;
use crate::plan::expr::{self, Attribute, Expr, MatchingRows, SubqueryKind, SubqueryParts};
use crate::plan::functions::AggregateFunction;
use crate::plan::logical::{Join, JoinType, Op, Plan};

/// An EXISTS that does not mention the outer row is asked once.
pub(super) fn rewrite_non_correlated_exists(expr: &Expr) -> Option<Expr> {
    let expr::Op::Subquery(SubqueryKind::Exists, plan, _) = &expr.op else { return None };
    let first_row = || {
        let input = if plan.as_project().is_some() { plan.child() } else { plan };
        input.project(vec![Expr::int(1).alias("col")]).limit(1)
    };
    expr.args.is_empty().then(|| Expr::scalar_subquery(&first_row()).is_not_null())
}

/// `NULL IN (…)` is NULL, unless the subquery has no rows.
pub(super) fn null_in_subquery(expr: &Expr) -> Option<Expr> {
    let subquery = expr
        .as_subquery()
        .filter(|subquery| matches!(subquery.values, [only] if only.is_null_literal()))?;
    let op =
        expr::Op::Subquery(SubqueryKind::Exists, subquery.plan.clone(), subquery.notes.clone());
    let has_rows = Expr::new(op, expr.args[1..].to_vec(), DataType::Boolean);
    Some(has_rows.if_else(&Expr::null(&DataType::Boolean), &Expr::bool(false)))
}

/// Joins `table` as the subquery that it came from asks.
fn join_to(
    input: &Plan,
    table: &Plan,
    kind: JoinType,
    condition: Option<Expr>,
    subquery: &SubqueryParts,
) -> Plan {
    let table = table.with_domains_from(input, &subquery.notes.outer, subquery.outer);
    let join = Join { kind, condition, hints: [None, subquery.notes.hint] };
    Plan::new(Op::Join(join), vec![input.clone(), table])
}

fn as_test(expr: &Expr) -> Option<SubqueryParts<'_>> {
    expr.as_subquery()
        .filter(|subquery| matches!(subquery.kind, SubqueryKind::Exists | SubqueryKind::In(_)))
}

fn has_test(expr: &Expr) -> bool {
    expr.walk().any(|part| as_test(part).is_some())
}

/// Joins the table that an EXISTS or an IN looks in. `test` may have a NOT around it.
fn join_test(input: &Plan, test: &Expr, kind: impl FnOnce(bool) -> JoinType) -> Option<Plan> {
    let is_negated = test.op == expr::Op::Not;
    let subquery = as_test(if is_negated { test.child() } else { test })?;
    // NOT IN fails on a partner that is equal, and on one that might be: a NULL on either side.
    let matches = |(value, column): (&Expr, &Attribute)| match value.equals(&column.expr()) {
        equal if is_negated => equal.or(&equal.is_null()),
        equal => equal,
    };
    let values = subquery.values.iter().zip(&subquery.plan.output).map(matches);
    let condition = Expr::all(values.chain(subquery.conditions.iter().cloned()));
    Some(join_to(input, subquery.plan, kind(is_negated), condition, &subquery))
}

/// EXISTS and IN become semi joins, and their negations anti joins. Anywhere else they become
/// existence joins.
pub(super) fn rewrite_predicate_subquery(plan: &Plan) -> Option<Plan> {
    if !plan.op.exprs().into_iter().any(has_test) {
        return None;
    }
    if let Some(split) =
        super::aggregates::finish_in_projection(plan, |part| as_test(part).is_some())
    {
        return rewrite_predicate_subquery(&split);
    }
    let Op::Filter(condition) = &plan.op else {
        let mut inputs = plan.children.clone();
        let op = plan.op.map_exprs(|expr| match plan.as_join() {
            // In a join's condition Spark does not look for a NOT, so NOT IN is blind to NULLs.
            Some(_) => expr.substitute(&mut asked_once).substitute(&mut |part| {
                as_test(part).map(|_| with_existence_joins(part, &mut inputs))
            }),
            None => with_existence_joins(expr, &mut inputs),
        });
        let rewritten = plan.rebuilt(op, inputs.iter().map(|input| input.at(plan.span)).collect());
        return Some(with_output_of(plan, rewritten));
    };
    let (tests, plain) = split(condition.conjuncts(), has_test);
    let join = |input: Plan, test: &Expr| {
        let kind = |is_negated| if is_negated { JoinType::LeftAnti } else { JoinType::LeftSemi };
        join_test(&input, test, kind).unwrap_or_else(|| {
            let mut marked = [input.clone()];
            let test = with_existence_joins(test, &mut marked);
            marked[0].filter([test]).select(&input.output)
        })
    };
    Some(tests.iter().fold(plan.child().filter(plain), join).at(plan.span))
}

/// An IN that reads neither side of its join is asked once. Unlike an existence join, it can be
/// NULL.
fn asked_once(test: &Expr) -> Option<Expr> {
    let subquery = as_test(test)
        .filter(|subquery| !subquery.values.is_empty() && test.references().is_empty())?;
    let pairs = subquery.values.iter().zip(&subquery.plan.output);
    let is_equal = Expr::all(pairs.map(|(value, column)| value.equals(&column.expr())))?;
    let any = |test: Expr| {
        let results = vec![AggregateFunction::Max.call(vec![test]).alias("any")];
        Expr::optimized_subquery(&subquery.plan.under(Op::Aggregate { keys: Vec::new(), results }))
    };
    let unless_equal =
        any(is_equal.is_null()).if_else(&Expr::null(&DataType::Boolean), &Expr::bool(false));
    Some(any(is_equal).if_else(&Expr::bool(true), &unless_equal))
}

fn with_output_of(original: &Plan, rewritten: Plan) -> Plan {
    if rewritten.output == original.output {
        rewritten
    } else {
        rewritten.select(&original.output).at(original.span)
    }
}

/// Each test is joined to the one of `inputs` that it reads, and becomes a column of that.
fn with_existence_joins(expr: &Expr, inputs: &mut [Plan]) -> Expr {
    expr.substitute(&mut |part| {
        let is_negated = part.op == expr::Op::Not;
        as_test(if is_negated { part.child() } else { part })?;
        let input = inputs.iter_mut().find(|input| part.reads_only(&input.output))?;
        let exists = Attribute::new("exists", DataType::Boolean, false);
        *input = join_test(input, part, |_| JoinType::Existence(exists.clone()))?;
        Some(if is_negated { exists.expr().not() } else { exists.expr() })
    })
}

/// A subquery that gives a value for each outer row becomes a left join.
pub(super) fn rewrite_correlated_scalar_subquery(plan: &Plan) -> Option<Plan> {
    let [child] = &plan.children[..] else { return None };
    let mut input = child.clone();
    let mut joined = |expr: &Expr| {
        let subquery =
            expr.as_subquery().filter(|subquery| subquery.kind == SubqueryKind::Scalar)?;
        let table = subquery.plan;
        let condition = Some(Expr::all(subquery.conditions.to_vec())?);
        let value = table.output[0].with_nullable(true).expr();
        let matches = subquery.notes.matches;
        let is_total = matches == MatchingRows::Total && matches!(table.op, Op::Aggregate { .. });
        let Some(default) =
            is_total.then(|| value_on_no_rows(table)).filter(|default| !default.is_null_literal())
        else {
            let kind = if matches == MatchingRows::Unknown {
                JoinType::LeftSingle
            } else {
                JoinType::LeftOuter
            };
            input = join_to(&input, table, kind, condition, &subquery);
            return Some(value);
        };
        // A count over no rows is 0, where the join would leave NULL, so a marker tells the two
        // apart.
        let marker = Expr::bool(true).alias("alwaysTrue");
        let marked = table.project([expr::exprs(&table.output), vec![marker.clone()]].concat());
        input = join_to(&input, &marked, JoinType::LeftOuter, condition, &subquery);
        Some(marker.output().with_nullable(true).expr().is_null().if_else(&default, &value))
    };
    let op = plan.op.map_exprs(|expr| expr.substitute(&mut joined));
    (!input.is(child)).then(|| with_output_of(plan, plan.rebuilt(op, vec![input.at(plan.span)])))
}
