//! A whole SQL query as a plan: WITH, set operations, ORDER BY and LIMIT.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use sqlparser::ast::{self, Spanned};

use super::text::SqlText;
use crate::data::{Batch, DataType, Direction};
use crate::error::{Error, Result};
use crate::plan::Tree;
use crate::plan::analysis::{Analyzer, SetOperation, SubquerySource, Term, TermKind, wider_type};
use crate::plan::explain::Parsed;
use crate::plan::expr::{self, Attribute, Evaluator, Expr};
use crate::plan::logical::{Aliased, Naming, Op, Plan, Source};
use crate::script::catalog::Catalog;
use crate::script::session::{Session, check_size};
use crate::script::syntax::Nesting;

/// The values of a statement's markers, by `:name`, or by `?1` for the first `?`.
pub(in crate::script) type Parameters = HashMap<String, Term>;

/// Turns SQL into plans. It owns all that it needs, since a subquery is lowered later, once the
/// columns around it are known.
#[derive(Clone)]
pub(super) struct Lowering {
    pub text: SqlText,
    pub depth: Rc<Nesting>,
    pub catalog: Rc<Catalog>,
    pub parameters: Rc<Parameters>,
    /// What WITH has named, innermost last.
    pub named: Vec<(String, Plan)>,
    /// What the select's WINDOW clause has named.
    pub windows: Vec<ast::NamedWindowDefinition>,
    pub warnings: Rc<RefCell<Vec<String>>>,
}

/// A query that has been parsed, with the names that it can see.
pub(super) struct ParsedQuery {
    pub lowering: Lowering,
    pub query: ast::Query,
}

impl SubquerySource for ParsedQuery {
    fn plan(&self, analyzer: Analyzer) -> Result<Plan> {
        self.lowering.query(&self.query, analyzer)
    }

    fn parsed(&self) -> Option<Parsed> {
        self.lowering.parsed_query(&self.query).ok()
    }
}

pub(super) fn parts(name: &ast::ObjectName) -> Vec<String> {
    name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone())).collect()
}

pub(super) fn renamed(plan: &Plan, names: &[String]) -> Result<Plan> {
    match names.len() {
        0 => Ok(plan.clone()),
        count
            if count == plan.output.len()
                && let Op::Scan { source: source @ Source::Local(_), origin, .. } = &plan.op =>
        {
            let columns = plan
                .output
                .iter()
                .zip(names)
                .map(|(column, name)| Attribute { name: name.as_str().into(), ..column.clone() });
            Ok(plan.with_op(Op::Scan {
                source: source.clone(),
                columns: columns.collect(),
                origin: origin.clone(),
            }))
        }
        count if count == plan.output.len() => Ok(plan.project(
            plan.output.iter().zip(names).map(|(column, name)| column.expr().alias(name)).collect(),
        )),
        count => Err(Error::analysis(
            "ASSIGNMENT_ARITY_MISMATCH",
            format!("There are {count} names for {} columns", plan.output.len()),
        )),
    }
}

/// `plan` under a table's name, and with its names for the columns.
pub(super) fn aliased(plan: &Plan, alias: &ast::TableAlias, kind: Aliased) -> Result<Plan> {
    let names: Vec<_> = alias.columns.iter().map(|column| column.name.value.clone()).collect();
    Ok(renamed(plan, &names)?.under(Op::Alias(alias.name.value.as_str().into(), kind)))
}

/// `ORDER BY 2` and `GROUP BY 2` count the selected columns.
pub(super) fn by_position(
    term: &Term,
    columns: &[Term],
    condition: &'static str,
) -> Result<Option<Term>> {
    let Some(place) =
        term.as_expr().filter(|expr| expr.ty == DataType::Int).and_then(Expr::as_literal)
    else {
        return Ok(None);
    };
    let found = usize::try_from(place.int() - 1).ok().and_then(|index| columns.get(index)).cloned();
    found.map(Some).ok_or_else(|| {
        Error::analysis(condition, format!("There is no column at position {}", place.int()))
            .at(term.span)
    })
}

