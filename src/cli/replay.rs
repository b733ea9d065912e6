//! `joinlab replay`: a Spark event log in the lanes, as text, or as JSON.

use std::io::IsTerminal;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::options::Common;
use super::{Ended, interactive, output};
use crate::course::Course;
use crate::diagnosis::ReadPlan;
use crate::error::Error;
use crate::eventlog::{
    self, Ending, Log, LoggedExchange, LoggedQuery, LoggedStage, LoggedTask, TaskEnding,
};
use crate::limits::Budget;
use crate::tui::Start;
use crate::words::{describe_bytes, describe_duration};

/// What `joinlab replay` is given.
#[derive(clap::Args)]
pub(super) struct Options {
    /// The file or the folder that Spark wrote in spark.eventLog.dir
    event_log: PathBuf,
    /// Only the query with this id, as in the SQL tab of Spark's UI
    #[arg(long, value_name = "ID")]
    query: Option<u64>,
    /// Print one JSON document, with Spark's metrics for each query
    #[arg(long)]
    json: bool,
}

type Figure = fn(&LoggedTask) -> u64;

fn totals(stages: &[LoggedStage]) -> serde_json::Map<String, Value> {
    let sum =
        |figure: Figure| stages.iter().map(|stage| stage.sum(figure)).fold(0, u64::saturating_add);
    // Spark counts a task as failed when its output is lost, although it finished.
    let resubmitted: u64 = stages.iter().map(|stage| stage.resubmitted).sum();
    let figures = [
        ("tasks", sum(|task| task.succeeded().into())),
        ("failed_tasks", sum(|task| (task.outcome == TaskEnding::Failed).into()) + resubmitted),
        ("killed_tasks", sum(|task| (task.outcome == TaskEnding::Killed).into())),
        ("input_bytes", sum(|task| task.input_bytes)),
        ("shuffle_written_bytes", sum(|task| task.written_bytes)),
        ("remote_bytes", sum(|task| task.remote_bytes)),
        ("local_bytes", sum(|task| task.local_bytes)),
        ("spilled_bytes", sum(|task| task.spilled_bytes)),
    ];
    figures.into_iter().map(|(name, figure)| (name.to_owned(), figure.into())).collect()
}

fn action(query: &LoggedQuery) -> Value {
    let exchange = |LoggedExchange { operator, rows, bytes }| json!({ "kind": if operator.as_shuffle().is_some() { "shuffle" } else { "broadcast" }, "rows": rows, "bytes": bytes, "of": operator.subject });
    let stage = |stage: &LoggedStage| {
        let timing = [
            ("id".to_owned(), stage.id.into()),
            ("milliseconds".to_owned(), (stage.end() - stage.start()).into()),
        ];
        timing.into_iter().chain(totals(std::slice::from_ref(stage))).collect::<Value>()
    };
    let joins = |plan: &ReadPlan| -> Vec<_> {
        let operators = plan.operators.iter().enumerate();
        let ran = operators
            .filter(|(index, operator)| !plan.is_cached(*index) || query.has_measured(operator));
        ran.filter_map(|(_, operator)| Some(operator.as_join()?.strategy.operator())).collect()
    };
    let (status, error) = match &query.ending {
        Ending::Finished(_) => ("finished", None),
        Ending::Failed(_, error) => ("failed", Some(error)),
        Ending::NotSeen => ("unfinished", None),
    };
    json!({
        "id": query.id, "description": query.description, "status": status, "error": error, "milliseconds": query.duration(),
        "initial_joins": joins(&query.plans[0]), "joins": joins(query.final_plan()),
        "exchanges": query.exchanges().into_iter().map(exchange).collect::<Vec<_>>(),
        "totals": totals(&query.stages),
        "stages": query.stages.iter().map(stage).collect::<Vec<_>>(),
        "settings": query.settings, "findings": query.findings(),
    })
}

fn as_text(log: &Log, course: &Course) -> String {
    let mut lines = vec![format!(
        "Spark {}{}",
        log.spark_version,
        if log.is_finished { "" } else { ", cut short" }
    )];
    for query in &log.queries {
        let duration = describe_duration(query.duration());
        let shuffled = describe_bytes(query.sum(|task| task.written_bytes) as f64);
        lines.push(format!(
            "Query {} ({}): {duration}, {shuffled} shuffled after compression",
            query.id, query.description
        ));
        lines.extend(if let Ending::Failed(_, error) = &query.ending {
            Some(format!("  It failed: {error}"))
        } else {
            None
        });
        for finding in query.findings() {
            lines.push(format!("  {}", super::explain::describe_finding(&finding, course)));
        }
    }
    lines.iter().map(|line| crate::words::one_line(line) + "\n").collect()
}

pub(super) fn run(options: &Options, common: &Common) -> Ended {
    let path = &options.event_log;
    if !options.json && std::io::stdout().is_terminal() && path.exists() {
        let start = Start::Replay { path: path.clone(), query: options.query };
        return interactive::open(
            interactive::context(common.course()?, common),
            start,
            Budget::default(),
            common,
        );
    }
    let mut log = output::with_progress("the log", |progress| {
        eventlog::read(path, &Budget::default(), progress)
    })?;
    for warning in &log.warnings {
        output::warn(&format!("warning: {warning}"));
    }
    log.queries.retain(|query| options.query.is_none_or(|id| id == query.id));
    if let Some(id) = options.query.filter(|_| log.queries.is_empty()) {
        return Err(Error::file(format!("the log has no query {id} that ran a task")).into());
    }
    if !options.json {
        return output::print(&as_text(&log, &common.course()?)).map(|()| 0).map_err(Into::into);
    }
    // A query at a time, so that a long log's document is never held whole.
    let head = json!({ "spark_version": log.spark_version, "finished": log.is_finished, "executors": log.executors.len() });
    output::print_data(&format!("{},\"actions\":[", head.to_string().trim_end_matches('}')))?;
    for (index, query) in log.queries.iter().enumerate() {
        output::print_data(&format!("{}\n{}", if index == 0 { "" } else { "," }, action(query)))?;
    }
    output::print("\n]}\n")?;
    Ok(0)
}
