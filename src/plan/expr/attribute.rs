//! Columns, as expressions and plans refer to them.

use crate::data::{DataType, Field};
use crate::error::{Error, Result};
use crate::plan::Id;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Expr, Op};

/// A column. Two attributes are the same column when their ids are equal, whatever they are called.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub id: Id,
    pub name: Arc<str>,
    pub ty: DataType,
    pub nullable: bool,
    /// The table or alias that may be written before the name.
    pub qualifier: Option<Arc<str>>,
}

impl Attribute {
    pub fn new(name: &str, ty: DataType, nullable: bool) -> Self {
        Self { id: Id::for_column(), name: name.into(), ty, nullable, qualifier: None }
    }

    pub fn from_fields(fields: &[Field]) -> Vec<Self> {
        fields
            .iter()
            .map(|field| Self::new(&field.name, field.ty.clone(), field.nullable))
            .collect()
    }

    pub fn field(&self) -> Field {
        Field { name: self.name.to_string(), ty: self.ty.clone(), nullable: self.nullable }
    }

    /// A column of a type that joinlab lacks is refused only where it is used.
    pub fn check_supported(&self) -> Result<()> {
        match &self.ty {
            DataType::Unsupported { name, .. } => Err(Error::unsupported(format_args!(
                "the column `{}`, which has the type {name}",
                self.name
            ))
            .help("select only the other columns")),
            _ => Ok(()),
        }
    }

    pub fn renewed(&self) -> Self {
        Self { id: Id::for_column(), ..self.clone() }
    }

    pub fn with_nullable(&self, nullable: bool) -> Self {
        Self { nullable, ..self.clone() }
    }

    pub fn expr(&self) -> Expr {
        Expr::new(Op::Attribute(self.clone()), Vec::new(), self.ty.clone())
    }
}

impl PartialEq for Attribute {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Hash for Attribute {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

pub fn exprs(attributes: &[Attribute]) -> Vec<Expr> {
    attributes.iter().map(Attribute::expr).collect()
}

pub fn types(attributes: &[Attribute]) -> Vec<DataType> {
    attributes.iter().map(|attribute| attribute.ty.clone()).collect()
}
