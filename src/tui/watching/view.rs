//! Lays out a viewer: the stage, the panes beside it, and the narration below.

use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::widgets::Borders;

use crate::course::Course;
use crate::error::Span;
use crate::script::Collected;
use crate::timeline::{Frame, Lane, Timeline};
use crate::trace::NodeId;
use crate::tui::drawing::canvas::{
    Canvas, Piece, Target, row, split_left, split_top, total_width, width, wrap,
};
use crate::tui::panes::code::Listing;
use crate::tui::panes::tables::TextTable;
use crate::tui::panes::{chrome, code, compare, findings, inspect, plan, printed, tables, why};
use crate::tui::stage::{self, ClockRun, Disclosure, Options};
use crate::tui::watching::comparing::Comparing;
use crate::tui::watching::viewer::{Viewer, ViewerMode};

/// In a narrower window the clock takes the place of the plan too.
const WIDTH_FOR_CLOCK_AND_PLAN: u16 = 110;
const LINES_FOR_AN_OPERATOR: u16 = 4;

/// What a screen gives the viewer to draw.
pub struct Show<'a> {
    pub timeline: &'a Timeline,
    pub listing: &'a Listing,
    pub tables: Vec<(&'a str, &'a Collected)>,
    pub result: Option<&'a Collected>,
    pub spot: &'a [String],
    pub lane: Option<usize>,
    /// Keys that a student has sent to partitions.
    pub sent: &'a [(String, usize)],
    pub zoom: Zoom,
    /// Whether a question is open, so that the plan, the result and the costs would give its answer
    /// away.
    pub hides_answers: bool,
    /// Whether the student is to make the close-up's next move.
    pub asks_for_move: bool,
    /// A run to draw above this one on the clock, to measure it against.
    pub earlier_run: Option<&'a Timeline>,
    /// Without them, the tables have no code under them, and the picture no strip of beats.
    pub has_panes: bool,
    /// Whether the plan pane says why Spark chose the join, if it has room.
    pub says_why: bool,
    /// Where a number key opens a finding's lesson, the course that has it.
    pub course: Option<&'a Course>,
    pub always_shows_beats: bool,
    /// The lines to keep for narration, so that the stage does not jump, if not the usual number.
    pub least_narration: Option<u16>,
}

/// Which pane fills the screen.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Zoom {
    #[default]
    Stage,
    Plan,
    Code,
    Result,
    All,
}

impl Zoom {
    pub fn next(self) -> Self {
        match self {
            Self::Stage => Self::Plan,
            Self::Plan => Self::Code,
            Self::Code => Self::Result,
            Self::Result => Self::All,
            Self::All => Self::Stage,
        }
    }
}

impl<'a> Show<'a> {
    pub fn new(timeline: &'a Timeline, listing: &'a Listing) -> Self {
        Self {
            timeline,
            listing,
            tables: Vec::new(),
            result: None,
            spot: &[],
            lane: None,
            sent: &[],
            zoom: Zoom::All,
            hides_answers: false,
            asks_for_move: false,
            earlier_run: None,
            has_panes: true,
            says_why: true,
            course: None,
            always_shows_beats: false,
            least_narration: None,
        }
    }
}

/// The words under the picture.
pub struct Narration {
    pub title: String,
    pub note: String,
    pub lines: Vec<Vec<Piece>>,
    /// Which lines can be clicked, as the first of them and their number.
    pub entries: Option<(usize, usize)>,
}

impl Narration {
    pub fn titled(title: &str) -> Self {
        Self { title: title.to_owned(), note: String::new(), lines: Vec::new(), entries: None }
    }
}

fn is_roomy(area: Rect) -> bool {
    area.height >= 30
}

/// The width that narration is wrapped to. Very long lines are hard to read, so there is a limit.
pub fn narration_width(area: Rect) -> u16 {
    area.width.saturating_sub(if is_roomy(area) { 4 } else { 2 }).min(150)
}

