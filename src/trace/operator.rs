//! One operator of a stage, with all that its tasks did.

use std::fmt;

use super::{Amount, Block, Bytes, NodeId, TracedJoin, TracedRow};

/// An operator that ran, above the operators that it read.
#[derive(Clone, Debug)]
pub struct Operator {
    pub node: NodeId,
    pub kind: Kind,
    /// The tables that its rows come from, such as `orders+customers`.
    pub subject: String,
    pub columns: Vec<String>,
    /// What its rows are shown by: the key of the next join, grouping or sort.
    pub key: String,
    /// The places in `columns` of those that make up the key.
    pub key_columns: Vec<usize>,
    pub inputs: Vec<Operator>,
    /// One for each task that got rows from it, in order.
    pub outputs: Vec<Output>,
}

/// What an operator does to rows.
#[derive(Clone, Debug)]
pub enum Kind {
    Scan,
    /// Reads what earlier stages shuffled. Only a log, which cannot tell them apart, names several.
    Fetch {
        stages: Vec<usize>,
        /// Whether tasks read whole files, and not a partition of each.
        by_file: bool,
    },
    /// Takes the rows that an earlier stage brought to the driver: a broadcast, or a limit.
    Receive {
        stage: usize,
    },
    /// Drops some rows, and leaves the others where they are.
    Filter(Criterion),
    /// With the columns that it sorts by.
    Sort(String),
    Join(Box<TracedJoin>),
    Aggregate {
        partial: bool,
    },
    Limit,
    /// Adds columns that each row computes from its group, with these calls.
    Window(String),
    /// Adds columns that a Python process computes, with these calls.
    Python(String),
    /// Makes several rows of one.
    Multiply,
    Union,
    /// Changes no row's identity or place.
    Pass,
    /// The work of a whole stage, where the source does not say what each operator did.
    Tasks {
        /// The names of the joins among those operators.
        joins: Vec<String>,
    },
}

/// How a filter decides which rows to keep.
#[derive(Clone, Debug)]
pub enum Criterion {
    Condition(String),
    /// The key must be in a Bloom filter of the other side of a join.
    BloomFilter {
        key: String,
    },
    /// Dynamic partition pruning. Its input is the whole table, most of which no task reads.
    Folders {
        key: String,
        kept: usize,
        all: usize,
    },
    /// The row must be among so many best of its group.
    Rank(usize),
    Chance,
}

/// What one task got out of one operator.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub task: usize,
    pub executor: usize,
    /// The operator's own partition.
    pub partition: usize,
    pub amount: Amount,
    /// What it wrote to disk for lack of memory.
    pub spilled: Bytes,
    /// For a fetch, its part of the shuffle.
    pub share: Option<Share>,
    /// For a fetch, the blocks that it read.
    pub fetched: Vec<Fetched>,
    /// Those of its rows that are traced, in order.
    pub rows: Vec<TracedRow>,
}

/// A block that a task read.
#[derive(Clone, Copy, Debug)]
pub struct Fetched {
    /// The executor that wrote it. A log and the model say only that it was another one.
    pub writer: Option<usize>,
    pub block: Block,
}

/// A part of a shuffle. It prints as `p3`, `p0-7` or `p3 1/4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Share {
    Partition(usize),
    /// Small partitions that adaptive execution gave to one task.
    Merged {
        first: usize,
        last: usize,
    },
    /// A piece of a skewed partition. Pieces count from 1.
    Piece {
        partition: usize,
        number: usize,
        of: usize,
    },
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Partition(partition) => write!(f, "p{partition}"),
            Self::Merged { first, last } => write!(f, "p{first}-{last}"),
            Self::Piece { partition, number, .. } => write!(f, "p{partition}(piece {number})"),
        }
    }
}

impl Output {
    /// What it fetched from other executors.
    pub fn remote(&self) -> Amount {
        let remote = self.fetched.iter().filter(|fetched| fetched.writer != Some(self.executor));
        remote.map(|fetched| fetched.block.amount).sum()
    }

    /// What it fetched from its own executor.
    pub fn local(&self) -> Amount {
        let local = self.fetched.iter().filter(|fetched| fetched.writer == Some(self.executor));
        local.map(|fetched| fetched.block.amount).sum()
    }
}

impl Operator {
    pub fn amount(&self) -> Amount {
        self.outputs.iter().map(|output| output.amount).sum()
    }

    pub fn spilled(&self) -> Bytes {
        self.outputs.iter().map(|output| output.spilled).sum()
    }

    /// This operator and all below it in its stage, inputs first.
    pub fn walk(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        Box::new(self.inputs.iter().flat_map(Self::walk).chain([self]))
    }

    /// As `walk`, without the table that a pruned scan only stands in front of.
    pub fn walk_working(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        let inputs = if self.reads_files() { &[] } else { &self.inputs[..] };
        Box::new(inputs.iter().flat_map(Self::walk_working).chain([self]))
    }

    /// Whether it is a scan, pruned or not.
    pub fn reads_files(&self) -> bool {
        matches!(self.kind, Kind::Scan | Kind::Filter(Criterion::Folders { .. }))
    }

    /// Each traced row, with the output that it is part of.
    pub fn rows(&self) -> impl Iterator<Item = (&Output, &TracedRow)> {
        self.outputs.iter().flat_map(|output| output.rows.iter().map(move |row| (output, row)))
    }

    pub fn as_join(&self) -> Option<&TracedJoin> {
        if let Kind::Join(join) = &self.kind { Some(join) } else { None }
    }

    /// Whether its rows come straight from a shuffle, with at most a sort in between.
    pub fn is_shuffled(&self) -> bool {
        match (&self.kind, &self.inputs[..]) {
            (Kind::Fetch { .. }, _) => true,
            (Kind::Aggregate { .. }, _) => false,
            (_, [only]) => only.is_shuffled(),
            _ => false,
        }
    }
}
