//! Where each box of the map goes. The roomiest style that fits the window is used.

use ratatui::layout::Rect;

use super::words::{box_lines, edge_wordings};
use crate::timeline::{Measure, QueryMap};
use crate::tui::drawing::canvas::width;

/// How much room boxes and edges get.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Style {
    /// Lines from the top of one box to the top of the next.
    pub pitch: u16,
    pub has_two_lines: bool,
    pub has_figures: bool,
    /// Which of an edge's wordings must fit, from the fullest.
    pub wording: usize,
    /// Whether each box starts to the right of all that feeds it, and not under it.
    pub is_spread: bool,
}

const fn style(
    pitch: u16,
    has_two_lines: bool,
    has_figures: bool,
    wording: usize,
    is_spread: bool,
) -> Style {
    Style { pitch, has_two_lines, has_figures, wording, is_spread }
}

const STYLES: [Style; 10] = [
    style(4, true, true, 0, true),
    style(4, true, true, 1, true),
    style(3, true, true, 1, true),
    style(4, true, true, 0, false),
    style(3, true, true, 1, false),
    style(2, false, true, 1, true),
    style(2, false, true, 0, false),
    style(2, false, true, 1, false),
    style(2, false, false, 1, false),
    style(2, false, false, 2, false),
];
/// How far each step of a staircase moves to the right.
const STEP: u16 = 2;
/// No box starts further to the right, so that sums of columns fit their type.
const FURTHEST: u16 = 30_000;

/// A cell, counted from the corner of the whole map.
type Cell = (u16, u16);

/// Where each box of the map stands.
pub(super) struct MapLayout {
    pub style: Style,
    /// For each box, counted from the corner of the whole map.
    pub places: Vec<Rect>,
    /// The column in which each box's edge drops to the next box, unless it goes straight there.
    drops: Vec<Option<u16>>,
    pub width: u16,
    pub height: u16,
}

struct Placer<'a> {
    map: &'a QueryMap,
    measure: Measure,
    layout: MapLayout,
    next_line: u16,
}

impl Placer<'_> {
    fn depth(&self, index: usize) -> usize {
        1 + self.map.boxes[index].inputs.iter().map(|input| self.depth(*input)).max().unwrap_or(0)
    }

    /// The end of a box's edge label, which starts just past the box.
    fn label_end(&self, index: usize) -> u16 {
        let wordings = edge_wordings(&self.map.boxes[index].edge, self.measure);
        self.layout.places[index].right() + width(&wordings[self.layout.style.wording]) + 3
    }

    /// Places a box after its inputs, the deepest first.
    fn place(&mut self, index: usize) {
        let style = self.layout.style;
        let mut inputs = self.map.boxes[index].inputs.clone();
        inputs.sort_by_cached_key(|input| std::cmp::Reverse(self.depth(*input)));
        for input in &inputs {
            self.place(*input);
        }
        let lines = box_lines(&self.map.boxes[index], self.measure, style);
        let size = Rect::new(
            0,
            0,
            lines.iter().map(|line| width(line)).max().unwrap_or(0) + 2,
            lines.len() as u16,
        );
        let is_leaf = |input: usize| self.map.boxes[input].inputs.is_empty();
        let beside = inputs
            .last()
            .copied()
            .filter(|last| inputs.len() > 1 || style.is_spread || is_leaf(*last));
        let least_x = |(rank, &input): (usize, &usize)| {
            let can_go_under =
                rank == 0 && !style.is_spread && beside != Some(input) && !is_leaf(input);
            if can_go_under { self.layout.places[input].x + STEP } else { self.label_end(input) }
        };
        let x = inputs.iter().enumerate().map(least_x).max().unwrap_or(1).min(FURTHEST);
        let y = beside.map_or(self.next_line, |last| self.layout.places[last].y);
        self.next_line = self.next_line.max(y.saturating_add(style.pitch));
        self.layout.places[index] = Rect { x, y, ..size };
        // Later inputs drop further to the left, so that no edges cross.
        for (rank, input) in inputs.iter().filter(|input| beside != Some(**input)).rev().enumerate()
        {
            self.layout.drops[*input] = Some((x + 1 + rank as u16).min(x + size.width - 1));
        }
    }
}

