//! Spark's API, shared by PySpark and Scala: the session, DataFrames, columns, functions and types.

mod actions;
mod catalog;
mod column;
mod context;
mod convert;
mod create;
mod frame;
mod functions;
mod grouping;
mod io;
mod join;
mod nulls;
mod pandas;
mod reshape;
mod session;
mod show;
mod statistics;
mod testing;
mod types;
mod udf;
mod window;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

pub use column::column;
pub use convert::to_object;
pub use functions::is_function;
pub use show::{DISPLAY, ShowOptions, show};
pub use types::is_type;
pub use udf::udf_result;

use super::Language;
use super::eval::{Args, Interpreter, Object, type_error};
use super::session::check_size;
use crate::data::{DataType, Field};
use crate::error::{Error, Result, Span};
use crate::plan::Query;
use crate::plan::analysis::{SubquerySource, Term, TermKind, WindowSpec, columns_help};
use crate::plan::explain::Parsed;
use crate::plan::expr::Expr;
use crate::plan::logical::Plan;

/// A value of Spark's API that a script can hold.
#[derive(Clone)]
pub enum Spark {
    Handle(Handle),
    Frame(Rc<DataFrame>),
    Column(Term),
    Grouped(Rc<grouping::Grouped>),
    Window(Rc<WindowSpec>),
    Udf(Rc<udf::UserFunction>),
    /// What `sc.broadcast(value)` holds.
    Broadcast(Rc<Object>),
    Pandas(Rc<pandas::PandasTable>),
    /// `df.na`.
    Nulls(Rc<DataFrame>),
    /// `df.rdd`, of which only the number of partitions can be asked.
    Rdd(Rc<DataFrame>),
    /// `sc.parallelize(rows)`, which can only become a DataFrame.
    Parallelized(Rc<(Object, usize)>),
    Reader(Rc<RefCell<io::Reader>>),
    Writer(Rc<RefCell<io::Writer>>),
    Type(DataType),
    Field(Field),
    Schema(Rc<RefCell<Vec<Field>>>),
}

/// The parts of the one session that a script can hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Handle {
    Session,
    Builder,
    Conf,
    Catalog,
    Context,
    /// `spark.udf`.
    Functions,
}

/// A DataFrame.
pub struct DataFrame {
    pub plan: Plan,
    /// Planned once, with the settings of that moment, as in Spark.
    query: OnceCell<Query>,
    has_run: std::cell::Cell<bool>,
    written: Written,
}

/// How a DataFrame was written, for the parsed plan of `explain(True)`.
enum Written {
    /// With no name to look up, so that it is the analysed plan.
    Resolved,
    Method(Parsed),
    Sql(Rc<dyn SubquerySource>),
}

pub fn frame(plan: &Plan, span: Span) -> Result<Object> {
    written_frame(plan, Written::Resolved, span)
}

fn written_frame(plan: &Plan, written: Written, span: Span) -> Result<Object> {
    check_size(plan)?;
    let frame = DataFrame {
        plan: plan.at(Some(span)),
        query: OnceCell::new(),
        has_run: false.into(),
        written,
    };
    Ok(Spark::Frame(Rc::new(frame)).into())
}

impl Written {
    /// `operator`, unless each of its `terms` is a column that needs no looking up.
    fn with_terms(terms: &[Term], operator: Parsed) -> Self {
        let is_resolved = |term: &Term| {
            matches!(
                term.kind,
                TermKind::Bound { .. } | TermKind::Columns(_) | TermKind::Resolved(_)
            )
        };
        if terms.iter().all(is_resolved) { Self::Resolved } else { Self::Method(operator) }
    }

    fn parsed(&self) -> Option<Parsed> {
        match self {
            Self::Resolved => None,
            Self::Method(parsed) => Some(parsed.clone()),
            Self::Sql(query) => query.parsed(),
        }
    }
}

