//! Carries out effects off the drawing thread: the engine on one thread at a time, and files on another.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use tokio::sync::mpsc::UnboundedSender;

use super::jobs::{Effect, Job, Message, Ticket};
use crate::course::Experiment;
use crate::course::store::{Store, free_name};
use crate::data::text;
use crate::error::Result;
use crate::limits::{self, Budget};
use crate::script::program;

pub struct Workers {
    messages: UnboundedSender<Message>,
    running: Budget,
    engine_thread: Option<JoinHandle<()>>,
    files: mpsc::Sender<Effect>,
    file_thread: JoinHandle<()>,
}

impl Workers {
    pub fn new(store: Store, budget: Budget, messages: UnboundedSender<Message>) -> Self {
        let (files, effects) = mpsc::channel();
        let keeper = Keeper { store, replies: messages.clone(), watched: HashMap::new(), complaint: None };
        let file_thread = std::thread::spawn(move || keeper.run(&effects));
        Self { messages, running: budget, engine_thread: None, files, file_thread }
    }

    pub fn run(&mut self, ticket: Ticket, job: Job) {
        self.running.cancel();
        self.running = self.running.for_another_run();
        let (budget, messages, earlier) = (self.running.clone(), self.messages.clone(), self.engine_thread.take());
        let work = move || {
            // The two share one budget, so the run before must give its memory back first.
            earlier.map(JoinHandle::join);
            job.run(&budget, &|done| {
                drop(budget.check_cancelled().map(|()| messages.send(Message::Done(ticket, Box::new(done)))))
            })
        };
        match std::thread::Builder::new().stack_size(64 << 20).spawn(work) {
            Ok(thread) => self.engine_thread = Some(thread),
            Err(error) => drop(self.messages.send(Message::Notice(format!("cannot start the engine: {error}")))),
        }
    }

    pub fn cancel(&self) {
        self.running.cancel();
    }

    pub fn store(&self, effect: Effect) {
        self.files.send(effect).ok();
    }

    /// Waits until everything that was asked for is on disk.
    pub fn finish(self) {
        self.running.cancel();
        drop(self.files);
        self.file_thread.join().ok();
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
    written
        .map_or_else(|error| error.with_help(), |path| format!("Saved as {}, for spark-submit.{note}", path.display()))
}

/// Two saves can fall within one tick of a coarse clock, so the length counts too.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()
}

struct Keeper {
    store: Store,
    replies: UnboundedSender<Message>,
    watched: HashMap<PathBuf, Stamp>,
    /// Saving is tried at every step, and each problem needs saying only once.
    complaint: Option<String>,
}

impl Keeper {
    fn run(mut self, effects: &mpsc::Receiver<Effect>) {
        const LOOK_EVERY: Duration = Duration::from_millis(200);
        loop {
            let first = match effects.recv_timeout(if self.watched.is_empty() { Duration::MAX } else { LOOK_EVERY }) {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
            // Typing can outrun the disk, so all that is waiting goes in one write.
            let (mut changes, mut draft, mut cue) = (Vec::new(), None, None);
            for effect in first.into_iter().chain(effects.try_iter()) {
                match effect {
                    Effect::Record(change) => changes.push(change),
                    Effect::KeepDraft(latest) => draft = Some(latest),
                    Effect::Cue(latest) => cue = Some(latest),
                    Effect::Save { path, text, is_new } => {
                        self.save(if is_new { free_name(&path) } else { path }, text)
                    }
                    Effect::SaveProgram(experiment) => {
                        drop(self.replies.send(Message::Notice(save_program(&experiment))))
                    }
                    Effect::Watch(path) => drop(self.watched.insert(path.clone(), stamp(&path))),
                    Effect::Follow(path) => drop(self.watched.insert(path, None)),
                    _ => {}
                }
            }
            self.report((!changes.is_empty()).then(|| self.store.save(&changes)));
            self.report(draft.map(|draft| self.store.keep_draft(draft.as_ref())));
            self.report(cue.map(|cue| self.store.keep_cue(&cue)));
            self.look();
        }
    }

    fn report(&mut self, outcome: Option<Result<()>>) {
        let Some(outcome) = outcome else { return };
        let problem = outcome.err().map(|error| error.to_string());
        if std::mem::replace(&mut self.complaint, problem.clone()) != problem {
            problem.into_iter().for_each(|problem| drop(self.replies.send(Message::Notice(problem))));
        }
    }

    fn save(&self, path: PathBuf, text: String) {
        let reply = match text::write(&path, &text) {
            Ok(()) => Message::Saved(path, text),
            Err(error) => Message::Notice(format!("cannot save {}: {error}", path.display())),
        };
        self.replies.send(reply).ok();
    }

    fn look(&mut self) {
        for (path, seen) in &mut self.watched {
            // An editor may take a file away for a moment as it saves.
            if let Some(now) = stamp(path).filter(|now| Some(*now) != *seen)
                && let Ok(text) = text::read(path, limits::DOCUMENT_BYTES)
            {
                *seen = Some(now);
                self.replies.send(Message::Changed(path.clone(), text)).ok();
            }
        }
    }
}
