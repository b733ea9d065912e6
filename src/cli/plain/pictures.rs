//! What the screen would show, in words.

use std::collections::BTreeMap;

use crate::course::marking::{AnswerKey, PreparedQuestion, Trial};
use crate::course::{Scene, StepScene, StepView};
use crate::experiment::Racer;
use crate::experiment::advice::advise;
use crate::plan::physical::Strategy;
use crate::script::{Collected, Language};
use crate::timeline::{CardState, Face, Lane, TimedJoinEvent, Timeline};
use crate::trace::Stage;
use crate::tui::stage::explain_box;
use crate::words::{count, describe_bytes, describe_seconds, listed};
use std::ops::Range;

pub(super) fn table(name: &str, table: &Collected) -> String {
    let row = |row: &Vec<crate::data::Value>| {
        let cells = row
            .iter()
            .zip(&table.fields)
            .map(|(value, field)| format!("{} {}", field.name, value.text(&field.ty)));
        format!("\n  {}", cells.collect::<Vec<_>>().join(", "))
    };
    format!(
        "{name} has {}:{}",
        count(table.rows.len() as u64, "row"),
        table.rows.iter().map(row).collect::<String>()
    )
}

/// The keys that each machine holds at the end of a beat.
pub(super) fn lanes(timeline: &Timeline, beat: usize) -> String {
    let now = timeline.still(beat).now;
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    for (index, place) in timeline.places.iter().enumerate() {
        for (lane, card) in place.cards().filter(|(_, card)| card.state(now) == CardState::Here) {
            groups
                .entry((lane, place.station, card.share, index))
                .or_default()
                .push(card.face.key_text());
        }
    }
    let mut lines = Vec::new();
    for ((lane, _, share, index), keys) in groups {
        let place = &timeline.places[index];
        let machine = match lane {
            Lane::Driver => "Driver".to_owned(),
            Lane::Executor(number) => format!("Executor {number}"),
        };
        let partition = share.map_or_default(|share| format!(", {share}"));
        lines.push(format!(
            "  {machine}, {}{partition}: {} {}",
            place.title,
            place.subject,
            keys.join(" ")
        ));
    }
    lines.join("\n")
}

/// Each comparison of the task that the close-up would show.
fn close_up(step: &StepScene) -> Vec<String> {
    let timeline = step.scene.timeline();
    let Some(join) = timeline.join_near(step.beats.start - 1) else { return Vec::new() };
    let join = &timeline.joins[join];
    let task = &join.tasks[join.best_task(&step.spot)];
    let keys = |side: usize| {
        let faces = task.rows[side].iter().filter_map(|row| join.faces.get(row));
        format!(
            "{} {}",
            join.subjects[side],
            faces.map(Face::key_text).collect::<Vec<_>>().join(" ")
        )
    };
    let mut lines =
        vec![format!("One task, on executor {}, has {} and {}.", task.executor, keys(0), keys(1))];
    let look = |look: &TimedJoinEvent| {
        format!("  {}: {}", join.comparison(&look.event), join.sentence(&look.event))
    };
    lines.extend(task.looks.iter().map(look));
    let comparisons = count(task.comparisons(task.looks.len()) as u64, join.step_name());
    lines.push(format!(
        "That took {comparisons}. Trying every pair would take {}.",
        task.traced_pairs()
    ));
    lines
}

pub(super) fn sizes(scene: &Scene) -> String {
    let declared = &scene.experiment.environment.settings.what_if.declared;
    let sizes = declared.sizes.iter().map(|(table, size)| format!("{table} stands for {size}."));
    let hot = declared
        .hot
        .iter()
        .map(|(column, percent)| format!("One value of {column} has {percent} of the rows."));
    sizes.chain(hot).collect::<Vec<_>>().join(" ")
}

/// Each stage's time, and its longest task.
pub(super) fn clock(timeline: &Timeline) -> Vec<String> {
    let time = |milliseconds| timeline.measure.time(milliseconds);
    let describe = |(stage, span): (&Stage, &Range<u64>)| {
        let largest = stage.loads().iter().map(|load| load.read).max().unwrap_or_default();
        let tasks = count(stage.task_count(), "task");
        format!(
            "Stage {} has {tasks}, and takes {}. Its largest task reads {}.",
            stage.number,
            time(span.end - span.start),
            timeline.measure.size(largest)
        )
    };
    let mut lines: Vec<_> =
        timeline.trace.stages.iter().zip(&timeline.schedule().stages).map(describe).collect();
    let total = time(timeline.trace.milliseconds());
    lines.push(match &timeline.trace.failure {
        Some(failure) => format!("The job fails after {total}. {failure}"),
        None => format!("The job takes {total}."),
    });
    lines
}

