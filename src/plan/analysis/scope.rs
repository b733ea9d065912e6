//! Looking up names, and resolving a whole term.

use super::{Analyzer, Term, TermKind, calls, coercion, subquery};
use crate::data::{DataType, cast};
use crate::error::{Error, Result, closest};
use crate::limits;
use crate::plan::Tree;
use crate::plan::expr::{Attribute, Expr, Op};
use crate::plan::functions::Aggregate;

/// The columns that a term can name.
#[derive(Clone)]
pub(super) struct ColumnScope<'a> {
    pub analyzer: Analyzer<'a>,
    /// Searched in order: the input, then columns that an operator below it left out.
    pub layers: Vec<Vec<Attribute>>,
    /// Above an aggregate, what the arguments of an aggregate function refer to.
    pub aggregate_input: Option<Vec<Attribute>>,
    /// Aliases earlier in the same select list.
    pub earlier: Vec<Expr>,
}

impl<'a> Analyzer<'a> {
    pub(super) fn scope(self, layers: Vec<Vec<Attribute>>) -> ColumnScope<'a> {
        ColumnScope { analyzer: self, layers, aggregate_input: None, earlier: Vec::new() }
    }

    /// The one column of `columns` that `parts` names, spelt as it was asked for.
    pub fn find(self, parts: &[String], columns: &[Attribute]) -> Result<Option<Attribute>> {
        let same = |a: &str, b: &str| self.settings.same_name(a, b);
        let Some((name, path)) = parts.split_last() else { return Ok(None) };
        let is_named = |column: &&Attribute| {
            same(&column.name, name)
                && path.last().is_none_or(|table| {
                    column.qualifier.as_ref().is_some_and(|qualifier| same(qualifier, table))
                })
        };
        let found: Vec<_> = columns.iter().filter(is_named).collect();
        if found.iter().any(|column| *column != found[0]) {
            let options: Vec<_> = found.iter().map(|column| qualified(column)).collect();
            let message = format!(
                "Reference `{}` is ambiguous, could be: [{}]",
                parts.join("."),
                options.join(", ")
            );
            return Err(Error::analysis("AMBIGUOUS_REFERENCE", message).help(format!(
                "both sides of the join have a `{name}`. Say which you mean, as in left[\"{name}\"] or \"a.{name}\" after \
                 alias(\"a\"), or join on the name \"{name}\" to keep a single copy"
            )));
        }
        Ok(found
            .first()
            .map(|column| Attribute { name: name.as_str().into(), ..(*column).clone() }))
    }

    /// As `find`, but a name that is not there is an error.
    pub fn require(self, parts: &[String], columns: &[Attribute]) -> Result<Attribute> {
        self.find(parts, columns)?.ok_or_else(|| unresolved(&parts.join("."), columns))
    }

    /// Resolves a term that reads no table.
    pub fn constant(self, term: &Term) -> Result<Expr> {
        self.scope(vec![Vec::new()]).resolve(term)
    }
}

fn qualified(column: &Attribute) -> String {
    column.qualifier.as_ref().map_or_else(
        || format!("`{}`", column.name),
        |table| format!("`{table}`.`{}`", column.name),
    )
}

pub(super) fn unresolved(name: &str, columns: &[Attribute]) -> Error {
    let message = format!("A column with the name `{name}` cannot be resolved");
    if columns.is_empty() {
        return Error::analysis("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", message);
    }
    Error::analysis("UNRESOLVED_COLUMN.WITH_SUGGESTION", message).help(columns_help(name, columns))
}

/// What to tell someone who asked for `name` where there are only `columns`.
pub fn columns_help(name: &str, columns: &[Attribute]) -> String {
    let last = name.rsplit('.').next().unwrap_or(name);
    let near = closest(last, columns.iter().map(|column| &*column.name));
    match (columns.iter().find(|column| Some(&*column.name) == near), columns) {
        (Some(column), _) => format!("did you mean {}?", qualified(column)),
        (None, [only]) if only.name.contains([';', '\t', '|']) => format!(
            "the table has a single column, `{}`, since its file is separated by {}, and not by commas. Pass sep=\"{}\"",
            only.name,
            if only.name.contains(';') {
                "semicolons"
            } else if only.name.contains('|') {
                "bars"
            } else {
                "tabs"
            },
            only.name.matches([';', '\t', '|']).next().unwrap_or_default().escape_default()
        ),
        _ => format!(
            "the columns here are {}",
            crate::plan::expr::list(columns.iter().map(qualified), ", ")
        ),
    }
}

