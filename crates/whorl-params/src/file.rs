//! Parameter files: one JSON object. Each error names its field.

use serde_json::{Map, Value};

use crate::{Error, Literal};

const VERSION: u64 = 1;

pub(crate) fn write(set: &Literal) -> String {
    let mut file = Map::from_iter([("version".to_owned(), VERSION.into())]);
    if let Ok(Value::Object(fields)) = serde_json::to_value(set) {
        file.extend(fields);
    }
    format!("{:#}\n", Value::Object(file))
}

pub(crate) fn read(text: &str) -> Result<Literal, Error> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let Value::Object(mut fields) =
        serde_json::from_str(text).map_err(|error| Error::Syntax(error.to_string()))?
    else {
        return Err(Error::Syntax("expected a JSON object".into()));
    };
    if let Some(version) = fields
        .remove("version")
        .filter(|version| *version != VERSION)
    {
        let version = printable(&version.to_string());
        let problem = format!("is {version}, but this release reads version {VERSION}");
        return Err(Error::field("version", problem));
    }
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(by_field)
}

/// Serde's complaint, as one about the field that it concerns.
fn by_field(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let path = printable(&error.path().to_string());
    let message = printable(&error.inner().to_string());
    if let Some(name) = message.strip_prefix("missing field ") {
        // The path leads to the object that lacks it, and is a lone dot for the whole file.
        let field = format!("{path}.{}", name.trim_matches('`'));
        Error::field(field.trim_start_matches('.'), "is missing")
    } else if message.starts_with("unknown field ") {
        Error::field(&path, "is not a field of a parameter set")
    } else {
        Error::field(&path, format!("cannot be read: {message}"))
    }
}

/// A file's own text, made safe to quote in a message.
fn printable(text: &str) -> String {
    text.chars()
        .take(200)
        .map(|character| {
            if character.is_control() {
                '?'
            } else {
                character
            }
        })
        .collect()
}
