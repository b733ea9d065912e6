//! Sending keys to partitions, given their hashes.

use indexmap::IndexSet;
use rand::seq::SliceRandom;

use super::typed::numbers;
use super::{Reading, Verdict};
use crate::course::running::figures;
use crate::course::{Prose, Question};
use crate::error::{Error, Result};
use crate::trace::Operator;

/// A question that is answered by sending keys to partitions.
#[derive(Clone)]
pub struct RouteQuestion {
    /// Each key, with its hash.
    pub keys: Vec<(String, i32)>,
    pub partitions: usize,
}

impl RouteQuestion {
    pub(super) fn new(question: &Question, reading: &Reading) -> Result<Self> {
        let trace = reading.scene.trace.counted();
        let mut keys = question.keys.clone();
        if reading.variant.seed != 0 {
            let seen = trace
                .operators()
                .flat_map(Operator::rows)
                .filter_map(|(_, seen)| Some(seen.key.as_deref()?.to_owned()));
            keys = seen
                .collect::<IndexSet<_>>()
                .into_iter()
                .filter(|key| figures::route(trace, key).is_some())
                .collect();
            keys.shuffle(&mut reading.variant.random());
            keys.truncate(question.keys.len());
        }
        let mut routing = Self { keys: Vec::new(), partitions: 1 };
        for key in keys {
            let route =
                figures::route(trace, &key).and_then(|route| Some((route.hash?, route.partitions)));
            let (hash, partitions) = route
                .ok_or_else(|| Error::file(format!("no row with the key `{key}` is hashed")))?;
            routing.keys.push((key, hash));
            routing.partitions = partitions;
        }
        if routing.keys.is_empty() { Err(question.lacks("`keys`")) } else { Ok(routing) }
    }

    fn partition(&self, hash: i32) -> i64 {
        crate::data::hash::partition(hash, self.partitions) as i64
    }

    /// A key's hash, and what Java's `%` leaves of it.
    pub fn working(&self, index: usize) -> String {
        let (key, hash) = &self.keys[index];
        let widest = self.keys.iter().map(|(key, _)| key.len()).max().unwrap_or(0);
        let remainder = i64::from(*hash) % self.partitions as i64;
        format!("hash({key:>widest$}) = {hash:>11}, remainder {remainder:>2}")
    }

    fn describe(partitions: impl Iterator<Item = i64>) -> String {
        partitions.map(|partition| format!("p{partition}")).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn solution(&self) -> String {
        Self::describe(self.keys.iter().map(|(_, hash)| self.partition(*hash)))
    }

    pub(super) fn worked(&self) -> Prose {
        let sum = |(key, hash): &(String, i32)| match i64::from(*hash) % self.partitions as i64 {
            remainder @ ..0 => format!("{key} leaves {remainder}, so p{}", self.partition(*hash)),
            remainder => format!("{key} leaves {remainder}"),
        };
        Prose::plain(&format!(
            "The hash of {}.",
            self.keys.iter().map(sum).collect::<Vec<_>>().join("; of ")
        ))
    }

    /// The partitions that have been given so far.
    pub fn read(typed: &str) -> Vec<i64> {
        numbers(typed)
    }

    pub(super) fn mark(&self, typed: &str) -> Result<Verdict, String> {
        let given = Some(Self::read(typed)).filter(|given| given.len() == self.keys.len());
        let given = given.ok_or_else(|| {
            format!("Give {} partitions, with spaces between them.", self.keys.len())
        })?;
        let missed = self
            .keys
            .iter()
            .zip(&given)
            .find(|((_, hash), given)| self.partition(*hash) != **given);
        let reply = missed.map(|((key, hash), given)| {
            let reason = match hash {
                ..0 => format!(
                    "Its hash is negative, so add {} to a remainder below zero.",
                    self.partitions
                ),
                _ => "Its partition is the remainder of its hash, and not of the key.".to_owned(),
            };
            Prose::plain(&format!("You sent {key} to p{given}. {reason}"))
        });
        let right = reply.is_none();
        let given = Self::describe(given.iter().copied());
        Ok(Verdict { right, given, reply: reply.unwrap_or_default(), ..Verdict::default() })
    }
}
