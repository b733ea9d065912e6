//! Calls and attribute access: finds what a name means on each kind of value.

use std::rc::Rc;

use super::builtins::WRAPS;
use super::object::Closure;
use super::scope::Scope;
use super::{Args, Flow, Interpreter, Jump, Object, RecordClass, SequenceKind, time, type_error};
use crate::error::{Error, Result, Span};
use crate::limits;
use crate::script::api::Spark;
use crate::script::syntax::{Argument, FunctionDefinition, Node, ParameterKind, Syntax};

impl Interpreter<'_, '_> {
    pub(super) fn arguments(
        &mut self,
        arguments: &[Argument],
        span: Span,
        scope: &Scope,
    ) -> Flow<Args> {
        let mut args = Args { span, ..Args::default() };
        for argument in arguments {
            match (argument, self.eval(argument.value(), scope)?) {
                (Argument::Plain(_), value) => args.positional.push(value),
                (Argument::Named(name, _), value) => args.named.push((name.clone(), value)),
                (Argument::Spread(_), value) => args.positional.extend(self.items(&value)?),
                (Argument::SpreadNamed(_), Object::Dict(dict)) => {
                    for (key, value) in dict.borrow().iter() {
                        args.named.push((key.text()?.into(), value.clone()));
                    }
                }
                (Argument::SpreadNamed(_), value) => return Err(value.expected("a dict").into()),
            }
            args.spans.resize(args.positional.len(), argument.value().span);
        }
        Ok(args)
    }

    pub(super) fn eval_call(
        &mut self,
        callee: &Syntax,
        arguments: &[Argument],
        span: Span,
        scope: &Scope,
    ) -> Flow {
        let Node::Attribute(owner, name, at) = &*callee.node else {
            let callee = self.eval_owner(callee, scope)?;
            let args = self.arguments(arguments, span, scope)?;
            return Ok(self.call(&callee, args)?);
        };
        // In a chain of calls, each one answers only for its own link.
        let link = Span::new(at.start, span.end);
        let owner = self.eval_owner(owner, scope)?;
        let args = self.arguments(
            arguments,
            if let Object::Native(_) = owner { span } else { link },
            scope,
        )?;
        let called = match self.property(&owner, name, *at)? {
            Some(value)
                if self.is_scala()
                    && arguments.is_empty()
                    && !matches!(value, Object::Native(_)) =>
            {
                Ok(value)
            }
            Some(value) => self.call(&value, args),
            None => self.method(&owner, name, args),
        };
        Ok(called.map_err(|error| error.at(link))?)
    }

    /// In Scala, naming a method calls it. In Python it gives the method, to call later.
    pub(super) fn attribute(
        &mut self,
        owner: &Object,
        name: &Rc<str>,
        span: Span,
    ) -> Result<Object> {
        match (self.property(owner, name, span)?, owner) {
            (Some(value), _) => Ok(value),
            (None, _) if self.is_scala() => self.method(owner, name, Args::of([], span)),
            (None, Object::Spark(spark)) if !spark.may_have_method(name) => {
                Err(spark.no_attribute(name))
            }
            (None, Object::Sequence(sequence))
                if matches!(sequence.kind, SequenceKind::Record(_)) && &**name != "asDict" =>
            {
                Err(Error::spark(
                    "PySparkAttributeError",
                    "ATTRIBUTE_NOT_SUPPORTED",
                    format!("the row has no field `{name}`"),
                ))
            }
            (None, _) => Ok(Object::Method(Rc::new((owner.clone(), name.clone())))),
        }
    }

    fn property(&mut self, owner: &Object, name: &str, span: Span) -> Result<Option<Object>> {
        Ok(match owner {
            Object::Native(path) if name == "__name__" => path.rsplit('.').next().map(Object::from),
            Object::Native(path) if name == "empty" && self.is_scala() => {
                match path.rsplit('.').next() {
                    Some("Option") => Some(Object::Option(None)),
                    Some("Seq" | "List") => Some(Object::list(Vec::new())),
                    _ => return Err(Error::unsupported(format_args!("`{path}.empty`"))),
                }
            }
            Object::Native(path) => Some(self.import(&format!("{path}.{name}"))),
            Object::Spark(spark) => self.spark_property(spark, name, span)?,
            Object::Sequence(sequence) => {
                let index = match &sequence.kind {
                    // A tuple's own methods hide a field of the same name, which is a well-known
                    // trap.
                    SequenceKind::Record(_)
                        if !self.is_scala() && ["count", "index"].contains(&name) =>
                    {
                        None
                    }
                    SequenceKind::Record(class) if name == "__fields__" || name == "_fields" => {
                        return Ok(Some(Object::list(
                            class.fields.iter().map(|field| field.as_str().into()),
                        )));
                    }
                    SequenceKind::Record(class) => {
                        class.fields.iter().position(|field| field == name)
                    }
                    _ => name
                        .strip_prefix('_')
                        .and_then(|place| place.parse::<usize>().ok()?.checked_sub(1)),
                };
                index.and_then(|index| sequence.items.borrow().get(index).cloned())
            }
            Object::Exception(error) if name == "__class__" => {
                error.class().map(|class| Object::Native(format!("builtins.{class}").into()))
            }
            Object::Function(closure) if name == "__name__" => {
                Some(Object::Str(closure.function.name.clone()))
            }
            _ => time::property(owner, name),
        })
    }

