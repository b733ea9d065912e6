//! The optimiser: Spark's rules, in Spark's order. A rule is a function from one node to its
//! replacement, or `None`.

mod aggregates;
mod arithmetic;
mod booleans;
mod columns;
mod comparisons;
mod constants;
mod distinct;
mod filters;
mod finish;
mod joins;
mod limits;
mod local;
mod merge_subqueries;
mod python;
mod runtime_filters;
mod structs;
mod subqueries;
mod windows;

pub(super) use booleans::boolean_simplification;
pub(super) use finish::{check_cartesian_products, eliminate_hints, replace_set_operations};
pub(super) use joins::normalize_float;

use self::Rule::{Down, ExprDown, ExprUp, Planned, PlannedUp, Up, Whole};
use super::expr::{self, Expr, MatchingRows, SubqueryNotes};
use super::logical::Plan;
use super::{Settings, Tree};
use crate::error::Result;
use crate::limits::Budget;

#[derive(Clone, Copy)]
enum Rule {
    /// Tried on each operator, parents first.
    Down(fn(&Plan) -> Option<Plan>),
    Up(fn(&Plan) -> Option<Plan>),
    /// Tried on each part of each expression.
    ExprDown(fn(&Expr) -> Option<Expr>),
    ExprUp(fn(&Expr) -> Option<Expr>),
    /// As `Down`, for a rule that asks how a join would be run.
    Planned(fn(&Plan, &Settings) -> Option<Plan>),
    PlannedUp(fn(&Plan, &Settings) -> Option<Plan>),
    /// Walks the plan in its own way.
    Whole(fn(&Plan) -> Plan),
}

const LOCAL_RELATIONS: &[Rule] =
    &[Down(local::convert_to_local_relation), Up(local::propagate_empty_relation)];

const OPERATORS: &[Rule] = &[
    Down(columns::push_projection_through_union),
    Down(limits::push_projection_through_limit),
    Down(joins::reorder_join),
    Down(joins::eliminate_outer_join),
    Down(filters::push_down_predicates),
    Planned(joins::push_down_left_semi_anti_join),
    Down(joins::push_left_semi_left_anti_through_join),
    Down(joins::optimize_join_condition),
    Down(limits::limit_push_down),
    Down(windows::limit_push_down_through_window),
    Whole(columns::column_pruning),
    Up(limits::collapse_repartition),
    Up(columns::collapse_project),
    Up(windows::collapse_window),
    Down(limits::eliminate_offsets),
    Down(limits::eliminate_limits),
    Down(columns::combine_unions),
    Down(windows::eliminate_window_partitions),
    Up(windows::transpose_window),
    ExprUp(constants::null_propagation),
    ExprUp(subqueries::null_in_subquery),
    ExprDown(subqueries::rewrite_non_correlated_exists),
    ExprDown(constants::null_down_propagation),
    Up(constants::constant_propagation),
    Whole(constants::foldable_propagation),
    ExprDown(comparisons::optimize_in),
    ExprDown(constants::constant_folding),
    Down(arithmetic::reorder_associative_operator),
    ExprDown(comparisons::like_simplification),
    ExprUp(booleans::boolean_simplification),
    ExprUp(booleans::simplify_conditionals),
    ExprUp(booleans::push_foldable_into_branches),
    ExprUp(comparisons::simplify_binary_comparison),
    Down(booleans::replace_null_with_false_in_predicate),
    Down(filters::prune_filters),
    ExprDown(comparisons::simplify_casts),
    Down(subqueries::rewrite_correlated_scalar_subquery),
    Whole(columns::remove_redundant_aliases),
    Up(aggregates::remove_redundant_aggregates),
    ExprUp(comparisons::unwrap_cast_in_binary_comparison),
    Up(columns::remove_noop_operators),
    ExprUp(structs::simplify_extract_value_ops),
    ExprDown(constants::combine_concats),
];

const AFTER_SUBQUERY_REWRITE: &[Rule] = &[
    Down(subqueries::rewrite_predicate_subquery),
    ExprUp(constants::null_propagation),
    Down(filters::push_predicate_through_join),
    Down(limits::limit_push_down),
    Whole(columns::column_pruning),
    Up(columns::collapse_project),
    Whole(columns::remove_redundant_aliases),
    Up(columns::remove_noop_operators),
];

pub(super) fn optimize(plan: &Plan, settings: &Settings, budget: &Budget) -> Result<Plan> {
    let mut run = Run { plan: plan.clone(), settings, budget };
    run.once(&[
        Up(finish::eliminate_subquery_aliases),
        Whole(replace_set_operations),
        Down(aggregates::pull_out_grouping_expressions),
    ])?;
    run.until_stable(&[Up(columns::remove_noop_operators), Down(columns::combine_unions)])?;
    run.until_stable(LOCAL_RELATIONS)?;
    run.plan = optimize_subqueries(&run.plan, settings, budget)?;
    run.once(&[
        Whole(aggregates::replace_deduplicate_with_aggregate),
        Down(aggregates::eliminate_distinct),
        Down(aggregates::simplify_grouping),
    ])?;
    run.until_stable(OPERATORS)?;
    run.once(&[
        Up(filters::infer_filters_from_generate),
        Down(filters::infer_filters_from_constraints),
    ])?;
    run.until_stable(OPERATORS)?;
    run.once(&[Down(filters::push_extra_predicate_through_join)])?;
    run.until_stable(&[Down(filters::push_down_predicates)])?;
    run.once(&[
        Up(limits::eliminate_sorts),
        Down(aggregates::decimal_aggregates),
        Up(distinct::rewrite_distinct_aggregates),
    ])?;
    run.until_stable(LOCAL_RELATIONS)?;
    run.until_stable(&[Up(limits::optimize_one_row_plan)])?;
    run.once(AFTER_SUBQUERY_REWRITE)?;
    run.once(&[Down(joins::normalize_floating_numbers)])?;
    run.once(&[
        PlannedUp(runtime_filters::partition_pruning),
        PlannedUp(runtime_filters::inject_runtime_filter),
        Whole(merge_subqueries::merge_scalar_subqueries),
    ])?;
    run.until_stable(&[Down(filters::push_down_predicates)])?;
    run.once(&[
        Down(runtime_filters::cleanup_dynamic_pruning_filters),
        ExprUp(booleans::boolean_simplification),
        Down(filters::prune_filters),
    ])?;
    python::check_join_conditions(&run.plan)?;
    run.once(&[
        Up(python::extract_python_udf_from_join_condition),
        Up(python::extract_python_udf_from_aggregate),
        Up(python::extract_python_udfs),
        Whole(columns::column_pruning),
        Down(limits::limit_push_down),
        Down(filters::push_predicate_through_non_join),
        Down(limits::push_projection_through_limit),
        Up(columns::remove_noop_operators),
    ])?;
    run.once(&[
        Down(windows::infer_window_group_limit),
        Down(limits::limit_push_down),
        Down(windows::limit_push_down_through_window),
        ExprDown(constants::constant_folding),
        Down(limits::eliminate_limits),
    ])?;
    Ok(run.plan)
}

