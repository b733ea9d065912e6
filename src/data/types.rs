//! Spark's data types, their names and their sizes.

use std::fmt;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::limits;

/// The type of a column or an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    Null,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    /// Precision and scale.
    Decimal(u8, u8),
    String,
    Date,
    Timestamp,
    Interval(IntervalUnit),
    /// The element type, and whether elements may be NULL.
    Array(Box<DataType>, bool),
    Struct(Arc<[Field]>),
    /// The type of a file's column that joinlab cannot read, with the size that Spark plans by.
    Unsupported {
        name: &'static str,
        default_size: u32,
    },
}

/// Years and months are held as months, the rest as microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntervalUnit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl IntervalUnit {
    pub const ALL: [Self; 6] =
        [Self::Year, Self::Month, Self::Day, Self::Hour, Self::Minute, Self::Second];

    pub fn name(self) -> &'static str {
        match self {
            Self::Year => "year",
            Self::Month => "month",
            Self::Day => "day",
            Self::Hour => "hour",
            Self::Minute => "minute",
            Self::Second => "second",
        }
    }

    pub fn length(self) -> i64 {
        match self {
            Self::Year => 12,
            Self::Month => 1,
            Self::Day => 86_400_000_000,
            Self::Hour => 3_600_000_000,
            Self::Minute => 60_000_000,
            Self::Second => 1_000_000,
        }
    }

    pub fn counts_months(self) -> bool {
        matches!(self, Self::Year | Self::Month)
    }
}

/// The name and the type of a column, or of a part of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub ty: DataType,
    pub nullable: bool,
}

impl Field {
    pub fn nullable(name: impl Into<String>, ty: DataType) -> Self {
        Self { name: name.into(), ty, nullable: true }
    }

    /// Reads `id INT NOT NULL, name STRING`, with or without colons or a `struct<…>` around it.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        let text = text.trim();
        let text = inside(text, "struct").unwrap_or(text);
        let mut depth = 0;
        let outside_brackets = |c: char| {
            depth += i32::from("(<".contains(c)) - i32::from(")>".contains(c));
            c == ',' && depth == 0
        };
        text.split(outside_brackets).map(Self::parse).collect()
    }

    fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let parts = match text.strip_prefix('`') {
            Some(quoted) => quoted.split_once('`'),
            None => text.split_once(|c: char| c == ':' || c.is_whitespace()),
        };
        let (name, ty) = parts.ok_or_else(|| {
            Error::spark(
                "ParseException",
                "PARSE_SYNTAX_ERROR",
                format!("`{text}` is not a column name and a type"),
            )
            .help("write a schema like \"id int, name string\", or give a list of names")
        })?;
        let ty = ty.trim().trim_start_matches(':');
        let required = ty.strip_suffix("not null").or(ty.strip_suffix("NOT NULL"));
        Ok(Self {
            name: name.to_owned(),
            ty: DataType::parse(required.unwrap_or(ty))?,
            nullable: required.is_none(),
        })
    }
}

/// The `…` of `array<…>` or `struct<…>`.
fn inside<'a>(text: &'a str, kind: &str) -> Option<&'a str> {
    let (head, rest) = text.trim().split_once('<')?;
    rest.strip_suffix('>').filter(|_| head.trim().eq_ignore_ascii_case(kind))
}

impl DataType {
    pub fn parse(text: &str) -> Result<Self> {
        let name: String = text.to_lowercase().split_whitespace().collect();
        if name.matches('<').count() > limits::NESTING {
            return Err(limits::too_deep());
        }
        if let Some(element) = inside(text, "array") {
            return Ok(Self::Array(Box::new(Self::parse(element)?), true));
        }
        if let Some(fields) = inside(text, "struct") {
            return Ok(Self::Struct(Field::parse_list(fields)?.into()));
        }
        let mut words = name.split(['(', ',', ')', '<']).filter(|word| !word.is_empty());
        let head = words.next().unwrap_or_default();
        let mut number =
            |default| words.next().and_then(|word| word.parse().ok()).unwrap_or(default);
        Ok(match head {
            "void" => Self::Null,
            "boolean" => Self::Boolean,
            "tinyint" | "byte" => Self::Byte,
            "smallint" | "short" => Self::Short,
            "int" | "integer" => Self::Int,
            "bigint" | "long" => Self::Long,
            "float" | "real" => Self::Float,
            "double" => Self::Double,
            "decimal" | "dec" | "numeric" => Self::decimal(number(10), number(0))?,
            "string" | "varchar" => Self::String,
            "date" => Self::Date,
            "timestamp" | "timestamp_ltz" => Self::Timestamp,
            "map" | "binary" | "char" | "timestamp_ntz" | "variant" | "time" => {
                return Err(Error::unsupported(format_args!("the type {head}")));
            }
            _ => {
                let message = format!("Spark has no type called `{}`", text.trim());
                return Err(Error::spark("ParseException", "UNSUPPORTED_DATATYPE", message)
                    .help("the usual types are int, bigint, double, decimal(10,2), string, boolean, date, timestamp"));
            }
        })
    }

