//! The challenges: what earns stars, and the way through one on the screen.

use crossterm::event::KeyCode::{Enter, Esc, Right};
use joinlab::course::marking::{Given, Stars, Verdict};
use joinlab::course::{LessonStep, StepScene, Variant};
use joinlab::limits::Budget;
use joinlab::script::Language;
use joinlab::tui::Start;

use crate::driver::{Driver, context, course};
use crate::shell::Shell;

fn place(id: &str) -> LessonStep {
    LessonStep { lesson: course().find_challenge(id).unwrap(), index: 0 }
}

fn prepared(id: &str, language: Language) -> StepScene {
    place(id).prepare(Variant { language, seed: 0 }, &Budget::default()).unwrap()
}

fn mark(step: &StepScene, code: &str) -> Verdict {
    let given = Given { typed: code.to_owned(), language: step.variant.language };
    step.question.as_ref().unwrap().key.mark(&given, &Budget::default()).unwrap()
}

#[test]
fn the_old_job_gets_no_star_and_the_solution_three_and_a_fast_wrong_job_none() {
    assert_eq!(course().challenges.len(), 12);
    for challenge in &course().challenges {
        let id = &challenge.id;
        let taught_in = challenge.exercises().find_map(|(_, question)| question.lesson.as_ref());
        assert!(course().lesson(taught_in.unwrap()).is_some(), "{id}");
        for language in Language::ALL {
            let step = prepared(id, language);
            let question = step.question.as_ref().unwrap();
            assert_eq!(mark(&step, &question.key.starter(language)).stars, Stars::NONE, "{id}");
            assert_eq!(mark(&step, &question.solution()).stars, Stars::ALL, "{id}");
        }
        let step = prepared(id, Language::Python);
        let solution = step.question.as_ref().unwrap().solution();
        let wrong = mark(&step, &format!("{solution}\nresult = result.limit(1)"));
        assert!(wrong.stars == Stars::NONE && wrong.difference.is_some(), "{id}");
    }
}

#[test]
fn half_a_fix_gets_fewer_stars_and_the_obvious_one_may_fail() {
    let step = prepared("three-in-the-morning", Language::Python);
    let starter = step.question.as_ref().unwrap().key.starter(Language::Python);
    assert_eq!(mark(&step, &starter.replace("broadcast(products)", "products")).stars, Stars(1));

    let step = prepared("number-one-hit", Language::Python);
    let join =
        |hits: &str| format!("result = streams.join({hits}, 'song_id').select('minute', 'title')");
    assert!(mark(&step, &join("broadcast(hits)")).reply.to_string().contains("The job fails"));
    let adaptive = format!("spark.conf.set('spark.sql.adaptive.enabled', True)\n{}", join("hits"));
    assert_eq!(mark(&step, &adaptive).stars, Stars::NONE);
}

#[test]
fn work_that_the_sample_hides_earns_nothing() {
    let step = prepared("late-report", Language::Python);
    let join = "result = sales.join(stores, 'store_id').select('amount', 'town')";
    for (trick, reply) in [
        ("sales = sales.limit(1000)", "A limit or a sample"),
        ("copy = spark.createDataFrame(sales.collect())\nsales = copy", "must do all the work"),
        ("sales.write.saveAsTable('t')\nsales = spark.table('t')", "must do all the work"),
    ] {
        let verdict = mark(&step, &format!("{trick}\n{join}"));
        assert!(
            verdict.stars == Stars::NONE && verdict.reply.to_string().contains(reply),
            "{verdict:?}"
        );
    }
}

#[test]
fn a_student_looks_edits_races_and_then_sees_the_solution_and_its_lesson() {
    let mut driver = Driver::with(context(), Start::Challenges(Some(place("late-report"))));
    driver.shows("The incident").shows("The clock").hides("solution");
    driver.type_in("v").shows("Where the time goes").hides("Enter tries it");
    driver.answer_with_code(
        "result = sales.join(broadcast(stores), 'store_id').select('amount', 'town')",
    );
    driver.shows("The old job").shows("Your job").hides("★").settle().shows("★★★ 3 of 3 stars");
    driver.type_in("s").shows("The author's solution").shows("broadcast(stores)");
    driver.press(Right).shows("5 · Same join, two plans").press(Esc).press(Esc);
    driver.shows("1 of 12 solved").press(Enter).press(Enter).shows("broadcast(stores), 'store_id'");
}

#[test]
fn stars_from_a_pipe_are_kept_and_listed() {
    let shell = Shell::new();
    let answer = "sql\nSELECT /*+ BROADCAST(stores) */ amount, town FROM sales JOIN stores USING (store_id)\n.\n";
    assert!(shell.pipe(answer, "challenge 1 --plain").output.contains("3 of 3 stars"));
    let listed: serde_json::Value = shell.run("list --json").json();
    assert_eq!(listed["challenges"][0]["id"], "late-report");
    assert_eq!(listed["challenges"][0]["stars"].as_u64(), Some(3));
}
