//! Where the student stands, and what they have answered, keyed by ids that outlive any reordering.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::course::marking::{Given, Stars};
use crate::course::{Course, Lesson, LessonStep};
use crate::script::Language;

/// All that is stored about a student.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    #[serde(default)]
    pub language: Language,
    pub last_lesson: Option<String>,
    pub lessons: BTreeMap<String, Bookmark>,
    pub answers: BTreeMap<String, StoredAnswer>,
    /// What has been typed and not yet given.
    #[serde(default)]
    pub drafts: BTreeMap<String, Given>,
    /// Answers to assignments, by `assignment/student/exercise`.
    #[serde(default)]
    pub homework: BTreeMap<String, Given>,
    /// The most that each challenge has earned, by the id of its exercise.
    #[serde(default)]
    pub stars: BTreeMap<String, Stars>,
}

/// Where a student is in one lesson, and whether they have reached its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    pub step: String,
    pub finished: bool,
}

/// The stored answer to one question.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredAnswer {
    pub typed: String,
    pub solved: bool,
    #[serde(default)]
    pub language: Language,
    /// The data that it was given for.
    #[serde(default)]
    pub seed: u64,
}

/// Progress is saved as changes to what the file holds now, so that two terminals do not undo each other.
#[derive(Clone, Debug, PartialEq)]
pub enum ProgressChange {
    Reached {
        lesson: String,
        step: String,
        is_last: bool,
    },
    Answered {
        question: String,
        given: Given,
        seed: u64,
        right: bool,
    },
    Typed {
        question: String,
        draft: Given,
    },
    Homework {
        key: String,
        given: Given,
    },
    Earned {
        question: String,
        stars: Stars,
    },
    Language(Language),
    /// Forgets all but the language and the homework.
    Reset,
}

impl ProgressChange {
    pub fn reached(place: &LessonStep) -> Self {
        let is_last = place.is_last();
        Self::Reached { lesson: place.lesson.id.clone(), step: place.step().id.clone(), is_last }
    }
}

impl Progress {
    pub fn apply(&mut self, change: &ProgressChange) {
        match change.clone() {
            ProgressChange::Reached { lesson, step, is_last } => {
                let bookmark = self.lessons.entry(lesson.clone()).or_default();
                *bookmark = Bookmark { step, finished: bookmark.finished || is_last };
                self.last_lesson = Some(lesson);
            }
            ProgressChange::Answered {
                question,
                given: Given { typed, language },
                seed,
                right,
            } => {
                self.drafts.retain(|id, draft| *id != question || draft.typed != typed);
                // A slip in later practice does not undo a right answer.
                if right || !self.is_solved(&question) {
                    self.answers
                        .insert(question, StoredAnswer { typed, solved: right, language, seed });
                }
            }
            ProgressChange::Typed { question, draft } if draft.typed.is_empty() => {
                drop(self.drafts.remove(&question));
            }
            ProgressChange::Typed { question, draft } => {
                self.drafts.insert(question, draft);
            }
            ProgressChange::Homework { key, given } => {
                self.homework.insert(key, given);
            }
            ProgressChange::Earned { question, stars } => {
                let best = self.stars.entry(question).or_default();
                *best = stars.max(*best);
            }
            ProgressChange::Language(language) => self.language = language,
            ProgressChange::Reset => {
                *self = Self {
                    language: self.language,
                    homework: std::mem::take(&mut self.homework),
                    ..Self::default()
                }
            }
        }
    }

    pub fn is_solved(&self, question: &str) -> bool {
        self.answers.get(question).is_some_and(|answer| answer.solved)
    }

    /// Where the student left off. A lesson that they finished and moved on from starts again.
    pub fn place_to_resume(&self, lesson: &Arc<Lesson>) -> LessonStep {
        let is_current = self.last_lesson.as_ref() == Some(&lesson.id);
        let index = self.step_in(lesson).filter(|step| is_current || step + 1 < lesson.length);
        LessonStep { lesson: lesson.clone(), index: index.unwrap_or(0) }
    }

    pub fn is_missed(&self, question: &str) -> bool {
        self.answers.get(question).is_some_and(|answer| !answer.solved)
    }

    pub fn stars_for(&self, challenge: &Lesson) -> Stars {
        let earned = challenge.exercises().find_map(|(_, question)| self.stars.get(&question.id));
        earned.copied().unwrap_or_default()
    }

    /// Whether the student reached its end, and did not skip every exercise on the way.
    pub fn is_finished(&self, lesson: &Lesson) -> bool {
        let mut exercises = lesson.exercises().peekable();
        let has_tried = exercises.peek().is_none()
            || exercises.any(|(_, question)| self.answers.contains_key(&question.id));
        has_tried && self.lessons.get(&lesson.id).is_some_and(|bookmark| bookmark.finished)
    }

    /// How many of a lesson's exercises are solved, and how many it has. Extra practice is left out.
    pub fn score(&self, lesson: &Lesson) -> (usize, usize) {
        let exercises: Vec<_> =
            lesson.exercises().filter(|(index, _)| *index < lesson.length).collect();
        let solved = exercises.iter().filter(|(_, question)| self.is_solved(&question.id));
        (solved.count(), exercises.len())
    }

    /// The index of the lesson that was open last, or else of the first that is not finished.
    pub fn lesson_to_continue(&self, course: &Course) -> usize {
        let last =
            course.lessons.iter().position(|lesson| Some(&lesson.id) == self.last_lesson.as_ref());
        last.or_else(|| course.lessons.iter().position(|lesson| !self.is_finished(lesson)))
            .unwrap_or(0)
    }

    /// The index of the step where the student stands, if they have started the lesson.
    pub fn step_in(&self, lesson: &Lesson) -> Option<usize> {
        let bookmark = self.lessons.get(&lesson.id)?;
        Some(lesson.step_named(&bookmark.step, lesson.length).unwrap_or(0))
    }
}
