//! Python's built-in functions.

use super::{Args, Interpreter, Object, modules, too_large, type_error};
use crate::data::decimal;
use crate::error::{Error, Result};
use crate::script::api::Spark;

/// The method of a function that gives its name to another, as `functools.wraps` does.
pub(super) const WRAPS: &str = "<wraps>";

pub(super) fn value_error(message: impl Into<String>) -> Error {
    Error::language("ValueError", message)
}

pub(super) fn parse_decimal(text: &str) -> Result<Object> {
    let (digits, _, scale) = decimal::parse_exact(text)
        .ok_or_else(|| Error::unsupported(format_args!("the decimal `{text}`")))?;
    Ok(Object::Decimal(digits, scale))
}

pub(super) fn to_int(value: &Object) -> Result<i64> {
    match value {
        Object::Str(text) => {
            text.trim().replace('_', "").parse().map_err(|_| {
                value_error(format!("invalid literal for int() with base 10: '{text}'"))
            })
        }
        _ => value.int().or_else(|_| {
            value.float().and_then(|float| {
                if float.abs() < 9e18 { Ok(float as i64) } else { Err(too_large()) }
            })
        }),
    }
}

pub(super) fn to_float(value: &Object) -> Result<f64> {
    value.as_str().map_or_else(
        || value.float(),
        |text| {
            text.trim()
                .parse()
                .map_err(|_| value_error(format!("could not convert string to float: '{text}'")))
        },
    )
}

impl Interpreter<'_, '_> {
    pub(super) fn builtin(&mut self, name: &str, args: Args) -> Result<Option<Object>> {
        let first = args.positional.first().cloned();
        let only =
            || first.clone().ok_or_else(|| type_error(format!("{name}() needs an argument")));
        Ok(Some(match name {
            "print" => self.print(args).map(|()| Object::None)?,
            "len" => length(&only()?)?,
            "range" => range(&args)?,
            "str" => first.as_ref().map_or(Ok(String::new()), |value| self.show(value))?.into(),
            "repr" => self.repr(&only()?)?.into(),
            "format" => {
                self.format(&only()?, args.positional.get(1).map_or(Ok(""), Object::text)?)?.into()
            }
            "int" if args.positional.len() == 1 => Object::Int(to_int(&only()?)?),
            "float" => Object::Float(to_float(&only()?)?),
            "bool" => Object::Bool(only()?.is_true()?),
            "chr" => char::from_u32(only()?.int()? as u32)
                .ok_or_else(|| value_error("chr() arg not in range"))?
                .to_string()
                .into(),
            "ord" => Object::Int(only()?.text()?.chars().next().map_or(0, |letter| letter as i64)),
            "abs" if only()?.float()? < 0.0 => super::operators::unary("-", &only()?, args.span)?,
            "abs" => only()?,
            "round" => round(&args.bind(["number", "ndigits?"])?)?,
            "pow" | "divmod" => {
                let [a, b] = args.bind(["base", "exp"])?;
                let mut apply = |operator| self.binary(operator, &a, &b, args.span);
                if name == "pow" {
                    apply("**")?
                } else {
                    Object::tuple([apply("//")?, apply("%")?])
                }
            }
            "type" => Object::Native(format!("builtins.{}", only()?.type_name()).into()),
            "isinstance" => {
                let [value, classes] = args.bind(["obj", "class_or_tuple"])?;
                let classes = Args::of([classes], args.span).flattened()?;
                Object::Bool(classes.iter().any(|(class, _)| is_instance(&value, class)))
            }
            "getattr" => {
                let [owner, attribute] = args.bind(["object", "name"])?;
                self.attribute(&owner, &attribute.text()?.into(), args.span)?
            }
            "hasattr" => {
                let [owner, name] = args.bind(["object", "name"])?;
                match self.attribute(&owner, &name.text()?.into(), args.span) {
                    Ok(Object::Method(_)) if !matches!(owner, Object::Spark(Spark::Frame(_))) => {
                        return Ok(None);
                    }
                    found => Object::Bool(found.is_ok()),
                }
            }
            "callable" => Object::Bool(matches!(
                only()?,
                Object::Function(_) | Object::Native(_) | Object::Method(_)
            )),
            // Nobody is waited for: the answer is an empty line.
            "input" => {
                let prompt =
                    first.as_ref().map_or(Ok(String::new()), |prompt| self.show(prompt))?;
                self.session.print(&prompt)?;
                "".into()
            }
            "open" => self.open_file(&args)?,
            "__enter__" => self.enter(only()?)?,
            "__exit__" => self.leave(&only()?),
            "exit" | "quit" => {
                let is_success = first.is_none_or(|code| code == Object::Int(0));
                let class = if is_success { "SystemExit" } else { "RuntimeError" };
                return Err(Error::language(class, "the script called exit"));
            }
            "dict" => {
                let given = first.as_ref().map_or(Ok(Vec::new()), |source| self.pairs(source))?;
                let named = args.named.into_iter().map(|(key, value)| (Object::Str(key), value));
                Object::dict(given.into_iter().chain(named))
            }
            _ => return self.over_items(name, args),
        }))
    }

