//! Where a log's parts are: in one file, in a rolling folder, in a Databricks folder or in a zip.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::codecs::unpacked;
use crate::error::{Error, Result};

/// The search of a folder gives up after so many entries.
const MOST_ENTRIES: usize = 2_000;

/// The parts of one application's log, in order.
pub(super) enum LogParts {
    Files(Vec<PathBuf>),
    Zip { path: PathBuf, archive: ZipArchive<File>, names: Vec<String> },
    BuiltIn(PathBuf, &'static [u8]),
}

/// Takes a part's name and its lines.
type Visit<'a> = dyn FnMut(&Path, &mut dyn BufRead) -> Result<()> + 'a;

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn is_bookkeeping(name: &str) -> bool {
    last_part(name).starts_with('.') || last_part(name).starts_with("appstatus_")
}

/// Those of the files in one folder that are the parts of a log, in order.
fn parts_among(names: &[String]) -> Vec<String> {
    let number = |name: &str| {
        last_part(name).strip_prefix("events_")?.split('_').next()?.parse::<u64>().ok()
    };
    let mut rolled: Vec<_> = names.iter().filter(|name| number(name).is_some()).cloned().collect();
    rolled.sort_by_key(|name| (number(name), name.ends_with(".compact"), name.clone()));
    // A compacted file takes the place of all that came before it.
    rolled.drain(..rolled.iter().rposition(|name| name.ends_with(".compact")).unwrap_or(0));
    if !rolled.is_empty() {
        return rolled;
    }
    // Databricks names the older parts by their time, and the newest `eventlog`.
    let is_older = |name: &str| last_part(name).starts_with("eventlog-2");
    let is_newest = |name: &str| matches!(last_part(name), "eventlog" | "eventlog.gz");
    let mut dated: Vec<_> =
        names.iter().filter(|name| is_older(name) || is_newest(name)).cloned().collect();
    // A part that has been unpacked beside its original is read once.
    dated.retain(|name| {
        !name.strip_suffix(".gz").is_some_and(|plain| names.iter().any(|other| other == plain))
    });
    dated.sort_by_key(|name| (is_newest(name), name.clone()));
    dated
}

/// Collects the logs under a folder, with the path that names each, until there are two.
fn search(
    folder: &Path,
    found: &mut Vec<(PathBuf, LogParts)>,
    entries_left: &mut usize,
) -> Result<()> {
    let entries = crate::data::files::entries(folder)?;
    let mut paths: Vec<_> = entries.iter().map(std::fs::DirEntry::path).collect();
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    paths.retain(|path| !is_bookkeeping(&name(path)));
    paths.sort();
    let parts =
        parts_among(&paths.iter().filter(|path| path.is_file()).map(name).collect::<Vec<_>>());
    let mut whole = LogParts::Files(parts.iter().map(|part| folder.join(part)).collect());
    if whole.starts_as_a_log() {
        found.push((folder.to_owned(), whole));
        return Ok(());
    }
    for path in paths.into_iter().rev() {
        if found.len() > 1 || *entries_left == 0 {
            break;
        }
        *entries_left -= 1;
        if path.is_dir() && !path.is_symlink() {
            // A folder that cannot be read holds no log that joinlab could suggest.
            search(&path, found, entries_left).ok();
        } else if path.is_file()
            && let Ok(mut source) = LogParts::find(&path)
            && source.starts_as_a_log()
        {
            found.push((path, source));
        }
    }
    Ok(())
}

impl LogParts {
    pub fn find(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Self::in_folder(path);
        }
        let mut start = [0; 4];
        // Looking into a pipe would use its first bytes up.
        let is_zip = path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *b"PK\x03\x04";
        if is_zip { Self::in_zip(path) } else { Ok(Self::Files(vec![path.to_owned()])) }
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        let mut found = Vec::new();
        search(folder, &mut found, &mut { MOST_ENTRIES })?;
        match (found.pop(), found.first()) {
            (Some((_, only)), None) => Ok(only),
            (_, Some((example, _))) => Err(Error::file(format!(
                "{} holds the logs of several applications",
                folder.display()
            ))
            .help(format!("name one of them, such as {}", example.display()))),
            (None, None) => Err(Error::file(format!("{} holds no event log", folder.display()))
                .help("Spark writes one when spark.eventLog.enabled is true")),
        }
    }

    fn in_zip(path: &Path) -> Result<Self> {
        let opened = File::open(path).and_then(|file| Ok(ZipArchive::new(file)?));
        let archive = opened.map_err(|error| Error::cannot_read(path, &error))?;
        let mut files: Vec<String> = archive.file_names().flatten().map(Into::into).collect();
        files.retain(|name| !name.ends_with('/') && !is_bookkeeping(name));
        let parts = parts_among(&files);
        let folder = |name: &str| name.len() - last_part(name).len();
        let is_one_folder =
            parts.windows(2).all(|pair| pair[0][..folder(&pair[0])] == pair[1][..folder(&pair[1])]);
        let names = match (parts.len(), files.len()) {
            (1.., _) if is_one_folder => parts,
            (0, 1) => files,
            (_, count) => {
                return Err(Error::file(format!(
                    "{} holds {count} files, which are not one application's log",
                    path.display()
                ))
                .help("unpack it, and name the folder"));
            }
        };
        Ok(Self::Zip { path: path.to_owned(), archive, names })
    }

    fn starts_as_a_log(&mut self) -> bool {
        let mut is_log = false;
        // Each part is opened, so that one in a codec that joinlab lacks is noticed.
        let opened = self.visit(&Cell::new(0), &mut |_, lines| {
            let start = lines.fill_buf().unwrap_or_default();
            is_log |= start
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(start)
                .starts_with(br#"{"Event""#);
            Ok(())
        });
        is_log && opened.is_ok()
    }

    /// What `visit` will count in all.
    pub fn stored_bytes(&mut self) -> u64 {
        match self {
            Self::Files(paths) => {
                paths.iter().filter_map(|path| Some(path.metadata().ok()?.len())).sum()
            }
            Self::Zip { archive, names, .. } => names
                .iter()
                .filter_map(|name| Some(archive.by_name(name).ok()?.size()))
                .fold(0, u64::saturating_add),
            Self::BuiltIn(_, bytes) => bytes.len() as u64,
        }
    }

    /// `consumed` grows by the bytes that are read, before they are unpacked.
    pub fn visit(&mut self, consumed: &Cell<u64>, visit: &mut Visit) -> Result<()> {
        let mut read = |name: &Path, stored: io::Result<&mut dyn Read>| {
            let stored = stored.map_err(|error| Error::cannot_read(name, &error))?;
            visit(name, &mut unpacked(name, Counted { stored, consumed })?)
        };
        match self {
            Self::Files(paths) => paths.iter().try_for_each(|path| match File::open(path) {
                Ok(mut file) => read(path, Ok(&mut file)),
                Err(error) => read(path, Err(error)),
            }),
            Self::Zip { path, archive, names } => {
                names.iter().try_for_each(|name| match archive.by_name(name) {
                    Ok(mut part) => read(&path.join(name), Ok(&mut part)),
                    Err(error) => read(&path.join(name), Err(error.into())),
                })
            }
            Self::BuiltIn(name, bytes) => read(name, Ok(&mut { *bytes })),
        }
    }
}

struct Counted<'a> {
    stored: &'a mut dyn Read,
    consumed: &'a Cell<u64>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stored.read(buffer)?;
        self.consumed.set(self.consumed.get() + count as u64);
        Ok(count)
    }
}
