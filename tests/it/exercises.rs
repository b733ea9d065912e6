//! Exercises: how each kind is answered and marked, and what exercise mode remembers.

use crossterm::event::KeyCode::{Backspace, Down, Enter, Esc, Right, Tab};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use joinlab::course::marking::{AnswerKey, Given};
use joinlab::course::{QuestionKind, StepScene, Variant};
use joinlab::limits::Budget;
use joinlab::script::{Language, literal};
use joinlab::tui::Start;

use crate::driver::{Driver, SMALL, context, course};

fn prepared(id: &str) -> StepScene {
    course().exercise(id).unwrap().prepare(Variant::default(), &Budget::default()).unwrap()
}

fn verdict(step: &StepScene, typed: &str, language: Language) -> String {
    let given = Given { typed: typed.to_owned(), language };
    step.question
        .as_ref()
        .unwrap()
        .key
        .mark(&given, &Budget::default())
        .map_or_else(|problem| problem, |found| found.describe(false))
}

#[test]
fn code_is_marked_on_what_it_does() {
    let mut tested = Vec::new();
    let mut surprises = String::new();
    for section in include_str!("answers.txt").split("@@ ").skip(1) {
        let (id, answers) = section.trim_end().split_once('\n').unwrap();
        let step = prepared(id);
        let typed_out =
            literal::table("result", step.scene.result.as_ref().unwrap(), Language::Python);
        let answers = answers
            .lines()
            .map(|line| <[&str; 3]>::try_from(line.splitn(3, " | ").collect::<Vec<_>>()).unwrap());
        for [language, words, code] in answers.chain([["py", "on other data", &typed_out]]) {
            let verdict = verdict(&step, code, Language::named(language).unwrap());
            surprises.extend(
                (!verdict.contains(words))
                    .then(|| format!("{id}: {code}\n  wanted `{words}`: {verdict}\n")),
            );
        }
        tested.push(id);
    }
    assert!(surprises.is_empty(), "{surprises}");
    let all = course().exercises();
    let is_code = |place: &&joinlab::course::LessonStep| {
        place.step().question.as_ref().unwrap().kind == QuestionKind::Code
    };
    assert_eq!(
        tested,
        all.iter()
            .filter(is_code)
            .map(joinlab::course::LessonStep::question_id)
            .collect::<Vec<_>>()
    );
}

#[test]
fn a_runaway_answer_meets_a_limit_that_is_no_clock() {
    let step = prepared("first-join");
    for code in [
        "while True: pass",
        "x = [0] * 10**8",
        "result = spark.range(10**9).groupBy().count()",
        "while True: orders.count()",
        "result = spark.range(10**4).crossJoin(spark.range(10**4))",
    ] {
        let verdict = verdict(&step, code, Language::Python);
        assert!(verdict.contains("limit"), "{code}: {verdict}");
    }
}

#[test]
fn tuning_is_marked_on_the_outcome() {
    let step = prepared("threshold-raised");
    let said = |typed| verdict(&step, typed, Language::Python);
    assert_eq!(said("autoBroadcastJoinThreshold = 64m, partitions=2000"), "Right.");
    assert!(said("threshold=20MB").contains("still being shuffled"));
    assert!(said("spark.sql.adaptive.enabled=true").contains("not one of the settings"));
}

#[test]
fn the_whole_course_can_be_solved_by_keys_in_each_language() {
    for language in Language::ALL {
        let mut start = context();
        let all = course();
        start.language = language;
        let mut driver = Driver::with(start, Start::Home);
        driver.press(Enter);
        for place in all.lessons.iter().flat_map(joinlab::course::LessonStep::all) {
            let step = place.prepare(Variant { language, seed: 0 }, &Budget::default()).unwrap();
            driver.shows(step.title());
            step.question
                .iter()
                .for_each(|question| solve(&mut driver, &question.key, &question.solution()));
            driver.go_on_until(|screen| !screen.contains(&format!("step {} of", place.index + 1)));
            if place.is_last() {
                driver.shows("You solved them all").press(Right);
            }
        }
        let progress = &driver.shows("The course").app.context.progress;
        assert!(all.lessons.iter().all(|lesson| progress.is_finished(lesson)));
        let is_solved =
            |place: &joinlab::course::LessonStep| progress.is_solved(place.question_id());
        assert!(all.exercises().iter().all(|place| is_solved(place) != place.is_extra_practice()));
    }
}

fn solve(driver: &mut Driver, task: &AnswerKey, solution: &str) {
    match task {
        AnswerKey::Code(_) => driver.answer_with_code(solution),
        AnswerKey::Drive(_) => driver.type_in(&solution.replace(' ', "")),
        AnswerKey::Tune(tuning) => {
            for (dial, value) in tuning.dials.iter().zip(tuning.read(solution).unwrap()) {
                driver
                    .type_in(
                        &"]".repeat(dial.values.iter().position(|found| found.0 == value).unwrap()),
                    )
                    .press(Down);
            }
            driver.press(Enter)
        }
        _ => driver.type_in(&solution.replace('p', "")).press(Enter),
    }
    .shows("✓");
}

