//! What is known to be true of every row that leaves an operator. Inferred filters come from here.

use super::{DomainJoin, JoinType, Op, Plan};
use crate::plan::Tree;
use crate::plan::expr::{self, Attribute, Comparison, Expr, ExprSet};

/// Aliases double the constraints each time, so a wide plan stops adding to them here.
const MOST_CONSTRAINTS: usize = 1000;

impl Plan {
    pub fn constraints(&self) -> &ExprSet {
        self.constraints.get_or_init(|| {
            let known = self.derive_constraints();
            let inferred =
                [infer_from_equalities(&known), infer_not_nulls(&known, &self.output)].concat();
            known
                .with(inferred)
                .iter()
                .filter(|constraint| self.can_be_filtered_by(constraint))
                .cloned()
                .collect()
        })
    }

    pub fn can_be_filtered_by(&self, constraint: &Expr) -> bool {
        let columns = constraint.references();
        constraint.deterministic && !columns.is_empty() && columns.within(&self.output)
    }

    fn derive_constraints(&self) -> ExprSet {
        let of = |index: usize| self.children[index].constraints().clone();
        match &self.op {
            Op::Scan { .. }
            | Op::Expand { .. }
            | Op::QueryStage { .. }
            | Op::Empty(_)
            | Op::DomainJoin(DomainJoin { condition: Some(_), .. }) => ExprSet::default(),
            Op::Filter(condition) => {
                let conjuncts = condition.conjuncts().into_iter();
                of(0).with(conjuncts.filter(|conjunct| !conjunct.has_correlated_subquery()))
            }
            Op::Project { list, .. } | Op::Aggregate { results: list, .. } => list
                .iter()
                .filter(|entry| entry.is_alias() && !entry.has_aggregate())
                .fold(of(0), add_alias),
            Op::Join(join) => match join.kind {
                JoinType::Inner | JoinType::Cross => {
                    of(0).with(of(1).to_vec()).with(join.conjuncts())
                }
                JoinType::LeftSemi => of(0).with(join.conjuncts()),
                JoinType::RightOuter => of(1),
                JoinType::FullOuter => ExprSet::default(),
                _ => of(0),
            },
            Op::Union => {
                let rebound = |child: &Self| {
                    child
                        .constraints()
                        .iter()
                        .map(|known| known.rebind(&child.output, &self.output))
                        .collect()
                };
                self.children.iter().map(rebound).reduce(|a, b| either(&a, &b)).unwrap_or_default()
            }
            _ => of(0),
        }
    }
}

fn add_alias(known: ExprSet, alias: &Expr) -> ExprSet {
    let value = alias.child();
    let column = alias.output().expr();
    if value.as_literal().is_some() {
        return known.with([column.compare(Comparison::NullSafeEqual, value)]);
    }
    let renamed = if known.len() < MOST_CONSTRAINTS {
        replace(known.iter(), value, &column)
    } else {
        Vec::new()
    };
    known.with(renamed).with([value.compare(Comparison::NullSafeEqual, &column)])
}

/// What holds for a row that came from either input of a union.
fn either(a: &ExprSet, b: &ExprSet) -> ExprSet {
    let on_one_column = |first: &ExprSet, other: &ExprSet, column: &Attribute| {
        Expr::all(
            first
                .without(other)
                .into_iter()
                .filter(|known| known.reads_only(std::slice::from_ref(column))),
        )
    };
    let columns = expr::ColumnSet::used_by(a.iter());
    let alternatives = columns
        .iter()
        .filter_map(|column| Some(on_one_column(a, b, column)?.or(&on_one_column(b, a, column)?)));
    a.iter().filter(|known| b.contains(known)).cloned().chain(alternatives).collect()
}

fn replace<'a>(constraints: impl Iterator<Item = &'a Expr>, from: &Expr, to: &Expr) -> Vec<Expr> {
    constraints
        .map(|known| known.substitute(&mut |expr| expr.same(from).then(|| to.clone())))
        .collect()
}

/// From `a = b` and `a > 5`, infers `b > 5`.
pub fn infer_from_equalities(known: &ExprSet) -> Vec<Expr> {
    let predicates: Vec<_> = known.iter().filter(|known| known.op != expr::Op::IsNotNull).collect();
    let is_column = |side: &Expr| side.as_attribute().is_some();
    let is_cast_column =
        |side: &Expr| matches!(side.op, expr::Op::Cast(_)) && is_column(side.child());
    let mut inferred = ExprSet::default();
    for equality in
        predicates.iter().filter(|known| known.op == expr::Op::Compare(Comparison::Equal))
    {
        let null_safe = equality.with_op(expr::Op::Compare(Comparison::NullSafeEqual));
        for (from, to) in
            [(&equality.args[0], &equality.args[1]), (&equality.args[1], &equality.args[0])]
        {
            if is_column(from)
                && (is_column(to) || is_cast_column(to))
                && inferred.len() < MOST_CONSTRAINTS
            {
                let others = predicates
                    .iter()
                    .copied()
                    .filter(|other| !other.same(equality) && !other.same(&null_safe));
                inferred.extend(replace(others, from, to));
            }
        }
    }
    inferred.without(known)
}

/// From `a > 5`, infers `isnotnull(a)`.
pub fn infer_not_nulls(known: &ExprSet, output: &[Attribute]) -> Vec<Expr> {
    fn must_be_present(expr: &Expr) -> Vec<Expr> {
        match expr.as_attribute() {
            Some(_) => vec![expr.clone()],
            None if expr.is_column_or_field() => vec![expr.clone()],
            None if expr.is_null_intolerant() => {
                expr.args.iter().flat_map(must_be_present).collect()
            }
            None => Vec::new(),
        }
    }
    let implied = known.iter().flat_map(|known| {
        must_be_present(if known.op == expr::Op::IsNotNull { known.child() } else { known })
    });
    let declared = output.iter().filter(|column| !column.nullable).map(Attribute::expr);
    implied.chain(declared).map(|column| column.is_not_null()).collect::<ExprSet>().without(known)
}
