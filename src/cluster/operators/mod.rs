//! The operators that take more than a line to run.

pub(super) mod aggregate;
pub(super) mod build_side;
pub(super) mod gather;
pub(super) mod generate;
mod groups;
mod hash_index;
pub(super) mod join;
mod join_watcher;
mod nested_loop;
mod reduce;
pub(super) mod scan;
pub(super) mod sort;
mod summaries;
mod totals;
pub(super) mod window;
