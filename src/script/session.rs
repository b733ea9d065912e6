//! A `SparkSession`: settings, views, saved tables and caches, and the one place where queries are
//! run.

use std::sync::{Arc, OnceLock};

use super::catalog::Catalog;
use super::{ActionRun, Collected, Console, Environment, Outcome};
use crate::cluster::{self, ResultRows};
use crate::error::{Error, Result, Span};
use crate::limits::{self, Reservation};
use crate::plan::analysis::Analyzer;
use crate::plan::explain::Parsed;
use crate::plan::expr::Attribute;
use crate::plan::logical::{Naming, Plan};
use crate::plan::{Cache, Query, Settings, Tree, explain};
use crate::script::eval::World;
use crate::script::udfs::Udfs;

pub(super) const DEFAULT_STORAGE: &str = "disk, memory, deserialized, 1 replicas";

/// All that a running script has set up.
pub struct Session<'a> {
    pub source: &'a str,
    pub environment: &'a Environment,
    pub settings: Settings,
    /// What the script's own values take. It only grows, so it also bounds work that allocates.
    pub memory: Reservation,
    pub outcome: Outcome,
    pub catalog: Catalog,
    pub udfs: Udfs,
    pub world: World,
    /// The work that the script and its UDFs have done.
    pub steps: u64,
    pub has_written: bool,
    console: &'a mut dyn Console,
    caches: Vec<Arc<Cache>>,
}

impl<'a> Session<'a> {
    pub fn new(
        source: &'a str,
        environment: &'a Environment,
        console: &'a mut dyn Console,
    ) -> Self {
        let settings = environment.settings.clone();
        let memory = environment.budget.reserve();
        Self {
            source,
            environment,
            settings,
            memory,
            outcome: Outcome::default(),
            console,
            catalog: Catalog::new(environment),
            udfs: Udfs::default(),
            world: World::new(environment.settings.clock),
            steps: 0,
            has_written: false,
            caches: Vec::new(),
        }
    }