    pub fn method(&mut self, owner: &Object, name: &str, args: Args) -> Result<Object> {
        let found = match (owner, name) {
            (Object::Spark(spark), _) => return self.spark_method(spark, name, args),
            (Object::Exception(error), "getCondition" | "getErrorClass") => {
                Some(error.condition().map_or(Object::None, Object::from))
            }
            (Object::Exception(_), "getMessage") => Some(self.show(owner)?.into()),
            (Object::Function(wrapped), WRAPS) if let Object::Function(wrapper) = args.one()? => {
                let function = Rc::new(FunctionDefinition {
                    name: wrapped.function.name.clone(),
                    ..(*wrapper.function).clone()
                });
                Some(Object::Function(Rc::new(Closure {
                    function,
                    defaults: wrapper.defaults.clone(),
                    scope: wrapper.scope.clone(),
                })))
            }
            (Object::Random(generator), _) => self.random_method(generator, name, &args)?,
            (Object::File(file), _) => self.file_method(file, name, &args)?,
            _ if self.is_scala() => self.scala_method(owner, name, &args)?,
            (Object::Str(text), _) => self.string_method(text, name, &args)?,
            (Object::Sequence(_) | Object::Dict(_), _) => {
                self.collection_method(owner, name, args)?
            }
            _ => time::method(owner, name, &args)?,
        };
        found.ok_or_else(|| match owner {
            Object::None if !self.is_scala() => {
                Error::language("AttributeError", format!("'NoneType' object has no attribute '{name}'")).help(
                    "show() prints and gives None; keep the DataFrame in a variable, and call show() on it separately",
                )
            }
            _ => Error::unsupported(format_args!("`{name}` on a value of the type {}", owner.type_name())),
        })
    }

    pub fn call(&mut self, callee: &Object, args: Args) -> Result<Object> {
        match callee {
            Object::Function(closure) => self.call_closure(closure, args),
            Object::Native(path) => self.call_native(path, args),
            Object::Method(method) => self.method(&method.0, &method.1, args),
            Object::RecordClass(class) => self.construct(class, args),
            Object::Spark(Spark::Udf(udf)) => self.call_udf(udf, &args),
            _ if self.is_scala() => self.index(callee, &args.one()?, args.span),
            // `Row("id", "name")` is both a row of two strings and a maker of rows with those
            // fields.
            _ if callee.type_name() == "Row" => {
                let fields =
                    callee.iterate()?.map(|field| self.show(&field)).collect::<Result<_>>()?;
                self.construct(&RecordClass::row(fields), args)
            }
            _ => Err(type_error(format!("'{}' object is not callable", callee.type_name()))),
        }
    }

    /// Calls a function that the script handed to a library function.
    pub fn apply(
        &mut self,
        function: &Object,
        args: impl IntoIterator<Item = Object>,
    ) -> Result<Object> {
        self.spend(1)?;
        self.call(function, Args::of(args, Span::default()))
    }

    fn construct(&mut self, class: &Rc<RecordClass>, mut args: Args) -> Result<Object> {
        let mut values = std::mem::take(&mut args.positional);
        for field in class.fields.iter().skip(values.len()) {
            let given = args.named.iter().any(|(name, _)| **name == **field);
            values.extend(given.then(|| args.take(field).unwrap_or(Object::None)));
        }
        if values.len() != class.fields.len() || !args.named.is_empty() {
            return Err(type_error(format!(
                "{} takes these values: {}",
                class.name,
                class.fields.join(", ")
            )));
        }
        let widened = |(index, value): (usize, Object)| match (
            class.types.get(index).map(String::as_str),
            value,
        ) {
            (Some("Long"), Object::Int(int)) => Object::Long(int),
            (Some("Double"), Object::Int(int)) => Object::Float(int as f64),
            (_, value) => value,
        };
        Ok(Object::sequence(
            SequenceKind::Record(class.clone()),
            values.into_iter().enumerate().map(widened),
        ))
    }

    fn call_closure(&mut self, closure: &Closure, mut args: Args) -> Result<Object> {
        let function = &closure.function;
        let scope = closure.scope.child();
        let mut positional = std::mem::take(&mut args.positional).into_iter();
        for (parameter, default) in function.parameters.iter().zip(&closure.defaults) {
            let value = match parameter.kind {
                ParameterKind::Rest => Some(Object::tuple(positional.by_ref())),
                ParameterKind::RestNamed => Some(Object::dict(
                    args.named.drain(..).map(|(name, value)| (Object::Str(name), value)),
                )),
                ParameterKind::Plain => {
                    let named = || {
                        Some(
                            args.named
                                .remove(
                                    args.named
                                        .iter()
                                        .position(|(name, _)| *name == parameter.name)?,
                                )
                                .1,
                        )
                    };
                    positional.next().or_else(named).or_else(|| default.clone())
                }
            };
            scope.define(
                &parameter.name,
                value.ok_or_else(|| {
                    type_error(format!(
                        "{}() is missing the argument '{}'",
                        function.name, parameter.name
                    ))
                })?,
            );
        }
        if positional.next().is_some() || !args.named.is_empty() {
            return Err(type_error(format!(
                "{}() was given an argument that it does not take",
                function.name
            )));
        }
        if self.depth >= limits::CALL_DEPTH
            || stacker::remaining_stack().is_some_and(|left| left < limits::STACK_BYTES / 4)
        {
            return Err(Error::limit(format!(
                "calls are nested deeper than joinlab's limit of {}",
                limits::CALL_DEPTH
            )));
        }
        self.depth += 1;
        let outcome = self.eval(&function.body, &scope);
        self.depth -= 1;
        match outcome {
            Ok(value) if function.yields_body => Ok(value),
            Err(Jump::Return(value)) => Ok(value),
            Err(Jump::Error(error)) => Err(error),
            _ => Ok(Object::None),
        }
    }
}
