//! What adaptive execution changed between two versions of a plan.

use super::{ReadOperator, ReadPlan};
use crate::plan::physical::Strategy;

/// One change, in words.
pub struct DescribedChange {
    pub words: String,
    /// Nearly every run has small partitions merged, so that is not worth a finding.
    pub is_notable: bool,
}

impl ReadPlan {
    /// Subqueries and caches adapt on their own, and may be written any number of times.
    fn count_in_main_query(&self, is_wanted: &dyn Fn(&ReadOperator) -> bool) -> usize {
        let wanted = (0..self.operators.len()).filter(|index| is_wanted(&self.operators[*index]));
        wanted.filter(|index| !self.is_in_subquery(*index) && !self.is_cached(*index)).count()
    }

    pub fn changes_from(&self, earlier: &Self) -> Vec<DescribedChange> {
        let gained = |is_wanted: &dyn Fn(&ReadOperator) -> bool| {
            self.count_in_main_query(is_wanted) > earlier.count_in_main_query(is_wanted)
        };
        let mut changes = Vec::new();
        for strategy in Strategy::ALL {
            if gained(&|operator| operator.as_join().is_some_and(|join| join.strategy == strategy))
            {
                let name = strategy.operator();
                let words = format!("A join became a {name}, once its sides had been measured.");
                changes.push(DescribedChange { words, is_notable: true });
            }
        }
        let reads = [
            ("skewed", "A skewed partition was split among several tasks.", true),
            ("coalesced", "Small partitions were given to one task.", false),
        ];
        for (word, words, is_notable) in reads {
            if gained(&|read| read.detail.contains(word) && read.spark_name() == "AQEShuffleRead") {
                changes.push(DescribedChange { words: words.to_owned(), is_notable });
            }
        }
        changes
    }
}
