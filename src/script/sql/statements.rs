//! SQL's statements. sqlparser reads the queries; the few commands are read here, word by word.

use std::rc::Rc;

use sqlparser::keywords::Keyword as K;
use sqlparser::parser::{IsOptional, Parser, ParserError};

use super::query::{Lowering, ParsedQuery};
use super::text::SqlText;
use super::{Parameters, text_table};
use crate::error::{Error, Result};
use crate::plan::analysis::SubquerySource;
use crate::plan::logical::Plan;
use crate::script::session::{DEFAULT_STORAGE, Session};

/// What a statement gives.
pub(super) enum StatementResult {
    /// With the query as it was written, if they are a query's.
    Rows(Plan, Option<Rc<dyn SubquerySource>>),
    /// What EXPLAIN prints.
    Plan(String),
    /// What a command gives `spark.sql`. A file does not show it.
    Done(Plan),
}

/// One statement, while it is being read.
pub(super) struct StatementReader<'s, 'a> {
    pub session: &'s mut Session<'a>,
    pub text: &'s SqlText,
    pub parser: Parser<'static>,
    parameters: Rc<Parameters>,
}

pub(super) fn run(
    session: &mut Session,
    text: &SqlText,
    parameters: Parameters,
) -> Result<StatementResult> {
    let mut command =
        StatementReader { session, text, parser: text.parser()?, parameters: Rc::new(parameters) };
    let first = command.parser.next_token().to_string().to_uppercase();
    match first.as_str() {
        "EXPLAIN" => return command.explain(),
        "SET" => return command.set(),
        "SHOW" => return Ok(StatementResult::Rows(command.show()?, None)),
        "DESCRIBE" | "DESC" => return Ok(StatementResult::Rows(command.describe()?, None)),
        "RESET" => command.session.settings.unset(text.rest(&command.parser.peek_token()))?,
        "CREATE" => command.create()?,
        "INSERT" => command.insert()?,
        "DROP" => command.drop()?,
        "USE" => command.use_database()?,
        "CACHE" | "UNCACHE" => command.cache(first == "CACHE")?,
        "CLEAR" => command.session.clear_caches(),
        // Of the statistics, only a table's size matters without the cost-based optimiser.
        "ANALYZE" | "REFRESH" => {
            command.read(|parser| parser.expect_keyword(K::TABLE))?;
            let (name, _) = command.table()?;
            if first == "ANALYZE" {
                command.session.catalog.analyze(&name);
            }
        }
        "ALTER" | "UPDATE" | "DELETE" | "MERGE" | "TRUNCATE" | "DECLARE" => {
            return Err(Error::unsupported(format_args!("the {first} statement")));
        }
        _ => {
            command.parser.prev_token();
            let (plan, written) = command.query()?;
            return Ok(StatementResult::Rows(plan, Some(written)));
        }
    }
    Ok(StatementResult::Done(text_table(&[], &[])))
}

impl StatementReader<'_, '_> {
    pub fn read<T>(
        &mut self,
        read: impl FnOnce(&mut Parser) -> Result<T, ParserError>,
    ) -> Result<T> {
        read(&mut self.parser).map_err(|error| self.text.error(&error))
    }

    pub fn is_next(&self, word: &str) -> bool {
        self.parser.peek_token().to_string().eq_ignore_ascii_case(word)
    }

    /// Passes over `word`, if it comes next.
    pub fn word(&mut self, word: &str) -> bool {
        let is_next = self.is_next(word);
        if is_next {
            self.parser.next_token();
        }
        is_next
    }

    pub fn name(&mut self) -> Result<String> {
        self.read(|parser| parser.parse_object_name(false))
            .map(|name| super::query::parts(&name).join("."))
    }

    pub fn names(&mut self) -> Result<Vec<String>> {
        Ok(self
            .read(|parser| parser.parse_parenthesized_column_list(IsOptional::Optional, false))?
            .into_iter()
            .map(|name| name.value)
            .collect())
    }

    pub fn table(&mut self) -> Result<(String, Plan)> {
        let name = self.name()?;
        self.session.catalog.table(&name).map(|plan| (name, plan))
    }

    pub fn lowering(&self) -> Lowering {
        Lowering {
            parameters: self.parameters.clone(),
            ..Lowering::new(self.session, self.text.clone())
        }
    }

    /// Reads the rest of the statement as a query.
    pub fn query(&mut self) -> Result<(Plan, Rc<dyn SubquerySource>)> {
        let query = *self.text.finish(&mut self.parser, |parser| parser.parse_query())?;
        let written = ParsedQuery { lowering: self.lowering(), query };
        let plan = written.plan(self.session.analyzer());
        for warning in written.lowering.warnings.take() {
            self.session.warn(&warning);
        }
        Ok((plan?, Rc::new(written)))
    }

    fn use_database(&mut self) -> Result<()> {
        let _is_spelt_out = self.word("database") || self.word("schema");
        let name = self.name()?;
        self.session.catalog.use_database(&name)
    }

    fn explain(&mut self) -> Result<StatementResult> {
        let mode = ["formatted", "extended", "cost", "codegen"]
            .into_iter()
            .find(|mode| self.word(mode))
            .unwrap_or("simple");
        let (plan, written) = self.query()?;
        let query = self.session.plan(&plan.at(Some(self.text.written)))?;
        self.session
            .explain(&query, mode, &|| written.parsed(), self.text.written)
            .map(StatementResult::Plan)
    }

    fn set(&mut self) -> Result<StatementResult> {
        let assignment = self.text.rest(&self.parser.peek_token());
        let (key, value) = assignment
            .split_once('=')
            .map_or((assignment, None), |(key, value)| (key.trim(), Some(value.trim())));
        value.map_or(Ok(()), |value| self.session.settings.change(key, value))?;
        let value = self.session.settings.get(key)?.unwrap_or("<undefined>");
        Ok(StatementResult::Done(text_table(&["key", "value"], &[vec![key.into(), value.into()]])))
    }

    fn cache(&mut self, wanted: bool) -> Result<()> {
        let is_lazy = self.word("lazy");
        self.read(|parser| parser.expect_keyword(K::TABLE))?;
        let name = self.name()?;
        if self.word("as") {
            let (plan, _) = self.query()?;
            self.session.create_view(&name, &plan, false)?;
        }
        let plan = self.session.catalog.table(&name)?;
        if !wanted {
            self.session.uncache(&plan);
            return Ok(());
        }
        self.session.cache(&plan, DEFAULT_STORAGE, Some(name))?;
        if is_lazy {
            Ok(())
        } else {
            self.session.run_plan(&plan.project(Vec::new()), "cache", self.text.written).map(drop)
        }
    }
}
