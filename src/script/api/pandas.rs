//! As much of pandas as it takes to print `toPandas()`, or to hand a small table to Spark.

use std::rc::Rc;

use super::{Spark, names_of};
use crate::error::{Error, Result};
use crate::script::eval::{Args, Interpreter, Object, RecordClass, SequenceKind};

/// A pandas DataFrame.
pub struct PandasTable {
    pub names: Vec<String>,
    columns: Vec<Vec<Object>>,
    /// One column that was picked by its name can only become a list.
    is_series: bool,
}

/// How a table is printed.
#[derive(Clone, Copy)]
pub(super) struct PandasStyle {
    has_index: bool,
    /// Whether rows, columns and letters are left out to fit a terminal.
    is_shortened: bool,
}

impl PandasStyle {
    pub const PRINTED: Self = Self { has_index: true, is_shortened: true };
    pub const WHOLE: Self = Self { has_index: true, is_shortened: false };
}

const TERMINAL_WIDTH: usize = 80;
const MOST_ROWS: usize = 60;
const ROWS_AT_EACH_END: usize = 5;
const WIDEST_CELL: usize = 50;
const DOTS: &str = "...";

fn refusal() -> Error {
    Error::unsupported("pandas, except for printing a table")
}

impl PandasTable {
    /// A column of numbers that has a gap, or any fraction, becomes floats with NaN.
    pub fn new(names: Vec<String>, rows: &[Vec<Object>]) -> Self {
        let column = |place: usize| {
            let cells: Vec<_> =
                rows.iter().map(|row| row.get(place).cloned().unwrap_or(Object::None)).collect();
            let is_number = |cell: &Object| matches!(cell, Object::Int(_) | Object::Float(_));
            let is_numeric = cells.iter().any(is_number)
                && cells.iter().all(|cell| is_number(cell) || cell.is_none());
            if is_numeric && !cells.iter().all(|cell| matches!(cell, Object::Int(_))) {
                return cells
                    .iter()
                    .map(|cell| Object::Float(cell.as_float().unwrap_or(f64::NAN)))
                    .collect();
            }
            cells
        };
        Self { columns: (0..names.len()).map(column).collect(), names, is_series: false }
    }

    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Vec::len)
    }

    /// Its rows as Spark takes them, with NULL for NaN.
    pub fn rows(&self) -> Object {
        let kind = SequenceKind::Record(RecordClass::row(self.names.clone()));
        let cell = |cell: &Object| {
            if cell.as_float().is_some_and(f64::is_nan) { Object::None } else { cell.clone() }
        };
        Object::list((0..self.len()).map(|row| {
            Object::sequence(kind.clone(), self.columns.iter().map(|column| cell(&column[row])))
        }))
    }

    pub(super) fn column(&self, name: &Object) -> Result<Object> {
        let place = self
            .names
            .iter()
            .position(|known| Some(known.as_str()) == name.as_str())
            .ok_or_else(refusal)?;
        let series = Self {
            names: vec![self.names[place].clone()],
            columns: vec![self.columns[place].clone()],
            is_series: true,
        };
        Ok(Spark::Pandas(Rc::new(series)).into())
    }

    pub(super) fn property(&self, name: &str) -> Result<Option<Object>> {
        match name {
            "tolist" | "to_list" if self.is_series => Ok(None),
            _ if self.is_series => Err(refusal()),
            "shape" => Ok(Some(Object::tuple([self.len().into(), self.names.len().into()]))),
            "empty" => Ok(Some(Object::Bool(self.len() == 0))),
            "head" | "to_string" => Ok(None),
            _ => Err(refusal()),
        }
    }
}

