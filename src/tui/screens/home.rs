//! The home screen: the course in units, the student's progress, and a picture of one lesson.

use std::sync::Arc;

use ratatui::layout::{Constraint, Margin, Rect};

use super::cover::{Covers, draw_cover};
use super::menu::{MenuLine, draw_menu_lines};
use super::{
    ChallengeList, Exercises, LessonScreen, Opening, Playground, Screen, is_choice, picked,
};
use crate::course::marking::Stars;
use crate::course::{Lesson, LessonStep, Prose};
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, Piece, row, shorten, split_left, split_top, width};
use crate::tui::drawing::theme::{Colour, Theme};
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::chrome;
use crate::tui::runtime::jobs::Message;

/// The list's width in the smallest window, and in a large one.
const NARROWEST_LIST: u16 = 37;
const WIDEST_LIST: u16 = 46;
const LARGEST: (u16, u16) = (170, 44);
const ROOMY_HEIGHT: u16 = 30;

/// The screen that the app opens on.
pub struct Home {
    /// An index into `entries`.
    selected: usize,
    covers: Covers,
}

/// Something that can be opened from the list.
#[derive(Clone)]
enum Entry {
    Lesson(Arc<Lesson>),
    Challenges,
    Interview,
    CheatSheet,
    Exercises,
    Playground,
}

fn entries(context: &Context) -> Vec<Entry> {
    let course = &context.course;
    let mut entries: Vec<_> = course.lessons.iter().cloned().map(Entry::Lesson).collect();
    entries.extend((!course.challenges.is_empty()).then_some(Entry::Challenges));
    entries.extend([Entry::Interview, Entry::CheatSheet, Entry::Exercises, Entry::Playground]);
    entries
}

impl Entry {
    fn title(&self) -> &str {
        match self {
            Self::Lesson(lesson) => &lesson.title,
            Self::Challenges => "Challenges",
            Self::Interview => "Mock interview",
            Self::CheatSheet => "Cheat sheet",
            Self::Exercises => "Exercises",
            Self::Playground => "Playground",
        }
    }

    fn summary(&self) -> &str {
        match self {
            Self::Lesson(lesson) => &lesson.summary,
            Self::Challenges => {
                "A large job is slow, or fails. Find the cause, fix it, and race the old job."
            }
            Self::Interview => "Ten questions from the whole course. Your weak topics come first.",
            Self::CheatSheet => "Spark's five join strategies on one page.",
            Self::Exercises => "Every exercise of the course, checked by running the join.",
            Self::Playground => {
                "Write any join, in PySpark, Scala or SQL, and watch it run at any size."
            }
        }
    }

    /// The lesson whose picture is shown. Entries that have none borrow the first one's.
    fn pictured(&self, context: &Context) -> Option<Arc<Lesson>> {
        match self {
            Self::Lesson(lesson) => Some(lesson.clone()),
            Self::Challenges => context.course.challenges.first().cloned(),
            _ => context.course.lessons.first().cloned(),
        }
    }

    /// What stands at the end of its line.
    fn state(&self, theme: Theme, context: &Context) -> Piece {
        let progress = &context.progress;
        match self {
            Self::Lesson(lesson) if progress.is_finished(lesson) => (" ✓".to_owned(), theme.good()),
            Self::Lesson(lesson) if let Some(step) = progress.step_in(lesson) => {
                (format!(" {}/{}", step + 1, lesson.length), theme.soft())
            }
            Self::Challenges => {
                let challenges = &context.course.challenges;
                let earned: usize =
                    challenges.iter().map(|each| usize::from(progress.stars_for(each).0)).sum();
                (
                    format!(" ★ {earned}/{}", challenges.len() * usize::from(Stars::ALL.0)),
                    theme.lit(),
                )
            }
            _ => (String::new(), theme.text()),
        }
    }

    /// What Enter does.
    fn invitation(&self, context: &Context) -> String {
        let Self::Lesson(lesson) = self else { return "open".to_owned() };
        match (context.progress.is_finished(lesson), context.progress.step_in(lesson)) {
            (true, _) => "take it again".to_owned(),
            (false, Some(step)) => format!("continue at step {} of {}", step + 1, lesson.length),
            (false, None) => "start this lesson".to_owned(),
        }
    }

    fn open(&self, context: &mut Context) -> Option<Box<dyn Screen>> {
        Some(match self {
            Self::Lesson(lesson) => {
                LessonScreen::learn(&context.progress.place_to_resume(lesson), context)
            }
            Self::Challenges => ChallengeList::open(None, context),
            Self::Interview => LessonScreen::interview(context),
            Self::CheatSheet => LessonScreen::learn(
                &LessonStep { lesson: context.course.cheat_sheet()?, index: 0 },
                context,
            ),
            Self::Exercises => Exercises::open(None, context),
            Self::Playground => Playground::open(Opening::default(), context),
        })
    }
}

impl Home {
    /// Opens on the lesson to go on with.
    pub fn new(context: &Context) -> Self {
        Self {
            selected: context.progress.lesson_to_continue(&context.course),
            covers: Covers::default(),
        }
    }

    fn chosen(&self, context: &Context) -> Entry {
        entries(context).get(self.selected).cloned().unwrap_or(Entry::Playground)
    }

    fn ask_for_cover(&self, context: &mut Context) {
        if let Some(lesson) = self.chosen(context).pictured(context) {
            self.covers.ask_for(lesson, context);
        }
    }