/// The few rules that adaptive execution runs again, once stages have finished.
pub(super) fn reoptimize(plan: &Plan, settings: &Settings, budget: &Budget) -> Result<Plan> {
    let mut run = Run { plan: plan.clone(), settings, budget };
    run.until_stable(&[Up(local::propagate_empty_stage)])?;
    run.until_stable(&[Down(limits::eliminate_limits)])?;
    run.until_stable(&[Up(limits::optimize_one_row_plan)])?;
    Ok(run.plan)
}

fn optimize_subqueries(plan: &Plan, settings: &Settings, budget: &Budget) -> Result<Plan> {
    let mut failure = None;
    let mut optimized = |expr: &Expr| {
        let expr::Op::Subquery(kind, inner, notes) = &expr.op else { return None };
        if notes.is_optimized {
            return None;
        }
        // The outer query names these columns, so no rule may swap them for others.
        let columns = inner.output.clone();
        let mut hints = Vec::from_iter(notes.hint);
        let inner = eliminate_hints(&finish::take_hints(inner, &mut hints), &mut Vec::new());
        let is_correlated_value = notes.matches == MatchingRows::Total
            && !expr.args.is_empty()
            && matches!(inner.op, super::logical::Op::Aggregate { .. });
        let inner = if is_correlated_value {
            optimize_below_aggregate(&inner, settings, budget)
        } else {
            optimize(&inner, settings, budget)
        };
        let inner = inner.map_err(|error| failure = Some(error)).ok()?;
        let args = expr.args.iter().map(|arg| arg.rebind(&columns, &inner.output)).collect();
        Some(
            expr.with_op(expr::Op::Subquery(
                *kind,
                inner,
                SubqueryNotes { hint: hints.first().copied(), ..notes.clone() },
            ))
            .with_children(args),
        )
    };
    let plan = plan
        .transform_up(&mut |node| Some(node.map_exprs(|expr| expr.transform_up(&mut optimized))));
    failure.map_or(Ok(plan), Err)
}

/// The aggregate must stay, even over no rows: only it knows its value for a row with no match.
fn optimize_below_aggregate(
    aggregate: &Plan,
    settings: &Settings,
    budget: &Budget,
) -> Result<Plan> {
    let needed = aggregate.references().pick(&aggregate.child().output);
    let input = optimize(&aggregate.child().select(&needed), settings, budget)?;
    let rebound = aggregate.op.map_exprs(|expr| expr.rebind(&needed, &input.output));
    Ok(aggregate.rebuilt(rebound, vec![input]))
}

struct Run<'a> {
    plan: Plan,
    settings: &'a Settings,
    budget: &'a Budget,
}

impl Run<'_> {
    fn once(&mut self, rules: &[Rule]) -> Result<()> {
        for rule in rules {
            let in_exprs = |rewrite: &dyn Fn(&Expr) -> Expr| {
                self.plan.transform_down(&mut |node| Some(node.map_exprs(rewrite)))
            };
            self.plan = match *rule {
                Down(mut rule) => self.plan.transform_down(&mut rule),
                Up(mut rule) => self.plan.transform_up(&mut rule),
                ExprDown(rule) => in_exprs(&|expr| expr.transform_down(&mut |expr| rule(expr))),
                ExprUp(rule) => in_exprs(&|expr| expr.transform_up(&mut |expr| rule(expr))),
                Planned(rule) => self.plan.transform_down(&mut |node| rule(node, self.settings)),
                PlannedUp(rule) => self.plan.transform_up(&mut |node| rule(node, self.settings)),
                Whole(rule) => rule(&self.plan),
            };
            self.budget.check_cancelled()?;
            crate::limits::check_optimized_plan(self.plan.size, self.plan.parts)?;
        }
        Ok(())
    }

    fn until_stable(&mut self, rules: &[Rule]) -> Result<()> {
        const SPARKS_MOST_PASSES: usize = 100;
        for _ in 0..SPARKS_MOST_PASSES {
            let before = self.plan.clone();
            self.once(rules)?;
            if self.plan == before {
                break;
            }
        }
        Ok(())
    }
}

/// Splits `exprs` into those that pass `test` and the rest, keeping their order.
fn split(exprs: Vec<Expr>, test: impl Fn(&Expr) -> bool) -> (Vec<Expr>, Vec<Expr>) {
    exprs.into_iter().partition(test)
}
