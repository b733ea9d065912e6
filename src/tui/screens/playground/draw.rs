//! How the playground looks under each focus.

use ratatui::layout::{Constraint, Rect};

use super::drafting::example;
use super::tables::Picker;
use super::{Focus, Playground, Watched};
use crate::cluster::cost::Cost;
use crate::course::assets;
use crate::data::files::import::FolderEntry;
use crate::storage::drafts::Drafts;
use crate::trace::Trace;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::{Canvas, Piece, split_left, split_top, wrap};
use crate::tui::drawing::theme::Theme;
use crate::tui::panes::{chrome, plan, tables};
use crate::tui::screens::draw_menu;
use crate::tui::stage::{self, Extent, Options};
use crate::tui::watching::view::{self, Narration, Show};
use crate::tui::watching::viewer::ViewerMode;
use crate::words::{describe_bytes, describe_seconds};

pub(super) fn draw(screen: &Playground, canvas: &mut Canvas, area: Rect, context: &Context) {
    let theme = canvas.theme;
    let (header, body) = split_top(area, 1);
    let name = screen
        .path()
        .and_then(|path| path.file_name())
        .map_or(String::new(), |name| format!(" · {}", name.to_string_lossy()));
    let tab = |(focus, name): (Focus, &str)| {
        if focus == screen.focus {
            (format!("[{name}]"), theme.lit())
        } else {
            (format!(" {name} "), theme.soft())
        }
    };
    let tabs =
        [(Focus::Editor, "edit"), (Focus::Lanes, "watch"), (Focus::Settings, "settings")].map(tab);
    let busy = screen.pending.iter().map(|_| ("running…  ".to_owned(), theme.soft()));
    let status: Vec<_> = view::clock_status(canvas, &screen.viewer, context.speed())
        .into_iter()
        .chain(busy)
        .chain(tabs)
        .collect();
    chrome::header(
        canvas,
        header,
        &format!("Playground{name}{}", if screen.is_unsaved() { " •" } else { "" }),
        &status,
    );
    match (screen.focus, &screen.watched) {
        (Focus::Lanes, Some(watched)) => draw_lanes(screen, watched, canvas, body),
        (Focus::Settings, _) => draw_settings(screen, canvas, body),
        _ => draw_editor(screen, canvas, body),
    }
    if let Focus::Examples(selected) = screen.focus {
        draw_examples(canvas, body, selected, &context.drafts);
    }
    if let Some(picker) = &screen.picker {
        draw_picker(canvas, body, picker);
    }
    if let Some(loading) = &screen.loading {
        chrome::progress(canvas, body, &format!("Reading {}", loading.names), loading.done);
    }
}

fn draw_picker(canvas: &mut Canvas, area: Rect, picker: &Picker) {
    let theme = canvas.theme;
    let entry = |entry: &FolderEntry| {
        let name = entry.path.file_name().map_or("..".into(), |name| name.to_string_lossy());
        vec![if entry.is_table {
            (name.into_owned(), theme.text())
        } else {
            (format!("{name}/"), theme.soft())
        }]
    };
    let area = area.centered(
        Constraint::Length(70),
        Constraint::Length(picker.entries.len().min(99) as u16 + 2),
    );
    let folder = picker.folder.file_name().unwrap_or_default().to_string_lossy();
    let inside =
        canvas.popup(area, &format!("Add a table from {folder}/"), "CSV, TSV, JSON or Parquet");
    draw_menu(
        canvas,
        inside,
        &picker.entries.iter().map(entry).collect::<Vec<_>>(),
        picker.selected,
    );
}

