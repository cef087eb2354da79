//! The layout of Yosys's JSON, and its hierarchy of modules.

use std::fmt;
use std::marker::PhantomData;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use crate::netlist::Error;
use crate::netlist::text::{listed, quoted};

/// Cells that only Yosys's own passes make, and that Yosys is asked to take apart again.
pub const MAPPED_BY_YOSYS: [&str; 13] = [
    "$alu",
    "$lcu",
    "$fa",
    "$macc",
    "$macc_v2",
    "$sop",
    "$divfloor",
    "$modfloor",
    "$demux",
    "$bwmux",
    "$bweqx",
    "$slice",
    "$concat",
];

#[derive(Deserialize)]
pub struct Design {
    modules: Members<Module>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Module {
    attributes: Members<Constant>,
    pub ports: Members<Wire>,
    pub cells: Members<Cell>,
    pub netnames: Members<Wire>,
    pub memories: Members<Memory>,
}

/// A port, or a name for some bits.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Wire {
    pub direction: Option<Box<str>>,
    /// The least significant first.
    pub bits: Vec<Bit>,
    pub signed: u8,
    offset: i64,
    upto: u8,
    pub attributes: WireAttributes,
}

#[derive(Deserialize, Default)]
pub struct WireAttributes {
    pub init: Option<Box<Constant>>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Cell {
    #[serde(rename = "type")]
    kind: Box<str>,
    pub parameters: Members<Constant>,
    pub connections: Members<Vec<Bit>>,
}

#[derive(Deserialize)]
pub struct Memory {
    pub width: u32,
    pub start_offset: i32,
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bit {
    Net(u64),
    Constant(bool),
    /// `x`
    Undefined,
    /// `z`
    Floating,
}

/// A number, a string of bits with the most significant first, or text.
#[derive(Deserialize)]
pub struct Constant(Value);

/// An object's members, in the file's order.
pub struct Members<T>(Vec<(Box<str>, T)>);

impl Design {
    pub fn parse(text: &str) -> Result<Self, Error> {
        serde_json::from_str(text).map_err(|error| {
            let message = format!("invalid JSON: {error}; write the file with Yosys's write_json");
            Error::at(error.line() as u32, message)
        })
    }

    /// Panics unless the name came from [`Self::choose_top`].
    pub fn module(&self, name: &str) -> &Module {
        self.modules.get(name).expect("the top is a module")
    }

    /// The module that was asked for, or is marked as the top, or is the only one that no other uses.
    pub fn choose_top(&self, asked: Option<&str>) -> Result<&str, Error> {
        let mut used = FxHashSet::default();
        for (_, module) in self.modules.iter() {
            used.extend(
                module
                    .cells
                    .iter()
                    .map(|(_, cell)| written_name(&cell.kind)),
            );
        }
        let mut candidates = Vec::new();
        for (name, module) in self.modules.iter() {
            let is_marked = module.has("top");
            if is_marked || written_name(name) == name {
                candidates.push(TopCandidate {
                    name,
                    is_marked,
                    is_root: !used.contains(name) && !module.has("blackbox"),
                });
            }
        }
        choose_top(&candidates, asked)
    }

    /// Whether `top` has submodules, or cells that are not read here. Refuses a module that
    /// contains itself, on which Yosys would crash.
    pub fn needs_flattening(&self, top: &str) -> Result<bool, Error> {
        let defined = self.modules.iter();
        let defined: FxHashMap<&str, &Module> = defined
            .filter(|(_, module)| !module.has("blackbox"))
            .collect();
        let mut finished = FxHashMap::from_iter([(top, false)]);
        let mut stack = vec![(top, self.module(top).cells.iter())];
        while let Some((parent, cells)) = stack.last_mut() {
            let Some((&child, module)) =
                cells.find_map(|(_, cell)| defined.get_key_value(&*cell.kind))
            else {
                finished.insert(parent, true);
                stack.pop();
                continue;
            };
            match finished.get(child) {
                Some(true) => {}
                Some(false) => {
                    let child = quoted(child);
                    return Err(Error::new(format!(
                        "module {child} contains itself; end the recursion"
                    )));
                }
                None => {
                    finished.insert(child, false);
                    stack.push((child, module.cells.iter()));
                }
            }
        }
        let mut cells = self.module(top).cells.iter();
        Ok(finished.len() > 1 || cells.any(|(_, cell)| cell.needs_yosys()))
    }
}

/// A module as its author named it. Each use with parameters is a copy, `$paramod...\name...`.
fn written_name(name: &str) -> &str {
    let derived = name.strip_prefix("$paramod");
    derived.map_or(name, |rest| rest.split('\\').nth(1).unwrap_or(name))
}

pub struct TopCandidate<'a> {
    pub name: &'a str,
    /// It has the attribute `top`.
    pub is_marked: bool,
    /// It has a body, and no other module uses it.
    pub is_root: bool,
}

pub fn choose_top<'a>(modules: &[TopCandidate<'a>], asked: Option<&str>) -> Result<&'a str, Error> {
    let names_where = |keep: &dyn Fn(&TopCandidate) -> bool| -> Vec<&'a str> {
        let kept = modules.iter().filter(|module| keep(module));
        kept.map(|module| module.name).collect()
    };
    let chosen = match asked {
        Some(asked) => names_where(&|module| module.name == asked),
        None if modules.iter().any(|module| module.is_marked) => {
            names_where(&|module| module.is_marked)
        }
        None => names_where(&|module| module.is_root),
    };
    let all = || listed(names_where(&|_| true));
    let message = match (&chosen[..], asked) {
        ([top], _) => return Ok(top),
        _ if modules.is_empty() => "the file defines no module".to_owned(),
        (_, Some(asked)) => format!(
            "there is no module {}; choose among {}",
            quoted(asked),
            all()
        ),
        ([], None) => format!(
            "no module is fit to be the top; set `top` to one of {}",
            all()
        ),
        _ => format!(
            "several modules could be the top; set `top` to one of {}",
            listed(chosen)
        ),
    };
    Err(Error::new(message))
}

