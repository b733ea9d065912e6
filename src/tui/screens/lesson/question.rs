//! A question as lines of text: asked, answered wrongly, or settled.

use super::attempt::{AnswerInput, Attempt, Feedback};
use crate::course::Prose;
use crate::course::marking::{AnswerKey, Driving, Gauge, PreparedQuestion, RouteQuestion, Verdict};
use crate::script::Language;
use crate::tui::drawing::canvas::{Piece, width, wrap};
use crate::tui::drawing::theme::Theme;
use crate::tui::watching::view::Narration;

type Lines = Vec<Vec<Piece>>;

/// With more moves than this, they are not counted off as dots.
const MOST_DOTS: usize = 20;

/// Adds a question to the narration.
pub(super) fn add(
    narration: &mut Narration,
    theme: Theme,
    question: &PreparedQuestion,
    attempt: &Attempt,
    room: u16,
) {
    let lines = &mut narration.lines;
    // Once the answer is out, a long task would only crowd it.
    if !attempt.is_settled
        || !matches!(question.key, AnswerKey::Code(_) | AnswerKey::Tune(_) | AnswerKey::Drive(_))
    {
        lines.extend(theme.lines(&[], &question.ask, theme.strong(), room));
    }
    if attempt.is_settled {
        return lines.extend(settled(theme, question, attempt.verdict(), room));
    }
    let entries = input(theme, &question.key, attempt, room);
    let is_menu = matches!(attempt.input, AnswerInput::Option(_) | AnswerInput::Dials { .. });
    let clickable = match &question.key {
        AnswerKey::Drive(driving) => Some(driving.options.len()),
        _ => is_menu.then_some(entries.len()),
    };
    narration.entries = clickable.map(|count| (lines.len(), count));
    lines.extend(entries);
    if let (AnswerInput::Dials { .. }, Some(trial)) = (&attempt.input, &attempt.trial) {
        match trial.scene.as_ref().ok().and_then(|scene| scene.trace.failure.as_ref()) {
            Some(_) if attempt.verdict().is_some() => {}
            Some(failure) => lines.extend(wrap(
                &[(format!("✗ The job fails. {}", failure.message), theme.bad())],
                room,
            )),
            None => lines.extend(trial.gauges.iter().map(|each| gauge(theme, each))),
        }
    }
    lines.extend(match (&attempt.feedback, question.hints.get(attempt.hints.wrapping_sub(1))) {
        (Feedback::Note(note), _) => theme.lines(&[], &Prose::plain(note), theme.lit(), room),
        (Feedback::Verdict(verdict), _) => reply(theme, &question.key, verdict, false, room),
        (_, Some(hint)) => {
            let lead = format!("Hint {} of {}: ", attempt.hints, question.hints.len());
            theme.lines(&[(lead, theme.lit())], hint, theme.text(), room)
        }
        _ => Vec::new(),
    });
}

/// A question for a whole room: held, with nothing chosen, or revealed.
pub fn add_for_room(
    narration: &mut Narration,
    theme: Theme,
    question: &PreparedQuestion,
    is_revealed: bool,
    room: u16,
) {
    let mut attempt = Attempt::new(question, Language::default(), None);
    attempt.is_settled = is_revealed;
    attempt.is_typing = false;
    match &mut attempt.input {
        AnswerInput::Option(selected) | AnswerInput::Dials { selected, .. } => {
            *selected = usize::MAX;
        }
        _ => {}
    }
    add(narration, theme, question, &attempt, room);
    narration.entries = None;
    if matches!(attempt.input, AnswerInput::Field(_)) && !is_revealed {
        narration.lines.pop();
    }
}

fn input(theme: Theme, answer_key: &AnswerKey, attempt: &Attempt, room: u16) -> Lines {
    let pointer =
        |is_chosen: bool| if is_chosen { ("▶", theme.strong()) } else { (" ", theme.text()) };
    match (answer_key, &attempt.input) {
        (AnswerKey::Choose(choosing), AnswerInput::Option(selected)) => {
            let option = |(index, text): (usize, &Prose)| {
                let (mark, style) = pointer(index == *selected);
                let text = text
                    .paragraphs()
                    .next()
                    .map_or_default(|paragraph| theme.pieces(paragraph, style));
                [vec![(format!("{mark} {}  ", index + 1), theme.lit())], text].concat()
            };
            choosing.options.iter().map(|option| &option.text).enumerate().map(option).collect()
        }
        (AnswerKey::Route(routing), AnswerInput::Routes(typed)) => {
            let sent = RouteQuestion::read(typed);
            let line = |index: usize| {
                let (mark, style) = pointer(index == sent.len());
                let goes =
                    sent.get(index).map_or("?".to_owned(), |partition| format!("p{partition}"));
                vec![
                    (format!("{mark} "), theme.lit()),
                    (routing.working(index), style),
                    (format!("  → {goes}"), theme.lit()),
                ]
            };
            (0..routing.keys.len()).map(line).collect()
        }
        (AnswerKey::Drive(driving), AnswerInput::Moves(moves)) => {
            move_lines(theme, driving, moves.len())
        }
        (AnswerKey::Tune(tuning), AnswerInput::Dials { selected, values }) => {
            let widest = tuning
                .dials
                .iter()
                .map(|dial| width(&dial.setting))
                .max()
                .unwrap_or(0)
                .min(room.saturating_sub(14));
            let line = |(index, value): (usize, &String)| {
                let (mark, style) = pointer(index == *selected);
                vec![
                    (format!("{mark} "), theme.lit()),
                    (format!("{:<1$}  ", tuning.dials[index].setting, usize::from(widest)), style),
                    ("[ ".to_owned(), theme.faint()),
                    (value.clone(), theme.lit()),
                    (" ]".to_owned(), theme.faint()),
                ]
            };
            values.iter().enumerate().map(line).collect()
        }
        (_, AnswerInput::Field(typed)) => {
            let cursor = if attempt.is_typing { theme.lit().reversed() } else { theme.text() };
            vec![vec![
                ("Your answer: ".to_owned(), theme.soft()),
                (typed.clone(), theme.strong()),
                (" ".to_owned(), cursor),
            ]]
        }
        // The editor has a pane of its own. The others never meet another kind's key.
        (
            _,
            AnswerInput::Editor(_)
            | AnswerInput::Option(_)
            | AnswerInput::Routes(_)
            | AnswerInput::Moves(_)
            | AnswerInput::Dials { .. },
        ) => Vec::new(),
    }
}

