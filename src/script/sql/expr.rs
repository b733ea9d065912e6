//! SQL expressions as `Term`s.

use std::rc::Rc;

use sqlparser::ast::{self, BinaryOperator as B, Expr as E, Spanned};

use super::query::{Lowering, ParsedQuery, parts};
use crate::data::cast::{self, OnFailure};
use crate::data::{DataType, IntervalUnit, Value, decimal};
use crate::error::{Error, Result};
use crate::plan::analysis::{Term, TermKind};
use crate::plan::expr::{Expr, SubqueryKind};

fn number(text: &str, is_long: bool) -> Option<Expr> {
    let suffixes = [
        ("BD", None),
        ("D", Some(DataType::Double)),
        ("F", Some(DataType::Float)),
        ("S", Some(DataType::Short)),
        ("Y", Some(DataType::Byte)),
        ("L", Some(DataType::Long)),
    ];
    let (digits, types) = match suffixes
        .into_iter()
        .find_map(|(suffix, ty)| Some((text.strip_suffix(suffix)?, ty)))
    {
        Some((digits, ty)) => (digits, ty.into_iter().collect()),
        None if is_long => (text, vec![DataType::Long]),
        None if text.contains(['e', 'E']) => (text, vec![DataType::Double]),
        None => (text, vec![DataType::Int, DataType::Long]),
    };
    let exact = || {
        decimal::parse_exact(digits).map(|(digits, precision, scale)| {
            Expr::literal(Value::Decimal(digits), DataType::Decimal(precision, scale))
        })
    };
    types
        .into_iter()
        .find_map(|ty| Some(Expr::literal(cast::parse(digits, &ty)?, ty)))
        .or_else(exact)
}

pub(super) fn refusal(what: &impl std::fmt::Display) -> Error {
    Error::unsupported(format_args!("`{what}` in SQL"))
}

fn literal(value: &ast::Value) -> Result<Expr> {
    match value {
        ast::Value::Number(text, is_long) => number(text, *is_long).ok_or_else(|| refusal(value)),
        ast::Value::SingleQuotedString(text) | ast::Value::DoubleQuotedString(text) => {
            Ok(Expr::text(text))
        }
        ast::Value::Boolean(flag) => Ok(Expr::bool(*flag)),
        ast::Value::Null => Ok(Expr::null(&DataType::Null)),
        _ => Err(refusal(value)),
    }
}

/// Such as `DATE '2024-01-31'`.
fn typed_literal(typed: &ast::TypedString) -> Result<Expr> {
    let text = literal(&typed.value.value)?;
    let ty = DataType::parse(&typed.data_type.to_string())?;
    match text.as_literal().and_then(|text| cast::parse(text.str(), &ty)) {
        Some(value) => Ok(Expr::literal(value, ty)),
        None => Err(Error::spark(
            "ParseException",
            "INVALID_TYPED_LITERAL",
            format!("{typed} is not valid"),
        )),
    }
}

/// `INTERVAL 3 DAYS`, `INTERVAL '3' DAY` or `INTERVAL '3 days'`.
fn interval(interval: &ast::Interval) -> Option<Expr> {
    let text = interval.to_string().to_lowercase().replace('\'', "");
    let [_, count, unit] = text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let (unit, times) =
        if unit.starts_with("week") { ("day", 7) } else { (unit.trim_end_matches('s'), 1) };
    let unit = IntervalUnit::ALL.into_iter().find(|known| known.name() == unit)?;
    Some(Expr::literal(
        Value::Int(count.parse::<i64>().ok()?.checked_mul(unit.length() * times)?),
        DataType::Interval(unit),
    ))
}

