//! The ladder of strategies: why each won or lost, and what would change that.

use ratatui::layout::Rect;

use crate::experiment::advice;
use crate::plan::physical::{JoinInput, Remedy, Strategy};
use crate::script::Language;
use crate::timeline::Frame;
use crate::tui::drawing::canvas::{Canvas, Piece, wrap};
use crate::tui::drawing::theme::Theme;

fn remedy_pieces(theme: Theme, remedy: Remedy, language: Language) -> Vec<Piece> {
    let words = |words: String| vec![(words, theme.soft())];
    match remedy {
        Remedy::AddEquality => words(" To get it, add an equality to the condition.".to_owned()),
        Remedy::ReplaceHint(hint) => {
            words(format!(" To get it, change the hint to {}.", hint.name()))
        }
        Remedy::BroadcastSmaller => {
            words(" To get it, put a broadcast hint on the smaller table.".to_owned())
        }
        Remedy::TooLarge(input) => words(format!(
            " A broadcast of {} may fail. The map (v) shows only advice that works.",
            input.size()
        )),
        Remedy::AddHint(hint, JoinInput { table: Some(table), .. }) => {
            vec![
                (" To get it: ".to_owned(), theme.soft()),
                (advice::hint(hint, table, language), theme.code()),
            ]
        }
        Remedy::AddHint(hint, _) => {
            words(format!(" To get it, put a {} hint on the smaller side.", hint.name()))
        }
    }
}

pub fn draw(canvas: &mut Canvas, area: Rect, frame: Frame, language: Language, scroll: usize) {
    const INDENT: u16 = 22;
    let theme = canvas.theme;
    let inside = canvas.pane(area, "Why this plan", "hints come first, and then this order");
    let mut lines = Vec::new();
    for choice in frame.outline().choices() {
        let [left, right] =
            choice.inputs.each_ref().map(|input| format!("{} ({})", input.name, input.size()));
        lines.extend(wrap(
            &[
                (format!("{} join", choice.kind.sql()), theme.strong()),
                (format!(" of {left} and {right}"), theme.text()),
            ],
            inside.width,
        ));
        for note in choice.inputs.iter().filter_map(|input| input.estimate_note.clone()) {
            lines.extend(wrap(&[(note, theme.soft())], inside.width));
        }
        lines.extend(choice.dropped.iter().flat_map(|dropped| {
            wrap(&[(choice.explain_dropped(dropped), theme.bad())], inside.width)
        }));
        for strategy in Strategy::ALL {
            let (mark, style) = match (strategy == choice.winner, choice.is_legal(strategy)) {
                (true, _) => ("✓", theme.lit()),
                (_, true) => ("·", theme.text()),
                _ => ("✗", theme.soft()),
            };
            let mut text = vec![(
                choice.explain(strategy),
                if strategy == choice.winner { theme.text() } else { theme.soft() },
            )];
            text.extend(
                choice
                    .remedy(strategy)
                    .into_iter()
                    .flat_map(|remedy| remedy_pieces(theme, remedy, language)),
            );
            lines.extend((inside.height >= 20).then(Vec::new));
            for (index, line) in
                wrap(&text, inside.width.saturating_sub(INDENT)).into_iter().enumerate()
            {
                let title =
                    if index == 0 { format!("{mark} {}", strategy.title()) } else { String::new() };
                lines.push([vec![(format!("{title:0$}", INDENT.into()), style)], line].concat());
            }
        }
        lines.push(Vec::new());
    }
    if lines.pop().is_none() {
        lines.push(vec![("This query has no join.".to_owned(), theme.soft())]);
    }
    canvas.lines(inside, &lines, scroll);
}
