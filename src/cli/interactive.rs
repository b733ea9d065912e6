//! The commands that open the terminal app.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use clap::Args;

use super::options::{self, Cluster, Common};
use super::{Ended, Failure, plain};
use crate::course::interview::Interview;
use crate::course::progress::Progress;
use crate::course::{Assignment, Course, Homework, LessonStep};
use crate::error::Error;
use crate::limits::Budget;
use crate::script;
use crate::storage::Store;
use crate::tui::{self, App, ColourDepth, Context, Opening, PresentOptions, Start, Theme};

/// What `joinlab learn` is given.
#[derive(Args)]
pub(super) struct Learn {
    /// Its number, its id or its file [default: where you left off]
    lesson: Option<String>,
    /// Start at this step
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    step: Option<u16>,
    /// Tell it line by line, for screen readers and pipes, with answers from standard input
    #[arg(long)]
    plain: bool,
}

/// What `joinlab exercise` is given.
#[derive(Args)]
pub(super) struct Exercise {
    /// An exercise's id, or a lesson for its exercises
    id: Option<String>,
    /// Answer this assignment
    #[arg(long, value_name = "FILE", requires = "student")]
    assignment: Option<PathBuf>,
    /// Your id in the class, which picks your data
    #[arg(long, value_name = "ID", requires = "assignment", value_parser = options::student)]
    student: Option<String>,
    /// Take a mock interview: ten questions, with your weak topics first
    #[arg(long, conflicts_with_all = ["id", "assignment"])]
    interview: bool,
    /// Ask line by line, for screen readers and pipes, with answers from standard input
    #[arg(long)]
    plain: bool,
}

/// What `joinlab challenge` is given.
#[derive(Args)]
pub(super) struct Challenge {
    /// Its number, its id or its file [default: the list of all]
    id: Option<String>,
    /// Tell it line by line, for screen readers and pipes, with answers from standard input
    #[arg(long, requires = "id")]
    plain: bool,
}

/// What `joinlab play` is given.
#[derive(Args)]
pub(super) struct Play {
    /// A .py, .scala or .sql file [default: a join of the tables, or your last script]
    script: Option<PathBuf>,
    #[command(flatten)]
    cluster: Cluster,
}

/// What `joinlab present` is given.
#[derive(Args)]
pub(super) struct PresentArguments {
    /// A lesson's number, id or file, or a talk such as `talk`
    #[arg(required_unless_present = "notes")]
    lesson: Option<String>,
    /// Start at this step
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    step: Option<u16>,
    /// Play by itself, in a loop
    #[arg(long = "loop")]
    loops: bool,
    /// Show the speaker's notes for the talk that another terminal is giving
    #[arg(long)]
    notes: bool,
}

fn step_index(step: u16, count: usize) -> Result<usize, Failure> {
    let index = Some(usize::from(step) - 1).filter(|index| *index < count);
    index.ok_or_else(|| {
        Failure::Usage(Error::file(format!("there is no step {step}: it has only {count}")))
    })
}

/// What the app starts from. Stored work that cannot be read is reported on its first screen.
pub(super) fn context(course: Course, common: &Common) -> Context {
    let store = Store::locate();
    let progress = store.load();
    let drafts = store.drafts();
    let mut context = Context::new(course, progress.clone().unwrap_or_default(), !common.no_motion);
    let since_1970 = UNIX_EPOCH.elapsed().unwrap_or_default();
    context.started = since_1970.as_micros() as u64;
    context.drafts = drafts.clone().unwrap_or_default();
    context.notice = progress.err().or(drafts.err()).map(|error| error.to_string());
    context.language = common.language.unwrap_or(context.language);
    context
}

pub(super) fn open(context: Context, start: Start, budget: Budget, common: &Common) -> Ended {
    if !io::stdout().is_terminal()
        || !io::stdin().is_terminal()
        || std::env::var("TERM").is_ok_and(|term| term == "dumb")
    {
        if let Some(notice) = &context.notice {
            super::output::warn(&format!("warning: {notice}"));
        }
        return Err(Error::file("this command draws on a terminal, and there is none")
            .help("`joinlab run SCRIPT` and `joinlab learn --plain` need none")
            .into());
    }
    let palette = common.theme.unwrap_or_else(tui::detect_palette);
    let theme = Theme {
        palette,
        depth: ColourDepth::from_environment(),
        ascii: common.ascii,
        wires: common.wires,
    };
    let ended = tui::run(App::new(context, theme, start), Store::locate(), budget);
    let (code, unsaved) =
        ended.map_err(|error| Error::file(format!("the terminal failed: {error}")))?;
    if let Some(unsaved) = unsaved {
        super::output::warn(&format!("warning: {unsaved}"));
    }
    Ok(code)
}

pub(super) fn home(common: &Common) -> Ended {
    open(context(common.course()?, common), Start::Home, Budget::default(), common)
}

