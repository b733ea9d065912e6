//! Scala's `match`.

use crate::error::Error;
use crate::script::syntax::{Node, Syntax};

use super::{Flow, Interpreter, Object, Scope};

fn fits(pattern: &Syntax, value: &Object) -> bool {
    match &*pattern.node {
        Node::Literal(literal) => literal == value,
        Node::Collection(_, items) => {
            value.length() == Some(items.len())
                && value.iterate().is_ok_and(|values| {
                    values.zip(items).all(|(value, item)| fits(item.value(), &value))
                })
        }
        _ => true,
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn eval_match(
        &mut self,
        value: &Syntax,
        cases: &[(Syntax, Option<Syntax>, Syntax)],
        scope: &Scope,
    ) -> Flow {
        let value = self.eval(value, scope)?;
        let scope = scope.child();
        for (pattern, guard, body) in cases.iter().filter(|(pattern, ..)| fits(pattern, &value)) {
            self.bind_pattern(pattern, &value, &scope)?;
            if guard.as_ref().map_or(Ok(true), |guard| self.holds(guard, &scope))? {
                return self.eval(body, &scope);
            }
        }
        Err(Error::language("MatchError", self.show(&value)?).into())
    }

    fn bind_pattern(&mut self, pattern: &Syntax, value: &Object, scope: &Scope) -> Flow<()> {
        match &*pattern.node {
            Node::Literal(_) => Ok(()),
            Node::Collection(_, items) => value
                .iterate()?
                .zip(items)
                .try_for_each(|(value, item)| self.bind_pattern(item.value(), &value, scope)),
            _ => self.assign(pattern, value, scope),
        }
    }
}
