//! The thread that touches files: it saves, and it watches for changes.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use tokio::sync::mpsc::UnboundedSender;

use crate::data::text;
use crate::error::Result;
use crate::experiment::Experiment;
use crate::script::program;
use crate::storage::drafts::DraftChange;
use crate::storage::{Saver, Store, free_name};
use crate::tui::runtime::jobs::{Effect, Message};
use crate::{limits, script};

/// A watched file's text, as the editor shows it.
fn read(path: &Path) -> Result<String> {
    if script::is_jupyter(path) {
        Ok(script::read(path)?.0)
    } else {
        text::read(path, limits::DOCUMENT_BYTES)
    }
}

fn save_program(Experiment { source, language, environment, .. }: &Experiment) -> String {
    let left_out = program::not_carried(environment).join(", ");
    let note = if left_out.is_empty() {
        left_out
    } else {
        format!(" It lacks what only joinlab can lay over a script: {left_out}.")
    };
    let written = program::write(source, *language, environment, Path::new(""));
    written.map_or_else(
        |error| error.with_help(),
        |path| format!("Saved as {}, for spark-submit.{note}", path.display()),
    )
}

/// Two saves can fall within one tick of a coarse clock, so the length counts too.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()
}

/// The thread that saves the user's work, and watches files for changes.
pub struct FileWorker {
    saver: Saver,
    replies: UnboundedSender<Message>,
    watched: HashMap<PathBuf, Stamp>,
    /// Changes that are not on disk yet. They are tried again with the next one.
    drafts: Vec<DraftChange>,
    /// The file that the last Ctrl-S could not write.
    unsaved_file: Option<PathBuf>,
}

impl FileWorker {
    pub fn new(store: Store, replies: UnboundedSender<Message>) -> Self {
        Self {
            saver: Saver::new(store, None),
            replies,
            watched: HashMap::new(),
            drafts: Vec::new(),
            unsaved_file: None,
        }
    }

    /// Gives what could not be saved by the end.
    pub fn run(mut self, effects: &mpsc::Receiver<Effect>) -> Option<String> {
        const LOOK_EVERY: Duration = Duration::from_millis(200);
        loop {
            let first = match effects.recv_timeout(if self.watched.is_empty() {
                Duration::MAX
            } else {
                LOOK_EVERY
            }) {
                Err(RecvTimeoutError::Disconnected) => {
                    self.saver.record([]);
                    self.save_drafts();
                    return self.unsaved();
                }
                received => received.ok(),
            };
            // Typing can outrun the disk, so all that is waiting goes in one write.
            let mut changes = Vec::new();
            let mut cue = None;
            let unsaved_before = self.unsaved();
            for effect in first.into_iter().chain(effects.try_iter()) {
                match effect {
                    Effect::Record(change) => changes.push(change),
                    Effect::ChangeDrafts(change) => self.drafts.push(change),
                    Effect::Cue(latest) => cue = Some(latest),
                    Effect::Save { path, text, is_new } => {
                        self.save(if is_new { free_name(&path) } else { path }, text);
                    }
                    Effect::SaveProgram(experiment) => {
                        drop(self.replies.send(Message::Notice(save_program(&experiment))));
                    }
                    Effect::Watch(path) => {
                        self.watched.insert(path.clone(), stamp(&path));
                    }
                    Effect::Follow(path) => {
                        self.watched.insert(path, None);
                    }
                    _ => {}
                }
            }
            let mut problems = vec![self.saver.record(changes), self.save_drafts()];
            problems.extend(cue.map(|cue| self.saver.attempt(|store| store.keep_cue(&cue))));
            for problem in problems.into_iter().flatten() {
                drop(self.replies.send(Message::Notice(problem)));
            }
            if self.unsaved() != unsaved_before {
                self.replies.send(Message::Unsaved(self.unsaved())).ok();
            }
            self.look();
        }
    }

    /// Gives the problem, if there is a new one.
    fn save_drafts(&mut self) -> Option<String> {
        if self.drafts.is_empty() {
            return None;
        }
        self.saver.attempt(|store| store.change_drafts(&self.drafts).map(|()| self.drafts.clear()))
    }

    fn unsaved(&self) -> Option<String> {
        if !self.drafts.is_empty() {
            Some("What you typed could not be saved.".to_owned())
        } else if self.saver.has_unsaved_progress() {
            Some("Your progress could not be saved.".to_owned())
        } else {
            let file = self.unsaved_file.as_ref()?.display();
            Some(format!("{file} could not be saved. Its text is kept as a draft."))
        }
    }

    fn save(&mut self, path: PathBuf, text: String) {
        let seen = self.watched.get(&path).copied();
        let is_newer = seen.is_some_and(|seen| stamp(&path).is_some_and(|now| Some(now) != seen));
        let written = if is_newer {
            Err(io::Error::other("it has just been changed elsewhere"))
        } else {
            text::rewrite(&path, &text)
        };
        self.unsaved_file = written.is_err().then(|| path.clone());
        let reply = match written {
            Ok(()) => {
                self.watched.entry(path.clone()).and_modify(|seen| *seen = stamp(&path));
                Message::Saved(path, text)
            }
            Err(error) => Message::Notice(format!("cannot save {}: {error}", path.display())),
        };
        self.replies.send(reply).ok();
    }

    fn look(&mut self) {
        for (path, seen) in &mut self.watched {
            // An editor may take a file away for a moment as it saves.
            if let Some(now) = stamp(path).filter(|now| Some(*now) != *seen)
                && let Ok(text) = read(path)
            {
                *seen = Some(now);
                self.replies.send(Message::Changed(path.clone(), text)).ok();
            }
        }
    }
}
