//! `joinlab grade`: marks for a class, or for one answer.

mod due;
mod reports;
mod roster;
mod submissions;

use std::collections::HashSet;
use std::path::PathBuf;

use self::reports::Gradebook;
use self::roster::Roster;
use super::options::{self, Common};
use super::output::{check_replaceable, is_same_file, print, print_data, warn, write_file};
use super::{Ended, Failure};
use crate::course::classroom::class::{self, Submission};
use crate::course::classroom::grading::{self, MarkedExercise};
use crate::course::marking::Given;
use crate::course::{HandIn, Variant, student_key};
use crate::data::text;
use crate::error::{Error, Result};
use crate::limits::{self, Budget};
use crate::script::Language;

/// What `joinlab grade` is given.
#[derive(clap::Args)]
pub(super) struct Options {
    /// Hand-ins, or folders or zips of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The assignment that they answer [default: every exercise of the course]
    #[arg(long, value_name = "FILE")]
    assignment: Option<PathBuf>,
    /// The class, as a CSV file. Its columns are kept, and each student gets a row
    #[arg(long, value_name = "FILE")]
    roster: Option<PathBuf>,
    /// Later hand-ins are called late, and keep their marks. A date means the end of that day
    #[arg(long, value_name = "TIME", value_parser = due::parse)]
    due: Option<i64>,
    /// [default: csv for a .csv file, gradescope for a .json file, or else table]
    #[arg(long)]
    format: Option<Format>,
    /// Write the marks to this file, as well as showing the table
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace that file, even if it does not hold earlier marks
    #[arg(long, requires = "out")]
    force: bool,
    /// Mark PATH as the answer to this one exercise, and exit with 0 if it is right, 1 if it is
    /// wrong, and 3 if a person must mark it
    #[arg(long, value_name = "ID", conflicts_with_all = ["assignment", "format", "out", "roster", "due"])]
    exercise: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    /// results.json, for one hand-in
    Gradescope,
}

fn mark_one(id: &str, paths: &[PathBuf], common: &Common) -> Ended {
    let [path] = paths else {
        return Err(Failure::Usage(Error::file("--exercise marks one file")));
    };
    let place = common.course().and_then(|course| course.exercise(id)).map_err(Failure::Usage)?;
    let language = Language::of_path(path).ok().or(common.language).unwrap_or_default();
    let given =
        Given { typed: text::read(path, limits::SCRIPT_BYTES).map_err(Failure::Usage)?, language };
    let step =
        place.prepare(Variant { language, seed: 0 }, &Budget::default()).map_err(Failure::Usage)?;
    let (outcome, comment) = grading::mark(&step, &given);
    // The exit code is the answer, even if nobody reads the words.
    print(&(comment + "\n")).ok();
    Ok(match outcome {
        MarkedExercise::Right => 0,
        MarkedExercise::Wrong | MarkedExercise::Unanswered => 1,
        MarkedExercise::ByHand => 3,
    })
}

impl Options {
    fn format(&self) -> Result<Format, Failure> {
        let extension =
            self.out.as_ref().and_then(|out| Some(out.extension()?.to_str()?.to_lowercase()));
        match (self.format, extension.as_deref()) {
            (Some(format), _) => Ok(format),
            (_, Some("csv")) => Ok(Format::Csv),
            (_, Some("json")) => Ok(Format::Gradescope),
            (_, None | Some("txt")) => Ok(Format::Table),
            (_, Some(other)) => Err(Failure::Usage(
                Error::file(format!("joinlab cannot write a .{other} file"))
                    .help("end its name in .csv, .json or .txt"),
            )),
        }
    }

    /// The assignment, the roster and earlier marks may lie among the hand-ins.
    fn submissions(&self) -> Result<Vec<Submission>> {
        let mut found = Vec::new();
        self.paths.iter().try_for_each(|path| submissions::gather(path, &mut found))?;
        found.retain(|Submission { path, text }| {
            let text = text.as_deref().unwrap_or_default();
            let mut named = self.assignment.iter().chain(&self.out).chain(&self.roster);
            let is_marks = path.extension().is_some_and(|extension| extension == "csv")
                && reports::is_report(text);
            !(is_marks || named.any(|file| is_same_file(file, path))) || HandIn::parse(text).is_ok()
        });
        Ok(found)
    }

    fn roster(&self, submissions: &[Submission]) -> Result<Option<Roster>> {
        let Some(path) = &self.roster else { return Ok(None) };
        let hand_ins =
            submissions.iter().filter_map(|file| HandIn::parse(file.text.as_ref().ok()?).ok());
        let mut students: HashSet<_> =
            hand_ins.map(|hand_in| student_key(&hand_in.student)).collect();
        students.remove("");
        Roster::open(path, &students).map(Some)
    }

    fn write(&self, report: &str, submissions: &[Submission]) -> Result<()> {
        let Some(out) = &self.out else { return print_data(report) };
        if !self.force {
            check_replaceable(out, reports::is_report)?;
        }
        let inputs = submissions
            .iter()
            .map(|file| &file.path)
            .chain(&self.paths)
            .chain(&self.assignment)
            .chain(&self.roster);
        write_file(out, report, inputs.map(PathBuf::as_path))
    }
}

pub(super) fn run(options: &Options, common: &Common) -> Ended {
    if let Some(id) = &options.exercise {
        return mark_one(id, &options.paths, common);
    }
    let assignment = options::assignment(options.assignment.as_ref(), &common.course()?)?;
    let submissions = options.submissions()?;
    let format = options.format()?;
    if submissions.is_empty() && !matches!(format, Format::Gradescope) {
        return Err(Error::file("there are no hand-ins there").into());
    }
    let roster = options.roster(&submissions)?;
    let ids = roster.as_ref().map_or_default(Roster::ids);
    let class = class::grade(&submissions, &assignment, &ids, options.due);
    let book = Gradebook {
        class: &class,
        assignment: &assignment,
        roster: roster.as_ref(),
        due: options.due,
    };
    let report = match format {
        Format::Table => book.table(),
        Format::Gradescope => book.gradescope(),
        Format::Csv => match book.csv()? {
            // Without a byte-order mark, Excel misreads every name that is not ASCII.
            csv if options.out.is_some() && !csv.is_ascii() => format!("\u{feff}{csv}"),
            csv => csv,
        },
    };
    options.write(&report, &submissions)?;
    if options.out.is_some() {
        print(&book.table())?;
    }
    for remark in book.all_remarks() {
        warn(&remark);
    }
    let is_not_one = matches!(format, Format::Gradescope) && class.len() != 1;
    if is_not_one {
        warn(&format!("Gradescope's format is for one hand-in, and there are {}.", class.len()));
    }
    Ok(u8::from(book.has_problems() || is_not_one))
}
