//! Values as they are typed on the command line, and as they are printed.

use std::ffi::OsString;

use serde_json::json;
use whorl::{Port, Type, Value};

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct ValueArgs {
    /// 123, -5, 0x7b or 0b1111011, in port order or as NAME=VALUE
    #[arg(value_name = "VALUE", allow_negative_numbers = true)]
    values: Vec<String>,
    /// Treat all ports as one unsigned value, bit i being the i-th declared wire
    #[arg(long)]
    pub packed: bool,
}

impl ValueArgs {
    /// One checked value for each port.
    pub fn all(&self, ports: &[Port]) -> Outcome<Vec<Value>> {
        let assigned = self.assign(ports, true)?;
        let missing: Vec<&Port> = ports
            .iter()
            .zip(&assigned)
            .filter(|(_, value)| value.is_none())
            .map(|(port, _)| port)
            .collect();
        if !missing.is_empty() {
            return Err(Failure::error(format_args!(
                "no value was given for {}",
                list(missing)
            )));
        }
        Ok(assigned.into_iter().flatten().collect())
    }

    /// Like [`Self::all`], but values that are all named may leave ports for someone else to supply.
    pub fn some(&self, ports: &[Port]) -> Outcome<(Vec<Port>, Vec<Value>)> {
        if self.values.is_empty() || !self.values.iter().all(|text| text.contains('=')) {
            return Ok((ports.to_vec(), self.all(ports)?));
        }
        let assigned = ports.iter().zip(self.assign(ports, false)?);
        Ok(assigned
            .filter_map(|(port, value)| Some((port.clone(), value?)))
            .unzip())
    }

    /// Named values go to their ports, and the others fill the ports that are left, in order.
    fn assign(&self, ports: &[Port], supply_clock: bool) -> Outcome<Vec<Option<Value>>> {
        if self.packed {
            let [text] = &self.values[..] else {
                return Err(Failure::usage("--packed takes exactly one VALUE"));
            };
            return Ok(Port::unpack(ports, &text.parse()?)?
                .into_iter()
                .map(Some)
                .collect());
        }
        let mut texts = vec![None; ports.len()];
        for (name, text) in self.values.iter().filter_map(|text| text.rsplit_once('=')) {
            let Some(index) = ports.iter().position(|port| port.name() == name) else {
                return Err(Failure::error(format_args!(
                    "no input is called {name:?}; there are {}",
                    list(ports)
                )));
            };
            if texts[index].replace(text).is_some() {
                return Err(Failure::error(format_args!("{name} is given twice")));
            }
        }
        if let Some(clock) = ports
            .iter()
            .position(Port::is_clock)
            .filter(|_| supply_clock && self.values.len() < ports.len())
        {
            texts[clock].get_or_insert("0");
        }
        let mut unnamed = self
            .values
            .iter()
            .map(String::as_str)
            .filter(|text| !text.contains('='));
        texts
            .iter_mut()
            .filter(|text| text.is_none())
            .for_each(|text| *text = unnamed.next());
        if unnamed.next().is_some() {
            let given = self.values.len();
            return Err(Failure::error(format_args!(
                "{given} values are too many for the inputs ({})",
                list(ports)
            )));
        }
        ports
            .iter()
            .zip(texts)
            .map(|(port, text)| text.map(|text| read(port, text)).transpose())
            .collect()
    }
}

fn read(port: &Port, text: &str) -> Outcome<Value> {
    let value = text
        .parse()
        .map_err(|error| Failure::error(format_args!("port {}: {error}", port.name())))?;
    port.check(&value)?;
    Ok(value)
}

/// Such as "a: u8, b: u8", cut short if there are many.
pub fn list<'a>(ports: impl IntoIterator<Item = &'a Port>) -> String {
    let mut ports = ports.into_iter();
    let mut shown: Vec<String> = ports.by_ref().take(16).map(Port::to_string).collect();
    shown.extend(
        Some(ports.count())
            .filter(|&more| more > 0)
            .map(|more| format!("and {more} more")),
    );
    if shown.is_empty() {
        "none".into()
    } else {
        shown.join(", ")
    }
}

/// The parser takes `-0x7b` for a row of flags, unless a space hides its sign.
pub fn shield_negative_numbers(args: &mut [OsString]) {
    if args
        .iter()
        .skip(1)
        .find(|arg| !arg.to_string_lossy().starts_with('-'))
        .is_some_and(|arg| arg == "eval" || arg == "encrypt")
    {
        for arg in args {
            if let Some(text) = arg
                .to_str()
                .filter(|text| text.starts_with('-') && text.parse::<Value>().is_ok())
            {
                *arg = format!(" {text}").into();
            }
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
        let shown: Vec<(&str, Type, String)> = if packed {
            let ty = Type::unsigned(ports.iter().map(|port| port.ty().width()).sum());
            vec![("packed", ty, self.show(&Port::pack(ports, values)?, ty))]
        } else {
            ports
                .iter()
                .zip(values)
                .map(|(port, value)| (port.name(), port.ty(), self.show(value, port.ty())))
                .collect()
        };
        let entry = |(name, ty, value): &(_, Type, _)| json!({"name": name, "value": value, "type": ty.to_string()});
        let text = shown
            .iter()
            .map(|(name, _, value)| format!("{name} = {value}\n"))
            .collect();
        Ok(Outputs {
            json: shown.iter().map(entry).collect(),
            text,
        })
    }

    fn show(&self, value: &Value, ty: Type) -> String {
        let in_hex = ty.fraction_bits() == 0 && (self.hex || ty.width() > 64);
        in_hex
            .then(|| value.to_hex(ty.width().div_ceil(4) as usize))
            .flatten()
            .unwrap_or_else(|| value.to_string())
    }
}
