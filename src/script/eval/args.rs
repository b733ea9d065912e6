//! The arguments of a call.

use std::rc::Rc;

use super::{Object, type_error};
use crate::error::{Result, Span};

/// The values that a call was given.
#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Object>,
    pub named: Vec<(Rc<str>, Object)>,
    /// Where each positional argument was written, as far as is known.
    pub spans: Vec<Span>,
    /// From the name of what is called to the closing bracket.
    pub span: Span,
}

impl Args {
    pub fn of(positional: impl IntoIterator<Item = Object>, span: Span) -> Self {
        Self { positional: positional.into_iter().collect(), span, ..Self::default() }
    }

    pub fn span_of(&self, index: usize) -> Span {
        self.spans.get(index).copied().unwrap_or(self.span)
    }

    /// Removes a named argument. One that was given as `None` counts as not given.
    pub fn take(&mut self, name: &str) -> Option<Object> {
        let index = self.named.iter().position(|(known, _)| &**known == name)?;
        Some(self.named.remove(index).1).filter(|value| !value.is_none())
    }

    /// Takes the first positional argument out, or gives `None` if there is none.
    pub fn take_first(&mut self) -> Object {
        if self.positional.is_empty() { Object::None } else { self.positional.remove(0) }
    }

    /// Matches the arguments to parameters. A name that ends in `?` is optional, and is `None` if
    /// left out.
    pub fn bind<const N: usize>(&self, parameters: [&str; N]) -> Result<[Object; N]> {
        if self.positional.len() > N {
            return Err(type_error(format!(
                "this takes at most {N} arguments, and was given {}",
                self.positional.len()
            )));
        }
        let names = parameters.map(|name| name.trim_end_matches('?'));
        if let Some((name, _)) =
            self.named.iter().find(|(name, _)| !names[self.positional.len()..].contains(&&**name))
        {
            let known = names
                .iter()
                .filter(|name| !name.is_empty())
                .copied()
                .collect::<Vec<_>>()
                .join(", ");
            return Err(type_error(format!("unexpected keyword argument '{name}'"))
                .help(format!("the arguments are: {known}")));
        }
        let value = |index: usize| {
            self.positional.get(index).or_else(|| {
                self.named.iter().find(|(name, _)| &**name == names[index]).map(|(_, value)| value)
            })
        };
        match (0..N).find(|&index| value(index).is_none() && !parameters[index].ends_with('?')) {
            Some(missing) => {
                Err(type_error(format!("missing the required argument '{}'", names[missing])))
            }
            None => Ok(std::array::from_fn(|index| value(index).cloned().unwrap_or(Object::None))),
        }
    }

    pub fn one(&self) -> Result<Object> {
        match (&self.positional[..], &self.named[..]) {
            ([only], []) | ([], [(_, only)]) => Ok(only.clone()),
            _ => Err(type_error(format!(
                "this takes one argument, and was given {}",
                self.positional.len() + self.named.len()
            ))),
        }
    }

    /// The arguments of `f(a, b)` or of `f([a, b])`, which many of Spark's methods treat alike.
    pub fn flattened(&self) -> Result<Vec<(Object, Span)>> {
        if let Some((name, _)) = self.named.first() {
            return Err(type_error(format!("unexpected keyword argument '{name}'")));
        }
        let mut items = Vec::new();
        for (index, argument) in self.positional.iter().enumerate() {
            let values = if let Object::Sequence(sequence) = argument {
                sequence.in_order().clone()
            } else {
                vec![argument.clone()]
            };
            items.extend(values.into_iter().map(|item| (item, self.span_of(index))));
        }
        Ok(items)
    }
}
