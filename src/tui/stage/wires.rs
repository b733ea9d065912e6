//! The paths that rows travel along.

use super::Hue;

/// A place on the screen, in cells. The middle of the top left cell is (0.5, 0.5).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

/// The shape of a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathShape {
    /// Along one lane. It is a plain line, since only the network is dotted.
    Local,
    /// From lane to lane. Wires turn at different places, from 0 to 1, so that they do not knot.
    Across {
        turn: f32,
    },
    ToDriver,
    FromDriver,
    /// One straight part of an edge of the map: over the network, or within a task.
    Straight,
    Rail,
}

/// A path, and how much of it has been travelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wire {
    pub from: Point,
    pub to: Point,
    pub course: PathShape,
    /// From 0 to 1.
    pub reach: f32,
    /// In braille dots, of which a line has four.
    pub thickness: u16,
    pub hue: Hue,
    /// Whether rows are on it now. If not, it is a trail.
    pub is_live: bool,
    /// Whether it ends in an arrow, and not at a corner.
    pub has_head: bool,
}

/// The part of the way across in which a wire changes lane.
const TURN_LENGTH: f32 = 0.72;

/// Starts and ends gently.
pub(super) fn eased(progress: f32) -> f32 {
    let progress = progress.clamp(0.0, 1.0);
    progress * progress * (3.0 - 2.0 * progress)
}

impl Point {
    pub(super) fn in_cell(x: u16, y: u16) -> Self {
        Self { x: f32::from(x) + 0.5, y: f32::from(y) + 0.5 }
    }
}

impl Wire {
    pub(super) fn new(from: Point, to: Point, course: PathShape, hue: Hue) -> Self {
        Self { from, to, course, reach: 1.0, thickness: 1, hue, is_live: false, has_head: true }
    }

    pub(super) fn is_upright(&self) -> bool {
        self.from.x == self.to.x
    }

    /// The point at a fraction of the way.
    pub fn at(&self, part: f32) -> Point {
        let late = part * part;
        let early = part * (2.0 - part);
        let (across, down) = match self.course {
            PathShape::Local => (part, 0.0),
            PathShape::Straight | PathShape::Rail => (part, part),
            PathShape::Across { turn } => {
                (part, eased((part - turn * (1.0 - TURN_LENGTH)) / TURN_LENGTH))
            }
            PathShape::ToDriver => (0.4 * part + 0.6 * early, late),
            PathShape::FromDriver => (0.4 * part + 0.6 * late, early),
        };
        Point {
            x: self.from.x + (self.to.x - self.from.x) * across,
            y: self.from.y + (self.to.y - self.from.y) * down,
        }
    }
}
