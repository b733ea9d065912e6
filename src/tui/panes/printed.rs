//! A printed plan: its map, its tree, and under them its findings or what the chosen box does.

use ratatui::layout::Rect;

use super::{findings, plan};
use crate::tui::drawing::canvas::{Canvas, split_left, split_top};
use crate::tui::stage;
use crate::tui::watching::view::Show;
use crate::tui::watching::viewer::{Viewer, ViewerMode};

/// A narrower window shows the map or the tree, and not both.
const WIDTH_FOR_BOTH: u16 = 110;

pub fn draw(canvas: &mut Canvas, area: Rect, viewer: &Viewer, show: &Show) {
    let timeline = show.timeline;
    let is_inspecting = matches!(viewer.mode, ViewerMode::Inspect(_));
    let foot_height = if is_inspecting { 0 } else { findings::height(area) };
    let (top, foot) = split_top(area, area.height.saturating_sub(foot_height));
    let tree_width = match (area.width >= WIDTH_FOR_BOTH, is_inspecting) {
        (true, _) => area.width * 3 / 10,
        (false, true) => area.width,
        (false, false) => 0,
    };
    let (map_area, tree_area) = split_left(top, top.width - tree_width);
    let chosen_box = viewer.mapping.lit_box(timeline).filter(|_| !is_inspecting);
    if !map_area.is_empty() {
        stage::paint(canvas, &stage::map(timeline.map(), timeline.measure, map_area, chosen_box));
    }
    if !tree_area.is_empty() {
        let node = viewer
            .selected_node()
            .or(chosen_box.and_then(|index| timeline.map().boxes[index].node));
        plan::draw(canvas, tree_area, viewer.frame(timeline), node);
    }
    if !is_inspecting {
        findings::draw(canvas, foot, show, &viewer.mapping);
    }
}
