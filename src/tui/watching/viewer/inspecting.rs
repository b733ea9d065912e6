//! Choosing the row or the operator to inspect, among those on the screen.

use crate::timeline::Frame;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::Target;
use crate::tui::keys::Action;

/// The rows in reading order, and then the operators.
fn inspectable(context: &Context) -> Vec<Target> {
    let mut rows: Vec<_> =
        context.targets.iter().filter(|(_, target)| matches!(target, Target::Row(_))).collect();
    rows.sort_by_key(|(area, _)| (area.y, area.x));
    let nodes = context.targets.iter().filter(|(_, target)| matches!(target, Target::Node(_)));
    let mut all = Vec::new();
    for (_, target) in rows.into_iter().chain(nodes) {
        if !all.contains(target) {
            all.push(*target);
        }
    }
    all
}

/// The row that a lesson follows, or else the first row, or else the top of the plan.
pub(super) fn first_target(frame: Frame, context: &Context) -> Option<Target> {
    let all = inspectable(context);
    let followed = frame.timeline.followed.map(Target::Row).filter(|row| all.contains(row));
    let root = frame.outline().nodes.first().map(|node| Target::Node(node.id));
    followed.or(all.first().copied()).or(root)
}

pub(super) fn neighbour(target: Target, action: &Action, context: &Context) -> Target {
    let all = inspectable(context);
    let place = all.iter().position(|other| *other == target).unwrap_or(0);
    let next = match action {
        Action::Focus(_) => all
            .iter()
            .find(|other| std::mem::discriminant(*other) != std::mem::discriminant(&target)),
        Action::Next | Action::Down => all.get(place + 1).or(all.first()),
        _ => place.checked_sub(1).map_or(all.last(), |before| all.get(before)),
    };
    next.copied().unwrap_or(target)
}
