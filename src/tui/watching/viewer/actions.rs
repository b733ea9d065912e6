//! What keys and clicks do to a viewer.

use crate::experiment::{Experiment, Rival};
use crate::timeline::Timeline;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::Target;
use crate::tui::keys::Action;
use crate::tui::runtime::jobs::Effect;
use crate::tui::stage::CloseUp;
use crate::tui::watching::comparing::{Comparing, RacePicture};
use crate::tui::watching::mapping::Selection;

use super::{Viewer, ViewerMode};

use super::inspecting::{first_target, neighbour};

impl Viewer {
    /// Handles what does not depend on the screen. Gives `false` for anything else.
    pub fn update(
        &mut self,
        action: &Action,
        timeline: &Timeline,
        experiment: Option<&Experiment>,
        context: &mut Context,
    ) -> bool {
        if *action == Action::CopyPlan {
            context.effects.push(Effect::Copy(self.frame(timeline).outline().text.clone()));
            context.notice = Some("The plan is copied, if your terminal allows that.".to_owned());
            return true;
        }
        if timeline.printed.is_some() {
            return self.in_printed(action, timeline, context);
        }
        if let ViewerMode::Compare(comparing) = &mut self.mode
            && comparing.update(action, context)
        {
            return true;
        }
        if self.step_close_up(action, timeline)
            || matches!(self.mode, ViewerMode::Map)
                && self.in_map(action, timeline, experiment, context)
        {
            return true;
        }
        match (action, &self.mode) {
            (Action::View, _) => self.switch_view(timeline, experiment, context),
            (
                Action::Next | Action::Down | Action::Back | Action::Up | Action::Focus(_),
                ViewerMode::Inspect(target),
            ) => self.mode = ViewerMode::Inspect(neighbour(*target, action, context)),
            (Action::Next, _) if self.is_unfinished(timeline) => self.finish(),
            (Action::Pause, _) => self.is_paused = !self.is_paused && self.is_unfinished(timeline),
            (Action::Replay, _) if context.motion => self.set_clock(0.0),
            (Action::Close | Action::Compare | Action::Back, _) if self.is_trying_advice() => {
                self.close();
            }
            (Action::Inspect, ViewerMode::Inspect(_))
            | (Action::Why, ViewerMode::Why)
            | (Action::PlanText, ViewerMode::PlanText)
            | (Action::Compare, ViewerMode::Compare(_)) => self.set_mode(ViewerMode::Lanes),
            (Action::Inspect, _) => {
                let target = first_target(self.frame(timeline), context);
                self.set_mode(target.map_or(ViewerMode::Lanes, ViewerMode::Inspect));
            }
            (
                Action::Click(target @ (Target::Row(_) | Target::Node(_)), _),
                ViewerMode::Lanes | ViewerMode::Inspect(_) | ViewerMode::Tables,
            ) => self.set_mode(ViewerMode::Inspect(*target)),
            (Action::Why, _) => self.set_mode(ViewerMode::Why),
            (Action::PlanText, _) => self.set_mode(ViewerMode::PlanText),
            (Action::Compare, _) => self.compare_strategies(experiment, context),
            (Action::Focus(_), _) => self.swaps_pane = !self.swaps_pane,
            (Action::Up, _) => self.scroll = self.scroll.saturating_sub(1),
            (Action::Down, _) => self.scroll = (self.scroll + 1).min(self.most_scroll(timeline)),
            _ => return false,
        }
        true
    }

    /// The same, for a screen on which every beat of the run can be reached.
    pub fn roam(
        &mut self,
        action: &Action,
        timeline: &Timeline,
        experiment: Option<&Experiment>,
        context: &mut Context,
    ) {
        let last = timeline.beats.len() - 1;
        match action {
            _ if self.update(action, timeline, experiment, context) => {}
            Action::Next | Action::Back if self.stepping().is_some() => {
                self.close_up = None;
                self.finish();
            }
            Action::Next if matches!(self.mode, ViewerMode::Map) => {
                self.set_mode(ViewerMode::Lanes);
                if timeline.trace.is_real() && self.beat == 0 {
                    self.play(1.min(last), context);
                }
            }
            Action::Next
                if matches!(self.mode, ViewerMode::Lanes | ViewerMode::Clock)
                    && self.beat < last =>
            {
                self.play(self.beat + 1, context);
            }
            Action::Next if !matches!(self.mode, ViewerMode::Compare(_)) => {
                self.show((self.beat + 1).min(last));
            }
            Action::Back => self.show(self.beat.saturating_sub(1)),
            Action::Jump(direction) => {
                self.close_up = None;
                self.show(if *direction < 0 { 0 } else { last });
            }
            Action::Click(Target::Beat(beat), _) => self.play(*beat, context),
            _ => {}
        }
    }

