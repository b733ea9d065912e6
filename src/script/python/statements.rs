//! Python's statements.

use crate::error::{Error, Result};
use crate::limits;
use crate::script::syntax::{Argument, Clause, Handler, Node, Syntax};
use ruff_python_ast::{self as ast, Expr, Stmt};
use std::rc::Rc;

use super::{Lowering, span};

/// `import a.b` defines `a`, and `import a.b as c` defines `c`.
fn import(alias: &ast::Alias) -> Node {
    if let Some(name) = &alias.asname {
        return Node::Import(alias.name.to_string(), name.as_str().into());
    }
    let root = alias.name.split('.').next().unwrap_or_default();
    Node::Import(root.into(), root.into())
}

fn import_from(module: &str, alias: &ast::Alias) -> Syntax {
    let path = match alias.name.as_str() {
        "*" => module.to_owned(),
        member => format!("{module}.{member}"),
    };
    let name = alias.asname.as_ref().unwrap_or(&alias.name);
    Syntax::new(Node::Import(path, name.as_str().into()), span(alias))
}

impl Lowering {
    pub(super) fn statement(&self, statement: &Stmt) -> Result<Node> {
        let here = |node| Syntax::new(node, span(statement));
        let names =
            |names: &[ast::Identifier]| names.iter().map(|name| name.as_str().into()).collect();
        Ok(match statement {
            Stmt::Expr(node) => Node::Block(vec![self.expr(&node.value)?]),
            Stmt::Assign(node) => Node::Assign(self.all(&node.targets)?, self.expr(&node.value)?),
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                Node::Assign(vec![self.expr(target)?], self.expr(value)?)
            }
            Stmt::AnnAssign(_) | Stmt::Pass(_) => Node::Block(Vec::new()),
            Stmt::AugAssign(node) => {
                let target = self.expr(&node.target)?;
                let operator = if node.op.is_add() { "+=" } else { node.op.as_str() };
                Node::Assign(
                    vec![target.clone()],
                    here(Node::Binary(target, vec![(operator.into(), self.expr(&node.value)?)])),
                )
            }
            Stmt::If(node) => self.if_chain(node)?,
            Stmt::For(node) if !node.is_async => Node::For {
                clauses: vec![Clause::For(self.expr(&node.target)?, self.expr(&node.iter)?)],
                body: self.block(&node.body)?,
                otherwise: self.optional_block(&node.orelse)?,
            },
            Stmt::While(node) => Node::While {
                condition: self.expr(&node.test)?,
                body: self.block(&node.body)?,
                otherwise: self.optional_block(&node.orelse)?,
            },
            Stmt::FunctionDef(node) if !node.is_async => self.define_function(node)?,
            Stmt::Return(node) => Node::Return(self.optional(node.value.as_deref())?),
            Stmt::Break(_) => Node::Break,
            Stmt::Continue(_) => Node::Continue,
            Stmt::Raise(node) => Node::Raise(self.optional(node.exc.as_deref())?),
            Stmt::Assert(node) => self.assert(node)?,
            Stmt::Try(node) => self.try_block(node)?,
            Stmt::Import(node) => Node::Block(node.names.iter().map(import).map(here).collect()),
            Stmt::ImportFrom(node) => {
                let module = node.module.as_deref().unwrap_or_default();
                Node::Block(node.names.iter().map(|alias| import_from(module, alias)).collect())
            }
            Stmt::Global(node) => Node::Outer(names(&node.names)),
            Stmt::Nonlocal(node) => Node::Outer(names(&node.names)),
            Stmt::Delete(node) => Node::Block(
                self.all(&node.targets)?
                    .into_iter()
                    .map(|target| here(Node::Delete(target)))
                    .collect(),
            ),
            Stmt::ClassDef(_) => return Err(Error::unsupported("Python classes")),
            Stmt::With(with) => self.with(with)?,
            Stmt::Match(_) => return Err(Error::unsupported("the `match` statement")),
            _ => return Err(Error::unsupported("this kind of Python statement")),
        })
    }

    /// Each `elif` becomes an `if` within the `else` of the one before.
    fn if_chain(&self, statement: &ast::StmtIf) -> Result<Node> {
        if statement.elif_else_clauses.len() > limits::NESTING {
            return Err(limits::too_deep());
        }
        let condition = self.expr(&statement.test)?;
        let body = self.block(&statement.body)?;
        let mut otherwise = None;
        for clause in statement.elif_else_clauses.iter().rev() {
            let test = self.optional(clause.test.as_ref())?;
            let body = self.block(&clause.body)?;
            otherwise = Some(match test {
                Some(test) => Syntax::new(Node::If(test, body, otherwise), span(statement)),
                None => body,
            });
        }
        Ok(Node::If(condition, body, otherwise))
    }

    /// `@outer def f` is `f = outer(f)`.
    fn define_function(&self, definition: &ast::StmtFunctionDef) -> Result<Node> {
        let here = |node| Syntax::new(node, span(definition));
        let parameters = self.parameters(&definition.parameters)?;
        let function =
            self.function(&definition.name, parameters, || self.block(&definition.body))?;
        let mut value = here(Node::Function(Rc::new(function)));
        for decorator in definition.decorator_list.iter().rev() {
            value =
                here(Node::Call(self.expr(&decorator.expression)?, vec![Argument::Plain(value)]));
        }
        Ok(Node::Assign(vec![here(Node::Name(definition.name.as_str().into()))], value))
    }

    /// `assert test, message` is `if not test: raise AssertionError(message)`.
    fn assert(&self, statement: &ast::StmtAssert) -> Result<Node> {
        let here = |node| Syntax::new(node, span(statement));
        let message = self.optional(statement.msg.as_deref())?.into_iter().collect();
        let failure = Syntax::builtin("builtins.AssertionError", message, span(statement));
        let has_failed = here(Node::Unary("not", self.expr(&statement.test)?));
        Ok(Node::If(has_failed, here(Node::Raise(Some(failure))), None))
    }

    fn try_block(&self, statement: &ast::StmtTry) -> Result<Node> {
        let handlers = statement
            .handlers
            .iter()
            .map(|ast::ExceptHandler::ExceptHandler(handler)| self.handler(handler));
        Ok(Node::Try {
            body: self.block(&statement.body)?,
            handlers: handlers.collect::<Result<_>>()?,
            otherwise: self.optional_block(&statement.orelse)?,
            finally: self.optional_block(&statement.finalbody)?,
        })
    }

    /// `with a as x: body` is `held = a; x = enter(held); try: body; finally: leave(held)`.
    fn with(&self, statement: &ast::StmtWith) -> Result<Node> {
        let mut body = self.block(&statement.body)?;
        for item in statement.items.iter().rev() {
            let here = |node| Syntax::new(node, span(item));
            let held = here(Node::Name(format!("<with {}>", span(item).start).into()));
            let targets = self.optional(item.optional_vars.as_deref())?.into_iter().collect();
            let call = |name| Syntax::builtin(name, vec![held.clone()], span(item));
            body = here(Node::Block(vec![
                here(Node::Assign(vec![held.clone()], self.expr(&item.context_expr)?)),
                here(Node::Assign(targets, call("builtins.__enter__"))),
                here(Node::Try {
                    body,
                    handlers: Vec::new(),
                    otherwise: None,
                    finally: Some(call("builtins.__exit__")),
                }),
            ]));
        }
        Ok(Node::Block(vec![body, Syntax::new(Node::Block(Vec::new()), span(statement))]))
    }

    fn handler(&self, handler: &ast::ExceptHandlerExceptHandler) -> Result<Handler> {
        fn classes(expr: &Expr) -> Vec<String> {
            match expr {
                Expr::Tuple(node) => node.elts.iter().flat_map(classes).collect(),
                Expr::Attribute(node) => vec![node.attr.to_string()],
                other => other.as_name_expr().map(|name| name.id.to_string()).into_iter().collect(),
            }
        }
        let name = handler.name.as_ref().map(|name| name.as_str().into());
        Ok(Handler {
            classes: handler.type_.as_deref().map_or_default(classes),
            name,
            body: self.block(&handler.body)?,
        })
    }
}
