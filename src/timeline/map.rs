//! A run as a map: its tables, joins and aggregates, and how rows travel between them.

use std::collections::{HashMap, HashSet};

use crate::plan::physical::Strategy;
use crate::trace::{Amount, End, Kind, NodeId, Operator, Trace};

/// The boxes of a run, each after its inputs. The last one gives the result.
#[derive(Debug, Default)]
pub struct QueryMap {
    pub boxes: Vec<MapBox>,
}

/// One step of a query that is worth a box.
#[derive(Debug)]
pub struct MapBox {
    pub kind: BoxKind,
    pub node: Option<NodeId>,
    /// The index of its stage in the trace.
    pub stage: usize,
    pub amount: Amount,
    /// Its share of the run's time, with that of the sorts before it.
    pub milliseconds: u64,
    pub inputs: Vec<usize>,
    /// How its rows get to the next box.
    pub edge: Edge,
}

/// What a box stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum BoxKind {
    Table(String),
    /// An exchange that is read a second time, with the names of its tables.
    Reused(String),
    /// Joins are numbered from 1, each after the joins that feed it.
    Join(usize, Strategy),
    Aggregate,
    Union,
    /// These two are only on the map of a printed plan.
    Subquery,
    Named(String),
    /// A whole stage of an event log, with the names of its joins.
    Stage(u64, Vec<String>),
    Result,
    Failure,
}

/// The way from one box to the next.
#[derive(Debug, Default)]
pub struct Edge {
    pub travel: Travel,
    pub amount: Amount,
    /// What a shuffle groups the rows by.
    pub key: String,
    pub milliseconds: u64,
}

/// How rows get from one box to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Travel {
    #[default]
    Stay,
    Shuffle,
    Broadcast,
    /// The answer of a subquery, which the driver hands to the tasks.
    Answer,
}

impl MapBox {
    /// What to call its rows in a sentence.
    pub fn subject(&self) -> String {
        match &self.kind {
            BoxKind::Table(name) => name.clone(),
            BoxKind::Join(number, _) => format!("the rows of join {number}"),
            BoxKind::Aggregate => "the groups".to_owned(),
            BoxKind::Stage(number, _) => format!("the rows of stage {number}"),
            BoxKind::Reused(_)
            | BoxKind::Subquery
            | BoxKind::Named(_)
            | BoxKind::Union
            | BoxKind::Result
            | BoxKind::Failure => "other rows".to_owned(),
        }
    }

    fn work(&self) -> String {
        match &self.kind {
            BoxKind::Table(name) => format!("reading {name}"),
            BoxKind::Join(number, Strategy::SortMerge) => {
                format!("sorting and merging in join {number}")
            }
            BoxKind::Join(number, _) => format!("join {number}"),
            BoxKind::Aggregate => "aggregating".to_owned(),
            BoxKind::Stage(number, _) => format!("stage {number}"),
            BoxKind::Reused(_)
            | BoxKind::Subquery
            | BoxKind::Named(_)
            | BoxKind::Union
            | BoxKind::Result
            | BoxKind::Failure => "the last steps".to_owned(),
        }
    }
}

struct Builder<'a> {
    trace: &'a Trace,
    map: QueryMap,
    visited: HashSet<usize>,
    spent: HashMap<(usize, NodeId), u64>,
    joins: usize,
}

/// The boxes whose rows an operator has, and the time that no box has been charged with yet.
#[derive(Default)]
struct Below {
    boxes: Vec<usize>,
    milliseconds: u64,
}

impl QueryMap {
    pub fn of(trace: &Trace) -> Self {
        let mut builder = Builder {
            trace,
            map: Self::default(),
            visited: HashSet::new(),
            spent: HashMap::new(),
            joins: 0,
        };
        for (index, stage) in trace.stages.iter().enumerate() {
            builder.spent.extend(stage.spent.iter().map(|(node, time)| ((index, *node), *time)));
        }
        let Some(last) = trace.stages.len().checked_sub(1) else { return builder.map };
        let has_failed = trace.failure.is_some();
        let mut below = Below::default();
        // No stage reads a subquery, or what a failed run left behind.
        let is_loose =
            |stage: &usize| has_failed || *stage == last || trace.stages[*stage].subquery.is_some();
        for stage in (0..=last).rev().filter(is_loose) {
            if !builder.visited.contains(&stage) {
                let loose = builder.stage(stage, 0);
                below.boxes.extend(loose.boxes);
                below.milliseconds += loose.milliseconds;
            }
        }
        let ends_in_a_box = matches!(below.boxes[..], [only] if builder.map.boxes[only].edge.travel == Travel::Stay && !builder.map.boxes[only].inputs.is_empty());
        if has_failed || !ends_in_a_box {
            let kind = if has_failed { BoxKind::Failure } else { BoxKind::Result };
            builder.add(kind, None, last, trace.stages[last].root.amount(), below);
        }
        builder.map
    }

