//! Reading a plan that Spark made, and saying what in it is worth a second look.
//!
//! A plan comes from an event log or from printed `text`, as a tree of `WrittenOperator`s. `ReadPlan`
//! is that tree in Spark's own names, without wrappers. `findings` looks at a `ReadPlan` together with
//! whatever was measured of it, so scripts, logs and printed plans share one set of findings.

mod arguments;
mod changes;
mod findings;
mod names;
mod of_script;
mod outline;
mod plan;
mod printed;
mod schematic;
mod text;
mod words;
mod written;

pub use arguments::{JoinFacts, Metric, ShuffleFacts};
pub use findings::{Evidence, Finding, StageLoad};
pub use of_script::findings_of_script;
pub use plan::{OperatorRole, ReadOperator, ReadPlan};
pub use printed::PrintedPlan;
pub use text::holds_plan;
pub use written::WrittenOperator;
