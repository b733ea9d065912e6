//! Builds a column from `Value`s.

use arrow_array::builder::{
    BooleanBuilder, Decimal64Builder, Decimal128Builder, Float64Builder, Int64Builder,
    LargeStringBuilder,
};
use arrow_buffer::OffsetBuffer;

use super::{Column, DataType, Value};

/// A column that is being filled a value at a time.
pub enum ColumnBuilder {
    Bool(BooleanBuilder),
    Int(Int64Builder),
    Float(Float64Builder),
    ShortDecimal(Decimal64Builder),
    Decimal(Decimal128Builder),
    Str(LargeStringBuilder),
    List { elements: Box<ColumnBuilder>, lengths: Vec<Option<usize>> },
    Struct { fields: Vec<ColumnBuilder>, present: Vec<bool> },
}

impl ColumnBuilder {
    pub fn new(ty: &DataType) -> Self {
        match ty {
            DataType::Boolean => Self::Bool(BooleanBuilder::with_capacity(0)),
            DataType::Float | DataType::Double => Self::Float(Float64Builder::with_capacity(0)),
            DataType::Decimal(..) if ty.is_short_decimal() => {
                Self::ShortDecimal(Decimal64Builder::with_capacity(0))
            }
            DataType::Decimal(..) => Self::Decimal(Decimal128Builder::with_capacity(0)),
            DataType::String => Self::Str(LargeStringBuilder::with_capacity(0, 0)),
            DataType::Array(element, _) => {
                Self::List { elements: Box::new(Self::new(element)), lengths: Vec::new() }
            }
            DataType::Struct(fields) => Self::Struct {
                fields: fields.iter().map(|field| Self::new(&field.ty)).collect(),
                present: Vec::new(),
            },
            DataType::Byte
            | DataType::Short
            | DataType::Int
            | DataType::Long
            | DataType::Date
            | DataType::Timestamp
            | DataType::Interval(_)
            | DataType::Null
            | DataType::Unsupported { .. } => Self::Int(Int64Builder::with_capacity(0)),
        }
    }

    pub fn push(&mut self, value: &Value) {
        match (self, value) {
            (Self::Bool(builder), Value::Bool(value)) => builder.append_value(*value),
            (Self::Int(builder), Value::Int(value)) => builder.append_value(*value),
            (Self::Float(builder), Value::Float(value)) => builder.append_value(*value),
            (Self::ShortDecimal(builder), Value::Decimal(value)) => {
                builder.append_value(*value as i64);
            }
            (Self::Decimal(builder), Value::Decimal(value)) => builder.append_value(*value),
            (Self::Str(builder), Value::Str(value)) => builder.append_value(value),
            (Self::List { elements, lengths }, Value::List(items)) => {
                for item in items.iter() {
                    elements.push(item);
                }
                lengths.push(Some(items.len()));
            }
            (Self::Struct { fields, present }, _) => {
                for (place, field) in fields.iter_mut().enumerate() {
                    field.push(value.list().get(place).unwrap_or(&Value::Null));
                }
                present.push(!value.is_null());
            }
            (Self::Bool(builder), _) => builder.append_null(),
            (Self::Int(builder), _) => builder.append_null(),
            (Self::Float(builder), _) => builder.append_null(),
            (Self::ShortDecimal(builder), _) => builder.append_null(),
            (Self::Decimal(builder), _) => builder.append_null(),
            (Self::Str(builder), _) => builder.append_null(),
            (Self::List { lengths, .. }, _) => lengths.push(None),
        }
    }

    pub fn finish(self) -> Column {
        match self {
            Self::Bool(mut builder) => Column::new(builder.finish()),
            Self::Int(mut builder) => Column::new(builder.finish()),
            Self::Float(mut builder) => Column::new(builder.finish()),
            Self::ShortDecimal(mut builder) => Column::new(builder.finish()),
            Self::Decimal(mut builder) => Column::new(builder.finish()),
            Self::Str(builder) => {
                // A copy has no spare room, which would be held and not charged.
                Column::new(builder.finish_cloned())
            }
            Self::List { elements, lengths } => {
                let offsets =
                    OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
                let nulls = lengths.iter().map(Option::is_some).collect();
                Column::of_lists(offsets, elements.finish(), Some(nulls))
            }
            Self::Struct { fields, present } => {
                let len = present.len();
                Column::of_fields(
                    fields.into_iter().map(Self::finish).collect(),
                    Some(present.into()),
                    len,
                )
            }
        }
    }
}
