//! The statements that make, fill and drop tables, views and databases.

use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::query::renamed;
use super::statements::StatementReader;
use crate::data::files::{Format, Options};
use crate::data::{Batch, Field};
use crate::error::{Error, Result};
use crate::plan::analysis::Term;
use crate::plan::expr::{self, Attribute, Expr};
use crate::plan::logical::Plan;
use crate::script::saving::{FileLayout, SaveMode, check_width};

fn names_in(list: &str) -> Vec<String> {
    list.split(',').map(|name| name.trim().trim_matches('`').to_owned()).collect()
}

impl StatementReader<'_, '_> {
    pub fn create(&mut self) -> Result<()> {
        let replaces = self.parser.parse_keywords(&[Keyword::OR, Keyword::REPLACE]);
        let prefix = if self.word("global") { "global_temp." } else { "" };
        let _is_temporary = self.word("temp") || self.word("temporary");
        let kind = self.parser.parse_one_of_keywords(&[
            Keyword::VIEW,
            Keyword::TABLE,
            Keyword::DATABASE,
            Keyword::SCHEMA,
        ]);
        let mode = if self.parser.parse_keywords(&[Keyword::IF, Keyword::NOT, Keyword::EXISTS]) {
            SaveMode::Ignore
        } else if replaces {
            SaveMode::Overwrite
        } else {
            SaveMode::Fail
        };
        match kind {
            Some(kind @ (Keyword::VIEW | Keyword::TABLE)) => {
                let name = format!("{prefix}{}", self.name()?);
                self.create_table(&name, kind == Keyword::VIEW, mode)
            }
            Some(_) => {
                let name = self.name()?;
                self.session.catalog.create_database(&name, mode)
            }
            None => Err(Error::unsupported("creating anything but a view, a table or a database")),
        }
    }

    fn create_table(&mut self, name: &str, is_view: bool, mode: SaveMode) -> Result<()> {
        let mut columns = self.bracketed();
        let mut layout = FileLayout::default();
        let mut options = None;
        loop {
            if self.word("using") {
                layout.format = Format::parse(&self.name()?)?;
            } else if self.word("options") {
                options = Some(self.options()?);
            } else if self.word("clustered") {
                layout.buckets = Some(self.buckets()?);
            } else if self.word("partitioned") && self.word("by") {
                let list = self.bracketed().unwrap_or_default();
                layout.partition_by = names_in(&list);
                // With their types, these are more columns of the table.
                if let (Ok(fields), Some(columns)) = (Field::parse_list(&list), &mut columns) {
                    layout.partition_by = fields.into_iter().map(|field| field.name).collect();
                    *columns = format!("{columns}, {list}");
                }
            } else {
                break;
            }
        }
        let has_query =
            self.word("as") || ["select", "with", "("].iter().any(|start| self.is_next(start));
        let fields = || columns.as_deref().map(Field::parse_list).transpose();
        let mut plan = match &options {
            _ if has_query => self.query()?.0,
            Some(options) => {
                let paths = Vec::from_iter(options.get("path").map(str::to_owned));
                self.session.catalog.read(layout.format, &paths, options.clone(), fields()?)?
            }
            None => {
                self.text
                    .finish(&mut self.parser, |_| Ok(()))
                    .map_err(|_| Error::unsupported("this clause of CREATE TABLE"))?;
                let columns = Attribute::from_fields(&fields()?.unwrap_or_default());
                Plan::local(columns.clone(), Batch::from_rows(&expr::types(&columns), &[]))
            }
        };
        if let Some(names) = columns.filter(|_| is_view && options.is_none()) {
            plan = renamed(&plan, &names_in(&names))?;
        }
        if is_view || options.is_some() {
            return self.session.create_view(
                name,
                &plan.at(Some(self.text.written)),
                mode != SaveMode::Fail,
            );
        }
        self.session.save(name, &plan, &layout, mode, self.text.written)
    }

    /// The text between a pair of brackets, if one comes next.
    fn bracketed(&mut self) -> Option<String> {
        let mut depth = i32::from(self.parser.consume_token(&Token::LParen));
        let inside = std::iter::from_fn(|| {
            let token = (depth > 0).then(|| self.parser.next_token_no_skip())??.token.clone();
            depth += i32::from(token == Token::LParen) - i32::from(token == Token::RParen);
            (depth > 0).then(|| token.to_string())
        });
        Some(inside.collect()).filter(|text: &String| !text.is_empty())
    }

