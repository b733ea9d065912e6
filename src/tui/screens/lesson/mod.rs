//! A lesson, a step at a time. Exercise mode and assignments open the same screen on a single step.

mod answering;
pub(super) mod attempt;
mod draw;
mod fit;
mod onward;
mod picker;
pub(super) mod question;
pub(super) mod workbench;

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::layout::Rect;

use self::attempt::{AnswerInput, Attempt};
use super::{Exercises, Opening, Playground, Screen};
use crate::course::interview::Interview;
use crate::course::marking::PreparedQuestion;
use crate::course::progress::ProgressChange;
use crate::course::{Course, Homework, LessonStep, StepView};
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::Canvas;
use crate::tui::keys::{self, Action, Binding};
use crate::tui::runtime::jobs::Message;
use crate::tui::watching::step_loader::{Data, Received, StepLoader};
use crate::tui::watching::step_player::{StepDirection, StepPlayer};

pub use fit::check_fit;

/// The screen for a lesson, an exercise or a mock interview.
pub struct LessonScreen {
    purpose: Purpose,
    loader: StepLoader,
    /// By the question's id.
    attempts: HashMap<String, Attempt>,
    /// The chosen step, while the list of steps is open.
    picked_step: Option<usize>,
}

/// Why the steps are being shown.
#[derive(Clone)]
enum Purpose {
    Study,
    /// The cheat sheet, of which nothing is kept.
    Reading,
    Practice,
    /// One exercise, and then back to where it was opened from.
    Retry,
    /// Each question takes one answer, and has no hints.
    Interview,
    /// Answers are kept for handing in. Nothing is marked, hinted or played, since all of that
    /// gives them away.
    Homework(Arc<Homework>),
    /// A homework exercise on other data, with hints, and the solution if the assignment allows it.
    /// Nothing is kept.
    Rehearsal {
        shows_solution: bool,
    },
}

/// The key still works, but the footer lists it only if the step's text names it.
fn only_if_named(binding: Binding, player: &StepPlayer) -> Binding {
    if player.step().prose.quotes(binding.label) { binding } else { binding.unlisted() }
}

/// An exercise that was missed comes back on new data.
fn data_for_practice(place: &LessonStep, context: &Context) -> Data {
    let missed = context.progress.answers.get(place.question_id()).filter(|answer| !answer.solved);
    Data::Seeded(missed.map_or(0, |answer| answer.seed.wrapping_add(1)))
}

impl LessonScreen {
    pub fn learn(place: &LessonStep, context: &mut Context) -> Box<dyn Screen> {
        Self::open(
            if Course::is_cheat_sheet(&place.lesson) { Purpose::Reading } else { Purpose::Study },
            StepLoader::new(LessonStep::all(&place.lesson), place.index, Data::Seeded(0), context),
        )
    }

    pub fn exercise(place: &LessonStep, context: &mut Context) -> Box<dyn Screen> {
        let (purpose, data) = match &context.homework {
            Some(homework) => {
                (Purpose::Homework(homework.clone()), Data::Student(homework.clone()))
            }
            None => (Purpose::Practice, data_for_practice(place, context)),
        };
        Self::open(purpose, StepLoader::new(vec![place.clone()], 0, data, context))
    }

    pub fn one_exercise(place: &LessonStep, context: &mut Context) -> Box<dyn Screen> {
        let data = data_for_practice(place, context);
        Self::open(Purpose::Retry, StepLoader::new(vec![place.clone()], 0, data, context))
    }

    /// A course with no short questions gets the list of exercises.
    pub fn interview(context: &mut Context) -> Box<dyn Screen> {
        let chance = context.chance();
        let Interview { places, seed } =
            Interview::draw(&context.course, &context.progress, chance);
        if places.is_empty() {
            context.notice = Some("This course has no short questions to ask.".to_owned());
            return Exercises::open(None, context);
        }
        Self::open(Purpose::Interview, StepLoader::new(places, 0, Data::Seeded(seed), context))
    }

