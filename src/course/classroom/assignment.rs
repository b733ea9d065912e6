//! An assignment: some of a course's exercises with their points, on data that differs from student
//! to student.

use std::collections::BTreeMap;
use std::path::Path;

use md5::{Digest, Md5};
use serde::Deserialize;

use crate::course::format::lesson::CourseFile;
use crate::course::format::markdown::from_toml;
use crate::course::{Course, LessonStep, StepScene, Variant};
use crate::error::{Error, Result, Span};
use crate::limits::Budget;
use crate::script::Language;

/// The exercises that an instructor has set, with their points.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// Missing for the course itself, taken as an assignment of every exercise.
    pub id: Option<String>,
    pub title: String,
    /// In the order of the course, each with its points.
    pub exercises: Vec<(LessonStep, f64)>,
    /// Whether practice on other data may end with the worked solution.
    pub shows_solutions: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: String,
    title: Option<String>,
    #[serde(default)]
    solutions: bool,
    exercises: BTreeMap<toml::Spanned<String>, f64>,
}

/// An assignment as one student has it.
#[derive(Clone, Debug)]
pub struct Homework {
    pub assignment: Assignment,
    pub student: String,
}

impl Assignment {
    pub fn whole_course(course: &Course) -> Self {
        let exercises = course.exercises().into_iter().map(|place| (place, 1.0)).collect();
        Self { id: None, title: "The course".to_owned(), exercises, shows_solutions: true }
    }

    pub fn open(path: &Path, course: &Course) -> Result<Self> {
        let source = CourseFile::open(path.to_owned())?;
        Self::parse(&source.text, course).map_err(|error| source.fault(Span::default(), &error))
    }

    fn parse(text: &str, course: &Course) -> Result<Self> {
        let Written { id, title, solutions, exercises } = from_toml(text, 0)?;
        let mut places = course.exercises();
        let is_among =
            |places: &[LessonStep], id: &str| places.iter().any(|place| place.question_id() == id);
        // An instructor's own exercises may be mixed with the built-in ones.
        if !exercises.keys().all(|name| is_among(&places, name.as_ref())) {
            let mut built_in = Course::built_in()?.exercises();
            built_in.retain(|place| !is_among(&places, place.question_id()));
            places.splice(..0, built_in);
        }
        for (name, points) in &exercises {
            let span = Span::new(name.span().start, name.span().end);
            if !is_among(&places, name.as_ref()) {
                course.exercise(name.as_ref()).map_err(|error| error.at(span))?;
            }
            if !(0.0..=1e6).contains(points) {
                return Err(Error::file("points must be from 0 to a million").at(span));
            }
        }
        let chosen =
            |place: LessonStep| Some((place.clone(), *exercises.get(place.question_id())?));
        let exercises: Vec<_> = places.into_iter().filter_map(chosen).collect();
        if exercises.is_empty() {
            return Err(Error::file("the assignment has no exercises")
                .help("list them under [exercises], as id = points"));
        }
        Ok(Self {
            title: title.unwrap_or_else(|| id.clone()),
            id: Some(id),
            exercises,
            shows_solutions: solutions,
        })
    }

    pub fn points(&self) -> f64 {
        self.exercises.iter().map(|(_, points)| points).sum()
    }
}

/// An id is the same in any case, and with spaces around it.
pub fn student_key(student: &str) -> String {
    student.trim().to_lowercase()
}

impl Homework {
    /// Where the answer to an exercise is kept.
    pub fn key(&self, place: &LessonStep) -> String {
        let assignment = self.assignment.id.as_deref().unwrap_or_default();
        format!("{assignment}/{}/{}", student_key(&self.student), place.question_id())
    }

    /// An exercise on this student's own data.
    pub fn prepare(
        &self,
        place: &LessonStep,
        language: Language,
        budget: &Budget,
    ) -> Result<StepScene> {
        let digest = Md5::digest(self.key(place));
        // The top bit keeps it apart from the small seeds that practice uses.
        let seed =
            digest.iter().take(8).fold(0, |seed, byte| seed << 8 | u64::from(*byte)) | 1 << 63;
        place.prepare_afresh(Variant { language, seed }, "", budget)
    }
}
