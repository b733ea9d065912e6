//! Reads a log a line at a time, and keeps only its plans and a few figures for each task.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, ErrorKind, Read};
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use super::json::{EndReason, Event, Properties, TaskInfo, TaskMetrics};
use super::source::LogParts;
use super::{Ending, Log, LoggedQuery, LoggedStage, LoggedTask, TaskEnding};
use crate::data::files::import::ReportProgress;
use crate::diagnosis::{Metric, ReadPlan};
use crate::error::{Error, Result};
use crate::limits::{self, Budget, Reservation};
use crate::plan::Settings;

/// Text from a log is cut to so many characters.
const LONGEST_VERSION: usize = 20;
const LONGEST_DESCRIPTION: usize = 100;
const LONGEST_ERROR: usize = 200;

const JOIN_SETTINGS: [&str; 6] = [
    "spark.sql.autoBroadcastJoinThreshold",
    "spark.sql.shuffle.partitions",
    "spark.sql.join.preferSortMergeJoin",
    "spark.sql.adaptive.enabled",
    "spark.sql.adaptive.autoBroadcastJoinThreshold",
    "spark.sql.adaptive.skewJoin.enabled",
];

struct Reader {
    log: Log,
    settings: BTreeMap<&'static str, String>,
    queries: IndexMap<u64, LoggedQuery>,
    /// Each stage's query, and its place among that query's stages.
    stages: HashMap<u64, (u64, usize)>,
    executors: IndexSet<String>,
    memory: Reservation,
}

/// Only a value that Spark would accept is kept, so nothing else can be shown under one of these
/// names.
fn join_settings(written: Option<Properties>) -> impl Iterator<Item = (&'static str, String)> {
    let mut written = written.unwrap_or_default();
    let all = JOIN_SETTINGS.into_iter().filter_map(move |name| Some((name, written.remove(name)?)));
    all.filter(|(name, value)| Settings::default().set(name, value).is_ok())
}

fn first_line(text: &str, most: usize) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(most).collect()
}

impl Reader {
    fn add(&mut self, event: Event) -> Result<()> {
        let plan = event.plan.as_ref().map(ReadPlan::new);
        self.memory
            .grow(plan.as_ref().map_or(0, ReadPlan::memory) + 4 * size_of::<LoggedTask>())?;
        let kind = event.kind.rsplit("SparkListener").next().unwrap_or_default();
        match (kind, plan, self.queries.get_mut(&event.query)) {
            ("LogStart" | "DBCEventLoggingListenerMetadata", ..) => {
                self.log.spark_version = first_line(&event.spark_version, LONGEST_VERSION);
            }
            ("ApplicationEnd", ..) => self.log.is_finished = true,
            ("EnvironmentUpdate", ..) => self.settings.extend(join_settings(event.settings)),
            ("SQLExecutionStart", Some(plan), None) => {
                let mut settings = self.settings.clone();
                settings.extend(join_settings(event.settings));
                let query = LoggedQuery {
                    id: event.query,
                    description: first_line(
                        &event.description.unwrap_or_default(),
                        LONGEST_DESCRIPTION,
                    ),
                    started: event.time,
                    settings,
                    plans: vec![plan],
                    ..LoggedQuery::default()
                };
                self.queries.insert(query.id, query);
            }
            ("SQLAdaptiveExecutionUpdate", Some(plan), Some(query)) => {
                // A plan that no stage ran under is of no more use, unless it was the first.
                let last = query.plans.len() - 1;
                query.plans.pop_if(|_| {
                    last > 0 && query.stages.last().is_none_or(|stage| stage.plan < last)
                });
                query.plans.push(plan);
            }
            ("DriverAccumUpdates", _, Some(query)) => {
                query.driver_totals.extend(
                    event.driver_updates.iter().map(|(id, value)| (*id, (*value).max(0) as u64)),
                );
            }
            ("SQLExecutionEnd", _, Some(query)) => {
                let error = event.error.filter(|error| !error.is_empty());
                query.ending = error.map_or(Ending::Finished(event.time), |error| {
                    Ending::Failed(event.time, first_line(&error, LONGEST_ERROR))
                });
            }
            ("StageSubmitted", ..) => {
                if let Some(query) =
                    event.properties.and_then(|properties| properties.query?.parse().ok())
                {
                    self.add_stage(event.stage.id, query);
                }
            }
            ("TaskEnd", ..) => {
                let metrics = event.metrics.unwrap_or_default();
                self.add_task(event.stage_id, &event.task, &event.end_reason, metrics);
            }
            _ => {}
        }
        Ok(())
    }

    /// A stage that is tried again stays one stage.
    fn add_stage(&mut self, id: u64, query_id: u64) {
        let is_known = self.stages.get(&id).is_some_and(|(owner, _)| *owner == query_id);
        if !is_known && let Some(query) = self.queries.get_mut(&query_id) {
            self.stages.insert(id, (query_id, query.stages.len()));
            let plan = query.plans.len() - 1;
            query.stages.push(LoggedStage { id, plan, ..LoggedStage::default() });
        }
    }

