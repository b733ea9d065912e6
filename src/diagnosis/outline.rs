//! A real plan as the plan pane shows it.

use super::{OperatorRole, ReadOperator, ReadPlan};
use crate::trace::{NodeId, Outline, OutlineNode};

impl ReadPlan {
    /// The tree without ids or wrappers, a line for each operator.
    pub fn tree_text(&self) -> String {
        self.outline(|_| NodeId(0), |_| None).text
    }

    /// `id_of` gives the id for an operator's place, and `measured` says what Spark measured of it.
    pub fn outline(
        &self,
        id_of: impl Fn(usize) -> NodeId,
        measured: impl Fn(&ReadOperator) -> Option<String>,
    ) -> Outline {
        let mut nodes = Vec::<OutlineNode>::new();
        let mut text = String::new();
        for (index, operator) in self.operators.iter().enumerate() {
            let mut path = Vec::new();
            if let Some(parent) = operator.parent {
                path.clone_from(&nodes[parent].path);
                path.push(self.operators[parent].inputs.last() == Some(&index));
            }
            text += &format!("{}{} {}\n", branches(&path), operator.name, operator.detail);
            nodes.push(OutlineNode {
                id: id_of(index),
                path,
                name: operator.name.clone(),
                detail: operator.detail.clone(),
                brief_detail: brief_detail(operator),
                needs_detail: operator.role == OperatorRole::Scan,
                is_minor: operator.role == OperatorRole::Project && operator.inputs.len() == 1,
                purpose: operator.purpose(),
                estimate: None,
                measured: measured(operator),
                span: None,
                choice: None,
            });
        }
        Outline { nodes, text }
    }
}

fn brief_detail(operator: &ReadOperator) -> Option<String> {
    match &operator.role {
        OperatorRole::Join(join) => join.type_name(),
        OperatorRole::Shuffle(shuffle) if !shuffle.keys.is_empty() => {
            Some(format!("by {}", shuffle.keys.join(", ")))
        }
        _ => None,
    }
}

/// The lines that `explain()` draws before an operator.
fn branches(path: &[bool]) -> String {
    let level = |(depth, is_last): (usize, &bool)| match (depth + 1 == path.len(), is_last) {
        (true, true) => "+- ",
        (true, false) => ":- ",
        (false, true) => "   ",
        (false, false) => ":  ",
    };
    path.iter().enumerate().map(level).collect()
}
