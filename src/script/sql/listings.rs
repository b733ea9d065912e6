//! The statements that list what the catalogue holds: SHOW and DESCRIBE.

use sqlparser::tokenizer::Token;

use super::statements::StatementReader;
use crate::data::{Batch, DataType, Value};
use crate::error::{Error, Result};
use crate::plan::expr::{self, Attribute};
use crate::plan::logical::Plan;

/// Rows of text, or of flags where the first row has one.
pub(in crate::script) fn text_table(names: &[&str], rows: &[Vec<Value>]) -> Plan {
    let column = |(place, name): (usize, &&str)| {
        let is_flag = rows.first().is_some_and(|row| matches!(row[place], Value::Bool(_)));
        Attribute::new(
            name,
            if is_flag { DataType::Boolean } else { DataType::String },
            rows.iter().any(|row| row[place].is_null()),
        )
    };
    let columns: Vec<_> = names.iter().enumerate().map(column).collect();
    let rows = Batch::from_rows(&expr::types(&columns), rows);
    Plan::local(columns, rows)
}

impl StatementReader<'_, '_> {
    pub fn show(&mut self) -> Result<Plan> {
        let what = self.parser.next_token().to_string().to_uppercase();
        let names_database = what == "TABLES" && (self.word("in") || self.word("from"));
        let database = if names_database {
            self.name()?
        } else {
            self.session.catalog.current_database.clone()
        };
        self.session.catalog.check_database(&database)?;
        let is_all = self.is_at_end();
        let catalog = &self.session.catalog;
        let one_each = |texts: Vec<String>| {
            texts.into_iter().map(|text| vec![text.into()]).collect::<Vec<_>>()
        };
        Ok(match what.as_str() {
            "TABLES" if is_all => {
                let row = |(database, name): (Option<&str>, &str)| {
                    vec![
                        database.unwrap_or_default().into(),
                        name.into(),
                        Value::Bool(database.is_none()),
                    ]
                };
                text_table(
                    &["namespace", "tableName", "isTemporary"],
                    &catalog.tables(&database).into_iter().map(row).collect::<Vec<_>>(),
                )
            }
            "DATABASES" | "SCHEMAS" if is_all => {
                text_table(&["namespace"], &one_each(catalog.databases.iter().cloned().collect()))
            }
            "PARTITIONS" => {
                let name = self.name()?;
                let table = self.session.catalog.saved_table(&name).map(|(table, _)| table);
                let Some(table) =
                    table.filter(|table| table.partition_columns > 0 && self.is_at_end())
                else {
                    return Err(Error::unsupported(
                        "SHOW PARTITIONS, except for the whole of a partitioned table",
                    ));
                };
                let mut folders = table.folder_names(&vec![true; table.files().len()]);
                folders.sort();
                text_table(&["partition"], &one_each(folders.into_iter().collect()))
            }
            _ => return Err(Error::unsupported(format_args!("this form of SHOW {what}"))),
        })
    }

    pub fn describe(&mut self) -> Result<Plan> {
        self.word("table");
        let name = self.name()?;
        if !self.is_at_end() {
            return Err(Error::unsupported("DESCRIBE, except for the columns of a table"));
        }
        let row = |column: &Attribute| {
            vec![(*column.name).into(), column.ty.to_string().into(), Value::Null]
        };
        let table = self.session.catalog.table(&name)?;
        let mut rows: Vec<_> = table.output.iter().map(row).collect();
        let partitioned =
            self.session.catalog.saved_table(&name).map_or(0, |(table, _)| table.partition_columns);
        if partitioned > 0 {
            rows.push(["# Partition Information", "", ""].map(Value::from).to_vec());
            rows.push(["# col_name", "data_type", "comment"].map(Value::from).to_vec());
            rows.extend(table.output[table.output.len() - partitioned..].iter().map(row));
        }
        Ok(text_table(&["col_name", "data_type", "comment"], &rows))
    }

    fn is_at_end(&self) -> bool {
        matches!(self.parser.peek_token().token, Token::EOF | Token::SemiColon)
    }
}
