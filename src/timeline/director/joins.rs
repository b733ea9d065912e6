//! A join's beat: gives each recorded event its time, and each row its fate.

use std::collections::{HashMap, HashSet};

use super::Director;
use super::filling::{Departures, Pace};
use crate::plan::logical::Side;
use crate::plan::physical::Strategy;
use crate::timeline::{
    Beat, BeatKind, CardState, Face, JoinPlay, Lane, Period, PlaceId, Station, TaskPlay,
    TimedJoinEvent, captions,
};
use crate::trace::{Coverage, JoinEvent, Kind, Lineage, Operator, RowId, Rows, TracedJoin};

const HOLD: Pace = Pace { trip: 0.6, wait: 0.3, all_waits: 2.0 };
/// One look takes this long, unless a lane has so many that the beat would be longer than the most.
const LOOK_SECONDS: f32 = 0.8;
const MOST_SECONDS: f32 = 8.0;
const LEAST_SECONDS: f32 = 1.5;
/// The picture rests after the last look, which has its effects just before.
const REST_SECONDS: f32 = 0.1;

impl Director<'_> {
    pub(super) fn join(&mut self, operator: &Operator, join: &TracedJoin) {
        let strategy = join.choice.winner;
        let mut inputs = Side::BOTH.map(|side| self.place_of(&operator.inputs[side as usize]));
        if matches!(strategy, Strategy::ShuffledHash | Strategy::Cartesian) {
            inputs[join.build as usize] = self.hold_build_side(operator, join);
        }
        let title = if join.choice.kind.only_tests_right() { "kept" } else { "joined" };
        let output = self.open(operator, Station::Output, title, inputs.to_vec());
        let cards = inputs.iter().flat_map(|input| self.places[input.0].cards());
        let play = JoinPlay {
            beat: self.beats.len(),
            strategy,
            kind: join.choice.kind.clone(),
            build: join.build,
            condition: join.condition.clone(),
            inputs,
            subjects: Side::BOTH.map(|side| operator.inputs[side as usize].subject.clone()),
            output,
            tasks: self.task_plays(operator, join),
            faces: cards.map(|(_, card)| (card.row, card.face.clone())).collect(),
            is_sample: self.trace.coverage == Coverage::Sample,
        };
        let looks = || play.tasks.iter().flat_map(|task| &task.looks);
        let least = if self.has_every_card { 0.0 } else { LEAST_SECONDS };
        let whole = self.period(0.0, looks().map(|look| look.period.end).fold(least, f32::max));
        // A joined row appears half-way through the look that finds it.
        let mut departures = Departures::new();
        for look in looks() {
            departures
                .extend(look.event.output.iter().map(|row| (*row, look.period.part(0.0, 0.5))));
        }
        self.fill(output, whole, &departures);
        self.give_halves(&play);
        self.settle_inputs(&play, whole);
        self.count_place(operator.node, output);
        let name = match strategy {
            Strategy::SortMerge => "merge",
            Strategy::BroadcastHash | Strategy::ShuffledHash => "probe",
            Strategy::BroadcastNestedLoop | Strategy::Cartesian => "loop",
        };
        self.beats.push(Beat {
            seconds: whole.end + REST_SECONDS,
            note: captions::operator_note(self.current_stage(), operator),
            active: vec![operator.node],
            targets: vec![output],
            ..self.beat(BeatKind::Join, name, captions::join(operator, join, self.measure))
        });
        self.joins.push(play);
    }

    fn hold_build_side(&mut self, operator: &Operator, join: &TracedJoin) -> PlaceId {
        let held = &operator.inputs[join.build as usize];
        let is_hashed = join.choice.winner == Strategy::ShuffledHash;
        let title = if is_hashed { "hash table" } else { "held" };
        let id = self.open_beside(held, self.place_of(held), Station::Held, title);
        let beat = Beat {
            active: vec![operator.node],
            targets: vec![id],
            ..self.beat(BeatKind::Build, "build", captions::hold(held, is_hashed))
        };
        self.move_along(beat, HOLD);
        id
    }

    /// The rows that one task has of one input, and how many there are, traced or not.
    fn rows_of(&self, input: &Operator, task: usize) -> (Vec<RowId>, Rows) {
        let (source, is_whole) = match input.kind {
            Kind::Receive { stage } if input.outputs.is_empty() => {
                (&self.trace.stages[stage].root, true)
            }
            _ => (input, false),
        };
        let outputs = || source.outputs.iter().filter(|output| is_whole || output.task == task);
        let rows = outputs().flat_map(|output| &output.rows).map(|row| row.id).collect();
        (rows, Rows(outputs().map(|output| output.amount.rows.0).sum()))
    }

    /// An executor has one core, so the tasks of a lane take turns.
    fn task_plays(&self, operator: &Operator, join: &TracedJoin) -> Vec<TaskPlay> {
        let tasks = &self.current_stage().tasks;
        let lane_of = |event: &JoinEvent| self.lanes.of_executor(tasks[event.task].executor);
        let mut turns = HashMap::<Lane, usize>::new();
        for event in &join.events {
            *turns.entry(lane_of(event)).or_default() += 1;
        }
        let longest = turns.drain().map(|(_, looks)| looks).max().unwrap_or(1);
        let seconds = LOOK_SECONDS.min(MOST_SECONDS / longest as f32);
        let mut plays = Vec::new();
        for events in join.events.chunk_by(|a, b| a.task == b.task) {
            let task = events[0].task;
            let lane = lane_of(&events[0]);
            let turn = turns.entry(lane).or_default();
            let beat = self.beats.len();
            let look = |(event, turn): (&JoinEvent, usize)| TimedJoinEvent {
                event: event.clone(),
                period: Period {
                    beat,
                    start: turn as f32 * seconds,
                    end: (turn + 1) as f32 * seconds,
                },
            };
            let looks = events.iter().zip(*turn..).map(look).collect();
            *turn += events.len();
            let [left, right] =
                Side::BOTH.map(|side| self.rows_of(&operator.inputs[side as usize], task));
            let fetches = operator.walk().flat_map(|below| &below.outputs);
            plays.push(TaskPlay {
                task,
                executor: tasks[task].executor,
                lane,
                share: fetches.filter(|output| output.task == task).find_map(|output| output.share),
                rows: [left.0, right.0],
                sizes: [left.1, right.1],
                looks,
            });
        }
        plays
    }

    fn give_halves(&mut self, play: &JoinPlay) {
        let trace = self.trace;
        let face = |half: Option<RowId>| -> Option<Face> { play.faces.get(&half?).cloned() };
        let row_groups = self.place(play.output).row_groups.values_mut();
        for card in row_groups.flat_map(|row_group| &mut row_group.cards) {
            if let Lineage::Joined(halves) = trace.lineage_of(card.row)
                && !play.kind.only_tests_right()
            {
                card.halves = Some(halves.map(face));
            }
        }
    }

    /// A row has moved on if it is part of the output, and is dropped if it is not.
    fn settle_inputs(&mut self, play: &JoinPlay, whole: Period) {
        let mut used = HashSet::new();
        let mut last_look = HashMap::new();
        for TimedJoinEvent { event, period } in play.tasks.iter().flat_map(|task| &task.looks) {
            for &row in &event.output {
                used.insert(row);
                if let Lineage::Joined(halves) = self.trace.lineage_of(row) {
                    used.extend(halves.iter().flatten());
                }
            }
            let looked_at = event.streamed.iter().chain(&event.held).chain(&event.group);
            last_look.extend(looked_at.map(|row| (*row, period.last_moment())));
        }
        for side in Side::BOTH {
            let id = play.inputs[side as usize];
            if self.places[id.0].station == Station::Copies {
                continue;
            }
            self.take_from(id, whole);
            // A semi or anti join only consults its right side, and so drops none of it.
            let is_consulted = side == Side::Right && play.kind.only_tests_right();
            let is_hash_table = side == play.build && play.strategy != Strategy::SortMerge;
            for row in play.tasks.iter().flat_map(|task| &task.rows[side as usize]) {
                let is_used = is_consulted || used.contains(row);
                let state = if is_used { CardState::MovedOn } else { CardState::Dropped };
                let moment = last_look.get(row).filter(|_| !is_hash_table);
                self.leave(id, *row, moment.copied().unwrap_or(whole.last_moment()), state);
            }
        }
    }
}
