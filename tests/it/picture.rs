//! What must be true of every picture: nothing covers anything, and it shows what the engine did.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use joinlab::course::{StepView, Variant, prepare};
use joinlab::limits::Budget;
use joinlab::plan::logical::Side;
use joinlab::plan::physical::Strategy as Join;
use joinlab::script::Language;
use joinlab::timeline::{BeatKind, CardState, Frame, JoinPlay, Timeline};
use joinlab::trace::{Amount, Coverage, RowId, Test};
use joinlab::tui::stage::{self, CloseUp, Item, Options, Picture, Role};
use proptest::prelude::*;
use ratatui::layout::Rect;

use crate::driver::{Driver, ROOMY, SMALL};
use crate::queries::{KeyKind, Query, experiment, queries, seeded};

/// What the picture gets of a window of 80×24, 120×36 and 200×55.
const AREAS: [Rect; 3] =
    [Rect::new(0, 1, 54, 16), Rect::new(0, 2, 88, 27), Rect::new(0, 2, 154, 45)];
const LARGEST: Rect = AREAS[2];

/// Frames from all through every beat, with the stills that beats end on.
fn frames(timeline: &Timeline) -> impl Iterator<Item = Frame<'_>> {
    const FOR_EACH_BEAT: u8 = 9;
    timeline.beats.iter().enumerate().flat_map(move |(index, beat)| {
        let seconds = move |tick| beat.seconds * (f32::from(tick) / f32::from(FOR_EACH_BEAT));
        (0..=FOR_EACH_BEAT).map(move |tick| timeline.frame(index, seconds(tick)))
    })
}

fn close_ups(timeline: &Timeline) -> impl Iterator<Item = CloseUp> {
    timeline.joins.iter().enumerate().flat_map(|(join, play)| {
        play.tasks.iter().enumerate().flat_map(move |(task, play)| {
            (0..=play.looks.len()).map(move |looks| CloseUp { join, task, looks })
        })
    })
}

fn words(item: &Item) -> String {
    item.text.iter().map(|(words, _)| words.as_str()).collect()
}

#[track_caller]
fn assert_nothing_is_covered(picture: &Picture, area: Rect) {
    for (index, item) in picture.items.iter().enumerate() {
        assert_eq!(area.intersection(item.area), item.area, "`{}` is outside", words(item));
        if let Some(other) = picture.items[..index].iter().find(|it| it.area.intersects(item.area))
        {
            panic!("`{}` covers `{}` in {area}", words(item), words(other));
        }
    }
}

#[track_caller]
pub fn assert_stills_are_clear(timeline: &Timeline) {
    for (area, beat) in AREAS.into_iter().cycle().zip(0..timeline.beats.len()) {
        assert_nothing_is_covered(
            &stage::rows(timeline.still(beat), area, Options::default()),
            area,
        );
    }
}

#[track_caller]
fn assert_every_frame_is_clear(timeline: &Timeline) {
    for area in AREAS {
        for frame in frames(timeline) {
            assert_nothing_is_covered(&stage::rows(frame, area, Options::default()), area);
        }
        for close_up in close_ups(timeline) {
            assert_nothing_is_covered(
                &stage::close_up(timeline, close_up, area, stage::Disclosure::Everything),
                area,
            );
        }
    }
}

/// The left and the right row that a close-up's cursors point at. One at `end` points at none.
fn rows_under_cursors(picture: &Picture, join: &JoinPlay) -> [Option<RowId>; 2] {
    [("▶", join.inputs[0]), ("◀", join.inputs[1])].map(|(mark, input)| {
        let cursor = picture.items.iter().find(|item| words(item).trim() == mark);
        let line = cursor.expect("both cursors are always in view").area.y;
        picture.items.iter().find_map(|item| match item.role {
            Role::Card { row, place, .. } if place == input && item.area.y == line => Some(row),
            _ => None,
        })
    })
}

