//! One run of a lesson's code, which neighbouring steps share.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::course::format::lesson::{CodeBlock, Staging, StepView};
use crate::course::running::figures;
use crate::course::{Lesson, Variant};
use crate::data::files::NoFiles;
use crate::error::{Error, Result, Span};
use crate::experiment::{Experiment, RaceResult};
use crate::limits::Budget;
use crate::plan::Settings;
use crate::script::{Collected, Environment, Language, literal};
use crate::timeline::{Timeline, journey};
use crate::trace::{RowId, Trace};

/// A run, with the code and the tables that it came from.
pub struct Scene {
    pub experiment: Experiment,
    /// The part of the script that the code pane shows.
    pub shown: Range<usize>,
    pub trace: Arc<Trace>,
    /// The lesson's tables.
    pub tables: Vec<(String, Collected)>,
    /// Missing if the job failed.
    pub result: Option<Collected>,
    /// Whether rows may have reached the result through a join that `trace` does not show.
    pub(crate) hides_work: bool,
    pub(crate) has_cached: bool,
    /// How many actions kept rows for later, by collecting or saving them.
    pub(crate) keeping_actions: usize,
    followed: Option<RowId>,
    // Marking needs neither of these.
    timeline: OnceLock<Timeline>,
    comparison: OnceLock<Option<Arc<RaceResult>>>,
}

/// A script that is being put together from a lesson's tables and blocks.
#[derive(Clone)]
pub(crate) struct Program {
    language: Language,
    tables: Vec<(String, Collected)>,
    pub text: String,
    /// For each block, where it is in the script and where it starts in the text that it came from.
    blocks: Vec<(Range<usize>, usize)>,
    pub environment: Environment,
}

impl Program {
    pub fn new(tables: Vec<(String, Collected)>, language: Language, budget: &Budget) -> Self {
        let text =
            tables.iter().map(|(name, rows)| literal::table(name, rows, language) + "\n").collect();
        let environment = Environment {
            budget: budget.clone(),
            files: Arc::new(NoFiles),
            collect: vec!["result".to_owned()],
            ..Environment::default()
        };
        Self { language, tables, text, blocks: Vec::new(), environment }
    }

    pub fn add(&mut self, code: &str, offset: usize) {
        // A block of SQL may leave out its last semicolon.
        let is_open = self.language == Language::Sql
            && !self.blocks.is_empty()
            && !self.text.trim_end().ends_with(';');
        self.text += if is_open { ";\n" } else { "" };
        self.blocks.push((self.text.len()..self.text.len() + code.len(), offset));
        self.text += code;
    }

    pub(crate) fn declare(&mut self, stage: &Staging) -> Result<()> {
        let declared = &mut self.environment.settings.what_if.declared;
        for (table, size) in stage.sizes.iter().flatten() {
            declared.sizes.insert(table.clone(), size.parse()?);
        }
        for (column, percent) in &stage.hot {
            declared.hot.insert(column.clone(), percent.parse()?);
        }
        declared.few.clone_from(&stage.few);
        let within = |name: &str, count: usize, most: usize| {
            let count = Some(count).filter(|count| (1..=most).contains(count));
            count.ok_or_else(|| Error::file(format!("`{name}` must be from 1 to {most}")))
        };
        let settings = &mut self.environment.settings;
        if let Some(executors) = stage.executors {
            settings.choose_executors(within("executors", executors, Settings::MOST_EXECUTORS)?);
        }
        if let Some(cores) = stage.cores {
            settings.cores = within("cores", cores, Settings::MOST_CORES)?;
        }
        Ok(())
    }

    /// An error is placed in the text that its block came from.
    pub fn run(self) -> Result<Scene> {
        let Self { language, tables, text, blocks, environment } = self;
        let shown = blocks.last().map_or(text.len()..text.len(), |(last, _)| last.clone());
        let experiment = Experiment { source: text.into(), language, environment, action: None };
        Scene::of(experiment, shown, tables).map_err(|error| {
            let moved = |span: Span| {
                let (range, offset) =
                    blocks.iter().rfind(|(range, _)| range.start <= span.start)?;
                Some(Span::new(
                    span.start - range.start + offset,
                    span.end.max(span.start + 1) - range.start + offset,
                ))
            };
            let span = error.span.and_then(moved);
            error.without_place().at(span)
        })
    }
}

impl Scene {
    pub(crate) fn of(
        experiment: Experiment,
        shown: Range<usize>,
        tables: Vec<(String, Collected)>,
    ) -> Result<Self> {
        let mut observation = experiment.run();
        let trace = observation.trace()?;
        // A job that fails is something to watch, and one that joinlab cannot run is not.
        if let Some(error) = trace.failure.as_ref().filter(|error| error.class().is_none()) {
            return Err(error.clone());
        }
        let earlier = observation.outcome.actions.iter().rev().skip(1);
        let kept =
            earlier.filter(|action| !matches!(action.name.as_str(), "show" | "count" | "explain"));
        let keeping_actions = kept.clone().count();
        let is_given = |name: &String| tables.iter().any(|(given, _)| given == name);
        let joins_the_tables = trace.join_choice().is_some() && trace.tables.iter().all(is_given);
        let has_cached = observation.outcome.has_cached;
        let hides_work = has_cached
            || !joins_the_tables
                && kept.into_iter().any(|action| action.trace.join_choice().is_some());
        let result = observation.outcome.collected.pop();
        let (timeline, comparison) = Default::default();
        Ok(Self {
            experiment,
            shown,
            trace,
            tables,
            result,
            hides_work,
            has_cached,
            keeping_actions,
            followed: None,
            timeline,
            comparison,
        })
    }

