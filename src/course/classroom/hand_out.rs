//! A course as students get it: without the solutions of its code exercises.

use std::ops::Range;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::course::format::lesson::CourseFile;
use crate::course::{Course, Lesson, LessonStep, QuestionKind, Variant};
use crate::error::{Error, Result};
use crate::limits::Budget;

/// The text of a code exercise's block, with nothing in `because`.
fn without_reasoning(exercise: &str) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Written {
        kind: QuestionKind,
        because: toml::Spanned<String>,
    }
    let written: Written = toml::from_str(exercise).ok()?;
    let mut text = exercise.to_owned();
    text.replace_range(written.because.span(), "\"\"");
    written.kind.takes_code().then_some(text)
}

fn without_solutions(lesson: &str) -> String {
    let mut changes: Vec<(Range<usize>, String)> = Vec::new();
    let mut is_in_exercise = false;
    for (event, range) in Parser::new(lesson).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(kind))) => {
                let kind = kind.trim().to_lowercase();
                is_in_exercise = kind == "exercise";
                // Speaker notes often give the answer away too.
                if kind.ends_with(" solution") || kind == "notes" {
                    changes.push((range, String::new()));
                }
            }
            Event::Text(text) if is_in_exercise => {
                changes.extend(without_reasoning(&text).map(|text| (range, text)));
            }
            Event::End(_) => is_in_exercise = false,
            _ => {}
        }
    }
    let mut text = lesson.to_owned();
    for (range, replacement) in changes.into_iter().rev() {
        text.replace_range(range, &replacement);
    }
    text
}

/// What a hand-out is made of.
#[derive(Default)]
pub struct HandOut {
    /// Each lesson's path, and its text for students.
    pub lessons: Vec<(PathBuf, String)>,
    /// The tables, plans, logs and glossary, which are copied as they are.
    pub files: Vec<PathBuf>,
}

impl HandOut {
    fn add_files_of(&mut self, lesson: &Lesson) -> Result<()> {
        for file in lesson.named_files().into_iter().filter(|file| file.exists()) {
            lesson.check_inside(&file)?;
            self.files.push(file);
        }
        Ok(())
    }
}

impl Course {
    pub fn hand_out(&self) -> Result<HandOut> {
        let mut hand_out = HandOut::default();
        hand_out.files.extend(self.glossary.iter().map(|glossary| glossary.path.clone()));
        // A challenge is not marked, and its stars come from its solution.
        for challenge in self.challenges.iter().chain(&self.cheat_sheet) {
            hand_out.files.push(challenge.source.path.clone());
            hand_out.add_files_of(challenge)?;
        }
        for lesson in &self.lessons {
            let path = lesson.source.path.clone();
            let text = without_solutions(&lesson.source.text);
            let source = CourseFile { path: path.clone(), is_built_in: false, text: text.clone() };
            let bare = std::sync::Arc::new(Lesson::parse(source)?);
            for (place, full) in LessonStep::with_extra_practice(&bare)
                .iter()
                .zip(LessonStep::with_extra_practice(lesson))
            {
                full.prepare(Variant::default(), &Budget::default())?;
                if place.prepare(Variant::default(), &Budget::default()).is_err() {
                    let error = Error::file(
                        "this step quotes a figure of its solution, so it cannot do without it",
                    );
                    return Err(lesson
                        .fault(full.index, &error.help("take the {{figure}} out of its text")));
                }
            }
            hand_out.add_files_of(lesson)?;
            hand_out.lessons.push((path, text));
        }
        Ok(hand_out)
    }
}
