//! A class's marks as a table, as CSV, or as Gradescope's `results.json`.

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::roster::Roster;
use crate::course::classroom::grading::{self, Graded, Mark, Marked, MarkedExercise};
use crate::course::{Assignment, LessonStep, student_key};
use crate::data::time;
use crate::error::{Error, Result};
use crate::words::{harmless, one_line};

const LEGEND: &str = "exercises in order (+ right, x wrong, . unanswered)";
const BY_HAND: &str = "mark by hand";
const LONGEST_NAME: usize = 80;
const MOST_MISSED: usize = 10;

/// All that a report is made from.
pub(super) struct Gradebook<'a> {
    pub class: &'a [Graded],
    pub assignment: &'a Assignment,
    pub roster: Option<&'a Roster>,
    /// In microseconds.
    pub due: Option<i64>,
}

/// Whether a text is marks that were written here, in any of the formats.
pub(super) fn is_report(text: &str) -> bool {
    text.lines().next().is_some_and(|header| header.contains("student,score,max_score,"))
        || text.lines().nth(2).is_some_and(|header| header.ends_with(LEGEND))
        || text.starts_with('{') && text.contains(r#""test_output_format": "text""#)
}

fn points(points: f64) -> String {
    ((points * 1e4).round() / 1e4).to_string()
}

/// A hand-in for the whole course need not name its student.
fn name(graded: &Graded) -> String {
    match &graded.script {
        Ok(script) if !script.hand_in.student.is_empty() => {
            one_line(&script.hand_in.student.chars().take(LONGEST_NAME).collect::<String>())
        }
        _ => one_line(&graded.path.display().to_string()),
    }
}

fn id_of(graded: &Graded) -> Option<String> {
    let id = student_key(&graded.script.as_ref().ok()?.hand_in.student);
    (!id.is_empty()).then_some(id)
}

/// A spreadsheet would run a cell that starts like a formula.
fn as_text(cell: &str) -> String {
    let cell = one_line(cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}

fn sign(outcome: MarkedExercise) -> char {
    match outcome {
        MarkedExercise::Right => '+',
        MarkedExercise::Wrong => 'x',
        MarkedExercise::Unanswered => '.',
        MarkedExercise::ByHand => '?',
    }
}

impl Gradebook<'_> {
    fn is_off_roster(&self, graded: &Graded) -> bool {
        let is_listed = |roster: &Roster| {
            id_of(graded).is_some_and(|id| roster.rows.iter().any(|row| roster.id_in(row) == id))
        };
        graded.script.is_ok() && self.roster.is_some_and(|roster| !is_listed(roster))
    }

    pub fn has_problems(&self) -> bool {
        let is_doubtful =
            |graded: &Graded| !graded.script.as_ref().is_ok_and(|script| script.doubts.is_empty());
        self.class.iter().any(|graded| is_doubtful(graded) || self.is_off_roster(graded))
    }

    /// All that the instructor should know about one file. It may be empty.
    fn remarks(&self, graded: &Graded) -> String {
        let script = match &graded.script {
            Ok(script) => script,
            Err(error) => return format!("not marked: {}", error.with_help()),
        };
        let mut remarks = script.doubts.clone();
        let marks = self.assignment.exercises.iter().zip(&script.marks);
        let by_hand: Vec<_> = marks
            .filter(|(_, mark)| mark.outcome == MarkedExercise::ByHand)
            .map(|((place, _), _)| place.question_id())
            .collect();
        if !by_hand.is_empty() {
            remarks.push(format!("{BY_HAND}, and add to the score: {}", by_hand.join(", ")));
        }
        if let Some(due) = self.due.filter(|_| script.is_late) {
            remarks.push(format!(
                "late: written at {} UTC, and due at {} UTC",
                script.hand_in.written,
                time::format_timestamp(due)
            ));
        }
        remarks
            .extend(self.is_off_roster(graded).then(|| "this id is not on the roster".to_owned()));
        remarks.extend(script.notes.iter().cloned());
        remarks.join("; ")
    }

    pub fn all_remarks(&self) -> Vec<String> {
        let line = |graded: &Graded| {
            let remarks = self.remarks(graded);
            (!remarks.is_empty())
                .then(|| one_line(&format!("{}: {remarks}", graded.path.display())))
        };
        self.class.iter().filter_map(line).collect()
    }

    fn hand_in_of(&self, id: &str) -> Option<&Graded> {
        self.class.iter().find(|graded| id_of(graded).is_some_and(|theirs| theirs == id))
    }

    pub fn table(&self) -> String {
        let assignment = self.assignment;
        let marked: Vec<_> = self
            .class
            .iter()
            .filter_map(|graded| Some((name(graded), graded.script.as_ref().ok()?)))
            .collect();
        let widest =
            marked.iter().map(|(name, _)| name.width()).max().unwrap_or(0).max("student".len());
        let row = |name: &str, score: &str, marks: &str| {
            format!("{name}{}  {score:>7}  {marks}\n", " ".repeat(widest - name.width()))
        };
        let mut text = format!(
            "{}: {} marked, out of {} points\n\n",
            one_line(&assignment.title),
            marked.len(),
            points(assignment.points())
        );
        text += &row("student", "score", LEGEND);
        for (name, script) in &marked {
            let mut marks: String = script.marks.iter().map(|mark| sign(mark.outcome)).collect();
            if marks.contains(sign(MarkedExercise::ByHand)) {
                marks += &format!("  ? = {BY_HAND}");
            }
            marks += if script.is_late { "  late" } else { "" };
            text += &row(name, &points(script.score()), &marks);
        }
        let mut missing = self.roster.map_or_default(Roster::ids);
        missing.retain(|id| self.hand_in_of(id).is_none());
        if !missing.is_empty() {
            text += &format!("\nNo hand-in from: {}\n", one_line(&missing.join(", ")));
        }
        text + &if let [(_, only)] = marked[..] {
            self.comments(only)
        } else {
            self.most_missed(marked.len())
        }
    }

    fn comments(&self, script: &Marked) -> String {
        let line = |((place, _), mark): (&(LessonStep, f64), &Mark)| {
            harmless(&format!("\n{}: {}", place.question_id(), mark.comment))
        };
        self.assignment.exercises.iter().zip(&script.marks).map(line).collect::<String>() + "\n"
    }

    fn most_missed(&self, marked: usize) -> String {
        let missed = grading::most_missed(self.class, self.assignment);
        let mut text = String::from(if missed.is_empty() { "" } else { "\nMost missed:\n" });
        for (place, wrong, unanswered) in missed.iter().take(MOST_MISSED) {
            let id = one_line(place.question_id());
            let title = one_line(&place.step().short_title());
            text += &format!(
                "  {:>3} of {marked}  {id} ({title}): {wrong} wrong, {unanswered} unanswered\n",
                wrong + unanswered
            );
        }
        text
    }

    /// The cells after the roster's own. `id` is used for a student who handed nothing in.
    fn cells(&self, graded: Option<&Graded>, id: &str) -> Vec<String> {
        let script = graded.and_then(|graded| graded.script.as_ref().ok());
        let or_empty = |cell: &dyn Fn(&Marked) -> String| script.map_or_default(cell);
        let mut cells = vec![
            as_text(&graded.map_or(id.to_owned(), name)),
            or_empty(&|script| points(script.score())),
            points(self.assignment.points()),
        ];
        for index in 0..self.assignment.exercises.len() {
            cells.push(or_empty(&|script| match &script.marks[index] {
                mark if mark.outcome == MarkedExercise::ByHand => BY_HAND.to_owned(),
                mark => points(mark.score),
            }));
        }
        cells.push(or_empty(&|script| as_text(&script.hand_in.written)));
        cells.extend(
            self.due
                .map(|_| or_empty(&|script| if script.is_late { "yes" } else { "no" }.to_owned())),
        );
        cells.push(as_text(&graded.map_or_default(|graded| graded.path.display().to_string())));
        cells.push(as_text(&graded.map_or("no hand-in".to_owned(), |graded| self.remarks(graded))));
        cells
    }

    /// With a roster, its rows come first, in its order.
    pub fn csv(&self) -> Result<String> {
        let texts = |cells: &[String]| cells.iter().map(|cell| as_text(cell)).collect::<Vec<_>>();
        let of_roster = self.roster.map_or(&[][..], |roster| &roster.header);
        let mut header = texts(of_roster);
        header.extend(["student", "score", "max_score"].map(str::to_owned));
        header.extend(
            self.assignment.exercises.iter().map(|(place, _)| as_text(place.question_id())),
        );
        header.extend(
            ["written"]
                .into_iter()
                .chain(self.due.map(|_| "late"))
                .chain(["file", "problem"])
                .map(str::to_owned),
        );
        let mut rows = vec![header];
        if let Some(roster) = self.roster {
            for row in &roster.rows {
                let id = roster.id_in(row);
                rows.push([texts(row), self.cells(self.hand_in_of(&id), &id)].concat());
            }
        }
        let has_no_row = |graded: &&Graded| {
            self.roster.is_none() || graded.script.is_err() || self.is_off_roster(graded)
        };
        for graded in self.class.iter().filter(has_no_row) {
            rows.push(
                [vec![String::new(); of_roster.len()], self.cells(Some(graded), "")].concat(),
            );
        }
        let mut writer = csv::Writer::from_writer(Vec::new());
        rows.iter()
            .try_for_each(|row| writer.write_record(row))
            .map_err(|error| Error::file(error.to_string()))?;
        Ok(String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned())
    }

    /// Gradescope runs once for each student. Anything but one hand-in scores nothing, and says
    /// why.
    pub fn gradescope(&self) -> String {
        let scripts: Vec<_> = self.class.iter().flat_map(|graded| &graded.script).collect();
        let script = scripts.first().filter(|_| scripts.len() == 1);
        let test = |(index, (place, most)): (usize, &(LessonStep, f64))| {
            let mark = script.map(|script| &script.marks[index]);
            json!({
                "name": format!("{} ({})", place.step().short_title(), place.question_id()),
                "score": mark.map_or(0.0, |mark| mark.score),
                "max_score": most,
                "status": if mark.is_some_and(|mark| mark.outcome == MarkedExercise::Right) { "passed" } else { "failed" },
                "output": mark.map_or("Not marked.".to_owned(), |mark| harmless(&mark.comment)),
                "output_format": "text",
            })
        };
        let summary = match script {
            Some(script) => {
                format!("Marked for the student id {}.", one_line(&script.hand_in.student))
            }
            None => format!(
                "A submission needs one file from `joinlab hand-in`, and this has {}.",
                scripts.len()
            ),
        };
        let results = json!({
            "score": script.map_or(0.0, |script| script.score()),
            "output": ([vec![summary], self.all_remarks()].concat().join("\n")),
            "output_format": "text",
            "test_output_format": "text",
            "tests": self.assignment.exercises.iter().enumerate().map(test).collect::<Vec<_>>(),
        });
        format!("{results:#}\n")
    }
}
