//! `spark.catalog`.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::script::eval::{Args, Interpreter, Object, RecordClass, SequenceKind};
use crate::script::session::DEFAULT_STORAGE;

fn record<const N: usize>(class: &str, fields: [(&str, Object); N]) -> Object {
    let (names, values): (Vec<_>, Vec<_>) =
        fields.into_iter().map(|(name, value)| (name.to_owned(), value)).unzip();
    Object::sequence(
        SequenceKind::Record(Rc::new(RecordClass {
            name: class.into(),
            fields: names,
            types: Vec::new(),
        })),
        values,
    )
}

fn table_record((database, name): (Option<&str>, &str)) -> Object {
    record(
        "Table",
        [
            ("name", name.into()),
            ("catalog", database.map_or(Object::None, |_| "spark_catalog".into())),
            ("namespace", Object::list(database.map(Object::from))),
            ("description", Object::None),
            ("tableType", if database.is_some() { "MANAGED" } else { "TEMPORARY" }.into()),
            ("isTemporary", Object::Bool(database.is_none())),
        ],
    )
}

impl Interpreter<'_, '_> {
    pub(super) fn catalog_method(&mut self, name: &str, args: &Args) -> Result<Option<Object>> {
        let first = args.positional.first().or(args.named.first().map(|(_, value)| value));
        let table = first.and_then(Object::as_str).unwrap_or_default();
        let plan = self.session.catalog.table(table);
        match name {
            "clearCache" => self.session.clear_caches(),
            "cacheTable" => self.session.cache(&plan?, DEFAULT_STORAGE, Some(table.to_owned()))?,
            "uncacheTable" => self.session.uncache(&plan?),
            "refreshTable" => {}
            "setCurrentDatabase" => self.session.catalog.use_database(table)?,
            _ => {
                let catalog = &self.session.catalog;
                return Ok(Some(match name {
                    "isCached" => Object::Bool(self.session.is_cached(&plan?)),
                    "tableExists" => Object::Bool(plan.is_ok()),
                    "databaseExists" => Object::Bool(catalog.check_database(table).is_ok()),
                    "currentDatabase" => catalog.current_database.as_str().into(),
                    "dropTempView" => Object::Bool(self.session.drop_table(table)),
                    "dropGlobalTempView" => {
                        Object::Bool(self.session.drop_table(&format!("global_temp.{table}")))
                    }
                    "listTables" | "listColumns" if self.is_scala() => {
                        return Err(Error::unsupported("typed Datasets")
                            .help("use SHOW TABLES or DESCRIBE"));
                    }
                    "listTables" if args.positional.len() + args.named.len() <= 1 => {
                        let database =
                            if first.is_none() { &catalog.current_database } else { table };
                        catalog.check_database(database)?;
                        Object::list(catalog.tables(database).into_iter().map(table_record))
                    }
                    "listColumns" => self.list_columns(table)?,
                    _ => return Ok(None),
                }));
            }
        }
        Ok(Some(Object::None))
    }

    fn list_columns(&self, table: &str) -> Result<Object> {
        let columns = self.session.catalog.table(table)?.output.clone();
        let saved = self.session.catalog.saved_table(table);
        let stored = saved.as_ref().map_or(columns.len(), |(table, _)| table.stored_fields().len());
        let bucketed =
            saved.and_then(|(_, buckets)| buckets).map_or_default(|buckets| buckets.columns);
        Ok(Object::list(columns.iter().enumerate().map(|(place, column)| {
            record(
                "Column",
                [
                    ("name", (*column.name).into()),
                    ("description", Object::None),
                    ("dataType", column.ty.to_string().into()),
                    ("nullable", Object::Bool(column.nullable)),
                    ("isPartition", Object::Bool(place >= stored)),
                    ("isBucket", Object::Bool(bucketed.contains(&place))),
                    ("isCluster", Object::Bool(false)),
                ],
            )
        })))
    }
}