impl MapLayout {
    fn new(map: &QueryMap, measure: Measure, style: Style) -> Self {
        let count = map.boxes.len();
        let layout = Self {
            style,
            places: vec![Rect::default(); count],
            drops: vec![None; count],
            width: 0,
            height: 0,
        };
        let mut placer = Placer { map, measure, layout, next_line: 0 };
        if let Some(last) = count.checked_sub(1) {
            placer.place(last);
        }
        let mut layout = placer.layout;
        layout.width = layout.places.iter().map(|place| place.right()).max().unwrap_or(0);
        layout.height = layout.places.iter().map(|place| place.y + 2).max().unwrap_or(0);
        layout
    }

    pub fn fitting(map: &QueryMap, measure: Measure, area: Rect) -> Self {
        let mut layouts = STYLES.into_iter().map(|style| Self::new(map, measure, style));
        let fits_across = |layout: &Self| layout.width <= area.width;
        let whole =
            layouts.clone().find(|layout| fits_across(layout) && layout.height <= area.height);
        let scrolling =
            || layouts.find(|layout| fits_across(layout) && !layout.style.has_two_lines);
        whole
            .or_else(scrolling)
            .unwrap_or_else(|| Self::new(map, measure, STYLES[STYLES.len() - 1]))
    }

    /// The straight parts of the way from a box to the one that it feeds.
    pub fn legs(&self, from: usize, to: usize) -> Vec<(Cell, Cell)> {
        let source = self.places[from];
        let target = self.places[to];
        let start = (source.right(), source.y);
        match self.drops[from] {
            None => vec![(start, (target.x - 1, target.y))],
            Some(x) if x < source.right() => vec![((x, source.bottom()), (x, target.y - 1))],
            Some(x) => vec![(start, (x, source.y)), ((x, source.y), (x, target.y - 1))],
        }
    }

    /// Under the edge where it runs to the right, or else beside it where it drops.
    pub fn label_room(&self, from: usize, to: usize) -> Rect {
        const WIDEST: u16 = 60;
        let source = self.places[from];
        let start = source.right() + 1;
        let end = self.drops[from].unwrap_or(self.places[to].x);
        match self.drops[from] {
            Some(x) if end < start + 12 => {
                let is_under = x < source.right();
                Rect::new(x + 2, if is_under { source.bottom() } else { source.y + 1 }, WIDEST, 1)
            }
            _ => Rect::new(start, source.y + 1, end.saturating_sub(start + 1), 1),
        }
    }

    /// The part of the map that is on the screen: its middle, or the part with the selected box.
    pub fn window(&self, area: Rect, selected: Option<usize>) -> Viewport {
        let wanted = selected.and_then(|index| self.places.get(index)).copied().unwrap_or_default();
        let margin = |room: u16, size: u16| room.saturating_sub(size) / 2;
        let hidden = (
            (wanted.right() + 1)
                .saturating_sub(area.width)
                .min(self.width.saturating_sub(area.width)),
            (wanted.y + 2).saturating_sub(area.height),
        );
        Viewport {
            area,
            margin: (margin(area.width, self.width), margin(area.height, self.height)),
            hidden,
        }
    }
}

/// Turns places on the whole map into places on the screen.
pub(super) struct Viewport {
    area: Rect,
    margin: Cell,
    /// The columns and lines that have scrolled out of view.
    hidden: Cell,
}

impl Viewport {
    fn cell(&self, (x, y): Cell) -> (i32, i32) {
        let shift = |at: u16, corner: u16, margin: u16, hidden: u16| {
            i32::from(at) + i32::from(corner + margin) - i32::from(hidden)
        };
        (
            shift(x, self.area.x, self.margin.0, self.hidden.0),
            shift(y, self.area.y, self.margin.1, self.hidden.1),
        )
    }

    /// It is empty if its start is out of view.
    pub fn line(&self, x: u16, y: u16, width: u16) -> Rect {
        let (x, y) = self.cell((x, y));
        let is_in_view = x >= self.area.x.into() && y >= self.area.y.into();
        if is_in_view {
            Rect::new(x as u16, y as u16, width, 1).intersection(self.area)
        } else {
            Rect::default()
        }
    }

    /// The part of a leg that is in view.
    pub fn leg(&self, (from, to): (Cell, Cell)) -> Option<(Cell, Cell)> {
        let from = self.cell(from);
        let to = self.cell(to);
        let from = (from.0.max(self.area.x.into()), from.1.max(self.area.y.into()));
        let to = (
            to.0.min(i32::from(self.area.right()) - 1),
            to.1.min(i32::from(self.area.bottom()) - 1),
        );
        (from.0 <= to.0 && from.1 <= to.1)
            .then_some(((from.0 as u16, from.1 as u16), (to.0 as u16, to.1 as u16)))
    }
}
