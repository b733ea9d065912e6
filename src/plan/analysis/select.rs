//! The operators with one input: select, filter, sort and repartition.

use super::generators::generate;
use super::grouping::with_grouping_id;
use super::scope::ColumnScope;
use super::windows::{WindowedList, has_window};
use super::{Analyzer, Term, TermKind};
use crate::data::Direction;
use crate::error::{Error, Result};
use crate::limits::check_partitions;
use crate::plan::Tree;
use crate::plan::expr::{self, Attribute, Expr, SortOrder};
use crate::plan::logical::{Distribute, Hint, Op, Plan};

impl ColumnScope<'_> {
    /// Resolves a select list, in which each entry ends up a column or an alias.
    pub(super) fn named(&mut self, terms: &[Term]) -> Result<Vec<Expr>> {
        let mut list = Vec::new();
        for term in self.expand_stars(terms)? {
            let expr = self.resolve(&term)?;
            let is_bare = !matches!(term.kind, TermKind::Alias(_))
                && (is_generator(&expr)
                    || expr
                        .as_attribute()
                        .is_some_and(|column| !self.analyzer.outer.contains(column)));
            let named = if is_bare { expr } else { expr.alias(&term.resolved_name(&expr)) };
            if matches!(term.kind, TermKind::Alias(_)) {
                self.earlier.push(named.clone());
            }
            list.push(named);
        }
        Ok(list)
    }
}

fn is_generator(expr: &Expr) -> bool {
    expr.as_generator().is_some()
}

