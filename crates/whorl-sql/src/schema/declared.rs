//! A schema as it is written: a JSON object from each column's name to its type, or to an object of settings.

use num_bigint::BigInt;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use whorl_program::message::quoted;

use super::{
    Column, MAX_COLUMNS, MAX_LABEL_BYTES, MAX_LABELS, MAX_PRECISION, MAX_TEXT_BYTES, Reading, Type,
};
use crate::cell::{Cell, power_of_ten};
use crate::error::{Error, Result, refuse};

const TYPES: &str = "integer, u8, i32 and the like, decimal, decimal(9,2), date, boolean, category, text or text(16)";

/// What is said of a column. The rest is inferred from its cells.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub(super) name: String,
    pub(super) family: Option<Family>,
    pub(super) settings: Settings,
}

/// A type, whose sizes may be left open.
#[derive(Clone, Debug)]
pub(super) enum Family {
    Number {
        scale: Option<u32>,
        range: Option<(BigInt, BigInt)>,
    },
    Date,
    Boolean,
    Category,
    Text(Option<usize>),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a type or an object of settings"
)]
pub(super) struct Settings {
    #[serde(rename = "type")]
    ty: Option<String>,
    min: Option<Json>,
    max: Option<Json>,
    pub labels: Option<Vec<String>>,
    pub nullable: Option<bool>,
    sums_only: bool,
    secret: Option<String>,
    /// Only in a header, in place of the labels and the secret.
    withheld: Option<Withheld>,
}

#[derive(Clone, Debug, Deserialize)]
struct Withheld {
    count: usize,
    tag: String,
}

