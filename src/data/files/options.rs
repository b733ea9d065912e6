//! The options of `spark.read`. One that joinlab would not obey is refused, not ignored.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::Format;
use crate::data::{DataType, Value, cast, time};
use crate::error::{Error, Result};

/// The options of a reader or a writer, by name.
#[derive(Clone, Debug, Default, Hash)]
pub struct Options(BTreeMap<String, String>);

/// What to do with a row that does not fit the schema.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ParseMode {
    Permissive,
    DropMalformed,
    FailFast,
}

/// Options that change what Spark reads, and that joinlab does not model. Spark ignores names it
/// does not know.
const UNMODELLED: &[&str] = &[
    "allowbackslashescapinganycharacter",
    "allowcomments",
    "allownumericleadingzeros",
    "allowunquotedfieldnames",
    "basepath",
    "chartoescapequoteescaping",
    "columnnameofcorruptrecord",
    "dropfieldifallnull",
    "emptyvalue",
    "enforceschema",
    "infertimestamp",
    "linesep",
    "locale",
    "mergeschema",
    "modifiedafter",
    "modifiedbefore",
    "nanvalue",
    "negativeinf",
    "positiveinf",
    "pathglobfilter",
    "prefersdecimal",
    "recursivefilelookup",
    "samplingratio",
    "timezone",
    "unescapedquotehandling",
];

impl Options {
    pub fn set(&mut self, name: &str, value: &str) {
        let name = name.to_lowercase();
        let name = match name.as_str() {
            "delimiter" => "sep",
            "charset" => "encoding",
            other => other,
        };
        self.0.insert(name.to_owned(), value.to_owned());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub(super) fn is_multiline(&self) -> bool {
        self.flag("multiline")
    }

    pub(super) fn mode(&self) -> ParseMode {
        match self.get("mode").map(str::to_uppercase).as_deref() {
            Some("DROPMALFORMED") => ParseMode::DropMalformed,
            Some("FAILFAST") => ParseMode::FailFast,
            _ => ParseMode::Permissive,
        }
    }

    /// An option that is one ASCII character, or none if it is set to the empty string.
    pub(super) fn character(&self, name: &str, default: Option<u8>) -> Result<Option<u8>> {
        match self.get(name).map(str::as_bytes) {
            None => Ok(default),
            Some([]) => Ok(None),
            Some(b"\\t") => Ok(Some(b'\t')),
            Some(&[byte]) => Ok(Some(byte)),
            Some(_) => Err(Error::unsupported(format_args!(
                "a `{name}` option other than one ASCII character"
            ))),
        }
    }

    pub(super) fn check(&self, format: Format) -> Result<()> {
        match UNMODELLED.iter().find(|name| self.0.contains_key(**name)) {
            Some(name) => {
                Err(Error::unsupported(format_args!("the {} option `{name}`", format.label())))
            }
            None => Ok(()),
        }
    }

    /// The file as UTF-8. Like Spark, this takes the `encoding` option at its word and guesses
    /// nothing.
    pub(super) fn decode(&self, bytes: Bytes) -> Result<Bytes> {
        let label = self.get("encoding").unwrap_or("utf-8");
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes())
            .ok_or_else(|| Error::unsupported(format_args!("the encoding `{label}`")))?;
        Ok(match encoding.decode_with_bom_removal(&bytes).0 {
            std::borrow::Cow::Borrowed(text) => bytes.slice_ref(text.as_bytes()),
            std::borrow::Cow::Owned(text) => text.into(),
        })
    }

    pub(super) fn time_formats(&self) -> Result<TimeFormats> {
        let pattern = |name| self.get(name).map(time::Pattern::new).transpose();
        Ok(TimeFormats { date: pattern("dateformat")?, timestamp: pattern("timestampformat")? })
    }
}

/// The patterns that a file's dates and times are written in, if any are given.
pub(super) struct TimeFormats {
    pub date: Option<time::Pattern>,
    pub timestamp: Option<time::Pattern>,
}

impl TimeFormats {
    /// Reads a field of a text file. Unlike a cast, this allows no spaces around an integer.
    #[inline]
    pub fn parse(&self, text: &str, ty: &DataType) -> Option<Value> {
        match (ty, &self.date, &self.timestamp) {
            (DataType::Date, Some(pattern), _) => {
                Some(Value::Int(pattern.parse(text)?.div_euclid(time::MICROS_PER_DAY)))
            }
            (DataType::Timestamp, _, Some(pattern)) => pattern.parse(text).map(Value::Int),
            (DataType::Boolean, ..) => text.to_lowercase().parse().ok().map(Value::Bool),
            _ if ty.is_integral() => {
                text.parse().ok().filter(|int| ty.range().contains(int)).map(Value::Int)
            }
            _ => cast::parse(text, ty),
        }
    }
}
