//! The name and the arguments of each physical operator.

use std::fmt::Display;

use super::scans;
use crate::data::{DataType, Value};
use crate::plan::expr::{Attribute, Expr, Generator, Over, list};
use crate::plan::logical::{GroupLimit, Sample};
use crate::plan::physical::{
    AggregateMode, Aggregation, Algorithm, Call, Cut, Exec, Join, Movement, Op, ShuffleOrigin,
    Strategy,
};

pub(super) fn bracketed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", list(items, ", "))
}

pub fn name(exec: &Exec) -> String {
    let stage_kind = || {
        exec.exchange().map_or("TableCache", |exchange| {
            if exchange.is_broadcast() { "Broadcast" } else { "Shuffle" }
        })
    };
    match &exec.op {
        Op::Scan(scan) => return scans::name(scan),
        Op::QueryStage(_) => return format!("{}QueryStage", stage_kind()),
        Op::Join(join) if join.skew => return format!("{}(skew=true)", join.strategy.operator()),
        Op::Join(join) => join.strategy.operator(),
        Op::Project(_) => "Project",
        Op::Filter(_) => "Filter",
        Op::Sort { .. } => "Sort",
        Op::Exchange(exchange) if exchange.is_broadcast() => "BroadcastExchange",
        Op::Exchange(_) => "Exchange",
        Op::Reused { .. } => "ReusedExchange",
        Op::Aggregate(aggregation) => ["HashAggregate", "ObjectHashAggregate", "SortAggregate"]
            [aggregation.algorithm as usize],
        Op::LocalLimit(_) => "LocalLimit",
        Op::GlobalLimit(_) => "GlobalLimit",
        Op::CollectLimit(_) => "CollectLimit",
        Op::TakeOrdered { .. } => "TakeOrderedAndProject",
        Op::Window { .. } => "Window",
        Op::GroupLimit { .. } => "WindowGroupLimit",
        Op::EvalPython { udfs, .. } => python_operator(udfs),
        Op::Sample(_) => "Sample",
        Op::Union => "Union",
        Op::Coalesce(_) => "Coalesce",
        Op::Generate { .. } => "Generate",
        Op::Expand { .. } => "Expand",
        Op::ColumnarToRow => "ColumnarToRow",
        Op::ShuffleRead { .. } => "AQEShuffleRead",
        Op::Empty(_) => "EmptyRelation",
    }
    .to_owned()
}

pub fn arguments(exec: &Exec) -> String {
    match &exec.op {
        Op::Scan(scan) => scans::arguments(scan),
        Op::Project(entries) if entries.is_empty() => String::new(),
        Op::Project(entries) => bracketed(entries),
        Op::Filter(condition) => condition.to_string(),
        Op::Sort { order, global } => format!("{}, {global}, 0", bracketed(order)),
        Op::Exchange(exchange) => {
            let origin = match exchange.origin {
                _ if exchange.is_broadcast() => "",
                ShuffleOrigin::EnsureRequirements => " ENSURE_REQUIREMENTS,",
                ShuffleOrigin::RepartitionByCol => " REPARTITION_BY_COL,",
                ShuffleOrigin::RepartitionByNum => " REPARTITION_BY_NUM,",
                ShuffleOrigin::RebalanceByCol => " REBALANCE_PARTITIONS_BY_COL,",
                ShuffleOrigin::RebalanceByNone => " REBALANCE_PARTITIONS_BY_NONE,",
            };
            format!("{},{origin} [plan_id={}]", movement(&exchange.movement), exec.id)
        }
        Op::Reused { original, columns } => format!("{}, {}", bracketed(columns), simple(original)),
        Op::Join(join) => join_arguments(join),
        Op::LocalLimit(count) | Op::Coalesce(count) => count.to_string(),
        Op::CollectLimit(Cut { limit: Some(limit), offset: 0 }) => limit.to_string(),
        Op::GlobalLimit(cut) | Op::CollectLimit(cut) => {
            format!("{}, {}", cut.limit.map_or(-1, |limit| limit as i64), cut.offset)
        }
        Op::TakeOrdered { cut, order, list } => {
            let offset = if cut.offset == 0 { String::new() } else { format!(", {}", cut.offset) };
            format!("{}, {}, {}{offset}", cut.end(), bracketed(order), bracketed(list))
        }
        Op::Window { calls, over } => window(calls, over),
        Op::GroupLimit { limit, is_final } => {
            format!("{}, {}", group_limit(limit), if *is_final { "Final" } else { "Partial" })
        }
        Op::EvalPython { udfs, produced } => python(udfs, produced),
        Op::Sample(details) => sample(*details),
        Op::Generate { generator, kept, produced } => {
            let kept = if kept.is_empty() { String::new() } else { bracketed(kept) + ", " };
            format!("{generator}, {kept}{}, {}", is_outer(generator), bracketed(produced))
        }
        Op::Expand { projections, produced } => {
            format!("{}, {}", bracketed(projections.iter().map(bracketed)), bracketed(produced))
        }
        Op::QueryStage(stage) => stage.number.to_string(),
        Op::ShuffleRead { kind, reads } => kind.describe(reads).to_owned(),
        Op::Empty(_) => format!("[plan_id={}]", exec.id),
        Op::Aggregate(_) | Op::Union | Op::ColumnarToRow => String::new(),
    }
}

