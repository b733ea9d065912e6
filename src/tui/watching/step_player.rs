//! Going through prepared steps, a beat at a time. Lessons, exercises and presentations share this.

use std::mem::Discriminant;
use std::ops::Range;
use std::sync::Arc;

use crate::course::{Scene, StepScene, StepView};
use crate::experiment::Rival;
use crate::tui::app::Context;
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::code::Listing;
use crate::tui::stage::CloseUp;
use crate::tui::watching::comparing::{Comparing, RacePicture};
use crate::tui::watching::view::{Show, Zoom};
use crate::tui::watching::viewer::{Viewer, ViewerMode};

/// Prepared steps, and the place in them that is on the screen.
pub struct StepPlayer {
    pub steps: Arc<[StepScene]>,
    pub at: usize,
    /// What is being watched: the step's own run, or the student's.
    pub scene: Arc<Scene>,
    beats: Range<usize>,
    pub listing: Listing,
    pub viewer: Viewer,
    /// Whether another view is open than the step's own.
    pub has_looked_away: bool,
}

/// Going forwards plays a step's first beat, and going back shows its last still.
#[derive(Clone, Copy, PartialEq)]
pub enum StepDirection {
    Forwards,
    Back,
}

impl StepPlayer {
    pub fn new(steps: Vec<StepScene>, at: usize) -> Self {
        let at = at.min(steps.len() - 1);
        let scene = steps[at].scene.clone();
        let (listing, viewer) = Default::default();
        Self {
            steps: steps.into(),
            at,
            scene,
            beats: 1..1,
            listing,
            viewer,
            has_looked_away: false,
        }
    }

    pub fn step(&self) -> &StepScene {
        &self.steps[self.at]
    }

    pub fn bindings(&self) -> Vec<Binding> {
        if self.scene.timeline().printed.is_none() {
            return self.viewer.bindings(!self.has_looked_away);
        }
        let steps = [keys::NEXT, keys::BACK]
            .into_iter()
            .filter(|_| !matches!(self.viewer.mode, ViewerMode::Schematic(_)));
        steps.chain(self.viewer.bindings_for_printed()).collect()
    }

    pub fn is_last(&self) -> bool {
        self.at + 1 == self.steps.len()
    }

    /// Shows the still that a step starts on.
    pub fn enter(&mut self, index: usize, context: &mut Context) {
        self.at = index;
        self.watch(self.step().scene.clone());
        self.take_step_view(context);
        if let ViewerMode::Compare(comparing) = &mut self.viewer.mode {
            comparing.clock = 0.0;
        }
    }

    pub fn watch(&mut self, scene: Arc<Scene>) {
        self.beats = self.step().beats_of(&scene);
        self.listing = Listing::new(
            scene.experiment.source.clone(),
            scene.experiment.language,
            scene.shown.clone(),
        );
        self.scene = scene;
        self.viewer = Viewer::default();
        self.viewer.show(self.beats.start - 1);
        self.viewer.wanted_keys = self.step().spot.clone();
        self.listing.unfold_settings_named_in(&self.steps[self.at].words());
    }

    pub fn take_step_view(&mut self, context: &mut Context) {
        let scene = &self.scene;
        let view = self.step().view;
        self.has_looked_away = false;
        let start = scene.timeline().still(self.beats.start - 1);
        let close_up = CloseUp::at(start, &self.viewer.wanted_keys);
        let driven = self.step().driving().map(|driving| CloseUp::after_moves(driving, 0));
        self.viewer.close_up = driven.or(close_up).filter(|_| view == StepView::CloseUp);
        self.viewer.set_mode(match view {
            StepView::Lanes | StepView::CloseUp => ViewerMode::Lanes,
            StepView::Clock => ViewerMode::Clock,
            StepView::Map => ViewerMode::Map,
            StepView::Tables => ViewerMode::Tables,
            StepView::Explain => ViewerMode::PlanText,
            StepView::Why => ViewerMode::Why,
            StepView::Page => ViewerMode::Page,
            StepView::Compare | StepView::Scale => ViewerMode::Compare(Comparing::new(
                &scene.experiment,
                Rival::Strategies(None),
                scene.comparison().cloned(),
                if view == StepView::Scale { RacePicture::Chart } else { RacePicture::Lanes },
                context,
            )),
        });
        if view == StepView::Map {
            self.viewer.open_map(scene.runnable(), context);
        }
    }

    pub fn play(&mut self, direction: StepDirection, context: &mut Context) {
        if let Some(fix) = self.step().fix.clone() {
            self.watch(fix);
        }
        if self.step().is_run_by_student() || self.step().fix.is_some() {
            self.take_step_view(context);
        }
        if self.viewer.close_up.is_some() {
            self.viewer.show(self.beats.end - 1);
            if direction == StepDirection::Back {
                let end = self.scene.timeline().still(self.beats.end - 1);
                self.viewer.close_up = CloseUp::at(end, &self.viewer.wanted_keys);
            }
            return;
        }
        let is_watched = !self.step().plays_through()
            || context.motion && matches!(self.viewer.mode, ViewerMode::Lanes | ViewerMode::Clock);
        if direction == StepDirection::Forwards && !self.beats.is_empty() && is_watched {
            self.viewer.play(self.beats.start, context);
        } else {
            self.viewer.show(self.beats.end - 1);
        }
        if direction == StepDirection::Back || !context.motion {
            self.viewer.finish();
        }
    }

