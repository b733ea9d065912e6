//! A real Spark run: its queries, and one of them in the lanes.

use std::path::PathBuf;

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Screen, draw_menu, is_choice, open_finding, picked};
use crate::diagnosis::Finding;
use crate::error::Result;
use crate::eventlog::{Ending, Log, LoggedQuery};
use crate::timeline::{BeatKind, Timeline};
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, Piece, shorten, split_top, width, wrap};
use crate::tui::drawing::theme::Theme;
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::code::Listing;
use crate::tui::panes::{chrome, findings};
use crate::tui::runtime::jobs::{Done, EngineWork, Message};
use crate::tui::watching::view::{self, Narration, Show};
use crate::tui::watching::viewer::{Viewer, ViewerMode};
use crate::words::{describe_bytes, describe_duration};

/// The screen for an event log: its list of queries, or one of them playing.
pub struct Replay {
    path: PathBuf,
    /// The query to open once the log is read, by Spark's id for it.
    wanted: Option<u64>,
    progress: f32,
    log: Option<Result<Log>>,
    /// For each query.
    findings: Vec<Vec<Finding>>,
    selected: usize,
    playing: Option<(Timeline, Viewer)>,
}

/// The columns of the list of queries, apart from the description.
const OTHER_COLUMNS_WIDTH: u16 = 52;
const WIDEST_DESCRIPTION: u16 = 60;

/// One line of the list. `room` is the width of its description.
fn list_entry(
    theme: Theme,
    query: &LoggedQuery,
    findings: &[Finding],
    room: u16,
) -> Vec<(String, Style)> {
    let mut kinds: Vec<_> = findings.iter().map(|finding| finding.kind).collect();
    kinds.dedup();
    let name = shorten(&query.description, room);
    let shuffled = describe_bytes(query.sum(|task| task.written_bytes) as f64);
    let state = match query.ending {
        Ending::Finished(_) => "",
        Ending::Failed(..) => "failed ",
        Ending::NotSeen => "unfinished ",
    };
    vec![
        (format!("{:>3}  ", query.id), theme.soft()),
        (format!("{name}{} ", " ".repeat(usize::from(room - width(&name)))), theme.text()),
        (format!("{:>7} {shuffled:>8}  ", describe_duration(query.duration())), theme.soft()),
        (state.to_owned(), theme.bad()),
        (kinds.join(", "), theme.lit()),
    ]
}

impl Replay {
    pub fn open(path: PathBuf, wanted: Option<u64>, context: &mut Context) -> Box<dyn Screen> {
        context.start(EngineWork::ReadLog(path.clone()));
        Box::new(Self {
            path,
            wanted,
            progress: 0.0,
            log: None,
            findings: Vec::new(),
            selected: 0,
            playing: None,
        })
    }

    fn query(&self) -> Option<(&Log, &LoggedQuery)> {
        let log = self.log.as_ref()?.as_ref().ok()?;
        Some((log, log.queries.get(self.selected)?))
    }

    fn play(&mut self) {
        self.playing =
            self.query().map(|(log, query)| (Timeline::of_logged(log, query), Viewer::on_map()));
    }

    fn finding_lines(&self, theme: Theme, room: u16, context: &Context) -> Vec<Vec<Piece>> {
        let line = |(number, finding)| {
            findings::finding_lines(theme, number, finding, Some(&context.course), room)
        };
        let lines: Vec<_> = (1..)
            .zip(self.findings.get(self.selected).into_iter().flatten().take(9))
            .flat_map(line)
            .collect();
        if lines.is_empty() {
            vec![vec![("Nothing stands out.".to_owned(), theme.soft())]]
        } else {
            lines
        }
    }

