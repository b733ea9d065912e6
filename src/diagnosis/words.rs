//! What an operator does, and how a join's rows will travel, in plain words.

use super::{JoinFacts, OperatorRole, ReadOperator, ReadPlan, ShuffleFacts};
use crate::plan::logical::{JoinType, Side};
use crate::plan::physical::Strategy;
use crate::plan::purposes::purpose_of;
use crate::trace::Routing;
use crate::words::{count, listed};

impl ReadOperator {
    pub fn purpose(&self) -> &'static str {
        match self.role {
            OperatorRole::CutOff => "The text ends before this input.",
            _ if self.is_partial_aggregate() => crate::plan::purposes::PARTIAL_AGGREGATE,
            _ => purpose_of(self.spark_name())
                .unwrap_or("joinlab does not understand this operator."),
        }
    }

    pub fn is_partial_aggregate(&self) -> bool {
        self.spark_name() == "HashAggregate" && self.detail.contains("partial_")
    }

    /// Its rows and size, where a printed plan gives them.
    pub fn printed_size(&self) -> Option<String> {
        let amount = self.statistics?;
        Some(if amount.rows.0 == 0 {
            amount.bytes.to_string()
        } else {
            format!("{}, {}", amount.rows, amount.bytes)
        })
    }
}

impl JoinFacts {
    /// Spark's name for its type, such as `LeftOuter`.
    pub fn type_name(&self) -> Option<String> {
        Some(super::names::first_word(&self.kind.as_ref()?.to_string()).to_owned())
    }

    /// Such as `on id = customer_id`.
    fn test(&self) -> Option<String> {
        let [left, right] = &self.keys;
        let equality = |(left, right): (&String, &String)| {
            if left == right { left.clone() } else { format!("{left} = {right}") }
        };
        let tests: Vec<_> =
            left.iter().zip(right).map(equality).chain(self.condition.clone()).collect();
        (!tests.is_empty()).then(|| format!(" on {}", listed(tests)))
    }
}

impl ShuffleFacts {
    /// Such as ` by id into 200 partitions`.
    fn manner(&self) -> String {
        let keys = listed(self.keys.clone());
        let by = match self.routing {
            Some(Routing::Hash) if !keys.is_empty() => format!(" by {keys}"),
            Some(Routing::Range) if !keys.is_empty() => format!(" by ranges of {keys}"),
            Some(Routing::RoundRobin) => " evenly".to_owned(),
            Some(Routing::Single) => " into one partition".to_owned(),
            _ => String::new(),
        };
        let into = self.partitions.map(|number| format!(" into {}", count(number, "partition")));
        let cause = if self.is_requested { ", because the code repartitions them" } else { "" };
        format!("{by}{}{cause}", into.unwrap_or_default())
    }
}

fn rows_kept(kind: &JoinType) -> &'static str {
    match kind {
        JoinType::Inner | JoinType::Cross => "",
        JoinType::LeftOuter => " Left rows with no partner are kept.",
        JoinType::RightOuter => " Right rows with no partner are kept.",
        JoinType::FullOuter => " Rows with no partner are kept, from both sides.",
        JoinType::LeftSemi => " It keeps the left rows that have a partner.",
        JoinType::LeftAnti => " It keeps the left rows that have no partner.",
        JoinType::LeftSingle => " It keeps every left row, and fails if one has two partners.",
        JoinType::Existence(_) => " It marks each left row that has a partner.",
    }
}

impl ReadPlan {
    /// What an exchange does with its rows, as a sentence.
    pub fn describe_exchange(&self, index: usize) -> String {
        let exchange = &self.operators[index];
        let size = exchange.printed_size().map_or_default(|size| format!(" ({size})"));
        let verb = match &exchange.role {
            OperatorRole::Shuffle(shuffle) => format!("are shuffled{}", shuffle.manner()),
            OperatorRole::Reused { is_broadcast: false } => {
                "come from a shuffle that is used again".to_owned()
            }
            OperatorRole::Reused { .. } => "come from a broadcast that is used again".to_owned(),
            _ => "are copied to every executor".to_owned(),
        };
        format!("The rows of {}{size} {verb}.", exchange.subject)
    }

    fn describe_side(&self, index: usize, join: &JoinFacts, side: Side) -> String {
        let input = self.side(index, side);
        let subject = &input.subject;
        match self.exchange_under(index, side) {
            Some(exchange) => self.describe_exchange(exchange),
            None if self.inputs_are_cut_off(index) => String::new(),
            None if join.strategy == Strategy::Cartesian && side == Side::Left => String::new(),
            None if join.strategy == Strategy::Cartesian => {
                "One task reads each pair of partitions, so each side is read many times."
                    .to_owned()
            }
            None if join.strategy.shuffles() => {
                format!("The rows of {subject} are already partitioned by the key, and stay put.")
            }
            None => format!("The rows of {subject} stay put."),
        }
    }

    fn inputs_are_cut_off(&self, join: usize) -> bool {
        Side::BOTH.into_iter().any(|side| self.side(join, side).role == OperatorRole::CutOff)
    }

    /// What the join at `index` joins, and how the rows of each side get there.
    pub fn describe_join(&self, index: usize, join: &JoinFacts) -> String {
        let [left, right] = Side::BOTH.map(|side| &self.side(index, side).subject);
        let kind = join.kind.as_ref();
        let mut sentences = vec![format!(
            "{}{} joins {left} with {right}{}.{}",
            self.operators[index].name,
            kind.map_or_default(|kind| format!(" ({})", kind.sql())),
            join.test().unwrap_or_default(),
            kind.map_or("", rows_kept),
        )];
        sentences.extend(Side::BOTH.map(|side| self.describe_side(index, join, side)));
        if self.is_cached(index) {
            sentences.push("It runs only when the cache is filled.".to_owned());
        }
        sentences.retain(|sentence| !sentence.is_empty());
        sentences.join(" ")
    }
}
