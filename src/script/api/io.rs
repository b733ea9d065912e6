//! `spark.read` and `df.write`.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Spark, Written, frame, names_of, written_frame};
use crate::data::Field;
use crate::data::files::{Format, Options};
use crate::error::{Error, Result};
use crate::limits::check_partitions;
use crate::plan::explain::Parsed;
use crate::plan::logical::Plan;
use crate::script::eval::{Args, Interpreter, Object};
use crate::script::saving::{FileLayout, SaveMode};

/// What `spark.read` has been told so far.
#[derive(Default)]
pub struct Reader {
    format: Option<Format>,
    options: Options,
    schema: Option<Vec<Field>>,
}

/// What `df.write` has been told so far.
pub struct Writer {
    plan: Plan,
    layout: FileLayout,
    mode: SaveMode,
    /// The format `noop` runs the query and keeps nothing.
    discards: bool,
    options: Options,
}

pub(super) fn writer(plan: &Plan) -> Object {
    let writer = Writer {
        plan: plan.clone(),
        layout: FileLayout::default(),
        mode: SaveMode::Fail,
        discards: false,
        options: Options::default(),
    };
    Spark::Writer(Rc::new(RefCell::new(writer))).into()
}

fn fields_of(schema: &Object) -> Result<Vec<Field>> {
    if let Object::Spark(Spark::Schema(fields)) = schema {
        Ok(fields.borrow().clone())
    } else {
        Field::parse_list(schema.text()?)
    }
}

fn save_mode(name: &Object) -> Result<SaveMode> {
    Ok(match name.text()?.to_lowercase().as_str() {
        "overwrite" => SaveMode::Overwrite,
        "append" => SaveMode::Append,
        "ignore" => SaveMode::Ignore,
        "error" | "errorifexists" => SaveMode::Fail,
        other => {
            return Err(Error::analysis(
                "INVALID_SAVE_MODE",
                format!("There is no save mode called '{other}'"),
            ));
        }
    })
}

impl Interpreter<'_, '_> {
    /// An option's or a setting's value as Spark is given it.
    pub(super) fn setting_text(&self, value: &Object) -> Result<String> {
        if let Object::Bool(flag) = value { Ok(flag.to_string()) } else { self.show(value) }
    }

    pub(super) fn reader_method(
        &mut self,
        shared: &Rc<RefCell<Reader>>,
        name: &str,
        mut args: Args,
    ) -> Result<Option<Object>> {
        let mut reader = shared.borrow_mut();
        let reads = matches!(name, "csv" | "json" | "parquet" | "load");
        let paths = args
            .take("path")
            .into_iter()
            .chain(args.positional.drain(
                ..if !reads {
                    0
                } else if self.is_scala() || name == "parquet" {
                    args.positional.len()
                } else {
                    args.positional.len().min(1)
                },
            ))
            .collect::<Vec<_>>();
        let mut options: Vec<_> = Vec::new();
        match name {
            "table" => {
                return frame(&self.session.catalog.table(args.one()?.text()?)?, args.span)
                    .map(Some);
            }
            "format" => reader.format = Some(Format::parse(args.one()?.text()?)?),
            "schema" => reader.schema = Some(fields_of(&args.one()?)?),
            "option" => options.push(args.bind(["key", "value"])?.into()),
            "options" if !args.positional.is_empty() => {
                options = self.pairs(&args.positional[0])?;
            }
            _ if reads || name == "options" => {
                let second = args.positional.pop();
                let (format, schema) = if name == "load" {
                    (second.or(args.take("format")), args.take("schema"))
                } else {
                    (Some(name.into()), second.or(args.take("schema")))
                };
                reader.format = format
                    .filter(|_| reads)
                    .map(|format| Format::parse(format.text()?))
                    .transpose()?
                    .or(reader.format);
                reader.schema =
                    schema.as_ref().map(fields_of).transpose()?.or(reader.schema.take());
                options =
                    args.named.drain(..).map(|(name, value)| (Object::Str(name), value)).collect();
            }
            _ => return Ok(None),
        }
        for (key, value) in options.iter().filter(|(_, value)| !value.is_none()) {
            reader.options.set(key.text()?, &self.setting_text(value)?);
        }
        if !reads {
            return Ok(Some(Spark::Reader(shared.clone()).into()));
        }
        let mut paths = paths.iter().map(names_of).collect::<Result<Vec<_>>>()?.concat();
        paths.extend(reader.options.get("path").map(str::to_owned));
        let plan = self.session.catalog.read(
            reader.format.unwrap_or(Format::Parquet),
            &paths,
            reader.options.clone(),
            reader.schema.clone(),
        )?;
        let format = reader.format.unwrap_or(Format::Parquet).label().to_lowercase();
        let source = format!(
            "UnresolvedDataSource format: {format}, isStreaming: false, paths: {} provided",
            paths.len()
        );
        written_frame(&plan, Written::Method(Parsed::new(source, Vec::new())), args.span).map(Some)
    }

