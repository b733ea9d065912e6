//! The methods of Python's list, tuple, set, dict and `Row`.

use std::cell::RefCell;

use indexmap::IndexMap;

use super::object::Sequence;
use super::operators::position;
use super::patterns::MATCH;
use super::{Args, Interpreter, Object, SequenceKind, type_error};
use crate::error::{Error, Result};
use crate::limits;

pub(super) fn pair(item: &Object) -> Result<(Object, Object)> {
    match &item.iterate()?.take(3).collect::<Vec<_>>()[..] {
        [key, value] => Ok((hashable(key)?, value.clone())),
        _ => Err(Error::language("ValueError", "each item must be a key and a value")),
    }
}

fn hashable(key: &Object) -> Result<Object> {
    let mut parts = vec![key.clone()];
    let mut looked_at = 0;
    while let Some(part) = parts.pop() {
        if matches!(part, Object::Dict(_))
            || matches!(part.kind(), Some(SequenceKind::List | SequenceKind::Set))
        {
            return Err(type_error(format!("unhashable type: '{}'", part.type_name())));
        }
        looked_at += 1;
        limits::check_expression(looked_at)?;
        parts.extend(part.kind().and_then(|_| part.iterate().ok()).into_iter().flatten());
    }
    Ok(key.clone())
}

/// `owner[index] = value`.
pub(super) fn store(owner: &Object, index: &Object, value: Object) -> Result<()> {
    match owner {
        Object::Dict(dict) => {
            dict.borrow_mut().insert(hashable(index)?, value);
        }
        Object::Sequence(list) if list.kind == SequenceKind::List => {
            let place = position(index, list.items.borrow().len())?;
            list.items.borrow_mut()[place] = value;
        }
        _ => {
            return Err(type_error(format!(
                "'{}' object does not support item assignment",
                owner.type_name()
            )));
        }
    }
    Ok(())
}

impl Interpreter<'_, '_> {
    pub(super) fn collection_method(
        &mut self,
        owner: &Object,
        name: &str,
        args: Args,
    ) -> Result<Option<Object>> {
        let sequence = match owner {
            Object::Dict(dict) => return self.dict_method(dict, name, args),
            Object::Sequence(sequence) => sequence,
            _ => return Ok(None),
        };
        Ok(Some(match (&sequence.kind, name) {
            (_, "count") => {
                let wanted = args.one()?;
                self.items(owner)?.iter().filter(|item| **item == wanted).count().into()
            }
            (_, "index") => self.place_of(owner, &args.one()?)?.into(),
            (kind, "copy") => Object::sequence(kind.clone(), self.items(owner)?),
            (SequenceKind::Record(class), "asDict" | "_asdict") => Object::dict(
                class.fields.iter().map(|field| field.as_str().into()).zip(owner.iterate()?),
            ),
            (kind, "group") if *kind == MATCH => {
                self.index(owner, args.positional.first().unwrap_or(&Object::Int(0)), args.span)?
            }
            (kind, "groups") if *kind == MATCH => Object::tuple(owner.iterate()?.skip(1)),
            (SequenceKind::Set, _) => return self.set_method(owner, sequence, name, &args),
            (SequenceKind::List, _) => return self.list_method(owner, sequence, name, &args),
            _ => return Ok(None),
        }))
    }

    fn place_of(&mut self, owner: &Object, wanted: &Object) -> Result<usize> {
        self.items(owner)?
            .iter()
            .position(|item| item == wanted)
            .ok_or_else(|| Error::language("ValueError", "the item is not there"))
    }

    fn list_method(
        &mut self,
        owner: &Object,
        list: &Sequence,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        let length = list.items.borrow().len();
        match name {
            "append" => self
                .allocate(2)
                .and_then(|()| args.one())
                .map(|item| list.items.borrow_mut().push(item))?,
            "extend" => {
                let items = self.items(&args.one()?)?;
                self.allocate(items.len()).map(|()| list.items.borrow_mut().extend(items))?;
            }
            "insert" => {
                let [place, item] = args.bind(["index", "object"])?;
                self.spend(length / 64)?;
                list.items.borrow_mut().insert(
                    position(&place, length).unwrap_or(if place.int()? < 0 { 0 } else { length }),
                    item,
                );
            }
            "pop" => {
                let place = position(args.positional.first().unwrap_or(&Object::Int(-1)), length)?;
                return Ok(Some(list.items.borrow_mut().remove(place)));
            }
            "remove" => self
                .place_of(owner, &args.one()?)
                .map(|place| drop(list.items.borrow_mut().remove(place)))?,
            "reverse" => list.items.borrow_mut().reverse(),
            "clear" => {
                list.items.take();
            }
            "sort" => {
                let [key, reverse] = args.bind(["key?", "reverse?"])?;
                list.items.replace(self.sorted(owner, &key, reverse.is_true()?)?);
            }
            _ => return Ok(None),
        }
        Ok(Some(Object::None))
    }