impl Spark {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Handle(Handle::Context) => "SparkContext",
            Self::Handle(Handle::Catalog) => "Catalog",
            Self::Handle(_) => "SparkSession",
            Self::Window(_) => "WindowSpec",
            Self::Udf(_) => "function",
            Self::Broadcast(_) => "Broadcast",
            Self::Pandas(_) => "pandas.DataFrame",
            Self::Frame(_) => "DataFrame",
            Self::Column(_) => "Column",
            Self::Grouped(_) => "GroupedData",
            Self::Nulls(_) => "DataFrameNaFunctions",
            Self::Rdd(_) | Self::Parallelized(_) => "RDD",
            Self::Reader(_) => "DataFrameReader",
            Self::Writer(_) => "DataFrameWriter",
            Self::Type(ty) => types::class_of(ty),
            Self::Field(_) => "StructField",
            Self::Schema(_) => "StructType",
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Frame(a), Self::Frame(b)) => Rc::ptr_eq(a, b),
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Field(a), Self::Field(b)) => a == b,
            (Self::Schema(a), Self::Schema(b)) => a == b,
            (Self::Handle(a), Self::Handle(b)) => a == b,
            _ => false,
        }
    }

    fn describe(&self, language: Language) -> Result<String> {
        Ok(match (self, language) {
            (Self::Frame(frame), _) => {
                let mut columns: Vec<_> = frame
                    .plan
                    .output
                    .iter()
                    .map(|column| format!("{}: {}", column.name, column.ty))
                    .collect();
                if language == Language::Python {
                    return Ok(format!("DataFrame[{}]", columns.join(", ")));
                }
                let more = columns.split_off(columns.len().min(2)).len();
                format!(
                    "[{}{}]",
                    columns.join(", "),
                    if more == 0 {
                        String::new()
                    } else {
                        format!(" ... {more} more field{}", if more == 1 { "" } else { "s" })
                    }
                )
            }
            (Self::Column(term), Language::Python) if term.args.is_empty() => {
                format!("Column<'{term}'>")
            }
            (Self::Type(_) | Self::Field(_) | Self::Schema(_), _) => {
                types::describe(self, language)
            }
            _ => {
                return Err(Error::unsupported(format_args!("printing this {}", self.type_name())));
            }
        })
    }

    /// Whether `df.name`, which is not a column, could be a method.
    pub fn may_have_method(&self, name: &str) -> bool {
        !matches!(self, Self::Frame(_)) || frame::is_method(name)
    }

    pub fn no_attribute(&self, name: &str) -> Error {
        let error = Error::spark(
            "PySparkAttributeError",
            "ATTRIBUTE_NOT_SUPPORTED",
            format!("Attribute `{name}` is not supported"),
        );
        let Self::Frame(frame) = self else { return error };
        error.help(frame::nearest_method(name).map_or_else(
            || columns_help(name, &frame.plan.output),
            |near| format!("did you mean `{near}`?"),
        ))
    }
}

impl Interpreter<'_, '_> {
    /// What `print` writes for it.
    pub fn describe(&self, spark: &Spark) -> Result<String> {
        match spark {
            Spark::Handle(handle) => self.describe_handle(*handle),
            Spark::Pandas(table) => self.pandas_text(table, pandas::PandasStyle::PRINTED),
            _ => spark.describe(self.language),
        }
    }

    pub fn spark_property(
        &mut self,
        owner: &Spark,
        name: &str,
        span: Span,
    ) -> Result<Option<Object>> {
        Ok(match owner {
            Spark::Handle(handle) => self.session_property(*handle, name),
            Spark::Frame(frame) => self.frame_property(frame, name, span)?,
            Spark::Column(term) if !self.is_scala() && !column::is_method(name) => Some(column(
                Term::call("getitem", vec![term.clone(), Expr::text(name).into()]),
                span,
            )?),
            Spark::Broadcast(value) if name == "value" => Some((**value).clone()),
            Spark::Udf(udf) if name == "func" => udf.function.clone(),
            Spark::Pandas(table) => table.property(name)?,
            Spark::Type(_) | Spark::Field(_) | Spark::Schema(_) => {
                types::property(owner, name, self.language)
            }
            _ => None,
        })
    }

    pub fn spark_method(&mut self, owner: &Spark, name: &str, args: Args) -> Result<Object> {
        let found = match owner {
            Spark::Handle(handle) => self.session_method(*handle, name, args)?,
            Spark::Frame(frame) if !frame::is_method(name) && !self.is_scala() => {
                return Err(owner.no_attribute(name));
            }
            Spark::Frame(frame) => self.frame_method(frame, name, args)?,
            Spark::Column(term) => self.column_method(term, name, &args)?,
            Spark::Grouped(grouped) => self.grouped_method(grouped, name, &args)?,
            Spark::Window(spec) => window::method(spec, name, &args)?,
            Spark::Pandas(table) => self.pandas_method(table, name, &args)?,
            Spark::Broadcast(_) => ["unpersist", "destroy"].contains(&name).then_some(Object::None),
            Spark::Udf(_) => None,
            Spark::Nulls(frame) => self.nulls_method(&frame.plan, name, &args)?,
            Spark::Rdd(frame) if name == "getNumPartitions" => {
                Some(self.count_partitions(frame, args.span)?.into())
            }
            Spark::Parallelized(_) if name == "toDF" => Some(self.create_frame(
                &owner.clone().into(),
                &if self.is_scala() {
                    Object::list(args.positional)
                } else {
                    args.bind(["schema?"])?[0].clone()
                },
                args.span,
            )?),
            Spark::Rdd(_) | Spark::Parallelized(_) => {
                return Err(Error::unsupported("RDDs, other than rdd.getNumPartitions()"));
            }
            Spark::Reader(reader) => self.reader_method(reader, name, args)?,
            Spark::Writer(writer) => self.writer_method(writer, name, args)?,
            Spark::Type(_) | Spark::Field(_) | Spark::Schema(_) => {
                self.type_method(owner, name, &args)?
            }
        };
        found.ok_or_else(|| match name {
            "readStream" | "writeStream" | "withWatermark" => Error::unsupported("streaming"),
            "mapInPandas" | "applyInPandas" | "mapInArrow" => Error::unsupported("pandas UDFs"),
            _ => Error::unsupported(format_args!("`{}.{name}`", owner.type_name())),
        })
    }

