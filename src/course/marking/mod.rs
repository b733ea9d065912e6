//! A question with its answer worked out, and the marking of answers. Each kind of answer has a file.

mod answer;
mod challenge;
mod choice;
mod code;
mod drive;
mod mistakes;
mod needs;
mod route;
mod rows;
mod tune;
mod typed;
mod unseen;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::challenge::Stars;
pub use self::choice::Choosing;
pub use self::code::Coding;
pub(super) use self::code::UnseenCases;
pub use self::drive::Driving;
pub use self::needs::Gauge;
pub use self::route::RouteQuestion;
pub use self::rows::Difference;
pub use self::tune::Tuning;
pub use self::typed::Typing;
use crate::course::running::reading::Reading;
use crate::course::{Prose, Question, QuestionKind, Scene};
use crate::error::{Error, Result};
use crate::experiment::RaceResult;
use crate::limits::Budget;
use crate::script::Language;

/// A question with its figures filled in, and its answer worked out.
pub struct PreparedQuestion {
    pub id: String,
    pub kind: QuestionKind,
    pub is_exercise: bool,
    pub ask: Prose,
    pub hints: Vec<Prose>,
    pub because: Prose,
    pub key: AnswerKey,
}

/// What a student does to answer, with all that is needed to mark it.
#[derive(Clone)]
pub enum AnswerKey {
    Choose(Choosing),
    Type(Typing),
    Route(RouteQuestion),
    Drive(Driving),
    Tune(Tuning),
    Code(Box<Coding>),
}

/// What a student gave. Every kind of answer is text, so that it can be stored, piped and handed
/// in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Given {
    pub typed: String,
    /// The language of the code, or that the question was shown in.
    #[serde(default)]
    pub language: Language,
}

/// How an answer was marked.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub right: bool,
    /// Whether joinlab cannot tell. Such an answer is not wrong.
    pub needs_a_person: bool,
    /// The answer as it was understood.
    pub given: String,
    /// For a wrong answer, what probably led to it.
    pub reply: Prose,
    pub difference: Option<Difference>,
    /// What an answer to a challenge earns.
    pub stars: Stars,
}

/// An answer that was run, with how it was marked.
pub struct Trial {
    pub scene: Result<Arc<Scene>>,
    pub gauges: Vec<Gauge>,
    pub verdict: Verdict,
    /// In a challenge, the old job against this one, if this one gives the right rows.
    pub race: Option<Arc<RaceResult>>,
}

impl Verdict {
    /// In plain words, with any rows that differ. `echoes` adds the answer as it was understood.
    pub fn describe(&self, echoes: bool) -> String {
        let given =
            if echoes { format!(": {}", self.given.trim_end_matches('.')) } else { String::new() };
        if self.right {
            return match self.stars {
                Stars::NONE => format!("Right{given}."),
                stars => format!("{}. {}", stars.in_words(), self.reply),
            };
        }
        if self.needs_a_person {
            return format!("Mark by hand. {}", self.reply);
        }
        let rows = self.difference.iter().flat_map(|difference| difference.lines().take(20));
        rows.fold(format!("Wrong{given}. {}", self.reply).trim_end().to_owned(), |text, row| {
            format!("{text}\n  {row}")
        })
    }
}

impl Question {
    pub(super) fn solution_varies(&self) -> bool {
        self.answer.is_some() || matches!(self.kind, QuestionKind::Route | QuestionKind::Drive)
    }

    fn lacks(&self, what: &str) -> Error {
        Error::file(format!("the {} question `{}` needs {what}", self.kind.name(), self.id))
    }
}

