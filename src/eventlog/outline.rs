//! A logged plan for people, with what Spark measured of each operator.

use super::LoggedQuery;
use crate::diagnosis::{Metric, OperatorRole, ReadOperator, ReadPlan};
use crate::trace::{Bytes, NodeId, Outline, Rows};

/// Ids from here on are places in a plan, for operators that have no accumulator.
const FIRST_PLACE_ID: u32 = 1 << 31;

/// The id of the exchange that an operator is, or that it reuses.
pub(super) fn exchange_id(operator: &ReadOperator) -> Option<NodeId> {
    operator.accumulator(Metric::DataSize).map(|accumulator| NodeId(accumulator as u32))
}

/// An operator keeps its accumulators from one plan to the next, so those make its id.
pub(super) fn node_id(plan: &ReadPlan, index: usize) -> NodeId {
    let operator = &plan.operators[index];
    let by_rows = || operator.accumulator(Metric::Rows).map(|id| NodeId(id as u32));
    let is_reused = matches!(operator.role, OperatorRole::Reused { .. });
    let lasting = exchange_id(operator).or_else(by_rows).filter(|_| !is_reused);
    lasting.unwrap_or(NodeId(FIRST_PLACE_ID + index as u32))
}

pub(super) fn of(query: &LoggedQuery, plan: &ReadPlan) -> Outline {
    plan.outline(|index| node_id(plan, index), |operator| measured(query, operator))
}

fn measured(query: &LoggedQuery, operator: &ReadOperator) -> Option<String> {
    let rows = query.value(operator, Metric::RowsWritten).or(query.value(operator, Metric::Rows));
    let size = |metric, words: &str| {
        let bytes = query.value(operator, metric).filter(|bytes| *bytes > 0)?;
        Some(format!("{} {words}", Bytes(bytes)))
    };
    let parts = [
        rows.map(|rows| Rows(rows).to_string()),
        size(Metric::DataSize, "before compression"),
        size(Metric::Spill, "spilled from memory"),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}
