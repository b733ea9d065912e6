//! The driver's lane: the rows that it holds, a change of plan, a failure, or a few words.

use ratatui::layout::Rect;

use super::bars::full_bar;
use super::columns::ShownColumns;
use super::stretches::{Stretch, bar, texture};
use super::{Extent, Layout, inside};
use crate::timeline::{BeatKind, CardState, Lane, Place, Section};
use crate::trace::{Amount, BroadcastPhase, Overrun, PlanChange, SizeCheck};
use crate::tui::drawing::canvas::{row, split_left};
use crate::tui::stage::cards::{CardStyle, Detail, marked};
use crate::tui::stage::picture::{Hue, Ink, Role, Text, first_fitting, text, text_width};
use crate::words::count;

/// The room that the lane's name takes.
const NAME_WIDTH: u16 = "driver ".len() as u16;
/// How far into its beat a change of plan has been measured, and has been made.
const MEASURED_AT: f32 = 0.25;
const CHANGED_AT: f32 = 0.6;

/// One line, in several wordings from the fullest to the shortest.
type Wordings = Vec<Text>;

impl Layout<'_> {
    pub(super) fn add_driver(&mut self, plan: &ShownColumns) {
        let Some(band) = self.bands.driver else { return };
        let area = split_left(inside(band), plan.names_width.max(NAME_WIDTH)).1;
        let frame = self.frame;
        let trace = &frame.timeline.trace;
        let is_open =
            |section: &&Section| frame.timeline.place(section.place).opens <= frame.index();
        let lines = match (frame.beat.kind, frame.board().driver.iter().rfind(is_open)) {
            (BeatKind::Replan, _) => {
                let changes = &trace.stages[frame.beat.stage].changes;
                changes.first().map_or_default(|change| plan_change(change, frame.progress()))
            }
            (BeatKind::Failure, held) => {
                failure(trace.overrun, held.map(|section| frame.timeline.place(section.place)))
            }
            (_, Some(section)) => return self.add_held(row(area, area.height - 1), *section, plan),
            (_, None) if self.options.extent == Extent::Whole => vec![note(&frame.beat.note)],
            (_, None) => Vec::new(),
        };
        // With one line to spare, the last is the one that matters.
        let skipped = lines.len().saturating_sub(area.height.into());
        for (index, wordings) in (0..).zip(lines.into_iter().skip(skipped)) {
            let shortest = wordings.last().cloned().unwrap_or_default();
            let fitting =
                Some(first_fitting(wordings, area.width)).filter(|words| !words.is_empty());
            self.picture.label(row(area, index), fitting.unwrap_or(shortest));
        }
    }

    /// The rows that the driver has collected, above the point where its wires meet.
    fn add_held(&mut self, line: Rect, section: Section, plan: &ShownColumns) {
        let now = self.frame.now;
        let place = self.frame.timeline.place(section.place);
        let Some(row_group) = place.row_groups.get(&Lane::Driver) else { return };
        let built = place.built.filter(|built| built.period.has_begun(now));
        let ink =
            if self.frame.beat.targets.contains(&section.place) { Ink::Lit } else { Ink::Text };
        let titles = match built {
            Some(built) => {
                [format!("{} of {} ", built.title, place.subject), format!("{} ", built.title)]
            }
            None => [format!("{} {} ", place.title, place.subject), format!("{} ", place.title)],
        };
        let titles = titles.map(|title| text(title, ink));
        let room = line.width.saturating_sub(text_width(&titles[1]));
        let items = self
            .held_cards(place, section, room)
            .filter(|_| !plan.has_bars())
            .unwrap_or_else(|| {
                let held = row_group.amount(now);
                let in_memory =
                    built.and_then(|built| Some((built.bytes?, built.period.progress(now))));
                let amount = in_memory.map_or(held, |(bytes, progress)| {
                    let progress = f64::from(progress);
                    Amount {
                        bytes: held.bytes.scaled(1.0 - progress) + bytes.scaled(progress),
                        ..held
                    }
                });
                self.held_bar(amount, section, plan)
            });
        let width: u16 = items.iter().map(|(words, _)| text_width(words)).sum();
        let title = first_fitting(titles, line.width.saturating_sub(width));
        let whole = text_width(&title) + width;
        let centre = self.hub(plan).map_or(line.x, |hub| hub.x as u16);
        let start = centre.saturating_sub(text_width(&title) + width / 2).saturating_sub(line.x);
        let mut rest = split_left(line, start.min(line.width.saturating_sub(whole))).1;
        rest = self.picture.label(rest, title);
        for (words, role) in items {
            rest = match role {
                Role::Card { state: CardState::ToCome | CardState::Travelling, .. } => {
                    split_left(rest, text_width(&words)).1
                }
                _ => self.picture.put(rest, words, role),
            };
        }
    }

    /// Missing if they do not fit.
    fn held_cards(&self, place: &Place, section: Section, room: u16) -> Option<Vec<(Text, Role)>> {
        let cards = || place.cards().map(|(_, card)| card);
        let details =
            [Detail::VALUE, Detail::KEY].into_iter().filter(|_| cards().count() < room.into());
        let mut styles =
            details.map(|detail| CardStyle::new(cards(), section.input, false, detail));
        let style =
            styles.find(|style| cards().map(|card| 1 + style.width(card)).sum::<u16>() <= room)?;
        let item = |card| {
            let hue = self.hue(card, &style);
            // The driver keeps its table after the copies have gone out.
            let state = card.state(self.frame.now);
            let words =
                marked(style.text(card, hue), state, hue, self.options.row == Some(card.row));
            (words, Role::Card { row: card.row, place: section.place, state })
        };
        Some(cards().map(item).collect())
    }

    fn held_bar(&self, amount: Amount, section: Section, plan: &ShownColumns) -> Vec<(Text, Role)> {
        if amount.is_empty() {
            return Vec::new();
        }
        let size = (text(format!(" {}", self.size_of(amount)), Ink::Strong), Role::Label);
        if !plan.has_bars() {
            return vec![size];
        }
        let stretch =
            Stretch { bytes: amount.bytes, input: section.input, hue: Hue::Broadcast, gone: 0.0 };
        let cells = full_bar(plan.parts.iter().map(|part| part.width).max().unwrap_or(0));
        vec![(bar(&[stretch], plan.scale, cells), Role::Bar(amount.bytes)), size]
    }
}

