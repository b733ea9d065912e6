//! Functions on strings.

use std::cell::RefCell;

use regex_lite::Regex;

use super::Nulls::{Never, PropagateOrAdd, WhenFirstIs};
use super::Param::{Any, Int, Number, Text};
use super::like::Like;
use super::operands::Texts;
use super::{
    BOOLEAN, Fallback, Function, INT, Operands, RowArgs, STRING, check_length, function, kernel,
};
use crate::data::{Column, DataType, Value, decimal};
use crate::error::{Error, Result};
use crate::words::group_thousands;

pub static FUNCTIONS: &[Function] = &[
    kernel("upper", &[Text], STRING, |call| changed(call, str::to_uppercase)),
    kernel("lower", &[Text], STRING, |call| changed(call, str::to_lowercase)),
    kernel("initcap", &[Text], STRING, |call| changed(call, initcap)),
    kernel("trim", &[Text], STRING, |call| changed(call, |text| text.trim_matches(' ')))
        .nulls(WhenFirstIs)
        .in_plans_as("trim({}, None)"),
    kernel("ltrim", &[Text], STRING, |call| changed(call, |text| text.trim_start_matches(' ')))
        .nulls(WhenFirstIs)
        .in_plans_as("ltrim({}, None)"),
    kernel("rtrim", &[Text], STRING, |call| changed(call, |text| text.trim_end_matches(' ')))
        .nulls(WhenFirstIs)
        .in_plans_as("rtrim({}, None)"),
    kernel("length", &[Text], INT, |call| {
        let text = call.text(0);
        call.ints(|row| text.at(row).chars().count() as i64)
    }),
    kernel("substring", &[Text, Int, Int], STRING, substring)
        .defaults(&[Fallback::Int(i32::MAX as i64)]),
    kernel("substr", &[Text, Int, Int], STRING, substring)
        .defaults(&[Fallback::Int(i32::MAX as i64)]),
    function("ascii", &[Text], INT, |a| {
        Ok(Value::Int(a[0].str().chars().next().map_or(0, |first| first as i64)))
    }),
    function("chr", &[super::Param::Long], STRING, |a| {
        Ok(if a[0].int() < 0 { "".into() } else { char::from(a[0].int() as u8).to_string().into() })
    }),
    function("levenshtein", &[Text, Text], INT, |a| {
        check_length((a[0].str().len() * a[1].str().len()) as i64)?;
        Ok(Value::Int(strsim::levenshtein(a[0].str(), a[1].str()) as i64))
    })
    .in_plans_as("levenshtein({}, None)"),
    function("soundex", &[Text], STRING, |a| Ok(soundex(a[0].str()).into())),
    function("split_part", &[Text, Text, Int], STRING, split_part),
    function("locate", &[Text, Text, Int], INT, |a| {
        let skipped = (a[2].int() - 1).max(0);
        let rest: String = a[1].str().chars().skip(skipped as usize).collect();
        let found = rest.find(a[0].str()).filter(|_| a[2].int() > 0);
        Ok(Value::Int(found.map_or(0, |at| skipped + rest[..at].chars().count() as i64 + 1)))
    })
    .defaults(&[Fallback::Int(1)]),
    function("substring_index", &[Text, Text, Int], STRING, substring_index),
    function("lpad", &[Text, Int, Text], STRING, |a| pad(a, true)).defaults(&[Fallback::Text(" ")]),
    function("rpad", &[Text, Int, Text], STRING, |a| pad(a, false))
        .defaults(&[Fallback::Text(" ")]),
    function("concat", &[Text], STRING, |a| joined(a.values.iter(), "")).variadic(),
    function("concat_ws", &[Text, Text], STRING, concat_ws).variadic().nulls(WhenFirstIs),
    function("repeat", &[Text, Int], STRING, |a| {
        check_length(a[1].int() * a[0].str().len() as i64)?;
        Ok(a[0].str().repeat(a[1].int().max(0) as usize).into())
    }),
    function("reverse", &[Text], STRING, |a| {
        Ok(a[0].str().chars().rev().collect::<String>().into())
    }),
    function("replace", &[Text, Text, Text], STRING, |a| {
        check_length((a[0].str().matches(a[1].str()).count() * a[2].str().len()) as i64)?;
        Ok(if a[1].str().is_empty() {
            a[0].clone()
        } else {
            a[0].str().replace(a[1].str(), a[2].str()).into()
        })
    })
    .defaults(&[Fallback::Text("")]),
    function("translate", &[Text, Text, Text], STRING, |a| {
        let translated = |c| {
            a[1].str()
                .chars()
                .position(|from| from == c)
                .map_or(Some(c), |at| a[2].str().chars().nth(at))
        };
        Ok(a[0].str().chars().filter_map(translated).collect::<String>().into())
    }),
    function("instr", &[Text, Text], INT, |a| {
        Ok(Value::Int(
            a[0].str().find(a[1].str()).map_or(0, |at| a[0].str()[..at].chars().count() as i64 + 1),
        ))
    }),
    kernel("contains", &[Text, Text], BOOLEAN, |call| match call.text(1) {
        Texts::All(part) => {
            let finder = memchr::memmem::Finder::new(part);
            tested(call, |text, _| finder.find(text.as_bytes()).is_some())
        }
        Texts::Each(_) => tested(call, |text, part| text.contains(part)),
    })
    .in_plans_as("Contains({})"),
    kernel("startswith", &[Text, Text], BOOLEAN, |call| {
        tested(call, |text, part| text.starts_with(part))
    })
    .in_plans_as("StartsWith({})"),
    kernel("endswith", &[Text, Text], BOOLEAN, |call| {
        tested(call, |text, part| text.ends_with(part))
    })
    .in_plans_as("EndsWith({})"),
    kernel("like", &[Text, Text], BOOLEAN, |call| match call.text(1) {
        Texts::All(pattern) => {
            let pattern = Like::new(pattern);
            tested(call, |text, _| pattern.matches(text))
        }
        Texts::Each(_) => tested(call, |text, pattern| Like::new(pattern).matches(text)),
    })
    .everywhere_as("{0} LIKE {1}"),
    function("rlike", &[Text, Text], BOOLEAN, |a| matches(a[1].str(), a))
        .everywhere_as("RLIKE({})"),
    function("regexp_replace", &[Text, Text, Text, Int], STRING, regexp_replace)
        .defaults(&[Fallback::Int(1)]),
    function("regexp_extract", &[Text, Text, Int], STRING, |a| {
        with_regex(a[1].str(), |regex| {
            let group =
                regex.captures(a[0].str()).and_then(|groups| groups.get(a[2].int() as usize));
            group.map_or("", |group| group.as_str()).into()
        })
    })
    .defaults(&[Fallback::Int(1)]),
    function(
        "split",
        &[Text, Text, Int],
        |_| DataType::Array(Box::new(DataType::String), false),
        split,
    )
    .defaults(&[Fallback::Int(-1)]),
    function("format_string", &[Text, Any], STRING, format_string).variadic().nulls(WhenFirstIs),
    function("format_number", &[Number, Int], STRING, |a| {
        let number =
            crate::data::cast::value(&a[0], &a.expr.args[0].ty, &DataType::Double)?.float();
        Ok(group_thousands(&format!("{number:.*}", a[1].int().clamp(0, 99) as usize)).into())
    })
    .nulls(PropagateOrAdd),
    function("typeof", &[Any], STRING, |a| Ok(a.expr.args[0].ty.to_string().into())).nulls(Never),
];

