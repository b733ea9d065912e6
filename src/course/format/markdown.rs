//! Reads a lesson's Markdown: its front matter, a heading for each step, and its fenced blocks.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::course::format::lesson::{CodeBlock, CourseFile, Lesson, Limited, Step};
use crate::course::{Question, QuestionKind};
use crate::error::{Error, Result, Span};
use crate::script::{Language, literal};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FrontMatter {
    id: String,
    title: String,
    #[serde(default)]
    summary: String,
    unit: Option<String>,
    /// The title of a step.
    cover: Option<String>,
    /// Each is `name = file`.
    #[serde(default)]
    tables: Vec<String>,
    #[serde(default)]
    vary: Vec<String>,
    #[serde(default)]
    review: bool,
    why: Option<bool>,
    #[serde(default)]
    recap: Vec<String>,
    /// A step's title, by a title that it had before.
    #[serde(default)]
    renamed: BTreeMap<String, String>,
}

/// The id of the `#` heading after which exercises are no longer part of the lesson itself.
const EXTRA_PRACTICE: &str = "extra-practice";

/// A lesson's text, taken apart.
struct Contents {
    front: FrontMatter,
    steps: Vec<Step>,
    /// How many steps come before the extra practice.
    length: usize,
}

/// `offset` is where the block's text starts in the file.
pub(crate) fn from_toml<T: DeserializeOwned>(block: &str, offset: usize) -> Result<T> {
    toml::from_str(block).map_err(|error| {
        let start = offset + error.span().map_or(0, |span| span.start);
        let fault = Error::file(error.message()).at(Span::new(start, start + 1));
        let has_curly_quotes =
            block.get(start - offset..).is_some_and(|rest| rest.starts_with(['“', '”', '‘', '’']));
        if has_curly_quotes {
            fault.help("use straight quotes, and not a word processor's curly ones")
        } else {
            fault
        }
    })
}

/// The languages of a paragraph that opens with `**In Scala and SQL,**`.
fn languages_of(paragraph: &str) -> Option<Vec<Language>> {
    let names = paragraph.strip_prefix("**In ")?.split_once("**")?.0;
    names
        .split([' ', ',', ':'])
        .filter(|word| !matches!(*word, "" | "and" | "or"))
        .map(Language::named)
        .collect()
}

