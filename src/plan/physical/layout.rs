//! What is known about where an operator's rows are, and in what order. It is how exchanges and
//! sorts get skipped.

use super::{Algorithm, Bucketing, Exec, Join, Movement, Op, ReadKind, Scan, Strategy};
use crate::data::Direction;
use crate::plan::Tree;
use crate::plan::expr::{Attribute, Expr, SortOrder};
use crate::plan::logical::{JoinType, Side, Source};

/// A rule that says which partition a row is in. Each key comes with the expressions known to equal
/// it.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    Single,
    Hash(Vec<Vec<Expr>>),
    Range(Vec<SortedKey>),
}

/// One key that rows are sorted by, with every expression that is known to equal it.
#[derive(Clone, Debug, PartialEq)]
pub struct SortedKey {
    pub equals: Vec<Expr>,
    pub direction: Direction,
}

pub(super) fn is_among(expr: &Expr, equals: &[Expr]) -> bool {
    equals.iter().any(|other| other.same(expr))
}

fn keys(order: &[SortOrder]) -> Vec<SortedKey> {
    order
        .iter()
        .map(|key| SortedKey { equals: vec![key.expr.clone()], direction: key.direction })
        .collect()
}

impl SortedKey {
    pub(super) fn satisfies(&self, wanted: &SortOrder) -> bool {
        self.direction == wanted.direction && is_among(&wanted.expr, &self.equals)
    }
}

/// How expressions over an operator's input can be written over its output.
type Carry<'a> = &'a dyn Fn(&Expr) -> Vec<Expr>;

fn carried(equals: &[Expr], carry: Carry) -> Option<Vec<Expr>> {
    const MOST_SPELLINGS: usize = 16;
    Some(equals.iter().flat_map(carry).take(MOST_SPELLINGS).collect::<Vec<_>>())
        .filter(|equals| !equals.is_empty())
}

fn carried_order(order: &[SortedKey], carry: Carry) -> Vec<SortedKey> {
    order
        .iter()
        .map_while(|key| {
            Some(SortedKey { equals: carried(&key.equals, carry)?, direction: key.direction })
        })
        .collect()
}

impl Placement {
    fn carried(&self, carry: Carry) -> Option<Self> {
        Some(match self {
            Self::Single => Self::Single,
            Self::Hash(keys) => {
                Self::Hash(keys.iter().map(|equals| carried(equals, carry)).collect::<Option<_>>()?)
            }
            Self::Range(order) => Self::Range(
                Some(carried_order(order, carry)).filter(|kept| kept.len() == order.len())?,
            ),
        })
    }
}

/// The spellings of `expr` above a projection: its aliases, and itself if its columns are still
/// there.
fn through(list: &[Expr], expr: &Expr) -> Vec<Expr> {
    let direct =
        list.iter().filter(|entry| entry.unaliased().same(expr)).map(|entry| entry.output().expr());
    let rebuilt = || {
        let args = expr
            .args
            .iter()
            .map(|arg| through(list, arg).into_iter().next())
            .collect::<Option<_>>()?;
        expr.as_attribute().is_none().then(|| expr.with_children(args))
    };
    direct.chain(rebuilt()).collect()
}

impl Join {
    /// The side whose rows stay in their partitions and in their order, if one does.
    pub fn streamed(&self) -> Option<Side> {
        let is_plain = !self.kind.preserves(self.build) && self.kind.can_hash(self.build);
        (is_plain && self.strategy != Strategy::Cartesian).then(|| self.build.other())
    }

    /// After an inner join, a key equals its partner from the other side.
    fn with_partners(&self, expr: &Expr) -> Vec<Expr> {
        let [left, right] = &self.on.keys;
        let partners = left
            .iter()
            .zip(right)
            .chain(right.iter().zip(left))
            .filter(|(key, _)| self.kind.is_inner() && key.same(expr));
        [expr.clone()].into_iter().chain(partners.map(|(_, partner)| partner.clone())).collect()
    }
}

