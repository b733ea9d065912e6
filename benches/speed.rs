//! The waits that a user meets: a lesson opening, a frame, a script, marking a class, and a long
//! log.

use std::io::Write;

use divan::Bencher;
use joinlab::course::classroom::class::{self, Submission};
use joinlab::course::marking::Given;
use joinlab::course::progress::Progress;
use joinlab::course::{self, Assignment, Course, HandIn, Homework, LessonStep, Variant};
use joinlab::limits::Budget;
use joinlab::script::{self, Environment, Language, Transcript};
use joinlab::tui::{App, Context, Headless, Start, Theme};

fn main() {
    divan::main();
}

#[divan::bench(args = 1..=20, sample_count = 10)]
fn open_lesson(bencher: Bencher, number: usize) {
    let lesson = &Course::built_in().unwrap().lessons[number - 1];
    bencher.bench(|| {
        course::prepare(&LessonStep::all(lesson), Variant::default(), &Budget::default()).unwrap()
    });
}

#[divan::bench(args = [(80, 24), (200, 55)])]
fn frame_in_mid_shuffle(bencher: Bencher, (width, height): (u16, u16)) {
    let context = Context::new(Course::built_in().unwrap(), Progress::default(), true);
    let fetch = LessonStep { lesson: context.course.lessons[0].clone(), index: 5 };
    let mut screen =
        Headless::new(App::new(context, Theme::default(), Start::Lesson(fetch)), (width, height));
    screen.tick(2.0);
    bencher.bench_local(|| screen.frame());
}

/// Each student answers the first 20 exercises, on data of their own.
#[divan::bench(sample_count = 3)]
fn grade_300_hand_ins(bencher: Bencher) {
    let folder = tempfile::tempdir().unwrap();
    let whole = Assignment::whole_course(&Course::built_in().unwrap());
    let assignment = Assignment {
        id: Some("week".to_owned()),
        exercises: whole.exercises[..20].to_vec(),
        ..whole
    };
    let hand_in = |student: usize| {
        let homework = Homework { assignment: assignment.clone(), student: student.to_string() };
        let mut progress = Progress::default();
        for (place, _) in &assignment.exercises {
            let step =
                homework.prepare(place, Language::ALL[student % 3], &Budget::default()).unwrap();
            let given =
                Given { typed: step.question.unwrap().solution(), language: step.variant.language };
            progress.homework.insert(homework.key(place), given);
        }
        let path = folder.path().join(student.to_string());
        std::fs::write(&path, HandIn::gather(&homework, &progress).unwrap().to_json()).unwrap();
        path
    };
    let paths: Vec<_> = (0..300).map(hand_in).collect();
    bencher.bench(|| {
        let read = |path: &std::path::PathBuf| Submission {
            path: path.clone(),
            text: Ok(std::fs::read_to_string(path).unwrap()),
        };
        class::grade(&paths.iter().map(read).collect::<Vec<_>>(), &assignment, &[], None)
            .into_iter()
            .map(|graded| graded.script.unwrap().score())
            .sum::<f64>()
    });
}

/// A recorded log, with each task repeated until it fills 1 GB.
#[divan::bench(sample_count = 3)]
fn read_a_large_event_log(bencher: Bencher) {
    let log =
        zstd::decode_all(&include_bytes!("../tests/spark/logs/spark-4.3/events_1_app.zstd")[..])
            .unwrap();
    let log = String::from_utf8(log).unwrap();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let is_task = |line: &&str| line.contains("SparkListenerTask");
    let copies = (1 << 30) / log.lines().filter(is_task).map(str::len).sum::<usize>();
    for line in log.split_inclusive('\n') {
        file.write_all(line.repeat(if is_task(&line) { copies } else { 1 }).as_bytes()).unwrap();
    }
    bencher.bench(|| joinlab::eventlog::read(file.path(), &Budget::default(), &|_| {}).unwrap());
}

#[divan::bench]
fn small_script() {
    let source = course::assets::examples()[0].1;
    let outcome =
        script::run(source, Language::Python, &Environment::default(), &mut Transcript::default());
    assert!(outcome.error.is_none(), "{:?}", outcome.error);
}
