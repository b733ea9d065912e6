//! Runs a PySpark, Scala or SQL script.
//!
//! `python` and `scala` lower source to one small tree (`syntax`), which `eval` runs. Calls on
//! `spark`, DataFrames and columns go to `api`, and SQL text to `sql`; both build plans with the
//! same analyser.

mod api;
mod catalog;
mod eval;
mod highlight;
pub mod literal;
mod notebook;
pub mod program;
pub mod proposal;
mod python;
mod saving;
mod scala;
mod session;
mod sql;
mod syntax;
mod udfs;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use highlight::{TokenKind, highlight};
use session::Session;

use crate::data::Field;
use crate::data::files::{Disk, FileSystem, FileTable};
use crate::error::{Error, Result, Span};
use crate::limits::{self, Budget};
use crate::plan::{Declarations, Settings};
use crate::trace::Trace;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
/// A language that a script can be written in.
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    Python,
    Scala,
    Sql,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::Python, Self::Scala, Self::Sql];

    pub fn title(self) -> &'static str {
        match self {
            Self::Python => "PySpark",
            Self::Scala => "Scala",
            Self::Sql => "SQL",
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Python => "py",
            Self::Scala => "scala",
            Self::Sql => "sql",
        }
    }

    /// By any name that a code block or an option may give it.
    /// The one that the language key switches to.
    pub fn next(self) -> Self {
        match self {
            Self::Python => Self::Scala,
            Self::Scala => Self::Sql,
            Self::Sql => Self::Python,
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let is_it = |language: &Self| {
            [language.title(), language.extension()]
                .iter()
                .any(|spelling| spelling.eq_ignore_ascii_case(name))
        };
        Self::ALL
            .into_iter()
            .find(is_it)
            .or(name.eq_ignore_ascii_case("python").then_some(Self::Python))
    }

    pub fn of_path(path: &std::path::Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default();
        let found = Self::ALL
            .into_iter()
            .find(|language| extension.eq_ignore_ascii_case(language.extension()));
        found.ok_or_else(|| {
            Error::file(format!(
                "{} is not a script: its name must end in .py, .scala, .sql or .ipynb",
                path.display()
            ))
        })
    }
}

/// All that a script can see of the world.
#[derive(Clone)]
pub struct Environment {
    pub settings: Settings,
    pub files: Arc<dyn FileSystem>,
    /// Tables to register as views, by name.
    pub tables: Vec<(String, Arc<FileTable>)>,
    pub budget: Budget,
    /// Whether a query that is only explained is also run, so that it can be watched.
    pub runs_explained: bool,
    /// DataFrames, or views, to `collect()` once the script has ended.
    pub collect: Vec<String>,
}

impl Default for Environment {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            files: Arc::new(Disk(".".into())),
            tables: Vec::new(),
            budget: Budget::default(),
            runs_explained: false,
            collect: Vec::new(),
        }
    }
}

/// Where a script's output goes as it runs.
pub trait Console: Send {
    fn print(&mut self, text: &str) -> Result<()>;

    /// A line that Spark would log.
    fn warn(&mut self, text: &str);
}

/// A console that keeps what it is given.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    pub output: String,
    pub warnings: Vec<String>,
}

impl Console for Transcript {
    fn print(&mut self, text: &str) -> Result<()> {
        if self.output.len() + text.len() > limits::KEPT_OUTPUT_BYTES {
            return Err(Error::limit(format!(
                "the script prints more than joinlab's limit of {} MB",
                limits::KEPT_OUTPUT_BYTES >> 20
            )));
        }
        self.output += text;
        Ok(())
    }

    fn warn(&mut self, text: &str) {
        self.warnings.push(text.to_owned());
    }
}

/// One query that ran.
#[derive(Clone, Debug)]
pub struct ActionRun {
    /// `show`, `count`, `collect` and so on.
    pub name: String,
    pub span: Option<Span>,
    pub settings: Settings,
    pub trace: Arc<Trace>,
}