    pub fn spark_native(&mut self, module: &str, name: &str, args: Args) -> Result<Option<Object>> {
        match (module, name) {
            ("functions", _) => self.function(name, args),
            ("types", _) => self.construct_type(name, &args),
            (_, "Row") => Ok(Some(Self::row(args))),
            (_, "Row.fromSeq") => {
                Ok(Some(Self::row(Args::of(self.items(&args.one()?)?, args.span))))
            }
            ("pandas", "DataFrame") => self.pandas_table(&args).map(Some),
            ("pandas", "set_option") => Ok(Some(Object::None)),
            ("pandas", _) => Ok(None),
            _ if let Some(method) = name.strip_prefix("Window.") => {
                window::method(&WindowSpec::default(), method, &args)
            }
            (_, "SparkContext" | "SparkContext.getOrCreate") => self.new_context(&args).map(Some),
            (_, "SparkSession" | "SQLContext" | "HiveContext") => {
                Ok(Some(Spark::Handle(Handle::Session).into()))
            }
            (_, "assertDataFrameEqual") => self.assert_equal(&args).map(Some),
            (_, "SparkConf") => Ok(Some(Spark::Handle(Handle::Builder).into())),
            (_, "SparkSession.getActiveSession") => Ok(Some(Spark::Handle(Handle::Session).into())),
            _ => Ok(None),
        }
    }

    pub fn spark_index(&mut self, owner: &Spark, index: &Object, span: Span) -> Result<Object> {
        match (owner, index) {
            (Spark::Frame(frame), Object::Str(name)) => {
                column(self.bound_column(&frame.plan, name)?, span)
            }
            (Spark::Frame(frame), Object::Int(place)) => {
                let name = frame
                    .plan
                    .output
                    .get(*place as usize)
                    .ok_or_else(|| Error::language("IndexError", "there is no such column"))?
                    .name
                    .clone();
                self.spark_index(owner, &format!("`{name}`").into(), span)
            }
            (Spark::Frame(_), Object::Spark(Spark::Column(_))) => {
                self.spark_method(owner, "filter", Args::of([index.clone()], span))
            }
            (Spark::Frame(_), _) => {
                self.spark_method(owner, "select", Args::of([index.clone()], span))
            }
            (Spark::Column(_), _) => {
                self.spark_method(owner, "getItem", Args::of([index.clone()], span))
            }
            (Spark::Schema(fields), _) => {
                let is_wanted = |(place, field): &(usize, &Field)| {
                    index.as_str() == Some(&field.name) || *index == Object::from(*place)
                };
                let found = fields
                    .borrow()
                    .iter()
                    .enumerate()
                    .find(is_wanted)
                    .map(|(_, field)| Spark::Field(field.clone()).into());
                found.ok_or_else(|| Error::language("KeyError", "the schema has no such field"))
            }
            (Spark::Pandas(table), _) => table.column(index),
            _ => Err(type_error(format!("'{}' object is not subscriptable", owner.type_name()))),
        }
    }
}

/// PySpark's complaint about an argument of the wrong kind.
fn not_expected(given: &Object, wanted: &str) -> Error {
    Error::spark(
        "PySparkTypeError",
        "NOT_EXPECTED_TYPE",
        format!("This should be {wanted}, and is {}", given.type_name()),
    )
}

fn plan_of(object: &Object) -> Result<&Plan> {
    if let Object::Spark(Spark::Frame(frame)) = object {
        Ok(&frame.plan)
    } else {
        Err(not_expected(object, "a DataFrame"))
    }
}

/// One name, or a collection of names.
fn names_of(object: &Object) -> Result<Vec<String>> {
    object.as_str().map_or_else(
        || object.iterate()?.map(|name| name.text().map(str::to_owned)).collect(),
        |name| Ok(vec![name.to_owned()]),
    )
}
