//! The keys that each part of the playground offers.

use crate::tui::keys::{self, Action, Binding};
use crate::tui::watching::viewer::ViewerMode;
use crossterm::event::KeyCode;

use super::{Focus, Playground};

const FILES: [Binding; 4] = [keys::SAVE, keys::EXAMPLES, keys::TABLES, keys::SAVE_PROGRAM];
const ENDING: [Binding; 3] = [keys::SUSPEND, keys::HELP, keys::QUIT];

/// Tab, with the name of the part that it moves to.
fn tab(next: &'static str) -> [Binding; 2] {
    [
        keys::FOCUS.saying(next, "Move among the editor, the lanes and the settings"),
        keys::FOCUS_BACK,
    ]
}

fn in_a_list() -> Vec<Binding> {
    [&keys::IN_A_LIST[..], &[keys::CLOSE.saying("close", "Close the list")], &ENDING].concat()
}

fn in_the_editor() -> Vec<Binding> {
    let editing = [keys::EDITING, keys::CLOSE.saying("", "Leave the editor")];
    [&tab("watch it")[..], &FILES, &editing, &keys::WHILE_TYPING].concat()
}

fn typing_a_setting() -> Vec<Binding> {
    let value = [
        keys::CHOOSE.saying("set it", "Use the value that you typed"),
        keys::CLOSE.saying("cancel", "Keep the value as it was"),
        keys::UP.saying("", ""),
        keys::DOWN,
    ];
    [&value[..], &keys::WHILE_TYPING].concat()
}

fn in_the_settings() -> Vec<Binding> {
    let change = [
        keys::UP,
        keys::DOWN,
        keys::NEXT.saying("", ""),
        keys::BACK
            .on(&[keys::KeyPress::Plain(KeyCode::Left)], "← →")
            .saying("change", "Change the chosen setting"),
        keys::SEND.saying("type", "Type any value, such as 3 GB, 80% or 200"),
        keys::DELETE.saying("reset", "Go back to the script's own value"),
    ];
    let leave = [keys::CHOOSE.saying("", ""), keys::CLOSE.saying("watch it", "Go to the lanes")];
    [&change[..], &tab("editor"), &leave, &FILES.map(Binding::unlisted), &ENDING].concat()
}

impl Playground {
    pub(super) fn bindings_for_focus(&self) -> Vec<Binding> {
        match self.focus {
            _ if self.loading.is_some() => [&[keys::CANCEL][..], &ENDING].concat(),
            _ if self.picker.is_some() => in_a_list(),
            Focus::Editor => in_the_editor(),
            Focus::Examples(_) => [vec![keys::DELETE], in_a_list()].concat(),
            Focus::Settings if self.typed.is_some() => typing_a_setting(),
            Focus::Settings => in_the_settings(),
            Focus::Lanes => [self.viewer_bindings(), ENDING.to_vec()].concat(),
        }
    }

    /// The viewer's keys, with the playground's own after the first few.
    fn viewer_bindings(&self) -> Vec<Binding> {
        let mut bindings = self.viewer.bindings(matches!(self.viewer.mode, ViewerMode::Lanes));
        if matches!(self.viewer.mode, ViewerMode::Inspect(_)) {
            return bindings;
        }
        let mut added = vec![keys::EXPERIMENT.saying("edit", "Edit the script")];
        added.extend(tab("settings"));
        if self
            .watched
            .as_ref()
            .is_some_and(|watched| watched.observation.outcome.actions.len() > 1)
        {
            added.push(keys::NEXT_QUERY);
        }
        if self.before.is_some() {
            added.push(keys::BEFORE_AND_AFTER);
        }
        bindings.retain(|binding| binding.action != Action::Focus(1));
        let view = bindings.iter().position(|binding| binding.action == Action::View);
        let after_view = view.map_or(0, |view| view + 1);
        bindings.splice(after_view..after_view, added);
        bindings.extend([keys::FIRST, keys::LAST]);
        bindings.extend(FILES.map(Binding::unlisted));
        bindings
    }
}
