//! Functions on dates and timestamps.

use chrono::{Datelike, Months, NaiveDate, Timelike};

use super::Nulls::PropagateOrAdd;
use super::Param::{Any, Date, Int, Long, Text, Timestamp};
use super::{
    DATE, DOUBLE, Fallback, Function, INT, LONG, Operands, RowArgs, STRING, TIMESTAMP, function,
    kernel,
};
use crate::data::time::{self, MICROS_PER_DAY, Pattern};
use crate::data::{Column, DataType, IntervalUnit, Value, decimal};
use crate::error::{Error, Result};

const DEFAULT_PATTERN: &[Fallback] = &[Fallback::Text("yyyy-MM-dd HH:mm:ss")];

pub static FUNCTIONS: &[Function] = &[
    kernel("year", &[Date], INT, |call| of_date(call, |date| date.year())),
    kernel("quarter", &[Date], INT, |call| of_date(call, |date| date.month0() / 3 + 1)),
    kernel("month", &[Date], INT, |call| of_date(call, |date| date.month())),
    kernel("day", &[Date], INT, |call| of_date(call, |date| date.day())),
    kernel("dayofmonth", &[Date], INT, |call| of_date(call, |date| date.day())),
    kernel("dayofweek", &[Date], INT, |call| {
        of_date(call, |date| date.weekday().number_from_sunday())
    }),
    kernel("weekday", &[Date], INT, |call| {
        of_date(call, |date| date.weekday().num_days_from_monday())
    }),
    kernel("dayofyear", &[Date], INT, |call| of_date(call, |date| date.ordinal())),
    kernel("weekofyear", &[Date], INT, |call| of_date(call, |date| date.iso_week().week())),
    function("next_day", &[Date, Text], DATE, |a| {
        let wanted: chrono::Weekday = a[1]
            .str()
            .parse()
            .map_err(|_| Error::unsupported(format_args!("the day `{}`", a[1].str())))?;
        int(a[0].int() + 1 + i64::from(wanted.days_since(date(a).weekday().succ())))
    })
    .nulls(PropagateOrAdd)
    .in_plans_as("next_day({}, true)"),
    function("timestamp_seconds", &[Long], TIMESTAMP, |a| {
        int(a[0].int().saturating_mul(1_000_000))
    }),
    function("hour", &[Timestamp], INT, |a| int(time::datetime(a[0].int()).hour()))
        .in_plans_as("hour({}, Some(UTC))"),
    function("minute", &[Timestamp], INT, |a| int(time::datetime(a[0].int()).minute()))
        .in_plans_as("minute({}, Some(UTC))"),
    function("second", &[Timestamp], INT, |a| int(time::datetime(a[0].int()).second()))
        .in_plans_as("second({}, Some(UTC))"),
    function("date_add", &[Date, Int], DATE, |a| int(a[0].int() + a[1].int())),
    function("date_sub", &[Date, Int], DATE, |a| int(a[0].int() - a[1].int())),
    function("datediff", &[Date, Date], INT, |a| int(a[0].int() - a[1].int())),
    function("date_diff", &[Date, Date], INT, |a| int(a[0].int() - a[1].int())),
    function("add_months", &[Date, Int], DATE, |a| Ok(days(add_months(date(a), a[1].int())))),
    function("last_day", &[Date], DATE, |a| {
        Ok(days(date(a).with_day(date(a).num_days_in_month().into())))
    }),
    function("months_between", &[Timestamp, Timestamp], DOUBLE, months_between)
        .everywhere_as("months_between({}, true)")
        .in_plans_as("months_between({}, true, Some(UTC))"),
    function("make_date", &[Int, Int, Int], DATE, |a| {
        let date = NaiveDate::from_ymd_opt(a[0].int() as i32, a[1].int() as u32, a[2].int() as u32);
        let invalid = || {
            Error::spark(
                "DateTimeException",
                "DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION",
                "there is no such date",
            )
        };
        int(time::days(date.ok_or_else(invalid)?))
    })
    .in_plans_as("make_date({}, true)"),
    function("trunc", &[Date, Text], DATE, |a| Ok(days(start_of(date(a), a[1].str()))))
        .nulls(PropagateOrAdd),
    function("date_trunc", &[Text, Timestamp], TIMESTAMP, date_trunc)
        .nulls(PropagateOrAdd)
        .in_plans_as("date_trunc({}, Some(UTC))"),
    function("date_format", &[Timestamp, Text], STRING, |a| {
        Ok(Pattern::new(a[1].str())?.format(a[0].int()).into())
    })
    .in_plans_as("date_format({}, Some(UTC))"),
    function("from_unixtime", &[Long, Text], STRING, |a| {
        Ok(Pattern::new(a[1].str())?.format(a[0].int().saturating_mul(1_000_000)).into())
    })
    .defaults(DEFAULT_PATTERN)
    .nulls(PropagateOrAdd)
    .in_plans_as("from_unixtime({}, Some(UTC))"),
    function("unix_timestamp", &[Any, Text], LONG, |a| int(parse(a)?.div_euclid(1_000_000)))
        .defaults(DEFAULT_PATTERN)
        .in_plans_as("unix_timestamp({}, Some(UTC), true)"),
    // The rest are what analysis turns `to_date`, `to_timestamp` and `+ INTERVAL` into.
    function("parse_date", &[Any, Text], TIMESTAMP, |a| int(parse(a)?))
        .in_plans_as("gettimestamp({}, TimestampType, try_to_date, Some(UTC), true)"),
    function("parse_timestamp", &[Any, Text], TIMESTAMP, |a| int(parse(a)?))
        .in_plans_as("gettimestamp({}, TimestampType, try_to_timestamp, Some(UTC), true)"),
    function("dayname", &[Date], STRING, |a| {
        Ok(time::date(a[0].int()).format("%a").to_string().into())
    }),
    function("monthname", &[Date], STRING, |a| {
        Ok(time::date(a[0].int()).format("%b").to_string().into())
    }),
    function("unix_date", &[Date], INT, |a| int(a[0].int())),
    function("unix_millis", &[Timestamp], LONG, |a| int(a[0].int().div_euclid(1000))),
    function("unix_micros", &[Timestamp], LONG, |a| int(a[0].int())),
    function("add_interval", &[Any, Any], |args| args[0].ty.clone(), add_interval)
        .everywhere_as("{0} + {1}"),
    function(
        "days_between",
        &[Date, Date],
        |_| DataType::Interval(IntervalUnit::Day),
        |a| int((a[0].int() - a[1].int()).saturating_mul(MICROS_PER_DAY)),
    )
    .everywhere_as("({0} - {1})"),
];

