//! The columns that an expression reads, and ways to replace them.

use crate::plan::Tree;

use super::{Attribute, ColumnSet, Expr, Op};

impl Expr {
    pub fn references(&self) -> ColumnSet {
        let mut columns = ColumnSet::default();
        self.collect_references(&mut columns);
        columns
    }

    pub(super) fn collect_references(&self, columns: &mut ColumnSet) {
        match &self.op {
            Op::Attribute(attribute) => columns.insert(attribute),
            Op::Subquery(_, plan, _) => {
                let used = ColumnSet::used_by(&self.args);
                for column in used.iter().filter(|column| !plan.output.contains(column)) {
                    columns.insert(column);
                }
            }
            Op::Pruning(..) => self.child().collect_references(columns),
            _ => {
                for arg in &self.args {
                    arg.collect_references(columns);
                }
            }
        }
    }

    /// Whether every column that it reads is among `columns`.
    pub fn reads_only(&self, columns: &[Attribute]) -> bool {
        self.references().within(columns)
    }

    /// Replaces each column that `list` defines by its definition.
    pub fn inline(&self, list: &[Self]) -> Self {
        self.substitute(&mut |expr| {
            let wanted = expr.as_attribute()?.id;
            list.iter()
                .find(|entry| matches!(entry.op, Op::Alias { id, .. } if id == wanted))
                .map(|alias| alias.child().clone())
        })
    }

    /// Replaces each of `from` by the column at the same place in `to`.
    pub fn rebind(&self, from: &[Attribute], to: &[Attribute]) -> Self {
        self.substitute(&mut |expr| {
            let attribute = expr.as_attribute()?;
            Some(to.get(from.iter().position(|column| column == attribute)?)?.expr())
        })
    }

    /// Replaces columns by their positions in `input`.
    pub fn bind(&self, input: &[Attribute]) -> Self {
        self.substitute(&mut |expr| {
            let ordinal = input.iter().position(|column| Some(column) == expr.as_attribute())?;
            Some(Self::new(
                Op::Input { ordinal, nullable: input[ordinal].nullable },
                Vec::new(),
                expr.ty.clone(),
            ))
        })
    }
}
