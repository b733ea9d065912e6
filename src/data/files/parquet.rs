//! Parquet. A row group belongs to the split that holds its middle byte.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int64Type,
    UInt32Type, UInt64Type,
};
use arrow_array::{
    Array, ArrayRef, Decimal64Array, RecordBatch, downcast_integer, downcast_temporal,
};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType as Layout, FieldRef, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::ChunkReader;
use rayon::prelude::*;

use super::{Content, File, Sink, unreadable};
use crate::data::time::MICROS_PER_DAY;
use crate::data::{BATCH_ROWS, Batch, Column, DataType, Field, Value, cast};
use crate::error::{Error, Result, contained};

/// A field in the layout that it is best read in. Text is read as joinlab keeps it. Times in the old
/// 96-bit form are read as microseconds, because nanoseconds end in the year 2262.
fn wanted_layout(field: &FieldRef, has_old_times: bool) -> FieldRef {
    let inner = |field| wanted_layout(field, has_old_times);
    let layout = match field.data_type() {
        Layout::Utf8 => Layout::LargeUtf8,
        Layout::Timestamp(..) if has_old_times => {
            Layout::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
        }
        Layout::List(element) => Layout::List(inner(element)),
        Layout::Struct(fields) => Layout::Struct(fields.iter().map(inner).collect()),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(layout))
}

/// Whether a column's values are stored as codes into a short list.
fn has_short_dictionary(chunk: &ColumnChunkMetaData) -> bool {
    const MOST_BYTES: i64 = 8192;
    let start = chunk.dictionary_page_offset();
    start.is_some_and(|start| chunk.data_page_offset().saturating_sub(start) <= MOST_BYTES)
}

/// The layouts to read in. Short dictionaries and 64-bit decimals stay as they are stored.
fn wanted_schema(metadata: &ArrowReaderMetadata) -> SchemaRef {
    let stored = metadata.parquet_schema();
    let mut leaves = vec![Vec::new(); metadata.schema().fields().len()];
    for leaf in 0..stored.num_columns() {
        leaves[stored.get_column_root_idx(leaf)].push(leaf);
    }
    let wanted = |(field, leaves): (&FieldRef, Vec<usize>)| {
        let is_stored_as =
            |ty| leaves.iter().any(|leaf| stored.column(*leaf).physical_type() == ty);
        let has_few_words = |group: &RowGroupMetaData| {
            leaves.iter().all(|leaf| group.columns().get(*leaf).is_some_and(has_short_dictionary))
        };
        let layout = match *field.data_type() {
            Layout::Utf8 if metadata.metadata().row_groups().iter().all(has_few_words) => {
                Layout::Dictionary(Layout::UInt32.into(), Layout::LargeUtf8.into())
            }
            Layout::Decimal128(precision, scale) if is_stored_as(Type::INT64) => {
                Layout::Decimal64(precision, scale)
            }
            _ => return wanted_layout(field, is_stored_as(Type::INT96)),
        };
        Arc::new(field.as_ref().clone().with_data_type(layout))
    };
    let fields: Vec<_> = metadata.schema().fields().iter().zip(leaves).map(wanted).collect();
    Arc::new(Schema::new(fields))
}

fn read_footer(name: &str, contents: &impl ChunkReader) -> Result<ArrowReaderMetadata> {
    // Spark goes by Parquet's own types, not by the Arrow schema that some writers add.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let read = || {
        let stored = ArrowReaderMetadata::load(contents, options.clone())?;
        let options = options.clone().with_schema(wanted_schema(&stored));
        ArrowReaderMetadata::try_new(stored.metadata().clone(), options)
    };
    contained(read).map_err(|error| {
        let message = format!("{name} is not a Parquet file: {error}");
        Error::spark("SparkException", "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER", message)
    })
}

/// Missing for rows that a script saved.
fn footer(file: &File) -> Result<Option<ArrowReaderMetadata>> {
    match &file.content {
        Content::Bytes(bytes) => read_footer(&file.name, bytes).map(Some),
        Content::OnDisk(on_disk) => read_footer(&file.name, &on_disk.open()?).map(Some),
        Content::Rows(_) => Ok(None),
    }
}

pub(super) fn has_local_timestamps(file: &File) -> bool {
    let is_local = |field: &FieldRef| matches!(field.data_type(), Layout::Timestamp(_, None));
    footer(file).ok().flatten().is_some_and(|footer| footer.schema().fields().iter().any(is_local))
}

/// Whether Spark wrote the file in the calendar that it used before version 3.
fn has_old_calendar(metadata: &ParquetMetaData) -> bool {
    let mut notes = metadata.file_metadata().key_value_metadata().into_iter().flatten();
    notes.any(|note| match note.key.as_str() {
        "org.apache.spark.legacyDateTime" | "org.apache.spark.legacyINT96" => true,
        "org.apache.spark.version" => {
            note.value.as_deref().is_some_and(|version| version.starts_with("2."))
        }
        _ => false,
    })
}

