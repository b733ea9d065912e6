//! Telling when two plans give the same rows.

use crate::plan::Tree;
use crate::plan::expr::{Attribute, Expr, hash_of};

use super::{Op, Plan};

impl Plan {
    /// Equal for plans that give the same rows, whatever their columns are called. Spark's
    /// `sameResult`.
    pub fn fingerprint(&self) -> u64 {
        let shape = match &self.op {
            Op::Alias(..) | Op::Hint(_) => return self.child().fingerprint(),
            Op::Scan { source, .. } => source.fingerprint(),
            Op::Join(join) => hash_of(std::mem::discriminant(&join.kind)),
            Op::Aggregate { keys, .. } => keys.len() as u64,
            Op::Sort { order, global } => {
                hash_of((order.iter().map(|order| order.direction).collect::<Vec<_>>(), global))
            }
            Op::GlobalLimit(count) | Op::LocalLimit(count) | Op::Offset(count) => *count as u64,
            Op::GroupLimit(limit) => hash_of((
                limit.ranking,
                limit.limit,
                limit.over.order.iter().map(|key| key.direction).collect::<Vec<_>>(),
            )),
            Op::Sample(sample) => hash_of((sample.fraction.to_bits(), sample.seed)),
            Op::Rebalance { partitions, .. } => hash_of(partitions),
            Op::Repartition { partitions, shuffle } => hash_of((partitions, shuffle)),
            Op::RepartitionBy { by, partitions } => {
                hash_of((std::mem::discriminant(by), partitions))
            }
            Op::Project { .. }
            | Op::Filter(_)
            | Op::Deduplicate(_)
            | Op::Distinct
            | Op::Intersect
            | Op::Except
            | Op::Window { .. }
            | Op::EvalPython { .. }
            | Op::Union
            | Op::Generate { .. }
            | Op::Expand { .. }
            | Op::DomainJoin(_)
            | Op::QueryStage { .. }
            | Op::Empty(_) => 0,
        };
        let exprs = positional_fingerprints(self.op.exprs(), &self.input());
        hash_of((std::mem::discriminant(&self.op), shape, exprs, &self.children))
    }
}

/// Fingerprints that name columns by their position in `input`, so that they compare across copies
/// of a plan.
pub fn positional_fingerprints<'a>(
    exprs: impl IntoIterator<Item = &'a Expr>,
    input: &[Attribute],
) -> Vec<u64> {
    let input: Vec<_> = input.iter().map(|column| column.with_nullable(true)).collect();
    exprs.into_iter().map(|expr| expr.unaliased().bind(&input).fingerprint).collect()
}
