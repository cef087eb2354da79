//! `--public`: the inputs that the server knows.

use whorl::frontend::bind_some_values;
use whorl::{Circuit, Port, Value};

use crate::failure::{Failure, Outcome};
use crate::values::{list, read};

#[derive(clap::Args)]
pub struct PublicArgs {
    /// Inputs that the server knows in the clear, and that fold away. A bare NAME takes its value from the
    /// stimulus, or from eval's VALUEs
    #[arg(long, value_name = "NAME[=VALUE],...", value_delimiter = ',')]
    public: Vec<String>,
}

/// A circuit's public inputs.
pub struct Public {
    /// Those that the flag gives a value.
    pub values: Vec<(String, Value)>,
    /// Those that it only names.
    pub named: Vec<Port>,
}

impl PublicArgs {
    pub fn resolve(&self, circuit: &Circuit) -> Outcome<Public> {
        let mut names = Vec::new();
        let mut texts = Vec::new();
        for entry in &self.public {
            let parts = entry.split_once('=');
            names.push(Some(parts.map_or(&**entry, |(name, _)| name)));
            texts.push(parts.map(|(_, text)| text));
        }
        let mut public = Public {
            values: Vec::new(),
            named: Vec::new(),
        };
        let ports = circuit.inputs();
        for (port, index) in ports.iter().zip(bind_some_values(ports, &names)?) {
            match index.map(|index| texts[index]) {
                Some(Some(text)) => public.values.push((port.name().into(), read(port, text)?)),
                Some(None) if port.needs_value() => public.named.push(port.clone()),
                _ => {}
            }
        }
        Ok(public)
    }
}

impl Public {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let valued = self.values.iter().map(|(name, _)| name.as_str());
        valued.chain(self.named.iter().map(Port::name))
    }

    /// The circuit without the inputs that have values.
    pub fn fold_values(&self, circuit: &Circuit) -> Outcome<Circuit> {
        Ok(circuit.with_public(self.values.iter().cloned())?)
    }

    /// The same, where nothing else can give an input its value.
    pub fn fold_all(&self, circuit: &Circuit) -> Outcome<Circuit> {
        self.check_all_have_values()?;
        self.fold_values(circuit)
    }

    pub fn check_all_have_values(&self) -> Outcome {
        if self.named.is_empty() {
            return Ok(());
        }
        Err(Failure::error(format_args!(
            "no public value was given for {}; write --public NAME=VALUE, or give a --stimulus with its column",
            list(&self.named)
        )))
    }
}
