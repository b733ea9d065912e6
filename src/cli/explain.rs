//! `joinlab explain`: a plan that Spark printed, on the map, as text, or as JSON.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::options::Common;
use super::{Ended, interactive, output};
use crate::course::Course;
use crate::data::text;
use crate::diagnosis::{Finding, JoinFacts, OperatorRole, PrintedPlan, ReadPlan};
use crate::error::{Error, Result};
use crate::limits::{self, Budget};
use crate::plan::logical::Side;
use crate::tui::Start;
use crate::words::one_line;

/// What `joinlab explain` is given.
#[derive(clap::Args)]
pub(super) struct Options {
    /// A file with what `explain()` printed, or - for standard input
    file: PathBuf,
    /// Print one JSON document, with the joins, the exchanges and the findings
    #[arg(long)]
    json: bool,
}

fn side_name(side: Side) -> &'static str {
    match side {
        Side::Left => "left",
        Side::Right => "right",
    }
}

fn join_json(plan: &ReadPlan, index: usize, join: &JoinFacts) -> Value {
    let side = |side: Side| {
        let travel = match plan.exchange_under(index, side).map(|at| &plan.operators[at].role) {
            Some(OperatorRole::Shuffle(_)) => "shuffle",
            Some(OperatorRole::Reused { is_broadcast: false }) => "reused shuffle",
            Some(OperatorRole::Reused { .. }) => "reused broadcast",
            Some(_) => "broadcast",
            None if plan.side(index, side).role == OperatorRole::CutOff => "unknown",
            None => "stays",
        };
        json!({ "of": plan.side(index, side).subject, "keys": join.keys[side as usize], "travel": travel })
    };
    json!({
        "operator": join.strategy.operator(),
        "name": plan.operators[index].name,
        "type": join.type_name(),
        "build": join.build.map(side_name),
        "condition": join.condition,
        "left": side(Side::Left),
        "right": side(Side::Right),
        "in_subquery": plan.is_in_subquery(index),
        "cached": plan.is_cached(index),
    })
}

fn exchanges_json(plan: &ReadPlan) -> impl Iterator<Item = Value> {
    let operators = plan.inputs_first().into_iter().map(|index| &plan.operators[index]);
    operators.filter(|operator| operator.is_exchange()).map(|exchange| {
        let shuffle = exchange.as_shuffle();
        json!({
            "kind": if shuffle.is_some() { "shuffle" } else { "broadcast" },
            "of": exchange.subject,
            "keys": shuffle.map(|shuffle| &shuffle.keys),
            "partitions": shuffle.and_then(|shuffle| shuffle.partitions),
            "rows": exchange.statistics.map(|size| size.rows.0).filter(|rows| *rows > 0),
            "bytes": exchange.statistics.map(|size| size.bytes.0),
        })
    })
}

fn as_json(plans: &[PrintedPlan]) -> Value {
    let [mut joins, mut exchanges, mut findings] = [const { Vec::new() }; 3];
    for (number, printed) in (1..).zip(plans) {
        let plan = &printed.plan;
        let numbered = |mut entry: Value| {
            entry["plan"] = json!(number);
            entry
        };
        joins.extend(
            plan.joins().into_iter().map(|(index, join)| numbered(join_json(plan, index, join))),
        );
        exchanges.extend(exchanges_json(plan).map(numbered));
        findings.extend(printed.findings().iter().map(|finding| numbered(json!(finding))));
    }
    json!({ "joins": joins, "exchanges": exchanges, "findings": findings })
}

/// A finding, with the lesson that explains it.
pub(super) fn describe_finding(finding: &Finding, course: &Course) -> String {
    let lesson =
        course.lesson(finding.lesson).map(|lesson| format!(" Lesson {}", course.heading(lesson)));
    format!("{}{}", finding.text, lesson.unwrap_or_default())
}

fn lines_of(printed: &PrintedPlan, course: &Course) -> Vec<String> {
    let plan = &printed.plan;
    let mut lines = vec!["Joins".to_owned()];
    let joins = plan.joins();
    let describe = |(number, (index, join)): (usize, &(usize, &JoinFacts))| {
        format!("  {number}. {}", plan.describe_join(*index, join))
    };
    lines.extend((1..).zip(&joins).map(describe));
    lines.extend(joins.is_empty().then(|| "  This plan has no join.".to_owned()));

    lines.extend([String::new(), "Findings".to_owned()]);
    let findings = printed.findings();
    lines.extend(findings.iter().map(|finding| format!("  {}", describe_finding(finding, course))));
    lines.extend(findings.is_empty().then(|| "  Nothing stands out.".to_owned()));

    lines.extend([String::new(), "The plan. Rows flow from the bottom to the top.".to_owned()]);
    lines.extend(plan.tree_text().lines().map(|line| format!("  {}", line.trim_end())));

    lines.extend([String::new(), "What each operator does".to_owned()]);
    let purposes = plan.inputs_first().into_iter().map(|index| {
        let operator = &plan.operators[index];
        format!("  {}: {}", operator.name, operator.purpose())
    });
    lines.extend(purposes.collect::<indexmap::IndexSet<_>>());
    lines
}

fn as_text(plans: &[PrintedPlan], course: &Course) -> String {
    let mut parts = Vec::new();
    for (number, printed) in (1..).zip(plans) {
        parts.extend((plans.len() > 1).then(|| format!("Plan {number} of {}\n", plans.len())));
        parts.push(lines_of(printed, course).iter().map(|line| one_line(line) + "\n").collect());
    }
    parts.join("\n")
}

fn read(path: &Path, name: &str) -> Result<Vec<PrintedPlan>> {
    let text = if path == Path::new("-") {
        text::read_from(io::stdin(), Path::new(name), limits::PRINTED_PLAN_BYTES)?
    } else {
        text::read(path, limits::PRINTED_PLAN_BYTES)?
    };
    if text.starts_with(r#"{"Event""#) {
        return Err(Error::file(format!("{name} is an event log, and not a printed plan"))
            .help("`joinlab replay` reads event logs"));
    }
    PrintedPlan::all_in(&text).map_err(|error| error.in_document(name))
}

pub(super) fn run(options: &Options, common: &Common) -> Ended {
    let is_piped_in = options.file == Path::new("-");
    let name =
        if is_piped_in { "standard input".to_owned() } else { options.file.display().to_string() };
    let plans = read(&options.file, &name)?;
    if options.json {
        output::print_data(&format!("{:#}\n", as_json(&plans)))?;
    } else if io::stdout().is_terminal() && io::stdin().is_terminal() {
        let context = interactive::context(common.course()?, common);
        return interactive::open(
            context,
            Start::Explain { name, plans },
            Budget::default(),
            common,
        );
    } else {
        output::print(&as_text(&plans, &common.course()?))?;
    }
    Ok(0)
}
