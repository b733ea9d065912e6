//! `joinlab lint`: every fault of a lesson or a course, each with its file and line.

use std::path::PathBuf;
use std::sync::Arc;

use super::Ended;
use super::options::Common;
use super::output::{print, warn};
use crate::course::{Course, Lesson, lint};
use crate::timeline::count;
use crate::tui;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A lesson's file, or a course's folder [default: the course]
    path: Option<PathBuf>,
}

pub(super) fn run(options: &Options, common: &Common) -> Ended {
    let (course, mut faults) = match options.path.as_ref().or(common.course.as_ref()) {
        None => (Course::built_in()?, Vec::new()),
        Some(folder) if folder.is_dir() => Course::survey(folder)?,
        Some(file) => {
            let mut course = Course::default();
            course.put(&Arc::new(Lesson::open(file)?));
            (course, Vec::new())
        }
    };
    for fault in lint::faults(&course, &tui::check_fit) {
        faults.extend((!faults.contains(&fault)).then_some(fault));
    }
    faults.iter().for_each(|fault| warn(&fault.render("", "")));
    let (lessons, exercises) =
        (count(course.lessons.len() as u64, "lesson"), count(course.exercises().len() as u64, "exercise"));
    let found = if faults.is_empty() { "no faults".to_owned() } else { count(faults.len() as u64, "fault") };
    print(&format!("{lessons} and {exercises}, each on {} deals of data: {found}\n", lint::SEEDS + 1))?;
    Ok(u8::from(!faults.is_empty()))
}