    fn set_method(
        &mut self,
        owner: &Object,
        set: &Sequence,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        if name == "add" {
            let item = hashable(&args.one()?)?;
            self.allocate(4)?;
            if set.members.borrow_mut().insert(item.clone()) {
                set.items.borrow_mut().push(item);
                set.is_unsettled.set(true);
            }
            return Ok(Some(Object::None));
        }
        let other = if matches!(name, "remove" | "discard") {
            vec![hashable(&args.one()?)?]
        } else {
            self.items(&args.one()?)?
        };
        let members = self.items(owner)?;
        let [mine, theirs]: [hashbrown::HashSet<_>; 2] =
            [members.iter().collect(), other.iter().collect()];
        let keeps: fn(bool, bool) -> bool = match name {
            "union" | "update" => |_, _| true,
            "intersection" => |mine, theirs| mine && theirs,
            "difference" | "remove" | "discard" => |_, theirs| !theirs,
            "symmetric_difference" => |mine, theirs| mine != theirs,
            "issubset" => return Ok(Some(Object::Bool(mine.is_subset(&theirs)))),
            "issuperset" => return Ok(Some(Object::Bool(mine.is_superset(&theirs)))),
            "isdisjoint" => return Ok(Some(Object::Bool(mine.is_disjoint(&theirs)))),
            _ => return Ok(None),
        };
        let result = Object::sequence(
            SequenceKind::Set,
            members
                .iter()
                .chain(&other)
                .filter(|item| keeps(mine.contains(item), theirs.contains(item)))
                .cloned(),
        );
        if !matches!(name, "update" | "remove" | "discard") {
            return Ok(Some(result));
        }
        set.items.replace(result.iterate()?.collect());
        set.members.replace(result.iterate()?.collect());
        Ok(Some(Object::None))
    }

    fn dict_method(
        &mut self,
        dict: &RefCell<IndexMap<Object, Object>>,
        name: &str,
        args: Args,
    ) -> Result<Option<Object>> {
        if matches!(name, "keys" | "values" | "items" | "copy") {
            self.allocate(4 * dict.borrow().len())?;
        }
        Ok(Some(match name {
            "keys" => {
                Object::sequence(SequenceKind::Named("dict_keys"), dict.borrow().keys().cloned())
            }
            "values" => Object::sequence(
                SequenceKind::Named("dict_values"),
                dict.borrow().values().cloned(),
            ),
            "items" => Object::sequence(
                SequenceKind::Named("dict_items"),
                dict.borrow()
                    .iter()
                    .map(|(key, value)| Object::tuple([key.clone(), value.clone()])),
            ),
            "copy" => Object::dict(dict.borrow().clone()),
            "get" => args
                .bind(["key", "default?"])
                .map(|[key, default]| dict.borrow().get(&key).cloned().unwrap_or(default))?,
            "setdefault" => {
                let [key, default] = args.bind(["key", "default?"])?;
                dict.borrow_mut().entry(hashable(&key)?).or_insert(default).clone()
            }
            "pop" => {
                let [key, default] = args.bind(["key", "default?"])?;
                let removed =
                    dict.borrow_mut()
                        .shift_remove(&hashable(&key)?)
                        .or((args.positional.len() > 1).then_some(default));
                removed.ok_or_else(|| {
                    Error::language("KeyError", self.repr(&key).unwrap_or_default())
                })?
            }
            "update" => {
                let added = self
                    .builtin("dict", args)?
                    .map_or(Ok(Vec::new()), |added| self.pairs(&added))?;
                dict.borrow_mut().extend(added);
                Object::None
            }
            _ => return Ok(None),
        }))
    }
}