/// A query's OFFSET and its LIMIT.
pub(super) fn offset_and_limit(query: &ast::Query) -> Result<[Option<&ast::Expr>; 2]> {
    match &query.limit_clause {
        None => Ok([None, None]),
        Some(ast::LimitClause::LimitOffset { limit, offset, .. }) => {
            Ok([offset.as_ref().map(|offset| &offset.value), limit.as_ref()])
        }
        Some(ast::LimitClause::OffsetCommaLimit { .. }) => {
            Err(Error::spark("ParseException", "PARSE_SYNTAX_ERROR", "LIMIT takes one number"))
        }
    }
}

pub(super) fn direction(options: &ast::OrderByOptions) -> TermKind {
    let descending = options.sort == Some(ast::OrderBySort::Desc);
    TermKind::Sort(Direction {
        descending,
        nulls_first: options.nulls_first.unwrap_or(!descending),
    })
}

impl Lowering {
    pub fn new(session: &Session, text: SqlText) -> Self {
        Self {
            text,
            depth: Rc::default(),
            catalog: Rc::new(session.catalog.clone()),
            parameters: Rc::default(),
            named: Vec::new(),
            windows: Vec::new(),
            warnings: Rc::default(),
        }
    }

    pub fn whole_number(term: &Term, analyzer: Analyzer) -> Result<i64> {
        Ok(Evaluator::constant(&analyzer.constant(term)?.cast(&DataType::Long))?.int())
    }

    fn row_count(&self, count: &ast::Expr, analyzer: Analyzer) -> Result<usize> {
        let negative = |_| {
            Error::analysis(
                "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE",
                "a number of rows cannot be negative",
            )
        };
        Self::whole_number(&self.term(count)?, analyzer)?.try_into().map_err(negative)
    }

    pub fn query(&self, query: &ast::Query, analyzer: Analyzer) -> Result<Plan> {
        if query.with.as_ref().is_some_and(|with| with.recursive) {
            return Err(Error::unsupported("WITH RECURSIVE"));
        }
        if query.fetch.is_some() {
            return Err(Error::unsupported("FETCH").help("write LIMIT"));
        }
        let mut inner = self.clone();
        for named in query.with.iter().flat_map(|with| &with.cte_tables) {
            let plan =
                aliased(&inner.query(&named.query, analyzer)?, &named.alias, Aliased::CommonTable)?;
            plan.name_table(&named.alias.name.value, Naming::Name, analyzer.settings);
            inner.named.push((named.alias.name.value.to_lowercase(), plan));
        }
        let mut plan = inner.body(&query.body, analyzer)?;
        match query.order_by.as_ref().map(|order| &order.kind) {
            Some(ast::OrderByKind::Expressions(order)) => {
                plan = inner.sorted(&plan, order, true, analyzer)?;
            }
            Some(ast::OrderByKind::All(options)) => {
                let keys: Vec<_> = plan
                    .output
                    .iter()
                    .map(|column| Term::from(column).wrap(direction(options)))
                    .collect();
                plan = analyzer.sort(&plan, &keys, true)?;
            }
            None => {}
        }
        let [offset, limit] = offset_and_limit(query)?;
        if let Some(offset) = offset {
            plan = plan
                .under(Op::Offset(inner.row_count(offset, analyzer)?))
                .at(self.text.span(offset.span()));
        }
        if let Some(limit) = limit {
            plan = plan.limit(inner.row_count(limit, analyzer)?).at(self.text.span(limit.span()));
        }
        check_size(&plan).map(|()| plan)
    }

    pub fn sort_keys(&self, order: &[ast::OrderByExpr]) -> Result<Vec<Term>> {
        order.iter().map(|key| Ok(self.term(&key.expr)?.wrap(direction(&key.options)))).collect()
    }

