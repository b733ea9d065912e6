//! A student's go at one question: what they have entered so far, and what has been said about it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::course::marking::{
    AnswerKey, Driving, Given, PreparedQuestion, RouteQuestion, Trial, Verdict,
};
use crate::script::Language;
use crate::tui::drawing::canvas::Target;
use crate::tui::editor::Editor;
use crate::tui::keys::{self, Action, Binding, KeyPress};
use crate::tui::runtime::jobs::Ticket;
use crate::tui::screens::picked;

const LONGEST_FIELD: usize = 40;

/// The state of one question on the screen.
pub struct Attempt {
    pub input: AnswerInput,
    pub language: Language,
    /// Whether keys are text.
    pub is_typing: bool,
    /// Whether the editor has had no key yet, and holds only the starter.
    pub is_untouched: bool,
    pub hints: usize,
    pub feedback: Feedback,
    /// Whether the answer is out: it was given, or skipped.
    pub is_settled: bool,
    /// The last run of what is in the editor or on the dials.
    pub trial: Option<Trial>,
    /// The run that is on its way, and whether its verdict was asked for.
    pub pending: Option<(Ticket, bool)>,
}

/// What the student has entered, in the form that the question takes.
pub enum AnswerInput {
    Option(usize),
    Field(String),
    /// A partition for each key so far.
    Routes(String),
    /// A digit for each move so far.
    Moves(Vec<u32>),
    Dials {
        selected: usize,
        values: Vec<String>,
    },
    Editor(Box<Editor>),
}

/// What has been said about the last answer.
#[derive(Default)]
pub enum Feedback {
    #[default]
    None,
    /// Neither right nor wrong: an answer that could not be read, or one that was kept for handing
    /// in.
    Note(String),
    Verdict(Verdict),
}

impl Attempt {
    /// `draft` is what the student had entered when they were last here.
    pub fn new(question: &PreparedQuestion, language: Language, draft: Option<&str>) -> Self {
        let typed = draft.map_or_else(|| question.key.starter(language), str::to_owned);
        let input = match &question.key {
            AnswerKey::Choose(choosing) => AnswerInput::Option(
                typed.parse().unwrap_or(1usize).clamp(1, choosing.options.len()) - 1,
            ),
            AnswerKey::Type(_) => AnswerInput::Field(typed),
            AnswerKey::Route(_) => AnswerInput::Routes(typed),
            AnswerKey::Drive(_) => AnswerInput::Moves(Vec::new()),
            AnswerKey::Tune(tuning) => AnswerInput::Dials {
                selected: 0,
                values: tuning.read(&typed).or_else(|_| tuning.read("")).unwrap_or_default(),
            },
            AnswerKey::Code(_) => AnswerInput::Editor(Box::new(Editor::at_end(&typed, language))),
        };
        let is_typing = matches!(input, AnswerInput::Field(_) | AnswerInput::Editor(_));
        let is_untouched = matches!(input, AnswerInput::Editor(_))
            && draft.is_none_or(|draft| draft == question.key.starter(language));
        Self {
            is_untouched,
            input,
            language,
            is_typing,
            hints: 0,
            feedback: Feedback::None,
            is_settled: false,
            trial: None,
            pending: None,
        }
    }

    pub fn given(&self, answer_key: &AnswerKey) -> Given {
        let typed = match (&self.input, answer_key) {
            (AnswerInput::Option(index), _) => (index + 1).to_string(),
            (AnswerInput::Field(typed) | AnswerInput::Routes(typed), _) => typed.clone(),
            (AnswerInput::Moves(moves), _) => {
                moves.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")
            }
            (AnswerInput::Dials { values, .. }, AnswerKey::Tune(tuning)) => tuning.write(values),
            (AnswerInput::Dials { .. }, _) => String::new(),
            (AnswerInput::Editor(editor), _) => editor.text().to_owned(),
        };
        Given { typed, language: self.language }
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        if let Feedback::Verdict(verdict) = &self.feedback { Some(verdict) } else { None }
    }