impl Module {
    fn has(&self, attribute: &str) -> bool {
        let value = self.attributes.get(attribute);
        value.is_some_and(|value| value.bit(0))
    }

    /// The name that the author would know best. For messages only: it searches all names.
    pub fn name_of(&self, net: u64) -> Option<String> {
        let wires = self.netnames.iter().chain(self.ports.iter());
        let names = wires.filter_map(|(name, wire)| wire.name_of(name, net));
        names.min_by_key(|name| (name.starts_with('$'), name.len()))
    }
}

impl Wire {
    fn name_of(&self, name: &str, net: u64) -> Option<String> {
        let at = self.bits.iter().position(|&bit| bit == Bit::Net(net))?;
        if self.bits.len() == 1 {
            return Some(name.to_owned());
        }
        let index = match self.upto {
            0 => at,
            _ => self.bits.len() - 1 - at,
        };
        let index = self.offset.saturating_add(index as i64);
        Some(format!("{name}[{index}]"))
    }
}

impl Cell {
    /// Its type. Yosys's own cells, when written in Verilog, keep the backslash that escapes them.
    pub fn kind(&self) -> &str {
        self.kind.strip_prefix('\\').unwrap_or(&self.kind)
    }

    /// The bits on a pin, or none.
    pub fn bits(&self, pin: &str) -> &[Bit] {
        self.connections.get(pin).map_or(&[], Vec::as_slice)
    }

    /// Bit `index` of a parameter. One that is absent is 0.
    pub fn parameter_bit(&self, name: &str, index: usize) -> bool {
        let value = self.parameters.get(name);
        value.is_some_and(|value| value.bit(index))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.parameter_bit(name, 0)
    }

    pub fn number(&self, name: &str) -> u32 {
        let set_bits = (0..32).filter(|&index| self.parameter_bit(name, index));
        set_bits.map(|index| 1 << index).sum()
    }

    fn needs_yosys(&self) -> bool {
        match self.kind() {
            "$mem" | "$mem_v2" | "$fsm" => true,
            "$memrd" | "$memrd_v2" => self.flag("CLK_ENABLE"),
            kind => MAPPED_BY_YOSYS.contains(&kind),
        }
    }
}

impl Constant {
    /// An undefined bit is 0.
    pub fn bit(&self, index: usize) -> bool {
        match &self.0 {
            Value::String(bits) => bits.bytes().nth_back(index) == Some(b'1'),
            number => number.as_i64().unwrap_or(0) >> index.min(63) & 1 == 1,
        }
    }

    pub fn text(&self) -> &str {
        self.0.as_str().unwrap_or_default()
    }
}

impl<T> Members<T> {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, value)| (&**name, value))
    }

    /// It searches, so it is for objects with few members.
    pub fn get(&self, wanted: &str) -> Option<&T> {
        let (_, value) = self.iter().find(|&(name, _)| name == wanted)?;
        Some(value)
    }
}

impl<T> Default for Members<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Members<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct MembersVisitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for MembersVisitor<T> {
            type Value = Members<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::new();
                while let Some(member) = map.next_entry()? {
                    members.push(member);
                }
                Ok(Members(members))
            }
        }

        deserializer.deserialize_map(MembersVisitor(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Bit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        match (value.as_u64(), value.as_str()) {
            (Some(net), _) => Ok(Self::Net(net)),
            (_, Some("0")) => Ok(Self::Constant(false)),
            (_, Some("1")) => Ok(Self::Constant(true)),
            (_, Some("x")) => Ok(Self::Undefined),
            (_, Some("z")) => Ok(Self::Floating),
            _ => Err(de::Error::custom("a bit is a number, or 0, 1, x or z")),
        }
    }
}
