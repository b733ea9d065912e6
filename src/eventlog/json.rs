//! The JSON that Spark writes for an event, as far as joinlab reads it.

use crate::diagnosis::WrittenOperator;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::HashMap;

/// Settings by name.
pub(super) type Properties = HashMap<String, String>;

/// The fields of every event that matters. Each event has a few of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event<'a> {
    #[serde(rename = "Event")]
    pub kind: Cow<'a, str>,
    #[serde(rename = "Spark Version")]
    pub spark_version: String,
    #[serde(rename = "Spark Properties", alias = "modifiedConfigs")]
    pub settings: Option<Properties>,
    #[serde(rename = "executionId")]
    pub query: u64,
    pub description: Option<String>,
    pub time: u64,
    #[serde(rename = "sparkPlanInfo", borrow)]
    pub plan: Option<WrittenOperator<'a>>,
    #[serde(rename = "errorMessage")]
    pub error: Option<String>,
    #[serde(rename = "accumUpdates")]
    pub driver_updates: Vec<(u64, i64)>,
    #[serde(rename = "Stage Info")]
    pub stage: StageInfo,
    #[serde(rename = "Properties")]
    pub properties: Option<StageProperties>,
    #[serde(rename = "Stage ID")]
    pub stage_id: u64,
    #[serde(rename = "Task Info", borrow)]
    pub task: TaskInfo<'a>,
    #[serde(rename = "Task End Reason", borrow)]
    pub end_reason: EndReason<'a>,
    #[serde(rename = "Task Metrics")]
    pub metrics: Option<TaskMetrics>,
}

/// A stage, as an event names it.
#[derive(Default, Deserialize)]
pub(super) struct StageInfo {
    #[serde(rename = "Stage ID")]
    pub id: u64,
}

/// How a task ended.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct EndReason<'a> {
    #[serde(rename = "Reason", borrow)]
    pub name: Cow<'a, str>,
}

/// The properties of a stage, of which one tells its query.
#[derive(Deserialize)]
pub(super) struct StageProperties {
    #[serde(rename = "spark.sql.execution.id")]
    pub query: Option<String>,
}

/// Where and when a task ran.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct TaskInfo<'a> {
    pub index: u64,
    #[serde(rename = "Partition ID")]
    pub partition: Option<i64>,
    #[serde(rename = "Executor ID", borrow)]
    pub executor: Cow<'a, str>,
    #[serde(rename = "Launch Time")]
    pub launched: u64,
    #[serde(rename = "Finish Time")]
    pub ended: u64,
    #[serde(borrow)]
    pub accumulables: Vec<Accumulable<'a>>,
}

/// What one task added to one metric.
#[derive(Deserialize)]
pub(super) struct Accumulable<'a> {
    #[serde(rename = "ID")]
    pub id: u64,
    #[serde(rename = "Name", borrow, default)]
    pub name: Cow<'a, str>,
    #[serde(rename = "Update", borrow)]
    pub update: Option<&'a RawValue>,
}

/// What a task read, wrote and spilled.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TaskMetrics {
    #[serde(rename = "Disk Bytes Spilled")]
    pub spilled: u64,
    #[serde(rename = "Shuffle Read Metrics")]
    pub read: Amounts,
    #[serde(rename = "Shuffle Write Metrics")]
    pub written: Amounts,
    #[serde(rename = "Input Metrics")]
    pub input: Amounts,
}

/// The rows and bytes of one kind of reading or writing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Amounts {
    #[serde(rename = "Local Bytes Read", alias = "Shuffle Bytes Written", alias = "Bytes Read")]
    pub bytes: u64,
    #[serde(rename = "Remote Bytes Read")]
    pub remote_bytes: u64,
    #[serde(rename = "Total Records Read", alias = "Records Read")]
    pub rows: u64,
}