    pub fn decimal(precision: i64, scale: i64) -> Result<Self> {
        if (1..=38).contains(&precision) && (0..=precision).contains(&scale) {
            return Ok(Self::Decimal(precision as u8, scale as u8));
        }
        let message =
            format!("decimal({precision},{scale}) is not a type: a decimal has 1 to 38 digits");
        Err(Error::spark("ArithmeticException", "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message))
    }

    /// An array of anything that joinlab cannot read cannot be read either.
    pub fn array_of(element: Self) -> Self {
        match element {
            Self::Unsupported { default_size, .. } => {
                Self::Unsupported { name: "array", default_size }
            }
            _ => Self::Array(Box::new(element), true),
        }
    }

    /// A struct with a field that joinlab cannot read cannot be read either.
    pub fn struct_of(fields: Vec<Field>) -> Self {
        let is_readable = !fields.iter().any(|field| matches!(field.ty, Self::Unsupported { .. }));
        let whole = Self::Struct(fields.into());
        if is_readable {
            whole
        } else {
            Self::Unsupported { name: "struct", default_size: whole.default_size() as u32 }
        }
    }

    /// The name that `printSchema()` uses.
    pub fn schema_name(&self) -> String {
        match self {
            Self::Byte => "byte".into(),
            Self::Short => "short".into(),
            Self::Int => "integer".into(),
            Self::Long => "long".into(),
            Self::Array(..) => "array".into(),
            Self::Struct(_) => "struct".into(),
            other => other.to_string(),
        }
    }

    /// The bytes that the planner assumes a value takes.
    pub fn default_size(&self) -> u64 {
        match self {
            Self::Null | Self::Boolean | Self::Byte => 1,
            Self::Short => 2,
            Self::Int | Self::Float | Self::Date => 4,
            Self::Long
            | Self::Double
            | Self::Timestamp
            | Self::Interval(_)
            | Self::Decimal(..=18, _) => 8,
            Self::Decimal(..) => 16,
            Self::String => 20,
            Self::Array(element, _) => element.default_size(),
            Self::Struct(fields) => fields.iter().map(|field| field.ty.default_size()).sum(),
            Self::Unsupported { default_size, .. } => (*default_size).into(),
        }
    }

    /// Whether it is a decimal whose digits fit in 64 bits.
    pub fn is_short_decimal(&self) -> bool {
        matches!(self, Self::Decimal(..=18, _))
    }

    pub fn is_integral(&self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_decimal(&self) -> bool {
        matches!(self, Self::Decimal(..))
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integral() || self.is_floating() || self.is_decimal()
    }

    pub fn is_datetime(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    /// The values that fit, for a type that is held as an integer.
    pub fn range(&self) -> std::ops::RangeInclusive<i64> {
        match self {
            Self::Byte => i8::MIN.into()..=i8::MAX.into(),
            Self::Short => i16::MIN.into()..=i16::MAX.into(),
            Self::Int | Self::Date => i32::MIN.into()..=i32::MAX.into(),
            _ => i64::MIN..=i64::MAX,
        }
    }

    /// Digits after the point: zero for all but decimals.
    pub fn scale(&self) -> u8 {
        if let Self::Decimal(_, scale) = self { *scale } else { 0 }
    }

    pub fn element(&self) -> &Self {
        if let Self::Array(element, _) = self { element } else { &Self::Null }
    }

    /// A struct's fields. Any other type has none.
    pub fn fields(&self) -> &[Field] {
        if let Self::Struct(fields) = self { fields } else { &[] }
    }

    /// The type of the item at one place in an array or a struct.
    pub fn part(&self, place: usize) -> &Self {
        self.fields().get(place).map_or(self.element(), |field| &field.ty)
    }

    /// Whether its values are made of other values.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct(_))
    }

    /// The name in error messages: `"BIGINT"`.
    pub fn quoted(&self) -> String {
        format!("\"{}\"", self.to_string().to_uppercase())
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "void",
            Self::Boolean => "boolean",
            Self::Byte => "tinyint",
            Self::Short => "smallint",
            Self::Int => "int",
            Self::Long => "bigint",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::Unsupported { name, .. } => name,
            Self::Decimal(precision, scale) => return write!(f, "decimal({precision},{scale})"),
            Self::Interval(unit) => return write!(f, "interval {}", unit.name()),
            Self::Array(element, _) => return write!(f, "array<{element}>"),
            Self::Struct(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|field| format!("{}:{}", field.name, field.ty)).collect();
                return write!(f, "struct<{}>", fields.join(","));
            }
        })
    }
}
