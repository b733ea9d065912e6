//! The values that a script computes with.

use std::cell::{Cell, Ref, RefCell};
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use indexmap::IndexMap;

use super::random::Random;
use super::scope::Scope;
use super::world::OpenFile;
use crate::data::decimal;
use crate::error::{Error, Result};
use crate::limits;
use crate::script::api::Spark;
use crate::script::syntax::FunctionDefinition;

type EqualPairs = hashbrown::HashSet<(usize, usize)>;

/// A value in a running script.
#[derive(Clone)]
pub enum Object {
    None,
    Bool(bool),
    /// Any Python integer, or a Scala `Int`.
    Int(i64),
    Long(i64),
    Float(f64),
    Float32(f32),
    Decimal(i128, u8),
    Str(Rc<str>),
    Date(i64),
    Timestamp(i64),
    Duration(i64),
    Sequence(Rc<Sequence>),
    /// Start, end and step.
    Range(i64, i64, i64),
    Dict(Rc<RefCell<IndexMap<Object, Object>>>),
    Option(Option<Rc<Object>>),
    RecordClass(Rc<RecordClass>),
    Function(Rc<Closure>),
    /// A module, or something in one, by its dotted path.
    Native(Rc<str>),
    Method(Rc<(Object, Rc<str>)>),
    Exception(Error),
    Random(Rc<RefCell<Random>>),
    File(Rc<OpenFile>),
    Spark(Spark),
}

/// The items of any list, tuple, set or row.
pub struct Sequence {
    pub kind: SequenceKind,
    pub items: RefCell<Vec<Object>>,
    /// For a set, the same items, to be found at once.
    pub members: RefCell<hashbrown::HashSet<Object>>,
    /// Whether a set has been added to since its items were put in Python's order.
    pub is_unsettled: Cell<bool>,
}

impl Sequence {
    /// Its items, in the order that a loop over it takes them.
    pub fn in_order(&self) -> Ref<'_, Vec<Object>> {
        if self.is_unsettled.take() {
            lay_out_set(&mut self.items.borrow_mut());
        }
        self.items.borrow()
    }
}

/// Which kind of collection a sequence is.
#[derive(Clone, PartialEq)]
pub enum SequenceKind {
    List,
    Tuple,
    Set,
    /// A `Row`, a named tuple or an instance of a case class.
    Record(Rc<RecordClass>),
    /// A collection that differs from a list only in how it prints, such as Scala's `Vector`.
    Named(&'static str),
}

impl SequenceKind {
    pub fn of_any_length(&self) -> Self {
        if let Self::Record(_) = self { Self::Tuple } else { self.clone() }
    }
}

/// A class with only fields, such as a Scala case class.
#[derive(PartialEq)]
pub struct RecordClass {
    pub name: Rc<str>,
    pub fields: Vec<String>,
    /// A case class's declared types.
    pub types: Vec<String>,
}

impl RecordClass {
    pub fn row(fields: Vec<String>) -> Rc<Self> {
        Rc::new(Self { name: "Row".into(), fields, types: Vec::new() })
    }
}

/// A function, with the variables that it can see.
pub struct Closure {
    pub function: Rc<FunctionDefinition>,
    pub defaults: Vec<Option<Object>>,
    pub scope: Scope,
}

/// A loop can nest lists a million deep, and dropping them recurses.
impl Drop for Sequence {
    fn drop(&mut self) {
        limits::with_stack(|| drop((self.items.take(), self.members.take())));
    }
}

impl From<&str> for Object {
    fn from(text: &str) -> Self {
        Self::Str(text.into())
    }
}

impl From<String> for Object {
    fn from(text: String) -> Self {
        Self::Str(text.into())
    }
}

impl From<usize> for Object {
    fn from(count: usize) -> Self {
        Self::Int(count as i64)
    }
}

impl From<Spark> for Object {
    fn from(spark: Spark) -> Self {
        Self::Spark(spark)
    }
}

/// Python lays small integers out in its table by their value.
fn lay_out_set(items: &mut [Object]) {
    if items.iter().all(|item| matches!(item, Object::Int(0..))) {
        let slots = ((items.len() * 5 / 3 + 1).next_power_of_two()).max(8) as i64;
        items.sort_by_key(|item| {
            item.as_int().map(|int| int & (if slots == 16 { 32 } else { slots } - 1))
        });
    }
}

pub fn type_error(message: impl Into<String>) -> Error {
    Error::language("TypeError", message)
}

pub fn too_large() -> Error {
    Error::unsupported("integers of more than 64 bits")
}

impl Object {
    pub fn sequence(kind: SequenceKind, items: impl IntoIterator<Item = Self>) -> Self {
        let mut items: Vec<_> = items.into_iter().collect();
        let mut members = hashbrown::HashSet::new();
        if kind == SequenceKind::Set {
            items.retain(|item| members.insert(item.clone()));
            lay_out_set(&mut items);
        }
        Self::Sequence(Rc::new(Sequence {
            kind,
            items: items.into(),
            members: members.into(),
            is_unsettled: Cell::new(false),
        }))
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::sequence(SequenceKind::List, items)
    }

