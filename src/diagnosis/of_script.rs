//! The findings of a run in joinlab's own engine, whose plan is read as any printed one is.

use super::{Evidence, Finding, OperatorRole, PrintedPlan, ReadOperator, ReadPlan, StageLoad};
use crate::trace::{Bytes, End, Kind, NodeId, Outline, Stage, Trace};

pub fn findings_of_script(trace: &Trace) -> Vec<Finding> {
    let Some(outline) = trace.plans.last() else { return Vec::new() };
    let Some(mut printed) = PrintedPlan::all_in(&outline.text).ok().and_then(|mut all| all.pop())
    else {
        return Vec::new();
    };
    use_names_of(outline, &mut printed.plan);
    let size_of = |exchange: &ReadOperator| {
        let node = Some(NodeId(exchange.plan_id?));
        match &trace.stages.iter().find(|stage| stage.end.node() == node)?.end {
            End::Broadcast(broadcast) => Some(broadcast.table?.bytes),
            end => Some(end.written().bytes),
        }
    };
    let evidence = Evidence {
        plan: &printed.plan,
        initial: printed.initial.as_ref(),
        size_of: &size_of,
        filled_cache: &|_| false,
        stages: trace.stages.iter().map(load_of).collect(),
        is_threshold_off: false,
        is_modelled: trace.is_scaled(),
    };
    evidence.findings()
}

/// `explain()` does not print the names that a script gave its tables.
fn use_names_of(outline: &Outline, plan: &mut ReadPlan) {
    let names = outline.nodes.iter().filter(|node| node.name == "Scan");
    let is_scan = |index: &usize| {
        matches!(plan.operators[*index].role, OperatorRole::Scan | OperatorRole::Cache)
            && !plan.is_cached(*index)
    };
    let scans: Vec<_> = (0..plan.operators.len()).filter(is_scan).collect();
    // The two list subqueries in different places.
    if scans.len() == names.clone().count() && !scans.iter().any(|scan| plan.is_in_subquery(*scan))
    {
        for (scan, node) in scans.into_iter().zip(names) {
            plan.operators[scan].detail.clone_from(&node.detail);
        }
        plan.name_tables();
    }
}

fn load_of(stage: &Stage) -> StageLoad {
    let mut fetched_rows = vec![0_u64; stage.tasks.len()];
    let fetches = stage.root.walk().filter(|operator| matches!(operator.kind, Kind::Fetch { .. }));
    for output in fetches.flat_map(|fetch| &fetch.outputs) {
        let of_one_task = output.amount.rows.0 / stage.tasks[output.task].count;
        fetched_rows[output.task] = fetched_rows[output.task].saturating_add(of_one_task);
    }
    let tasks = stage.tasks.iter().zip(stage.loads());
    StageLoad {
        number: stage.number,
        fetched_rows,
        spilled: stage.root.walk_working().map(crate::trace::Operator::spilled).sum(),
        spilling_tasks: tasks
            .filter(|(_, load)| load.spilled > Bytes(0))
            .map(|(task, _)| task.count)
            .sum(),
    }
}
