//! Saving a DataFrame as a table or at a path. Both stay in memory: a script never writes to disk.

use std::sync::Arc;

use super::catalog::WrittenFile;
use super::session::Session;
use crate::cluster::ResultRows;
use crate::data::files::{File, FileTable, Format, Options, folder_name, plain_path};
use crate::data::{Batch, DataType, Field};
use crate::error::{Error, Result, Span};
use crate::limits::Reservation;
use crate::plan::analysis::Term;
use crate::plan::expr::{self, Attribute};
use crate::plan::logical::{Buckets, Plan, Source};

/// What to do when a table of that name exists.
#[derive(Clone, Copy, PartialEq)]
pub enum SaveMode {
    Fail,
    Overwrite,
    Append,
    Ignore,
}

/// How a script asks for rows to be divided among files.
#[derive(Clone)]
pub struct FileLayout {
    pub format: Format,
    pub buckets: Option<(usize, Vec<String>)>,
    pub partition_by: Vec<String>,
}

impl Default for FileLayout {
    fn default() -> Self {
        Self { format: Format::Parquet, buckets: None, partition_by: Vec::new() }
    }
}

/// A `FileLayout`, for the columns of one table.
struct Shape {
    format: Format,
    /// The partition columns come last.
    fields: Vec<Field>,
    partition_columns: usize,
    buckets: Option<Buckets>,
}

impl Shape {
    fn stored_columns(&self) -> usize {
        self.fields.len() - self.partition_columns
    }

    fn files(&self, rows: &Batch) -> Result<Vec<File>> {
        let Buckets { count, columns } =
            self.buckets.clone().unwrap_or(Buckets { count: 1, columns: Vec::new() });
        File::divide(rows, &self.fields, self.stored_columns(), (&columns, count))
    }
}

/// The type with every part of it nullable, as it comes back from a file.
fn as_stored(ty: &DataType) -> DataType {
    match ty {
        DataType::Array(element, _) => DataType::array_of(as_stored(element)),
        DataType::Struct(fields) => DataType::Struct(
            fields.iter().map(|field| Field::nullable(&field.name, as_stored(&field.ty))).collect(),
        ),
        other => other.clone(),
    }
}

pub(super) fn check_width(table: &str, wanted: usize, given: usize) -> Result<()> {
    let condition = match given.cmp(&wanted) {
        std::cmp::Ordering::Equal => return Ok(()),
        std::cmp::Ordering::Less => "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
        std::cmp::Ordering::Greater => "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
    };
    Err(Error::analysis(
        condition,
        format!("`{table}` has {wanted} columns, and the rows have {given}"),
    ))
}