/// Draws the narration at the foot of `area`, and gives what is left above it.
pub fn narrate(canvas: &mut Canvas, area: Rect, narration: &Narration, least_lines: u16) -> Rect {
    const LEAST_ABOVE: u16 = 8;
    if least_lines == 0 && narration.lines.is_empty() {
        return area;
    }
    let height = (narration.lines.len().min(99) as u16).max(least_lines) + 1;
    let (above, foot) = split_top(area, area.height.saturating_sub(height).max(LEAST_ABOVE));
    canvas.border(foot, Borders::TOP);
    canvas.titles(foot, &narration.title, &narration.note);
    let inside = split_top(foot, 1).1.inner(Margin::new(if is_roomy(area) { 2 } else { 1 }, 0));
    let hidden = narration.lines.len().saturating_sub(inside.height.into());
    canvas.lines(inside, &narration.lines, hidden);
    if let Some((first, count)) = narration.entries {
        for entry in 0..count {
            let line = (first + entry).checked_sub(hidden);
            canvas
                .targets
                .extend(line.map(|line| (row(inside, line as u16), Target::Entry(entry))));
        }
    }
    above
}

/// The lines that are kept for narration, so that the picture does not jump from step to step.
fn narration_lines(area: Rect, viewer: &Viewer, show: &Show) -> u16 {
    let needs_room = matches!(viewer.mode, ViewerMode::Compare(_)) || show.always_shows_beats;
    if matches!(viewer.mode, ViewerMode::Map) {
        return 0;
    }
    if matches!(viewer.mode, ViewerMode::Inspect(_)) && show.timeline.printed.is_some() {
        return LINES_FOR_AN_OPERATOR;
    }
    let usual = match (area.height, needs_room) {
        (..30, true) => 3,
        (30..45, true) => 4,
        (..45, _) => 5,
        _ => 6,
    };
    show.least_narration.map_or(usual, |least| least.min(usual))
}

pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    viewer: &Viewer,
    show: &Show,
    mut narration: Narration,
) {
    if let ViewerMode::Schematic(schematic) = &viewer.mode {
        return schematic.draw(canvas, area);
    }
    if let ViewerMode::Page = viewer.mode {
        return draw_page(canvas, area, &narration, viewer.scroll);
    }
    let frame = viewer.frame(show.timeline);
    if let ViewerMode::Inspect(target) = viewer.mode {
        let (title, lines) = inspect::describe(canvas.theme, frame, target, narration_width(area));
        narration = Narration { title, note: "Esc closes".to_owned(), lines, entries: None };
    }
    if matches!(viewer.mode, ViewerMode::Map) && show.always_shows_beats {
        narration.lines.clear();
    }
    let main = narrate(canvas, area, &narration, narration_lines(area, viewer, show));
    let has_strip =
        is_roomy(area) && show.has_panes && show.earlier_run.is_none() || show.always_shows_beats;
    match (show.zoom, &viewer.mode) {
        (_, ViewerMode::PlanText) if show.timeline.printed.is_some() => {
            plan::draw_text(canvas, main, frame, viewer.scroll);
        }
        // A question about a printed plan needs the plan, and not its findings.
        _ if show.timeline.printed.is_some() && show.hides_answers => {
            plan::draw(canvas, main, frame, None);
        }
        _ if show.timeline.printed.is_some() => printed::draw(canvas, main, viewer, show),
        (Zoom::Code, _) => code::draw(canvas, main, show.listing, &lit_spans(frame, None, show)),
        (Zoom::Plan | Zoom::Result, _) if show.hides_answers => plan::draw_hidden(canvas, main),
        (Zoom::Plan, _) => plan::draw(canvas, main, frame, viewer.selected_node()),
        (Zoom::Result, _) => tables::draw_result(canvas, main, frame),
        (_, ViewerMode::Compare(comparing)) => draw_comparison(canvas, main, comparing, show),
        (_, ViewerMode::Tables) => draw_tables(canvas, main, viewer, show),
        (_, ViewerMode::PlanText) if !show.hides_answers => {
            plan::draw_text(canvas, main, frame, viewer.scroll);
        }
        (_, ViewerMode::Why) if !show.hides_answers => {
            why::draw(canvas, main, frame, show.listing.language, viewer.scroll);
        }
        (_, ViewerMode::Map) if !show.hides_answers => draw_map(canvas, main, viewer, show),
        (_, ViewerMode::Clock)
            if area.width < WIDTH_FOR_CLOCK_AND_PLAN || show.earlier_run.is_some() =>
        {
            draw_picture(canvas, main, viewer, show, has_strip);
        }
        (Zoom::Stage, ViewerMode::Lanes | ViewerMode::Clock | ViewerMode::Inspect(_)) => {
            draw_picture(canvas, main, viewer, show, has_strip);
        }
        (Zoom::Stage | Zoom::All, _) => {
            let (left, side) = split_left(main, main.width - side_width(main));
            draw_picture(canvas, left, viewer, show, has_strip);
            draw_side(canvas, side, viewer, show);
        }
    }
}

