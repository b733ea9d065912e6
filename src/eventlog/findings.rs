//! What a log can tell `diagnosis` about a query.

use super::{LoggedQuery, LoggedStage};
use crate::diagnosis::{Evidence, Finding, Metric, ReadOperator, StageLoad};
use crate::trace::Bytes;

fn load_of(stage: &LoggedStage) -> StageLoad {
    let finished = stage.tasks.iter().filter(|task| task.succeeded());
    StageLoad {
        number: stage.id,
        fetched_rows: finished.map(|task| task.fetched_rows).collect(),
        spilled: Bytes(stage.sum(|task| task.spilled_bytes)),
        spilling_tasks: stage.sum(|task| u64::from(task.spilled_bytes > 0)),
    }
}

impl LoggedQuery {
    pub fn findings(&self) -> Vec<Finding> {
        let threshold = self.settings.get("spark.sql.autoBroadcastJoinThreshold");
        let evidence = Evidence {
            plan: self.final_plan(),
            initial: self.plans.first(),
            size_of: &|exchange| self.value(exchange, Metric::DataSize).map(Bytes),
            filled_cache: &|operator| self.has_measured(operator),
            stages: self.stages.iter().map(load_of).collect(),
            is_threshold_off: threshold.is_some_and(|value| value.starts_with('-')),
            is_modelled: false,
        };
        evidence.findings()
    }

    /// Whether one of this query's own tasks ran the operator.
    pub fn has_measured(&self, operator: &ReadOperator) -> bool {
        [Metric::Rows, Metric::DataSize]
            .into_iter()
            .any(|metric| self.value(operator, metric).is_some())
    }
}
