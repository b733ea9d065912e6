//! The waits that a user meets: a lesson opening, a frame, a script, and joins of millions of rows.

use divan::Bencher;
use joinlab::course::progress::Progress;
use joinlab::course::{self, Course, Place, Variant};
use joinlab::limits::Budget;
use joinlab::script::{self, Environment, Language, Transcript};
use joinlab::tui::{App, Context, Headless, Start, Theme};

fn main() {
    divan::main();
}

fn run(source: &str) {
    let outcome = script::run(source, Language::Python, &Environment::default(), &mut Transcript::default());
    assert!(outcome.error.is_none(), "{:?}", outcome.error);
}

#[divan::bench(args = 1..=16, sample_count = 10)]
fn open_lesson(bencher: Bencher, number: usize) {
    let lesson = &Course::built_in().unwrap().lessons[number - 1];
    bencher.bench(|| course::prepare(&Place::all(lesson), Variant::default(), &Budget::default()).unwrap());
}

#[divan::bench(args = [(80, 24), (200, 55)])]
fn frame_in_mid_shuffle(bencher: Bencher, (width, height): (u16, u16)) {
    let context = Context::new(Course::built_in().unwrap(), Progress::default(), true);
    let fetch = Place { lesson: context.course.lessons[0].clone(), index: 4 };
    let mut screen = Headless::new(App::new(context, Theme::default(), Start::Lesson(fetch)), (width, height));
    screen.tick(2.0);
    bencher.bench_local(|| screen.frame());
}

#[divan::bench]
fn small_script() {
    run(joinlab::course::assets::examples()[0].1);
}

#[divan::bench(args = ["merge", "shuffle_hash", "broadcast"], sample_count = 5)]
fn ten_million_rows_join_one_million(hint: &str) {
    run(&format!(
        "facts = spark.range(10_000_000).selectExpr('id * 7919 % 1000003 AS k', 'id AS v')\n\
         keys = spark.range(1_000_000).selectExpr('id AS k', 'id % 100 AS g')\n\
         facts.join(keys.hint('{hint}'), 'k').groupBy('g').sum('v').collect()"
    ));
}
