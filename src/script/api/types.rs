//! `pyspark.sql.types`.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Spark, not_expected};
use crate::data::{DataType, DataType as T, Field};
use crate::error::{Error, Result};
use crate::plan::Tree;
use crate::plan::expr::Attribute;
use crate::plan::logical::{Op, Plan, Source};
use crate::script::Language;
use crate::script::eval::{Args, Interpreter, Object, SequenceKind};

const PLAIN: [(&str, T); 11] = [
    ("NullType", T::Null),
    ("BooleanType", T::Boolean),
    ("ByteType", T::Byte),
    ("ShortType", T::Short),
    ("IntegerType", T::Int),
    ("LongType", T::Long),
    ("FloatType", T::Float),
    ("DoubleType", T::Double),
    ("StringType", T::String),
    ("DateType", T::Date),
    ("TimestampType", T::Timestamp),
];

fn plain(name: &str) -> Option<T> {
    PLAIN.into_iter().find(|(known, _)| *known == name).map(|(_, ty)| ty)
}

pub fn is_type(name: &str) -> bool {
    plain(name).is_some()
        || ["DecimalType", "ArrayType", "StructType", "StructField"].contains(&name)
}

pub(super) fn class_of(ty: &T) -> &'static str {
    PLAIN
        .into_iter()
        .find(|(_, known)| known == ty)
        .map_or(if ty.is_decimal() { "DecimalType" } else { "ArrayType" }, |(name, _)| name)
}

pub(super) fn type_of(object: &Object) -> Result<T> {
    match object {
        Object::Spark(Spark::Type(ty)) => Ok(ty.clone()),
        Object::Str(text) => T::parse(text),
        Object::Spark(Spark::Schema(fields)) => Ok(T::Struct(fields.borrow().as_slice().into())),
        // Scala names a type without calling it.
        Object::Native(path) => plain(path.trim_start_matches("types."))
            .ok_or_else(|| Error::unsupported(format_args!("the type {path}"))),
        _ => Err(not_expected(object, "a type or its name")),
    }
}

pub(super) fn object_of(ty: &T) -> Spark {
    match ty {
        T::Struct(fields) => Spark::Schema(Rc::new(RefCell::new(fields.to_vec()))),
        _ => Spark::Type(ty.clone()),
    }
}

pub(super) fn schema(fields: Vec<Field>) -> Object {
    Spark::Schema(Rc::new(RefCell::new(fields))).into()
}

/// A collection as Scala's API gives it, which is an array.
pub(super) fn collection(items: impl IntoIterator<Item = Object>, language: Language) -> Object {
    Object::sequence(
        if language == Language::Scala { SequenceKind::Named("Array") } else { SequenceKind::List },
        items,
    )
}

pub(super) fn describe(object: &Spark, language: Language) -> String {
    let is_python = language == Language::Python;
    let flag = |flag: bool| {
        if is_python { if flag { " True" } else { " False" }.to_owned() } else { flag.to_string() }
    };
    let of_type = |ty: &T| describe(&object_of(ty), language);
    match object {
        Spark::Type(T::Decimal(precision, scale)) => format!("DecimalType({precision},{scale})"),
        Spark::Type(T::Array(element, nulls)) => {
            format!("ArrayType({},{})", of_type(element), flag(*nulls))
        }
        Spark::Type(ty) => format!("{}{}", class_of(ty), if is_python { "()" } else { "" }),
        Spark::Field(field) if is_python => {
            format!(
                "StructField('{}', {},{})",
                field.name,
                of_type(&field.ty),
                flag(field.nullable)
            )
        }
        Spark::Field(field) => {
            format!("StructField({},{},{})", field.name, of_type(&field.ty), field.nullable)
        }
        Spark::Schema(fields) => {
            let fields: Vec<_> = fields
                .borrow()
                .iter()
                .map(|field| describe(&Spark::Field(field.clone()), language))
                .collect();
            if is_python {
                format!("StructType([{}])", fields.join(", "))
            } else {
                format!("StructType({})", fields.join(","))
            }
        }
        _ => String::new(),
    }
}

pub(super) fn property(owner: &Spark, name: &str, language: Language) -> Option<Object> {
    Some(match (owner, name) {
        (Spark::Field(field), "name") => field.name.as_str().into(),
        (Spark::Field(field), "dataType") => object_of(&field.ty).into(),
        (Spark::Type(T::Array(element, _)), "elementType") => object_of(element).into(),
        (Spark::Field(field), "nullable") => Object::Bool(field.nullable),
        (Spark::Schema(fields), "fields") => collection(
            fields.borrow().iter().map(|field| Spark::Field(field.clone()).into()),
            language,
        ),
        (Spark::Schema(fields), "names") => {
            collection(fields.borrow().iter().map(|field| field.name.as_str().into()), language)
        }
        _ => return None,
    })
}

