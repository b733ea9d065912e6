//! Writing an exchange: a shuffle files each map task's rows by partition, and a broadcast collects
//! and builds.

mod broadcast;
mod files;
mod ranges;
mod shuffle;

pub(super) use self::broadcast::broadcast;
pub(super) use self::files::ShuffleFiles;
pub(super) use self::shuffle::shuffle;
use crate::cluster::operators::build_side::BuildSide;
use crate::data::Batch;
use crate::limits::Reservation;

/// What a finished stage leaves for the next ones.
pub(super) enum StageOutput {
    Shuffle(ShuffleFiles),
    Broadcast(Box<BuildSide>, #[expect(dead_code, reason = "held for its drop")] Reservation),
    /// Rows that the driver collected for a limit.
    Gathered(Batch, #[expect(dead_code, reason = "held for its drop")] Reservation),
}

impl StageOutput {
    pub fn executor_of(&self, mapper: usize) -> Option<usize> {
        if let Self::Shuffle(shuffle) = self { shuffle.executor_of(mapper) } else { None }
    }
}
