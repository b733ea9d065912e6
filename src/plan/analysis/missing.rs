//! Columns that are not in an operator's input and can still be used: the keys that a `USING` join
//! hid, and, for a filter or a sort, columns and aggregates that an earlier select left out.

use super::grouping::{keys_of_sets, with_grouping_id};
use super::scope::{ColumnScope, unresolved};
use super::{Analyzer, Term};
use crate::error::{Error, Result};
use crate::plan::Tree;
use crate::plan::expr::{Attribute, Expr};
use crate::plan::logical::{Op, Plan};

/// Whether the operator hands on any column that its child has.
fn passes_columns(plan: &Plan) -> bool {
    use Op::{
        Deduplicate, Filter, Generate, GlobalLimit, Hint, LocalLimit, Repartition, RepartitionBy,
        Sort,
    };
    matches!(
        plan.op,
        Filter(_) | Sort { .. } | GlobalLimit(_) | LocalLimit(_) | Hint(_) | Generate { .. }
    ) || matches!(plan.op, Repartition { .. } | RepartitionBy { .. } | Deduplicate(_))
        || matches!(
            plan.op,
            Op::Window { .. } | Op::Offset(_) | Op::Sample(_) | Op::Rebalance { .. }
        )
}

pub(super) fn hidden_columns(plan: &Plan) -> Vec<Attribute> {
    match &plan.op {
        Op::Project { hidden, .. } => [hidden.clone(), hidden_columns(plan.child())].concat(),
        Op::Join(join) if join.kind.only_tests_right() => hidden_columns(plan.child()),
        Op::Join(_) => plan.children.iter().flat_map(hidden_columns).collect(),
        _ if passes_columns(plan) => hidden_columns(plan.child()),
        _ => Vec::new(),
    }
}

impl<'a> Analyzer<'a> {
    /// What a select list or a join condition can name.
    pub(super) fn input_scope(self, inputs: &[Plan]) -> ColumnScope<'a> {
        let columns = inputs.iter().flat_map(|input| input.output.clone()).collect();
        self.scope(vec![columns, inputs.iter().flat_map(hidden_columns).collect()])
    }

    /// What a filter or a sort can name.
    pub(super) fn deep_scope(self, plan: &Plan) -> ColumnScope<'a> {
        let mut scope = self.input_scope(std::slice::from_ref(plan));
        let mut node = plan;
        while passes_columns(node) || node.as_project().is_some() {
            node = node.child();
            scope.layers.push(node.output.clone());
        }
        if let Some(keys) = keys_of_sets(node) {
            let input = &node.child().output;
            let (rows, keys) = input.split_at(input.len() - keys.len());
            scope.aggregate_input = Some(rows.to_vec());
            scope.layers.extend([keys.to_vec(), rows.to_vec()]);
        } else if let Op::Aggregate { .. } = node.op {
            let input = self.input_scope(&node.children).layers;
            scope.aggregate_input = Some(input[0].clone());
            scope.layers.extend(input);
        }
        scope
    }

    /// Makes `plan` output all that `expr` needs, and returns `expr` in terms of that output.
    pub(super) fn supply(self, plan: &mut Plan, expr: &Expr, term: &Term) -> Result<Expr> {
        if expr.op == crate::plan::expr::Op::Grouping {
            // A key may have been found under an alias.
            let named = plan
                .walk()
                .flat_map(|node| node.op.exprs())
                .filter(|entry| entry.is_alias() && entry.child().as_attribute().is_some());
            let by_key = expr.inline(&named.cloned().collect::<Vec<_>>());
            let of_id = with_grouping_id(&by_key, plan.walk().find_map(keys_of_sets))?;
            return self.supply(plan, &of_id, term);
        }
        let has_grouping = expr.walk().any(|part| part.op == crate::plan::expr::Op::Grouping);
        let is_known =
            |column: &Attribute| plan.output.contains(column) || self.outer.contains(column);
        if !expr.has_aggregate() && !has_grouping && expr.references().iter().all(is_known) {
            return Ok(expr.clone());
        }
        if expr.is_aggregate()
            && !expr.references().is_empty()
            && expr.reads_only(self.outer)
            && !expr.references().overlaps(&plan.output)
        {
            return Ok(expr.clone());
        }
        if let Some((wider, column)) = expose(plan, expr) {
            *plan = wider;
            return Ok(if expr.as_attribute() == Some(&column) {
                expr.clone()
            } else {
                column.expr()
            });
        }
        if let Some(column) = expr.as_attribute() {
            return Err(missing(column, term, &plan.output));
        }
        if expr.is_aggregate() {
            let message = format!("`{expr:#}` is an aggregate, and the rows are not grouped here");
            return Err(Error::analysis("INVALID_WHERE_CONDITION", message)
                .at(term.span)
                .help("aggregate first, then filter"));
        }
        let inner: &[Attribute] = if let crate::plan::expr::Op::Subquery(_, inner, _) = &expr.op {
            &inner.output
        } else {
            &[]
        };
        let outer = [self.outer, inner].concat();
        let args =
            expr.args.iter().map(|arg| Analyzer { outer: &outer, ..self }.supply(plan, arg, term));
        Ok(expr.with_children(args.collect::<Result<_>>()?))
    }

    /// Adds the hidden columns that `exprs` use to `plan`'s output, and fails on any other that is
    /// not there.
    pub(super) fn reveal(self, plan: &Plan, exprs: &[Expr], others: &[Attribute]) -> Result<Plan> {
        let hidden = hidden_columns(plan);
        let mut wider = plan.clone();
        for column in crate::plan::expr::ColumnSet::used_by(exprs).iter() {
            if !plan.output.contains(column)
                && !self.outer.contains(column)
                && !others.contains(column)
            {
                let exposed = expose(&wider, &column.expr()).filter(|_| hidden.contains(column));
                wider = exposed.ok_or_else(|| missing(column, &column.into(), &plan.output))?.0;
            }
        }
        Ok(wider)
    }
}

