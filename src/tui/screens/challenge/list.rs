//! The challenges, each with its stars, and the clock of the chosen one.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::ChallengeScreen;
use crate::course::marking::Stars;
use crate::course::{Lesson, LessonStep, Prose};
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, padded, split_top};
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::chrome;
use crate::tui::runtime::jobs::Message;
use crate::tui::screens::cover::{Covers, draw_cover};
use crate::tui::screens::home::list_and_preview;
use crate::tui::screens::{Screen, draw_menu, is_choice, picked};

/// The pointer, the number and the stars of an entry.
const AROUND_TITLE: u16 = 9;
const LINES_OF_WORDS: u16 = 4;

/// The screen that lists the challenges.
pub(in crate::tui::screens) struct ChallengeList {
    selected: usize,
    covers: Covers,
}

impl ChallengeList {
    /// Opens on the given challenge, or else on the first that has stars left to earn.
    pub fn open(at: Option<&LessonStep>, context: &mut Context) -> Box<dyn Screen> {
        let is_wanted = |challenge: &Arc<Lesson>| match at {
            Some(place) => place.lesson.id == challenge.id,
            None => context.progress.stars_for(challenge) < Stars::ALL,
        };
        let selected = context.course.challenges.iter().position(is_wanted).unwrap_or(0);
        let mut list = Self { selected, covers: Covers::default() };
        if at.is_none() {
            list.resume(context);
        }
        Box::new(list)
    }
}

impl Screen for ChallengeList {
    fn bindings(&self) -> Vec<Binding> {
        let close = keys::CLOSE.saying("home", "Go back to the home screen");
        [&keys::IN_A_LIST[..], &[close, keys::GLOSSARY, keys::SUSPEND, keys::HELP, keys::QUIT]]
            .concat()
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        self.selected = picked(self.selected, &action, context.course.challenges.len());
        match context.course.challenges.get(self.selected).cloned() {
            _ if action == Action::Close => Navigation::Leave,
            Some(lesson) if is_choice(&action) => {
                Navigation::Open(ChallengeScreen::open(LessonStep { lesson, index: 0 }, context))
            }
            _ => {
                self.resume(context);
                Navigation::Stay
            }
        }
    }

    fn receive(&mut self, message: Message, _: &mut Context) {
        self.covers.receive(message);
    }

    fn resume(&mut self, context: &mut Context) {
        if let Some(challenge) = context.course.challenges.get(self.selected).cloned() {
            self.covers.ask_for(challenge, context);
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        let theme = canvas.theme;
        let challenges = &context.course.challenges;
        let (header, body) = split_top(area, 1);
        chrome::header(canvas, header, "Find the cause, fix the job, and race the old one", &[]);
        let (list, preview) = list_and_preview(body);
        let solved =
            challenges.iter().filter(|each| context.progress.stars_for(each) > Stars::NONE).count();
        let inside =
            canvas.pane(list, "Challenges", &format!("{solved} of {} solved", challenges.len()));
        let entry = |(number, challenge): (usize, &Arc<Lesson>)| {
            let stars = context.progress.stars_for(challenge);
            vec![
                (format!("{number:>2} "), theme.soft()),
                (padded(&challenge.title, inside.width.saturating_sub(AROUND_TITLE)), theme.text()),
                (
                    format!(" {stars}"),
                    if stars == Stars::NONE { theme.faint() } else { theme.lit() },
                ),
            ]
        };
        draw_menu(
            canvas,
            inside,
            &(1..).zip(challenges).map(entry).collect::<Vec<_>>(),
            self.selected,
        );

        let Some(challenge) = challenges.get(self.selected) else { return };
        let mut words = vec![vec![(challenge.title.clone(), theme.strong())]];
        words.extend(theme.lines(
            &[],
            &Prose::from_markdown(&challenge.summary),
            theme.text(),
            preview.width,
        ));
        let (top, picture) = split_top(preview, LINES_OF_WORDS);
        canvas.lines(top, &words, 0);
        if let Some(cover) = self.covers.get(challenge) {
            draw_cover(canvas, picture, cover);
        }
    }
}