pub(super) fn learn(options: &Learn, common: &Common) -> Ended {
    let mut context = context(common.course()?, common);
    let lesson = if let Some(wanted) = &options.lesson {
        context.course.find(wanted)?
    } else {
        let next = context.course.lessons.get(context.progress.lesson_to_continue(&context.course));
        let has_none = || {
            Error::file("this course has only challenges").help("`joinlab challenge` lists them")
        };
        next.cloned().ok_or_else(has_none)?
    };
    if lesson.is_challenge() {
        return challenge(&Challenge { id: options.lesson.clone(), plain: options.plain }, common);
    }
    let mut place = context.progress.place_to_resume(&lesson);
    place.index = options.step.map_or(Ok(place.index), |step| step_index(step, lesson.length))?;
    if options.plain {
        // A lesson that was told to its end is told again from its start.
        let is_over = options.step.is_none() && place.index + 1 == lesson.length;
        plain::tell(
            &LessonStep { index: if is_over { 0 } else { place.index }, ..place },
            &context,
        )?;
        return Ok(0);
    }
    open(context, Start::Lesson(place), Budget::default(), common)
}

/// The exercise with this id, or else those of the lesson that it names.
fn exercises_named(id: &str, course: &mut Course) -> Result<Vec<LessonStep>, Error> {
    let unknown = match course.exercise(id) {
        Ok(place) => return Ok(vec![place]),
        Err(unknown) => unknown,
    };
    let lesson = course
        .find(id)
        .map_err(|error| if std::path::Path::new(id).is_file() { error } else { unknown })?;
    let places = LessonStep::exercises(&lesson);
    if places.is_empty() {
        Err(Error::file(format!("the lesson `{}` has no exercises", lesson.id)))
    } else {
        Ok(places)
    }
}

pub(super) fn exercise(options: &Exercise, common: &Common) -> Ended {
    let mut context = context(common.course()?, common);
    if options.interview {
        return interview(context, options.plain, common);
    }
    if let Some((path, student)) = options.assignment.as_ref().zip(options.student.clone()) {
        context.homework = Some(Arc::new(Homework {
            assignment: Assignment::open(path, &context.course)?,
            student,
        }));
    }
    // An assignment may use built-in lessons that the course lacks.
    for (place, _) in context.homework.iter().flat_map(|homework| &homework.assignment.exercises) {
        if context.course.lesson(&place.lesson.id).is_none() {
            context.course.put(&place.lesson);
        }
    }
    let named =
        options.id.as_ref().map(|id| exercises_named(id, &mut context.course)).transpose()?;
    let mut places = context.exercises();
    places.retain(|place| {
        named.as_ref().is_none_or(|named| {
            named.iter().any(|other| other.question_id() == place.question_id())
        })
    });
    if let (Some(id), true) = (&options.id, places.is_empty()) {
        return Err(Error::file(format!("`{id}` is not in this assignment")).into());
    }
    if options.plain {
        plain::ask_all(&places, &context)?;
        return Ok(0);
    }
    let first = places
        .iter()
        .min_by_key(|place| context.is_done(place))
        .filter(|_| named.is_some())
        .cloned();
    open(context, Start::Exercises(first), Budget::default(), common)
}

fn interview(mut context: Context, is_plain: bool, common: &Common) -> Ended {
    if !is_plain {
        return open(context, Start::Interview, Budget::default(), common);
    }
    let chance = context.chance();
    plain::interview(&Interview::draw(&context.course, &context.progress, chance), &context)?;
    Ok(0)
}

pub(super) fn challenge(options: &Challenge, common: &Common) -> Ended {
    let mut context = context(common.course()?, common);
    let lesson = options.id.as_ref().map(|id| context.course.find_challenge(id)).transpose()?;
    if context.course.challenges.is_empty() {
        return Err(Error::file("this course has no challenges")
            .help("leave out --course for the built-in ones")
            .into());
    }
    match lesson.map(|lesson| LessonStep { lesson, index: 0 }) {
        Some(place) if options.plain => Ok(plain::challenge(&place, &context).map(|()| 0)?),
        place => open(context, Start::Challenges(place), Budget::default(), common),
    }
}

pub(super) fn play(options: &Play, common: &Common) -> Ended {
    let text = options.script.as_deref().map(script::read).transpose()?;
    let environment = options.cluster.environment()?;
    let path =
        options.script.as_ref().map(|path| std::path::absolute(path).unwrap_or(path.clone()));
    let budget = environment.budget.clone();
    let files = options.cluster.table_files()?;
    if let Some((_, missing)) = files.iter().find(|(_, path)| !path.exists()) {
        return Err(Error::file(format!("there is no file {}", missing.display())).into());
    }
    let start = Start::Playground(Box::new(Opening { text, path, environment, files }));
    open(context(common.course()?, common), start, budget, common)
}

pub(super) fn present(options: &PresentArguments, common: &Common) -> Ended {
    // Presenting does not so much as read the study progress.
    let mut context = Context::new(common.course()?, Progress::default(), !common.no_motion);
    context.language = common.language.unwrap_or_default();
    let start = match options.lesson.as_ref().filter(|_| !options.notes) {
        None => Start::Notes(Store::locate().cue_path()),
        Some(wanted) => {
            let talk = context.course.find_talk(wanted)?;
            let step = step_index(options.step.unwrap_or(1), talk.steps.len())?;
            Start::Present {
                talk,
                step,
                options: PresentOptions { loops: options.loops, ..PresentOptions::default() },
            }
        }
    };
    open(context, start, Budget::default(), common)
}
