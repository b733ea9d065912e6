//! The gap before the shuffle files, where each row works out its partition.
//!
//! A row writes its working as it crosses the gap. The working stays on the line that the row came
//! from, so that it always stands beside its own key.

use std::collections::BTreeMap;

use ratatui::layout::Rect;

use super::columns::Part;
use super::{Layout, Options};
use crate::timeline::{Card, CardState, Frame, Period, Section};
use crate::trace::Route;
use crate::tui::drawing::canvas::{shorten, split_left, width};
use crate::tui::stage::picture::{Hue, Ink, text};
use crate::tui::stage::wires::{PathShape, Point, Wire};

const LONGEST_KEY: u16 = 12;
/// What a travelling card needs beyond its key: its brackets, and a space on each side.
const AROUND_CARD: usize = 4;

/// A row whose working is shown, and when it is written.
#[derive(Clone, Copy)]
struct Working<'a> {
    section: Section,
    card: &'a Card,
    period: Period,
}

/// How a row gets its partition, from the fullest wording to the shortest.
fn wordings(key: &str, route: Route, options: Options) -> Vec<String> {
    let key = shorten(key, LONGEST_KEY);
    let partition = route.partition;
    let hash = route.hash.filter(|_| !options.hides_hashes);
    let hashed = hash.into_iter().flat_map(|hash| {
        [format!("hash({key}) = {hash} → p{partition}"), format!("{key} → {hash} → p{partition}")]
    });
    hashed.chain([format!("{key} → p{partition}"), format!("→ p{partition}")]).collect()
}

/// The widest of each wording, among the rows that the beat writes.
pub(super) fn working_widths(frame: Frame, options: Options) -> Vec<u16> {
    let mut widths = Vec::new();
    for (_, card) in frame.targets().flat_map(|place| place.cards()) {
        let wordings =
            card.arrival.route.map(|route| wordings(card.face.key_text(), route, options));
        for (index, wording) in wordings.into_iter().flatten().enumerate() {
            widths.resize(widths.len().max(index + 1), 0);
            widths[index] = width(wording.as_str()).max(widths[index]);
        }
    }
    widths
}

impl<'a> Layout<'a> {
    pub(super) fn add_hashing(&mut self, part: &Part<'a>) {
        let mut cards = self.frame.targets().flat_map(|place| place.cards());
        let is_hashed =
            cards.any(|(_, card)| card.arrival.route.is_some_and(|route| route.hash.is_some()));
        let partitions = self.frame.targets().find_map(|place| place.partitions).unwrap_or(1);
        let titles = [
            &format!("key → hash → pmod {partitions} = partition"),
            &format!("hash, then pmod {partitions}"),
            "hash",
        ];
        let titles: &[&str] = match (is_hashed, self.options.hides_hashes) {
            (true, false) => &titles,
            (true, true) => &["key → group", "→"],
            (false, _) => &["→"],
        };
        self.gap_title(part, titles, Ink::Lit);

        let corridor = part.gap_within(self.bands.all_lanes());
        let widths = working_widths(self.frame, self.options);
        let wording = widths.iter().position(|width| *width + 1 < corridor.width);
        let (rule, corridor) = split_left(corridor, u16::from(wording.is_some()));
        for band in self.bands.lanes.clone() {
            for line in rule.intersection(band).rows() {
                self.picture.label(line, text("▏", Ink::Rule));
            }
        }
        for (y, working) in self.workings_by_line(part) {
            self.add_working(Rect { y, height: 1, ..corridor }, working, wording);
        }
    }

    /// Where several rows share a line, the one that set out last has it.
    fn workings_by_line(&self, part: &Part<'a>) -> BTreeMap<u16, Working<'a>> {
        let now = self.frame.now;
        let mut cards = self.arriving(part);
        cards.retain(|(section, ..)| self.frame.beat.targets.contains(&section.place));
        let mut all = cards.iter().map(|(.., card)| *card);
        let solo = all.find(|card| Some(card.row) == self.frame.beat.solo);
        let mut workings = Vec::new();
        for (section, lane, card) in cards {
            // While one row goes alone, the others with its key work out the same answer.
            let twin = solo.filter(|solo| solo.face.key == card.face.key);
            let period = twin.unwrap_or(card).arrival.period;
            let [from, to] = self.trip_lines(section, lane, card);
            if let Some(line) = from.or(to).filter(|_| period.has_begun(now)) {
                workings.push((line, Working { section, card, period }));
            }
        }
        workings.sort_by(|(_, a), (_, b)| {
            a.period.beat.cmp(&b.period.beat).then(a.period.start.total_cmp(&b.period.start))
        });
        workings.into_iter().collect()
    }

    /// As much of a working as has been written, with the row's card at its head.
    fn add_working(&mut self, line: Rect, working: Working, wording: Option<usize>) {
        let Working { section, card, period } = working;
        let Some(route) = card.arrival.route else { return };
        let key = card.face.key_text();
        let words = wording.and_then(|at| wordings(key, route, self.options).into_iter().nth(at));
        let words = words.unwrap_or_default();
        let room = usize::from(line.width);
        let mut letters = (period.progress(self.frame.now) * f32::from(line.width)) as usize;
        if !period.is_over(self.frame.now) {
            letters = letters.min(room.saturating_sub(usize::from(width(key)) + AROUND_CARD));
        }
        let shown: String = words.chars().take(letters).collect();
        let (steps, answer) = shown.split_at(words.rfind('p').unwrap_or(0).min(shown.len()));
        let written = [text(steps, Ink::Soft), text(answer, Ink::Strong)].concat();
        let ahead = self.picture.label(line, written);
        if card.state(self.frame.now) == CardState::Travelling {
            let ahead = split_left(ahead, u16::from(!shown.is_empty())).1;
            let start = Point::in_cell(ahead.x, line.y);
            self.fly(card, section, Wire::new(start, start, PathShape::Local, Hue::Neutral), ahead);
        }
    }
}