/// Each box of the map, where the time goes, and what would help.
fn map(scene: &Scene) -> Vec<String> {
    let timeline = scene.timeline();
    let time = |milliseconds| timeline.measure.time(milliseconds);
    let mut lines: Vec<_> =
        (0..timeline.map().boxes.len()).map(|index| explain_box(timeline, index)).collect();
    lines.extend(timeline.findings().iter().map(|finding| finding.text.clone()));
    if timeline.printed.is_some() {
        return lines;
    }
    let parts = timeline.map().time_by_operator().into_iter();
    lines.push(format!(
        "The time goes on {}.",
        listed(parts.map(|(name, spent)| format!("{name} ({})", time(spent))).collect())
    ));
    for advice in advise(&scene.experiment).unwrap_or_default() {
        lines.push(format!(
            "{}, and it takes {}. {}",
            advice.title,
            time(advice.milliseconds),
            advice.reason
        ));
        lines.extend(advice.code.iter().map(|line| format!("  {line}")));
    }
    lines
}

pub(super) fn trial(trial: &Trial, step: &StepScene) -> String {
    match trial.scene.as_ref().map(|scene| (scene.trace.failure.as_ref(), scene)) {
        Err(error) | Ok((Some(error), _)) => format!("It does not run: {}", error.with_help()),
        Ok((_, scene)) if step.is_code_exercise() => {
            scene.result.iter().map(|rows| table("your result", rows)).collect()
        }
        Ok(_) => trial
            .gauges
            .iter()
            .map(|gauge| format!("{}: {}, of {}.", gauge.name, gauge.value, gauge.wanted))
            .collect::<Vec<_>>()
            .join(" "),
    }
}

/// What a question offers to choose from, or to start from.
pub(super) fn choices(question: &PreparedQuestion, language: Language) -> String {
    let lines: Vec<_> = match &question.key {
        AnswerKey::Choose(choosing) => (1..)
            .zip(&choosing.options)
            .map(|(number, option)| format!("{number}. {}", option.text))
            .collect(),
        AnswerKey::Type(_) => Vec::new(),
        AnswerKey::Route(routing) => {
            (0..routing.keys.len()).map(|index| routing.working(index)).collect()
        }
        AnswerKey::Drive(driving) => driving.in_words(),
        AnswerKey::Tune(tuning) => tuning.dials.iter().map(|dial| dial.describe()).collect(),
        AnswerKey::Code(_) => question.key.starter(language).lines().map(str::to_owned).collect(),
    };
    lines.iter().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

/// Each beat of the step's run, and then its view.
pub(super) fn run(step: &StepScene) -> Vec<String> {
    let scene = step.fix.as_ref().unwrap_or(&step.scene);
    let timeline = scene.timeline();
    let beats = step.beats_of(scene);
    let plan = &timeline.trace.plans[timeline.beats[beats.end - 1].plan];
    let mut lines: Vec<_> = timeline.beats[beats].iter().map(|beat| beat.caption.clone()).collect();
    match step.view {
        StepView::Lanes | StepView::Page => {}
        StepView::CloseUp => lines.extend(close_up(step)),
        StepView::Clock => lines.extend(clock(timeline)),
        StepView::Map => lines.extend(map(scene)),
        StepView::Tables => lines.extend(scene.result.iter().map(|rows| table("result", rows))),
        StepView::Explain => lines.push(plan.text.trim_end().to_owned()),
        StepView::Why => {
            for choice in plan.choices() {
                lines.extend(choice.dropped.iter().map(|dropped| choice.explain_dropped(dropped)));
                lines.extend(Strategy::ALL.map(|strategy| {
                    let verdict = if strategy == choice.winner { "is chosen" } else { "is not" };
                    format!("{} {verdict}: {}", strategy.title(), choice.explain(strategy))
                }));
            }
        }
        StepView::Compare | StepView::Scale => {
            for Racer { title, timeline, cost, .. } in
                scene.comparison().into_iter().flat_map(|comparison| &comparison.sides)
            {
                let outcome = match (&timeline.trace.failure, timeline.trace.is_scaled()) {
                    (Some(failure), _) => format!("fails: {failure}"),
                    (_, true) => format!(
                        "moves about {}, and takes about {}",
                        describe_bytes(cost.network),
                        describe_seconds(cost.seconds)
                    ),
                    _ => format!("moves {}", timeline.trace.traffic().network.rows),
                };
                lines.push(format!("{title} {outcome}."));
            }
        }
    }
    lines
}
