//! Spark's `DecorrelateInnerQuery`: takes the outer row out of a subquery, so that it can be
//! joined.
//!
//! A condition on the outer row moves up, and becomes the condition of that join. Through an
//! aggregate, a window or a limit, only `column = outer value` can move: the column becomes a key
//! of that operator. Any other condition stays where it is, and reads the outer values from a
//! `DomainJoin`, which pairs each row with every distinct outer value.

use indexmap::IndexMap;

use super::subquery::on_no_rows;
use crate::data::DataType;
use crate::error::{Error, Result};
use crate::plan::expr::{
    self, Attribute, ColumnSet, Comparison, Expr, Over, SortOrder, Window, WindowFrame,
    WindowFunction,
};
use crate::plan::logical::{DomainJoin, Join, JoinType, Op, Plan, Side};
use crate::plan::optimizer::boolean_simplification;
use crate::plan::{Id, Tree};

/// A part of a subquery that no longer mentions the outer row.
pub(super) struct Decorrelated {
    pub plan: Plan,
    /// What ties its rows to the outer row.
    pub conditions: Vec<Expr>,
    /// For an outer column, the column here that has the same value.
    stand_ins: IndexMap<Id, Attribute>,
}

impl Decorrelated {
    fn with_stand_ins(&self, expr: &Expr) -> Expr {
        expr.substitute(&mut |part| Some(self.stand_ins.get(&part.as_attribute()?.id)?.expr()))
    }

    /// `list`, and then the columns that it lacks and that the join or an operator above reads.
    fn widen(&self, list: &[Expr]) -> Vec<Expr> {
        let mut list: Vec<_> = list.iter().map(|entry| self.with_stand_ins(entry)).collect();
        for column in ColumnSet::used_by(&self.conditions).iter() {
            if self.plan.output.contains(column) && !list.contains(&column.expr()) {
                list.push(column.expr());
            }
        }
        list
    }

    fn under(self, plan: &Plan, op: Op) -> Self {
        Self { plan: plan.rebuilt(op, vec![self.plan.clone()]), ..self }
    }
}

/// Which conditions may move up through the operators above.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Movable {
    /// Under a union, whose branches must agree on their columns.
    Nothing,
    Equalities,
    All,
}

/// What the operators above ask of the one that is being visited.
#[derive(Clone)]
struct Above {
    /// The outer columns that they need a stand-in for.
    wanted: Vec<Attribute>,
    movable: Movable,
    /// Whether an aggregate with no keys must keep its row for an outer value that matches nothing.
    keeps_totals: bool,
}

impl Above {
    fn wanting(&self, more: &[Attribute]) -> Self {
        Self { wanted: [&self.wanted, more].concat(), ..self.clone() }
    }

    fn grouped(&self) -> Self {
        let movable = if self.movable == Movable::All { Movable::Equalities } else { self.movable };
        Self { movable, ..self.clone() }
    }
}

pub(super) fn decorrelate(subquery: &Plan, keeps_totals: bool) -> Result<Decorrelated> {
    // `(a = outer AND x) OR (a = outer AND y)` holds an equality that can move.
    let simplified = subquery.transform_up(&mut |node| {
        let is_tied =
            node.as_filter().is_some_and(|condition| !condition.reads_only(&node.input()));
        is_tied.then(|| {
            node.map_exprs(|condition| condition.transform_up(&mut boolean_simplification))
        })
    });
    visit(&simplified, &Above { wanted: Vec::new(), movable: Movable::All, keeps_totals })
}

/// The outer columns that `exprs` read, in an operator whose children give `input`.
fn outer_in<'a>(exprs: impl IntoIterator<Item = &'a Expr>, input: &[Attribute]) -> Vec<Attribute> {
    ColumnSet::used_by(exprs).iter().filter(|column| !input.contains(column)).cloned().collect()
}

/// The outer columns that any operator of `plan` reads.
pub(super) fn outer_columns(plan: &Plan) -> Vec<Attribute> {
    let read: Vec<_> =
        plan.walk().flat_map(|node| outer_in(node.op.exprs(), &node.input())).collect();
    ColumnSet::default().with(&read).iter().cloned().collect()
}

fn is_correlated(plan: &Plan) -> bool {
    plan.walk().any(|node| !node.references().within(&node.input()))
}

