//! The part of Python's `re` that UDFs use to clean their keys.

use regex_lite::{Captures, Regex};

use super::{Args, Interpreter, Object, SequenceKind};
use crate::error::{Error, Result};

pub(super) const FUNCTIONS: [&str; 6] = ["findall", "fullmatch", "match", "search", "split", "sub"];

/// A match is held as the list of its groups, with the whole match first.
pub(super) const MATCH: SequenceKind = SequenceKind::Named("Match");

fn group(groups: &Captures, number: usize) -> Object {
    groups.get(number).map_or(Object::None, |found| found.as_str().into())
}

fn groups_from(groups: &Captures, first: usize) -> impl Iterator<Item = Object> {
    (first..groups.len()).map(|number| group(groups, number))
}

/// A replacement with `${1}` where Python has `\1`.
fn replacement(python: &str) -> Result<String> {
    let mut parts = python.split('\\').map(|part| part.replace('$', "$$"));
    let mut text = parts.next().unwrap_or_default();
    for part in parts {
        match part.chars().next() {
            Some(digit @ '1'..='9') => text += &format!("${{{digit}}}{}", &part[1..]),
            _ => return Err(Error::unsupported(format_args!("the replacement `{python}`"))),
        }
    }
    Ok(text)
}

impl Interpreter<'_, '_> {
    pub(super) fn pattern_function(&mut self, name: &str, args: &Args) -> Result<Object> {
        const STEPS_TO_COMPILE: usize = 8;
        let texts: Vec<_> = args.positional.iter().map(Object::text).collect::<Result<_>>()?;
        let refusal = || {
            Error::unsupported(format_args!("this use of `re.{name}`"))
                .help("it takes plain patterns, ASCII classes and no flags")
        };
        let (pattern, text) = match (name, &texts[..], args.named.is_empty()) {
            ("sub", [pattern, _, text], true) => (*pattern, *text),
            (_, [pattern, text], true) if name != "sub" => (*pattern, *text),
            _ => return Err(refusal()),
        };
        // Python's classes, unlike these, know the letters and digits of every script.
        if !text.is_ascii() && ["\\w", "\\W", "\\b"].iter().any(|class| pattern.contains(class)) {
            return Err(refusal());
        }
        let anchored = match name {
            "match" => format!(r"\A(?:{pattern})"),
            "fullmatch" => format!(r"\A(?:{pattern})\z"),
            _ => pattern.to_owned(),
        };
        let regex = Regex::new(&anchored).map_err(|_| refusal())?;
        self.spend(STEPS_TO_COMPILE)?;
        self.allocate_text(text.len().saturating_mul(texts[1].len().min(text.len()).max(1)))?;
        let has_groups = regex.captures_len() > 1;
        Ok(match name {
            "sub" => (*regex.replace_all(text, replacement(texts[1])?)).into(),
            "split" if !has_groups => Object::list(regex.split(text).map(Object::from)),
            "split" => return Err(refusal()),
            "findall" => Object::list(regex.captures_iter(text).map(|groups| match groups.len() {
                1 | 2 => group(&groups, usize::from(has_groups)),
                _ => Object::tuple(groups_from(&groups, 1)),
            })),
            _ => regex
                .captures(text)
                .map_or(Object::None, |groups| Object::sequence(MATCH, groups_from(&groups, 0))),
        })
    }
}