    fn open(purpose: Purpose, loader: StepLoader) -> Box<dyn Screen> {
        Box::new(Self { purpose, loader, attempts: HashMap::new(), picked_step: None })
    }

    fn can_show_solution(&self) -> bool {
        !matches!(self.purpose, Purpose::Rehearsal { shows_solution: false })
            && self.question().is_none_or(|(question, _)| question.has_solution())
    }

    fn question(&self) -> Option<(&PreparedQuestion, &Attempt)> {
        let question = self.loader.player.as_ref()?.step().question.as_ref()?;
        Some((question, self.attempts.get(&question.id)?))
    }

    /// The step's question, while its answer is still to come.
    fn open_question(&self) -> Option<(&PreparedQuestion, &Attempt)> {
        self.question().filter(|(_, attempt)| !attempt.is_settled)
    }

    fn enter(&mut self, index: usize, direction: StepDirection, context: &mut Context) {
        let Some(player) = &mut self.loader.player else { return };
        player.enter(index, context);
        if let Purpose::Study = self.purpose {
            context.record(ProgressChange::reached(&player.step().place));
        }
        self.begin_attempt(context);
        if self.open_question().is_none() {
            self.reveal(direction, context);
        }
    }

    fn back(&mut self, context: &mut Context) {
        if let Some(before) =
            self.loader.player.as_ref().and_then(|player| player.at.checked_sub(1))
        {
            self.enter(before, StepDirection::Back, context);
        }
    }

    fn bindings_to_watch(&self, player: &StepPlayer, aids: Vec<Binding>) -> Vec<Binding> {
        const ARROWS: usize = 2;
        const BEFORE_AIDS: usize = 4;
        let mut bindings = player.bindings();
        let is_alone = self.loader.places.len() == 1 && !matches!(self.purpose, Purpose::Study);
        if is_alone
            && self.question().is_some_and(|(question, _)| question.kind.depends_on_the_run())
        {
            bindings.insert(ARROWS.min(bindings.len()), keys::ANOTHER);
        }
        bindings.extend(
            player
                .scene
                .runnable()
                .filter(|_| player.step().view != StepView::Page)
                .map(|_| keys::EXPERIMENT),
        );
        if player.has_looked_away {
            return [bindings, aids].concat();
        }
        if !player.step().has_panes {
            for binding in bindings.iter_mut().skip(ARROWS) {
                *binding = only_if_named(binding.clone(), player);
            }
        }
        // A student new to Spark needs the aids sooner than most ways of looking.
        let early = bindings.len().min(BEFORE_AIDS);
        bindings.splice(early..early, aids);
        bindings
    }

    fn switch_language(&mut self, context: &mut Context) {
        context.switch_language();
        context.record(ProgressChange::Language(context.language));
        self.loader.prepare(context);
    }
}

impl Screen for LessonScreen {
    fn bindings(&self) -> Vec<Binding> {
        let Some(player) = &self.loader.player else {
            return vec![keys::CLOSE.saying("leave", ""), keys::HELP, keys::QUIT];
        };
        if self.picked_step.is_some() {
            return picker::bindings();
        }
        let mut aids = vec![keys::LANGUAGE, keys::GLOSSARY];
        match self.purpose {
            Purpose::Study => aids.insert(0, keys::STEPS),
            Purpose::Reading => aids = vec![keys::CLOSE.saying("close", ""), keys::GLOSSARY],
            _ => {}
        }
        if !player.step().has_panes && !player.has_looked_away {
            aids = aids.into_iter().map(|binding| only_if_named(binding, player)).collect();
        }
        let ending = [keys::SUSPEND, keys::HELP, keys::QUIT];
        match self.open_question() {
            Some((question, attempt)) => {
                self.bindings_to_answer(question, attempt, &[&aids[..], &ending].concat())
            }
            None => [&self.bindings_to_watch(player, aids)[..], &ending].concat(),
        }
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        if let Some(selected) = self.picked_step {
            self.pick(selected, &action, context);
            return Navigation::Stay;
        }
        let is_open = self.open_question().is_some();
        let has_solution = self.can_show_solution();
        let is_typing = self.open_question().is_some_and(|(_, attempt)| attempt.is_typing);
        let Some(player) = &mut self.loader.player else {
            return if action == Action::Close { Navigation::Leave } else { Navigation::Stay };
        };
        match action {
            Action::Language => self.switch_language(context),
            Action::JumpList => self.picked_step = Some(player.at),
            Action::Another => return self.another(context),
            Action::Experiment if player.scene.runnable().is_some() => {
                return Navigation::Open(Playground::open(Opening::from_lesson(player), context));
            }
            Action::Close if is_open && !is_typing => return Navigation::Leave,
            Action::Back if is_open => self.back(context),
            Action::Next
                if matches!(self.purpose, Purpose::Homework(_)) || is_open && !has_solution =>
            {
                return self.next(context);
            }
            _ if is_open => return self.answer(&action, context),
            _ if player.update(&action, context) => {}
            Action::Close => return Navigation::Leave,
            Action::Next => return self.next(context),
            Action::Back => self.back(context),
            _ => {}
        }
        Navigation::Stay
    }

