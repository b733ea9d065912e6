//! The user's own tables: picking a file, loading it, and proposing a join.

use std::path::PathBuf;

use super::{Focus, Playground};
use crate::data::files::import::FolderEntry;
use crate::error::Result;
use crate::script::{Language, literal};
use crate::tui::app::{Context, Navigation};
use crate::tui::keys::Action;
use crate::tui::runtime::jobs::{Done, Effect, EngineWork, Loaded};
use crate::tui::screens::{is_choice, picked};

/// A list of one folder's files, to choose a table from.
pub(super) struct Picker {
    pub folder: PathBuf,
    pub entries: Vec<FolderEntry>,
    pub selected: usize,
}

/// Tables that are being read, and how far that has come.
pub(super) struct Loading {
    pub names: String,
    pub done: f32,
}

impl Playground {
    pub(super) fn load(&mut self, files: Vec<(String, PathBuf)>, context: &mut Context) {
        let names = files.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        self.loading = Some(Loading { names, done: 0.0 });
        self.pending = None;
        context.start(EngineWork::Load { files, loaded: self.environment.tables.clone() });
    }

    pub(super) fn cancel_load(&mut self, context: &mut Context) {
        context.effects.push(Effect::Cancel);
        (self.loading, context.notice) =
            (None, Some("Cancelled. Ctrl-T picks a table.".to_owned()));
        self.run(context);
    }

    pub(super) fn in_picker(&mut self, action: &Action, context: &mut Context) -> Navigation {
        let Some(picker) = &mut self.picker else { return Navigation::Stay };
        picker.selected = picked(picker.selected, action, picker.entries.len());
        match picker.entries.get(picker.selected).filter(|_| is_choice(action)) {
            Some(FolderEntry { path, is_table: false }) => {
                context.start(EngineWork::Browse(path.clone()));
            }
            Some(FolderEntry { path, .. }) => {
                let file = (literal::table_name(path), path.clone());
                self.folder = std::mem::take(&mut picker.folder);
                self.picker = None;
                self.load(vec![file], context);
            }
            None if *action == Action::Close => {
                self.picker = None;
                self.run(context);
            }
            None => {}
        }
        Navigation::Stay
    }

    pub(super) fn receive_tables(&mut self, done: Done, context: &mut Context) -> Option<Done> {
        match done {
            Done::Progress(done) => {
                if let Some(loading) = &mut self.loading {
                    loading.done = done;
                }
            }
            Done::Browsed(Ok((folder, entries))) => {
                self.picker = Some(Picker { folder, entries, selected: 0 });
            }
            Done::Browsed(Err(error)) => context.notice = Some(error.to_string()),
            Done::Loaded(loaded) if self.loading.take().is_some() => {
                self.take_tables(loaded, context);
            }
            other => return Some(other),
        }
        None
    }

    fn take_tables(&mut self, loaded: Result<Loaded>, context: &mut Context) {
        let Loaded { tables, proposal } = match loaded {
            Ok(loaded) => loaded,
            Err(error) if self.watched.is_none() => {
                return (self.error, self.focus) = (Some(error), Focus::Editor);
            }
            Err(error) => return context.notice = Some(error.with_help()),
        };
        self.environment.tables = tables;
        // A script that the user has brought or changed is theirs to keep.
        if self.is_stock && !self.is_unsaved() {
            self.draft = None;
            self.editor.replace(&proposal, Language::Python);
            (self.saved, self.action, self.focus, self.plays_at_once) =
                (proposal, None, Focus::Lanes, true);
        } else if let (Some((name, _)), Some(_)) = (self.environment.tables.last(), &self.watched) {
            context.notice = Some(format!(
                "The table is now the view {name}: use spark.table(\"{name}\"), or its name in SQL."
            ));
        }
        self.run(context);
    }
}