impl Lowering {
    pub(super) fn item(&self, item: &ast::SelectItem) -> Result<Term> {
        let star = |table, options: &ast::WildcardAdditionalOptions| {
            let left_out = options.opt_except.iter().flat_map(|except| {
                [&except.first_element].into_iter().chain(&except.additional_elements)
            });
            let left_out = left_out
                .map(|name| Term::new(TermKind::Name(vec![name.value.clone()]), Vec::new()));
            Ok(Term::new(TermKind::Star(table), left_out.collect()).at(self.text.span(item.span())))
        };
        match item {
            ast::SelectItem::UnnamedExpr(expr) => self.term(expr),
            ast::SelectItem::ExprWithAlias { expr, alias } => {
                Ok(self.term(expr)?.alias(&alias.value))
            }
            ast::SelectItem::ExprWithAliases { expr, aliases } => Ok(self
                .term(expr)?
                .wrap(TermKind::Alias(aliases.iter().map(|alias| alias.value.clone()).collect()))),
            ast::SelectItem::Wildcard(options) => star(None, options),
            ast::SelectItem::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) => star(parts(name).pop(), options),
            ast::SelectItem::QualifiedWildcard(..) => Err(refusal(item)),
        }
    }

    pub(super) fn terms<'e>(&self, exprs: impl IntoIterator<Item = &'e E>) -> Result<Vec<Term>> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    pub(super) fn term(&self, expr: &E) -> Result<Term> {
        let term = self.depth.deeper(self.text.written, || self.bare_term(expr))?;
        let covered = term.args.iter().filter_map(|arg| arg.span).reduce(crate::error::Span::to);
        Ok(term.at(if matches!(expr, E::BinaryOp { .. }) {
            covered
        } else {
            self.text.span(expr.span())
        }))
    }

    fn bare_term(&self, expr: &E) -> Result<Term> {
        let call = |name: &str, args: &[&E]| self.call(name, args);
        Ok(match expr {
            E::Identifier(name) => Term::new(TermKind::Name(vec![name.value.clone()]), Vec::new()),
            E::CompoundIdentifier(names) => Term::new(
                TermKind::Name(names.iter().map(|name| name.value.clone()).collect()),
                Vec::new(),
            ),
            E::Nested(inner) => self.term(inner)?,
            E::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(marker), .. }) => {
                self.parameter(marker)?
            }
            E::Value(value) => literal(&value.value)?.into(),
            E::TypedString(typed) => typed_literal(typed)?.into(),
            E::Interval(written) => interval(written).ok_or_else(|| refusal(expr))?.into(),
            E::UnaryOp { op: ast::UnaryOperator::Minus, expr: inner } => match &**inner {
                E::Value(ast::ValueWithSpan {
                    value: ast::Value::Number(text, is_long), ..
                }) => literal(&ast::Value::Number(format!("-{text}"), *is_long))?.into(),
                _ => call("-", &[inner])?,
            },
            E::UnaryOp { op: ast::UnaryOperator::Plus, expr: inner } => self.term(inner)?,
            E::UnaryOp {
                op: ast::UnaryOperator::Not | ast::UnaryOperator::BangNot,
                expr: inner,
            } => self.term(inner)?.not(),
            E::BinaryOp { left, op, right } => match op {
                B::NotEq => call("=", &[left, right])?.not(),
                B::StringConcat => call("concat", &[left, right])?,
                _ => call(&op.to_string().to_lowercase(), &[left, right])?,
            },
            E::Subquery(query) => self.subquery(SubqueryKind::Scalar, query, Vec::new()),
            E::Cast { kind, expr, data_type, .. } => {
                let on_failure = if *kind == ast::CastKind::TryCast {
                    OnFailure::Null
                } else {
                    OnFailure::Raise
                };
                Term::new(
                    TermKind::Cast(DataType::parse(&data_type.to_string())?, on_failure),
                    vec![self.term(expr)?],
                )
            }
            E::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())?
            }
            E::Substring { expr, substring_from, substring_for, shorthand, .. } => {
                let args = [Some(expr), substring_from.as_ref(), substring_for.as_ref()]
                    .into_iter()
                    .flatten()
                    .map(|arg| &**arg);
                Term::call(if *shorthand { "substr" } else { "substring" }, self.terms(args)?)
            }
            E::Trim { expr, trim_where: None, trim_what: None, trim_characters: None } => {
                call("trim", &[expr])?
            }
            E::Ceil { expr, field: ast::CeilFloorKind::DateTimeField(_) } => call("ceil", &[expr])?,
            E::Floor { expr, field: ast::CeilFloorKind::DateTimeField(_) } => {
                call("floor", &[expr])?
            }
            E::Extract { field, expr, .. } => call(&field.to_string().to_lowercase(), &[expr])?,
            E::CompoundFieldAccess { root, access_chain } => self.part_of(root, access_chain)?,
            E::Tuple(fields) => self.tuple(fields)?,
            E::Struct { values, fields } if fields.is_empty() => {
                Term::call("struct", self.terms(values)?)
            }
            E::Named { expr, name } => self.term(expr)?.alias(&name.value),
            E::Position { expr, r#in } => call("locate", &[expr, r#in])?,
            E::Collate { .. } => return Err(Error::unsupported("collations")),
            E::Function(function) => self.function(function)?,
            _ => self.predicate(expr)?,
        })
    }

    /// The tests that SQL writes with keywords.
    fn predicate(&self, expr: &E) -> Result<Term> {
        let call = |name: &str, args: &[&E]| self.call(name, args);
        let unless = |negated: bool, term: Term| if negated { term.not() } else { term };
        let is = |value: &E, wanted: bool| {
            self.term(value).map(|value| Term::call("<=>", vec![value, Expr::bool(wanted).into()]))
        };
        Ok(match expr {
            E::IsNull(value) | E::IsUnknown(value) => call("isnull", &[value])?,
            E::IsNotNull(value) | E::IsNotUnknown(value) => call("isnotnull", &[value])?,
            E::IsTrue(value) | E::IsNotTrue(value) => {
                unless(matches!(expr, E::IsNotTrue(_)), is(value, true)?)
            }
            E::IsFalse(value) | E::IsNotFalse(value) => {
                unless(matches!(expr, E::IsNotFalse(_)), is(value, false)?)
            }
            E::IsDistinctFrom(a, b) | E::IsNotDistinctFrom(a, b) => {
                unless(matches!(expr, E::IsDistinctFrom(..)), call("<=>", &[a, b])?)
            }
            E::Between { expr, negated, low, high } => {
                unless(*negated, call("between", &[expr, low, high])?)
            }
            E::Like { negated, any: false, expr, pattern, escape_char: None } => {
                unless(*negated, call("like", &[expr, pattern])?)
            }
            E::ILike { negated, any: false, expr, pattern, escape_char: None } => {
                unless(*negated, call("ilike", &[expr, pattern])?)
            }
            E::RLike { negated, expr, pattern, .. } => {
                unless(*negated, call("rlike", &[expr, pattern])?)
            }
            E::In { expr, target: ast::InTarget::List(list), negated, .. } => {
                unless(*negated, Term::call("in", self.terms([&**expr].into_iter().chain(list))?))
            }
            E::In { expr, target: ast::InTarget::Subquery(query), negated, .. } => {
                let values = self.terms(if let E::Tuple(values) = &**expr {
                    values
                } else {
                    std::slice::from_ref(&**expr)
                })?;
                unless(*negated, self.subquery(SubqueryKind::In(values.len()), query, values))
            }
            E::Exists { subquery, negated } => {
                unless(*negated, self.subquery(SubqueryKind::Exists, subquery, Vec::new()))
            }
            _ => return Err(refusal(expr)),
        })
    }

    fn call(&self, name: &str, args: &[&E]) -> Result<Term> {
        Ok(Term::call(name, self.terms(args.iter().copied())?))
    }

    fn case(
        &self,
        operand: Option<&E>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&E>,
    ) -> Result<Term> {
        let mut args = Vec::new();
        for branch in branches {
            args.push(match operand {
                Some(operand) => self.call("=", &[operand, &branch.condition])?,
                None => self.term(&branch.condition)?,
            });
            args.push(self.term(&branch.result)?);
        }
        args.extend(self.terms(otherwise)?);
        Ok(Term::call("case", args))
    }

    /// `(a, b)` is a struct. A field with no name of its own is `col1`, `col2` and so on.
    fn tuple(&self, fields: &[E]) -> Result<Term> {
        let mut args = Vec::new();
        for (number, field) in (1..).zip(self.terms(fields)?) {
            let is_named = matches!(field.kind, TermKind::Name(_) | TermKind::Alias(_));
            let name = if is_named { field.column_name() } else { format!("col{number}") };
            args.extend([Expr::text(&name).into(), field]);
        }
        Ok(Term::call("named_struct", args))
    }

    fn subquery(&self, kind: SubqueryKind, query: &ast::Query, values: Vec<Term>) -> Term {
        let written = ParsedQuery { lowering: self.clone(), query: query.clone() };
        Term::new(TermKind::Subquery(kind, Rc::new(written)), values)
    }

    /// `owner[index]`, `owner.field`, and chains of those.
    fn part_of(&self, owner: &E, steps: &[ast::AccessExpr]) -> Result<Term> {
        let mut term = self.term(owner)?;
        for step in steps {
            term = match (step, &term.kind) {
                (ast::AccessExpr::Dot(E::Identifier(field)), TermKind::Name(parts)) => Term::new(
                    TermKind::Name([&parts[..], std::slice::from_ref(&field.value)].concat()),
                    Vec::new(),
                ),
                (ast::AccessExpr::Dot(E::Identifier(field)), _) => {
                    Term::call("getitem", vec![term, Expr::text(&field.value).into()])
                }
                (ast::AccessExpr::Subscript(ast::Subscript::Index { index }), _) => {
                    Term::call("getitem", vec![term, self.term(index)?])
                }
                _ => return Err(refusal(step)),
            };
        }
        Ok(term)
    }

    fn parameter(&self, marker: &str) -> Result<Term> {
        let unbound = || {
            Error::analysis("UNBOUND_SQL_PARAMETER", format!("No value was given for `{marker}`"))
                .help("pass it in the `args` of spark.sql")
        };
        self.parameters.get(marker).cloned().ok_or_else(unbound)
    }
}