    fn options(&mut self) -> Result<Options> {
        let bare = |token: Token| token.to_string().trim_matches(['\'', '"']).to_owned();
        let option = |parser: &mut Parser| {
            let key = bare(parser.next_token().token);
            let _equals_is_optional = parser.consume_token(&Token::Eq);
            Ok((key, bare(parser.next_token().token)))
        };
        let pairs = self.read(|parser| {
            parser.expect_token(&Token::LParen)?;
            let pairs = parser.parse_comma_separated(option)?;
            parser.expect_token(&Token::RParen).map(|_| pairs)
        })?;
        let mut options = Options::default();
        for (key, value) in &pairs {
            options.set(key, value);
        }
        Ok(options)
    }

    /// `BY (names) [SORTED BY (…)] INTO n BUCKETS`.
    fn buckets(&mut self) -> Result<(usize, Vec<String>)> {
        self.word("by");
        let names = self.names()?;
        if self.word("sorted") && self.word("by") {
            self.bracketed();
        }
        let count = self.read(|parser| {
            parser.expect_keyword(Keyword::INTO).and_then(|_| parser.parse_literal_uint())
        })?;
        self.word("buckets");
        Ok((crate::limits::check_partitions(count.min(i64::MAX as u64) as i64)?, names))
    }

    pub fn insert(&mut self) -> Result<()> {
        let overwrites = self
            .read(|parser| parser.expect_one_of_keywords(&[Keyword::INTO, Keyword::OVERWRITE]))?
            == Keyword::OVERWRITE;
        self.word("table");
        let (name, table) = self.table()?;
        let fixed = if self.word("partition") { self.partition_values()? } else { Vec::new() };
        if overwrites && !fixed.is_empty() {
            return Err(Error::unsupported("INSERT OVERWRITE of one partition"));
        }
        let analyzer = self.session.analyzer();
        let column = |name: &String| analyzer.require(std::slice::from_ref(name), &table.output);
        let mut values: Vec<_> = fixed
            .into_iter()
            .map(|(name, value)| Ok((column(&name)?, value)))
            .collect::<Result<_>>()?;
        let is_open = |column: &&Attribute| !values.iter().any(|(given, _)| given == *column);
        let mut targets: Vec<_> = table.output.iter().filter(is_open).cloned().collect();
        if let [Token::LParen, Token::Word(_), Token::Comma | Token::RParen] =
            self.parser.peek_tokens()
        {
            let names = self.names()?;
            let column = |name: &String| {
                self.session.analyzer().require(std::slice::from_ref(name), &table.output)
            };
            targets = names.iter().map(column).collect::<Result<_>>()?;
        }
        let (rows, _) = self.query()?;
        check_width(&name, targets.len(), rows.output.len())?;
        values.extend(targets.into_iter().zip(rows.output.iter().map(Term::from)));
        let value_of = |wanted: &Attribute| {
            let given = values.iter().find(|(column, _)| column == wanted);
            given
                .map_or_else(|| Expr::null(&wanted.ty).into(), |(_, value)| value.clone())
                .alias(&wanted.name)
        };
        let rows = self
            .session
            .analyzer()
            .select(&rows, &table.output.iter().map(value_of).collect::<Vec<_>>())?;
        self.session.insert(&name, &rows, overwrites, self.text.written)
    }

    /// `(day = 3, shop)`. A column with no value takes it from the rows.
    fn partition_values(&mut self) -> Result<Vec<(String, Term)>> {
        let entry = |parser: &mut Parser| {
            let name = parser.parse_identifier()?.value;
            parser.consume_token(&Token::Eq).then(|| Ok((name, parser.parse_expr()?))).transpose()
        };
        let entries = self.read(|parser| {
            parser.expect_token(&Token::LParen)?;
            let entries = parser.parse_comma_separated(entry)?;
            parser.expect_token(&Token::RParen).map(|_| entries)
        })?;
        let lowering = self.lowering();
        entries
            .into_iter()
            .flatten()
            .map(|(name, value)| Ok((name, lowering.term(&value)?)))
            .collect()
    }

    pub fn drop(&mut self) -> Result<()> {
        let kind = self.read(|parser| {
            parser.expect_one_of_keywords(&[
                Keyword::VIEW,
                Keyword::TABLE,
                Keyword::DATABASE,
                Keyword::SCHEMA,
            ])
        })?;
        let may_be_missing = self.parser.parse_keywords(&[Keyword::IF, Keyword::EXISTS]);
        let name = self.name()?;
        if matches!(kind, Keyword::DATABASE | Keyword::SCHEMA) {
            let drops_tables = self.word("cascade");
            return self.session.catalog.drop_database(&name, may_be_missing, drops_tables);
        }
        if !may_be_missing {
            self.session.catalog.table(&name)?;
        }
        self.session.drop_table(&name);
        Ok(())
    }
}
