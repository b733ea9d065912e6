//! Statements: assignments, loops, and raising and catching exceptions.

use crate::error::Error;
use crate::script::api::Spark;
use crate::script::syntax::{Argument, Clause, Handler, Node, Syntax};

use super::{Args, Flow, Interpreter, Jump, Object, Scope, collections, modules, type_error};

impl Interpreter<'_, '_> {
    /// The constructs that have no value.
    pub(super) fn execute(&mut self, syntax: &Syntax, scope: &Scope) -> Flow<()> {
        match &*syntax.node {
            Node::Assign(targets, value) => {
                let value = self.eval(value, scope)?;
                targets.iter().try_for_each(|target| self.assign(target, &value, scope))?;
            }
            Node::Update(name, value) => scope.update(name, self.eval(value, scope)?),
            Node::Delete(target) => match &*target.node {
                Node::Index(owner, index) => {
                    let owner = self.eval(owner, scope)?;
                    let index = self.eval(index, scope)?;
                    self.method(&owner, "pop", Args::of([index], syntax.span))?;
                }
                Node::Name(name) => scope.remove(name),
                _ => return Err(Error::unsupported("deleting this").into()),
            },
            Node::Outer(names) => scope.declare_outer(names),
            Node::For { clauses, body, otherwise } => {
                let finished = self.each(clauses, scope, &mut |this| this.loop_body(body, scope));
                self.after_loop(finished, otherwise.as_ref(), scope)?;
            }
            Node::While { condition, body, otherwise } => {
                let mut finished = Ok(());
                while finished.is_ok() && self.holds(condition, scope)? {
                    finished = self.loop_body(body, scope);
                }
                self.after_loop(finished, otherwise.as_ref(), scope)?;
            }
            Node::Raise(value) => return Err(self.raised(value.as_ref(), scope)?.into()),
            Node::Return(value) => return Err(Jump::Return(self.optional(value.as_ref(), scope)?)),
            Node::Break => return Err(Jump::Break),
            Node::Continue => return Err(Jump::Continue),
            Node::Import(path, name) if &**name == "*" => {
                self.wildcards.push(modules::normalize(path));
            }
            Node::Import(path, name) => scope.define(name, self.import(path)),
            _ => {}
        }
        Ok(())
    }

    /// Runs `body` for each combination of values that the clauses of a loop or a comprehension
    /// give.
    pub(super) fn each(
        &mut self,
        clauses: &[Clause],
        scope: &Scope,
        body: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        match clauses.split_first() {
            None => body(self),
            Some((Clause::If(condition), rest)) => {
                if self.holds(condition, scope)? {
                    self.each(rest, scope, body)
                } else {
                    Ok(())
                }
            }
            Some((Clause::For(target, items), rest)) => {
                let collection = self.eval(items, scope)?;
                self.as_iterated(&collection)
                    .iterate()
                    .map_err(|error| error.at(items.span))?
                    .try_for_each(|item| {
                        self.assign(target, &item, scope)?;
                        self.each(rest, scope, body)
                    })
            }
        }
    }

    fn loop_body(&mut self, body: &Syntax, scope: &Scope) -> Flow<()> {
        match self.eval(body, scope) {
            Ok(_) | Err(Jump::Continue) => Ok(()),
            Err(jump) => Err(jump),
        }
    }

    fn after_loop(
        &mut self,
        finished: Flow<()>,
        otherwise: Option<&Syntax>,
        scope: &Scope,
    ) -> Flow {
        match finished {
            Err(Jump::Break) => Ok(Object::None),
            finished => finished.and_then(|()| self.optional(otherwise, scope)),
        }
    }

    pub(super) fn assign(&mut self, target: &Syntax, value: &Object, scope: &Scope) -> Flow<()> {
        match &*target.node {
            Node::Name(name) => {
                if let Object::Spark(Spark::Frame(frame)) = value {
                    self.session.name_table(&frame.plan, name);
                }
                scope.define(name, value.clone());
            }
            Node::Index(owner, index) => collections::store(
                &self.eval(owner, scope)?,
                &self.eval(index, scope)?,
                value.clone(),
            )?,
            Node::Collection(_, targets) => self.unpack(targets, value, scope)?,
            _ => return Err(Error::unsupported("assigning to this").at(target.span).into()),
        }
        Ok(())
    }

    /// `a, *rest, b = value`.
    fn unpack(&mut self, targets: &[Argument], value: &Object, scope: &Scope) -> Flow<()> {
        let mut items = self.items(value)?;
        let starred = targets.iter().position(|target| matches!(target, Argument::Spread(_)));
        if let Some(place) = starred
            && let Some(count) = (items.len() + 1).checked_sub(targets.len())
        {
            let rest: Vec<_> = items.drain(place..place + count).collect();
            items.insert(place, Object::list(rest));
        }
        if items.len() != targets.len() {
            let message =
                format!("cannot unpack {} values into {} names", items.len(), targets.len());
            return Err(Error::language("ValueError", message).into());
        }
        for (target, item) in targets.iter().zip(&items) {
            self.assign(target.value(), item, scope)?;
        }
        Ok(())
    }

    /// The error that a `raise` raises.
    fn raised(&mut self, value: Option<&Syntax>, scope: &Scope) -> Flow<Error> {
        let raised = match self.optional(value, scope)? {
            class @ Object::Native(_) => self.call(&class, Args::default())?,
            other => other,
        };
        Ok(match (raised, &self.handling) {
            (Object::Exception(error), _) => error,
            (_, Some(error)) => error.clone(),
            (_, None) => type_error("only an exception can be raised"),
        })
    }

    pub(super) fn handle(&mut self, error: Error, handlers: &[Handler], scope: &Scope) -> Flow {
        let catches = |handler: &&Handler| {
            error.class().is_some_and(|class| {
                handler.classes.is_empty()
                    || handler.classes.iter().any(|caught| modules::is_subclass(class, caught))
            })
        };
        let Some(handler) = handlers.iter().find(catches) else { return Err(error.into()) };
        if let Some(name) = &handler.name {
            scope.define(name, Object::Exception(error.clone()));
        }
        self.handling = Some(error);
        self.eval(&handler.body, scope)
    }
}
