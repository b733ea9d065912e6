//! The map's own state: the advice that has been asked for, and what is selected.

use crate::experiment::{Advice, Experiment};
use crate::timeline::Timeline;
use crate::trace::NodeId;
use crate::tui::app::Context;
use crate::tui::runtime::jobs::{Done, EngineWork, Ticket};

/// A piece of advice, a finding or a box, by its index.
#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    Advice(usize),
    Finding(usize),
    Box(usize),
}

/// How far the search for advice has got.
#[derive(Default)]
pub enum Search {
    /// A log cannot be run again, so it never gets further than this.
    #[default]
    NotAsked,
    Running(Ticket),
    Finished(Vec<Advice>),
}

/// It outlasts a look at another view, so that advice is worked out once for each run.
#[derive(Default)]
pub struct Mapping {
    pub search: Search,
    /// Until a key is pressed, the best advice is selected.
    chosen: Option<Selection>,
}

impl Mapping {
    /// Another job may have cancelled an earlier search.
    pub fn open(&mut self, experiment: Option<&Experiment>, context: &mut Context) {
        if let Some(experiment) = experiment.filter(|_| !matches!(self.search, Search::Finished(_)))
        {
            self.search = Search::Running(context.start(EngineWork::Advise(experiment.clone())));
        }
    }

    pub fn receive(&mut self, ticket: Ticket, done: Done) {
        if let (Search::Running(wanted), Done::Advised(advice)) = (&self.search, done)
            && *wanted == ticket
        {
            self.search = Search::Finished(advice);
        }
    }

    pub fn advice(&self) -> &[Advice] {
        if let Search::Finished(advice) = &self.search { advice } else { &[] }
    }

    pub fn selection(&self) -> Option<Selection> {
        self.chosen.or((!self.advice().is_empty()).then_some(Selection::Advice(0)))
    }

    pub fn select(&mut self, selection: Selection) {
        self.chosen = Some(selection);
    }

    /// The box that is selected, or that the selected finding is about.
    pub fn lit_box(&self, timeline: &Timeline) -> Option<usize> {
        match self.selection()? {
            Selection::Box(index) => Some(index),
            Selection::Finding(index) if timeline.printed.is_some() => {
                let node = NodeId(timeline.findings()[index].operator? as u32);
                timeline.map().boxes.iter().position(|step| step.node == Some(node))
            }
            Selection::Finding(_) | Selection::Advice(_) => None,
        }
    }

    /// Goes through the advice, the findings, and then the boxes.
    pub fn step(&mut self, is_forwards: bool, timeline: &Timeline) {
        let advice = (0..self.advice().len()).map(Selection::Advice);
        let all: Vec<_> = advice
            .chain((0..timeline.findings().len()).map(Selection::Finding))
            .chain((0..timeline.map().boxes.len()).map(Selection::Box))
            .collect();
        let next =
            match (all.iter().position(|other| Some(*other) == self.selection()), is_forwards) {
                (Some(place), true) => all.get(place + 1).or(all.first()),
                (Some(place @ 1..), false) => all.get(place - 1),
                (None, true) => all.first(),
                (_, false) => all.last(),
            };
        self.chosen = next.copied();
    }
}
