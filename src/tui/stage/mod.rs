//! The picture of a run: executors as lanes, and the rows that move along and between them.
//!
//! Layout and painting are apart. Each of the four views is a pure function from a run and a
//! size to a `Picture`, which is only rectangles, text and paths. `paint` puts one on the screen,
//! and knows nothing about the run.

mod cards;
mod clock;
mod close_up;
mod map;
mod paint;
mod picture;
mod rows;
mod wires;

pub use cards::card_text;
pub use clock::{ClockRun, clock};
pub use close_up::{CloseUp, Disclosure, close_up};
pub use map::{explain as explain_box, map};
pub(super) use paint::{paint, styled};
pub use picture::{Band, Hue, Ink, Item, Picture, Role, Tone};
pub use rows::{Extent, Options, largest_bar, rows};
pub use wires::{PathShape, Point, Wire};
