//! From a key to a marked answer, and to what is kept of it.

use crossterm::event::KeyCode;

use super::attempt::{AnswerInput, Attempt, Feedback, ways_out};
use super::{LessonScreen, Purpose};
use crate::course::marking::{Given, PreparedQuestion, Verdict};
use crate::course::progress::ProgressChange;
use crate::course::{StepScene, StepView};
use crate::limits::Budget;
use crate::timeline::BeatKind;
use crate::tui::app::{Context, Navigation};
use crate::tui::keys::{self, Action, Binding, KeyPress};
use crate::tui::runtime::jobs::{Done, EngineWork, Ticket};
use crate::tui::stage::CloseUp;
use crate::tui::watching::step_player::StepDirection;
use crate::tui::watching::viewer::MOST_TEXT_SCROLL;
use crate::tui::watching::viewer::ViewerMode;

impl LessonScreen {
    /// The step, its question and the attempt at it. The steps are shared, so that `self` stays
    /// free to change.
    fn with_attempt<T>(
        &mut self,
        change: impl FnOnce(&StepScene, &PreparedQuestion, &mut Attempt) -> T,
    ) -> Option<T> {
        let step = self.loader.player.as_ref()?.step();
        let question = step.question.as_ref()?;
        Some(change(step, question, self.attempts.get_mut(&question.id)?))
    }

    /// Where unfinished work on the step is kept. Code has a draft for each language.
    fn draft_key(&self, step: &StepScene) -> String {
        let key = match &self.purpose {
            Purpose::Homework(homework) => homework.key(&step.place),
            _ => step.place.question_id().to_owned(),
        };
        if step.is_code_exercise() {
            format!("{key}/{}", step.variant.language.extension())
        } else {
            key
        }
    }

    /// Sets the step's question before the student, as they left it.
    pub(super) fn begin_attempt(&mut self, context: &mut Context) {
        let Some((step, question)) = self
            .loader
            .player
            .as_ref()
            .and_then(|player| Some((player.step(), player.step().question.as_ref()?)))
        else {
            return;
        };
        if !self.attempts.contains_key(&question.id) {
            let progress = &context.progress;
            let language = step.variant.language;
            let is_fresh = step.variant.seed != 0 && progress.is_solved(&question.id);
            let draft = progress.drafts.get(&self.draft_key(step)).filter(|_| match self.purpose {
                Purpose::Homework(_) => true,
                Purpose::Rehearsal { .. } | Purpose::Interview => false,
                _ => !is_fresh,
            });
            // What will be handed in may have been given in another way than on this screen.
            let kept = match &self.purpose {
                Purpose::Homework(homework) if step.is_run_by_student() => {
                    progress.homework.get(&homework.key(&step.place))
                }
                _ => None,
            };
            let draft =
                kept.filter(|kept| kept.language == language || !step.is_code_exercise()).or(draft);
            let mut attempt =
                Attempt::new(question, language, draft.map(|draft| draft.typed.as_str()));
            let earlier = match &self.purpose {
                Purpose::Homework(homework) => progress
                    .homework
                    .get(&homework.key(&step.place))
                    .map(|kept| kept_note(step, kept)),
                Purpose::Interview => None,
                _ => {
                    let earlier = progress.answers.get(&question.id);
                    earlier.filter(|answer| answer.seed == step.variant.seed).map(|answer| {
                        let words = if answer.solved {
                            "You have solved this before."
                        } else {
                            "You missed this last time."
                        };
                        words.to_owned()
                    })
                }
            };
            attempt.feedback = earlier.map_or(Feedback::None, Feedback::Note);
            self.attempts.insert(question.id.clone(), attempt);
        }
        self.show_moves();
        self.run(false, context);
    }

    /// Puts the close-up where the student's moves have brought it.
    fn show_moves(&mut self) {
        let moves = self.with_attempt(|step, _, attempt| match &attempt.input {
            AnswerInput::Moves(moves) => Some(CloseUp::after_moves(step.driving()?, moves.len())),
            _ => None,
        });
        if let (Some(close_up), Some(player)) = (moves.flatten(), &mut self.loader.player) {
            player.viewer.close_up = Some(close_up);
        }
    }

