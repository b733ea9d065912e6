//! `fillna`, `dropna` and `replace`.

use super::convert::literal;
use super::{frame, names_of};
use crate::data::DataType;
use crate::error::Result;
use crate::plan::analysis::Term;
use crate::plan::expr::{self, Attribute, Expr};
use crate::plan::logical::Plan;
use crate::script::eval::{Args, Interpreter, Object};

/// A number fills only numeric columns, a string only strings, and a boolean only booleans.
fn suits(value: &Expr, column: &Attribute) -> bool {
    value.ty == column.ty || value.ty.is_numeric() && column.ty.is_numeric()
}

fn filled(column: &Attribute, value: &Expr) -> Expr {
    let present = if column.ty.is_floating() {
        Expr::call("nanvl", vec![column.expr(), Expr::null(&column.ty)])
    } else {
        column.expr()
    };
    present.coalesce(&value.cast(&column.ty)).alias(&column.name)
}

/// A column, and the expression that takes its place.
type Replacement = (Attribute, Expr);

fn with_replacements(plan: &Plan, replacements: &[Replacement]) -> Plan {
    let entry = |column: &Attribute| match replacements.iter().find(|(old, _)| old == column) {
        Some((_, new)) => new.clone(),
        None => column.expr(),
    };
    plan.project(plan.output.iter().map(entry).collect())
}

/// Each old value that `replace` was given, with its new one.
fn old_and_new(from: Object, to: &Object, args: &Args) -> Result<Vec<[Expr; 2]>> {
    let pairs: Vec<_> = match &from {
        Object::Dict(pairs) => pairs.borrow().clone().into_iter().collect(),
        _ if to.kind().is_some() => from.iterate()?.zip(to.iterate()?).collect(),
        _ => {
            let olds = Args::of([from], args.span).flattened()?;
            olds.into_iter().map(|(old, _)| (old, to.clone())).collect()
        }
    };
    pairs.iter().map(|(old, new)| Ok([literal(old)?, literal(new)?])).collect()
}

impl Interpreter<'_, '_> {
    pub(super) fn nulls_method(
        &mut self,
        plan: &Plan,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        let new = match name {
            "fill" => self.fill_nulls(plan, args)?,
            "replace" if !self.is_scala() => self.replace_values(plan, args)?,
            "drop" => self.drop_nulls(plan, args)?,
            _ => return Ok(None),
        };
        frame(&new, args.span).map(Some)
    }

    fn columns_called(&self, plan: &Plan, name: &str) -> Result<Vec<Attribute>> {
        Ok(self.session.analyzer().select(plan, &[Term::column(name)])?.output.clone())
    }

    /// The columns that a `subset` argument names, or all of them.
    fn subset(&self, plan: &Plan, names: &Object) -> Result<Vec<Attribute>> {
        if names.is_none() {
            return Ok(plan.output.clone());
        }
        let mut columns = Vec::new();
        for name in names_of(names)? {
            columns.extend(self.columns_called(plan, &name)?);
        }
        Ok(columns)
    }

    fn fill_nulls(&self, plan: &Plan, args: &Args) -> Result<Plan> {
        let [value, names] = args.bind(["value", "subset?"])?;
        let mut replacements = Vec::new();
        if let Object::Dict(values) = &value {
            for (name, value) in values.borrow().iter() {
                let value = literal(value)?;
                for column in self.subset(plan, name)? {
                    replacements.push((column.clone(), filled(&column, &value)));
                }
            }
        } else {
            // Spark takes a lone number as a double, whose cast back makes the column nullable.
            let value = match value {
                Object::Int(int) if !self.is_scala() => literal(&Object::Float(int as f64))?,
                other => literal(&other)?,
            };
            for column in self.subset(plan, &names)?.iter().filter(|column| suits(&value, column)) {
                replacements.push((column.clone(), filled(column, &value)));
            }
        }
        Ok(with_replacements(plan, &replacements))
    }

    /// Each column that suits the old values becomes a CASE with a branch for each of them.
    fn replace_values(&self, plan: &Plan, args: &Args) -> Result<Plan> {
        let [from, to, names] = args.bind(["to_replace", "value?", "subset?"])?;
        let pairs = old_and_new(from, &to, args)?;
        let mut replacements = Vec::new();
        for column in self.subset(plan, &names)? {
            if !pairs.first().is_some_and(|[old, _]| suits(old, &column)) {
                continue;
            }
            let mut branches = Vec::new();
            for [old, new] in &pairs {
                let old =
                    if old.ty.is_numeric() { old.cast(&DataType::Double) } else { old.clone() };
                branches.push(Term::call("=", vec![Term::from(&column), old.into()]));
                branches.push(new.cast(&column.ty).into());
            }
            branches.push(Term::from(&column));
            let case = self.session.analyzer().constant(&Term::call("case", branches))?;
            replacements.push((column.clone(), case.alias(&column.name)));
        }
        Ok(with_replacements(plan, &replacements))
    }

    fn drop_nulls(&self, plan: &Plan, args: &Args) -> Result<Plan> {
        let mut given = args.bind(["how?", "thresh?", "subset?"])?.to_vec();
        // Scala tells its overloads apart by type, and so can this.
        let mut take = |is_wanted: fn(&Object) -> bool| {
            given.iter().position(is_wanted).map_or(Object::None, |place| given.remove(place))
        };
        let how = take(|arg| matches!(arg.as_str(), Some("any" | "all")));
        let threshold = take(|arg| arg.as_int().is_some());
        let names = take(|arg| !arg.is_none());
        let columns = self.subset(plan, &names)?;
        if names.is_none() && !self.is_scala() {
            // With no subset, PySpark still looks each column up by its name, which may fail.
            for column in &columns {
                self.columns_called(plan, &format!("`{}`", column.name))?;
            }
        }
        let least_present = match (threshold.as_int(), how.as_str()) {
            (Some(threshold), _) => threshold,
            (None, Some("all")) => 1,
            (None, _) => columns.len() as i64,
        };
        let arguments = [vec![Expr::int(least_present)], expr::exprs(&columns)].concat();
        Ok(plan.filter([Expr::call("atleastnnonnulls", arguments)]))
    }
}
