//! A spreadsheet's export, made into plain CSV: commas, one header, no padding and no empty rows.

use std::borrow::Cow;
use std::path::Path;

use bytes::Bytes;
use csv::{ReaderBuilder, StringRecord};

use super::cell_rules::{self, CellRule};
use super::columns::{self, SheetColumn};
use super::numbers;
use crate::data::text;
use crate::error::{Error, Result};

/// A spreadsheet's file, rewritten as plain CSV.
pub(super) struct Sheet {
    pub clean: Bytes,
    pub header: Vec<String>,
    /// The columns that look like numbers and must stay text, because of their leading zeros.
    pub codes: Vec<usize>,
}

/// Where the table is in a text, and how its cells are parted.
struct Layout<'a> {
    name: &'a str,
    text: &'a str,
    delimiter: u8,
    /// Whether a quote inside a cell is written `\"`, as Spark writes it, and not `""`.
    has_backslashes: bool,
    /// The byte that the header starts at.
    start: usize,
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// A space before an opening quote hides the quote from the reader.
fn without_padding(text: &str, delimiter: u8) -> Cow<'_, str> {
    let padded = format!("{} \"", delimiter as char);
    if !text.contains(&padded) {
        return text.into();
    }
    let bare = |(index, part): (usize, &'_ str)| {
        let is_padding =
            index.is_multiple_of(2) && part.trim_end_matches(' ').ends_with(delimiter as char);
        if is_padding { part.trim_end_matches(' ') } else { part }.to_owned()
    };
    text.split('"').enumerate().map(bare).collect::<Vec<_>>().join("\"").into()
}

fn delimiter(text: &str) -> u8 {
    if let Some(&[named, ..]) = text.trim_start_matches('"').strip_prefix("sep=").map(str::as_bytes)
    {
        return named;
    }
    let sample = &text.as_bytes()[..text.len().min(64 << 10)];
    let sniffed = csv_nose::Sniffer::new().sniff_bytes(sample).map(|found| found.dialect.delimiter);
    // The sniffer would also split a single column of names at its spaces.
    let lines = || sample.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let is_common =
        |found: &u8| 2 * lines().filter(|line| line.contains(found)).count() >= lines().count();
    sniffed.ok().filter(|found| b";\t|".contains(found)).filter(is_common).unwrap_or(b',')
}

/// In a spreadsheet's file, `\"` can only be a cell that ends in a backslash.
fn has_backslashes(name: &str, text: &str, delimiter: u8) -> bool {
    let is_sparks =
        Path::new(name).file_name().is_some_and(|file| file.to_string_lossy().starts_with("part-"));
    let mut after = text.match_indices("\\\"").map(|(at, _)| text.as_bytes().get(at + 2));
    is_sparks
        || after
            .any(|next| next.is_some_and(|next| ![delimiter, b'"', b'\r', b'\n'].contains(next)))
}

/// A row that only frames a table in Markdown: a fence, or the rule under the header.
fn is_frame(record: &StringRecord) -> bool {
    let is_rule = |cell: &str| cell.trim().chars().all(|letter| "-:".contains(letter));
    record[0].starts_with("```") || record.as_slice().contains("---") && record.iter().all(is_rule)
}

