//! The bars of one core on the clock. Tasks that are too short to see are drawn as one bar.

use std::ops::Range;

use ratatui::layout::Rect;

use super::ClockRun;
use super::axis::Axis;
use crate::timeline::{Lane, Stint, Timeline};
use crate::trace::{Bytes, Kind};
use crate::tui::drawing::canvas::width;
use crate::tui::stage::picture::{Hue, Ink, Picture, text};
use crate::words::count;

/// What fills the bar of a task that spills.
pub(super) const SPILL: &str = "╱";
/// A task that is narrower than this shares a bar with its neighbours.
const NARROWEST_TASK: u16 = 3;

/// What a bar's colour tells.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BarKind {
    Read,
    Fetch,
    Hot,
    Broadcast,
}

impl BarKind {
    pub const ALL: [Self; 4] = [Self::Read, Self::Fetch, Self::Hot, Self::Broadcast];

    pub fn of(timeline: &Timeline, lane: Lane, stint: &Stint) -> Self {
        if lane == Lane::Driver {
            Self::Broadcast
        } else if stint.is_hot() {
            Self::Hot
        } else if timeline.trace.stages[stint.stage].reads_table() {
            Self::Read
        } else {
            Self::Fetch
        }
    }

    pub fn hue(self) -> Hue {
        match self {
            Self::Read => Hue::Lane(0),
            Self::Fetch => Hue::Neutral,
            Self::Hot => Hue::Hot,
            Self::Broadcast => Hue::Broadcast,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "reads a table",
            Self::Fetch => "reads a shuffle",
            Self::Hot => "hot key",
            Self::Broadcast => "broadcast",
        }
    }
}

/// One task, or several short ones.
struct Bar<'a> {
    columns: Range<u16>,
    first: &'a Stint,
    tasks: u64,
    spilled: Bytes,
}

/// One line of a lane.
pub(super) struct LaneLine<'a> {
    pub run: &'a ClockRun<'a>,
    pub lane: Lane,
    pub axis: &'a Axis,
    pub y: u16,
    pub has_labels: bool,
}

impl LaneLine<'_> {
    fn bars<'s>(&self, stints: &'s [Stint]) -> Vec<Bar<'s>> {
        let mut bars: Vec<Bar> = Vec::new();
        let mut is_last_short = false;
        for stint in stints {
            let columns = self.axis.x(stint.time.start)..self.axis.x(stint.time.end);
            let is_short = (columns.len() as u64) < u64::from(NARROWEST_TASK) * stint.tasks;
            let spilled = stint.load.spilled.scaled(stint.tasks as f64);
            let goes_on = |last: &&mut Bar| {
                is_short
                    && is_last_short
                    && last.first.stage == stint.stage
                    && last.first.is_hot() == stint.is_hot()
                    && last.columns.end >= columns.start
            };
            if let Some(last) = bars.last_mut().filter(goes_on) {
                last.columns.end = columns.end;
                last.tasks += stint.tasks;
                last.spilled += spilled;
            } else if is_short {
                bars.push(Bar { columns, first: stint, tasks: stint.tasks, spilled });
            } else {
                let edge =
                    |task: u64| columns.start + (task * columns.len() as u64 / stint.tasks) as u16;
                let bar = |task| Bar {
                    columns: edge(task)..edge(task + 1),
                    first: stint,
                    tasks: 1,
                    spilled: stint.load.spilled,
                };
                bars.extend((0..stint.tasks).map(bar));
            }
            is_last_short = is_short;
        }
        bars
    }

    fn hot_key(&self, stint: &Stint) -> Option<&str> {
        let trace = &self.run.timeline.trace;
        let writers = trace.stages[stint.stage].root.walk().filter_map(|operator| {
            if let Kind::Fetch { stages, .. } = &operator.kind { stages.first() } else { None }
        });
        let keys =
            writers.filter_map(|writer| trace.stages[*writer].end.as_shuffle()?.hot_key.as_ref());
        keys.max_by_key(|key| key.rows).filter(|_| stint.is_hot()).map(|key| key.text.as_str())
    }

    /// From the fullest to the shortest.
    fn wordings(&self, bar: &Bar) -> Vec<String> {
        let timeline = self.run.timeline;
        let size = |bytes| timeline.measure.size(bytes);
        if self.lane == Lane::Driver {
            return vec![
                format!("broadcast of {}", timeline.trace.stages[bar.first.stage].root.subject),
                "broadcast".to_owned(),
            ];
        }
        let load = bar.first.load;
        let name = match load.share {
            _ if bar.tasks > 1 => count(bar.tasks, "task"),
            _ if !bar.first.succeeded => "✗ failed".to_owned(),
            Some(share) => share.to_string(),
            None => "task".to_owned(),
        };
        let named =
            self.hot_key(bar.first).map_or(name.clone(), |key| format!("{name}: key {key}"));
        let sized = if bar.tasks > 1 {
            format!("{named} of {}", size(load.read))
        } else {
            format!("{named}, {}", size(load.read))
        };
        let spills = (bar.spilled.0 > 0).then(|| format!("{sized}, spills {}", size(bar.spilled)));
        let has_name = bar.tasks > 1 || load.share.is_some();
        spills
            .into_iter()
            .chain([sized])
            .chain([named, name].into_iter().filter(|_| has_name))
            .collect()
    }

    fn draw_bar(&self, picture: &mut Picture, bar: &Bar, columns: Range<u16>) {
        let room = columns.len() as u16 - 1;
        let wordings = if self.has_labels { self.wordings(bar) } else { Vec::new() };
        let label = wordings
            .into_iter()
            .find(|words| width(words) < room)
            .map_or_default(|words| words + " ");
        let filler = if bar.spilled.0 > 0 { SPILL } else { " " };
        let whole = format!("▏{label}{}", filler.repeat((room - width(&label)).into()));
        let done = usize::from(
            self.axis.x(self.run.now).clamp(columns.start, columns.end) - columns.start,
        );
        let hue = BarKind::of(self.run.timeline, self.lane, bar.first).hue();
        let mut pieces = text(whole.chars().take(done).collect::<String>(), Ink::Solid(hue));
        if self.run.shows_future {
            pieces.push((whole.chars().skip(done).collect(), Ink::Ghost(hue)));
        }
        picture.label(Rect::new(columns.start, self.y, room + 1, 1), pieces);
    }

    fn draw_wait(&self, picture: &mut Picture, columns: Range<u16>) {
        const LEAST_CELLS: usize = 8;
        let end = if self.run.shows_future {
            columns.end
        } else {
            columns.end.min(self.axis.x(self.run.now))
        };
        if self.has_labels && self.lane != Lane::Driver && (columns.start..end).len() >= LEAST_CELLS
        {
            picture.centred(
                Rect::new(columns.start, self.y, end - columns.start, 1),
                text("idle", Ink::Soft),
            );
        }
    }

    pub fn draw(&self, picture: &mut Picture, stints: &[Stint]) {
        let mut free = self.axis.x(0);
        for bar in self.bars(stints) {
            let columns = bar.columns.start.max(free)..bar.columns.end;
            if !columns.is_empty() {
                self.draw_wait(picture, free..columns.start);
                free = columns.end;
                self.draw_bar(picture, &bar, columns);
            }
        }
        let end = self.axis.x(self.run.timeline.schedule().milliseconds);
        self.draw_wait(picture, free..end);
        if self.run.shows_future || self.run.is_over() {
            picture.label(Rect::new(end.max(free), self.y, 1, 1), text("┃", Ink::Lit));
        }
    }
}
