//! Values as they are typed on the command line, and as they are printed.

use std::convert::Infallible;
use std::ffi::OsString;

use serde_json::json;
use whorl::frontend::{bind_some_values, bind_values, listed};
use whorl::{Port, Type, Value};

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct ValueArgs {
    /// 123, -5, 0x7b, 0b1111011 or a text port's text, in port order or as NAME=VALUE
    #[arg(value_name = "VALUE", allow_negative_numbers = true, value_parser = unshielded)]
    values: Vec<String>,
    /// Treat all ports as one unsigned value, bit i being the i-th declared wire
    #[arg(long)]
    pub packed: bool,
}

impl ValueArgs {
    /// One checked value for each port.
    pub fn all(&self, ports: &[Port]) -> Outcome<Vec<Value>> {
        if self.packed {
            let [text] = &self.values[..] else {
                return Err(Failure::usage("--packed takes exactly one VALUE"));
            };
            return Ok(Port::unpack(ports, &text.parse()?)?);
        }
        let (names, texts) = self.names_and_texts(ports);
        let mut values = Vec::new();
        for (port, index) in ports.iter().zip(bind_values(ports, &names)?) {
            values.push(match index {
                Some(index) => read(port, texts[index])?,
                // A clock that was left out.
                None => 0.into(),
            });
        }
        Ok(values)
    }

    /// Like [`Self::all`], but values that are all named may leave ports for someone else to supply.
    pub fn some(&self, ports: &[Port]) -> Outcome<(Vec<Port>, Vec<Value>)> {
        let (names, _) = self.names_and_texts(ports);
        if self.packed || names.is_empty() || names.contains(&None) {
            return Ok((ports.to_vec(), self.all(ports)?));
        }
        self.named(ports)
    }

    /// The ports that values are given for by name, and those values. No other value may be given.
    pub fn named(&self, ports: &[Port]) -> Outcome<(Vec<Port>, Vec<Value>)> {
        let (names, texts) = self.names_and_texts(ports);
        if self.packed || names.contains(&None) {
            return Err(Failure::usage(
                "beside a stimulus, each value that is held must be given as NAME=VALUE",
            ));
        }
        let mut given = Vec::new();
        let mut values = Vec::new();
        for (port, index) in ports.iter().zip(bind_some_values(ports, &names)?) {
            if let Some(index) = index {
                given.push(port.clone());
                values.push(read(port, texts[index])?);
            }
        }
        Ok((given, values))
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    fn names_and_texts(&self, ports: &[Port]) -> (Vec<Option<&str>>, Vec<&str>) {
        let takes_text = |name: &str| {
            let port = ports.iter().find(|port| port.name() == name);
            port.is_some_and(|port| port.ty().text_bytes().is_some())
        };
        // A netlist's names may hold a `=`, and so may a text, but a number never does.
        let parts = self.values.iter().map(|word| {
            let first = word.split_once('=').filter(|(name, _)| takes_text(name));
            match first.or_else(|| word.rsplit_once('=')) {
                Some((name, text)) => (Some(name), text),
                None => (None, word.as_str()),
            }
        });
        parts.unzip()
    }
}

pub fn read(port: &Port, text: &str) -> Outcome<Value> {
    let value = port.ty().parse_value(text);
    let value =
        value.map_err(|error| Failure::error(format_args!("port {}: {error}", port.name())))?;
    port.check(&value)?;
    Ok(value)
}

/// Such as "a: u8, b: u8", cut short if there are many.
pub fn list<'a>(ports: impl IntoIterator<Item = &'a Port>) -> String {
    listed(ports)
}

/// No argument can hold this character, so taking it off again never changes a text.
const SHIELD: char = '\0';

fn unshielded(word: &str) -> Result<String, Infallible> {
    Ok(word.trim_start_matches(SHIELD).into())
}

/// The parser takes `-0x7b` for a row of flags, unless something hides its sign.
pub fn shield_negative_numbers(args: &mut [OsString]) {
    let is_word = |arg: &&OsString| !arg.to_string_lossy().starts_with('-');
    let command = args.iter().skip(1).find(is_word);
    if !command
        .is_some_and(|command| command == "eval" || command == "encrypt" || command == "call")
    {
        return;
    }
    for arg in args {
        let text = arg.to_string_lossy();
        if text.starts_with('-') && text.parse::<Value>().is_ok() {
            *arg = format!("{SHIELD}{text}").into();
        }
    }
}

#[derive(clap::Args)]
pub struct Format {
    /// Print integers in hexadecimal, as those of more than 64 bits always are
    #[arg(long)]
    hex: bool,
}

/// Clear results, ready for [`crate::ui::Ui::result`].
pub struct Outputs {
    /// The field `outputs`.
    pub json: serde_json::Value,
    pub text: String,
}

impl Format {
    pub fn outputs(&self, ports: &[Port], values: &[Value], packed: bool) -> Outcome<Outputs> {
        if packed {
            let width = ports.iter().map(|port| port.ty().width()).sum();
            let whole = Port::new("packed", Type::unsigned(width))?;
            return self.outputs(&[whole], &[Port::pack(ports, values)?], false);
        }
        let mut entries = Vec::new();
        let mut text = String::new();
        for (port, value) in ports.iter().zip(values) {
            let value = self.show(value, port.ty());
            text += &format!("{} = {}\n", port.name(), on_one_line(&value));
            let ty = port.ty().to_string();
            entries.push(json!({"name": port.name(), "value": value, "type": ty}));
        }
        let json = entries.into();
        Ok(Outputs { json, text })
    }

    fn show(&self, value: &Value, ty: Type) -> String {
        if ty.text_bytes().is_some() {
            return ty.format_value(value);
        }
        let in_hex = ty.fraction_bits() == 0 && (self.hex || ty.width() > 64);
        match value.to_hex(ty.width().div_ceil(4) as usize) {
            Some(hex) if in_hex => hex,
            _ => value.to_string(),
        }
    }
}

/// A decrypted text must not break its line, or steer the terminal.
fn on_one_line(text: &str) -> String {
    let escaped = |character: char| match character.is_control() {
        true => character.escape_default().to_string(),
        false => character.to_string(),
    };
    text.chars().map(escaped).collect()
}
