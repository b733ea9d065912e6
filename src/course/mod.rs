//! Lessons, their questions, and the marking of answers. Every figure and every answer key comes
//! from the engine.
//!
//! `format` reads a lesson, `running` runs its code, `marking` judges an answer, and `classroom`
//! does so for a whole class.

pub mod assets;
mod catalog;
pub mod classroom;
pub mod format;
pub mod interview;
pub mod lint;
pub mod marking;
pub mod progress;
mod running;

pub use catalog::{Course, Talk};
pub use classroom::assignment::{Assignment, Homework, student_key};
pub use classroom::hand_in::HandIn;
pub use format::lesson::{Lesson, Step, StepView};
pub use format::markdown::id_of;
pub use format::prose::{Emphasis, Passage, Phrase, Prose, plain_text};
pub use format::question::{Question, QuestionKind};
pub use running::prepare::{LessonStep, StepScene, prepare};
pub use running::scene::Scene;
pub use running::variant::Variant;
