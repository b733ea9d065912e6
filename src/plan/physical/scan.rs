//! Planning a read: which columns, which filters, and how many partitions.

use std::sync::Arc;

use super::{Exec, Op, Pruning};
use crate::data::files::{Format, Split};
use crate::data::hash;
use crate::error::Result;
use crate::plan::expr::{self, Attribute, ColumnSet, Comparison, Expr, ExprSet};
use crate::plan::logical::{self, Origin, Plan, Source, folders};
use crate::plan::{Settings, Tree};

/// A read of one source: its columns, its filters and its partitions.
#[derive(Clone, Debug)]
pub struct Scan {
    pub source: Source,
    pub origin: Origin,
    /// All the source's columns.
    pub schema: Vec<Attribute>,
    /// Those that are read, and their positions.
    pub columns: Vec<Attribute>,
    pub ordinals: Vec<usize>,
    /// Offered to the source, which may skip data by them. A `Filter` above still applies them.
    pub filters: Vec<Expr>,
    /// Tests of a partitioned table's folders, which no `Filter` need apply again.
    pub partition_filters: Vec<Expr>,
    /// For each file, whether it passes those.
    pub kept_files: Arc<[bool]>,
    pub prunings: Vec<Pruning>,
    /// If pruning skips files, the scan that would read them all. The trace shows its rows first.
    pub unpruned: Option<Exec>,
    pub bucketing: Option<Bucketing>,
    /// For files, what each partition reads.
    pub splits: Arc<Vec<Vec<Split>>>,
    pub(super) cores: usize,
}

/// Whether a scan of a bucketed table reads it bucket by bucket, or why it does not.
#[derive(Clone, Debug, PartialEq)]
pub enum Bucketing {
    /// With the number of buckets that the filters leave.
    Used {
        selected: usize,
    },
    Unused(&'static str),
}

impl PartialEq for Scan {
    fn eq(&self, other: &Self) -> bool {
        (&self.source, &self.columns, &self.filters, &self.partition_filters, &self.bucketing)
            == (
                &other.source,
                &other.columns,
                &other.filters,
                &other.partition_filters,
                &other.bucketing,
            )
    }
}

impl Scan {
    pub fn partitions(&self) -> usize {
        match &self.source {
            Source::Rdd { slices, .. } => *slices,
            Source::Local(rows) => rows.len.min(self.cores),
            Source::Range(range) => usize::from(range.count() > 0) * range.slices,
            Source::Files { .. } => self.splits.len(),
            Source::Cached(cache) => cache
                .filled
                .get()
                .map_or_else(|| cache.query.initial.partitions(), |filled| filled.partitions.len()),
            Source::OneRow => 1,
        }
    }

    /// For each file, whether it passes the partition filters and every pruning whose keys are
    /// known.
    pub fn files_to_read(&self) -> Vec<bool> {
        let pruned: Vec<_> =
            self.prunings.iter().filter_map(|pruning| pruning.kept_files.get()).collect();
        (0..self.kept_files.len())
            .map(|file| self.kept_files[file] && pruned.iter().all(|kept| kept[file]))
            .collect()
    }

    /// The share of the table's bytes that it reads.
    pub fn share_read(&self) -> f64 {
        if let Source::Files { table, .. } = &self.source {
            table.share_of(&self.files_to_read())
        } else {
            1.0
        }
    }

    pub fn is_by_bucket(&self) -> bool {
        matches!(self.bucketing, Some(Bucketing::Used { .. }))
    }

    pub fn is_columnar(&self) -> bool {
        matches!(&self.source, Source::Files { table, .. } if table.format == Format::Parquet)
    }

    /// The same scan, with files split by size rather than by bucket.
    pub fn unbucketed(&self, why: &'static str, settings: &Settings) -> Self {
        let Source::Files { table, buckets, .. } = &self.source else { return self.clone() };
        let splits = table.partitions(
            &self.kept_files,
            settings.parallelism(),
            settings.max_partition_bytes.max(1) as u64,
            settings.open_cost.max(0) as u64,
        );
        Self {
            splits: Arc::new(splits),
            bucketing: buckets.as_ref().map(|_| Bucketing::Unused(why)),
            ..self.clone()
        }
    }

