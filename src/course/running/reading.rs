//! Fills the `{{figures}}` of a lesson's text in from a run.

use crate::course::running::figures::Figure;
use crate::course::{LessonStep, Prose, Scene, Variant};
use crate::error::{Error, Result, Span};

/// A step's text, read against its run. Errors point at the place in the lesson.
pub(crate) struct Reading<'a> {
    pub scene: &'a Scene,
    pub place: &'a LessonStep,
    pub variant: Variant,
}

impl Reading<'_> {
    pub fn find(&self, needle: &str) -> Option<Span> {
        self.place.lesson.source.find(self.place.step().span, needle)
    }

    pub fn figure(&self, name: &str) -> Result<Figure> {
        let written =
            || self.find(&format!("{{{{{name}}}}}")).or_else(|| self.find(&format!("\"{name}\"")));
        self.scene.figure(name).map_err(|error| error.at(written().or_else(|| self.find(name))))
    }

    pub fn fill(&self, text: &str) -> Result<String> {
        self.fill_with(text, |figure| figure)
    }

    /// Replaces each `{{figure}}`. One that is written `{{12 = figure}}` must be 12 on the tables as written.
    fn fill_with(&self, text: &str, mut write: impl FnMut(String) -> String) -> Result<String> {
        let mut pieces = text.split("{{");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.try_fold(first, |filled, piece| {
            let unclosed = || {
                Error::file("a `{{` has no `}}`")
                    .at(self.find(piece.lines().next().unwrap_or_default()))
            };
            let (inside, rest) = piece.split_once("}}").ok_or_else(unclosed)?;
            let claim = inside.split_once('=').filter(|(claim, _)| !claim.contains('('));
            let figure = self.figure(claim.map_or(inside, |(_, name)| name))?.to_string();
            match claim.filter(|(claim, _)| claim.trim() != figure && self.variant.seed == 0) {
                Some((claim, name)) => {
                    let message = format!(
                        "the text says {}, but `{}` is {figure}",
                        claim.trim(),
                        name.trim()
                    );
                    Err(Error::file(message).at(self.find(inside)))
                }
                None => Ok(filled + &write(figure) + rest),
            }
        })
    }

    pub fn prose(&self, markdown: &str) -> Result<Prose> {
        // A table's values are not Markdown, so they go in after it is parsed.
        let mut figures = Vec::new();
        let mark = |index: usize| format!("FIGURE{index}HERE");
        let mut prose = Prose::from_markdown(&self.fill_with(markdown, |figure| {
            figures.push(figure);
            mark(figures.len() - 1)
        })?);
        for (text, _) in prose.phrases_mut().flatten() {
            for (index, figure) in figures.iter().enumerate() {
                *text = text.replacen(&mark(index), figure, 1);
            }
        }
        Ok(prose)
    }
}
