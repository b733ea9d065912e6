//! Work that goes through the items of a collection, for both languages.

use super::{Args, Interpreter, Object, SequenceKind, collections, type_error};
use crate::error::{Error, Result, Span};
use std::cmp::Ordering;

use super::builtins::value_error;

impl Interpreter<'_, '_> {
    /// The built-ins that go through a collection.
    pub(super) fn over_items(&mut self, name: &str, mut args: Args) -> Result<Option<Object>> {
        let mut items_of = |index: usize| {
            args.positional.get(index).map_or(Ok(Vec::new()), |collection| self.items(collection))
        };
        Ok(Some(match name {
            "list" | "iter" => Object::list(items_of(0)?),
            "tuple" => Object::tuple(items_of(0)?),
            "set" => Object::sequence(SequenceKind::Set, items_of(0)?),
            "reversed" => Object::list(items_of(0)?.into_iter().rev()),
            "any" | "all" => {
                let truths =
                    items_of(0)?.iter().map(Object::is_true).collect::<Result<Vec<_>>>()?;
                Object::Bool(truths.contains(&(name == "any")) == (name == "any"))
            }
            "next" => {
                let [Object::Sequence(rest), default] = args.bind(["iterator", "default?"])? else {
                    return Ok(None);
                };
                let is_spent = rest.items.borrow().is_empty();
                let item = (!is_spent).then(|| rest.items.borrow_mut().remove(0));
                item.or((args.positional.len() > 1).then_some(default))
                    .ok_or_else(|| Error::language("StopIteration", ""))?
            }
            "enumerate" => {
                let [items, start] = args.bind(["iterable", "start?"])?;
                Object::list(
                    self.items(&items)?
                        .into_iter()
                        .zip(start.as_int().unwrap_or(0)..)
                        .map(|(item, place)| Object::tuple([Object::Int(place), item])),
                )
            }
            "zip" => Object::list(self.zipped(&args.positional)?.into_iter().map(Object::tuple)),
            "map" => {
                let function = args.take_first();
                let calls = self.zipped(&args.positional)?.into_iter();
                Object::list(
                    calls
                        .map(|values| self.apply(&function, values))
                        .collect::<Result<Vec<_>>>()?,
                )
            }
            "filter" => {
                let [test, items] = args.bind(["function", "iterable"])?;
                let items = self.items(&items)?;
                Object::list(self.kept(items, &test, true)?)
            }
            "sum" => {
                let [items, start] = args.bind(["iterable", "start?"])?;
                self.sum(&items, if start.is_none() { Object::Int(0) } else { start })?
            }
            "sorted" => {
                let [items, key, reverse] = args.bind(["iterable", "key?", "reverse?"])?;
                Object::list(self.sorted(&items, &key, reverse.is_true()?)?)
            }
            "min" | "max" => self.extreme(name, args)?,
            _ => return Ok(None),
        }))
    }

    /// The items of each collection in turn.
    pub(super) fn chained(&mut self, collections: &[Object]) -> Result<Vec<Object>> {
        let mut all = Vec::new();
        for collection in collections {
            all.extend(self.items(collection)?);
        }
        Ok(all)
    }

    /// `min`, or `max`, of one collection or of several arguments.
    fn extreme(&mut self, name: &str, mut args: Args) -> Result<Object> {
        let key = args.take("key").unwrap_or(Object::None);
        let default = args.take("default");
        let items = match &args.positional[..] {
            [only] => only.clone(),
            _ => Object::list(args.positional),
        };
        let first = self.sorted(&items, &key, name == "max")?.into_iter().next();
        first.or(default).ok_or_else(|| value_error(format!("{name}() arg is an empty sequence")))
    }

    pub fn pairs(&mut self, source: &Object) -> Result<Vec<(Object, Object)>> {
        if let Object::Dict(dict) = source {
            Ok(dict.borrow().clone().into_iter().collect())
        } else {
            self.items(source)?.iter().map(collections::pair).collect()
        }
    }

    pub fn zipped(&mut self, collections: &[Object]) -> Result<Vec<Vec<Object>>> {
        let length = collections.iter().filter_map(Object::length).min().unwrap_or(0);
        self.allocate(length.saturating_mul(collections.len() + 2))?;
        let mut streams = collections.iter().map(Object::iterate).collect::<Result<Vec<_>>>()?;
        Ok((0..length).map(|_| streams.iter_mut().filter_map(Iterator::next).collect()).collect())
    }

    /// `key` applied to `item`, or with no key the item itself.
    pub(super) fn keyed(&mut self, key: &Object, item: &Object) -> Result<Object> {
        if key.is_none() { Ok(item.clone()) } else { self.apply(key, [item.clone()]) }
    }

    pub(super) fn kept(
        &mut self,
        items: Vec<Object>,
        test: &Object,
        wanted: bool,
    ) -> Result<Vec<Object>> {
        let verdicts = items
            .iter()
            .map(|item| self.keyed(test, item)?.is_true())
            .collect::<Result<Vec<_>>>()?;
        Ok(items
            .into_iter()
            .zip(verdicts)
            .filter(|(_, verdict)| *verdict == wanted)
            .map(|(item, _)| item)
            .collect())
    }

    pub(super) fn sum(&mut self, items: &Object, start: Object) -> Result<Object> {
        self.spend(items.length().unwrap_or(0) / 4)?;
        items
            .iterate()?
            .try_fold(start, |total, item| self.binary("+", &total, &item, Span::default()))
    }

    pub(super) fn reduce(
        &mut self,
        function: &Object,
        start: Option<Object>,
        items: &Object,
    ) -> Result<Object> {
        let mut items = start.into_iter().chain(items.iterate()?);
        let first = items
            .next()
            .ok_or_else(|| type_error("reduce() of an empty collection with no initial value"))?;
        items.try_fold(first, |total, item| self.apply(function, [total, item]))
    }

    pub(super) fn sorted(
        &mut self,
        items: &Object,
        key: &Object,
        descending: bool,
    ) -> Result<Vec<Object>> {
        let mut keyed = self
            .items(items)?
            .into_iter()
            .map(|item| Ok((self.keyed(key, &item)?, item)))
            .collect::<Result<Vec<_>>>()?;
        self.spend(keyed.len())?;
        // The standard sort may panic on an order that is not total, and a script's values can give
        // one.
        let mut runs: Vec<Vec<_>> = keyed.drain(..).map(|item| vec![item]).collect();
        while runs.len() > 1 {
            let mut pending = runs.into_iter();
            runs = Vec::new();
            while let Some(first) = pending.next() {
                runs.push(merge(
                    first,
                    pending.next().unwrap_or_default(),
                    if descending { Ordering::Greater } else { Ordering::Less },
                )?);
            }
        }
        Ok(runs.into_iter().flatten().map(|(_, item)| item).collect())
    }
}

/// Items in order, each after its key.
type Keyed = Vec<(Object, Object)>;

fn merge(first: Keyed, second: Keyed, earlier: Ordering) -> Result<Keyed> {
    let mut merged = Vec::new();
    let mut first = first.into_iter().peekable();
    let mut second = second.into_iter().peekable();
    while let (Some((a, _)), Some((b, _))) = (first.peek(), second.peek()) {
        let order = b.compare(a).ok_or_else(|| {
            type_error(format!(
                "'<' not supported between instances of '{}' and '{}'",
                b.type_name(),
                a.type_name()
            ))
        })?;
        merged.extend(if order == earlier { second.next() } else { first.next() });
    }
    Ok(merged.into_iter().chain(first).chain(second).collect())
}