    /// The keys for entering an answer.
    pub fn bindings(&self) -> Vec<Binding> {
        let answer = keys::CHOOSE.saying("answer", "Give this answer");
        let scroll = [keys::UP.saying("", "Scroll"), keys::DOWN];
        match (&self.input, self.is_typing) {
            (AnswerInput::Option(_), _) => vec![keys::UP, keys::DOWN, answer],
            (AnswerInput::Field(_), true) => [&[answer][..], &scroll].concat(),
            (AnswerInput::Field(_), false) => {
                [&[answer.saying("type", "Type an answer")][..], &scroll].concat()
            }
            (AnswerInput::Routes(_), _) => vec![keys::SEND, answer],
            (AnswerInput::Moves(_), _) => vec![keys::MOVE],
            (AnswerInput::Dials { .. }, _) => {
                vec![keys::UP, keys::DOWN, keys::TURN_DOWN, keys::TURN_UP, answer]
            }
            (AnswerInput::Editor(_), true) if self.is_untouched => {
                vec![
                    keys::CHOOSE.saying("edit", "Give the arrow keys to the editor"),
                    keys::CHECK,
                    keys::EDITING.unlisted(),
                ]
            }
            (AnswerInput::Editor(_), true) => vec![keys::CHECK, keys::EDITING.unlisted()],
            (AnswerInput::Editor(_), false) => {
                [&[answer.saying("edit", "Edit the code"), keys::CHECK][..], &scroll].concat()
            }
        }
    }

    /// Whether the arrows are free to move on. While something is being typed, they edit.
    pub fn frees_arrows(&self) -> bool {
        !self.is_typing
            || self.is_untouched
            || matches!(&self.input, AnswerInput::Field(typed) if typed.is_empty())
    }

    /// Changes what is entered. Gives whether the action asks for it to be marked.
    pub fn enter(&mut self, action: &Action, answer_key: &AnswerKey) -> bool {
        let edits = matches!(
            action,
            Action::Choose | Action::Edit(_) | Action::Paste(_) | Action::Click(..)
        );
        self.is_untouched &= !edits;
        match (&mut self.input, answer_key, action) {
            (AnswerInput::Moves(moves), AnswerKey::Drive(driving), _) => {
                return drive(moves, driving, action);
            }
            (_, _, Action::Check) => return true,
            (AnswerInput::Editor(_), _, Action::Choose) => self.is_typing = true,
            (AnswerInput::Field(_), _, Action::Choose) if !self.is_typing => {
                self.is_typing = true;
            }
            (_, _, Action::Choose) => return true,
            (AnswerInput::Option(selected), AnswerKey::Choose(choosing), _) => {
                let before = *selected;
                *selected = match typed_letter(action).and_then(|letter| letter.to_digit(10)) {
                    Some(digit @ 1..) => (digit as usize).min(choosing.options.len()) - 1,
                    _ => picked(before, action, choosing.options.len()),
                };
                return matches!(action, Action::Click(Target::Entry(_), _)) && before == *selected;
            }
            (AnswerInput::Field(typed), _, _) => {
                self.is_typing |=
                    typed_letter(action).is_some_and(|letter| letter.is_ascii_digit());
                if self.is_typing {
                    type_into(typed, action);
                }
            }
            (AnswerInput::Routes(typed), AnswerKey::Route(routing), _) => {
                route(typed, routing, action);
            }
            (AnswerInput::Dials { selected, values }, AnswerKey::Tune(tuning), _) => {
                *selected = picked(*selected, action, values.len());
                let is_clicked = matches!(action, Action::Click(Target::Entry(_), _));
                let by = if let Action::Turn(by) = action { *by } else { i8::from(is_clicked) };
                let all = &tuning.dials[*selected].values;
                let place = all.iter().position(|value| value.0 == values[*selected]).unwrap_or(0);
                values[*selected].clone_from(
                    &all[(place + all.len()).saturating_add_signed(by.into()) % all.len()].0,
                );
            }
            (AnswerInput::Editor(_), _, Action::Click(Target::Line(..), _) | Action::Paste(_)) => {
                self.is_typing = true;
            }
            (
                AnswerInput::Editor(_)
                | AnswerInput::Option(_)
                | AnswerInput::Routes(_)
                | AnswerInput::Moves(_)
                | AnswerInput::Dials { .. },
                ..,
            ) => {}
        }
        false
    }
}

