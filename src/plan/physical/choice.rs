//! Why a join runs the way it does: each strategy's reason for winning or losing, as data and in
//! words.

use crate::plan::logical::{Hint, JoinType, Side, Statistics, TableName};
use crate::words::describe_bytes;

/// One of Spark's five ways to run a join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Strategy {
    BroadcastHash,
    ShuffledHash,
    SortMerge,
    Cartesian,
    BroadcastNestedLoop,
}

impl Strategy {
    /// In the order that Spark tries them.
    pub const ALL: [Self; 5] = [
        Self::BroadcastHash,
        Self::ShuffledHash,
        Self::SortMerge,
        Self::Cartesian,
        Self::BroadcastNestedLoop,
    ];

    pub fn operator(self) -> &'static str {
        match self {
            Self::BroadcastHash => "BroadcastHashJoin",
            Self::ShuffledHash => "ShuffledHashJoin",
            Self::SortMerge => "SortMergeJoin",
            Self::Cartesian => "CartesianProduct",
            Self::BroadcastNestedLoop => "BroadcastNestedLoopJoin",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::BroadcastHash => "Broadcast hash",
            Self::ShuffledHash => "Shuffled hash",
            Self::SortMerge => "Sort-merge",
            Self::Cartesian => "Cartesian product",
            Self::BroadcastNestedLoop => "Nested loop",
        }
    }

    /// The hint that asks for it.
    pub fn hint(self) -> Hint {
        match self {
            Self::BroadcastHash => Hint::Broadcast,
            Self::ShuffledHash => Hint::ShuffleHash,
            Self::SortMerge => Hint::Merge,
            Self::Cartesian => Hint::ReplicateNestedLoop,
            Self::BroadcastNestedLoop => Hint::Broadcast,
        }
    }

    pub fn broadcasts(self) -> bool {
        matches!(self, Self::BroadcastHash | Self::BroadcastNestedLoop)
    }

    pub fn shuffles(self) -> bool {
        matches!(self, Self::ShuffledHash | Self::SortMerge)
    }

    /// Whether a plan names its build side.
    pub fn builds(self) -> bool {
        self.broadcasts() || self == Self::ShuffledHash
    }
}

/// One side of the join, as the planner saw it.
#[derive(Clone, Debug)]
pub struct JoinInput {
    pub name: String,
    /// Missing if it is made of several tables, or if its table has no name.
    pub table: Option<TableName>,
    pub statistics: Statistics,
    /// Why its estimate is not the size that its table was given.
    pub estimate_note: Option<String>,
    /// Whether it is small enough that a broadcast of it would surely not fail.
    pub may_fit: bool,
    /// The threshold that its size was held against.
    pub threshold: i64,
    pub hint: Option<Hint>,
}

/// Why a strategy was chosen, or was not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    // Why a strategy won.
    Hinted(Side),
    Small(Side),
    FitsLocally(Side),
    MeasuredSmallPartitions(Side),
    AlreadyBroadcast(Side),
    NotIn,
    Default,
    // Why one lost.
    NoEquality,
    HasEquality,
    NotInner,
    NoLegalSide,
    /// A scalar subquery's join must fail on a second partner, which a merge does not check.
    CannotCheckSingle,
    TooLarge,
    Sparse(Side),
    SortMergePreferred,
    NotMuchSmaller,
    /// Another won before this was tried.
    NotReached,
}

