//! The clock: tasks as bars on their executor's lane, against time. Two runs can share one axis.
//!
//! ```text
//!  As written                                   ≈ 43 min
//!          |stage 1      |stage 3                      |
//!  exec 0  [1,000 tasks ][p0  ]        idle            |
//!  exec 1  [1,000 tasks ][p1: key 7, 300 GB ///////////]
//!          0        10 min      20 min      30 min
//! ```

mod axis;
mod bars;

use ratatui::layout::Rect;

use self::axis::Axis;
use super::picture::{Band, Hue, Ink, Picture, Text, Tone, as_many_as_fit, first_fitting, text};
use crate::timeline::{Lane, LaneName, Stint, Timeline};
use crate::tui::drawing::canvas::{row, split_left, split_top, width};
use crate::words::count;

const NAME_WIDTH: u16 = 11;
/// A run's title and its stages; the axis, its labels and the legend.
const LINES_ABOVE: u16 = 2;
const LINES_BELOW: u16 = 3;
const MOST_LINES_IN_LANE: u16 = 4;

/// One run on the clock.
pub struct ClockRun<'a> {
    pub timeline: &'a Timeline,
    pub title: &'a str,
    /// In milliseconds.
    pub now: u64,
    /// Whether what is still to come is drawn faintly, and not left out.
    pub shows_future: bool,
}

impl ClockRun<'_> {
    fn is_over(&self) -> bool {
        self.now >= self.timeline.schedule().milliseconds
    }

    fn stints(&self) -> impl Iterator<Item = (Lane, &Stint)> {
        let lanes = self.timeline.schedule().lanes.iter();
        lanes.flat_map(|(lane, cores)| cores.iter().flatten().map(move |stint| (*lane, stint)))
    }
}

/// The last run, and as many of those before it as there is room for.
fn runs_that_fit<'a, 'b>(runs: &'a [ClockRun<'b>], height: u16) -> &'a [ClockRun<'b>] {
    let lines = |run: &ClockRun| LINES_ABOVE + run.timeline.schedule().lanes.len() as u16;
    match runs {
        [_, later @ ..]
            if !later.is_empty() && runs.iter().map(lines).sum::<u16>() + LINES_BELOW > height =>
        {
            runs_that_fit(later, height)
        }
        _ => runs,
    }
}

pub fn clock(runs: &[ClockRun], area: Rect) -> Picture {
    let runs = runs_that_fit(runs, area.height);
    let mut picture = Picture::default();
    let longest = runs.iter().map(|run| run.timeline.schedule().milliseconds).max().unwrap_or(0);
    let plot = split_left(Rect { width: area.width.saturating_sub(2), ..area }, NAME_WIDTH).1;
    if plot.is_empty() {
        return picture;
    }
    let axis = Axis::new(plot, longest);
    let lanes =
        runs.iter().map(|run| run.timeline.schedule().lanes.len() as u16).sum::<u16>().max(1);
    let for_lanes = area.height.saturating_sub(LINES_BELOW + LINES_ABOVE * runs.len() as u16);
    let pitch = (for_lanes / lanes).clamp(1, MOST_LINES_IN_LANE + 1);
    let spare = for_lanes.saturating_sub(pitch * lanes);
    let gap = (spare / (runs.len() as u16 + 1)).min(2);
    let (mut rest, _) = split_top(area, area.height.saturating_sub(LINES_BELOW));
    for run in runs {
        let height = LINES_ABOVE + pitch * run.timeline.schedule().lanes.len() as u16;
        let room;
        (room, rest) = split_top(split_top(rest, gap).1, height);
        draw_run(&mut picture, run, room, pitch, &axis);
    }
    let foot = Rect { y: rest.y, height: LINES_BELOW + 1, ..area }.intersection(area);
    axis.draw(&mut picture, foot);
    let legend_line = split_left(row(foot, foot.height.saturating_sub(1)), 1).1;
    picture.label(legend_line, as_many_as_fit(legend(runs), 2, legend_line.width));
    picture
}

fn legend(runs: &[ClockRun]) -> Vec<Text> {
    let mut entries = Vec::new();
    for kind in bars::BarKind::ALL {
        let is_shown = |run: &ClockRun| {
            run.stints().any(|(lane, stint)| bars::BarKind::of(run.timeline, lane, stint) == kind)
        };
        if runs.iter().any(is_shown) {
            entries.push(vec![
                ("  ".to_owned(), Ink::Solid(kind.hue())),
                (format!(" {}", kind.name()), Ink::Soft),
            ]);
        }
    }
    if runs.iter().flat_map(ClockRun::stints).any(|(_, stint)| stint.load.spilled.0 > 0) {
        entries.push(vec![
            (bars::SPILL.repeat(2), Ink::Solid(Hue::Neutral)),
            (" spills".to_owned(), Ink::Soft),
        ]);
    }
    entries
}