    pub fn analyzer(&self) -> Analyzer<'_> {
        Analyzer::new(&self.settings)
    }

    pub fn print(&mut self, text: &str) -> Result<()> {
        if self.udfs.is_running() {
            // A UDF runs in another process, whose output goes to the executor's log.
            self.log(text.trim_end());
            return Ok(());
        }
        if self.world.captures(text) {
            self.memory.grow(text.len())
        } else {
            self.console.print(text)
        }
    }

    /// A line that is not part of the script's output.
    pub fn log(&mut self, text: &str) {
        self.console.warn(text);
    }

    pub fn warn(&mut self, text: &str) {
        self.console.warn(&format!("WARN HintErrorLogger: {text}"));
    }

    /// A table takes the first name that the script gives it.
    pub fn name_table(&mut self, plan: &Plan, name: &str) {
        plan.name_table(name, Naming::Name, &self.settings);
        self.outcome.tables.extend(plan.table_name().map(|table| table.name));
    }

    /// Makes a view of each `--table`.
    pub fn register_tables(&mut self) -> Result<()> {
        for (name, table) in &self.environment.tables {
            let plan = Catalog::scan(table.clone());
            self.create_view(name, &plan, true)?;
        }
        Ok(())
    }

    pub fn create_view(&mut self, name: &str, plan: &Plan, replace: bool) -> Result<()> {
        if !replace && self.catalog.views.contains_key(&name.to_lowercase()) {
            return Err(Error::analysis(
                "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
                format!("The view `{name}` already exists"),
            )
            .help("use createOrReplaceTempView"));
        }
        self.name_table(plan, name);
        self.catalog.views.insert(name.to_lowercase(), plan.clone());
        Ok(())
    }

    pub fn drop_table(&mut self, name: &str) -> bool {
        let dropped = self
            .catalog
            .views
            .remove(&Catalog::view_key(name))
            .or_else(|| self.catalog.saved.remove(&self.catalog.key(name)));
        dropped.inspect(|plan| self.uncache(plan)).is_some()
    }

    pub fn is_cached(&self, plan: &Plan) -> bool {
        self.caches.iter().any(|cache| cache.fingerprint == plan.fingerprint())
    }

    /// A storage level as PySpark prints it.
    pub fn storage_level(&self, plan: &Plan) -> String {
        let level = self
            .caches
            .iter()
            .find(|cache| cache.fingerprint == plan.fingerprint())
            .map_or("", |cache| cache.level);
        let place = |word, title| if level.contains(word) { title } else { "" };
        let form = if level.contains("deserialized") { "Deserialized" } else { "Serialized" };
        format!("{}{}{form} 1x Replicated", place("disk", "Disk "), place("memory", "Memory "))
    }

    pub fn cache(&mut self, plan: &Plan, level: &'static str, table: Option<String>) -> Result<()> {
        if self.environment.settings.what_if.ignores_caching {
            return Ok(());
        }
        self.outcome.has_cached = true;
        if !self.is_cached(plan) {
            let query = self.query(plan)?;
            self.caches.push(Arc::new(Cache {
                fingerprint: plan.fingerprint(),
                query,
                level,
                table,
                filled: OnceLock::new(),
            }));
        }
        Ok(())
    }

    pub fn uncache(&mut self, plan: &Plan) {
        self.caches.retain(|cache| cache.fingerprint != plan.fingerprint());
    }

    pub fn clear_caches(&mut self) {
        self.caches.clear();
    }

    fn query(&self, plan: &Plan) -> Result<Query> {
        let most = self.environment.budget.allowance.joins;
        if plan.joins > most {
            return Err(Error::limit(format!(
                "the plan has more joins than joinlab's limit of {most}"
            )));
        }
        Query::new(plan, &self.settings, &self.caches, &self.environment.budget)
    }

    pub fn plan(&mut self, plan: &Plan) -> Result<Query> {
        let query = self.query(plan)?;
        for warning in &query.warnings {
            self.warn(warning);
        }
        Ok(query)
    }

    pub fn run_plan(&mut self, plan: &Plan, name: &str, span: Span) -> Result<ResultRows> {
        let query = self.plan(&plan.at(Some(span)))?;
        self.run(&query, name, span)
    }

    pub fn run(&mut self, query: &Query, name: &str, span: Span) -> Result<ResultRows> {
        let most = self.environment.budget.allowance.queries;
        if self.outcome.actions.len() >= most {
            return Err(Error::limit(format!(
                "the script runs more than joinlab's limit of {most} queries"
            )));
        }
        let budget = &self.environment.budget;
        let (rows, trace) = self.serving_udfs(|| cluster::run(query, budget))?;
        let span = Some(span).filter(|span| *span != Span::default());
        self.outcome.actions.push(ActionRun {
            name: name.to_owned(),
            span,
            settings: query.settings.clone(),
            trace: Arc::new(trace),
        });
        rows
    }

    /// `parsed` gives the query as it was written, if that is not the analysed plan.
    pub fn explain(
        &mut self,
        query: &Query,
        mode: &str,
        parsed: &dyn Fn() -> Option<Parsed>,
        span: Span,
    ) -> Result<String> {
        let text = match mode.to_lowercase().as_str() {
            "simple" => explain::simple(query),
            "formatted" => explain::formatted(query),
            "extended" => explain::extended(query, parsed().as_ref()),
            "cost" => explain::cost(query),
            other => {
                return Err(Error::unsupported(format_args!("the {other} form of explain"))
                    .help("the forms are simple, formatted, extended and cost"));
            }
        };
        if self.environment.runs_explained {
            // Running a copy leaves the script's own plan as Spark would have it. A failure shows
            // in the trace.
            let copy = Query::new(
                &query.analyzed,
                &query.settings,
                &self.caches,
                &self.environment.budget,
            )?;
            self.run(&copy, "explain", span).ok();
        }
        Ok(text)
    }

    /// Collects the DataFrames that the environment asks for. `variable` finds one by its name in
    /// the script.
    pub fn collect_named(&mut self, variable: &dyn Fn(&str) -> Option<Plan>) -> Result<()> {
        for name in &self.environment.collect {
            let missing = |_| {
                Error::language(
                    "NameError",
                    format!("the script does not make a DataFrame called `{name}`"),
                )
            };
            let plan =
                variable(name).map_or_else(|| self.catalog.table(name).map_err(missing), Ok)?;
            let rows = self.run_plan(&plan, "collect", Span::default())?;
            self.memory.grow(rows.count().saturating_mul(32 * (plan.output.len() + 1)))?;
            self.outcome.collected.push(Collected {
                fields: plan.output.iter().map(Attribute::field).collect(),
                rows: rows.iter().collect(),
            });
        }
        Ok(())
    }
}

/// Refuses a plan that has grown past all real use, as one that is doubled in a loop does.
pub(super) fn check_size(plan: &Plan) -> Result<()> {
    let is_deep = std::iter::successors(Some(plan), |plan| {
        plan.children().iter().max_by_key(|child| child.size)
    })
    .nth(2 * limits::NESTING)
    .is_some();
    if plan.size > limits::PLAN_SIZE || is_deep || plan.output.len() > limits::PLAN_SIZE {
        return Err(Error::limit(format!(
            "the plan is larger than joinlab's limit of {} operators or columns, {} deep",
            limits::PLAN_SIZE,
            2 * limits::NESTING
        )));
    }
    Ok(())
}
