//! Python UDFs. The planner cannot see inside one, and can only ask the script to run it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Expr, Op};
use crate::data::{Batch, Column, DataType};
use crate::error::Result;
use crate::plan::{Id, Tree};

/// Runs a function on a batch of arguments of these types.
pub type UdfRunner = dyn Fn(Batch, Vec<DataType>) -> Result<Column> + Send + Sync;

/// A function that the script defined.
#[derive(Clone)]
pub struct Udf {
    pub name: Arc<str>,
    pub returns: DataType,
    /// Whether rows go to Python in Arrow batches, which a plan shows.
    pub uses_arrow: bool,
    pub run: Arc<UdfRunner>,
}

impl Udf {
    pub fn call(&self, args: Vec<Expr>) -> Expr {
        Expr::new(
            Op::Udf(UdfCall { udf: self.clone(), id: Id::for_column() }),
            args,
            self.returns.clone(),
        )
    }
}

/// One use of a UDF. Its id is only printed, so two uses of one function are equal.
#[derive(Clone)]
pub struct UdfCall {
    pub udf: Udf,
    pub id: Id,
}

impl PartialEq for UdfCall {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.udf.run, &other.udf.run)
    }
}

impl Hash for UdfCall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.udf.run).cast::<()>().hash(state);
    }
}

impl fmt::Debug for UdfCall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.udf.name)
    }
}

impl Expr {
    pub fn as_udf(&self) -> Option<&Udf> {
        if let Op::Udf(call) = &self.op { Some(&call.udf) } else { None }
    }

    pub fn has_udf(&self) -> bool {
        self.walk().any(|part| part.as_udf().is_some())
    }
}
