//! Spark's `JoinSelection`: a ladder of attempts, each giving a plan or its reason for not. The
//! first plan wins.

use super::{Choice, DroppedHint, Join, JoinInput, Movement, Reason, Strategy};
use crate::plan::Settings;
use crate::plan::logical::{self, EquiJoin, Hint, JoinType, Op, Plan, Side};

/// The build side and why, or why not.
type Attempt = Result<(Side, Reason), Reason>;
type Rung = (Strategy, fn(&Selection, Strategy) -> Attempt);

const WITH_EQUALITY: &[Rung] = &[
    (Strategy::BroadcastNestedLoop, Selection::already_broadcast),
    (Strategy::BroadcastHash, Selection::already_broadcast),
    (Strategy::BroadcastHash, Selection::by_hint),
    (Strategy::SortMerge, Selection::by_hint),
    (Strategy::ShuffledHash, Selection::by_hint),
    (Strategy::Cartesian, Selection::by_hint),
    (Strategy::BroadcastHash, Selection::by_size),
    (Strategy::ShuffledHash, Selection::by_local_size),
    (Strategy::SortMerge, Selection::by_default),
    (Strategy::BroadcastNestedLoop, Selection::by_default),
];

const WITHOUT_EQUALITY: &[Rung] = &[
    (Strategy::BroadcastNestedLoop, Selection::already_broadcast),
    (Strategy::BroadcastNestedLoop, Selection::by_hint),
    (Strategy::Cartesian, Selection::by_hint),
    (Strategy::BroadcastNestedLoop, Selection::by_size),
    (Strategy::Cartesian, Selection::by_default),
    (Strategy::BroadcastNestedLoop, Selection::by_default),
];

const NOT_IN: &[Rung] = &[(Strategy::BroadcastHash, |_, _| Ok((Side::Right, Reason::NotIn)))];

struct Selection {
    kind: JoinType,
    inputs: [JoinInput; 2],
    /// For a side that has been broadcast already, the strategy that can use it.
    broadcast_for: [Option<Strategy>; 2],
    has_equality: bool,
    prefer_sort_merge: bool,
    shuffled_hash_factor: u64,
    partitions: usize,
}

fn broadcast_for(input: &Plan) -> Option<Strategy> {
    let Op::QueryStage { physical, .. } = &input.op else { return None };
    let Movement::Broadcast { keys, .. } =
        &physical.exchange().filter(|_| physical.is_stage())?.movement
    else {
        return None;
    };
    Some(if keys.is_empty() { Strategy::BroadcastNestedLoop } else { Strategy::BroadcastHash })
}

impl Selection {
    fn input(&self, side: Side) -> &JoinInput {
        &self.inputs[side as usize]
    }

    /// Why `strategy` could never run this join.
    fn obstacle(&self, strategy: Strategy) -> Option<Reason> {
        match strategy {
            Strategy::Cartesian => (!self.kind.is_inner()).then_some(Reason::NotInner),
            Strategy::SortMerge if self.kind == JoinType::LeftSingle => {
                Some(Reason::CannotCheckSingle)
            }
            Strategy::BroadcastNestedLoop => (self.has_equality
                && self.kind != JoinType::LeftSingle)
                .then_some(Reason::HasEquality),
            _ if !self.has_equality => Some(Reason::NoEquality),
            _ => (!Side::BOTH.iter().any(|&side| self.can_build(strategy, side)))
                .then_some(Reason::NoLegalSide),
        }
    }

    fn can_build(&self, strategy: Strategy, side: Side) -> bool {
        match strategy {
            Strategy::BroadcastHash => self.kind.can_broadcast(side),
            Strategy::ShuffledHash => self.kind.can_hash(side),
            _ => side == Side::Right || self.kind != JoinType::LeftSingle,
        }
    }

    /// Among the legal sides that pass `test`, the one to build. A tie goes to the right.
    fn pick(&self, strategy: Strategy, test: impl Fn(Side, &JoinInput) -> bool) -> Option<Side> {
        match Side::BOTH.map(|side| self.can_build(strategy, side) && test(side, self.input(side)))
        {
            [false, false] => None,
            [true, false] => Some(Side::Left),
            [false, true] => Some(Side::Right),
            _ if strategy == Strategy::BroadcastNestedLoop
                && !self.kind.is_inner()
                && self.kind != JoinType::FullOuter =>
            {
                Some(if self.kind.can_broadcast(Side::Left) { Side::Left } else { Side::Right })
            }
            _ if self.inputs[1].statistics.size <= self.inputs[0].statistics.size => {
                Some(Side::Right)
            }
            _ => Some(Side::Left),
        }
    }

    fn already_broadcast(&self, strategy: Strategy) -> Attempt {
        let side = self
            .pick(strategy, |side, _| self.broadcast_for[side as usize] == Some(strategy))
            .ok_or(Reason::NotReached)?;
        Ok((side, Reason::AlreadyBroadcast(side)))
    }

    fn by_hint(&self, strategy: Strategy) -> Attempt {
        let side = self
            .pick(strategy, |_, input| input.hint == Some(strategy.hint()))
            .ok_or(Reason::NotReached)?;
        Ok((side, Reason::Hinted(side)))
    }