/// What the rows did, and apart from that what the model says of the tables that they stand for.
fn outcome_of(trace: &Trace, theme: Theme) -> Vec<Vec<Piece>> {
    let network = trace.counted().traffic().network;
    let rows = trace.counted().result_rows();
    if !trace.is_scaled() {
        let counted = format!("{rows} out; {} over the network ({}).", network.rows, network.bytes);
        return vec![vec![("✓ ".to_owned(), theme.good()), (counted, theme.text())]];
    }
    let cost = Cost::of(trace);
    let sizes = [
        ("network", cost.network),
        ("shuffle files", cost.shuffle_files),
        ("spill", cost.spill),
        ("held on each executor", cost.executor_memory),
    ];
    let sizes = sizes
        .iter()
        .filter(|(_, bytes)| *bytes > 0.0)
        .map(|(name, bytes)| format!(", {name} ≈\u{a0}{}", describe_bytes(*bytes)));
    let modelled =
        format!("time ≈\u{a0}{}{}.", describe_seconds(cost.seconds), sizes.collect::<String>())
            .replace("≈\u{a0}<", "<");
    vec![
        vec![("✓ ".to_owned(), theme.good()), (format!("The sample gives {rows}."), theme.text())],
        vec![("At full size: ".to_owned(), theme.soft()), (modelled, theme.text())],
    ]
}

/// The error, or else what the run cost; then Spark's warnings.
fn report(screen: &Playground, theme: Theme, room: u16) -> Vec<Vec<Piece>> {
    let mut paragraphs = Vec::new();
    if let Some(error) = &screen.error {
        paragraphs.push(vec![(format!("✗ {error}"), theme.bad())]);
        paragraphs.extend(
            error.help.iter().map(|help| {
                vec![("Help: ".to_owned(), theme.soft()), (help.clone(), theme.text())]
            }),
        );
    } else if let Some(Watched { timeline, observation, .. }) = &screen.watched {
        paragraphs.extend(outcome_of(&timeline.trace, theme));
        if let Err(error) =
            observation.outcome.check_declared(&screen.environment.settings.what_if.declared)
        {
            paragraphs.push(vec![(format!("Note: {}.", error.with_help()), theme.lit())]);
        }
        let inputs = timeline.trace.join_choice().into_iter().flat_map(|choice| &choice.inputs);
        paragraphs.extend(
            inputs
                .filter_map(|input| Some(vec![(input.estimate_note.clone()?, theme.soft())]))
                .filter(|_| screen.focus == Focus::Settings),
        );
        let warnings: indexmap::IndexSet<_> = observation.transcript.warnings.iter().collect();
        paragraphs.extend(
            warnings.into_iter().take(2).map(|warning| vec![(warning.clone(), theme.lit())]),
        );
    }
    paragraphs.iter().flat_map(|pieces| wrap(pieces, room)).collect()
}

fn draw_editor(screen: &Playground, canvas: &mut Canvas, area: Rect) {
    let title = match (&screen.error, &screen.watched) {
        (Some(_), Some(watched)) if watched.timeline.trace.failure.is_none() => {
            "This does not run, so the plan is the last good one"
        }
        (Some(_), _) => "This does not run",
        (None, _) => "It runs",
    };
    let narration = Narration {
        title: title.to_owned(),
        note: String::new(),
        lines: report(screen, canvas.theme, view::narration_width(area)),
        entries: None,
    };
    let main = view::narrate(canvas, area, &narration, 3);
    let (left, side) = split_left(main, main.width - (main.width * 7 / 20).min(72));
    let inside = canvas.pane(left, "Script", screen.editor.listing.language.title());
    screen.editor.draw(
        canvas,
        inside,
        screen.error.as_ref().filter(|_| screen.pending.is_none()).and_then(|error| error.span),
        true,
    );
    let Some(Watched { timeline, observation, .. }) = &screen.watched else {
        canvas.pane(side, "Physical plan", "");
        return;
    };
    let frame = timeline.last_frame();
    let (top, rest) = split_top(side, (plan::height(frame, side.width) + 4).min(side.height - 5));
    plan::draw(canvas, top, frame, None);
    let printed: Vec<_> = observation
        .transcript
        .output
        .trim_end()
        .lines()
        .rev()
        .take(200)
        .map(|line| vec![(line.to_owned(), canvas.theme.text())])
        .collect();
    if printed.is_empty() {
        return tables::draw_result(canvas, rest, frame);
    }
    let inside = canvas.pane(rest, "Output", "");
    canvas.lines(inside, &printed.into_iter().rev().collect::<Vec<_>>(), usize::MAX);
}

