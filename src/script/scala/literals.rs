//! Numbers, strings, and strings with values in them.

use crate::error::Result;
use crate::script::eval::Object;
use crate::script::syntax::{FormatPart, Node, Syntax};
use tree_sitter::Node as Tree;

use super::Lowering;
use super::tree::{field, parts, span};

pub(super) fn number(text: &str) -> Option<Object> {
    match text.strip_suffix(['L', 'l']) {
        Some(digits) => digits.parse().ok().map(Object::Long),
        None if text.ends_with(['f', 'F']) => {
            text[..text.len() - 1].parse().ok().map(Object::Float32)
        }
        None => text
            .parse()
            .map(Object::Int)
            .or_else(|_| text.trim_end_matches(['d', 'D']).parse().map(Object::Float))
            .ok(),
    }
}

pub(super) fn unquote(text: &str) -> String {
    match text.strip_prefix("\"\"\"") {
        Some(raw) => raw.strip_suffix("\"\"\"").unwrap_or(raw).to_owned(),
        None => unescape(text.get(1..text.len().saturating_sub(1)).unwrap_or_default()),
    }
}

/// Scala's escapes are JSON's, and `\'`.
fn unescape(text: &str) -> String {
    let line = |line: &str| {
        serde_json::from_str(&format!("\"{}\"", line.replace("\\'", "'")))
            .unwrap_or_else(|_| line.to_owned())
    };
    text.split('\n').map(line).collect::<Vec<String>>().join("\n")
}

/// The format, such as `%.2f`, with which the text after a value in an `f` string starts.
fn leading_format(text: &str) -> Option<&str> {
    let is_flag = |sign: char| sign.is_ascii_digit() || "-+ ,.#(".contains(sign);
    let from_letter = text.strip_prefix('%')?.trim_start_matches(is_flag);
    let rest =
        from_letter.strip_prefix(|letter: char| letter.is_ascii_alphabetic() && letter != 'n')?;
    Some(&text[..text.len() - rest.len()])
}

/// The plain text between the values of a string with this interpolator.
fn between_values(interpolator: &str, text: &str) -> FormatPart {
    let text = if interpolator == "raw" { text.to_owned() } else { unescape(text) };
    let text = text.replace("$$", "$");
    if interpolator != "f" {
        return FormatPart::Text(text);
    }
    let parts: Vec<_> = text.split("%%").map(|part| part.replace("%n", "\n")).collect();
    FormatPart::Text(parts.join("%"))
}

impl Lowering<'_> {
    /// `s"…"`, `f"…"`, `raw"…"`, or `$"…"`, which names a column.
    pub(super) fn interpolated(&self, tree: Tree) -> Result<Node> {
        let interpolator = self.text(field(tree, "interpolator")?);
        let string = parts(tree)[1];
        let quotes = if self.text(string).starts_with("\"\"\"") { 3 } else { 1 };
        let mut pieces = Vec::new();
        let mut at = string.start_byte() + quotes;
        for hole in parts(string).into_iter().filter(|part| part.kind() == "interpolation") {
            pieces.push(between_values(interpolator, &self.source[at..hole.start_byte()]));
            at = hole.end_byte();
            let mut value = self.expr(parts(hole)[0])?;
            if interpolator == "f"
                && let Some(format) = leading_format(&self.source[at..])
            {
                at += format.len();
                let format = Syntax::new(Node::Literal(format.into()), span(hole));
                value = Syntax::builtin("scala.String.format", vec![format, value], span(hole));
            }
            pieces.push(FormatPart::Value { value, as_repr: false, spec: Vec::new() });
        }
        let rest = self.source.get(at..string.end_byte() - quotes).unwrap_or_default();
        pieces.push(between_values(interpolator, rest));
        let mut value = Syntax::new(Node::Format(pieces), span(tree));
        if interpolator == "$" {
            value = Syntax::builtin("functions.col", vec![value], span(tree));
        }
        Ok(Node::Block(vec![value]))
    }
}
