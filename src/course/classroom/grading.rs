//! Marks hand-ins afresh.

use std::path::PathBuf;

use crate::course::classroom::hand_in;
use crate::course::marking::Given;
use crate::course::{Assignment, HandIn, Homework, LessonStep, StepScene};
use crate::error::{Error, Result};
use crate::limits::Budget;

/// One file of a class.
pub struct Graded {
    pub path: PathBuf,
    /// Why the file could not be marked, if it could not.
    pub script: Result<Marked>,
}

/// A hand-in with its marks.
pub struct Marked {
    pub hand_in: HandIn,
    /// One for each exercise of the assignment.
    pub marks: Vec<Mark>,
    /// The places in the assignment of the exercises that this student should have had otherwise.
    pub(crate) posed_otherwise: Vec<usize>,
    pub is_late: bool,
    /// Signs that the marks may not be fair.
    pub doubts: Vec<String>,
    /// What else the instructor should know.
    pub notes: Vec<String>,
}

/// The mark for one exercise.
pub struct Mark {
    pub outcome: MarkedExercise,
    pub score: f64,
    /// What was understood, and what is wrong with it.
    pub comment: String,
}

/// The mark for one exercise of a hand-in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkedExercise {
    Right,
    Wrong,
    Unanswered,
    /// joinlab cannot run it. It scores nothing until a person has marked it.
    ByHand,
}

impl Marked {
    pub fn score(&self) -> f64 {
        self.marks.iter().map(|mark| mark.score).sum::<f64>() + 0.0
    }
}

/// How an answer is marked, and what to tell its author.
pub fn mark(step: &StepScene, given: &Given) -> (MarkedExercise, String) {
    let Some(question) = &step.question else {
        return (MarkedExercise::Wrong, "This step asks nothing.".to_owned());
    };
    match question.key.mark(given, &Budget::default()) {
        Ok(verdict) => {
            let outcome = match (verdict.right, verdict.needs_a_person) {
                (true, _) => MarkedExercise::Right,
                (false, true) => MarkedExercise::ByHand,
                (false, false) => MarkedExercise::Wrong,
            };
            (outcome, verdict.describe(!step.is_run_by_student()))
        }
        Err(wanted) => (MarkedExercise::Wrong, format!("The answer could not be read. {wanted}")),
    }
}

pub fn grade_one(hand_in: HandIn, assignment: &Assignment) -> Result<Marked> {
    if hand_in.assignment != assignment.id {
        let name = |id: &Option<String>| {
            id.as_ref().map_or("the whole course".to_owned(), |id| format!("`{id}`"))
        };
        let message =
            format!("it answers {}, and not {}", name(&hand_in.assignment), name(&assignment.id));
        return Err(Error::file(message).help("give the same --assignment to hand-in and to grade"));
    }
    let homework = Homework { assignment: assignment.clone(), student: hand_in.student.clone() };
    let mut marks = Vec::new();
    let mut posed_otherwise = Vec::new();
    for (index, (place, points)) in assignment.exercises.iter().enumerate() {
        let entry = hand_in.answers.get(place.question_id());
        let Some(entry) = entry.filter(|entry| !entry.typed.trim().is_empty()) else {
            marks.push(Mark {
                outcome: MarkedExercise::Unanswered,
                score: 0.0,
                comment: "Not answered.".to_owned(),
            });
            continue;
        };
        let step = entry.step(&homework, place)?;
        if entry.posed.as_ref().is_some_and(|posed| !hand_in::digests(&step).contains(posed)) {
            posed_otherwise.push(index);
        }
        let (outcome, comment) =
            mark(&step, &Given { typed: entry.typed.clone(), language: entry.language });
        marks.push(Mark {
            outcome,
            score: if outcome == MarkedExercise::Right { *points } else { 0.0 },
            comment,
        });
    }
    let doubts = Vec::from_iter(unassigned(&hand_in, assignment));
    Ok(Marked { hand_in, marks, posed_otherwise, is_late: false, doubts, notes: Vec::new() })
}

fn unassigned(hand_in: &HandIn, assignment: &Assignment) -> Option<String> {
    const MOST_NAMED: usize = 5;
    let is_unknown =
        |id: &&str| !assignment.exercises.iter().any(|(place, _)| place.question_id() == *id);
    let unknown: Vec<_> =
        hand_in.answers.keys().map(String::as_str).filter(is_unknown).take(MOST_NAMED).collect();
    (!unknown.is_empty())
        .then(|| format!("it also answers what is not assigned: {}", unknown.join(", ")))
}

/// The exercises that anyone missed, the most missed first, each with how many got it wrong and how
/// many left it.
pub fn most_missed<'a>(
    class: &[Graded],
    assignment: &'a Assignment,
) -> Vec<(&'a LessonStep, usize, usize)> {
    let count = |index: usize, outcome| {
        class
            .iter()
            .flat_map(|graded| &graded.script)
            .filter(|script| script.marks[index].outcome == outcome)
            .count()
    };
    let counts = assignment.exercises.iter().enumerate();
    let mut missed: Vec<_> = counts
        .map(|(at, (place, _))| {
            (place, count(at, MarkedExercise::Wrong), count(at, MarkedExercise::Unanswered))
        })
        .collect();
    missed.retain(|(_, wrong, left)| wrong + left > 0);
    missed.sort_by_key(|(_, wrong, left)| std::cmp::Reverse((wrong + left, *wrong)));
    missed
}