/// Floats with one number of decimals for the whole column. `None` if pandas would use exponents.
fn floats(cells: &[f64], sign: &str) -> Option<Vec<String>> {
    const DECIMALS: usize = 6;
    const WIDEST: usize = 12;
    let finite = || cells.iter().filter(|cell| cell.is_finite());
    let needed = |cell: &f64| {
        DECIMALS
            - format!("{cell:.DECIMALS$}")
                .bytes()
                .rev()
                .take_while(|digit| *digit == b'0')
                .count()
                .min(DECIMALS - 1)
    };
    let decimals = finite().map(needed).max().unwrap_or(1);
    let text = |cell: &f64| match cell {
        _ if cell.is_nan() => "NaN".to_owned(),
        _ => format!("{}{cell:.decimals$}", if cell.is_sign_negative() { "" } else { sign }),
    };
    let texts: Vec<_> = cells.iter().map(text).collect();
    let is_too_large =
        finite().any(|cell| cell.abs() > 1e6) && texts.iter().any(|text| text.len() > WIDEST);
    let is_too_small = finite().any(|cell| *cell != 0.0 && cell.abs() < 1e-6);
    (!is_too_large && !is_too_small).then_some(texts)
}

fn width(column: &[String]) -> usize {
    column.iter().map(|text| text.chars().count()).max().unwrap_or(0)
}

/// The first column is the index, which goes to the left. The others go to the right.
fn side_by_side(columns: &[Vec<String>], has_index: bool) -> String {
    let mut lines = vec![Vec::new(); columns[0].len()];
    for (place, column) in columns.iter().enumerate().skip(usize::from(!has_index)) {
        let width = width(column);
        for (line, cell) in lines.iter_mut().zip(column) {
            line.push(if place == 0 {
                format!("{cell:<width$}")
            } else {
                format!("{cell:>width$}")
            });
        }
    }
    lines.iter().map(|cells| cells.join(" ")).collect::<Vec<_>>().join("\n")
}

/// How many columns fit beside the index, when pandas leaves out those in the middle.
fn columns_that_fit(all: &[Vec<String>]) -> usize {
    let mut widths: Vec<_> = all.iter().map(|column| width(column) + 1).collect();
    while widths.iter().sum::<usize>() > TERMINAL_WIDTH && widths.len() > 1 {
        widths.remove((widths.len() as f64 / 2.0).round_ties_even() as usize);
    }
    (widths.len() - 1).max(2)
}

impl Interpreter<'_, '_> {
    /// `pandas.DataFrame(data, columns=…)`.
    pub(super) fn pandas_table(&mut self, args: &Args) -> Result<Object> {
        let [data, index, names] = args.bind(["data", "index?", "columns?"])?;
        let (names, rows) = match &data {
            _ if !index.is_none() => return Err(refusal()),
            Object::Dict(columns) if names.is_none() => (
                names_of(&data)?,
                self.zipped(&columns.borrow().values().cloned().collect::<Vec<_>>())?,
            ),
            Object::Sequence(_) if !names.is_none() => (
                names_of(&names)?,
                self.items(&data)?.iter().map(|row| self.items(row)).collect::<Result<_>>()?,
            ),
            _ => return Err(refusal()),
        };
        Ok(Spark::Pandas(Rc::new(PandasTable::new(names, &rows))).into())
    }

    pub(super) fn pandas_method(
        &mut self,
        table: &PandasTable,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        Ok(Some(match name {
            "head" => {
                let count = args.bind(["n?"])?[0]
                    .as_int()
                    .map_or(ROWS_AT_EACH_END, |count| count.max(0) as usize)
                    .min(table.len());
                let columns = table.columns.iter().map(|column| column[..count].to_vec()).collect();
                Spark::Pandas(Rc::new(PandasTable {
                    names: table.names.clone(),
                    columns,
                    is_series: table.is_series,
                }))
                .into()
            }
            "tolist" | "to_list" => Object::list(table.columns[0].clone()),
            "to_string" => {
                let [index] = args.bind(["index?"]).map_err(|_| refusal())?;
                self.pandas_text(
                    table,
                    PandasStyle { has_index: index != Object::Bool(false), ..PandasStyle::WHOLE },
                )?
                .into()
            }
            _ => return Err(refusal()),
        }))
    }

