//! Snapshots of the frames that matter most, at both sizes.

use std::sync::Arc;

use crossterm::event::KeyCode::{Enter, Right};
use joinlab::course::{Lesson, LessonStep};
use joinlab::tui::{ColourDepth, Start, Theme};
use ratatui::style::Color;

use crate::driver::{Driver, ROOMY, SMALL};

fn snapshot(name: &str, start: fn() -> Start, act: fn(&mut Driver) -> &mut Driver) {
    let frame = |size| act(&mut Driver::new(start(), size, Theme::default())).text();
    insta::assert_snapshot!(name, frame(SMALL) + "\n" + &frame(ROOMY));
}

fn step<const LESSON: usize, const STEP: usize>() -> Start {
    Start::Lesson(crate::driver::place(LESSON, STEP))
}

#[test]
fn home() {
    snapshot("home", || Start::Home, Driver::settle);
}

#[test]
fn one_row_is_hashed() {
    snapshot("one_row_is_hashed", step::<2, 2>, Driver::settle);
}

#[test]
fn rows_in_flight() {
    snapshot("rows_in_flight", step::<2, 5>, |driver| driver.settle().press(Right).wait(1.6));
}

#[test]
fn cursors_in_mid_merge() {
    snapshot("cursors_in_mid_merge", step::<3, 4>, |driver| {
        driver.type_in("2").press(Enter).wait(2.0)
    });
}

#[test]
fn a_merge_in_close_up() {
    snapshot("a_merge_in_close_up", step::<3, 3>, |driver| {
        driver.press(Right).press(Right).press(Right)
    });
}

#[test]
fn a_spill() {
    snapshot("a_spill", step::<14, 3>, Driver::settle);
}

#[test]
fn two_tables_of_five_columns_keep_every_cell_in_the_smallest_window() {
    let shell = crate::shell::Shell::new();
    let orders = "order_id,customer_id,product,quantity,placed\n1001,20451,notebook,3,2024-03-05\n";
    let people =
        "customer_id,name,country,segment,joined\n20451,Amara,Nigeria,wholesale,2021-11-30\n";
    let lesson = "+++\nid = \"wide\"\ntitle = \"Wide\"\nsummary = \"Wide\"\n\
        tables = [\"orders = orders.csv\", \"people = people.csv\"]\n+++\n## Tables\n\nLook.\n\n\
        ```python\nresult = orders.join(people, \"customer_id\").select(\"name\")\n```\n\n\
        ```stage\nview = \"tables\"\n```\n";
    shell.write("orders.csv", orders).write("people.csv", people).write("wide.md", lesson);
    let lesson = Arc::new(Lesson::open(&shell.path("wide.md")).unwrap());
    let start = Start::Lesson(LessonStep { lesson, index: 0 });
    let mut driver = Driver::new(start, SMALL, Theme::default());
    for cell in [orders, people].iter().flat_map(|table| table.lines().nth(1).unwrap().split(',')) {
        driver.shows(cell);
    }
    driver.hides("…").hides("column");
}

#[test]
fn the_fan_out() {
    snapshot("the_fan_out", step::<4, 4>, |driver| driver.type_in("3").press(Enter).wait(1.5));
}

#[test]
fn two_plans() {
    snapshot("two_plans", step::<5, 2>, Driver::settle);
}

#[test]
fn the_chart() {
    snapshot("the_chart", step::<5, 9>, Driver::settle);
}

#[test]
fn a_small_window_says_so_and_recovers() {
    let mut driver = Driver::lesson(2, 4, SMALL);
    let whole = driver.settle().text();
    for size in [(0, 0), (1, 1), (200, 3), (40, 12)] {
        driver.size = size;
        driver.frame();
    }
    driver.shows("too small").size = SMALL;
    assert_eq!(driver.text(), whole);
}

#[test]
fn ascii_and_no_colour_hold_throughout_the_course() {
    let mut driver = Driver::new(
        step::<1, 1>(),
        SMALL,
        Theme { ascii: true, depth: ColourDepth::None, ..Theme::default() },
    );
    let mut presses = 0..20_000;
    while !driver.text().contains("The course") {
        presses.next().expect("the lesson never ends");
        for cell in driver.wait(0.7).frame().content {
            assert!(cell.symbol().is_ascii() && cell.symbol() != "\u{1a}", "{}", driver.text());
            assert_eq!((cell.fg, cell.bg), (Color::Reset, Color::Reset));
        }
        driver.settle().press(Right);
    }
}

#[test]
fn random_keys_and_window_sizes_never_panic() {
    use crossterm::event::KeyCode::*;
    use rand::{RngExt, SeedableRng};
    let arrows =
        [Right, Right, Right, Left, Up, Down, Enter, Esc, Tab, BackTab, Home, End, Backspace];
    let keys: Vec<_> =
        arrows.into_iter().chain("vvicwtehnprxa?12[]{}+-(".chars().map(Char)).collect();
    for seed in 0..16 {
        let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut driver = Driver::lesson(seed as usize + 1, 2, SMALL);
        for _ in 0..60 {
            driver.size = (random.random_range(76..130), random.random_range(22..45));
            driver
                .press(keys[random.random_range(0..keys.len())])
                .wait(random.random_range(0.0..2.0));
        }
    }
}

#[test]
fn a_code_exercise() {
    snapshot("a_code_exercise", step::<7, 9>, |driver| driver.control('r'));
}

#[test]
fn a_straggler_in_a_real_run() {
    let start = || crate::replay::replay("spark-4.3", Some(7));
    snapshot("a_straggler_in_a_real_run", start, |driver| {
        (0..4).fold(driver, |driver, _| driver.settle().press(Right)).wait(2.0)
    });
}