    fn draw_list(&self, canvas: &mut Canvas, area: Rect, log: &Log, context: &Context) {
        let theme = canvas.theme;
        let room = area.width.saturating_sub(OTHER_COLUMNS_WIDTH).min(WIDEST_DESCRIPTION);
        let entry = |(query, findings): (&LoggedQuery, &Vec<Finding>)| {
            list_entry(theme, query, findings, room)
        };
        let (top, bottom) =
            split_top(area, (log.queries.len().min(999) as u16 + 3).min(area.height * 3 / 5));
        let (header, list) = split_top(
            canvas.pane(
                top,
                "Queries",
                if log.is_finished {
                    "shuffles are compressed"
                } else {
                    "the log is cut short, and shuffles are compressed"
                },
            ),
            1,
        );
        canvas.put(
            header,
            &format!("   id  {:<1$}    time shuffled", "what", usize::from(room)),
            theme.faint(),
        );
        draw_menu(
            canvas,
            list,
            &log.queries.iter().zip(&self.findings).map(entry).collect::<Vec<_>>(),
            self.selected,
        );
        let inside = canvas.pane(bottom, "What matters", "a number opens its lesson");
        let mut lines = self.finding_lines(theme, inside.width, context);
        let settings = self.query().into_iter().flat_map(|(_, query)| &query.settings);
        lines.extend(
            settings.map(|(name, value)| vec![(format!("{name} = {value}"), theme.faint())]),
        );
        lines.extend(
            log.warnings
                .iter()
                .flat_map(|warning| wrap(&[(warning.clone(), theme.bad())], inside.width)),
        );
        canvas.lines(inside, &lines, 0);
    }

    fn draw_playing(
        &self,
        canvas: &mut Canvas,
        body: Rect,
        timeline: &Timeline,
        viewer: &Viewer,
        context: &Context,
    ) {
        const MOST_FINDING_LINES: usize = 7;
        let theme = canvas.theme;
        let frame = viewer.frame(timeline);
        let room = view::narration_width(body);
        let listing = Listing::default();
        let mut narration = Narration::titled(&format!(
            "Beat {} of {}: {}",
            frame.index() + 1,
            timeline.beats.len(),
            frame.beat.name
        ));
        let style = if frame.beat.kind == BeatKind::Failure { theme.bad() } else { theme.text() };
        narration.lines = wrap(&[(frame.beat.caption.clone(), style)], room);
        if frame.is_last_beat() {
            narration.lines.extend(
                self.finding_lines(theme, room, context).into_iter().take(MOST_FINDING_LINES),
            );
        }
        view::draw(
            canvas,
            body,
            viewer,
            &Show {
                always_shows_beats: true,
                course: Some(&context.course),
                ..Show::new(timeline, &listing)
            },
            narration,
        );
    }
}

impl Screen for Replay {
    fn bindings(&self) -> Vec<Binding> {
        let for_view = match &self.playing {
            Some((_, viewer)) if matches!(viewer.mode, ViewerMode::Inspect(_)) => {
                viewer.bindings(false)
            }
            Some((_, viewer)) if matches!(viewer.mode, ViewerMode::Map) => vec![
                keys::NEXT.saying("play", "Play the query in the lanes"),
                keys::UP.saying("choose", "Choose a finding or a stage (or click one)"),
                keys::DOWN,
                keys::CHOOSE.saying("open", "Play the chosen stage, or open the finding's lesson"),
                keys::VIEW.saying("view", "The next view: lanes, clock, map"),
                keys::CLOSE.saying("queries", "Back to the list"),
            ],
            Some(_) => vec![
                keys::NEXT,
                keys::BACK,
                keys::VIEW.saying("view", "The next view: rows, clock, map"),
                keys::CLOSE.saying("map", "Back to the map"),
                keys::PAUSE,
                keys::REPLAY,
                keys::INSPECT
                    .saying("inspect", "What Spark measured of an operator (or click one)"),
                keys::PLAN_TEXT.saying("plan", "The whole plan"),
                keys::COPY_PLAN,
                keys::FIRST,
                keys::LAST,
                keys::FASTER,
                keys::SLOWER,
                keys::UP.saying("", "Scroll"),
                keys::DOWN,
            ],
            None if self.log.is_none() => vec![keys::CLOSE.saying("cancel", "Stop reading")],
            None => [&keys::IN_A_LIST[..], &[keys::CLOSE]].concat(),
        };
        [&for_view[..], &[keys::GLOSSARY.unlisted(), keys::SUSPEND, keys::HELP, keys::QUIT]]
            .concat()
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        let findings = self.findings.get(self.selected).map_or(&[][..], Vec::as_slice);
        let chosen = self.playing.as_ref().and_then(|(_, viewer)| viewer.chosen_finding());
        if let Some(route) = open_finding(&action, findings, chosen, context) {
            return route;
        }
        match (&mut self.playing, &action) {
            (Some((_, viewer)), Action::Close) => match viewer.mode {
                ViewerMode::Map => self.playing = None,
                ViewerMode::Lanes => viewer.open_map(None, context),
                _ => viewer.close(),
            },
            (Some((timeline, viewer)), _) => viewer.roam(&action, timeline, None, context),
            (None, Action::Close) => return Navigation::Leave,
            (None, _) => {
                self.selected = picked(self.selected, &action, self.findings.len());
                if is_choice(&action) {
                    self.play();
                }
            }
        }
        Navigation::Stay
    }