    pub(super) fn writer_method(
        &mut self,
        shared: &Rc<RefCell<Writer>>,
        name: &str,
        mut args: Args,
    ) -> Result<Option<Object>> {
        let writer = &mut *shared.borrow_mut();
        let names = |args: &Args| {
            args.flattened()?
                .iter()
                .map(|(name, _)| name.text().map(str::to_owned))
                .collect::<Result<Vec<_>>>()
        };
        match name {
            "format" if args.one()?.as_str() == Some("noop") => writer.discards = true,
            "save" if writer.discards => {
                return self
                    .session
                    .run_plan(&writer.plan, name, args.span)
                    .map(|_| Some(Object::None));
            }
            "format" => writer.layout.format = Format::parse(args.one()?.text()?)?,
            "mode" => writer.mode = save_mode(&args.one()?)?,
            "partitionBy" => writer.layout.partition_by = names(&args)?,
            "bucketBy" if !args.positional.is_empty() => {
                let count = check_partitions(args.positional.remove(0).int()?)?;
                writer.layout.buckets = Some((count, names(&args)?));
            }
            // Spark does not rely on the order within bucket files.
            "sortBy" => {}
            "option" => {
                let [key, value] = args.bind(["key", "value"])?;
                writer.options.set(key.text()?, &self.setting_text(&value)?);
            }
            "options" => {
                for (key, value) in
                    args.positional.first().map_or(Ok(Vec::new()), |options| self.pairs(options))?
                {
                    writer.options.set(key.text()?, &self.setting_text(&value)?);
                }
                self.set_options(writer, &args)?;
            }
            "insertInto" => {
                let [table, overwrite] = args.bind(["tableName", "overwrite?"])?;
                let overwrites = overwrite.is_true()? || writer.mode == SaveMode::Overwrite;
                self.session.insert(table.text()?, &writer.plan, overwrites, args.span)?;
                return Ok(Some(Object::None));
            }
            "saveAsTable" | "save" | "csv" | "json" | "parquet" | "orc" | "text" => {
                return self.save(writer, name, args).map(|()| Some(Object::None));
            }
            _ => return Ok(None),
        }
        Ok(Some(Spark::Writer(shared.clone()).into()))
    }

    fn set_options(&self, writer: &mut Writer, args: &Args) -> Result<()> {
        for (key, value) in args.named.iter().filter(|(_, value)| !value.is_none()) {
            writer.options.set(key, &self.setting_text(value)?);
        }
        Ok(())
    }

    fn save(&mut self, writer: &mut Writer, method: &str, mut args: Args) -> Result<()> {
        let is_table = method == "saveAsTable";
        let mut in_order = std::mem::take(&mut args.positional).into_iter();
        let mut argument = |name: &str| {
            in_order.next().filter(|given| !given.is_none()).or_else(|| args.take(name))
        };
        let target = argument(if is_table { "name" } else { "path" });
        let format =
            if is_table || method == "save" { argument("format") } else { Some(method.into()) };
        if let Some(format) = format {
            writer.layout.format = Format::parse(format.text()?)?;
        }
        if let Some(mode) = argument("mode") {
            writer.mode = save_mode(&mode)?;
        }
        if let Some(columns) = argument("partitionBy") {
            writer.layout.partition_by = names_of(&columns)?;
        }
        self.set_options(writer, &args)?;
        let target =
            target.or(writer.options.get("path").map(Object::from)).unwrap_or(Object::None);
        if is_table {
            self.session.save(target.text()?, &writer.plan, &writer.layout, writer.mode, args.span)
        } else {
            self.session.write(
                target.text()?,
                &writer.plan,
                (&writer.layout, &writer.options),
                writer.mode,
                args.span,
            )
        }
    }
}
