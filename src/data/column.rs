//! A column of values. Eight Arrow layouts hold all of Spark's types.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Decimal64Array, Decimal128Array, Float64Array, Int64Array,
    LargeListArray, LargeStringArray, StructArray, UInt32Array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType as Layout;
use arrow_select::filter::FilterPredicate;

use super::dictionary::Dictionary;
use super::{ColumnBuilder, DataType, Value};
use crate::error::Result;

/// The values of one column, for some rows. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Column(Storage);

#[derive(Clone, Debug)]
enum Storage {
    Array(ArrayRef),
    Dictionary(Arc<Dictionary>),
}

impl From<ArrayRef> for Column {
    fn from(array: ArrayRef) -> Self {
        Self(Storage::Array(array))
    }
}

impl From<Dictionary> for Column {
    fn from(dictionary: Dictionary) -> Self {
        Self(Storage::Dictionary(Arc::new(dictionary)))
    }
}

/// A column as the Arrow array that holds it.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Bool(&'a BooleanArray),
    Int(&'a Int64Array),
    Float(&'a Float64Array),
    /// A decimal of up to 18 digits.
    ShortDecimal(&'a Decimal64Array),
    Decimal(&'a Decimal128Array),
    Str(&'a LargeStringArray),
    List(&'a LargeListArray),
    Struct(&'a StructArray),
}

impl Column {
    pub fn new(array: impl Array + 'static) -> Self {
        Self(Storage::Array(Arc::new(array)))
    }

    pub fn from_values<'a>(ty: &DataType, values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut builder = ColumnBuilder::new(ty);
        for value in values {
            builder.push(value);
        }
        builder.finish()
    }

    pub fn repeat(value: &Value, ty: &DataType, len: usize) -> Self {
        match value {
            Value::Int(value) => Self::ints(vec![*value; len]),
            Value::Float(value) => Self::new(Float64Array::from(vec![*value; len])),
            Value::Decimal(digits) => Self::decimals(ty, std::iter::repeat_n(*digits, len), None),
            _ => Self::from_values(ty, std::iter::repeat_n(value, len)),
        }
    }

    pub fn ints(values: Vec<i64>) -> Self {
        Self::new(Int64Array::from(values))
    }

    /// A column of the decimal type `ty`, from each row's digits.
    pub fn decimals(
        ty: &DataType,
        digits: impl Iterator<Item = i128>,
        nulls: Option<NullBuffer>,
    ) -> Self {
        if ty.is_short_decimal() {
            let digits: Vec<_> = digits.map(|digits| digits as i64).collect();
            Self::new(Decimal64Array::new(digits.into(), nulls))
        } else {
            Self::new(Decimal128Array::new(digits.collect::<Vec<_>>().into(), nulls))
        }
    }

    /// A column of text, from each row's place in a list of words.
    pub(super) fn of_words(words: &LargeStringArray, codes: &UInt32Array) -> Result<Self> {
        match Dictionary::new(words, codes) {
            Some(dictionary) => Ok(dictionary.into()),
            None => Self::new(words.clone()).take(codes),
        }
    }

    /// A column of structs. `nulls` says which structs are NULL as a whole.
    pub fn of_fields(fields: Vec<Self>, nulls: Option<NullBuffer>, len: usize) -> Self {
        if fields.is_empty() {
            return Self::new(StructArray::new_empty_fields(len, nulls));
        }
        let layout =
            |field: &Self| arrow_schema::Field::new("", field.array().data_type().clone(), true);
        let layouts = fields.iter().map(layout).collect();
        Self::new(StructArray::new(
            layouts,
            fields.into_iter().map(|field| field.array().clone()).collect(),
            nulls,
        ))
    }

    /// One field of a column of structs, or of arrays of structs.
    pub fn field(&self, place: usize) -> Result<Self> {
        if let View::List(lists) = self.view() {
            let items = Self::from(lists.values().clone()).field(place)?;
            return Ok(Self::of_lists(lists.offsets().clone(), items, self.nulls().cloned()));
        }
        let field = self.array().as_struct().column(place);
        let Some(present) = self.nulls() else { return Ok(Self::from(field.clone())) };
        let absent = BooleanArray::from(!present.inner());
        Ok(Self::from(arrow_select::nullif::nullif(field, &absent)?))
    }

    pub(super) fn of_lists(
        offsets: OffsetBuffer<i64>,
        items: Self,
        nulls: Option<NullBuffer>,
    ) -> Self {
        let layout = arrow_schema::Field::new_list_field(items.array().data_type().clone(), true);
        Self::new(LargeListArray::new(Arc::new(layout), offsets, items.array().clone(), nulls))
    }

    pub(super) fn array(&self) -> &ArrayRef {
        match &self.0 {
            Storage::Array(array) => array,
            Storage::Dictionary(dictionary) => dictionary.spelt_out(),
        }
    }

    /// The words and codes of text that is held so. Unlike `view`, this does not spell it out.
    pub fn dictionary(&self) -> Option<&Dictionary> {
        match &self.0 {
            Storage::Array(_) => None,
            Storage::Dictionary(dictionary) => Some(dictionary),
        }
    }

    /// The array that has an entry for each row: the values, or their codes.
    fn entries(&self) -> &dyn Array {
        match &self.0 {
            Storage::Array(array) => array.as_ref(),
            Storage::Dictionary(dictionary) => &dictionary.codes,
        }
    }

    /// A column of other rows, from an array that was picked out of `entries`.
    fn with_entries(&self, entries: ArrayRef) -> Self {
        match &self.0 {
            Storage::Array(_) => entries.into(),
            Storage::Dictionary(dictionary) => {
                dictionary.with_codes(entries.as_primitive().clone()).into()
            }
        }
    }

    pub fn view(&self) -> View<'_> {
        let array = self.array();
        match array.data_type() {
            Layout::Boolean => View::Bool(array.as_boolean()),
            Layout::Float64 => View::Float(array.as_primitive()),
            Layout::Decimal64(..) => View::ShortDecimal(array.as_primitive()),
            Layout::Decimal128(..) => View::Decimal(array.as_primitive()),
            Layout::LargeUtf8 => View::Str(array.as_string()),
            Layout::LargeList(_) => View::List(array.as_list()),
            Layout::Struct(_) => View::Struct(array.as_struct()),
            _ => View::Int(array.as_primitive()),
        }
    }

    /// For a column that analysis has found to be boolean.
    pub fn booleans(&self) -> &BooleanArray {
        self.array().as_boolean()
    }

    /// The least and the most of a column of whole numbers. Missing if all are NULL.
    pub fn int_range(&self) -> Option<(i64, i64)> {
        let View::Int(ints) = self.view() else { return None };
        let nothing = (i64::MAX, i64::MIN);
        let widen = |(least, most): (i64, i64), int: i64| (least.min(int), most.max(int));
        let (least, most) = match self.nulls() {
            None => ints.values().iter().copied().fold(nothing, widen),
            Some(_) => ints.iter().flatten().fold(nothing, widen),
        };
        (least <= most).then_some((least, most))
    }

    pub fn len(&self) -> usize {
        self.entries().len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    pub fn nulls(&self) -> Option<&NullBuffer> {
        self.entries().nulls().filter(|nulls| nulls.null_count() > 0)
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.entries().is_null(row)
    }

    pub fn get(&self, row: usize) -> Value {
        if self.is_null(row) {
            return Value::Null;
        }
        if let Some(dictionary) = self.dictionary() {
            return dictionary.word_at(row).into();
        }
        match self.view() {
            View::Bool(array) => Value::Bool(array.value(row)),
            View::Int(array) => Value::Int(array.value(row)),
            View::Float(array) => Value::Float(array.value(row)),
            View::ShortDecimal(array) => Value::Decimal(array.value(row).into()),
            View::Decimal(array) => Value::Decimal(array.value(row)),
            View::Str(array) => array.value(row).into(),
            View::List(array) => Value::List(Self::from(array.value(row)).values().collect()),
            View::Struct(array) => Value::List(
                array.columns().iter().map(|field| Self::from(field.clone()).get(row)).collect(),
            ),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        (0..self.len()).map(|row| self.get(row))
    }

    /// A NULL index gives a NULL.
    pub fn take(&self, rows: &UInt32Array) -> Result<Self> {
        if self.is_empty() {
            return Ok(Self::from(arrow_array::new_null_array(
                self.array().data_type(),
                rows.len(),
            )));
        }
        if rows.null_count() > 0 {
            return Ok(arrow_select::take::take(self.array(), rows, None)?.into());
        }
        Ok(self.with_entries(arrow_select::take::take(self.entries(), rows, None)?))
    }

    pub(super) fn filter(&self, kept: &FilterPredicate) -> Result<Self> {
        Ok(self.with_entries(kept.filter(self.entries())?))
    }

    pub fn slice(&self, start: usize, len: usize) -> Self {
        self.with_entries(self.entries().slice(start, len))
    }

    pub fn concat<'a>(parts: impl Iterator<Item = &'a Self>) -> Result<Self> {
        let parts: Vec<&dyn Array> = parts.map(|part| part.array().as_ref()).collect();
        Ok(Self::from(arrow_select::concat::concat(&parts)?))
    }

    /// This column where `mask` is true, and `other` elsewhere.
    pub fn or_else(&self, mask: &BooleanArray, other: &Self) -> Result<Self> {
        Ok(Self::from(arrow_select::zip::zip(mask, self.array(), other.array())?))
    }

    pub fn memory(&self) -> usize {
        if let Some(dictionary) = self.dictionary() {
            return dictionary.memory(self.len());
        }
        match self.view() {
            View::Str(array) => {
                (array.offsets()[array.len()] - array.offsets()[0]) as usize + 8 * array.len()
            }
            View::List(array) => {
                let first = array.offsets()[0] as usize;
                let end = array.offsets()[array.len()] as usize;
                2 * Self::from(array.values().slice(first, end - first)).memory() + 8 * array.len()
            }
            View::Decimal(array) => 16 * array.len(),
            View::Struct(array) => {
                array.columns().iter().map(|field| Self::from(field.clone()).memory()).sum()
            }
            View::Bool(_) | View::Int(_) | View::Float(_) | View::ShortDecimal(_) => 8 * self.len(),
        }
    }

    /// The memory that `take` would need.
    pub fn memory_of(&self, rows: &UInt32Array) -> usize {
        if let Some(dictionary) = self.dictionary() {
            return dictionary.memory(rows.len());
        }
        let picked = rows.iter().flatten().map(|row| row as usize);
        match self.view() {
            View::Str(array) => {
                picked.map(|row| array.value_length(row) as usize).sum::<usize>() + 8 * rows.len()
            }
            View::List(_) => picked.map(|row| self.slice(row, 1).memory()).sum(),
            View::Struct(array) => {
                array.columns().iter().map(|field| Self::from(field.clone()).memory_of(rows)).sum()
            }
            View::Bool(_)
            | View::Int(_)
            | View::Float(_)
            | View::ShortDecimal(_)
            | View::Decimal(_) => 16 * rows.len(),
        }
    }
}
