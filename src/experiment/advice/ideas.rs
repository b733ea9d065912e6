//! The changes that are worth trying on a run. None is shown until it has been tried.

use std::collections::BTreeMap;

use super::code;
use crate::error::Result;
use crate::experiment::Experiment;
use crate::plan::Settings;
use crate::plan::fixes::{Fix, JoinSide, can_route_nulls, can_salt};
use crate::plan::logical::{Hint, Side, TableName};
use crate::script::Language;
use crate::trace::{Bytes, HotKey, Kind, Operator, Trace, TracedJoin};
use crate::words::{count, listed, round_number};

const MOST_PARTITIONS: u64 = 10_000;
const MOST_SALTS: u64 = 500;
/// Only this many of the largest joins get ideas, so that advice comes quickly.
const MOST_JOINS: usize = 3;
/// A partition should take this share of a task's memory.
const PARTITION_SHARE: f64 = 0.33;

/// A change, with its words.
pub(super) struct Idea {
    pub title: String,
    pub reason: String,
    pub code: Vec<String>,
    pub change: Tweak,
}

/// What an idea lays over the script.
#[derive(PartialEq)]
pub(super) enum Tweak {
    Settings(Vec<(&'static str, String)>),
    Query(Fix),
}

impl Tweak {
    pub fn applied_to(&self, experiment: &Experiment) -> Result<Experiment> {
        let mut changed = experiment.clone();
        let mut what_if = changed.environment.settings.what_if.clone();
        match self {
            Self::Settings(settings) => what_if
                .pinned
                .extend(settings.iter().map(|(name, value)| ((*name).to_owned(), value.clone()))),
            Self::Query(fix) => what_if.fix = Some(fix.clone()),
        }
        changed.environment.settings = changed.environment.settings.with_what_if(what_if)?;
        Ok(changed)
    }
}

/// One input of a join that ran.
struct Input<'a> {
    side: Side,
    /// Missing if it is made of several tables.
    table: Option<&'a TableName>,
    bytes: Bytes,
    key_columns: Vec<String>,
    hot_key: Option<&'a HotKey>,
}

struct Adviser<'a> {
    trace: &'a Trace,
    settings: &'a Settings,
    language: Language,
    ideas: Vec<Idea>,
}

pub(super) fn all(trace: &Trace, settings: &Settings, language: Language) -> Vec<Idea> {
    let mut adviser = Adviser { trace, settings, language, ideas: Vec::new() };
    if trace.overrun.is_some() {
        adviser.without_broadcasts();
        return adviser.ideas;
    }
    let mut joins: Vec<_> =
        trace.operators().filter_map(|operator| Some((operator, operator.as_join()?))).collect();
    joins.retain(|(_, join)| !join.choice.winner.broadcasts());
    joins.sort_by_key(|(operator, _)| {
        std::cmp::Reverse(operator.inputs.iter().map(|input| input.amount().bytes).sum::<Bytes>())
    });
    for (rank, (operator, join)) in joins.into_iter().enumerate() {
        let inputs = Side::BOTH.map(|side| adviser.input(operator, join, side));
        for (input, partner) in [(&inputs[0], &inputs[1]), (&inputs[1], &inputs[0])] {
            adviser.broadcast(join, input, partner);
            if rank < MOST_JOINS {
                adviser.cure_skew(join, input, partner);
            }
        }
        if rank == 0 {
            adviser.buckets(&inputs);
        }
    }
    adviser.partitions();
    adviser.adaptive();
    adviser.memory();
    adviser.ideas
}

impl<'a> Adviser<'a> {
    fn add(&mut self, title: String, reason: impl Into<String>, code: Vec<String>, change: Tweak) {
        if !self.ideas.iter().any(|idea| idea.change == change) {
            self.ideas.push(Idea { title, reason: reason.into(), code, change });
        }
    }

    fn add_setting(&mut self, title: String, reason: &str, settings: Vec<(&'static str, String)>) {
        let code = settings
            .iter()
            .flat_map(|(name, value)| code::setting(name, value, self.language))
            .collect();
        self.add(title, reason, code, Tweak::Settings(settings));
    }

    fn input(&self, operator: &'a Operator, join: &'a TracedJoin, side: Side) -> Input<'a> {
        let input = &operator.inputs[side as usize];
        let writer = input.walk().find_map(|below| {
            if let Kind::Fetch { stages, .. } = &below.kind { stages.first() } else { None }
        });
        let writer = writer.filter(|_| input.is_shuffled()).map(|stage| &self.trace.stages[*stage]);
        Input {
            side,
            table: join.choice.inputs[side as usize].table.as_ref(),
            bytes: writer.map_or(input.amount(), |stage| stage.end.written()).bytes,
            key_columns: input
                .key_columns
                .iter()
                .map(|column| input.columns[*column].clone())
                .collect(),
            hot_key: writer.and_then(|stage| stage.end.as_shuffle()?.hot_key.as_ref()),
        }
    }

    fn cores(&self) -> u64 {
        (self.trace.executors * self.trace.cores) as u64
    }

    /// Enough that the largest shuffle fits in memory, and that every core has work.
    fn enough_partitions(&self) -> u64 {
        let fetched = |stage: &crate::trace::Stage| -> Bytes {
            let fetches =
                stage.root.walk().filter(|operator| matches!(operator.kind, Kind::Fetch { .. }));
            fetches.map(|fetch| fetch.amount().bytes).sum()
        };
        let largest = self.trace.stages.iter().map(fetched).max().unwrap_or_default();
        let for_memory =
            largest.share_of(self.trace.task_memory.unwrap_or_default()) / PARTITION_SHARE;
        round_number(for_memory).max(self.cores()).min(MOST_PARTITIONS)
    }

