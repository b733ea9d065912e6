//! The mock interview: ten short questions from the whole course, with the weakest topics first.

use std::sync::Arc;

use rand::seq::SliceRandom;

use crate::course::progress::Progress;
use crate::course::{Course, Lesson, LessonStep, QuestionKind, Variant, lint};

const QUESTIONS: usize = 10;

/// The questions of one sitting, and the data that they are asked on.
pub struct Interview {
    pub places: Vec<LessonStep>,
    pub seed: u64,
}

/// How well a student knows something, from the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Missed,
    NotTried,
    Solved,
}

fn standing(place: &LessonStep, progress: &Progress) -> Standing {
    match progress.answers.get(place.question_id()) {
        Some(answer) if answer.solved => Standing::Solved,
        Some(_) => Standing::Missed,
        None => Standing::NotTried,
    }
}

/// Whether it can be answered in a few words.
fn is_short(place: &LessonStep) -> bool {
    let kind = place.step().question.as_ref().map(|question| question.kind);
    matches!(kind, Some(QuestionKind::Predict | QuestionKind::Count | QuestionKind::Concept))
}

impl Interview {
    /// Each lesson gives one question before any gives a second. `chance` settles ties.
    pub fn draw(course: &Course, progress: &Progress, chance: u64) -> Self {
        let mut random = Variant { seed: chance, ..Variant::default() }.random();
        let mut lessons: Vec<_> = course.lessons.iter().collect();
        lessons.shuffle(&mut random);
        lessons.sort_by_cached_key(|lesson| weakness(lesson, progress));

        let mut questions = Vec::new();
        for lesson in lessons {
            let mut places = LessonStep::exercises(lesson);
            places.retain(|place| is_short(place) && !place.is_extra_practice());
            places.shuffle(&mut random);
            places.sort_by_key(|place| standing(place, progress));
            questions.extend(places.into_iter().enumerate());
        }
        questions.sort_by_key(|(round, _)| *round);
        Self {
            places: questions.into_iter().map(|(_, place)| place).take(QUESTIONS).collect(),
            // These are the deals that `lint` has tried.
            seed: 1 + chance % lint::SEEDS,
        }
    }
}

/// Lessons with the most misses sort first, and then those with the least solved.
fn weakness(lesson: &Arc<Lesson>, progress: &Progress) -> (std::cmp::Reverse<usize>, usize) {
    let places = LessonStep::exercises(lesson);
    let count = |wanted| places.iter().filter(|place| standing(place, progress) == wanted).count();
    let percent_solved = 100 * count(Standing::Solved) / places.len().max(1);
    (std::cmp::Reverse(count(Standing::Missed)), percent_solved)
}
