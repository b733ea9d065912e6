//! `Window.partitionBy(…).orderBy(…).rowsBetween(…)`.

use std::rc::Rc;

use super::Spark;
use super::column::name_terms;
use crate::error::Result;
use crate::plan::analysis::WindowSpec;
use crate::plan::expr::{Bound, FrameUnit, WindowFrame};
use crate::script::eval::{Args, Object};

fn bound(distance: &Object) -> Result<Bound> {
    Ok(match distance.int()? {
        0 => Bound::CurrentRow,
        // Older programs write `-sys.maxsize` for `Window.unboundedPreceding`.
        distance if distance.unsigned_abs() >= i64::MAX as u64 => Bound::Unbounded,
        distance => Bound::Offset(distance),
    })
}

pub(super) fn method(spec: &WindowSpec, name: &str, args: &Args) -> Result<Option<Object>> {
    let mut spec = spec.clone();
    match name {
        "partitionBy" => spec.partition = name_terms(args)?,
        "orderBy" => spec.order = name_terms(args)?,
        "rowsBetween" | "rangeBetween" => {
            let [start, end] = args.bind(["start", "end"])?;
            let unit = if name == "rowsBetween" { FrameUnit::Rows } else { FrameUnit::Range };
            spec.frame = Some(WindowFrame { unit, start: bound(&start)?, end: bound(&end)? });
        }
        _ => return Ok(None),
    }
    Ok(Some(Spark::Window(Rc::new(spec)).into()))
}
