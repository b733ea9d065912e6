//! What a folder holds that could be loaded as a table.

use std::path::{Path, PathBuf};

use super::format_of;
use crate::error::{Error, Result};

/// Something in a folder that is a table, or may lead to one.
pub struct FolderEntry {
    pub path: PathBuf,
    pub is_table: bool,
}

/// The folder's full path, and its tables and folders, and last the folder above it.
pub fn browse(folder: &Path) -> Result<(PathBuf, Vec<FolderEntry>)> {
    let failed = |error| Error::cannot_read(folder, &error);
    let folder = folder.canonicalize().map_err(failed)?;
    let is_part =
        |entry: std::fs::DirEntry| entry.file_name().to_string_lossy().starts_with("part-");
    let entry = |path: PathBuf| {
        if path.is_dir() {
            Some(FolderEntry {
                is_table: path
                    .read_dir()
                    .is_ok_and(|inside| inside.flatten().take(50).any(is_part)),
                path,
            })
        } else {
            format_of(&path).map(|_| FolderEntry { path, is_table: true })
        }
    };
    let shown = folder
        .read_dir()
        .map_err(failed)?
        .flatten()
        .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut entries: Vec<_> = shown.filter_map(|found| entry(found.path())).collect();
    entries.sort_by(|a, b| (!a.is_table, &a.path).cmp(&(!b.is_table, &b.path)));
    entries
        .extend(folder.parent().map(|_| FolderEntry { path: folder.join(".."), is_table: false }));
    Ok((folder, entries))
}
