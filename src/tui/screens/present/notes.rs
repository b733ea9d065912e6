//! The speaker's second terminal. It follows a file that the presenting one writes.

use std::path::{Path, PathBuf};

use ratatui::layout::Rect;

use crate::course::Prose;
use crate::storage::Cue;
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, split_top};
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::chrome;
use crate::tui::runtime::jobs::Effect;
use crate::tui::screens::Screen;
use crate::versioned;

/// The screen that only the speaker sees.
pub struct Notes {
    path: PathBuf,
    cue: Option<Cue>,
    scroll: usize,
}

impl Notes {
    pub fn open(path: PathBuf, context: &mut Context) -> Box<dyn Screen> {
        context.effects.push(Effect::Follow(path.clone()));
        Box::new(Self { path, cue: None, scroll: 0 })
    }
}

impl Screen for Notes {
    fn bindings(&self) -> Vec<Binding> {
        vec![keys::UP.saying("scroll", "Scroll"), keys::DOWN, keys::SUSPEND, keys::HELP, keys::QUIT]
    }

    fn update(&mut self, action: Action, _: &mut Context) -> Navigation {
        match action {
            Action::Up => self.scroll = self.scroll.saturating_sub(1),
            Action::Down => self.scroll = (self.scroll + 1).min(30),
            _ => {}
        }
        Navigation::Stay
    }

    fn file_changed(&mut self, path: &Path, text: &str, _: &mut Context) {
        if path == self.path {
            self.cue = versioned::from_json(text).ok();
            self.scroll = 0;
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &Context) {
        let theme = canvas.theme;
        let (header, body) = split_top(area, 1);
        let paragraph = |lead: &str, text: &str, style| {
            let lines = theme.lines(
                &[(lead.to_owned(), theme.lit())],
                &Prose::plain(text),
                style,
                (body.width - 4).min(110),
            );
            if text.is_empty() { Vec::new() } else { [lines, vec![Vec::new()]].concat() }
        };
        let Some(cue) = &self.cue else {
            chrome::header(canvas, header, "Speaker notes", &[]);
            let inside = canvas.pane(body, "Waiting for a talk", "");
            return canvas.lines(
                inside,
                &paragraph("", "Run joinlab present LESSON in another terminal.", theme.text()),
                0,
            );
        };
        let status = [(format!("step {} of {}", cue.step, cue.steps), theme.text())];
        chrome::header(canvas, header, &format!("Speaker notes · {}", cue.talk), &status);
        let (now, next) = split_top(body, body.height - (body.height / 4).max(5));
        let press = cue
            .next_press
            .as_ref()
            .map_or(String::new(), |press| format!("the next press {press}"));
        let inside = canvas.pane(now, &cue.title, &press);
        let mut lines = [
            paragraph("", &cue.notes, theme.strong()),
            paragraph("", &cue.text, theme.soft()),
            paragraph("Answer: ", cue.answer.as_deref().unwrap_or_default(), theme.text()),
        ]
        .concat();
        lines.pop();
        canvas.lines(inside, &lines, self.scroll);
        let (title, text) =
            cue.next.as_ref().map_or(("the end", ""), |(title, text)| (title, text));
        let inside = canvas.pane(next, &format!("Next: {title}"), "");
        let mut lines = paragraph("", text, theme.soft());
        lines.truncate(inside.height.into());
        canvas.lines(inside, &lines, 0);
    }
}
