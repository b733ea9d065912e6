//! Functions on JSON text.

use serde_json::Value as Json;

use super::Nulls::PropagateOrAdd;
use super::Param::{Any, Text};
use super::{Function, RowArgs, STRING, function};
use crate::data::files::{json_of, value_of_json};
use crate::data::{DataType, Value};
use crate::error::{Error, Result};

pub static FUNCTIONS: &[Function] = &[
    function("get_json_object", &[Text, Text], STRING, get_json_object).nulls(PropagateOrAdd),
    function("to_json", &[Any], STRING, |a| {
        Ok(json_of(&a[0], &a.expr.args[0].ty).to_string().into())
    })
    .nulls(PropagateOrAdd),
    // The second argument only carries the type, so its value is never NULL.
    function("parse_json_as", &[Text, Any], |args| args[1].ty.clone(), from_json)
        .nulls(PropagateOrAdd)
        .in_plans_as("from_json({0})"),
];

/// Spark's parser takes more than JSON, so what is not JSON is refused unless it is hopeless.
fn parse(text: &str) -> Result<Option<Json>> {
    match serde_json::from_str(text) {
        Err(_) if text.contains(['\'', 'N', 'I']) || text.contains(':') && text.contains(',') => {
            Err(Error::unsupported(format_args!("`{text}` as JSON"))
                .help("put names and text in double quotes"))
        }
        parsed => Ok(parsed.ok()),
    }
}

fn get_json_object(a: &RowArgs) -> Result<Value> {
    let path = a[1].str();
    let Some(steps) = path.strip_prefix('$').filter(|steps| !steps.contains(['*', '\'', '/', '~']))
    else {
        return Err(Error::unsupported(format_args!("the JSON path `{path}`"))
            .help("write it like $.items[0].name"));
    };
    let pointer = steps.replace(['.', '['], "/").replace(']', "");
    Ok(match parse(a[0].str())?.as_ref().and_then(|json| json.pointer(&pointer)) {
        None | Some(Json::Null) => Value::Null,
        Some(Json::String(text)) => text.as_str().into(),
        Some(other) => other.to_string().into(),
    })
}

/// A struct whose text cannot be read has NULL in every field.
fn from_json(a: &RowArgs) -> Result<Value> {
    let ty = &a.expr.ty;
    let unread = match ty {
        DataType::Struct(fields) if !a[0].str().trim().is_empty() => {
            Value::List(fields.iter().map(|_| Value::Null).collect())
        }
        _ => Value::Null,
    };
    Ok(parse(a[0].str())?.and_then(|json| value_of_json(&json, ty)).unwrap_or(unread))
}