    pub fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::sequence(SequenceKind::Tuple, items)
    }

    pub fn dict(pairs: impl IntoIterator<Item = (Self, Self)>) -> Self {
        Self::Dict(Rc::new(RefCell::new(pairs.into_iter().collect())))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn kind(&self) -> Option<&SequenceKind> {
        if let Self::Sequence(sequence) = self { Some(&sequence.kind) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Bool(flag) => Some((*flag).into()),
            Self::Int(int) | Self::Long(int) => Some(*int),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(float) => Some(*float),
            Self::Float32(float) => Some((*float).into()),
            Self::Decimal(digits, scale) => Some(decimal::to_float(*digits, *scale)),
            _ => self.as_int().map(|int| int as f64),
        }
    }

    pub fn expected(&self, what: &str) -> Error {
        type_error(format!("expected {what}, not {}", self.type_name()))
    }

    pub fn text(&self) -> Result<&str> {
        self.as_str().ok_or_else(|| self.expected("a string"))
    }

    pub fn int(&self) -> Result<i64> {
        self.as_int().ok_or_else(|| self.expected("an integer"))
    }

    pub fn float(&self) -> Result<f64> {
        self.as_float().ok_or_else(|| self.expected("a number"))
    }

    pub fn type_name(&self) -> &str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::Long(_) => "int",
            Self::Float(_) | Self::Float32(_) => "float",
            Self::Decimal(..) => "Decimal",
            Self::Str(_) => "str",
            Self::Date(_) => "date",
            Self::Timestamp(_) => "datetime",
            Self::Duration(_) => "timedelta",
            Self::Sequence(sequence) => match &sequence.kind {
                SequenceKind::List => "list",
                SequenceKind::Tuple => "tuple",
                SequenceKind::Set => "set",
                SequenceKind::Record(class) => &class.name,
                SequenceKind::Named(name) => name,
            },
            Self::Range(..) => "range",
            Self::Dict(_) => "dict",
            Self::Option(_) => "Option",
            Self::RecordClass(_) => "type",
            Self::Function(_) | Self::Native(_) => "function",
            Self::Method(_) => "method",
            Self::Random(_) => "Random",
            Self::File(_) => "TextIOWrapper",
            Self::Exception(error) => error.class().unwrap_or("Exception"),
            Self::Spark(spark) => spark.type_name(),
        }
    }

    pub fn is_true(&self) -> Result<bool> {
        Ok(match self {
            Self::None => false,
            Self::Spark(Spark::Column(_)) => {
                let message =
                    "Python asked a column whether it is true, and a column holds many values";
                return Err(Error::spark("PySparkValueError", "CANNOT_CONVERT_COLUMN_INTO_BOOL", message)
                    .help("write & for `and`, | for `or` and ~ for `not`, with brackets round each comparison: (a == b) & (c > d)"));
            }
            _ => self
                .as_float()
                .map(|number| number != 0.0)
                .or(self.length().map(|length| length > 0))
                .unwrap_or(true),
        })
    }

    pub fn length(&self) -> Option<usize> {
        Some(match self {
            Self::Str(text) => text.chars().count(),
            Self::Sequence(sequence) => sequence.items.borrow().len(),
            Self::Range(start, end, step) => crate::plan::logical::Range {
                start: *start,
                end: *end,
                step: *step,
                slices: 1,
                states_slices: false,
            }
            .count() as usize,
            Self::Dict(dict) => dict.borrow().len(),
            Self::Option(option) => option.iter().len(),
            Self::Spark(Spark::Schema(fields)) => fields.borrow().len(),
            Self::Spark(Spark::Pandas(table)) => table.len(),
            _ => return None,
        })
    }

    /// The items one at a time, so that a loop over a huge range needs no memory.
    pub fn iterate(&self) -> Result<Box<dyn Iterator<Item = Self>>> {
        let all = |items: Vec<Self>| Box::new(items.into_iter());
        Ok(match self.clone() {
            Self::Str(text) => {
                let mut end = 0;
                let letters = std::iter::from_fn(move || {
                    text[end..].chars().next().inspect(|letter| end += letter.len_utf8())
                });
                Box::new(letters.map(|letter| letter.to_string().into()))
            }
            Self::Sequence(sequence) => {
                Box::new((0..).map_while(move |index| sequence.in_order().get(index).cloned()))
            }
            Self::Range(start, _, step) => Box::new(
                (0..self.length().unwrap_or(0) as i64)
                    .map(move |index| Self::Int(start + index * step)),
            ),
            Self::Dict(dict) => all(dict.borrow().keys().cloned().collect()),
            Self::Option(option) => all(option.iter().map(|item| (**item).clone()).collect()),
            Self::Spark(Spark::Schema(fields)) => all(fields
                .borrow()
                .iter()
                .map(|field| Spark::Field(field.clone()).into())
                .collect()),
            Self::Spark(Spark::Column(_)) => {
                return Err(Error::spark(
                    "PySparkTypeError",
                    "NOT_ITERABLE",
                    "Column is not iterable",
                )
                .help("this is Python's own function; Spark's is in pyspark.sql.functions"));
            }
            _ => return Err(type_error(format!("'{}' object is not iterable", self.type_name()))),
        })
    }

    /// Python's order, or `None` for values that it cannot compare.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        self.compare_within(other, 0, &mut EqualPairs::new())
    }

    /// Lists that share their items can hold far more than they take, so deep pairs are compared
    /// only once.
    fn compare_within(
        &self,
        other: &Self,
        depth: usize,
        known: &mut EqualPairs,
    ) -> Option<Ordering> {
        const SHALLOW: usize = 2;
        let address = |object: &Self| match object {
            Self::Sequence(sequence) => Some(Rc::as_ptr(sequence) as usize),
            Self::Dict(dict) => Some(Rc::as_ptr(dict) as usize),
            _ => None,
        };
        let pair = address(self).zip(address(other)).filter(|_| depth >= SHALLOW);
        if pair.is_some_and(|pair| known.contains(&pair)) {
            return Some(Ordering::Equal);
        }
        let order =
            (depth < limits::NESTING).then(|| self.compare_parts(other, depth + 1, known))??;
        known.extend(pair.filter(|_| order.is_eq()));
        Some(order)
    }

    fn compare_parts(
        &self,
        other: &Self,
        depth: usize,
        known: &mut EqualPairs,
    ) -> Option<Ordering> {
        let same = |is_same: bool| is_same.then_some(Ordering::Equal);
        match (self, other) {
            (Self::Int(a) | Self::Long(a), Self::Int(b) | Self::Long(b)) => Some(a.cmp(b)),
            (Self::Date(a), Self::Date(b))
            | (Self::Timestamp(a), Self::Timestamp(b))
            | (Self::Duration(a), Self::Duration(b)) => Some(a.cmp(b)),
            (Self::Str(a), Self::Str(b)) => Some(a.cmp(b)),
            (Self::Native(a), Self::Native(b)) => same(a == b),
            (Self::None, Self::None) | (Self::Option(None), Self::Option(None)) => same(true),
            (Self::Option(Some(a)), Self::Option(Some(b))) => a.compare_within(b, depth, known),
            (Self::Sequence(a), Self::Sequence(b)) if Rc::ptr_eq(a, b) => same(true),
            (Self::Sequence(a), Self::Sequence(b)) => {
                let family = |kind: &SequenceKind| {
                    (
                        matches!(kind, SequenceKind::Tuple | SequenceKind::Record(_)),
                        *kind == SequenceKind::Set,
                    )
                };
                let x = a.items.borrow();
                let y = b.items.borrow();
                if family(&a.kind) != family(&b.kind) {
                    return None;
                }
                if a.kind == SequenceKind::Set {
                    let [x, y]: [hashbrown::HashSet<_>; 2] =
                        [x.iter().collect(), y.iter().collect()];
                    return (x.is_subset(&y) || y.is_subset(&x)).then(|| x.len().cmp(&y.len()));
                }
                let mut orders =
                    x.iter().zip(y.iter()).map(|(x, y)| x.compare_within(y, depth, known));
                orders
                    .find(|order| *order != Some(Ordering::Equal))
                    .unwrap_or(Some(x.len().cmp(&y.len())))
            }
            (Self::Dict(a), Self::Dict(b)) => {
                let x = a.borrow();
                let y = b.borrow();
                let is_shared = |(key, value): (&Self, &Self)| {
                    y.get(key).and_then(|other| value.compare_within(other, depth, known))
                        == Some(Ordering::Equal)
                };
                same(Rc::ptr_eq(a, b) || x.len() == y.len() && x.iter().all(is_shared))
            }
            (Self::Spark(a), Self::Spark(b)) => same(a.is_same(b)),
            _ => self.as_float()?.partial_cmp(&other.as_float()?),
        }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }
}

impl Eq for Object {}

impl Hash for Object {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut shallow = |object: &Self| match object {
            Self::Str(text) => text.hash(state),
            Self::Date(count) | Self::Timestamp(count) => count.hash(state),
            _ => object.as_float().map(|number| (number + 0.0).to_bits()).hash(state),
        };
        match self {
            Self::Sequence(sequence) if sequence.kind != SequenceKind::Set => {
                for item in sequence.items.borrow().iter() {
                    shallow(item);
                }
            }
            _ => shallow(self),
        }
    }
}
