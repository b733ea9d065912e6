//! Some rows of a table, as columns.

use arrow_array::{BooleanArray, UInt32Array};
use arrow_select::filter::FilterBuilder;

use super::{Column, DataType, Value};
use crate::error::Result;
use crate::limits::Reservation;

/// Rows handled at a time: enough to make the per-batch work vanish, few enough to stay in the CPU's cache.
pub const BATCH_ROWS: usize = 32_768;

/// Takes batches until it answers `false`.
pub type Sink<'a> = dyn FnMut(Batch) -> Result<bool> + 'a;

/// Some rows, held as one `Column` for each field.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub columns: Vec<Column>,
    /// Kept apart from the columns, because `count()` prunes them all.
    pub len: usize,
    /// Each row's identity in the trace, while a run is small enough to follow every row.
    pub ids: Option<Column>,
}

impl Batch {
    pub fn new(columns: Vec<Column>, len: usize) -> Self {
        Self { columns, len, ids: None }
    }

    pub fn from_rows<'a>(
        types: impl IntoIterator<Item = &'a DataType>,
        rows: &[Vec<Value>],
    ) -> Self {
        let column =
            |(index, ty)| Column::from_values(ty, rows.iter().map(|row: &Vec<Value>| &row[index]));
        Self::new(types.into_iter().enumerate().map(column).collect(), rows.len())
    }

    /// The same rows, with other columns.
    pub fn with_columns(&self, columns: Vec<Column>) -> Self {
        Self { columns, len: self.len, ids: self.ids.clone() }
    }

    pub fn select(&self, columns: &[usize]) -> Self {
        self.with_columns(columns.iter().map(|&index| self.columns[index].clone()).collect())
    }

    pub fn row(&self, row: usize) -> Vec<Value> {
        self.columns.iter().map(|column| column.get(row)).collect()
    }

    pub fn rows(&self) -> impl Iterator<Item = Vec<Value>> + '_ {
        (0..self.len).map(|row| self.row(row))
    }

    fn try_map(&self, len: usize, change: impl Fn(&Column) -> Result<Column>) -> Result<Self> {
        let columns = self.columns.iter().map(&change).collect::<Result<_>>()?;
        Ok(Self { columns, len, ids: self.ids.as_ref().map(change).transpose()? })
    }

    pub fn take(&self, rows: &UInt32Array) -> Result<Self> {
        self.try_map(rows.len(), |column| column.take(rows))
    }

    /// For picks that may repeat, and so take more room than the batch does.
    pub fn take_within(&self, rows: &UInt32Array, memory: &Reservation) -> Result<Self> {
        memory.grow(self.columns.iter().map(|column| column.memory_of(rows)).sum())?;
        self.take(rows)
    }

    /// The rows where `mask` is true, and not NULL.
    pub fn filter(&self, mask: &BooleanArray) -> Result<Self> {
        if mask.true_count() == self.len {
            return Ok(self.clone());
        }
        let filter = FilterBuilder::new(mask).optimize().build();
        self.try_map(filter.count(), |column| column.filter(&filter))
    }

    pub fn slice(&self, rows: std::ops::Range<usize>) -> Self {
        let slice = |column: &Column| column.slice(rows.start, rows.len());
        Self {
            columns: self.columns.iter().map(slice).collect(),
            len: rows.len(),
            ids: self.ids.as_ref().map(slice),
        }
    }

    /// `types` gives the columns when there are no parts.
    pub fn concat<'a>(
        types: impl IntoIterator<Item = &'a DataType>,
        parts: &[Self],
    ) -> Result<Self> {
        match parts {
            [] => Ok(Self::from_rows(types, &[])),
            [only] => Ok(only.clone()),
            [first, ..] => {
                let column = |index| Column::concat(parts.iter().map(|part| &part.columns[index]));
                // An empty part may have no ids, and that must not cost the other rows theirs.
                let with_rows = parts.iter().filter(|part| part.len > 0);
                let ids = with_rows.map(|part| part.ids.as_ref()).collect::<Option<Vec<_>>>();
                Ok(Self {
                    columns: (0..first.columns.len()).map(column).collect::<Result<_>>()?,
                    len: parts.iter().map(|part| part.len).sum(),
                    ids: ids
                        .filter(|ids| !ids.is_empty())
                        .map(|ids| Column::concat(ids.into_iter()))
                        .transpose()?,
                })
            }
        }
    }

    pub fn memory(&self) -> usize {
        self.columns.iter().map(Column::memory).sum::<usize>().max(self.len)
    }
}
