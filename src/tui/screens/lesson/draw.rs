//! How a step looks to a student.

use ratatui::layout::Rect;

use super::attempt::{AnswerInput, Attempt};
use super::{LessonScreen, Purpose, question, workbench};
use crate::course::marking::{AnswerKey, RouteQuestion};
use crate::course::{StepScene, StepView};
use crate::timeline::BeatKind;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::{Canvas, Piece, split_top, wrap};
use crate::tui::drawing::theme::Theme;
use crate::tui::panes::{chrome, inspect};
use crate::tui::watching::step_player::StepPlayer;
use crate::tui::watching::view::{self, Narration, Zoom};
use crate::tui::watching::viewer::ViewerMode;

pub(super) fn draw(screen: &LessonScreen, canvas: &mut Canvas, area: Rect, context: &Context) {
    let (header, body) = split_top(area, 1);
    let title = match &screen.purpose {
        Purpose::Homework(homework) => homework.assignment.title.clone(),
        Purpose::Rehearsal { .. } => "Practice, on other data".to_owned(),
        Purpose::Interview => "Mock interview".to_owned(),
        _ => context.course.heading(&screen.loader.place().lesson),
    };
    chrome::header(canvas, header, &title, &status(screen, canvas, context));
    let body = screen.loader.draw_error(canvas, body);
    let Some(player) = &screen.loader.player else { return };
    let attempt = screen.question().map(|(_, attempt)| attempt);
    let narration = narration(canvas.theme, player, attempt, view::narration_width(body));
    let open = screen.open_question();
    let mut show = player.show(screen.open_question().is_some());
    let (spot, sent);
    match open.map(|(question, attempt)| (&question.key, attempt, &attempt.input)) {
        Some((_, attempt, AnswerInput::Editor(editor))) => {
            let main = view::narrate(canvas, body, &narration, 3);
            return workbench::draw(canvas, main, player, editor, attempt);
        }
        // The plan is what a setting changes, so it stays in view.
        Some((AnswerKey::Tune(tuning), attempt, AnswerInput::Dials { .. })) => {
            show.hides_answers = attempt.trial.is_none();
            let untouched =
                tuning.untouched.as_ref().filter(|_| player.step().view == StepView::Clock);
            show.earlier_run = untouched.map(|scene| scene.timeline());
        }
        Some((_, _, AnswerInput::Moves(_))) => {
            (show.asks_for_move, show.zoom) = (true, Zoom::Stage);
        }
        Some((AnswerKey::Route(routing), _, AnswerInput::Routes(typed))) => {
            let keys = routing.keys.iter().map(|(key, _)| key.clone());
            sent = keys
                .clone()
                .zip(RouteQuestion::read(typed))
                .map(|(key, partition)| (key, partition as usize))
                .collect::<Vec<_>>();
            spot = keys.skip(sent.len()).take(1).collect::<Vec<_>>();
            show.spot = if spot.is_empty() { show.spot } else { &spot };
            show.sent = &sent;
        }
        _ => {}
    }
    view::draw(canvas, body, &player.viewer, &show, narration);
}

fn status(screen: &LessonScreen, canvas: &Canvas, context: &Context) -> Vec<Piece> {
    let theme = canvas.theme;
    let player = screen.loader.player.as_ref();
    let place = screen.loader.place();
    let mut status: Vec<_> = player
        .into_iter()
        .flat_map(|player| view::clock_status(canvas, &player.viewer, context.speed()))
        .collect();
    let shown = player.map_or(context.language, |player| player.step().variant.language);
    if player.is_none_or(|player| player.step().has_panes && player.step().view != StepView::Page) {
        let only = if shown == context.language { "" } else { " only" };
        status.push((format!("{}{only}  ", shown.title()), theme.soft()));
    }
    let steps = screen.loader.places.len();
    let words = match screen.purpose {
        Purpose::Study if steps <= 12 => {
            format!(
                "{}{}  step {} of {steps}",
                "●".repeat(place.index + 1),
                "○".repeat(steps - place.index - 1),
                place.index + 1
            )
        }
        Purpose::Study => format!("step {} of {steps}", place.index + 1),
        Purpose::Reading => String::new(),
        Purpose::Interview => format!("question {} of {steps}", screen.loader.at() + 1),
        _ => {
            let all = context.exercises();
            let at = all
                .iter()
                .position(|other| other.question_id() == place.question_id())
                .unwrap_or(0);
            format!("exercise {} of {}", at + 1, all.len())
        }
    };
    status.push((words, theme.text()));
    status
}

/// The step's own words, and its question.
pub(super) fn telling(
    theme: Theme,
    step: &StepScene,
    attempt: Option<&Attempt>,
    room: u16,
) -> Narration {
    let mut narration = Narration::titled(step.title());
    // What leads up to a question gives way to the reply.
    if attempt.is_none_or(|attempt| !attempt.is_settled) {
        narration.lines = theme.lines(&[], &step.prose, theme.text(), room);
    }
    if let Some((asked, attempt)) = step.question.as_ref().zip(attempt) {
        question::add(&mut narration, theme, asked, attempt, room);
        if asked.is_exercise { asked.kind.name() } else { "predict" }
            .clone_into(&mut narration.note);
    }
    narration
}

fn narration(theme: Theme, player: &StepPlayer, attempt: Option<&Attempt>, room: u16) -> Narration {
    let step = player.step();
    let timeline = player.scene.timeline();
    let is_open = attempt.is_some_and(|attempt| !attempt.is_settled);
    let mut narration = telling(theme, step, attempt, room);
    // These views have no code pane, and the narration speaks of the code.
    let has_no_code_pane = matches!(player.viewer.mode, ViewerMode::PlanText | ViewerMode::Why)
        && step.question.is_none()
        && step.has_new_code();
    let is_solution = !is_open
        && step.is_code_exercise()
        && attempt.and_then(Attempt::verdict).is_none_or(|verdict| !verdict.right);
    if has_no_code_pane || is_solution {
        let code = player.listing.quoted(theme, room);
        narration
            .lines
            .extend_from_slice(&code[code.len().saturating_sub(if is_solution { 7 } else { 3 })..]);
    }
    if is_open {
        return narration;
    }
    let beat = &timeline.beats[player.viewer.beat];
    if beat.kind == BeatKind::Failure {
        narration.lines.extend(wrap(&[(beat.caption.clone(), theme.bad())], room));
    }
    if let Some(name) = player.part_to_come().filter(|_| !player.is_moving()) {
        narration.note = format!("press → for the next part: {name}");
    }
    let followed = inspect::followed(theme, player.viewer.frame(timeline));
    narration.lines.extend(
        followed.filter(|_| {
            player.is_in_step_beats() && matches!(player.viewer.mode, ViewerMode::Lanes)
        }),
    );
    narration
}