    /// A wrong move is explained at once, and taken back. Homework is marked only when it is whole.
    fn judge_move(&mut self, context: &mut Context) {
        let is_homework = matches!(self.purpose, Purpose::Homework(_));
        let verdict = self.with_attempt(|step, question, attempt| {
            let verdict = question.key.mark(&attempt.given(&question.key), &Budget::default());
            let AnswerInput::Moves(moves) = &attempt.input else { return None };
            let is_whole = moves.len() == step.driving()?.moves.len();
            attempt.feedback = Feedback::None;
            verdict.ok().filter(|_| is_whole || !is_homework)
        });
        if let Some(verdict) = verdict.flatten() {
            let takes_back = !verdict.right && !is_homework;
            self.judge(Ok(verdict), context);
            self.with_attempt(|_, _, attempt| match &mut attempt.input {
                AnswerInput::Moves(moves) if takes_back && !attempt.is_settled => _ = moves.pop(),
                _ => {}
            });
        }
    }

    /// Runs what is in the editor or on the dials, off the drawing thread.
    pub(super) fn run(&mut self, wants_verdict: bool, context: &mut Context) {
        self.with_attempt(|step, question, attempt| {
            if step.is_run_by_student() && !attempt.is_settled {
                let job =
                    EngineWork::Try(Box::new((question.key.clone(), attempt.given(&question.key))));
                attempt.pending = Some((context.start(job), wants_verdict));
            }
        });
    }

    pub(super) fn receive_run(&mut self, ticket: Ticket, done: Done, context: &mut Context) {
        let Done::Tried(Some(trial)) = done else {
            if let Some(player) = &mut self.loader.player {
                player.viewer.receive(ticket, done, context);
            }
            return;
        };
        let scene = trial.scene.clone();
        let verdict = trial.verdict.clone();
        let arrived = self.with_attempt(|_, _, attempt| {
            let (_, wants_verdict) = attempt.pending.take_if(|(wanted, _)| *wanted == ticket)?;
            attempt.trial = Some(trial);
            Some(wants_verdict)
        });
        let Some(wants_verdict) = arrived.flatten() else { return };
        if let (Ok(scene), Some(player)) = (scene, &mut self.loader.player) {
            let scroll = player.viewer.scroll;
            let last = scene.timeline().beats.len() - 1;
            // Settings are judged by what the busiest moment looks like: after the rows have been
            // fetched.
            let fetched = scene.timeline().beats.iter().rposition(|beat| {
                matches!(beat.kind, BeatKind::Sort | BeatKind::Broadcast | BeatKind::Failure)
            });
            player.watch(scene);
            player.viewer.show(fetched.unwrap_or(last));
            if player.step().view == StepView::Clock {
                player.viewer.set_mode(ViewerMode::Clock);
            }
            player.viewer.scroll = scroll;
        }
        if wants_verdict {
            self.judge(Ok(verdict), context);
        }
    }

