//! Size estimates, by Spark's `SizeInBytesOnlyStatsPlanVisitor`. They decide which side is small
//! enough to broadcast.

use num_bigint::BigUint;

use super::{EquiJoin, JoinType, Op, Plan, Side, Source};
use crate::plan::Tree;
use crate::plan::expr::{Attribute, Expr, ExprSet, SortOrder};

/// What the planner believes about the size of a plan's rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    /// Exact, because a join multiplies its sides: three Python lists pass 2^128.
    pub size: BigUint,
    pub rows: Option<u64>,
    /// Whether a finished stage measured it.
    pub measured: bool,
}

impl Statistics {
    pub fn of_size(size: impl Into<BigUint>) -> Self {
        Self { size: size.into(), rows: None, measured: false }
    }

    fn of_rows(rows: u64, columns: &[Attribute]) -> Self {
        Self {
            rows: Some(rows),
            ..Self::of_size((BigUint::from(rows) * width(columns)).max(1u8.into()))
        }
    }

    pub fn at_most(&self, bytes: i64) -> bool {
        u64::try_from(bytes).is_ok_and(|bytes| self.size <= bytes.into())
    }

    /// A projection shrinks the "unknown" of 2^63 a little, so anything near that is no estimate.
    pub fn is_known(&self) -> bool {
        self.at_most(1 << 56)
    }

    pub fn approximate_size(&self) -> f64 {
        self.size.to_string().parse().unwrap_or(f64::INFINITY)
    }
}

fn width(columns: &[Attribute]) -> u64 {
    8 + columns.iter().map(|column| column.ty.default_size()).sum::<u64>()
}

impl Plan {
    pub fn statistics(&self) -> Statistics {
        let scaled = |rows| {
            let child = self.child().statistics();
            let size =
                (child.size * width(&self.output) / width(&self.child().output)).max(1u8.into());
            Statistics { size, rows: child.rows.filter(|_| rows), measured: false }
        };
        let product = || {
            Statistics::of_size(
                self.children.iter().map(|child| child.statistics().size).product::<BigUint>(),
            )
        };
        match &self.op {
            Op::Scan { source, origin, .. } => {
                match origin.declared().filter(|declared| declared.size.is_some()) {
                    Some(declared) if !matches!(source, Source::Cached(_)) => {
                        Statistics::of_size(declared.estimate as u128)
                    }
                    _ => self.source_statistics(source),
                }
            }
            Op::Aggregate { keys, .. } if keys.is_empty() => Statistics::of_rows(1, &self.output),
            Op::GlobalLimit(limit) => {
                let rows = self.child().statistics().rows.unwrap_or(u64::MAX).min(*limit as u64);
                Statistics::of_rows(rows, &self.output)
            }
            Op::Offset(skipped) => {
                let rows = self.child().statistics().rows;
                Statistics::of_rows(
                    rows.map_or(0, |rows| rows.saturating_sub(*skipped as u64)),
                    &self.output,
                )
            }
            Op::LocalLimit(_) => self.child().statistics(),
            Op::Sample(sample) => {
                const PRECISION: f64 = 1e9;
                let input = self.child().statistics();
                let size = (input.size * (sample.fraction * PRECISION) as u64
                    + (PRECISION as u64 - 1))
                    / PRECISION as u64;
                let rows = input.rows.map(|rows| (rows as f64 * sample.fraction).ceil() as u64);
                Statistics { rows, ..Statistics::of_size(size.max(1u8.into())) }
            }
            Op::Filter(condition) if let Some(size) = self.child().size_of_folders(condition) => {
                Statistics::of_size(size.max(1.0) as u128)
            }
            Op::Join(join) if join.kind.is_semi_or_anti() => self.child().statistics(),
            Op::Join(_) if self.joins_on_unique_keys() => {
                Statistics::of_size(self.child().statistics().size + self.right().statistics().size)
            }
            Op::Join(_) | Op::Generate { .. } => product(),
            Op::Union => Statistics::of_size(
                self.children.iter().map(|child| child.statistics().size).sum::<BigUint>(),
            ),
            Op::Expand { projections, .. } => {
                Statistics::of_size(scaled(false).size * projections.len())
            }
            Op::Sort { .. }
            | Op::Repartition { .. }
            | Op::RepartitionBy { .. }
            | Op::Rebalance { .. }
            | Op::Alias(..)
            | Op::Hint(_) => self.child().statistics(),
            Op::QueryStage { logical, physical } => {
                physical.measured_statistics().unwrap_or_else(|| logical.statistics())
            }
            Op::Empty(_) => Statistics { rows: Some(0), ..Statistics::of_size(0u8) },
            _ => scaled(false),
        }
    }

    fn source_statistics(&self, source: &Source) -> Statistics {
        match source {
            Source::Rdd { .. } | Source::Files { is_size_known: false, .. } => {
                Statistics::of_size(i64::MAX.unsigned_abs())
            }
            Source::Local(rows) => Statistics {
                rows: Some(rows.len as u64),
                ..Statistics::of_size(rows.len as u64 * width(&self.output))
            },
            Source::Range(range) => Statistics {
                rows: Some(range.count()),
                ..Statistics::of_size(u128::from(range.count()) * 8)
            },
            Source::Files { table, .. } => Statistics::of_size(table.size()),
            Source::Cached(cache) => cache.statistics(),
            Source::OneRow => Statistics::of_size(1u8),
        }
    }