    fn add_task(&mut self, stage: u64, info: &TaskInfo, reason: &EndReason, metrics: TaskMetrics) {
        // So much that no real figure is cut, and so little that sums of them cannot overflow.
        const MOST: u64 = 1 << 44;
        let Some(stage) = self
            .stages
            .get(&stage)
            .and_then(|(query, at)| self.queries.get_mut(query)?.stages.get_mut(*at))
        else {
            return;
        };
        let executor = self.executors.get_index_of(&*info.executor);
        let outcome = match &*reason.name {
            "Success" => TaskEnding::Succeeded,
            "TaskKilled" | "TaskCommitDenied" => TaskEnding::Killed,
            // This repeats the event of a task that ran earlier.
            "Resubmitted" => return stage.resubmitted += 1,
            _ => TaskEnding::Failed,
        };
        stage.tasks.push(LoggedTask {
            executor: executor
                .unwrap_or_else(|| self.executors.insert_full(info.executor.to_string()).0),
            launched: info.launched.min(MOST),
            ended: info.ended.max(info.launched).min(MOST),
            outcome,
            input_bytes: metrics.input.bytes.min(MOST),
            input_rows: metrics.input.rows.min(MOST),
            local_bytes: metrics.read.bytes.min(MOST),
            remote_bytes: metrics.read.remote_bytes.min(MOST),
            fetched_rows: metrics.read.rows.min(MOST),
            written_bytes: metrics.written.bytes.min(MOST),
            spilled_bytes: metrics.spilled.min(MOST),
        });
        // A partition that was computed twice counts once, as it does in Spark's UI.
        if outcome == TaskEnding::Succeeded
            && stage.finished.insert(
                info.partition
                    .and_then(|partition| partition.try_into().ok())
                    .unwrap_or(info.index),
            )
        {
            for metric in
                info.accumulables.iter().filter(|metric| Metric::named(&metric.name).is_some())
            {
                let update = metric
                    .update
                    .and_then(|raw| raw.get().trim_matches('"').parse::<u64>().ok())
                    .unwrap_or(0);
                let total = stage.totals.entry(metric.id).or_default();
                *total = total.saturating_add(update.min(MOST));
            }
        }
    }

    fn add_line(&mut self, line: &[u8]) -> Result<Result<(), serde_json::Error>> {
        // These are a good part of any log, and hold nothing that others do not.
        const UNUSED: [&[u8]; 4] =
            [b"TaskStart\"", b"JobStart\"", b"StageCompleted\"", b"BlockUpdated\""];
        let kind = line.strip_prefix(br#"{"Event":"SparkListener"#).unwrap_or_default();
        if line.trim_ascii().is_empty() || UNUSED.iter().any(|unused| kind.starts_with(unused)) {
            return Ok(Ok(()));
        }
        let text = String::from_utf8_lossy(line);
        let mut parser = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        // `WrittenOperator` has a limit of its own, and a real plan can be deeper than the
        // parser's.
        parser.disable_recursion_limit();
        match Event::deserialize(&mut parser) {
            Ok(event) if event.kind.is_empty() => Ok(Err(serde::de::Error::missing_field("Event"))),
            Ok(event) => self.add(event).map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }

    fn add_file(
        &mut self,
        path: &Path,
        lines: &mut dyn BufRead,
        step: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let mut line = Vec::new();
        let mut skipped = Vec::new();
        for number in 1usize.. {
            line.clear();
            step()?;
            let stopped = lines.take(limits::EVENT_BYTES as u64).read_until(b'\n', &mut line).err();
            if line.len() == limits::EVENT_BYTES {
                let message = format!(
                    "this event is larger than joinlab's limit of {} MB",
                    limits::EVENT_BYTES >> 20
                );
                return Err(Error::limit(message).in_file(path, number));
            }
            match (self.add_line(&line)?, line.ends_with(b"\n")) {
                (Err(error), _) if number == 1 && stopped.is_none() && self.queries.is_empty() => {
                    return Err(Error::file(format!(
                        "{} is not a Spark event log: {error}",
                        path.display()
                    ))
                    .help("Spark writes one when spark.eventLog.enabled is true"));
                }
                (Err(_), true) => skipped.push(number),
                // The last line of a log that was cut short is not whole.
                _ => {}
            }
            if let Some(error) = stopped.filter(|error| error.kind() != ErrorKind::UnexpectedEof) {
                self.log.warnings.push(format!(
                    "{}:{number}: nothing from here on can be read: {error}",
                    path.display()
                ));
            }
            if !line.ends_with(b"\n") {
                break;
            }
        }
        self.log.warnings.extend(skipped.first().map(|first| {
            format!(
                "{}:{first}: this line is damaged, and is left out ({} in all), so figures may be low",
                path.display(),
                skipped.len()
            )
        }));
        Ok(())
    }
}

pub fn read(path: &Path, budget: &Budget, progress: &ReportProgress) -> Result<Log> {
    read_source(LogParts::find(path)?, budget, progress)
}

pub fn read_built_in(name: &str, bytes: &'static [u8], budget: &Budget) -> Result<Log> {
    read_source(LogParts::BuiltIn(name.into(), bytes), budget, &|_| {})
}

fn read_source(mut source: LogParts, budget: &Budget, progress: &ReportProgress) -> Result<Log> {
    let total = source.stored_bytes().max(1);
    let consumed = Cell::new(0);
    let reported = Cell::new(0);
    let step = || {
        let percent = consumed.get() * 100 / total;
        if reported.replace(percent) != percent {
            progress(percent as f32 / 100.0);
        }
        budget.check_cancelled()
    };
    let (log, settings, queries, stages, executors) = Default::default();
    let mut reader = Reader { log, settings, queries, stages, executors, memory: budget.reserve() };
    stacker::grow(limits::STACK_BYTES / 4, || {
        source.visit(&consumed, &mut |name, lines| reader.add_file(name, lines, &step))
    })?;
    let Reader { log, mut queries, executors, .. } = reader;
    for query in queries.values_mut() {
        query.stages.retain(|stage| !stage.tasks.is_empty());
    }
    let queries = queries.into_values().filter(|query| !query.stages.is_empty()).collect();
    Ok(Log { queries, executors: executors.into_iter().collect(), ..log })
}