    /// Shows a beat's last still, if the step has that beat.
    pub fn return_to(&mut self, beat: usize) {
        if self.beats.contains(&beat) {
            self.viewer.show(beat);
        }
    }

    pub fn is_in_step_beats(&self) -> bool {
        self.beats.contains(&self.viewer.beat)
    }

    /// The name of the beat that the next key plays.
    pub fn beat_to_come(&self) -> Option<&str> {
        (self.viewer.beat + 1 < self.beats.end)
            .then(|| self.scene.timeline().beats[self.viewer.beat + 1].name.as_str())
    }

    /// What the next key plays within this step: a beat, or a close-up's next comparison.
    pub fn part_to_come(&self) -> Option<&str> {
        let timeline = self.scene.timeline();
        match self.viewer.stepping() {
            Some(close_up) => {
                close_up.has_more(timeline).then(|| close_up.play(timeline).0.step_name())
            }
            None => self.beat_to_come(),
        }
    }

    /// Whether the picture is the one that the step opened with, and not a pane or another view.
    fn shows_step_picture(&self) -> bool {
        self.step().view
            == match self.viewer.mode {
                ViewerMode::Lanes if self.viewer.close_up.is_some() => StepView::CloseUp,
                ViewerMode::Lanes => StepView::Lanes,
                ViewerMode::Clock => StepView::Clock,
                ViewerMode::Map => StepView::Map,
                _ => return false,
            }
    }

    /// Tells one way of looking from another.
    fn way_of_looking(&self) -> (Discriminant<ViewerMode>, bool) {
        (std::mem::discriminant(&self.viewer.mode), self.viewer.close_up.is_some())
    }

    pub fn is_moving(&self) -> bool {
        self.viewer.is_moving(self.scene.timeline())
    }

    pub fn tick(&mut self, seconds: f32, context: &Context) {
        self.viewer.tick(seconds);
        let is_between_beats = self.viewer.close_up.is_none() && !self.is_moving();
        if self.step().plays_through() && is_between_beats && self.beat_to_come().is_some() {
            self.viewer.play(self.viewer.beat + 1, context);
        }
    }

    /// Gives `false` if there is no earlier picture in this step.
    pub fn go_back(&mut self) -> bool {
        let first = self.beats.start - usize::from(self.at == 0);
        let has_earlier = self.viewer.beat > first
            && (self.viewer.shows_lanes() || matches!(self.viewer.mode, ViewerMode::Clock));
        if has_earlier {
            self.viewer.show(self.viewer.beat - 1);
        }
        has_earlier
    }

    /// Handles all that stays within the step. Gives `false` for anything else, such as Next at
    /// its end.
    pub fn update(&mut self, action: &Action, context: &mut Context) -> bool {
        let scene = self.scene.clone();
        let before = self.way_of_looking();
        let takes_back = matches!(self.viewer.mode, ViewerMode::Inspect(_))
            || self.viewer.stepping().is_some_and(|close_up| close_up.looks > 0);
        let returns = self.has_looked_away
            && !matches!(self.viewer.mode, ViewerMode::Schematic(_))
            && !self.viewer.is_trying_advice()
            && (*action == Action::Close || *action == Action::Back && !takes_back);
        let is_next = *action == Action::Next;
        let shows_lanes = self.viewer.shows_lanes();
        if is_next
            && self.step().plays_through()
            && self.is_moving()
            && self.beat_to_come().is_some()
        {
            self.viewer.show(self.beats.end - 1);
        } else if !returns
            && self.viewer.update(action, scene.timeline(), scene.runnable(), context)
        {
            let has_changed = self.has_looked_away || before != self.way_of_looking();
            self.has_looked_away = has_changed && !self.shows_step_picture();
        } else if returns || is_next && self.has_looked_away && !shows_lanes {
            self.take_step_view(context);
            self.viewer.finish();
        } else if is_next && self.beat_to_come().is_some() {
            self.viewer.play(self.viewer.beat + 1, context);
        } else {
            return *action == Action::Back && self.go_back();
        }
        true
    }

    pub fn show(&self, hides_answers: bool) -> Show<'_> {
        Show {
            tables: self.scene.tables_read(),
            result: self.scene.result.as_ref(),
            spot: &self.step().spot,
            hides_answers,
            zoom: if self.step().has_panes { Zoom::All } else { Zoom::Stage },
            has_panes: self.step().has_panes,
            says_why: self.step().place.lesson.says_why,
            ..Show::new(self.scene.timeline(), &self.listing)
        }
    }
}