fn draw_title(picture: &mut Picture, run: &ClockRun, line: Rect, pitch: u16) {
    let timeline = run.timeline;
    let trace = &run.timeline.trace;
    let shown = if run.shows_future {
        timeline.schedule().milliseconds
    } else {
        run.now.min(timeline.schedule().milliseconds)
    };
    let time = timeline.measure.time(shown);
    let stopwatch = match &trace.failure {
        Some(_) if run.is_over() || run.shows_future => {
            text(format!("✗ fails after {time} "), Ink::Bad)
        }
        _ if run.shows_future => text(format!("{time} in all "), Ink::Strong),
        _ if run.is_over() => text(format!("done in {time} "), Ink::Strong),
        _ => text(format!("▶ {time} "), Ink::Lit),
    };
    let before = picture.at_end(line, stopwatch);
    let rest = picture.label(before, text(format!(" {}  ", run.title), Ink::Strong));
    let executors = count(trace.executors as u64, "executor");
    let cluster =
        if trace.cores > 1 { format!("{executors} of {} cores", trace.cores) } else { executors };
    let note = if timeline.lanes.is_folded() {
        Some("a shared lane shows its busiest")
    } else if trace.cores == 1 {
        None
    } else if trace.cores < pitch.into() {
        Some("each core runs one task at a time")
    } else {
        Some("the busiest cores are shown")
    };
    let with_note = note.map(|note| format!("{cluster}; {note}"));
    picture.label(
        rest,
        first_fitting(
            with_note.into_iter().chain([cluster]).map(|words| text(words, Ink::Soft)),
            rest.width.saturating_sub(2),
        ),
    );
}

/// Names each stage where it starts, if there is room before the next one.
fn draw_stages(picture: &mut Picture, run: &ClockRun, line: Rect, axis: &Axis) {
    let mut starts: Vec<_> =
        run.timeline.schedule().stages.iter().zip(&run.timeline.trace.stages).collect();
    starts.sort_by_key(|(time, _)| time.start);
    for (index, (time, stage)) in starts.iter().enumerate() {
        let x = axis.x(time.start);
        let end = starts
            .get(index + 1)
            .map_or(axis.x(run.timeline.schedule().milliseconds), |(next, _)| axis.x(next.start));
        let tasks = count(stage.task_count(), "task");
        let number = stage.number;
        let wordings = [
            format!("▏stage {number}: {}, {tasks} ", stage.root.subject),
            format!("▏stage {number}: {tasks} "),
            format!("▏stage {number} "),
            format!("▏{number}"),
        ];
        if run.shows_future || time.start <= run.now {
            let room = Rect { x, width: end.saturating_sub(x), ..line };
            picture.label(
                room,
                first_fitting(wordings.map(|words| text(words, Ink::Soft)), room.width),
            );
        }
    }
}

fn draw_run(picture: &mut Picture, run: &ClockRun, area: Rect, pitch: u16, axis: &Axis) {
    draw_title(picture, run, row(area, 0), pitch);
    draw_stages(picture, run, row(area, 1), axis);
    let mut rest = split_top(area, LINES_ABOVE).1;
    for (lane, cores) in &run.timeline.schedule().lanes {
        let room;
        (room, rest) = split_top(rest, pitch);
        if room.is_empty() {
            break;
        }
        let band = Rect { height: (pitch - 1).max(1).min(room.height), ..room };
        picture.bands.push(Band {
            area: band,
            lane: *lane,
            tone: Tone::Usual,
            stands_apart: true,
            has_gap_below: band.height < room.height,
        });
        let name = match lane {
            Lane::Driver => "driver".to_owned(),
            Lane::Executor(index) => match &run.timeline.lanes.names[*index] {
                LaneName { executors: 1, full, .. } => full.clone(),
                shared => format!("1 of {}", shared.executors),
            },
        };
        picture.label(
            Rect { x: band.x + 1, width: width(&name).min(NAME_WIDTH - 1), ..band },
            text(name, Ink::Strong),
        );
        // With more cores than lines, those that work longest are shown.
        let mut cores: Vec<_> = cores.iter().collect();
        if cores.len() > band.height.into() {
            cores.sort_by_key(|core| {
                std::cmp::Reverse(
                    core.iter().map(|stint| stint.time.end - stint.time.start).sum::<u64>(),
                )
            });
        }
        let lines_for_core = (band.height / cores.len().max(1) as u16).max(1);
        for (number, line) in (0..).zip(band.rows()) {
            let stints = cores
                .get(usize::from(number / lines_for_core))
                .map_or(&[][..], |core| core.as_slice());
            let has_labels = number % lines_for_core == (lines_for_core - 1) / 2;
            bars::LaneLine { run, lane: *lane, axis, y: line.y, has_labels }.draw(picture, stints);
        }
    }
}
