//! Two plans for one query, side by side on one clock, with their costs as bars on one scale.
//!
//! Each picture stops when its rows have reached their join, so a mesh ends up beside a fan.

use ratatui::layout::Rect;

use crate::cluster::cost::Cost;
use crate::experiment::{RaceResult, Racer};
use crate::timeline::{Frame, Measure, Timeline};
use crate::trace::{Amount, Bytes, End};
use crate::tui::drawing::canvas::{Canvas, row, split_left, split_top, width};
use crate::tui::drawing::theme::Colour;
use crate::tui::stage::{self, ClockRun, Extent, Options};
use crate::tui::watching::comparing::{Comparing, RacePicture};
use crate::words::count;

const NAME_WIDTH: u16 = 9;
/// Costs that are closer than this are not coloured as better and worse.
const CLEARLY_MORE: f64 = 1.25;

/// In a race at a declared size, the faster plan plays for at least this long, if the slower one
/// can then end within the longest time.
const SHORTEST_RUN_SECONDS: f32 = 3.0;
const RACE_SECONDS: std::ops::RangeInclusive<f32> = 8.0..=16.0;

/// One line of costs, for one plan.
struct CostLine {
    name: &'static str,
    /// Its bar, as a part of the scale. A line without one explains the line above.
    bar: Option<f64>,
    /// From the fullest wording to the shortest.
    value: Vec<String>,
}

fn longest_run(comparison: &RaceResult) -> u64 {
    comparison.sides.iter().map(|side| side.timeline.trace.milliseconds()).max().unwrap_or(0).max(1)
}

/// How long the race takes to play.
pub fn seconds(comparison: &RaceResult) -> f32 {
    let sides = comparison.sides.iter();
    if !is_scaled(comparison) {
        return sides
            .map(|side| side.timeline.seconds_through(side.timeline.arrival_at_last_join()))
            .fold(0.0, f32::max);
    }
    let shortest = sides.map(|side| side.timeline.trace.milliseconds()).min().unwrap_or(0).max(1);
    (SHORTEST_RUN_SECONDS * longest_run(comparison) as f32 / shortest as f32)
        .clamp(*RACE_SECONDS.start(), *RACE_SECONDS.end())
}

fn is_scaled(comparison: &RaceResult) -> bool {
    comparison.sides.iter().any(|side| side.timeline.trace.is_scaled())
}

/// The modelled milliseconds that have passed, after so many seconds of play.
fn stopwatch(comparison: &RaceResult, clock: f32) -> u64 {
    let share = f64::from(clock / seconds(comparison).max(f32::EPSILON));
    if share >= 1.0 {
        longest_run(comparison)
    } else {
        (longest_run(comparison) as f64 * share) as u64
    }
}

/// A plan's picture at a time, and whether that is its last. At a declared size, each plan plays
/// at the pace of its own modelled time.
fn frame_at(comparison: &RaceResult, side: usize, mut clock: f32) -> (Frame<'_>, bool) {
    let timeline = &comparison.sides[side].timeline;
    let last = timeline.arrival_at_last_join();
    let length = timeline.seconds_through(last);
    if is_scaled(comparison) {
        let done =
            stopwatch(comparison, clock) as f64 / timeline.trace.milliseconds().max(1) as f64;
        clock = length * done as f32;
    }
    let is_over = clock >= length;
    (if is_over { timeline.still(last) } else { timeline.frame_at(clock) }, is_over)
}

/// Where a plan's traffic comes from.
fn network_reason(timeline: &Timeline) -> Vec<String> {
    let trace = &timeline.trace;
    let mut exchanges = trace.stages.iter().filter(|stage| !stage.end.blocks().is_empty());
    match (exchanges.next(), exchanges.next()) {
        (Some(only), None) if matches!(only.end, End::Broadcast(_)) && trace.failure.is_none() => {
            let each = timeline.describe(only.end.written());
            let copies = trace.executors;
            vec![
                format!("{each} to the driver, then to {copies} executors"),
                format!("{each} × (driver + {copies} copies)"),
            ]
        }
        _ => {
            let traffic = timeline.last_frame().traffic();
            let is_all_shuffled =
                traffic.network.bytes + traffic.local.bytes <= traffic.written.bytes.scaled(1.001);
            let percent = (100.0 * traffic.network.bytes.share_of(traffic.written.bytes)).round();
            let wordings = [
                format!("{percent}% of the files; the rest is read locally"),
                format!("{}% stays local", 100.0 - percent),
            ];
            wordings.into_iter().filter(|_| is_all_shuffled && percent > 0.0).collect()
        }
    }
}

