//! The names that functions go by.

use crate::error::{Error, closest};
use crate::plan::expr::WindowFunction;
use crate::plan::functions::{AggregateFunction, Function};

/// Functions that are in no table, but are built in `built_in`. The DataFrame API offers only those listed here.
pub(super) const DERIVED: &[&str] = &[
    "array_append",
    "array_prepend",
    "date_part",
    "nullifzero",
    "zeroifnull",
    "pi",
    "between",
    "from_json",
    "bool_and",
    "bool_or",
    "current_date",
    "current_timestamp",
    "grouping",
    "grouping_id",
    "inline",
    "median",
    "named_struct",
    "now",
    "stack",
    "struct",
    "coalesce",
    "count_if",
    "equal_null",
    "explode",
    "explode_outer",
    "if",
    "ifnull",
    "ilike",
    "isnotnull",
    "isnull",
    "left",
    "monotonically_increasing_id",
    "nullif",
    "nvl",
    "nvl2",
    "posexplode",
    "posexplode_outer",
    "pmod",
    "rand",
    "right",
    "spark_partition_id",
    "to_date",
    "to_timestamp",
    "try_divide",
    "mod",
];

/// The name that an alternative spelling stands for.
pub(super) fn canonical(name: &str) -> &str {
    match name {
        "mean" => "avg",
        "pow" => "power",
        "ceiling" => "ceil",
        "log" => "ln",
        "random" => "rand",
        "ucase" => "upper",
        "lcase" => "lower",
        "len" | "char_length" | "character_length" => "length",
        "array_agg" => "collect_list",
        "first_value" | "any_value" => "first",
        "last_value" => "last",
        "cardinality" | "array_size" => "size",
        "dateadd" => "date_add",
        "sign" => "signum",
        "every" => "bool_and",
        "some" | "any" => "bool_or",
        "approx_percentile" => "percentile_approx",
        "std" => "stddev",
        "char" => "chr",
        "datepart" => "date_part",
        "regexp_like" | "regexp" => "rlike",
        "to_unix_timestamp" => "unix_timestamp",
        other => other,
    }
}

pub(super) fn aggregate_function(name: &str) -> Option<AggregateFunction> {
    AggregateFunction::ALL.into_iter().find(|function| function.name() == canonical(name))
}

pub(in crate::plan::analysis) fn is_aggregate(name: &str) -> bool {
    aggregate_function(name).is_some()
        || ["count_if", "median", "bool_and", "bool_or"].contains(&canonical(name))
}

pub(in crate::plan::analysis) fn scalar_function(name: &str) -> Option<&'static Function> {
    Function::named(canonical(name))
}

pub fn is_function(name: &str) -> bool {
    DERIVED.contains(&canonical(name))
        || is_aggregate(name)
        || scalar_function(name).is_some()
        || WindowFunction::named(name).is_some()
}

pub(super) fn unknown(name: &str) -> Error {
    let aggregates = AggregateFunction::ALL.map(AggregateFunction::name);
    let known = Function::all()
        .map(|function| function.name)
        .chain(aggregates)
        .chain(DERIVED.iter().copied());
    let refusal = Error::unsupported(format_args!("the function `{name}`"));
    match closest(name, known) {
        Some(near) => refusal.help(format!("did you mean `{near}`?")),
        None => refusal,
    }
}
