//! Compare mode: a race between two strategies, or between a query before and after a change.

use std::sync::Arc;

use crate::error::Error;
use crate::experiment::{Experiment, RaceResult, Rival, Sweep};
use crate::plan::{Settings, Size};
use crate::tui::app::Context;
use crate::tui::keys::{self, Action, Binding, Resized};
use crate::tui::runtime::jobs::{Done, EngineWork, Ticket};

/// What is drawn with the costs.
#[derive(Clone, Copy, PartialEq)]
pub enum RacePicture {
    Lanes,
    Clock,
    Chart,
}

/// The next count up or down: one at a time to 8, and then in larger steps.
pub fn turned_count(count: usize, change: i8, most: usize) -> usize {
    const STEPS: [usize; 19] =
        [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48, 64, 100, 200, 300, 500, 1000];
    let mut steps = STEPS.into_iter().filter(|step| *step <= most);
    if change > 0 { steps.find(|step| *step > count) } else { steps.rfind(|step| *step < count) }
        .unwrap_or(count)
}

/// A race, and the keys that change it.
pub struct Comparing {
    experiment: Experiment,
    rival: Rival,
    ticket: Ticket,
    pub comparison: Option<Result<Arc<RaceResult>, Error>>,
    /// Seconds of play.
    pub clock: f32,
    pub figure: RacePicture,
    pub sweep: Option<Sweep>,
    /// Whether closing it goes back to the map.
    pub tries_advice: bool,
}

impl Comparing {
    /// `ready` is the comparison, if it has been worked out already.
    pub fn new(
        experiment: &Experiment,
        rival: Rival,
        ready: Option<Arc<RaceResult>>,
        figure: RacePicture,
        context: &mut Context,
    ) -> Box<Self> {
        let mut comparing = Self {
            experiment: experiment.clone(),
            rival,
            ticket: Ticket::default(),
            comparison: ready.map(Ok),
            clock: 0.0,
            figure,
            sweep: None,
            tries_advice: false,
        };
        comparing.restart(context);
        comparing.resume(context);
        Box::new(comparing)
    }

    fn restart(&mut self, context: &Context) {
        self.clock = if context.motion { 0.0 } else { f32::MAX };
    }

    pub fn ready(&self) -> Option<&RaceResult> {
        self.comparison.as_ref()?.as_deref().ok()
    }

    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    pub(crate) fn bindings(&self) -> Vec<Binding> {
        let other_view = if self.figure == RacePicture::Clock { "lanes" } else { "clock" };
        let leave = if self.tries_advice { "map" } else { "one plan" };
        let mut sizes = vec![
            keys::SMALLER,
            keys::LARGER,
            keys::SHRINK_LARGE,
            keys::GROW_LARGE,
            keys::FEWER,
            keys::MORE,
        ];
        if let Rival::Strategies(_) = self.rival {
            sizes.splice(..0, [keys::CHART]);
            sizes.extend([keys::SWAP_LEFT, keys::SWAP_RIGHT]);
        }
        let clock = vec![
            keys::REPLAY.saying("race again", "Start the race again"),
            keys::PAUSE,
            keys::FASTER,
            keys::SLOWER,
        ];
        let is_sized =
            self.ready().is_some_and(|comparison| comparison.sides[0].timeline.trace.is_scaled());
        let first = vec![
            keys::NEXT,
            keys::BACK,
            keys::COMPARE.saying(leave, "End the race"),
            keys::VIEW.saying(other_view, "Race in the lanes, or on the clock"),
        ];
        let rest = if is_sized { [sizes, clock] } else { [clock, sizes] };
        [first, rest.concat(), vec![keys::CLOSE]].concat()
    }