    /// A column's title and its cells. With an index, each cell starts with room for a sign.
    fn pandas_column(
        &self,
        name: &str,
        cells: &[Object],
        look: PandasStyle,
    ) -> Result<Vec<String>> {
        let sign = if look.has_index { " " } else { "" };
        let all = |test: fn(&Object) -> bool| cells.iter().all(test);
        let is_numeric = all(|cell| matches!(cell, Object::Int(_) | Object::Float(_)))
            || all(|cell| matches!(cell, Object::Bool(_)));
        let has_times = cells.iter().any(|cell| matches!(cell, Object::Timestamp(_)));
        let mut texts = cells.iter().map(|cell| self.show(cell)).collect::<Result<Vec<_>>>()?;
        if all(|cell| matches!(cell, Object::Float(_))) {
            let numbers: Vec<_> = cells.iter().filter_map(Object::as_float).collect();
            let scientific = |number: &f64| {
                Ok(if number.is_nan() {
                    "NaN".to_owned()
                } else {
                    self.format(&Object::Float(*number), &format!("{sign}.6e"))?
                })
            };
            texts = floats(&numbers, sign)
                .map_or_else(|| numbers.iter().map(scientific).collect::<Result<_>>(), Ok)?;
        } else if has_times {
            let are_days = texts.iter().all(|text| text.ends_with("00:00:00") || text == "None");
            for text in &mut texts {
                *text = if are_days { text.replace(" 00:00:00", "") } else { text.clone() }
                    .replace("None", "NaT");
            }
        } else {
            for (text, cell) in texts.iter_mut().zip(cells) {
                if cell.kind().is_some() {
                    return Err(Error::unsupported("printing an array or a struct with pandas")
                        .help("use show()"));
                }
                text.insert_str(0, if is_numeric && text.starts_with('-') { "" } else { sign });
                if look.is_shortened && text.chars().count() > WIDEST_CELL {
                    *text = text.chars().take(WIDEST_CELL - DOTS.len()).collect::<String>() + DOTS;
                }
            }
        }
        Ok([format!("{}{name}", if is_numeric { " " } else { "" })]
            .into_iter()
            .chain(texts)
            .collect())
    }

    pub(super) fn pandas_text(&self, table: &PandasTable, look: PandasStyle) -> Result<String> {
        if table.is_series {
            return Err(refusal());
        }
        let length = table.len();
        if length == 0 {
            return Ok(format!(
                "Empty DataFrame\nColumns: [{}]\nIndex: []",
                table.names.join(", ")
            ));
        }
        let hides_rows = look.is_shortened && length > MOST_ROWS;
        let mut columns = self.pandas_cells(table, look, hides_rows)?;
        let fitting = if look.is_shortened { columns_that_fit(&columns) } else { usize::MAX };
        let hides_columns = fitting < table.names.len();
        if hides_columns {
            let dots = vec![format!(" {DOTS}"); columns[0].len()];
            columns.splice(1 + fitting / 2..columns.len() - fitting / 2, [dots]);
        }
        let text = side_by_side(&columns, look.has_index);
        Ok(if hides_rows || hides_columns {
            format!("{text}\n\n[{length} rows x {} columns]", table.names.len())
        } else {
            text
        })
    }

    /// The index and then each column, as a heading above the rows that are shown.
    fn pandas_cells(
        &self,
        table: &PandasTable,
        look: PandasStyle,
        hides_rows: bool,
    ) -> Result<Vec<Vec<String>>> {
        let mut rows: Vec<_> = (0..table.len()).collect();
        if hides_rows {
            rows.drain(ROWS_AT_EACH_END..table.len() - ROWS_AT_EACH_END);
        }
        let index = [String::new()].into_iter().chain(rows.iter().map(usize::to_string));
        let mut columns = vec![index.collect::<Vec<_>>()];
        for (name, cells) in table.names.iter().zip(&table.columns) {
            let shown: Vec<_> = rows.iter().map(|row| cells[*row].clone()).collect();
            columns.push(self.pandas_column(name, &shown, look)?);
        }
        if hides_rows {
            for column in &mut columns {
                let dots = if width(column) > DOTS.len() { DOTS } else { ".." };
                column.insert(1 + ROWS_AT_EACH_END, dots.to_owned());
            }
        }
        Ok(columns)
    }
}