impl Scan {
    /// For a cached table, the plan that filled it, once its layout is settled, and a way to name
    /// its columns here.
    fn cached_plan(&self) -> Option<(&Exec, impl Fn(&Expr) -> Vec<Expr>)> {
        let Source::Cached(cache) = &self.source else { return None };
        let is_settled = cache.query.adaptive.is_none() || cache.query.finished.get().is_some();
        let carry = |expr: &Expr| {
            Some(expr.rebind(cache.columns(), &self.schema))
                .filter(|expr| expr.reads_only(&self.columns))
                .into_iter()
                .collect()
        };
        is_settled.then(|| (cache.query.current(), carry))
    }

    fn order(&self) -> Vec<SortedKey> {
        match (&self.source, self.cached_plan()) {
            (Source::Range(range), _) => {
                let direction =
                    if range.step > 0 { Direction::ASCENDING } else { Direction::DESCENDING };
                vec![SortedKey { equals: vec![self.columns[0].expr()], direction }]
            }
            (_, Some((plan, carry))) => carried_order(&plan.order(), &carry),
            _ => Vec::new(),
        }
    }

    fn placements(&self) -> Vec<Placement> {
        match (&self.source, self.cached_plan()) {
            (Source::OneRow, _) => vec![Placement::Single],
            (Source::Range(range), _) if range.slices == 1 => vec![Placement::Single],
            (Source::Range(_), _) => vec![Placement::Range(self.order())],
            (Source::Files { buckets: Some(buckets), .. }, _)
                if matches!(self.bucketing, Some(Bucketing::Used { .. })) =>
            {
                vec![Placement::Hash(
                    buckets
                        .columns
                        .iter()
                        .map(|&column| vec![self.schema[column].expr()])
                        .collect(),
                )]
            }
            (_, Some((plan, carry))) => {
                plan.placements().iter().filter_map(|placement| placement.carried(&carry)).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Exec {
    pub fn partitions(&self) -> usize {
        let of = |side: Side| self.children[side as usize].partitions();
        match &self.op {
            Op::Scan(scan) => scan.partitions(),
            Op::Exchange(exchange) => exchange
                .measured
                .get()
                .map_or(exchange.movement.partitions(), |measured| measured.sizes.len()),
            Op::QueryStage(_) | Op::Reused { .. } => self.unwrapped().partitions(),
            Op::ShuffleRead { reads, .. } => reads.len(),
            Op::Join(join) if join.strategy == Strategy::Cartesian => {
                of(Side::Left).saturating_mul(of(Side::Right))
            }
            // A nested loop that must report unmatched broadcast rows does so in one more task, at
            // the end.
            Op::Join(join) if join.strategy.broadcasts() => {
                of(join.build.other()) + usize::from(join.streamed().is_none())
            }
            Op::Union if !self.is_aligned_union() => {
                self.children.iter().map(Self::partitions).sum()
            }
            Op::Coalesce(count) => self.child().partitions().min(*count).max(1),
            Op::CollectLimit(_) | Op::TakeOrdered { .. } => 1,
            Op::Empty(_) => 0,
            _ => self.child().partitions(),
        }
    }

    /// Whether a union's inputs are placed alike, so that it can join them partition by partition.
    pub fn is_aligned_union(&self) -> bool {
        self.op == Op::Union && !self.placements().is_empty()
    }

    /// Every rule that the placement of this operator's rows is known to follow.
    pub fn placements(&self) -> Vec<Placement> {
        let carry = |input: &Self, carry: Carry| {
            input
                .placements()
                .iter()
                .filter_map(|placement| placement.carried(carry))
                .collect::<Vec<_>>()
        };
        let renamed = |input: &Self, to: &[Attribute]| {
            carry(input, &|expr| vec![expr.rebind(&input.output, to)])
        };
        match &self.op {
            Op::Scan(scan) => scan.placements(),
            Op::Exchange(exchange) => match &exchange.movement {
                Movement::Hash(keys, _) => {
                    vec![Placement::Hash(keys.iter().map(|key| vec![key.clone()]).collect())]
                }
                Movement::Range(order, _) => vec![Placement::Range(keys(order))],
                Movement::Single => vec![Placement::Single],
                Movement::RoundRobin(_) | Movement::Broadcast { .. } => Vec::new(),
            },
            Op::QueryStage(stage) => stage.plan.placements(),
            Op::Reused { original, columns } => renamed(original, columns),
            Op::Project(list) => carry(self.child(), &|expr| through(list, expr)),
            Op::Aggregate(aggregation) => {
                carry(self.child(), &|expr| through(&aggregation.results, expr))
            }
            Op::Join(join) if join.strategy.shuffles() => {
                let sides = Side::BOTH.into_iter().filter(|side| {
                    !join.kind.preserves(side.other()) && join.kind.can_hash(side.other())
                });
                sides.flat_map(|side| self.children[side as usize].placements()).collect()
            }
            Op::Join(join) => join.streamed().map_or_default(|side| {
                carry(&self.children[side as usize], &|expr| join.with_partners(expr))
            }),
            Op::Union => {
                let is_shared = |placement: &Placement| {
                    let has_it = |other: &Self| {
                        other.partitions() == self.child().partitions()
                            && renamed(other, &self.output).contains(placement)
                    };
                    !matches!(placement, Placement::Range(_))
                        && self.children[1..].iter().all(has_it)
                };
                self.child().placements().into_iter().filter(is_shared).collect()
            }
            Op::Coalesce(1) | Op::CollectLimit(_) | Op::TakeOrdered { .. } => {
                vec![Placement::Single]
            }
            Op::ShuffleRead { kind: ReadKind::ByPartition { skewed: false }, reads }
                if !reads.windows(2).any(|pair| pair[0] == pair[1]) =>
            {
                self.child().placements()
            }
            Op::ShuffleRead { .. } | Op::Coalesce(_) | Op::Expand { .. } | Op::Empty(_) => {
                Vec::new()
            }
            _ => self.child().placements(),
        }
    }

    /// The order of rows within each partition.
    fn order(&self) -> Vec<SortedKey> {
        match &self.op {
            Op::Scan(scan) => scan.order(),
            Op::QueryStage(stage) => stage.plan.order(),
            Op::Sort { order, .. } => keys(order),
            Op::TakeOrdered { order, list, .. } => {
                carried_order(&keys(order), &|expr| through(list, expr))
            }
            Op::Project(list) => carried_order(&self.child().order(), &|expr| through(list, expr)),
            Op::Aggregate(aggregation) if aggregation.algorithm == Algorithm::Sort => {
                carried_order(&keys(&SortOrder::ascending(&aggregation.keys)), &|expr| {
                    through(&aggregation.results, expr.unaliased())
                })
            }
            Op::Join(join) if join.kind == JoinType::FullOuter => Vec::new(),
            Op::Join(join) => {
                let order =
                    join.streamed().map_or_default(|side| self.children[side as usize].order());
                if join.strategy == Strategy::SortMerge {
                    carried_order(&order, &|expr| join.with_partners(expr))
                } else {
                    order
                }
            }
            Op::Filter(_)
            | Op::LocalLimit(_)
            | Op::GlobalLimit(_)
            | Op::ColumnarToRow
            | Op::Window { .. }
            | Op::GroupLimit { .. }
            | Op::EvalPython { .. } => self.child().order(),
            Op::Exchange(_)
            | Op::Reused { .. }
            | Op::Aggregate(_)
            | Op::CollectLimit(_)
            | Op::Sample(_)
            | Op::Union
            | Op::Coalesce(_)
            | Op::Generate { .. }
            | Op::Expand { .. }
            | Op::ShuffleRead { .. }
            | Op::Empty(_) => Vec::new(),
        }
    }

    pub fn is_sorted_by(&self, wanted: &[SortOrder]) -> bool {
        let order = self.order();
        wanted.len() <= order.len()
            && order.iter().zip(wanted).all(|(key, wanted)| key.satisfies(wanted))
    }
}
