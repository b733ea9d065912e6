//! Turns the trace of the sample's run into the trace of the real one. The operators and the traced
//! rows stay. The tasks and the amounts are the model's.

use std::collections::HashMap;

use super::StageModel;
use crate::cluster::cost;
use crate::plan::Settings;
use crate::trace::{
    Amount, Block, Bytes, End, Fetched, HotKey, Kind, Operator, Output, Stage, Task, Trace,
};

/// Some tasks of one group that run on one executor.
#[derive(Clone, Copy)]
struct Bundle {
    group: usize,
    executor: usize,
    count: u64,
    /// Its part of the group.
    part: f64,
}

/// Deals each group's tasks to the executors in turn.
fn bundles(groups: &[u64], executors: usize) -> Vec<Bundle> {
    let mut bundles = Vec::new();
    for (group, &tasks) in groups.iter().enumerate() {
        let used = tasks.min(executors as u64);
        for turn in 0..used {
            let count = tasks / used + u64::from(turn < tasks % used);
            let executor = bundles.len() % executors;
            bundles.push(Bundle { group, executor, count, part: count as f64 / tasks as f64 });
        }
    }
    bundles
}

pub(super) fn at_full_size(sample: Trace, models: &[StageModel], settings: &Settings) -> Trace {
    let mut trace = Trace { stages: Vec::new(), ..sample.clone() };
    for (stage, model) in sample.stages.iter().zip(models) {
        let mut builder = Builder {
            earlier: &trace.stages,
            model,
            bundles: bundles(&model.groups, trace.executors),
            sample_tasks: stage.task_count(),
        };
        let mut scaled = builder.stage(stage, settings);
        // Tasks of different lengths go to whichever core is free first.
        if builder.bundles.len() > trace.executors
            && builder.bundles.iter().all(|bundle| bundle.count == 1)
        {
            let executors = cost::first_free_executors(&scaled, &trace);
            for (bundle, executor) in builder.bundles.iter_mut().zip(executors) {
                bundle.executor = executor;
            }
            scaled = builder.stage(stage, settings);
        }
        trace.stages.push(scaled);
    }
    cost::add_times(&mut trace);
    Trace { sample: Some(Box::new(sample)), ..trace }
}

struct Builder<'a> {
    earlier: &'a [Stage],
    model: &'a StageModel,
    bundles: Vec<Bundle>,
    sample_tasks: u64,
}

