//! Making structs, and reaching into them.

use super::scope::ColumnScope;
use super::{Analyzer, Term, TermKind, calls};
use crate::data::{DataType, Field, Value};
use crate::error::{Error, Result};
use crate::plan::expr::{Attribute, Expr};

impl Analyzer<'_> {
    /// The field `name` of a struct, or of each struct in an array.
    pub(super) fn field(self, owner: &Expr, name: &str) -> Result<Expr> {
        owner.as_attribute().map_or(Ok(()), Attribute::check_supported)?;
        let fields = if let DataType::Array(element, _) = &owner.ty {
            element.fields()
        } else {
            owner.ty.fields()
        };
        if fields.is_empty() {
            let message = format!(
                "`{owner:#}` has the type {}, so it has no field `{name}`",
                owner.ty.quoted()
            );
            return Err(Error::analysis("INVALID_EXTRACT_BASE_FIELD_TYPE", message));
        }
        let places: Vec<_> = (0..fields.len())
            .filter(|place| self.settings.same_name(&fields[*place].name, name))
            .collect();
        match places[..] {
            [place] => Ok(owner.field(place)),
            [] => {
                let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
                Err(Error::analysis(
                    "FIELD_NOT_FOUND",
                    format!("`{owner:#}` has no field `{name}`"),
                )
                .help(format!("its fields are {}", names.join(", "))))
            }
            _ => Err(Error::analysis(
                "AMBIGUOUS_REFERENCE_TO_FIELDS",
                format!("`{owner:#}` has several fields called `{name}`"),
            )),
        }
    }

    /// What `parts` names among `columns`: a column, or a field inside one.
    pub fn find_nested(self, parts: &[String], columns: &[Attribute]) -> Result<Option<Expr>> {
        for length in (1..=parts.len()).rev() {
            if let Some(column) = self.find(&parts[..length], columns)?
                && (length == parts.len()
                    || !matches!(column.ty, DataType::Null) && has_fields(&column.ty))
            {
                let inside = parts[length..]
                    .iter()
                    .try_fold(column.expr(), |owner, name| self.field(&owner, name));
                return inside.map(Some);
            }
        }
        Ok(None)
    }
}

fn has_fields(ty: &DataType) -> bool {
    !ty.fields().is_empty() || !ty.element().fields().is_empty()
}

fn text_of(term: &Term) -> Option<&str> {
    let Value::Str(text) = term.as_expr()?.as_literal()? else { return None };
    Some(text)
}

impl ColumnScope<'_> {
    /// The functions that need the names of their arguments or of fields. Any other gives `None`.
    pub(super) fn resolve_struct_call(&self, name: &str, args: &[Term]) -> Result<Option<Expr>> {
        Ok(Some(match (name, args) {
            ("struct", _) => {
                let mut fields = Vec::new();
                for (place, term) in self.expand_stars(args)?.iter().enumerate() {
                    let value = self.resolve(term)?;
                    let is_named = value.as_attribute().is_some()
                        || matches!(term.kind, TermKind::Alias(_) | TermKind::Name(_));
                    fields.push((
                        if is_named { term.column_name() } else { format!("col{}", place + 1) },
                        value,
                    ));
                }
                Expr::new_struct(fields, false)
            }
            ("named_struct", _) => {
                let field = |pair: &[Term]| match (text_of(&pair[0]), pair.get(1)) {
                    (Some(name), Some(value)) => Ok((name.to_owned(), self.resolve(value)?)),
                    _ => Err(calls::wrong_count(name, args.len())),
                };
                Expr::new_struct(args.chunks(2).map(field).collect::<Result<_>>()?, true)
            }
            ("getitem", [owner, field]) if let Some(field) = text_of(field) => {
                self.analyzer.field(&self.resolve(owner)?, field)?
            }
            ("with_field", [owner, field, value @ ..]) if let Some(field) = text_of(field) => {
                let value = value.first().map(|value| self.resolve(value)).transpose()?;
                self.with_field(&self.resolve(owner)?, field, value)?
            }
            _ => return Ok(None),
        }))
    }

    /// `withField`, or with no value `dropFields`.
    fn with_field(&self, owner: &Expr, name: &str, mut value: Option<Expr>) -> Result<Expr> {
        if name.contains('.') {
            return Err(Error::unsupported("changing a field inside another field"));
        }
        if owner.ty.fields().is_empty() {
            return Err(calls::wrong_type("withField", owner));
        }
        let mut fields = Vec::new();
        for (place, Field { name: known, .. }) in owner.ty.fields().iter().enumerate() {
            if self.analyzer.settings.same_name(known, name) {
                fields.extend(value.take().map(|value| (name.to_owned(), value)));
            } else {
                fields.push((known.clone(), owner.field(place)));
            }
        }
        fields.extend(value.map(|value| (name.to_owned(), value)));
        let changed = Expr::new_struct(fields, true);
        Ok(if owner.nullable {
            owner.is_null().if_else(&Expr::null(&changed.ty), &changed)
        } else {
            changed
        })
    }
}