    fn receive(&mut self, message: Message, context: &mut Context) {
        match self.loader.receive(message, context) {
            Received::Nothing => {}
            Received::Steps(beat) => {
                let at = self.loader.at();
                let id = self.loader.place().question_id();
                // A question may be another one now. What was typed comes back from its draft.
                let was_typing = self.attempts.get(id).is_some_and(|attempt| attempt.is_typing);
                let keeps_marks = matches!(self.purpose, Purpose::Interview);
                self.attempts.retain(|_, attempt| {
                    attempt.is_settled && (keeps_marks || attempt.verdict().is_none())
                });
                self.picked_step = None;
                self.enter(
                    at,
                    if beat.is_some() { StepDirection::Back } else { StepDirection::Forwards },
                    context,
                );
                if let Some(attempt) = self.attempts.get_mut(self.loader.place().question_id()) {
                    attempt.is_typing = if beat.is_some() { was_typing } else { attempt.is_typing };
                }
                if let (Some(beat), None, Some(player)) =
                    (beat, self.open_question().map(drop), &mut self.loader.player)
                {
                    player.return_to(beat);
                }
            }
            Received::Other(ticket, done) => self.receive_run(ticket, *done, context),
        }
    }

    fn file_changed(&mut self, path: &std::path::Path, _: &str, _: &mut Context) {
        self.loader.file_changed(path);
    }

    fn resume(&mut self, context: &mut Context) {
        self.loader.resume(context);
        let pending = self.open_question().and_then(|(_, attempt)| attempt.pending);
        if let Some((_, wants_verdict)) = pending.filter(|_| !self.loader.is_busy()) {
            self.run(wants_verdict, context);
        }
    }

    fn is_busy(&self) -> bool {
        self.loader.is_busy()
            || self
                .open_question()
                .is_some_and(|(_, attempt)| matches!(attempt.pending, Some((_, true))))
    }

    fn is_editing(&self) -> bool {
        let is_in_editor = |attempt: &Attempt| {
            attempt.is_typing && matches!(attempt.input, AnswerInput::Editor(_))
        };
        self.open_question().is_some_and(|(_, attempt)| is_in_editor(attempt))
    }

    fn words(&self) -> String {
        self.loader.player.as_ref().map_or_default(|player| player.step().words())
    }

    fn is_moving(&self) -> bool {
        self.open_question().is_none()
            && self.picked_step.is_none()
            && self.loader.player.as_ref().is_some_and(|player| player.is_moving())
    }

    fn tick(&mut self, seconds: f32, context: &mut Context) {
        if let Some(player) = &mut self.loader.player {
            player.tick(seconds, context);
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        draw::draw(self, canvas, area, context);
        if let Some(selected) = self.picked_step {
            picker::draw(canvas, area, &self.loader.places, selected, context);
        }
    }
}
