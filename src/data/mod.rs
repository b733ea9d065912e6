//! Spark's types, casts and hash over Arrow columns, and the files that tables are read from.

mod batch;
pub mod cast;
mod column;
mod column_builder;
pub mod decimal;
mod dictionary;
pub mod files;
pub mod hash;
mod keys;
pub mod random;
mod sort;
pub mod text;
pub mod time;
mod types;
pub mod unsafe_row;
mod value;

pub use batch::{BATCH_ROWS, Batch, Sink};
pub use column::{Column, View};
pub use column_builder::ColumnBuilder;
pub use dictionary::Combinations;
pub use keys::{Direction, Key, Keys};
pub use types::{DataType, Field, IntervalUnit};
pub use value::Value;
