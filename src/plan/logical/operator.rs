//! The logical operators: their expressions, and the columns that they give.

use crate::plan::Tree;
use crate::plan::expr::{self, Attribute, Expr, Over, SortOrder};
use crate::plan::physical::Exec;
use std::sync::Arc;

use super::{DomainJoin, Hint, Join, Origin, Plan, Source};

/// A logical operator.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Scan {
        source: Source,
        columns: Vec<Attribute>,
        origin: Origin,
    },
    /// `hidden` holds the keys that a `USING` join merged away, which `b.id` can still reach.
    Project {
        list: Vec<Expr>,
        hidden: Vec<Attribute>,
    },
    Filter(Expr),
    Join(Join),
    Aggregate {
        keys: Vec<Expr>,
        results: Vec<Expr>,
    },
    Deduplicate(Vec<Expr>),
    /// SQL's DISTINCT. The optimiser replaces it, and `Intersect` and `Except` too.
    Distinct,
    Intersect,
    Except,
    /// Adds a column for each of `calls`, which are named window expressions.
    Window {
        calls: Vec<Expr>,
        over: Over,
    },
    GroupLimit(GroupLimit),
    /// Adds a column for each of `udfs`.
    EvalPython {
        udfs: Vec<Expr>,
        produced: Vec<Attribute>,
    },
    /// Keeps each row by chance.
    Sample(Sample),
    Offset(usize),
    Sort {
        order: Vec<SortOrder>,
        global: bool,
    },
    GlobalLimit(usize),
    LocalLimit(usize),
    Union,
    /// Without a shuffle, this is `coalesce`.
    Repartition {
        partitions: usize,
        shuffle: bool,
    },
    RepartitionBy {
        by: Distribute,
        partitions: Option<usize>,
    },
    /// A shuffle whose partitions adaptive execution may both merge and split.
    Rebalance {
        keys: Vec<Expr>,
        partitions: Option<usize>,
    },
    /// `explode`. The child's `dropped` columns are needed only by the generator.
    Generate {
        generator: Expr,
        produced: Vec<Attribute>,
        dropped: Vec<Attribute>,
    },
    /// Each input row once for each projection.
    Expand {
        projections: Vec<Vec<Expr>>,
        produced: Vec<Attribute>,
    },
    DomainJoin(DomainJoin),
    Alias(Arc<str>, Aliased),
    Hint(Hint),
    /// Part of a query that adaptive execution has already started.
    QueryStage {
        logical: Plan,
        physical: Exec,
    },
    /// Part of a query that adaptive execution has found to be empty.
    Empty(Plan),
}

/// What an alias names. Only `explain(True)` tells these apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aliased {
    Query,
    View,
    SavedTable,
    /// A query that WITH named.
    CommonTable,
}

/// Spark's `WindowGroupLimit`: keeps only the rows of each group that rank within `limit`.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupLimit {
    pub over: Over,
    pub ranking: expr::WindowFunction,
    pub limit: usize,
}

/// `df.sample(fraction, seed)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub fraction: f64,
    pub seed: i64,
}

/// How `repartition` by columns places rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Distribute {
    Hash(Vec<Expr>),
    Range(Vec<SortOrder>),
}

impl Op {
    pub fn project(list: Vec<Expr>) -> Self {
        Self::Project { list, hidden: Vec::new() }
    }