    fn with_splits(self, settings: &Settings) -> Self {
        let Source::Files { table, buckets: Some(buckets), .. } = &self.source else {
            return self.unbucketed("", settings);
        };
        if !settings.bucketing {
            return self.unbucketed("disabled by configuration", settings);
        }
        if !buckets.columns.iter().all(|column| self.ordinals.contains(column)) {
            return self.unbucketed("bucket column(s) not read", settings);
        }
        let buckets_for = |filter: &Expr| -> Option<Vec<usize>> {
            let key =
                &self.schema[*buckets.columns.first().filter(|_| buckets.columns.len() == 1)?];
            let names_keys = matches!(
                filter.op,
                expr::Op::In | expr::Op::InSet | expr::Op::Compare(Comparison::Equal)
            ) && filter.child().as_attribute() == Some(key);
            let bucket = |item: &Expr| {
                Some(hash::partition(
                    hash::value(item.as_literal()?, &key.ty, hash::SEED),
                    buckets.count,
                ))
            };
            names_keys.then(|| filter.args[1..].iter().map(bucket).collect())?
        };
        let allowed: Vec<_> = self.filters.iter().filter_map(buckets_for).collect();
        let selected = (0..buckets.count)
            .filter(|bucket| allowed.iter().all(|allowed| allowed.contains(bucket)))
            .count();
        Self {
            splits: Arc::new(table.buckets(&self.kept_files, buckets.count)),
            bucketing: Some(Bucketing::Used { selected }),
            ..self
        }
    }
}

/// Plans a scan. Files and cached tables take with them the filter and the projection just above.
pub(super) fn plan_scan(plan: &Plan, settings: &Settings) -> Result<Option<Exec>> {
    let list = plan.as_project();
    let below = if list.is_some() { plan.child() } else { plan };
    let condition = below.as_filter();
    let leaf = if condition.is_some() { below.child() } else { below };
    let logical::Op::Scan { source, columns: schema, origin } = &leaf.op else { return Ok(None) };
    if !leaf.is(plan) && !matches!(source, Source::Files { .. } | Source::Cached(_)) {
        return Ok(None);
    }
    let list = list.map_or_else(|| expr::exprs(schema), <[_]>::to_vec);
    let mut conjuncts = condition.map_or_default(Expr::conjuncts);
    let used = ColumnSet::used_by(list.iter().chain(&conjuncts)).with(leaf.partition_columns());
    let prunings = conjuncts.iter().filter_map(Pruning::of).collect();
    conjuncts.retain(|test| Pruning::of(test).is_none());
    let partition_filters: Vec<_> = conjuncts
        .extract_if(.., |test| folders::tests_folders(test, leaf.partition_columns()))
        .collect();
    let kept_files = match source {
        Source::Files { table, .. } => {
            folders::matching_files(table, schema, &partition_filters)?.into()
        }
        _ => Arc::default(),
    };
    let columns = columns_to_read(source, schema, &list, &used);
    if let Source::Files { .. } = source {
        conjuncts = conjuncts.into_iter().collect::<ExprSet>().to_vec();
    }
    let ordinals = columns
        .iter()
        .filter_map(|column| schema.iter().position(|known| known == column))
        .collect();
    let filters = pushed_filters(&conjuncts, schema, leaf.partition_columns());
    let scan = Scan {
        source: source.clone(),
        origin: origin.clone(),
        schema: schema.clone(),
        columns,
        ordinals,
        filters,
        partition_filters,
        kept_files,
        prunings,
        unpruned: None,
        bucketing: None,
        splits: Arc::default(),
        cores: settings.parallelism(),
    };
    let placed = |exec: Exec, plan: &Plan| exec.changed(|node| node.span = plan.span);
    let mut exec = placed(Exec::new(Op::Scan(scan.with_splits(settings)), Vec::new()), leaf);
    if let Some(condition) = Expr::all(conjuncts) {
        exec = placed(exec.under(Op::Filter(condition)), below);
    }
    Ok(Some(if list == expr::exprs(&exec.output) { exec } else { exec.under(Op::Project(list)) }))
}

/// Files are read in the order of their schema. A cache gives the order that is selected, if it
/// can give the whole select list.
fn columns_to_read(
    source: &Source,
    schema: &[Attribute],
    list: &[Expr],
    used: &ColumnSet,
) -> Vec<Attribute> {
    let is_plain_list = !list.iter().any(Expr::is_alias) && used.iter().count() == list.len();
    match source {
        Source::Cached(_) if is_plain_list => list.iter().map(Expr::output).collect(),
        Source::Cached(_) => used.by_name(),
        _ => used.pick(schema),
    }
}

/// The tests that are offered to the source.
fn pushed_filters(
    tests: &[Expr],
    schema: &[Attribute],
    partition_columns: &[Attribute],
) -> Vec<Expr> {
    let can_be_pushed = |test: &&Expr| {
        test.deterministic
            && !test.is_call("might_contain")
            && !test.references().overlaps(partition_columns)
    };
    let mut copy_subquery = |expr: &Expr| {
        let expr::Op::Planned(subquery) = &expr.op else { return None };
        Some(expr.with_op(expr::Op::Planned(subquery.in_another_place())))
    };
    let pushed = tests.iter().filter(can_be_pushed);
    pushed.map(|test| test.rebind(schema, schema).substitute(&mut copy_subquery)).collect()
}
