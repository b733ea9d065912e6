//! The parsed plan: a query as it was written, before any name was looked up. Spark puts a quote in
//! front of each part that is not resolved yet.

use super::Line;
use super::logical::{Phase, of_plan};
use super::operators::bracketed;
use crate::plan::Tree;
use crate::plan::analysis::{Term, TermKind};
use crate::plan::expr::{Arithmetic, Comparison, Expr, SubqueryKind, list};
use crate::plan::logical::Plan;

/// Whether an expression was written in SQL, or built from `Column` objects.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Sql,
    Columns,
}

/// A part of an operator's line.
#[derive(Clone)]
enum Piece {
    Text(String),
    Term(Term, Spelling),
    /// A select list, whose entries need names.
    Named(Vec<Term>, Spelling),
    Keys(Vec<Term>, Spelling),
    Order(Vec<Term>, Spelling),
}

/// One operator of a parsed plan, above its inputs.
#[derive(Clone, Default)]
pub struct Parsed {
    pieces: Vec<Piece>,
    /// The queries that WITH names.
    inner: Vec<Parsed>,
    children: Vec<Parsed>,
    /// A DataFrame that this is made from, which was analysed when it was made.
    analyzed: Option<Plan>,
}

impl From<&Plan> for Parsed {
    fn from(plan: &Plan) -> Self {
        Self { analyzed: Some(plan.clone()), ..Self::default() }
    }
}

impl Parsed {
    pub fn new(text: impl Into<String>, children: Vec<Self>) -> Self {
        Self { children, ..Self::default() }.text(text)
    }

    /// A new operator above this one.
    pub fn under(self, text: impl Into<String>) -> Self {
        Self::new(text, vec![self])
    }

    fn with(mut self, piece: Piece) -> Self {
        self.pieces.push(piece);
        self
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(Piece::Text(text.into()))
    }

    pub fn term(self, term: &Term, spelling: Spelling) -> Self {
        self.with(Piece::Term(term.clone(), spelling))
    }

    pub fn named(self, terms: &[Term], spelling: Spelling) -> Self {
        self.with(Piece::Named(terms.to_vec(), spelling))
    }

    pub fn keys(self, terms: &[Term], spelling: Spelling) -> Self {
        self.with(Piece::Keys(terms.to_vec(), spelling))
    }

    pub fn order(self, terms: &[Term], spelling: Spelling) -> Self {
        self.with(Piece::Order(terms.to_vec(), spelling))
    }

    pub fn with_inner(self, inner: Vec<Self>) -> Self {
        Self { inner, ..self }
    }

    /// Aliases and subqueries take the numbers that they have in `analyzed`.
    pub(super) fn lines(&self, analyzed: &Plan) -> Line<'static> {
        if let Some(plan) = &self.analyzed {
            return of_plan(plan, Phase::Analyzed).into_text();
        }
        let mut writer = Writer { analyzed, subqueries: Vec::new() };
        let text = self.pieces.iter().map(|piece| writer.piece(piece)).collect();
        let named = self.inner.iter().map(|inner| inner.lines(analyzed));
        let children = self.children.iter().map(|child| child.lines(analyzed)).collect();
        Line { text, inner: named.chain(writer.subqueries).collect(), children, ..Line::default() }
    }
}

impl Line<'_> {
    fn into_text(self) -> Line<'static> {
        let all = |lines: Vec<Self>| lines.into_iter().map(Self::into_text).collect();
        Line {
            text: self.text,
            inner: all(self.inner),
            children: all(self.children),
            ..Line::default()
        }
    }
}

/// Writes the expressions of one operator.
struct Writer<'a> {
    analyzed: &'a Plan,
    subqueries: Vec<Line<'static>>,
}

/// Every part of every expression in `plan` and in its subqueries, from the top down.
fn all_parts(plan: &Plan) -> Vec<&Expr> {
    let here: Vec<_> = plan.walk().flat_map(|node| node.op.exprs()).flat_map(Tree::walk).collect();
    let inside = here
        .iter()
        .filter_map(|part| part.as_subquery())
        .flat_map(|subquery| all_parts(&subquery.notes.written));
    here.iter().copied().chain(inside).collect()
}

