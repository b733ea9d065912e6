//! What is worth a second look in a query, each with the lesson that explains it.

use super::{JoinFacts, OperatorRole, ReadOperator, ReadPlan};
use crate::plan::logical::{JoinType, Side};
use crate::plan::physical::Strategy;
use crate::trace::{Bytes, Rows};
use crate::words::{count, listed};

/// Ten times Spark's default threshold, and still a small part of an ordinary executor's memory.
const SMALL_SIDE: Bytes = Bytes(100 << 20);
/// A shuffle that is smaller than this costs too little to be worth sparing.
const SMALL_SHUFFLE: Bytes = Bytes(1 << 20);
const LARGE_BROADCAST: Bytes = Bytes(500 << 20);
/// Spark's own factor for calling a partition skewed.
const SKEW_FACTOR: u64 = 5;
/// Below this, an uneven stage is over too soon to matter.
const SKEWED_ROWS: u64 = 100_000;
const MOST_UNKNOWN_NAMES: usize = 6;

/// One thing to know about a query.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub text: String,
    /// The id of a lesson of the built-in course.
    pub lesson: &'static str,
    /// The place in the plan of the operator that it is about.
    #[serde(skip)]
    pub operator: Option<usize>,
}

/// What the tasks of one stage did.
pub struct StageLoad {
    pub number: u64,
    /// For each task that finished.
    pub fetched_rows: Vec<u64>,
    pub spilled: Bytes,
    pub spilling_tasks: u64,
}

/// A plan, and all that is known about its run.
pub struct Evidence<'a> {
    pub plan: &'a ReadPlan,
    /// The plan before adaptive execution changed it.
    pub initial: Option<&'a ReadPlan>,
    /// An exchange's "data size": before compression for a shuffle, and as built for a broadcast.
    pub size_of: &'a dyn Fn(&ReadOperator) -> Option<Bytes>,
    /// Whether an operator of a cached plan ran, because this query filled the cache.
    pub filled_cache: &'a dyn Fn(&ReadOperator) -> bool,
    pub stages: Vec<StageLoad>,
    pub is_threshold_off: bool,
    /// Whether the figures are modelled, and so carry `≈`.
    pub is_modelled: bool,
}

impl Finding {
    pub(super) fn new(kind: &'static str, lesson: &'static str, text: String) -> Self {
        Self { kind, text, lesson, operator: None }
    }
}

