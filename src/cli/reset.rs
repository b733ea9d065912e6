//! `joinlab reset`: forgets the study progress.

use super::Ended;
use super::output::{print, read_line};
use crate::course::progress::ProgressChange;
use crate::storage::Store;

/// What `joinlab reset` is given.
#[derive(clap::Args)]
pub(super) struct Options {
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub(super) fn run(options: &Options) -> Ended {
    if !options.yes {
        print(
            "Forget your place in every lesson, and all your answers? Answers to assignments are kept. [y/N] ",
        )?;
        if !read_line()?
            .is_some_and(|reply| matches!(reply.trim().to_lowercase().as_str(), "y" | "yes"))
        {
            print("Nothing was changed.\n")?;
            return Ok(0);
        }
    }
    Store::locate().save(&[ProgressChange::Reset])?;
    print("Your progress has been reset.\n")?;
    Ok(0)
}
