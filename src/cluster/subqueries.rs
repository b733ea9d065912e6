//! Work that must end before an operator starts: scalar subqueries, and the keys that prune a scan.
//!
//! They run inside the job, so their stages are part of its trace.

use hashbrown::HashSet;

use super::exchange::StageOutput;
use super::job::{Job, Purpose, ResultRows};
use crate::data::Value;
use crate::error::{Error, Result};
use crate::plan::expr::{self, Expr};
use crate::plan::functions::AggregateFunction;
use crate::plan::logical::{Source, folders};
use crate::plan::physical::{Exec, KeySource, Pruning, Scan};
use crate::plan::{Query, Tree};
use crate::trace::SubqueryUse;

pub(super) fn too_many_rows() -> Error {
    let message = "a subquery that is used as a value gave more than one row";
    Error::spark("SparkRuntimeException", "SCALAR_SUBQUERY_TOO_MANY_ROWS", message)
}

fn use_of(query: &Query) -> SubqueryUse {
    let builds_filter = |part: &Expr| matches!(part.op, expr::Op::Aggregate(call) if call.function == AggregateFunction::BloomFilter);
    if query.optimized.op.exprs().into_iter().flat_map(Tree::walk).any(builds_filter) {
        SubqueryUse::BloomFilter
    } else {
        SubqueryUse::Value
    }
}

impl Job<'_> {
    fn run_inside(&mut self, query: &Query, purpose: SubqueryUse) -> Result<ResultRows> {
        let outer = self.recorder.set_subquery(Some(purpose));
        let rows = self.run(query, Purpose::Subquery);
        self.recorder.set_subquery(outer);
        rows
    }

    /// Equal subqueries run once, though adaptive execution plans them again and again.
    pub(super) fn run_subqueries(&mut self, exec: &Exec) -> Result<()> {
        for subquery in
            exec.subqueries().into_iter().filter(|subquery| subquery.value.get().is_none())
        {
            let fingerprint = subquery.query.optimized.fingerprint();
            if !self.subquery_values.contains_key(&fingerprint) {
                let rows = self.run_inside(&subquery.query, use_of(&subquery.query))?;
                if rows.count() > 1 {
                    return Err(too_many_rows());
                }
                self.subquery_values
                    .insert(fingerprint, rows.iter().flatten().next().unwrap_or(Value::Null));
            }
            subquery.value.get_or_init(|| self.subquery_values[&fingerprint].clone());
        }
        Ok(())
    }

    /// Finds the files of `scan` whose folders have a partner.
    pub(super) fn prune(&mut self, scan: &Scan) -> Result<()> {
        let Source::Files { table, .. } = &scan.source else { return Ok(()) };
        for pruning in scan.prunings.iter().filter(|pruning| pruning.kept_files.get().is_none()) {
            let Some(keys) = self.keys_for(pruning)? else { continue };
            let mut evaluator = self.evaluator(folders::partition_columns(table, &scan.schema), 0);
            let of_files = evaluator.eval(pruning.test.child(), &table.folders())?;
            pruning
                .kept_files
                .get_or_init(|| of_files.values().map(|key| keys.contains(&key)).collect());
        }
        Ok(())
    }

    fn keys_for(&mut self, pruning: &Pruning) -> Result<Option<HashSet<Value>>> {
        let KeySource::Broadcast(exchange, key) = &pruning.source else { return Ok(None) };
        let sent = self.broadcasts.iter().find(|sent| sent.fingerprint() == exchange.fingerprint());
        let (columns, batches) = if let Some(StageOutput::Broadcast(side, _)) =
            sent.and_then(|sent| self.written.get(&sent.id))
        {
            (&exchange.output, vec![side.rows.clone()])
        } else {
            // The broadcast belongs to a later stage, so its rows are computed for the scan too.
            let query = &pruning.other_side().0.query;
            (
                &query.initial.output,
                self.run_inside(query, SubqueryUse::PruningKeys)?.partitions.concat(),
            )
        };
        let mut keys = HashSet::new();
        for batch in &batches {
            keys.extend(self.evaluator(columns, 0).eval(key, batch)?.values());
        }
        Ok(Some(keys))
    }
}