impl Evidence<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.not_understood());
        for index in self.plan.inputs_first() {
            let operator = &self.plan.operators[index];
            let finding = match &operator.role {
                OperatorRole::Join(join) if join.strategy.shuffles() => {
                    self.shuffled_join(index, join)
                }
                OperatorRole::Join(join) if join.strategy == Strategy::BroadcastHash => None,
                OperatorRole::Join(join) => self.nested_loop(index, join),
                OperatorRole::Broadcast { .. } => self.large_broadcast(operator),
                OperatorRole::Shuffle(_) => {
                    self.wasted_shuffle(operator).or_else(|| self.one_task(operator))
                }
                _ => None,
            };
            let has_run =
                |_: &Finding| !self.plan.is_cached(index) || (self.filled_cache)(operator);
            let placed = |finding| Finding { operator: Some(index), ..finding };
            findings.extend(finding.filter(has_run).map(placed));
        }
        for stage in &self.stages {
            findings.extend(self.skew(stage));
            findings.extend(self.spill(stage));
        }
        let changes = self.initial.into_iter().flat_map(|initial| self.plan.changes_from(initial));
        let notable = changes.filter(|change| change.is_notable);
        findings.extend(
            notable.map(|change| Finding::new("adaptive", "adaptive-execution", change.words)),
        );
        findings
    }

    fn figure(&self, figure: impl std::fmt::Display) -> String {
        format!("{}{figure}", if self.is_modelled { "≈ " } else { "" })
    }

    fn not_understood(&self) -> Option<Finding> {
        let names = self.plan.unknown_names();
        let mut shown: Vec<_> =
            names.iter().take(MOST_UNKNOWN_NAMES).map(ToString::to_string).collect();
        if names.len() > shown.len() {
            shown.push(format!("{} more", names.len() - shown.len()));
        }
        let text = format!(
            "Some operators are not understood, so joins or findings may be missing: {}.",
            listed(shown)
        );
        (!names.is_empty()).then(|| Finding::new("not understood", "reading-a-plan", text))
    }

    /// Whether an operator is known to give one row: it aggregates, with no groups.
    fn gives_one_row(&self, operator: &ReadOperator) -> bool {
        match (&operator.role, operator.inputs.first()) {
            (OperatorRole::Broadcast { .. } | OperatorRole::Project, Some(input)) => {
                self.gives_one_row(&self.plan.operators[*input])
            }
            _ => {
                operator.detail.starts_with("(keys=[],") || operator.detail.starts_with("(key=[],")
            }
        }
    }

    fn nested_loop(&self, index: usize, join: &JoinFacts) -> Option<Finding> {
        let [left, right] = Side::BOTH.map(|side| self.plan.side(index, side));
        if self.gives_one_row(left) || self.gives_one_row(right) {
            return None;
        }
        let condition = join.condition.as_deref().unwrap_or_default();
        let has_equality = condition.contains(" = ") || condition.contains(" <=> ");
        let mut lesson = "the-other-strategies";
        let advice = match join.kind {
            Some(JoinType::LeftAnti) if condition.contains(" OR isnull(") => {
                lesson = "semi-and-anti";
                "NOT IN does this, because of NULLs. NOT EXISTS can join on keys."
            }
            _ if !has_equality => "Look for an equality to add.",
            _ if condition.contains(" OR ") => {
                "An equality inside an OR cannot be a join key. Try one join for each part of the OR."
            }
            Some(JoinType::LeftSingle) => {
                "It checks that a subquery gives one row, which a sort-merge join cannot do. An aggregate in the subquery, such as max, removes that check."
            }
            _ => {
                "Its equality is not used as a key. Look for a hint, or for an equality that mixes the two sides."
            }
        };
        let name = &self.plan.operators[index].name;
        let left = &left.subject;
        let right = &right.subject;
        let text =
            format!("{name} tests every row of {left} against every row of {right}. {advice}");
        Some(Finding::new("nested loop", lesson, text))
    }

    /// Broadcasting one side helps only if the other is shuffled for this join alone.
    fn shuffled_join(&self, index: usize, join: &JoinFacts) -> Option<Finding> {
        let kind = join.kind.as_ref()?;
        let exchange = |side| Some(&self.plan.operators[self.plan.exchange_under(index, side)?]);
        let candidate = |side: Side| {
            let small = exchange(side)?;
            let large = exchange(side.other())?;
            let is_spared = large.as_shuffle().is_some_and(|shuffle| !shuffle.is_requested);
            (kind.can_broadcast(side) && is_spared).then_some((small, large))
        };
        let candidates: Vec<_> = Side::BOTH.into_iter().filter_map(candidate).collect();
        let sized = candidates.iter().filter_map(|&(small, large)| {
            Some(((self.size_of)(small)?, (self.size_of)(large)?, small, large))
        });
        let Some((small_size, large_size, small, large)) = sized.min_by_key(|sides| sides.0) else {
            return self.unmeasured_join(index, &candidates);
        };
        let is_worth_it = small_size <= SMALL_SIDE
            && small_size.0 <= large_size.0 / 2
            && large_size >= SMALL_SHUFFLE;
        let text = format!(
            "{} is only {}. Broadcasting it would spare the shuffle of {} of {}. Both sizes are before compression.{}",
            small.subject,
            self.figure(small_size),
            self.figure(large_size),
            large.subject,
            if self.is_threshold_off { " The threshold is -1." } else { "" },
        );
        is_worth_it.then(|| Finding::new("could broadcast", "same-join-two-plans", text))
    }

    /// `candidates` are pairs of a side that may be broadcast and the side that would be spared.
    fn unmeasured_join(
        &self,
        index: usize,
        candidates: &[(&ReadOperator, &ReadOperator)],
    ) -> Option<Finding> {
        let (small, large) = candidates.first().filter(|_| self.stages.is_empty())?;
        let small = &small.subject;
        let large = &large.subject;
        let advice = match candidates.len() {
            1 => format!("If {small} is small, broadcasting it spares the shuffle of {large}."),
            _ => {
                "If one side is small, broadcasting it spares the shuffle of the other.".to_owned()
            }
        };
        let [left, right] = Side::BOTH.map(|side| &self.plan.side(index, side).subject);
        let name = &self.plan.operators[index].name;
        let text =
            format!("{name} shuffles {left} and {right}, whose sizes are not given. {advice}");
        Some(Finding::new("both sides shuffled", "same-join-two-plans", text))
    }

    fn large_broadcast(&self, broadcast: &ReadOperator) -> Option<Finding> {
        let size = self.figure((self.size_of)(broadcast).filter(|size| *size >= LARGE_BROADCAST)?);
        let subject = &broadcast.subject;
        let text =
            format!("The broadcast of {subject} takes {size} on the driver and on every executor.");
        Some(Finding::new("large broadcast", "broadcasting-too-much", text))
    }

    /// The nearest operator above that does more than sort, regroup or pick columns.
    fn reader_of(&self, exchange: &ReadOperator) -> Option<&ReadOperator> {
        let above = |below: &ReadOperator| Some(&self.plan.operators[below.parent?]);
        std::iter::successors(above(exchange), |below| above(below))
            .find(|reader| !matches!(reader.spark_name(), "Sort" | "AQEShuffleRead" | "Project"))
    }

    fn wasted_shuffle(&self, shuffle: &ReadOperator) -> Option<Finding> {
        let is_wasted =
            shuffle.as_shuffle()?.is_requested && self.reader_of(shuffle)?.as_shuffle().is_some();
        let text = format!(
            "The code repartitions {}, and Spark shuffles those rows again at once. The first shuffle may not be needed.",
            shuffle.subject
        );
        is_wasted.then(|| Finding::new("extra shuffle", "reading-a-plan", text))
    }

    fn one_task(&self, shuffle: &ReadOperator) -> Option<Finding> {
        let is_large = (self.size_of)(shuffle).is_none_or(|size| size >= SMALL_SIDE);
        let is_window =
            shuffle.gathers_all_rows() && self.reader_of(shuffle)?.spark_name() == "Window";
        let text = format!(
            "A window has no PARTITION BY, so one task gets all the rows of {}.",
            shuffle.subject
        );
        (is_window && is_large).then(|| Finding::new("one task", "skew-and-spill", text))
    }

    /// The usual task is the median of the others that fetched anything.
    fn skew(&self, stage: &StageLoad) -> Option<Finding> {
        let mut fetched: Vec<_> =
            stage.fetched_rows.iter().copied().filter(|rows| *rows > 0).collect();
        fetched.sort_unstable();
        let largest = fetched.pop().filter(|_| stage.fetched_rows.len() > 1)?;
        let usual = fetched.get(fetched.len() / 2).copied().unwrap_or(0);
        let text = format!(
            "In stage {}, one task fetched {}, and the usual task {}.",
            stage.number,
            self.figure(Rows(largest)),
            self.figure(Rows(usual))
        );
        let is_skewed = largest >= SKEWED_ROWS && largest / SKEW_FACTOR >= usual;
        is_skewed.then(|| Finding::new("skew", "skew-and-spill", text))
    }

    fn spill(&self, stage: &StageLoad) -> Option<Finding> {
        let text = format!(
            "In stage {}, {} spilled {} to disk.",
            stage.number,
            count(stage.spilling_tasks, "task"),
            self.figure(stage.spilled)
        );
        (stage.spilling_tasks > 0).then(|| Finding::new("spill", "skew-and-spill", text))
    }
}