    fn judge(&mut self, verdict: Result<Verdict, String>, context: &mut Context) {
        let purpose = self.purpose.clone();
        let draft_key =
            self.loader.player.as_ref().map_or_default(|player| self.draft_key(player.step()));
        self.with_attempt(|step, question, attempt| {
            let given = attempt.given(&question.key);
            attempt.feedback = match (verdict, &purpose) {
                (Err(problem), _) => return attempt.feedback = Feedback::Note(problem),
                (Ok(_), Purpose::Homework(homework)) => {
                    context.record(ProgressChange::Homework {
                        key: homework.key(&step.place),
                        given: given.clone(),
                    });
                    let unrun = attempt
                        .trial
                        .as_ref()
                        .is_some_and(|trial| trial.verdict.needs_a_person && trial.scene.is_err());
                    let by_hand = if unrun {
                        " joinlab cannot run it, so it will be marked by hand."
                    } else {
                        ""
                    };
                    Feedback::Note(kept_note(step, &given) + by_hand)
                }
                (Ok(verdict), _) if verdict.needs_a_person => {
                    Feedback::Note(verdict.reply.to_string())
                }
                (Ok(verdict), _) => {
                    let id = question.id.clone();
                    let seed = step.variant.seed;
                    let right = verdict.right;
                    if !matches!(purpose, Purpose::Rehearsal { .. }) {
                        context.record(ProgressChange::Answered {
                            question: id,
                            given,
                            seed,
                            right,
                        });
                    }
                    // A prediction is a guess, to be settled by watching. An exercise can be tried
                    // again.
                    attempt.is_settled =
                        right || !question.is_exercise || matches!(purpose, Purpose::Interview);
                    Feedback::Verdict(verdict)
                }
            };
            if let AnswerInput::Field(typed) = &mut attempt.input {
                typed.clear();
                context
                    .record(ProgressChange::Typed { question: draft_key, draft: Given::default() });
            }
        });
        if self.open_question().is_none() {
            self.reveal(StepDirection::Forwards, context);
        }
    }

    /// Plays what really happens: the student's own run if it was right, and else the lesson's.
    pub(super) fn reveal(&mut self, direction: StepDirection, context: &mut Context) {
        let right = self
            .question()
            .map(|(_, attempt)| attempt)
            .filter(|attempt| attempt.verdict().is_some_and(|verdict| verdict.right));
        let students_run = right.and_then(|attempt| attempt.trial.as_ref()?.scene.clone().ok());
        let Some(player) = &mut self.loader.player else { return };
        if player.step().is_run_by_student() {
            player.watch(students_run.unwrap_or_else(|| player.step().scene.clone()));
        }
        player.play(direction, context);
    }

    pub(super) fn answer(&mut self, action: &Action, context: &mut Context) -> Navigation {
        let mut route = Navigation::Stay;
        let has_solution = self.can_show_solution();
        let entered = self.with_attempt(|_, question, attempt| {
            let before = attempt.given(&question.key);
            match action {
                Action::Hint if attempt.hints < question.hints.len() => {
                    attempt.hints += 1;
                    attempt.feedback = Feedback::None;
                }
                Action::Hint if !has_solution => {
                    let note = "There are no more hints, and no solution is shown.";
                    attempt.feedback = Feedback::Note(note.to_owned());
                }
                Action::Hint | Action::Next => attempt.is_settled = has_solution,
                Action::Close => attempt.is_typing = false,
                _ => {}
            }
            let asks = attempt.enter(action, &question.key);
            if let (AnswerInput::Editor(editor), true) = (&mut attempt.input, attempt.is_typing) {
                route = editor.update(action, context);
            }
            let scrolls = matches!(attempt.input, AnswerInput::Field(_))
                || matches!(attempt.input, AnswerInput::Editor(_)) && !attempt.is_typing;
            let given = attempt.given(&question.key);
            (asks, scrolls, Some(given).filter(|given| *given != before))
        });
        let (Some((asks, scrolls, changed)), Some(player)) = (entered, &mut self.loader.player)
        else {
            return route;
        };
        if scrolls && matches!(action, Action::Up | Action::Down) {
            let step = if *action == Action::Up { -1 } else { 1 };
            player.viewer.scroll =
                player.viewer.scroll.saturating_add_signed(step).min(MOST_TEXT_SCROLL);
        }
        if player.step().driving().is_some() && self.open_question().is_some() {
            if asks {
                self.judge_move(context);
            }
            self.show_moves();
            return route;
        }
        if let Some(given) = changed {
            self.keep(given, context);
        }
        match (self.open_question(), &self.loader.player) {
            (None, _) => self.reveal(StepDirection::Forwards, context),
            (Some(_), Some(player)) if asks && player.step().is_run_by_student() => {
                self.run(true, context);
            }
            (Some((question, attempt)), _) if asks => {
                self.judge(
                    question.key.mark(&attempt.given(&question.key), &Budget::default()),
                    context,
                );
            }
            _ => {}
        }
        route
    }

