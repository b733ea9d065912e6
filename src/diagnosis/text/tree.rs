//! Turns indented lines into a tree.
//!
//! A line's parent is the nearest line above it that starts further left. The exception is a
//! heading such as `+- == Final Plan ==`, which Spark indents wrongly inside a subquery. So a
//! heading goes with the adaptive plan that is open, and holds the lines that are indented as it
//! is.

use crate::error::{Error, Result};
use crate::limits;

const BRANCH_WIDTH: usize = 3;
/// The most lines that one operator may be wrapped over.
const MOST_WRAPPED_LINES: usize = 50;

/// A line, with its number in the text that it came from.
pub(super) struct NumberedLine {
    pub number: usize,
    pub text: String,
}

/// An operator's line, above those of its inputs.
#[derive(Default)]
pub(super) struct PrintedOperator {
    pub text: String,
    pub inputs: Vec<PrintedOperator>,
    /// What an adaptive plan prints under `== Initial Plan ==`.
    pub initial: Option<Vec<PrintedOperator>>,
}

/// A node or a heading that later lines may still go under.
struct Open {
    node: PrintedOperator,
    /// Where its name starts.
    column: usize,
    heading: Option<Heading>,
    /// Where the name of its input that was marked as the last one starts.
    last_input: Option<usize>,
}

struct Heading {
    indentation: String,
    is_initial: bool,
}

/// A line's indentation, and the rest from its branch or its name on.
fn split(line: &str) -> (&str, &str) {
    let mut at = line.find(|letter| !matches!(letter, ' ' | ':' | '\t')).unwrap_or(line.len());
    if line[..at].ends_with(':') && line[at..].starts_with("- ") {
        at -= 1;
    }
    line.split_at(at)
}

fn after_branch(line: &str) -> Option<&str> {
    let (_, rest) = split(line);
    rest.strip_prefix("+- ").or(rest.strip_prefix(":- "))
}

/// Without the `*(2)` of code generation, or the `^(2)` and `!` that mark other things.
pub(super) fn without_codegen_mark(text: &str) -> &str {
    let Some(rest) = text.strip_prefix(['*', '^', '!']) else { return text };
    let after_number = rest.strip_prefix('(').and_then(|rest| Some(rest.split_once(')')?.1));
    after_number.unwrap_or(rest).trim_start().trim_start_matches('!')
}

pub(super) fn operator_text(line: &str) -> &str {
    without_codegen_mark(after_branch(line).unwrap_or(split(line).1))
}

fn fault(line: &NumberedLine, message: &str) -> Error {
    Error::file(format!("line {}: {message}", line.number))
}

pub(super) fn check_size(at: &NumberedLine, depth: usize, lines: usize) -> Result<()> {
    let most_depth = limits::PRINTED_PLAN_DEPTH;
    let most_lines = limits::PRINTED_PLAN_LINES;
    if depth > most_depth || lines > most_lines {
        return Err(fault(
            at,
            &format!(
                "the plan is past joinlab's limit of {most_depth} levels or {most_lines} lines"
            ),
        ));
    }
    Ok(())
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
}

impl Builder {
    fn close_last(&mut self) {
        let (Some(closed), Some(parent)) = (self.open.pop(), self.open.last_mut()) else { return };
        match closed.heading {
            Some(Heading { is_initial: true, .. }) => {
                parent.node.initial = Some(closed.node.inputs);
            }
            Some(_) => parent.node.inputs.extend(closed.node.inputs),
            None => parent.node.inputs.push(closed.node),
        }
    }

    /// Keeps so many open, and always the root.
    fn close_to(&mut self, kept: usize) {
        while self.open.len() > kept.max(1) {
            self.close_last();
        }
    }

    fn push(&mut self, text: &str, column: usize, heading: Option<Heading>) {
        let node = PrintedOperator { text: text.to_owned(), ..PrintedOperator::default() };
        self.open.push(Open { node, column, heading, last_input: None });
    }