fn not_allowed(place: &str) -> Error {
    Error::analysis(
        "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_REFERENCE",
        format!("A subquery cannot read the outer row in {place}"),
    )
    .help("write the subquery as a join")
}

fn visit(plan: &Plan, above: &Above) -> Result<Decorrelated> {
    if !is_correlated(plan) {
        return Ok(with_domain(plan, &above.wanted));
    }
    let read_here = outer_in(plan.op.exprs(), &plan.input());
    match &plan.op {
        Op::Filter(condition) => visit_filter(plan, condition, above),
        Op::Join(join) => visit_join(plan, join, above),
        Op::Project { list, .. } => {
            let below = visit(plan.child(), &above.wanting(&read_here))?;
            let op = Op::project(below.widen(list));
            Ok(below.under(plan, op))
        }
        Op::Generate { .. } => {
            let below = visit(plan.child(), &above.wanting(&read_here))?;
            let op = plan.op.map_exprs(|generator| below.with_stand_ins(generator));
            Ok(below.under(plan, op))
        }
        Op::Aggregate { results, .. }
            if results.iter().flat_map(Tree::walk).any(|part| {
                part.is_aggregate()
                    && part.references().overlaps(&read_here)
                    && part.references().overlaps(&plan.input())
            }) =>
        {
            let condition = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES";
            Err(Error::analysis(
                condition,
                "An aggregate cannot read both the outer row and the subquery's rows",
            ))
        }
        _ if !read_here.is_empty() => Err(not_allowed("an aggregate, a window or a sort")),
        Op::Aggregate { keys, results } => {
            let below = visit(plan.child(), &above.grouped())?;
            let op = Op::Aggregate { keys: below.widen(keys), results: below.widen(results) };
            let grouped = below.under(plan, op);
            Ok(if keys.is_empty() && above.keeps_totals {
                keep_total(grouped, results)
            } else {
                grouped
            })
        }
        Op::Distinct => Ok(visit(plan.child(), &above.grouped())?.under(plan, Op::Distinct)),
        Op::Window { calls, over } => {
            let below = visit(plan.child(), &above.grouped())?;
            let over = Over { partition: below.widen(&over.partition), order: over.order.clone() };
            let op = Op::window(calls, over);
            Ok(below.under(plan, op))
        }
        Op::GlobalLimit(rows) => visit_limit(plan.child().child(), Some(*rows), above),
        Op::Offset(_) => visit_limit(plan, None, above),
        Op::Union | Op::Intersect | Op::Except => visit_set_operation(plan, above),
        Op::Alias(..)
        | Op::Hint(_)
        | Op::Sort { .. }
        | Op::Repartition { .. }
        | Op::RepartitionBy { .. } => Ok(visit(plan.child(), above)?.under(plan, plan.op.clone())),
        _ => Err(not_allowed("the input of this operator")),
    }
}

/// A new stand-in for each of `outer`, and the conditions that tie them to it.
fn new_stand_ins(plan: &Plan, outer: &[Attribute]) -> Decorrelated {
    let mut result =
        Decorrelated { plan: plan.clone(), conditions: Vec::new(), stand_ins: IndexMap::new() };
    for column in ColumnSet::default().with(outer).iter() {
        let stand_in = column.renewed();
        result.conditions.push(stand_in.expr().compare(Comparison::NullSafeEqual, &column.expr()));
        result.stand_ins.insert(column.id, stand_in);
    }
    result
}

fn domain_join(of: &Decorrelated, condition: Option<Expr>) -> Op {
    Op::DomainJoin(DomainJoin { stand_ins: of.stand_ins.clone().into_iter().collect(), condition })
}

fn with_domain(plan: &Plan, wanted: &[Attribute]) -> Decorrelated {
    let mut result = new_stand_ins(plan, wanted);
    if !wanted.is_empty() {
        result.plan = plan.under(domain_join(&result, None)).at(plan.span);
    }
    result
}

