//! The work that `update` asks for and does not do itself: running the engine, and touching files.

use std::path::PathBuf;
use std::sync::Arc;

use crate::course::StepScene;
use crate::course::marking::{AnswerKey, Given, Trial};
use crate::course::progress::ProgressChange;
use crate::data::files::{FileTable, import};
use crate::error::Result;
use crate::eventlog::{self, Log};
use crate::experiment::advice::advise;
use crate::experiment::{Advice, Experiment, Observation, RaceResult, Rival, Sweep};
use crate::limits::Budget;
use crate::script::proposal;
use crate::storage::Cue;
use crate::storage::drafts::DraftChange;
use crate::timeline::Timeline;

/// Tells the answer to one request from the answer to an older one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket(pub u64);

/// Something that the app asks the outside world to do.
pub enum Effect {
    /// Cancels the job that is running, if one is.
    Run(Ticket, Box<EngineWork>),
    Record(ProgressChange),
    ChangeDrafts(DraftChange),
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
    /// Writes the script as a program for Spark.
    SaveProgram(Box<Experiment>),
    Cue(Cue),
    Cancel,
    Copy(String),
    Suspend,
    Quit,
}

/// Work that runs the code of some steps.
pub type Preparation = dyn FnOnce(&Budget) -> Result<Vec<StepScene>> + Send;

/// Work for the engine's thread.
pub enum EngineWork {
    Prepare(Box<Preparation>),
    Try(Box<(AnswerKey, Given)>),
    ReadLog(PathBuf),
    Browse(PathBuf),
    /// Adds tables to those that are loaded, in the place of any with the same name.
    Load {
        files: Vec<(String, PathBuf)>,
        loaded: Tables,
    },
    Observe(Experiment),
    Advise(Experiment),
    Compare {
        experiment: Experiment,
        rival: Rival,
        with_chart: bool,
    },
}

/// What a job gives back.
#[expect(clippy::large_enum_variant, reason = "a message holds it in a box")]
pub enum Done {
    Prepared(Result<Vec<StepScene>>),
    /// How much of a long job is done, from 0 to 1.
    Progress(f32),
    LogRead(Result<Log>),
    Browsed(Result<(PathBuf, Vec<import::FolderEntry>)>),
    Loaded(Result<Loaded>),
    Tried(Option<Trial>),
    Observed(Box<Observation>, Result<Timeline>),
    Compared(Result<Arc<RaceResult>>),
    Swept(Result<Sweep>),
    Advised(Vec<Advice>),
}

type Tables = Vec<(String, Arc<FileTable>)>;

/// The playground's tables, once their files have been read.
pub struct Loaded {
    pub tables: Tables,
    /// A script that joins them.
    pub proposal: String,
}

fn load(
    files: &[(String, PathBuf)],
    mut tables: Tables,
    budget: &Budget,
    report: &dyn Fn(Done),
) -> Result<Loaded> {
    for (index, (name, path)) in files.iter().enumerate() {
        let table = import::open(path, budget, &|done| {
            report(Done::Progress((index as f32 + done) / files.len() as f32));
        })?;
        tables.retain(|(known, _)| known != name);
        tables.push((name.clone(), Arc::new(table)));
    }
    Ok(Loaded { proposal: proposal::propose(&tables)?, tables })
}

/// What comes back to the app from outside it.
pub enum Message {
    Done(Ticket, Box<Done>),
    /// With the text that was saved.
    Saved(PathBuf, String),
    /// A file that is being watched has this text now.
    Changed(PathBuf, String),
    Notice(String),
    /// What could not be saved, or that everything has been now.
    Unsaved(Option<String>),
}

impl EngineWork {
    pub fn run(self, budget: &Budget, report: &dyn Fn(Done)) {
        let budgeted = |mut experiment: Experiment| {
            experiment.environment.budget = budget.clone();
            experiment
        };
        match self {
            Self::Prepare(work) => report(Done::Prepared(work(budget))),
            Self::Try(answer) => {
                let trial = answer.0.run(&answer.1, budget);
                // Drawing must not wait for the timeline.
                for scene in trial.iter().flat_map(|trial| &trial.scene) {
                    _ = scene.timeline();
                }
                report(Done::Tried(trial));
            }
            Self::ReadLog(path) => {
                let log = eventlog::read(&path, budget, &|done| report(Done::Progress(done)));
                report(Done::LogRead(log));
            }
            Self::Browse(folder) => report(Done::Browsed(import::browse(&folder))),
            Self::Load { files, loaded } => {
                report(Done::Loaded(load(&files, loaded, budget, report)));
            }
            Self::Observe(experiment) => {
                let observation = budgeted(experiment).run();
                let timeline = observation.trace().map(|trace| Timeline::new(trace, None));
                report(Done::Observed(Box::new(observation), timeline));
            }
            Self::Advise(experiment) => {
                report(Done::Advised(advise(&budgeted(experiment)).unwrap_or_default()));
            }
            Self::Compare { experiment, rival, with_chart } => {
                let experiment = budgeted(experiment);
                report(Done::Compared(experiment.compare(&rival).map(Arc::new)));
                if with_chart {
                    report(Done::Swept(Sweep::of(&experiment)));
                }
            }
        }
    }
}
