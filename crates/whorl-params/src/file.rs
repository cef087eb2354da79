//! Parameter files: one JSON object, read field by field so that each error can name its field.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Gadget, KeySwitch, Literal};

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
    let Value::Object(fields) =
        serde_json::from_str(text).map_err(|error| Error::Syntax(error.to_string()))?
    else {
        return Err(Error::Syntax("expected a JSON object".into()));
    };
    let mut file = Fields {
        prefix: String::new(),
        fields,
    };
    if file.fields.contains_key("version") {
        let version: u64 = file.take("version")?;
        if version != VERSION {
            return Err(Error::field(
                "version",
                format!("is {version}, but this release reads version {VERSION}"),
            ));
        }
    }
    let set = Literal {
        name: file.take("name")?,
        lwe_dimension: file.take("lwe_dimension")?,
        lwe_log2_sigma: file.take("lwe_log2_sigma")?,
        glwe_rank: file.take("glwe_rank")?,
        polynomial_size: file.take("polynomial_size")?,
        glwe_log2_sigma: file.take("glwe_log2_sigma")?,
        ring_secret: file.take("ring_secret")?,
        rotation: file.take("rotation")?,
        rotation_gadget: file.nested("rotation_gadget", gadget)?,
        key_switch: file.nested("key_switch", |switch| {
            Ok(KeySwitch {
                gadget: switch.nested("gadget", gadget)?,
                shared: switch.take("shared")?,
                word_bits: switch.take("word_bits")?,
            })
        })?,
        order: file.take("order")?,
        table_bits: file.take("table_bits")?,
        max_squared_weight: file.take("max_squared_weight")?,
        parties: file.take("parties")?,
    };
    file.finish(set)
}

fn gadget(fields: &mut Fields) -> Result<Gadget, Error> {
    Ok(Gadget {
        base_log: fields.take("base_log")?,
        levels: fields.take("levels")?,
    })
}

struct Fields {
    prefix: String,
    fields: Map<String, Value>,
}

impl Fields {
    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Error> {
        let path = format!("{}{name}", self.prefix);
        let value = self
            .fields
            .remove(name)
            .ok_or_else(|| Error::field(&path, "is missing"))?;
        serde_json::from_value(value).map_err(|error| {
            Error::field(
                &path,
                format!("cannot be read: {}", printable(&error.to_string())),
            )
        })
    }

    fn nested<T>(
        &mut self,
        name: &str,
        read: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut inner = Self {
            prefix: format!("{}{name}.", self.prefix),
            fields: self.take(name)?,
        };
        let value = read(&mut inner)?;
        inner.finish(value)
    }

    fn finish<T>(self, value: T) -> Result<T, Error> {
        match self.fields.keys().next() {
            Some(name) => Err(Error::field(
                &(self.prefix + &printable(name)),
                "is not a field of a parameter set",
            )),
            None => Ok(value),
        }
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
