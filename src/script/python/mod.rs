//! Python, parsed by Ruff and lowered to `Syntax`. Ruff's types appear nowhere else.

mod expressions;
mod statements;

use std::cell::RefCell;
use std::rc::Rc;

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use crate::error::{Error, Result, Span};
use crate::script::TokenKind;
use crate::script::syntax::{FunctionDefinition, Nesting, Node, Parameter, ParameterKind, Syntax};

fn span(node: &impl Ranged) -> Span {
    Span::new(node.start().into(), node.end().into())
}

pub(super) fn parse(source: &str) -> Result<Syntax> {
    let parsed = ruff_python_parser::parse_module(source).map_err(|error| {
        Error::language("SyntaxError", error.error.to_string()).at(span(&error.location))
    })?;
    Lowering::default().block(parsed.suite())
}

pub(super) fn tokens(source: &str) -> Vec<(Span, TokenKind)> {
    use ast::token::TokenKind as Token;
    let parsed = ruff_python_parser::parse_unchecked_source(source, ast::PySourceType::Python);
    let kind = |kind: Token| match kind {
        Token::Comment => Some(TokenKind::Comment),
        Token::String | Token::FStringStart | Token::FStringMiddle | Token::FStringEnd => {
            Some(TokenKind::Text)
        }
        Token::Int | Token::Float | Token::True | Token::False | Token::None => {
            Some(TokenKind::Constant)
        }
        _ => kind.is_non_soft_keyword().then_some(TokenKind::Keyword),
    };
    parsed.tokens().iter().filter_map(|token| Some((span(token), kind(token.kind())?))).collect()
}

#[derive(Default)]
struct Lowering {
    depth: Nesting,
    /// Every name that has been lowered so far.
    names: RefCell<Vec<Rc<str>>>,
}

impl Lowering {
    fn block(&self, statements: &[Stmt]) -> Result<Syntax> {
        let lowered = statements.iter().map(|statement| {
            self.depth.deeper(span(statement), || {
                Ok(Syntax::new(self.statement(statement)?, span(statement)))
            })
        });
        Ok(Syntax::new(
            Node::Block(lowered.collect::<Result<_>>()?),
            statements.first().map_or_default(span),
        ))
    }

    fn optional_block(&self, statements: &[Stmt]) -> Result<Option<Syntax>> {
        (!statements.is_empty()).then(|| self.block(statements)).transpose()
    }

    fn optional(&self, expr: Option<&Expr>) -> Result<Option<Syntax>> {
        expr.map(|expr| self.expr(expr)).transpose()
    }

    fn all(&self, exprs: &[Expr]) -> Result<Vec<Syntax>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn function(
        &self,
        name: &str,
        parameters: Vec<Parameter>,
        body: impl FnOnce() -> Result<Syntax>,
    ) -> Result<FunctionDefinition> {
        let before = self.names.borrow().len();
        let body = body()?;
        let mut mentions = self.names.borrow()[before..].to_vec();
        mentions.sort();
        mentions.dedup();
        mentions.retain(|name| parameters.iter().all(|parameter| parameter.name != *name));
        Ok(FunctionDefinition { name: name.into(), parameters, body, yields_body: false, mentions })
    }

    fn parameters(&self, parameters: &ast::Parameters) -> Result<Vec<Parameter>> {
        let plain = |parameter: &ast::ParameterWithDefault| {
            Ok(Parameter {
                default: self.optional(parameter.default())?,
                ..Parameter::plain(parameter.name())
            })
        };
        let rest = |parameter: Option<&ast::Parameter>, kind| {
            parameter.map(|parameter| Ok(Parameter { kind, ..Parameter::plain(parameter.name()) }))
        };
        let positional = parameters
            .posonlyargs
            .iter()
            .chain(&parameters.args)
            .map(plain)
            .chain(rest(parameters.vararg.as_deref(), ParameterKind::Rest));
        positional
            .chain(parameters.kwonlyargs.iter().map(plain))
            .chain(rest(parameters.kwarg.as_deref(), ParameterKind::RestNamed))
            .collect()
    }

    fn expr(&self, expr: &Expr) -> Result<Syntax> {
        self.depth.deeper(span(expr), || Ok(Syntax::new(self.node(expr)?, span(expr))))
    }
}
