//! One SELECT as a plan, clause by clause, in the order that the clauses take effect.

use sqlparser::ast;

use super::query::{Lowering, by_position};
use crate::error::{Error, Result};
use crate::plan::Tree;
use crate::plan::analysis::{Analyzer, GroupBy, Term, TermKind};
use crate::plan::logical::{Hint, Op, Plan};

/// The sets of keys that one item of GROUP BY stands for.
type KeySets<'a> = Vec<Vec<&'a ast::Expr>>;

fn chosen<'a>(groups: &[&'a [ast::Expr]], sets: &[Vec<usize>]) -> KeySets<'a> {
    sets.iter().map(|set| set.iter().flat_map(|place| groups[*place]).collect()).collect()
}

fn sets_of(item: &ast::Expr) -> Result<Option<KeySets<'_>>> {
    let (ast::Expr::Rollup(groups) | ast::Expr::Cube(groups) | ast::Expr::GroupingSets(groups)) =
        item
    else {
        return Ok(None);
    };
    let groups: Vec<_> = groups.iter().map(Vec::as_slice).collect();
    let sets = match item {
        ast::Expr::Rollup(_) => GroupBy::rollup(groups.len()),
        ast::Expr::Cube(_) => GroupBy::cube(groups.len())?,
        _ => (0..groups.len()).map(|place| vec![place]).collect(),
    };
    Ok(Some(chosen(&groups, &sets)))
}

/// Every set of keys that a GROUP BY asks for, unless it is a plain one.
fn grouping_sets<'a>(
    items: &'a [ast::Expr],
    modifiers: &'a [ast::GroupByWithModifier],
) -> Result<Option<KeySets<'a>>> {
    const MOST_SETS: usize = 1024;
    let each: Vec<_> = items.iter().map(std::slice::from_ref).collect();
    match modifiers {
        [] => {}
        [ast::GroupByWithModifier::Rollup] => {
            return Ok(Some(chosen(&each, &GroupBy::rollup(items.len()))));
        }
        [ast::GroupByWithModifier::Cube] => {
            return Ok(Some(chosen(&each, &GroupBy::cube(items.len())?)));
        }
        [ast::GroupByWithModifier::GroupingSets(sets)] => return sets_of(sets),
        _ => return Err(Error::unsupported("this form of GROUP BY")),
    }
    let mut all = vec![Vec::new()];
    let mut is_plain = true;
    for item in items {
        let sets = sets_of(item)?;
        is_plain &= sets.is_none();
        let sets = sets.unwrap_or_else(|| vec![vec![item]]);
        all = all
            .iter()
            .flat_map(|start| sets.iter().map(move |rest| [&start[..], rest].concat()))
            .collect();
        if all.len() > MOST_SETS {
            return Err(Error::limit(format!(
                "there are more grouping sets than joinlab's limit of {MOST_SETS}"
            )));
        }
    }
    Ok((!is_plain).then_some(all))
}

impl Lowering {
    pub fn select(&self, select: &ast::Select, analyzer: Analyzer) -> Result<Plan> {
        let mut plan = self.from(&select.from, analyzer)?;
        let hints = hints(select);
        for (name, tables) in &hints {
            if let Some(hint) = Hint::parse(name) {
                plan = self.hinted(&plan, hint, name, tables);
            }
        }
        for view in &select.lateral_views {
            plan = self.lateral_view(&plan, view, analyzer)?;
        }
        if let Some(condition) = &select.selection {
            let condition = self.term(condition)?;
            plan = analyzer.filter(&plan, &condition)?.at(condition.span);
        }
        plan = self.qualified(&plan, select, analyzer)?;
        plan = match select.distinct {
            Some(ast::Distinct::Distinct) => plan.under(Op::Distinct),
            Some(ast::Distinct::On(_)) => return Err(Error::unsupported("DISTINCT ON")),
            _ => plan,
        };
        for (name, parameters) in hints.iter().filter(|(name, _)| Hint::parse(name).is_none()) {
            let count = parameters.first().and_then(|count| count.parse().ok());
            let columns: Vec<_> = parameters
                .iter()
                .skip(usize::from(count.is_some()))
                .map(|name| Term::column(name))
                .collect();
            plan = analyzer.hint(&plan, name, count, &columns, &mut self.warnings.borrow_mut())?;
        }
        let keys = self.terms(select.distribute_by.iter().chain(&select.cluster_by))?;
        if !keys.is_empty() {
            plan = analyzer.repartition(&plan, &keys, None, false)?;
        }
        if !select.cluster_by.is_empty() {
            plan = analyzer.sort(&plan, &keys, false)?;
        }
        if select.sort_by.is_empty() {
            Ok(plan)
        } else {
            self.sorted(&plan, &select.sort_by, false, analyzer)
        }
    }

    fn lateral_view(
        &self,
        plan: &Plan,
        view: &ast::LateralView,
        analyzer: Analyzer,
    ) -> Result<Plan> {
        let mut generator = self.term(&view.lateral_view)?;
        if view.outer
            && let TermKind::Call { name, .. } = &generator.kind
        {
            generator = Term::call(&format!("{name}_outer"), generator.args.clone());
        }
        let names: Vec<_> = view.lateral_col_alias.iter().map(|name| name.value.clone()).collect();
        analyzer.lateral_view(plan, &generator, &names, &view.lateral_view_name.to_string())
    }

