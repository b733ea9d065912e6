//! Spark's Murmur3, which decides where a row goes. Stock Murmur3 differs from it on a string's
//! last bytes.

use super::{Column, DataType, Value, View};

pub const SEED: i32 = 42;

pub(super) fn mix(hash: u32, block: u32) -> u32 {
    (hash ^ scramble(block)).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

fn scramble(block: u32) -> u32 {
    block.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593)
}

fn finish(hash: u32, length: usize) -> i32 {
    let hash = hash ^ length as u32;
    let hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    (hash ^ (hash >> 16)) as i32
}

fn int(value: i32, seed: i32) -> i32 {
    finish(mix(seed as u32, value as u32), 4)
}

fn long(value: i64, seed: i32) -> i32 {
    finish(mix(mix(seed as u32, value as u32), (value >> 32) as u32), 8)
}

pub fn bytes(bytes: &[u8], seed: i32) -> i32 {
    let (words, tail) = bytes.as_chunks::<4>();
    let blocks = words
        .iter()
        .map(|word| u32::from_le_bytes(*word))
        .chain(tail.iter().map(|&byte| byte as i8 as u32));
    finish(blocks.fold(seed as u32, mix), bytes.len())
}

pub fn value(value: &Value, ty: &DataType, seed: i32) -> i32 {
    match value {
        Value::Null => seed,
        Value::Bool(value) => int(i32::from(*value), seed),
        Value::Int(value) if ty.default_size() <= 4 => int(*value as i32, seed),
        Value::Int(value) => long(*value, seed),
        Value::Float(value) if *ty == DataType::Float => {
            int((Value::normalize_float(*value) as f32).to_bits() as i32, seed)
        }
        Value::Float(value) => long(Value::normalize_float(*value).to_bits() as i64, seed),
        Value::Decimal(digits) if ty.is_short_decimal() => long(*digits as i64, seed),
        Value::Decimal(digits) => {
            bytes(&num_bigint::BigInt::from(*digits).to_signed_bytes_be(), seed)
        }
        Value::Str(text) => bytes(text.as_bytes(), seed),
        Value::List(items) => items
            .iter()
            .enumerate()
            .fold(seed, |seed, (place, item)| self::value(item, ty.part(place), seed)),
    }
}

/// Spark's `xxhash64`, which Bloom filters and `approx_count_distinct` use.
pub fn xx64(value: &Value, ty: &DataType, seed: u64) -> u64 {
    let of = |bytes: &[u8]| twox_hash::XxHash64::oneshot(seed, bytes);
    match value {
        Value::Null => seed,
        Value::Bool(value) => of(&i32::from(*value).to_le_bytes()),
        Value::Int(value) if ty.default_size() <= 4 => of(&(*value as i32).to_le_bytes()),
        Value::Int(value) => of(&value.to_le_bytes()),
        Value::Float(value) if *ty == DataType::Float => {
            of(&(Value::normalize_float(*value) as f32).to_le_bytes())
        }
        Value::Float(value) => of(&Value::normalize_float(*value).to_le_bytes()),
        Value::Decimal(digits) if ty.is_short_decimal() => of(&(*digits as i64).to_le_bytes()),
        Value::Decimal(digits) => of(&num_bigint::BigInt::from(*digits).to_signed_bytes_be()),
        Value::Str(text) => of(text.as_bytes()),
        Value::List(items) => items
            .iter()
            .enumerate()
            .fold(seed, |seed, (place, item)| xx64(item, ty.part(place), seed)),
    }
}

fn add_column(hashes: &mut [i32], column: &Column, ty: &DataType) {
    let has_nulls = column.nulls().is_some();
    match column.view() {
        View::Int(ints) if !has_nulls && ty.default_size() == 8 => {
            for (hash, &key) in hashes.iter_mut().zip(ints.values()) {
                *hash = long(key, *hash);
            }
        }
        View::Int(ints) if !has_nulls => {
            for (hash, &key) in hashes.iter_mut().zip(ints.values()) {
                *hash = int(key as i32, *hash);
            }
        }
        View::Str(texts) => {
            for (hash, text) in hashes.iter_mut().zip(texts) {
                *hash = text.map_or(*hash, |text| bytes(text.as_bytes(), *hash));
            }
        }
        View::Struct(structs) if !has_nulls => {
            for (values, field) in structs.columns().iter().zip(ty.fields()) {
                add_column(hashes, &values.clone().into(), &field.ty);
            }
        }
        _ => {
            for (row, hash) in hashes.iter_mut().enumerate() {
                *hash = value(&column.get(row), ty, *hash);
            }
        }
    }
}

/// Each row's hash over several columns: one column's hash seeds the next.
pub fn rows<'a>(
    columns: impl IntoIterator<Item = (&'a Column, &'a DataType)>,
    len: usize,
) -> Vec<i32> {
    let mut hashes = vec![SEED; len];
    for (column, ty) in columns {
        add_column(&mut hashes, column, ty);
    }
    hashes
}

/// Spark's `pmod`: the remainder, moved up when it is negative.
pub fn partition(hash: i32, partitions: usize) -> usize {
    hash.rem_euclid(partitions as i32) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_equal_those_recorded_on_spark() {
        assert_eq!(value(&Value::Int(101), &DataType::Int, SEED), -818_933_188);
        assert_eq!(value(&Value::Int(101), &DataType::Long, SEED), 891_837_909);
        assert_eq!(value(&"Alice".into(), &DataType::String, SEED), -1_597_477_876);
        assert_eq!(value(&"é".into(), &DataType::String, SEED), 2_119_106_806);
        assert_eq!(partition(-818_933_188, 200), 12);
    }
}