/// The lines of `printSchema` for what a value of the type `ty` holds.
fn branches(ty: &T, indent: &str) -> String {
    let branch = |name: &str, ty: &T, flag: String| {
        format!(
            "{indent}-- {name}: {} ({flag})\n{}",
            ty.schema_name(),
            branches(ty, &format!("{indent}    |"))
        )
    };
    match ty {
        T::Array(element, nulls) => branch("element", element, format!("containsNull = {nulls}")),
        _ => ty
            .fields()
            .iter()
            .map(|field| branch(&field.name, &field.ty, format!("nullable = {}", field.nullable)))
            .collect(),
    }
}

pub(super) fn tree(fields: &[Field]) -> String {
    format!("root\n{}", branches(&T::Struct(fields.into()), " |"))
}

fn field(args: &Args) -> Result<Field> {
    if let [Object::Spark(Spark::Field(field))] = &args.positional[..] {
        return Ok(field.clone());
    }
    let [name, ty, nullable, _, other_spelling] =
        args.bind(["name", "dataType?", "nullable?", "metadata?", "data_type?"])?;
    Ok(Field {
        name: name.text()?.to_owned(),
        ty: type_of(if ty.is_none() { &other_spelling } else { &ty })?,
        nullable: nullable != Object::Bool(false),
    })
}

impl Interpreter<'_, '_> {
    pub(super) fn construct_type(&mut self, name: &str, args: &Args) -> Result<Option<Object>> {
        Ok(Some(match name {
            "StructField" => Spark::Field(field(args)?).into(),
            "StructType" => {
                let [fields] = args.bind(["fields?"])?;
                let fields = if fields.is_none() { Vec::new() } else { self.items(&fields)? };
                schema(
                    fields
                        .into_iter()
                        .map(|item| field(&Args::of([item], args.span)))
                        .collect::<Result<_>>()?,
                )
            }
            "DecimalType" => {
                let [precision, scale] = args.bind(["precision?", "scale?"])?;
                Spark::Type(T::decimal(
                    precision.as_int().unwrap_or(10),
                    scale.as_int().unwrap_or(0),
                )?)
                .into()
            }
            "ArrayType" => {
                let [element, nulls] = args.bind(["elementType", "containsNull?"])?;
                Spark::Type(T::Array(Box::new(type_of(&element)?), nulls != Object::Bool(false)))
                    .into()
            }
            _ => return Ok(plain(name).map(|ty| Spark::Type(ty).into())),
        }))
    }

    pub(super) fn type_method(
        &mut self,
        owner: &Spark,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        Ok(Some(match (owner, name) {
            (Spark::Type(ty), "simpleString") => ty.to_string().into(),
            (Spark::Type(ty), "typeName") => {
                ty.schema_name().split('(').next().unwrap_or_default().into()
            }
            (Spark::Schema(fields), "add") if self.is_scala() => {
                schema([fields.borrow().clone(), vec![field(args)?]].concat())
            }
            (Spark::Schema(fields), "add") => {
                fields.borrow_mut().push(field(args)?);
                owner.clone().into()
            }
            (Spark::Schema(_), "fieldNames") => return Ok(property(owner, "names", self.language)),
            (Spark::Schema(fields), "treeString") => tree(&fields.borrow()).into(),
            (Spark::Schema(fields), "simpleString") => format!(
                "struct<{}>",
                fields
                    .borrow()
                    .iter()
                    .map(|field| format!("{}:{}", field.name, field.ty))
                    .collect::<Vec<_>>()
                    .join(",")
            )
            .into(),
            (Spark::Schema(_), _) if self.is_scala() => {
                let fields = Object::list(self.items(&owner.clone().into())?);
                self.method(&fields, name, args.clone())?
            }
            _ => return Ok(None),
        }))
    }
}

/// Refuses to tell the types of a DataFrame where Spark would tell others.
pub(super) fn check_can_be_named(plan: &Plan) -> Result<()> {
    plan.output.iter().try_for_each(Attribute::check_supported)?;
    let is_local = |node: &Plan| matches!(&node.op, Op::Scan { source: Source::Files { table, .. }, .. } if table.has_local_timestamps());
    if plan.output.iter().any(|column| column.ty == DataType::Timestamp)
        && plan.walk().any(is_local)
    {
        return Err(Error::unsupported(
            "naming the type timestamp_ntz, which a Parquet file here has",
        )
        .help("its values can be used, as ordinary timestamps"));
    }
    Ok(())
}
