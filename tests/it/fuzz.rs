//! Real inputs, damaged at random, give an answer or an error. `JOINLAB_FUZZ=0..50000` tries other
//! seeds.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use crossterm::event::KeyCode::{Down, End, Enter, Esc, Right};
use joinlab::course::classroom::grading;
use joinlab::course::{Assignment, HandIn, Lesson, LessonStep};
use joinlab::data::files::import;
use joinlab::limits::Budget;
use joinlab::script::{self, Environment, Transcript};
use joinlab::timeline::Timeline;
use joinlab::tui::Start;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::driver::{Driver, context, course};
use crate::shell::Shell;
use crate::{cases, replay};

const NUMBERS: [&str; 12] = [
    "0",
    "-1",
    "1",
    "3",
    "39",
    "1e308",
    "0.5",
    "2147483647",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
];
pub const AWKWARD: [&str; 14] = [
    "\x1b[2J",
    "\u{9b}",
    "\0",
    "\r",
    "\t",
    "é",
    "漢字",
    "👩‍👩‍👧",
    "\u{301}",
    "\u{202e}",
    "\"\"",
    "null",
    "[]",
    "{{",
];

/// The seeds that `JOINLAB_FUZZ` names, or else the first few.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let asked = std::env::var("JOINLAB_FUZZ").ok();
    let ends = asked.as_ref().and_then(|range| range.split_once(".."));
    ends.map_or(0..usual, |(first, end)| first.parse().unwrap()..end.parse().unwrap())
}

/// Tries every seed, so that one run reports all its findings.
pub fn each_seed(usual: u64, attempt: impl Fn(&mut Random)) {
    let seeds = seeds(usual);
    let fails = |seed: &u64| {
        eprintln!("seed {seed}");
        catch_unwind(AssertUnwindSafe(|| attempt(&mut Random::seed_from_u64(*seed)))).is_err()
    };
    assert_eq!(seeds.filter(fails).collect::<Vec<_>>(), [0; 0], "these seeds fail");
}