impl PreparedQuestion {
    pub(super) fn new(
        question: &Question,
        reading: &Reading,
        coding: Option<Coding>,
        budget: &Budget,
    ) -> Result<Self> {
        let key = match (coding, question.kind) {
            (Some(coding), _) => Ok(AnswerKey::Code(Box::new(coding))),
            (_, QuestionKind::Tune) => Tuning::new(question, reading, budget).map(AnswerKey::Tune),
            (_, QuestionKind::Route) => RouteQuestion::new(question, reading).map(AnswerKey::Route),
            (_, QuestionKind::Drive) => Driving::new(question, reading).map(AnswerKey::Drive),
            (_, QuestionKind::Predict | QuestionKind::Count | QuestionKind::Concept) => {
                if question.options.is_empty() {
                    Typing::new(question, reading).map(AnswerKey::Type)
                } else {
                    Choosing::new(question, reading).map(AnswerKey::Choose)
                }
            }
            (None, QuestionKind::Code | QuestionKind::Challenge) => {
                Err(question.lacks("a solution"))
            }
        };
        let key = key.map_err(|error| error.at(reading.find(&format!("\"{}\"", question.id))))?;
        let because = reading.prose(&question.because)?;
        Ok(Self {
            id: question.id.clone(),
            kind: question.kind,
            is_exercise: question.is_exercise,
            ask: reading.prose(&question.ask)?,
            hints: question.hints.iter().map(|hint| reading.prose(hint)).collect::<Result<_>>()?,
            because: if let AnswerKey::Route(routing) = &key {
                because.then(routing.worked())
            } else {
                because
            },
            key,
        })
    }

    /// A course can be handed out without the solutions of its code exercises.
    pub fn has_solution(&self) -> bool {
        !matches!(&self.key, AnswerKey::Code(coding) if !coding.has_solution())
    }

    /// The right answer, as it would be given.
    pub fn solution(&self) -> String {
        match &self.key {
            AnswerKey::Choose(choosing) => (choosing.right + 1).to_string(),
            AnswerKey::Type(typing) => typing.wanted.to_string(),
            AnswerKey::Route(routing) => routing.solution(),
            AnswerKey::Drive(driving) => driving.solution(),
            AnswerKey::Tune(tuning) => tuning.solution(),
            AnswerKey::Code(coding) if coding.has_solution() => coding.solved.code().to_owned(),
            AnswerKey::Code(_) => String::new(),
        }
    }

    /// The right answer, in words.
    pub fn answer(&self) -> String {
        match &self.key {
            AnswerKey::Choose(choosing) => choosing.options[choosing.right].text.to_string(),
            _ => self.solution(),
        }
    }
}

impl AnswerKey {
    /// The texts that the student picks from. A hand-in notices when they change.
    pub fn listed(&self) -> Vec<String> {
        match self {
            Self::Choose(choosing) => {
                choosing.options.iter().map(|option| option.text.to_string()).collect()
            }
            Self::Type(_) | Self::Route(_) | Self::Drive(_) | Self::Tune(_) | Self::Code(_) => {
                Vec::new()
            }
        }
    }

    /// What cannot be read is not wrong: the error says what is wanted.
    pub fn mark(&self, given: &Given, budget: &Budget) -> Result<Verdict, String> {
        match self {
            Self::Choose(choosing) => choosing.mark(&given.typed),
            Self::Type(typing) => typing.mark(&given.typed),
            Self::Route(routing) => routing.mark(&given.typed),
            Self::Drive(driving) => driving.mark(&given.typed),
            Self::Tune(tuning) => tuning.run(&given.typed, budget).map(|trial| trial.verdict),
            Self::Code(coding) => Ok(coding.run(given, budget).verdict),
        }
    }

    /// Runs an answer, if it is of a kind that runs.
    pub fn run(&self, given: &Given, budget: &Budget) -> Option<Trial> {
        match self {
            Self::Tune(tuning) => tuning.run(&given.typed, budget).ok(),
            Self::Code(coding) => Some(coding.run(given, budget)),
            _ => None,
        }
    }

    /// What the student starts from.
    pub fn starter(&self, language: Language) -> String {
        match self {
            Self::Tune(tuning) => tuning.starter(),
            Self::Code(coding) => coding.starter(language),
            _ => String::new(),
        }
    }
}
