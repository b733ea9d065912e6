//! JSON Lines, or with `multiLine` one document, with Spark's schema inference.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::{Map, Value as Json};

use super::options::{ParseMode, TimeFormats};
use super::{Options, Scan, Sink, in_pieces, line_of, unreadable, whole_lines};
use crate::data::{BATCH_ROWS, Batch, DataType, Field, Value};
use crate::error::{Error, Result};

const CORRUPT: &str = "_corrupt_record";

/// Each object in the text, or the text that is not one.
fn records<'a>(
    bytes: &'a [u8],
    options: &Options,
) -> impl Iterator<Item = Result<Map<String, Json>, &'a [u8]>> + use<'a> {
    let multiline = options.is_multiline();
    let documents = bytes
        .split(move |byte| *byte == b'\n' && !multiline)
        .filter(|text| !text.trim_ascii().is_empty());
    documents.flat_map(|text| {
        let items = match serde_json::Deserializer::from_slice(text).into_iter().next() {
            Some(Ok(Json::Array(items))) => items,
            Some(Ok(other)) => vec![other],
            _ => vec![Json::Null],
        };
        items.into_iter().map(move |item| {
            if let Json::Object(object) = item { Ok(object) } else { Err(text.trim_ascii_end()) }
        })
    })
}

/// Spark's parser also takes `NaN`, `Infinity` and single quotes, which are not JSON.
fn check_broken_line(name: &str, file: &[u8], line: &[u8]) -> Result<()> {
    let has = |part: &&str| memchr::memmem::find(line, part.as_bytes()).is_some();
    match ["NaN", "Infinity", "INF", "{'", ":'", ": '", ",'", ", '"].into_iter().find(has) {
        Some(found) => {
            let what = if found.ends_with('\'') { "single quotes" } else { found };
            let place = format!("{name}:{}", line_of(file, line));
            Err(Error::unsupported(format_args!("{what} in JSON, at {place}"))
                .help("write null for a missing number, and put text in double quotes"))
        }
        None => Ok(()),
    }
}

fn type_of(json: &Json, options: &Options) -> DataType {
    const MOST_DIGITS: usize = 38;
    match json {
        Json::Null => DataType::Null,
        Json::Object(fields) => {
            let field = |(name, json)| Field::nullable(name, type_of(json, options));
            merge_fields(fields.iter().map(field))
        }
        Json::Array(items) => DataType::array_of(
            items.iter().map(|item| type_of(item, options)).fold(DataType::Null, merge),
        ),
        Json::String(text) if text.is_empty() => DataType::Null,
        _ if options.flag("primitivesasstring") => DataType::String,
        Json::Bool(_) => DataType::Boolean,
        Json::Number(number) if number.is_i64() => DataType::Long,
        Json::Number(number) => match number.as_str().trim_start_matches('-') {
            digits if digits.len() <= MOST_DIGITS && !digits.contains(['.', 'e', 'E']) => {
                DataType::Decimal(digits.len() as u8, 0)
            }
            _ => DataType::Double,
        },
        Json::String(_) => DataType::String,
    }
}

fn merge(a: DataType, b: DataType) -> DataType {
    use DataType as T;
    const DIGITS_OF_A_LONG: u8 = 20;
    match (a, b) {
        (T::Null, only) | (only, T::Null) => only,
        (T::Array(a, _), T::Array(b, _)) => T::array_of(merge(*a, *b)),
        (a, b) if a == b => a,
        (T::Struct(a), T::Struct(b)) => merge_fields(a.iter().chain(b.iter()).cloned()),
        (T::Decimal(a, _), T::Decimal(b, _)) => T::Decimal(a.max(b), 0),
        (T::Decimal(digits, _), T::Long) | (T::Long, T::Decimal(digits, _)) => {
            T::Decimal(digits.max(DIGITS_OF_A_LONG), 0)
        }
        (a, b) if a.is_numeric() && b.is_numeric() => T::Double,
        _ => T::String,
    }
}

/// A struct with one field for each name, in the order of the names.
fn merge_fields(fields: impl Iterator<Item = Field>) -> DataType {
    let mut types = BTreeMap::new();
    for field in fields {
        let known = types.remove(&field.name).unwrap_or(DataType::Null);
        types.insert(field.name, merge(known, field.ty));
    }
    DataType::Struct(types.into_iter().map(|(name, ty)| Field::nullable(name, ty)).collect())
}

/// The type that Spark settles on. What is always NULL is text, and an empty struct is left out.
fn settled(ty: &DataType) -> Option<DataType> {
    Some(match ty {
        DataType::Null => DataType::String,
        DataType::Array(element, nulls) => DataType::Array(Box::new(settled(element)?), *nulls),
        DataType::Struct(fields) => {
            let kept = fields
                .iter()
                .filter_map(|field| Some(Field::nullable(&field.name, settled(&field.ty)?)));
            DataType::Struct(Some(kept.collect::<Vec<_>>()).filter(|kept| !kept.is_empty())?.into())
        }
        other => other.clone(),
    })
}

