//! The built-in course: its shape, its agreement with Spark, and moving through it.

use std::collections::HashSet;

use crossterm::event::KeyCode::{Enter, Left, Right};
use joinlab::course::progress::Progress;
use joinlab::course::{self, LessonStep, Scene, StepScene, Variant, lint};
use joinlab::limits::Budget;
use joinlab::script::Language;

use crate::cases;
use crate::driver::{Driver, SMALL, course};

fn prepared(language: Language) -> Vec<Vec<StepScene>> {
    let prepare = |lesson| {
        course::prepare(
            &LessonStep::with_extra_practice(lesson),
            Variant { language, seed: 0 },
            &Budget::default(),
        )
        .unwrap()
    };
    course().lessons.iter().map(prepare).collect()
}

/// Code that prints a table's plan, and the partition of each of its rows.
fn probe(table: &str, scene: &Scene) -> String {
    // Spark reads a bucket's files in the order that the disk lists them. Which task gets a
    // folder's file hangs on that order too, and on the file's exact size.
    let source = scene.experiment.source.to_lowercase();
    let has_folders = source.contains("write.partitionby") || source.contains("partitioned by");
    // A challenge runs adaptively, and on a few rows its last plan depends on which stage ends first.
    let is_challenge = scene.experiment.environment.settings.cores > 1;
    let is_unordered = is_challenge || has_folders || source.contains("bucket");
    let place = if has_folders || is_challenge { "" } else { ", \"spark_partition_id()\"" };
    let rows = format!("{table}.selectExpr(\"*\"{place}).collect()");
    match scene.experiment.language {
        Language::Scala => format!(
            "{table}.explain()\nprintln({rows}.map(_.toString){}.mkString(\" \"))\n",
            if is_unordered { ".sorted" } else { "" }
        ),
        _ => format!(
            "{table}.explain()\nprint({}(map(tuple, {rows}){}))\n",
            if is_unordered { "sorted" } else { "list" },
            if is_challenge { ", key=str" } else { "" }
        ),
    }
}

/// One script for some scenes, each of which carries on from the one before, with a probe after
/// each.
fn probed(scenes: &[&Scene]) -> String {
    let mut script = String::new();
    let mut done = 0;
    for scene in scenes.iter().filter(|scene| !scene.shown.is_empty()) {
        let source = &scene.experiment.source;
        let probe = probe("result", scene);
        let new = &source[std::mem::replace(&mut done, source.len())..];
        script += &match scene.experiment.language {
            _ if new.is_empty() => String::new(),
            Language::Python => format!("{new}{probe}"),
            // Spark's shell lets a `val` be defined again, and the recorder's single block does
            // not.
            Language::Scala => format!(";{{\n{new}{probe}"),
            Language::Sql => {
                let statements =
                    new.split(";\n").map(str::trim).filter(|statement| !statement.is_empty());
                statements
                    .map(|query| format!("result = spark.sql(\"\"\"{query}\"\"\")\n"))
                    .collect::<String>()
                    + &probe
            }
        };
    }
    let closing = "}".repeat(script.matches(";{\n").count());
    script.trim_start_matches(';').to_owned()
        + &closing
        + if closing.is_empty() { "" } else { "\n" }
}

fn probed_scripts(language: Language) -> Vec<(String, String)> {
    let extension = if language == Language::Scala { "scala" } else { "py" };
    let mut scripts = Vec::new();
    for steps in prepared(language) {
        let (solutions, story): (Vec<_>, Vec<_>) = steps
            .iter()
            .filter(|step| step.variant.language == language)
            .partition(|step| step.is_code_exercise());
        let story: Vec<_> = story.iter().map(|step| &*step.scene).collect();
        scripts.push((format!("{}.{extension}", steps[0].place.lesson.id), probed(&story)));
        scripts.extend(solutions.iter().map(|step| {
            (format!("{}.{extension}", step.place.question_id()), probed(&[&step.scene]))
        }));
        for (step, fix) in steps.iter().filter_map(|step| Some((step, step.fix.as_ref()?))) {
            let is_earlier =
                |scene: &&Scene| fix.experiment.source.starts_with(&*scene.experiment.source);
            let scenes: Vec<_> = story.iter().copied().filter(is_earlier).chain([&**fix]).collect();
            scripts.push((format!("{}.{extension}", step.place.question_id()), probed(&scenes)));
        }
    }
    for challenge in &course().challenges {
        let step = LessonStep::cover(challenge)
            .prepare(Variant { language, seed: 0 }, &Budget::default())
            .unwrap();
        for (name, scene) in [("old", step.old_job().unwrap()), ("solved", &step.scene)] {
            scripts.push((format!("{}-{name}.{extension}", challenge.id), probed(&[scene])));
        }
    }
    scripts
}

