//! Two runs of one query, to race against each other.

use std::sync::Arc;

use crate::cluster::cost::Cost;
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::plan::physical::Strategy;
use crate::timeline::Timeline;
use crate::trace::Trace;

/// What a query is raced against.
#[derive(Clone)]
pub enum Rival {
    /// Itself, under two strategies. By default those are sort-merge and broadcast.
    Strategies(Option<[Strategy; 2]>),
    /// Itself after a change, with a name for each of the two.
    Changed { after: Box<Experiment>, titles: [String; 2] },
}

/// One side of a race.
pub struct Racer {
    pub title: String,
    /// Only in a race between strategies.
    pub strategy: Option<Strategy>,
    pub timeline: Timeline,
    pub cost: Cost,
}

/// A race that has been run.
pub struct RaceResult {
    pub sides: [Racer; 2],
    /// The strategy that Spark picks by itself.
    pub chosen: Option<Strategy>,
    /// All that the query could be run by.
    pub legal: Vec<Strategy>,
}

impl Racer {
    fn new(title: &str, strategy: Option<Strategy>, trace: Arc<Trace>) -> Self {
        Self {
            title: title.to_owned(),
            strategy,
            cost: Cost::of(&trace),
            timeline: Timeline::new(trace, None),
        }
    }
}

impl RaceResult {
    /// Two runs, each with its title.
    pub(crate) fn before_and_after(sides: [(&str, Arc<Trace>); 2]) -> Self {
        let sides = sides.map(|(title, trace)| Racer::new(title, None, trace));
        Self { sides, chosen: None, legal: Vec::new() }
    }
}

impl Experiment {
    pub fn compare(&self, rival: &Rival) -> Result<RaceResult> {
        let seen = self.run().trace()?;
        match rival {
            Rival::Strategies(wanted) => self.compare_strategies(&seen, *wanted),
            Rival::Changed { after, titles: [first, second] } => {
                let mut after = Self::clone(after);
                after.environment.budget = self.environment.budget.clone();
                Ok(RaceResult::before_and_after([(first, seen), (second, after.run().trace()?)]))
            }
        }
    }

    /// `seen` is the query's run as it is written.
    pub(crate) fn compare_strategies(
        &self,
        seen: &Arc<Trace>,
        wanted: Option<[Strategy; 2]>,
    ) -> Result<RaceResult> {
        const USUAL_FIRST: [Strategy; 5] = [
            Strategy::SortMerge,
            Strategy::BroadcastHash,
            Strategy::ShuffledHash,
            Strategy::Cartesian,
            Strategy::BroadcastNestedLoop,
        ];
        let choice = seen
            .join_choice()
            .ok_or_else(|| Error::file("this query has no join to run another way"))?;
        let legal: Vec<_> =
            USUAL_FIRST.into_iter().filter(|strategy| choice.is_legal(*strategy)).collect();
        let pair = wanted
            .filter(|pair| pair.iter().all(|strategy| legal.contains(strategy)))
            .or_else(|| legal.first_chunk().copied());
        let [left, right] = pair.ok_or_else(|| {
            Error::file(format!(
                "only {} can run this join, so there is nothing to compare it with",
                choice.winner.operator()
            ))
        })?;
        let side = |strategy: Strategy| {
            let trace = if strategy == choice.winner {
                seen.clone()
            } else {
                self.forced(strategy, seen).run().trace()?
            };
            Ok::<_, Error>(Racer::new(strategy.title(), Some(strategy), trace))
        };
        Ok(RaceResult { sides: [side(left)?, side(right)?], chosen: Some(choice.winner), legal })
    }
}
