//! The size of a broadcast once it is built, and the limits that it can pass.

use super::{COMPRESSION, MIB};
use crate::data::{Batch, DataType, unsafe_row};
use crate::error::{Error, ErrorKind};
use crate::plan::Settings;
use crate::trace::{BroadcastPhase, Bytes, Overrun, Quantity, Rows};

fn power_of_two(at_least: f64) -> f64 {
    at_least.max(1.0).log2().ceil().exp2()
}

/// A broadcast side, at its declared size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HashTable {
    pub rows: f64,
    pub data_size: f64,
    keys: KeyLayout,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum KeyLayout {
    /// A nested loop keeps a plain array.
    None,
    /// One long. If the keys lie close together, an array indexed by key replaces the hash slots.
    Long {
        range_per_row: f64,
    },
    Bytes {
        per_row: f64,
    },
}

impl HashTable {
    pub(in crate::cluster) fn of(
        keys: &Batch,
        types: &[DataType],
        data_size: u64,
        weight: f64,
    ) -> Self {
        let count = keys.len.max(1) as f64;
        let layout = match (&keys.columns[..], types) {
            ([], _) => KeyLayout::None,
            ([key], [DataType::Long]) => {
                let range =
                    key.int_range().map_or(0.0, |(least, most)| most as f64 - least as f64 + 1.0);
                KeyLayout::Long { range_per_row: range / count }
            }
            _ => KeyLayout::Bytes { per_row: unsafe_row::total_size(keys, types) as f64 / count },
        };
        Self { rows: keys.len as f64 * weight, data_size: data_size as f64 * weight, keys: layout }
    }

    /// Its size once built, which is never less than one page of the builder's heap.
    pub fn built_size(&self, heap: i64) -> f64 {
        let page = |share: f64| power_of_two(heap as f64 / share).clamp(MIB, 64.0 * MIB);
        match self.keys {
            KeyLayout::None => self.data_size,
            KeyLayout::Long { range_per_row } => {
                let slots = 16.0 * power_of_two(2.0 * self.rows);
                power_of_two(self.data_size + 8.0 * self.rows).max(page(32.0))
                    + slots.min(8.0 * range_per_row * self.rows)
            }
            KeyLayout::Bytes { per_row } => {
                let records = self.data_size + (per_row + 16.0) * self.rows;
                (records / page(256.0)).ceil().max(1.0) * page(256.0)
                    + 16.0 * power_of_two(1.5 * self.rows)
            }
        }
    }

    fn too_many_rows(&self) -> Option<(Overrun, String)> {
        let most_rows: u64 = match self.keys {
            KeyLayout::Bytes { .. } => 357_913_941,
            KeyLayout::None | KeyLayout::Long { .. } => 512_000_000,
        };
        let overrun = Overrun {
            phase: BroadcastPhase::Build,
            needed: Quantity::Rows(Rows(self.rows as u64)),
            limit: Quantity::Rows(Rows(most_rows)),
            limit_name: "the most rows in a broadcast",
        };
        let message =
            format!("Cannot broadcast the table over {most_rows} rows: ≈ {:.0} rows", self.rows);
        (self.rows >= most_rows as f64).then_some((overrun, message))
    }
}

/// The first limit that Spark's broadcast of `table` would pass, and the error that it would give.
pub(in crate::cluster) fn broadcast_failure(
    table: &HashTable,
    settings: &Settings,
) -> Option<(Overrun, Error)> {
    let (overrun, message) = first_overrun(table, settings)?;
    let error = Error::new(ErrorKind::Spark { class: "SparkException", condition: None }, message);
    let help = "remove the hint or lower the threshold, so that Spark shuffles instead";
    Some((overrun, error.help(help)))
}

/// Tries the limits in the order that a broadcast meets them.
fn first_overrun(table: &HashTable, settings: &Settings) -> Option<(Overrun, String)> {
    use BroadcastPhase::{Build, Collect, Copy};
    let built = table.built_size(settings.driver_memory);
    let collected = table.data_size * COMPRESSION;
    let size = |bytes: f64| Quantity::Bytes(Bytes(bytes as u64));
    let over = |phase, needed: f64, limit: i64, limit_name| Overrun {
        phase,
        needed: size(needed),
        limit: size(limit as f64),
        limit_name,
    };
    // The limit on collecting is on compressed bytes, and 0 is no limit.
    if settings.max_result_size > 0 && collected > settings.max_result_size as f64 {
        let name = "spark.driver.maxResultSize";
        let overrun @ Overrun { needed, limit, .. } =
            over(Collect, collected, settings.max_result_size, name);
        let message = format!(
            "Total size of serialized results (≈ {needed}) is bigger than {name} ({limit})"
        );
        return Some((overrun, message));
    }
    if let Some(too_many) = table.too_many_rows() {
        return Some(too_many);
    }
    if built + collected > settings.driver_memory as f64 {
        let overrun = over(Build, built + collected, settings.driver_memory, "spark.driver.memory");
        let message = format!(
            "Not enough memory to build and broadcast the table to all worker nodes: \
             it builds to ≈ {}, and the driver has {}",
            size(built),
            overrun.limit
        );
        return Some((overrun, message));
    }
    if built >= settings.max_broadcast_size as f64 {
        let overrun @ Overrun { needed, limit, .. } =
            over(Build, built, settings.max_broadcast_size, "the largest broadcast");
        let message = format!("Cannot broadcast the table that is larger than {limit}: ≈ {needed}");
        return Some((overrun, message));
    }
    if built > settings.executor_memory as f64 {
        let overrun @ Overrun { needed, limit, .. } =
            over(Copy, built, settings.executor_memory, "spark.executor.memory");
        let message = format!(
            "java.lang.OutOfMemoryError: Java heap space. \
             The table builds to ≈ {needed}, and an executor has {limit}"
        );
        return Some((overrun, message));
    }
    None
}
