//! The evaluator, and as much of Python's and Scala's standard libraries as tutorials use.

mod args;
mod builtins;
mod calls;
mod collections;
mod display;
mod format;
mod format_spec;
mod iterables;
mod json;
mod library;
mod matching;
mod modules;
mod object;
mod operators;
mod patterns;
mod pickling;
mod random;
mod scala_collections;
mod scala_errors;
mod scala_library;
mod scope;
mod statements;
mod strings;
mod time;
mod world;

pub use args::Args;
pub use object::{Object, RecordClass, SequenceKind, too_large, type_error};
pub use scope::Scope;
pub use world::World;

use super::Language;
use super::api::Spark;
use super::session::Session;
use super::syntax::{Collection, FormatPart, Node, Syntax};
use crate::error::{Error, Result, closest};

/// Why evaluation is leaving a construct early.
enum Jump {
    Break,
    Continue,
    Return(Object),
    Error(Error),
}

impl From<Error> for Jump {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Flow<T = Object> = std::result::Result<T, Jump>;

/// Runs Python or Scala in a session.
pub struct Interpreter<'s, 'a> {
    pub session: &'s mut Session<'a>,
    pub language: Language,
    depth: usize,
    /// Modules whose every name has been imported.
    pub wildcards: Vec<String>,
    /// The exception that a bare `raise` raises again.
    handling: Option<Error>,
}

pub(super) fn run(program: &Syntax, language: Language, session: &mut Session) -> Result<()> {
    let scope = Scope::default();
    let mut interpreter = Interpreter::new(session, language, Vec::new());
    let ended = interpreter.run(program, &scope).map(drop);
    interpreter.finish(ended, &scope)
}

impl<'s, 'a> Interpreter<'s, 'a> {
    pub fn new(session: &'s mut Session<'a>, language: Language, wildcards: Vec<String>) -> Self {
        Self { session, language, depth: 0, wildcards, handling: None }
    }

    /// Runs a script or a part of one, and gives its value.
    pub fn run(&mut self, code: &Syntax, scope: &Scope) -> Result<Object> {
        match self.eval(code, scope) {
            Ok(value) => Ok(value),
            Err(Jump::Error(error)) => Err(error),
            Err(Jump::Break | Jump::Continue | Jump::Return(_)) => Ok(Object::None),
        }
    }

    /// Unless the script failed, collects the DataFrames that the environment asks for.
    pub fn finish(self, ended: Result<()>, scope: &Scope) -> Result<()> {
        let variable = |name: &str| match scope.get(name)? {
            Object::Spark(Spark::Frame(frame)) => Some(frame.plan.clone()),
            _ => None,
        };
        let is_nothing = |name: &&String| matches!(scope.get(name), Some(Object::None));
        let result = match ended {
            Err(error) if error.class() != Some("SystemExit") => Err(error),
            _ if let Some(name) = self.session.environment.collect.iter().find(is_nothing) => {
                let message =
                    format!("`{name}` is None, because show() prints rows and returns None");
                Err(Error::language("TypeError", message).help(format!(
                    "make `{name}` without .show(), and call {name}.show() on the next line"
                )))
            }
            _ => self.session.collect_named(&variable),
        };
        scope.clear();
        result
    }

    pub fn is_scala(&self) -> bool {
        self.language == Language::Scala
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.session.steps = self.session.steps.saturating_add(steps as u64);
        let most = self.session.environment.budget.allowance.steps;
        if self.session.steps > most {
            let message = format!("the script takes more than joinlab's limit of {most} steps");
            return Err(Error::limit(message)
                .help("is there a loop that never ends? For many rows, use spark.range"));
        }
        self.session.environment.budget.check_cancelled()
    }

    /// Call before making a collection of `count` items.
    pub fn allocate(&mut self, count: usize) -> Result<()> {
        let bytes = count.saturating_mul(size_of::<Object>());
        // It is often built in one place and then copied to another.
        self.session
            .memory
            .grow(bytes)
            .and_then(|()| self.session.environment.budget.check_room(bytes))?;
        self.spend(count / 8)
    }

