//! What a script sees outside itself: the time, chance, the environment and files.
//!
//! None of it can do harm. Nothing waits, the environment starts empty, and files stay in memory.

use std::cell::RefCell;
use std::rc::Rc;

use super::random::Random;
use super::{Args, Interpreter, Object, SequenceKind};
use crate::data::files::File;
use crate::data::time::MICROS_PER_DAY;
use crate::error::{Error, Result};
use crate::plan::Clock;
use crate::script::api::Spark;
use crate::script::catalog::WrittenFile;

const MICROS_PER_SECOND: f64 = 1e6;
const REDIRECTION: SequenceKind = SequenceKind::Named("redirect_stdout");

/// The part of a session that Python's standard library reads and changes.
pub struct World {
    clock: Clock,
    /// The microseconds that the script has slept, or that a fixed clock has ticked.
    skipped: i64,
    pub random: Rc<RefCell<Random>>,
    pub environment: Object,
    temporary_folders: usize,
    /// Where `redirect_stdout` sends what is printed, innermost last.
    redirections: Vec<Rc<OpenFile>>,
}

/// A text file that `open` is writing, or with no path an `io.StringIO`.
pub struct OpenFile {
    path: Option<String>,
    text: RefCell<String>,
}

impl World {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            skipped: 0,
            random: Rc::new(Random::new(clock.now()).into()),
            environment: Object::dict([]),
            temporary_folders: 0,
            redirections: Vec::new(),
        }
    }

    /// Microseconds since 1970. Even a fixed clock moves on, so that a duration is never zero.
    pub fn now(&mut self) -> i64 {
        const TICK: i64 = 1000;
        let clock = if self.clock == Clock::Fixed {
            self.skipped += TICK;
            self.clock
        } else {
            Clock::real()
        };
        clock.now().saturating_add(self.skipped)
    }

    /// Takes what a script prints, if that has been redirected.
    pub fn captures(&self, printed: &str) -> bool {
        self.redirections.last().map(|buffer| buffer.text.borrow_mut().push_str(printed)).is_some()
    }

    fn sleep(&mut self, seconds: f64) -> Object {
        const LONGEST: f64 = 1e9;
        self.skipped =
            self.skipped.saturating_add((seconds.clamp(0.0, LONGEST) * MICROS_PER_SECOND) as i64);
        Object::None
    }
}

/// The functions that `world_function` has.
pub(super) const FUNCTIONS: &[&str] = &[
    "contextlib.redirect_stdout",
    "io.StringIO",
    "datetime.date.today",
    "datetime.datetime.now",
    "datetime.datetime.today",
    "datetime.datetime.utcnow",
    "os.getenv",
    "os.makedirs",
    "os.path.exists",
    "os.path.join",
    "scala.System.currentTimeMillis",
    "scala.System.nanoTime",
    "scala.Thread.sleep",
    "shutil.rmtree",
    "sys.path.append",
    "sys.path.insert",
    "tempfile.gettempdir",
    "tempfile.mkdtemp",
    "time.monotonic",
    "time.perf_counter",
    "time.perf_counter_ns",
    "time.process_time",
    "time.sleep",
    "time.time",
    "time.time_ns",
    "timeit.default_timer",
];