fn counted_lines(comparison: &RaceResult, side: usize, clock: f32) -> Vec<CostLine> {
    let finals = comparison.sides.iter().map(|side| side.timeline.last_frame().traffic());
    let scale = finals
        .map(|traffic| traffic.network.bytes.max(traffic.written.bytes))
        .max()
        .unwrap_or_default();
    let timeline = &comparison.sides[side].timeline;
    let (frame, is_over) = frame_at(comparison, side, clock);
    let traffic = if is_over { timeline.last_frame() } else { frame }.traffic();
    let line = |name, amount: Amount| CostLine {
        name,
        bar: Some(amount.bytes.share_of(scale)),
        value: vec![if amount.is_empty() {
            "none".to_owned()
        } else {
            Measure::Counted.describe_fully(amount)
        }],
    };
    let reason = if is_over { network_reason(timeline) } else { Vec::new() };
    vec![
        line("network", traffic.network),
        CostLine { name: "", bar: None, value: reason },
        line("disk", traffic.written),
    ]
}

fn disk(cost: &Cost) -> f64 {
    cost.shuffle_files + cost.spill
}

fn memory(cost: &Cost) -> f64 {
    cost.executor_memory.max(cost.driver_memory)
}

/// A scale that moves only in steps of four times, so that a table that doubles is seen to grow.
fn with_headroom(bytes: f64) -> f64 {
    const STEP: f64 = 4.0;
    STEP.powf(bytes.max(1.0).log(STEP).ceil())
}

/// The bytes of a full bar of costs.
fn byte_scale(comparison: &RaceResult) -> f64 {
    let costs = comparison.sides.iter().map(|side| &side.cost);
    2.0 * with_headroom(
        costs.map(|cost| cost.network.max(disk(cost)).max(memory(cost))).fold(1.0, f64::max) / 2.0,
    )
}

fn modelled_lines(comparison: &RaceResult, side: usize, clock: f32) -> Vec<CostLine> {
    let scale = byte_scale(comparison);
    let Racer { timeline, cost, .. } = &comparison.sides[side];
    let size = |bytes: f64| Measure::Modelled.size(Bytes(bytes as u64));
    let line = |name, bytes: f64, notes: &[String]| {
        let wordings =
            notes.iter().map(|note| format!("{} {note}", size(bytes))).chain([size(bytes)]);
        let value = if bytes > 0.0 { wordings.collect() } else { vec!["none".to_owned()] };
        CostLine { name, bar: Some(bytes / scale), value }
    };
    let parts = format!("{} shuffled + {} spilled", size(cost.shuffle_files), size(cost.spill));
    let parts = [parts, format!("of it, {} is spill", size(cost.spill))];
    let spill = parts.into_iter().filter(|_| cost.spill > 0.0).collect();
    let held = ["once built, on every machine", "once built"].map(str::to_owned);
    let mut memory = line("memory", memory(cost), &held);
    if memory.bar == Some(0.0) {
        memory.value =
            vec!["what does not fit spills to disk".to_owned(), "can spill to disk".to_owned()];
    }
    let elapsed = stopwatch(comparison, clock).min(timeline.trace.milliseconds());
    let time = if timeline.trace.failure.is_some() && elapsed == timeline.trace.milliseconds() {
        CostLine { name: "time", bar: None, value: vec!["never finishes".to_owned()] }
    } else {
        let bar = Some(elapsed as f64 / longest_run(comparison) as f64);
        CostLine { name: "time", bar, value: vec![timeline.measure.time(elapsed)] }
    };
    vec![
        line("network", cost.network, &[]),
        CostLine { name: "", bar: None, value: network_reason(timeline) },
        line("disk", disk(cost), &[]),
        CostLine { name: "", bar: None, value: spill },
        memory,
        time,
    ]
}

/// Of the two plans' bars for one cost, a clearly longer one is red and the shorter green.
fn draw_costs(canvas: &mut Canvas, area: Rect, [lines, rival]: [&[CostLine]; 2], value_width: u16) {
    let theme = canvas.theme;
    for ((CostLine { name, bar, value }, rival), line) in lines.iter().zip(rival).zip(area.rows()) {
        canvas.put(line, &format!(" {name}"), theme.soft());
        let mut rest = split_left(line, NAME_WIDTH).1;
        if let Some(share) = bar.filter(|share| *share > 0.0) {
            let room = Rect { width: rest.width.saturating_sub(value_width + 2), ..rest };
            let style = match rival.bar {
                Some(rival) if share > rival * CLEARLY_MORE => theme.bad(),
                Some(rival) if rival > share * CLEARLY_MORE => theme.good(),
                _ => theme.coloured(Colour::NEUTRAL),
            };
            let end = canvas.bar(room, share, style);
            rest = split_left(rest, end.x - rest.x + 1).1;
        }
        let words = value.iter().find(|words| width(words) < rest.width).or(value.last());
        canvas.put(
            rest,
            words.map_or("", String::as_str),
            if name.is_empty() { theme.soft() } else { theme.strong() },
        );
    }
}

