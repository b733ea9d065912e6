//! Reads the physical plans in a text.
//!
//! `surroundings` takes each plan's lines out of a table, a log or a quotation. `tree` turns their
//! indentation into a tree. For the formatted mode, `details` adds what is printed under the tree.

mod details;
mod surroundings;
mod tree;

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use self::details::FormattedDetails;
use self::surroundings::PlanLines;
use self::tree::PrintedOperator;
use super::arguments::pattern;
use super::written::Metadata;
use super::{PrintedPlan, ReadPlan, WrittenOperator, names};
use crate::error::{Error, Result};
use crate::limits;
use crate::trace::{Amount, Bytes, Rows};

/// Whether a pasted text is a plan, and not a script that quotes one.
pub fn holds_plan(text: &str) -> bool {
    let quotes_it = text
        .split("+- ")
        .next()
        .is_some_and(|before| ["\"\"\"", "'''", "/*\n"].iter().any(|quote| before.contains(quote)));
    !quotes_it && surroundings::passages(text).first().is_some_and(|passage| !passage.is_in_comment)
}

pub(super) fn read(text: &str) -> Result<Vec<PrintedPlan>> {
    let passages = surroundings::passages(text);
    if passages.is_empty() {
        return Err(why_no_plan(text));
    }
    stacker::grow(limits::STACK_BYTES / 4, || passages.iter().map(read_passage).collect())
}

fn why_no_plan(text: &str) -> Error {
    if text.contains("== Physical Plan") {
        Error::file("this text has only the heading of a plan")
            .help("if it comes from show(), use show(truncate=False)")
    } else if text.contains("Logical Plan ==") {
        Error::file("this text has a logical plan, and no physical plan")
            .help("copy the part under `== Physical Plan ==` too")
    } else {
        Error::file("this text is not a Spark plan")
            .help("give it what df.explain() or EXPLAIN prints, from `== Physical Plan ==` on")
    }
}

/// Which of the two printings of an adaptive plan to follow.
#[derive(Clone, Copy, PartialEq)]
enum Version {
    Initial,
    Final,
}

fn read_passage(passage: &PlanLines) -> Result<PrintedPlan> {
    let (root, mut length) = tree::read(&passage.lines)?;
    let mut details = FormattedDetails::default();
    if details::number_of(&root.text).is_some() {
        length += details.read(&passage.lines[length..])?;
    }
    let plan =
        |version| ReadPlan::new(&written(&root, version, &details, &mut details.subqueries()));
    let is_printed_twice = root.initial.is_some() && !root.inputs.is_empty();
    let text: String =
        passage.lines[..length].iter().map(|line| format!("{}\n", line.text)).collect();
    let last = plan(Version::Final);
    tree::check_size(&passage.lines[0], last.depth(), 0)?;
    Ok(PrintedPlan {
        plan: last,
        initial: is_printed_twice.then(|| plan(Version::Initial)),
        may_change: details.line_of(&root.text).contains("isFinalPlan=false"),
        text: format!("== Physical Plan ==\n{text}"),
        estimates: passage.relations.iter().filter_map(|line| estimate(line)).collect(),
    })
}

/// Each subquery is taken out of `subqueries` when its host is met.
fn written(
    node: &PrintedOperator,
    version: Version,
    details: &FormattedDetails,
    subqueries: &mut HashMap<u32, Vec<&PrintedOperator>>,
) -> WrittenOperator<'static> {
    let line = details.line_of(&node.text);
    let inputs = match &node.initial {
        Some(initial) if version == Version::Initial || node.inputs.is_empty() => &initial[..],
        _ => &node.inputs[..],
    };
    let hosted = details::number_of(&node.text).and_then(|number| subqueries.remove(&number));
    let below = inputs.iter().chain(hosted.into_iter().flatten());
    let location = line.split_once("Location: ").map(|(_, location)| location.to_owned());
    WrittenOperator {
        children: below.map(|input| written(input, version, details, subqueries)).collect(),
        node_name: node_name(&line).to_owned().into(),
        simple_string: line.into(),
        metrics: Vec::new(),
        metadata: Metadata { location },
        statistics: statistics(&node.text),
    }
}

/// For a scan, the words before its columns, which name the format and the table.
fn node_name(line: &str) -> &str {
    let name = names::first_word(line);
    if name.contains("Scan") { line.split(['[', ',']).next().unwrap_or(name).trim() } else { name }
}

fn statistics(line: &str) -> Option<Amount> {
    static FIGURES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^([\d.]+) ?([KMGTP]?)i?B(?:, rowCount=([\d.E+]+))?"));
    // Exbibytes are not matched, because 8.0 EiB is how Spark writes "unknown".
    let figures = FIGURES.captures(line.split_once("Statistics(sizeInBytes=")?.1)?;
    let power = ["", "K", "M", "G", "T", "P"].iter().position(|unit| *unit == &figures[2])?;
    let bytes = figures[1].parse::<f64>().ok()? * 1024_f64.powi(power as i32);
    let rows = figures.get(3).and_then(|rows| rows.as_str().parse::<f64>().ok());
    Some(Amount { rows: Rows(rows.unwrap_or(0.0) as u64), bytes: Bytes(bytes as u64) })
}

/// From a line such as `Relation default.orders[id#1] parquet, Statistics(sizeInBytes=2.4 KiB)`.
fn estimate(line: &str) -> Option<(String, Bytes)> {
    let (name, _) = line.split_once("Relation ")?.1.split_once('[')?;
    Some((name.rsplit('.').next()?.to_owned(), statistics(line)?.bytes))
}