/// The tests in `recorded` then hold the engine to each recording.
#[test]
fn every_lesson_script_has_a_recording() {
    for (language, topic) in
        Language::ALL.into_iter().zip(["course_python", "course_scala", "course_sql"])
    {
        let scripts = probed_scripts(language);
        let path = cases::folder().join(topic).with_extension("txt");
        let recorded = if path.exists() { cases::topic(topic) } else { Vec::new() };
        let changed =
            scripts.iter().find(|(_, source)| !recorded.iter().any(|case| case.source == *source));
        if changed.is_some() && std::env::var_os("JOINLAB_WRITE_LESSON_CASES").is_some() {
            let case = |(name, source): &(String, String)| {
                format!("@@ case {name}\n{source}@@ spark printed\n")
            };
            std::fs::write(path, scripts.iter().map(case).collect::<String>()).unwrap();
        } else if let Some((name, _)) = changed {
            panic!("{name} has changed: CONTRIBUTING.md says how to record {topic} again");
        }
    }
}

#[test]
fn lint_finds_no_fault_in_the_course() {
    assert_eq!(lint::faults(&course(), &joinlab::tui::check_fit), []);
}

#[test]
fn each_lesson_has_a_prediction_exercises_and_notes_in_three_languages() {
    let mut kinds = HashSet::new();
    for steps in prepared(Language::Python) {
        let lesson = &steps[0].place.lesson;
        let questions = || steps.iter().filter_map(|step| step.question.as_ref());
        assert!(
            (6..=12).contains(&lesson.length) && lesson.languages() == Language::ALL,
            "{}",
            lesson.id
        );
        assert!(
            lesson.is_review || questions().any(|question| !question.is_exercise),
            "{}",
            lesson.id
        );
        assert!(Progress::default().score(lesson).1 >= 4, "{}", lesson.id);
        assert!(lesson.is_review || lesson.recap.len() >= 3, "{}", lesson.id);
        for step in &steps {
            let hints = step
                .question
                .as_ref()
                .filter(|question| question.is_exercise)
                .map(|question| question.hints.len());
            assert!(hints.map_or(!step.notes.is_empty(), |hints| hints >= 2), "{}", step.title());
        }
        kinds.extend(questions().map(|question| question.kind.name()));
    }
    assert_eq!(kinds.len(), 7);
}

#[test]
fn in_lesson_five_the_shuffle_is_a_flood_and_the_broadcast_a_trickle() {
    for language in Language::ALL {
        let step = crate::driver::place(5, 2)
            .prepare(Variant { language, seed: 0 }, &Budget::default())
            .unwrap();
        let sides = &step.scene.comparison().unwrap().sides;
        let [merge, broadcast] = sides.each_ref().map(|side| side.timeline.trace.traffic());
        assert!(
            10 * broadcast.network.rows.0 < merge.network.rows.0
                && 8 * broadcast.network.bytes.0 < merge.network.bytes.0
        );
    }
}

#[test]
fn where_the_language_changes_the_plan_the_lesson_says_so() {
    let mut driver = Driver::lesson(9, 1, SMALL);
    driver
        .shows("✓ Sort-merge")
        .shows("In PySpark")
        .type_in("l")
        .shows("✓ Broadcast hash")
        .shows("In Scala and SQL");
}

#[test]
fn the_right_arrow_alone_reaches_the_end_of_the_course_with_no_narration_cut() {
    let mut driver = Driver::lesson(1, 1, SMALL);
    for _ in 0..1500 {
        let text = driver.wait(0.4).text();
        if text.contains("The course") {
            let context = &driver.app.context;
            return assert!(
                context
                    .course
                    .lessons
                    .iter()
                    .all(|lesson| context.progress.lessons[&lesson.id].finished)
            );
        }
        assert!(!text.lines().nth(22).unwrap().contains('↑'), "{text}");
        driver.settle().press(Right);
    }
    panic!("the course did not end:\n{}", driver.text());
}

#[test]
fn going_back_returns_to_the_same_picture() {
    let mut driver = Driver::lesson(2, 4, SMALL);
    let boundary = driver.settle().text();
    assert_ne!(driver.press(Right).wait(0.5).text(), boundary);
    assert_eq!(driver.press(Left).text(), boundary);
}

#[test]
fn a_pause_holds_the_frame() {
    let mut driver = Driver::lesson(2, 5, SMALL);
    let paused = driver.wait(0.5).type_in("p").text();
    assert!(!driver.app.is_moving());
    assert_eq!(driver.wait(1.0).text(), paused);
    assert!(driver.type_in("p").app.is_moving());
}

#[test]
fn an_open_prediction_hides_the_plan() {
    let mut driver = Driver::lesson(5, 4, SMALL);
    driver.shows("hidden until you answer").type_in("2").press(Enter).shows("✓ Sort-merge");
}

#[test]
fn an_adaptive_plan_is_printed_as_spark_prints_it_at_each_moment() {
    Driver::lesson(15, 1, SMALL)
        .shows("AdaptiveSparkPlan isFinalPlan=false")
        .shows("+- SortMergeJoin");
    Driver::lesson(15, 12, SMALL).type_in("t").shows("isFinalPlan=true").shows("== Final Plan ==");
}