fn draw_title(
    canvas: &mut Canvas,
    line: Rect,
    comparison: &RaceResult,
    side: usize,
    clock: f32,
    hides_costs: bool,
) {
    let theme = canvas.theme;
    let Racer { title, strategy, timeline, .. } = &comparison.sides[side];
    let (frame, is_over) = frame_at(comparison, side, clock);
    let elapsed =
        timeline.measure.time(stopwatch(comparison, clock).min(timeline.trace.milliseconds()));
    let rest = canvas.put(line, &format!(" {title}  "), theme.strong());
    if hides_costs {
        return;
    }
    let status = match (is_over, &timeline.trace.failure) {
        (true, Some(_)) => ("✗ fails ".to_owned(), theme.bad().bold()),
        (true, None) if is_scaled(comparison) => (format!("done in {elapsed} "), theme.strong()),
        (false, _) if is_scaled(comparison) => (format!("▶ {elapsed} "), theme.lit()),
        (true, None) => {
            (format!("{} out ", count(timeline.trace.result_rows().0, "row")), theme.text())
        }
        (false, _) => (format!("▶ {} ", frame.beat.name), theme.lit()),
    };
    let rest = canvas.line_end(rest, &[status]);
    let origin = if *strategy == comparison.chosen { "Spark runs this" } else { "to compare" };
    if strategy.is_some() && width(origin) < rest.width {
        canvas.put(rest, origin, theme.soft());
    }
}

fn draw_clock(canvas: &mut Canvas, area: Rect, comparison: &RaceResult, clock: f32) {
    let now = stopwatch(comparison, clock);
    let runs = comparison.sides.each_ref().map(|side| ClockRun {
        timeline: &side.timeline,
        title: &side.title,
        now,
        shows_future: false,
    });
    stage::paint(canvas, &stage::clock(&runs, area));
}

pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    comparison: &RaceResult,
    comparing: &Comparing,
    hides_costs: bool,
) {
    let figure = comparing.figure;
    let clock = if figure == RacePicture::Chart { f32::MAX } else { comparing.clock };
    if figure == RacePicture::Clock && !hides_costs {
        return draw_clock(canvas, area, comparison, clock);
    }
    let costs = [0, 1].map(|side| match (hides_costs, is_scaled(comparison)) {
        (true, _) => Vec::new(),
        (false, true) => modelled_lines(comparison, side, clock),
        (false, false) => counted_lines(comparison, side, clock),
    });
    let value_width =
        if is_scaled(comparison) { "≈ 1000 GB".len() } else { "100 rows · 1.0 KB".len() } as u16;
    let cost_height = costs[0].len() as u16;
    let (titles, rest) = split_top(area, 1);
    let (figure_area, cost_area) = if figure == RacePicture::Chart {
        let (above, chart) = split_top(rest, cost_height);
        (chart, above)
    } else {
        let margin = u16::from(area.height > 24);
        let (lanes, below) = split_top(rest, rest.height.saturating_sub(cost_height + margin));
        (lanes, split_top(below, margin).1)
    };
    let half = |area: Rect, side: usize| {
        let width = area.width.saturating_sub(1) / 2;
        Rect { x: area.x + side as u16 * (area.width - width), width, ..area }
    };
    let bars = comparison.sides.iter().map(|side| stage::largest_bar(&side.timeline));
    let mut scale = bars.max().unwrap_or_default();
    if is_scaled(comparison) {
        scale = Bytes(with_headroom(scale.0 as f64) as u64);
    }
    let options = Options { extent: Extent::Half(scale), ..Options::default() };
    for side in [0, 1] {
        draw_title(canvas, half(row(titles, 0), side), comparison, side, clock, hides_costs);
        draw_costs(canvas, half(cost_area, side), [&costs[side], &costs[1 - side]], value_width);
        if figure != RacePicture::Chart {
            let picture =
                stage::rows(frame_at(comparison, side, clock).0, half(figure_area, side), options);
            stage::paint(canvas, &picture);
        }
    }
    if figure == RacePicture::Chart {
        super::chart::draw(canvas, figure_area, comparing.sweep.as_ref());
    }
}
