//! Expressions as `explain()` writes them. The alternate form, `{:#}`, leaves out ids, for people.

use std::fmt::{self, Display, Formatter};

use super::{Attribute, Expr, Generator, Op, Over, SortOrder, SubqueryKind, SubqueryNotes, Window};
use crate::data::cast::OnFailure;
use crate::data::{DataType, Value};
use crate::plan::{Id, Tree};

/// Joins items as Spark does, which stops at 25.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    const MOST: usize = 25;
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > MOST {
        let more = format!("... {} more fields", items.len() - MOST);
        items.splice(MOST.., [more]);
    }
    items.join(separator)
}

fn name_and_id(f: &mut Formatter, name: &str, id: Id, ty: &DataType) -> fmt::Result {
    if f.alternate() {
        f.write_str(name)
    } else {
        write!(f, "{name}#{id}{}", if *ty == DataType::Long { "L" } else { "" })
    }
}

fn literal(value: &Value, ty: &DataType) -> String {
    match value {
        Value::Null => "null".into(),
        Value::List(items) => {
            format!(
                "[{}]",
                items
                    .iter()
                    .enumerate()
                    .map(|(place, item)| literal(item, ty.part(place)))
                    .collect::<Vec<_>>()
                    .join(",")
            )
        }
        // Java writes a zero of more than six places with an exponent.
        Value::Decimal(0) if ty.scale() > 6 => format!("0E-{}", ty.scale()),
        _ => value.text(ty),
    }
}

impl Display for Attribute {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        name_and_id(f, &self.name, self.id, &self.ty)
    }
}

impl Display for SortOrder {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let order = if self.direction.descending { "DESC" } else { "ASC" };
        write!(
            f,
            "{} {order} NULLS {}",
            self.expr,
            if self.direction.nulls_first { "FIRST" } else { "LAST" }
        )
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let for_people = f.alternate();
        let args: Vec<_> = self
            .args
            .iter()
            .map(|arg| if for_people { format!("{arg:#}") } else { arg.to_string() })
            .collect();
        match &self.op {
            Op::Attribute(attribute) => attribute.fmt(f),
            Op::Input { ordinal, nullable } => {
                write!(f, "input[{ordinal}, {}, {nullable}]", self.ty)
            }
            Op::Literal(value) => f.write_str(&literal(value, &self.ty)),
            Op::Alias { id, name } => {
                write!(f, "{} AS ", args[0])?;
                name_and_id(f, name, *id, &self.ty)
            }
            Op::Cast(OnFailure::Raise) => write!(f, "cast({} as {})", args[0], self.ty),
            Op::Cast(OnFailure::Null) => write!(f, "try_cast({} as {})", args[0], self.ty),
            Op::Arithmetic(super::Arithmetic::Pmod) => write!(f, "pmod({}, {})", args[0], args[1]),
            Op::Arithmetic(operation) => {
                write!(f, "({} {} {})", args[0], operation.symbol(), args[1])
            }
            Op::Compare(test) => write!(f, "({} {} {})", args[0], test.symbol(), args[1]),
            Op::And => write!(f, "({} AND {})", args[0], args[1]),
            Op::Or => write!(f, "({} OR {})", args[0], args[1]),
            Op::Not => write!(f, "NOT {}", args[0]),
            Op::IsNull => write!(f, "isnull({})", args[0]),
            Op::IsNotNull => write!(f, "isnotnull({})", args[0]),
            Op::In => write!(f, "{} IN ({})", args[0], args[1..].join(",")),
            Op::InSet => {
                let mut members = args[1..].to_vec();
                members.sort();
                write!(f, "{} INSET {}", args[0], list(members, ", "))
            }
            Op::Case => f.write_str(&case_text(&args)),
            Op::If => write!(f, "if ({}) {} else {}", args[0], args[1], args[2]),
            Op::Coalesce => write!(f, "coalesce({})", args.join(", ")),
            Op::Call(function) => f.write_str(&function.in_plan(&args)),
            Op::Rand => write!(f, "rand({})", self.child()),
            Op::PartitionId => f.write_str("SPARK_PARTITION_ID()"),
            Op::IncreasingId => f.write_str("monotonically_increasing_id()"),
            Op::Aggregate(aggregate) => f.write_str(&aggregate.in_plan(&args)),
            Op::Grouping => write!(f, "grouping({})", args.join(", ")),
            Op::Window(window) if for_people => f.write_str(&window.function_text(&args)),
            Op::Window(window) => {
                let over = window.over(&self.args);
                write!(f, "{} {}", window.function_text(&args), window_definition(&over, window))
            }
            Op::Generator(generator) => {
                write!(f, "{}({})", generator_name(*generator), args.join(", "))
            }
            Op::Struct { is_named } => {
                let fields = self
                    .ty
                    .fields()
                    .iter()
                    .zip(&args)
                    .map(|(field, value)| format!("{}, {value}", field.name));
                write!(f, "{}struct({})", if *is_named { "named_" } else { "" }, list(fields, ", "))
            }
            Op::Field(_) => write!(f, "{}.{}", args[0], self.field_name().unwrap_or_default()),
            Op::Udf(call) => name_and_id(
                f,
                &format!("{}({})", call.udf.name, args.join(", ")),
                call.id,
                &self.ty,
            ),
            Op::Subquery(kind, _, notes) => f.write_str(&subquery_text(*kind, notes, &args)),
            Op::Pruning(subquery, _) => write!(f, "{} IN dynamicpruning#{}", args[0], subquery.id),
            Op::Planned(_) if for_people => f.write_str("(subquery)"),
            Op::Planned(subquery) => subquery.fmt(f),
        }
    }
}

fn case_text(args: &[String]) -> String {
    let branch = |branch: &[String]| match branch {
        [condition, value] => format!(" WHEN {condition} THEN {value}"),
        otherwise => format!(" ELSE {}", otherwise[0]),
    };
    format!("CASE{} END", args.chunks(2).map(branch).collect::<String>())
}

fn window_definition(over: &Over, window: &Window) -> String {
    let keys = over.partition.iter().map(ToString::to_string);
    let order = over.order.iter().map(ToString::to_string);
    let parts = keys.chain(order).chain([window.frame.to_string()]);
    format!("windowspecdefinition({})", list(parts, ", "))
}

fn generator_name(generator: Generator) -> &'static str {
    match generator {
        Generator::Explode { with_position: true, .. } => "posexplode",
        Generator::Explode { with_position: false, .. } => "explode",
        Generator::Inline => "inline",
        Generator::Stack => "stack",
        Generator::Replicate => "replicaterows",
    }
}

fn subquery_text(kind: SubqueryKind, notes: &SubqueryNotes, args: &[String]) -> String {
    let id = notes.id;
    let outer = args[args.len() - notes.outer.len()..].join(" && ");
    match kind {
        SubqueryKind::In(count) => format!("{} IN (list#{id} [{outer}])", args[..count].join(",")),
        SubqueryKind::Exists => format!("exists#{id} [{outer}]"),
        SubqueryKind::Scalar => format!("scalar-subquery#{id} [{outer}]"),
        SubqueryKind::Pruning(_) => format!("dynamicpruning#{id} [{}]", args[0]),
    }
}
