//! A worksheet, or with answers a set of notes: each step's words, its code and its still.

use super::Handout;
use super::film::{Film, Setting};
use crate::course::marking::{AnswerKey, PreparedQuestion};
use crate::course::{self, Emphasis, Passage, Phrase, Prose, StepScene, StepView, Variant};
use crate::error::Result;
use crate::limits::Budget;
use crate::tui::{ColourDepth, Reveals, Theme, Words};
use crate::words::{harmless, one_line};

/// It does not show in a viewer, and lets a later export replace the file.
pub(super) const SIGNATURE: &str = "<!-- Written by joinlab export. -->";

fn text(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '#' | '|' | '~' => {
            format!("\\{letter}")
        }
        _ => letter.to_string(),
    };
    one_line(text).chars().map(escape).collect()
}

/// More backticks than `code` has in a row, and at least `least`.
fn fence(code: &str, least: usize) -> String {
    "`".repeat(
        code.split(|letter| letter != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least),
    )
}

fn block(kind: &str, code: &str) -> String {
    let code = harmless(code);
    format!("{0}{kind}\n{code}\n{0}", fence(&code, 3))
}

fn prose(prose: &Prose) -> String {
    let piece = |(words, emphasis): &(String, Emphasis)| match (emphasis, fence(words, 1)) {
        (Emphasis::None, _) => text(words),
        (Emphasis::Strong, _) => format!("**{}**", text(words)),
        (Emphasis::Code, ticks) if ticks.len() > 1 => {
            format!("{ticks} {} {ticks}", one_line(words))
        }
        (Emphasis::Code, _) => format!("`{}`", one_line(words)),
    };
    let phrase = |phrase: &Phrase| phrase.iter().map(piece).collect::<String>();
    let table_row = |cells: &Vec<Phrase>| {
        // A bar ends a cell even inside code.
        let cell = |cell| phrase(cell).replace("\\|", "|").replace('|', "\\|");
        format!("| {} |", cells.iter().map(cell).collect::<Vec<_>>().join(" | "))
    };
    let passage = |passage: &Passage| match passage {
        Passage::Paragraph(words) => phrase(words),
        Passage::Table(rows) => {
            let mut lines: Vec<_> = rows.iter().map(table_row).collect();
            lines.insert(1, format!("|{}", "---|".repeat(rows[0].len())));
            lines.join("\n")
        }
    };
    prose.0.iter().map(passage).collect::<Vec<_>>().join("\n\n")
}

fn language(step: &StepScene) -> String {
    format!("{:?}", step.scene.experiment.language).to_lowercase()
}

fn asked(step: &StepScene, question: &PreparedQuestion) -> [String; 2] {
    let list = |items: Vec<String>| items.join("\n");
    let given = match &question.key {
        AnswerKey::Choose(choosing) => list(
            choosing
                .options
                .iter()
                .zip(1..)
                .map(|(option, at)| format!("{at}. {}", prose(&option.text)))
                .collect(),
        ),
        AnswerKey::Type(_) => String::new(),
        AnswerKey::Route(routing) => list(
            (0..routing.keys.len())
                .map(|index| format!("- {}", text(&routing.working(index))))
                .collect(),
        ),
        AnswerKey::Drive(driving) => {
            list(driving.in_words().iter().map(|line| format!("- {}", text(line))).collect())
        }
        AnswerKey::Tune(tuning) => {
            list(tuning.dials.iter().map(|dial| format!("- {}", text(&dial.describe()))).collect())
        }
        AnswerKey::Code(_) => {
            block(&language(step), &question.key.starter(step.scene.experiment.language))
        }
    };
    [
        format!(
            "**{}:** {}",
            if question.is_exercise { "Exercise" } else { "Predict" },
            prose(&question.ask)
        ),
        given,
    ]
}

fn answered(step: &StepScene, question: &PreparedQuestion) -> String {
    match question.key {
        AnswerKey::Code(_) => {
            format!(
                "**Answer:** {}\n\n{}",
                prose(&question.because),
                block(&language(step), &question.answer())
            )
        }
        _ => format!(
            "**Answer:** {}. {}",
            text(question.answer().trim_end_matches('.')),
            prose(&question.because)
        ),
    }
}

pub(super) fn write(handout: &Handout) -> Result<String> {
    let reveals = if handout.has_answers { Reveals::All } else { Reveals::None };
    let setting = Setting {
        size: (100, 28),
        // Text has no colour, so rules separate the lanes.
        theme: Theme { depth: ColourDepth::None, ..handout.theme },
        words: Words::None,
        reveals,
        has_motion: false,
    };
    let steps = course::prepare(
        &handout.talk.steps,
        Variant { language: handout.language, seed: 0 },
        &Budget::default(),
    )?;
    let film = Film::record(handout, &setting)?;
    let mut parts = vec![format!("# {}", text(&handout.talk.title))];
    for (step, (cue, frame)) in steps.iter().zip(film.stills()) {
        let line = |line: &usize| {
            film.lines[*line]
                .iter()
                .map(|run| run.text.as_str())
                .collect::<String>()
                .trim_end()
                .to_owned()
        };
        // A box that only pads the screen is of no use on paper.
        let mut lines: Vec<_> = frame[1..].iter().map(line).collect();
        lines.dedup_by(|line, before| {
            line == before && line.chars().all(|letter| matches!(letter, '│' | '|' | ' '))
        });
        parts.extend([format!("## {}. {}", cue.step, text(step.title())), prose(&step.prose)]);
        parts.extend(
            (step.has_new_code() && !step.is_code_exercise())
                .then(|| block(&language(step), step.scene.code())),
        );
        parts.extend(step.question.iter().flat_map(|question| asked(step, question)));
        parts.extend(
            (step.view != StepView::Page).then(|| block("text", lines.join("\n").trim_end())),
        );
        parts.extend(
            step.question
                .iter()
                .filter(|_| handout.has_answers)
                .map(|question| answered(step, question)),
        );
    }
    parts.push(SIGNATURE.to_owned());
    parts.retain(|part| !part.is_empty());
    Ok(parts.join("\n\n") + "\n")
}
