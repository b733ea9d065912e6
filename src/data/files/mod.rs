//! Tables in files, read as `spark.read` reads them and cut into partitions as Spark cuts them.

mod compression;
mod csv;
mod disk;
pub mod import;
mod json;
mod options;
mod parquet;
mod partitioned;
mod quoting;
mod written;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use rayon::prelude::*;

use disk::DiskFile;
pub use disk::{Disk, FileSystem, NoFiles, entries, plain_path};
pub use json::value_of_json;
pub use options::Options;
pub use partitioned::folder_name;
pub use written::json_of;

use super::{Batch, Field, Sink};
use crate::data::{Column, Value};
use crate::error::{Error, Result};
use crate::limits::{self, Budget, Reservation};

/// A kind of file that holds a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Json,
    Parquet,
}

impl Format {
    pub fn parse(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "csv" => Ok(Self::Csv),
            "json" => Ok(Self::Json),
            "parquet" => Ok(Self::Parquet),
            _ => Err(Error::unsupported(format_args!("the file format `{name}`"))
                .help("it reads csv, json and parquet")),
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Csv => "CSV",
            Self::Json => "JSON",
            Self::Parquet => "Parquet",
        }
    }
}

#[derive(Clone, Debug)]
enum Content {
    Bytes(Bytes),
    /// A large Parquet file, of which a query reads only the columns that it needs.
    OnDisk(DiskFile),
    /// What a script saved as a table, or wrote as Parquet.
    Rows(Batch),
}

/// One file of a table.
#[derive(Clone, Debug)]
pub struct File {
    name: String,
    len: u64,
    bucket: usize,
    /// The `column=value` folders that it is in, as they are written.
    folders: Vec<(String, Option<String>)>,
    /// Its value of each of the table's partition columns.
    partition: Vec<Value>,
    content: Content,
}

impl File {
    fn new(name: String, len: u64, content: Content) -> Self {
        Self { name, len, bucket: 0, folders: Vec::new(), partition: Vec::new(), content }
    }

    pub fn of_bytes(name: String, bytes: Bytes) -> Self {
        Self::new(name, bytes.len() as u64, Content::Bytes(bytes))
    }

    /// All that it holds. What a script saved as rows has no bytes.
    fn load(&self, memory: &Reservation) -> Result<Option<Bytes>> {
        match &self.content {
            Content::Bytes(bytes) => Ok(Some(bytes.clone())),
            Content::OnDisk(file) => file.load(memory).map(Some),
            Content::Rows(_) => Ok(None),
        }
    }

    /// The memory that its bytes take.
    fn held_bytes(&self) -> usize {
        self.bytes().map_or(0, Bytes::len)
    }

    /// The file as its format's reader needs it: unpacked, and in UTF-8.
    fn decoded(mut self, format: Format, options: &Options, memory: &Reservation) -> Result<Self> {
        if format != Format::Parquet
            && let Some(bytes) = self.load(memory)?
        {
            let bytes = options.decode(compression::unpack(&self.name, bytes, memory)?)?;
            if format == Format::Csv {
                csv::check_quotes(&self.name, &bytes, options)?;
            }
            self.content = Content::Bytes(bytes);
        }
        Ok(self)
    }
}

/// Finds the files at a path, and reserves their memory.
pub type Finder<'a> = dyn Fn(&str, &Reservation) -> Result<Vec<File>> + 'a;

/// A piece of one file, which one task reads.
#[derive(Clone, Debug)]
pub struct Split {
    pub file: usize,
    bytes: Range<u64>,
}

/// A table in files of one format.
#[derive(Debug)]
pub struct FileTable {
    pub format: Format,
    pub fields: Vec<Field>,
    /// How many of the last `fields` come from the names of folders.
    pub partition_columns: usize,
    pub locations: Vec<String>,
    options: Options,
    files: Vec<File>,
    /// Tells a saved table from the one that it replaced.
    saving: Option<u64>,
    measured: OnceLock<(u64, u64)>,
    memory: Reservation,
}

