//! A script with its settings, which can be run as it is or with another join strategy forced on
//! it.

pub mod advice;
mod comparison;
mod sweep;

pub use advice::Advice;
pub use comparison::{RaceResult, Racer, Rival};
pub use sweep::{Sweep, SweepPoint};

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::plan::Size;
use crate::plan::logical::Side;
use crate::plan::physical::Strategy;
use crate::script::{self, ActionRun, Environment, Language, Outcome, Transcript};
use crate::trace::{Bytes, Kind, Operator, Trace};

/// A script and all that it needs to run.
#[derive(Clone)]
pub struct Experiment {
    pub source: Arc<str>,
    pub language: Language,
    pub environment: Environment,
    /// Which of the script's actions to watch. By default, the last that has a join.
    pub action: Option<usize>,
}

/// What came of running an `Experiment`.
pub struct Observation {
    pub outcome: Outcome,
    pub transcript: Transcript,
    /// An index into the outcome's actions.
    pub watched: Option<usize>,
}

impl Observation {
    pub fn action(&self) -> Option<&ActionRun> {
        self.outcome.actions.get(self.watched?)
    }

    /// The trace to watch. A run that failed has one too, if it failed on the cluster.
    pub fn trace(&self) -> Result<Arc<Trace>> {
        match (self.action(), &self.outcome.error) {
            (Some(action), error) if error.is_none() || action.trace.failure.is_some() => {
                Ok(action.trace.clone())
            }
            (_, Some(error)) => Err(error.clone()),
            _ => Err(Error::file("the script runs no query")
                .help("end it with show(), count(), collect() or explain()")),
        }
    }
}

impl Experiment {
    pub fn of_python(source: &str) -> Self {
        let environment =
            Environment { files: Arc::new(crate::data::files::NoFiles), ..Environment::default() };
        Self { source: source.into(), language: Language::Python, environment, action: None }
    }

    pub fn run(&self) -> Observation {
        let mut transcript = Transcript::default();
        let outcome = script::run(&self.source, self.language, &self.environment, &mut transcript);
        let last = outcome.actions.len().checked_sub(1);
        let with_join = outcome
            .actions
            .iter()
            .rposition(|action| action.trace.join_choice().is_some())
            .filter(|_| self.environment.collect.is_empty());
        let watched = self.action.filter(|action| Some(*action) <= last).or(with_join).or(last);
        Observation { outcome, transcript, watched }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let ours = &self.environment.settings;
        let theirs = &other.environment.settings;
        self.source == other.source
            && ours.what_if == theirs.what_if
            && (ours.executors, ours.cores) == (theirs.executors, theirs.cores)
    }

    /// The same, with the hint that asks for `strategy` on the side that `seen` shows to be the
    /// smaller.
    pub fn forced(&self, strategy: Strategy, seen: &Trace) -> Self {
        let size = |input: &Operator| {
            let input = if let Kind::Receive { stage } = input.kind {
                &seen.stages[stage].root
            } else {
                input
            };
            input.amount().bytes
        };
        let left_is_smaller =
            seen.last_join().is_some_and(|join| size(&join.inputs[0]) < size(&join.inputs[1]));
        let preferred = if left_is_smaller { Side::Left } else { Side::Right };
        let is_legal = |side: Side| {
            seen.join_choice().is_some_and(|choice| {
                if strategy == Strategy::BroadcastHash {
                    choice.kind.can_broadcast(side)
                } else {
                    choice.kind.can_hash(side)
                }
            })
        };
        let side = if is_legal(preferred) { preferred } else { preferred.other() };
        let mut forced = self.clone();
        forced.environment.settings.what_if.hints =
            Some(Side::BOTH.map(|each| (each == side).then_some(strategy.hint())));
        forced
    }

    /// The tables that `seen` reads, with the sizes that they stand for, from the smallest.
    pub fn tables_by_size(&self, seen: &Trace) -> Vec<(String, Bytes)> {
        let sizes = &self.environment.settings.what_if.declared.sizes;
        let sized = |scan: &Operator| match sizes.get(&scan.subject) {
            Some(Size::Bytes(bytes)) => (scan.subject.clone(), Bytes(*bytes)),
            Some(Size::Rows(_)) | None => (scan.subject.clone(), scan.amount().bytes),
        };
        let mut tables: Vec<_> = seen.scans().map(sized).collect();
        tables.sort_by_key(|(_, bytes)| *bytes);
        tables
    }
}