    fn joins_on_unique_keys(&self) -> bool {
        let is_plain =
            self.as_join().is_some_and(|join| !matches!(join.kind, JoinType::Existence(_)));
        is_plain
            && EquiJoin::of(self)
                .is_some_and(|equi| Side::BOTH.iter().any(|&side| self.is_unique_on(side, &equi)))
    }

    fn is_unique_on(&self, side: Side, equi: &EquiJoin) -> bool {
        self.children[side as usize].is_unique_by(&equi.keys[side as usize])
    }

    /// Whether no two rows can agree on all of `exprs`.
    pub fn is_unique_by(&self, exprs: &[Expr]) -> bool {
        let exprs: ExprSet = exprs.iter().cloned().collect();
        self.distinct_keys().iter().any(|keys| keys.iter().all(|key| exprs.contains(key)))
    }

    /// Spark's `DistinctKeyVisitor`: sets of columns that are known to tell the rows apart.
    fn distinct_keys(&self) -> Vec<Vec<Expr>> {
        self.distinct_keys.get_or_init(|| self.derive_distinct_keys()).clone()
    }

    fn derive_distinct_keys(&self) -> Vec<Vec<Expr>> {
        let through = |keys: Vec<Expr>, list: &[Expr]| -> Option<Vec<Expr>> {
            keys.iter()
                .map(|key| {
                    Some(list.iter().find(|entry| entry.unaliased().same(key))?.output().expr())
                })
                .collect()
        };
        match &self.op {
            Op::Aggregate { keys, results } if !keys.is_empty() => {
                through(keys.clone(), results).into_iter().collect()
            }
            Op::Project { list, .. } => self
                .child()
                .distinct_keys()
                .into_iter()
                .filter_map(|keys| through(keys, list))
                .collect(),
            Op::Join(join) if join.kind.only_tests_right() => self.child().distinct_keys(),
            Op::Join(join) => {
                let Some(equi) = EquiJoin::of(self) else { return Vec::new() };
                let stays_unique = |side: &Side| {
                    !join.kind.preserves(side.other()) && self.is_unique_on(side.other(), &equi)
                };
                Side::BOTH
                    .into_iter()
                    .filter(stays_unique)
                    .flat_map(|side| self.children[side as usize].distinct_keys())
                    .collect()
            }
            Op::Filter(_) | Op::Sort { .. } | Op::GlobalLimit(_) | Op::LocalLimit(_) => {
                self.child().distinct_keys()
            }
            Op::Repartition { .. }
            | Op::RepartitionBy { .. }
            | Op::Rebalance { .. }
            | Op::Window { .. }
            | Op::Offset(_)
            | Op::Sample(_) => self.child().distinct_keys(),
            _ => Vec::new(),
        }
    }

    /// The order that rows are known to be in within each partition.
    pub fn known_order(&self) -> Vec<SortOrder> {
        match &self.op {
            Op::Scan { source: Source::Range(range), .. } if range.step > 0 => {
                SortOrder::ascending(&[self.output[0].expr()])
            }
            Op::Sort { order, .. } => order.clone(),
            Op::Project { .. } | Op::Filter(_) => self
                .child()
                .known_order()
                .into_iter()
                .take_while(|key| key.expr.reads_only(&self.output))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The most rows that the plan can give, where that is known without running it.
    pub fn max_rows(&self) -> Option<u64> {
        match &self.op {
            Op::Scan { origin, .. } if origin.declared().is_some() => None,
            Op::Scan { source: Source::Local(rows), .. } => Some(rows.len as u64),
            Op::Scan { source: Source::Range(range), .. } => Some(range.count()),
            Op::Scan { source: Source::OneRow, .. } => Some(1),
            Op::Scan { .. }
            | Op::Generate { .. }
            | Op::Expand { .. }
            | Op::DomainJoin(_)
            | Op::EvalPython { .. }
            | Op::LocalLimit(_) => None,
            Op::Aggregate { keys, .. } if keys.is_empty() => Some(1),
            Op::GlobalLimit(limit) => Some(*limit as u64),
            Op::Offset(skipped) => Some(self.child().max_rows()?.saturating_sub(*skipped as u64)),
            Op::Union => self
                .children
                .iter()
                .try_fold(0u64, |total, child| total.checked_add(child.max_rows()?)),
            Op::Join(join) if join.kind.only_tests_right() => self.child().max_rows(),
            Op::Join(join) => {
                let left = self.child().max_rows()?;
                let right = self.right().max_rows()?;
                let kept = |side, rows| if join.kind.preserves(side) { rows } else { 0 };
                Some(
                    left.checked_mul(right)?
                        .max(kept(Side::Left, left).checked_add(kept(Side::Right, right))?),
                )
            }
            Op::QueryStage { physical, .. } => {
                physical.measured_statistics().and_then(|measured| measured.rows)
            }
            Op::Empty(_) => Some(0),
            _ => self.child().max_rows(),
        }
    }

    pub fn max_rows_per_partition(&self) -> Option<u64> {
        match &self.op {
            Op::LocalLimit(limit) => Some(*limit as u64),
            Op::Project { .. } | Op::Filter(_) | Op::Sort { global: false, .. } => {
                self.child().max_rows_per_partition()
            }
            Op::Scan { source: Source::Range(range), .. } => {
                self.max_rows().map(|rows| rows.div_ceil(range.slices as u64))
            }
            _ => self.max_rows(),
        }
    }
}