    /// A `Window` over `over`, with each of `calls` changed to match.
    pub fn window(calls: &[Expr], over: Over) -> Self {
        let mut moved = |call: &Expr| {
            let window = call.as_window()?;
            Some(window.call(window.arguments(&call.args), &over))
        };
        Self::Window { calls: calls.iter().map(|call| call.substitute(&mut moved)).collect(), over }
    }

    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Project { list, .. } | Self::Deduplicate(list) => list.iter().collect(),
            Self::RepartitionBy { by: Distribute::Hash(keys), .. } => keys.iter().collect(),
            Self::Filter(expr) | Self::Generate { generator: expr, .. } => vec![expr],
            Self::Join(join) => join.condition.iter().collect(),
            Self::Aggregate { keys, results } => keys.iter().chain(results).collect(),
            Self::Sort { order, .. } | Self::RepartitionBy { by: Distribute::Range(order), .. } => {
                order.iter().map(|order| &order.expr).collect()
            }
            Self::Expand { projections, .. } => projections.iter().flatten().collect(),
            Self::Window { calls, over } => calls.iter().chain(over.exprs()).collect(),
            Self::GroupLimit(limit) => limit.over.exprs().collect(),
            Self::EvalPython { udfs: list, .. } | Self::Rebalance { keys: list, .. } => {
                list.iter().collect()
            }
            Self::DomainJoin(domain) => domain.condition.iter().collect(),
            Self::Scan { .. }
            | Self::Distinct
            | Self::Intersect
            | Self::Except
            | Self::Sample(_)
            | Self::Offset(_)
            | Self::GlobalLimit(_)
            | Self::LocalLimit(_)
            | Self::Union
            | Self::Repartition { .. }
            | Self::Alias(..)
            | Self::Hint(_)
            | Self::QueryStage { .. }
            | Self::Empty(_) => Vec::new(),
        }
    }

    pub(super) fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Project { list, .. } | Self::Deduplicate(list) => list.iter_mut().collect(),
            Self::RepartitionBy { by: Distribute::Hash(keys), .. } => keys.iter_mut().collect(),
            Self::Filter(expr) | Self::Generate { generator: expr, .. } => vec![expr],
            Self::Join(join) => join.condition.iter_mut().collect(),
            Self::Aggregate { keys, results } => keys.iter_mut().chain(results).collect(),
            Self::Sort { order, .. } | Self::RepartitionBy { by: Distribute::Range(order), .. } => {
                order.iter_mut().map(|order| &mut order.expr).collect()
            }
            Self::Expand { projections, .. } => projections.iter_mut().flatten().collect(),
            Self::Window { calls, over } => calls.iter_mut().chain(over.exprs_mut()).collect(),
            Self::GroupLimit(limit) => limit.over.exprs_mut().collect(),
            Self::EvalPython { udfs: list, .. } | Self::Rebalance { keys: list, .. } => {
                list.iter_mut().collect()
            }
            Self::DomainJoin(domain) => domain.condition.iter_mut().collect(),
            Self::Scan { .. }
            | Self::Distinct
            | Self::Intersect
            | Self::Except
            | Self::Sample(_)
            | Self::Offset(_)
            | Self::GlobalLimit(_)
            | Self::LocalLimit(_)
            | Self::Union
            | Self::Repartition { .. }
            | Self::Alias(..)
            | Self::Hint(_)
            | Self::QueryStage { .. }
            | Self::Empty(_) => Vec::new(),
        }
    }

    pub fn map_exprs(&self, mut change: impl FnMut(&Expr) -> Expr) -> Self {
        let mut op = self.clone();
        for expr in op.exprs_mut() {
            *expr = change(expr);
        }
        op
    }

    pub(super) fn output(&self, children: &[Plan]) -> Vec<Attribute> {
        match self {
            Self::Scan { columns, .. } | Self::Expand { produced: columns, .. } => columns.clone(),
            Self::Project { list, .. } | Self::Aggregate { results: list, .. } => {
                list.iter().map(Expr::output).collect()
            }
            Self::Join(join) => join.kind.output(&children[0].output, &children[1].output),
            Self::Union => union_output(children.iter().map(|child| &child.output[..])),
            Self::Generate { produced, dropped, .. } => children[0]
                .output
                .iter()
                .filter(|column| !dropped.contains(column))
                .chain(produced)
                .cloned()
                .collect(),
            Self::DomainJoin(domain) => domain.output(&children[0].output),
            Self::Window { calls, .. } => {
                children[0].output.iter().cloned().chain(calls.iter().map(Expr::output)).collect()
            }
            Self::EvalPython { produced, .. } => [&children[0].output[..], produced].concat(),
            Self::Alias(name, _) => children[0]
                .output
                .iter()
                .map(|column| Attribute { qualifier: Some(name.clone()), ..column.clone() })
                .collect(),
            Self::QueryStage { logical, .. } | Self::Empty(logical) => logical.output.clone(),
            _ => children[0].output.clone(),
        }
    }
}

/// The first input's columns, nullable if any input's are.
pub fn union_output<'a>(inputs: impl Iterator<Item = &'a [Attribute]>) -> Vec<Attribute> {
    let merge = |all: Vec<Attribute>, next: Vec<Attribute>| {
        all.iter()
            .zip(next)
            .map(|(column, other)| column.with_nullable(column.nullable || other.nullable))
            .collect()
    };
    inputs.map(<[_]>::to_vec).reduce(merge).unwrap_or_default()
}