    /// Keeps a change to what is entered, and runs it if it is of a kind that runs.
    fn keep(&mut self, given: Given, context: &mut Context) {
        let Some(step) = self.loader.player.as_ref().map(|player| player.step()) else { return };
        let question = self.draft_key(step);
        let runs = step.is_run_by_student();
        match &self.purpose {
            Purpose::Rehearsal { .. } | Purpose::Interview => {}
            purpose => {
                context.record(ProgressChange::Typed { question, draft: given.clone() });
                // Code that was written and never checked must still be handed in.
                if let (Purpose::Homework(homework), true) = (purpose, runs) {
                    context
                        .record(ProgressChange::Homework { key: homework.key(&step.place), given });
                }
            }
        }
        self.with_attempt(|_, _, attempt| {
            if matches!(attempt.feedback, Feedback::Note(_)) || runs {
                attempt.feedback = Feedback::None;
            }
        });
        self.run(false, context);
    }

    pub(super) fn bindings_to_answer(
        &self,
        question: &PreparedQuestion,
        attempt: &Attempt,
        ending: &[Binding],
    ) -> Vec<Binding> {
        let is_homework = matches!(self.purpose, Purpose::Homework(_));
        let (help, next) =
            match (is_homework, attempt.hints < question.hints.len(), attempt.verdict()) {
                (true, ..) => (keys::PRACTISE, keys::NEXT.saying("next", "The next exercise")),
                _ if !self.can_show_solution() => {
                    (keys::HINT, keys::NEXT.saying("skip", "Go on without an answer"))
                }
                (_, has_hint, verdict) => (
                    if has_hint {
                        keys::HINT
                    } else {
                        keys::HINT.saying("solution", "Show the worked solution")
                    },
                    keys::NEXT.saying(
                        if verdict.is_some() { "show me" } else { "skip" },
                        "See the answer, and watch what happens",
                    ),
                ),
            };
        let help =
            if attempt.is_typing { help.on(&[KeyPress::Plain(KeyCode::Tab)], "Tab") } else { help };
        let mut bindings = attempt.bindings();
        let has_help = question.is_exercise || attempt.hints < question.hints.len();
        bindings.extend((has_help && !matches!(self.purpose, Purpose::Interview)).then_some(help));
        bindings.extend(ways_out(attempt, next));
        if !attempt.is_typing {
            return [&bindings[..], ending].concat();
        }
        let language = keys::LANGUAGE.on(&[KeyPress::Control('l')], "Ctrl-L");
        let endings = match attempt.input {
            AnswerInput::Editor(_) => [language, keys::WHILE_TYPING[1].clone()],
            _ => [
                language.unlisted(),
                keys::QUIT.on(&[KeyPress::Control('c'), KeyPress::Control('q')], "Ctrl-C"),
            ],
        };
        let glossary = keys::GLOSSARY.on(&[KeyPress::Plain(KeyCode::F(2))], "F2").unlisted();
        [
            &bindings[..],
            &[endings[0].clone(), glossary, keys::WHILE_TYPING[0].clone(), endings[1].clone()],
        ]
        .concat()
    }
}

/// An earlier answer in a few words, without saying whether it is right.
fn understood(step: &StepScene, given: &Given) -> String {
    let question = step.question.as_ref().filter(|_| !step.is_run_by_student());
    let verdict = question.and_then(|question| question.key.mark(given, &Budget::default()).ok());
    verdict.map_or("an answer".to_owned(), |verdict| {
        format!("\"{}\"", verdict.given.trim_end_matches('.'))
    })
}

fn kept_note(step: &StepScene, given: &Given) -> String {
    if step.is_run_by_student() {
        format!("Kept for your hand-in, in {}. Each change replaces it.", given.language.title())
    } else {
        format!("Kept for your hand-in: {}. Answer again to change it.", understood(step, given))
    }
}