/// Spark's fix for the "COUNT bug". An aggregate with no keys gives a row even for no input, and
/// one that has been given keys does not. A left join from the outer values brings that row back.
fn keep_total(grouped: Decorrelated, totals: &[Expr]) -> Decorrelated {
    let Op::Aggregate { keys, results } = &grouped.plan.op else { return grouped };
    let marker = Expr::bool(true).alias("alwaysTrue");
    let is_unmatched = marker.output().with_nullable(true).expr().is_null();
    let mut computed = results.clone();
    let mut list = Vec::new();
    for (total, entry) in totals.iter().zip(&mut computed) {
        let column = total.output();
        let default = on_no_rows(total.unaliased());
        if default.is_null_literal() {
            list.push(column.expr());
        } else {
            *entry = entry.alias(&column.name);
            list.push(
                is_unmatched
                    .if_else(&default, &entry.output().expr())
                    .alias_as(column.id, &column.name),
            );
        }
    }
    computed.push(marker);
    let mut result =
        new_stand_ins(&grouped.plan, &outer_in(&grouped.conditions, &grouped.plan.output));
    let condition = Expr::all(grouped.conditions.iter().map(|test| result.with_stand_ins(test)));
    list.extend(result.stand_ins.values().map(Attribute::expr));
    let aggregate = grouped.plan.with_op(Op::Aggregate { keys: keys.clone(), results: computed });
    result.plan = aggregate.under(domain_join(&result, condition)).project(list).at(aggregate.span);
    result
}

/// For `inner = value`, where the value reads only the outer row: those two sides.
pub(super) fn as_equality<'a>(
    condition: &'a Expr,
    input: &[Attribute],
) -> Option<(&'a Expr, &'a Expr)> {
    let (expr::Op::Compare(test), [left, right]) = (&condition.op, &condition.args[..]) else {
        return None;
    };
    let is_outer = |value: &Expr| test.is_equality() && !value.references().overlaps(input);
    [(left, right), (right, left)].into_iter().find(|(_, value)| is_outer(value))
}

/// Whether grouping by the column under `inner` is the same as grouping by `inner`.
fn can_be_key(inner: &Expr) -> bool {
    if !matches!(inner.op, expr::Op::Cast(_)) {
        return inner.as_attribute().is_some();
    }
    let Some(column) = inner.child().as_attribute() else { return false };
    // Spark takes a whole number to a decimal in two casts, and looks through only one.
    match (&column.ty, &inner.ty) {
        (from, to) if from.is_integral() && to.is_integral() => {
            to.default_size() >= from.default_size()
        }
        (from, to) if from.is_integral() => to.is_floating(),
        (DataType::Decimal(digits, scale), DataType::Decimal(to_digits, to_scale)) => {
            to_scale >= scale && to_digits - to_scale >= digits - scale
        }
        (DataType::Float, DataType::Double) | (DataType::Date, DataType::Timestamp) => true,
        _ => false,
    }
}

fn visit_filter(plan: &Plan, condition: &Expr, above: &Above) -> Result<Decorrelated> {
    let input = &plan.child().output;
    let (local, correlated): (Vec<_>, Vec<_>) =
        condition.conjuncts().into_iter().partition(|conjunct| conjunct.reads_only(input));
    let can_move = |test: &Expr| match above.movable {
        _ if test.has_subquery() => false,
        Movable::Nothing => false,
        Movable::Equalities => {
            !test.references().overlaps(input)
                || as_equality(test, input).is_some_and(|(inner, _)| can_be_key(inner))
        }
        Movable::All => true,
    };
    let (moved, staying): (Vec<_>, Vec<_>) = correlated.into_iter().partition(can_move);
    let mut equal_columns = IndexMap::new();
    for (inner, value) in moved.iter().filter_map(|test| as_equality(test, input)) {
        if let (Some(column), Some(outer)) = (inner.as_attribute(), value.as_attribute())
            && input.contains(column)
        {
            equal_columns.insert(outer.id, column.clone());
        }
    }
    let mut above = above.wanting(&outer_in(&staying, input));
    above.wanted.retain(|outer| !equal_columns.contains_key(&outer.id));
    let mut below = visit(plan.child(), &above)?;
    below.stand_ins.extend(equal_columns);
    let staying: Vec<_> = staying.iter().map(|test| below.with_stand_ins(test)).collect();
    below.plan = below.plan.filter([staying, local].concat()).at(plan.span);
    below.conditions.extend(moved);
    Ok(below)
}

