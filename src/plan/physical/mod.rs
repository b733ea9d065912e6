//! Physical plans: the operators that run, and the exchanges that move rows between them.

mod aggregation;
mod choice;
mod codegen;
mod estimates;
mod exchange;
mod join_selection;
mod layout;
mod planner;
mod preparation;
mod pruning;
mod requirements;
mod scan;

use std::sync::Arc;

pub use aggregation::{AggregateMode, Aggregation, Algorithm, Call};
pub use choice::{Choice, DroppedHint, JoinInput, Reason, Remedy, Strategy, describe_estimate};
pub(super) use codegen::collapse_codegen_stages;
pub use exchange::{Exchange, Measured, Movement, QueryStage, Read, ReadKind, ShuffleOrigin};
pub(super) use join_selection::can_plan_as_broadcast_hash_join;
pub use layout::Placement;
pub(super) use planner::plan;
pub use preparation::Promise;
pub(super) use preparation::{can_adapt, finish, prepare};
pub(super) use pruning::plan_dynamic_pruning_filters;
pub use pruning::{KeySource, Pruning};
pub use requirements::packed_keys;
pub(super) use requirements::{ensure_requirements, is_valid};
pub use scan::{Bucketing, Scan};

use super::expr::{self, Attribute, Expr, Over, SortOrder, hash_of};
use super::logical::{self, EquiJoin, GroupLimit, JoinType, Plan, Sample, Side};
use super::{Id, Subquery, Tree};
use crate::error::Span;

/// A physical operator.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "an operator always lives behind an `Arc`")]
pub enum Op {
    Scan(Scan),
    Project(Vec<Expr>),
    Filter(Expr),
    Sort {
        order: Vec<SortOrder>,
        global: bool,
    },
    Exchange(Exchange),
    /// Reads what an identical exchange elsewhere in the plan wrote.
    Reused {
        original: Exec,
        columns: Vec<Attribute>,
    },
    Join(Join),
    Aggregate(Aggregation),
    LocalLimit(usize),
    GlobalLimit(Cut),
    CollectLimit(Cut),
    Window {
        calls: Vec<Expr>,
        over: Over,
    },
    /// It runs before the shuffle on each task's own rows, and then again on whole groups.
    GroupLimit {
        limit: GroupLimit,
        is_final: bool,
    },
    EvalPython {
        udfs: Vec<Expr>,
        produced: Vec<Attribute>,
    },
    Sample(Sample),
    TakeOrdered {
        cut: Cut,
        order: Vec<SortOrder>,
        list: Vec<Expr>,
    },
    Union,
    Coalesce(usize),
    Generate {
        generator: Expr,
        kept: Vec<Attribute>,
        produced: Vec<Attribute>,
    },
    Expand {
        projections: Vec<Vec<Expr>>,
        produced: Vec<Attribute>,
    },
    ColumnarToRow,
    /// A finished stage. To the rules it is a leaf.
    QueryStage(QueryStage),
    /// `AQEShuffleRead`: each task's share of a finished shuffle.
    ShuffleRead {
        kind: ReadKind,
        reads: Vec<Read>,
    },
    Empty(Plan),
}

/// The rows that a limit and an offset leave: the first `limit`, less the first `offset` of those.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Cut {
    pub limit: Option<usize>,
    pub offset: usize,
}

impl Cut {
    /// How many rows must be read at most.
    pub fn end(self) -> usize {
        self.limit.unwrap_or(usize::MAX)
    }
}

/// A join, with the operator that was chosen for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub strategy: Strategy,
    pub kind: JoinType,
    /// For a nested loop there are no keys, and the whole condition is the residual.
    pub on: EquiJoin,
    /// The side that is held in memory while the other streams past it.
    pub build: Side,
    pub null_aware: bool,
    pub skew: bool,
    pub choice: Choice,
}

/// A physical plan: how a query runs. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Exec(Arc<Node>);

/// One operator of a physical plan.
#[derive(Clone, Debug)]
pub struct Node {
    pub id: Id,
    pub op: Op,
    pub children: Vec<Exec>,
    pub output: Vec<Attribute>,
    /// The logical operator that this one was planned for. An exchange or a sort that Spark added
    /// has none.
    pub link: Option<Plan>,
    pub span: Option<Span>,
    /// The `n` of `*(n)`: operators that share it are compiled into one loop.
    pub codegen: Option<u32>,
}