impl<'a> Layout<'a> {
    fn records(&self) -> csv::Reader<&'a [u8]> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.delimiter);
        builder.escape(self.has_backslashes.then_some(b'\\'));
        builder.from_reader(&self.text.as_bytes()[self.start..])
    }

    fn fault(&self, record: &StringRecord, message: &str) -> Error {
        let offset = self.start + record.position().map_or(0, |at| at.byte() as usize);
        let blank =
            self.text[offset..].len() - self.text[offset..].trim_start_matches(['\r', '\n']).len();
        Error::file(format!(
            "{}:{}: {message}",
            self.name,
            text::line_at(self.text, offset + blank)
        ))
    }

    /// Moves past any title, to the first row that is more than half as full as the fullest.
    fn find_header(&mut self) -> Result<Vec<String>> {
        let is_table = |record: &StringRecord| !record[0].starts_with("sep=") && !is_frame(record);
        let first: Vec<_> =
            self.records().into_records().flatten().filter(is_table).take(50).collect();
        let fullest = first.iter().map(filled).max().unwrap_or(0);
        let mut widths: Vec<_> =
            first.iter().filter(|row| 2 * filled(row) > fullest).map(StringRecord::len).collect();
        widths.sort_unstable();
        let usual = widths.get(widths.len() / 2).copied().unwrap_or(0);
        // A data frame that was saved with its index has no name for its first column.
        let is_header = |row: &&StringRecord| {
            filled(row) > 0 && filled(row) + usize::from(row[0].is_empty()) >= fullest.min(usual)
        };
        let is_near = |row: &&StringRecord| 2 * filled(row) > fullest;
        let header = first.iter().find(is_header).filter(|row| !row.iter().any(numbers::is_number));
        let Some(header) = header.or_else(|| first.iter().find(is_near)) else {
            return Err(Error::file(format!("{} is empty", self.name)));
        };
        if numbers::is_number(&header[0]) {
            let message = format!(
                "the first row starts with the number {}, so the file has no header",
                &header[0]
            );
            return Err(self.fault(header, &message).help("add a line of column names above it"));
        }
        self.start = header.position().map_or(0, |at| at.byte() as usize);
        Ok(header.iter().map(|name| name.trim().to_owned()).collect())
    }

    /// Calls `visit` on each row below the header that is not empty. Gives whether all rows were
    /// so.
    fn each_row(
        &self,
        step: &dyn Fn(f32) -> Result<()>,
        mut visit: impl FnMut(&StringRecord) -> Result<()>,
    ) -> Result<bool> {
        let mut records = self.records();
        let mut record = StringRecord::new();
        let mut is_dense = true;
        for index in 0usize.. {
            if !records
                .read_record(&mut record)
                .map_err(|error| Error::file(format!("{}: {error}", self.name)))?
            {
                break;
            }
            if index.is_multiple_of(1 << 14) {
                step(records.position().byte() as f32 / self.text.len() as f32)?;
            }
            if record.iter().all(|cell| cell.trim().is_empty()) || is_frame(&record) {
                is_dense = false;
            } else if index > 0 {
                visit(&record)?;
            }
        }
        Ok(is_dense)
    }
}

/// Whether a quoted cell holds a line break, so that the file cannot be cut at any line.
pub(super) fn has_broken_line(clean: &[u8]) -> bool {
    let mut quotes = memchr::memchr_iter(b'"', clean);
    std::iter::from_fn(|| quotes.next().zip(quotes.next()))
        .any(|(open, close)| clean[open..close].contains(&b'\n'))
}

/// What a first pass over the rows found.
struct Survey {
    columns: Vec<SheetColumn>,
    /// Whether there are no empty rows, and no spaces around cells.
    is_neat: bool,
}