impl Interpreter<'_, '_> {
    pub(super) fn world_function(&mut self, path: &str, args: &Args) -> Result<Option<Object>> {
        let world = &mut self.session.world;
        let first = || args.positional.first().unwrap_or(&Object::None);
        Ok(Some(match path {
            "time.time"
            | "time.perf_counter"
            | "time.monotonic"
            | "time.process_time"
            | "timeit.default_timer" => Object::Float(world.now() as f64 / MICROS_PER_SECOND),
            "time.time_ns" | "time.perf_counter_ns" | "scala.System.nanoTime" => {
                Object::Long(world.now().saturating_mul(1000))
            }
            "scala.System.currentTimeMillis" => Object::Long(world.now() / 1000),
            "time.sleep" => world.sleep(first().float()?),
            "scala.Thread.sleep" => world.sleep(first().float()? / 1000.0),
            "datetime.date.today" => Object::Date(world.now() / MICROS_PER_DAY),
            "datetime.datetime.now" | "datetime.datetime.today" | "datetime.datetime.utcnow" => {
                Object::Timestamp(world.now())
            }
            "os.getenv" => {
                let environment = world.environment.clone();
                self.method(
                    &environment,
                    "get",
                    Args::of(args.bind(["key", "default?"])?, args.span),
                )?
            }
            "os.path.join" => {
                let parts = args.positional.iter().map(Object::text).collect::<Result<Vec<_>>>()?;
                let joined = |path: String, part: &&str| match part {
                    _ if path.is_empty() || part.starts_with('/') => (*part).to_owned(),
                    _ => format!("{}/{part}", path.strip_suffix('/').unwrap_or(&path)),
                };
                parts.iter().fold(String::new(), joined).into()
            }
            "os.path.exists" => {
                let catalog = &self.session.catalog;
                Object::Bool(
                    catalog.written_at(first().text()?).next().is_some()
                        || catalog.is_on_disk(first().text()?),
                )
            }
            "shutil.rmtree" => {
                let folder = first().text()?;
                self.session.catalog.written.retain(|written| !written.is_at(folder));
                Object::None
            }
            "io.StringIO" if args.positional.is_empty() => {
                Object::File(Rc::new(OpenFile { path: None, text: RefCell::default() }))
            }
            "contextlib.redirect_stdout" => Object::sequence(REDIRECTION, [args.one()?]),
            "tempfile.gettempdir" => "/tmp".into(),
            "tempfile.mkdtemp" => {
                world.temporary_folders += 1;
                format!("/tmp/joinlab-in-memory-{}", world.temporary_folders).into()
            }
            "os.makedirs" | "sys.path.append" | "sys.path.insert" => Object::None,
            _ => return Ok(None),
        }))
    }

    /// The start of a `with` block.
    pub(super) fn enter(&mut self, held: Object) -> Result<Object> {
        match &held {
            Object::File(_) | Object::Spark(Spark::Handle(_)) => Ok(held),
            _ if held.kind() == Some(&REDIRECTION)
                && let Some(Object::File(buffer)) = held.iterate()?.next()
                && buffer.path.is_none() =>
            {
                self.session.world.redirections.push(buffer.clone());
                Ok(Object::File(buffer))
            }
            _ => Err(Error::unsupported(format_args!("`with` on this {}", held.type_name()))),
        }
    }

    pub(super) fn leave(&mut self, held: &Object) -> Object {
        if held.kind() == Some(&REDIRECTION) {
            self.session.world.redirections.pop();
        }
        Object::None
    }

    pub(super) fn open_file(&mut self, args: &Args) -> Result<Object> {
        let [path, mode, ..] =
            args.bind(["file", "mode?", "buffering?", "encoding?", "errors?", "newline?"])?;
        if !matches!(mode.as_str(), Some("w" | "wt")) {
            return Err(Error::unsupported("`open`, except to write a text file")
                .help("read a table with spark.read"));
        }
        let file =
            Rc::new(OpenFile { path: Some(path.text()?.to_owned()), text: RefCell::default() });
        self.append(&file, "")?;
        Ok(Object::File(file))
    }

    fn append(&mut self, file: &OpenFile, more: &str) -> Result<()> {
        const BYTES_FOR_A_STEP: usize = 1024;
        let mut text = file.text.borrow_mut();
        *text += more;
        self.spend(text.len() / BYTES_FOR_A_STEP)?;
        let Some(path) = &file.path else { return self.session.memory.grow(more.len()) };
        self.session.catalog.written.retain(|written| !written.is_at(path));
        let written =
            WrittenFile { file: File::of_bytes(path.clone(), text.clone().into()), fields: None };
        self.session.keep_file(written, more.len())
    }

    pub(super) fn file_method(
        &mut self,
        file: &OpenFile,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        Ok(Some(match name {
            "write" => {
                let text = args.one()?;
                self.append(file, text.text()?)?;
                text.length().unwrap_or(0).into()
            }
            "writelines" => {
                let lines = self.items(&args.one()?)?;
                self.append(file, &lines.iter().map(Object::text).collect::<Result<String>>()?)?;
                Object::None
            }
            "getvalue" => file.text.borrow().as_str().into(),
            "close" | "flush" => Object::None,
            _ => return Ok(None),
        }))
    }
}
