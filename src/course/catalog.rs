//! A course: the built-in one, or an instructor's folder of lessons and talks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use crate::course::format::lesson::CourseFile;
use crate::course::format::markdown::{from_toml, id_of};
use crate::course::{Lesson, LessonStep, assets};
use crate::data::{files, text};
use crate::error::{Error, Result, Span, closest};
use crate::limits;

/// What `find` calls the page of that name.
const CHEAT_SHEET: &str = "cheat-sheet";

/// Lessons in their order, with the challenges, talks and pages that go with them.
#[derive(Clone, Debug, Default)]
pub struct Course {
    /// Review sets come last.
    pub lessons: Vec<Arc<Lesson>>,
    pub challenges: Vec<Arc<Lesson>>,
    pub(crate) cheat_sheet: Option<Arc<Lesson>>,
    pub(crate) talks: Vec<Arc<CourseFile>>,
    pub(crate) glossary: Option<Arc<CourseFile>>,
}

/// Steps from several lessons, strung together for `present`.
#[derive(Clone)]
pub struct Talk {
    pub title: String,
    pub steps: Vec<LessonStep>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenTalk {
    title: String,
    /// Each is `lesson/step`, by their ids.
    steps: Vec<String>,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn talk_id(source: &CourseFile) -> Option<String> {
    name_of(&source.path)
        .strip_suffix(".toml")
        .filter(|name| name.starts_with("talk"))
        .map(str::to_owned)
}

fn has_extension(name: &str, extension: &str) -> bool {
    Path::new(name).extension().is_some_and(|found| found == extension)
}

impl Course {
    pub fn built_in() -> Result<Self> {
        let challenges = assets::LESSONS.dirs().flat_map(include_dir::Dir::files);
        let files = assets::LESSONS.files().chain(challenges);
        Self::whole(Self::gather(files.filter_map(CourseFile::built_in).map(Ok)))
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Self::whole(Self::survey(folder)?)
    }

    /// The lessons of a folder that can be read, and a fault for each that cannot.
    pub fn survey(folder: &Path) -> Result<(Self, Vec<Error>)> {
        let entries = files::entries(folder)?;
        let is_wanted = |path: &PathBuf| {
            let name = name_of(path);
            !name.starts_with(['.', '~'])
                && (has_extension(&name, "md")
                    || name.starts_with("talk") && has_extension(&name, "toml"))
        };
        let (course, faults) = Self::gather(
            entries.iter().map(|entry| entry.path()).filter(is_wanted).map(CourseFile::open),
        );
        if course.lessons.is_empty() && course.challenges.is_empty() && faults.is_empty() {
            return Err(Error::file(format!("{} holds no lessons", folder.display()))
                .help("a lesson is a .md file that starts with +++, and `joinlab new` makes one"));
        }
        Ok((course, faults))
    }

    fn whole((course, faults): (Self, Vec<Error>)) -> Result<Self> {
        faults.into_iter().next().map_or(Ok(course), Err)
    }

    fn gather(sources: impl Iterator<Item = Result<CourseFile>>) -> (Self, Vec<Error>) {
        let mut course = Self::default();
        let mut faults = Vec::new();
        for source in sources {
            let added = source.and_then(|source| {
                match name_of(&source.path).as_str() {
                    "glossary.md" => course.glossary = Some(Arc::new(source)),
                    _ if talk_id(&source).is_some() => course.talks.push(Arc::new(source)),
                    // A README or a handout may sit beside the lessons.
                    _ if !source
                        .text
                        .lines()
                        .any(|line| line.trim() == "+++" || line.starts_with("```stage")) => {}
                    "cheat-sheet.md" => course.cheat_sheet = Some(Arc::new(Lesson::parse(source)?)),
                    _ => {
                        let lesson = Arc::new(Lesson::parse(source)?);
                        course.list_for(&lesson).push(lesson);
                    }
                }
                Ok(())
            });
            faults.extend(added.err());
        }
        sort_by_file_name(&mut course.lessons);
        sort_by_file_name(&mut course.challenges);
        faults.extend(course.repeated_ids());
        (course, faults)
    }

    /// Progress and marks are kept by id, so two things with one id would be taken for each other.
    pub(crate) fn repeated_ids(&self) -> Vec<Error> {
        let mut seen = std::collections::HashSet::new();
        let mut faults = Vec::new();
        for lesson in self.files() {
            let mut check = |what: String, span: Option<Span>| {
                let fault = lesson
                    .source
                    .fault(span.unwrap_or_default(), &Error::file(format!("{what} is used twice")));
                faults.extend((!seen.insert(what)).then_some(fault));
            };
            let quoted = |span, id: &str| lesson.source.find(span, &format!("\"{id}\""));
            check(
                format!("the lesson id `{}`", lesson.id),
                quoted(Span::new(0, lesson.steps[0].span.start), &lesson.id),
            );
            for step in &lesson.steps {
                check(format!("in `{}`, the step title `{}`", lesson.id, step.id), Some(step.span));
                if let Some(question) = &step.question {
                    check(format!("the id `{}`", question.id), quoted(step.span, &question.id));
                }
            }
        }
        faults
    }

    /// Everything that is written in the lesson format.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Arc<Lesson>> {
        self.lessons.iter().chain(&self.challenges).chain(&self.cheat_sheet)
    }

    fn list_for(&mut self, lesson: &Lesson) -> &mut Vec<Arc<Lesson>> {
        if lesson.is_challenge() { &mut self.challenges } else { &mut self.lessons }
    }

    /// Its own cheat sheet, or else the built-in one.
    pub fn cheat_sheet(&self) -> Option<Arc<Lesson>> {
        self.cheat_sheet.clone().or_else(|| Self::built_in().ok()?.cheat_sheet)
    }

    pub fn is_cheat_sheet(lesson: &Lesson) -> bool {
        name_of(&lesson.source.path) == format!("{CHEAT_SHEET}.md")
    }

    /// A lesson by its number, its id or its file. A file's lesson joins the course.
    pub fn find(&mut self, wanted: &str) -> Result<Arc<Lesson>> {
        let cheat_sheet = || self.cheat_sheet().filter(|_| wanted == CHEAT_SHEET);
        match numbered_or_named(&self.lessons, wanted).or_else(cheat_sheet) {
            Some(lesson) => Ok(lesson),
            None if Path::new(wanted).is_file() => self.add_file(wanted),
            None => Err(not_found("lesson", wanted, &self.lessons)),
        }
    }

    /// The same, for a challenge.
    pub fn find_challenge(&mut self, wanted: &str) -> Result<Arc<Lesson>> {
        let found = match numbered_or_named(&self.challenges, wanted) {
            Some(challenge) => challenge,
            None if Path::new(wanted).is_file() => self.add_file(wanted)?,
            None => return Err(not_found("challenge", wanted, &self.challenges)),
        };
        if !found.is_challenge() {
            return Err(Error::file(format!("{wanted} has no exercise of the kind `challenge`"))
                .help("`joinlab learn` opens a lesson"));
        }
        Ok(found)
    }

    fn add_file(&mut self, path: &str) -> Result<Arc<Lesson>> {
        let lesson = Arc::new(Lesson::open(Path::new(path))?);
        self.put(&lesson);
        Ok(lesson)
    }

    /// Adds a lesson or a challenge, in the place of its earlier version if it has one.
    pub fn put(&mut self, lesson: &Arc<Lesson>) {
        if Self::is_cheat_sheet(lesson) {
            self.cheat_sheet = Some(lesson.clone());
            return;
        }
        let list = self.list_for(lesson);
        let is_same = |known: &&mut Arc<Lesson>| {
            known.id == lesson.id || known.source.path == lesson.source.path
        };
        match list.iter_mut().find(is_same) {
            Some(earlier) => *earlier = lesson.clone(),
            None => list.insert(list.partition_point(|known| !known.is_review), lesson.clone()),
        }
    }

    pub fn lesson(&self, id: &str) -> Option<&Arc<Lesson>> {
        self.lessons.iter().find(|lesson| lesson.id == id)
    }

    pub fn after(&self, lesson: &Lesson) -> Option<&Arc<Lesson>> {
        let next = self.lessons.iter().skip_while(|other| other.id != lesson.id).nth(1);
        next.filter(|next| next.source.is_built_in == lesson.source.is_built_in)
    }

    pub fn number(&self, lesson: &Lesson) -> Option<usize> {
        self.lessons
            .iter()
            .position(|other| other.id == lesson.id && !other.is_review)
            .map(|index| index + 1)
    }

    /// Such as `2 · The shuffle`.
    pub fn heading(&self, lesson: &Lesson) -> String {
        self.number(lesson)
            .map_or(lesson.title.clone(), |number| format!("{number} · {}", lesson.title))
    }

    pub fn exercises(&self) -> Vec<LessonStep> {
        self.lessons.iter().flat_map(LessonStep::exercises).collect()
    }

    pub fn exercise(&self, id: &str) -> Result<LessonStep> {
        let all = self.exercises();
        let challenges: Vec<_> = self.challenges.iter().flat_map(LessonStep::exercises).collect();
        all.iter().chain(&challenges).find(|place| place.question_id() == id).cloned().ok_or_else(
            || {
                let near = closest(id, all.iter().map(LessonStep::question_id));
                let help = near.map_or(
                    "`joinlab list` shows them all, and --course names another course".to_owned(),
                    |near| format!("did you mean `{near}`?"),
                );
                Error::file(format!("there is no exercise `{id}`")).help(help)
            },
        )
    }

    pub fn talk_ids(&self) -> Vec<String> {
        self.talks.iter().filter_map(|source| talk_id(source)).collect()
    }

    /// A talk by its id or its file, or else a whole lesson as one.
    pub fn find_talk(&mut self, wanted: &str) -> Result<Talk> {
        let id = Some(wanted.trim_end_matches(".toml"))
            .filter(|id| *id == wanted || !Path::new(wanted).exists());
        match self.talks.iter().find(|source| id.is_some() && talk_id(source).as_deref() == id) {
            Some(source) => self.read_talk(source),
            None if has_extension(wanted, "toml") => {
                self.read_talk(&CourseFile::open(wanted.into())?)
            }
            None => self.find(wanted).map(|lesson| Talk {
                title: lesson.title.clone(),
                steps: LessonStep::all(&lesson),
            }),
        }
    }

    pub(crate) fn read_talk(&self, source: &CourseFile) -> Result<Talk> {
        let whole = Span::new(0, source.text.len());
        let WrittenTalk { title, steps } =
            from_toml(&source.text, 0).map_err(|error| source.fault(whole, &error))?;
        let place = |name: &String| {
            let found = name.split_once('/').and_then(|(lesson, step)| {
                let lesson = self.files().find(|known| known.id == lesson)?.clone();
                let index = lesson.step_named(&id_of(step), lesson.steps.len())?;
                Some(LessonStep { lesson, index })
            });
            let error = Error::file(format!("there is no step `{name}`"))
                .help("write the lesson's id, a slash, and the step's title");
            found.ok_or_else(|| source.fault(source.find(whole, name).unwrap_or(whole), &error))
        };
        if steps.is_empty() {
            return Err(source.fault(whole, &Error::file("a talk needs a step")));
        }
        Ok(Talk { title, steps: steps.iter().map(place).collect::<Result<_>>()? })
    }
}

/// 2 comes before 10, with or without a leading zero.
fn sort_by_file_name(lessons: &mut [Arc<Lesson>]) {
    lessons.sort_by_cached_key(|lesson| {
        let name = name_of(&lesson.source.path);
        let mut numbers = name.split(|letter: char| !letter.is_ascii_digit());
        let number =
            numbers.find(|digits| !digits.is_empty()).and_then(|digits| digits.parse().ok());
        (lesson.is_review, number.unwrap_or(u64::MAX), name)
    });
}

/// The lesson with this number or id.
fn numbered_or_named(lessons: &[Arc<Lesson>], wanted: &str) -> Option<Arc<Lesson>> {
    let number = wanted.parse::<usize>().ok();
    let by_number = number.and_then(|number| lessons.get(number.checked_sub(1)?));
    by_number.or_else(|| lessons.iter().find(|lesson| lesson.id == wanted)).cloned()
}

fn not_found(what: &str, wanted: &str, lessons: &[Arc<Lesson>]) -> Error {
    let help = match closest(wanted, lessons.iter().map(|lesson| lesson.id.as_str())) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "give a number or an id from `joinlab list`, or a file".to_owned(),
    };
    Error::file(format!("there is no {what} `{wanted}`")).help(help)
}

impl CourseFile {
    fn built_in(file: &include_dir::File) -> Option<Self> {
        Some(Self {
            path: Path::new("lessons").join(file.path()),
            is_built_in: true,
            text: file.contents_utf8()?.replace("\r\n", "\n"),
        })
    }

    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        Ok(Self { text: text::read(&path, limits::DOCUMENT_BYTES)?, is_built_in: false, path })
    }
}
