//! Logical plans: what a query means, before anything is decided about how to run it.

mod constraints;
mod declared;
mod domain;
mod fingerprint;
pub mod folders;
mod join;
mod operator;
mod source;
mod statistics;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

pub use constraints::{infer_from_equalities, infer_not_nulls};
pub use declared::{Declared, HotValue};
pub use domain::DomainJoin;
pub use fingerprint::positional_fingerprints;
pub use join::{EquiJoin, Hint, Join, JoinHints, JoinType, Side};
pub use operator::{Aliased, Distribute, GroupLimit, Op, Sample, union_output};
pub use source::{Buckets, Naming, Origin, Range, Source, TableName};
pub use statistics::Statistics;

use super::expr::{self, Attribute, ColumnSet, Expr, ExprSet};
use super::{Id, Tree};
use crate::error::Span;

/// A logical plan: what a query computes, and not how. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Plan(Arc<Node>);

/// One operator of a logical plan.
#[derive(Debug)]
pub struct Node {
    /// Survives rewrites of the node and its children, so it also tells which DataFrame a subtree
    /// came from.
    pub id: Id,
    pub op: Op,
    pub children: Vec<Plan>,
    pub output: Vec<Attribute>,
    /// The code that asked for this operator.
    pub span: Option<Span>,
    /// Operators in the whole plan.
    pub size: usize,
    pub joins: usize,
    /// Parts of all the expressions in the whole plan.
    pub parts: usize,
    constraints: OnceLock<ExprSet>,
    distinct_keys: OnceLock<Vec<Vec<Expr>>>,
}

impl std::ops::Deref for Plan {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        self.is(other) || self.op == other.op && self.children == other.children
    }
}

impl Hash for Plan {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint().hash(state);
    }
}

impl Tree for Plan {
    fn children(&self) -> &[Self] {
        &self.children
    }

