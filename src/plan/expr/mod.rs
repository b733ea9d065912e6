//! Resolved expressions: every name is bound to a column and every node has a type.

mod arithmetic;
mod attribute;
mod build;
mod comparison;
mod display;
mod eval;
mod predicates;
mod properties;
mod references;
mod set;
mod subquery;
mod udf;
mod window;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

pub use arithmetic::Arithmetic;
pub use attribute::{Attribute, exprs, types};
pub use comparison::Comparison;
pub use display::list;
pub use eval::Evaluator;
pub use set::{ColumnSet, ExprSet};
pub use subquery::{MatchingRows, SubqueryKind, SubqueryNotes, SubqueryParts};
pub use udf::{Udf, UdfCall};
pub use window::{Bound, FrameUnit, Over, Window, WindowFrame, WindowFunction};

use super::functions::{Aggregate, Function, Nulls};
use super::logical::Plan;
use super::{Id, Subquery, Tree};
use crate::data::cast::OnFailure;
use crate::data::{DataType, Direction, Value};
use crate::error::Span;
use crate::limits;

/// A function that gives several rows. One that gives several columns has a struct for its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generator {
    Explode {
        outer: bool,
        with_position: bool,
    },
    /// `explode` of an array of structs, with a column for each field.
    Inline,
    /// The number of rows, then their values.
    Stack,
    /// The number of copies, then the row.
    Replicate,
}

/// What an expression does with its arguments.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Op {
    Attribute(Attribute),
    /// A column by position, as in a broadcast's `input[0, bigint, true]`.
    Input {
        ordinal: usize,
        nullable: bool,
    },
    Literal(Value),
    Alias {
        id: Id,
        name: Arc<str>,
    },
    Cast(OnFailure),
    Arithmetic(Arithmetic),
    Compare(Comparison),
    And,
    Or,
    Not,
    IsNull,
    IsNotNull,
    /// The value, then the list.
    In,
    /// An `In` whose list is long and all literals.
    InSet,
    /// Condition, value, condition, value, and perhaps a last value for ELSE.
    Case,
    If,
    Coalesce,
    Call(&'static Function),
    Rand,
    PartitionId,
    IncreasingId,
    Aggregate(Aggregate),
    /// `grouping(key)` or `grouping_id()`, until the aggregate that it belongs to is known.
    Grouping,
    Window(Window),
    Generator(Generator),
    /// The arguments are the fields, and the type has their names.
    Struct {
        /// Whether it is printed as `named_struct`.
        is_named: bool,
    },
    /// The field at this place in a struct, or in each struct of an array.
    Field(usize),
    Udf(UdfCall),
    /// `Expr::as_subquery` takes it apart.
    Subquery(SubqueryKind, Plan, SubqueryNotes),
    /// A `SubqueryKind::Pruning` whose plan is ready to run.
    Pruning(Subquery, usize),
    /// A scalar subquery that runs once, before the query that uses it.
    Planned(Subquery),
}

/// An expression whose names and types are resolved. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Expr(Arc<Node>);

/// One operation of an `Expr`.
#[derive(Debug)]
pub struct Node {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: DataType,
    pub span: Option<Span>,
    pub nullable: bool,
    pub deterministic: bool,
    /// Parts of the whole expression, as `limits::expression_size` counts them.
    pub size: usize,
    /// Equal for expressions that mean the same, such as `a = b` and `b = a`.
    pub fingerprint: u64,
}

impl std::ops::Deref for Expr {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.is(other)
            || self.fingerprint == other.fingerprint
                && self.op == other.op
                && self.args == other.args
    }
}

impl Tree for Expr {
    fn children(&self) -> &[Self] {
        &self.args
    }