    fn receive(&mut self, message: Message, context: &mut Context) {
        let Message::Done(_, done) = message else { return };
        match *done {
            Done::Progress(progress) => self.progress = progress,
            Done::LogRead(log) => {
                let queries = log.as_ref().map_or(&[][..], |log| &log.queries);
                self.findings = queries.iter().map(LoggedQuery::findings).collect();
                let wanted = queries.iter().position(|query| Some(query.id) == self.wanted);
                context.notice = self
                    .wanted
                    .filter(|_| wanted.is_none() && log.is_ok())
                    .map(|id| format!("The log has no query {id} that ran a task."));
                let notable = self.findings.iter().position(|findings| !findings.is_empty());
                self.selected = wanted.or(notable).unwrap_or(0);
                self.log = Some(log);
                if wanted.is_some() {
                    self.play();
                }
            }
            _ => {}
        }
    }

    fn resume(&mut self, context: &mut Context) {
        if self.log.is_none() {
            context.start(EngineWork::ReadLog(self.path.clone()));
        }
    }

    fn is_busy(&self) -> bool {
        self.log.is_none()
    }

    fn is_moving(&self) -> bool {
        self.playing.as_ref().is_some_and(|(timeline, viewer)| viewer.is_moving(timeline))
    }

    fn tick(&mut self, seconds: f32, _: &mut Context) {
        if let Some((_, viewer)) = &mut self.playing {
            viewer.tick(seconds);
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        let theme = canvas.theme;
        let (header, body) = split_top(area, 1);
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let playing = self.playing.as_ref().zip(self.query());
        let title = playing.map_or(format!("Replay · {name}"), |(_, (_, query))| {
            format!("Query {} · {}", query.id, query.description)
        });
        let mut status: Vec<_> = playing
            .into_iter()
            .flat_map(|((_, viewer), _)| view::clock_status(canvas, viewer, context.speed()))
            .collect();
        status.extend(
            self.query().map(|(log, _)| (format!("Spark {}", log.spark_version), theme.soft())),
        );
        chrome::header(canvas, header, &title, &status);
        match (&self.log, playing) {
            (_, Some(((timeline, viewer), _))) => {
                self.draw_playing(canvas, body, timeline, viewer, context);
            }
            (None, _) => chrome::progress(canvas, body, &format!("Reading {name}"), self.progress),
            (Some(Ok(log)), _) if !log.queries.is_empty() => {
                self.draw_list(canvas, body, log, context);
            }
            (Some(log), _) => {
                let words = log.as_ref().map_or_else(
                    |error| error.with_help(),
                    |_| "No SQL or DataFrame query in it ran a task.".to_owned(),
                );
                let inside = canvas.pane(body, "There is nothing to replay", "Esc leaves");
                canvas.lines(inside, &wrap(&[(words, theme.text())], inside.width), 0);
            }
        }
    }
}
