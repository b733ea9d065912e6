//! The map of a printed plan. It has only the sizes that the text gives.

use super::{BoxKind, Edge, MapBox, QueryMap, Travel};
use crate::diagnosis::{OperatorRole, PrintedPlan, ReadOperator, ReadPlan};
use crate::trace::{Amount, NodeId};

impl QueryMap {
    pub(super) fn of_printed(printed: &PrintedPlan) -> Self {
        let plan = &printed.plan;
        let mut map = Self::default();
        // For each operator, the boxes whose rows it has. A subquery's come last.
        let mut below = vec![Vec::<usize>::new(); plan.operators.len()];
        let mut joins = 0;
        for index in plan.inputs_first().into_iter().filter(|index| !only_prunes(plan, *index)) {
            let operator = &plan.operators[index];
            let mut inputs: Vec<_> = operator
                .inputs
                .iter()
                .flat_map(|input| std::mem::take(&mut below[*input]))
                .collect();
            inputs.sort_by_key(|input| map.boxes[*input].kind == BoxKind::Subquery);
            joins += usize::from(operator.as_join().is_some());
            if let Some(kind) = map.kind_of(operator, &inputs, joins) {
                let mut amount = Amount::default();
                if let BoxKind::Table(name) = &kind {
                    amount.bytes = printed.estimates.get(name).copied().unwrap_or_default();
                }
                inputs = vec![map.add_printed(kind, index, amount, inputs)];
            }
            if let (Some(edge), Some(first)) = (edge_of(operator), inputs.first()) {
                map.boxes[*first].edge = edge;
            }
            below[index] = inputs;
        }
        let last = std::mem::take(&mut below[0]);
        let is_an_end = |only: &MapBox| only.edge.travel == Travel::Stay && !only.inputs.is_empty();
        if !matches!(last[..], [only] if is_an_end(&map.boxes[only])) {
            map.add_printed(BoxKind::Result, 0, Amount::default(), last);
        }
        map
    }

    fn add_printed(
        &mut self,
        kind: BoxKind,
        operator: usize,
        amount: Amount,
        inputs: Vec<usize>,
    ) -> usize {
        let node = Some(NodeId(operator as u32));
        self.boxes.push(MapBox {
            kind,
            node,
            stage: 0,
            amount,
            milliseconds: 0,
            inputs,
            edge: Edge::default(),
        });
        self.boxes.len() - 1
    }

    /// Missing for an operator that is not worth a box.
    fn kind_of(&self, operator: &ReadOperator, inputs: &[usize], joins: usize) -> Option<BoxKind> {
        let first = inputs.first().map(|input| &self.boxes[*input]);
        let follows_aggregate = first.is_some_and(|first| {
            first.kind == BoxKind::Aggregate && first.edge.travel == Travel::Stay
        });
        // The first half of a DISTINCT has no functions to call partial.
        let is_partial = operator.is_partial_aggregate() || follows_aggregate;
        Some(match (&operator.role, operator.spark_name()) {
            (OperatorRole::Scan, _) => BoxKind::Table(operator.subject.clone()),
            (OperatorRole::Reused { .. }, _) => BoxKind::Reused(operator.subject.clone()),
            (OperatorRole::Join(join), _) => BoxKind::Join(joins, join.strategy),
            (OperatorRole::Subquery { .. }, _) => first.map(|_| BoxKind::Subquery)?,
            (OperatorRole::Cache, _) => BoxKind::Named("Cache".to_owned()),
            (_, "HashAggregate") if !is_partial => BoxKind::Aggregate,
            (_, "Union") => BoxKind::Union,
            (_, "Window") => BoxKind::Named(operator.name.clone()),
            _ if operator.inputs.is_empty() => BoxKind::Named(operator.name.clone()),
            _ => return None,
        })
    }
}

/// Whether an operator is part of a subquery that only repeats a broadcast, to prune folders.
fn only_prunes(plan: &ReadPlan, index: usize) -> bool {
    let operator = &plan.operators[index];
    let mut upwards =
        std::iter::successors(Some(operator), |below| Some(&plan.operators[below.parent?]));
    let Some(subquery) =
        upwards.find(|above| above.role == OperatorRole::Subquery { prunes: true })
    else {
        return false;
    };
    // Rows of several tables come from a join, and every join gets a box.
    let mut waiting = subquery.inputs.clone();
    while let Some(next) = waiting.pop() {
        if plan.operators[next].as_join().is_some() {
            return false;
        }
        waiting.extend(&plan.operators[next].inputs);
    }
    true
}

fn edge_of(operator: &ReadOperator) -> Option<Edge> {
    let (travel, key) = match &operator.role {
        OperatorRole::Shuffle(shuffle) => (Travel::Shuffle, shuffle.keys.join(", ")),
        OperatorRole::Reused { is_broadcast: false } => (Travel::Shuffle, String::new()),
        OperatorRole::Broadcast { .. } | OperatorRole::Reused { .. } => {
            (Travel::Broadcast, String::new())
        }
        OperatorRole::Subquery { .. } => (Travel::Answer, String::new()),
        _ => return None,
    };
    Some(Edge { travel, amount: operator.statistics.unwrap_or_default(), key, milliseconds: 0 })
}
