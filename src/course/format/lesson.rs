//! A lesson as it is written. `docs/lessons.md` describes the format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::DirEntry;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Deserialize;

use crate::course::running::variant::{LessonTable, Variant};
use crate::course::{Question, assets};
use crate::data::files::import;
use crate::data::{files, text};
use crate::error::{Error, Result, Span};
use crate::limits::{self, Budget};
use crate::plan::expr::Attribute;
use crate::script::{Collected, Language};

/// One Markdown file of steps. Challenges and the cheat sheet are lessons too.
#[derive(Debug)]
pub struct Lesson {
    pub id: String,
    pub title: String,
    pub summary: String,
    /// The part of the course that it is listed under.
    pub unit: Option<String>,
    /// The index of the step whose picture stands for it on the home screen.
    pub cover: usize,
    /// A set of exercises that comes after the lessons, and has no number.
    pub is_review: bool,
    /// Whether the plan pane says why Spark chose the join.
    pub says_why: bool,
    /// What to remember, in Markdown, for the lesson's last screen.
    pub recap: Vec<String>,
    /// The lesson's own steps, and after them its extra practice.
    pub(crate) steps: Vec<Step>,
    /// How many steps come before the extra practice.
    pub length: usize,
    /// The id that a step has now, by one that it had before.
    pub(crate) renamed: BTreeMap<String, String>,
    pub source: CourseFile,
    /// Each table's name and file.
    pub(crate) files: Vec<(String, String)>,
    /// Each is `table.column`.
    pub(crate) vary: Vec<String>,
    pub(crate) tables: OnceLock<Result<Vec<LessonTable>>>,
}

/// The text of a file of the course, and where it came from.
#[derive(Debug)]
pub struct CourseFile {
    pub path: PathBuf,
    pub is_built_in: bool,
    pub(crate) text: String,
}

/// All that stands under one `##` heading.
#[derive(Debug, Default)]
pub struct Step {
    /// Made from the title, and kept in the student's progress.
    pub id: String,
    pub title: String,
    /// Its part of the lesson's text.
    pub(crate) span: Span,
    /// Markdown paragraphs, with `{{figures}}` still to be filled in.
    pub(crate) prose: Vec<Limited<String>>,
    pub(crate) notes: String,
    /// A line or two for a room, in place of the prose.
    pub(crate) caption: String,
    /// Run after the code of all earlier steps, as in a shell.
    pub(crate) code: Vec<CodeBlock>,
    pub(crate) starter: Vec<CodeBlock>,
    pub(crate) solution: Vec<CodeBlock>,
    pub(crate) stages: Vec<Limited<Staging>>,
    pub question: Option<Question>,
    pub(in crate::course) unseen_cases: crate::course::marking::UnseenCases,
}

/// Something that is meant for some languages, or for all if it names none.
#[derive(Debug)]
pub(crate) struct Limited<T>(pub Vec<Language>, pub T);

/// One fenced block of code.
#[derive(Clone, Debug)]
pub(crate) struct CodeBlock {
    pub language: Language,
    pub code: String,
    /// Where the code starts in the lesson's text.
    pub offset: usize,
}

/// What a step shows.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Staging {
    pub view: StepView,
    /// The beat to start after, if not where the step before left off.
    pub from: Option<String>,
    /// The last beat to play.
    pub play: Option<String>,
    /// `table.column=value`. It holds until the next code block.
    pub follow: Option<String>,
    /// Keys to pick out, with all other rows dimmed.
    pub spot: Vec<String>,
    /// The sizes that tables stand for, such as `500g`. They hold until a later step gives others.
    pub sizes: Option<BTreeMap<String, String>>,
    /// The share of the rows that one value of `table.column` has. It holds as long as `sizes`
    /// does.
    pub hot: BTreeMap<String, String>,
    /// Each `table.column` that has only the values in its sample. It holds as long as `sizes`
    /// does.
    pub few: BTreeSet<String>,
    /// The size of the cluster. It holds as long as `sizes` does.
    pub executors: Option<usize>,
    pub cores: Option<usize>,
    /// With `false`, the picture has the whole width, and only the keys that the text names are
    /// listed.
    pub panes: Option<bool>,
    /// A file with a printed plan, to show in place of a run of the lesson's code.
    pub plan: Option<String>,
    /// An event log to show in the same way, and Spark's id for one of its queries.
    pub log: Option<String>,
    pub query: Option<u64>,
}

impl Staging {
    pub fn file(&self) -> Option<&String> {
        self.plan.as_ref().or(self.log.as_ref())
    }

