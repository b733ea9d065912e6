//! Runs a physical plan, stage by stage and partition by partition, and records a `Trace` of what
//! happened.
//!
//! A stage is the operators between exchanges. Each of its partitions is one task, which pushes
//! batches up through those operators. Task `t` runs on executor `t % executors`, unless it reads
//! one executor's own shuffle files.

pub mod cost;
mod exchange;
mod foresight;
mod job;
mod operators;
mod recorder;
mod scale;
mod subqueries;
mod task;

pub use job::{ResultRows, run};
