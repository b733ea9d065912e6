//! DataFrames from a script's own rows: `createDataFrame`, and Scala's `toDF`.

use std::sync::Arc;

use super::convert::{infer_type, is_primitive, to_value};
use super::{Spark, frame, names_of};
use crate::data::{Batch, DataType, Field, Value};
use crate::error::{Error, Result, Span};
use crate::plan::expr::Attribute;
use crate::plan::logical::{Plan, Source};
use crate::script::Language;
use crate::script::eval::{Args, Interpreter, Object, RecordClass, SequenceKind};

fn invalid(condition: &'static str, message: String) -> Error {
    let is_about_a_type =
        ["MERGE", "UNACCEPTABLE", "FOR_TYPE"].iter().any(|word| condition.contains(word));
    Error::spark(
        if is_about_a_type { "PySparkTypeError" } else { "PySparkValueError" },
        condition,
        message,
    )
}

/// A row's cells, with the names that it gives them itself.
fn cells(row: &Object, language: Language) -> Option<Vec<(String, Object)>> {
    match (row, row.kind()) {
        (Object::Dict(dict), _) => {
            let mut cells: Vec<_> = dict
                .borrow()
                .iter()
                .map(|(key, value)| (key.as_str().unwrap_or_default().to_owned(), value.clone()))
                .collect();
            cells.sort_by(|a, b| a.0.cmp(&b.0));
            Some(cells)
        }
        (_, Some(SequenceKind::Record(class))) if !class.fields.is_empty() => {
            Some(class.fields.iter().cloned().zip(row.iterate().ok()?).collect())
        }
        (_, Some(SequenceKind::List | SequenceKind::Named(_))) if language == Language::Scala => {
            None
        }
        (_, Some(_)) => Some(
            row.iterate()
                .ok()?
                .enumerate()
                .map(|(index, cell)| (format!("_{}", index + 1), cell))
                .collect(),
        ),
        _ => None,
    }
}

fn merge(name: &str, a: &DataType, b: &DataType, language: Language) -> Result<DataType> {
    match (a, b) {
        (DataType::Null, only) | (only, DataType::Null) => Ok(only.clone()),
        (DataType::Array(a, nulls), DataType::Array(b, _)) => {
            Ok(DataType::Array(Box::new(merge(name, a, b, language)?), *nulls))
        }
        (DataType::Struct(a), DataType::Struct(b))
            if a.iter().map(|field| &field.name).eq(b.iter().map(|field| &field.name)) =>
        {
            let field = |(a, b): (&Field, &Field)| {
                Ok(Field { ty: merge(name, &a.ty, &b.ty, language)?, ..a.clone() })
            };
            Ok(DataType::Struct(a.iter().zip(b.iter()).map(field).collect::<Result<_>>()?))
        }
        _ if a == b => Ok(a.clone()),
        (DataType::String, _) | (_, DataType::String) if language == Language::Python => {
            Ok(DataType::String)
        }
        _ => Err(invalid(
            "CANNOT_MERGE_TYPE",
            format!("The column `{name}` has both {a} and {b} values"),
        )
        .help("write whole numbers as 1.0 in a column of floats")),
    }
}

fn has_no_type(ty: &DataType) -> bool {
    match ty {
        DataType::Array(element, _) => has_no_type(element),
        _ => *ty == DataType::Null || ty.fields().iter().any(|field| has_no_type(&field.ty)),
    }
}

fn infer_fields(rows: &[Object], language: Language) -> Result<Vec<Field>> {
    let mut fields: Vec<Field> = Vec::new();
    for row in rows {
        let named_cells = match cells(row, language) {
            None if language == Language::Scala => vec![("value".to_owned(), row.clone())],
            found => found.ok_or_else(|| {
                invalid(
                    "CANNOT_INFER_SCHEMA_FOR_TYPE",
                    format!("A row cannot be a single {}", row.type_name()),
                )
                .help("write each row as a tuple: (1,)")
            })?,
        };
        for (name, cell) in named_cells {
            let ty = infer_type(&cell, language)?;
            let nullable = language == Language::Python
                || !is_primitive(&ty)
                || matches!(cell, Object::Option(_));
            match fields.iter_mut().find(|field| field.name == name) {
                Some(field) => {
                    (field.ty, field.nullable) =
                        (merge(&name, &field.ty, &ty, language)?, field.nullable || nullable);
                }
                None => fields.push(Field { name, ty, nullable }),
            }
        }
    }
    if rows.is_empty() {
        return Err(invalid(
            "CANNOT_INFER_EMPTY_SCHEMA",
            "There are no rows to infer a schema from".into(),
        )
        .help("give a schema, such as \"id int, name string\""));
    }
    match fields.iter().find(|field| has_no_type(&field.ty)) {
        Some(field) => Err(invalid(
            "CANNOT_DETERMINE_TYPE",
            format!("The column `{}` is all NULL, so it has no type", field.name),
        )
        .help("give a schema")),
        None => Ok(fields),
    }
}