fn changed<'a, T: AsRef<str>>(call: &'a Operands, change: impl Fn(&'a str) -> T) -> Result<Column> {
    let text = call.text(0);
    call.texts(|row| change(text.at(row)))
}

fn tested(call: &Operands, test: impl Fn(&str, &str) -> bool) -> Result<Column> {
    let text = call.text(0);
    let other = call.text(1);
    call.booleans(|row| test(text.at(row), other.at(row)))
}

fn initcap(text: &str) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters.flat_map(char::to_lowercase))
            .collect()
    };
    text.split(' ').map(capitalised).collect::<Vec<String>>().join(" ")
}

fn substring(call: &Operands) -> Result<Column> {
    let texts = call.text(0);
    let positions = call.int(1);
    let lengths = call.int(2);
    let offset = |text: &str, letters: i64| {
        text.char_indices().nth(letters.max(0) as usize).map_or(text.len(), |(at, _)| at)
    };
    call.texts(|row| {
        let text = texts.at(row);
        let start = match positions.at(row) {
            position @ ..0 => text.chars().count() as i64 + position,
            position => (position - 1).max(0),
        };
        let rest = &text[offset(text, start)..];
        &rest[..offset(rest, start + lengths.at(row) - start.max(0))]
    })
}

fn split_part(a: &RowArgs) -> Result<Value> {
    let parts: Vec<_> = match a[1].str() {
        "" => vec![a[0].str()],
        separator => a[0].str().split(separator).collect(),
    };
    let place = match a[2].int() {
        0 => {
            return Err(Error::spark(
                "SparkRuntimeException",
                "INVALID_INDEX_OF_ZERO",
                "Parts are counted from 1",
            ));
        }
        back @ ..0 => parts.len() as i64 + back,
        number => number - 1,
    };
    Ok(usize::try_from(place).ok().and_then(|place| parts.get(place).copied()).unwrap_or("").into())
}

