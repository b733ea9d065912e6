//! The name that Spark gives a column that has no alias, such as `sum(amount)` or `(a + 1)`.

use std::fmt::{self, Display, Formatter};

use super::{Term, TermKind, WindowSpec, calls};
use crate::data::cast::OnFailure;
use crate::data::{DataType, Value};
use crate::plan::Tree;
use crate::plan::expr::{Arithmetic, Bound, Comparison, Expr, FrameUnit, SubqueryKind, list};

const SCALAR: &str = "scalarsubquery(";

fn literal(expr: &Expr) -> String {
    match (expr.as_literal(), &expr.ty) {
        (Some(value @ Value::Int(_)), DataType::Date) => format!("DATE '{}'", value.text(&expr.ty)),
        (Some(value @ Value::Int(_)), DataType::Timestamp) => {
            format!("TIMESTAMP '{}'", value.text(&expr.ty))
        }
        (Some(value), ty) => value.text(ty),
        (None, _) => format!("{expr:#}"),
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.kind {
            TermKind::Name(parts) => f.write_str(parts.last().map_or("", String::as_str)),
            TermKind::Bound { attribute, .. } => f.write_str(&attribute.name),
            TermKind::Star(_) | TermKind::Columns(_) => f.write_str("*"),
            TermKind::Resolved(expr) => f.write_str(&literal(expr)),
            TermKind::Alias(names) => write!(f, "{} AS {}", self.child(), names.join(", ")),
            TermKind::Cast(ty, on_failure) => {
                let word = if *on_failure == OnFailure::Null { "TRY_CAST" } else { "CAST" };
                write!(f, "{word}({} AS {})", self.child(), ty.to_string().to_uppercase())
            }
            TermKind::Sort(direction) => {
                write!(f, "{} {}", self.child(), if direction.descending { "DESC" } else { "ASC" })
            }
            TermKind::Subquery(SubqueryKind::Scalar, _) => write!(f, "{SCALAR})"),
            TermKind::Subquery(SubqueryKind::Exists, _) => f.write_str("exists()"),
            TermKind::Over(spec) => window(f, self.child(), spec),
            TermKind::Filtered => write!(f, "{} FILTER (WHERE {})", self.child(), self.args[1]),
            TermKind::Udf(udf) => write!(f, "{}({})", udf.name, list(&self.args, ", ")),
            TermKind::Call { name, .. }
                if name == "getitem"
                    && self.args[1].as_expr().is_some_and(|key| key.ty == DataType::String) =>
            {
                write!(f, "{}.{}", self.child(), self.args[1])
            }
            TermKind::Subquery(SubqueryKind::In(_) | SubqueryKind::Pruning(_), _) => {
                write!(f, "({} IN (listquery()))", self.child())
            }
            TermKind::Call { name, distinct } => {
                call(f, name, *distinct, self.args.iter().map(Term::to_string).collect())
            }
        }
    }
}

fn window(f: &mut Formatter, call: &Term, spec: &WindowSpec) -> fmt::Result {
    write!(f, "{call} OVER (")?;
    if !spec.partition.is_empty() {
        write!(f, "PARTITION BY {} ", list(&spec.partition, ", "))?;
    }
    let key = |term: &Term| match term.kind {
        TermKind::Sort(direction) => {
            format!("{term} NULLS {}", if direction.nulls_first { "FIRST" } else { "LAST" })
        }
        _ => format!("{term} ASC NULLS FIRST"),
    };
    if !spec.order.is_empty() {
        write!(f, "ORDER BY {} ", list(spec.order.iter().map(key), ", "))?;
    }
    let bound =
        |bound: Bound, unbounded: &str| match bound.distance().map(|distance| distance.to_string())
        {
            Some(before) if spec.is_from_sql && spec.frame.is_some() && before.contains('-') => {
                before.replace('-', "") + " PRECEDING"
            }
            Some(after) => after + " FOLLOWING",
            None if bound == Bound::CurrentRow => "CURRENT ROW".to_owned(),
            None => format!("UNBOUNDED {unbounded}"),
        };
    let frame = spec.frame_for(call);
    let unit = if frame.unit == FrameUnit::Rows { "ROWS" } else { "RANGE" };
    write!(
        f,
        "{unit} BETWEEN {} AND {})",
        bound(frame.start, "PRECEDING"),
        bound(frame.end, "FOLLOWING")
    )
}