/// The operator's line in the simple style.
pub(super) fn simple(exec: &Exec) -> String {
    match &exec.op {
        Op::Scan(scan) => scans::simple(scan),
        Op::Aggregate(Aggregation { algorithm, keys, calls, .. }) => {
            let label = if *algorithm == Algorithm::Sort { "key" } else { "keys" };
            format!(
                "{}({label}={}, functions={})",
                name(exec),
                bracketed(keys),
                bracketed(calls.iter().map(call))
            )
        }
        Op::TakeOrdered { cut, order, .. } => {
            let limit = cut.end();
            let offset =
                if cut.offset == 0 { String::new() } else { format!(", offset={}", cut.offset) };
            format!(
                "TakeOrderedAndProject(limit={limit}{offset}, orderBy=[{}], output=[{}])",
                list(order, ","),
                list(&exec.output, ",")
            )
        }
        Op::Filter(condition) if condition.as_attribute().is_some() => {
            format!("Filter {condition}: boolean")
        }
        _ => format!("{} {}", name(exec), arguments(exec)).trim_end().to_owned(),
    }
}

pub(super) fn is_outer(generator: &Expr) -> bool {
    matches!(generator.as_generator(), Some(Generator::Explode { outer: true, .. }))
}

/// A window's keys and its order, each in brackets. Spark leaves out a list that is empty.
fn keys_and_order(over: &Over) -> impl Iterator<Item = String> {
    [bracketed(&over.partition), bracketed(&over.order)].into_iter().filter(|list| list != "[]")
}

pub(super) fn window(calls: &[Expr], over: &Over) -> String {
    list([bracketed(calls)].into_iter().chain(keys_and_order(over)), ", ")
}

pub(super) fn group_limit(limit: &GroupLimit) -> String {
    let compared =
        limit.over.order.iter().map(|key| &key.expr).filter(|_| limit.ranking.compares_rows());
    let ranking = format!("{}({})", limit.ranking.name(), list(compared, ", "));
    list(keys_and_order(&limit.over).chain([ranking, limit.limit.to_string()]), ", ")
}

fn uses_arrow(udfs: &[Expr]) -> bool {
    udfs.iter().filter_map(Expr::as_udf).any(|udf| udf.uses_arrow)
}

pub(super) fn python_operator(udfs: &[Expr]) -> &'static str {
    if uses_arrow(udfs) { "ArrowEvalPython" } else { "BatchEvalPython" }
}

pub(super) fn python(udfs: &[Expr], produced: &[Attribute]) -> String {
    /// Spark's number for a UDF that is given Arrow batches.
    const ARROW_BATCHED: &str = ", 101";
    format!(
        "{}, {}{}",
        bracketed(udfs),
        bracketed(produced),
        if uses_arrow(udfs) { ARROW_BATCHED } else { "" }
    )
}

pub(super) fn sample(sample: Sample) -> String {
    format!(
        "0.0, {}, false, {}",
        Value::Float(sample.fraction).text(&DataType::Double),
        sample.seed
    )
}

pub(super) fn call(call: &Call) -> String {
    let prefix = match call.mode {
        AggregateMode::Partial => "partial_",
        AggregateMode::PartialMerge => "merge_",
        AggregateMode::Final | AggregateMode::Complete => "",
    };
    let mut aggregate = call.aggregate;
    let mut args: Vec<_> = call.args.iter().map(ToString::to_string).collect();
    if aggregate.filtered && !call.mode.reads_rows() {
        aggregate.filtered = false;
        args.pop();
    }
    format!("{prefix}{}", aggregate.in_plan(&args))
}

fn movement(movement: &Movement) -> String {
    match movement {
        Movement::Hash(keys, count) => format!("hashpartitioning({}, {count})", list(keys, ", ")),
        Movement::Range(order, count) => {
            format!("rangepartitioning({}, {count})", list(order, ", "))
        }
        Movement::RoundRobin(count) => format!("RoundRobinPartitioning({count})"),
        Movement::Single => "SinglePartition".to_owned(),
        Movement::Broadcast { keys, .. } if keys.is_empty() => "IdentityBroadcastMode".to_owned(),
        Movement::Broadcast { keys, null_aware } => {
            format!("HashedRelationBroadcastMode(List({}),{null_aware})", list(keys, ", "))
        }
    }
}

fn join_arguments(join: &Join) -> String {
    let keys = || join.on.keys.iter().map(bracketed).collect::<Vec<_>>().join(", ");
    let build = format!("Build{:?}", join.build);
    let mut parts = match join.strategy {
        Strategy::BroadcastHash | Strategy::ShuffledHash => {
            vec![keys(), join.kind.to_string(), build]
        }
        Strategy::SortMerge => vec![keys(), join.kind.to_string()],
        Strategy::BroadcastNestedLoop => vec![build, join.kind.to_string()],
        Strategy::Cartesian => Vec::new(),
    };
    parts.extend(join.on.residual.as_ref().map(ToString::to_string));
    if join.strategy == Strategy::BroadcastHash {
        parts.push(format!("{}, {}", join.null_aware, join.skew));
    }
    parts.join(", ")
}
