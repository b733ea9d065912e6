//! A SQL query as `explain(True)` shows it first: parsed, with no name looked up.

use sqlparser::ast::{self, TableFactor};

use super::from::{UNNAMED, alias_of};
use super::query::{Lowering, offset_and_limit, parts};
use super::select::hints;
use crate::error::Result;
use crate::plan::analysis::{Analyzer, JoinOn, Term};
use crate::plan::explain::Parsed;
use crate::plan::explain::Spelling::Sql;
use crate::plan::logical::{Aliased, JoinType};
use crate::plan::{Settings, expr};

impl Lowering {
    pub fn parsed_query(&self, query: &ast::Query) -> Result<Parsed> {
        let mut parsed = self.parsed_body(&query.body)?;
        if let Some(ast::OrderByKind::Expressions(order)) =
            query.order_by.as_ref().map(|order| &order.kind)
        {
            parsed = parsed.under("'Sort ").order(&self.sort_keys(order)?, Sql).text(", true");
        }
        let [offset, limit] = offset_and_limit(query)?;
        if let Some(offset) = offset {
            parsed = parsed.under(format!("'Offset {offset}"));
        }
        if let Some(limit) = limit {
            parsed =
                parsed.under(format!("'LocalLimit {limit}")).under(format!("'GlobalLimit {limit}"));
        }
        let Some(with) = &query.with else { return Ok(parsed) };
        let names = expr::list(with.cte_tables.iter().map(|named| &named.alias.name.value), ", ");
        let table = |named: &ast::Cte| {
            Ok(self
                .parsed_query(&named.query)?
                .under(format!("'SubqueryAlias {}", named.alias.name.value)))
        };
        Ok(parsed
            .under(format!("CTE [{names}]"))
            .with_inner(with.cte_tables.iter().map(table).collect::<Result<_>>()?))
    }

    fn parsed_body(&self, body: &ast::SetExpr) -> Result<Parsed> {
        Ok(match body {
            ast::SetExpr::Select(select) => self.with_windows_of(select).parsed_select(select)?,
            ast::SetExpr::Query(query) => self.parsed_query(query)?,
            ast::SetExpr::Values(values) => {
                Parsed::from(&self.values(values, Analyzer::new(&Settings::default()))?)
            }
            ast::SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let inputs = vec![self.parsed_body(left)?, self.parsed_body(right)?];
                let is_all = *set_quantifier == ast::SetQuantifier::All;
                let all = if is_all { "All " } else { "" };
                match op {
                    ast::SetOperator::Union if is_all => Parsed::new("'Union false, false", inputs),
                    ast::SetOperator::Union => {
                        Parsed::new("'Union false, false", inputs).under("'Distinct")
                    }
                    ast::SetOperator::Intersect => {
                        Parsed::new(format!("'Intersect {all}{is_all}"), inputs)
                    }
                    ast::SetOperator::Except | ast::SetOperator::Minus => {
                        Parsed::new(format!("'Except {all}{is_all}"), inputs)
                    }
                }
            }
            other => Parsed::new(other.to_string(), Vec::new()),
        })
    }

    fn parsed_select(&self, select: &ast::Select) -> Result<Parsed> {
        let mut parsed = self.parsed_from(&select.from)?;
        if let Some(condition) = &select.selection {
            parsed = parsed.under("'Filter ").term(&self.term(condition)?, Sql);
        }
        let items = self.items(select)?;
        parsed = match &select.group_by {
            ast::GroupByExpr::Expressions(keys, _) if keys.is_empty() => parsed.under("'Project "),
            ast::GroupByExpr::Expressions(keys, _) => {
                let key = |key: &ast::Expr| {
                    self.term(key).unwrap_or_else(|_| Term::column(&key.to_string()))
                };
                parsed
                    .under("'Aggregate ")
                    .keys(&keys.iter().map(key).collect::<Vec<_>>(), Sql)
                    .text(", ")
            }
            ast::GroupByExpr::All(_) => parsed.under("'Aggregate ['ALL], "),
        }
        .named(&items, Sql);
        for (name, condition) in
            [("'UnresolvedHaving ", &select.having), ("'UnresolvedQualify ", &select.qualify)]
        {
            if let Some(condition) = condition {
                parsed = parsed.under(name).term(&self.term(condition)?, Sql);
            }
        }
        if matches!(select.distinct, Some(ast::Distinct::Distinct)) {
            parsed = parsed.under("'Distinct");
        }
        for (name, parameters) in hints(select).into_iter().rev() {
            let quoted = |parameter: &String| {
                if parameter.parse::<u64>().is_ok() {
                    parameter.clone()
                } else {
                    format!("'{parameter}")
                }
            };
            parsed = parsed.under(format!(
                "'UnresolvedHint {name}, [{}]",
                expr::list(parameters.iter().map(quoted), ", ")
            ));
        }
        Ok(parsed)
    }

    fn parsed_from(&self, tables: &[ast::TableWithJoins]) -> Result<Parsed> {
        let mut so_far = None;
        for next in tables {
            let table = self.parsed_table(&next.relation)?;
            let mut parsed = match so_far {
                None => table,
                Some(left) => parsed_join(vec![left, table], &JoinType::Inner, &JoinOn::Nothing),
            };
            for join in &next.joins {
                let (kind, on) = self.join_clause(join)?;
                parsed = parsed_join(vec![parsed, self.parsed_table(&join.relation)?], &kind, &on);
            }
            so_far = Some(parsed);
        }
        Ok(so_far.unwrap_or_else(|| Parsed::new("OneRowRelation", Vec::new())))
    }

    fn parsed_table(&self, table: &TableFactor) -> Result<Parsed> {
        let leaf = |text: String| Parsed::new(text, Vec::new());
        let mut name = alias_of(table).map(|alias| alias.name.value.as_str());
        let parsed = match table {
            TableFactor::Table { name, args: None, .. } => {
                leaf(format!("'UnresolvedRelation [{}], [], false", parts(name).join(", ")))
            }
            TableFactor::Table { name, args: Some(args), .. } => {
                leaf(format!("'UnresolvedTableValuedFunction [{name}], "))
                    .keys(&self.arguments(&args.args)?, Sql)
                    .text(", false")
            }
            TableFactor::Derived { subquery, alias: Some(alias), .. }
                if let ast::SetExpr::Values(values) = &*subquery.body =>
            {
                let rows = self.values(values, Analyzer::new(&Settings::default()))?;
                return Ok(Parsed::from(&super::query::aliased(&rows, alias, Aliased::Query)?));
            }
            TableFactor::Derived { subquery, .. } => {
                name = name.or(Some(UNNAMED));
                self.parsed_query(subquery)?
            }
            TableFactor::NestedJoin { table_with_joins, .. } => {
                self.parsed_from(std::slice::from_ref(table_with_joins))?
            }
            other => leaf(format!("'{other}")),
        };
        Ok(match name {
            Some(name) => parsed.under(format!("'SubqueryAlias {name}")),
            None => parsed,
        })
    }
}

pub(in crate::script) fn parsed_join(inputs: Vec<Parsed>, kind: &JoinType, on: &JoinOn) -> Parsed {
    let join = Parsed::new("'Join ", inputs);
    match on {
        JoinOn::Nothing => join.text(kind.to_string()),
        JoinOn::Condition(condition) => join.text(format!("{kind}, ")).term(condition, Sql),
        JoinOn::Using(names) => join.text(format!("UsingJoin({kind}, [{}])", names.join(", "))),
        JoinOn::Natural => join.text(format!("NaturalJoin({kind})")),
    }
}