fn int(value: impl Into<i64>) -> Result<Value> {
    Ok(Value::Int(value.into()))
}

fn of_date<T: Into<i64>>(call: &Operands, part: impl Fn(NaiveDate) -> T) -> Result<Column> {
    let days = call.int(0);
    call.ints(|row| part(time::date(days.at(row))).into())
}

fn date(a: &RowArgs) -> NaiveDate {
    time::date(a[0].int())
}

fn days(date: Option<NaiveDate>) -> Value {
    date.map_or(Value::Null, |date| Value::Int(time::days(date)))
}

pub(super) fn add_months(date: NaiveDate, months: i64) -> Option<NaiveDate> {
    let distance = Months::new(months.unsigned_abs().try_into().ok()?);
    if months < 0 { date.checked_sub_months(distance) } else { date.checked_add_months(distance) }
}

fn add_interval(a: &RowArgs) -> Result<Value> {
    let per_day = if a.expr.ty == DataType::Date { 1 } else { MICROS_PER_DAY };
    if !matches!(a.expr.args[1].ty, DataType::Interval(unit) if unit.counts_months()) {
        return int(a[0].int().saturating_add(a[1].int()));
    }
    let moved = add_months(time::date(a[0].int().div_euclid(per_day)), a[1].int());
    Ok(moved.map_or(Value::Null, |date| {
        Value::Int(time::days(date) * per_day + a[0].int().rem_euclid(per_day))
    }))
}

fn months_between(a: &RowArgs) -> Result<Value> {
    let end = time::datetime(a[0].int());
    let start = time::datetime(a[1].int());
    let months =
        f64::from((end.year() - start.year()) * 12 + end.month() as i32 - start.month() as i32);
    let is_last = |date: NaiveDate| date.day() == u32::from(date.num_days_in_month());
    if end.day() == start.day() || is_last(end.date()) && is_last(start.date()) {
        return Ok(Value::Float(months));
    }
    let seconds =
        |at: chrono::NaiveDateTime| f64::from(at.day() * 86_400 + at.num_seconds_from_midnight());
    Ok(Value::Float(decimal::round_float(
        months + (seconds(end) - seconds(start)) / (31.0 * 86_400.0),
        8,
    )))
}

fn start_of(date: NaiveDate, unit: &str) -> Option<NaiveDate> {
    match unit.to_lowercase().as_str() {
        "year" | "yyyy" | "yy" => date.with_ordinal(1),
        "quarter" => date.with_day(1)?.with_month0(date.month0() / 3 * 3),
        "month" | "mm" | "mon" => date.with_day(1),
        "week" => date.week(chrono::Weekday::Mon).checked_first_day(),
        _ => None,
    }
}

fn date_trunc(a: &RowArgs) -> Result<Value> {
    let name = a[0].str().to_lowercase().replace("dd", "day");
    let micros = a[1].int();
    if let Some(unit) =
        IntervalUnit::ALL.iter().find(|unit| unit.name() == name && !unit.counts_months())
    {
        return int(micros - micros.rem_euclid(unit.length()));
    }
    Ok(start_of(time::datetime(micros).date(), &name)
        .map_or(Value::Null, |date| Value::Int(time::micros(date.into()))))
}

fn parse(a: &RowArgs) -> Result<i64> {
    let Value::Str(text) = &a[0] else {
        return Ok(crate::data::cast::value(&a[0], &a.expr.args[0].ty, &DataType::Timestamp)?.int());
    };
    Pattern::new(a[1].str())?.parse(text).ok_or_else(|| {
        Error::spark(
            "DateTimeException",
            "CANNOT_PARSE_TIMESTAMP",
            format!("'{text}' does not fit the pattern {}", a[1].str()),
        )
    })
}
