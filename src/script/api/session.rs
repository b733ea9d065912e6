//! `spark`, its builder, and `spark.conf`.

use std::rc::Rc;

use super::column::value_term;
use super::context::{APP_NAME, MASTER};
use super::{Handle, Spark, Written, frame, written_frame};
use crate::error::{Error, Result};
use crate::plan::logical::Plan;
use crate::script::eval::{Args, Interpreter, Object};
use crate::script::{Language, literal, sql};

impl Interpreter<'_, '_> {
    pub(super) fn session_property(&self, handle: Handle, name: &str) -> Option<Object> {
        Some(match (handle, name) {
            (Handle::Session, "read") => Spark::Reader(Rc::default()).into(),
            (Handle::Session, "conf") => Spark::Handle(Handle::Conf).into(),
            (Handle::Session, "catalog") => Spark::Handle(Handle::Catalog).into(),
            (Handle::Session, "sparkContext") => Spark::Handle(Handle::Context).into(),
            (Handle::Session, "builder") => Spark::Handle(Handle::Builder).into(),
            (Handle::Session | Handle::Context, "version") => "4.3.0".into(),
            (Handle::Session, "udf") => Spark::Handle(Handle::Functions).into(),
            (Handle::Session, "sparkSession" | "sqlContext") => Spark::Handle(handle).into(),
            (Handle::Context, "master") => self.master().into(),
            (Handle::Context, "appName") => self.app_name().into(),
            (Handle::Context, "defaultParallelism") => self.session.settings.parallelism().into(),
            _ => return None,
        })
    }

    pub(super) fn session_method(
        &mut self,
        handle: Handle,
        name: &str,
        args: Args,
    ) -> Result<Option<Object>> {
        let span = args.span;
        Ok(Some(match (handle, name) {
            (Handle::Session, "createDataFrame") => {
                let [data, schema, ..] =
                    args.bind(["data", "schema?", "samplingRatio?", "verifySchema?"])?;
                self.create_frame(&data, &schema, span)?
            }
            (Handle::Session, "range") => frame(&self.range(&args)?, span)?,
            (Handle::Session, "sql") => self.sql(args)?,
            (Handle::Session, "table") => {
                frame(&self.session.catalog.table(args.one()?.text()?)?, span)?
            }
            (Handle::Session, "stop" | "close") => Object::None,
            (Handle::Session, "getOrCreate") => Spark::Handle(handle).into(),
            (Handle::Context, _) => self.context_method(name, &args)?,
            (Handle::Functions, "register") => self.register_udf(&args)?,
            (Handle::Builder, "master" | "setMaster") => {
                self.session.settings.set(MASTER, args.one()?.text()?)?;
                Spark::Handle(handle).into()
            }
            (Handle::Builder, "appName" | "setAppName") => {
                self.session.settings.set(APP_NAME, args.one()?.text()?)?;
                Spark::Handle(handle).into()
            }
            (Handle::Builder, "enableHiveSupport") => Spark::Handle(handle).into(),
            (Handle::Builder, "setAll") => {
                for (key, value) in self.pairs(&args.one()?)? {
                    let value = self.setting_text(&value)?;
                    self.session.settings.set(key.text()?, &value)?;
                }
                Spark::Handle(handle).into()
            }
            (Handle::Builder, "getOrCreate") => Spark::Handle(Handle::Session).into(),
            (Handle::Builder | Handle::Conf, "config" | "set") => {
                self.configure(handle, &args)?;
                if handle == Handle::Conf { Object::None } else { Spark::Handle(handle).into() }
            }
            (Handle::Conf | Handle::Builder, "get") => match args.bind(["key", "default?"])? {
                [key, Object::None] => {
                    self.session.settings.get(key.text()?)?.map_or(Object::None, Object::from)
                }
                [key, default] => {
                    self.session.settings.written(key.text()?).map_or(default, Object::from)
                }
            },
            (Handle::Conf, "unset") => {
                self.session.settings.unset(args.one()?.text()?).map(|()| Object::None)?
            }
            (Handle::Catalog, _) => return self.catalog_method(name, &args),
            _ => return Ok(None),
        }))
    }

    fn range(&self, args: &Args) -> Result<Plan> {
        let [start, end, step, slices] = args.bind(["start", "end?", "step?", "numPartitions?"])?;
        let [start, end] = if end.is_none() { [Object::Int(0), start] } else { [start, end] };
        let whole = |number: &Object| match number.as_int() {
            Some(int) => Ok(int),
            None => number.float().map(|float| float as i64),
        };
        let settings = &self.session.settings;
        let slices = slices.as_int().unwrap_or(settings.parallelism() as i64);
        Plan::range(
            whole(&start)?,
            whole(&end)?,
            step.as_int().unwrap_or(1),
            Some(slices),
            settings,
        )
    }

    /// A builder may set anything, and `spark.conf` only what can change in a running session.
    fn configure(&mut self, handle: Handle, args: &Args) -> Result<()> {
        let [key, value, _, map] = args.bind(["key?", "value?", "conf?", "map?"])?;
        let pairs = if map.is_none() { vec![(key, value)] } else { self.pairs(&map)? };
        for (key, value) in &pairs {
            let Some(key) = key.as_str() else { continue };
            let value = self.setting_text(value)?;
            if handle == Handle::Conf {
                self.session.settings.change(key, &value)?;
            } else {
                self.session.settings.set(key, &value)?;
            }
        }
        Ok(())
    }

    /// `spark.sql(query, args, **names)`. `args` fills `:name` or `?`, and `names` fill `{name}`.
    fn sql(&mut self, mut args: Args) -> Result<Object> {
        let query = args.take("sqlQuery");
        args.positional.splice(..0, query);
        let given =
            args.take("args").or(args.positional.get(1).cloned()).unwrap_or(Object::list([]));
        let mut parameters = sql::Parameters::new();
        if let Object::Dict(named) = &given {
            for (name, value) in named.borrow().iter() {
                parameters.insert(format!(":{}", name.text()?), value_term(value)?);
            }
        } else {
            for (number, value) in (1..).zip(given.iterate()?) {
                parameters.insert(format!("?{number}"), value_term(&value)?);
            }
        }
        let mut text = args.positional.first().unwrap_or(&Object::None).text()?.to_owned();
        let mut views = Vec::new();
        if !args.named.is_empty() {
            let mut names = Args::default();
            for (name, value) in &args.named {
                names.named.push((name.clone(), self.in_sql(value, &mut views)?.into()));
            }
            text = self.brace_format(&text, &names, &mut 0)?;
        }
        let answer = sql::statement(self.session, &text, parameters, args.span_of(0));
        for view in &views {
            self.session.catalog.views.remove(view);
        }
        let (plan, query) = answer?;
        written_frame(&plan, query.map_or(Written::Resolved, Written::Sql), args.span)
    }

    /// A value as SQL text. A DataFrame becomes a view, whose name is added to `views`.
    fn in_sql(&mut self, value: &Object, views: &mut Vec<String>) -> Result<String> {
        Ok(match value {
            Object::Spark(Spark::Frame(frame)) => {
                let name = format!("_pyspark_{}", frame.plan.id);
                self.session.catalog.views.insert(name.clone(), frame.plan.clone());
                views.push(name.clone());
                name
            }
            Object::Str(text) => literal::string(text, Language::Sql),
            Object::Int(_) | Object::Float(_) | Object::Bool(_) => self.show(value)?,
            _ => {
                return Err(Error::unsupported(format_args!(
                    "a {} between braces in spark.sql",
                    value.type_name()
                )));
            }
        })
    }
}