    /// What the time goes on, largest first.
    pub fn time_by_operator(&self) -> Vec<(String, u64)> {
        let mut parts = indexmap::IndexMap::<String, u64>::new();
        for step in &self.boxes {
            *parts.entry(step.work()).or_default() += step.milliseconds;
            let verb =
                if step.edge.travel == Travel::Broadcast { "broadcasting" } else { "shuffling" };
            *parts.entry(format!("{verb} {}", step.subject())).or_default() +=
                step.edge.milliseconds;
        }
        parts.sort_by(|_, a, _, b| b.cmp(a));
        parts.into_iter().filter(|(_, time)| *time > 0).collect()
    }
}

impl Builder<'_> {
    fn spent_on(&self, stage: usize, node: NodeId) -> u64 {
        self.spent.get(&(stage, node)).copied().unwrap_or(0)
    }

    fn add(
        &mut self,
        kind: BoxKind,
        node: Option<NodeId>,
        stage: usize,
        amount: Amount,
        below: Below,
    ) -> Below {
        let edge = Edge { amount, ..Edge::default() };
        let Below { boxes: inputs, milliseconds } = below;
        self.map.boxes.push(MapBox { kind, node, stage, amount, milliseconds, inputs, edge });
        Below { boxes: vec![self.map.boxes.len() - 1], milliseconds: 0 }
    }

    /// A stage's rows as they leave it. `fetching` is the time that their reader spends on them.
    fn stage(&mut self, index: usize, fetching: u64) -> Below {
        let stage = &self.trace.stages[index];
        let is_new = self.visited.insert(index);
        let below = if is_new {
            self.operator(index, &stage.root)
        } else {
            self.add(
                BoxKind::Reused(stage.root.subject.clone()),
                stage.end.node(),
                index,
                stage.end.written(),
                Below::default(),
            )
        };
        let travel = match stage.end {
            End::Shuffle(_) => Travel::Shuffle,
            End::Broadcast(_) => Travel::Broadcast,
            End::Gather { .. } | End::Result => return below,
        };
        let writing =
            stage.end.node().filter(|_| is_new).map_or(0, |node| self.spent_on(index, node));
        if let Some(last) = below.boxes.last() {
            let edge = &mut self.map.boxes[*last].edge;
            let milliseconds = edge.milliseconds + writing + fetching;
            *edge = Edge {
                travel,
                amount: stage.end.written(),
                key: stage.root.key.clone(),
                milliseconds,
            };
        }
        below
    }

    fn operator(&mut self, stage: usize, operator: &Operator) -> Below {
        let spent = self.spent_on(stage, operator.node);
        let (parts, operator_time): (Vec<_>, _) = match &operator.kind {
            Kind::Fetch { stages, .. } => {
                (stages.iter().map(|writer| self.stage(*writer, spent)).collect(), 0)
            }
            Kind::Receive { stage } => (vec![self.stage(*stage, spent)], 0),
            _ if operator.reads_files() => (Vec::new(), spent),
            _ => (operator.inputs.iter().map(|input| self.operator(stage, input)).collect(), spent),
        };
        let milliseconds = operator_time + parts.iter().map(|part| part.milliseconds).sum::<u64>();
        let mut below =
            Below { boxes: parts.into_iter().flat_map(|part| part.boxes).collect(), milliseconds };
        let kind = match &operator.kind {
            _ if operator.reads_files() => BoxKind::Table(operator.subject.clone()),
            Kind::Join(join) => {
                self.joins += 1;
                BoxKind::Join(self.joins, join.choice.winner)
            }
            Kind::Aggregate { partial: false } if !self.follows_aggregate(&below) => {
                BoxKind::Aggregate
            }
            Kind::Union => BoxKind::Union,
            Kind::Tasks { joins } => {
                let ran = &self.trace.stages[stage];
                below.milliseconds += ran.time().map_or(0, |time| time.end - time.start);
                BoxKind::Stage(ran.number, joins.clone())
            }
            _ => return self.pass(operator, below),
        };
        self.add(kind, Some(operator.node), stage, operator.amount(), below)
    }

    fn follows_aggregate(&self, below: &Below) -> bool {
        let is_aggregate =
            |step: &MapBox| step.kind == BoxKind::Aggregate && step.edge.travel == Travel::Stay;
        matches!(below.boxes[..], [only] if is_aggregate(&self.map.boxes[only]))
    }

    /// An operator with no box of its own changes what the edge carries.
    fn pass(&mut self, operator: &Operator, below: Below) -> Below {
        if let [only] = below.boxes[..]
            && self.map.boxes[only].edge.travel == Travel::Stay
        {
            self.map.boxes[only].edge.amount = operator.amount();
        }
        below
    }
}
