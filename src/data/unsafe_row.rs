//! Spark's binary row layout, `UnsafeRow`. Its length is what a shuffle reports as "data size".

use super::{Batch, Column, DataType, Value, View, hash};

/// What a decimal of more than 18 digits takes beyond its slot, even if it is NULL.
const LARGE_DECIMAL_BYTES: usize = 16;

fn header(fields: usize) -> usize {
    8 * fields.div_ceil(64)
}

/// Text and arrays take a whole number of 8-byte words.
fn padded(length: usize) -> usize {
    (length + 7) & !7
}

/// The size of a row that has no text and no array.
pub fn fixed_size(fields: usize) -> u64 {
    (header(fields) + 8 * fields) as u64
}

/// An array's length, its NULL bits and a slot for each item.
fn array_size(items: usize, element: &DataType) -> usize {
    let slot = if element.is_nested() { 8 } else { element.default_size().min(8) };
    8 + header(items) + padded(items * slot as usize)
}

/// The bytes that a value takes beyond its 8-byte slot.
fn variable_size(value: &Value, ty: &DataType) -> usize {
    match (value, ty) {
        (_, DataType::Decimal(19.., _)) => LARGE_DECIMAL_BYTES,
        (Value::Str(text), _) => padded(text.len()),
        (Value::List(items), DataType::Struct(fields)) => {
            let tails =
                items.iter().zip(fields.iter()).map(|(item, field)| variable_size(item, &field.ty));
            fixed_size(items.len()) as usize + tails.sum::<usize>()
        }
        (Value::List(items), _) => {
            let tails: usize = items.iter().map(|item| variable_size(item, ty.element())).sum();
            array_size(items.len(), ty.element()) + tails
        }
        _ => 0,
    }
}

/// Calls `add` with each row and its `variable_size`, unless that is 0 for the whole column.
fn each_variable_size(column: &Column, ty: &DataType, mut add: impl FnMut(usize, usize)) {
    match column.view() {
        View::Str(texts) if column.nulls().is_none() => {
            for (row, length) in texts.offsets().lengths().enumerate() {
                add(row, padded(length));
            }
        }
        View::Str(texts) => {
            for (row, text) in texts.iter().enumerate() {
                add(row, padded(text.map_or(0, str::len)));
            }
        }
        View::Decimal(_) => {
            for row in 0..column.len() {
                add(row, LARGE_DECIMAL_BYTES);
            }
        }
        View::Struct(structs) if column.nulls().is_none() => {
            let fields = structs.columns().iter().map(|field| field.clone().into()).collect();
            let types: Vec<_> = ty.fields().iter().map(|field| field.ty.clone()).collect();
            for (row, size) in
                sizes(&Batch::new(fields, column.len()), &types).into_iter().enumerate()
            {
                add(row, size as usize);
            }
        }
        View::List(lists) if ty.element().is_integral() || ty.element().is_floating() => {
            for (row, items) in lists.offsets().lengths().enumerate() {
                add(row, if column.is_null(row) { 0 } else { array_size(items, ty.element()) });
            }
        }
        View::List(_) | View::Struct(_) => {
            for (row, value) in column.values().enumerate() {
                add(row, variable_size(&value, ty));
            }
        }
        View::Bool(_) | View::Int(_) | View::Float(_) | View::ShortDecimal(_) => {}
    }
}

/// The size of each row in bytes.
pub fn sizes(batch: &Batch, types: &[DataType]) -> Vec<u32> {
    let mut sizes = vec![fixed_size(types.len()) as u32; batch.len];
    for (column, ty) in batch.columns.iter().zip(types) {
        each_variable_size(column, ty, |row, size| sizes[row] += size as u32);
    }
    sizes
}

/// The sum of `sizes`, without a pass over the rows where all are one size.
pub fn total_size<'a>(batch: &Batch, types: impl IntoIterator<Item = &'a DataType>) -> u64 {
    let mut variable = 0;
    for (column, ty) in batch.columns.iter().zip(types) {
        match column.dictionary() {
            Some(dictionary) => variable += dictionary.total(padded),
            None => each_variable_size(column, ty, |_, size| variable += size),
        }
    }
    fixed_size(batch.columns.len()) * batch.len as u64 + variable as u64
}

/// The hash of a row's bytes, by which Spark orders rows for a round-robin, and places keys in a
/// hash table.
pub fn hash_code(row: &[Value], types: &[DataType]) -> i32 {
    hash::bytes(&encode(row, types), hash::SEED)
}

pub fn encode(row: &[Value], types: &[DataType]) -> Vec<u8> {
    let fixed = header(row.len()) + 8 * row.len();
    let mut bytes = vec![0u8; fixed];
    for (index, (value, ty)) in row.iter().zip(types).enumerate() {
        let slot = match value {
            Value::Null => {
                bytes[index / 8] |= 1 << (index % 8);
                0
            }
            Value::Bool(value) => u64::from(*value),
            Value::Int(value) => *value as u64 & (u64::MAX >> (64 - 8 * ty.default_size())),
            Value::Float(value) if *ty == DataType::Float => (*value as f32).to_bits().into(),
            Value::Float(value) => value.to_bits(),
            Value::Decimal(digits) => *digits as u64,
            Value::Str(_) | Value::List(_) => {
                let start = bytes.len();
                let text = value.text(ty);
                bytes.extend(text.as_bytes());
                bytes.resize(bytes.len().next_multiple_of(8), 0);
                (start as u64) << 32 | text.len() as u64
            }
        };
        bytes[header(row.len()) + 8 * index..][..8].copy_from_slice(&slot.to_le_bytes());
    }
    bytes
}
