//! The work that `update` asks for and does not do itself: running the engine, and touching files.

use std::path::PathBuf;
use std::sync::Arc;

use crate::course::progress::Change;
use crate::course::store::{Cue, Draft};
use crate::course::tasks::{Given, Task, Trial};
use crate::course::{Comparison, Experiment, Observation, StepScene, Sweep};
use crate::error::Result;
use crate::limits::Budget;
use crate::plan::physical::Strategy;
use crate::timeline::Timeline;

/// Tells the answer to one request from the answer to an older one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket(pub u64);

pub enum Effect {
    /// Cancels the job that is running, if one is.
    Run(Ticket, Box<Job>),
    Record(Change),
    /// `None` forgets the draft, once its text is saved.
    KeepDraft(Option<Draft>),
    /// With `is_new`, a free name is found rather than a file overwritten.
    Save {
        path: PathBuf,
        text: String,
        is_new: bool,
    },
    /// Reports each change to a file from now on.
    Watch(PathBuf),
    /// Reports a file as it is now, and then each change.
    Follow(PathBuf),
    Cue(Cue),
    Cancel,
    Copy(String),
    Suspend,
    Quit,
}

pub type Preparation = dyn FnOnce(&Budget) -> Result<Vec<StepScene>> + Send;

pub enum Job {
    Prepare(Box<Preparation>),
    Try(Box<(Task, Given)>),
    Observe(Experiment),
    Compare { experiment: Experiment, strategies: Option<[Strategy; 2]>, with_chart: bool },
}

pub enum Done {
    Prepared(Result<Vec<StepScene>>),
    Tried(Option<Trial>),
    Observed(Box<Observation>, Result<Timeline>),
    Compared(Result<Arc<Comparison>>),
    Swept(Result<Sweep>),
}

/// What comes back to the app from outside it.
pub enum Message {
    Done(Ticket, Box<Done>),
    /// With the text that was saved.
    Saved(PathBuf, String),
    /// A file that is being watched has this text now.
    Changed(PathBuf, String),
    Problem(String),
}

impl Job {
    pub fn run(self, budget: &Budget, report: &mut dyn FnMut(Done)) {
        let budgeted = |mut experiment: Experiment| {
            experiment.environment.budget = budget.clone();
            experiment
        };
        match self {
            Self::Prepare(work) => report(Done::Prepared(work(budget))),
            Self::Try(answer) => {
                let trial = answer.0.run(&answer.1, budget);
                // Drawing must not wait for the timeline.
                trial.iter().flat_map(|trial| &trial.scene).for_each(|scene| _ = scene.timeline());
                report(Done::Tried(trial));
            }
            Self::Observe(experiment) => {
                let observation = budgeted(experiment).run();
                let timeline = observation.trace().map(|trace| Timeline::new(trace, None));
                report(Done::Observed(Box::new(observation), timeline));
            }
            Self::Compare { experiment, strategies, with_chart } => {
                let experiment = budgeted(experiment);
                report(Done::Compared(experiment.compare(strategies).map(Arc::new)));
                if with_chart {
                    report(Done::Swept(Sweep::of(&experiment)));
                }
            }
        }
    }
}
