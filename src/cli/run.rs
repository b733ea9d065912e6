//! `joinlab run`: a script's output, with no terminal app.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::options::Cluster;
use super::{Ended, Failure, output};
use crate::cluster::cost::Cost;
use crate::data::files::{FileTable, import};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Budget;
use crate::script::{self, ActionRun, Console, Transcript};
use crate::trace::{Broadcast, Bytes, End, Operator, Stage, Trace};

/// What `joinlab run` is given.
#[derive(clap::Args)]
pub(super) struct Options {
    /// A .py, .scala or .sql script, or a notebook
    script: PathBuf,
    /// Print one JSON document, with each action's exchanges
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    cluster: Cluster,
}

struct Streams {
    /// Under `--json`, the script's own output goes into the document.
    kept: Option<Transcript>,
}

impl Console for Streams {
    fn print(&mut self, text: &str) -> Result<()> {
        self.kept
            .as_mut()
            .map_or_else(|| output::print_data(text), |transcript| transcript.print(text))
    }

    fn warn(&mut self, text: &str) {
        output::warn(text);
    }
}

fn load((name, path): &(String, PathBuf), budget: &Budget) -> Result<(String, Arc<FileTable>)> {
    Ok((
        name.clone(),
        Arc::new(output::with_progress(name, |progress| import::open(path, budget, progress))?),
    ))
}

fn stage_model(stage: &Stage) -> Value {
    let loads = stage.loads();
    let shuffled = if stage.end.as_shuffle().is_some() { stage.end.written().bytes.0 } else { 0 };
    json!({
        "tasks": stage.task_count(),
        "seconds": stage.time().map_or(0, |time| time.end - time.start) as f64 / 1000.0,
        "largest_task_bytes": loads.iter().map(|load| load.read.0).max().unwrap_or(0),
        "shuffle_bytes": shuffled,
        "spill_bytes": stage.root.walk().map(Operator::spilled).sum::<Bytes>().0,
        "reads_table": stage.reads_table(),
    })
}

fn model(trace: &Trace) -> Value {
    let cost = Cost::of(trace);
    json!({
        "seconds": cost.seconds,
        "network_bytes": cost.network as u64,
        "spill_bytes": cost.spill as u64,
        "stages": trace.stages.iter().map(stage_model).collect::<Vec<_>>(),
    })
}

fn report(action: &ActionRun) -> Value {
    let exchange = |stage: &Stage| {
        let kind = match stage.end {
            End::Shuffle(_) => "shuffle",
            End::Broadcast(_) => "broadcast",
            End::Gather { .. } | End::Result => return None,
        };
        let written = stage.end.written();
        let mut exchange =
            json!({ "kind": kind, "rows": written.rows.0, "bytes": written.bytes.0 });
        if let End::Broadcast(Broadcast { table: Some(table), .. }) = &stage.end {
            exchange["modelled_built_bytes"] = json!(table.bytes.0);
        }
        Some(exchange)
    };
    let trace = action.trace.counted();
    let traffic = trace.traffic();
    json!({
        "action": action.name,
        "rows": trace.result_rows().0,
        "exchanges": trace.stages.iter().filter(|stage| stage.subquery.is_none()).filter_map(exchange).collect::<Vec<_>>(),
        "network": { "rows": traffic.network.rows.0, "bytes": traffic.network.bytes.0 },
        "model": model(&action.trace),
        "findings": crate::diagnosis::findings_of_script(&action.trace),
    })
}

pub(super) fn run(Options { script: path, json, cluster }: &Options) -> Ended {
    let mut environment = cluster.environment()?;
    let (source, language) = script::read(path)?;
    environment.tables = cluster
        .table_files()?
        .iter()
        .map(|table| load(table, &environment.budget))
        .collect::<Result<_>>()?;
    environment.settings.is_watched = false;
    let mut streams = Streams { kept: json.then(Transcript::default) };
    let mut outcome = script::run(&source, language, &environment, &mut streams);
    outcome.error = outcome
        .error
        .take()
        .or_else(|| outcome.check_declared(&environment.settings.what_if.declared).err());
    if let Some(transcript) = streams.kept {
        let actions: Vec<_> = outcome.actions.iter().map(report).collect();
        output::print_data(&format!(
            "{:#}\n",
            json!({ "actions": actions, "output": transcript.output, "error": outcome.error.as_ref().map(Error::to_string) })
        ))?;
    }
    match outcome.error {
        Some(error) if error.kind != ErrorKind::Cancelled => {
            Err(Failure::Script(script::render_error(&error, path, &source, language)))
        }
        _ => Ok(0),
    }
}
