//! The methods of Python's `str`.

use super::{Args, Interpreter, Object};
use crate::error::{Error, Result};

/// Capitalises each letter that `starts_word` after the one before it, and lowers the rest.
fn capitalise(text: &str, starts_word: fn(Option<char>) -> bool) -> String {
    let before = [None].into_iter().chain(text.chars().map(Some));
    text.chars()
        .zip(before)
        .map(|(letter, before)| {
            if starts_word(before) {
                letter.to_uppercase().to_string()
            } else {
                letter.to_lowercase().to_string()
            }
        })
        .collect()
}

/// The strings among the arguments, which may be in a tuple.
fn texts(args: &Args) -> Result<Vec<String>> {
    Ok(args.flattened()?.iter().filter_map(|(arg, _)| arg.as_str().map(str::to_owned)).collect())
}

/// `split` or `rsplit`. Gives `None` for a limit with no separator, which is not supported.
fn split(text: &str, method: &str, args: &Args) -> Result<Option<Object>> {
    let [separator, most_splits] = args.bind(["sep?", "maxsplit?"])?;
    let limit = most_splits.as_int().and_then(|most| usize::try_from(most).ok());
    let most_pieces = limit.map_or(usize::MAX, |splits| splits + 1);
    let pieces: Vec<_> = match separator.as_str() {
        None if most_splits.is_none() => text.split_whitespace().collect(),
        None => return Ok(None),
        Some(separator) if method == "split" => text.splitn(most_pieces, separator).collect(),
        Some(separator) => {
            let mut pieces: Vec<_> = text.rsplitn(most_pieces, separator).collect();
            pieces.reverse();
            pieces
        }
    };
    Ok(Some(Object::list(pieces.into_iter().map(Object::from))))
}

impl Interpreter<'_, '_> {
    pub(super) fn string_method(
        &mut self,
        text: &str,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        self.allocate_text(text.len() / 2)?;
        let given = |index: usize| args.positional.get(index).and_then(Object::as_str);
        let needed = |index: usize| {
            given(index).ok_or_else(|| super::type_error(format!("{name}() needs a string")))
        };
        let is_stripped = |letter: char| {
            given(0).map_or(letter.is_whitespace(), |letters| letters.contains(letter))
        };
        let all = |test: fn(char) -> bool| Object::Bool(!text.is_empty() && text.chars().all(test));
        let place = |at: usize| text[..at].chars().count().into();
        Ok(Some(match name {
            "upper" => text.to_uppercase().into(),
            "lower" | "casefold" => text.to_lowercase().into(),
            "title" => capitalise(text, |before| !before.is_some_and(char::is_alphabetic)).into(),
            "capitalize" => capitalise(text, |before| before.is_none()).into(),
            "strip" => text.trim_matches(is_stripped).into(),
            "lstrip" => text.trim_start_matches(is_stripped).into(),
            "rstrip" => text.trim_end_matches(is_stripped).into(),
            "removeprefix" => text.strip_prefix(needed(0)?).unwrap_or(text).into(),
            "removesuffix" => text.strip_suffix(needed(0)?).unwrap_or(text).into(),
            "isdigit" | "isnumeric" => all(char::is_numeric),
            "isalpha" => all(char::is_alphabetic),
            "isalnum" => all(char::is_alphanumeric),
            "isupper" => Object::Bool(text == text.to_uppercase() && text != text.to_lowercase()),
            "islower" => Object::Bool(text == text.to_lowercase() && text != text.to_uppercase()),
            "startswith" => Object::Bool(texts(args)?.iter().any(|part| text.starts_with(&**part))),
            "endswith" => Object::Bool(texts(args)?.iter().any(|part| text.ends_with(&**part))),
            "count" => text.matches(needed(0)?).count().into(),
            "find" => text.find(needed(0)?).map_or(Object::Int(-1), place),
            "rfind" => text.rfind(needed(0)?).map_or(Object::Int(-1), place),
            "index" => text
                .find(needed(0)?)
                .map(place)
                .ok_or_else(|| Error::language("ValueError", "substring not found"))?,
            "replace" => {
                let old = needed(0)?;
                let new = needed(1)?;
                let most = args.positional.get(2).and_then(Object::as_int);
                self.allocate_text(text.matches(old).count().saturating_mul(new.len()))?;
                text.replacen(old, new, most.map_or(usize::MAX, |most| most as usize)).into()
            }
            "splitlines" => Object::list(text.lines().map(Object::from)),
            "split" | "rsplit" => return split(text, name, args),
            "partition" => {
                let parts =
                    text.split_once(needed(0)?).map_or([text, "", ""], |(before, after)| {
                        [before, given(0).unwrap_or_default(), after]
                    });
                Object::tuple(parts.map(Object::from))
            }
            "join" => {
                let items = self.items(&args.one()?)?;
                let parts = items.iter().map(Object::text).collect::<Result<Vec<_>>>()?;
                self.allocate_text(parts.iter().map(|part| part.len() + text.len()).sum())?;
                parts.join(text).into()
            }
            "format" => self.brace_format(text, args, &mut 0)?.into(),
            "ljust" | "rjust" | "center" | "zfill" => self.padded(text, name, args)?.into(),
            _ => return Ok(None),
        }))
    }

    fn padded(&mut self, text: &str, method: &str, args: &Args) -> Result<String> {
        let width = args.bind(["width", "fillchar?"])?[0].int()?.max(0) as usize;
        let missing = width.saturating_sub(text.chars().count());
        let before = match method {
            "ljust" => 0,
            // An odd space goes first only if the width is odd too.
            "center" => missing / 2 + (missing & width & 1),
            _ => missing,
        };
        self.allocate_text(missing)?;
        let usual_fill = if method == "zfill" { "0" } else { " " };
        let fill = args.positional.get(1).and_then(Object::as_str).unwrap_or(usual_fill);
        if fill.chars().count() != 1 {
            return Err(super::type_error("The fill character must be exactly one character long"));
        }
        Ok(fill.repeat(before) + text + &fill.repeat(missing - before))
    }
}
