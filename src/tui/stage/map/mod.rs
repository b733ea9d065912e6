//! The map: a run's tables, joins and aggregates as boxes, and the rows between them as ribbons.
//!
//! Rows flow to the right and downwards. A chain of joins makes a staircase, and each join's other
//! input comes in from the left on the join's own line:
//!
//! ```text
//! customer ::::::::::::::::::::
//!          broadcast 6 MB     :
//! orders   ------------------ 1 Broadcast join ::::::::::
//!          stays                               shuffle  :
//! lineitem :::::::::::::::::::::::::::::::::::::::::::: 2 Sort-merge join
//! ```

mod layout;
mod words;

use ratatui::layout::Rect;

use self::layout::MapLayout;
pub use self::words::explain;
use super::picture::{Hue, Ink, Picture, Role, first_fitting, text};
use super::wires::{PathShape, Point, Wire};
use crate::timeline::{BoxKind, Measure, QueryMap, Travel};
use crate::trace::Bytes;
use crate::tui::drawing::canvas::width;

/// A ribbon's most braille dots, of which a line has four.
const THICKEST: f64 = 4.0;

fn hue(travel: Travel) -> Hue {
    match travel {
        Travel::Stay | Travel::Answer => Hue::Neutral,
        Travel::Shuffle => Hue::Lane(0),
        Travel::Broadcast => Hue::Broadcast,
    }
}

/// `selected` is a box, which is lit and kept in view.
pub fn map(map: &QueryMap, measure: Measure, area: Rect, selected: Option<usize>) -> Picture {
    let layout = MapLayout::fitting(map, measure, area);
    let mut drawing = MapPicture {
        map,
        measure,
        window: layout.window(area, selected),
        layout: &layout,
        largest_edge: map.boxes.iter().map(|step| step.edge.amount.bytes).max().unwrap_or_default(),
        picture: Picture::default(),
    };
    for (index, step) in map.boxes.iter().enumerate() {
        drawing.add_box(index, selected == Some(index));
        for &input in &step.inputs {
            drawing.add_edge(input, index);
        }
    }
    drawing.add_heading(area);
    drawing.picture
}

/// A map's picture, while it is being made.
struct MapPicture<'a> {
    map: &'a QueryMap,
    measure: Measure,
    layout: &'a MapLayout,
    window: layout::Viewport,
    largest_edge: Bytes,
    picture: Picture,
}

impl MapPicture<'_> {
    fn add_box(&mut self, index: usize, is_selected: bool) {
        let step = &self.map.boxes[index];
        let place = self.layout.places[index];
        for (line, words) in (0..).zip(words::box_lines(step, self.measure, self.layout.style)) {
            let ink = match step.kind {
                _ if is_selected => Ink::Badge,
                _ if line > 0 => Ink::Washed(Hue::Neutral),
                BoxKind::Failure => Ink::Bad,
                _ => Ink::WashedBold(Hue::Neutral),
            };
            let padding = " ".repeat(place.width.saturating_sub(width(&words) + 1).into());
            let line = self.window.line(place.x, place.y + line, place.width);
            self.picture.put(line, text(format!(" {words}{padding}"), ink), Role::Box(index));
        }
    }

    /// The wire from one box to the next, and its label.
    fn add_edge(&mut self, input: usize, output: usize) {
        let edge = &self.map.boxes[input].edge;
        let share = edge.amount.bytes.share_of(self.largest_edge);
        let thickness = (THICKEST * share.sqrt()).round().max(1.0) as u16;
        let stays = edge.travel == Travel::Stay;
        let course = if stays { PathShape::Rail } else { PathShape::Straight };
        let legs = self.layout.legs(input, output);
        for leg in &legs {
            let Some(((from_x, from_y), (to_x, to_y))) = self.window.leg(*leg) else { continue };
            let wire = Wire::new(
                Point::in_cell(from_x, from_y),
                Point::in_cell(to_x, to_y),
                course,
                hue(edge.travel),
            );
            let has_head = legs.last() == Some(leg);
            self.picture.wires.push(Wire { thickness, is_live: true, has_head, ..wire });
        }
        let room = self.layout.label_room(input, output);
        let ink = if stays { Ink::Soft } else { Ink::Plain(hue(edge.travel)) };
        let wordings =
            words::edge_wordings(edge, self.measure).into_iter().map(|words| text(words, ink));
        let line = self.window.line(room.x, room.y, room.width);
        self.picture.label(line, first_fitting(wordings, room.width));
    }

    /// The top line says how to read the map, or that only a part of it is in view.
    fn add_heading(&mut self, area: Rect) {
        const MORE: &str = " ↑ ↓ shows the rest ";
        let top = Rect { height: 1, ..area };
        if self.layout.width > area.width || self.layout.height > area.height {
            self.picture.items.retain(|item| {
                item.area.y != area.y || item.area.right() + width(MORE) <= area.right()
            });
            self.picture.at_end(top, text(MORE, Ink::Soft));
        } else if self.layout.height + 2 <= area.height {
            let rest = self.picture.label(top, text(" The map  ", Ink::Strong));
            let has_stages =
                self.map.boxes.iter().any(|step| matches!(step.kind, BoxKind::Stage(..)));
            let legend = match self.measure {
                _ if self.largest_edge.0 == 0 => "rows flow to the right",
                Measure::Logged if has_stages => {
                    "rows flow to the right, and sizes are after compression"
                }
                _ => "rows flow to the right, and a thicker line carries more",
            };
            self.picture.label(rest, text(legend, Ink::Soft));
        }
    }
}
