//! Spark SQL: parsed by sqlparser, and lowered to the same analyser calls as the DataFrame API makes.

mod expr;
mod inline_tables;
mod query;
mod statements;
mod text;

use sqlparser::ast::SelectItem;
use sqlparser::tokenizer::Token;

pub(super) use text::tokens;

use self::query::Lowering;
use self::text::SqlText;
use super::api::{ShowOptions, show};
use super::session::{Session, check_size};
use crate::error::{Result, Span};
use crate::plan::analysis::Term;
use crate::plan::logical::Plan;

/// `expr("…")`, or the argument of `selectExpr` or `filter`. `written` is where the string stands in the script.
pub(super) fn expression(session: &Session, sql: &str, written: Span) -> Result<Term> {
    let text = SqlText::embedded(sql, session.source, written);
    let item: SelectItem = text.parse(|parser| parser.parse_select_item())?;
    Lowering::new(session, text).item(&item)
}

/// `spark.sql("…")`. A command runs at once, and a query when an action asks for it.
pub(super) fn statement(session: &mut Session, sql: &str, written: Span) -> Result<Plan> {
    let text = SqlText::embedded(sql, session.source, written);
    Ok(statements::run(session, &text)?.into_plan())
}

/// The rows that a query in a `.sql` file shows.
pub(super) const SHOWN_ROWS: usize = 1000;

/// Where each statement of a `.sql` file is.
pub(super) fn statements(source: &str) -> Result<Vec<Span>> {
    let whole = SqlText::embedded(source, source, Span::new(0, source.len()));
    let span = |statement: &[sqlparser::tokenizer::TokenWithSpan]| {
        let words = statement.iter().filter(|token| !matches!(token.token, Token::Whitespace(_)));
        words.filter_map(|token| whole.span(token.span)).reduce(Span::to)
    };
    Ok(whole.tokens()?.split(|token| token.token == Token::SemiColon).filter_map(span).collect())
}

/// A `.sql` file: each query's rows are shown in full, and each EXPLAIN's plan.
pub(super) fn run_file(session: &mut Session) -> Result<()> {
    let (source, mut last_query) = (session.source, None);
    for span in statements(source)? {
        let text = SqlText::embedded(&source[span.start..span.end], source, span);
        match statements::run(session, &text).map_err(|error| error.at(span))? {
            statements::Answer::Rows(plan) => {
                check_size(&plan)?;
                // The last query is the one that is asked for by name, and it is run then.
                if session.environment.collect.is_empty() {
                    show(
                        session,
                        &plan.at(Some(span)),
                        ShowOptions { rows: SHOWN_ROWS, truncate: 0, vertical: false },
                        span,
                    )?;
                }
                last_query = Some(plan.at(Some(span)));
            }
            statements::Answer::Plan(text) => session.print(&text)?,
            statements::Answer::Done(_) => {}
        }
    }
    session.collect_named(&|name| last_query.clone().filter(|_| name == "result"))
}