impl ColumnScope<'_> {
    pub fn resolve(&self, term: &Term) -> Result<Expr> {
        // Some functions repeat an argument, so the expression can be far larger than the term.
        let expr = limits::check_expression(term.size).and_then(|()| self.resolve_kind(term));
        let expr = expr.and_then(|expr| limits::check_expression(expr.size).map(|()| expr));
        let expr = expr.map_err(|error| error.at(term.span))?;
        Ok(if expr.args.is_empty() { expr } else { expr.at(term.span) })
    }

    pub fn resolve_all(&self, terms: &[Term]) -> Result<Vec<Expr>> {
        self.expand_stars(terms)?.iter().map(|term| self.resolve(term)).collect()
    }

    pub fn condition(&self, term: &Term, condition: &'static str) -> Result<Expr> {
        let expr = self.resolve(term)?;
        coercion::boolean(&expr).filter(|_| expr.ty != DataType::Null).ok_or_else(|| {
            let message = format!(
                "`{expr:#}` has the type {}, but a condition must be true or false",
                expr.ty.quoted()
            );
            Error::analysis(condition, message).at(term.span).help("compare it with something")
        })
    }

    fn resolve_kind(&self, term: &Term) -> Result<Expr> {
        if !matches!(term.kind, TermKind::Alias(_)) {
            self.check_argument_types(term)?;
        }
        match &term.kind {
            TermKind::Name(parts) => self.lookup(parts),
            TermKind::Bound { attribute, .. } => Ok(attribute.expr()),
            TermKind::Resolved(expr) => Ok(expr.clone()),
            TermKind::Alias(_) => self.resolve(term.child()),
            TermKind::Cast(ty, on_failure) => {
                checked_cast(self.resolve(term.child())?, ty, *on_failure)
            }
            TermKind::Call { name, distinct } => self.resolve_call(name, *distinct, &term.args),
            TermKind::Over(spec) => self.resolve_window(term.child(), spec),
            TermKind::Udf(udf) => Ok(udf.call(self.resolve_all(&term.args)?)),
            TermKind::Filtered => self.resolve_filtered(term.child(), &term.args[1]),
            TermKind::Subquery(kind, source) => {
                let plan =
                    source.plan(Analyzer { outer: &self.for_subquery(), ..self.analyzer })?;
                subquery::resolve(
                    *kind,
                    self.resolve_all(&term.args)?,
                    &plan,
                    self.analyzer.settings,
                )
            }
            TermKind::Star(_) | TermKind::Columns(_) => Err(Error::analysis(
                "INVALID_USAGE_OF_STAR_OR_REGEX",
                "`*` stands for several columns, and one is needed here",
            )),
            TermKind::Sort(_) => Err(Error::unsupported("`asc` or `desc` outside a sort")),
        }
    }

    /// Refuses a column of a type that joinlab lacks, before its use gives a confusing type error.
    fn check_argument_types(&self, term: &Term) -> Result<()> {
        for argument in &term.args {
            if argument.args.is_empty()
                && matches!(argument.kind, TermKind::Name(_) | TermKind::Bound { .. })
                && let Ok(resolved) = self.resolve_kind(argument)
                && let Some(column) = resolved.as_attribute()
            {
                column.check_supported()?;
            }
        }
        Ok(())
    }

    fn resolve_call(&self, name: &str, distinct: bool, terms: &[Term]) -> Result<Expr> {
        if let Some(made) = self.resolve_struct_call(name, terms)? {
            return Ok(made);
        }
        let settings = self.analyzer.settings;
        if terms.is_empty()
            && let Some(now) = calls::now(name, settings)
        {
            return Ok(now);
        }
        let is_star = matches!(terms, [only] if matches!(only.kind, TermKind::Star(None)));
        let args = if name == "count" && !distinct && is_star {
            vec![Expr::int(1)]
        } else if self.aggregate_input.is_some() && calls::is_aggregate(name) {
            self.for_aggregate().resolve_all(terms)?
        } else {
            self.resolve_all(terms)?
        };
        match settings.what_if.random_seed {
            Some(seed) if matches!(name, "rand" | "random") => {
                calls::resolve(name, false, vec![Expr::long(seed)])
            }
            _ => calls::resolve(name, distinct, args),
        }
    }

    /// `call FILTER (WHERE condition)`.
    fn resolve_filtered(&self, call: &Term, condition: &Term) -> Result<Expr> {
        let resolved = self.resolve(call)?;
        let Op::Aggregate(aggregate @ Aggregate { distinct: false, .. }) = resolved.op else {
            return Err(Error::unsupported(format_args!("FILTER on `{call}`")));
        };
        let condition =
            self.for_aggregate().condition(condition, "INVALID_AGGREGATE_FILTER.NOT_BOOLEAN")?;
        Ok(Aggregate { filtered: true, ..aggregate }
            .call([&resolved.args[..], &[condition]].concat()))
    }

    /// What a subquery can name of the outer row. In HAVING, that is the rows of the group too.
    fn for_subquery(&self) -> Vec<Attribute> {
        let is_hidden = |column: &&Attribute| {
            self.layers[0].iter().any(|near| {
                near != *column && self.analyzer.settings.same_name(&near.name, &column.name)
            })
        };
        let grouped = self.aggregate_input.iter().flatten().filter(|column| !is_hidden(column));
        self.layers[0].iter().chain(grouped).cloned().collect()
    }

    /// What the arguments of an aggregate function can name.
    fn for_aggregate(&self) -> Self {
        self.analyzer.scope(self.aggregate_input.iter().chain(&self.layers).cloned().collect())
    }

    fn lookup(&self, parts: &[String]) -> Result<Expr> {
        for layer in &self.layers {
            if let Some(column) = self.analyzer.find_nested(parts, layer)? {
                return Ok(column);
            }
        }
        let earlier: Vec<_> = self.earlier.iter().map(Expr::output).collect();
        if let Some(column) = self.analyzer.find_nested(parts, &earlier)? {
            return Ok(column.inline(&self.earlier));
        }
        if let Some(column) = self.analyzer.find_nested(parts, self.analyzer.outer)? {
            return Ok(column);
        }
        if let Some(now) = calls::now(&parts.join(".").to_lowercase(), self.analyzer.settings)
            .filter(|_| parts[0] != "now")
        {
            return Ok(now);
        }
        for owner in (1..parts.len()).map(|length| &parts[..length]) {
            if let Some(column) = self.analyzer.find(owner, &self.layers[0])? {
                column.check_supported()?;
            }
        }
        if parts.len() > 1 && self.analyzer.find(&parts[..1], &self.layers[0])?.is_some() {
            return Err(Error::analysis(
                "INVALID_EXTRACT_BASE_FIELD_TYPE",
                format!("`{}` is a column, not a table", parts[0]),
            ));
        }
        Err(unresolved(&parts.join("."), &self.layers[0]))
    }

    pub fn expand_stars(&self, terms: &[Term]) -> Result<Vec<Term>> {
        let mut expanded = Vec::new();
        for term in terms {
            match &term.kind {
                TermKind::Columns(columns) => expanded.extend(columns.iter().map(Term::from)),
                TermKind::Star(owner) => {
                    let all = match owner {
                        None => self.layers[0].iter().map(Term::from).collect(),
                        Some(owner) => self.all_of(owner).map_err(|error| error.at(term.span))?,
                    };
                    let left_out = self.resolve_all(&term.args)?;
                    if left_out.iter().any(|column| column.as_attribute().is_none()) {
                        return Err(Error::unsupported("a struct's field after EXCEPT"));
                    }
                    let is_left_out = |column: &Term| {
                        column.as_expr().is_some_and(|column| left_out.contains(column))
                    };
                    expanded.extend(all.into_iter().filter(|column| !is_left_out(column)));
                }
                _ => expanded.push(term.clone()),
            }
        }
        Ok(expanded)
    }

    /// The columns of the table `owner`, or the fields of the struct.
    fn all_of(&self, owner: &str) -> Result<Vec<Term>> {
        let hidden = self
            .layers
            .get(1)
            .into_iter()
            .flatten()
            .filter(|column| !self.layers[0].contains(column));
        let of_table = |column: &&Attribute| {
            column
                .qualifier
                .as_ref()
                .is_some_and(|table| self.analyzer.settings.same_name(table, owner))
        };
        let mut columns: Vec<_> =
            hidden.chain(&self.layers[0]).filter(of_table).map(Term::from).collect();
        if columns.is_empty() {
            columns.extend(self.analyzer.outer.iter().filter(of_table).map(Term::from));
        }
        if columns.is_empty()
            && let Ok(whole) = self.lookup(&[owner.to_owned()])
        {
            let fields = whole.ty.fields().iter().enumerate();
            columns.extend(
                fields.map(|(place, field)| Term::from(whole.field(place)).alias(&field.name)),
            );
        }
        if columns.is_empty() {
            let message =
                format!("Cannot resolve `{owner}.*`: no table or struct here is called `{owner}`");
            return Err(Error::analysis("CANNOT_RESOLVE_STAR_EXPAND", message));
        }
        Ok(columns)
    }
}

fn checked_cast(value: Expr, to: &DataType, on_failure: cast::OnFailure) -> Result<Expr> {
    let from = &value.ty;
    if cast::is_possible(from, to) {
        return Ok(Expr::new(Op::Cast(on_failure), vec![value], to.clone()));
    }
    let has_function =
        from.is_datetime() && to.is_numeric() || to.is_datetime() && from.is_numeric();
    let condition = if has_function {
        "DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION"
    } else {
        "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION"
    };
    Err(Error::analysis(condition, format!("cannot cast {} to {}", from.quoted(), to.quoted())))
}
