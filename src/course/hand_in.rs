//! A student's answers, as a file. It holds no scores: the grader works those out afresh.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::progress::Progress;
use super::store::{self, Unreadable};
use super::tasks::Given;
use super::{Homework, Place};
use crate::data::text;
use crate::error::{Error, Result};
use crate::limits;
use crate::script::Language;

#[derive(Debug, Serialize, Deserialize)]
pub struct HandIn {
    pub assignment: Option<String>,
    pub student: String,
    pub answers: BTreeMap<String, Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub typed: String,
    #[serde(default)]
    pub language: Language,
    /// The data that it was given for. In an assignment the student's id decides that instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
}

impl HandIn {
    pub fn gather(homework: &Homework, progress: &Progress) -> Self {
        let entry = |place: &Place| match homework.assignment.id {
            Some(_) => {
                let Given { typed, language } = progress.homework.get(&homework.key(place))?.clone();
                Some(Entry { typed, language, seed: None })
            }
            None => {
                let answer = progress.answers.get(place.question_id())?;
                Some(Entry { typed: answer.typed.clone(), language: answer.language, seed: Some(answer.seed) })
            }
        };
        let answers = homework.assignment.exercises.iter().filter_map(|(place, _)| {
            Some((place.question_id().to_owned(), entry(place).filter(|entry| !entry.typed.trim().is_empty())?))
        });
        Self {
            assignment: homework.assignment.id.clone(),
            student: homework.student.clone(),
            answers: answers.collect(),
        }
    }

    pub fn to_json(&self) -> String {
        store::to_json(self)
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path, limits::DOCUMENT_BYTES)?)
    }

    pub fn parse(text: &str) -> Result<Self> {
        store::from_json(text).map_err(|problem| match problem {
            Unreadable::Newer => Error::file("it is from a newer joinlab"),
            Unreadable::Damaged(error) => Error::file(format!("it is damaged, or is no hand-in: {error}")),
        })
    }
}