/// A HAVING on an unselected aggregate ends in a projection, and a sort cannot reach the groups
/// through that.
pub(super) fn check_sort_key(plan: &Plan, key: &Expr) -> Result<()> {
    let hides_groups = plan.as_project().is_some()
        && matches!(plan.child().op, Op::Filter(_))
        && matches!(plan.child().child().op, Op::Aggregate { .. });
    if !hides_groups || !key.has_aggregate() {
        return Ok(());
    }
    let error = match key.references().iter().find(|column| !plan.output.contains(column)) {
        Some(column) => unresolved(&column.name, &plan.output),
        None => Error::analysis(
            "UNSUPPORTED_EXPR_FOR_OPERATOR",
            format!("This sort cannot compute `{key:#}`"),
        ),
    };
    Err(error.help("select the aggregate under a name, and order by that name"))
}

fn missing(column: &Attribute, term: &Term, input: &[Attribute]) -> Error {
    let by_name = |term: &Term| matches!(&term.kind, super::TermKind::Name(parts) if parts.last().is_some_and(|name| **name == *column.name));
    if term.walk().any(by_name) {
        return unresolved(&column.name, input).at(term.span);
    }
    let condition = if input.iter().any(|other| other.name.eq_ignore_ascii_case(&column.name)) {
        "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_APPEAR_IN_OPERATION"
    } else {
        "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT"
    };
    Error::analysis(
        condition,
        format!("The column `{}` belongs to another DataFrame than this one", column.name),
    )
    .at(term.span)
    .help(format!(
        "name it with col(\"{}\") to mean the column that this DataFrame has now",
        column.name
    ))
}

/// The plan with a column for `wanted`, if an operator in it can provide one.
fn expose(plan: &Plan, wanted: &Expr) -> Option<(Plan, Attribute)> {
    if let Some(column) = wanted.as_attribute().filter(|column| plan.output.contains(column)) {
        return Some((plan.clone(), column.clone()));
    }
    match &plan.op {
        Op::Aggregate { keys, results } => {
            if let Some(result) = results.iter().find(|result| result.unaliased().same(wanted)) {
                return Some((plan.clone(), result.output()));
            }
            let computable = wanted.is_aggregate() && wanted.reads_only(&plan.child().output)
                || keys.iter().any(|key| key.same(wanted));
            let added = if wanted.as_attribute().is_some() {
                wanted.clone()
            } else {
                wanted.alias(&format!("{wanted:#}"))
            };
            let results = results.iter().cloned().chain([added.clone()]).collect();
            computable.then(|| {
                (plan.with_op(Op::Aggregate { keys: keys.clone(), results }), added.output())
            })
        }
        Op::Project { list, hidden } => {
            let (child, column) = expose(plan.child(), wanted)?;
            let added = (!plan.output.contains(&column)).then_some(column.expr());
            let op = Op::Project {
                list: list.iter().cloned().chain(added).collect(),
                hidden: hidden.clone(),
            };
            Some((plan.rebuilt(op, vec![child]), column))
        }
        Op::Join(_) if wanted.as_attribute().is_some() => (0..2).find_map(|side| {
            let mut children = plan.children.clone();
            let (child, column) = expose(&children[side], wanted)?;
            children[side] = child;
            Some((plan.with_children(children), column))
                .filter(|(join, column)| join.output.contains(column))
        }),
        _ if passes_columns(plan) => {
            expose(plan.child(), wanted).map(|(child, column)| (plan.with_child(child), column))
        }
        _ => None,
    }
}
