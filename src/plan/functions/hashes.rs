//! Hashes and digests.

use super::Nulls::{Never, PropagateOrAdd, Unknown};
use super::Param::{Any, Int, Long, Text};
use super::{BOOLEAN, Function, INT, LONG, RowArgs, STRING, function};
use crate::data::{Value, hash};

pub static FUNCTIONS: &[Function] = &[
    function("hash", &[Any], INT, |a| {
        let cells = a.values.iter().zip(&a.expr.args);
        Ok(Value::Int(
            cells.fold(hash::SEED, |seed, (value, arg)| hash::value(value, &arg.ty, seed)).into(),
        ))
    })
    .variadic()
    .nulls(Never)
    .in_plans_as("hash({}, 42)"),
    function("xxhash64", &[Any], LONG, |a| {
        let cells = a.values.iter().zip(&a.expr.args);
        let seed = hash::SEED as u64;
        Ok(Value::Int(
            cells.fold(seed, |seed, (value, arg)| hash::xx64(value, &arg.ty, seed)) as i64
        ))
    })
    .variadic()
    .nulls(Never)
    .in_plans_as("xxhash64({}, 42)"),
    function("crc32", &[Text], LONG, |a| {
        Ok(Value::Int(crc32fast::hash(a[0].str().as_bytes()).into()))
    })
    .in_plans_as("crc32(cast({} as binary))"),
    function("md5", &[Text], STRING, |a| Ok(digest::<md5::Md5>(a)))
        .in_plans_as("md5(cast({} as binary))"),
    function("sha2", &[Text, Int], STRING, |a| {
        Ok(match a[1].int() {
            224 => digest::<sha2::Sha224>(a),
            0 | 256 => digest::<sha2::Sha256>(a),
            384 => digest::<sha2::Sha384>(a),
            512 => digest::<sha2::Sha512>(a),
            _ => Value::Null,
        })
    })
    .nulls(PropagateOrAdd)
    .in_plans_as("sha2(cast({0} as binary), {1})"),
    // A Bloom filter is held as its hashes, in order, so it has no false positives.
    function("might_contain", &[Any, Long], BOOLEAN, |a| {
        Ok(Value::Bool(a[0].list().binary_search(&a[1]).is_ok()))
    })
    .nulls(Unknown),
];

fn digest<D: md5::Digest>(a: &RowArgs) -> Value {
    D::digest(a[0].str()).iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
}
