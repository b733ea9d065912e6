//! Finds the plans in a text, and takes off whatever was printed around their lines.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::tree::{self, NumberedLine};
use crate::diagnosis::arguments::pattern;
use crate::diagnosis::names;

const HEADING: &str = "== Physical Plan ==";
const OTHER_HEADING: &str = " Logical Plan ==";
/// A longer line is not a heading behind a time and a logger's name.
const LONGEST_PREFIX: usize = 300;

/// The lines from the first operator of one plan up to the next plan.
#[derive(Default)]
pub(super) struct PlanLines {
    pub lines: Vec<NumberedLine>,
    /// The lines before it that give the size of a table.
    pub relations: Vec<String>,
    /// Whether each line starts as a comment in a script does.
    pub is_in_comment: bool,
}

/// A table's cell or a quoted string has a whole plan on one line, with `\n` for each line end.
fn lines_of(text: &str) -> Vec<NumberedLine> {
    static COLOURS: LazyLock<Regex> = LazyLock::new(|| pattern("\x1b\\[[0-9;]*m"));
    let mut lines = Vec::new();
    for (number, line) in
        (1..).zip(text.split_inclusive('\n').flat_map(|line| line.trim_end().split('\r')))
    {
        let line = if line.contains('\x1b') { COLOURS.replace_all(line, "") } else { line.into() };
        let line = line.replace('\u{a0}', " ");
        let new = |text: &str| NumberedLine {
            number,
            text: text.trim_end_matches([' ', '|']).to_owned(),
        };
        match line.find("Plan ==\\").and_then(|at| line[..at].rfind("== ")) {
            Some(start) => lines.extend(line[start..].replace("\\r", "").split("\\n").map(new)),
            None => lines.push(new(&line)),
        }
    }
    lines
}

/// The rest of `line`, if it starts as `prefix` does. Times differ, so any digits match digits.
fn after_prefix<'a>(line: &'a str, prefix: &str) -> Option<&'a str> {
    let mut rest = line;
    let mut follows_digit = false;
    for wanted in prefix.chars() {
        rest = match wanted {
            '0'..='9' if follows_digit => rest,
            '0'..='9' => rest.strip_prefix(char::is_numeric)?.trim_start_matches(char::is_numeric),
            _ => rest.strip_prefix(wanted)?,
        };
        follows_digit = wanted.is_ascii_digit();
    }
    Some(rest)
}

fn passage(lines: &[NumberedLine], prefix: &str) -> Option<PlanLines> {
    let prefix =
        Some(prefix.trim_end()).filter(|prefix| prefix.len() <= LONGEST_PREFIX).unwrap_or("");
    let bare = |line: &NumberedLine| {
        let text = after_prefix(&line.text, prefix).unwrap_or(&line.text);
        NumberedLine { number: line.number, text: text.to_owned() }
    };
    let is_in_comment = ["#", "//", "--"].contains(&prefix.trim_start());
    let lines: Vec<_> =
        lines.iter().map(bare).skip_while(|line| line.text.trim().is_empty()).collect();
    let root = tree::without_codegen_mark(lines.first()?.text.trim_start());
    let starts_with_name = root.starts_with(|letter: char| letter.is_ascii_uppercase());
    starts_with_name.then_some(PlanLines { lines, relations: Vec::new(), is_in_comment })
}

pub(super) fn passages(text: &str) -> Vec<PlanLines> {
    let lines = lines_of(text);
    let headings: Vec<_> =
        (0..lines.len()).filter(|at| lines[*at].text.ends_with(HEADING)).collect();
    if headings.is_empty() && !text.contains(OTHER_HEADING) {
        return without_heading(lines).into_iter().collect();
    }
    let mut passages = Vec::new();
    for (rank, &heading) in headings.iter().enumerate() {
        let end = headings.get(rank + 1).copied().unwrap_or(lines.len());
        let start = rank.checked_sub(1).map_or(0, |before| headings[before]);
        let sized = lines[start..heading].iter().filter(|line| line.text.contains("Statistics("));
        let prefix = lines[heading].text.trim_end_matches(HEADING);
        if let Some(passage) = passage(&lines[heading + 1..end], prefix) {
            passages.push(PlanLines {
                relations: sized.map(|line| line.text.clone()).collect(),
                ..passage
            });
        }
    }
    passages
}

/// A tree alone counts as a plan if it has an operator that only a physical plan has.
fn without_heading(mut lines: Vec<NumberedLine>) -> Option<PlanLines> {
    static BRANCH: LazyLock<Regex> = LazyLock::new(|| pattern(r"[+:]- (\*|[A-Z]|==)"));
    static ROOT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\*\(\d+\) |\* )?\b[A-Z][a-z]+[A-Z]\w+( |\(|$)"));
    let branch = |line: &NumberedLine| BRANCH.find(&line.text).map(|found| found.start());
    let first = lines.iter().position(|line| line.text.contains("- ") && branch(line).is_some())?;
    let prefix = lines[first].text[..branch(&lines[first])?].to_owned();
    let root = &mut lines[first.checked_sub(1)?];
    // A log may put its own words before the first operator.
    if let Some((_, rest)) = root.text.split_once("plan: ").or(root.text.split_once("Plan: "))
        && ROOT.is_match(rest)
    {
        root.text = rest.to_owned();
    }
    let is_physical = |line: &NumberedLine| {
        let name = names::spark_name(names::first_word(tree::operator_text(&line.text)));
        name == "Scan"
            || name.ends_with("Exchange")
            || name.len() > "Join".len() && name.ends_with("Join")
    };
    passage(&lines[first - 1..], &prefix).filter(|passage| passage.lines.iter().any(is_physical))
}
