//! Subqueries. The conditions that mention the outer row are pulled out here, as Spark's
//! `PullupCorrelatedPredicates` does, and later become the condition of a join.

use super::decorrelate::{Decorrelated, as_equality, decorrelate, outer_columns};
use super::{Analyzer, JoinOn, wider_type};
use crate::data::DataType;
use crate::error::{Error, Result};
use crate::plan::expr::{
    self, ColumnSet, Evaluator, Expr, MatchingRows, SubqueryKind, SubqueryNotes,
};
use crate::plan::logical::{JoinType, Op, Plan};
use crate::plan::{Settings, Tree};

pub(super) fn resolve(
    kind: SubqueryKind,
    mut values: Vec<Expr>,
    written: &Plan,
    settings: &Settings,
) -> Result<Expr> {
    let mut totals = Vec::new();
    let mut plan = without_outer_aggregates(written, &mut totals);
    check_column_count(kind, plan.output.len())?;
    if let SubqueryKind::In(_) = kind {
        plan = with_common_types(&mut values, &plan)?;
    }
    let outer = outer_columns(&plan);
    if kind == SubqueryKind::Scalar
        && !outer.is_empty()
        && let Some([value]) = one_row_list(&plan)
    {
        return Ok(value.unaliased().clone());
    }
    let is_plain_total = kind == SubqueryKind::Scalar && is_plain_total(&plan);
    let has_one_row = plan.max_rows().is_some_and(|rows| rows <= 1);
    let Decorrelated { plan: mut untied, conditions, .. } = decorrelate(&plan, !is_plain_total)?;
    let matches = if is_plain_total {
        MatchingRows::Total
    } else if has_one_row || is_grouped_by_ties(&untied, &conditions) {
        MatchingRows::AtMostOne
    } else {
        MatchingRows::Unknown
    };
    if kind == SubqueryKind::Exists && !conditions.is_empty() {
        untied = untied.select(&ColumnSet::used_by(&conditions).pick(&untied.output));
    }
    let ty =
        if kind == SubqueryKind::Scalar { plan.output[0].ty.clone() } else { DataType::Boolean };
    let ids = outer.iter().map(|column| column.id).collect();
    let notes = SubqueryNotes { matches, outer: ids, ..SubqueryNotes::plain(written) };
    if kind == SubqueryKind::Scalar
        && matches == MatchingRows::Unknown
        && !conditions.is_empty()
        && !settings.single_joins
    {
        let condition =
            "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.NON_CORRELATED_COLUMNS_IN_GROUP_BY";
        return Err(Error::analysis(
            condition,
            "This subquery may give several rows for one outer row",
        ));
    }
    let args = [values, conditions, expr::exprs(&outer)]
        .concat()
        .iter()
        .map(|arg| arg.inline(&totals))
        .collect();
    Ok(Expr::new(expr::Op::Subquery(kind, untied, notes), args, ty))
}

fn check_column_count(kind: SubqueryKind, columns: usize) -> Result<()> {
    match kind {
        SubqueryKind::Scalar if columns != 1 => Err(Error::analysis(
            "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
            "a subquery that is used as a value must select one column",
        )),
        SubqueryKind::In(values) if columns != values => Err(Error::analysis(
            "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH",
            format!("IN has {values} values on its left, and a subquery of {columns} columns"),
        )),
        _ => Ok(()),
    }
}

/// Casts each of an IN's `values`, and the subquery's column for it, to a type that holds both.
fn with_common_types(values: &mut [Expr], subquery: &Plan) -> Result<Plan> {
    let mut list = Vec::new();
    for (value, column) in values.iter_mut().zip(&subquery.output) {
        let Some(ty) = wider_type(&value.ty, &column.ty) else {
            let message =
                format!("IN cannot compare {} with {}", value.ty.quoted(), column.ty.quoted());
            return Err(Error::analysis(
                "DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH",
                message,
            ));
        };
        *value = value.cast(&ty);
        list.push(if column.ty == ty {
            column.expr()
        } else {
            column.expr().cast(&ty).alias(&column.name)
        });
    }
    Ok(subquery.project(list))
}

/// A subquery in HAVING may test an aggregate of the outer rows. Each becomes one more outer
/// column, which an entry of `totals` defines.
fn without_outer_aggregates(plan: &Plan, totals: &mut Vec<Expr>) -> Plan {
    plan.transform_up(&mut |node| {
        let condition = node.as_filter()?.substitute(&mut |part| {
            totals.push(part.is_aggregate().then(|| part.alias(&format!("{part:#}")))?);
            totals.last().map(|total| total.output().expr())
        });
        (Some(&condition) != node.as_filter()).then(|| node.with_op(Op::Filter(condition)))
    })
}

fn is_total(plan: &Plan) -> bool {
    matches!(&plan.op, Op::Aggregate { keys, .. } if keys.is_empty())
}

/// The first operator under any aliases, projections and filters.
fn under_rows(plan: &Plan) -> &Plan {
    match plan.op {
        Op::Alias(..) | Op::Project { .. } | Op::Filter(_) => under_rows(plan.child()),
        _ => plan,
    }
}