pub(super) fn infer(files: &[(&str, &Bytes)], options: &Options) -> Result<Vec<Field>> {
    let widen = |types: &mut BTreeMap<String, DataType>, name, found| {
        let ty = types.entry(name).or_insert(DataType::Null);
        *ty = merge(ty.clone(), found);
    };
    let corrupt = || {
        [(CORRUPT.to_owned(), Json::from("a line"))]
            .into_iter()
            .filter(|_| options.mode() == ParseMode::Permissive)
    };
    let scan = |lines: &[u8], _| {
        let mut types = BTreeMap::new();
        for record in records(lines, options) {
            if let Err(line) = record
                && let Some((name, file)) =
                    files.iter().find(|(_, file)| file.as_ptr_range().contains(&line.as_ptr()))
            {
                check_broken_line(name, file, line)?;
            }
            for (name, json) in record.unwrap_or_else(|_| corrupt().collect()) {
                widen(&mut types, name, type_of(&json, options));
            }
        }
        Ok::<_, Error>(types)
    };
    let mut types = BTreeMap::new();
    for found in in_pieces(files, options, scan) {
        for (name, ty) in found? {
            widen(&mut types, name, ty);
        }
    }
    Ok(types
        .into_iter()
        .filter_map(|(name, ty)| Some(Field::nullable(name, settled(&ty)?)))
        .collect())
}

/// A JSON value as a value of the type `ty`, if it is one.
pub fn value_of_json(json: &Json, ty: &DataType) -> Option<Value> {
    convert(json, ty, &TimeFormats { date: None, timestamp: None })
}

fn convert(json: &Json, ty: &DataType, formats: &TimeFormats) -> Option<Value> {
    match (json, ty) {
        (Json::Null, _) => Some(Value::Null),
        (
            Json::String(text),
            DataType::String | DataType::Date | DataType::Timestamp | DataType::Decimal(..),
        ) => formats.parse(text, ty),
        (Json::String(text), DataType::Float | DataType::Double)
            if ["NaN", "Infinity", "-Infinity"].contains(&text.as_str()) =>
        {
            formats.parse(text, ty)
        }
        (_, DataType::String) => Some(json.to_string().into()),
        (Json::Bool(flag), DataType::Boolean) => Some(Value::Bool(*flag)),
        (Json::Number(number), _) if ty.is_numeric() => formats.parse(number.as_str(), ty),
        (Json::Array(items), DataType::Array(element, _)) => items
            .iter()
            .map(|item| convert(item, element, formats))
            .collect::<Option<_>>()
            .map(Value::List),
        (Json::Object(object), DataType::Struct(fields)) => {
            let cell = |field: &Field| {
                let json = object.get(&field.name).unwrap_or(&Json::Null);
                convert(json, &field.ty, formats).unwrap_or(Value::Null)
            };
            Some(Value::List(fields.iter().map(cell).collect()))
        }
        _ => None,
    }
}

pub(super) fn read(scan: &Scan, sink: &mut Sink) -> Result<bool> {
    let options = &scan.table.options;
    let fields: Vec<_> = scan.columns.iter().map(|&index| &scan.table.fields[index]).collect();
    if matches!(fields[..], [only] if only.name == CORRUPT) {
        let message = format!("no line of {} is a whole JSON object", scan.name);
        return Err(Error::analysis(
            "UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN",
            message,
        )
        .help("for a file whose objects span several lines, read it with multiLine=True"));
    }
    let formats = options.time_formats()?;
    let mode = options.mode();
    let mut records = records(whole_lines(scan.bytes, scan.range.clone()), options).peekable();
    while records.peek().is_some() {
        let mut rows = Vec::new();
        for record in records.by_ref().take(BATCH_ROWS) {
            if let Err(line) = record {
                check_broken_line(scan.name, scan.bytes, line)?;
            }
            let cell = |field: &&Field| match &record {
                Ok(object) => {
                    convert(object.get(&field.name).unwrap_or(&Json::Null), &field.ty, &formats)
                }
                Err(text) => {
                    (field.name == CORRUPT).then(|| String::from_utf8_lossy(text).as_ref().into())
                }
            };
            let cells: Vec<_> = fields.iter().map(cell).collect();
            match (mode, record.is_err() || cells.contains(&None)) {
                (ParseMode::FailFast, true) => {
                    return Err(unreadable(scan.name, "a record does not fit the schema"));
                }
                (ParseMode::DropMalformed, true) => {}
                _ => rows.push(cells.into_iter().map(|cell| cell.unwrap_or(Value::Null)).collect()),
            }
        }
        if !sink(Batch::from_rows(fields.iter().map(|field| &field.ty), &rows))? {
            return Ok(false);
        }
    }
    Ok(true)
}