impl FileTable {
    pub fn open(
        format: Format,
        paths: &[String],
        options: Options,
        schema: Option<Vec<Field>>,
        find: &Finder,
        budget: &Budget,
    ) -> Result<Self> {
        options.check(format)?;
        let memory = budget.reserve();
        let mut files = Vec::new();
        for path in paths {
            for file in find(path, &memory)? {
                files.push(file.under(path).decoded(format, &options, &memory)?);
            }
        }
        let contents: Vec<_> =
            files.iter().filter_map(|file| Some((file.name.as_str(), file.bytes()?))).collect();
        let mut fields = match (schema, format) {
            (Some(fields), _) => {
                fields.into_iter().map(|field| Field::nullable(field.name, field.ty)).collect()
            }
            (None, Format::Csv) => csv::infer(&contents, &options)?,
            (None, Format::Json) => json::infer(&contents, &options)?,
            (None, Format::Parquet) => parquet::infer(&files)?,
        };
        let partition_columns = partitioned::add_folder_columns(&mut fields, &mut files)?;
        let locations = paths.to_vec();
        Ok(Self {
            format,
            fields,
            partition_columns,
            locations,
            options,
            files,
            saving: None,
            measured: OnceLock::new(),
            memory,
        })
    }

    /// A table that a script has saved.
    pub fn in_memory(
        format: Format,
        location: String,
        fields: Vec<Field>,
        partition_columns: usize,
        files: Vec<File>,
        memory: Reservation,
    ) -> Self {
        static SAVINGS: AtomicU64 = AtomicU64::new(0);
        Self {
            format,
            fields,
            partition_columns,
            locations: vec![location],
            options: Options::default(),
            files,
            saving: Some(SAVINGS.fetch_add(1, Ordering::Relaxed)),
            measured: OnceLock::new(),
            memory,
        }
    }

    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The files that are `kept`, each with its place.
    fn kept_files<'a>(&'a self, kept: &'a [bool]) -> impl Iterator<Item = (usize, &'a File)> {
        self.files.iter().enumerate().filter(|(index, _)| kept[*index])
    }

    /// Whether Spark would call some of its timestamps `timestamp_ntz`. In UTC they behave alike.
    pub fn has_local_timestamps(&self) -> bool {
        self.format == Format::Parquet
            && self.files.first().is_some_and(parquet::has_local_timestamps)
    }

    pub fn size(&self) -> u64 {
        self.files.iter().map(|file| file.len).sum()
    }

    /// Two reads of the same files in the same way are one table to the planner.
    pub fn identity(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.format as u8, &self.locations, &self.options, &self.fields, self.size(), self.saving)
            .hash(&mut hasher);
        hasher.finish()
    }

    /// Spark's `FilePartition`: long files are cut, and short ones packed together, largest first.
    pub fn partitions(
        &self,
        kept: &[bool],
        cores: usize,
        max_bytes: u64,
        open_cost: u64,
    ) -> Vec<Vec<Split>> {
        let total: u64 = self.kept_files(kept).map(|(_, file)| file.len + open_cost).sum();
        let limit = max_bytes.min(open_cost.max(total / cores as u64)).max(1);
        // Still more than a stage may have, which is refused before so many splits fill the memory.
        let limit = limit.max(self.size() / (2 * limits::PARTITIONS as u64));
        let mut splits = Vec::new();
        for (index, file) in self.kept_files(kept) {
            let whole = self.options.is_multiline()
                || compression::split_name(&file.name).is_some()
                || matches!(file.content, Content::Rows(_))
                || file.held_bytes() as u64 > file.len;
            let step = if whole { file.len.max(1) } else { limit };
            let starts = (0..file.len).step_by(step as usize);
            splits.extend(
                starts.map(|start| Split { file: index, bytes: start..file.len.min(start + step) }),
            );
        }
        splits.sort_by_key(|split| std::cmp::Reverse(split.bytes.end - split.bytes.start));
        let mut partitions = Vec::<Vec<Split>>::new();
        let mut filled = 0;
        for split in splits {
            let len = split.bytes.end - split.bytes.start;
            match partitions.last_mut() {
                Some(open) if filled + len <= limit => open.push(split),
                _ => {
                    partitions.push(vec![split]);
                    filled = 0;
                }
            }
            filled += len + open_cost;
        }
        partitions
    }

    /// One partition for each bucket.
    pub fn buckets(&self, kept: &[bool], count: usize) -> Vec<Vec<Split>> {
        let mut buckets = vec![Vec::new(); count];
        for (index, file) in self.kept_files(kept) {
            buckets[file.bucket].push(Split { file: index, bytes: 0..file.len });
        }
        buckets
    }

    /// Gives every row to `visit`, with all its columns.
    pub fn each_batch(&self, visit: &mut dyn FnMut(&Batch)) -> Result<()> {
        let columns: Vec<_> = (0..self.fields.len()).collect();
        for (file, contents) in self.files.iter().enumerate() {
            self.read(&Split { file, bytes: 0..contents.len }, &columns, &mut |batch| {
                visit(&batch);
                Ok(true)
            })?;
        }
        Ok(())
    }

    /// Its number of rows, and their size in Spark's row format.
    pub fn rows_and_data_size(&self) -> Result<(u64, u64)> {
        if let Some(known) = self.measured.get() {
            return Ok(*known);
        }
        let mut rows = 0;
        let mut bytes = 0;
        self.each_batch(&mut |batch| {
            rows += batch.len as u64;
            bytes +=
                super::unsafe_row::total_size(batch, self.fields.iter().map(|field| &field.ty));
        })?;
        Ok(*self.measured.get_or_init(|| (rows, bytes)))
    }

    /// Reads `columns` of a split. Returns `false` if the sink did.
    pub fn read(&self, split: &Split, columns: &[usize], sink: &mut Sink) -> Result<bool> {
        let stored = self.stored_fields().len();
        let in_file: Vec<_> = columns.iter().copied().filter(|column| *column < stored).collect();
        self.read_stored(split, &in_file, &mut |batch| {
            let mut read = batch.columns.into_iter();
            let column = |place: &usize| match place.checked_sub(stored) {
                Some(folder) => Some(Column::repeat(
                    &self.files[split.file].partition[folder],
                    &self.fields[*place].ty,
                    batch.len,
                )),
                None => read.next(),
            };
            sink(Batch::new(columns.iter().filter_map(column).collect(), batch.len))
        })
    }

    fn read_stored(&self, split: &Split, columns: &[usize], sink: &mut Sink) -> Result<bool> {
        let file = &self.files[split.file];
        let bytes = match &file.content {
            Content::Rows(rows) => return sink(rows.select(columns)),
            Content::Bytes(bytes) if self.format != Format::Parquet => bytes,
            Content::Bytes(_) | Content::OnDisk(_) => {
                let fields: Vec<_> = columns.iter().map(|&index| &self.fields[index]).collect();
                return parquet::read(file, split.bytes.clone(), &fields, sink);
            }
        };
        let end = if split.bytes.end == file.len { bytes.len() } else { split.bytes.end as usize };
        let scan = Scan {
            name: &file.name,
            bytes,
            range: split.bytes.start as usize..end,
            table: self,
            columns,
        };
        if self.format == Format::Csv { csv::read(&scan, sink) } else { json::read(&scan, sink) }
    }
}