/// The driver's few words, and then the same without each clause from the end.
fn note(words: &str) -> Wordings {
    let ends = words.rmatch_indices([',', ':']).filter(|(at, _)| words[at + 1..].starts_with(' '));
    let shorter = ends.map(|(end, _)| &words[..end]);
    [words].into_iter().chain(shorter).map(|words| text(words, Ink::Soft)).collect()
}

fn size_check(check: &SizeCheck, progress: f32) -> Wordings {
    let SizeCheck { table, estimate, measured, threshold } = check;
    let guess = estimate.map_or("no estimate".to_owned(), |bytes| format!("estimated {bytes}"));
    let wording = |lead: String, limit: &str| {
        let mut line = text(lead, Ink::Soft);
        if progress >= MEASURED_AT {
            line.extend(text(format!("measured {measured}"), Ink::Lit));
            let limit = format!("{limit} {threshold}");
            line.extend(text(format!(" ≤ {}", limit.trim_start()), Ink::Text));
        }
        line
    };
    vec![
        wording(format!("table {table}: {guess}, "), "broadcast threshold"),
        wording(format!("{table}: {guess}, "), "broadcast threshold"),
        wording(format!("{table}: {guess}, "), "limit"),
        wording(format!("{table}: {guess}, "), ""),
        wording(format!("{guess}, "), "limit"),
        wording(format!("{guess}, "), ""),
        wording(String::new(), "limit"),
    ]
}

/// Blocks with gaps between them. As `apart` goes from 0 to 1, the gaps open one by one.
fn blocks(count: usize, each: usize, apart: f32, hue: Hue) -> Text {
    let open = (apart * (count - 1) as f32).round() as usize;
    let block = |index: usize| texture(0, hue).repeat(each) + if index < open { " " } else { "" };
    text((0..count).map(block).collect::<String>(), Ink::Plain(hue))
}