fn words(text: &str) -> Vec<&str> {
    let is_inside = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let end = if is_inside(first) {
            rest.find(|letter| !is_inside(letter)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        words.push(&rest[..end]);
        rest = &rest[end..];
    }
    words
}

/// Most changes keep the syntax whole, so that they reach what is behind the parser.
fn damaged(text: &str, other: &str, random: &mut Random) -> String {
    let mut parts = words(text);
    let other = words(other);
    for _ in 0..random.random_range(1..4) {
        if parts.is_empty() || other.is_empty() {
            break;
        }
        let at = random.random_range(0..parts.len());
        let next = |is_it: fn(char) -> bool| {
            (at..parts.len()).find(|at| parts[*at].starts_with(is_it)).unwrap_or(at)
        };
        let number = next(|first| first.is_ascii_digit());
        let name = next(char::is_alphabetic);
        let borrowed = &other[random.random_range(0..other.len())..];
        match random.random_range(0..10) {
            0..3 => parts[number] = NUMBERS.choose(random).unwrap(),
            3..6 => {
                parts[name] = borrowed
                    .iter()
                    .find(|word| word.starts_with(char::is_alphabetic))
                    .unwrap_or(&"a");
            }
            6 => parts[name] = AWKWARD.choose(random).unwrap(),
            7 => parts.insert(at, AWKWARD.choose(random).unwrap()),
            8 => {
                drop(
                    parts.splice(at..at, borrowed.iter().copied().take(random.random_range(1..12))),
                );
            }
            _ => {
                parts
                    .iter_mut()
                    .skip(at)
                    .take(random.random_range(1..12))
                    .for_each(|word| *word = "");
            }
        }
    }
    parts.concat()
}

#[test]
fn scripts() {
    let mut corpus = cases::all();
    corpus.sort_by(|a, b| (&a.name, &a.source).cmp(&(&b.name, &b.source)));
    each_seed(600, |random| {
        let [case, other] = [(); 2].map(|()| corpus.choose(random).unwrap());
        let source = damaged(&case.source, &other.source, random);
        eprintln!("{source}");
        script::highlight(&source, case.language());
        let environment =
            Environment { budget: Budget::default().for_an_answer(), ..Environment::default() };
        let outcome =
            script::run(&source, case.language(), &environment, &mut Transcript::default());
        assert!(outcome.error.is_none_or(|error| !error.render(&case.name, &source).is_empty()));
        outcome.actions.into_iter().for_each(|action| drop(Timeline::new(action.trace, None)));
    });
}

#[test]
fn lessons() {
    let shell = Shell::new();
    shell.run("new mine.md").says(&[]);
    let text = shell.read("mine.md");
    let other = include_str!("../../lessons/14-skew-and-spill.md");
    each_seed(40, |random| {
        shell.write("mine.md", damaged(&text, other, random));
        match Lesson::open(&shell.path("mine.md")) {
            Err(error) => assert!(error.render("", "").contains("mine.md")),
            Ok(lesson) => {
                let mut driver = Driver::with(
                    context(),
                    Start::Lesson(LessonStep { lesson: lesson.into(), index: 0 }),
                );
                (0..24).for_each(|_| drop(driver.press(Right).wait(1.0).text()));
            }
        }
    });
}

#[test]
fn hand_ins() {
    let shell = Shell::new();
    let text = include_str!("stored/hand-in-1.json");
    shell.write(
        "week.toml",
        "id = 'week-1'\n[exercises]\nrows-out = 2\nfirst-join = 3\nroute-keys = 1\n",
    );
    let assignment = Assignment::open(&shell.path("week.toml"), &course()).unwrap();
    each_seed(60, |random| {
        let marked = HandIn::parse(&damaged(text, text, random))
            .and_then(|hand_in| grading::grade_one(hand_in, &assignment));
        assert!(marked.ok().is_none_or(|script| script.score() <= assignment.points()));
    });
}

#[test]
fn event_logs() {
    let shell = Shell::new();
    let log = replay::plain_log();
    let starts = |line: &&str| line.contains("SparkListenerSQLExecutionStart");
    let lines: Vec<_> = log.lines().collect();
    let queries: Vec<_> = lines.chunk_by(|_, next| !starts(next)).collect();
    each_seed(40, |random| {
        let query = queries[1..].choose(random).unwrap();
        let mut text = format!("{}\n", lines[0]);
        for line in *query {
            text += &if random.random_ratio(1, 3) {
                damaged(line, line, random)
            } else {
                (*line).to_owned()
            };
            text += "\n";
        }
        let path = shell.write("log", text).path("log");
        let mut driver = Driver::with(context(), Start::Replay { path, query: None });
        for key in [Enter, Right, Right, Right, Right, Right, Right, End, Esc, Down] {
            driver.press(key).wait(0.7).text();
        }
    });
}

#[test]
fn tables() {
    let parquet = include_bytes!("../spark/data/orders.parquet").to_vec();
    let sheet = "Sales\n\nid;name;price;day\n007;\"Li; Wei\";1.234,5;31.01.2024\n2;Zoë;;1.2.2024\n";
    let json =
        "[{\"id\": 1, \"tags\": [\"a\"], \"price\": 1.5},\n{\"id\": null, \"name\": \"Zoë\"}]";
    each_seed(300, |random| {
        let mut flipped = parquet.clone();
        (0..random.random_range(1..4))
            .for_each(|_| flipped[random.random_range(0..parquet.len())] = random.random());
        let texts = [sheet, json].map(|text| Bytes::from(damaged(text, text, random)));
        for (name, bytes) in ["t.csv", "t.json", "t.parquet"]
            .into_iter()
            .zip(texts.into_iter().chain([flipped.into()]))
        {
            let table = import::from_files(
                name,
                vec![joinlab::data::files::File::of_bytes(name.to_owned(), bytes)],
                &Budget::default(),
                &|_| {},
            );
            let widths = table.and_then(|table| Ok((table.fields.len(), table.head(100)?)));
            assert!(
                widths.ok().is_none_or(|(width, rows)| rows.iter().all(|row| row.len() == width))
            );
        }
    });
}

#[test]
fn a_parquet_page_that_its_reader_panics_on_is_an_error() {
    let shell = Shell::new();
    let mut parquet = include_bytes!("../spark/data/orders.parquet").to_vec();
    parquet[382] = 2;
    let ended = shell
        .write("t.parquet", parquet)
        .write("a.sql", "SELECT * FROM t")
        .run("run a.sql --table t=t.parquet");
    assert!(!ended.fails_saying(&["t.parquet", "damaged"]).errors.contains("panicked"));
}
