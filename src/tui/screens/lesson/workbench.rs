//! A code exercise: the tables, what the student's code makes of them, and the editor.

use ratatui::layout::Rect;

use super::attempt::Attempt;
use crate::course::Scene;
use crate::course::marking::Difference;
use crate::error::Error;
use crate::tui::drawing::canvas::{Canvas, split_left, split_top, wrap};
use crate::tui::editor::Editor;
use crate::tui::panes::tables::TextTable;
use crate::tui::panes::{plan, tables};
use crate::tui::watching::step_player::StepPlayer;
use crate::words::count;

const WIDTH_FOR_PLAN: u16 = 110;
const LEAST_EDITOR: u16 = 4;
const LEAST_TABLES: u16 = 5;
const BORDER_LINES: u16 = 2;

pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    player: &StepPlayer,
    editor: &Editor,
    attempt: &Attempt,
) {
    let plan_width = if area.width >= WIDTH_FOR_PLAN { area.width * 3 / 10 } else { 0 };
    let (left, side) = split_left(area, area.width - plan_width);
    let code_lines = editor.text().split('\n').count().min(left.height.into()) as u16;
    let tallest = left.height.saturating_sub(LEAST_TABLES).max(LEAST_EDITOR);
    let editor_height =
        (code_lines + BORDER_LINES).clamp(LEAST_EDITOR, tallest).max(left.height / 3);
    let (top, bottom) = split_top(left, left.height.saturating_sub(editor_height));
    draw_editor(canvas, bottom, editor, attempt);
    draw_tables(canvas, top, player, attempt);
    match students_run(attempt) {
        Some(scene) => {
            let frame = scene.timeline().last_frame();
            // The reason for the join is drawn only if there is room under the tree.
            let height = if player.step().place.lesson.says_why {
                side.height
            } else {
                plan::height(frame, side.width)
            };
            plan::draw(canvas, split_top(side, height).0, frame, None);
        }
        None => {
            canvas.pane(side, "Physical plan", "");
        }
    }
}

fn students_run(attempt: &Attempt) -> Option<&Scene> {
    attempt.trial.as_ref()?.scene.as_deref().ok()
}

/// Why the student's code could not run at all.
fn script_error(attempt: &Attempt) -> Option<&Error> {
    attempt.trial.as_ref()?.scene.as_ref().err()
}

fn draw_editor(canvas: &mut Canvas, area: Rect, editor: &Editor, attempt: &Attempt) {
    let title = if attempt.is_typing && !attempt.is_untouched {
        "Your code"
    } else {
        "Your code (Enter edits)"
    };
    let inside = canvas.pane(area, title, &students_run(attempt).map_or_default(summary));
    let fault = script_error(attempt).filter(|_| attempt.pending.is_none());
    editor.draw(canvas, inside, fault.and_then(|error| error.span), attempt.is_typing);
}

/// The given tables, beside the student's rows, their wrong rows, or their error.
fn draw_tables(canvas: &mut Canvas, area: Rect, player: &StepPlayer, attempt: &Attempt) {
    let solved = &player.step().scene;
    let scroll = player.viewer.scroll;
    let difference = attempt
        .verdict()
        .and_then(|verdict| verdict.difference.as_ref())
        .filter(|rows| rows.lines().next().is_some());
    let mut shown = given_tables(solved, difference);
    let rows = students_run(attempt).and_then(|scene| scene.result.as_ref());
    if let (Some(rows), None) = (rows, difference) {
        shown.push(TextTable::new("your result", rows));
        return tables::draw_all(canvas, area, &shown, solved.timeline(), scroll);
    }
    let (given, outcome) = split_left(area, area.width * 3 / 5);
    tables::draw_all(canvas, given, &shown, solved.timeline(), scroll);
    if let Some(difference) = difference {
        return draw_difference(canvas, outcome, difference, scroll);
    }
    let inside = canvas.pane(outcome, "your result", "");
    let words = (failure_words(player, attempt).unwrap_or_default(), canvas.theme.soft());
    canvas.lines(inside, &wrap(&[words], inside.width), scroll);
}

/// If the answer was wrong only on other data, that data is shown.
fn given_tables(solved: &Scene, difference: Option<&Difference>) -> Vec<TextTable> {
    let unseen = difference.and_then(|difference| difference.unseen_tables.as_ref());
    let sizes = &solved.experiment.environment.settings.what_if.declared.sizes;
    let shown = |(name, table)| {
        let other = unseen.into_iter().flatten().find(|(other, _)| other == name);
        let (table, note) = match other {
            Some((_, other)) => (other, Some("other data".to_owned())),
            None => (table, sizes.get(name).map(ToString::to_string)),
        };
        let mut shown = TextTable::new(name, table);
        shown.note = note.unwrap_or(shown.note);
        shown
    };
    solved.tables_read().into_iter().map(shown).collect()
}

fn failure_words(player: &StepPlayer, attempt: &Attempt) -> Option<String> {
    if let Some(error) = script_error(attempt) {
        return Some(error.with_help());
    }
    let failure = students_run(attempt)?.trace.failure.as_ref()?;
    // A failure's help would give a challenge away.
    let is_challenge = player.step().old_job().is_some();
    Some(if is_challenge { failure.message.clone() } else { failure.with_help() })
}

/// The plan in a few words, for a window that has no room for its pane.
fn summary(scene: &Scene) -> String {
    if scene.trace.failure.is_some() {
        return "the job fails".to_owned();
    }
    let shuffles = scene.trace.stages.iter().filter(|stage| stage.end.as_shuffle().is_some());
    let join = scene.trace.join_choice().map_or("no join", |choice| choice.winner.operator());
    format!("{join}, {}", count(shuffles.count() as u64, "shuffle"))
}

fn draw_difference(canvas: &mut Canvas, area: Rect, difference: &Difference, scroll: usize) {
    let theme = canvas.theme;
    let inside = canvas.pane(area, "- missing  + extra", "");
    let (header, body) = split_top(inside, 1);
    canvas.put(header, &format!("  {}", difference.columns.join(", ")), theme.soft());
    let line = |line: String| {
        vec![(line.clone(), if line.starts_with('-') { theme.lit() } else { theme.bad() })]
    };
    canvas.lines(body, &difference.lines().take(200).map(line).collect::<Vec<_>>(), scroll);
}