/// Lower-case words with hyphens between them.
pub fn id_of(title: &str) -> String {
    let words =
        title.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

impl Step {
    /// Whether it plays some beats, and asks nothing that its picture would give away.
    fn plays_freely(&self) -> bool {
        self.question.is_none() && self.stages.iter().any(|stage| stage.1.play.is_some())
    }

    fn add_block(&mut self, kind: &str, text: String, offset: usize) -> Result<()> {
        let kind = kind.to_lowercase();
        let words: Vec<_> = kind.split_whitespace().collect();
        let unknown = || {
            Error::file(format!("a block cannot be of the kind `{kind}`"))
                .help("use python, scala, sql, stage, prediction, exercise, caption or notes")
        };
        match words[..] {
            ["notes"] => self.notes += &text,
            ["caption"] => self.caption += &text,
            ["stage", ref names @ ..] => {
                let languages =
                    names.iter().map(|name| Language::named(name)).collect::<Option<Vec<_>>>();
                let languages = languages.ok_or_else(unknown)?;
                if self.stages.iter().any(|stage| stage.0 == languages) {
                    return Err(Error::file("this step has a `stage` block already"));
                }
                self.stages.push(Limited(languages, from_toml(&text, offset)?));
            }
            ["prediction" | "exercise"] if self.question.is_some() => {
                return Err(Error::file("this step has a question already")
                    .help("start another step with ##"));
            }
            ["prediction" | "exercise"] => {
                self.question = Some(Question {
                    is_exercise: words[0] == "exercise",
                    ..from_toml(&text, offset)?
                });
            }
            [name, ref role @ ..] => {
                let blocks = match role {
                    [] => &mut self.code,
                    ["starter"] => &mut self.starter,
                    ["solution"] => &mut self.solution,
                    _ => return Err(unknown()),
                };
                blocks.push(CodeBlock {
                    language: Language::named(name).ok_or_else(unknown)?,
                    code: text,
                    offset,
                });
            }
            [] => return Err(unknown()),
        }
        Ok(())
    }
}

fn read(text: &str) -> Result<Contents> {
    let mut length = None;
    let mut front = None;
    let mut steps = Vec::<Step>::new();
    let mut open = None;
    let mut depth = 0;
    let mut inner = String::new();
    let mut inner_start = None;
    for (event, range) in
        Parser::new_ext(text, Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS).into_offset_iter()
    {
        match event {
            Event::Start(tag) => (depth, open) = (depth + 1, open.or(Some(tag))),
            Event::Text(part) | Event::Code(part) => {
                inner_start = inner_start.or(Some(range.start));
                inner += &part;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
        let Some(block) = open.take_if(|_| depth == 0) else { continue };
        let inner = std::mem::take(&mut inner);
        let offset = inner_start.take().unwrap_or(range.start);
        let span = Span::new(range.start, range.end);
        match (block, steps.last_mut()) {
            (Tag::MetadataBlock(_), _) => front = Some(from_toml(&inner, offset)?),
            (Tag::Heading { level: HeadingLevel::H2, .. }, _) => {
                steps.push(Step { id: id_of(&inner), title: inner, span, ..Step::default() });
            }
            (Tag::Heading { level: HeadingLevel::H1, .. }, Some(_))
                if id_of(&inner) == EXTRA_PRACTICE =>
            {
                length = Some(steps.len());
            }
            (Tag::CodeBlock(CodeBlockKind::Fenced(kind)), Some(step)) => {
                step.add_block(&kind, inner, offset).map_err(|error| error.at(span))?;
            }
            (Tag::CodeBlock(_), None) if front.is_some() => {
                return Err(Error::file("this block is in no step")
                    .help("put a ## heading above it")
                    .at(span));
            }
            (Tag::HtmlBlock, _) | (_, None) => {}
            (_, Some(step)) => {
                let paragraph = text[range].trim_end();
                step.prose.push(Limited(
                    languages_of(paragraph).unwrap_or_default(),
                    paragraph.to_owned(),
                ));
            }
        }
        if let Some(step) = steps.last_mut() {
            step.span.end = span.end;
        }
    }
    let front = front.ok_or_else(|| {
        Error::file("a lesson starts with its id and title between two +++ lines")
    })?;
    if steps.is_empty() {
        let end = Span::new(text.trim_end().len(), text.len() + 1);
        return Err(Error::file("a lesson needs a step, which starts with a ## heading").at(end));
    }
    let length = length.unwrap_or(steps.len());
    check_places(&steps, length)?;
    Ok(Contents { front, steps, length })
}

/// Extra practice holds only exercises, and a challenge has a file to itself.
fn check_places(steps: &[Step], length: usize) -> Result<()> {
    for (index, step) in steps.iter().enumerate() {
        let exercise = step.question.as_ref().filter(|question| question.is_exercise);
        let is_challenge =
            step.question.iter().any(|question| question.kind == QuestionKind::Challenge);
        if index >= length && exercise.is_none() {
            return Err(
                Error::file("a step under `# Extra practice` needs an exercise").at(step.span)
            );
        }
        if is_challenge && (steps.len() > 1 || exercise.is_none()) {
            return Err(Error::file(
                "a challenge must be an exercise, in a file with no other step",
            )
            .at(step.span));
        }
    }
    Ok(())
}

impl Lesson {
    pub(crate) fn parse(source: CourseFile) -> Result<Self> {
        let whole = Span::new(0, source.text.len());
        let Contents { front, steps, length } =
            read(&source.text).map_err(|error| source.fault(whole, &error))?;
        let file = |entry: &String| {
            let parts = entry
                .split_once('=')
                .map(|(name, file)| (name.trim().to_owned(), file.trim().replace('\\', "/")));
            parts.filter(|(name, _)| literal::is_plain_name(name) && name != "result").ok_or_else(
                || {
                    let error =
                        Error::file(format!("write the table `{entry}` as \"name = file.csv\""))
                            .help("a name has only letters, digits and _, and is not `result`");
                    source.fault(source.find(whole, entry).unwrap_or(whole), &error)
                },
            )
        };
        let step_titled = |title: &str, purpose: &str| {
            steps[..length].iter().position(|step| step.id == id_of(title)).ok_or_else(|| {
                let error = Error::file(format!("there is no step `{title}` {purpose}"));
                source.fault(source.find(whole, title).unwrap_or(whole), &error)
            })
        };
        let cover = match &front.cover {
            Some(title) => step_titled(title, "to be the cover")?,
            None => steps.iter().position(Step::plays_freely).unwrap_or(0),
        };
        let mut renamed = BTreeMap::new();
        for (old, new) in &front.renamed {
            step_titled(new, &format!("to take the place of `{old}`"))?;
            renamed.insert(id_of(old), id_of(new));
        }
        Ok(Self {
            unit: front.unit,
            cover,
            files: front.tables.iter().map(file).collect::<Result<_>>()?,
            id: front.id,
            title: front.title,
            summary: front.summary,
            is_review: front.review,
            vary: front.vary,
            says_why: front.why.unwrap_or(true),
            recap: front.recap,
            length,
            renamed,
            tables: OnceLock::new(),
            steps,
            source,
        })
    }
}
