//! One challenge. The student looks into the old job, edits it, and races the two.
//!
//! ```text
//! Watching ──Enter──▶ Editing ──Ctrl-R──▶ Racing ──s──▶ Solution
//!     ▲                 │  ▲                │
//!     └───────Esc───────┘  └─────Enter──────┘
//! ```

mod draw;
mod list;

use std::sync::Arc;

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

pub(super) use self::list::ChallengeList;
use super::lesson::attempt::{AnswerInput, Attempt, Feedback};
use super::{LessonScreen, Screen};
use crate::course::marking::{PreparedQuestion, Trial};
use crate::course::progress::ProgressChange;
use crate::course::{LessonStep, Scene};
use crate::experiment::Rival;
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::Canvas;
use crate::tui::keys::{self, Action, Binding, KeyPress};
use crate::tui::runtime::jobs::{Done, EngineWork, Message, Ticket};
use crate::tui::watching::comparing::{Comparing, RacePicture};
use crate::tui::watching::step_loader::{Data, Received, StepLoader};
use crate::tui::watching::viewer::ViewerMode;

/// A challenge that is being solved.
pub(super) struct ChallengeScreen {
    loader: StepLoader,
    /// There is one as soon as the challenge has been run.
    attempt: Option<Attempt>,
    phase: Phase,
    /// Whether the student has had an answer checked, so that the solution may be shown.
    has_tried: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    WatchingOldJob,
    WatchingYourJob,
    Editing,
    Racing,
    Solution,
}

impl ChallengeScreen {
    pub fn open(place: LessonStep, context: &mut Context) -> Box<dyn Screen> {
        let loader = StepLoader::new(vec![place], 0, Data::Seeded(0), context);
        Box::new(Self { loader, attempt: None, phase: Phase::WatchingOldJob, has_tried: false })
    }

    fn question(&self) -> Option<&PreparedQuestion> {
        self.loader.player.as_ref()?.step().question.as_ref()
    }

    fn trial(&self) -> Option<&Trial> {
        self.attempt.as_ref()?.trial.as_ref()
    }

    /// The id of the lesson that teaches the fix.
    fn lesson_id(&self) -> Option<&str> {
        self.loader.place().step().question.as_ref()?.lesson.as_deref()
    }

    fn draft_key(&self, attempt: &Attempt) -> String {
        format!("{}/{}", self.loader.place().question_id(), attempt.language.extension())
    }

    /// Starts from the student's draft in this language, or else from the old job.
    fn begin(&mut self, context: &mut Context) {
        let (Some(player), Some(question)) = (&self.loader.player, self.question()) else { return };
        let language = player.step().variant.language;
        let starter = Attempt::new(question, language, None);
        let draft = context.progress.drafts.get(&self.draft_key(&starter));
        self.attempt = Some(
            draft.map_or(starter, |draft| Attempt::new(question, language, Some(&draft.typed))),
        );
        self.has_tried |= context.progress.stars.contains_key(self.loader.place().question_id());
        self.go_to(
            if self.phase == Phase::Editing { Phase::Editing } else { Phase::WatchingOldJob },
            context,
        );
    }

    /// Shows a whole run on the clock.
    fn watch(&mut self, scene: Option<Arc<Scene>>) {
        let (Some(player), Some(scene)) = (&mut self.loader.player, scene) else { return };
        let last = scene.timeline().beats.len() - 1;
        player.watch(scene);
        player.viewer.show(last);
        player.viewer.set_mode(ViewerMode::Clock);
    }

    fn go_to(&mut self, phase: Phase, context: &mut Context) {
        self.phase = phase;
        let old_job =
            self.loader.player.as_ref().and_then(|player| player.step().old_job().cloned());
        match phase {
            Phase::WatchingOldJob => self.watch(old_job),
            Phase::WatchingYourJob => {
                self.watch(self.trial().and_then(|trial| trial.scene.clone().ok()));
            }
            Phase::Editing => self.run(false, context),
            Phase::Racing => {
                let race = self.trial().and_then(|trial| trial.race.clone());
                if let (Some(player), Some(old_job)) = (&mut self.loader.player, old_job) {
                    let rival = Rival::Strategies(None);
                    player.viewer.race(Comparing::new(
                        &old_job.experiment,
                        rival,
                        race,
                        RacePicture::Clock,
                        context,
                    ));
                }
            }
            Phase::Solution => {
                self.watch(self.loader.player.as_ref().map(|player| player.step().scene.clone()));
            }
        }
    }