fn to_row(row: &Object, fields: &[Field], language: Language) -> Result<Vec<Value>> {
    let values: Vec<_> = match (row, cells(row, language)) {
        (Object::Dict(dict), _) => fields
            .iter()
            .map(|field| {
                dict.borrow()
                    .get(&Object::from(field.name.as_str()))
                    .cloned()
                    .unwrap_or(Object::None)
            })
            .collect(),
        (_, Some(cells)) => cells.into_iter().map(|(_, cell)| cell).collect(),
        (_, None) => vec![row.clone()],
    };
    if values.len() != fields.len() {
        return Err(invalid(
            "FIELD_STRUCT_LENGTH_MISMATCH",
            format!(
                "A row has {} values, and the schema has {} columns",
                values.len(),
                fields.len()
            ),
        ));
    }
    let value = |(cell, field): (&Object, &Field)| match to_value(cell, &field.ty) {
        Some(Value::Null) if !field.nullable => Err(invalid(
            "FIELD_NOT_NULLABLE_WITH_NAME",
            format!("The column `{}` is not nullable, and a row has no value for it", field.name),
        )),
        Some(value) => Ok(value),
        None if field.ty.is_integral() && cell.type_name() == "int" => Err(invalid(
            "VALUE_OUT_OF_BOUNDS",
            format!("A value does not fit in the {} column `{}`", field.ty, field.name),
        )),
        None => Err(invalid(
            "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME",
            format!("The {} column `{}` cannot take a {}", field.ty, field.name, cell.type_name()),
        )),
    };
    values.iter().zip(fields).map(value).collect()
}

impl Interpreter<'_, '_> {
    pub(super) fn row(args: Args) -> Object {
        let (fields, values): (Vec<_>, Vec<_>) =
            args.named.into_iter().map(|(name, value)| (name.to_string(), value)).unzip();
        Object::sequence(
            SequenceKind::Record(RecordClass::row(fields)),
            args.positional.into_iter().chain(values),
        )
    }

    pub fn local_frame(&mut self, rows: &Object, names: &Args) -> Result<Object> {
        self.create_frame(rows, &Object::list(names.positional.clone()), names.span)
    }

    pub(super) fn create_frame(
        &mut self,
        data: &Object,
        schema: &Object,
        span: Span,
    ) -> Result<Object> {
        let (data, slices) = match data {
            Object::Spark(Spark::Parallelized(rdd)) => (&rdd.0, Some(rdd.1)),
            // Arrow hands the rows to the driver, so Spark knows their size.
            Object::Spark(Spark::Pandas(table)) => (&table.rows(), None),
            Object::Spark(_) => {
                return Err(Error::unsupported("RDDs, other than rdd.getNumPartitions()"));
            }
            _ => (data, (!self.is_scala()).then_some(self.session.settings.parallelism())),
        };
        let rows = self.items(data)?;
        let mut names = Vec::new();
        let mut fields = match schema {
            Object::Spark(Spark::Schema(fields)) => fields.borrow().clone(),
            Object::Spark(Spark::Type(ty)) => vec![Field::nullable("value", ty.clone())],
            Object::Str(text) => Field::parse_list(text).or_else(|error| {
                DataType::parse(text).map(|ty| vec![Field::nullable("value", ty)]).or(Err(error))
            })?,
            _ => {
                names = if schema.is_none() { Vec::new() } else { names_of(schema)? };
                infer_fields(&rows, self.language)?
            }
        };
        if names.len() > fields.len()
            || self.is_scala() && !names.is_empty() && names.len() != fields.len()
        {
            return Err(invalid(
                "AXIS_LENGTH_MISMATCH",
                format!("There are {} names for {} columns", names.len(), fields.len()),
            ));
        }
        self.allocate(rows.len().saturating_mul(fields.len()))?;
        let rows = rows
            .iter()
            .map(|row| to_row(row, &fields, self.language))
            .collect::<Result<Vec<_>>>()?;
        for (field, name) in fields.iter_mut().zip(names) {
            field.name = name;
        }
        let columns = Attribute::from_fields(&fields);
        let batch = Batch::from_rows(fields.iter().map(|field| &field.ty), &rows);
        frame(
            &Plan::scan(
                slices.map_or_else(
                    || Source::Local(Arc::new(batch.clone())),
                    |slices| Source::Rdd { rows: Arc::new(batch.clone()), slices },
                ),
                columns,
            ),
            span,
        )
    }
}
