//! A student's answers, as a file. It holds no scores: the grader works those out afresh.

use std::collections::BTreeMap;
use std::path::Path;

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use crate::course::marking::AnswerKey;
use crate::course::progress::Progress;
use crate::course::{Homework, LessonStep, StepScene, Variant};
use crate::data::{text, time};
use crate::error::{Error, Result};
use crate::limits::{self, Budget};
use crate::script::{Language, literal};
use crate::versioned::{self, Unreadable};

/// The file of answers that a student gives to the instructor.
#[derive(Debug, Serialize, Deserialize)]
pub struct HandIn {
    pub assignment: Option<String>,
    pub student: String,
    /// In UTC, by the student's clock.
    #[serde(default)]
    pub written: String,
    pub answers: BTreeMap<String, HandedInAnswer>,
}

impl versioned::Stored for HandIn {
    const VERSION: u64 = 1;
}

/// One answer in a hand-in.
#[derive(Debug, Serialize, Deserialize)]
pub struct HandedInAnswer {
    pub typed: String,
    #[serde(default)]
    pub language: Language,
    /// The data that it was given for. In an assignment the student's id decides that instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// A digest of the exercise as the student had it, so that the grader can tell if theirs
    /// differs.
    #[serde(default)]
    pub posed: Option<String>,
    /// The same digest on the tables as written. It tells other data from another version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exercise: Option<String>,
}

/// Of all that the mark depends on: the rows, the code, the question, its options in order, and its
/// solution.
fn digest(step: &StepScene) -> String {
    if matches!(step.question.as_ref().map(|question| &question.key), Some(AnswerKey::Code(coding)) if !coding.has_solution())
    {
        return digest_without_solution(step);
    }

    let mut text = step.scene.experiment.source.to_string();
    if let Some(question) = &step.question {
        text.extend([question.ask.to_string(), question.solution()]);
        text.extend(question.key.listed());
    }
    short_hash(&text)
}

fn digest_without_solution(step: &StepScene) -> String {
    let tables =
        step.scene.tables.iter().map(|(name, rows)| literal::table(name, rows, Language::Python));
    short_hash(
        &tables
            .chain(step.question.iter().map(|question| question.ask.to_string()))
            .collect::<String>(),
    )
}

/// A student's copy of the course gives one of these two, as it may have no solutions.
pub(crate) fn digests(step: &StepScene) -> [String; 2] {
    [digest(step), digest_without_solution(step)]
}

fn short_hash(text: &str) -> String {
    let hash = Md5::digest(text);
    format!("{:08x}", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]))
}

impl HandedInAnswer {
    fn step_as_written(&self, place: &LessonStep) -> Result<StepScene> {
        place.prepare(Variant { language: self.language, seed: 0 }, &Budget::default())
    }

    /// Whether the student is known to have had this version of the exercise.
    pub(crate) fn has_same_exercise(&self, place: &LessonStep) -> bool {
        let is_same =
            |theirs| self.step_as_written(place).is_ok_and(|step| digests(&step).contains(theirs));
        self.exercise.as_ref().is_some_and(is_same)
    }

    /// The exercise on the data that this answers.
    pub(crate) fn step(&self, homework: &Homework, place: &LessonStep) -> Result<StepScene> {
        match homework.assignment.id {
            Some(_) => homework.prepare(place, self.language, &Budget::default()),
            None => place.prepare(
                Variant { language: self.language, seed: self.seed.unwrap_or(0) },
                &Budget::default(),
            ),
        }
    }
}

impl HandIn {
    pub fn gather(homework: &Homework, progress: &Progress) -> Result<Self> {
        let mut answers = BTreeMap::new();
        for (place, _) in &homework.assignment.exercises {
            let entry = |typed: &String, language, seed| HandedInAnswer {
                typed: typed.clone(),
                language,
                seed,
                posed: None,
                exercise: None,
            };
            let entry = match homework.assignment.id {
                Some(_) => progress
                    .homework
                    .get(&homework.key(place))
                    .map(|given| entry(&given.typed, given.language, None)),
                None => progress
                    .answers
                    .get(place.question_id())
                    .map(|answer| entry(&answer.typed, answer.language, Some(answer.seed))),
            };
            if let Some(entry) = entry.filter(|entry| !entry.typed.trim().is_empty()) {
                let posed = Some(digest(&entry.step(homework, place)?));
                let exercise = Some(digest(&entry.step_as_written(place)?));
                answers.insert(
                    place.question_id().to_owned(),
                    HandedInAnswer { posed, exercise, ..entry },
                );
            }
        }
        let now = std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64);
        let assignment = homework.assignment.id.clone();
        let written = time::format_timestamp(now * 1_000_000);
        Ok(Self { assignment, student: homework.student.clone(), written, answers })
    }

    pub fn to_json(&self) -> String {
        versioned::to_json(self)
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path, limits::DOCUMENT_BYTES)?)
    }

    pub fn parse(text: &str) -> Result<Self> {
        versioned::from_json(text).map_err(|problem| match problem {
            Unreadable::Newer => Error::file("it is from a newer joinlab"),
            Unreadable::Damaged(error) => {
                Error::file(format!("it is damaged, or is no hand-in: {error}"))
                    .help("ask for the file that `joinlab hand-in` wrote")
            }
        })
    }
}
