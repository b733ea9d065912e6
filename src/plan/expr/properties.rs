//! What is worked out for each expression as it is built.

use crate::data::DataType;
use crate::data::cast::OnFailure;

use super::{Arithmetic, Attribute, Comparison, Expr, Op, SubqueryKind, hash_of};

pub(super) fn fingerprint(op: &Op, args: &[Expr], ty: &DataType) -> u64 {
    let mut prints: Vec<_> = args.iter().map(|arg| arg.fingerprint).collect();
    match op {
        // A sum does not depend on the order or the grouping of its terms.
        Op::And | Op::Or => {
            let term = |arg: &Expr| {
                if arg.op == *op { arg.fingerprint } else { hash_of((op, arg.fingerprint)) }
            };
            args.iter().map(term).fold(0, u64::wrapping_add)
        }
        Op::Literal(value) => hash_of((value.exact_hash(), ty)),
        Op::Compare(test) if prints[0] > prints[1] => {
            hash_of((Op::Compare(test.flipped()), ty, vec![prints[1], prints[0]]))
        }
        Op::Arithmetic(Arithmetic::Add | Arithmetic::Multiply) => {
            prints.sort_unstable();
            hash_of((op, ty, prints))
        }
        _ => hash_of((op, ty, prints)),
    }
}

pub(super) fn nullable(op: &Op, args: &[Expr]) -> bool {
    let any = args.iter().any(|arg| arg.nullable);
    match op {
        Op::Attribute(Attribute { nullable, .. }) | Op::Input { nullable, .. } => *nullable,
        Op::Literal(value) => value.is_null(),
        Op::Cast(OnFailure::Null) | Op::Planned(_) | Op::Subquery(SubqueryKind::Scalar, ..) => true,
        Op::Arithmetic(operation) => any || operation.divides() || args[0].ty.is_decimal(),
        Op::Compare(Comparison::NullSafeEqual) | Op::IsNull | Op::IsNotNull => false,
        Op::Rand | Op::Subquery(SubqueryKind::Exists, ..) | Op::Struct { .. } | Op::Grouping => {
            false
        }
        Op::Udf(_) => true,
        Op::Field(place) => {
            any || args[0].ty.fields().get(*place).is_some_and(|field| field.nullable)
        }
        Op::Window(window) => window.is_nullable(args),
        Op::Subquery(SubqueryKind::In(count), plan, _) => {
            args[..*count].iter().any(|arg| arg.nullable)
                || plan.output[..*count].iter().any(|column| column.nullable)
        }
        Op::Case => {
            args.len().is_multiple_of(2)
                || args.chunks(2).any(|branch| branch[branch.len() - 1].nullable)
        }
        Op::If => args[1].nullable || args[2].nullable,
        Op::Coalesce => args.iter().all(|arg| arg.nullable),
        Op::Call(function) => function.nulls.nullable(args),
        Op::Aggregate(aggregate) => aggregate.function.nullable(),
        _ => any,
    }
}
