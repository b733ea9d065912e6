//! `DataFrame.join`, and the many ways to say what it joins on.

use super::column::only_column;
use super::{Written, names_of, plan_of, written_frame};
use crate::error::{Error, Result};
use crate::plan::Tree;
use crate::plan::analysis::{JoinOn, Term};
use crate::plan::explain::Parsed;
use crate::plan::logical::{JoinType, Plan};
use crate::script::eval::{Args, Interpreter, Object};
use crate::script::sql;

impl Interpreter<'_, '_> {
    pub(super) fn join(&mut self, plan: &Plan, args: &Args) -> Result<Object> {
        let [other, on, how] = self.join_arguments(args)?;
        let kind = JoinType::parse(if how.is_none() { "inner" } else { how.text()? })
            .map_err(|error| error.at(args.span_of(2)))?;
        let on = self.join_on(&on, args)?;
        let joined = self.session.analyzer().join(plan, plan_of(&other)?, kind.clone(), &on);
        let joined = joined.map_err(|error| error.at(args.span_of(1)))?;
        let written = match (&on, joined.walk().find(|node| node.as_join().is_some())) {
            (JoinOn::Using(_), Some(join)) => {
                let inputs = join.children.iter().map(Parsed::from).collect();
                Written::Method(sql::parsed_join(inputs, &kind, &on))
            }
            _ => Written::Resolved,
        };
        written_frame(&joined, written, args.span)
    }

    /// The other DataFrame, what to join on, and the join type.
    fn join_arguments(&self, args: &Args) -> Result<[Object; 3]> {
        if !self.is_scala() {
            return args.bind(["other", "on?", "how?"]);
        }
        let [other, name, how, condition, names] =
            args.bind(["right", "usingColumn?", "joinType?", "joinExprs?", "usingColumns?"])?;
        let on = [name, condition, names].into_iter().find(|given| !given.is_none());
        Ok([other, on.unwrap_or(Object::None), how])
    }

    /// Nothing, names, or conditions that must all hold.
    fn join_on(&self, on: &Object, args: &Args) -> Result<JoinOn> {
        if !self.is_scala() && on.type_name() == "tuple" {
            return Err(Error::language("AssertionError", "on should be Column or list of Column")
                .help("put several keys in a list, with square brackets")
                .at(args.span_of(1)));
        }
        Ok(match &Args::of([on.clone()], args.span).flattened()?[..] {
            [(Object::None, _), ..] => JoinOn::Nothing,
            [] if !self.is_scala() => {
                let error = Error::language("IndexError", "the list of join keys is empty");
                return Err(error.at(args.span_of(1)));
            }
            [] | [(Object::Str(_), _), ..] => JoinOn::Using(names_of(on)?),
            [(first, _), others @ ..] => {
                let mut condition = only_column(first)?;
                for (other, _) in others {
                    condition = Term::call("and", vec![condition, only_column(other)?]);
                }
                JoinOn::Condition(condition)
            }
        })
    }
}
