//! What keys do while a printed plan is in view. It has a map and a tree, and no run to play.

use super::inspecting::neighbour;
use super::{Viewer, ViewerMode};
use crate::timeline::{BoxKind, Timeline};
use crate::trace::NodeId;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::Target;
use crate::tui::keys::{self, Action, Binding};
use crate::tui::watching::mapping::Selection;
use crate::tui::watching::schematic::Schematic;

fn join_number(timeline: &Timeline, index: usize) -> Option<usize> {
    if let BoxKind::Join(number, _) = timeline.map().boxes[index].kind {
        Some(number)
    } else {
        None
    }
}

impl Viewer {
    pub fn bindings_for_printed(&self) -> Vec<Binding> {
        let close = keys::CLOSE.saying("map", "Back to the map");
        match self.mode {
            ViewerMode::Schematic(_) => Schematic::bindings(),
            ViewerMode::Inspect(_) => vec![
                keys::UP.saying("operator", "Choose an operator (or click one)"),
                keys::DOWN,
                keys::INSPECT.saying("", ""),
                close,
            ],
            ViewerMode::PlanText => vec![
                keys::UP.saying("scroll", "Scroll"),
                keys::DOWN,
                keys::PLAN_TEXT.saying("", ""),
                close,
            ],
            _ => vec![
                keys::UP.saying("choose", "Choose a finding or a box (or click one)"),
                keys::DOWN,
                keys::CHOOSE.saying("", "Play the chosen join as a schematic"),
                keys::INSPECT.saying("operators", "What each operator does"),
                keys::PLAN_TEXT.saying("text", "The plan as Spark printed it"),
                keys::COPY_PLAN,
                keys::CLOSE,
            ],
        }
    }

    /// Plays the chosen join, or else the first that comes after the chosen box.
    pub fn play_next_schematic(&mut self, timeline: &Timeline, context: &mut Context) {
        let count = timeline.map().boxes.len();
        let from = self.mapping.lit_box(timeline).unwrap_or(0);
        let next = (from..count)
            .chain(0..from)
            .find_map(|index| Some((index, join_number(timeline, index)?)));
        let Some((index, number)) = next else {
            context.notice = Some("This plan has no join to play.".to_owned());
            return;
        };
        self.mapping.select(Selection::Box(index));
        match Schematic::of_join(timeline, number) {
            Some(schematic) => self.set_mode(ViewerMode::Schematic(Box::new(schematic))),
            None => context.notice = Some("joinlab has no schematic for this join.".to_owned()),
        }
    }

    /// After a schematic has played to its end, the next join is the chosen one.
    fn leave_schematic(&mut self, number: usize, action: &Action, timeline: &Timeline) {
        let next = (0..timeline.map().boxes.len())
            .find(|index| join_number(timeline, *index) == Some(number + 1));
        if let Some(index) = next.filter(|_| *action == Action::Next) {
            self.mapping.select(Selection::Box(index));
        }
        self.set_mode(ViewerMode::Map);
    }

    /// Gives `false` for a key that is the screen's to handle.
    pub(crate) fn in_printed(
        &mut self,
        action: &Action,
        timeline: &Timeline,
        context: &mut Context,
    ) -> bool {
        let chosen_box = self.mapping.lit_box(timeline);
        match (&mut self.mode, action) {
            (ViewerMode::Schematic(schematic), _) => {
                if !schematic.update(action, context) {
                    let number = schematic.number;
                    self.leave_schematic(number, action, timeline);
                }
            }
            (ViewerMode::Inspect(_), Action::Close | Action::Inspect)
            | (ViewerMode::PlanText, Action::Close | Action::PlanText) => {
                self.set_mode(ViewerMode::Map);
            }
            (ViewerMode::Inspect(target), Action::Up | Action::Down) => {
                *target = neighbour(*target, action, context);
            }
            (ViewerMode::PlanText, Action::Up) => self.scroll = self.scroll.saturating_sub(1),
            (ViewerMode::PlanText, Action::Down) => {
                self.scroll = (self.scroll + 1).min(self.most_scroll(timeline));
            }
            (_, Action::PlanText) => self.set_mode(ViewerMode::PlanText),
            (_, Action::Click(target @ Target::Node(_), _)) => {
                self.set_mode(ViewerMode::Inspect(*target));
            }
            (_, Action::Inspect) => {
                let node = chosen_box.and_then(|index| timeline.map().boxes[index].node);
                self.set_mode(ViewerMode::Inspect(Target::Node(node.unwrap_or(NodeId(0)))));
            }
            (_, Action::Choose) => self.play_next_schematic(timeline, context),
            (_, Action::Up | Action::Down | Action::Click(Target::Box(_), _)) => {
                self.set_mode(ViewerMode::Map);
                self.in_map(action, timeline, None, context);
            }
            _ => return false,
        }
        true
    }
}