/// The first letter, and a digit for each of the next three consonant sounds.
fn soundex(text: &str) -> String {
    const SOUNDS: [&str; 6] = ["BFPV", "CGJKQSXZ", "DT", "L", "MN", "R"];
    let sound = |letter: char| SOUNDS.iter().position(|group| group.contains(letter));
    let mut letters = text.chars().map(|letter| letter.to_ascii_uppercase());
    let Some(first) = letters.next().filter(char::is_ascii_alphabetic) else {
        return text.to_owned();
    };
    let mut code = first.to_string();
    let mut last = sound(first);
    for letter in letters.filter(|letter| !"HW".contains(*letter)) {
        if let Some(group) = sound(letter).filter(|group| Some(*group) != last) {
            code += &(group + 1).to_string();
        }
        last = sound(letter);
    }
    format!("{code:0<4.4}")
}

fn substring_index(a: &RowArgs) -> Result<Value> {
    let parts: Vec<_> = a[0].str().split(a[1].str()).collect();
    let count = (a[2].int().unsigned_abs() as usize).min(parts.len());
    Ok(if a[2].int() < 0 { &parts[parts.len() - count..] } else { &parts[..count] }
        .join(a[1].str())
        .into())
}

fn pad(a: &RowArgs, on_left: bool) -> Result<Value> {
    let width = check_length(a[1].int())?;
    let text: String = a[0].str().chars().take(width).collect();
    let padding: String = a[2].str().chars().cycle().take(width - text.chars().count()).collect();
    Ok(if on_left { padding + &text } else { text + &padding }.into())
}

pub(super) fn joined<'a>(
    values: impl Iterator<Item = &'a Value>,
    separator: &str,
) -> Result<Value> {
    let parts: Vec<_> = values.filter(|value| !value.is_null()).map(Value::str).collect();
    check_length(parts.iter().map(|part| (part.len() + separator.len()) as i64).sum())?;
    Ok(parts.join(separator).into())
}

fn concat_ws(a: &RowArgs) -> Result<Value> {
    let items = a.values[1..].iter().flat_map(|value| {
        if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
    });
    if a[0].is_null() { Ok(Value::Null) } else { joined(items, a[0].str()) }
}

fn with_regex<T>(pattern: &str, apply: impl FnOnce(&Regex) -> T) -> Result<T> {
    thread_local!(static RECENT: RefCell<Vec<Regex>> = const { RefCell::new(Vec::new()) });
    RECENT.with_borrow_mut(|recent| {
        if let Some(regex) = recent.iter().find(|regex| regex.as_str() == pattern) {
            return Ok(apply(regex));
        }
        let regex = Regex::new(pattern).map_err(|error| {
            Error::unsupported(format_args!("the pattern `{pattern}`: {error}"))
        })?;
        recent.truncate(7);
        recent.insert(0, regex);
        Ok(apply(&recent[0]))
    })
}