/// The narration, in the middle of the window.
fn draw_page(canvas: &mut Canvas, area: Rect, narration: &Narration, scroll: usize) {
    let widest = narration.lines.iter().map(|line| total_width(line)).max().unwrap_or(0);
    let height = narration.lines.len().min(area.height.into()) as u16 + 1;
    let page = area.centered(
        Constraint::Length(widest.max(width(&narration.title))),
        Constraint::Length(height),
    );
    let (title, body) = split_top(page, 1);
    canvas.put(title, &narration.title, canvas.theme.strong());
    canvas.lines(body, &narration.lines, scroll);
}

/// The picture gets most of any width beyond the smallest window's.
fn side_width(area: Rect) -> u16 {
    const NARROWEST: u16 = 26;
    const WIDEST: u16 = 48;
    (NARROWEST + area.width.saturating_sub(chrome::SMALLEST.0) / 6).min(WIDEST)
}

fn draw_comparison(canvas: &mut Canvas, area: Rect, comparing: &Comparing, show: &Show) {
    match &comparing.comparison {
        Some(Ok(comparison)) => {
            compare::draw(canvas, area, comparison, comparing, show.hides_answers);
        }
        Some(Err(error)) => {
            let inside = canvas.pane(area, "Compare", "");
            let words = (format!("Nothing to show: {error}."), canvas.theme.text());
            canvas.lines(inside, &wrap(&[words], inside.width), 0);
        }
        None => {
            canvas.pane(area, "Compare", "running both plans…");
        }
    }
}

/// The tables and the result, above the code.
fn draw_tables(canvas: &mut Canvas, area: Rect, viewer: &Viewer, show: &Show) {
    const LEAST_CODE: u16 = 4;
    let mut all: Vec<_> =
        show.tables.iter().map(|(name, rows)| TextTable::new(name, rows)).collect();
    all.push(match show.result.filter(|_| !show.hides_answers) {
        Some(rows) => TextTable::new("result", rows),
        None => TextTable::hidden("result"),
    });
    let tables_height = tables::height(&all, area.width);
    let code_height = if show.has_panes { show.listing.height(area.width) } else { 0 };
    let for_code = area.height.saturating_sub(tables_height).max(LEAST_CODE).min(area.height / 2);
    let (top, bottom) = split_top(area, tables_height.min(area.height - code_height.min(for_code)));
    tables::draw_all(canvas, top, &all, show.timeline, viewer.scroll);
    code::draw(canvas, split_top(bottom, code_height).0, show.listing, &[]);
}

/// The map, above where the time goes.
fn draw_map(canvas: &mut Canvas, area: Rect, viewer: &Viewer, show: &Show) {
    let (top, foot) = split_top(area, area.height.saturating_sub(findings::height(area)));
    let selected = viewer.mapping.lit_box(show.timeline);
    stage::paint(canvas, &stage::map(show.timeline.map(), show.timeline.measure, top, selected));
    findings::draw(canvas, foot, show, &viewer.mapping);
}

/// The lanes, the close-up or the clock, under the strip of beats.
fn draw_picture(canvas: &mut Canvas, area: Rect, viewer: &Viewer, show: &Show, has_strip: bool) {
    let frame = viewer.frame(show.timeline);
    let (strip, rest) = split_top(area, u16::from(has_strip));
    if !show.hides_answers {
        chrome::beats(canvas, strip, show.timeline, frame.index(), frame.is_finished());
    }
    let options = Options {
        keys: show.spot,
        row: if let ViewerMode::Inspect(Target::Row(row)) = viewer.mode { Some(row) } else { None },
        sent: show.sent,
        hides_future: show.hides_answers,
        hides_hashes: !show.has_panes,
        ..Options::default()
    };
    let picture = match viewer.close_up {
        None if matches!(viewer.mode, ViewerMode::Clock)
            && (!show.hides_answers || show.timeline.trace.is_real()) =>
        {
            let run = |timeline, title, now| ClockRun { timeline, title, now, shows_future: true };
            let runs = match show.earlier_run {
                Some(earlier) => vec![
                    run(earlier, "At first", u64::MAX),
                    run(show.timeline, "With your settings", u64::MAX),
                ],
                None => vec![run(show.timeline, "The clock", frame.clock_time())],
            };
            stage::clock(&runs, rest)
        }
        Some(close_up) => {
            let disclosure = match (show.asks_for_move, show.hides_answers) {
                (true, _) => Disclosure::AsksNextMove,
                (false, true) => Disclosure::NoTotals,
                (false, false) => Disclosure::Everything,
            };
            stage::close_up(show.timeline, close_up, rest, disclosure)
        }
        None => stage::rows(frame, rest, options),
    };
    stage::paint(canvas, &picture);
    let spotlit =
        show.lane.filter(|lane| *lane < show.timeline.lanes.names.len()).map(Lane::Executor);
    for band in picture.bands.iter().filter(|band| spotlit.is_some_and(|lane| band.lane != lane)) {
        canvas.fade(band.area);
    }
}

