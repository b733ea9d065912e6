//! `RewriteDistinctAggregates`: an aggregate with DISTINCT over several different columns.
//!
//! Each row is repeated once for each set of DISTINCT arguments, and tagged with a `gid`. Tag 0 is
//! for the other calls. For `count(DISTINCT a), count(DISTINCT b), sum(c)` by `key`:
//!
//! ```text
//! Aggregate by key:             count(a) for gid 1, count(b) for gid 2, first(sum) for gid 0
//! Aggregate by key, a, b, gid:  sum(c)
//! Expand:                       (key, NULL, NULL, 0, c), (key, a, NULL, 1, NULL), (key, NULL, b, 2, NULL)
//! ```

use crate::data::DataType;
use crate::plan::Tree;
use crate::plan::expr::{self, Attribute, Expr, ExprSet};
use crate::plan::functions::{Aggregate, AggregateFunction as F};
use crate::plan::logical::{Op, Plan};
use indexmap::IndexMap;

use super::aggregates::{calls, replace_keys};

const REGULAR_TAG: usize = 0;

/// Expressions, each with the column that holds it above the `Expand`.
struct Carried(Vec<(Expr, Expr)>);

impl Carried {
    fn keys(keys: &[Expr]) -> Self {
        let column =
            |key: &Expr| key.as_attribute().cloned().unwrap_or_else(|| key.alias("key").output());
        Self(keys.iter().map(|key| (key.clone(), column(key).expr())).collect())
    }

    fn arguments(arguments: ExprSet) -> Self {
        let column = |expr: &Expr| Attribute::new(&format!("{expr:#}"), expr.ty.clone(), true);
        Self(arguments.iter().map(|expr| (expr.clone(), column(expr).expr())).collect())
    }

    fn columns(&self) -> Vec<Expr> {
        self.0.iter().map(|(_, column)| column.clone()).collect()
    }

    /// Each expression that `is_wanted`, and NULL for the others.
    fn values(&self, is_wanted: impl Fn(&Expr) -> bool) -> Vec<Expr> {
        let value = |expr: &Expr| if is_wanted(expr) { expr.clone() } else { Expr::null(&expr.ty) };
        self.0.iter().map(|(expr, _)| value(expr)).collect()
    }

    /// `call`, reading these columns in place of its arguments.
    fn rebind(&self, call: &Expr) -> Expr {
        call.map_children(|arg| {
            let carried = self.0.iter().find(|(expr, _)| expr.same(arg) && !arg.is_foldable());
            carried.map_or(arg, |(_, column)| column).clone()
        })
    }
}

fn varying_arguments(call: &Expr) -> Vec<Expr> {
    call.args.iter().filter(|arg| !arg.is_foldable()).cloned().collect()
}

/// A DISTINCT of constants alone is given a column for the first of them.
fn distinct_arguments(call: &Expr) -> Vec<Expr> {
    let varying = varying_arguments(call);
    if varying.is_empty() { call.args[..1].to_vec() } else { varying }
}

/// The calls that have the same arguments.
fn by_arguments(calls: &[Expr]) -> Vec<Vec<Expr>> {
    let mut groups = IndexMap::<Vec<u64>, Vec<Expr>>::new();
    for call in calls {
        let arguments = call.args.iter().map(|arg| arg.fingerprint).collect();
        groups.entry(arguments).or_default().push(call.clone());
    }
    groups.into_values().collect()
}

/// The columns of the `Expand`, in their order.
struct Expanded {
    keys: Carried,
    distinct: Carried,
    gid: Expr,
    regular: Carried,
}

impl Expanded {
    /// All but the arguments of the regular calls.
    fn grouping_columns(&self) -> Vec<Expr> {
        [self.keys.columns(), self.distinct.columns(), vec![self.gid.clone()]].concat()
    }

    fn projection(&self, tag: usize, arguments: &[Expr]) -> Vec<Expr> {
        [
            self.keys.values(|_| true),
            self.distinct.values(|expr| arguments.iter().any(|arg| arg.same(expr))),
            vec![Expr::int(tag as i64)],
            self.regular.values(|_| tag == REGULAR_TAG),
        ]
        .concat()
    }

    fn operator(&self, groups: &[Vec<Expr>], has_regular_calls: bool) -> Op {
        let mut projections = Vec::new();
        if has_regular_calls {
            projections.push(self.projection(REGULAR_TAG, &[]));
        }
        projections
            .extend((1..).zip(groups).map(|(tag, calls)| self.projection(tag, &calls[0].args)));
        let columns = [self.grouping_columns(), self.regular.columns()].concat();
        Op::Expand { projections, produced: columns.iter().map(Expr::output).collect() }
    }

    /// A call on only the rows with one tag.
    fn call_on_tag(&self, function: F, args: &[Expr], tag: usize) -> Expr {
        let has_tag = self.gid.equals(&Expr::int(tag as i64));
        Aggregate { function, distinct: false, filtered: true }.call([args, &[has_tag]].concat())
    }
}

pub(super) fn rewrite_distinct_aggregates(plan: &Plan) -> Option<Plan> {
    let Op::Aggregate { keys, results } = &plan.op else { return None };
    let all: ExprSet = calls(results).map(|(_, expr)| expr.clone()).collect();
    let is_distinct = |expr: &Expr| matches!(expr.op, expr::Op::Aggregate(call) if call.distinct);
    let (distinct, regular) = super::split(all.to_vec(), is_distinct);
    let groups = by_arguments(&distinct);
    if groups.len() < 2 {
        return None;
    }
    let expanded = Expanded {
        keys: Carried::keys(keys),
        distinct: Carried::arguments(distinct.iter().flat_map(distinct_arguments).collect()),
        regular: Carried::arguments(regular.iter().flat_map(varying_arguments).collect()),
        gid: Attribute::new("gid", DataType::Int, false).expr(),
    };

    let mut lower_results = expanded.grouping_columns();
    // Each call as it was written, and what the upper aggregate computes for it.
    let mut finals = Vec::new();
    for (call, written) in calls(&regular) {
        let partial = expanded.regular.rebind(written).alias(&format!("{written:#}"));
        let first = F::First { ignore_nulls: true };
        let value = expanded.call_on_tag(first, &[partial.output().expr()], REGULAR_TAG);
        let value = if call.function == F::Count { value.coalesce(&Expr::long(0)) } else { value };
        finals.push((written, value));
        lower_results.push(partial);
    }
    for (tag, group) in (1..).zip(&groups) {
        for (call, written) in calls(group) {
            let rebound = expanded.distinct.rebind(written);
            finals.push((written, expanded.call_on_tag(call.function, &rebound.args, tag)));
        }
    }
    let mut finished = |expr: &Expr| {
        finals.iter().find(|(call, _)| call.same(expr)).map(|(_, value)| value.clone())
    };
    let results = replace_keys(results, &expanded.keys.0);
    let results = results.iter().map(|result| result.substitute(&mut finished)).collect();
    let lower = plan
        .child()
        .under(expanded.operator(&groups, !regular.is_empty()))
        .under(Op::Aggregate { keys: expanded.grouping_columns(), results: lower_results });
    let upper = Op::Aggregate { keys: expanded.keys.columns(), results };
    Some(plan.rebuilt(upper, vec![lower.at(plan.span)]))
}
