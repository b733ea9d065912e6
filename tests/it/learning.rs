//! What surrounds the lessons: driving a join, the recap, the list of steps, the interview and the
//! cheat sheet. And that the course still opens what students stored against its first release.

use crossterm::event::KeyCode::{Down, Enter, Right};
use joinlab::course::interview::Interview;
use joinlab::course::marking::Given;
use joinlab::course::progress::{Progress, ProgressChange};
use joinlab::course::{Assignment, Homework, LessonStep, Variant};
use joinlab::limits::Budget;
use joinlab::script::Language;
use joinlab::tui::Start;
use joinlab::versioned;
use md5::{Digest, Md5};

use crate::driver::{Driver, SMALL, context, course, place};
use crate::shell::Shell;

/// Each released step. An exercise also has its id, and for the student `s1042` the number of its
/// tables, a digest of them, and its answer.
const RELEASED: &str = include_str!("stored/course-1.tsv");

#[test]
fn every_released_step_still_opens_from_a_bookmark_and_from_a_talk() {
    let course = course();
    let names: Vec<_> = RELEASED.lines().map(|line| line.split('\t').next().unwrap()).collect();
    for name in &names {
        let (lesson, step) = name.split_once('/').unwrap();
        let mut progress = Progress::default();
        progress.apply(&ProgressChange::Reached {
            lesson: lesson.into(),
            step: step.into(),
            is_last: false,
        });
        let is_first = ["a-puzzle", "an-airline-s-joins"].contains(&step);
        assert_eq!(progress.step_in(course.lesson(lesson).unwrap()) == Some(0), is_first, "{name}");
    }
    let shell = Shell::new();
    shell.write("talk.toml", format!("title = \"All\"\nsteps = {names:?}"));
    assert_eq!(shell.run("lint talk.toml").output, "no faults\n");
}

#[test]
fn every_released_exercise_keeps_its_data_and_its_answer() {
    let assignment = Assignment { id: Some("all".into()), ..Assignment::whole_course(&course()) };
    let homework = Homework { assignment, student: "s1042".into() };
    for line in RELEASED.lines() {
        let [_, id, tables, digest, answer] = line.split('\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        let place = course().exercise(id).unwrap();
        let step = homework.prepare(&place, Language::Python, &Budget::default()).unwrap();
        let mut cells = String::new();
        for (_, table) in &step.scene.tables[..tables.parse().unwrap()] {
            for (value, field) in table.rows.iter().flat_map(|row| row.iter().zip(&table.fields)) {
                cells += &format!("{},", value.text(&field.ty));
            }
        }
        let found: String =
            Md5::digest(cells)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(found, digest, "{id}");
        if !step.is_code_exercise() {
            let given = Given { typed: answer.into(), language: Language::Python };
            assert!(
                step.question.unwrap().key.mark(&given, &Budget::default()).unwrap().right,
                "{id}"
            );
        }
    }
}

#[test]
fn stored_stars_are_read() {
    let progress: Progress =
        versioned::from_json(include_str!("stored/progress-2.json")).ok().unwrap();
    assert_eq!(progress.stars_for(&course().challenges[0]).0, 2);
}

#[test]
fn a_wrong_move_is_explained_and_the_merge_goes_on_from_the_same_place() {
    let mut driver = Driver::exercise("drive-the-merge");
    driver
        .shows("14 ? 14")
        .hides("14 = 14")
        .type_in("1")
        .shows("you chose to move the cursor of plays");
    driver.type_in("22").shows("16 ? 14").type_in("3223").shows("You made every move");
    assert!(driver.app.context.progress.is_solved("drive-the-merge"));
}

#[test]
fn a_lesson_whose_exercises_were_all_skipped_is_not_finished() {
    let last = place(1, 12);
    let mut driver = Driver::with(context(), Start::Lesson(last.clone()));
    driver.press(Right).shows("Remember").shows("0 of 4").shows("Next lesson: 2 · The shuffle");
    assert!(!driver.app.context.progress.is_finished(&last.lesson));
    driver.press(Down).press(Enter).type_in("2").press(Enter).press(Right);
    driver.shows("1 of 4").shows("✓ finished");
}

#[test]
fn the_first_lesson_starts_with_only_the_lanes() {
    Driver::lesson(1, 1, SMALL)
        .shows("exec 3")
        .hides("Physical plan")
        .hides("Code")
        .hides("language");
    Driver::lesson(1, 2, SMALL).shows("i inspect").hides("v view");
    Driver::lesson(1, 12, SMALL).shows("Physical plan").shows("v view");
}

#[test]
fn a_question_that_is_opened_again_does_not_show_its_answer() {
    let mut driver = Driver::lesson(4, 8, SMALL);
    driver.type_in("12").press(Enter).shows("Right: 12").type_in("j").shows("Jump to a step");
    driver.press(Enter).shows("You have solved this before").hides("Right: 12").hides("\"12\"");
}

#[test]
fn after_a_right_answer_the_fix_plays_and_not_the_failure() {
    let mut driver = Driver::exercise("fix-the-broadcast");
    driver.shows("the driver cannot collect").type_in("3").press(Enter).settle();
    driver.shows("SortMergeJoin").hides("the driver cannot collect");
}

#[test]
fn more_salt_shrinks_the_straggler_beside_the_first_run() {
    let mut driver = Driver::exercise("turn-up-the-salt");
    driver.shows("At first").shows("With your settings").shows("✗ the largest task");
    driver.type_in("]]]]").shows("✓ the largest task").type_in("]]").shows("✗ over the network");
}

#[test]
fn an_interview_has_ten_topics_and_starts_with_the_one_that_was_missed() {
    let mut context = context();
    let missed = ProgressChange::Answered {
        question: "anti-rows".into(),
        given: Given::default(),
        seed: 0,
        right: false,
    };
    context.progress.apply(&missed);
    for chance in 0..20 {
        let places = Interview::draw(&context.course, &context.progress, chance).places;
        let lessons: std::collections::HashSet<_> =
            places.iter().map(|place| &place.lesson.id).collect();
        assert_eq!((places[0].question_id(), lessons.len()), ("anti-rows", 10));
    }
    let mut driver = Driver::with(context, Start::Interview);
    driver
        .shows("question 1 of 10")
        .hides("hint")
        .type_in("99")
        .press(Enter)
        .shows("You answered 99");
    driver.go_on_until(|screen| screen.contains("Your score"));
    driver.shows("0 of 10").shows("✗ An anti join").shows("8 · Semi and anti");
}

#[test]
fn the_cheat_sheet_fits_the_smallest_window_and_exports_as_a_table() {
    let sheet = LessonStep { lesson: course().cheat_sheet().unwrap(), index: 0 };
    let mut driver = Driver::with(context(), Start::Lesson(sheet));
    driver.shows("Cartesian").shows("neither.").hides("more");
    assert!(driver.app.context.progress.last_lesson.is_none());
    let shell = Shell::new();
    shell.run("export cheat-sheet --out sheet.md");
    assert!(shell.read("sheet.md").contains("|---|---|---|---|\n| **Broadcast hash** |"));
}

#[test]
fn every_step_of_the_talk_has_a_caption() {
    for place in course().find_talk("talk").unwrap().steps {
        let step = place.prepare(Variant::default(), &Budget::default()).unwrap();
        assert!(!step.caption.is_empty(), "{}", step.title());
    }
}