/// The two calendars differ only before 15 October 1582.
fn check_calendar(name: &str, field: &Field, column: &Column) -> Result<()> {
    const FIRST_GREGORIAN_DAY: i64 = -141_427;
    let unit = if field.ty == DataType::Date { 1 } else { MICROS_PER_DAY };
    let is_ancient =
        |value: Value| matches!(value, Value::Int(time) if time < FIRST_GREGORIAN_DAY * unit);
    if field.ty.is_datetime() && column.values().any(is_ancient) {
        return Err(Error::unsupported(format_args!(
            "dates before 1582 in Spark 2's calendar, as in the column `{}` of {name}",
            field.name
        ))
        .help("read the file with Spark 3 or later, and write it again"));
    }
    Ok(())
}

fn spark_field(field: &FieldRef) -> Result<Field> {
    Ok(Field::nullable(field.name(), spark_type(field.data_type())?))
}

fn spark_type(layout: &Layout) -> Result<DataType> {
    Ok(match layout {
        Layout::Boolean => DataType::Boolean,
        Layout::Int8 => DataType::Byte,
        Layout::Int16 | Layout::UInt8 => DataType::Short,
        Layout::Int32 | Layout::UInt16 => DataType::Int,
        Layout::Int64 | Layout::UInt32 => DataType::Long,
        Layout::Float32 => DataType::Float,
        Layout::Float64 => DataType::Double,
        Layout::Decimal64(precision, scale) | Layout::Decimal128(precision, scale) => {
            DataType::decimal((*precision).into(), (*scale).into())?
        }
        Layout::Utf8 | Layout::LargeUtf8 | Layout::Dictionary(..) => DataType::String,
        Layout::Date32 => DataType::Date,
        Layout::Timestamp(..) => DataType::Timestamp,
        Layout::UInt64 => DataType::Decimal(20, 0),
        Layout::List(element) => DataType::array_of(spark_type(element.data_type())?),
        Layout::Struct(fields) => {
            DataType::struct_of(fields.iter().map(spark_field).collect::<Result<_>>()?)
        }
        Layout::Map(entries, _) => {
            let default_size = spark_type(entries.data_type())?.default_size() as u32;
            DataType::Unsupported { name: "map", default_size }
        }
        Layout::Binary | Layout::FixedSizeBinary(_) => {
            DataType::Unsupported { name: "binary", default_size: 100 }
        }
        Layout::Null => DataType::Unsupported { name: "void", default_size: 4 },
        Layout::Time32(_) | Layout::Time64(_) => {
            DataType::Unsupported { name: "time", default_size: 8 }
        }
        _ => DataType::Unsupported { name: "unknown", default_size: 8 },
    })
}

pub(super) fn infer(files: &[File]) -> Result<Vec<Field>> {
    let Some(footer) = files.first().map(footer).transpose()?.flatten() else {
        return Err(Error::analysis("UNABLE_TO_INFER_SCHEMA", "the folder holds no Parquet files"));
    };
    footer.schema().fields().iter().map(spark_field).collect()
}

/// Whole numbers, dates or times as 64 bits. Times become microseconds.
fn widen<T: ArrowPrimitiveType>(array: &ArrayRef) -> Column {
    let ints = array.as_primitive::<T>().unary::<_, Int64Type>(|int| int.to_i64().unwrap_or(0));
    Column::new(match array.data_type() {
        Layout::Timestamp(TimeUnit::Nanosecond, _) => ints.unary(|nanos| nanos.div_euclid(1000)),
        Layout::Timestamp(TimeUnit::Millisecond, _) => {
            ints.unary(|millis| millis.saturating_mul(1000))
        }
        _ => ints,
    })
}

/// The array in the layout that joinlab keeps its type in.
fn convert(array: &ArrayRef, ty: &DataType) -> Column {
    macro_rules! widen_as {
        ($arrow_type:ty) => {
            widen::<$arrow_type>(array)
        };
    }
    match array.data_type() {
        Layout::Boolean | Layout::Int64 | Layout::Float64 | Layout::LargeUtf8 => {
            array.clone().into()
        }
        Layout::Float32 => {
            Column::new(array.as_primitive::<Float32Type>().unary::<_, Float64Type>(f64::from))
        }
        Layout::Decimal64(..) => {
            let digits = array.as_primitive::<Decimal64Type>().values().clone();
            Column::new(Decimal64Array::new(digits, array.nulls().cloned()))
        }
        Layout::Decimal128(..) => {
            let digits = array.as_primitive::<Decimal128Type>().values().iter().copied();
            Column::decimals(ty, digits, array.nulls().cloned())
        }
        Layout::UInt64 => {
            Column::new(array.as_primitive::<UInt64Type>().unary::<_, Decimal128Type>(i128::from))
        }
        Layout::List(_) => {
            let list =
                |items: ArrayRef| Value::List(convert(&items, ty.element()).values().collect());
            let lists: Vec<_> = array
                .as_list::<i32>()
                .iter()
                .map(|items| items.map_or(Value::Null, list))
                .collect();
            Column::from_values(ty, &lists)
        }
        Layout::Struct(_) => {
            let fields = array.as_struct().columns().iter().zip(ty.fields());
            let fields = fields.map(|(values, field)| convert(values, &field.ty)).collect();
            Column::of_fields(fields, array.nulls().cloned(), array.len())
        }
        layout => downcast_integer! {
            layout => (widen_as),
            _ => downcast_temporal! { layout => (widen_as), _ => Column::repeat(&Value::Null, ty, array.len()) }
        },
    }
}

