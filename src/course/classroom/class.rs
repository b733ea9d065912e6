//! A whole class's hand-ins: which of them count, which are late, and whose data they answer.

use std::collections::HashMap;
use std::path::PathBuf;

use indexmap::IndexSet;

use crate::course::classroom::grading::{Graded, Marked, grade_one};
use crate::course::classroom::hand_in;
use crate::course::{Assignment, HandIn, Homework, student_key};
use crate::data::time;
use crate::error::Result;
use crate::parallel::in_parallel;

/// A file that should be a hand-in, with its text.
pub struct Submission {
    pub path: PathBuf,
    pub text: Result<String>,
}

/// In the order of the students' ids, after the files that could not be marked. `roster` has the
/// ids of the class, and `due` is in microseconds.
pub fn grade(
    submissions: &[Submission],
    assignment: &Assignment,
    roster: &[String],
    due: Option<i64>,
) -> Vec<Graded> {
    let mut class = in_parallel(submissions, |Submission { path, text }| Graded {
        path: path.clone(),
        script: text.clone().and_then(|text| grade_one(HandIn::parse(&text)?, assignment)),
    });
    class.sort_by_cached_key(|graded| {
        let script = graded.script.as_ref().ok()?;
        Some((student_key(&script.hand_in.student), std::cmp::Reverse(written_at(script))))
    });
    for script in class.iter_mut().flat_map(|graded| &mut graded.script) {
        script.is_late =
            due.is_some_and(|due| written_at(script).is_none_or(|written| written > due));
    }
    class.dedup_by(replaces);
    let students =
        class.iter().flat_map(|graded| &graded.script).map(|script| &script.hand_in.student);
    let known: IndexSet<_> = students.chain(roster).map(|student| student_key(student)).collect();
    let mut owners = Owners { assignment, known, digests: HashMap::new() };
    for script in class.iter_mut().flat_map(|graded| &mut graded.script) {
        script.doubts.extend(owners.doubt_about(script));
    }
    class
}

fn written_at(script: &Marked) -> Option<i64> {
    time::parse_timestamp(&script.hand_in.written)
}

/// Whether both are one student's. If so, the later one says that it replaces the earlier.
fn replaces(earlier: &mut Graded, later: &mut Graded) -> bool {
    let (Ok(old), Ok(new)) = (&earlier.script, &mut later.script) else { return false };
    let student = student_key(&new.hand_in.student);
    if student.is_empty() || student != student_key(&old.hand_in.student) {
        return false;
    }
    let on_time = if new.is_late && !old.is_late { ", was on time" } else { "" };
    new.notes.push(format!(
        "this is the student's latest hand-in, so it replaces {}, which has the same id{on_time} and would score {}",
        earlier.path.display(),
        old.score()
    ));
    true
}

/// Works out whose data an answer was made for.
struct Owners<'a> {
    assignment: &'a Assignment,
    known: IndexSet<String>,
    /// By student, exercise and language. Only a doubtful hand-in makes any of these needed.
    digests: HashMap<(String, usize, &'static str), Option<[String; 2]>>,
}

impl Owners<'_> {
    fn was_posed_to(&mut self, student: &str, script: &Marked, exercise: usize) -> bool {
        let (place, _) = &self.assignment.exercises[exercise];
        let entry = &script.hand_in.answers[place.question_id()];
        let digests = self
            .digests
            .entry((student.to_owned(), exercise, entry.language.extension()))
            .or_insert_with(|| {
                let homework =
                    Homework { assignment: self.assignment.clone(), student: student.to_owned() };
                entry.step(&homework, place).ok().map(|step| hand_in::digests(&step))
            });
        digests.iter().flatten().any(|digest| entry.posed.as_ref() == Some(digest))
    }

    fn doubt_about(&mut self, script: &Marked) -> Option<String> {
        /// So many exercises are enough to tell one student's data from another's.
        const COMPARED: usize = 3;
        let exercises = &script.posed_otherwise;
        let compared = &exercises[..exercises.len().min(COMPARED)];
        let places = exercises.iter().map(|index| &self.assignment.exercises[*index].0);
        let ids = places
            .clone()
            .map(crate::course::LessonStep::question_id)
            .collect::<Vec<_>>()
            .join(", ");
        if compared.is_empty() {
            return None;
        }
        let author_id = student_key(&script.hand_in.student);
        let others: Vec<_> =
            self.known.iter().filter(|student| **student != author_id).cloned().collect();
        let owner = others.into_iter().find(|student| {
            compared.iter().all(|exercise| self.was_posed_to(student, script, *exercise))
        });
        let is_unchanged = |place: &crate::course::LessonStep| {
            script.hand_in.answers[place.question_id()].has_same_exercise(place)
        };
        Some(match owner {
            Some(owner) => {
                format!("these answers were made for the data of another student, {owner}: {ids}")
            }
            None if places.into_iter().all(is_unchanged) => format!(
                "these answers were made for another student's data, whose id is not among those known: {ids}"
            ),
            None => format!("the student had another version of {ids}"),
        })
    }
}