    pub fn items(&self, select: &ast::Select) -> Result<Vec<Term>> {
        select.projection.iter().map(|item| self.item(item)).collect()
    }

    /// The select list, and then QUALIFY, whose windows are columns until it has tested them.
    fn qualified(&self, plan: &Plan, select: &ast::Select, analyzer: Analyzer) -> Result<Plan> {
        let items = self.items(select)?;
        let Some(condition) = &select.qualify else {
            return self.projection(plan, select, &items, analyzer);
        };
        let mut windows = Vec::new();
        let condition = self.term(condition)?.substitute(&mut |part| {
            let TermKind::Over(_) = part.kind else { return None };
            let name = part.column_name();
            windows.push(part.alias(&name));
            Some(Term::new(TermKind::Name(vec![name]), Vec::new()))
        });
        let wide = self.projection(plan, select, &[&items[..], &windows].concat(), analyzer)?;
        let selected = &wide.output[..wide.output.len() - windows.len()];
        Ok(analyzer.filter(&wide, &condition)?.at(condition.span).select(selected))
    }

    fn projection(
        &self,
        plan: &Plan,
        select: &ast::Select,
        items: &[Term],
        analyzer: Analyzer,
    ) -> Result<Plan> {
        let mut by = self.group_by(plan, &select.group_by, items, analyzer)?;
        by.having = select.having.as_ref().map(|condition| self.term(condition)).transpose()?;
        let is_grouped = !by.keys.is_empty() || by.sets.is_some() || by.having.is_some();
        let plan = if is_grouped {
            analyzer.group(plan, &by, items)?
        } else {
            analyzer.select(plan, items)?
        };
        Ok(plan.at(by.keys.first().or(items.first()).and_then(|term| term.span)))
    }

    fn group_by(
        &self,
        plan: &Plan,
        clause: &ast::GroupByExpr,
        items: &[Term],
        analyzer: Analyzer,
    ) -> Result<GroupBy> {
        let ast::GroupByExpr::Expressions(written, modifiers) = clause else {
            let keys = items.iter().filter(|item| !item.has_aggregate() && !item.has_window());
            return Ok(GroupBy { keys: keys.cloned().collect(), ..GroupBy::default() });
        };
        let key = |expr: &ast::Expr| {
            let term = self.term(expr)?;
            // A name that the input lacks may be an alias from the select list.
            let from_list = match &term.kind {
                TermKind::Name(parts) if matches!(analyzer.find(parts, &plan.output), Ok(None)) => {
                    let is_named = |item: &&Term| {
                        matches!(item.kind, TermKind::Alias(_))
                            && analyzer.settings.same_name(&item.column_name(), &parts.join("."))
                    };
                    items.iter().find(is_named).cloned()
                }
                _ => by_position(&term, items, "GROUP_BY_POS_OUT_OF_RANGE")?,
            };
            Ok(from_list.unwrap_or(term))
        };
        let Some(sets) = grouping_sets(written, modifiers)? else {
            return Ok(GroupBy::keys(&written.iter().map(key).collect::<Result<Vec<_>>>()?));
        };
        // Keys that are written alike are one key.
        let mut keys = indexmap::IndexMap::new();
        if !modifiers.is_empty() {
            keys.extend(written.iter().map(|expr| (expr.to_string(), expr)));
        }
        let mut places = Vec::new();
        for set in sets {
            places.push(
                set.into_iter().map(|expr| keys.insert_full(expr.to_string(), expr).0).collect(),
            );
        }
        let keys = keys.into_values().map(key).collect::<Result<_>>()?;
        Ok(GroupBy { keys, sets: Some(places), having: None })
    }

    /// Puts a join hint on each table of a FROM clause that it names.
    fn hinted(&self, plan: &Plan, hint: Hint, name: &str, tables: &[String]) -> Plan {
        let mut unmatched = tables.to_vec();
        let hinted = plan.substitute(&mut |node| {
            let Op::Alias(alias, _) = &node.op else { return None };
            unmatched.retain(|table| !table.eq_ignore_ascii_case(alias));
            Some(if tables.iter().any(|table| table.eq_ignore_ascii_case(alias)) {
                node.under(Op::Hint(hint)).at(node.span)
            } else {
                node.clone()
            })
        });
        let warning = |table: &String| {
            format!(
                "Count not find relation '{table}' specified in hint '{name}({})'.",
                tables.join(", ")
            )
        };
        self.warnings.borrow_mut().extend(unmatched.iter().map(warning));
        hinted
    }
}

/// Each `NAME(a, b)` in a select's `/*+ … */` comments.
pub(super) fn hints(select: &ast::Select) -> Vec<(String, Vec<String>)> {
    let hint = |text: &str| {
        let (name, parameters) = text.split_once('(').unwrap_or((text, ""));
        let parameters = parameters
            .split(',')
            .map(|parameter| parameter.trim().trim_matches('`').to_owned())
            .filter(|parameter| !parameter.is_empty());
        Some((name.trim_matches([',', ' ', '\n']).to_owned(), parameters.collect()))
            .filter(|(name, _): &(String, _)| !name.is_empty())
    };
    select
        .optimizer_hints
        .iter()
        .flat_map(|comment| comment.text.split(')'))
        .filter_map(hint)
        .collect()
}