    /// Whether it says anew what the tables stand for.
    pub fn declares(&self) -> bool {
        self.sizes.is_some()
            || !self.hot.is_empty()
            || !self.few.is_empty()
            || self.executors.or(self.cores).is_some()
    }
}

/// The picture that a step opens with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepView {
    #[default]
    #[serde(alias = "rows")]
    Lanes,
    /// One task of the join, a comparison at a time.
    #[serde(rename = "close-up")]
    CloseUp,
    /// Tasks against time.
    Clock,
    /// The joins as boxes, with where the time goes, and advice.
    Map,
    /// The tables, the code and the result, as plain tables.
    Tables,
    /// The text of `explain()`.
    Explain,
    /// The ladder of strategies.
    Why,
    Compare,
    /// Modelled costs as bars, and the chart.
    Scale,
    /// Only the text, with no picture.
    Page,
}

impl<T> Limited<T> {
    pub fn holds_in(&self, language: Language) -> bool {
        self.0.is_empty() || self.0.contains(&language)
    }
}

impl CodeBlock {
    /// The one in `wanted`, or else the first.
    pub fn nearest(blocks: &[Self], wanted: Language) -> Option<&Self> {
        blocks.iter().find(|block| block.language == wanted).or(blocks.first())
    }
}

impl Step {
    pub(crate) fn asks_for_code(&self) -> bool {
        self.question.as_ref().is_some_and(|question| question.kind.takes_code())
    }

    pub(crate) fn stage(&self, language: Language) -> Staging {
        let chosen = self
            .stages
            .iter()
            .filter(|stage| stage.holds_in(language))
            .max_by_key(|stage| !stage.0.is_empty());
        chosen.map_or_default(|stage| stage.1.clone())
    }

    /// Its title, for a list in which everything is an exercise.
    pub fn short_title(&self) -> String {
        let mut letters = self.title.trim_start_matches("Exercise: ").chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }
}

impl CourseFile {
    /// Where `needle` is first written within `span`.
    pub(crate) fn find(&self, span: Span, needle: &str) -> Option<Span> {
        let start = span.start + self.text.get(span.start..span.end)?.find(needle)?;
        Some(Span::new(start, start + needle.len()))
    }

    /// The error with the file and the line in front. One that has no place of its own is put at
    /// `span`.
    pub(crate) fn fault(&self, span: Span, error: &Error) -> Error {
        error.in_file(&self.path, text::line_at(&self.text, error.span.unwrap_or(span).start))
    }
}

