//! SQL's function calls, with their FILTER and OVER clauses.

use std::rc::Rc;

use sqlparser::ast::{self, WindowFrameBound};

use super::expr::refusal;
use super::query::Lowering;
use crate::data::cast::OnFailure;
use crate::data::{DataType, Value};
use crate::error::{Error, Result};
use crate::plan::analysis::{Term, TermKind, WindowSpec};
use crate::plan::expr::{Bound, Expr, FrameUnit, WindowFrame};

/// Adds the argument that makes a function skip NULLs, and the defaults that come before it.
fn ignoring_nulls(name: &str, mut args: Vec<Term>) -> Result<Vec<Term>> {
    let defaults = match name {
        "lag" | "lead" => vec![Expr::int(1), Expr::null(&DataType::Null)],
        "first" | "first_value" | "last" | "last_value" | "any_value" | "nth_value" => Vec::new(),
        _ => {
            return Err(Error::analysis(
                "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                format!("`{name}` cannot take IGNORE NULLS"),
            ));
        }
    };
    let given = args.len().saturating_sub(1);
    args.extend(defaults.into_iter().skip(given).chain([Expr::bool(true)]).map(Term::from));
    Ok(args)
}

impl Lowering {
    pub fn arguments(&self, args: &[ast::FunctionArg]) -> Result<Vec<Term>> {
        let term = |arg: &ast::FunctionArg| match arg {
            ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(expr)) => self.term(expr),
            ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Wildcard) => Ok(Term::column("*")),
            ast::FunctionArg::Unnamed(ast::FunctionArgExpr::QualifiedWildcard(table)) => {
                Ok(Term::column(&format!("{table}.*")))
            }
            _ => Err(refusal(arg)),
        };
        args.iter().map(term).collect()
    }

    pub fn function(&self, function: &ast::Function) -> Result<Term> {
        let name = function.name.to_string().to_lowercase();
        let list = match &function.args {
            ast::FunctionArguments::None => return Ok(Term::column(&name)),
            ast::FunctionArguments::List(list)
                if list.clauses.is_empty() && function.within_group.is_empty() =>
            {
                list
            }
            _ => return Err(refusal(function)),
        };
        let mut args = self.arguments(&list.args)?;
        if function.null_treatment == Some(ast::NullTreatment::IgnoreNulls) {
            args = ignoring_nulls(&name, args)?;
        }
        let kind = match (self.catalog.functions.get(&name), DataType::parse(&name)) {
            (Some(udf), _) => TermKind::Udf(udf.clone()),
            // `int(x)` and `date(x)` are casts.
            (None, Ok(ty)) if args.len() == 1 => TermKind::Cast(ty, OnFailure::Raise),
            _ => TermKind::Call {
                name,
                distinct: list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct),
            },
        };
        let mut call = Term::new(kind, args);
        if let Some(condition) = &function.filter {
            call = Term::new(TermKind::Filtered, vec![call, self.term(condition)?]);
        }
        let window = match &function.over {
            None => return Ok(call),
            Some(ast::WindowType::WindowSpec(window)) => window,
            Some(ast::WindowType::NamedWindow(name)) => self.named_window(name)?,
        };
        Ok(Term::new(TermKind::Over(Rc::new(self.window(window)?)), vec![call]))
    }

    fn named_window(&self, name: &ast::Ident) -> Result<&ast::WindowSpec> {
        match self.windows.iter().find(|defined| defined.0.value.eq_ignore_ascii_case(&name.value))
        {
            Some(ast::NamedWindowDefinition(_, ast::NamedWindowExpr::WindowSpec(window))) => {
                Ok(window)
            }
            Some(other) => Err(refusal(other)),
            None => Err(Error::analysis(
                "MISSING_WINDOW_SPECIFICATION",
                format!("No WINDOW clause defines `{name}`"),
            )),
        }
    }

    fn window(&self, window: &ast::WindowSpec) -> Result<WindowSpec> {
        let window = match &window.window_name {
            None => window,
            Some(name) if window.to_string() == name.to_string() => self.named_window(name)?,
            Some(_) => return Err(refusal(window)),
        };
        Ok(WindowSpec {
            partition: self.terms(&window.partition_by)?,
            order: self.sort_keys(&window.order_by)?,
            frame: window.window_frame.as_ref().map(|frame| self.frame(frame)).transpose()?,
            is_from_sql: true,
        })
    }

    fn frame(&self, frame: &ast::WindowFrame) -> Result<WindowFrame> {
        let unit = match frame.units {
            ast::WindowFrameUnits::Rows => FrameUnit::Rows,
            ast::WindowFrameUnits::Range => FrameUnit::Range,
            ast::WindowFrameUnits::Groups => return Err(refusal(&frame.units)),
        };
        let end = frame.end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow);
        if matches!(frame.start_bound, WindowFrameBound::Following(None))
            || matches!(end, WindowFrameBound::Preceding(None))
        {
            return Err(Error::analysis(
                "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_INVALID_BOUND",
                "The frame starts after its end",
            ));
        }
        Ok(WindowFrame { unit, start: self.bound(&frame.start_bound)?, end: self.bound(end)? })
    }

    fn bound(&self, bound: &WindowFrameBound) -> Result<Bound> {
        let (distance, sign) = match bound {
            WindowFrameBound::CurrentRow => return Ok(Bound::CurrentRow),
            WindowFrameBound::Preceding(None) | WindowFrameBound::Following(None) => {
                return Ok(Bound::Unbounded);
            }
            WindowFrameBound::Preceding(Some(distance)) => (self.term(distance)?, -1),
            WindowFrameBound::Following(Some(distance)) => (self.term(distance)?, 1),
        };
        match distance.as_expr().map(|distance| (distance.as_literal(), &distance.ty)) {
            Some((Some(Value::Int(length)), DataType::Interval(unit))) => {
                Ok(Bound::Interval(length.saturating_mul(sign), *unit))
            }
            Some((Some(Value::Int(count)), ty)) if ty.is_integral() => {
                Ok(Bound::Offset(count.saturating_mul(sign)))
            }
            _ => Err(refusal(bound)),
        }
    }
}