/// Checks each merge against the true order of its keys, which the timeline never sees.
fn assert_cursors_follow_the_engine(query: &Query, timeline: &Timeline) {
    let ranks = |name: &str| if name == "a" { &query.left } else { &query.right };
    let mut rank_of = HashMap::new();
    for scan in timeline.trace.scans() {
        let column = scan.columns.iter().position(|name| name == "a" || name == "b");
        // The right side of a semi or an anti join has lost the column that names its rows.
        let Some(column) = column else { continue };
        for (_, row) in scan.rows() {
            let position: usize = row.cells[column].parse().unwrap();
            rank_of.insert(row.id, ranks(&scan.columns[column])[position]);
        }
    }
    for close_up in close_ups(timeline).filter(|close_up| close_up.looks > 0) {
        let (join, task) = close_up.play(timeline);
        if join.strategy != Join::SortMerge {
            continue;
        }
        let event = &task.looks[close_up.looks - 1].event;
        let recorded = timeline.trace.last_join().and_then(|operator| operator.as_join()).unwrap();
        assert!(recorded.events.contains(event));
        let picture = stage::close_up(timeline, close_up, LARGEST, stage::Disclosure::Everything);
        let [left, right] = rows_under_cursors(&picture, join);
        let [streamed, held] =
            if join.build == Side::Right { [left, right] } else { [right, left] };
        assert_eq!(streamed, event.streamed);
        assert!(held == event.held || event.test == Test::StreamedRanOut);

        let rank = |row: Option<RowId>| rank_of.get(&row?).copied();
        if let (Some(streamed), Some(held)) = (rank(event.streamed), rank(event.held)) {
            let found = match event.test {
                Test::Equal => streamed.is_some() && streamed == held,
                Test::StreamedIsSmaller => streamed.is_some() && streamed < held,
                Test::HeldIsSmaller => held.is_some() && held < streamed,
                Test::StreamedKeyIsNull => streamed.is_none(),
                Test::HeldKeyIsNull => held.is_none(),
                Test::Lookup | Test::Pair | Test::HeldRanOut | Test::StreamedRanOut => false,
            };
            assert!(found, "{:?} for the ranks {streamed:?} and {held:?}", event.test);
        }
        if let Some(before) = close_up.looks.checked_sub(2).map(|at| &task.looks[at].event) {
            let place = |side: Side, row: Option<RowId>| {
                let rows = &task.rows[side as usize];
                rows.iter().position(|other| Some(*other) == row).unwrap_or(rows.len())
            };
            let moves = |side, from, to| place(side, from).cmp(&place(side, to));
            assert_ne!(
                moves(join.build.other(), before.streamed, event.streamed),
                Ordering::Greater
            );
            assert_ne!(moves(join.build, before.held, event.held), Ordering::Greater);
        }
    }
}

/// The cards that are drawn as having arrived in the places that the beat fills.
fn cards_landed(frame: Frame, picture: &Picture) -> u64 {
    let has_landed = |item: &&Item| match item.role {
        Role::Card { place, state, .. } => {
            frame.beat.targets.contains(&place) && state != CardState::Travelling
        }
        Role::Label | Role::Parcel | Role::Bar(_) | Role::Box(_) => false,
    };
    picture.items.iter().filter(has_landed).count() as u64
}

fn assert_counters_equal_the_picture(timeline: &Timeline) {
    for frame in frames(timeline).filter(|frame| frame.index() > 0) {
        let picture = stage::rows(frame, LARGEST, Options::default());
        let before = timeline.still(frame.index() - 1).traffic();
        let now = frame.traffic();
        let rows = |amount: Amount| amount.rows.0;
        let counted = match frame.beat.kind {
            BeatKind::Write => rows(now.written - before.written),
            BeatKind::Fetch => rows(now.network - before.network) + rows(now.local - before.local),
            BeatKind::Broadcast => rows(now.network - before.network),
            BeatKind::Join | BeatKind::Sort => {
                let counts = frame.beat.active.iter().filter_map(|node| frame.rows_out(*node));
                counts.map(|count| count.so_far.0).sum()
            }
            _ => continue,
        };
        if !picture.items.iter().any(|item| matches!(item.role, Role::Bar(_))) {
            assert_eq!(cards_landed(frame, &picture), counted, "in `{}`", frame.beat.name);
        }
        let counters = words(picture.items.iter().max_by_key(|item| item.area.y).unwrap());
        let network = format!("crossed the network: {} row", rows(now.network));
        assert!(counters.replace(" earlier", "").starts_with(&network), "{counters}");
    }
}