    /// Call before making a string of about so many bytes.
    pub fn allocate_text(&mut self, bytes: usize) -> Result<()> {
        /// Fewer than an item takes, since a string is often copied as it is made.
        const BYTES_FOR_AN_ITEM: usize = 16;
        self.allocate(bytes / BYTES_FOR_AN_ITEM)
    }

    pub fn items(&mut self, object: &Object) -> Result<Vec<Object>> {
        self.allocate(object.length().unwrap_or(0))?;
        Ok(object.iterate()?.collect())
    }

    fn eval(&mut self, syntax: &Syntax, scope: &Scope) -> Flow {
        let object = self.eval_owner(syntax, scope)?;
        Ok(modules::as_value(object).map_err(|error| error.at(syntax.span))?)
    }

    /// As `eval`, for what is about to be called or looked into.
    fn eval_owner(&mut self, syntax: &Syntax, scope: &Scope) -> Flow {
        self.spend(1).map_err(Jump::from).and_then(|()| self.eval_node(syntax, scope)).map_err(
            |jump| match jump {
                Jump::Error(error) if self.is_scala() => {
                    Jump::Error(scala_errors::translated(error).at(syntax.span))
                }
                Jump::Error(error) => Jump::Error(error.at(syntax.span)),
                other => other,
            },
        )
    }

    fn optional(&mut self, syntax: Option<&Syntax>, scope: &Scope) -> Flow {
        syntax.map_or(Ok(Object::None), |syntax| self.eval(syntax, scope))
    }

    fn holds(&mut self, condition: &Syntax, scope: &Scope) -> Flow<bool> {
        Ok(self.eval(condition, scope)?.is_true().map_err(|error| error.at(condition.span))?)
    }

    fn eval_node(&mut self, syntax: &Syntax, scope: &Scope) -> Flow {
        Ok(match &*syntax.node {
            Node::Literal(value) => value.clone(),
            Node::Name(name) => self.lookup(name, scope)?,
            Node::Attribute(owner, name, at) => {
                let owner = self.eval_owner(owner, scope)?;
                self.attribute(&owner, name, *at).map_err(|error| error.at(*at))?
            }
            Node::Index(owner, index) => {
                let owner = self.eval(owner, scope)?;
                let index = self.eval(index, scope)?;
                self.index(&owner, &index, syntax.span)?
            }
            Node::Slice(owner, [start, end, step]) => {
                let owner = self.eval(owner, scope)?;
                let bounds = [
                    self.optional(start.as_ref(), scope)?,
                    self.optional(end.as_ref(), scope)?,
                    self.optional(step.as_ref(), scope)?,
                ];
                self.slice(&owner, &bounds)?
            }
            Node::Call(callee, arguments) => {
                self.eval_call(callee, arguments, syntax.span, scope)?
            }
            Node::Unary(operator, operand) => {
                operators::unary(operator, &self.eval(operand, scope)?, syntax.span)?
            }
            Node::Binary(first, links) => self.eval_binary(first, links, syntax, scope)?,
            Node::Collection(kind, items) => {
                let Args { positional, named, .. } = self.arguments(items, syntax.span, scope)?;
                let spread =
                    named.into_iter().map(|(key, value)| Object::tuple([Object::Str(key), value]));
                self.collection(*kind, spread.chain(positional).collect())?
            }
            Node::Comprehension(kind, element, clauses) => {
                let mut items = Vec::new();
                let inner = scope.child();
                self.each(clauses, &inner, &mut |this| {
                    this.eval(element, &inner).map(|item| items.push(item))
                })?;
                self.collection(*kind, items)?
            }
            Node::Format(parts) => self.eval_format(parts, scope)?.into(),
            Node::Function(function) => {
                let default = |parameter: &super::syntax::Parameter| {
                    parameter.default.as_ref().map(|value| self.eval(value, scope)).transpose()
                };
                let defaults = function.parameters.iter().map(default).collect::<Flow<_>>()?;
                Object::Function(
                    object::Closure { function: function.clone(), defaults, scope: scope.clone() }
                        .into(),
                )
            }
            Node::If(condition, then, otherwise) => {
                let branch =
                    if self.holds(condition, scope)? { Some(then) } else { otherwise.as_ref() };
                self.optional(branch, scope)?
            }
            Node::Block(statements) => statements
                .iter()
                .try_fold(Object::None, |_, statement| self.eval(statement, scope))?,
            Node::Scoped(block) => self.eval(block, &scope.child())?,
            Node::Match(value, cases) => self.eval_match(value, cases, scope)?,
            Node::Try { body, handlers, otherwise, finally } => {
                let outcome = match self.eval(body, scope) {
                    Err(Jump::Error(error)) => self.handle(error, handlers, scope),
                    Ok(_) if otherwise.is_some() => self.optional(otherwise.as_ref(), scope),
                    outcome => outcome,
                };
                if !matches!(&outcome, Err(Jump::Error(error)) if error.class().is_none()) {
                    self.optional(finally.as_ref(), scope)?;
                }
                outcome?
            }
            _ => self.execute(syntax, scope).map(|()| Object::None)?,
        })
    }

