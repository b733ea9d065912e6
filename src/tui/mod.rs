//! The terminal app. `app` holds the state and changes it, `screens` and `panes` draw it, and
//! `runtime` does the I/O.

mod app;
mod drawing;
mod editor;
mod keys;
mod panes;
mod runtime;
mod screens;
pub mod stage;
mod watching;

use std::io;

use tokio::sync::mpsc::unbounded_channel;

pub use app::{App, Context};
pub use drawing::theme::{ColourDepth, Palette, Theme, WireStyle};
pub use runtime::headless::Headless;
pub use runtime::jobs::Message;
pub use runtime::terminal::detect_palette;
pub use screens::{Opening, PresentOptions, Reveals, Start, Words, check_fit};
pub use watching::view::Zoom;

use self::runtime::workers::Workers;
use crate::limits::Budget;
use crate::storage::Store;

/// Runs until the user quits. Gives the exit code, and what could not be saved.
pub fn run(app: App, store: Store, budget: Budget) -> io::Result<(u8, Option<String>)> {
    let (sender, messages) = unbounded_channel();
    let mut workers = Workers::new(store, budget, sender);
    let ended = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?
        .block_on(runtime::event_loop::run(app, &mut workers, messages));
    let unsaved = workers.finish();
    Ok((ended?, unsaved))
}
