//! A question as it is written. `marking` works out its answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The `kind` of a question. The answer to `Predict`, `Count` and `Concept` is chosen if there are
/// options, and otherwise typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum QuestionKind {
    Predict,
    Count,
    Route,
    Drive,
    Tune,
    Code,
    Concept,
    /// Code that must also make a slow job faster.
    Challenge,
}

impl QuestionKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Predict => "predict",
            Self::Count => "count",
            Self::Route => "route",
            Self::Drive => "drive",
            Self::Tune => "tune",
            Self::Code => "code",
            Self::Concept => "concept",
            Self::Challenge => "challenge",
        }
    }

    /// Whether the answer comes from the run, so that it can be played and asked on fresh data.
    pub fn depends_on_the_run(self) -> bool {
        match self {
            Self::Concept => false,
            Self::Predict
            | Self::Count
            | Self::Route
            | Self::Drive
            | Self::Tune
            | Self::Code
            | Self::Challenge => true,
        }
    }

    pub fn takes_code(self) -> bool {
        matches!(self, Self::Code | Self::Challenge)
    }
}

/// A `prediction` or an `exercise` block.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub id: String,
    pub kind: QuestionKind,
    pub(crate) ask: String,
    /// The figure that is the answer. A concept question has none: one of its options is marked
    /// right.
    pub(crate) answer: Option<String>,
    #[serde(default)]
    pub(crate) options: Vec<WrittenOption>,
    /// Replies to typed answers that show a known misconception.
    #[serde(default)]
    pub(crate) wrong: Vec<Misconception>,
    /// For a route question, the keys to route.
    #[serde(default)]
    pub(crate) keys: Vec<String>,
    /// For a tune question, the settings that may be changed.
    #[serde(default)]
    pub(crate) dials: Vec<Dial>,
    /// What the run of a tune or a code question must achieve.
    #[serde(default)]
    pub(crate) needs: Vec<Need>,
    /// For a code or a tune question, the settings that an answer starts with.
    #[serde(default)]
    pub(crate) settings: BTreeMap<String, Scalar>,
    /// For a code question, whether the order of the rows counts.
    #[serde(default)]
    pub(crate) ordered: bool,
    /// For a code question's unseen data, each `table.column` whose values never repeat, may
    /// repeat, or may be NULL.
    #[serde(default)]
    pub(crate) unique: Vec<String>,
    #[serde(default)]
    pub(crate) repeats: Vec<String>,
    #[serde(default)]
    pub(crate) nulls: Vec<String>,
    /// For a challenge, the id of the lesson that teaches its fix.
    pub lesson: Option<String>,
    #[serde(default)]
    pub(crate) hints: Vec<String>,
    /// The reasoning, shown once the question is answered.
    pub(crate) because: String,
    /// Whether it was written as an `exercise`, rather than as a `prediction` within the story.
    #[serde(skip)]
    pub is_exercise: bool,
}

/// A value that may be written with or without quotes.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "toml::Value")]
pub struct Scalar(pub String);

impl From<toml::Value> for Scalar {
    fn from(value: toml::Value) -> Self {
        Self(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }
}

/// One option of a question, as it is written.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenOption {
    pub text: String,
    /// The value of the answer's figure for which this option is the right one.
    pub value: Option<Scalar>,
    #[serde(default)]
    pub right: bool,
    #[serde(default)]
    pub reply: String,
}

/// A wrong number that students often give, with the reply to it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Misconception {
    /// The figure that someone with this idea would give.
    pub gives: Scalar,
    pub reply: String,
}

/// A setting that the student may change, and its values.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dial {
    pub setting: String,
    /// It starts on the first.
    pub values: Vec<Scalar>,
    pub(crate) solution: Option<Scalar>,
}

/// A limit on one figure of the student's run.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Need {
    pub figure: String,
    pub at_most: Option<Scalar>,
    pub is: Option<Scalar>,
    /// What to say to a run that misses it.
    #[serde(default)]
    pub reply: String,
}
