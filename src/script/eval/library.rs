//! Functions from `math`, `operator`, `functools`, `collections` and `itertools`.

use super::{Args, Interpreter, Object, RecordClass};
use crate::error::Result;
use std::rc::Rc;

use super::builtins::{WRAPS, parse_decimal, to_int};

impl Interpreter<'_, '_> {
    pub(super) fn library(&mut self, path: &str, args: Args) -> Result<Option<Object>> {
        let number = || args.one()?.float();
        Ok(Some(match path {
            "math.floor" => Object::Int(to_int(&Object::Float(number()?.floor()))?),
            "math.ceil" => Object::Int(to_int(&Object::Float(number()?.ceil()))?),
            "math.sqrt" => Object::Float(number()?.sqrt()),
            "math.log" => Object::Float(number()?.ln()),
            "math.log10" => Object::Float(number()?.log10()),
            "math.exp" => Object::Float(number()?.exp()),
            "math.sin" => Object::Float(number()?.sin()),
            "math.cos" => Object::Float(number()?.cos()),
            "math.asin" => Object::Float(number()?.asin()),
            "math.fabs" => Object::Float(number()?.abs()),
            "math.radians" => Object::Float(number()?.to_radians()),
            "math.isnan" => Object::Bool(number()?.is_nan()),
            "math.pow" | "math.atan2" => {
                let [a, b] = args.bind(["x", "y"])?;
                let function = if path == "math.pow" { f64::powf } else { f64::atan2 };
                Object::Float(function(a.float()?, b.float()?))
            }
            "sys.exit" => return self.builtin("exit", args),
            "findspark.init" => Object::None,
            "decimal.Decimal" => parse_decimal(&self.show(&args.one()?)?)?,
            "operator.add" | "operator.mul" | "operator.and_" | "operator.or_" => {
                let [a, b] = args.bind(["a", "b"])?;
                let symbol = match path {
                    "operator.add" => "+",
                    "operator.mul" => "*",
                    "operator.and_" => "&",
                    _ => "|",
                };
                self.binary(symbol, &a, &b, args.span)?
            }
            "functools.wraps" => Object::Method(Rc::new((args.one()?, WRAPS.into()))),
            "functools.reduce" => {
                let [function, items, start] = args.bind(["function", "iterable", "initial?"])?;
                self.reduce(&function, (args.positional.len() > 2).then_some(start), &items)?
            }
            "collections.namedtuple" => self.named_tuple(&args)?,
            "itertools.chain" => Object::list(self.chained(&args.positional)?),
            "itertools.product" | "itertools.combinations" => {
                Object::list(self.choices(path.ends_with("product"), &args)?)
            }
            _ => return Ok(None),
        }))
    }

    fn named_tuple(&mut self, args: &Args) -> Result<Object> {
        let [name, fields] = args.bind(["typename", "field_names"])?;
        let fields = match fields.as_str() {
            Some(text) => text.replace(',', " ").split_whitespace().map(str::to_owned).collect(),
            None => {
                self.items(&fields)?.iter().map(|field| self.show(field)).collect::<Result<_>>()?
            }
        };
        let class = RecordClass { name: name.text()?.into(), fields, types: Vec::new() };
        Ok(Object::RecordClass(Rc::new(class)))
    }

    /// One item from each collection; or, for combinations, so many from one, in order.
    fn choices(&mut self, is_product: bool, args: &Args) -> Result<Vec<Object>> {
        let pools = match &args.positional[..] {
            [items, count] if !is_product => {
                vec![self.items(items)?; count.int()?.clamp(0, 64) as usize]
            }
            pools => pools.iter().map(|pool| self.items(pool)).collect::<Result<_>>()?,
        };
        let mut picks = vec![Vec::new()];
        for pool in &pools {
            self.allocate(picks.len().saturating_mul(pool.len() * pools.len()))?;
            let from =
                |pick: &Vec<usize>| pick.last().filter(|_| !is_product).map_or(0, |last| last + 1);
            picks = picks
                .iter()
                .flat_map(|pick| {
                    (from(pick)..pool.len()).map(move |next| [&pick[..], &[next]].concat())
                })
                .collect();
        }
        Ok(picks
            .iter()
            .map(|pick| {
                Object::tuple(pick.iter().zip(&pools).map(|(&place, pool)| pool[place].clone()))
            })
            .collect())
    }
}
