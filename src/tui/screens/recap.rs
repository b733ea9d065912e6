//! The end of a lesson or of a mock interview: what to remember, the score, and what comes next.

use std::sync::Arc;

use ratatui::layout::{Constraint, Margin, Rect};

use super::cover::draw_cover;
use super::{ChallengeScreen, LessonScreen, Screen, draw_menu, is_choice, picked};
use crate::course::{Lesson, LessonStep, Prose, StepScene};
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, Piece, padded, row, split_left, split_top};
use crate::tui::drawing::theme::Theme;
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::chrome;

const WIDTH_OF_WORDS: u16 = 78;
/// The least room beside the words, or above them, in which the lesson's picture is drawn.
const PICTURE_WIDTH: u16 = 56;
const PICTURE_HEIGHT: u16 = 12;
const LARGEST: (u16, u16) = (170, 38);

/// The last screen of a lesson or an interview.
pub(super) struct Recap {
    steps: Arc<[StepScene]>,
    /// For an interview, whether each question was answered rightly. A lesson goes by the progress.
    marks: Option<Vec<RecapMark>>,
    /// An index into `links`.
    selected: usize,
}

/// How an exercise went.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RecapMark {
    Right,
    Wrong,
    Skipped,
}

/// Somewhere to go from here.
enum Link {
    Exercise(LessonStep, RecapMark),
    Lesson(Arc<Lesson>),
    Challenge(Arc<Lesson>),
    Home,
}

impl Link {
    fn line(&self, theme: Theme, is_interview: bool, context: &Context) -> Vec<Piece> {
        const TITLE_WIDTH: u16 = 38;
        let next = |lead: &str, words: String| {
            vec![(format!("{lead}: "), theme.soft()), (words, theme.strong())]
        };
        match self {
            Self::Exercise(place, mark) => {
                let (sign, note, style) = match mark {
                    RecapMark::Right => ("✓", "solved", theme.good()),
                    RecapMark::Wrong => ("✗", "try again", theme.bad()),
                    RecapMark::Skipped => ("○", "skipped", theme.soft()),
                };
                let note = if is_interview {
                    context.course.heading(&place.lesson)
                } else {
                    note.to_owned()
                };
                vec![
                    (format!("{sign} "), style),
                    (padded(&place.step().short_title(), TITLE_WIDTH), theme.text()),
                    (format!(" {note}"), style),
                ]
            }
            Self::Lesson(lesson) => next("Next lesson", context.course.heading(lesson)),
            Self::Challenge(challenge) => next("A challenge", challenge.title.clone()),
            Self::Home => vec![("Go to the home screen".to_owned(), theme.strong())],
        }
    }
}

impl Recap {
    /// Opens with the way onward chosen.
    pub fn open(
        steps: Arc<[StepScene]>,
        marks: Option<Vec<RecapMark>>,
        context: &Context,
    ) -> Box<dyn Screen> {
        let mut recap = Self { steps, marks, selected: 0 };
        recap.selected = recap.exercises(context).len();
        Box::new(recap)
    }

    /// Missing after an interview.
    fn lesson(&self) -> Option<&Arc<Lesson>> {
        self.marks.is_none().then_some(&self.steps[0].place.lesson)
    }

    fn exercises(&self, context: &Context) -> Vec<(LessonStep, RecapMark)> {
        let is_exercise =
            |step: &&StepScene| step.question.iter().any(|question| question.is_exercise);
        let places = self.steps.iter().filter(is_exercise).map(|step| step.place.clone());
        if let Some(marks) = &self.marks {
            return places.zip(marks.iter().copied()).collect();
        }
        let marked = |place: LessonStep| match context.progress.answers.get(place.question_id()) {
            Some(answer) if answer.solved => (place, RecapMark::Right),
            Some(_) => (place, RecapMark::Wrong),
            None => (place, RecapMark::Skipped),
        };
        places.map(marked).collect()
    }

    fn links(&self, context: &Context) -> Vec<Link> {
        let exercises = self.exercises(context).into_iter();
        let mut links: Vec<_> =
            exercises.map(|(place, mark)| Link::Exercise(place, mark)).collect();
        let next = self.lesson().and_then(|lesson| context.course.after(lesson));
        links.push(next.cloned().map_or(Link::Home, Link::Lesson));
        let challenge = self.lesson().and_then(|lesson| {
            let is_about_it = |challenge: &&Arc<Lesson>| {
                challenge
                    .exercises()
                    .any(|(_, question)| question.lesson.as_ref() == Some(&lesson.id))
            };
            context.course.challenges.iter().find(is_about_it)
        });
        links.extend(challenge.cloned().map(Link::Challenge));
        links
    }

