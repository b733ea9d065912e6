//! The list of a lesson's steps, to jump to any of them.

use ratatui::layout::{Constraint, Rect};

use super::LessonScreen;
use crate::course::LessonStep;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::{Canvas, padded};
use crate::tui::keys::{self, Action, Binding};
use crate::tui::screens::{draw_menu, is_choice, picked};
use crate::tui::watching::step_player::StepDirection;

const WIDTH: u16 = 70;
const TITLE_WIDTH: u16 = 48;

pub(super) fn bindings() -> Vec<Binding> {
    let close = [keys::CLOSE.saying("close", "Close the list"), keys::STEPS.saying("", "")];
    [&keys::IN_A_LIST[..], &close, &[keys::HELP, keys::QUIT]].concat()
}

impl LessonScreen {
    pub(super) fn pick(&mut self, selected: usize, action: &Action, context: &mut Context) {
        let selected = picked(selected, action, self.loader.places.len());
        let closes = is_choice(action) || matches!(action, Action::Close | Action::JumpList);
        self.picked_step = (!closes).then_some(selected);
        if is_choice(action) {
            // A question that is opened from here is asked again, without its answer.
            self.attempts.remove(self.loader.places[selected].question_id());
            self.enter(selected, StepDirection::Forwards, context);
        }
    }
}

pub(super) fn draw(
    canvas: &mut Canvas,
    area: Rect,
    places: &[LessonStep],
    selected: usize,
    context: &Context,
) {
    let theme = canvas.theme;
    let entry = |place: &LessonStep| {
        let state = match context.progress.answers.get(place.question_id()) {
            Some(answer) if answer.solved => ("✓ solved", theme.good()),
            Some(_) => ("✗ missed", theme.bad()),
            None => ("", theme.text()),
        };
        vec![
            (format!("{:>2}  ", place.index + 1), theme.soft()),
            (padded(&place.step().title, TITLE_WIDTH), theme.text()),
            (state.0.to_owned(), state.1),
        ]
    };
    let entries: Vec<_> = places.iter().map(entry).collect();
    let height = entries.len().min(area.height.into()) as u16 + 2;
    let area = area.centered(Constraint::Length(WIDTH), Constraint::Length(height));
    let inside = canvas.popup(area, "Jump to a step", "Esc closes");
    draw_menu(canvas, inside, &entries, selected);
}