    /// Runs the editor's code, off the drawing thread.
    fn run(&mut self, wants_verdict: bool, context: &mut Context) {
        let answer_key = self.question().map(|question| question.key.clone());
        if let (Some(answer_key), Some(attempt)) = (answer_key, &mut self.attempt) {
            let given = attempt.given(&answer_key);
            attempt.pending = Some((
                context.start(EngineWork::Try(Box::new((answer_key, given)))),
                wants_verdict,
            ));
        }
    }

    fn receive_run(&mut self, ticket: Ticket, trial: Trial, context: &mut Context) {
        let Some(attempt) = &mut self.attempt else { return };
        let Some((_, wants_verdict)) = attempt.pending.take_if(|(wanted, _)| *wanted == ticket)
        else {
            return;
        };
        let verdict = trial.verdict.clone();
        let has_race = trial.race.is_some();
        attempt.trial = Some(trial);
        if !wants_verdict {
            return;
        }
        let stars = verdict.stars;
        attempt.feedback = Feedback::Verdict(verdict);
        self.has_tried = true;
        if has_race {
            context.record(ProgressChange::Earned {
                question: self.loader.place().question_id().to_owned(),
                stars,
            });
            self.go_to(Phase::Racing, context);
        }
    }

    fn edit(&mut self, action: &Action, context: &mut Context) -> Navigation {
        let answer_key = self.question().map(|question| question.key.clone());
        let (Some(answer_key), Some(attempt)) = (answer_key, &mut self.attempt) else {
            return Navigation::Stay;
        };
        let before = attempt.given(&answer_key);
        let AnswerInput::Editor(editor) = &mut attempt.input else { return Navigation::Stay };
        let route = editor.update(action, context);
        let draft = attempt.given(&answer_key);
        if draft != before {
            attempt.feedback = Feedback::None;
            if let Some(question) = self.attempt.as_ref().map(|attempt| self.draft_key(attempt)) {
                context.record(ProgressChange::Typed { question, draft });
            }
            self.run(false, context);
        }
        route
    }

    fn next_hint(&mut self) {
        let hints = self.question().map_or(0, |question| question.hints.len());
        if let Some(attempt) = &mut self.attempt {
            attempt.hints = (attempt.hints + 1) % (hints + 1);
            attempt.feedback = Feedback::None;
        }
    }

    /// With no script to run again, no view offers advice.
    fn look(&mut self, action: &Action, context: &mut Context) {
        if let Some(player) = &mut self.loader.player {
            let scene = player.scene.clone();
            player.viewer.roam(action, scene.timeline(), None, context);
        }
    }

    fn open_lesson(&self, context: &mut Context) -> Navigation {
        let lesson = self.lesson_id().and_then(|id| context.course.lesson(id)).cloned();
        lesson.map_or(Navigation::Stay, |lesson| {
            Navigation::Open(LessonScreen::learn(&LessonStep { lesson, index: 0 }, context))
        })
    }

    /// After the last challenge, this goes back to the list.
    fn open_next(&self, context: &mut Context) -> Navigation {
        let id = &self.loader.place().lesson.id;
        let next =
            context.course.challenges.iter().skip_while(|other| other.id != *id).nth(1).cloned();
        next.map_or(Navigation::Leave, |lesson| {
            Navigation::Replace(Self::open(LessonStep { lesson, index: 0 }, context))
        })
    }

    fn is_in_a_pane(&self) -> bool {
        let mode = self.loader.player.as_ref().map(|player| &player.viewer.mode);
        matches!(mode, Some(ViewerMode::Why | ViewerMode::PlanText | ViewerMode::Inspect(_)))
    }
}