    /// What is being raced, in words.
    pub fn summary(&self) -> String {
        let race = match self.rival {
            Rival::Strategies(_) => {
                "Both plans run the same rows. A hint overrules Spark's own choice where it has to."
            }
            Rival::Changed { .. } if self.tries_advice => {
                "The query runs as written, and with the advice. Your script is not changed."
            }
            Rival::Changed { .. } => {
                "The script runs as it was before your last change, and as it is now."
            }
        };
        let sizes = self.experiment.environment.settings.what_if.declared.sizes.iter();
        let sizes: Vec<_> =
            sizes.map(|(table, size)| format!("{table} stands for {size}")).collect();
        let shows_sizes =
            (1..=2).contains(&sizes.len()) && matches!(self.rival, Rival::Strategies(_));
        if shows_sizes { format!("{race} Here {}.", sizes.join(", and ")) } else { race.to_owned() }
    }

    fn rerun(&mut self, context: &mut Context) {
        let with_chart = self.figure == RacePicture::Chart;
        self.ticket = context.start(EngineWork::Compare {
            experiment: self.experiment.clone(),
            rival: self.rival.clone(),
            with_chart,
        });
    }

    /// Another screen may have cancelled the work, or taken its answer.
    pub fn resume(&mut self, context: &mut Context) {
        if self.comparison.is_none() || self.figure == RacePicture::Chart && self.sweep.is_none() {
            self.rerun(context);
        }
    }

    pub(crate) fn receive(&mut self, ticket: Ticket, done: Done, context: &mut Context) {
        match done {
            _ if ticket != self.ticket => {}
            Done::Compared(comparison) => self.comparison = Some(comparison),
            Done::Swept(Ok(sweep)) => self.sweep = Some(sweep),
            Done::Swept(Err(error)) => {
                context.notice = Some(error.to_string());
                self.figure = RacePicture::Lanes;
            }
            _ => {}
        }
    }

    /// Changes the settings of both runners.
    fn change(&mut self, change: impl Fn(&mut Settings)) {
        change(&mut self.experiment.environment.settings);
        if let Rival::Changed { after, .. } = &mut self.rival {
            change(&mut after.environment.settings);
        }
    }

    /// Halves or doubles the table that is the smallest now, or the largest.
    fn resize(&mut self, which: Resized, change: i8) -> Option<()> {
        const SMALLEST: u64 = 1 << 10;
        let tables = self.experiment.tables_by_size(&self.ready()?.sides[0].timeline.trace);
        let (name, bytes) = if which == Resized::Smaller { tables.first() } else { tables.last() }?;
        let bytes = if change > 0 { bytes.0.saturating_mul(2) } else { bytes.0 / 2 };
        let size = Size::Bytes(bytes.clamp(SMALLEST, Size::MOST_BYTES));
        self.change(|settings| _ = settings.what_if.declared.sizes.insert(name.clone(), size));
        Some(())
    }

    /// Gives one side the next strategy that the other side does not have.
    fn swap(&mut self, side: usize) -> Option<()> {
        let comparison = self.ready()?;
        let mut pair = [comparison.sides[0].strategy?, comparison.sides[1].strategy?];
        let after =
            comparison.legal.iter().cycle().skip_while(|strategy| **strategy != pair[side]).skip(1);
        pair[side] =
            *after.take(comparison.legal.len()).find(|strategy| **strategy != pair[1 - side])?;
        self.rival = Rival::Strategies(Some(pair));
        Some(())
    }

    fn toggle(&mut self, figure: RacePicture) {
        self.figure = if self.figure == figure { RacePicture::Lanes } else { figure };
    }

    pub(crate) fn update(&mut self, action: &Action, context: &mut Context) -> bool {
        match action {
            Action::Resize(which, change) => _ = self.resize(*which, *change),
            Action::Executors(change) => {
                let executors = turned_count(
                    self.experiment.environment.settings.executors,
                    *change,
                    Settings::MOST_EXECUTORS,
                );
                self.change(|settings| settings.choose_executors(executors));
            }
            Action::Chart => self.toggle(RacePicture::Chart),
            Action::View => {
                self.toggle(RacePicture::Clock);
                return true;
            }
            Action::Swap(side) => {
                self.swap(*side);
                self.restart(context);
            }
            _ => return false,
        }
        self.rerun(context);
        true
    }
}