impl Declared {
    /// A column of which nothing is said.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// Every column of a schema.
    pub fn all(schema: &Json) -> Result<Vec<Self>> {
        let Json::Object(columns) = schema else {
            refuse!(r#"a schema is a JSON object such as {{"age": "u8", "city": "category"}}"#);
        };
        if columns.len() > MAX_COLUMNS {
            refuse!("a schema has at most {MAX_COLUMNS} columns");
        }
        let read = |(name, json): (&String, _)| Self::new(name, json).map_err(in_column(name));
        columns.iter().map(read).collect()
    }

    fn new(name: &str, json: &Json) -> Result<Self> {
        let mut settings = match json {
            Json::String(ty) => Settings {
                ty: Some(ty.clone()),
                ..Settings::default()
            },
            json => Settings::deserialize(json).map_err(|error| Error(error.to_string()))?,
        };
        let is_labelled = settings.labels.is_some() || settings.secret.is_some();
        let family = match settings.ty.as_deref().map(Family::parse).transpose()? {
            None | Some(Family::Category) if is_labelled => Some(Family::Category),
            _ if is_labelled => refuse!("only a category has \"labels\" or a \"secret\""),
            family => family,
        };
        if let Some(labels) = &mut settings.labels {
            labels.sort();
            labels.dedup();
        }
        Ok(Self {
            name: name.into(),
            family,
            settings,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `None` if the type is to be inferred.
    pub fn reading(&self) -> Option<Reading> {
        Some(match self.family.as_ref()? {
            Family::Number { .. } => Reading::Number,
            Family::Date => Reading::Date,
            Family::Boolean => Reading::Boolean,
            Family::Category | Family::Text(_) => Reading::Text,
        })
    }

    /// The column, if nothing of it is left to infer.
    pub fn complete(&self) -> Result<Column> {
        let ty = match (&self.family, &self.settings) {
            (Some(Family::Number { scale, .. }), _) => scale.map(Type::Number),
            (Some(Family::Date), _) => Some(Type::Date),
            (Some(Family::Boolean), _) => Some(Type::Boolean),
            (Some(Family::Text(bytes)), _) => bytes.map(Type::Text),
            (
                Some(Family::Category),
                Settings {
                    labels, withheld, ..
                },
            ) => {
                let withheld = withheld.clone().map(|labels| Type::Withheld(labels.tag));
                withheld.or(labels.clone().map(|labels| Type::Category(labels.into())))
            }
            (None, _) => None,
        };
        let column = match (ty, self.settings.nullable) {
            (Some(ty), Some(nullable)) => self.column(ty, None, nullable),
            _ => Err(incomplete()),
        };
        column.map_err(in_column(&self.name))
    }

    /// `inferred` is the range of a number or a date, where none is declared.
    pub(super) fn column(
        &self,
        ty: Type,
        inferred: Option<(BigInt, BigInt)>,
        nullable: bool,
    ) -> Result<Column> {
        let settings = &self.settings;
        let last_of = |count: usize| (BigInt::ZERO, BigInt::from(count.max(1) - 1));
        let (min, max) = match &ty {
            Type::Number(_) | Type::Date => self.range(&ty, inferred)?,
            _ if settings.min.is_some() || settings.max.is_some() => {
                refuse!("only numbers and dates have a \"min\" and a \"max\"")
            }
            Type::Boolean => last_of(2),
            Type::Category(labels) => {
                check_labels(labels)?;
                last_of(labels.len())
            }
            Type::Withheld(_) => {
                let count = settings.withheld.as_ref().map_or(0, |labels| labels.count);
                last_of(count.min(MAX_LABELS))
            }
            Type::Text(bytes) => (BigInt::ZERO, (BigInt::from(1) << (8 * bytes)) - 1),
        };
        if settings.sums_only && !matches!(ty, Type::Number(_)) {
            refuse!("only a number can be \"sums_only\"");
        }
        Ok(Column {
            name: self.name.clone(),
            ty,
            min,
            max,
            nullable,
            sums_only: settings.sums_only,
            secret: settings.secret.clone(),
        })
    }

    fn range(&self, ty: &Type, inferred: Option<(BigInt, BigInt)>) -> Result<(BigInt, BigInt)> {
        let of_type = match &self.family {
            Some(Family::Number { range, .. }) => range.clone(),
            _ => None,
        };
        let code = |bound: &Option<Json>| match bound {
            None => Ok(None),
            Some(Json::String(text)) => ty.code(&Cell::Text(text.clone())),
            Some(other) => ty.code(&Cell::Text(other.to_string())),
        };
        let (least, greatest) = of_type.or(inferred).unzip();
        let min = code(&self.settings.min)?.or(least).ok_or_else(incomplete)?;
        let max = code(&self.settings.max)?
            .or(greatest)
            .ok_or_else(incomplete)?;
        let (shown_min, shown_max) = (ty.shown(&min), ty.shown(&max));
        if min > max {
            refuse!("\"min\", {shown_min}, is above \"max\", {shown_max}");
        }
        if min.magnitude().max(max.magnitude()) >= power_of_ten(MAX_PRECISION).magnitude() {
            refuse!(
                "{shown_min} to {shown_max} takes more than {MAX_PRECISION} digits; round the column"
            );
        }
        Ok((min, max))
    }
}

pub(super) fn in_column(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.at(format_args!("column {}", quoted(name)))
}

fn incomplete() -> Error {
    Error("its type, its range or \"nullable\" is left open; `whorl query schema` writes a schema in full".into())
}

fn check_labels(labels: &[String]) -> Result<()> {
    if labels.len() > MAX_LABELS {
        refuse!("a category has at most {MAX_LABELS} labels; declare it as text");
    }
    match labels.iter().find(|label| label.len() > MAX_LABEL_BYTES) {
        Some(long) => refuse!("{} is longer than {MAX_LABEL_BYTES} bytes", quoted(long)),
        None => Ok(()),
    }
}

impl Family {
    fn parse(text: &str) -> Result<Self> {
        let unknown = || Error(format!("{} is not a type; use {TYPES}", quoted(text)));
        let spelling = text.to_lowercase().replace(' ', "");
        let (word, sizes) = spelling.split_at(
            spelling
                .find(|c: char| !c.is_alphabetic())
                .unwrap_or(spelling.len()),
        );
        let sizes = sizes.trim_matches(['(', ')']).split_terminator(',');
        let sizes: Result<Vec<u32>, _> = sizes.map(str::parse).collect();
        let number = |scale, range| Self::Number { scale, range };
        let power = |bits: u32| BigInt::from(1) << bits;
        Ok(match (word, &sizes.map_err(|_| unknown())?[..]) {
            ("integer" | "int" | "bigint", []) => number(Some(0), None),
            ("u" | "uint", &[bits @ 1..=64]) => number(Some(0), Some((0.into(), power(bits) - 1))),
            ("i" | "int", &[bits @ 1..=64]) => {
                number(Some(0), Some((-power(bits - 1), power(bits - 1) - 1)))
            }
            ("decimal" | "numeric", []) => number(None, None),
            ("decimal" | "numeric", &[digits @ 1..=MAX_PRECISION, scale]) if scale <= digits => {
                let limit = power_of_ten(digits) - 1u8;
                number(Some(scale), Some((-&limit, limit)))
            }
            ("date", []) => Self::Date,
            ("boolean" | "bool", []) => Self::Boolean,
            ("category", []) => Self::Category,
            ("text" | "varchar", []) => Self::Text(None),
            ("text" | "varchar", &[bytes]) => match bytes as usize {
                bytes @ 1..=MAX_TEXT_BYTES => Self::Text(Some(bytes)),
                _ => {
                    refuse!("text has 1 to {MAX_TEXT_BYTES} bytes; for longer ones use a category")
                }
            },
            _ => return Err(unknown()),
        })
    }
}

pub(super) fn to_json(column: &Column) -> Json {
    let Column { ty, min, max, .. } = column;
    let ranged = |name: String| json!({"type": name, "min": ty.shown(min), "max": ty.shown(max)});
    let mut json = match ty {
        Type::Number(0) => ranged("integer".into()),
        Type::Number(scale) => {
            let digits = min.magnitude().max(max.magnitude()).to_string().len();
            ranged(format!("decimal({},{scale})", digits.max(*scale as usize)))
        }
        Type::Date => ranged("date".into()),
        Type::Boolean => json!({"type": "boolean"}),
        Type::Category(labels) => json!({"type": "category", "labels": labels[..]}),
        Type::Withheld(tag) => {
            let count = usize::try_from(max + 1u8).unwrap_or(MAX_LABELS);
            json!({"type": "category", "withheld": {"count": count, "tag": tag}})
        }
        Type::Text(bytes) => json!({"type": format!("text({bytes})")}),
    };
    json["nullable"] = column.nullable.into();
    if column.sums_only {
        json["sums_only"] = true.into();
    }
    if let Some(secret) = &column.secret {
        json["secret"] = secret.as_str().into();
    }
    json
}