/// What each digit does, and how far the student has come.
fn move_lines(theme: Theme, driving: &Driving, made: usize) -> Lines {
    let option = |(digit, words): (usize, &String)| {
        vec![(format!("  {digit}  "), theme.lit()), (words.clone(), theme.text())]
    };
    let mut lines: Lines = (1..).zip(&driving.options).map(option).collect();
    if lines.is_empty() {
        lines.push(vec![(
            "Type the number of rows that the lookup gives.".to_owned(),
            theme.text(),
        )]);
    }
    let all = driving.moves.len();
    lines[0].extend(
        [
            ("     ".to_owned(), theme.text()),
            ("●".repeat(made), theme.good()),
            ("○".repeat(all - made), theme.faint()),
        ]
        .into_iter()
        .filter(|_| all <= MOST_DOTS),
    );
    lines
}

/// A bar on which the limit is halfway, so that both under and over can be seen.
fn gauge(theme: Theme, gauge: &Gauge) -> Vec<Piece> {
    const HALF: usize = 8;
    let (mark, style) = if gauge.is_met { ("✓", theme.good()) } else { ("✗", theme.bad()) };
    let bar = gauge.share.map_or(String::new(), |share| {
        let cells = ((share * HALF as f64).ceil() as usize).min(2 * HALF);
        format!(
            "{:·<HALF$}│{:·<HALF$} ",
            "▇".repeat(cells.min(HALF)),
            "▇".repeat(cells.saturating_sub(HALF))
        )
    });
    vec![
        (format!("{mark} "), style),
        (format!("{:<20} ", gauge.name), theme.text()),
        (bar, style),
        (gauge.value.clone(), theme.strong()),
        (format!("  needs {}", gauge.wanted), theme.soft()),
    ]
}

fn reply(
    theme: Theme,
    answer_key: &AnswerKey,
    verdict: &Verdict,
    is_settled: bool,
    room: u16,
) -> Lines {
    let given = verdict.given.trim_end_matches('.');
    let words = match answer_key {
        AnswerKey::Type(_) if verdict.reply.is_empty() && !is_settled => {
            format!("✗ You answered {given}. Try again, or ask for a hint.")
        }
        AnswerKey::Type(_) => format!("✗ You answered {given}. "),
        AnswerKey::Choose(_) => format!("✗ You chose \"{given}\". "),
        _ => "✗ ".to_owned(),
    };
    theme.lines(&[(words, theme.bad())], &verdict.reply, theme.text(), room)
}

fn settled(
    theme: Theme,
    question: &PreparedQuestion,
    verdict: Option<&Verdict>,
    room: u16,
) -> Lines {
    let is_right = verdict.is_some_and(|verdict| verdict.right);
    let lead = match (&question.key, is_right) {
        (AnswerKey::Code(_), true) => "✓ Right, on these rows and on other data. ".to_owned(),
        (AnswerKey::Drive(_), true) => "✓ You made every move. ".to_owned(),
        (AnswerKey::Drive(_), false) => "Press → to watch each move. ".to_owned(),
        (AnswerKey::Tune(_), true) => "✓ That meets the budget. ".to_owned(),
        (AnswerKey::Code(_), false) => "Worked solution: ".to_owned(),
        (AnswerKey::Tune(_), false) => {
            format!("One way: {}. ", question.answer().replace(' ', ", "))
        }
        (_, true) => format!("✓ Right: {}. ", question.answer().trim_end_matches('.')),
        (_, false) => format!("Answer: {}. ", question.answer().trim_end_matches('.')),
    };
    let missed = verdict
        .filter(|_| !is_right && matches!(question.key, AnswerKey::Choose(_) | AnswerKey::Type(_)));
    let mut lines: Lines = missed
        .into_iter()
        .flat_map(|verdict| reply(theme, &question.key, verdict, true, room))
        .collect();
    let style = if is_right { theme.good() } else { theme.lit() };
    lines.extend(theme.lines(&[(lead, style.bold())], &question.because, theme.text(), room));
    lines
}