fn draw_lanes(screen: &Playground, watched: &Watched, canvas: &mut Canvas, area: Rect) {
    let theme = canvas.theme;
    let room = view::narration_width(area);
    let frame = screen.viewer.frame(&watched.timeline);
    let mut title = format!(
        "Beat {} of {}: {}",
        frame.index() + 1,
        watched.timeline.beats.len(),
        frame.beat.name
    );
    let mut text = frame.beat.caption.clone();
    if let ViewerMode::Compare(comparing) = &screen.viewer.mode {
        let failure = comparing.ready().and_then(|comparison| {
            comparison.sides.iter().find_map(|side| side.timeline.trace.failure.as_ref())
        });
        let usual = comparing.summary();
        title = String::from("Compare");
        text = failure.map_or(usual, ToString::to_string);
    }
    let is_failure = frame.beat.kind == crate::timeline::BeatKind::Failure;
    let mut lines = wrap(&[(text, if is_failure { theme.bad() } else { theme.text() })], room);
    if screen.error.is_some() && watched.timeline.trace.failure.is_none() {
        lines.extend(wrap(
            &[(
                "The script has an error, so this is its last good run. Press e to fix it."
                    .to_owned(),
                theme.bad(),
            )],
            room,
        ));
    }
    let actions = watched.observation.outcome.actions.len();
    let place = watched
        .observation
        .watched
        .filter(|_| actions > 1)
        .map_or(String::new(), |index| format!("query {} of {actions}: ", index + 1));
    let note = watched
        .observation
        .action()
        .map_or(String::new(), |action| format!("{place}{}()", action.name));
    let show = Show { always_shows_beats: true, ..Show::new(&watched.timeline, &watched.listing) };
    view::draw(
        canvas,
        area,
        &screen.viewer,
        &show,
        Narration { title, note, lines, entries: None },
    );
}

fn draw_settings(screen: &Playground, canvas: &mut Canvas, area: Rect) {
    let theme = canvas.theme;
    let knobs = screen.knobs();
    let panel = screen.panel();
    let line = |(index, knob)| {
        panel.line(knob, theme, screen.typed.as_deref().filter(|_| index == screen.knob))
    };
    let (top, rest) = split_top(area, (knobs.len().min(99) as u16 + 2).min(area.height - 9));
    let inside = canvas.pane(top, "Settings", "a value that you change overrules the script");
    draw_menu(canvas, inside, &knobs.iter().enumerate().map(line).collect::<Vec<_>>(), screen.knob);
    let Some(Watched { timeline, .. }) = &screen.watched else { return };
    let frame = timeline.last_frame();
    let (left, side) = split_left(rest, rest.width - (rest.width * 9 / 20).min(72));
    plan::draw(canvas, side, frame, None);
    let lines = report(screen, theme, left.width - 4);
    let (summary, lanes) = split_top(
        left,
        if left.height < 16 { left.height } else { lines.len().clamp(3, 9) as u16 + 2 },
    );
    let inside = canvas.pane(summary, "How it ends", "");
    canvas.lines(inside, &lines, 0);
    if !lanes.is_empty() {
        let options = Options { extent: Extent::LanesOnly, ..Options::default() };
        let beat = timeline.arrival_at_last_join();
        stage::paint(canvas, &stage::rows(timeline.still(beat), lanes, options));
    }
}

fn draw_examples(canvas: &mut Canvas, area: Rect, selected: usize, drafts: &Drafts) {
    const WIDTH: u16 = 76;
    let theme = canvas.theme;
    let entry = |kind: &str, title: String| {
        vec![(format!("{kind:<9}"), theme.soft()), (title, theme.text())]
    };
    let mut entries = Vec::new();
    for index in 0..assets::examples().len() {
        let (text, language) = example(index);
        let title =
            text.lines().next().unwrap_or_default().trim_start_matches(['#', '/', '-', ' ']);
        entries.push(entry(language.title(), title.to_owned()));
    }
    entries.extend(drafts.newest_first().map(|draft| entry("Draft", draft.summary())));
    let height = entries.len().min(area.height.into()) as u16 + 2;
    let area = area.centered(Constraint::Length(WIDTH), Constraint::Length(height));
    let inside = canvas.popup(area, "Examples and drafts", "what you typed stays here as a draft");
    draw_menu(canvas, inside, &entries, selected);
}