impl Layout<'_> {
    fn has_odd_quotes(&self) -> bool {
        let escaped = if self.has_backslashes { self.text.matches("\\\"").count() } else { 0 };
        !(self.text.matches('"').count() - escaped).is_multiple_of(2)
    }

    /// Refuses a row that cannot be data.
    fn check_row(
        &self,
        record: &StringRecord,
        width: usize,
        starts_with_numbers: impl Fn() -> bool,
    ) -> Result<()> {
        if record.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            let message =
                format!("this row has {} cells, and the header has {width}", record.len());
            return Err(self
                .fault(record, &message)
                .help("put quotes around a cell that holds the separator"));
        }
        if record[record.len() - 1].contains('\n') && self.has_odd_quotes() {
            return Err(self.fault(record, "a quote that opens here is never closed"));
        }
        let label = record[0].trim().trim_end_matches(':');
        if label.eq_ignore_ascii_case("total") && starts_with_numbers() {
            let message = "this row looks like a total, and not like data";
            return Err(self.fault(record, message).help("delete it"));
        }
        Ok(())
    }

    fn survey(&self, width: usize, step: &dyn Fn(f32) -> Result<()>) -> Result<Survey> {
        let mut columns = vec![SheetColumn::default(); width];
        let mut is_trimmed = true;
        // It is seen last, so that it can be compared with the rows below it.
        let mut first_row: Option<StringRecord> = None;
        let is_dense = self.each_row(step, |record| {
            self.check_row(record, width, || {
                let first_is_number =
                    first_row.as_ref().is_some_and(|row| numbers::is_number(&row[0]));
                columns[0].spelling.holds_numbers() || columns[0].is_empty() && first_is_number
            })?;
            is_trimmed &= record.iter().all(|cell| cell.trim().len() == cell.len());
            if first_row.is_none() {
                first_row = Some(record.clone());
                return Ok(());
            }
            for (column, cell) in columns.iter_mut().zip(record) {
                column.see(cell.trim());
            }
            Ok(())
        })?;
        if let Some(row) = &first_row {
            let cells: Vec<_> = row.iter().map(|cell| cell.trim().to_owned()).collect();
            if columns::looks_like_units(&cells, &columns) {
                let message = "this row has words above columns of numbers, like a row of units";
                return Err(self
                    .fault(row, message)
                    .help("delete it, or make it part of the header"));
            }
            for (column, cell) in columns.iter_mut().zip(&cells) {
                column.see(cell);
            }
        }
        Ok(Survey { columns, is_neat: is_dense && is_trimmed })
    }

    /// The table as plain CSV.
    fn rewrite(
        &self,
        header: &[String],
        rules: &[CellRule],
        step: &dyn Fn(f32) -> Result<()>,
    ) -> Result<Bytes> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let failed = |error| Error::file(format!("{}: {error}", self.name));
        writer.write_record(header).map_err(failed)?;
        self.each_row(step, |record| {
            for rule in rules {
                let cell = record.get(rule.column).unwrap_or_default().trim();
                writer.write_field(rule.apply(cell).as_bytes()).map_err(failed)?;
            }
            writer.write_record(None::<&[u8]>).map_err(failed)
        })?;
        let clean = writer.into_inner().map_err(|error| failed(error.into_error().into()))?;
        Ok(clean.into())
    }
}

/// Reads the rows twice: once to learn how each column is written, and once to rewrite it. A file
/// that is already plain is used as it is.
pub(super) fn tidy(name: &str, bytes: &Bytes, step: &dyn Fn(f32) -> Result<()>) -> Result<Sheet> {
    let decoded = text::decode(bytes);
    if decoded.contains('\0') {
        return Err(Error::file(format!("{name} is not a text file")).help("save it as CSV UTF-8"));
    }
    let delimiter = delimiter(&decoded);
    let text = without_padding(&decoded, delimiter);
    let has_backslashes = has_backslashes(name, &text, delimiter);
    let mut layout = Layout { name, text: &text, delimiter, has_backslashes, start: 0 };
    let written_header = layout.find_header()?;
    let Survey { columns, is_neat } =
        layout.survey(written_header.len(), &|done| step(done / 2.0))?;

    let mut rules = cell_rules::decide(name, &written_header, &columns, delimiter)?;
    // A spreadsheet pads its rows with empty columns.
    rules
        .retain(|rule| !written_header[rule.column].is_empty() || !columns[rule.column].is_empty());
    let header: Vec<_> = rules.iter().map(|rule| written_header[rule.column].clone()).collect();
    let codes = (0..rules.len()).filter(|&at| columns[rules[at].column].spelling.is_code).collect();

    let is_plain = is_neat
        && delimiter == b','
        && layout.start == 0
        && rules.len() == columns.len()
        && rules.iter().all(CellRule::changes_nothing)
        && text.as_bytes() == &bytes[..]
        && !text.contains(['"', '\r'])
        && text.starts_with(&(header.join(",") + "\n"));
    let clean = if is_plain {
        bytes.clone()
    } else {
        layout.rewrite(&header, &rules, &|done| step(0.5 + done / 2.0))?
    };
    Ok(Sheet { clean, header, codes })
}