/// Reads `fields` from the row groups that belong to a range of the file's bytes.
pub(super) fn read(
    file: &File,
    range: Range<u64>,
    fields: &[&Field],
    sink: &mut Sink,
) -> Result<bool> {
    match &file.content {
        Content::Bytes(bytes) => read_from(&file.name, || Ok(bytes.clone()), range, fields, sink),
        Content::OnDisk(on_disk) => read_from(&file.name, || on_disk.open(), range, fields, sink),
        Content::Rows(_) => Ok(true),
    }
}

fn middle_byte(group: &RowGroupMetaData) -> u64 {
    let start = group
        .columns()
        .first()
        .map_or(0, |column| column.dictionary_page_offset().unwrap_or(column.data_page_offset()));
    start.saturating_add(group.compressed_size() / 2) as u64
}

fn position_of(field: &Field, schema: &Schema) -> Option<usize> {
    schema.fields().iter().position(|stored| stored.name().eq_ignore_ascii_case(&field.name))
}

/// A column that the file lacks is all NULL.
fn column_of(name: &str, records: &RecordBatch, field: &Field) -> Result<Column> {
    let Some(position) = position_of(field, records.schema_ref()) else {
        return Ok(Column::repeat(&Value::Null, &field.ty, records.num_rows()));
    };
    let array = records.column(position);
    let column = |stored: &DataType| match array.as_dictionary_opt::<UInt32Type>() {
        Some(coded) => contained(|| Column::of_words(coded.values().as_string(), coded.keys()))
            .map_err(|cause| unreadable(name, cause)),
        None => Ok(convert(array, stored)),
    };
    match spark_type(array.data_type())? {
        stored if stored == field.ty => column(&stored),
        stored if cast::is_widening(&stored, &field.ty) => {
            cast::column(&column(&stored)?, &stored, &field.ty, cast::OnFailure::Raise)
        }
        stored => Err(Error::spark(
            "SparkException",
            "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
            format!("{name} holds `{}` as {stored}, not {}", field.name, field.ty),
        )),
    }
}

/// Reads some of the wanted fields of one row group.
struct FieldReader<'a> {
    name: &'a str,
    fields: &'a [&'a Field],
    records: ParquetRecordBatchReader,
}

impl FieldReader<'_> {
    fn next_columns(&mut self, rows: usize) -> Result<Vec<Column>> {
        let records = contained(|| self.records.next().transpose());
        match records.map_err(|cause| unreadable(self.name, cause))? {
            Some(records) if records.num_rows() == rows => {
                self.fields.iter().map(|field| column_of(self.name, &records, field)).collect()
            }
            _ => Err(unreadable(self.name, "it is damaged")),
        }
    }
}

/// Each row group has readers of its own, so that no batch mixes two dictionaries. A large one has
/// several, so that a core with no task can decode some of another task's columns.
fn read_from<Contents: ChunkReader + 'static>(
    name: &str,
    open: impl Fn() -> Result<Contents>,
    range: Range<u64>,
    fields: &[&Field],
    sink: &mut Sink,
) -> Result<bool> {
    /// Each holds the file open.
    const MOST_READERS: usize = 4;
    let footer = read_footer(name, &open()?)?;
    let has_old_calendar = has_old_calendar(footer.metadata());
    let groups = footer.metadata().row_groups().iter().enumerate();
    for (index, group) in groups.filter(|(_, group)| range.contains(&middle_byte(group))) {
        let rows = group.num_rows().max(0) as usize;
        let reader_count = if rows > BATCH_ROWS { MOST_READERS } else { 1 };
        let mut readers = Vec::new();
        for fields in fields.chunks(fields.len().div_ceil(reader_count).max(1)) {
            let positions = fields.iter().filter_map(|field| position_of(field, footer.schema()));
            let builder =
                ParquetRecordBatchReaderBuilder::new_with_metadata(open()?, footer.clone())
                    .with_row_groups(vec![index])
                    .with_projection(ProjectionMask::roots(footer.parquet_schema(), positions))
                    .with_batch_size(BATCH_ROWS);
            let records = contained(|| builder.build()).map_err(|cause| unreadable(name, cause))?;
            readers.push(FieldReader { name, fields, records });
        }
        for start in (0..rows).step_by(BATCH_ROWS) {
            let len = BATCH_ROWS.min(rows - start);
            let parts = readers.par_iter_mut().map(|reader| reader.next_columns(len));
            let columns = parts.collect::<Result<Vec<_>>>()?.concat();
            for (field, column) in fields.iter().zip(&columns).filter(|_| has_old_calendar) {
                check_calendar(name, field, column)?;
            }
            if !sink(Batch::new(columns, len))? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