    fn lookup(&mut self, name: &str, scope: &Scope) -> Result<Object> {
        let imported =
            || self.wildcards.iter().rev().find_map(|module| modules::member(module, name));
        let found =
            scope.get(name).or_else(imported).or_else(|| modules::prelude(name, self.language));
        found.ok_or_else(|| self.unknown_name(name, scope))
    }

    fn unknown_name(&self, name: &str, scope: &Scope) -> Error {
        if let Some(refusal) = modules::refusal(name, &self.wildcards, self.language) {
            return refusal;
        }
        let message = if self.is_scala() {
            format!("not found: value {name}")
        } else {
            format!("name '{name}' is not defined")
        };
        let error = Error::language("NameError", message);
        if let Some(import) = modules::home_of(name, self.language) {
            return error.help(format!("import it first: {import}"));
        }
        match closest(name, scope.names().iter().map(|name| &**name)) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error,
        }
    }

    fn eval_binary(
        &mut self,
        first: &Syntax,
        links: &[(std::rc::Rc<str>, Syntax)],
        whole: &Syntax,
        scope: &Scope,
    ) -> Flow {
        let mut left = self.eval(first, scope)?;
        let mut result = Object::Bool(true);
        for (operator, operand) in links {
            let stops_on = match (&**operator, &left) {
                ("and", _) | ("&&", Object::Bool(_)) => Some(false),
                ("or", _) | ("||", Object::Bool(_)) => Some(true),
                _ => None,
            };
            if let Some(stops_on) = stops_on {
                return if left.is_true()? == stops_on {
                    Ok(left)
                } else {
                    self.eval(operand, scope)
                };
            }
            if !result.is_true()? {
                break;
            }
            let right = self.eval(operand, scope)?;
            result = self.binary(operator, &left, &right, whole.span)?;
            left = right;
        }
        Ok(result)
    }

    fn collection(&mut self, kind: Collection, items: Vec<Object>) -> Result<Object> {
        self.allocate(items.len() + 2)?;
        Ok(match kind {
            Collection::List => Object::list(items),
            Collection::Tuple => Object::tuple(items),
            Collection::Set => Object::sequence(SequenceKind::Set, items),
            Collection::Dict => {
                Object::dict(items.iter().map(collections::pair).collect::<Result<Vec<_>>>()?)
            }
        })
    }

    fn eval_format(&mut self, parts: &[FormatPart], scope: &Scope) -> Flow<String> {
        let mut text = String::new();
        for part in parts {
            match part {
                FormatPart::Text(words) => text += words,
                FormatPart::Value { value, as_repr, spec } => {
                    let value = self.eval(value, scope)?;
                    let spec = self.eval_format(spec, scope)?;
                    text += &self
                        .format(&if *as_repr { self.repr(&value)?.into() } else { value }, &spec)?;
                }
            }
        }
        self.session.memory.grow(text.len())?;
        Ok(text)
    }
}
