//! A challenge: a slow or failing job, whose repair earns stars by its modelled time.
//!
//! The rows are marked as in any code exercise. The time is then held against two others: that of
//! the old job, and the par, which is the time of the author's solution.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Trial;
use crate::course::{Prose, Scene};
use crate::experiment::RaceResult;
use crate::trace::{Criterion, Kind};

/// One star needs at most this share of the old job's time.
const CLEARLY_FASTER: f64 = 0.8;
/// The most time that two and three stars allow, as multiples of the par.
const TWO_STARS: f64 = 1.5;
const THREE_STARS: f64 = 1.1;

/// What an answer to a challenge earns: from none to three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stars(pub u8);

impl Stars {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(3);

    /// `old` is missing if the old job fails.
    fn for_time(time: f64, old: Option<f64>, par: f64) -> Self {
        if old.is_some_and(|old| time > old * CLEARLY_FASTER) {
            Self::NONE
        } else if time <= par * THREE_STARS {
            Self::ALL
        } else if time <= par * TWO_STARS {
            Self(2)
        } else {
            Self(1)
        }
    }

    pub fn in_words(self) -> String {
        format!("{} of {} stars", self.0, Self::ALL.0)
    }
}

impl fmt::Display for Stars {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (0..Self::ALL.0).try_for_each(|star| f.write_str(if star < self.0 { "★" } else { "☆" }))
    }
}

/// Whether it drops rows by their number or by chance, which a small sample would not show.
fn cuts_rows(scene: &Scene) -> bool {
    let mut kinds = scene.trace.operators().map(|operator| &operator.kind);
    kinds.any(|kind| matches!(kind, Kind::Limit | Kind::Filter(Criterion::Chance)))
}

/// Why an answer's modelled time would not be its real one.
fn untimed_work(answer: &Scene, solved: &Scene) -> Option<&'static str> {
    if answer.keeping_actions > solved.keeping_actions {
        Some(
            "`result` must do all the work. Rows that were collected or saved earlier cannot be timed.",
        )
    } else if cuts_rows(answer) && !cuts_rows(solved) {
        Some("A limit or a sample keeps these few rows, but it would lose rows of the full tables.")
    } else {
        None
    }
}

/// Gives stars to a trial whose rows are right.
pub(super) fn award(trial: &mut Trial, old: &Scene, solved: &Scene) {
    let (Ok(answer), true) = (&trial.scene, trial.verdict.right) else { return };
    if let Some(reason) = untimed_work(answer, solved) {
        trial.verdict.right = false;
        trial.verdict.reply = Prose::from_markdown(reason);
        return;
    }
    let milliseconds = |scene: &Scene| scene.trace.milliseconds() as f64;
    let in_words = |scene: &Scene| scene.timeline().measure.time(scene.trace.milliseconds());
    let old_time = old.trace.failure.is_none().then(|| milliseconds(old));
    let stars = Stars::for_time(milliseconds(answer), old_time, milliseconds(solved));
    let before = match old_time.map(|time| time / milliseconds(answer).max(1.0)) {
        None => "failed".to_owned(),
        Some(times) if stars > Stars::NONE => format!("took {times:.1} times as long"),
        Some(_) => format!("took {}", in_words(old)),
    };
    let advice = match stars {
        Stars::NONE => " The rows are right, but the job is not clearly faster.",
        Stars::ALL => "",
        _ => " There is more time to save.",
    };
    trial.verdict.reply = Prose::plain(&format!(
        "Your job takes {}, and the old job {before}. The time to aim for is {}.{advice}",
        in_words(answer),
        in_words(solved),
    ));
    trial.verdict.right = stars > Stars::NONE;
    trial.verdict.stars = stars;
    let sides = [("The old job", old.trace.clone()), ("Your job", answer.trace.clone())];
    trial.race = Some(Arc::new(RaceResult::before_and_after(sides)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_need_a_clear_gain_and_then_go_by_the_par() {
        let stars = |time, old| Stars::for_time(time, old, 10.0).0;
        assert_eq!(
            [9.0, 11.0, 14.0, 50.0, 90.0].map(|time| stars(time, Some(100.0))),
            [3, 3, 2, 1, 0]
        );
        assert_eq!(stars(1000.0, None), 1);
    }
}