impl Writer<'_> {
    fn piece(&mut self, piece: &Piece) -> String {
        match piece {
            Piece::Text(text) => text.clone(),
            Piece::Term(term, spelling) => self.term(term, *spelling),
            Piece::Keys(terms, spelling) => {
                bracketed(terms.iter().map(|term| self.term(term, *spelling)))
            }
            Piece::Named(terms, spelling) => bracketed(terms.iter().map(|term| {
                let text = self.term(term, *spelling);
                let is_unnamed = matches!(
                    term.kind,
                    TermKind::Call { .. }
                        | TermKind::Cast(..)
                        | TermKind::Over(_)
                        | TermKind::Udf(_)
                        | TermKind::Subquery(..)
                );
                if is_unnamed || term.as_expr().is_some_and(|expr| expr.as_attribute().is_none()) {
                    format!("unresolvedalias({text})")
                } else {
                    text
                }
            })),
            Piece::Order(terms, spelling) => bracketed(terms.iter().map(|term| {
                let text = self.term(term, *spelling);
                if let TermKind::Sort(_) = term.kind { text } else { text + " ASC NULLS FIRST" }
            })),
        }
    }

    fn term(&mut self, term: &Term, spelling: Spelling) -> String {
        let args: Vec<_> = term.args.iter().map(|arg| self.term(arg, spelling)).collect();
        match &term.kind {
            TermKind::Name(parts) => format!("'{}", parts.join(".")),
            TermKind::Bound { attribute, .. } => attribute.to_string(),
            TermKind::Star(None) => "*".to_owned(),
            TermKind::Star(Some(table)) => format!("{table}.*"),
            TermKind::Columns(columns) => list(columns, ", "),
            TermKind::Resolved(expr) => expr.to_string(),
            TermKind::Alias(names) => {
                let name = names.join(", ");
                let alias = all_parts(self.analyzed)
                    .into_iter()
                    .find(|part| part.is_alias() && *part.output().name == name);
                format!("{} AS {name}#{}", args[0], alias.map_or(0, |alias| alias.output().id.0))
            }
            TermKind::Cast(ty, _) => format!("cast({} as {ty})", args[0]),
            TermKind::Sort(direction) => {
                let nulls = if direction.nulls_first { "FIRST" } else { "LAST" };
                format!(
                    "{} {} NULLS {nulls}",
                    args[0],
                    if direction.descending { "DESC" } else { "ASC" }
                )
            }
            TermKind::Over(spec) => {
                let keys =
                    spec.partition.iter().chain(&spec.order).map(|key| self.term(key, spelling));
                let frame =
                    spec.frame.map_or("unspecifiedframe$()".to_owned(), |frame| frame.to_string());
                format!("{} windowspecdefinition({})", args[0], list(keys.chain([frame]), ", "))
            }
            TermKind::Filtered => format!("{} FILTER (WHERE {})", args[0], args[1]),
            TermKind::Udf(udf) => format!("{}({})", udf.name, args.join(", ")),
            TermKind::Subquery(kind, source) => {
                let parts = all_parts(self.analyzed);
                let mut alike = parts
                    .iter()
                    .filter_map(|part| part.as_subquery())
                    .filter(|subquery| subquery.kind == *kind);
                let id = alike.next().map_or(0, |subquery| subquery.notes.id.0);
                self.subqueries.extend(source.parsed().map(|parsed| parsed.lines(self.analyzed)));
                match kind {
                    SubqueryKind::In(_) => format!("{} IN (list#{id} [])", args.join(",")),
                    SubqueryKind::Exists => format!("exists#{id} []"),
                    SubqueryKind::Scalar | SubqueryKind::Pruning(_) => {
                        format!("scalar-subquery#{id} []")
                    }
                }
            }
            TermKind::Call { name, distinct } => call(name, *distinct, &args, spelling),
        }
    }
}

fn call(name: &str, distinct: bool, args: &[String], spelling: Spelling) -> String {
    let mut symbols = Comparison::ALL
        .map(Comparison::symbol)
        .into_iter()
        .chain(Arithmetic::ALL.map(Arithmetic::symbol));
    let is_symbol = symbols.any(|symbol| symbol == name) && name != "pmod";
    match (name, args, spelling) {
        ("count", [star], Spelling::Sql) if star == "*" => "'count(1)".to_owned(),
        ("case", ..) => {
            let branch = |branch: &[String]| match branch {
                [condition, value] => format!("WHEN {condition} THEN {value} "),
                otherwise => format!("ELSE {} ", otherwise[0]),
            };
            format!("CASE {}END", args.chunks(2).map(branch).collect::<String>())
        }
        ("and" | "or", [a, b], Spelling::Sql) => format!("({a} {} {b})", name.to_uppercase()),
        (_, [a, b], Spelling::Sql) if is_symbol => format!("({a} {name} {b})"),
        ("-", [a], _) => format!("-{a}"),
        ("not", [a], Spelling::Sql) => format!("NOT {a}"),
        ("isnull" | "isnotnull", [a], Spelling::Sql) => format!("{name}({a})"),
        ("in", [value, items @ ..], Spelling::Sql) => format!("{value} IN ({})", items.join(",")),
        ("like", [value, pattern], Spelling::Sql) => format!("{value} LIKE {pattern}"),
        ("not", [a], _) => format!("'`!`({a})"),
        ("isnull", [a], _) => format!("'isNull({a})"),
        ("isnotnull", [a], _) => format!("'isNotNull({a})"),
        _ if is_symbol => format!("'`{name}`({})", args.join(", ")),
        _ => format!("'{name}({}{})", if distinct { "distinct " } else { "" }, args.join(", ")),
    }
}