/// The plan, and under it the code and the result: both if they fit, or the one that matters now.
fn draw_side(canvas: &mut Canvas, area: Rect, viewer: &Viewer, show: &Show) {
    const LEAST_PANE: u16 = 5;
    const LEAST_RESULT: u16 = 6;
    let frame = viewer.frame(show.timeline);
    let code_height = show.listing.height(area.width);
    if show.hides_answers {
        let (top, rest) = split_top(area, 3);
        plan::draw_hidden(canvas, top);
        return code::draw(canvas, split_top(rest, code_height).0, show.listing, &[]);
    }
    let selected = viewer.selected_node();
    if show.listing.source.is_empty() {
        return plan::draw(canvas, area, frame, selected);
    }
    let result_height = tables::result_height(show.timeline);
    let under_plan = area.height.saturating_sub(plan::height(frame, area.width));
    let has_result = show.timeline.trace.failure.is_none();
    let has_room_for_result = under_plan >= result_height.min(LEAST_RESULT);
    let prefers_result =
        (frame.is_last_beat() && has_result && has_room_for_result) != viewer.swaps_pane;
    let (first_height, second_height) =
        if prefers_result { (result_height, code_height) } else { (code_height, LEAST_PANE) };
    let mut plan_height =
        plan::height(frame, area.width).min(area.height.saturating_sub(LEAST_PANE));
    let mut spare = (area.height - plan_height).saturating_sub(first_height);
    // An empty result is worth its room only in the last beat, when it begins to fill.
    let shows_both =
        spare >= second_height && (prefers_result || frame.is_last_beat() && has_result);
    spare -= if shows_both { second_height } else { 0 };
    let reason_height =
        1 + plan::reason(canvas.theme, frame, Canvas::inside_pane(area).width).len() as u16;
    if show.says_why && reason_height > 1 && spare >= reason_height {
        plan_height += reason_height;
    }

    let (top, rest) = split_top(area, plan_height);
    plan::draw(canvas, top, frame, selected);
    let shows_code = shows_both || !prefers_result;
    let (code_area, rest) = split_top(rest, if shows_code { code_height } else { 0 });
    code::draw(canvas, code_area, show.listing, &lit_spans(frame, selected, show));
    if shows_both || prefers_result {
        tables::draw_result(canvas, split_top(rest, result_height).0, frame);
    }
}

/// The code that the active operators, or the selected one, came from.
fn lit_spans(frame: Frame, selected: Option<NodeId>, show: &Show) -> Vec<Span> {
    let is_lit = |id| selected.map_or(frame.beat.active.contains(&id), |selected| selected == id);
    let nodes = frame.outline().nodes.iter().filter(|node| !show.hides_answers && is_lit(node.id));
    nodes.filter_map(|node| node.span).collect()
}

/// `paused`, and the speed if it is not the usual one, for the header.
pub fn clock_status(canvas: &Canvas, viewer: &Viewer, speed: f32) -> Vec<Piece> {
    let speed = (speed != 1.0).then(|| format!("speed ×{speed}  "));
    let viewer = if let ViewerMode::Schematic(schematic) = &viewer.mode {
        &schematic.viewer
    } else {
        viewer
    };
    viewer
        .is_paused
        .then(|| "paused  ".to_owned())
        .into_iter()
        .chain(speed)
        .map(|text| (text, canvas.theme.lit()))
        .collect()
}