impl Screen for ChallengeScreen {
    fn bindings(&self) -> Vec<Binding> {
        let ending = [keys::LANGUAGE, keys::GLOSSARY, keys::SUSPEND, keys::HELP, keys::QUIT];
        let Some(player) = &self.loader.player else {
            return vec![keys::CLOSE.saying("leave", ""), keys::HELP, keys::QUIT];
        };
        let edit = keys::CHOOSE.saying("edit the job", "Change the job's code");
        let hint =
            self.question().filter(|question| !question.hints.is_empty()).map(|_| keys::HINT);
        let solution = self.has_tried.then_some(keys::SOLUTION);
        let mut bindings = Vec::new();
        match self.phase {
            Phase::Editing => {
                bindings.push(
                    keys::CHECK.saying("race", "Check the rows, and race the old job (also F5)"),
                );
                bindings.push(keys::CLOSE.saying("old job", "Look at the old job again"));
                bindings.extend(hint.map(|hint| hint.on(&[KeyPress::Plain(KeyCode::F(3))], "F3")));
                bindings.push(keys::LANGUAGE.on(&[KeyPress::Control('l')], "Ctrl-L"));
                bindings.push(keys::EDITING.unlisted());
                return [&bindings[..], &keys::WHILE_TYPING].concat();
            }
            Phase::WatchingOldJob | Phase::WatchingYourJob => {
                bindings.extend([
                    edit,
                    keys::VIEW,
                    keys::WHY,
                    keys::PLAN_TEXT.saying("plan", keys::PLAN_TEXT.help),
                ]);
                bindings.extend(hint.into_iter().chain(solution));
                let is_new = |binding: &Binding| {
                    binding.action != Action::Compare
                        && bindings.iter().all(|known| known.action != binding.action)
                };
                let ways_to_look: Vec<_> =
                    player.viewer.bindings(true).into_iter().filter(is_new).collect();
                bindings.extend(ways_to_look);
            }
            Phase::Racing => {
                let has_won = self.trial().is_some_and(|trial| trial.verdict.right);
                bindings.extend(
                    has_won.then_some(
                        keys::ANOTHER.saying("next challenge", "Open the next challenge"),
                    ),
                );
                bindings.extend([
                    edit,
                    keys::SOLUTION,
                    keys::INSPECT.saying("inspect your job", "Look at your job in every view"),
                ]);
                bindings.extend([
                    keys::REPLAY.saying("race again", "Start the race again"),
                    keys::NEXT.saying("", "Skip to the end of the race"),
                    keys::CLOSE,
                ]);
            }
            Phase::Solution => {
                let lesson = self
                    .lesson_id()
                    .map(|_| keys::NEXT.saying("the lesson", "Open the lesson behind this fix"));
                bindings.extend(
                    lesson
                        .into_iter()
                        .chain([edit, keys::CLOSE.saying("leave", "Go back to the list")]),
                );
            }
        }
        [&bindings[..], &ending].concat()
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        match (self.phase, &action) {
            (_, Action::Language) => {
                context.switch_language();
                context.record(ProgressChange::Language(context.language));
                self.loader.prepare(context);
            }
            (_, Action::Hint) => self.next_hint(),
            (Phase::Editing, Action::Check) => self.run(true, context),
            (Phase::Editing, Action::Close) if self.attempt.is_some() => {
                self.go_to(Phase::WatchingOldJob, context);
            }
            (Phase::Editing, _) => return self.edit(&action, context),
            (_, Action::Choose) => self.go_to(Phase::Editing, context),
            (_, Action::Solution) => self.go_to(Phase::Solution, context),
            (_, Action::Close) if self.is_in_a_pane() => self.go_to(self.phase, context),
            (Phase::WatchingYourJob, Action::Close) => self.go_to(Phase::Editing, context),
            (_, Action::Close) => return Navigation::Leave,
            (Phase::Racing, Action::Another) => return self.open_next(context),
            (Phase::Racing, Action::Inspect) => self.go_to(Phase::WatchingYourJob, context),
            (Phase::Solution, Action::Next) => return self.open_lesson(context),
            (Phase::Solution, _) => {}
            _ => self.look(&action, context),
        }
        Navigation::Stay
    }

    fn receive(&mut self, message: Message, context: &mut Context) {
        match self.loader.receive(message, context) {
            Received::Nothing => {}
            Received::Steps(_) => self.begin(context),
            Received::Other(ticket, done) => {
                if let Done::Tried(Some(trial)) = *done {
                    self.receive_run(ticket, trial, context);
                }
            }
        }
    }

    fn file_changed(&mut self, path: &std::path::Path, _: &str, _: &mut Context) {
        self.loader.file_changed(path);
    }

    fn resume(&mut self, context: &mut Context) {
        self.loader.prepare_if_needed(context);
    }

    fn is_busy(&self) -> bool {
        self.loader.is_busy()
            || self
                .attempt
                .as_ref()
                .is_some_and(|attempt| matches!(attempt.pending, Some((_, true))))
    }

    fn is_editing(&self) -> bool {
        self.phase == Phase::Editing
    }

    fn words(&self) -> String {
        self.loader.player.as_ref().map_or_default(|player| player.step().words())
    }

    fn is_moving(&self) -> bool {
        self.phase != Phase::Editing
            && self.loader.player.as_ref().is_some_and(|player| player.is_moving())
    }

    fn tick(&mut self, seconds: f32, _: &mut Context) {
        if let Some(player) = &mut self.loader.player {
            player.viewer.tick(seconds);
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        draw::draw(self, canvas, area, context);
    }
}
