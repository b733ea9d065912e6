//! CSV, with Spark's defaults and its schema inference.

use bytes::Bytes;
use csv::{Reader, ReaderBuilder, StringRecord};

use super::options::{ParseMode, TimeFormats};
use super::quoting::Quoting;
use super::{Options, Scan, Sink, in_pieces, line_of, unreadable, whole_lines};
use crate::data::{BATCH_ROWS, Batch, ColumnBuilder, DataType, Field, Value, decimal, time};
use crate::error::{Error, Result};

struct Dialect<'a> {
    builder: ReaderBuilder,
    null: &'a str,
    trim_start: bool,
    trim_end: bool,
    prefers_dates: bool,
    formats: TimeFormats,
}

impl<'a> Dialect<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        let mut builder = ReaderBuilder::new();
        let quote = options.character("quote", Some(b'"'))?;
        builder
            .has_headers(false)
            .flexible(true)
            .quoting(quote.is_some())
            .quote(quote.unwrap_or_default());
        builder.delimiter(options.character("sep", None)?.unwrap_or(b','));
        builder.escape(
            options.character("escape", Some(b'\\'))?.filter(|escape| Some(*escape) != quote),
        );
        builder.comment(options.character("comment", None)?);
        Ok(Self {
            builder,
            null: options.get("nullvalue").unwrap_or(""),
            trim_start: options.flag("ignoreleadingwhitespace"),
            trim_end: options.flag("ignoretrailingwhitespace"),
            prefers_dates: options.get("preferdate").is_none() || options.flag("preferdate"),
            formats: options.time_formats()?,
        })
    }

    fn records<'b>(&self, bytes: &'b [u8]) -> Records<'b> {
        Records { reader: self.builder.from_reader(bytes), record: StringRecord::new() }
    }

    /// A field's text, unless it is missing or stands for NULL.
    #[inline]
    fn text<'b>(&self, record: &'b StringRecord, index: usize) -> Option<&'b str> {
        let text = record.get(index)?;
        let text = if self.trim_start { text.trim_start() } else { text };
        let text = if self.trim_end { text.trim_end() } else { text };
        (!text.is_empty() && text != self.null).then_some(text)
    }

    /// Spark reads `12:30:00` as that time on the day that the job runs.
    fn is_time_of_day(&self, text: &str) -> bool {
        self.formats.timestamp.is_none()
            && text.find(':').is_some_and(|colon| colon <= 2)
            && time::parse_timestamp(&format!("2000-01-01 {text}")).is_some()
    }

    /// Unlike a cast, Spark's reader allows commas in a decimal.
    #[inline]
    fn parse(&self, text: &str, ty: &DataType) -> Option<Value> {
        if ty.is_decimal() {
            return self.formats.parse(&text.replace(',', ""), ty);
        }
        self.formats.parse(text, ty)
    }

    /// The narrowest type that holds `text` and all that `so_far` held.
    fn widen(&self, so_far: &DataType, text: &str) -> DataType {
        use DataType as T;
        let fits = |ty: &T| match ty {
            T::String => true,
            T::Date if !self.prefers_dates => false,
            T::Timestamp if self.is_time_of_day(text) => true,
            T::Date if self.formats.date.is_none() && text.len() != 10 => false,
            T::Null => false,
            T::Decimal(..) => {
                decimal::parse_exact(text).is_some_and(|(_, _, scale)| scale == 0)
                    && !text.contains(['e', 'E', ' ', '\t'])
            }
            _ => self.formats.parse(text, ty).is_some(),
        };
        if !so_far.is_decimal() && fits(so_far) {
            return so_far.clone();
        }
        let digits = T::Decimal(text.trim_start_matches('-').len().min(38) as u8, 0);
        let narrowest = [T::Int, T::Long, digits, T::Double, T::Date, T::Timestamp, T::Boolean]
            .into_iter()
            .find(fits);
        merge(so_far, &narrowest.unwrap_or(T::String))
    }
}

fn merge(a: &DataType, b: &DataType) -> DataType {
    use DataType as T;
    match (a, b) {
        (T::Null, only) | (only, T::Null) => only.clone(),
        _ if a == b => a.clone(),
        (T::Double, other) | (other, T::Double) if other.is_numeric() => T::Double,
        (T::Decimal(a, _), T::Decimal(b, _)) => T::Decimal(*a.max(b), 0),
        (T::Decimal(digits, _), other) | (other, T::Decimal(digits, _)) if other.is_integral() => {
            T::Decimal(20.max(*digits), 0)
        }
        _ if a.is_integral() && b.is_integral() => T::Long,
        _ if a.is_datetime() && b.is_datetime() => T::Timestamp,
        _ => T::String,
    }
}

struct Records<'a> {
    reader: Reader<&'a [u8]>,
    record: StringRecord,
}

impl Records<'_> {
    /// The next record that is not a blank line. Reading decoded text from memory, with any number
    /// of fields, cannot fail.
    fn next(&mut self) -> Option<&StringRecord> {
        while self.reader.read_record(&mut self.record).ok()? {
            if self.record.len() > 1 || !self.record[0].trim_ascii().is_empty() {
                return Some(&self.record);
            }
        }
        None
    }
}

pub(super) fn check_quotes(name: &str, bytes: &[u8], options: &Options) -> Result<()> {
    let Some(quote) = options.character("quote", Some(b'"'))? else { return Ok(()) };
    let quoting = Quoting {
        delimiter: options.character("sep", None)?.unwrap_or(b','),
        quote,
        escape: options.character("escape", Some(b'\\'))?,
        comment: options.character("comment", None)?,
        is_multiline: options.is_multiline(),
        keeps_empty_text: options.get("nullvalue").is_some_and(|null| !null.is_empty()),
    };
    quoting.check(name, bytes)
}

