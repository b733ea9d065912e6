//! A plan that Spark printed, with all that its text tells.

use std::collections::HashMap;

use super::{Evidence, Finding, OperatorRole, ReadPlan, text};
use crate::error::Result;
use crate::trace::{Bytes, NodeId, Outline};

/// One physical plan in a text.
#[derive(Debug)]
pub struct PrintedPlan {
    /// Of an adaptive plan that is printed twice, the final one.
    pub plan: ReadPlan,
    pub(super) initial: Option<ReadPlan>,
    /// Whether adaptive execution may still change it.
    pub may_change: bool,
    /// Its lines, out of the table or the log that they were in.
    pub(super) text: String,
    /// Spark's estimate for each table, which the `cost` mode prints.
    pub estimates: HashMap<String, Bytes>,
}

impl PrintedPlan {
    /// There is at least one.
    pub fn all_in(text: &str) -> Result<Vec<Self>> {
        text::read(text)
    }

    /// An operator's id is its place in the plan.
    pub fn outline(&self) -> Outline {
        let outline =
            self.plan.outline(|index| NodeId(index as u32), super::ReadOperator::printed_size);
        Outline { text: self.text.clone(), ..outline }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let evidence = Evidence {
            plan: &self.plan,
            initial: self.initial.as_ref(),
            size_of: &|exchange| Some(exchange.statistics?.bytes),
            filled_cache: &|_| false,
            stages: Vec::new(),
            is_threshold_off: false,
            is_modelled: false,
        };
        let mut findings = evidence.findings();
        let is_cut = |operator: &super::ReadOperator| {
            let is_source = matches!(
                operator.role,
                OperatorRole::Scan
                    | OperatorRole::Cache
                    | OperatorRole::Reused { .. }
                    | OperatorRole::Subquery { .. }
            );
            let may_be_source = operator.role == OperatorRole::Other
                && !matches!(
                    operator.spark_name(),
                    "Sort" | "Filter" | "HashAggregate" | "AQEShuffleRead"
                );
            operator.inputs.is_empty() && !is_source && !may_be_source
        };
        if self.plan.operators.iter().any(is_cut) {
            let text = "The plan is cut short, so joins or findings may be missing.".to_owned();
            findings.insert(0, Finding::new("cut short", "reading-a-plan", text));
        }
        if self.may_change && self.plan.joins().iter().any(|(_, join)| join.strategy.shuffles()) {
            let text = "This plan is not final. Adaptive execution may still change a join to a broadcast. Call explain() again after collect() to see what ran.";
            findings.push(Finding::new("not final", "adaptive-execution", text.to_owned()));
        }
        findings
    }
}
