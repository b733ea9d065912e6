//! Python's templates: `str.format` and `%`.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Args, Interpreter, Object, SequenceKind};
use crate::error::{Error, Result};

pub(super) fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns in this file are valid")
}

static FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\{\{|\}\}|\{([^{}!:]*)(?:!([rs]))?(?::((?:[^{}]|\{\w*\})*))?\}"));
static PERCENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"%(?:\((\w+)\))?([-+ 0,]*)(\d*)(\.\d+)?(.)"));

/// Replaces each match by what `replacement` makes of its groups.
fn replace<'t>(
    regex: &Regex,
    text: &'t str,
    mut replacement: impl FnMut(&dyn Fn(usize) -> &'t str) -> Result<String>,
) -> Result<String> {
    let mut replaced = String::new();
    let mut done = 0;
    for groups in regex.captures_iter(text) {
        let whole = groups.get(0).map_or(0..0, |whole| whole.range());
        replaced += &text[done..whole.start];
        replaced += &replacement(&|index| groups.get(index).map_or("", |group| group.as_str()))?;
        done = whole.end;
    }
    Ok(replaced + &text[done..])
}

impl Interpreter<'_, '_> {
    pub fn brace_format(&self, template: &str, args: &Args, next: &mut usize) -> Result<String> {
        replace(&FIELD, template, |group| {
            if matches!(group(0), "{{" | "}}") {
                return Ok(group(0)[..1].to_owned());
            }
            if group(1).contains(['.', '[']) {
                return Err(Error::unsupported(format_args!("the format field `{}`", group(0)))
                    .help("use an f-string"));
            }
            *next += usize::from(group(1).is_empty());
            let by_name =
                || args.named.iter().find(|(name, _)| &**name == group(1)).map(|(_, value)| value);
            let value = if group(1).is_empty() { Ok(*next - 1) } else { group(1).parse() }
                .map_or_else(|_| by_name(), |index| args.positional.get(index));
            let value = value.ok_or_else(|| {
                Error::language("IndexError", format!("no value was given for {}", group(0)))
            })?;
            self.format(
                &if group(2) == "r" { self.repr(value)?.into() } else { value.clone() },
                &self.brace_format(group(3), args, next)?,
            )
        })
    }

    pub(super) fn percent_format(&self, template: &str, values: &Object) -> Result<String> {
        let mut rest = if let Some(SequenceKind::Tuple | SequenceKind::Record(_)) = values.kind() {
            values.iterate()?
        } else {
            Box::new([values.clone()].into_iter())
        };
        let text = replace(&PERCENT, template, |group| {
            let value = match (group(5), values) {
                ("%", _) => return Ok("%".to_owned()),
                ("n", _) => return Ok("\n".to_owned()),
                (_, Object::Dict(dict)) if !group(1).is_empty() => {
                    dict.borrow().get(&Object::from(group(1))).cloned()
                }
                _ => rest.next(),
            };
            let value =
                value.ok_or_else(|| super::type_error("not enough arguments for format string"))?;
            let (value, kind) = match group(5) {
                "s" => (self.show(&value)?.into(), "s"),
                "r" => (self.repr(&value)?.into(), "s"),
                "d" | "i" => (
                    Object::Int(value.int().or_else(|_| value.float().map(|float| float as i64))?),
                    "d",
                ),
                kind => (value, kind),
            };
            let flag = |flag: &'static str| if group(2).contains(flag) { flag } else { "" };
            let align = if flag("-").is_empty() {
                if flag("0").is_empty() { ">" } else { "" }
            } else {
                "<"
            };
            self.format(
                &value,
                &[align, flag("+"), flag("0"), group(3), flag(","), group(4), kind].concat(),
            )
        })?;
        match rest.next() {
            Some(_) if !matches!(values, Object::Dict(_)) => {
                Err(super::type_error("not all arguments converted during string formatting"))
            }
            _ => Ok(text),
        }
    }
}