    /// Rows, close-up, clock, map. A run with no joined rows has no close-up.
    fn switch_view(
        &mut self,
        timeline: &Timeline,
        experiment: Option<&Experiment>,
        context: &mut Context,
    ) {
        match self.mode {
            ViewerMode::Clock => return self.open_map(experiment, context),
            ViewerMode::Map => return self.set_mode(ViewerMode::Lanes),
            _ if self.stepping().is_some() => self.leave_close_up(timeline),
            _ => {
                self.close_up =
                    self.close_up.or_else(|| CloseUp::at(self.frame(timeline), &self.wanted_keys));
            }
        }
        self.set_mode(if self.close_up.is_some() { ViewerMode::Lanes } else { ViewerMode::Clock });
    }

    fn compare_strategies(&mut self, experiment: Option<&Experiment>, context: &mut Context) {
        let Some(experiment) = experiment else { return };
        let figure = if matches!(self.mode, ViewerMode::Clock) {
            RacePicture::Clock
        } else {
            RacePicture::Lanes
        };
        self.race(Comparing::new(experiment, Rival::Strategies(None), None, figure, context));
    }

    /// Goes back to the lanes: at the close-up's moment, if that is in the beat that was playing.
    fn leave_close_up(&mut self, timeline: &Timeline) {
        let Some(close_up) = self.close_up.take() else { return };
        let now = close_up.frame(timeline).now;
        if now.beat == self.beat && !timeline.frame(self.beat, self.seconds).is_finished() {
            self.seconds = now.seconds;
        }
    }

    /// Gives `false` for a key that is not for the map.
    pub(crate) fn in_map(
        &mut self,
        action: &Action,
        timeline: &Timeline,
        experiment: Option<&Experiment>,
        context: &mut Context,
    ) -> bool {
        match (action, self.mapping.selection(), experiment) {
            (Action::Up | Action::Down, ..) => self.mapping.step(*action == Action::Down, timeline),
            (Action::Click(Target::Box(index), _), ..) => {
                self.mapping.select(Selection::Box(*index));
            }
            (Action::Click(Target::Entry(index), _), ..)
                if *index < self.mapping.advice().len() =>
            {
                self.mapping.select(Selection::Advice(*index));
            }
            (Action::Choose, Some(Selection::Advice(index)), Some(experiment)) => {
                let advice = &self.mapping.advice()[index];
                let rival = Rival::Changed {
                    after: Box::new(advice.changed.clone()),
                    titles: ["As written".to_owned(), advice.title.clone()],
                };
                let mut comparing =
                    Comparing::new(experiment, rival, None, RacePicture::Clock, context);
                comparing.tries_advice = true;
                self.race(comparing);
            }
            (Action::Choose, Some(Selection::Box(index)), _) => {
                self.set_mode(ViewerMode::Lanes);
                self.play(timeline.beat_of(&timeline.map().boxes[index]), context);
            }
            _ => return false,
        }
        true
    }

    /// Gives `false` for a key that goes past either end of the close-up, or is not for it.
    fn step_close_up(&mut self, action: &Action, timeline: &Timeline) -> bool {
        let Some(now) = self.stepping() else { return false };
        let tasks = now.play(timeline).0.tasks.len();
        self.close_up = Some(match action {
            Action::Next if now.has_more(timeline) => CloseUp { looks: now.looks + 1, ..now },
            Action::Back if now.looks > 0 => CloseUp { looks: now.looks - 1, ..now },
            Action::Replay => CloseUp { looks: 0, ..now },
            Action::Down => CloseUp { task: (now.task + 1) % tasks, looks: 0, ..now },
            Action::Up => CloseUp { task: (now.task + tasks - 1) % tasks, looks: 0, ..now },
            _ => return false,
        });
        true
    }
}
