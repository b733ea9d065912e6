//! Standard output, standard error, and the files that commands write.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::data::files::import::ReportProgress;
use crate::data::text;
use crate::error::{Error, ErrorKind, Result};
use crate::words::harmless;

/// Fails as cancelled if the reader has gone.
pub(super) fn print(text: &str) -> Result<()> {
    print_data(&harmless(text))
}

/// Data, which a pipe gets exactly as it is.
pub(super) fn print_data(text: &str) -> Result<()> {
    let mut output = io::stdout().lock();
    let written = if output.is_terminal() {
        output.write_all(harmless(text).as_bytes())
    } else {
        output.write_all(text.as_bytes())
    };
    written.and_then(|()| output.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Error::new(ErrorKind::Cancelled, ""),
        _ => Error::file(format!("cannot write the output: {error}")),
    })
}

pub(super) fn warn(text: &str) {
    writeln!(io::stderr(), "{}", harmless(text)).ok();
}

/// A load that takes a while shows how far it is, if someone is watching.
pub(super) fn with_progress<T>(what: &str, load: impl FnOnce(&ReportProgress) -> T) -> T {
    let started = Instant::now();
    let is_watched = io::stderr().is_terminal();
    let show = |text: String| {
        if is_watched && started.elapsed() > Duration::from_millis(300) {
            write!(io::stderr(), "\r{text:40}\r").ok();
        }
    };
    let loaded = load(&|done| show(format!("Reading {what:.24}: {:.0}%", 100.0 * done)));
    show(String::new());
    loaded
}

/// One line of standard input, or `None` at its end.
pub(super) fn read_line() -> Result<Option<String>> {
    let mut line = Vec::new();
    let limited = &mut io::Read::take(io::stdin().lock(), crate::limits::SCRIPT_BYTES as u64);
    let count = io::BufRead::read_until(limited, b'\n', &mut line)
        .map_err(|error| Error::file(format!("cannot read your answer: {error}")))?;
    Ok((count > 0).then(|| text::decode(&line).trim_end().to_owned()))
}

/// A command replaces only what it wrote itself, unless it is forced to.
pub(super) fn check_replaceable(
    path: &Path,
    is_earlier_output: impl Fn(&str) -> bool,
) -> Result<()> {
    const LARGEST_OUTPUT: usize = 256 << 20;
    let is_safe = |text: String| text.is_empty() || is_earlier_output(&text);
    if path.is_file() && !text::read(path, LARGEST_OUTPUT).is_ok_and(is_safe) {
        return Err(Error::file(format!(
            "{} exists, and this command did not write it",
            path.display()
        ))
        .help("give --out another name, or replace the file with --force"));
    }
    Ok(())
}

/// `inputs` are the files that the command read, which it must not write over.
pub(super) fn write_file<'a>(
    path: &Path,
    contents: &str,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    if inputs.into_iter().any(|input| is_same_file(input, path)) {
        return Err(Error::file(format!("{} is one of this command's inputs", path.display()))
            .help("give --out another name"));
    }
    text::write(path, contents).map_err(|error| Error::cannot_write(path, &error))
}

pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