fn typed_letter(action: &Action) -> Option<char> {
    match action {
        Action::Edit(KeyEvent { code: KeyCode::Char(letter), modifiers, .. })
            if ![KeyModifiers::CONTROL, KeyModifiers::ALT].contains(modifiers) =>
        {
            Some(*letter)
        }
        _ => None,
    }
}

fn type_into(typed: &mut String, action: &Action) {
    match action {
        Action::Edit(key) if key.code == KeyCode::Backspace => {
            typed.pop();
        }
        Action::Paste(text) => typed
            .extend(text.trim().chars().filter(|letter| !letter.is_control()).take(LONGEST_FIELD)),
        _ => typed.extend(typed_letter(action)),
    }
    typed.truncate(typed.floor_char_boundary(LONGEST_FIELD));
}

/// Gives whether a move was made. After the last move, the next one starts again from the first.
fn drive(moves: &mut Vec<u32>, driving: &Driving, action: &Action) -> bool {
    let digit = match action {
        Action::Click(Target::Entry(entry), _) => Some(*entry as u32 + 1),
        _ => typed_letter(action).and_then(|letter| letter.to_digit(10)),
    };
    let Some(digit) = digit.filter(|digit| driving.allows(*digit)) else { return false };
    if moves.len() == driving.moves.len() {
        moves.clear();
        return false;
    }
    moves.push(digit);
    true
}

/// With ten partitions or fewer, one digit sends a key. With more, a space ends each number.
fn route(typed: &mut String, routing: &RouteQuestion, action: &Action) {
    let is_full = RouteQuestion::read(typed).len() >= routing.keys.len() && typed.ends_with(' ');
    let sends = matches!(action, Action::Click(Target::Lane(_), _))
        || typed_letter(action).is_some_and(|letter| letter.is_ascii_digit());
    // Once every key has been sent, the next one starts again from the first.
    if is_full && sends {
        typed.clear();
    }
    match (action, typed_letter(action)) {
        (Action::Edit(key), _) if key.code == KeyCode::Backspace => {
            typed.truncate(typed.trim_end().rfind(' ').map_or(0, |space| space + 1));
        }
        _ if is_full && !sends => {}
        (Action::Click(Target::Lane(lane), _), _) if *lane < routing.partitions => {
            *typed += &format!("{lane} ");
        }
        (_, Some(digit @ '0'..='9')) if routing.partitions <= 10 => typed.extend([digit, ' ']),
        (_, Some('0'..='9' | ' ')) | (Action::Paste(_), _) => type_into(typed, action),
        _ => {}
    }
}

/// The keys that leave a question: on to its answer, back, and out.
pub fn ways_out(attempt: &Attempt, next: Binding) -> Vec<Binding> {
    let takes_space = attempt.is_typing || matches!(attempt.input, AnswerInput::Routes(_));
    let next = if takes_space {
        next.on(&[KeyPress::Plain(KeyCode::Right), KeyPress::Plain(KeyCode::PageDown)], "→")
    } else {
        next
    };
    let close = if attempt.is_typing && matches!(attempt.input, AnswerInput::Editor(_)) {
        keys::CLOSE.saying("leave editor", "Leave the editor, so that letters are keys again")
    } else if attempt.is_typing {
        keys::CLOSE.saying("stop typing", "Stop typing")
    } else {
        keys::CLOSE
    };
    [next, keys::BACK].into_iter().filter(|_| attempt.frees_arrows()).chain([close]).collect()
}