fn call(f: &mut Formatter, name: &str, distinct: bool, mut args: Vec<String>) -> fmt::Result {
    let mut symbols = Comparison::ALL
        .map(Comparison::symbol)
        .into_iter()
        .chain(Arithmetic::ALL.map(Arithmetic::symbol));
    match (name, &args[..]) {
        ("and" | "or", [a, b]) => write!(f, "({a} {} {b})", name.to_uppercase()),
        (_, [a, b]) if name != "pmod" && symbols.any(|symbol| symbol == name) => {
            write!(f, "({a} {name} {b})")
        }
        ("-", [a]) => write!(f, "(- {a})"),
        ("not", [a]) => write!(f, "(NOT {a})"),
        ("isnull", [a]) => write!(f, "({a} IS NULL)"),
        ("isnotnull", [a]) => write!(f, "({a} IS NOT NULL)"),
        ("in", [a, list @ ..]) => write!(f, "({a} IN ({}))", list.join(", ")),
        ("if", _) => write!(f, "(IF({}))", args.join(", ")),
        ("case", _) => {
            let branch = |branch: &[String]| match branch {
                [condition, value] => format!("WHEN {condition} THEN {value} "),
                otherwise => format!("ELSE {} ", otherwise[0]),
            };
            write!(f, "CASE {}END", args.chunks(2).map(branch).collect::<String>())
        }
        ("count", [star]) if star == "*" => f.write_str("count(1)"),
        ("first" | "last", [value, ..]) => write!(f, "{name}({value})"),
        ("rank" | "dense_rank" | "percent_rank", []) => write!(f, "{}()", name.to_uppercase()),
        ("lag" | "lead", [value, rest @ ..]) => {
            let given = |place: usize, default| rest.get(place).map_or(default, String::as_str);
            write!(f, "{name}({value}, {}, {})", given(0, "1"), given(1, "NULL"))
        }
        ("percentile", [value, fraction]) => write!(f, "{name}({value}, {fraction}, 1)"),
        ("percentile_approx" | "approx_percentile", [value, fraction]) => {
            write!(f, "{name}({value}, {fraction}, 10000)")
        }
        ("spark_partition_id", _) => f.write_str("SPARK_PARTITION_ID()"),
        _ => match calls::scalar_function(name).filter(|function| function.name == name) {
            Some(function) => {
                args.extend(calls::defaults(function, args.len()).map(|default| literal(&default)));
                f.write_str(&function.in_column_name(&args))
            }
            None => {
                write!(f, "{name}({}{})", if distinct { "DISTINCT " } else { "" }, args.join(", "))
            }
        },
    }
}

impl Term {
    /// As `column_name`, with the outer columns that each scalar subquery turned out to read.
    pub(super) fn resolved_name(&self, resolved: &Expr) -> String {
        let outer = |expr: &Expr| {
            let subquery =
                expr.as_subquery().filter(|subquery| subquery.kind == SubqueryKind::Scalar)?;
            Some(list(subquery.outer.iter().map(|column| format!("{column:#}")), ", "))
        };
        let name = self.column_name();
        let mut lists = resolved.walk().filter_map(outer);
        let filled = |part: &str| {
            part.to_owned()
                + &part.ends_with(SCALAR).then(|| lists.next()).flatten().unwrap_or_default()
        };
        name.split_inclusive(SCALAR).map(filled).collect()
    }

    /// The name of its column. A cast of a column keeps the column's name.
    pub fn column_name(&self) -> String {
        let mut inner = self;
        while matches!(inner.kind, TermKind::Cast(..)) {
            inner = inner.child();
        }
        match &inner.kind {
            TermKind::Alias(names) => names.join(", "),
            TermKind::Name(_) | TermKind::Bound { .. } => inner.to_string(),
            _ => self.to_string(),
        }
    }
}