    fn without_broadcasts(&mut self) {
        let reason = "The table is too large to broadcast. A sort-merge join works at any size.";
        self.add(
            "Remove the broadcast hint".to_owned(),
            reason,
            Vec::new(),
            Tweak::Query(Fix::NoBroadcast),
        );
        self.add_setting(
            "Turn off automatic broadcasts".to_owned(),
            reason,
            vec![("spark.sql.autoBroadcastJoinThreshold", "-1".to_owned())],
        );
    }

    fn broadcast(&mut self, join: &TracedJoin, input: &Input, partner: &Input) {
        let may_fit = (input.bytes.0 as i64) < self.settings.driver_memory;
        let is_worth_trying =
            may_fit && input.bytes <= partner.bytes && join.choice.kind.can_broadcast(input.side);
        if let Some(table) = input.table.filter(|_| is_worth_trying) {
            let reason = format!(
                "Each executor gets a copy of {}, and the other side is not shuffled.",
                table.name
            );
            let code = vec![code::hint(Hint::Broadcast, table, self.language)];
            self.add(
                format!("Broadcast {}", table.name),
                reason,
                code,
                Tweak::Query(Fix::Broadcast(table.name.clone())),
            );
        }
    }

    fn cure_skew(&mut self, join: &TracedJoin, input: &Input, partner: &Input) {
        let (Some(key), Some(table)) = (input.hot_key, input.table) else { return };
        let name = &table.name;
        let side = JoinSide {
            tables: name.clone(),
            partner: join.choice.inputs[partner.side as usize].name.clone(),
        };
        if key.is_null
            && can_route_nulls(&join.choice.kind, input.side)
            && let [column] = &input.key_columns[..]
        {
            let reason = "A NULL key matches nothing, yet all go to one task. Join with_key, and add without_key with a union.";
            let code = code::route_nulls(name, column, self.language);
            self.add(
                "Send NULL keys around the join".to_owned(),
                reason,
                code,
                Tweak::Query(Fix::RouteNulls(side)),
            );
        } else if let Some(other) =
            partner.table.filter(|_| can_salt(&join.choice.kind, input.side))
        {
            for salts_for_core in [2, 10] {
                let salts =
                    round_number((salts_for_core * self.cores()) as f64).min(MOST_SALTS) as usize;
                let reason = format!(
                    "A salt cuts the hot key {} into {salts} keys. Join salted to copies, on the key and the salt.",
                    key.text
                );
                let code = code::salt(name, &other.name, salts, self.language);
                self.add(
                    format!("Salt {name}"),
                    reason,
                    code,
                    Tweak::Query(Fix::Salt(side.clone(), salts)),
                );
            }
        }
    }

    fn buckets(&mut self, inputs: &[Input; 2]) {
        // The model gives every bucket the same size, which a hot key would not.
        if inputs.iter().any(|input| input.hot_key.is_some()) || !self.trace.is_scaled() {
            return;
        }
        let buckets = self.enough_partitions() as usize;
        let by_table = inputs.iter().filter(|input| !input.key_columns.is_empty());
        let by_table: BTreeMap<_, _> = by_table
            .filter_map(|input| Some((input.table?.name.clone(), input.key_columns.clone())))
            .collect();
        if !by_table.is_empty() {
            let code = by_table
                .iter()
                .map(|(table, columns)| code::buckets(table, columns, buckets, self.language))
                .collect();
            let title = format!("Store {} in buckets", listed(by_table.keys().cloned().collect()));
            let reason = "A table in buckets needs no shuffle. Writing it costs one, so this pays only if the join runs often.";
            self.add(title, reason, code, Tweak::Query(Fix::Buckets(by_table, buckets)));
        }
    }

    fn partitions(&mut self) {
        let now = self.settings.shuffle_partitions as u64;
        let enough = self.enough_partitions();
        let reason = match enough.cmp(&now) {
            std::cmp::Ordering::Greater => {
                "Smaller partitions fit in memory, and give every core some work."
            }
            std::cmp::Ordering::Less => {
                "Each task has a fixed cost, and these have very little to do."
            }
            std::cmp::Ordering::Equal => return,
        };
        let title = format!("Use {}", count(enough, "shuffle partition"));
        self.add_setting(title, reason, vec![("spark.sql.shuffle.partitions", enough.to_string())]);
    }

    fn adaptive(&mut self) {
        let switches = [
            ("spark.sql.adaptive.enabled", self.settings.adaptive),
            ("spark.sql.adaptive.skewJoin.enabled", self.settings.skew_join),
        ];
        let off: Vec<_> = switches
            .into_iter()
            .filter(|(_, is_on)| !is_on)
            .map(|(name, _)| (name, "true".to_owned()))
            .collect();
        if !off.is_empty() {
            let reason = "Spark then measures each shuffle. It splits skewed partitions, merges small ones, and may broadcast.";
            self.add_setting("Turn on adaptive execution".to_owned(), reason, off);
        }
    }

    fn memory(&mut self) {
        const NAME: &str = "spark.executor.memory";
        const TIMES: i64 = 4;
        if self.trace.operators().any(|operator| operator.spilled().0 > 0) {
            let gigabytes = (self.settings.executor_memory.saturating_mul(TIMES) >> 30).max(1);
            let value = format!("{gigabytes}g");
            let code = code::at_start(NAME, &value, self.language);
            let reason = "Tasks spill to disk because their rows do not fit in memory.";
            self.add(
                format!("Give each executor {gigabytes} GB"),
                reason,
                code,
                Tweak::Settings(vec![(NAME, value)]),
            );
        }
    }
}
