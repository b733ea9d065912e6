//! Exercise mode: every exercise, with what is solved and what needs another try. Or an assignment's.

use ratatui::layout::{Constraint, Rect};

use super::menu::{MenuLine, draw_menu_lines};
use super::{LessonScreen, Screen, is_choice, picked};
use crate::course::LessonStep;
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, Piece, padded, split_top};
use crate::tui::drawing::theme::Theme;
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::chrome;

/// The screen that lists the exercises.
pub struct Exercises {
    selected: usize,
}

fn is_missed(place: &LessonStep, context: &Context) -> bool {
    context.homework.is_none() && context.progress.is_missed(place.question_id())
}

impl Exercises {
    /// Opens on the given exercise, or else on the first that was missed, or else on the first that is not done.
    pub fn open(at: Option<&LessonStep>, context: &Context) -> Box<dyn Screen> {
        let all = context.exercises();
        let given = all
            .iter()
            .position(|place| Some(place.question_id()) == at.map(LessonStep::question_id));
        let missed = || all.iter().position(|place| is_missed(place, context));
        let selected =
            given.or_else(missed).or_else(|| all.iter().position(|place| !context.is_done(place)));
        Box::new(Self { selected: selected.unwrap_or(0) })
    }

    fn entry(
        &self,
        theme: Theme,
        index: usize,
        place: &LessonStep,
        context: &Context,
    ) -> Vec<Piece> {
        const TITLE_WIDTH: u16 = 43;
        let state = match (context.is_done(place), &context.homework) {
            (true, Some(_)) => ("● answered", theme.lit()),
            (true, None) => ("✓ solved", theme.good()),
            _ if is_missed(place, context) => ("✗ try again", theme.bad()),
            _ => ("", theme.text()),
        };
        let note = match &context.homework {
            Some(homework) => format!("{} pt", homework.assignment.exercises[index].1),
            None if place.is_extra_practice() => "extra".to_owned(),
            None => String::new(),
        };
        let kind = place.step().question.as_ref().map_or("", |question| question.kind.name());
        let title = padded(&place.step().short_title(), TITLE_WIDTH);
        vec![
            (title, if index == self.selected { theme.strong() } else { theme.text() }),
            (format!(" {kind:<9}{note:<8}"), theme.soft()),
            (state.0.to_owned(), state.1),
        ]
    }

    /// The exercises, under a heading for each lesson.
    fn lines(&self, canvas: &Canvas, all: &[LessonStep], context: &Context) -> Vec<MenuLine> {
        let mut lines = Vec::new();
        for (index, place) in all.iter().enumerate() {
            if index == 0 || all[index - 1].lesson.id != place.lesson.id {
                lines.push(MenuLine::heading(canvas, &context.course.heading(&place.lesson)));
            }
            let pieces = self.entry(canvas.theme, index, place, context);
            lines.push(MenuLine::entry(canvas, index, self.selected, pieces));
        }
        lines
    }
}

impl Screen for Exercises {
    fn bindings(&self) -> Vec<Binding> {
        let list = keys::IN_A_LIST;
        let close = keys::CLOSE.saying("home", "Back to the home screen");
        [&list[..], &[close, keys::GLOSSARY, keys::SUSPEND, keys::HELP, keys::QUIT]].concat()
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        let all = context.exercises();
        self.selected = picked(self.selected, &action, all.len());
        match all.get(self.selected) {
            Some(place) if is_choice(&action) => {
                Navigation::Open(LessonScreen::exercise(place, context))
            }
            _ if action == Action::Close => Navigation::Leave,
            _ => Navigation::Stay,
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        let theme = canvas.theme;
        let all = context.exercises();
        let (header, body) = split_top(area, 1);
        let lines = self.lines(canvas, &all, context);
        let done = all.iter().filter(|place| context.is_done(place)).count();
        let (title, status, note) =
            match (&context.homework, all.iter().filter(|place| is_missed(place, context)).count())
            {
                (Some(homework), _) => (
                    format!("{} · {}", homework.assignment.title, homework.student),
                    format!("{done} of {} answered", all.len()),
                    "when you are done, run joinlab hand-in",
                ),
                (None, 0) => {
                    ("Exercises".to_owned(), format!("{done} of {} solved", all.len()), "")
                }
                (None, missed) => (
                    "Exercises".to_owned(),
                    format!("{done} of {} solved, {missed} to try again", all.len()),
                    "a missed exercise comes back with new data",
                ),
            };
        chrome::header(canvas, header, &title, &[(status, theme.text())]);
        let area = body
            .centered(Constraint::Length(80), Constraint::Length(lines.len().min(999) as u16 + 2));
        let inside = canvas.pane(area, "Exercises", note);
        draw_menu_lines(canvas, inside, lines, self.selected);
    }
}