impl Analyzer<'_> {
    pub fn select(self, plan: &Plan, terms: &[Term]) -> Result<Plan> {
        self.check_self_join(std::slice::from_ref(plan), terms)?;
        let resolved = self.input_scope(std::slice::from_ref(plan)).named(terms)?;
        if resolved.iter().any(Expr::has_aggregate) {
            return self.aggregate(plan, &[], terms);
        }
        let mut input = self.reveal(plan, &resolved, &[])?;
        let mut list = Vec::new();
        for entry in resolved {
            if is_generator(entry.unaliased()) {
                let names = if entry.is_alias() {
                    entry.output().name.split(", ").map(str::to_owned).collect()
                } else {
                    Vec::new()
                };
                let before = input.output.len();
                input = generate(&input, entry.unaliased(), &names, None)?;
                list.extend(expr::exprs(&input.output[before..]));
            } else if entry.walk().any(is_generator) {
                let message = "explode must be a column of its own, not part of an expression";
                return Err(Error::analysis(
                    "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS",
                    message,
                ));
            } else {
                list.push(entry);
            }
        }
        for entry in &list {
            with_grouping_id(entry, None)?;
        }
        match WindowedList::of(&list) {
            Some(windowed) => windowed.on(&input.project(windowed.below.clone())),
            None => Ok(input.project(list)),
        }
    }

    pub fn filter(self, plan: &Plan, condition: &Term) -> Result<Plan> {
        self.check_self_join(std::slice::from_ref(plan), std::slice::from_ref(condition))?;
        let resolved =
            self.deep_scope(plan).condition(condition, "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN")?;
        if has_window(&resolved) {
            return Err(Error::analysis(
                "WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE",
                "A filter cannot hold a window function",
            )
            .at(condition.span)
            .help("compute it as a column first, and filter on that column"));
        }
        let mut input = plan.clone();
        let resolved = self.supply(&mut input, &resolved, condition)?;
        Ok(narrowed(&input.filter([resolved]), plan))
    }

    pub fn sort(self, plan: &Plan, terms: &[Term], global: bool) -> Result<Plan> {
        let (input, order) = self.sort_order(plan, terms)?;
        Ok(narrowed(&input.under(Op::Sort { order, global }), plan))
    }

    pub fn repartition(
        self,
        plan: &Plan,
        terms: &[Term],
        partitions: Option<usize>,
        by_range: bool,
    ) -> Result<Plan> {
        let (input, order) = self.sort_order(plan, terms)?;
        let by = if by_range {
            Distribute::Range(order)
        } else {
            Distribute::Hash(order.into_iter().map(|key| key.expr).collect())
        };
        Ok(narrowed(&input.under(Op::RepartitionBy { by, partitions }), plan))
    }

    /// A hint on a whole plan. One that Spark does not know is only warned of.
    pub fn hint(
        self,
        plan: &Plan,
        name: &str,
        count: Option<i64>,
        columns: &[Term],
        warnings: &mut Vec<String>,
    ) -> Result<Plan> {
        let count = count.map(check_partitions).transpose()?;
        Ok(match (Hint::parse(name), name.to_lowercase().as_str(), count) {
            (Some(hint), ..) => plan.under(Op::Hint(hint)),
            (_, kind @ ("repartition" | "coalesce"), Some(partitions)) if columns.is_empty() => {
                plan.under(Op::Repartition { partitions, shuffle: kind == "repartition" })
            }
            (_, kind @ ("repartition" | "repartition_by_range"), _) if !columns.is_empty() => {
                self.repartition(plan, columns, count, kind != "repartition")?
            }
            (_, "rebalance" | "repartition", partitions) => {
                let (input, keys) = self.sort_order(plan, columns)?;
                let keys = keys.into_iter().map(|key| key.expr).collect();
                narrowed(&input.under(Op::Rebalance { keys, partitions }), plan)
            }
            (_, "coalesce", _) => {
                return Err(Error::unsupported(format_args!("this form of the {name} hint")));
            }
            _ => {
                warnings.push(format!("Unrecognized hint: {name}({})", expr::list(columns, ", ")));
                plan.clone()
            }
        })
    }

    fn sort_order(self, plan: &Plan, terms: &[Term]) -> Result<(Plan, Vec<SortOrder>)> {
        self.check_self_join(std::slice::from_ref(plan), terms)?;
        let scope = self.deep_scope(plan);
        let mut input = plan.clone();
        let mut keys = Vec::new();
        let mut directions = Vec::new();
        for term in scope.expand_stars(terms)? {
            let (key, direction) = if let TermKind::Sort(direction) = term.kind {
                (term.child(), direction)
            } else {
                (&term, Direction::ASCENDING)
            };
            let resolved = scope.resolve(key)?;
            if has_window(&resolved) {
                return Err(Error::analysis(
                    "UNSUPPORTED_EXPR_FOR_OPERATOR",
                    "A sort cannot hold a window function",
                )
                .at(key.span)
                .help("compute it as a column first, and sort by that column"));
            }
            super::missing::check_sort_key(plan, &resolved).map_err(|error| error.at(key.span))?;
            keys.push(self.supply(&mut input, &resolved, key)?);
            directions.push(direction);
        }
        pull_out_nondeterministic(&mut input, &mut keys, directions.len());
        Ok((
            input,
            keys.into_iter()
                .zip(directions)
                .map(|(expr, direction)| SortOrder { expr, direction })
                .collect(),
        ))
    }

    /// The column of `plan` that a term names, for `drop`. Any other term names none.
    pub fn column_of(self, plan: &Plan, term: &Term) -> Result<Option<Attribute>> {
        match &term.kind {
            TermKind::Name(parts) => self.find(parts, &plan.output),
            TermKind::Bound { attribute, .. } => Ok(Some(attribute.clone())),
            _ => Ok(None),
        }
    }
}

/// Drops the columns that were added to `original` only so that an operator above it could read
/// them.
fn narrowed(plan: &Plan, original: &Plan) -> Plan {
    if plan.output.len() == original.output.len() {
        plan.clone()
    } else {
        plan.select(&original.output)
    }
}

/// Spark's `PullOutNondeterministic`: a random key is computed once, below the operator that reads
/// it.
pub(super) fn pull_out_nondeterministic(input: &mut Plan, exprs: &mut [Expr], keys: usize) {
    let is_random =
        |expr: &&Expr| !expr.deterministic && expr.args.iter().all(|arg| arg.deterministic);
    let aliases: Vec<_> = exprs[..keys]
        .iter()
        .flat_map(Tree::walk)
        .filter(is_random)
        .map(|random| random.alias("_nondeterministic"))
        .collect();
    if !aliases.is_empty() {
        let mut pulled = |expr: &Expr| {
            aliases.iter().find(|alias| alias.child() == expr).map(|alias| alias.output().expr())
        };
        for expr in exprs.iter_mut() {
            *expr = expr.substitute(&mut pulled);
        }
        *input = input.project([expr::exprs(&input.output), aliases].concat());
    }
}
