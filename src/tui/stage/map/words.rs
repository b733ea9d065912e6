//! What the boxes and edges of the map say.

use super::layout::Style;
use crate::diagnosis::ReadPlan;
use crate::plan::physical::Strategy;
use crate::timeline::{BoxKind, Edge, MapBox, Measure, Timeline, Travel};
use crate::tui::drawing::canvas::{short_count, shorten};
use crate::words::count;

const LONGEST_NAME: u16 = 24;

fn title(kind: &BoxKind) -> String {
    match kind {
        BoxKind::Table(name) => shorten(name, LONGEST_NAME),
        BoxKind::Reused(tables) => format!("{} again", shorten(tables, LONGEST_NAME / 2)),
        BoxKind::Join(number, strategy) => {
            let name = match strategy {
                Strategy::BroadcastHash => "Broadcast join",
                Strategy::ShuffledHash => "Shuffled hash join",
                Strategy::SortMerge => "Sort-merge join",
                Strategy::Cartesian => "Cartesian product",
                Strategy::BroadcastNestedLoop => "Nested loop join",
            };
            format!("{number} {name}")
        }
        BoxKind::Aggregate => "Aggregate".to_owned(),
        BoxKind::Union => "Union".to_owned(),
        BoxKind::Stage(number, joins) => {
            shorten(format!("Stage {number} {}", joins.join(", ")).trim_end(), LONGEST_NAME + 6)
        }
        BoxKind::Subquery => "Subquery".to_owned(),
        BoxKind::Named(name) => shorten(name, LONGEST_NAME),
        BoxKind::Result => "Result".to_owned(),
        BoxKind::Failure => "✗ The job fails".to_owned(),
    }
}

fn figure(step: &MapBox, measure: Measure) -> String {
    match (&step.kind, measure) {
        (BoxKind::Failure, _) => String::new(),
        (BoxKind::Stage(..), _) => measure.time(step.milliseconds),
        (_, Measure::Logged) if step.amount.is_empty() => String::new(),
        // The bytes that a log gives for a table are of packed files, and may leave most reads out.
        (BoxKind::Table(_), Measure::Logged) if step.amount.rows.0 > 0 => {
            count(step.amount.rows.0, "row")
        }
        (BoxKind::Table(_) | BoxKind::Reused(_), _) | (_, Measure::Counted | Measure::Logged) => {
            measure.describe(step.amount)
        }
        (_, Measure::Modelled) => {
            let rows = step.amount.rows.0;
            format!("≈ {} {}", short_count(rows), if rows == 1 { "row" } else { "rows" })
        }
    }
}

pub(super) fn box_lines(step: &MapBox, measure: Measure, style: Style) -> Vec<String> {
    let title = title(&step.kind);
    let figure = figure(step, measure);
    if style.has_two_lines && !(figure.is_empty() && measure == Measure::Logged) {
        vec![title, figure]
    } else if style.has_figures && !figure.is_empty() {
        vec![format!("{title}  {figure}")]
    } else {
        vec![title]
    }
}

/// From the fullest to the shortest.
pub(super) fn edge_wordings(edge: &Edge, measure: Measure) -> [String; 3] {
    let amount = measure.describe(edge.amount);
    let (verb, tail) = match edge.travel {
        Travel::Stay => ("stays", String::new()),
        Travel::Shuffle if edge.key.is_empty() => ("shuffle", String::new()),
        Travel::Shuffle => ("shuffle", format!(" by {}", shorten(&edge.key, LONGEST_NAME))),
        Travel::Broadcast => ("broadcast", String::new()),
        Travel::Answer => ("its answer", String::new()),
    };
    // A log or a printed plan gives no size for some edges.
    if measure == Measure::Logged
        && (edge.amount.is_empty() || edge.travel == Travel::Stay && edge.amount.rows.0 > 0)
    {
        return [format!("{verb}{tail}"), verb.to_owned(), verb.to_owned()];
    }
    let usual = if edge.travel == Travel::Stay {
        format!("{amount} stays put")
    } else {
        format!("{verb} {amount}")
    };
    [format!("{usual}{tail}"), usual, verb.to_owned()]
}

/// What one box does, why, and what becomes of its rows.
pub fn explain(timeline: &Timeline, index: usize) -> String {
    let map = timeline.map();
    let measure = timeline.measure;
    let step = &map.boxes[index];
    if let (Some(printed), Some(node)) = (&timeline.printed, step.node) {
        return explain_printed(&printed.plan, node.0 as usize, step);
    }
    let amount = measure.describe(step.amount);
    let choice = timeline
        .trace
        .operators()
        .find(|operator| Some(operator.node) == step.node)
        .and_then(|operator| operator.as_join());
    let what = match (&step.kind, choice) {
        (BoxKind::Join(number, strategy), Some(join)) => {
            let inputs: Vec<_> = step.inputs.iter().map(|input| map.boxes[*input].subject()).collect();
            format!("Join {number} joins {}, and gives {amount}. It is a {}. {}", inputs.join(" with "), strategy.operator(), join.choice.explain(*strategy))
        }
        (BoxKind::Table(name), _) => format!("The query reads {amount} of {name}. Only the columns that it uses are counted."),
        (BoxKind::Reused(_), _) => "These rows were written for another part of the query, so they are not worked out again.".to_owned(),
        (BoxKind::Aggregate, _) => format!("The aggregate gives one row for each group: {amount} in all."),
        (BoxKind::Failure, _) => timeline.trace.failure.as_ref().map_or_default(ToString::to_string),
        (kind, _) => format!("{} gives {amount}.", title(kind)),
    };
    let sent = measure.describe(step.edge.amount);
    let then = match step.edge.travel {
        _ if index + 1 == map.boxes.len() => String::new(),
        Travel::Stay | Travel::Answer => {
            format!(" Then {sent} go on in the same tasks, and nothing crosses the network.")
        }
        Travel::Shuffle => format!(" Then {sent} are shuffled."),
        Travel::Broadcast => format!(" Then {sent} are copied to every executor."),
    };
    what + &then
}

fn explain_printed(plan: &ReadPlan, index: usize, step: &MapBox) -> String {
    let operator = &plan.operators[index];
    let what = match (&step.kind, operator.as_join()) {
        (BoxKind::Result, _) => return "The query ends here.".to_owned(),
        (_, Some(join)) => return plan.describe_join(index, join),
        (BoxKind::Table(name), _) if !step.amount.is_empty() => {
            format!("Reads {name}, which Spark estimates at {}.", step.amount.bytes)
        }
        (BoxKind::Table(name), _) => format!("Reads {name}. The plan does not give its size."),
        _ => operator.purpose().to_owned(),
    };
    let top = plan.top_of_stage(index);
    if step.edge.travel != Travel::Stay && plan.operators[top].is_exchange() {
        format!("{what} {}", plan.describe_exchange(top))
    } else {
        what
    }
}
