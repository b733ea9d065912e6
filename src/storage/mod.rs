//! The folder that holds what a user has stored. Each file is JSON with a version, and is replaced
//! in one step.

mod cue;
pub mod drafts;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

pub use self::cue::Cue;
use crate::course::progress::{Progress, ProgressChange};
use crate::data::text;
use crate::error::{Error, Result};
use crate::storage::drafts::{DraftChange, Drafts};
use crate::versioned::{Stored, Unreadable, from_json, to_json};

impl Stored for Progress {
    /// Version 1 has no stars.
    const VERSION: u64 = 2;
}

/// The folder that holds the stored files.
#[derive(Clone, Debug)]
pub struct Store(pub PathBuf);

impl Store {
    /// `JOINLAB_HOME`, or the platform's folder for application data.
    pub fn locate() -> Self {
        let usual = || {
            etcetera::choose_base_strategy()
                .map_or_else(|_| ".joinlab".into(), |base| base.data_dir().join("joinlab"))
        };
        Self(
            std::env::var_os("JOINLAB_HOME")
                .filter(|home| !home.is_empty())
                .map_or_else(usual, PathBuf::from),
        )
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.json"))
    }

    pub fn cue_path(&self) -> PathBuf {
        self.path("presenting")
    }

    fn failed(&self, error: &io::Error) -> Error {
        Error::file(format!("your work cannot be saved in {}: {error}", self.0.display()))
    }

    /// A damaged file is set aside, and the error says where. One from a newer version is left
    /// alone.
    fn read<T: Stored>(&self, name: &str) -> Result<Option<T>> {
        let path = self.path(name);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| self.failed(&error))?,
        };
        from_json(&text::decode(&bytes)).map(Some).map_err(|problem| match problem {
            Unreadable::Newer => Error::file(format!(
                "{} is from a newer joinlab, so it is left as it is and not added to",
                path.display()
            )),
            Unreadable::Damaged(_) => {
                let aside = free_name(&self.path(&format!("{name}.damaged")));
                let note = format!(
                    "the {name} file was damaged, and has been set aside as {}",
                    aside.display()
                );
                std::fs::rename(&path, &aside)
                    .map_or_else(|error| self.failed(&error), |()| Error::file(note))
            }
        })
    }

    fn write(&self, name: &str, value: &impl Stored) -> Result<()> {
        text::write(&self.path(name), &to_json(value)).map_err(|error| self.failed(&error))
    }

    /// Held until it is dropped. It is a file of its own, because saving replaces the others.
    fn lock(&self) -> Result<File> {
        let file =
            std::fs::create_dir_all(&self.0).and_then(|()| File::create(self.0.join("lock")));
        file.and_then(|file| file.lock().map(|()| file)).map_err(|error| self.failed(&error))
    }

    pub fn load(&self) -> Result<Progress> {
        self.read("progress").map(Option::unwrap_or_default)
    }

    pub fn save(&self, changes: &[ProgressChange]) -> Result<()> {
        let _lock = self.lock()?;
        let loaded = self.load();
        // A file that could not be read and is still there must not be written over.
        if loaded.is_ok() || !self.path("progress").exists() {
            let mut progress = loaded.clone().unwrap_or_default();
            for change in changes {
                progress.apply(change);
            }
            self.write("progress", &progress)?;
        }
        loaded.map(drop)
    }

    pub fn drafts(&self) -> Result<Drafts> {
        self.read("drafts").map(Option::unwrap_or_default)
    }

    pub fn change_drafts(&self, changes: &[DraftChange]) -> Result<()> {
        let _lock = self.lock()?;
        let mut drafts = self.drafts()?;
        for change in changes {
            drafts.apply(change);
        }
        self.write("drafts", &drafts)
    }

    pub fn keep_cue(&self, cue: &Cue) -> Result<()> {
        std::fs::create_dir_all(&self.0).map_err(|error| self.failed(&error))?;
        self.write("presenting", cue)
    }
}

/// Saves as work goes on. Progress that could not be saved is tried again, and each problem is told
/// only once.
pub struct Saver {
    store: Store,
    unsaved: Vec<ProgressChange>,
    told: Vec<String>,
}

impl Saver {
    pub fn new(store: Store, told: Option<String>) -> Self {
        Self { store, unsaved: Vec::new(), told: Vec::from_iter(told) }
    }

    /// Gives the problem, if there is a new one.
    pub fn record(&mut self, changes: impl IntoIterator<Item = ProgressChange>) -> Option<String> {
        self.unsaved.extend(changes);
        let saved = (!self.unsaved.is_empty()).then(|| self.store.save(&self.unsaved))?;
        if saved.is_ok() {
            self.unsaved.clear();
            self.told.clear();
        }
        self.attempt(|_| saved)
    }

    pub fn has_unsaved_progress(&self) -> bool {
        !self.unsaved.is_empty()
    }

    pub fn attempt(&mut self, write: impl FnOnce(&Store) -> Result<()>) -> Option<String> {
        let problem = Some(write(&self.store).err()?.to_string())
            .filter(|problem| !self.told.contains(problem));
        self.told.extend(problem.clone());
        problem
    }
}

/// `join.py`, or if that is taken `join-2.py`, and so on.
pub fn free_name(path: &Path) -> PathBuf {
    let stem = path.file_stem().unwrap_or_default().display();
    let extension = path.extension().unwrap_or_default().display();
    [path.to_owned()]
        .into_iter()
        .chain(
            (2..=u32::MAX)
                .map(|number| path.with_file_name(format!("{stem}-{number}.{extension}"))),
        )
        .find(|path| !path.exists())
        .unwrap_or_default()
}
