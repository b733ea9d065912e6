//! Spark SQL: parsed by sqlparser, and lowered to the same analyser calls as the DataFrame API
//! makes.

mod calls;
mod expr;
mod from;
mod inline_tables;
mod listings;
mod parsed;
mod query;
mod select;
mod statements;
mod tables;
mod text;

use sqlparser::ast::SelectItem;
use sqlparser::tokenizer::Token;
use std::borrow::Cow;
use std::rc::Rc;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

pub(super) use listings::text_table;
pub(super) use parsed::parsed_join;
pub(super) use query::Parameters;
pub(super) use text::tokens;

use self::query::Lowering;
use self::statements::StatementResult;
use self::text::SqlText;
use super::api::{ShowOptions, show};
use super::session::{Session, check_size};
use crate::error::{Result, Span};
use crate::plan::analysis::{SubquerySource, Term};
use crate::plan::logical::Plan;

/// `expr("…")`, or the argument of `selectExpr` or `filter`. `written` is where the string stands
/// in the script.
pub(super) fn expression(session: &Session, sql: &str, written: Span) -> Result<Term> {
    let text = SqlText::embedded(sql, session.source, written);
    let item: SelectItem = text.parse(|parser| parser.parse_select_item())?;
    Lowering::new(session, text).item(&item)
}

/// Replaces each `${name}` with the value of that setting, or with nothing if it is not set.
fn with_settings<'a>(session: &Session, sql: &'a str) -> Cow<'a, str> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{(?:(?:spark|sparkconf|hivevar|hiveconf):)?([^\s:}]+)\}")
            .expect("the pattern is valid")
    });
    VARIABLE.replace_all(sql, |found: &Captures| {
        session.settings.get(&found[1]).ok().flatten().unwrap_or_default().to_owned()
    })
}

/// `spark.sql("…")`. A command runs at once, and a query when an action asks for it.
pub(super) fn statement(
    session: &mut Session,
    sql: &str,
    parameters: Parameters,
    written: Span,
) -> Result<(Plan, Option<Rc<dyn SubquerySource>>)> {
    let text = SqlText::embedded(&with_settings(session, sql), session.source, written);
    Ok(match statements::run(session, &text, parameters)? {
        StatementResult::Rows(plan, written) => (plan, written),
        StatementResult::Plan(text) => {
            (listings::text_table(&["plan"], &[vec![text.into()]]), None)
        }
        StatementResult::Done(plan) => (plan, None),
    })
}

/// The rows that a query in a `.sql` file shows.
pub(super) const SHOWN_ROWS: usize = 1000;

/// Where each statement in the part `part` of `source` is.
pub(super) fn statements(source: &str, part: Span) -> Result<Vec<Span>> {
    let whole = SqlText::embedded(&source[part.start..part.end], source, part);
    let span = |statement: &[sqlparser::tokenizer::TokenWithSpan]| {
        let words = statement.iter().filter(|token| !matches!(token.token, Token::Whitespace(_)));
        words.filter_map(|token| whole.span(token.span)).reduce(Span::to)
    };
    Ok(whole.tokens()?.split(|token| token.token == Token::SemiColon).filter_map(span).collect())
}

/// Runs the statements in the part `part` of `source`, and gives the last query. Each EXPLAIN
/// prints its plan, and each query its rows if there is a `look` for them.
pub(super) fn run_statements(
    session: &mut Session,
    source: &str,
    part: Span,
    look: Option<ShowOptions>,
) -> Result<Option<Plan>> {
    let mut last_query = None;
    for span in statements(source, part)? {
        let text =
            SqlText::embedded(&with_settings(session, &source[span.start..span.end]), source, span);
        match statements::run(session, &text, Parameters::new()).map_err(|error| error.at(span))? {
            StatementResult::Rows(plan, _) => {
                check_size(&plan)?;
                let plan = plan.at(Some(span));
                if let Some(look) = look {
                    show(session, &plan, look, span)?;
                }
                last_query = Some(plan);
            }
            StatementResult::Plan(text) => session.print(&text)?,
            StatementResult::Done(_) => {}
        }
    }
    Ok(last_query)
}

/// A `.sql` file: each query's rows are shown in full, and each EXPLAIN's plan.
pub(super) fn run_file(session: &mut Session) -> Result<()> {
    let source = session.source;
    // If the last query is asked for by name, it is run then.
    let look = session.environment.collect.is_empty().then_some(ShowOptions {
        rows: SHOWN_ROWS,
        truncate: 0,
        vertical: false,
    });
    let last_query = run_statements(session, source, Span::new(0, source.len()), look)?;
    session.collect_named(&|name| last_query.clone().filter(|_| name == "result"))
}