    fn entry_line(
        &self,
        theme: Theme,
        index: usize,
        entry: &Entry,
        context: &Context,
        room: u16,
    ) -> MenuLine {
        let is_selected = index == self.selected;
        let number =
            if let Entry::Lesson(lesson) = entry { context.course.number(lesson) } else { None };
        let number = number.map_or_default(|number| number.to_string());
        let lead = format!("{}{number:>2} ", if is_selected { "▶" } else { " " });
        let state = entry.state(theme, context);
        let room = room.saturating_sub(width(&lead) + width(&state.0));
        let title = shorten(entry.title(), room);
        let padding = " ".repeat((room - width(&title)).into());
        let pieces = vec![
            (lead, if is_selected { theme.lit() } else { theme.soft() }),
            (title + &padding, if is_selected { theme.lit() } else { theme.text() }),
            state,
        ];
        MenuLine { entry: Some(index), pieces }
    }

    fn draw_list(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        let lessons: Vec<_> =
            context.course.lessons.iter().filter(|lesson| !lesson.is_review).collect();
        let finished = lessons.iter().filter(|lesson| context.progress.is_finished(lesson)).count();
        let inside =
            canvas.pane(area, "The course", &format!("{finished} of {} done", lessons.len()));
        let mut lines = Vec::new();
        let mut heading = None;
        let entries = entries(context);
        for (index, entry) in entries.iter().enumerate() {
            let unit = match entry {
                Entry::Lesson(lesson) => lesson.unit.as_deref(),
                _ => heading.and(Some("On your own")),
            };
            lines.extend(
                unit.filter(|_| unit != heading).map(|unit| MenuLine::heading(canvas, unit)),
            );
            heading = unit;
            lines.push(self.entry_line(canvas.theme, index, entry, context, inside.width));
        }
        draw_menu_lines(canvas, inside, lines, self.selected);
    }

    fn draw_preview(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        const LINES_OF_WORDS: usize = 3;
        const TALL_PICTURE: u16 = 16;
        let theme = canvas.theme;
        let entry = self.chosen(context);
        let (title, facts) = if let Entry::Lesson(lesson) = &entry {
            let (solved, all) = context.progress.score(lesson);
            let facts = format!("{} steps · {solved} of {all} exercises solved", lesson.length);
            (context.course.heading(lesson), facts)
        } else {
            (entry.title().to_owned(), String::new())
        };
        let mut words = vec![vec![(title, theme.strong())]];
        words.extend(theme.lines(
            &[],
            &Prose::from_markdown(entry.summary()),
            theme.text(),
            area.width,
        ));
        words.resize(words.len().max(LINES_OF_WORDS), Vec::new());
        let (top, rest) = split_top(area, words.len() as u16);
        canvas.lines(top, &words, 0);

        let (mut picture, foot) = split_top(rest, rest.height.saturating_sub(2));
        canvas.put(row(foot, 0), &facts, theme.soft());
        let key = (" Enter ".to_owned(), theme.solid(Colour::BROADCAST).bold());
        canvas.line(row(foot, 1), &[key, (format!(" {}", entry.invitation(context)), theme.lit())]);
        picture.height -= u16::from(picture.height > TALL_PICTURE);
        if let Some(cover) = entry.pictured(context).and_then(|lesson| self.covers.get(&lesson)) {
            draw_cover(canvas, picture, cover);
        }
    }
}

impl Screen for Home {
    fn bindings(&self) -> Vec<Binding> {
        let list = [keys::UP, keys::DOWN, keys::CHOOSE, keys::NEXT.saying("", "")];
        [&list[..], &[keys::GLOSSARY, keys::RESET, keys::SUSPEND, keys::HELP, keys::QUIT]].concat()
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        self.selected = picked(self.selected, &action, entries(context).len());
        if is_choice(&action) {
            return self.chosen(context).open(context).map_or(Navigation::Stay, Navigation::Open);
        }
        self.ask_for_cover(context);
        Navigation::Stay
    }

    fn receive(&mut self, message: Message, _: &mut Context) {
        self.covers.receive(message);
    }

    fn resume(&mut self, context: &mut Context) {
        if self.selected < context.course.lessons.len() {
            self.selected = context.progress.lesson_to_continue(&context.course);
        }
        self.ask_for_cover(context);
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        let (header, body) = split_top(area, 1);
        let promise = ("true to Apache Spark 4.3.0".to_owned(), canvas.theme.soft());
        chrome::header(canvas, header, "Watch Spark join tables, row by row", &[promise]);
        let (list, preview) = list_and_preview(body);
        self.draw_list(canvas, list, context);
        self.draw_preview(canvas, preview, context);
    }
}

/// The room for a list, and beside it for a picture of the chosen entry.
pub(super) fn list_and_preview(area: Rect) -> (Rect, Rect) {
    let area = area.centered(Constraint::Max(LARGEST.0), Constraint::Max(LARGEST.1));
    let is_roomy = area.height >= ROOMY_HEIGHT;
    let area = if is_roomy { area.inner(Margin::new(1, 1)) } else { area };
    let (list, rest) = split_left(area, (area.width * 7 / 20).clamp(NARROWEST_LIST, WIDEST_LIST));
    (list, split_left(rest, if is_roomy { 3 } else { 1 }).1)
}