impl Builder<'_> {
    /// The task that takes the place of one of the sample's.
    fn task_for(&self, sample_task: usize) -> usize {
        sample_task % self.bundles.len().max(1)
    }

    fn stage(&self, sample: &Stage, settings: &Settings) -> Stage {
        let root = self.operator(&sample.root);
        let hot_share = self.model.spread.as_ref().map_or(0.0, |spread| spread.hot.iter().sum());
        let block = |output: &Output| Block {
            task: output.task,
            partition: 0,
            amount: output.amount,
            hot: output.amount.bytes.scaled(hot_share),
        };
        let mut end = sample.end.clone();
        match &mut end {
            End::Shuffle(shuffle) => {
                shuffle.blocks = root.outputs.iter().map(block).collect();
                let key = self.model.spread.as_ref().and_then(|spread| spread.hot_key.clone());
                shuffle.hot_key =
                    key.map(|key| HotKey { rows: root.amount().scaled(hot_share).rows, ..key });
            }
            End::Broadcast(broadcast) => {
                broadcast.blocks = root.outputs.iter().map(block).collect();
            }
            End::Gather { .. } | End::Result => {}
        }
        let task = |bundle: &Bundle| Task { count: bundle.count, ..Task::on(bundle.executor) };
        let tasks = self.bundles.iter().map(task).collect();
        let mut stage = Stage {
            root,
            tasks,
            end,
            changes: sample.changes.clone(),
            summarised: Vec::new(),
            spent: Vec::new(),
            ..*sample
        };
        cost::add_spill(&mut stage, settings);
        stage
    }

    fn operator(&self, sample: &Operator) -> Operator {
        let mut kind = sample.kind.clone();
        if let Kind::Join(join) = &mut kind {
            for event in &mut join.events {
                event.task = self.task_for(event.task);
            }
            join.events.sort_by_key(|event| event.task);
        }
        Operator {
            node: sample.node,
            kind,
            subject: sample.subject.clone(),
            columns: sample.columns.clone(),
            key: sample.key.clone(),
            key_columns: sample.key_columns.clone(),
            inputs: sample.inputs.iter().map(|input| self.operator(input)).collect(),
            outputs: self.outputs(sample),
        }
    }

    fn outputs(&self, sample: &Operator) -> Vec<Output> {
        let Some(flow) = self.model.flows.get(&sample.node) else { return Vec::new() };
        // A broadcast is held by every task, and is not something that they give.
        if matches!(sample.kind, Kind::Receive { .. }) && sample.outputs.is_empty() {
            return Vec::new();
        }
        let mut rows = HashMap::<usize, Vec<_>>::new();
        for (output, row) in sample.rows() {
            rows.entry(self.task_for(output.task)).or_default().push(row.clone());
        }
        // A table at its own size is where its rows really are.
        let is_at_actual_size = |below: &Operator| {
            let weight = self.model.flows.get(&below.node).map(|flow| flow.weight);
            weight == Some(1.0) && !matches!(below.kind, Kind::Fetch { .. })
        };
        let is_counted = sample.walk().all(is_at_actual_size)
            && self.model.groups.iter().sum::<u64>() == self.sample_tasks;
        let mut counted = vec![Amount::default(); self.bundles.len()];
        for output in sample.outputs.iter().filter(|_| is_counted && !self.bundles.is_empty()) {
            counted[self.task_for(output.task)] += output.amount;
        }
        let local_shares = self.local_shares(&sample.kind);
        let mut outputs = Vec::new();
        // Each amount is the step of a running total, so that rounding loses nothing.
        let mut share_so_far = 0.0;
        for (task, &Bundle { group, executor, part, .. }) in self.bundles.iter().enumerate() {
            let before = flow.total.scaled(share_so_far);
            share_so_far += flow.shares.get(group).unwrap_or(&0.0) * part;
            let amount =
                if is_counted { counted[task] } else { flow.total.scaled(share_so_far) - before };
            let rows = rows.remove(&task).unwrap_or_default();
            if amount.is_empty() && rows.is_empty() {
                continue;
            }
            let hot = flow.total.bytes.scaled(flow.hot.get(group).unwrap_or(&0.0) * part);
            let fetched = local_shares.as_ref().map(|shares| {
                fetches(amount, hot, executor, shares.get(&executor).copied().unwrap_or(0.0))
            });
            let share = flow.labels.get(group).copied().flatten();
            outputs.push(Output {
                task,
                executor,
                partition: task,
                amount,
                spilled: Bytes(0),
                share,
                fetched: fetched.unwrap_or_default(),
                rows,
            });
        }
        outputs
    }

    /// For a fetch, the part of what it reads that each executor has on its own disk.
    fn local_shares(&self, kind: &Kind) -> Option<HashMap<usize, f64>> {
        let Kind::Fetch { stages, by_file } = kind else { return None };
        if *by_file {
            return Some(self.bundles.iter().map(|bundle| (bundle.executor, 1.0)).collect());
        }
        let writer = &self.earlier[*stages.first()?];
        let all = writer.end.written().bytes;
        let mut shares = HashMap::new();
        for block in writer.end.blocks() {
            *shares.entry(writer.tasks[block.task].executor).or_default() +=
                block.amount.bytes.share_of(all);
        }
        Some(shares)
    }
}

/// What a task takes from its own executor, and from all the others.
fn fetches(amount: Amount, hot: Bytes, executor: usize, local_share: f64) -> Vec<Fetched> {
    let local = amount.scaled(local_share.min(1.0));
    let fetched = |writer, amount, share| Fetched {
        writer,
        block: Block { amount, hot: hot.scaled(share), ..Block::default() },
    };
    vec![
        fetched(Some(executor), local, local_share),
        fetched(None, amount - local, 1.0 - local_share),
    ]
}
