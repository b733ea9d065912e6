//! From a logical plan to physical operators, one strategy for each kind of operator.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::aggregation::plan_aggregate;
use super::join_selection::plan_join;
use super::scan::plan_scan;
use super::{Cut, Exchange, Exec, Movement, Op, ShuffleOrigin};
use crate::error::{Error, Result};
use crate::limits::Budget;
use crate::plan::expr::{self, Expr, SubqueryKind};
use crate::plan::logical::{Distribute, Op as Logical, Plan};
use crate::plan::{Query, Settings, Subquery, Tree, optimizer};

pub(in crate::plan) fn plan(plan: &Plan, settings: &Settings, budget: &Budget) -> Result<Exec> {
    let plan = plan_subqueries(plan, settings, budget)?;
    match as_limit(&plan) {
        Some((cut, input)) if take_ordered(&plan).is_none() => {
            Ok(linked(&plan_node(input, settings)?.under(Op::CollectLimit(cut)), &plan))
        }
        _ => plan_node(&plan, settings),
    }
}

fn plan_subqueries(plan: &Plan, settings: &Settings, budget: &Budget) -> Result<Plan> {
    let mut failure = None;
    let mut known: HashMap<u64, Subquery> = HashMap::new();
    let mut planned = |expr: &Expr| -> Result<Option<Expr>> {
        let Some(subquery) = expr.as_subquery() else { return Ok(None) };
        let prepared = |inner: &Plan| {
            Ok::<_, Error>(Subquery::new(
                subquery.notes.id,
                Query::from_optimized(inner, settings, true, budget)?,
            ))
        };
        let op = match subquery.kind {
            SubqueryKind::Pruning(place) => expr::Op::Pruning(prepared(subquery.plan)?, place),
            SubqueryKind::Scalar if expr.args.is_empty() => {
                expr::Op::Planned(match known.entry(subquery.plan.fingerprint()) {
                    Entry::Occupied(first) => first.get().reused(),
                    Entry::Vacant(place) if subquery.notes.is_optimized => {
                        place.insert(prepared(subquery.plan)?).clone()
                    }
                    Entry::Vacant(place) => place
                        .insert(prepared(&optimizer::optimize(subquery.plan, settings, budget)?)?)
                        .clone(),
                })
            }
            _ => return Err(Error::unsupported("a subquery in this place").at(expr.span)),
        };
        Ok(Some(expr.with_op(op)))
    };
    let mut rewrite = |expr: &Expr| planned(expr).map_err(|error| failure = Some(error)).ok()?;
    let plan =
        plan.transform_up(&mut |node| Some(node.map_exprs(|expr| expr.substitute(&mut rewrite))));
    failure.map_or(Ok(plan), Err)
}

/// A limit or an offset, or one of each, and the plan under them.
fn as_limit(plan: &Plan) -> Option<(Cut, &Plan)> {
    let child = plan.children.first()?;
    match (&plan.op, &child.op) {
        (Logical::GlobalLimit(limit), Logical::LocalLimit(local)) if limit == local => {
            Some((Cut { limit: Some(*limit), offset: 0 }, child.child()))
        }
        (Logical::GlobalLimit(limit), Logical::Offset(offset)) => {
            let end = limit.saturating_add(*offset);
            (child.child().op == Logical::LocalLimit(end))
                .then(|| (Cut { limit: Some(end), offset: *offset }, child.child().child()))
        }
        (Logical::Offset(offset), _) => {
            let inner = as_limit(child).filter(|(cut, _)| cut.offset == 0);
            Some((
                Cut { limit: inner.and_then(|(cut, _)| cut.limit), offset: *offset },
                inner.map_or(child, |(_, input)| input),
            ))
        }
        _ => None,
    }
}

/// A limit on a sort needs no shuffle: each partition keeps its best rows, and one task picks from
/// those.
fn take_ordered(plan: &Plan) -> Option<(Op, &Plan)> {
    let (cut, input) = as_limit(plan).filter(|(cut, _)| cut.limit.is_some())?;
    let sort = if input.as_project().is_some() { input.child() } else { input };
    let Logical::Sort { order, global: true } = &sort.op else { return None };
    let list = input.as_project().map_or_else(|| expr::exprs(&sort.output), <[_]>::to_vec);
    Some((Op::TakeOrdered { cut, order: order.clone(), list }, sort.child()))
}

/// Links the operators that were planned for `plan`, which are those without a link yet.
fn linked(exec: &Exec, plan: &Plan) -> Exec {
    if exec.link.is_some() || exec.is_stage() {
        return exec.clone();
    }
    exec.map_children(|child| linked(child, plan)).changed(|node| {
        node.link = Some(plan.clone());
        node.span = node.span.or(plan.span);
    })
}

