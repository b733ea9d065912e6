//! Lint's check that a step fits the smallest window.

use ratatui::layout::Rect;

use super::attempt::{Attempt, Feedback};
use super::draw::telling;
use crate::course::marking::{AnswerKey, Given};
use crate::course::{StepScene, StepView};
use crate::error::{Error, Result};
use crate::limits::Budget;
use crate::tui::drawing::canvas::total_width;
use crate::tui::drawing::theme::Theme;
use crate::tui::panes::chrome;
use crate::tui::watching::view;

const MOST_LINES: usize = 11;

fn too_long(lines: usize) -> Error {
    Error::file(format!("this step takes {lines} lines at 80×24, and {MOST_LINES} fit"))
        .help("shorten it, or split it in two")
}

/// A page scrolls, so only a challenge can be too long.
fn check_parts(step: &StepScene, theme: Theme, room: u16) -> Result<()> {
    let Some(question) = &step.question else { return Ok(()) };
    let height = |prose| theme.lines(&[], prose, theme.text(), room).len();
    let tallest = [&step.prose, &question.ask].into_iter().chain(&question.hints).map(height).max();
    tallest.filter(|lines| *lines > MOST_LINES).map_or(Ok(()), |lines| Err(too_long(lines)))
}

/// Fails if, in any state of its question, a step's words would be cut or crowd out the lanes at 80×24.
pub fn check_fit(step: &StepScene) -> Result<()> {
    let theme = Theme::default();
    let room = view::narration_width(Rect::new(0, 0, chrome::SMALLEST.0, chrome::SMALLEST.1));
    // A page has no picture to make room for, and a challenge shows its words a part at a time.
    if step.view == StepView::Page && step.question.is_none() || step.old_job().is_some() {
        return check_parts(step, theme, room);
    }
    let mut attempts = vec![None];
    if let Some(question) = &step.question {
        let fresh = || Attempt::new(question, step.variant.language, None);
        let options = if let AnswerKey::Choose(choosing) = &question.key {
            choosing.options.len()
        } else {
            0
        };
        let answers = (1..=options)
            .map(|number| number.to_string())
            .chain([question.key.starter(step.variant.language)]);
        let mark = |typed| {
            question
                .key
                .mark(&Given { typed, language: step.variant.language }, &Budget::default())
                .ok()
        };
        let wrong = answers.filter_map(mark).filter(|verdict| !verdict.right);
        let states = wrong.flat_map(|verdict| {
            [false, true].map(|is_settled| Attempt {
                feedback: Feedback::Verdict(verdict.clone()),
                is_settled,
                ..fresh()
            })
        });
        let hinted = (0..=question.hints.len()).map(|hints| Attempt { hints, ..fresh() });
        attempts = states
            .chain(hinted)
            .chain([Attempt { is_settled: true, ..fresh() }])
            .map(Some)
            .collect();
    }
    for attempt in &attempts {
        let lines = telling(theme, step, attempt.as_ref(), room).lines;
        if lines.len() > MOST_LINES {
            return Err(too_long(lines.len()));
        }
        if let Some(line) = lines.iter().find(|line| total_width(line) > room) {
            let text: String = line.iter().map(|(text, _)| text.as_str()).collect();
            return Err(Error::file(format!(
                "`{}` is too long for one line at 80×24",
                text.trim_start_matches(['▶', ' '])
            )));
        }
    }
    Ok(())
}
