//! The glossary. It opens on a term that the step in view uses.

use ratatui::layout::Rect;

use super::{Screen, draw_menu, picked};
use crate::course::format::glossary::GlossaryTerm;
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, split_left, split_top};
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::chrome;

/// The screen that lists the terms.
pub struct Glossary {
    terms: Vec<GlossaryTerm>,
    /// How many terms, at the top of the list, are used in the step.
    in_step: usize,
    selected: usize,
}

impl Glossary {
    pub fn open(words: &str, context: &Context) -> Box<dyn Screen> {
        let mut terms = context.course.glossary();
        let words = words.to_lowercase();
        let place = |term: &GlossaryTerm| {
            let mut found = words
                .match_indices(&term.name.to_lowercase())
                .map(|(at, _)| at)
                .collect::<Vec<_>>()
                .into_iter();
            found.find(|at| !words[..*at].ends_with(char::is_alphanumeric))
        };
        terms.sort_by_cached_key(|term| place(term).unwrap_or(usize::MAX));
        Box::new(Self { in_step: terms.iter().filter_map(place).count(), terms, selected: 0 })
    }
}

impl Screen for Glossary {
    fn bindings(&self) -> Vec<Binding> {
        let close = keys::CLOSE.saying("close", "Close the glossary");
        vec![
            keys::UP,
            keys::DOWN,
            close.clone(),
            close
                .on(&[keys::KeyPress::Plain(crossterm::event::KeyCode::Char('g'))], "")
                .saying("", ""),
            keys::SUSPEND,
            keys::HELP,
            keys::QUIT,
        ]
    }

    fn update(&mut self, action: Action, _: &mut Context) -> Navigation {
        self.selected = picked(self.selected, &action, self.terms.len());
        if action == Action::Close { Navigation::Leave } else { Navigation::Stay }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &Context) {
        let theme = canvas.theme;
        let (header, body) = split_top(area, 1);
        chrome::header(canvas, header, "Glossary", &[]);
        let (list, side) = split_left(body, 34);
        let entry = |(index, term): (usize, &GlossaryTerm)| {
            let mark = if index < self.in_step { " •" } else { "" };
            vec![
                (
                    term.name.clone(),
                    if index == self.selected { theme.strong() } else { theme.text() },
                ),
                (mark.to_owned(), theme.lit()),
            ]
        };
        let inside =
            canvas.pane(list, "Terms", if self.in_step > 0 { "• in this step" } else { "" });
        draw_menu(
            canvas,
            inside,
            &self.terms.iter().enumerate().map(entry).collect::<Vec<_>>(),
            self.selected,
        );
        let inside = canvas.pane(side, "Meanings", "");
        let meaning = |(index, term): (usize, &GlossaryTerm)| {
            let (name, text) = if index == 0 {
                (theme.lit(), theme.text())
            } else {
                (theme.strong(), theme.soft())
            };
            let lines = theme.lines(
                &[(format!("{}: ", term.name), name)],
                &term.meaning,
                text,
                inside.width.min(90),
            );
            lines.into_iter().chain([Vec::new()])
        };
        let lines = self.terms.iter().skip(self.selected).enumerate().flat_map(meaning);
        canvas.lines(inside, &lines.take(inside.height.into()).collect::<Vec<_>>(), 0);
    }
}
