//! The one syntax tree that Python and Scala are lowered to. Statements are expressions whose value
//! is ignored.

use std::rc::Rc;

use super::eval::Object;
use crate::error::{Result, Span};
use crate::limits;

/// A piece of a Python or a Scala script, and where it is written.
#[derive(Clone)]
pub struct Syntax {
    pub node: Rc<Node>,
    pub span: Span,
}

/// A statement or an expression. Python and Scala are both turned into these.
pub enum Node {
    Literal(Object),
    Name(Rc<str>),
    /// The span is that of the name alone.
    Attribute(Syntax, Rc<str>, Span),
    Index(Syntax, Syntax),
    Slice(Syntax, [Option<Syntax>; 3]),
    Call(Syntax, Vec<Argument>),
    Unary(&'static str, Syntax),
    /// Operands joined by operators. More than one link is a chained comparison, such as `a < b <
    /// c`.
    Binary(Syntax, Vec<(Rc<str>, Syntax)>),
    Collection(Collection, Vec<Argument>),
    /// A dict's elements are pairs.
    Comprehension(Collection, Syntax, Vec<Clause>),
    Format(Vec<FormatPart>),
    Function(Rc<FunctionDefinition>),
    If(Syntax, Syntax, Option<Syntax>),
    Block(Vec<Syntax>),
    /// A Scala block, whose definitions end with it.
    Scoped(Syntax),
    /// Targets are names, indexings, or collections of targets.
    Assign(Vec<Syntax>, Syntax),
    /// Changes a variable that was defined further out.
    Update(Rc<str>, Syntax),
    Delete(Syntax),
    Outer(Vec<Rc<str>>),
    For {
        clauses: Vec<Clause>,
        body: Syntax,
        otherwise: Option<Syntax>,
    },
    While {
        condition: Syntax,
        body: Syntax,
        otherwise: Option<Syntax>,
    },
    Try {
        body: Syntax,
        handlers: Vec<Handler>,
        otherwise: Option<Syntax>,
        finally: Option<Syntax>,
    },
    /// Scala's `match`: a value, and for each case a pattern, a guard and a body.
    Match(Syntax, Vec<(Syntax, Option<Syntax>, Syntax)>),
    Raise(Option<Syntax>),
    Return(Option<Syntax>),
    Break,
    Continue,
    /// A dotted path, and the name to bind it to. `*` binds all that is in it.
    Import(String, Rc<str>),
}

/// The kind of collection that a literal or a comprehension makes.
#[derive(Clone, Copy, PartialEq)]
pub enum Collection {
    List,
    Tuple,
    Set,
    Dict,
}

/// One argument of a call, as it is written.
pub enum Argument {
    Plain(Syntax),
    Named(Rc<str>, Syntax),
    /// `*items`, or Scala's `items: _*`.
    Spread(Syntax),
    /// `**mapping`.
    SpreadNamed(Syntax),
}

/// One `for` or `if` of a comprehension.
pub enum Clause {
    For(Syntax, Syntax),
    If(Syntax),
}

/// One part of a string that has values in it.
pub enum FormatPart {
    Text(String),
    Value { value: Syntax, as_repr: bool, spec: Vec<FormatPart> },
}

/// A function or a lambda, as it is written.
#[derive(Clone)]
pub struct FunctionDefinition {
    pub name: Rc<str>,
    pub parameters: Vec<Parameter>,
    pub body: Syntax,
    /// Whether the body's value is the result, without a `return`.
    pub yields_body: bool,
    /// The names in a Python function's body, other than its parameters.
    pub mentions: Vec<Rc<str>>,
}

/// One parameter of a function.
#[derive(Clone)]
pub struct Parameter {
    pub name: Rc<str>,
    pub kind: ParameterKind,
    pub default: Option<Syntax>,
}

/// Whether a parameter takes one argument, or is `*args` or `**kwargs`.
#[derive(Clone, Copy, PartialEq)]
pub enum ParameterKind {
    Plain,
    Rest,
    RestNamed,
}

/// One `except` or `catch` branch.
pub struct Handler {
    /// Exception classes. None catches all.
    pub classes: Vec<String>,
    pub name: Option<Rc<str>>,
    pub body: Syntax,
}

impl Syntax {
    pub fn new(node: Node, span: Span) -> Self {
        Self { node: Rc::new(node), span }
    }

    /// A call of a built-in function that the user's own names cannot hide.
    pub fn builtin(path: &str, arguments: Vec<Self>, span: Span) -> Self {
        let callee = Self::new(Node::Literal(Object::Native(path.into())), span);
        Self::new(Node::Call(callee, arguments.into_iter().map(Argument::Plain).collect()), span)
    }
}

impl Parameter {
    pub fn plain(name: &str) -> Self {
        Self { name: name.into(), kind: ParameterKind::Plain, default: None }
    }
}

/// How deep a lowering has gone.
#[derive(Default)]
pub struct Nesting(std::cell::Cell<usize>);

impl Nesting {
    pub fn deeper<T>(&self, span: Span, lower: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.0.replace(self.0.get() + 1) >= limits::NESTING {
            return Err(limits::too_deep().at(span));
        }
        let lowered = lower();
        self.0.set(self.0.get() - 1);
        lowered.map_err(|error| error.at(span))
    }
}

impl Argument {
    pub fn value(&self) -> &Syntax {
        let (Self::Plain(value)
        | Self::Named(_, value)
        | Self::Spread(value)
        | Self::SpreadNamed(value)) = self;
        value
    }
}