fn plan_node(plan: &Plan, settings: &Settings) -> Result<Exec> {
    if let Some(scan) = plan_scan(plan, settings)? {
        return Ok(linked(&scan, plan));
    }
    if let Some((op, input)) = take_ordered(plan) {
        return Ok(linked(&plan_node(input, settings)?.under(op), plan));
    }
    let inputs =
        plan.children.iter().map(|child| plan_node(child, settings)).collect::<Result<Vec<_>>>()?;
    let op = match &plan.op {
        Logical::QueryStage { physical, .. } => return Ok(physical.clone()),
        Logical::Aggregate { keys, results } => {
            return Ok(linked(&plan_aggregate(keys, results, &inputs[0]), plan));
        }
        Logical::Join(join) => Op::Join(plan_join(plan, join, settings)),
        Logical::Project { list, .. } => Op::Project(list.clone()),
        Logical::Filter(condition) => Op::Filter(condition.clone()),
        Logical::Sort { order, global } => Op::Sort { order: order.clone(), global: *global },
        Logical::GlobalLimit(limit) => Op::GlobalLimit(Cut { limit: Some(*limit), offset: 0 }),
        Logical::Offset(offset) => Op::GlobalLimit(Cut { limit: None, offset: *offset }),
        Logical::Window { calls, over } => Op::Window { calls: calls.clone(), over: over.clone() },
        Logical::GroupLimit(limit) => {
            let step = |is_final| Op::GroupLimit { limit: limit.clone(), is_final };
            return Ok(linked(&inputs[0].under(step(false)).under(step(true)), plan));
        }
        Logical::EvalPython { udfs, produced } => {
            Op::EvalPython { udfs: udfs.clone(), produced: produced.clone() }
        }
        Logical::Sample(sample) => Op::Sample(*sample),
        Logical::Rebalance { keys, partitions } => rebalance(keys, *partitions, settings),
        Logical::LocalLimit(limit) => Op::LocalLimit(*limit),
        Logical::Union => Op::Union,
        Logical::Repartition { partitions, shuffle: false } => Op::Coalesce(*partitions),
        Logical::Repartition { partitions: 1, .. }
        | Logical::RepartitionBy { partitions: Some(1), .. } => {
            Exchange::op(Movement::Single, ShuffleOrigin::RepartitionByNum)
        }
        Logical::Repartition { partitions, .. } => {
            Exchange::op(Movement::RoundRobin(*partitions), ShuffleOrigin::RepartitionByNum)
        }
        Logical::RepartitionBy { by, partitions } => repartition_by(by, *partitions, settings),
        Logical::Generate { generator, produced, .. } => {
            let kept = plan.output[..plan.output.len() - produced.len()].to_vec();
            Op::Generate { generator: generator.clone(), kept, produced: produced.clone() }
        }
        Logical::Expand { projections, produced } => {
            Op::Expand { projections: projections.clone(), produced: produced.clone() }
        }
        Logical::DomainJoin(_) => {
            return Err(Error::unsupported("this kind of correlated subquery").at(plan.span));
        }
        Logical::Empty(inner) => Op::Empty(inner.clone()),
        Logical::Scan { .. }
        | Logical::Deduplicate(_)
        | Logical::Distinct
        | Logical::Intersect
        | Logical::Except
        | Logical::Alias(..)
        | Logical::Hint(_) => {
            unreachable!("planned above, or removed by the optimiser")
        }
    };
    Ok(linked(&Exec::new(op, inputs), plan))
}

fn rebalance(keys: &[Expr], partitions: Option<usize>, settings: &Settings) -> Op {
    let count = partitions.unwrap_or(settings.default_partitions());
    if keys.is_empty() {
        Exchange::op(Movement::RoundRobin(count), ShuffleOrigin::RebalanceByNone)
    } else {
        Exchange::op(Movement::Hash(keys.to_vec(), count), ShuffleOrigin::RebalanceByCol)
    }
}

fn repartition_by(by: &Distribute, partitions: Option<usize>, settings: &Settings) -> Op {
    let (count, origin) = match partitions {
        Some(count) => (count, ShuffleOrigin::RepartitionByNum),
        None => (settings.default_partitions(), ShuffleOrigin::RepartitionByCol),
    };
    let movement = match by {
        Distribute::Hash(keys) => Movement::Hash(keys.clone(), count),
        Distribute::Range(order) => Movement::Range(order.clone(), count),
    };
    Exchange::op(movement, origin)
}