    fn by_size(&self, strategy: Strategy) -> Attempt {
        let side = self
            .pick(strategy, |_, input| input.is_small() && input.hint != Some(Hint::NoBroadcast));
        let side = side.ok_or_else(|| {
            self.pick(strategy, |_, input| input.is_small())
                .map_or(Reason::TooLarge, Reason::Sparse)
        })?;
        Ok((side, Reason::Small(side)))
    }

    fn by_local_size(&self, strategy: Strategy) -> Attempt {
        if self.prefer_sort_merge {
            return Err(Reason::SortMergePreferred);
        }
        let fits = |side: Side, input: &JoinInput| {
            input.statistics.at_most(input.threshold.saturating_mul(self.partitions as i64) - 1)
                && &input.statistics.size * self.shuffled_hash_factor
                    <= self.input(side.other()).statistics.size
        };
        let side = self.pick(strategy, fits).ok_or(Reason::NotMuchSmaller)?;
        Ok((side, Reason::FitsLocally(side)))
    }

    fn by_default(&self, strategy: Strategy) -> Attempt {
        Ok((self.pick(strategy, |_, _| true).unwrap_or(Side::Right), Reason::Default))
    }

    /// The hint on `side`, if the winner did not follow it.
    fn dropped(&self, side: Side, winner: Strategy) -> Option<DroppedHint> {
        let hint = self.input(side).hint.filter(|hint| *hint != Hint::NoBroadcast)?;
        let asked = |strategy: &Strategy| {
            strategy.hint() == hint
                && (hint != Hint::Broadcast
                    || self.has_equality == (*strategy == Strategy::BroadcastHash))
        };
        let wanted = Strategy::ALL.into_iter().find(asked)?;
        let followed_elsewhere = self.by_hint(winner).is_ok() && wanted == winner;
        let reason = match self.obstacle(wanted) {
            Some(obstacle) => obstacle,
            None if followed_elsewhere => return None,
            None if !self.can_build(wanted, side) => Reason::NoLegalSide,
            None => Reason::NotReached,
        };
        Some(DroppedHint { side, hint, reason })
    }
}

pub(super) fn plan_join(plan: &Plan, join: &logical::Join, settings: &Settings) -> Join {
    let input = |side: Side| {
        let child = &plan.children[side as usize];
        let hint = join.hints[side as usize];
        let statistics = child.statistics();
        let threshold = settings
            .adaptive_threshold
            .filter(|_| statistics.measured)
            .unwrap_or(settings.broadcast_threshold);
        let table = child.only_scan().and_then(Plan::table_name);
        let estimate_note = super::estimates::explain_difference(child, &statistics);
        // Once it is built, a broadcast takes several times its size on the driver.
        let may_fit = statistics.at_most(settings.driver_memory / 8);
        JoinInput {
            name: child.describe(),
            table,
            statistics,
            estimate_note,
            may_fit,
            threshold,
            hint,
        }
    };
    let equi = EquiJoin::of(plan);
    let not_in = EquiJoin::null_aware(plan);
    let selection = Selection {
        kind: join.kind.clone(),
        inputs: Side::BOTH.map(input),
        broadcast_for: Side::BOTH.map(|side| broadcast_for(&plan.children[side as usize])),
        has_equality: equi.is_some() || not_in.is_some(),
        prefer_sort_merge: settings.prefer_sort_merge,
        shuffled_hash_factor: settings.shuffled_hash_factor.max(1) as u64,
        partitions: settings.default_partitions(),
    };
    let ladder = match (&equi, &not_in) {
        (Some(_), _) => WITH_EQUALITY,
        (None, Some(_)) => NOT_IN,
        (None, None) => WITHOUT_EQUALITY,
    };
    let mut reasons =
        Strategy::ALL.map(|strategy| selection.obstacle(strategy).unwrap_or(Reason::NotReached));
    let mut climb = ladder
        .iter()
        .filter(|(strategy, _)| selection.obstacle(*strategy).is_none())
        .filter_map(|&(strategy, attempt)| {
            let outcome = attempt(&selection, strategy);
            reasons[strategy as usize] = outcome.map_or_else(|reason| reason, |(_, reason)| reason);
            outcome.ok().map(|(side, _)| (strategy, side))
        });
    let (strategy, side) = climb.next().expect("each ladder ends in a rung that always holds");
    let build = match strategy {
        Strategy::SortMerge if join.kind == JoinType::RightOuter => Side::Left,
        Strategy::SortMerge | Strategy::Cartesian => Side::Right,
        _ => side,
    };
    let null_aware = equi.is_none() && not_in.is_some();
    let on = equi
        .or(not_in)
        .filter(|_| !matches!(strategy, Strategy::Cartesian | Strategy::BroadcastNestedLoop))
        .unwrap_or_else(|| EquiJoin { residual: join.condition.clone(), ..EquiJoin::default() });
    let dropped =
        Side::BOTH.into_iter().filter_map(|side| selection.dropped(side, strategy)).collect();
    let choice = Choice {
        kind: join.kind.clone(),
        inputs: selection.inputs,
        winner: strategy,
        reasons,
        dropped,
    };
    Join { strategy, kind: join.kind.clone(), on, build, null_aware, skew: false, choice }
}

pub(in crate::plan) fn can_plan_as_broadcast_hash_join(plan: &Plan, settings: &Settings) -> bool {
    plan.as_join()
        .is_some_and(|join| plan_join(plan, join, settings).strategy == Strategy::BroadcastHash)
}
