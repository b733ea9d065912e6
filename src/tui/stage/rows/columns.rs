//! Shares out the width among the columns of a board, and the gaps before them.

use ratatui::layout::Rect;

use super::bands::Bands;
use super::bars::largest_in;
use super::fitter::{Fitter, total_width};
use super::gaps::Gap;
use super::slots::Slots;
use super::{Extent, Options};
use crate::timeline::{BoardColumn, Frame};
use crate::trace::Bytes;
use crate::tui::drawing::canvas::width;

/// In a picture narrower than this, `exec 0` is written `e0`.
const LEAST_WIDTH_FOR_FULL_NAMES: u16 = 48;
/// How far the network, and any other gap, grows into width that is left over.
pub(super) const WIDEST_NETWORK: u16 = 46;
const MOST_EXTRA_GAP: u16 = 8;

/// The columns that are shown, from left to right.
pub(super) struct ShownColumns<'a> {
    pub parts: Vec<Part<'a>>,
    pub names_width: u16,
    pub has_short_names: bool,
    /// Whether each lane is named at its right end too, to show that it is one machine.
    pub repeats_names: bool,
    /// Where the last column ends.
    pub end: u16,
    /// The size that a full bar stands for.
    pub scale: Bytes,
}

/// A column, and the gap before it.
pub(super) struct Part<'a> {
    /// Missing for the network that leads to the driver, when nothing comes back from there.
    pub column: Option<&'a BoardColumn>,
    pub gap: Gap,
    pub gap_width: u16,
    pub x: u16,
    pub width: u16,
    pub filling: Filling<'a>,
    /// Whether the run has got this far.
    pub is_open: bool,
    pub is_needed: bool,
}

/// What a column is drawn with.
pub(super) enum Filling<'a> {
    Cards(Slots<'a>),
    Bars,
    Nothing,
}

impl<'a> ShownColumns<'a> {
    pub fn new(frame: Frame<'a>, options: Options, area: Rect, bands: &Bands) -> Self {
        let fitter = Fitter::new(frame, options, area.width, bands);
        let names = &frame.timeline.lanes.names;
        let names_width = |is_short: bool| {
            let widths =
                names.iter().map(|name| width(if is_short { &name.short } else { &name.full }));
            widths.max().unwrap_or(0).min(area.width / 4) + 1
        };
        let sent =
            options.sent.iter().map(|(key, partition)| width(&format!("{key} →p{partition} ")));
        let reserved = 2 + sent.fold(0, u16::saturating_add).min(area.width / 2);
        let room = |is_short: bool| area.width.saturating_sub(names_width(is_short) + reserved);

        let is_narrow = area.width < LEAST_WIDTH_FOR_FULL_NAMES;
        let mut with_cards =
            [is_narrow, true].into_iter().filter(|_| frame.timeline.has_every_card);
        let (has_short_names, mut parts) = with_cards
            .find_map(|is_short| Some((is_short, fitter.cards(room(is_short))?)))
            .unwrap_or_else(|| (is_narrow, fitter.bars(room(is_narrow))));
        let names_width = names_width(has_short_names);
        let mut spare = room(has_short_names).saturating_sub(total_width(&parts));
        let has_network = parts.iter().skip(1).any(|(_, part)| part.gap.is_network());
        let repeats_names = has_network && !has_short_names && spare >= names_width;
        spare -= if repeats_names { names_width } else { 0 };
        parts[0].1.gap_width = 0;
        let mut parts: Vec<_> = parts.into_iter().map(|(_, part)| part).collect();
        widen_gaps(&mut parts[1..], spare);

        let mut end = area.x + 1 + names_width;
        for part in &mut parts {
            part.x = end + part.gap_width;
            end = part.x + part.width;
        }
        let scale = match options.extent {
            Extent::Half(scale) => scale,
            Extent::Whole | Extent::LanesOnly => {
                let drawn = parts.iter().filter(|part| matches!(part.filling, Filling::Bars));
                let columns = drawn.filter_map(|part| part.column);
                largest_in(frame.timeline, columns, &frame.board().driver)
            }
        };
        Self { parts, names_width, has_short_names, repeats_names, end, scale }
    }

    pub fn has_bars(&self) -> bool {
        self.parts.iter().any(|part| matches!(part.filling, Filling::Bars))
    }
}

fn widen_gaps(parts: &mut [Part], mut spare: u16) {
    let networks = parts.iter().filter(|part| part.gap.is_network()).count().max(1) as u16;
    let for_each = spare / networks;
    for part in parts.iter_mut().filter(|part| part.gap.is_network()) {
        let more = for_each.min(WIDEST_NETWORK.saturating_sub(part.gap_width));
        part.gap_width += more;
        spare -= more;
    }
    let more = (spare / parts.len().max(1) as u16).min(MOST_EXTRA_GAP);
    for part in parts {
        part.gap_width += more;
    }
}

impl Part<'_> {
    /// This column's part of a band.
    pub fn within(&self, band: Rect) -> Rect {
        Rect { x: self.x, width: self.width, ..band }
    }

    /// The gap's part of a band, with a cell left free at its start.
    pub fn gap_within(&self, band: Rect) -> Rect {
        let width = self.gap_width.saturating_sub(1);
        Rect { x: self.x - width, width, ..band }
    }
}
