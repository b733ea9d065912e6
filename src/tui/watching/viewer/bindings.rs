//! The keys that each way of looking at a run offers.

use crate::tui::keys::{self, Binding};
use crate::tui::watching::schematic::Schematic;

use super::{Viewer, ViewerMode};

const SCROLL: [Binding; 2] = [keys::UP.saying("", "Scroll"), keys::DOWN];

impl Viewer {
    /// The keys for the present way of looking. `is_home` says whether that is the screen's own,
    /// which Esc does not close.
    pub fn bindings(&self, is_home: bool) -> Vec<Binding> {
        let close =
            if is_home { keys::CLOSE } else { keys::CLOSE.saying("close", keys::CLOSE.help) };
        match &self.mode {
            ViewerMode::Inspect(_) => inspecting(close),
            ViewerMode::Compare(comparing) => comparing.bindings(),
            ViewerMode::Schematic(_) => Schematic::bindings(),
            ViewerMode::Page => [&[keys::NEXT, keys::BACK, close][..], &SCROLL].concat(),
            ViewerMode::Map => on_the_map(close),
            ViewerMode::Lanes if self.close_up.is_some() => in_a_close_up(),
            ViewerMode::Clock => watching(keys::VIEW.saying("map", keys::VIEW.help), close),
            ViewerMode::Lanes | ViewerMode::Tables | ViewerMode::PlanText | ViewerMode::Why => {
                watching(keys::VIEW, close)
            }
        }
    }
}

fn watching(next_view: Binding, close: Binding) -> Vec<Binding> {
    let playing = [keys::NEXT, keys::BACK, next_view, close, keys::PAUSE, keys::REPLAY];
    let panes = [keys::INSPECT, keys::COMPARE, keys::WHY, keys::PLAN_TEXT, keys::COPY_PLAN];
    [&playing[..], &panes, &[keys::FASTER, keys::SLOWER, keys::FOCUS], &SCROLL].concat()
}

fn inspecting(close: Binding) -> Vec<Binding> {
    vec![
        keys::NEXT.saying("next row", "The next row or operator"),
        keys::BACK.saying("previous", "The one before"),
        keys::FOCUS.saying("rows or plan", "Switch between the rows and the plan"),
        keys::UP.saying("", ""),
        keys::DOWN,
        keys::INSPECT.saying("", ""),
        close,
    ]
}

fn on_the_map(close: Binding) -> Vec<Binding> {
    vec![
        keys::UP.saying("choose", "Choose some advice, or a box (or click one)"),
        keys::DOWN,
        keys::CHOOSE.saying("try it", "Race the advice against the query, or watch the box's rows"),
        keys::VIEW.saying("rows", keys::VIEW.help),
        keys::NEXT.saying("", ""),
        keys::BACK.saying("", ""),
        keys::WHY,
        keys::COMPARE,
        keys::PLAN_TEXT.unlisted(),
        close,
    ]
}

fn in_a_close_up() -> Vec<Binding> {
    vec![
        keys::NEXT.saying("next", "Make the next comparison (also Space, PgDn)"),
        keys::BACK.saying("back", "Take one comparison back (also PageUp)"),
        keys::VIEW.saying("clock", keys::VIEW.help),
        keys::UP.saying("task", "Watch another task"),
        keys::DOWN,
        keys::REPLAY.saying("restart", "Start this task again"),
        keys::INSPECT,
        keys::COMPARE.unlisted(),
        keys::WHY.unlisted(),
        keys::PLAN_TEXT.unlisted(),
        keys::FOCUS,
        keys::CLOSE,
    ]
}