    pub fn sorted(
        &self,
        plan: &Plan,
        order: &[ast::OrderByExpr],
        global: bool,
        analyzer: Analyzer,
    ) -> Result<Plan> {
        let columns: Vec<_> = plan.output.iter().map(Term::from).collect();
        let mut keys = self.sort_keys(order)?;
        for key in &mut keys {
            if let Some(column) = by_position(key.child(), &columns, "ORDER_BY_POS_OUT_OF_RANGE")? {
                *key = key.with_child(column);
            }
        }
        Ok(analyzer.sort(plan, &keys, global)?.at(keys.first().and_then(|key| key.span)))
    }

    fn body(&self, body: &ast::SetExpr, analyzer: Analyzer) -> Result<Plan> {
        match body {
            ast::SetExpr::Select(select) => self.with_windows_of(select).select(select, analyzer),
            ast::SetExpr::Query(query) => self.query(query, analyzer),
            ast::SetExpr::Values(values) => self.values(values, analyzer),
            ast::SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let left = self.depth.deeper(self.text.written, || self.body(left, analyzer))?;
                let right = self.body(right, analyzer)?;
                let keeps_copies = *set_quantifier == ast::SetQuantifier::All;
                let operation = match (op, keeps_copies) {
                    (ast::SetOperator::Union, _) => SetOperation::UnionAll,
                    (ast::SetOperator::Intersect, true) => SetOperation::IntersectAll,
                    (ast::SetOperator::Intersect, false) => SetOperation::Intersect,
                    (ast::SetOperator::Except | ast::SetOperator::Minus, true) => {
                        SetOperation::ExceptAll
                    }
                    (ast::SetOperator::Except | ast::SetOperator::Minus, false) => {
                        SetOperation::Except
                    }
                };
                let combined = analyzer.combine(operation, &left, &right)?;
                let needs_distinct = operation == SetOperation::UnionAll && !keeps_copies;
                Ok(if needs_distinct { combined.under(Op::Distinct) } else { combined })
            }
            _ => Err(Error::unsupported("this kind of query")),
        }
    }

    pub fn with_windows_of(&self, select: &ast::Select) -> Self {
        Self { windows: select.named_window.clone(), ..self.clone() }
    }

    pub fn values(&self, values: &ast::Values, analyzer: Analyzer) -> Result<Plan> {
        let row = |row: &ast::Parens<Vec<ast::Expr>>| {
            self.terms(&row.content)?.iter().map(|term| analyzer.constant(term)).collect()
        };
        let rows: Vec<Vec<Expr>> = values.rows.iter().map(row).collect::<Result<_>>()?;
        let width = rows.first().map_or(0, Vec::len);
        if rows.iter().any(|row| row.len() != width) {
            return Err(Error::analysis(
                "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH",
                "the rows of VALUES differ in length",
            ));
        }
        let column = |index: usize| {
            let mixed = || {
                Error::analysis(
                    "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE",
                    format!("column {} of VALUES mixes types", index + 1),
                )
            };
            let ty = rows
                .iter()
                .try_fold(DataType::Null, |ty, row| wider_type(&ty, &row[index].ty))
                .ok_or_else(mixed)?;
            Ok(Attribute::new(
                &format!("col{}", index + 1),
                ty,
                rows.iter().any(|row| row[index].nullable),
            ))
        };
        let columns = (0..width).map(column).collect::<Result<Vec<_>>>()?;
        let cells = |row: &Vec<Expr>| {
            row.iter()
                .zip(&columns)
                .map(|(cell, column)| Evaluator::constant(&cell.cast(&column.ty)))
                .collect()
        };
        let rows = Batch::from_rows(
            &expr::types(&columns),
            &rows.iter().map(cells).collect::<Result<Vec<_>>>()?,
        );
        Ok(Plan::local(columns, rows))
    }
}
