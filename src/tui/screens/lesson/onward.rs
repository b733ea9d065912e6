//! Where a student goes from a step: to the next one, to another exercise, or to the recap.

use super::{LessonScreen, Purpose};
use crate::course::{LessonStep, StepScene};
use crate::tui::app::{Context, Navigation};
use crate::tui::screens::recap::{Recap, RecapMark};
use crate::tui::watching::step_loader::{Data, StepLoader};
use crate::tui::watching::step_player::StepDirection;

/// The exercise after this one. In practice, those that are not solved come again after the rest.
fn next_exercise(place: &LessonStep, context: &Context) -> Option<LessonStep> {
    let all = context.exercises();
    let here = all.iter().position(|other| other.question_id() == place.question_id())?;
    if context.homework.is_some() {
        return all.get(here + 1).cloned();
    }
    all[here + 1..].iter().chain(&all[..here]).find(|other| !context.is_done(other)).cloned()
}

impl LessonScreen {
    /// The same exercise on other data.
    pub(super) fn another(&self, context: &mut Context) -> Navigation {
        let (Some(player), Some((question, _))) = (&self.loader.player, self.question()) else {
            return Navigation::Stay;
        };
        let (seed, purpose) = match &self.purpose {
            Purpose::Homework(homework) => {
                (0, Purpose::Rehearsal { shows_solution: homework.assignment.shows_solutions })
            }
            purpose => (player.step().variant.seed, purpose.clone()),
        };
        let data = Data::Afresh(seed.wrapping_add(1), question.answer());
        let screen = Self::open(
            purpose,
            StepLoader::new(vec![self.loader.place().clone()], 0, data, context),
        );
        match self.purpose {
            Purpose::Homework(_) => Navigation::Open(screen),
            _ => Navigation::Replace(screen),
        }
    }

    fn mark_of(&self, step: &StepScene) -> RecapMark {
        match self.attempts.get(step.place.question_id()).and_then(|attempt| attempt.verdict()) {
            Some(verdict) if verdict.right => RecapMark::Right,
            Some(_) => RecapMark::Wrong,
            None => RecapMark::Skipped,
        }
    }

    pub(super) fn next(&mut self, context: &mut Context) -> Navigation {
        let Some(player) = &self.loader.player else { return Navigation::Stay };
        if !player.is_last() {
            self.enter(player.at + 1, StepDirection::Forwards, context);
            return Navigation::Stay;
        }
        let screen = match self.purpose {
            Purpose::Study => Some(Recap::open(player.steps.clone(), None, context)),
            Purpose::Interview => {
                let marks = player.steps.iter().map(|step| self.mark_of(step)).collect();
                Some(Recap::open(player.steps.clone(), Some(marks), context))
            }
            Purpose::Reading | Purpose::Retry | Purpose::Rehearsal { .. } => None,
            Purpose::Practice | Purpose::Homework(_) => next_exercise(self.loader.place(), context)
                .map(|next| Self::exercise(&next, context)),
        };
        screen.map_or(Navigation::Leave, Navigation::Replace)
    }
}