impl File {
    fn bytes(&self) -> Option<&Bytes> {
        if let Content::Bytes(bytes) = &self.content { Some(bytes) } else { None }
    }
}

/// What the reader of a text format is asked for.
struct Scan<'a> {
    name: &'a str,
    bytes: &'a Bytes,
    range: Range<usize>,
    table: &'a FileTable,
    columns: &'a [usize],
}

/// The number of the line that `part`, which is a slice of `file`, starts on.
fn line_of(file: &[u8], part: &[u8]) -> usize {
    let offset = (part.as_ptr() as usize).saturating_sub(file.as_ptr() as usize);
    1 + memchr::memchr_iter(b'\n', &file[..offset.min(file.len())]).count()
}

/// The lines that belong to a range of bytes: a line that crosses the cut stays with the earlier
/// piece.
fn whole_lines(bytes: &[u8], range: Range<usize>) -> &[u8] {
    let after =
        |offset: usize| match bytes.get(offset..).and_then(|rest| memchr::memchr(b'\n', rest)) {
            _ if offset == 0 => 0,
            Some(newline) => offset + newline + 1,
            None => bytes.len(),
        };
    &bytes[after(range.start)..after(range.end)]
}

/// Does `work` on the files' lines, a megabyte at a time and in parallel. It is told if they are a
/// file's first.
fn in_pieces<T: Send>(
    files: &[(&str, &Bytes)],
    options: &Options,
    work: impl Fn(&[u8], bool) -> T + Sync,
) -> Vec<T> {
    let mut pieces = Vec::new();
    for (_, bytes) in files {
        let step = if options.is_multiline() { bytes.len().max(1) } else { 1 << 20 };
        pieces.extend(
            (0..bytes.len())
                .step_by(step)
                .map(|start| (whole_lines(bytes, start..start + step), start == 0)),
        );
    }
    match pieces[..] {
        // A small file is done sooner than threads can start.
        [(lines, is_first)] => vec![work(lines, is_first)],
        [] => Vec::new(),
        _ => pieces.into_par_iter().map(|(lines, is_first)| work(lines, is_first)).collect(),
    }
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::spark(
        "SparkException",
        "FAILED_READ_FILE.NO_HINT",
        format!("cannot read {name}: {cause}"),
    )
}
