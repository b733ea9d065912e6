//! Watching one timeline: the clock, and the ways of looking at it. Lessons and the playground
//! share this.

mod actions;
mod bindings;
mod inspecting;
mod printed;

use crate::experiment::Experiment;
use crate::timeline::{Frame, Timeline};
use crate::trace::NodeId;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::Target;
use crate::tui::panes::compare;
use crate::tui::runtime::jobs::{Done, Ticket};
use crate::tui::stage::CloseUp;
use crate::tui::watching::comparing::{Comparing, RacePicture};
use crate::tui::watching::mapping::{Mapping, Selection};
use crate::tui::watching::schematic::Schematic;

/// How far a page of narration or of tables can be scrolled, in lines.
pub const MOST_TEXT_SCROLL: usize = 30;

/// A place in a timeline, and a way of looking at it.
#[derive(Default)]
pub struct Viewer {
    pub beat: usize,
    /// How far into the beat.
    seconds: f32,
    pub is_paused: bool,
    pub mode: ViewerMode,
    /// The task that takes the place of the lanes. It is stepped by keys, and the clock waits.
    pub close_up: Option<CloseUp>,
    /// Keys that a close-up should have in its task, if one has.
    pub wanted_keys: Vec<String>,
    /// Whether the side shows the other of code and result than it would by itself.
    pub swaps_pane: bool,
    pub scroll: usize,
    pub mapping: Mapping,
}

/// What fills the screen.
#[derive(Default)]
pub enum ViewerMode {
    #[default]
    Lanes,
    Clock,
    Map,
    Tables,
    PlanText,
    Why,
    /// The narration alone.
    Page,
    Inspect(Target),
    Compare(Box<Comparing>),
    /// One join of a printed plan, on made-up rows.
    Schematic(Box<Schematic>),
}

impl Viewer {
    pub fn frame<'t>(&self, timeline: &'t Timeline) -> Frame<'t> {
        match self.close_up {
            Some(close_up) => close_up.frame(timeline),
            None => timeline.frame(self.beat, self.seconds),
        }
    }

    pub fn on_map() -> Self {
        Self { mode: ViewerMode::Map, ..Self::default() }
    }

    pub fn chosen_finding(&self) -> Option<usize> {
        match (&self.mode, self.mapping.selection()) {
            (ViewerMode::Map, Some(Selection::Finding(index))) => Some(index),
            _ => None,
        }
    }

    pub fn selected_node(&self) -> Option<NodeId> {
        if let ViewerMode::Inspect(Target::Node(node)) = self.mode { Some(node) } else { None }
    }

    /// The close-up, while keys step through it.
    pub fn stepping(&self) -> Option<CloseUp> {
        self.close_up.filter(|_| matches!(self.mode, ViewerMode::Lanes))
    }

    /// Whether nothing is open in front of the lanes.
    pub fn shows_lanes(&self) -> bool {
        matches!(self.mode, ViewerMode::Lanes) && self.close_up.is_none()
    }

    pub fn is_trying_advice(&self) -> bool {
        matches!(&self.mode, ViewerMode::Compare(comparing) if comparing.tries_advice)
    }

    /// Closes whatever is in front: a pane, or else the close-up.
    pub fn close(&mut self) {
        if matches!(self.mode, ViewerMode::Lanes) {
            self.close_up = None;
        }
        self.set_mode(if self.is_trying_advice() { ViewerMode::Map } else { ViewerMode::Lanes });
    }

    pub fn open_map(&mut self, experiment: Option<&Experiment>, context: &mut Context) {
        self.close_up = None;
        self.set_mode(ViewerMode::Map);
        self.mapping.open(experiment, context);
    }

    pub fn race(&mut self, comparing: Box<Comparing>) {
        self.set_mode(ViewerMode::Compare(comparing));
        self.is_paused = false;
    }

    /// Another screen may have cancelled the work that this one was waiting for.
    pub fn resume(&mut self, experiment: &Experiment, context: &mut Context) {
        match &mut self.mode {
            ViewerMode::Compare(comparing) => comparing.resume(context),
            ViewerMode::Map => self.mapping.open(Some(experiment), context),
            _ => {}
        }
    }

    /// Shows the still that ends a beat.
    pub fn show(&mut self, beat: usize) {
        self.beat = beat;
        self.seconds = f32::MAX;
        self.is_paused = false;
    }

    pub fn play(&mut self, beat: usize, context: &Context) {
        self.show(beat);
        self.close_up = None;
        self.seconds = if context.motion { 0.0 } else { f32::MAX };
        if matches!(self.mode, ViewerMode::Inspect(_)) {
            self.mode = ViewerMode::Lanes;
        }
    }

    pub fn set_mode(&mut self, mode: ViewerMode) {
        self.mode = mode;
        self.scroll = 0;
    }

    /// Whether there is more to play, paused or not.
    pub fn is_unfinished(&self, timeline: &Timeline) -> bool {
        match &self.mode {
            ViewerMode::Compare(comparing) => {
                comparing.figure != RacePicture::Chart
                    && comparing
                        .ready()
                        .is_some_and(|comparison| comparing.clock < compare::seconds(comparison))
            }
            ViewerMode::Schematic(schematic) => schematic.viewer.is_moving(&schematic.timeline),
            ViewerMode::Map => false,
            _ => self.close_up.is_none() && !self.frame(timeline).is_finished(),
        }
    }

    pub fn is_moving(&self, timeline: &Timeline) -> bool {
        !self.is_paused
            && matches!(
                self.mode,
                ViewerMode::Lanes
                    | ViewerMode::Clock
                    | ViewerMode::Compare(_)
                    | ViewerMode::Schematic(_)
            )
            && self.is_unfinished(timeline)
    }

    fn clock(&mut self) -> &mut f32 {
        match &mut self.mode {
            ViewerMode::Compare(comparing) => &mut comparing.clock,
            ViewerMode::Schematic(schematic) => schematic.viewer.clock(),
            _ => &mut self.seconds,
        }
    }

    /// Moves to a moment of what is playing, and plays on from there.
    fn set_clock(&mut self, seconds: f32) {
        *self.clock() = seconds;
        self.is_paused = false;
    }

    pub fn tick(&mut self, seconds: f32) {
        *self.clock() += seconds;
    }

    pub fn finish(&mut self) {
        self.set_clock(f32::MAX);
    }

    /// An upper bound, so that scrolling back answers soon after scrolling too far.
    pub(crate) fn most_scroll(&self, timeline: &Timeline) -> usize {
        const NARROWEST_PANE: usize = 50;
        const LINES_FOR_A_CHOICE: usize = 14;
        let outline = self.frame(timeline).outline();
        match self.mode {
            ViewerMode::PlanText => {
                outline.text.lines().map(|line| line.len() / NARROWEST_PANE + 1).sum()
            }
            ViewerMode::Why => LINES_FOR_A_CHOICE * outline.choices().count(),
            ViewerMode::Tables | ViewerMode::Page => MOST_TEXT_SCROLL,
            ViewerMode::Lanes
            | ViewerMode::Clock
            | ViewerMode::Map
            | ViewerMode::Inspect(_)
            | ViewerMode::Compare(_)
            | ViewerMode::Schematic(_) => 0,
        }
    }

    pub fn receive(&mut self, ticket: Ticket, done: Done, context: &mut Context) {
        if let ViewerMode::Compare(comparing) = &mut self.mode {
            comparing.receive(ticket, done, context);
        } else {
            self.mapping.receive(ticket, done);
        }
    }
}
