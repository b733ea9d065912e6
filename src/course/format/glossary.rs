//! The terms of a course, from its `glossary.md`: a list in which each item starts with its term in bold.

use crate::course::{Course, Emphasis, Passage, Phrase, Prose, assets};

/// One entry of the glossary.
pub struct GlossaryTerm {
    pub name: String,
    pub meaning: Prose,
}

impl Course {
    /// Its own terms, or else the built-in ones.
    pub fn glossary(&self) -> Vec<GlossaryTerm> {
        let built_in = || assets::LESSONS.get_file("glossary.md")?.contents_utf8();
        let text = self
            .glossary
            .as_ref()
            .map(|source| source.text.as_str())
            .or_else(built_in)
            .unwrap_or_default();
        let term = |phrase: &Phrase| {
            let bold =
                phrase.iter().take(2).position(|(_, emphasis)| *emphasis == Emphasis::Strong)?;
            let mut meaning = phrase[bold + 1..].to_vec();
            let first = &mut meaning.first_mut()?.0;
            *first = first.trim_start_matches([':', ' ']).to_owned();
            Some(GlossaryTerm {
                name: phrase[bold].0.clone(),
                meaning: Prose(vec![Passage::Paragraph(meaning)]),
            })
        };
        let mut terms: Vec<_> = Prose::from_markdown(text).paragraphs().filter_map(term).collect();
        terms.sort_by_cached_key(|term| term.name.to_lowercase());
        terms
    }
}
