//! Carries out effects off the drawing thread: the engine on one thread at a time, and files on
//! another.

use std::sync::mpsc;
use std::thread::JoinHandle;

use tokio::sync::mpsc::UnboundedSender;

use crate::limits::Budget;
use crate::storage::Store;
use crate::tui::runtime::file_worker::FileWorker;
use crate::tui::runtime::jobs::{Effect, EngineWork, Message, Ticket};

/// The threads that carry out the app's effects.
pub struct Workers {
    messages: UnboundedSender<Message>,
    running: Budget,
    engine_thread: Option<JoinHandle<()>>,
    files: mpsc::Sender<Effect>,
    file_thread: JoinHandle<Option<String>>,
}

impl Workers {
    pub fn new(store: Store, budget: Budget, messages: UnboundedSender<Message>) -> Self {
        let (files, effects) = mpsc::channel();
        let file_worker = FileWorker::new(store, messages.clone());
        let file_thread = std::thread::spawn(move || file_worker.run(&effects));
        Self { messages, running: budget, engine_thread: None, files, file_thread }
    }

    pub fn run(&mut self, ticket: Ticket, job: EngineWork) {
        self.running.cancel();
        self.running = self.running.for_another_run();
        let budget = self.running.clone();
        let messages = self.messages.clone();
        let earlier = self.engine_thread.take();
        let work = move || {
            // Keys come first. On Linux this lowers only the thread, and those that it starts.
            #[cfg(target_os = "linux")]
            rustix::process::nice(5).ok();
            // The two share one budget, so the run before must give its memory back first.
            earlier.map(JoinHandle::join);
            job.run(&budget, &|done| {
                drop(
                    budget
                        .check_cancelled()
                        .map(|()| messages.send(Message::Done(ticket, Box::new(done)))),
                );
            });
        };
        match std::thread::Builder::new().stack_size(64 << 20).spawn(work) {
            Ok(thread) => self.engine_thread = Some(thread),
            Err(error) => drop(
                self.messages.send(Message::Notice(format!("cannot start the engine: {error}"))),
            ),
        }
    }

    pub fn cancel(&self) {
        self.running.cancel();
    }

    pub fn store(&self, effect: Effect) {
        self.files.send(effect).ok();
    }

    /// Waits until everything that was asked for is on disk. Gives what could not be saved.
    pub fn finish(self) -> Option<String> {
        self.running.cancel();
        drop(self.files);
        self.file_thread.join().ok().flatten()
    }
}
