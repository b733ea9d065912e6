//! A plan from a real Spark, less the wrappers that only Spark cares about.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::arguments::{plan_id, without_ids};
use super::{JoinFacts, Metric, ShuffleFacts, WrittenOperator, names};
use crate::plan::logical::Side;
use crate::plan::physical::Strategy;
use crate::plan::purposes::purpose_of;
use crate::trace::{Amount, Routing};

const LONGEST_NAME: usize = 60;
const LONGEST_DETAIL: usize = 240;
const MOST_TABLES_IN_A_SUBJECT: usize = 4;

/// What an operator is, as far as the travel of rows goes.
#[derive(Clone, Debug, PartialEq)]
pub enum OperatorRole {
    Scan,
    Project,
    Shuffle(Box<ShuffleFacts>),
    Broadcast {
        is_hashed: bool,
    },
    /// It reads what another exchange wrote, and has that one's accumulators.
    Reused {
        is_broadcast: bool,
    },
    /// What is below it runs as a job of its own.
    Subquery {
        prunes: bool,
    },
    /// What is below it runs only when the cache is filled.
    Cache,
    Join(Box<JoinFacts>),
    /// It stands for an input that the text ends before.
    CutOff,
    Other,
}

/// One line of a plan.
#[derive(Debug)]
pub struct ReadOperator {
    /// As it is written, so that it can be found again in Spark's UI.
    pub name: String,
    /// Its arguments, without ids. A scan's or a command's could hold a password, so those are left
    /// out.
    pub detail: String,
    pub role: OperatorRole,
    /// The tables that its rows come from.
    pub subject: String,
    pub parent: Option<usize>,
    /// A join's left and right inputs are the first two. Subqueries come last.
    pub inputs: Vec<usize>,
    /// For an exchange or a subquery, the number that a reuse of it refers to.
    pub plan_id: Option<u32>,
    /// Its size, where a printed plan gives one.
    pub statistics: Option<Amount>,
    accumulators: Vec<(Metric, u64)>,
}

/// A tree of operators of any kind.
#[derive(Debug, Default)]
pub struct ReadPlan {
    /// Parents first.
    pub operators: Vec<ReadOperator>,
}

fn role_of(written: &WrittenOperator) -> OperatorRole {
    let name = names::spark_name(written.name());
    let arguments = written.arguments();
    if let Some(strategy) = Strategy::ALL.into_iter().find(|known| known.operator() == name) {
        return OperatorRole::Join(Box::new(JoinFacts::read(strategy, arguments)));
    }
    match name {
        "Exchange" => OperatorRole::Shuffle(Box::new(ShuffleFacts::read(arguments))),
        "BroadcastExchange" => {
            OperatorRole::Broadcast { is_hashed: !arguments.contains("Identity") }
        }
        "ReusedExchange" => OperatorRole::Reused { is_broadcast: arguments.contains("Broadcast") },
        "Subquery" => {
            OperatorRole::Subquery { prunes: written.simple_string.contains("dynamicpruning") }
        }
        "InMemoryTableScan" => OperatorRole::Cache,
        "Scan" | "Range" => OperatorRole::Scan,
        "Project" => OperatorRole::Project,
        _ => OperatorRole::Other,
    }
}

fn detail_of(written: &WrittenOperator, role: &OperatorRole) -> String {
    const SAFE: [&str; 7] =
        ["Filter", "Project", "Sort", "Aggregate", "AQEShuffleRead", "Limit", "Window"];
    let name = names::spark_name(written.name());
    let arguments = written.arguments();
    match role {
        OperatorRole::Scan => written.table().unwrap_or_default(),
        OperatorRole::Shuffle(_) | OperatorRole::Join(_) => {
            without_ids(shortened(arguments, LONGEST_DETAIL))
        }
        _ if SAFE.iter().any(|safe| name.ends_with(safe)) => {
            without_ids(shortened(arguments, LONGEST_DETAIL))
        }
        _ => String::new(),
    }
}

