//! The commands, and what `--help` says of them. Each command's own options are in its file.

use clap::{Parser, Subcommand};

use super::options::Common;
use super::{
    explain, export, grade, hand_in, hand_out, interactive, lint, list, new, replay, reset, run,
};

/// Watch Apache Spark execute joins, row by row.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  joinlab                      Open the course
  joinlab learn 2 --step 4     Go straight to a step of lesson 2
  joinlab play join.py         Watch your own join, and edit it
  joinlab run join.sql         Print what Spark would print
  joinlab present talk         Give the ready-made talk
  joinlab help grade           More about one command"
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub common: Common,
}

/// The comment on each is its line in `--help`.
#[derive(Subcommand)]
pub(super) enum Command {
    /// Step through a lesson
    #[command(
        after_help = "Examples:\n  joinlab learn\n  joinlab learn broadcast --language sql\n  joinlab learn 3 --plain"
    )]
    Learn(interactive::Learn),
    /// Answer exercises, or an assignment
    #[command(
        after_help = "Examples:\n  joinlab exercise 7\n  joinlab exercise --assignment homework.toml --student s1042"
    )]
    Exercise(interactive::Exercise),
    /// Repair a slow or failing job, and race the old one
    #[command(after_help = "Examples:\n  joinlab challenge\n  joinlab challenge 3 --language sql")]
    Challenge(interactive::Challenge),
    /// Edit any join and watch it run, at any size
    #[command(
        after_help = "Examples:\n  joinlab play join.py\n  joinlab play --table orders=orders.csv --table people=people.parquet"
    )]
    Play(interactive::Play),
    /// Print what Spark would print for a script
    #[command(
        after_help = "Examples:\n  joinlab run join.py\n  joinlab run join.sql --table orders=orders.csv --json"
    )]
    Run(run::Options),
    /// Understand a plan that Spark printed
    #[command(
        after_help = "Examples:\n  joinlab explain plan.txt\n  python job.py | joinlab explain - --json"
    )]
    Explain(explain::Options),
    /// Watch a real Spark run, from its event log
    #[command(
        after_help = "Examples:\n  joinlab replay logs/eventlog_v2_app-0001\n  joinlab replay app-0001.lz4 --query 4 --json"
    )]
    Replay(replay::Options),
    /// List the lessons, exercises and challenges, with your progress
    List(list::Options),
    /// Forget your progress, after asking
    Reset(reset::Options),
    /// Show a lesson or a talk to a room
    #[command(
        after_help = "Examples:\n  joinlab present talk\n  joinlab present --notes    In a second terminal"
    )]
    Present(interactive::PresentArguments),
    /// Start a lesson of your own
    #[command(after_help = "Example:\n  joinlab new course/1-first-join.md")]
    New(new::Options),
    /// Check lessons for mistakes
    #[command(
        after_help = "Examples:\n  joinlab lint course/1-first-join.md\n  joinlab lint course"
    )]
    Lint(lint::Options),
    /// Write a lesson as a web page, a worksheet or a recording
    #[command(
        after_help = "Examples:\n  joinlab export 2 --out shuffle.html\n  joinlab export 2 --out key.md --answers"
    )]
    Export(export::Options),
    /// Copy your course for students, without its solutions
    #[command(after_help = "Example:\n  joinlab hand-out course --out for-students")]
    HandOut(hand_out::Options),
    /// Write your answers to a file, and say what is still unanswered
    #[command(
        after_help = "Example:\n  joinlab hand-in --assignment homework.toml --student s1042"
    )]
    HandIn(hand_in::Options),
    /// Mark hand-ins
    #[command(after_help = "\
Examples:
  joinlab grade hand-ins --assignment homework.toml
  joinlab grade hand-ins.zip --assignment homework.toml --roster class.csv --due 2027-01-31 --out marks.csv
  joinlab grade submission --assignment homework.toml --out results.json
  joinlab grade answer.sql --exercise label-strays    Exits with 0 if it is right")]
    Grade(grade::Options),
    /// Print a script that completes joinlab's commands in a shell
    #[command(after_help = "Example:\n  source <(joinlab completions bash)")]
    Completions { shell: clap_complete::Shell },
}