impl std::ops::Deref for Exec {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Exec {
    fn eq(&self, other: &Self) -> bool {
        self.is(other) || self.op == other.op && self.children == other.children
    }
}

impl Tree for Exec {
    fn children(&self) -> &[Self] {
        &self.children
    }

    fn with_children(&self, children: Vec<Self>) -> Self {
        self.changed(|node| node.children = children)
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Op {
    fn output(&self, children: &[Exec]) -> Vec<Attribute> {
        match self {
            Self::Scan(scan) => scan.columns.clone(),
            Self::Reused { columns, .. } | Self::Expand { produced: columns, .. } => {
                columns.clone()
            }
            Self::Project(list)
            | Self::TakeOrdered { list, .. }
            | Self::Aggregate(Aggregation { results: list, .. }) => {
                list.iter().map(Expr::output).collect()
            }
            Self::Filter(condition) => {
                fn is_strict(expr: &Expr) -> bool {
                    expr.args.is_empty()
                        || expr.is_null_intolerant() && expr.args.iter().all(is_strict)
                }
                let conjuncts = condition.conjuncts();
                let present = expr::ColumnSet::used_by(
                    conjuncts
                        .iter()
                        .filter(|test| test.op == expr::Op::IsNotNull && is_strict(test.child())),
                );
                children[0]
                    .output
                    .iter()
                    .map(|column| {
                        column.with_nullable(column.nullable && !present.contains(column))
                    })
                    .collect()
            }
            Self::Join(join) => join.kind.output(&children[0].output, &children[1].output),
            Self::Union => logical::union_output(children.iter().map(|child| &child.output[..])),
            Self::Generate { kept, produced, .. } => [&kept[..], produced].concat(),
            Self::Window { calls, .. } => {
                children[0].output.iter().cloned().chain(calls.iter().map(Expr::output)).collect()
            }
            Self::EvalPython { produced, .. } => [&children[0].output[..], produced].concat(),
            Self::QueryStage(stage) => stage.plan.output.clone(),
            Self::Empty(plan) => plan.output.clone(),
            _ => children[0].output.clone(),
        }
    }

    pub fn exprs(&self) -> Vec<&Expr> {
        fn keys(order: &[SortOrder]) -> impl Iterator<Item = &Expr> {
            order.iter().map(|key| &key.expr)
        }
        match self {
            Self::Project(list)
            | Self::Exchange(Exchange { movement: Movement::Hash(list, _), .. }) => {
                list.iter().collect()
            }
            Self::Exchange(Exchange { movement: Movement::Broadcast { keys, .. }, .. }) => {
                keys.iter().collect()
            }
            Self::Filter(expr) | Self::Generate { generator: expr, .. } => vec![expr],
            Self::Sort { order, .. }
            | Self::Exchange(Exchange { movement: Movement::Range(order, _), .. }) => {
                keys(order).collect()
            }
            Self::Join(join) => join.on.keys.iter().flatten().chain(&join.on.residual).collect(),
            Self::Aggregate(aggregation) => {
                let reads_rows = aggregation.calls.iter().filter(|call| call.mode.reads_rows());
                aggregation
                    .keys
                    .iter()
                    .chain(reads_rows.flat_map(|call| &call.args))
                    .chain(&aggregation.results)
                    .collect()
            }
            Self::TakeOrdered { order, list, .. } => keys(order).chain(list).collect(),
            Self::Expand { projections, .. } => projections.iter().flatten().collect(),
            Self::Window { calls, over } => calls.iter().chain(over.exprs()).collect(),
            Self::GroupLimit { limit, .. } => limit.over.exprs().collect(),
            Self::EvalPython { udfs, .. } => udfs.iter().collect(),
            Self::Scan(_)
            | Self::Exchange(_)
            | Self::Reused { .. }
            | Self::LocalLimit(_)
            | Self::GlobalLimit(_)
            | Self::CollectLimit(_)
            | Self::Sample(_)
            | Self::Union
            | Self::Coalesce(_)
            | Self::ColumnarToRow
            | Self::QueryStage(_)
            | Self::ShuffleRead { .. }
            | Self::Empty(_) => Vec::new(),
        }
    }
}

impl Exec {
    pub fn new(op: Op, children: Vec<Self>) -> Self {
        let output = op.output(&children);
        Self(Arc::new(Node {
            id: Id::for_operator(),
            op,
            children,
            output,
            link: None,
            span: None,
            codegen: None,
        }))
    }

    pub fn changed(&self, change: impl FnOnce(&mut Node)) -> Self {
        let mut node = Node::clone(self);
        change(&mut node);
        node.output = node.op.output(&node.children);
        Self(Arc::new(node))
    }

    pub fn under(&self, op: Op) -> Self {
        Self::new(op, vec![self.clone()])
    }

    pub fn with_op(&self, op: Op) -> Self {
        self.changed(|node| node.op = op)
    }

    pub fn as_join(&self) -> Option<&Join> {
        if let Op::Join(join) = &self.op { Some(join) } else { None }
    }

    pub fn input(&self) -> Vec<Attribute> {
        self.children.iter().flat_map(|child| child.output.iter().cloned()).collect()
    }

    pub fn subqueries(&self) -> Vec<&Subquery> {
        self.op.exprs().into_iter().flat_map(Expr::subqueries).collect()
    }

    /// The operator that a stage or a reused exchange stands for.
    pub fn unwrapped(&self) -> &Self {
        match &self.op {
            Op::QueryStage(QueryStage { plan, .. }) | Op::Reused { original: plan, .. } => {
                plan.unwrapped()
            }
            _ => self,
        }
    }

    /// The id that a trace knows it by. A stage has the id of its exchange.
    pub fn node_id(&self) -> Id {
        if let Op::QueryStage(stage) = &self.op { stage.plan.id } else { self.id }
    }

    /// Equal for plans that give the same rows in the same partitions, whatever their columns are
    /// called.
    pub fn fingerprint(&self) -> u64 {
        let node = self.unwrapped();
        let mut input = node.input();
        let directions =
            |order: &[SortOrder]| order.iter().map(|key| key.direction).collect::<Vec<_>>();
        let shape = match &node.op {
            Op::ColumnarToRow => return node.child().fingerprint(),
            Op::Scan(scan) => {
                let tests = scan
                    .partition_filters
                    .iter()
                    .chain(scan.prunings.iter().map(|pruning| pruning.test.child()));
                let sources: Vec<_> =
                    scan.prunings.iter().map(|pruning| pruning.other_side().0).collect();
                hash_of((
                    scan.source.fingerprint(),
                    &scan.ordinals,
                    logical::positional_fingerprints(tests, &scan.schema),
                    sources,
                ))
            }
            Op::Sort { order, global } => hash_of((directions(order), global)),
            Op::TakeOrdered { order, cut, .. } => hash_of((directions(order), cut)),
            Op::GlobalLimit(cut) | Op::CollectLimit(cut) => hash_of(cut),
            Op::GroupLimit { limit, is_final } => {
                hash_of((directions(&limit.over.order), limit.ranking, limit.limit, is_final))
            }
            Op::Sample(sample) => hash_of((sample.fraction.to_bits(), sample.seed)),
            Op::Exchange(Exchange { movement, origin, .. }) => {
                let order = if let Movement::Range(order, _) = movement {
                    directions(order)
                } else {
                    Vec::new()
                };
                let null_aware = matches!(movement, Movement::Broadcast { null_aware: true, .. });
                hash_of((
                    std::mem::discriminant(movement),
                    movement.partitions(),
                    origin,
                    order,
                    null_aware,
                ))
            }
            Op::Join(join) => hash_of((
                join.strategy,
                std::mem::discriminant(&join.kind),
                join.build,
                join.on.keys[0].len(),
            )),
            Op::Aggregate(aggregation) => {
                input.extend(aggregation.grouped_columns());
                let calls = aggregation.calls.iter().map(|call| (call.aggregate, call.mode));
                hash_of((aggregation.keys.len(), calls.collect::<Vec<_>>()))
            }
            Op::LocalLimit(count) | Op::Coalesce(count) => *count as u64,
            Op::Generate { kept, .. } => {
                hash_of(logical::positional_fingerprints(&expr::exprs(kept), &input))
            }
            Op::ShuffleRead { reads, .. } => hash_of(reads),
            Op::Project(_)
            | Op::Filter(_)
            | Op::Reused { .. }
            | Op::Window { .. }
            | Op::EvalPython { .. }
            | Op::Union
            | Op::Expand { .. }
            | Op::QueryStage(_)
            | Op::Empty(_) => 0,
        };
        let children: Vec<_> = node.children.iter().map(Self::fingerprint).collect();
        hash_of((
            std::mem::discriminant(&node.op),
            shape,
            logical::positional_fingerprints(node.op.exprs(), &input),
            children,
        ))
    }
}
