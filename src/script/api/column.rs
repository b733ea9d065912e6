//! `Column`: its operators and methods build a `Term`.

use super::convert::literal;
use super::{Spark, not_expected, types};
use crate::data::cast::OnFailure;
use crate::data::{DataType, Direction};
use crate::error::{Error, Result, Span};
use crate::limits;
use crate::plan::Tree;
use crate::plan::analysis::{Term, TermKind};
use crate::plan::logical::Plan;
use crate::script::eval::{Args, Interpreter, Object, SequenceKind, type_error};
use std::rc::Rc;

pub fn column(term: Term, span: Span) -> Result<Object> {
    limits::check_expression(term.size)?;
    Ok(Spark::Column(term.at(Some(span).filter(|span| *span != Span::default()))).into())
}

/// A column as it is, and anything else as a literal.
pub(super) fn value_term(object: &Object) -> Result<Term> {
    match object {
        Object::Spark(Spark::Column(term)) => Ok(term.clone()),
        _ if object.kind() == Some(&SequenceKind::List) => Ok(Term::call(
            "array",
            object.iterate()?.map(|item| literal(&item).map(Term::from)).collect::<Result<_>>()?,
        )),
        _ => literal(object).map(Term::from),
    }
}

/// A column as it is, and a string as the column of that name.
pub(super) fn name_term(object: &Object, span: Span) -> Result<Term> {
    match object {
        Object::Spark(Spark::Column(term)) => Ok(term.clone()),
        Object::Str(name) => Ok(Term::column(name).at(span)),
        _ => Err(not_expected(object, "a column or its name")
            .at(span)
            .help("wrap a constant in lit(…)")),
    }
}

pub(super) fn name_terms(args: &Args) -> Result<Vec<Term>> {
    args.flattened()?.iter().map(|(object, span)| name_term(object, *span)).collect()
}

pub(super) fn only_column(object: &Object) -> Result<Term> {
    if let Object::Spark(Spark::Column(term)) = object {
        Ok(term.clone())
    } else {
        Err(not_expected(object, "a column")
            .help("wrap a constant in lit(…), and a name in col(…)"))
    }
}

pub(super) fn direction(name: &str) -> Option<Direction> {
    let (order, nulls) =
        name.split_once("_nulls_").map_or((name, None), |(order, nulls)| (order, Some(nulls)));
    ["asc", "desc"].contains(&order).then(|| Direction {
        descending: order == "desc",
        nulls_first: nulls.map_or(order == "asc", |nulls| nulls == "first"),
    })
}

/// Methods and operators that are a function of the column and their arguments, and that function.
const CALLS: &[(&[&str], &str)] = &[
    (&["==", "===", "equalTo"], "="),
    (&["<=>", "eqNullSafe"], "<=>"),
    (&["<", "lt"], "<"),
    (&["<=", "leq"], "<="),
    (&[">", "gt"], ">"),
    (&[">=", "geq"], ">="),
    (&["&", "&&", "and"], "and"),
    (&["|", "||", "or"], "or"),
    (&["+", "+=", "plus"], "+"),
    (&["-", "minus"], "-"),
    (&["*", "multiply"], "*"),
    (&["/", "divide"], "/"),
    (&["%", "mod"], "%"),
    (&["**"], "power"),
    (&["isNull"], "isnull"),
    (&["isNotNull"], "isnotnull"),
    (&["isNaN"], "isnan"),
    (&["contains"], "contains"),
    (&["startswith", "startsWith"], "startswith"),
    (&["endswith", "endsWith"], "endswith"),
    (&["like"], "like"),
    (&["ilike"], "ilike"),
    (&["rlike"], "rlike"),
    (&["substr"], "substr"),
    (&["getItem", "getField", "apply"], "getitem"),
    (&["withField", "dropFields"], "with_field"),
    (&["bitwiseAND"], "&"),
    (&["bitwiseOR"], "|"),
];

/// Whether PySpark's `Column` has such a method. Any other name is that of a struct's field.
pub(super) fn is_method(name: &str) -> bool {
    const METHODS: &str = "alias asc asc_nulls_first asc_nulls_last astype between bitwiseAND bitwiseOR bitwiseXOR cast contains desc \
        desc_nulls_first desc_nulls_last dropFields endswith eqNullSafe getField getItem ilike isNaN isNotNull isNull isin like name \
        otherwise outer over rlike startswith substr transform try_cast when withField";
    name.starts_with("__") || METHODS.split_whitespace().any(|method| method == name)
}

fn call(name: &str, args: Vec<Term>) -> Option<Term> {
    if ["!=", "=!=", "!==", "notEqual"].contains(&name) {
        return Some(Term::call("=", args).not());
    }
    CALLS
        .iter()
        .find(|(spellings, _)| spellings.contains(&name))
        .map(|(_, function)| Term::call(function, args))
}

