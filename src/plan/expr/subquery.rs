//! A subquery inside an expression.
//!
//! Its plan no longer mentions the outer row. The expression's arguments are the values on the left
//! of `IN`, then the conditions that tie the plan to the outer row, then the outer columns that it
//! read as it was written.

use std::hash::{Hash, Hasher};

use super::{Expr, Op};
use crate::plan::logical::{Hint, Plan};
use crate::plan::{Id, Tree};

/// What a query asks of a subquery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubqueryKind {
    Exists,
    /// With this many values on the left of `IN`.
    In(usize),
    Scalar,
    /// Dynamic partition pruning. The arguments are a table's partition key, then the join keys of
    /// the plan. The key must be among the values of the one at this place.
    Pruning(usize),
}

/// What is known of the rows that a scalar subquery has for one outer row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatchingRows {
    /// It is one aggregate, which has a value even where no row matches.
    Total,
    AtMostOne,
    /// The join must check that there is no second row.
    Unknown,
}

/// What a subquery carries beside its plan.
#[derive(Clone, Debug)]
pub struct SubqueryNotes {
    /// The number that a plan shows for it.
    pub id: Id,
    /// The hint at its top, which goes to the join that it becomes.
    pub hint: Option<Hint>,
    pub matches: MatchingRows,
    /// The names by which its `DomainJoin`s know the outer columns.
    pub outer: Vec<Id>,
    /// Whether the optimiser made it, so that it is planned as it is.
    pub is_optimized: bool,
    /// The plan before decorrelation, for `explain(True)`.
    pub written: Plan,
}

impl SubqueryNotes {
    /// For a subquery that does not read the outer row.
    pub fn plain(written: &Plan) -> Self {
        Self {
            id: Id::for_column(),
            hint: None,
            matches: MatchingRows::Unknown,
            outer: Vec::new(),
            is_optimized: false,
            written: written.clone(),
        }
    }
}

impl PartialEq for SubqueryNotes {
    fn eq(&self, other: &Self) -> bool {
        self.hint == other.hint && self.matches == other.matches
    }
}

impl Hash for SubqueryNotes {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.matches.hash(state);
    }
}

/// A subquery expression, taken apart.
pub struct SubqueryParts<'a> {
    pub kind: SubqueryKind,
    pub plan: &'a Plan,
    pub notes: &'a SubqueryNotes,
    pub values: &'a [Expr],
    pub conditions: &'a [Expr],
    pub outer: &'a [Expr],
}

impl Expr {
    pub fn as_subquery(&self) -> Option<SubqueryParts<'_>> {
        let Op::Subquery(kind, plan, notes) = &self.op else { return None };
        let (values, rest) = self.args.split_at(match kind {
            SubqueryKind::In(count) => *count,
            SubqueryKind::Exists | SubqueryKind::Scalar | SubqueryKind::Pruning(_) => 0,
        });
        let (conditions, outer) = rest.split_at(rest.len() - notes.outer.len());
        Some(SubqueryParts { kind: *kind, plan, notes, values, conditions, outer })
    }

    /// The one value of `plan`, which reads no outer row.
    pub fn scalar_subquery(plan: &Plan) -> Self {
        let op = Op::Subquery(SubqueryKind::Scalar, plan.clone(), SubqueryNotes::plain(plan));
        Self::new(op, Vec::new(), plan.output[0].ty.clone())
    }

    /// As `scalar_subquery`, for a plan that no rule should change again.
    pub fn optimized_subquery(plan: &Plan) -> Self {
        let notes = SubqueryNotes { is_optimized: true, ..SubqueryNotes::plain(plan) };
        Self::scalar_subquery(plan).with_op(Op::Subquery(SubqueryKind::Scalar, plan.clone(), notes))
    }

    pub fn has_subquery(&self) -> bool {
        self.walk()
            .any(|expr| matches!(expr.op, Op::Subquery(..) | Op::Planned(_) | Op::Pruning(..)))
    }

    pub fn has_correlated_subquery(&self) -> bool {
        self.walk().filter_map(Self::as_subquery).any(|subquery| !subquery.conditions.is_empty())
    }
}
