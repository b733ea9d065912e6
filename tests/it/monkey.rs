//! Random keys, clicks, pastes and resizes on every screen. No frame may panic, or hold a control
//! character.

use std::sync::Arc;

use crossterm::event::KeyCode::{self, *};
use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use joinlab::course::{Assignment, Homework, LessonStep, assets};
use joinlab::script::{Environment, Language};
use joinlab::tui::{Context, Opening, PresentOptions, Start};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;

use crate::driver::{Driver, context};
use crate::fuzz::{AWKWARD, each_seed};
use crate::replay::replay;

const KEYS: [KeyCode; 20] = [
    Right,
    Right,
    Right,
    Right,
    Left,
    Up,
    Down,
    Down,
    Enter,
    Enter,
    Esc,
    Tab,
    BackTab,
    Home,
    End,
    PageUp,
    PageDown,
    Backspace,
    F(1),
    F(5),
];
const LETTERS: &[u8] = b"abceghijlnoprtvvwxyzR0123459[]{}<>+-.? ";
const SIZES: [(u16, u16); 10] = [
    (1, 1),
    (2, 60),
    (79, 24),
    (80, 24),
    (80, 24),
    (81, 25),
    (80, 70),
    (120, 36),
    (200, 55),
    (400, 24),
];

fn play(start: impl Fn(&mut Context, &mut Random) -> Start) {
    each_seed(3, |random| {
        let mut context = context();
        let start = start(&mut context, random);
        let mut driver = Driver::with(context, start);
        for _ in 0..120 {
            let (width, height) = driver.size;
            match random.random_range(0..20) {
                0 => driver.size = *SIZES.choose(random).unwrap(),
                1 => driver.size = (random.random_range(70..140), random.random_range(20..45)),
                2 => _ = driver.send(Event::Paste(AWKWARD.sample(random, 3).copied().collect())),
                3 => {
                    _ = driver
                        .control(*['a', 'o', 'r', 't', 'x', 'v', 'y', 'z'].choose(random).unwrap());
                }
                4..7 => {
                    let column = random.random_range(0..=width);
                    let row = random.random_range(0..=height);
                    let kind = MouseEventKind::Down(MouseButton::Left);
                    driver.send(Event::Mouse(MouseEvent {
                        kind,
                        column,
                        row,
                        modifiers: KeyModifiers::NONE,
                    }));
                }
                7..13 => _ = driver.press(Char((*LETTERS.choose(random).unwrap()).into())),
                _ => _ = driver.press(*KEYS.choose(random).unwrap()),
            }
            let frame = driver.wait(random.random_range(0.0..2.0)).frame();
            assert!(
                frame.content.iter().all(|cell| !cell.symbol().contains(char::is_control)),
                "{}",
                driver.text()
            );
        }
    });
}

fn any_step(context: &Context, random: &mut Random) -> LessonStep {
    LessonStep::all(context.course.lessons.choose(random).unwrap()).choose(random).unwrap().clone()
}

#[test]
fn at_home() {
    play(|_, _| Start::Home);
}

#[test]
fn in_a_lesson() {
    play(|context, random| Start::Lesson(any_step(context, random)));
}

#[test]
fn in_exercises_and_homework() {
    play(|context, random| {
        let assignment =
            Assignment { id: Some("all".to_owned()), ..Assignment::whole_course(&context.course) };
        context.homework = random
            .random_bool(0.3)
            .then(|| Arc::new(Homework { assignment, student: "a".to_owned() }));
        Start::Exercises(context.exercises().choose(random).cloned())
    });
}

#[test]
fn in_the_playground() {
    let commands = "a = spark.createDataFrame([('\\x1b[2J', 1), ('\\x9b漢\\n', 2)], ['k', '\\x07'])\na.join(a, 'k').show()";
    play(|_, random| {
        let (name, source) = assets::examples().choose(random).copied().unwrap();
        let example = (source.to_owned(), Language::of_path(name.as_ref()).unwrap());
        let text =
            if random.random_bool(0.3) { (commands.to_owned(), Language::Python) } else { example };
        let mut environment = Environment::default();
        if random.random_bool(0.5) {
            let sizes = ["1", "40m", "3g", "1p", "7rows"].map(|size| size.parse().unwrap());
            let sized = ["a", "orders", "customers"]
                .map(|table| (table.to_owned(), *sizes.choose(random).unwrap()));
            environment.settings.what_if.declared.sizes.extend(sized);
        }
        Start::Playground(Box::new(Opening { text: Some(text), environment, ..Opening::default() }))
    });
}

#[test]
fn while_presenting() {
    play(|context, random| {
        let talk =
            context.course.find_talk(["talk", "5", "14", "15"].choose(random).unwrap()).unwrap();
        Start::Present {
            step: random.random_range(0..talk.steps.len()),
            talk,
            options: PresentOptions::default(),
        }
    });
}

#[test]
fn in_a_replay() {
    play(|_, random| {
        replay("spark-4.3", random.random_bool(0.8).then(|| random.random_range(3..13)))
    });
}