    fn of_real_run(timeline: Timeline, language: Language) -> Self {
        Self {
            experiment: Experiment { language, ..Experiment::of_python("") },
            shown: 0..0,
            trace: timeline.trace.clone(),
            tables: Vec::new(),
            result: None,
            hides_work: false,
            has_cached: false,
            keeping_actions: 0,
            followed: None,
            timeline: timeline.into(),
            comparison: None.into(),
        }
    }

    /// Missing for a printed plan or a log, which cannot be run again.
    pub fn runnable(&self) -> Option<&Experiment> {
        (!self.trace.is_real()).then_some(&self.experiment)
    }

    /// The run of all a lesson's code as far as `steps`, which are the steps that show it.
    pub(crate) fn of_steps(
        lesson: &Lesson,
        steps: Range<usize>,
        variant: Variant,
        budget: &Budget,
    ) -> Result<Self> {
        Self::of_steps_and(lesson, steps, None, variant, budget)
    }

    /// The same, with one more block of code at its end.
    pub(crate) fn of_steps_and(
        lesson: &Lesson,
        steps: Range<usize>,
        last: Option<&CodeBlock>,
        variant: Variant,
        budget: &Budget,
    ) -> Result<Self> {
        let language = variant.language;
        let so_far = &lesson.steps[..=steps.start];
        if let Some(timeline) =
            lesson.real_run(&lesson.steps[steps.start].stage(language), budget)?
        {
            return Ok(Self::of_real_run(timeline, language));
        }
        let mut script = Program::new(lesson.tables(variant)?, language, budget);
        let blocks =
            so_far.iter().flat_map(|step| &step.code).filter(|block| block.language == language);
        for CodeBlock { code, offset, .. } in blocks.chain(last) {
            script.add(code, *offset);
        }
        let is_page = |step: &crate::course::Step| step.stage(language).view == StepView::Page;
        if script.blocks.is_empty() && lesson.steps[steps.clone()].iter().all(is_page) {
            let mut nothing = Program::new(Vec::new(), Language::Sql, budget);
            nothing.add("SELECT 1", 0);
            return nothing.run();
        }
        if script.blocks.is_empty() {
            return Err(Error::file("this step has nothing to show")
                .help("add a python, scala or sql block to it"));
        }
        let mut stages = so_far
            .iter()
            .rev()
            .filter(|step| !step.asks_for_code())
            .map(|step| step.stage(language));
        script.declare(&stages.find(Staging::declares).unwrap_or_default())?;
        let mut scene = script.run()?;
        let follow = lesson.steps[steps]
            .iter()
            .find_map(|step| Some((step.span, step.stage(language).follow?)));
        if let Some((span, row)) = follow {
            scene.followed = scene.row_to_follow(&row, variant);
            if scene.followed.is_none() {
                let error = Error::file(format!("there is no row `{row}` to follow"));
                return Err(error
                    .help("write it as table.column=value")
                    .at(lesson.source.find(span, &row)));
            }
        }
        Ok(scene)
    }

    /// The row that `table.column=value` names.
    fn row_to_follow(&self, written: &str, variant: Variant) -> Option<RowId> {
        let (table, test) = written.split_once('.')?;
        let named = test
            .split_once('=')
            .and_then(|(column, value)| journey::find(&self.trace, table, column, value));
        if named.is_some() || variant.seed == 0 {
            return named;
        }
        // Fresh data need not hold the row, and then any will do.
        figures::scan(&self.trace, table)?.rows().last().map(|(_, row)| row.id)
    }

    pub fn timeline(&self) -> &Timeline {
        self.timeline.get_or_init(|| Timeline::new(self.trace.clone(), self.followed))
    }

    /// Missing if only one strategy can run the join.
    pub fn comparison(&self) -> Option<&Arc<RaceResult>> {
        self.comparison
            .get_or_init(|| {
                self.experiment.compare_strategies(&self.trace, None).ok().map(Arc::new)
            })
            .as_ref()
    }

    /// The lesson's tables that this run reads.
    pub fn tables_read(&self) -> Vec<(&str, &Collected)> {
        let all = self.tables.iter().map(|(name, table)| (name.as_str(), table));
        let is_named = |name: &str| {
            self.code()
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .any(|word| word == name)
        };
        let read: Vec<_> = all
            .clone()
            .filter(|(name, _)| {
                is_named(name) || self.trace.tables.iter().any(|table| table == name)
            })
            .collect();
        if read.is_empty() { all.collect() } else { read }
    }

    pub fn code(&self) -> &str {
        self.experiment.source[self.shown.clone()].trim_end()
    }

    /// The first beat at or after `from` with this name. `end` is the last.
    pub(crate) fn beat(&self, name: &str, from: usize) -> Result<usize> {
        let beats = &self.timeline().beats;
        let found = (from..beats.len()).find(|&index| beats[index].name == name);
        found.or((name == "end").then_some(beats.len() - 1)).ok_or_else(|| {
            let names: Vec<_> =
                beats.iter().skip(from).map(|beat| beat.name.as_str()).chain(["end"]).collect();
            Error::file(format!("there is no beat `{name}` here"))
                .help(format!("the beats to come are: {}", names.join(", ")))
        })
    }
}