    fn with_children(&self, args: Vec<Self>) -> Self {
        Self::build(self.op.clone(), args, self.ty.clone(), self.span)
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Expr {
    pub fn new(op: Op, args: Vec<Self>, ty: DataType) -> Self {
        Self::build(op, args, ty, None)
    }

    fn build(op: Op, args: Vec<Self>, ty: DataType, span: Option<Span>) -> Self {
        let stateful = matches!(op, Op::Rand | Op::PartitionId | Op::IncreasingId);
        let lossy_cast = matches!(op, Op::Cast(_)) && build::cast_adds_nulls(&args[0].ty, &ty);
        Self(Arc::new(Node {
            nullable: lossy_cast || properties::nullable(&op, &args),
            deterministic: !stateful && args.iter().all(|arg| arg.deterministic),
            size: limits::expression_size(args.iter().map(|arg| arg.size)),
            fingerprint: properties::fingerprint(&op, &args, &ty),
            op,
            args,
            ty,
            span,
        }))
    }

    pub fn at(&self, span: Option<Span>) -> Self {
        Self::build(self.op.clone(), self.args.clone(), self.ty.clone(), self.span.or(span))
    }

    pub fn with_op(&self, op: Op) -> Self {
        Self::build(op, self.args.clone(), self.ty.clone(), self.span)
    }

    /// Spark's `semanticEquals`.
    pub fn same(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint && self.deterministic
    }

    pub fn as_attribute(&self) -> Option<&Attribute> {
        if let Op::Attribute(attribute) = &self.op { Some(attribute) } else { None }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        if let Op::Literal(value) = &self.op { Some(value) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Op::Literal(Value::Bool(value)) = self.op { Some(value) } else { None }
    }

    pub fn is_null_literal(&self) -> bool {
        self.as_literal().is_some_and(Value::is_null)
    }

    pub fn is_call(&self, name: &str) -> bool {
        matches!(self.op, Op::Call(function) if function.name == name)
    }

    pub fn is_alias(&self) -> bool {
        matches!(self.op, Op::Alias { .. })
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.op, Op::Aggregate(_))
    }

    pub fn has_aggregate(&self) -> bool {
        self.walk().any(Self::is_aggregate)
    }

    pub fn as_generator(&self) -> Option<Generator> {
        if let Op::Generator(generator) = self.op { Some(generator) } else { None }
    }

    /// Whether it is a column, or a field inside one.
    pub fn is_column_or_field(&self) -> bool {
        self.as_attribute().is_some()
            || matches!(self.op, Op::Field(_)) && self.child().is_column_or_field()
    }

    pub fn subqueries(&self) -> impl Iterator<Item = &Subquery> {
        self.walk().filter_map(|expr| {
            if let Op::Planned(subquery) = &expr.op { Some(subquery) } else { None }
        })
    }

    pub fn unaliased(&self) -> &Self {
        if self.is_alias() { self.child() } else { self }
    }

    /// The column that an entry of a select list produces.
    pub fn output(&self) -> Attribute {
        let (id, name) = match &self.op {
            Op::Attribute(attribute) => return attribute.clone(),
            Op::Alias { id, name } => (*id, name.clone()),
            _ => (Id(u32::MAX), self.to_string().into()),
        };
        Attribute { id, name, ty: self.ty.clone(), nullable: self.nullable, qualifier: None }
    }

    /// Whether it has one value, known before any row is read.
    pub fn is_foldable(&self) -> bool {
        let needs_rows = matches!(
            self.op,
            Op::Attribute(_)
                | Op::Input { .. }
                | Op::Alias { .. }
                | Op::Aggregate(_)
                | Op::Generator(_)
                | Op::Grouping
                | Op::Window(_)
                | Op::Udf(_)
        );
        let is_query = matches!(self.op, Op::Subquery(..) | Op::Planned(_) | Op::Pruning(..));
        self.deterministic && !needs_rows && !is_query && self.args.iter().all(Self::is_foldable)
    }

    /// Whether a NULL argument always makes it NULL.
    pub fn is_null_intolerant(&self) -> bool {
        match self.op {
            Op::Compare(test) => test != Comparison::NullSafeEqual,
            Op::Call(function) => {
                matches!(function.nulls, Nulls::Propagate | Nulls::PropagateOrAdd)
            }
            Op::Cast(_) | Op::Arithmetic(_) | Op::Not | Op::Field(_) => true,
            _ => false,
        }
    }

    pub fn conjuncts(&self) -> Vec<Self> {
        self.operands(&Op::And)
    }

    /// The terms of a chain of ANDs or of ORs.
    pub fn operands(&self, op: &Op) -> Vec<Self> {
        if self.op == *op {
            self.args.iter().flat_map(|arg| arg.operands(op)).collect()
        } else {
            vec![self.clone()]
        }
    }
}

/// One key of a sort, with its direction.
#[derive(Clone, Debug, PartialEq)]
pub struct SortOrder {
    pub expr: Expr,
    pub direction: Direction,
}

impl SortOrder {
    pub fn ascending(keys: &[Expr]) -> Vec<Self> {
        keys.iter().map(|key| Self { expr: key.clone(), direction: Direction::ASCENDING }).collect()
    }

    pub fn map(&self, change: impl FnOnce(&Expr) -> Expr) -> Self {
        Self { expr: change(&self.expr), direction: self.direction }
    }
}