fn shortened(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

impl ReadPlan {
    pub fn new(written: &WrittenOperator) -> Self {
        let mut plan = Self::default();
        plan.add(written, None);
        plan.find_executor_broadcasts();
        plan.name_tables();
        plan
    }

    fn push(&mut self, name: &str, role: OperatorRole, parent: Option<usize>) -> usize {
        self.operators.push(ReadOperator {
            name: if role == OperatorRole::Scan { "Scan" } else { shortened(name, LONGEST_NAME) }
                .to_owned(),
            detail: String::new(),
            role,
            subject: String::new(),
            parent,
            inputs: Vec::new(),
            plan_id: None,
            statistics: None,
            accumulators: Vec::new(),
        });
        self.operators.len() - 1
    }

    fn add(&mut self, mut written: &WrittenOperator, parent: Option<usize>) -> usize {
        let mut statistics = written.statistics;
        while let Some(inner) = written.wrapped() {
            written = inner;
            statistics = inner.statistics.or(statistics);
        }
        let index = self.push(written.name(), role_of(written), parent);
        let operator = &mut self.operators[index];
        operator.detail = detail_of(written, &operator.role);
        operator.plan_id = plan_id(written.arguments());
        operator.statistics = statistics;
        let metrics = written.metrics.iter();
        operator.accumulators = metrics
            .filter_map(|metric| Some((Metric::named(&metric.name)?, metric.accumulator_id)))
            .collect();

        let (subqueries, children): (Vec<_>, Vec<_>) =
            written.children.iter().partition(|child| child.name().contains("Subquery"));
        let mut inputs: Vec<_> =
            children.iter().map(|child| self.add(child, Some(index))).collect();
        while self.operators[index].as_join().is_some() && inputs.len() < Side::BOTH.len() {
            inputs.push(self.push("…", OperatorRole::CutOff, Some(index)));
        }
        inputs.extend(subqueries.iter().map(|subquery| self.add(subquery, Some(index))));
        match (&self.operators[index].role, inputs.first()) {
            // A log repeats the original below its reuse.
            (OperatorRole::Reused { .. }, Some(&original)) => {
                let original = &self.operators[original];
                let shared = (original.accumulators.clone(), original.plan_id);
                (self.operators[index].accumulators, self.operators[index].plan_id) = shared;
                self.operators.truncate(index + 1);
            }
            _ => self.operators[index].inputs = inputs,
        }
        index
    }

    /// Databricks writes a broadcast as a shuffle into one partition, which every executor reads.
    fn find_executor_broadcasts(&mut self) {
        for index in 0..self.operators.len() {
            let Some(join) = self.operators[index].as_join() else { continue };
            if !join.strategy.broadcasts() {
                continue;
            }
            let is_hashed = join.strategy == Strategy::BroadcastHash;
            let sides = join.build.map_or(vec![Side::Right, Side::Left], |side| vec![side]);
            let exchange = |side| Some((side, self.exchange_under(index, side)?));
            let Some((side, exchange)) = sides.into_iter().find_map(exchange) else { continue };
            match &mut self.operators[exchange].role {
                OperatorRole::Reused { is_broadcast } => *is_broadcast = true,
                role => *role = OperatorRole::Broadcast { is_hashed },
            }
            if let OperatorRole::Join(join) = &mut self.operators[index].role {
                join.build = Some(side);
            }
        }
    }

    /// Numbers the tables that have no name, and gives every operator its subject.
    pub(super) fn name_tables(&mut self) {
        let is_unnamed =
            |scan: &&mut ReadOperator| scan.role == OperatorRole::Scan && scan.detail.is_empty();
        for (number, scan) in (1..).zip(self.operators.iter_mut().filter(is_unnamed)) {
            scan.detail = format!("table {number}");
        }
        let has_reuse = self
            .operators
            .iter()
            .any(|operator| matches!(operator.role, OperatorRole::Reused { .. }));
        let mut by_plan_id = HashMap::<u32, String>::new();
        // A reuse may come before its original, so it takes a second pass.
        for _ in 0..=usize::from(has_reuse) {
            for index in (0..self.operators.len()).rev() {
                let subject = self.subject_of(index, &by_plan_id);
                let operator = &mut self.operators[index];
                if operator.is_exchange() {
                    by_plan_id.extend(operator.plan_id.map(|id| (id, subject.clone())));
                }
                operator.subject = subject;
            }
        }
    }

    fn subject_of(&self, index: usize, by_plan_id: &HashMap<u32, String>) -> String {
        let operator = &self.operators[index];
        let original = || by_plan_id.get(&operator.plan_id?).cloned();
        let inputs = operator.inputs.iter().map(|input| &self.operators[*input]);
        let sources = inputs.filter(|input| !matches!(input.role, OperatorRole::Subquery { .. }));
        let tables: IndexSet<_> = sources.flat_map(|input| input.subject.split('+')).collect();
        match operator.role {
            OperatorRole::Scan => operator.detail.clone(),
            OperatorRole::Reused { .. } => original().unwrap_or_else(|| "reused rows".to_owned()),
            OperatorRole::Cache if !operator.detail.is_empty() => operator.detail.clone(),
            OperatorRole::Cache if tables.is_empty() => "a cache".to_owned(),
            _ if tables.is_empty() => "other rows".to_owned(),
            _ => tables.into_iter().take(MOST_TABLES_IN_A_SUBJECT).collect::<Vec<_>>().join("+"),
        }
    }

    pub fn memory(&self) -> usize {
        let texts = |operator: &ReadOperator| {
            operator.name.len() + 2 * operator.detail.len() + operator.subject.len()
        };
        self.operators.iter().map(|operator| size_of::<ReadOperator>() + texts(operator)).sum()
    }

    /// The place of each operator, after those of its inputs.
    pub fn inputs_first(&self) -> Vec<usize> {
        let mut order = Vec::new();
        let mut waiting = vec![0];
        while let Some(index) = waiting.pop() {
            order.push(index);
            waiting.extend(&self.operators[index].inputs);
        }
        order.reverse();
        order
    }

    /// The place of each join, after those that feed it. Join 1 is the first.
    pub fn joins(&self) -> Vec<(usize, &JoinFacts)> {
        let join = |index: usize| Some((index, self.operators[index].as_join()?));
        self.inputs_first().into_iter().filter_map(join).collect()
    }

    /// An operator's place, and then the places of all above it.
    fn upwards(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |below| self.operators[*below].parent)
    }

    pub(super) fn depth(&self) -> usize {
        let mut depths = Vec::new();
        for operator in &self.operators {
            depths.push(operator.parent.map_or(1, |parent| depths[parent] + 1));
        }
        depths.into_iter().max().unwrap_or(0)
    }

    pub fn is_cached(&self, index: usize) -> bool {
        self.upwards(index).skip(1).any(|above| self.operators[above].role == OperatorRole::Cache)
    }

    pub fn is_in_subquery(&self, index: usize) -> bool {
        self.upwards(index)
            .any(|above| matches!(self.operators[above].role, OperatorRole::Subquery { .. }))
    }

    /// The operator at the top of the stage that runs this one's work. For an exchange, that is
    /// itself.
    pub fn top_of_stage(&self, index: usize) -> usize {
        self.upwards(index).find(|above| self.operators[*above].ends_stage()).unwrap_or(0)
    }

    /// The operators of the stage that ends at `top`, and the exchanges that it reads.
    pub fn stage(&self, top: usize) -> (Vec<usize>, Vec<usize>) {
        let mut inside = vec![top];
        let mut read = Vec::new();
        let mut waiting = self.operators[top].inputs.clone();
        while let Some(index) = waiting.pop() {
            let operator = &self.operators[index];
            if operator.ends_stage() || matches!(operator.role, OperatorRole::Reused { .. }) {
                read.push(index);
            } else {
                inside.push(index);
                waiting.extend(&operator.inputs);
            }
        }
        read.sort_unstable();
        (inside, read)
    }

    /// One of the two inputs of the join at `index`.
    pub fn side(&self, index: usize, side: Side) -> &ReadOperator {
        &self.operators[self.operators[index].inputs[side as usize]]
    }

    /// The exchange, or the reuse of one, that one side of a join comes straight from.
    pub fn exchange_under(&self, join: usize, side: Side) -> Option<usize> {
        let mut index = self.operators[join].inputs[side as usize];
        while matches!(self.operators[index].spark_name(), "Sort" | "AQEShuffleRead" | "Project") {
            index = *self.operators[index].inputs.first()?;
        }
        let found = &self.operators[index];
        (found.is_exchange() || matches!(found.role, OperatorRole::Reused { .. })).then_some(index)
    }

    /// The names that joinlab does not know.
    pub fn unknown_names(&self) -> Vec<&str> {
        let is_unknown = |operator: &&ReadOperator| {
            operator.role == OperatorRole::Other
                && purpose_of(operator.spark_name()).is_none()
                && !names::is_wrapper(&operator.name)
        };
        let names: IndexSet<_> =
            self.operators.iter().filter(is_unknown).map(|operator| &*operator.name).collect();
        names.into_iter().collect()
    }
}

impl ReadOperator {
    pub fn spark_name(&self) -> &str {
        match self.role {
            OperatorRole::Broadcast { .. } => "BroadcastExchange",
            _ => names::spark_name(&self.name),
        }
    }

    pub fn accumulator(&self, metric: Metric) -> Option<u64> {
        self.accumulators.iter().find(|(measured, _)| *measured == metric).map(|(_, id)| *id)
    }

    pub fn as_join(&self) -> Option<&JoinFacts> {
        if let OperatorRole::Join(join) = &self.role { Some(join) } else { None }
    }

    pub fn as_shuffle(&self) -> Option<&ShuffleFacts> {
        if let OperatorRole::Shuffle(shuffle) = &self.role { Some(shuffle) } else { None }
    }

    pub(super) fn gathers_all_rows(&self) -> bool {
        self.as_shuffle().is_some_and(|shuffle| shuffle.routing == Some(Routing::Single))
    }

    pub fn is_exchange(&self) -> bool {
        matches!(self.role, OperatorRole::Shuffle(_) | OperatorRole::Broadcast { .. })
    }

    fn ends_stage(&self) -> bool {
        self.is_exchange() || matches!(self.role, OperatorRole::Subquery { .. })
    }
}