/// Two tables of thousands of rows. Every `every`th key of the left one has partners on the right.
fn large_join(keys: KeyKind, how: &str, hint: &str, every: u64) -> Timeline {
    let key = match keys {
        KeyKind::Number => "'n as k'",
        KeyKind::Text => "'concat(\"key \", n) as k'",
        KeyKind::Composite => "'n as k', 'n % 3 as j'",
    };
    let on = if let KeyKind::Composite = keys { "['k', 'j']" } else { "'k'" };
    let source = format!(
        "spark.conf.set('spark.sql.adaptive.enabled', 'false')
a = spark.range(3000).selectExpr('nullif(id % 500, 7) as n').selectExpr({key}, 'n as a')
b = spark.range(600).selectExpr('id % 300 * {every} as n').selectExpr({key}, 'n as b')
result = a.join(b.hint('{hint}'), {on}, '{how}')"
    );
    Timeline::new(experiment(&source, 4).run().trace().unwrap(), None)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn no_card_covers_a_label_or_another_card(query in queries()) {
        for strategy in query.strategies() {
            assert_every_frame_is_clear(&query.timeline(strategy));
        }
    }

    #[test]
    fn counters_equal_the_picture(query in queries()) {
        for strategy in query.strategies() {
            assert_counters_equal_the_picture(&query.timeline(strategy));
        }
    }

    #[test]
    fn each_sampled_row_keeps_its_partners(
        keys in prop::sample::select(&[KeyKind::Number, KeyKind::Text, KeyKind::Composite][..]),
        how in prop::sample::select(&["inner", "left", "anti"][..]),
        hint in prop::sample::select(&["merge", "shuffle_hash", "broadcast"][..]),
        every in 1u64..6,
    ) {
        let timeline = large_join(keys, how, hint, every);
        prop_assert_eq!(timeline.trace.coverage, Coverage::Sample);
        let operator = timeline.trace.last_join().unwrap();
        let matched: HashSet<_> = operator.as_join().unwrap().pairs().map(|[row, _]| row).collect();
        let left = &operator.inputs[0];
        prop_assert!(left.rows().count() > 0);
        for (_, row) in left.rows() {
            let number = row.key_text().split([' ', ',']).find_map(|part| part.parse::<u64>().ok());
            let has_partner = number.is_some_and(|key| key % every == 0 && key / every < 300);
            prop_assert_eq!(matched.contains(&row.id), has_partner, "{:?}", row);
        }
        assert_every_frame_is_clear(&timeline);
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn cursors_follow_the_recorded_events(query in queries()) {
        assert_cursors_follow_the_engine(&query, &query.timeline(Join::SortMerge));
    }
}

fn timeline_of(source: &str) -> Timeline {
    Timeline::new(experiment(source, 4).run().trace().unwrap(), None)
}

#[test]
fn a_merge_on_two_columns_compares_values_and_not_their_text() {
    let timeline = timeline_of(
        "spark.conf.set('spark.sql.shuffle.partitions', 1)
a = spark.createDataFrame([(9, 1), (10, 1), (11, 1), (12, 1)], 'x int, y int')
b = spark.createDataFrame([(10, 1), (11, 1), (12, 1)], 'x int, y int')
result = a.join(b.hint('merge'), ['x', 'y'])",
    );
    let join = &timeline.joins[0];
    let looks = join.tasks[0].looks.iter().filter(|look| look.event.test.is_comparison());
    let comparisons: Vec<_> = looks.map(|look| join.comparison(&look.event)).collect();
    let expected = ["9,1 < 10,1", "10,1 = 10,1", "11,1 > 10,1", "11,1 = 11,1", "12,1 > 11,1"];
    assert_eq!(comparisons, [&expected[..], &["12,1 = 12,1"]].concat());
}

#[test]
fn a_table_in_one_partition_is_said_to_be_on_one_executor() {
    let timeline = timeline_of("a = spark.range(0, 6, 1, 1)\nresult = a.filter('id > 2')");
    assert!(timeline.beats[0].caption.contains("6 rows, on executor 0 alone"));
}

#[test]
fn megabytes_are_a_sliver_beside_gigabytes() {
    for size in [SMALL, ROOMY] {
        Driver::lesson(5, 7, size).settle().shows("▏ ≈ 76 MB").shows("▇▇▇▇");
    }
}

#[test]
fn the_course_is_drawn_clearly_and_its_counted_rows_are_cards_in_the_smallest_window() {
    let mut course = crate::driver::course();
    let mut seen = HashSet::new();
    for lesson in course.lessons.clone() {
        let talk = course.find_talk(&lesson.id).unwrap();
        let variant = Variant { language: Language::Python, seed: 0 };
        for step in prepare(&talk.steps, variant, &Budget::default()).unwrap() {
            let timeline = step.scene.timeline();
            if seen.insert(step.scene.experiment.source.clone()) {
                assert_every_frame_is_clear(timeline);
            }
            let is_drawn = step.view == StepView::Lanes && timeline.has_every_card;
            for beat in
                (step.beats.start.min(step.beats.end - 1)..step.beats.end).filter(|_| is_drawn)
            {
                let picture = stage::rows(timeline.still(beat), AREAS[0], Options::default());
                let has_bars = picture.items.iter().any(|item| matches!(item.role, Role::Bar(_)));
                assert!(!has_bars, "{}: {}", lesson.id, step.title());
            }
        }
    }
}