    fn words(&self, theme: Theme, room: u16, context: &Context) -> Vec<Vec<Piece>> {
        let mut lines = Vec::new();
        let points = self.lesson().map_or(&[][..], |lesson| &lesson.recap);
        lines.extend((!points.is_empty()).then(|| vec![("Remember".to_owned(), theme.lit())]));
        for point in points {
            let point = theme.lines(
                &[],
                &Prose::from_markdown(point),
                theme.text(),
                room.saturating_sub(2),
            );
            for (index, mut line) in point.into_iter().enumerate() {
                line.insert(0, (if index == 0 { "• " } else { "  " }.to_owned(), theme.lit()));
                lines.push(line);
            }
        }
        lines.extend((!points.is_empty()).then(Vec::new));
        let marks: Vec<_> = self.exercises(context).into_iter().map(|(_, mark)| mark).collect();
        if !marks.is_empty() {
            lines.push(score_line(theme, &marks));
        }
        lines
    }
}

fn score_line(theme: Theme, marks: &[RecapMark]) -> Vec<Piece> {
    let right = marks.iter().filter(|mark| **mark == RecapMark::Right).count();
    let comment = if right == marks.len() {
        "You solved them all."
    } else if marks.iter().all(|mark| *mark == RecapMark::Skipped) {
        "Choose one below to try it."
    } else {
        "Choose one below to try it again."
    };
    vec![
        (format!("Your score: {right} of {}  ", marks.len()), theme.lit()),
        ("▇▇".repeat(right), theme.good()),
        ("▇▇".repeat(marks.len() - right), theme.faint()),
        (format!("  {comment}"), theme.soft()),
    ]
}

impl Screen for Recap {
    fn bindings(&self) -> Vec<Binding> {
        let back = self.lesson().map(|_| keys::BACK.saying("back", "Go back to the lesson"));
        let mut bindings = vec![keys::UP, keys::DOWN, keys::CHOOSE, keys::NEXT.saying("", "")];
        bindings.extend(back);
        bindings.extend([
            keys::CLOSE.saying("home", "Leave this screen"),
            keys::GLOSSARY,
            keys::SUSPEND,
            keys::HELP,
            keys::QUIT,
        ]);
        bindings
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        let mut links = self.links(context);
        self.selected = picked(self.selected, &action, links.len());
        match (links.swap_remove(self.selected), &action) {
            (_, Action::Close) => Navigation::Leave,
            (_, Action::Back) => Navigation::Replace(LessonScreen::learn(
                &self.steps[self.steps.len() - 1].place,
                context,
            )),
            _ if !is_choice(&action) => Navigation::Stay,
            (Link::Exercise(place, _), _) => {
                Navigation::Open(LessonScreen::one_exercise(&place, context))
            }
            (Link::Lesson(lesson), _) => {
                Navigation::Replace(LessonScreen::learn(&LessonStep { lesson, index: 0 }, context))
            }
            (Link::Challenge(lesson), _) => {
                Navigation::Open(ChallengeScreen::open(LessonStep { lesson, index: 0 }, context))
            }
            (Link::Home, _) => Navigation::Leave,
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        let theme = canvas.theme;
        let (header, body) = split_top(area, 1);
        let title = self
            .lesson()
            .map_or("Mock interview".to_owned(), |lesson| context.course.heading(lesson));
        let status = match self.lesson() {
            Some(lesson) if context.progress.is_finished(lesson) => ("✓ finished", theme.good()),
            Some(_) => ("try an exercise to finish", theme.soft()),
            None => ("", theme.soft()),
        };
        chrome::header(canvas, header, &title, &[(status.0.to_owned(), status.1)]);

        let body = body
            .centered(Constraint::Max(LARGEST.0), Constraint::Max(LARGEST.1))
            .inner(Margin::new(1, 1));
        let words = self.words(theme, body.width.min(WIDTH_OF_WORDS), context);
        let links = self.links(context);
        let height = (words.len() + links.len()).min(body.height.into()) as u16;
        let cover = self.lesson().and_then(|lesson| self.steps.get(lesson.cover));
        let (column, picture) = place_picture(body, height, cover.is_some());
        if let Some((cover, picture)) = cover.zip(picture) {
            draw_cover(canvas, picture, cover);
        }
        let (top, list) = split_top(column, (words.len() as u16).min(column.height / 2 + 2));
        for (index, line) in (0..).zip(&words) {
            canvas.line(row(top, index), line);
        }
        let lines: Vec<_> =
            links.iter().map(|link| link.line(theme, self.marks.is_some(), context)).collect();
        draw_menu(canvas, list, &lines, self.selected);
    }
}

/// The room for words of this height, and for a picture beside them or above them if one fits.
fn place_picture(body: Rect, height: u16, has_picture: bool) -> (Rect, Option<Rect>) {
    let centred =
        |area: Rect| area.centered(Constraint::Max(WIDTH_OF_WORDS), Constraint::Length(height));
    if has_picture && body.width >= WIDTH_OF_WORDS + PICTURE_WIDTH {
        let (picture, words) = split_left(body, body.width - WIDTH_OF_WORDS);
        (centred(words), Some(Rect { width: picture.width - 3, ..picture }))
    } else if has_picture && body.height > height + PICTURE_HEIGHT {
        let column = body.centered_horizontally(Constraint::Max(WIDTH_OF_WORDS));
        let (picture, words) = split_top(column, body.height - height);
        (words, Some(Rect { height: picture.height - 1, ..picture }))
    } else {
        (centred(body), None)
    }
}