/// Whether it is one aggregate, whose value for no rows the outer query can fill in itself.
fn is_plain_total(plan: &Plan) -> bool {
    let counts = |node: &Plan| {
        is_total(node)
            && node.op.exprs().iter().any(|total| !on_no_rows(total.unaliased()).is_null_literal())
    };
    let aggregate = under_rows(plan);
    let reads_outer_above = plan
        .walk()
        .take_while(|node| !node.is(aggregate))
        .any(|node| !node.references().within(&node.input()));
    let gives_null = || !counts(aggregate) && value_on_no_rows(plan).is_null_literal();
    is_total(aggregate)
        && !reads_outer_above
        && !aggregate.child().walk().any(counts)
        && (aggregate.is(plan) || gives_null())
}

/// Whether it is an aggregate whose every key has one value for each outer row.
fn is_grouped_by_ties(plan: &Plan, conditions: &[Expr]) -> bool {
    let aggregate = under_rows(plan);
    let Op::Aggregate { keys, .. } = &aggregate.op else { return false };
    let input = &aggregate.child().output;
    let known = aggregate
        .child()
        .constraints()
        .iter()
        .filter(|test| test.args.iter().any(Expr::is_foldable));
    let fixed: Vec<_> =
        conditions.iter().chain(known).filter_map(|test| as_equality(test, input)).collect();
    keys.iter().all(|key| key.is_foldable() || fixed.iter().any(|(inner, _)| inner.same(key)))
}

/// The select list of a subquery that has no FROM clause.
fn one_row_list(plan: &Plan) -> Option<&[Expr]> {
    match &plan.op {
        Op::Alias(..) => one_row_list(plan.child()),
        Op::Project { list, .. }
            if plan.child().is_one_row() && !list.iter().any(Expr::has_subquery) =>
        {
            Some(list)
        }
        _ => None,
    }
}

/// The first column of a plan that ends in one aggregate, when that aggregate has no input.
pub(in crate::plan) fn value_on_no_rows(plan: &Plan) -> Expr {
    let mut value = plan.output[0].expr();
    for node in plan.walk() {
        if let Op::Project { list, .. } | Op::Aggregate { results: list, .. } = &node.op {
            value = value.inline(list);
        }
    }
    on_no_rows(&value)
}

/// A value that cannot be worked out, such as `1 / count(*)`, is left to fail if a row needs it.
pub(super) fn on_no_rows(total: &Expr) -> Expr {
    let value = total.substitute(&mut |part| match part.op {
        expr::Op::Aggregate(call) => {
            Some(Expr::literal(call.function.on_no_rows(), part.ty.clone()))
        }
        expr::Op::Attribute(_) => Some(Expr::null(&part.ty)),
        _ => None,
    });
    let known = value.is_foldable().then(|| Evaluator::constant(&value).ok()).flatten();
    known.map_or(value.clone(), |known| Expr::literal(known, value.ty.clone()))
}

impl Analyzer<'_> {
    /// `LATERAL`: a join whose right side may read the left row.
    pub fn lateral_join(
        self,
        left: &Plan,
        right: &dyn Fn(Analyzer) -> Result<Plan>,
        kind: JoinType,
        on: &JoinOn,
    ) -> Result<Plan> {
        let is_allowed = kind.is_inner() || kind == JoinType::LeftOuter;
        if !is_allowed || matches!(on, JoinOn::Using(_) | JoinOn::Natural) {
            let message = "A LATERAL join must be inner, left or cross, and cannot have USING";
            return Err(Error::spark("ParseException", "INVALID_LATERAL_JOIN_TYPE", message));
        }
        let right = right(Analyzer { outer: &left.output, ..self })?;
        let columns = kind.output(&left.output, &right.output);
        let condition = match on {
            JoinOn::Condition(term) => {
                let inputs = [left.clone(), right.clone()];
                Some(
                    self.input_scope(&inputs)
                        .condition(term, "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE")?,
                )
            }
            _ => None,
        };
        if condition.iter().any(|test| !test.deterministic) {
            return Err(Error::analysis(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.LATERAL_JOIN_CONDITION_NON_DETERMINISTIC",
                "A join condition cannot hold a random value",
            ));
        }
        let is_random = right.walk().any(|node| !node.is_deterministic());
        if is_random && left.max_rows().is_none_or(|rows| rows > 1) {
            return Err(Error::analysis(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.NON_DETERMINISTIC_LATERAL_SUBQUERIES",
                "A LATERAL subquery cannot hold a random value",
            ));
        }
        if let Some(joined) =
            on_each_row(&right, left, kind.is_inner()).filter(|_| condition.is_none())
        {
            return Ok(joined.select(&columns));
        }
        let outer = outer_columns(&right);
        let Decorrelated { plan, conditions, .. } = decorrelate(&right, true)?;
        let ids: Vec<_> = outer.iter().map(|column| column.id).collect();
        let right = plan.with_domains_from(left, &ids, &expr::exprs(&outer));
        let joined = left.join(&right, kind, Expr::all(condition.into_iter().chain(conditions)));
        Ok(joined.select(&columns))
    }
}

/// Spark's `OptimizeOneRowRelationSubquery`: a lateral subquery that reads no table needs no join.
fn on_each_row(right: &Plan, left: &Plan, may_drop_rows: bool) -> Option<Plan> {
    if right.is_one_row() {
        return Some(left.clone());
    }
    let input = on_each_row(right.children.first()?, left, may_drop_rows)?;
    match &right.op {
        Op::Alias(..) => Some(input),
        Op::Project { list, .. } => {
            Some(input.project([&expr::exprs(&left.output)[..], list].concat()))
        }
        Op::Generate { .. } if may_drop_rows => Some(right.with_child(input)),
        _ => None,
    }
}
