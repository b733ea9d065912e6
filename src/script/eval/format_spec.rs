//! One value in the form that a spec such as `>10,.2f` asks for.

use super::display::{python_float, two_digit_exponent};
use super::{Interpreter, Object, time};
use crate::data::decimal;
use crate::error::{Error, Result};
use crate::words::group_thousands;
use regex_lite::Regex;
use std::sync::LazyLock;

use super::format::pattern;

static SPEC: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?<fill>.)?(?<align>[<>^=]))?(?<sign>[-+ ])?(?<zero>0)?(?<width>\d{1,5})?",
        r"(?<grouping>[,_])?(?:\.(?<precision>\d{1,2}))?(?<code>[sdfFeg%xXb])?$"
    ))
});

/// The parts of a spec. A text is empty if the spec leaves that part out.
struct Spec<'a> {
    fill: &'a str,
    align: &'a str,
    sign: &'a str,
    pads_with_zeros: bool,
    width: usize,
    grouping: &'a str,
    precision: Option<usize>,
    code: &'a str,
}

impl<'a> Spec<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let groups = SPEC.captures(text)?;
        let part = |name| groups.name(name).map_or("", |part| part.as_str());
        Some(Self {
            fill: part("fill"),
            align: part("align"),
            sign: part("sign"),
            pads_with_zeros: !part("zero").is_empty(),
            width: part("width").parse().unwrap_or(0),
            grouping: part("grouping"),
            precision: part("precision").parse().ok(),
            code: part("code"),
        })
    }

    /// Numbers go to the right, and everything else to the left, unless the spec says otherwise.
    fn padded(&self, text: &str, is_number: bool) -> String {
        let missing = self.width.saturating_sub(text.chars().count());
        let fill = match self.fill {
            "" if self.pads_with_zeros => "0",
            "" => " ",
            fill => fill,
        };
        let align = match self.align {
            "" if is_number && self.pads_with_zeros => "=",
            "" if is_number => ">",
            align => align,
        };
        match align {
            "^" => fill.repeat(missing / 2) + text + &fill.repeat(missing - missing / 2),
            "=" => {
                let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+', ' '])));
                format!("{sign}{}{digits}", fill.repeat(missing))
            }
            ">" => fill.repeat(missing) + text,
            _ => text.to_owned() + &fill.repeat(missing),
        }
    }
}

/// `g`: so many significant digits, with an exponent only where it is needed.
fn significant(float: f64, digits: usize) -> String {
    let scientific = format!("{float:.*e}", digits.max(1) - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let trimmed = |number: &str| {
        if number.contains('.') {
            number.trim_end_matches('0').trim_end_matches('.')
        } else {
            number
        }
        .to_owned()
    };
    match exponent.parse::<i32>().unwrap_or(0) {
        power if (-4..digits.max(1) as i32).contains(&power) => {
            trimmed(&format!("{float:.*}", (digits.max(1) as i32 - 1 - power) as usize))
        }
        _ => two_digit_exponent(&format!("{}e{exponent}", trimmed(mantissa))),
    }
}

impl Interpreter<'_, '_> {
    pub fn format(&self, value: &Object, spec: &str) -> Result<String> {
        if spec.is_empty() {
            return self.show(value);
        }
        if let Object::Date(_) | Object::Timestamp(_) = value {
            return time::strftime(value, spec);
        }
        let spec = Spec::parse(spec)
            .ok_or_else(|| Error::unsupported(format_args!("the format `{spec}`")))?;
        let is_number = value.as_float().is_some();
        let mut text = self.unpadded(value, &spec)?;
        if !spec.grouping.is_empty() {
            text = group_thousands(&text).replace(',', spec.grouping);
        }
        if is_number && !text.starts_with('-') && spec.sign != "-" {
            text.insert_str(0, spec.sign);
        }
        Ok(spec.padded(&text, is_number))
    }

    fn unpadded(&self, value: &Object, spec: &Spec) -> Result<String> {
        const USUAL_PLACES: usize = 6;
        let places = spec.precision.unwrap_or(USUAL_PLACES);
        let type_name = value.type_name();
        Ok(match (spec.code, value) {
            (_, Object::None | Object::Sequence(_) | Object::Dict(_)) => {
                let message = format!("unsupported format string passed to {type_name}.__format__");
                return Err(super::type_error(message));
            }
            ("d", _) if let Some(int) = value.as_int() => int.to_string(),
            ("d", _) => {
                let message = format!("Unknown format code 'd' for object of type '{type_name}'");
                return Err(Error::language("ValueError", message));
            }
            ("x", _) => format!("{:x}", value.int()?),
            ("X", _) => format!("{:X}", value.int()?),
            ("b", _) => format!("{:b}", value.int()?),
            // The JVM rounds the shortest digits half up; Python rounds the exact value.
            ("f" | "F", _) if self.is_scala() => {
                format!("{:.places$}", decimal::round_float(value.float()?, places as i32))
            }
            ("f" | "F", _) => format!("{:.places$}", value.float()?),
            ("%", _) => format!("{:.places$}%", value.float()? * 100.0),
            ("e", _) => two_digit_exponent(&format!("{:.places$e}", value.float()?)),
            ("g", _) => significant(value.float()?, places),
            ("", Object::Float(float)) if spec.precision.is_some() => {
                python_float(significant(*float, places).parse().unwrap_or(*float))
            }
            (_, Object::Bool(flag)) => u8::from(*flag).to_string(),
            _ => self.show(value)?.chars().take(spec.precision.unwrap_or(usize::MAX)).collect(),
        })
    }
}