    fn print(&mut self, mut args: Args) -> Result<()> {
        /// Printing takes about as long as so many steps of a script.
        const STEPS: usize = 16;
        let separator = args.take("sep").unwrap_or_else(|| " ".into());
        let end = args.take("end").unwrap_or_else(|| "\n".into());
        let words =
            args.positional.iter().map(|word| self.show(word)).collect::<Result<Vec<_>>>()?;
        self.spend(STEPS)?;
        self.session.print(&(words.join(separator.text()?) + end.text()?))
    }
}

fn length(object: &Object) -> Result<Object> {
    let missing = || type_error(format!("object of type '{}' has no len()", object.type_name()));
    object.length().map(Object::from).ok_or_else(missing)
}

fn range(args: &Args) -> Result<Object> {
    match args.positional.iter().map(Object::int).collect::<Result<Vec<_>>>()?[..] {
        [end] => Ok(Object::Range(0, end, 1)),
        [start, end] => Ok(Object::Range(start, end, 1)),
        [start, end, step] if step != 0 => Ok(Object::Range(start, end, step)),
        _ => {
            Err(value_error("range() takes an end, or a start, an end and a step other than zero"))
        }
    }
}

fn is_instance(value: &Object, class: &Object) -> bool {
    let name = match class {
        Object::Native(path) => path.rsplit('.').next().unwrap_or_default(),
        Object::RecordClass(class) => &class.name,
        _ => return false,
    };
    match value {
        Object::Exception(_) => modules::is_subclass(value.type_name(), name),
        _ => {
            value.type_name() == name
                || [("bool", "int"), ("Row", "tuple"), ("datetime", "date")]
                    .contains(&(value.type_name(), name))
        }
    }
}

/// Python rounds a tie to the even neighbour.
fn round([number, places]: &[Object; 2]) -> Result<Object> {
    Ok(match (number, places.as_int()) {
        (Object::Int(_), None | Some(0..)) => number.clone(),
        (_, None) => Object::Int(to_int(&Object::Float(number.float()?.round_ties_even()))?),
        (Object::Decimal(..), Some(places @ 0..=30)) => {
            parse_decimal(&format!("{:.*}", places as usize, number.float()?))?
        }
        (_, Some(places @ 0..)) => Object::Float(
            format!("{:.*}", places.min(300) as usize, number.float()?).parse().unwrap_or(f64::NAN),
        ),
        (_, Some(places)) => {
            let unit = 10f64.powi(places.unsigned_abs().min(300) as i32);
            let rounded = (number.float()? / unit).round_ties_even() * unit;
            if number.as_int().is_some() {
                Object::Int(rounded as i64)
            } else {
                Object::Float(rounded)
            }
        }
    })
}