pub(super) fn infer(files: &[(&str, &Bytes)], options: &Options) -> Result<Vec<Field>> {
    let dialect = Dialect::new(options)?;
    let Some(first) = files.iter().find_map(|(_, bytes)| dialect.records(bytes).next().cloned())
    else {
        return Ok(Vec::new());
    };
    let header = options.flag("header");
    let scan = |lines: &[u8], is_first: bool| {
        let mut types = vec![DataType::Null; first.len()];
        let mut records = dialect.records(lines);
        if header && is_first {
            records.next();
        }
        while let Some(record) = records.next() {
            for (index, ty) in
                types.iter_mut().enumerate().filter(|(_, ty)| **ty != DataType::String)
            {
                if let Some(text) = dialect.text(record, index) {
                    *ty = dialect.widen(ty, text);
                }
            }
        }
        types
    };
    let found = in_pieces(if options.flag("inferschema") { files } else { &[] }, options, scan);
    let titles: Vec<_> =
        (0..first.len()).map(|index| dialect.text(&first, index).filter(|_| header)).collect();
    let mut uses = std::collections::HashMap::<_, usize>::new();
    for title in titles.iter().flatten() {
        *uses.entry(title.to_ascii_lowercase()).or_default() += 1;
    }
    let field = |(index, title): (usize, Option<&str>)| {
        let repeated = |title: &str| uses[&title.to_ascii_lowercase()] > 1;
        let name = match title {
            None => format!("_c{index}"),
            Some(title) if repeated(title) => format!("{title}{index}"),
            Some(title) => title.to_owned(),
        };
        let ty = found.iter().fold(DataType::Null, |ty, types| merge(&ty, &types[index]));
        Field::nullable(name, if ty == DataType::Null { DataType::String } else { ty })
    };
    Ok(titles.iter().copied().enumerate().map(field).collect())
}

/// Turns the records of one piece of a file into rows.
struct RowReader<'a> {
    scan: &'a Scan<'a>,
    piece: &'a [u8],
    dialect: &'a Dialect<'a>,
    fields: &'a [Field],
    mode: ParseMode,
}

impl RowReader<'_> {
    fn line(&self, record: &StringRecord) -> usize {
        let offset = record.position().map_or(0, |position| position.byte() as usize);
        line_of(self.scan.bytes, &self.piece[offset..])
    }

    /// Spark counts a record's cells only when it reads all the columns.
    fn is_malformed(&self, record: &StringRecord) -> bool {
        let is_misfit = |&index: &usize| {
            let text = self.dialect.text(record, index);
            text.is_some_and(|text| self.dialect.parse(text, &self.fields[index].ty).is_none())
        };
        let reads_all = self.scan.columns.len() == self.fields.len();
        self.scan.columns.iter().any(is_misfit) || reads_all && record.len() != self.fields.len()
    }

    fn keeps(&self, record: &StringRecord) -> Result<bool> {
        match self.mode {
            ParseMode::DropMalformed => Ok(!self.is_malformed(record)),
            ParseMode::FailFast if self.is_malformed(record) => {
                let line = self.line(record);
                Err(unreadable(self.scan.name, format_args!("line {line} does not fit the schema")))
            }
            _ => Ok(true),
        }
    }

    fn push_cell(
        &self,
        builder: &mut ColumnBuilder,
        record: &StringRecord,
        index: usize,
    ) -> Result<()> {
        let ty = &self.fields[index].ty;
        match (builder, self.dialect.text(record, index)) {
            (ColumnBuilder::Str(texts), text) => texts.append_option(text),
            (builder, None) => builder.push(&Value::Null),
            (builder, Some(text)) => match self.dialect.parse(text, ty) {
                None if *ty == DataType::Timestamp && self.dialect.is_time_of_day(text) => {
                    let place = format!("{}:{}", self.scan.name, self.line(record));
                    return Err(Error::unsupported(format_args!(
                        "the time `{text}` with no date, at {place}"
                    ))
                    .help("give a schema in which that column is a string"));
                }
                value => builder.push(&value.unwrap_or(Value::Null)),
            },
        }
        Ok(())
    }
}

pub(super) fn read(scan: &Scan, sink: &mut Sink) -> Result<bool> {
    let options = &scan.table.options;
    let fields = scan.table.stored_fields();
    if fields.iter().any(|field| field.name == "_corrupt_record") {
        return Err(Error::unsupported("the column `_corrupt_record` in a CSV schema"));
    }
    let dialect = Dialect::new(options)?;
    let piece = whole_lines(scan.bytes, scan.range.clone());
    let reader = RowReader { scan, piece, dialect: &dialect, fields, mode: options.mode() };
    let mut records = dialect.records(piece);
    if options.flag("header") && scan.range.start == 0 {
        records.next();
    }
    loop {
        let mut builders: Vec<_> =
            scan.columns.iter().map(|&index| ColumnBuilder::new(&fields[index].ty)).collect();
        let mut len = 0;
        while len < BATCH_ROWS
            && let Some(record) = records.next()
        {
            if reader.keeps(record)? {
                len += 1;
                for (builder, &index) in builders.iter_mut().zip(scan.columns) {
                    reader.push_cell(builder, record, index)?;
                }
            }
        }
        if len == 0 {
            return Ok(true);
        }
        if !sink(Batch::new(builders.into_iter().map(ColumnBuilder::finish).collect(), len))? {
            return Ok(false);
        }
    }
}
