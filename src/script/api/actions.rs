//! What runs a DataFrame, or keeps it: `show`, `collect`, `count`, `explain`, views and caching.

use std::rc::Rc;

use super::pandas::{PandasStyle, PandasTable};
use super::{DISPLAY, DataFrame, ShowOptions, Spark, show, to_object, types};
use crate::cluster::ResultRows;
use crate::data::Value;
use crate::error::{Error, Result, Span};
use crate::plan::analysis::Term;
use crate::plan::expr::Expr;
use crate::plan::logical::Plan;
use crate::plan::physical::{Exec, Movement};
use crate::plan::{Query, Tree};
use crate::script::eval::{Args, Interpreter, Object, RecordClass, SequenceKind};
use crate::script::session::DEFAULT_STORAGE;

impl Interpreter<'_, '_> {
    fn query<'f>(&mut self, frame: &'f DataFrame) -> Result<&'f Query> {
        if let Some(query) = frame.query.get() {
            return Ok(query);
        }
        let query = self.session.plan(&frame.plan)?;
        Ok(frame.query.get_or_init(|| query))
    }

    /// Runs the DataFrame's own plan, so that `explain()` afterwards shows how it ended.
    fn collect(&mut self, frame: &DataFrame, name: &str, span: Span) -> Result<ResultRows> {
        if frame.has_run.replace(true) {
            return self.session.run_plan(&frame.plan, name, span);
        }
        let query = self.query(frame)?;
        self.session.run(query, name, span)
    }

    pub(super) fn count_partitions(&mut self, frame: &DataFrame, span: Span) -> Result<usize> {
        let query = self.query(frame)?;
        let depends_on_rows = |node: &Exec| {
            node.exchange().is_some_and(|exchange| matches!(exchange.movement, Movement::Range(..)))
        };
        let is_known = query.adaptive.is_none() && !query.initial.walk().any(depends_on_rows);
        if is_known {
            Ok(query.initial.partitions())
        } else {
            Ok(self.collect(frame, "getNumPartitions", span)?.partitions.len())
        }
    }

    fn row_objects(&mut self, frame: &DataFrame, rows: &ResultRows) -> Result<Vec<Object>> {
        let columns = &frame.plan.output;
        self.session.memory.grow(rows.count().saturating_mul(96 + 48 * columns.len()))?;
        let kind = SequenceKind::Record(RecordClass::row(
            columns.iter().map(|column| column.name.to_string()).collect(),
        ));
        let row = |row: Vec<_>| {
            Object::sequence(
                kind.clone(),
                row.iter()
                    .zip(columns)
                    .map(|(value, column)| to_object(value, &column.ty, self.language)),
            )
        };
        Ok(rows.iter().map(row).collect())
    }

    pub(super) fn frame_action(
        &mut self,
        frame: &Rc<DataFrame>,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        let plan = &frame.plan;
        let span = args.span;
        let this = || Object::from(Spark::Frame(frame.clone()));
        let nothing = |()| Object::None;
        let result = match name {
            "show" => show(self.session, plan, self.show_options(args)?, span).map(nothing),
            "display" => self.display(&Args::of([this()], span)),
            "toPandas" => self.collect_to_pandas(frame, span),
            "printSchema" => self.print_schema(plan).map(nothing),
            "explain" => self.explain(frame, args).map(nothing),
            "count" => self.count_rows(plan, span),
            "isEmpty" => {
                let rows = self.session.run_plan(&plan.project(Vec::new()).limit(1), name, span)?;
                Ok(Object::Bool(rows.count() == 0))
            }
            "collect" | "toLocalIterator" | "tail" => self.last_rows(frame, name, args),
            "take" | "head" | "first" => self.first_rows(frame, name, args),
            "cache" | "persist" => {
                self.session.cache(plan, self.storage_level(args)?, None).map(|()| this())
            }
            "unpersist" => {
                self.session.uncache(plan);
                Ok(this())
            }
            "createOrReplaceTempView" | "createTempView" | "registerTempTable" => {
                let replaces = name != "createTempView";
                self.session.create_view(args.one()?.text()?, plan, replaces).map(nothing)
            }
            "createOrReplaceGlobalTempView" | "createGlobalTempView" => {
                let view = format!("global_temp.{}", args.one()?.text()?);
                self.session.create_view(&view, plan, name != "createGlobalTempView").map(nothing)
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    fn collect_to_pandas(&mut self, frame: &DataFrame, span: Span) -> Result<Object> {
        let collected = self.collect(frame, "toPandas", span)?;
        let rows = self.row_objects(frame, &collected)?;
        let rows = rows.iter().map(|row| self.items(row)).collect::<Result<Vec<_>>>()?;
        let names = frame.plan.output.iter().map(|column| column.name.to_string()).collect();
        Ok(Spark::Pandas(Rc::new(PandasTable::new(names, &rows))).into())
    }

    fn print_schema(&mut self, plan: &Plan) -> Result<()> {
        types::check_can_be_named(plan)?;
        let fields: Vec<_> = plan.output.iter().map(|column| column.field()).collect();
        self.session.print(&(types::tree(&fields) + "\n"))
    }

    fn explain(&mut self, frame: &DataFrame, args: &Args) -> Result<()> {
        let [extended, mode] = args.bind(["extended?", "mode?"])?;
        let by_flag = if extended.is_true()? { "extended" } else { "simple" };
        let mode = mode.as_str().or(extended.as_str()).unwrap_or(by_flag);
        let query = self.query(frame)?;
        let text = self.session.explain(query, mode, &|| frame.written.parsed(), args.span)?;
        self.session.print(&(text + "\n"))
    }

    fn count_rows(&mut self, plan: &Plan, span: Span) -> Result<Object> {
        let call = Term::call("count", vec![Expr::int(1).into()]).alias("count");
        let counted = self.session.analyzer().aggregate(plan, &[], &[call])?;
        let count = self.session.run_plan(&counted, "count", span)?.iter().flatten().next();
        Ok(to_object(&count.unwrap_or(Value::Int(0)), &counted.output[0].ty, self.language))
    }

    /// All the rows, or for `tail` the last ones.
    fn last_rows(&mut self, frame: &DataFrame, action: &str, args: &Args) -> Result<Object> {
        let rows = self.collect(frame, action, args.span)?;
        let wanted = if action == "tail" { args.one()?.int()?.max(0) as usize } else { usize::MAX };
        let skipped = rows.count().saturating_sub(wanted);
        let rows = self.row_objects(frame, &rows)?;
        Ok(types::collection(rows.into_iter().skip(skipped), self.language))
    }

    /// A list of the first rows or, if no number is given, the first row itself.
    fn first_rows(&mut self, frame: &DataFrame, action: &str, args: &Args) -> Result<Object> {
        let has_count = !args.positional.is_empty() || !args.named.is_empty();
        let count = if has_count { args.one()?.int()?.max(0) as usize } else { 1 };
        let rows = self.session.run_plan(&frame.plan.limit(count), action, args.span)?;
        let mut rows = self.row_objects(frame, &rows)?;
        if has_count {
            return Ok(types::collection(rows, self.language));
        }
        Ok(rows.pop().unwrap_or(Object::None))
    }

    /// A notebook's `display`.
    pub fn display(&mut self, args: &Args) -> Result<Object> {
        for value in &args.positional {
            match value {
                Object::Spark(Spark::Frame(frame)) => {
                    show(self.session, &frame.plan, DISPLAY, args.span)?;
                }
                Object::Spark(Spark::Pandas(table)) if table.len() <= DISPLAY.rows => {
                    self.session.print(&(self.pandas_text(table, PandasStyle::WHOLE)? + "\n"))?;
                }
                Object::None => {}
                other => self.session.print(&(self.repr(other)? + "\n"))?,
            }
        }
        Ok(Object::None)
    }

    fn show_options(&self, args: &Args) -> Result<ShowOptions> {
        let [rows, truncate, vertical] = match args.bind([
            if self.is_scala() { "numRows?" } else { "n?" },
            "truncate?",
            "vertical?",
        ])? {
            [flag @ Object::Bool(_), Object::None, vertical] if self.is_scala() => {
                [Object::None, flag, vertical]
            }
            [flag @ Object::Bool(_), ..] => {
                return Err(super::not_expected(&flag, "a number of rows")
                    .help("write show(truncate=False)"));
            }
            given => given,
        };
        let truncate = if matches!(truncate, Object::None | Object::Bool(true)) {
            20
        } else {
            truncate.int()?.max(0)
        };
        Ok(ShowOptions {
            rows: if rows.is_none() { 20 } else { rows.int()?.max(0) as usize },
            truncate: truncate as usize,
            vertical: vertical.is_true()?,
        })
    }

    fn storage_level(&self, args: &Args) -> Result<&'static str> {
        let [level] = args.bind(["storageLevel?"])?;
        Ok(match (level.as_str().unwrap_or("MEMORY_AND_DISK_DESER"), self.is_scala()) {
            ("MEMORY_AND_DISK_DESER", _) | ("MEMORY_AND_DISK", true) => DEFAULT_STORAGE,
            ("MEMORY_AND_DISK" | "MEMORY_AND_DISK_SER", _) => "disk, memory, 1 replicas",
            ("MEMORY_ONLY", true) => "memory, deserialized, 1 replicas",
            ("MEMORY_ONLY" | "MEMORY_ONLY_SER", _) => "memory, 1 replicas",
            ("DISK_ONLY", _) => "disk, 1 replicas",
            (other, _) => {
                return Err(Error::unsupported(format_args!("the storage level {other}")));
            }
        })
    }
}