/// What would make a strategy that lost win.
#[derive(Clone, Copy, Debug)]
pub enum Remedy<'a> {
    AddEquality,
    ReplaceHint(Hint),
    AddHint(Hint, &'a JoinInput),
    /// A broadcast hint on whichever side is smaller, which Spark does not know.
    BroadcastSmaller,
    /// A hint would make Spark try, and the broadcast might fail.
    TooLarge(&'a JoinInput),
}

/// A hint that Spark could not follow.
#[derive(Clone, Debug)]
pub struct DroppedHint {
    pub side: Side,
    pub hint: Hint,
    /// `NoEquality`, `NoLegalSide` or `NotInner`; or `NotReached` if another hint came first.
    pub reason: Reason,
}

/// The strategy that was chosen for a join, and the reason for or against each one.
#[derive(Clone, Debug)]
pub struct Choice {
    pub kind: JoinType,
    pub inputs: [JoinInput; 2],
    pub winner: Strategy,
    /// Indexed by `Strategy`.
    pub reasons: [Reason; 5],
    pub dropped: Vec<DroppedHint>,
}

/// The reasons are a record of planning, not part of the plan.
impl PartialEq for Choice {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl JoinInput {
    pub fn is_small(&self) -> bool {
        self.statistics.at_most(self.threshold)
    }

    pub fn size(&self) -> String {
        describe_estimate(&self.statistics)
    }
}

pub fn describe_estimate(statistics: &Statistics) -> String {
    if statistics.is_known() {
        describe_bytes(statistics.approximate_size())
    } else {
        "unknown size".to_owned()
    }
}

impl Choice {
    pub fn reason(&self, strategy: Strategy) -> Reason {
        self.reasons[strategy as usize]
    }

    /// Whether some hint could make Spark use `strategy`.
    pub fn is_legal(&self, strategy: Strategy) -> bool {
        !matches!(
            self.reason(strategy),
            Reason::NoEquality
                | Reason::HasEquality
                | Reason::NotInner
                | Reason::NoLegalSide
                | Reason::CannotCheckSingle
        ) && (self.reason(self.winner) != Reason::NotIn || strategy == self.winner)
    }

    /// What Spark logs about the hints that it cannot follow.
    pub fn warnings(&self) -> Vec<String> {
        let warning = |dropped: &DroppedHint| {
            let cause = match dropped.reason {
                Reason::NoEquality => "no equi-join keys".to_owned(),
                Reason::NoLegalSide => {
                    format!("build {} for {} join", dropped.side.name(), self.kind.sql())
                }
                _ => return None,
            };
            Some(format!(
                "Hint (strategy={}) is not supported in the query: {cause}.",
                dropped.hint.name()
            ))
        };
        self.dropped.iter().filter_map(warning).collect()
    }

    pub fn explain_dropped(&self, dropped: &DroppedHint) -> String {
        let name = &self.inputs[dropped.side as usize].name;
        let cause = match dropped.reason {
            Reason::NoEquality => "the condition has no equality to hash or sort by".to_owned(),
            Reason::NoLegalSide => {
                format!("a {} join must keep track of each row of {name}", self.kind.sql())
            }
            Reason::NotInner => "a Cartesian product can only be an inner join".to_owned(),
            _ => "another hint comes first".to_owned(),
        };
        format!("The {} hint on {name} is dropped: {cause}.", dropped.hint.name())
    }

    fn broadcastable(&self) -> impl Iterator<Item = &JoinInput> {
        let is_legal = |side: &Side| {
            self.reason(Strategy::BroadcastHash) == Reason::NoEquality
                || self.kind.can_broadcast(*side)
        };
        Side::BOTH.into_iter().filter(is_legal).map(|side| &self.inputs[side as usize])
    }

    /// Why `strategy` won or lost.
    pub fn explain(&self, strategy: Strategy) -> String {
        let input = |side: Side| &self.inputs[side as usize];
        let threshold = |input: &JoinInput| describe_bytes(input.threshold as f64);
        match self.reason(strategy) {
            Reason::Hinted(side) => {
                format!("The hint on {} asks for it, at any size.", input(side).name)
            }
            Reason::Small(side) => {
                let input = input(side);
                let how = if input.statistics.measured { "measured" } else { "estimated" };
                format!(
                    "{} is {how} at {}, within the threshold of {}.",
                    input.name,
                    input.size(),
                    threshold(input)
                )
            }
            Reason::FitsLocally(side) => {
                format!(
                    "{} ({}) is far smaller than the other side.",
                    input(side).name,
                    input(side).size()
                )
            }
            Reason::MeasuredSmallPartitions(side) => {
                format!("Every partition of {} turned out small enough to hash.", input(side).name)
            }
            Reason::AlreadyBroadcast(side) => {
                format!("{} has already been broadcast.", input(side).name)
            }
            Reason::NotIn => "For NOT IN, every task must know if the subquery has a NULL.".into(),
            Reason::Default if strategy == Strategy::SortMerge => {
                "It is the default when there are equal keys: it works at any size.".into()
            }
            Reason::Default if strategy == Strategy::Cartesian => {
                "With no keys and no small side, every partition meets every other.".into()
            }
            Reason::Default => {
                "Nothing else can run this join, however large the side it broadcasts.".into()
            }
            Reason::NoEquality => "The condition has no equality between the two sides.".into(),
            Reason::HasEquality => "With equal keys, Spark need not try every pair.".into(),
            Reason::NotInner => "It can only run an inner or a cross join.".into(),
            Reason::CannotCheckSingle => {
                "It cannot check that a subquery has at most one row.".into()
            }
            Reason::NoLegalSide => {
                "A full join keeps unmatched rows of both sides, so neither can be copied.".into()
            }
            Reason::TooLarge => self.explain_too_large(),
            Reason::Sparse(side) => {
                format!(
                    "{} is small, but most partitions are empty, so the shuffle is nearly done.",
                    input(side).name
                )
            }
            Reason::SortMergePreferred => {
                "Spark prefers sort-merge, which can spill to disk.".into()
            }
            Reason::NotMuchSmaller => {
                "No side is both a third of the other and small enough for each partition to hash."
                    .into()
            }
            Reason::NotReached => format!("{} won before this was tried.", self.winner.title()),
        }
    }

    fn explain_too_large(&self) -> String {
        if self.broadcastable().all(|input| input.threshold < 0) {
            return "The threshold is -1 and no usable hint asks for it.".into();
        }
        if self.broadcastable().all(|input| !input.statistics.is_known()) {
            let names: Vec<_> = self.broadcastable().map(|input| input.name.as_str()).collect();
            let names = names.join(" or ");
            return format!("Spark does not know the size of {names}, so it assumes the worst.");
        }
        let sized = |input: &JoinInput| format!("{} ({})", input.name, input.size());
        let tables: Vec<_> = self.broadcastable().map(sized).collect();
        let verb = if tables.len() == 1 { "is not" } else { "are not" };
        let threshold = describe_bytes(self.inputs[Side::Right as usize].threshold as f64);
        format!("{} {verb} within the threshold of {threshold}.", tables.join(" and "))
    }

    pub fn remedy(&self, strategy: Strategy) -> Option<Remedy<'_>> {
        let may_take_hint = |input: &&JoinInput| {
            !strategy.broadcasts() || self.broadcastable().any(|legal| std::ptr::eq(legal, *input))
        };
        let smallest =
            self.inputs.iter().filter(may_take_hint).min_by_key(|input| &input.statistics.size);
        Some(match self.reason(strategy) {
            _ if strategy == self.winner => return None,
            Reason::NoEquality => Remedy::AddEquality,
            _ if !self.is_legal(strategy) => return None,
            _ if strategy.broadcasts() && smallest?.statistics.is_known() && !smallest?.may_fit => {
                Remedy::TooLarge(smallest?)
            }
            _ if self.inputs.iter().any(|input| input.hint == Some(self.winner.hint())) => {
                Remedy::ReplaceHint(strategy.hint())
            }
            _ if strategy.broadcasts()
                && self.broadcastable().count() > 1
                && !smallest?.statistics.is_known() =>
            {
                Remedy::BroadcastSmaller
            }
            _ => Remedy::AddHint(strategy.hint(), smallest?),
        })
    }
}
