//! The methods that all of Scala's collections have.

use super::{Interpreter, Object, SequenceKind};
use crate::error::Result;

use super::scala_library::{no_element, option};

/// A collection of the kind that mapping or filtering `owner` gives.
fn like(owner: &Object, mut items: Vec<Object>) -> Object {
    match (owner, owner.kind()) {
        (Object::Option(_), _) => option(items.pop()),
        (Object::Range(..), _) => Object::sequence(SequenceKind::Named("Vector"), items),
        (_, None | Some(SequenceKind::Record(_))) => Object::list(items),
        (_, Some(kind)) => Object::sequence(kind.clone(), items),
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn over_collection(
        &mut self,
        owner: &Object,
        name: &str,
        args: &[Object],
    ) -> Result<Option<Object>> {
        let iterated = self.as_iterated(owner);
        let items = self.items(&iterated)?;
        let like = |items| like(owner, items);
        let count =
            |count: &Object| count.int().map(|count| (count.max(0) as usize).min(items.len()));
        let mut mapped = |function: &Object| {
            items
                .iter()
                .map(|item| self.apply(function, [item.clone()]))
                .collect::<Result<Vec<_>>>()
        };
        Ok(Some(match (name, args) {
            ("map", [function]) => like(mapped(function)?),
            ("foreach", [function]) => mapped(function).map(|_| Object::None)?,
            ("flatMap", [function]) => {
                let parts = mapped(function)?;
                like(self.chained(&parts)?)
            }
            ("filter" | "filterNot", [test]) => like(self.kept(items, test, name == "filter")?),
            ("count", [test]) => self.kept(items, test, true)?.len().into(),
            ("find", [test]) => option(self.kept(items, test, true)?.into_iter().next()),
            ("exists" | "forall", [test]) => Object::Bool(
                self.kept(items, test, name == "exists")?.is_empty() == (name == "forall"),
            ),
            ("reduce" | "reduceLeft", [function]) => self.reduce(function, None, &iterated)?,
            ("sum", []) => self.sum(&iterated, Object::Int(0))?,
            ("sorted" | "sortBy", _) => {
                like(self.sorted(&iterated, args.first().unwrap_or(&Object::None), false)?)
            }
            ("min" | "max" | "minBy" | "maxBy", _) => self
                .sorted(&iterated, args.first().unwrap_or(&Object::None), name.starts_with("max"))?
                .into_iter()
                .next()
                .ok_or_else(|| no_element(name))?,
            ("head", []) => items.first().cloned().ok_or_else(|| no_element(name))?,
            ("last", []) => items.last().cloned().ok_or_else(|| no_element(name))?,
            ("headOption", []) => option(items.first().cloned()),
            ("tail", []) => like(items.into_iter().skip(1).collect()),
            ("take", [wanted]) => like(items[..count(wanted)?].to_vec()),
            ("drop", [wanted]) => like(items[count(wanted)?..].to_vec()),
            ("reverse", []) => like(items.into_iter().rev().collect()),
            ("distinct", []) => {
                like(items.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect())
            }
            ("diff" | "intersect", [other]) => {
                let other = self.items(other)?;
                let is_kept = |item: &Object| other.contains(item) == (name == "intersect");
                like(items.into_iter().filter(is_kept).collect())
            }
            ("zip", [other]) => like(
                self.zipped(&[iterated, other.clone()])?.into_iter().map(Object::tuple).collect(),
            ),
            ("zipWithIndex", []) => {
                let numbered = |(item, place)| Object::tuple([item, Object::Int(place)]);
                like(items.into_iter().zip(0..).map(numbered).collect())
            }
            ("toSeq", []) if owner.kind() == Some(&SequenceKind::Named("Array")) => {
                Object::sequence(SequenceKind::Named("ArraySeq"), items)
            }
            ("toList" | "toSeq", []) => Object::list(items),
            ("toArray", []) => Object::sequence(SequenceKind::Named("Array"), items),
            ("toSet", []) => Object::sequence(SequenceKind::Set, items),
            ("toMap", []) => Object::dict(self.pairs(&iterated)?),
            ("mkString", _) => self.make_string(&items, args)?.into(),
            _ => return Ok(None),
        }))
    }

    fn make_string(&self, items: &[Object], args: &[Object]) -> Result<String> {
        let [start, separator, end] = match args {
            [start, separator, end] => [start.text()?, separator.text()?, end.text()?],
            [separator, ..] => ["", separator.text()?, ""],
            [] => [""; 3],
        };
        let texts = items.iter().map(|item| self.show(item)).collect::<Result<Vec<_>>>()?;
        Ok(format!("{start}{}{end}", texts.join(separator)))
    }
}