impl Session<'_> {
    /// `plan` with its partition columns last, and the table that it would make.
    fn shaped(&self, plan: &Plan, layout: &FileLayout) -> Result<(Plan, Shape)> {
        let place_in = |columns: &[Attribute], name: &String| {
            let found =
                columns.iter().position(|column| self.settings.same_name(&column.name, name));
            found.ok_or_else(|| {
                Error::analysis(
                    "COLUMN_NOT_DEFINED_IN_TABLE",
                    format!("The table has no column `{name}` to divide its rows by"),
                )
            })
        };
        let mut columns = plan.output.clone();
        for (place, column) in columns.iter().enumerate() {
            if place_in(&columns, &column.name.to_string())? != place {
                return Err(Error::analysis(
                    "COLUMN_ALREADY_EXISTS",
                    format!("The column `{}` is there twice", column.name),
                )
                .help("join on the column's name to keep one copy, or drop or rename the other"));
            }
        }
        for name in &layout.partition_by {
            let column = columns.remove(place_in(&columns, name)?);
            columns.push(column);
        }
        if !layout.partition_by.is_empty() && layout.partition_by.len() >= columns.len() {
            return Err(Error::analysis(
                "ALL_PARTITION_COLUMNS_NOT_ALLOWED",
                "A table cannot be partitioned by every column",
            ));
        }
        let buckets = layout.buckets.as_ref().map(|(count, names)| {
            Ok::<_, Error>(Buckets {
                count: *count,
                columns: names
                    .iter()
                    .map(|name| place_in(&columns, name))
                    .collect::<Result<_>>()?,
            })
        });
        let shape = Shape {
            format: layout.format,
            fields: columns
                .iter()
                .map(|column| Field::nullable(&*column.name, as_stored(&column.ty)))
                .collect(),
            partition_columns: layout.partition_by.len(),
            buckets: buckets.transpose()?,
        };
        Ok((if columns == plan.output { plan.clone() } else { plan.select(&columns) }, shape))
    }

    fn run_to_files(
        &mut self,
        plan: &Plan,
        shape: &Shape,
        span: Span,
    ) -> Result<(Vec<File>, Reservation)> {
        let ResultRows { partitions, memory } = self.run_plan(plan, "save", span)?;
        let mut files = Vec::new();
        for batches in partitions.iter().filter(|batches| !batches.is_empty()) {
            files.extend(shape.files(&Batch {
                ids: None,
                ..Batch::concat(&expr::types(&plan.output), batches)?
            })?);
        }
        Ok((files, memory))
    }

    /// Makes the table `name` of `kept` and the rows of `plan`.
    fn store(
        &mut self,
        name: &str,
        plan: &Plan,
        shape: Shape,
        kept: &[File],
        span: Span,
    ) -> Result<()> {
        let key = self.catalog.key(name);
        let (database, name) = key.split_once('.').unwrap_or_default();
        self.catalog.check_database(database)?;
        let (files, memory) = self.run_to_files(plan, &shape, span)?;
        let columns = Attribute::from_fields(&shape.fields);
        let table = FileTable::in_memory(
            shape.format,
            format!("spark-warehouse/{name}"),
            shape.fields,
            shape.partition_columns,
            [kept, &files].concat(),
            memory,
        );
        let source = Source::Files {
            table: Arc::new(table),
            saved_as: Some(key.as_str().into()),
            buckets: shape.buckets,
            is_size_known: shape.partition_columns == 0,
        };
        let scan = Plan::scan(source, columns).at(Some(span));
        self.name_table(&scan, name);
        self.catalog.saved.insert(key, scan);
        Ok(())
    }

    /// `saveAsTable`, and CREATE TABLE.
    pub fn save(
        &mut self,
        name: &str,
        plan: &Plan,
        layout: &FileLayout,
        mode: SaveMode,
        span: Span,
    ) -> Result<()> {
        match (self.catalog.saved_table(name), mode) {
            (Some(_), SaveMode::Fail) => Err(Error::analysis(
                "TABLE_OR_VIEW_ALREADY_EXISTS",
                format!("The table `{name}` already exists"),
            )
            .help("add .mode(\"overwrite\")")),
            (Some(_), SaveMode::Ignore) => Ok(()),
            (Some((table, _)), SaveMode::Append) => {
                check_width(name, table.fields.len(), plan.output.len())?;
                let by_name = |field: &Field| {
                    self.analyzer().require(std::slice::from_ref(&field.name), &plan.output)
                };
                let columns = table.fields.iter().map(by_name).collect::<Result<Vec<_>>>()?;
                self.insert(name, &plan.select(&columns), false, span)
            }
            _ => {
                let (plan, shape) = self.shaped(plan, layout)?;
                self.store(name, &plan, shape, &[], span)
            }
        }
    }

    /// INSERT, and `insertInto`. Columns are matched by position.
    pub fn insert(&mut self, name: &str, rows: &Plan, overwrites: bool, span: Span) -> Result<()> {
        self.catalog.table(name)?;
        let (table, buckets) = self
            .catalog
            .saved_table(name)
            .ok_or_else(|| Error::unsupported("inserting into a view"))?;
        check_width(name, table.fields.len(), rows.output.len())?;
        let cast = |(column, field): (&Attribute, &Field)| {
            Term::from(column).cast(field.ty.clone()).alias(&field.name)
        };
        let rows = self
            .analyzer()
            .select(rows, &rows.output.iter().zip(&table.fields).map(cast).collect::<Vec<_>>())?;
        let shape = Shape {
            format: table.format,
            fields: table.fields.clone(),
            partition_columns: table.partition_columns,
            buckets,
        };
        self.store(name, &rows, shape, if overwrites { &[] } else { table.files() }, span)
    }

    /// `df.write.save(path)`.
    pub fn write(
        &mut self,
        path: &str,
        plan: &Plan,
        (layout, options): (&FileLayout, &Options),
        mode: SaveMode,
        span: Span,
    ) -> Result<()> {
        let is_written = self.catalog.written_at(path).next().is_some();
        let exists = is_written || self.catalog.is_on_disk(path);
        match mode {
            _ if layout.buckets.is_some() => {
                return Err(Error::analysis(
                    "_LEGACY_ERROR_TEMP_1312",
                    "Only a table can have buckets",
                )
                .help("use saveAsTable"));
            }
            SaveMode::Fail if exists => {
                return Err(Error::analysis(
                    "PATH_ALREADY_EXISTS",
                    format!("The path {path} already exists"),
                )
                .help("add .mode(\"overwrite\")"));
            }
            SaveMode::Ignore if exists => return Ok(()),
            SaveMode::Append if exists && !is_written => {
                return Err(Error::unsupported("adding to files on disk"));
            }
            _ => {}
        }
        let (plan, shape) = self.shaped(plan, layout)?;
        let (mut files, _memory) = self.run_to_files(&plan, &shape, span)?;
        let (stored, partitioned) = shape.fields.split_at(shape.stored_columns());
        if files.is_empty() && partitioned.is_empty() {
            files.push(File::of_rows(
                Batch::from_rows(stored.iter().map(|field| &field.ty), &[]),
                0,
                Vec::new(),
            ));
        }
        if mode == SaveMode::Overwrite {
            self.catalog.written.retain(|written| !written.is_at(path));
        }
        for file in files {
            let folder =
                format!("{}/{}", plain_path(path), folder_name(partitioned, file.partition()));
            let file = file.written(plain_path(&folder), shape.format, stored, options)?;
            let bytes = file.size() as usize;
            self.keep_file(
                WrittenFile {
                    file,
                    fields: (shape.format == Format::Parquet).then(|| stored.to_vec()),
                },
                bytes,
            )?;
        }
        Ok(())
    }

    pub fn keep_file(&mut self, written: WrittenFile, new_bytes: usize) -> Result<()> {
        if !std::mem::replace(&mut self.has_written, true) {
            self.log("joinlab keeps what a script writes in memory until the script ends. No file on disk changes.");
        }
        self.memory.grow(2 * new_bytes)?;
        self.catalog.written.push(written);
        Ok(())
    }
}
