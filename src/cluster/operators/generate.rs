//! Generators: operators that make several rows of one.

use arrow_array::Int64Array;

use crate::cluster::task::TaskRunner;
use crate::data::{Batch, Column, Value, View};
use crate::error::Result;
use crate::limits::Reservation;
use crate::plan::expr::{self, Attribute, Evaluator, Expr, Generator};

/// What a made row is charged, beyond its values.
const BYTES_OF_A_ROW: usize = 64;

/// The rows that a generator has made.
struct Generated {
    /// The input row that each comes from.
    sources: Vec<u32>,
    columns: Vec<Column>,
}

/// A row for each item of each array. With `outer`, an empty or NULL array gives one row of NULLs.
fn explode(
    arrays: &Column,
    outer: bool,
    with_position: bool,
    memory: &Reservation,
) -> Result<Generated> {
    let View::List(lists) = arrays.view() else {
        unreachable!("analysis checks that it is an array")
    };
    let ends = lists.value_offsets();
    memory.grow(BYTES_OF_A_ROW * (arrays.len() + (ends[arrays.len()] - ends[0]) as usize))?;
    let mut sources = Vec::new();
    let mut places = Vec::new();
    for (row, ends) in ends.windows(2).enumerate() {
        if ends[0] < ends[1] && !arrays.is_null(row) {
            places.extend((ends[0] as u32..ends[1] as u32).map(Some));
        } else if outer {
            places.push(None);
        }
        sources.resize(places.len(), row as u32);
    }
    let mut columns = Vec::new();
    if with_position {
        let position = |(place, row): (&Option<u32>, &u32)| {
            place.map(|place| i64::from(place) - ends[*row as usize])
        };
        columns
            .push(Column::new(places.iter().zip(&sources).map(position).collect::<Int64Array>()));
    }
    columns.push(Column::from(lists.values().clone()).take(&places.into())?);
    Ok(Generated { sources, columns })
}

/// Runs a generator that is written for one row of arguments. A short row is padded with NULLs.
fn row_by_row(
    arguments: &Batch,
    produced: &[Attribute],
    memory: &Reservation,
    rows_of: impl Fn(&[Value]) -> Box<dyn Iterator<Item = &[Value]> + '_>,
) -> Result<Generated> {
    let mut sources = Vec::new();
    let mut rows = Vec::new();
    for (source, args) in (0..).zip(arguments.rows()) {
        for cells in rows_of(&args) {
            let bytes: usize = cells.iter().map(|cell| 2 * cell.memory()).sum();
            memory.grow(BYTES_OF_A_ROW + produced.len() * size_of::<Value>() + bytes)?;
            let mut row = cells.to_vec();
            row.resize(produced.len(), Value::Null);
            sources.push(source);
            rows.push(row);
        }
    }
    Ok(Generated { sources, columns: Batch::from_rows(&expr::types(produced), &rows).columns })
}

/// Each row's `kept` columns, beside each row that `call` makes of it.
pub(in crate::cluster) fn run(
    task: &TaskRunner,
    call: &Expr,
    kept: &[Attribute],
    produced: &[Attribute],
    batch: &Batch,
    evaluator: &mut Evaluator,
) -> Result<Batch> {
    let Some(generator) = call.as_generator() else { return Ok(batch.clone()) };
    let memory = task.job.budget.reserve();
    let arguments = evaluator.project(&call.args, batch)?;
    memory.grow(arguments.memory())?;
    let width = produced.len();
    let Generated { sources, columns } = match generator {
        Generator::Explode { outer, with_position } => {
            explode(&arguments.columns[0], outer, with_position, &memory)
        }
        Generator::Inline => row_by_row(&arguments, produced, &memory, |args| {
            Box::new(args[0].list().iter().map(Value::list))
        }),
        Generator::Stack => row_by_row(&arguments, produced, &memory, |args| {
            let rows = args[1..].chunks(width).chain(std::iter::repeat(&[][..]));
            Box::new(rows.take(args[0].int() as usize))
        }),
        Generator::Replicate => row_by_row(&arguments, produced, &memory, |args| {
            Box::new(std::iter::repeat_n(&args[1..], args[0].int() as usize))
        }),
    }?;
    task.job.visit(sources.len() as u64)?;
    let mut rows =
        evaluator.project(&expr::exprs(kept), batch)?.take_within(&sources.into(), &memory)?;
    rows.columns.extend(columns);
    Ok(task.job.recorder.derive_each(rows))
}
