//! One file for each screen. A screen owns its state, says which keys it takes, and draws itself.

mod challenge;
mod cover;
mod exercises;
mod explain;
mod glossary;
mod home;
mod lesson;
mod menu;
mod playground;
mod present;
mod recap;
mod replay;

use std::path::{Path, PathBuf};

use ratatui::layout::Rect;

pub use glossary::Glossary;
pub use home::Home;
pub use lesson::check_fit;
pub use playground::Opening;
pub use present::{PresentOptions, Reveals, Words};

use self::challenge::{ChallengeList, ChallengeScreen};
use self::exercises::Exercises;
use self::lesson::LessonScreen;
use self::menu::{draw_menu, is_choice, picked};
use self::playground::Playground;
use self::present::{Notes, Present};
use crate::course::{LessonStep, Talk};
use crate::diagnosis::{Finding, PrintedPlan};
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::Canvas;
use crate::tui::keys::{Action, Binding};
use crate::tui::runtime::jobs::Message;

/// One full-window view, with its own state and keys.
pub trait Screen {
    /// The keys that apply now, most useful first, ending with help and quit.
    fn bindings(&self) -> Vec<Binding>;

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation;

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context);

    fn receive(&mut self, _message: Message, _context: &mut Context) {}

    /// A watched file has this text now. Screens out of view are told too.
    fn file_changed(&mut self, _path: &Path, _text: &str, _context: &mut Context) {}

    /// The screen is in view, and may start the work that it could not while it was hidden.
    fn resume(&mut self, _context: &mut Context) {}

    /// Whether keys should wait, because what they mean depends on work that is not back.
    fn is_busy(&self) -> bool {
        false
    }

    /// The text in view, for the glossary to find its terms in.
    fn words(&self) -> String {
        String::new()
    }

    /// Whether keys go to an editor of several lines.
    fn is_editing(&self) -> bool {
        false
    }

    fn is_moving(&self) -> bool {
        false
    }

    fn tick(&mut self, _seconds: f32, _context: &mut Context) {}
}

/// Where the app opens.
pub enum Start {
    Home,
    Lesson(LessonStep),
    Exercises(Option<LessonStep>),
    Interview,
    /// The list, and on top of it this one.
    Challenges(Option<LessonStep>),
    Playground(Box<Opening>),
    Present {
        talk: Talk,
        step: usize,
        options: PresentOptions,
    },
    Replay {
        path: PathBuf,
        query: Option<u64>,
    },
    /// The plans in a text, with what to call that text.
    Explain {
        name: String,
        plans: Vec<PrintedPlan>,
    },
    /// Speaker notes, following this file.
    Notes(PathBuf),
}

impl Start {
    pub(super) fn open(self, context: &mut Context) -> Vec<Box<dyn Screen>> {
        match self {
            Self::Home => Vec::new(),
            Self::Lesson(place) => vec![LessonScreen::learn(&place, context)],
            Self::Exercises(place) => {
                let list = Exercises::open(place.as_ref(), context);
                [list]
                    .into_iter()
                    .chain(place.map(|place| LessonScreen::exercise(&place, context)))
                    .collect()
            }
            Self::Interview => vec![LessonScreen::interview(context)],
            Self::Challenges(place) => {
                let mut screens = vec![ChallengeList::open(place.as_ref(), context)];
                screens.extend(place.map(|place| ChallengeScreen::open(place, context)));
                screens
            }
            Self::Playground(script) => vec![Playground::open(*script, context)],
            Self::Present { talk, step, options } => {
                vec![Present::open(talk, step, options, context)]
            }
            Self::Replay { path, query } => vec![replay::Replay::open(path, query, context)],
            Self::Explain { name, plans } => vec![explain::Explain::open(name, plans)],
            Self::Notes(path) => vec![Notes::open(path, context)],
        }
    }
}

/// A digit opens the lesson of that finding, and Enter that of the chosen one.
fn open_finding(
    action: &Action,
    findings: &[Finding],
    chosen: Option<usize>,
    context: &mut Context,
) -> Option<Navigation> {
    let index = match action {
        Action::Edit(key) => key.code.as_char()?.to_digit(10)?.checked_sub(1)? as usize,
        Action::Choose => chosen?,
        _ => return None,
    };
    let lesson = context.course.lesson(findings.get(index)?.lesson)?.clone();
    Some(Navigation::Open(LessonScreen::learn(&LessonStep { lesson, index: 0 }, context)))
}