#[test]
fn a_wrong_answer_names_the_misconception_and_can_be_tried_again() {
    let mut driver = Driver::lesson(4, 8, SMALL);
    driver.type_in("3").press(Enter).shows("That is one copy");
    driver.press(Tab).shows("Each executor gets the whole table");
    assert!(!driver.app.context.progress.is_solved("copied-rows"));
    driver.type_in("12 rows").press(Enter).shows("✓ Right: 12");
    assert!(driver.app.context.progress.is_solved("copied-rows"));
}

#[test]
fn hints_end_in_the_worked_solution() {
    let mut driver = Driver::exercise("first-join");
    driver
        .press(Esc)
        .type_in("h")
        .shows("Hint 1 of 2")
        .type_in("h")
        .shows("Hint 2 of 2")
        .hides("orders.join(");
    driver.type_in("h").shows("Worked solution").shows("orders.join(customers");
    assert!(driver.app.is_moving() && !driver.app.context.progress.is_solved("first-join"));
}

#[test]
fn wrong_code_gets_a_reason_and_the_rows_that_differ() {
    Driver::exercise("label-strays").control('r').shows("misses 1 row").shows("- goat, nobody");
}

#[test]
fn a_plan_cannot_be_hidden_from_the_marking() {
    for code in [
        "trips.join(zones, 'zone_id').cache()",
        "spark.createDataFrame(trips.join(zones, 'zone_id').collect())",
    ] {
        Driver::exercise("add-the-hint")
            .answer_with_code(&format!("result = {code}"))
            .shows("but the plan is not");
    }
}

#[test]
fn an_answer_may_be_in_another_language_and_each_keeps_its_draft() {
    let mut driver = Driver::exercise("first-join");
    driver
        .press(Enter)
        .type_in(" # mine")
        .press(Esc)
        .type_in("ll")
        .shows("SELECT item FROM orders");
    driver.type_in("l").shows("# mine").type_in("ll");
    driver
        .answer_with_code("select item, name from customers natural join orders")
        .shows("✓ Right");
}

#[test]
fn keys_are_routed_on_the_lanes() {
    let mut driver = Driver::exercise("route-keys");
    driver.type_in("1").shows("13 →p1").press(Backspace).hides("→p1");
    driver.type_in("122").press(Enter).shows("You sent 13 to p1");
}

#[test]
fn another_one_has_another_answer() {
    let mut driver = Driver::exercise("anti-rows");
    driver
        .type_in("2")
        .press(Enter)
        .shows("✓ Right")
        .type_in("n")
        .type_in("2")
        .press(Enter)
        .shows("✗ You answered 2");
}

#[test]
fn a_missed_exercise_comes_back_after_the_rest() {
    let mut start = context();
    start.course.lessons.truncate(1);
    let first = start.course.exercise("rows-out").unwrap();
    let mut driver = Driver::with(start, Start::Exercises(Some(first)));
    driver.type_in("99").press(Enter).press(Right).settle().press(Right);
    driver.go_on_until(|screen| screen.contains("rows after a filter"));
    driver.hides("last time").press(Esc).press(Esc).shows("✗ try again").shows("1 to try again");
}

#[test]
fn the_glossary_opens_on_a_term_of_the_step() {
    Driver::lesson(3, 2, SMALL)
        .type_in("g")
        .shows("Spill •")
        .shows("a process that runs tasks")
        .press(Esc)
        .shows("First, sort");
}

#[test]
fn reset_asks_first() {
    let mut driver = Driver::lesson(4, 8, SMALL);
    driver.type_in("12").press(Enter).press(Esc).type_in("R").shows("Are you sure?").press(Enter);
    assert!(driver.app.context.progress.is_solved("copied-rows"));
    driver.type_in("Ry").shows("has been reset");
    assert!(driver.app.context.progress.answers.is_empty());
}

#[test]
fn a_code_exercise_opens_in_its_editor() {
    let mut driver = Driver::exercise("first-join");
    driver
        .shows("Enter edit")
        .control('a')
        .type_in("result = orders")
        .shows("1 result = orders")
        .shows("PySpark");
    Driver::lesson(1, 11, SMALL).shows("Your code").press(Right).shows("Worked solution");
}

#[test]
fn keys_that_arrive_together_are_a_paste_and_alt_moves_by_words() {
    let mut driver = Driver::exercise("first-join");
    let key =
        |letter| Event::Key(if letter == '\n' { Enter } else { KeyCode::Char(letter) }.into());
    driver.control('a').app.handle_all("if 1:\n    a = 1\n    bb = 2".chars().map(key).collect());
    driver.shows("3     bb = 2");
    let word_back = Event::Key(KeyEvent::new(KeyCode::Char('b'), KeyModifiers::ALT));
    driver.send(word_back).type_in("4").shows("bb = 42");
}

#[test]
fn digits_start_a_new_answer_after_wrong_routes() {
    let mut driver = Driver::exercise("route-keys");
    let wrong = driver.type_in("000000").press(Enter).text();
    assert_ne!(driver.type_in("1").text(), wrong);
}