    fn with_children(&self, children: Vec<Self>) -> Self {
        Self::build(self.id, self.op.clone(), children, self.span)
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Plan {
    pub fn new(op: Op, children: Vec<Self>) -> Self {
        Self::build(Id::for_operator(), op, children, None)
    }

    fn build(id: Id, mut op: Op, children: Vec<Self>, span: Option<Span>) -> Self {
        // Spark's UpdateAttributeNullability, done as each node is built so that it can never be
        // out of date.
        let mut refresh = |expr: &Expr| {
            let attribute = expr.as_attribute()?;
            let input = children
                .iter()
                .flat_map(|child| &child.output)
                .find(|column| *column == attribute)?;
            (input.nullable != attribute.nullable)
                .then(|| attribute.with_nullable(input.nullable).expr())
        };
        for expr in op.exprs_mut() {
            *expr = expr.substitute(&mut refresh);
        }
        let subqueries =
            op.exprs().into_iter().flat_map(Tree::walk).filter_map(|expr| match &expr.op {
                super::expr::Op::Subquery(_, plan, _) => Some(plan),
                _ => None,
            });
        let mut size: usize = 1;
        let mut joins = usize::from(matches!(op, Op::Join(_) | Op::Intersect | Op::Except));
        let mut parts = op.exprs().iter().map(|expr| expr.size).fold(0, usize::saturating_add);
        for input in children.iter().chain(subqueries) {
            size = size.saturating_add(input.size);
            joins = joins.saturating_add(input.joins);
            parts = parts.saturating_add(input.parts);
        }
        Self(Arc::new(Node {
            id,
            output: op.output(&children),
            op,
            children,
            span,
            size,
            joins,
            parts,
            constraints: OnceLock::new(),
            distinct_keys: OnceLock::new(),
        }))
    }

    /// A new operator above this plan.
    pub fn under(&self, op: Op) -> Self {
        Self::new(op, vec![self.clone()])
    }

    pub fn with_op(&self, op: Op) -> Self {
        self.rebuilt(op, self.children.clone())
    }

    /// Another operator in this one's place, answering to the same code.
    pub fn rebuilt(&self, op: Op, children: Vec<Self>) -> Self {
        Self::build(self.id, op, children, self.span)
    }

    /// Credits `span` with the operators that no code has claimed yet.
    pub fn at(&self, span: Option<Span>) -> Self {
        if self.span.is_some() || span.is_none() {
            return self.clone();
        }
        Self::build(
            self.id,
            self.op.clone(),
            self.children.iter().map(|child| child.at(span)).collect(),
            span,
        )
    }

    /// The same plan with an id of its own for every operator.
    pub fn renumbered(&self) -> Self {
        Self::build(
            Id::for_operator(),
            self.op.clone(),
            self.children.iter().map(Self::renumbered).collect(),
            self.span,
        )
    }

    pub fn map_exprs(&self, change: impl FnMut(&Expr) -> Expr) -> Self {
        let op = self.op.map_exprs(change);
        let unchanged = op.exprs().iter().zip(self.op.exprs()).all(|(new, old)| new.is(old));
        if unchanged { self.clone() } else { self.with_op(op) }
    }

    pub fn right(&self) -> &Self {
        &self.children[1]
    }

    pub fn project(&self, list: Vec<Expr>) -> Self {
        self.under(Op::project(list))
    }

    pub fn select(&self, columns: &[Attribute]) -> Self {
        self.project(expr::exprs(columns))
    }

    /// Filters by all of `conditions`, or returns the plan as it is if there are none.
    pub fn filter(&self, conditions: impl IntoIterator<Item = Expr>) -> Self {
        Expr::all(conditions)
            .map_or_else(|| self.clone(), |condition| self.under(Op::Filter(condition)))
    }

    pub fn aliased(&self, name: &str) -> Self {
        self.under(Op::Alias(name.into(), Aliased::Query))
    }

    pub fn limit(&self, rows: usize) -> Self {
        self.under(Op::LocalLimit(rows)).under(Op::GlobalLimit(rows))
    }

    pub fn join(&self, right: &Self, kind: JoinType, condition: Option<Expr>) -> Self {
        Self::new(
            Op::Join(Join { kind, condition, hints: JoinHints::default() }),
            vec![self.clone(), right.clone()],
        )
    }

    pub fn as_join(&self) -> Option<&Join> {
        if let Op::Join(join) = &self.op { Some(join) } else { None }
    }

    pub fn as_project(&self) -> Option<&[Expr]> {
        if let Op::Project { list, .. } = &self.op { Some(list) } else { None }
    }

    pub fn as_filter(&self) -> Option<&Expr> {
        if let Op::Filter(condition) = &self.op { Some(condition) } else { None }
    }

    /// The plans of the subqueries in this operator's expressions.
    pub fn subqueries(&self) -> impl Iterator<Item = &Self> {
        let parts = self.op.exprs().into_iter().flat_map(Tree::walk);
        parts.filter_map(Expr::as_subquery).map(|subquery| subquery.plan)
    }

    /// The columns that this operator reads.
    pub fn references(&self) -> ColumnSet {
        ColumnSet::used_by(self.op.exprs())
    }

    pub fn is_deterministic(&self) -> bool {
        self.op.exprs().iter().all(|expr| expr.deterministic)
    }

    /// The children's columns, side by side.
    pub fn input(&self) -> Vec<Attribute> {
        if let Op::DomainJoin(_) = self.op {
            return self.output.clone();
        }
        self.children.iter().flat_map(|child| child.output.iter().cloned()).collect()
    }

    /// Rewrites children first, and lets `rule` give a node new output columns: those above are
    /// rebound to them.
    pub fn transform_up_with_new_output(
        &self,
        rule: &mut dyn FnMut(&Self) -> Option<Self>,
    ) -> Self {
        let children: Vec<_> =
            self.children.iter().map(|child| child.transform_up_with_new_output(rule)).collect();
        let pairs = self
            .children
            .iter()
            .zip(&children)
            .flat_map(|(old, new)| old.output.iter().zip(&new.output));
        let renamed: Vec<_> = pairs.filter(|(old, new)| old != new).collect();
        let follow = |column: &Attribute| {
            renamed
                .iter()
                .find(|(old, _)| *old == column)
                .map(|(_, new)| Attribute { id: new.id, ..column.clone() })
        };
        let node = if children.iter().zip(&self.children).all(|(new, old)| new.is(old)) {
            self.clone()
        } else {
            let mut op = self.op.map_exprs(|expr| {
                expr.substitute(&mut |expr| Some(follow(expr.as_attribute()?)?.expr()))
            });
            if let Op::Project { hidden: columns, .. } | Op::Generate { dropped: columns, .. } =
                &mut op
            {
                for column in columns.iter_mut() {
                    *column = follow(column).unwrap_or_else(|| column.clone());
                }
            }
            self.rebuilt(op, children)
        };
        rule(&node).unwrap_or(node)
    }
}