fn matches(pattern: &str, a: &RowArgs) -> Result<Value> {
    with_regex(pattern, |regex| Value::Bool(regex.is_match(a[0].str())))
}

fn regexp_replace(a: &RowArgs) -> Result<Value> {
    // The JVM reads `$1x` as group 1 and an x, and a backslash as an escape.
    let mut replacement = String::new();
    let mut letters = a[2].str().chars();
    while let Some(letter) = letters.next() {
        match letter {
            '$' => replacement += &format!("${{{}}}", letters.next().unwrap_or('0')),
            '\\' => replacement += &letters.next().unwrap_or('\\').to_string().replace('$', "$$"),
            _ => replacement.push(letter),
        }
    }
    let start =
        a[0].str().char_indices().nth((a[3].int() - 1).max(0) as usize).map_or(0, |(at, _)| at);
    let (kept, searched) = a[0].str().split_at(start);
    with_regex(a[1].str(), |regex| {
        let mut text = kept.to_owned();
        let mut end = 0;
        for groups in regex.captures_iter(searched) {
            let found = groups.get(0).map_or(0..0, |whole| whole.range());
            check_length(
                (text.len().saturating_sub(a[0].str().len())
                    + replacement.matches('$').count() * found.len()) as i64,
            )?;
            text += &searched[std::mem::replace(&mut end, found.end)..found.start];
            groups.expand(&replacement, &mut text);
        }
        Ok((text + &searched[end..]).into())
    })?
}

fn split(a: &RowArgs) -> Result<Value> {
    if a[1].str().is_empty() {
        return Ok(Value::List(
            a[0].str().chars().map(|letter| letter.to_string().into()).collect(),
        ));
    }
    let most = usize::try_from(a[2].int()).ok().filter(|most| *most > 0).unwrap_or(usize::MAX);
    with_regex(a[1].str(), |regex| {
        Value::List(regex.splitn(a[0].str(), most).map(Value::from).collect())
    })
}

fn format_string(a: &RowArgs) -> Result<Value> {
    let mut values = a.values.iter().zip(&a.expr.args).skip(1);
    let mut text = String::new();
    let mut rest = a[0].str();
    while let Some((before, after)) = rest.split_once('%') {
        let refusal = || Error::unsupported(format_args!("the format `{}`", a[0].str()));
        let end = after.find(['s', 'd', 'f', '%']).ok_or_else(refusal)?;
        let spec = &after[..end];
        let kind = &after[end..=end];
        text += before;
        rest = &after[end + 1..];
        if kind == "%" {
            text.push('%');
            continue;
        }
        let (flags, places) = spec.split_once('.').unwrap_or((spec, "6"));
        let (value, arg) = values.next().ok_or_else(refusal)?;
        let places: u8 = places.parse().map_err(|_| refusal())?;
        let mut cell = match value.text(&arg.ty) {
            _ if value.is_null() => "null".to_owned(),
            number if kind == "f" => {
                format!(
                    "{:.*}",
                    places.into(),
                    decimal::round_float(number.parse().map_err(|_| refusal())?, places.into())
                )
            }
            other => other,
        };
        if flags.contains(',') {
            cell = group_thousands(&cell);
        }
        let digits = flags.trim_start_matches(['-', ',']);
        let width =
            if digits.is_empty() { 0 } else { digits.parse::<u8>().map_err(|_| refusal())?.into() };
        text += &match flags.chars().next() {
            Some('-') => format!("{cell:<width$}"),
            Some('0') if cell.starts_with('-') => format!("-{:0>1$}", &cell[1..], width.max(1) - 1),
            Some('0') => format!("{cell:0>width$}"),
            _ => format!("{cell:>width$}"),
        };
    }
    Ok(if a[0].is_null() { Value::Null } else { (text + rest).into() })
}