/// A whole table, such as a DataFrame that was named in `Environment::collect`.
#[derive(Clone, Debug, Default)]
pub struct Collected {
    pub fields: Vec<Field>,
    pub rows: Vec<Vec<crate::data::Value>>,
}

/// What a script did: its actions, its results, and the error that ended it, if any.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub actions: Vec<ActionRun>,
    pub collected: Vec<Collected>,
    pub has_cached: bool,
    /// The first name that each table was given.
    pub tables: BTreeSet<String>,
    pub error: Option<Error>,
}

impl Outcome {
    /// Fails if something was declared about a table that the script does not have.
    pub fn check_declared(&self, declared: &Declarations) -> Result<()> {
        let mut known = self.tables.clone();
        known.extend(self.actions.iter().flat_map(|action| action.trace.tables.clone()));
        let of_columns = declared
            .hot
            .keys()
            .chain(&declared.few)
            .map(|column| column.split('.').next().unwrap_or_default());
        let mut named = declared.sizes.keys().map(String::as_str).chain(of_columns);
        named.find(|name| !known.contains(*name)).map_or(Ok(()), |name| {
            let known = crate::words::listed(known.iter().cloned().collect());
            Err(Error::file(format!(
                "a size or a hot key is given for `{name}`, but the script has no such table"
            ))
            .help(format!(
                "a table goes by the first variable or view that holds it; here those are: {known}"
            )))
        })
    }
}

pub fn run(
    source: &str,
    language: Language,
    environment: &Environment,
    console: &mut dyn Console,
) -> Outcome {
    let work = || {
        let mut session = Session::new(source, environment, console);
        let error = run_in(&mut session, language).err();
        Outcome { error, ..session.outcome }
    };
    std::thread::scope(|scope| match limits::spawn_with_stack(scope, work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => Outcome { error: Some(error), ..Outcome::default() },
    })
}

fn run_in(session: &mut Session, language: Language) -> Result<()> {
    limits::check_script(session.source)?;
    session.register_tables()?;
    match language {
        _ if notebook::is_notebook(session.source, language) => notebook::run(session, language),
        Language::Python => eval::run(&python::parse(session.source)?, language, session),
        Language::Scala => eval::run(&scala::parse(session.source)?, language, session),
        Language::Sql => sql::run_file(session),
    }
}

/// A script's text and its language.
pub fn read(path: &std::path::Path) -> Result<(String, Language)> {
    if is_jupyter(path) {
        let json = crate::data::text::read(path, limits::NOTEBOOK_BYTES)?;
        return notebook::from_jupyter(&json).map_err(|cause| {
            Error::file(format!("{} is not a Jupyter notebook: {cause}", path.display()))
        });
    }
    let language = Language::of_path(path)?;
    // A UTF-16 file is twice the size of its text.
    Ok((crate::data::text::read(path, 2 * limits::SCRIPT_BYTES)?, language))
}

/// Whether it names a Jupyter notebook, whose text as a script must never be saved over it.
pub fn is_jupyter(path: &std::path::Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb"))
}

/// An error with an excerpt of the script that `read` gave for `path`.
pub fn render_error(
    error: &Error,
    path: &std::path::Path,
    source: &str,
    language: Language,
) -> String {
    let name = path.display().to_string();
    let cells = if is_jupyter(path) { notebook::cells(source, language) } else { Vec::new() };
    // A Jupyter notebook's lines have numbers only within their cell.
    let Some((span, (number, _))) =
        error.span.and_then(|span| Some((span, notebook::position(source, &cells, span.start)?)))
    else {
        return error.render(&name, source);
    };
    let cell = cells[number - 1].span;
    let in_cell =
        Span::new(span.start - cell.start, span.end.min(cell.end).saturating_sub(cell.start));
    error
        .clone()
        .without_place()
        .at(in_cell)
        .render(&format!("{name}, cell {number}"), &source[cell.start..cell.end])
}