    fn awaits_root(&self) -> bool {
        self.open.last().is_none_or(|last| last.heading.is_some())
    }

    fn add_heading(&mut self, indentation: &str, text: &str) {
        let has_initial = |at: usize| {
            let heading = self.open.get(at + 1).and_then(|next| next.heading.as_ref());
            heading.is_some_and(|heading| heading.is_initial)
        };
        let is_owner = |at: &usize| {
            self.open[*at].node.text.starts_with("AdaptiveSparkPlan") && !has_initial(*at)
        };
        let owner = (0..self.open.len()).rfind(is_owner).unwrap_or(0);
        self.close_to(owner + 1);
        let heading =
            Heading { indentation: indentation.to_owned(), is_initial: text.contains("Initial") };
        self.push("", indentation.len(), Some(heading));
    }

    /// `wrapped` is the end of the line before. Gives `false` if the line's parent has had its last
    /// input already.
    fn add_branch(&mut self, line: &str, wrapped: &[&str]) -> bool {
        let (indentation, rest) = split(line);
        let column = indentation.len() + BRANCH_WIDTH;
        let is_left = |open: &Open| {
            open.heading.as_ref().is_some_and(|heading| {
                !line.starts_with(&heading.indentation) || column <= open.column + BRANCH_WIDTH
            })
        };
        let kept = self.open.iter().position(is_left).unwrap_or(self.open.len());
        let parent = self.open[..kept].iter().rposition(|open| open.column < column).unwrap_or(0);
        if self.open[parent].last_input == Some(column) {
            return false;
        }
        if let Some(before) = self.open.last_mut() {
            before.node.text.extend(wrapped.iter().copied());
        }
        self.close_to(parent + 1);
        self.open[parent].last_input = rest.starts_with('+').then_some(column);
        self.push(operator_text(line), column, None);
        true
    }
}

/// The tree that starts at the first line, and the number of lines that it takes.
pub(super) fn read(lines: &[NumberedLine]) -> Result<(PrintedOperator, usize)> {
    let mut builder = Builder::default();
    let mut length = 0;
    // The lines since the last operator. If another follows, they are that one's wrapped end.
    let mut loose = Vec::<&str>::new();
    for (index, line) in lines.iter().enumerate() {
        let (indentation, rest) = split(&line.text);
        match after_branch(&line.text) {
            _ if rest.is_empty() && loose.is_empty() && continues(&lines[index + 1..]) => continue,
            _ if rest.is_empty() || rest.starts_with("==") || loose.len() > MOST_WRAPPED_LINES => {
                break;
            }
            Some(heading) if heading.starts_with("==") && index > 0 => {
                builder.add_heading(indentation, heading);
                loose.clear();
            }
            _ if builder.awaits_root() => {
                // The first line of a paste often loses or gains some indentation.
                let column = if index == 0 { 0 } else { indentation.len() };
                builder.push(operator_text(&line.text), column, None);
            }
            Some(_) if builder.add_branch(&line.text, &loose) => loose.clear(),
            Some(_) if loose.is_empty() => {
                return Err(fault(line, "the plan has lost its indentation")
                    .help("copy it again, from a place that keeps spaces"));
            }
            // Another tree has started.
            Some(_) => break,
            None => {
                loose.push(&line.text);
                continue;
            }
        }
        check_size(line, builder.open.len(), index)?;
        length = index + 1;
    }
    builder.close_to(1);
    Ok((builder.open.pop().map_or_default(|root| root.node), length))
}

/// Whether a tree goes on after an empty line, as it does when every line end is doubled.
fn continues(after: &[NumberedLine]) -> bool {
    after.iter().take(3).any(|line| after_branch(&line.text).is_some())
        && after
            .first()
            .is_some_and(|next| after_branch(&next.text).is_some() || next.text.starts_with(' '))
}