fn plan_change(change: &PlanChange, progress: f32) -> Vec<Wordings> {
    const MOST_BLOCKS: usize = 6;
    let done = ((progress - MEASURED_AT) / (1.0 - MEASURED_AT)).clamp(0.0, 1.0);
    let heading = |words: &str| {
        vec![text(format!("adaptive execution: {words}"), Ink::Text), text(words, Ink::Text)]
    };
    let with_blocks = |before: String, blocks: Text, after: String| {
        let before = text(format!("{before} "), Ink::Soft);
        let after = text(format!(" → {after}"), Ink::Lit);
        vec![[before.clone(), blocks, after.clone()].concat(), [before, after].concat()]
    };
    match change {
        PlanChange::Strategy { old, new, size, .. } => {
            let swap = |lead: &str| {
                if progress < CHANGED_AT {
                    return [
                        text("the first plan had ", Ink::Soft),
                        text(old.operator(), Ink::Text),
                    ]
                    .concat();
                }
                let old = [text("was ", Ink::Soft), text(old.operator(), Ink::Replaced)].concat();
                [text(lead, Ink::Soft), old, text(format!(", now {}", new.operator()), Ink::Lit)]
                    .concat()
            };
            let reason =
                size.as_ref().map_or(heading("a new join"), |size| size_check(size, progress));
            vec![reason, vec![swap("so the plan changes: "), swap("")]]
        }
        PlanChange::Coalesced { partitions, tasks, .. } => {
            let merging = blocks(MOST_BLOCKS.min(*partitions), 1, 1.0 - done, Hue::Neutral);
            let line = with_blocks(
                format!("{partitions} partitions"),
                merging,
                count(*tasks as u64, "task"),
            );
            vec![heading("small partitions are merged"), line]
        }
        PlanChange::Split { partition, pieces, .. } => {
            let splitting = blocks(MOST_BLOCKS.min(*pieces), 3, done, Hue::Hot);
            let line =
                with_blocks(format!("p{partition}"), splitting, count(*pieces as u64, "task"));
            vec![heading("a skewed partition is split"), line]
        }
        PlanChange::LocalRead { .. } => vec![heading("files are read where they are")],
        PlanChange::Described(words) => {
            vec![
                vec![text("adaptive execution plans again", Ink::Text)],
                vec![text(words, Ink::Lit)],
            ]
        }
    }
}

fn failure(overrun: Option<Overrun>, held: Option<&Place>) -> Vec<Wordings> {
    const GAUGE_CELLS: u64 = 16;
    let Some(Overrun { phase, needed, limit, limit_name }) = overrun else {
        return vec![vec![text("✗ the job fails", Ink::Bad)]];
    };
    let table = held.map_or("the table", |place| &place.subject);
    let size = held.map(|place| place.sum(|row_group| row_group.filled.total()).bytes);
    let size = size.map_or_default(|size| text(format!("≈ {size} "), Ink::Soft));
    let (what, verb) = match phase {
        BroadcastPhase::Collect => (format!("the driver cannot collect {table}"), "compresses to"),
        BroadcastPhase::Build => (format!("the driver cannot build {table}"), "grows to"),
        BroadcastPhase::Copy => (format!("no executor can hold {table}"), "grows to"),
    };
    let within =
        (limit.number() as f64 / needed.number().max(1) as f64 * GAUGE_CELLS as f64) as u64;
    let within = within.clamp(1, GAUGE_CELLS - 1) as usize;
    let gauge = [
        text(" ".to_owned() + &"■".repeat(within), Ink::Soft),
        text("┃", Ink::Strong),
        text("■".repeat(GAUGE_CELLS as usize - within), Ink::Bad),
    ];
    let sizes = [
        text(format!("{verb} ≈ {needed}"), Ink::Bad),
        text(format!(" > {limit} max"), Ink::Strong),
    ]
    .concat();
    let named = text(format!(" ({limit_name})"), Ink::Soft);
    vec![
        vec![text(format!("✗ FAILED: {what}"), Ink::Bad), text("✗ FAILED", Ink::Bad)],
        vec![
            [size.clone(), sizes.clone(), gauge.concat(), named.clone()].concat(),
            [size.clone(), sizes.clone(), named].concat(),
            [size, sizes.clone()].concat(),
            sizes,
        ],
    ]
}
