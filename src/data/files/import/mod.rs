//! A user's own table. Unlike `spark.read`, this takes a file as people save it, and makes a clean
//! one of it.

mod cell_rules;
mod columns;
mod dates;
mod folders;
mod numbers;
mod sheet;

use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde_json::value::RawValue;

pub use self::folders::{FolderEntry, browse};
use super::{Disk, File, FileTable, Format, Options, compression};
use crate::data::{DataType, Value, text};
use crate::error::{Error, Result};
use crate::limits::Budget;

/// Told how much of the work is done, from 0 to 1.
pub type ReportProgress<'a> = dyn Fn(f32) + 'a;

const EXTENSIONS: [(&str, Format); 8] = [
    ("csv", Format::Csv),
    ("tsv", Format::Csv),
    ("txt", Format::Csv),
    ("json", Format::Json),
    ("jsonl", Format::Json),
    ("ndjson", Format::Json),
    ("parquet", Format::Parquet),
    ("pq", Format::Parquet),
];

fn format_of(path: &Path) -> Option<Format> {
    let unpacked = path.to_str().and_then(compression::split_name).map(|(name, _)| name.as_ref());
    let extension = unpacked.unwrap_or(path).extension()?;
    EXTENSIONS
        .iter()
        .find(|(ending, _)| extension.eq_ignore_ascii_case(ending))
        .map(|(_, format)| *format)
}

/// A file, or a folder of part files.
pub fn open(path: &Path, budget: &Budget, progress: &ReportProgress) -> Result<FileTable> {
    for (log, format) in [("_delta_log", "Delta Lake"), (".hoodie", "Hudi")] {
        if path.join(log).is_dir() {
            return Err(Error::unsupported(format_args!(
                "{format} tables, such as {}",
                path.display()
            ))
            .help("its files also hold deleted rows, so write its rows out as plain Parquet"));
        }
    }
    let memory = budget.reserve();
    let files = Disk(PathBuf::default()).read_path(path, &memory)?;
    from_files(&path.display().to_string(), files, budget, progress)
}

pub fn from_files(
    location: &str,
    files: Vec<File>,
    budget: &Budget,
    progress: &ReportProgress,
) -> Result<FileTable> {
    let unknown = || {
        Error::file(format!("{location} is not a table that joinlab can read"))
            .help("give a .csv, .tsv, .json, .jsonl or .parquet file, or a folder of them")
    };
    let format =
        files.first().and_then(|file| format_of(file.name.as_ref())).ok_or_else(unknown)?;
    let Cleaned { files, code_columns } = clean(files, format, budget, progress)?;
    let options = options_for(format, &files);
    let find = |_: &str, _: &_| Ok(files.clone());
    let mut table = FileTable::open(format, &[location.to_owned()], options, None, &find, budget)?;
    table.memory.grow(table.files.iter().map(File::held_bytes).sum())?;
    for column in code_columns {
        table.fields[column].ty = DataType::String;
    }
    if table.fields.is_empty() {
        return Err(Error::file(format!("{location} is empty")));
    }
    Ok(table)
}

/// A table's files in the plain form that `spark.read` expects.
#[derive(Default)]
struct Cleaned {
    files: Vec<File>,
    /// The columns that look like numbers and must stay text, such as postal codes.
    code_columns: Vec<usize>,
}

fn clean(
    files: Vec<File>,
    format: Format,
    budget: &Budget,
    progress: &ReportProgress,
) -> Result<Cleaned> {
    /// The rest of the work is to find the columns' types.
    const SHARE_OF_WORK: f32 = 0.9;
    let memory = budget.reserve();
    let count = files.len() as f32;
    let mut cleaned = Cleaned::default();
    let mut header = None;
    // Spark leaves empty part files.
    for (index, file) in files.into_iter().filter(|file| file.len > 0).enumerate() {
        let step = |done: f32| {
            progress(SHARE_OF_WORK * (index as f32 + done) / count);
            budget.check_cancelled()
        };
        step(0.0)?;
        if format == Format::Parquet && file.bytes().is_none() {
            cleaned.files.push(file);
            continue;
        }
        let bytes =
            compression::unpack(&file.name, file.load(&memory)?.unwrap_or_default(), &memory)?;
        let name =
            compression::split_name(&file.name).map_or(&*file.name, |(plain, _)| plain).to_owned();
        memory.grow(bytes.len())?;
        let bytes = match format {
            Format::Parquet => bytes,
            Format::Json => json_lines(&name, &text::decode(&bytes))?,
            Format::Csv => {
                let sheet = sheet::tidy(&name, &bytes, &step)?;
                if *header.get_or_insert_with(|| sheet.header.clone()) != sheet.header {
                    let message = format!("{name} has another header than the files before it");
                    return Err(Error::file(message).help("write the folder with header=True"));
                }
                cleaned.code_columns.extend(sheet.codes);
                sheet.clean
            }
        };
        cleaned.files.push(File::of_bytes(name, bytes));
    }
    Ok(cleaned)
}

/// The options with which `spark.read` reads clean files.
fn options_for(format: Format, files: &[File]) -> Options {
    let mut options = Options::default();
    options.set("header", "true");
    options.set("inferSchema", "true");
    options.set("escape", "\"");
    if format == Format::Csv
        && files.iter().filter_map(File::bytes).any(|bytes| sheet::has_broken_line(bytes))
    {
        options.set("multiLine", "true");
    }
    options
}

/// One record on each line, from JSON Lines, from an array, or from objects that span several
/// lines.
fn json_lines(name: &str, text: &str) -> Result<Bytes> {
    let mut lines = String::new();
    let damaged = |error| Error::file(format!("{name} is not valid JSON: {error}"));
    for document in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let document = document.map_err(damaged)?;
        let is_array = document.get().starts_with('[');
        let records = if is_array {
            serde_json::from_str(document.get()).map_err(damaged)?
        } else {
            vec![document]
        };
        for record in records.into_iter().map(RawValue::get) {
            if !record.starts_with('{') {
                let line = text::line_at(text, record.as_ptr() as usize - text.as_ptr() as usize);
                return Err(Error::file(format!(
                    "{name}:{line}: each row of a table must be a JSON object"
                )));
            }
            lines.extend(record.lines().map(str::trim).chain(["\n"]));
        }
    }
    Ok(lines.into())
}

impl FileTable {
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.files.iter().filter_map(|file| Some(&file.bytes()?[..]))
    }

    pub fn is_multiline(&self) -> bool {
        self.options.is_multiline()
    }

    /// Its first rows, in the order of its files. A column that joinlab cannot read is all NULL.
    pub fn head(&self, most: usize) -> Result<Vec<Vec<Value>>> {
        let is_readable = |at: &usize| !matches!(self.fields[*at].ty, DataType::Unsupported { .. });
        let columns: Vec<_> = (0..self.fields.len()).filter(is_readable).collect();
        let whole = |values: Vec<Value>| {
            let mut row = vec![Value::Null; self.fields.len()];
            for (column, value) in columns.iter().zip(values) {
                row[*column] = value;
            }
            row
        };
        let mut rows = Vec::new();
        for (file, contents) in self.files.iter().enumerate() {
            let mut keep = |batch: crate::data::Batch| {
                rows.extend(batch.rows().take(most - rows.len()).map(whole));
                Ok(rows.len() < most)
            };
            if !self.read(&super::Split { file, bytes: 0..contents.len }, &columns, &mut keep)? {
                break;
            }
        }
        Ok(rows)
    }
}