fn visit_join(plan: &Plan, join: &Join, above: &Above) -> Result<Decorrelated> {
    let input = plan.input();
    let (mut conjuncts, correlated): (Vec<_>, Vec<_>) =
        join.conjuncts().into_iter().partition(|conjunct| conjunct.reads_only(&input));
    if join.kind.is_inner() && !correlated.is_empty() {
        return visit(&plan.with_op(join.with_condition(conjuncts)).filter(correlated), above);
    }
    let above = above.wanting(&outer_in(&correlated, &input));
    let is_optional = |side: Side| {
        join.kind.preserves(side.other()) || side == Side::Right && join.kind.only_tests_right()
    };
    let is_tied = |side: Side| is_correlated(&plan.children[side as usize]);
    if join.kind == JoinType::FullOuter
        || Side::BOTH.into_iter().any(|side| is_optional(side) && is_tied(side))
    {
        return Err(not_allowed("the optional side of an outer join"));
    }
    let mut joined = new_stand_ins(plan, &[]);
    let mut inputs = plan.children.clone();
    for side in Side::BOTH.into_iter().filter(|side| is_tied(*side) || is_optional(side.other())) {
        let below = visit(&inputs[side as usize], &above)?;
        for (outer, column) in below.stand_ins {
            // Both sides must mean the same outer row.
            if let Some(earlier) = joined.stand_ins.insert(outer, column.clone()) {
                conjuncts.push(earlier.expr().compare(Comparison::NullSafeEqual, &column.expr()));
            }
        }
        joined.conditions.extend(below.conditions);
        inputs[side as usize] = below.plan;
    }
    conjuncts.extend(correlated.iter().map(|test| joined.with_stand_ins(test)));
    joined.plan = plan.rebuilt(join.with_condition(conjuncts), inputs);
    Ok(joined)
}

/// A limit holds for each outer row, so it becomes a filter on `row_number`.
fn visit_limit(input: &Plan, limit: Option<usize>, above: &Above) -> Result<Decorrelated> {
    let (offset, input) =
        if let Op::Offset(rows) = input.op { (rows, input.child()) } else { (0, input) };
    let sort = if input.as_project().is_some() { input.child() } else { input };
    let (order, rows): (&[SortOrder], _) = match &sort.op {
        Op::Sort { order, .. } if outer_in(input.op.exprs(), &input.input()).is_empty() => {
            (order, sort.child())
        }
        _ => (&[], input),
    };
    let mut below = visit(rows, &above.grouped())?;
    let over = Over { partition: below.widen(&[]), order: order.to_vec() };
    if over.partition.is_empty() && !order.is_empty() && rows.max_rows().is_none_or(|most| most > 1)
    {
        return Err(Error::unsupported("ORDER BY with LIMIT in a subquery that compares none of its own columns with the outer row")
            .help("Spark 4.3.0 ignores the order there. Test the outer row outside the subquery"));
    }
    let number = Window::new(WindowFunction::RowNumber, WindowFrame::ROWS_SO_FAR)
        .call(&[], &over)
        .alias("rn");
    let compared =
        |test, count: usize| number.output().expr().compare(test, &Expr::int(count as i64));
    let first = (offset > 0).then(|| compared(Comparison::Greater, offset));
    let last = limit.map(|limit| compared(Comparison::LessOrEqual, offset + limit));
    let list = match input.as_project().filter(|_| !rows.is(input)) {
        Some(list) => below.widen(list),
        None => expr::exprs(&below.plan.output),
    };
    let numbered = below.plan.under(Op::Window { calls: vec![number.clone()], over });
    below.plan = numbered.filter(first.into_iter().chain(last)).project(list).at(input.span);
    Ok(below)
}

/// Every branch gets a stand-in for every outer column, so that the branches still line up.
fn visit_set_operation(plan: &Plan, above: &Above) -> Result<Decorrelated> {
    let above = Above { movable: Movable::Nothing, ..above.wanting(&outer_columns(plan)) };
    let outer = ColumnSet::default().with(&above.wanted);
    let mut result = new_stand_ins(plan, &[]);
    let mut branches = Vec::new();
    for branch in &plan.children {
        let below = visit(branch, &above)?;
        let stand_ins: Vec<_> =
            outer.iter().map(|column| below.stand_ins[&column.id].clone()).collect();
        branches.push(below.plan.select(&[&branch.output[..], &stand_ins].concat()));
        if branches.len() == 1 {
            for (column, stand_in) in outer.iter().zip(stand_ins) {
                result
                    .conditions
                    .push(stand_in.expr().compare(Comparison::NullSafeEqual, &column.expr()));
                result.stand_ins.insert(column.id, stand_in);
            }
        }
    }
    result.plan = plan.with_children(branches);
    Ok(result)
}