impl Lesson {
    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(CourseFile::open(path.to_owned())?)
    }

    pub fn exercises(&self) -> impl Iterator<Item = (usize, &Question)> {
        self.steps.iter().enumerate().filter_map(|(index, step)| {
            Some((index, step.question.as_ref().filter(|question| question.is_exercise)?))
        })
    }

    /// Whether it is one job to repair, and not a part of the course.
    pub fn is_challenge(&self) -> bool {
        self.exercises()
            .any(|(_, question)| question.kind == crate::course::QuestionKind::Challenge)
    }

    /// The index of the step with this id among the first `count`, or of the one that it became.
    pub(crate) fn step_named(&self, id: &str, count: usize) -> Option<usize> {
        let find = |id: &str| self.steps[..count].iter().position(|step| step.id == id);
        find(id).or_else(|| find(self.renamed.get(id)?))
    }

    /// The languages that any of its code is in.
    pub fn languages(&self) -> Vec<Language> {
        let blocks = || {
            self.steps
                .iter()
                .flat_map(|step| step.code.iter().chain(&step.starter).chain(&step.solution))
        };
        Language::ALL
            .into_iter()
            .filter(|language| blocks().any(|block| block.language == *language))
            .collect()
    }

    /// The files on disk that it is made from.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.source.path.clone()];
        paths.extend(self.named_files());
        paths.retain(|_| !self.source.is_built_in);
        paths
    }

    /// Its tables, plans and logs.
    pub(crate) fn named_files(&self) -> Vec<PathBuf> {
        let stages = self.steps.iter().flat_map(|step| &step.stages);
        let files = self
            .files
            .iter()
            .map(|(_, file)| file)
            .chain(stages.filter_map(|stage| stage.1.file()));
        files.map(|file| self.source.path.with_file_name("").join(file)).collect()
    }

    /// An error about one of its steps, with the file and the line in front.
    pub fn fault(&self, step: usize, error: &Error) -> Error {
        self.source.fault(self.steps[step].span, error)
    }

    /// The steps that share one run with this one: from the last that has code, sizes or a file,
    /// to the next.
    pub(crate) fn run_of(&self, step: usize, language: Language) -> Range<usize> {
        let starts = |index: &usize| {
            let step = &self.steps[*index];
            let stage = step.stage(language);
            !step.code.is_empty()
                || !step.asks_for_code() && (stage.declares() || stage.file().is_some())
        };
        (0..=step).rev().find(starts).unwrap_or(0)
            ..(step + 1..self.steps.len()).find(starts).unwrap_or(self.steps.len())
    }

    /// The language that a step is shown in: the wanted one, unless its code is given only in
    /// others.
    pub(crate) fn language_at(&self, step: usize, wanted: Language) -> Language {
        let code = self.steps[..=step]
            .iter()
            .rev()
            .find_map(|step| CodeBlock::nearest(&step.code, wanted));
        code.filter(|_| !self.steps[step].asks_for_code()).map_or(wanted, |block| block.language)
    }

    pub(crate) fn tables(&self, variant: Variant) -> Result<Vec<(String, Collected)>> {
        let tables = self.tables.get_or_init(|| self.read_tables());
        let mut random = variant.random();
        let rows_of = |table: &LessonTable| {
            (
                table.name.clone(),
                if variant.seed == 0 {
                    table.written.clone()
                } else {
                    table.with_fresh_data(&mut random)
                },
            )
        };
        Ok(tables.as_ref().map_err(Error::clone)?.iter().map(rows_of).collect())
    }

    fn read_tables(&self) -> Result<Vec<LessonTable>> {
        let written = |needle: &str| self.source.find(Span::new(0, self.source.text.len()), needle);
        let read = |(name, file): &(String, String)| {
            let written = self.read_table(file).map_err(|error| error.at(written(file)))?;
            Ok(LessonTable { name: name.clone(), written, varied: Vec::new(), loses_rows: false })
        };
        let mut tables = self.files.iter().map(read).collect::<Result<Vec<_>>>()?;
        for entry in &self.vary {
            let found = tables.iter_mut().find_map(|table| {
                let column = entry.strip_prefix(&table.name)?.strip_prefix('.')?;
                Some((table.written.fields.iter().position(|field| field.name == column)?, table))
            });
            let missing = || {
                Error::file(format!("there is no column `{entry}` to vary"))
                    .help("write it as table.column")
            };
            let (column, table) = found.ok_or_else(|| missing().at(written(entry)))?;
            table.varied.push(column);
            table.loses_rows |= !table.is_unique(column);
        }
        // Unless some table changes, an answer could pass by typing out its rows.
        if let Some(first) = tables.first_mut() {
            first.loses_rows |= self.vary.is_empty();
        }
        Ok(tables)
    }

    /// A lesson may come from a stranger, and its rows go into exports, so it reads only its own
    /// folder. Links are followed first.
    pub(crate) fn check_inside(&self, table: &Path) -> Result<()> {
        let real =
            |path: &Path| path.canonicalize().map_err(|error| Error::cannot_read(path, &error));
        let folder = real(&self.source.path.with_file_name("."))?;
        let mut paths = vec![table.to_owned()];
        while let Some(path) = paths.pop() {
            if path.is_dir() && (path == table || !path.is_symlink()) {
                paths.extend(files::entries(&path)?.iter().map(DirEntry::path));
            }
            if !real(&path)?.starts_with(&folder) {
                return Err(Error::file(format!(
                    "{} is outside the lesson's folder",
                    path.display()
                ))
                .help("copy it into that folder"));
            }
        }
        Ok(())
    }

    /// A file beside the lesson, or else one of the built-in tables.
    fn read_table(&self, file: &str) -> Result<Collected> {
        let path = self.source.path.with_file_name("").join(file);
        let budget = Budget::default();
        let table = match assets::file(file).filter(|_| self.source.is_built_in || !path.exists()) {
            Some(text) => import::from_files(
                file,
                vec![files::File::of_bytes(file.to_owned(), text.as_bytes().into())],
                &budget,
                &|_| {},
            ),
            None if !path.exists() => {
                Err(Error::file(format!("there is no file {}", path.display())))
            }
            None => self.check_inside(&path).and_then(|()| import::open(&path, &budget, &|_| {})),
        }?;
        Attribute::from_fields(&table.fields).iter().try_for_each(Attribute::check_supported)?;
        let rows = table.head(limits::LESSON_TABLE_ROWS + 1)?;
        if !(1..=limits::LESSON_TABLE_ROWS).contains(&rows.len()) {
            let message =
                format!("a lesson's table needs from 1 to {} rows", limits::LESSON_TABLE_ROWS);
            return Err(Error::limit(message)
                .help("keep a sample, and give the size that it stands for with `sizes`"));
        }
        Ok(Collected { fields: table.fields, rows })
    }
}