impl Interpreter<'_, '_> {
    /// `df["name"]`, which stays tied to `df` wherever it is used.
    pub(super) fn bound_column(&self, plan: &Plan, name: &str) -> Result<Term> {
        let TermKind::Name(parts) = &Term::column(name).kind.clone() else {
            let columns =
                self.session.analyzer().select(plan, &[Term::column(name)])?.output.clone();
            return Ok(Term::new(TermKind::Columns(columns), Vec::new()));
        };
        if let (Some(field), [_, .., name]) =
            (self.session.analyzer().find_nested(parts, &plan.output)?, &parts[..])
            && field.as_attribute().is_none()
        {
            return Ok(Term::from(field).alias(name));
        }
        let attribute = self.session.analyzer().require(parts, &plan.output)?;
        let position =
            plan.output.iter().position(|column| *column == attribute).unwrap_or_default();
        Ok(Term::new(TermKind::Bound { attribute, frame: plan.id, position }, Vec::new()))
    }

    pub fn column_operator(
        &self,
        operator: &str,
        left: &Object,
        right: &Object,
        span: Span,
    ) -> Result<Object> {
        if self.is_scala() && ["==", "!="].contains(&operator) {
            return Err(type_error(format!(
                "`{operator}` compares the Column objects themselves, not their rows"
            ))
            .help("write === or =!="));
        }
        // With a constant on the left, Python asks the column on the right, with the operation
        // turned round.
        let turned = [
            ("<", ">"),
            (">", "<"),
            ("<=", ">="),
            (">=", "<="),
            ("==", "=="),
            ("!=", "!="),
            ("+", "+"),
            ("*", "*"),
            ("&", "&"),
            ("|", "|"),
        ]
        .into_iter()
        .find(|(symbol, _)| *symbol == operator);
        let (operator, left, right) = match turned {
            Some((_, turned)) if !matches!(left, Object::Spark(_)) => (turned, right, left),
            _ => (operator, left, right),
        };
        let term = call(operator, vec![value_term(left)?, value_term(right)?]);
        column(
            term.ok_or_else(|| type_error(format!("`{operator}` does not work on a column")))?,
            span,
        )
    }

    pub(super) fn column_method(
        &self,
        receiver: &Term,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        let with = |others: &[Object]| {
            [Ok(receiver.clone())]
                .into_iter()
                .chain(others.iter().map(value_term))
                .collect::<Result<Vec<_>>>()
        };
        let term = match name {
            "alias" | "name" | "as" => receiver.wrap(TermKind::Alias(
                args.flattened()?
                    .iter()
                    .map(|(name, _)| name.text().map(str::to_owned))
                    .collect::<Result<_>>()?,
            )),
            "cast" | "astype" | "try_cast" => {
                let ty: DataType = types::type_of(&args.one()?)?;
                Term::new(
                    TermKind::Cast(
                        ty,
                        if name == "try_cast" { OnFailure::Null } else { OnFailure::Raise },
                    ),
                    vec![receiver.clone()],
                )
            }
            "over" => match args.bind(["window?"])? {
                [Object::Spark(Spark::Window(spec))] => receiver.wrap(TermKind::Over(spec)),
                [Object::None] if self.is_scala() => receiver.wrap(TermKind::Over(Rc::default())),
                [other] => {
                    return Err(
                        not_expected(&other, "a window").help("write Window.partitionBy(…)")
                    );
                }
            },
            "dropFields" if args.positional.len() > 1 => {
                return Err(Error::unsupported("dropping several fields at once"));
            }
            "isin" | "isInCollection" => Term::call(
                "in",
                with(&args.flattened()?.into_iter().map(|(item, _)| item).collect::<Vec<_>>())?,
            ),
            "between" => {
                let [low, high] = args.bind(["lowerBound", "upperBound"])?;
                Term::call(
                    "and",
                    vec![Term::call(">=", with(&[low])?), Term::call("<=", with(&[high])?)],
                )
            }
            "when" | "otherwise" if !receiver.is_call("case") || receiver.args.len() % 2 == 1 => {
                return Err(type_error(format!("{name}() can only follow when()")));
            }
            "when" => {
                let [condition, value] = args.bind(["condition", "value"])?;
                receiver.with_children(
                    [receiver.args.clone(), vec![only_column(&condition)?, value_term(&value)?]]
                        .concat(),
                )
            }
            "otherwise" => receiver
                .with_children([receiver.args.clone(), vec![value_term(&args.one()?)?]].concat()),
            _ => match (direction(name), call(name, with(&args.positional)?)) {
                (Some(direction), _) => receiver.wrap(TermKind::Sort(direction)),
                (_, Some(term)) => term,
                _ => return Ok(None),
            },
        };
        column(term, receiver.span.map_or(args.span, |start| start.to(args.span))).map(Some)
    }
}
