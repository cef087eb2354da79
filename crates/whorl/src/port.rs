//! The named places where values enter and leave a circuit.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use whorl_program::message::{listed, shortened};
use whorl_program::port::{self as inner, Encoding};
use whorl_program::sum::Torus;
use zeroize::Zeroizing;

use crate::bounds::Bounds;
use crate::error::{Result, bail};
use crate::types::Type;
use crate::value::Value;

/// One named value among a circuit's inputs or outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    name: String,
    pub(crate) ty: Type,
    /// Where each bit stands among all inputs or all outputs; empty if they are `first`, `first + 1`, ...
    scattered: Vec<u32>,
    /// `None` if its bits follow those of the port before it, in whatever list it stands.
    first: Option<u32>,
    /// A netlist's wires have no sign, so they take negative numbers too.
    pub(crate) either_sign: bool,
    pub(crate) clock: bool,
    bounds: Bounds,
}

impl Port {
    /// A port of no circuit, such as a table's column. It refuses a type of no bits, or of too many.
    pub fn new(name: &str, ty: Type) -> Result<Self> {
        ty.check()?;
        Ok(Self {
            first: None,
            ..Self::lone(name, ty, 0)
        })
    }

    pub(crate) fn of_circuit(port: &inner::Port, from_netlist: bool) -> Self {
        let first = port.positions.first().copied().unwrap_or(0);
        let consecutive = port
            .positions
            .iter()
            .zip(first..)
            .all(|(&position, next)| position == next);
        let scattered = if consecutive {
            Vec::new()
        } else {
            port.positions.clone()
        };
        Self {
            scattered,
            either_sign: from_netlist && !port.ty.signed,
            ..Self::lone(&port.name, Type(port.ty), first)
        }
    }

    /// A port of no circuit, whose bits start at position `first`.
    pub(crate) fn lone(name: &str, ty: Type, first: u32) -> Self {
        Self {
            name: name.into(),
            ty,
            scattered: Vec::new(),
            first: Some(first),
            either_sign: false,
            clock: false,
            bounds: Bounds::default(),
        }
    }

    /// The name, such as `a` for the wires `a[0]` to `a[7]`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type. An unsigned port of a netlist also takes negative values, in two's complement.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Whether this input only clocks the latches. Its value is ignored, so a run needs no ciphertext for it.
    pub fn is_clock(&self) -> bool {
        self.clock
    }

    pub(crate) fn mark_as_clock(&mut self) {
        self.clock = true;
    }

    /// False for a clock, which every call lets its caller leave out.
    pub fn needs_value(&self) -> bool {
        !self.clock
    }

    #[doc(hidden)]
    pub fn needing_values(ports: &[Self]) -> Vec<Self> {
        ports
            .iter()
            .filter(|port| port.needs_value())
            .cloned()
            .collect()
    }

    /// One value for each of `ports`, given one for each that needs it.
    #[doc(hidden)]
    pub fn with_idle_clocks(ports: &[Self], values: Vec<Value>) -> Vec<Value> {
        let mut given = values.into_iter();
        let mut all = Vec::with_capacity(ports.len());
        for port in ports {
            if port.needs_value() {
                all.extend(given.next());
            } else {
                all.push(0.into());
            }
        }
        all.extend(given);
        all
    }

    /// Whether no type was declared for this output, so that arithmetic on its value grows instead of wrapping.
    pub fn is_exact(&self) -> bool {
        self.bounds.exact
    }

    pub(crate) fn bounds(&self) -> &Bounds {
        &self.bounds
    }

    pub(crate) fn with_bounds(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    /// Refuses a value that does not fit, naming the port and its range.
    pub fn check(&self, value: &Value) -> Result<()> {
        self.bits(value).map(drop)
    }

    /// One unsigned value whose bit i is the i-th declared wire of `ports`.
    pub fn pack(ports: &[Self], values: &[Value]) -> Result<Value> {
        let bits = Self::bits_of(ports, values)?;
        Ok(Value::from_bits(&bits, Type::unsigned(bits.len() as u32)))
    }

    /// The inverse of [`Self::pack`].
    pub fn unpack(ports: &[Self], packed: &Value) -> Result<Vec<Value>> {
        let width = Self::total_width(ports);
        let bits = packed
            .to_bits(Type::unsigned(width.max(1) as u32))
            .map_err(|error| error.at("the packed value"))?;
        Ok(Self::values_of(ports, &bits))
    }

    pub(crate) fn total_width(ports: &[Self]) -> usize {
        ports.iter().map(|port| port.ty.width() as usize).sum()
    }

    /// This port's bits of `value`, least significant first.
    pub(crate) fn bits(&self, value: &Value) -> Result<Vec<bool>> {
        value
            .to_bits_or_negative(self.ty, self.either_sign)
            .map_err(|error| error.at(self.label()))
    }

    /// The points that this port's wires hold for `value`. A plain bit lies at `unit`.
    pub(crate) fn points(&self, value: &Value, unit: Torus) -> Result<Zeroizing<Vec<Torus>>> {
        Ok(self.ty.points(self.bits(value)?, unit))
    }

    /// Refuses a ciphertext of another type.
    pub(crate) fn check_type(&self, given: Type) -> Result<()> {
        if given != self.ty && !(self.either_sign && given == Type::signed(self.ty.width())) {
            bail!(
                Value,
                "{} takes {}, but its ciphertext holds {given}",
                self.label(),
                self.ty
            );
        }
        Ok(())
    }

    pub(crate) fn check_count(ports: &[Self], given: usize) -> Result<()> {
        if given != ports.len() {
            let plural = if ports.len() == 1 { "" } else { "s" };
            bail!(
                Value,
                "the circuit takes {} value{plural} ({}), not {given}",
                ports.len(),
                Self::list(ports)
            );
        }
        Ok(())
    }

    /// The bits of one value for each port, in the order that the wires were declared.
    pub(crate) fn bits_of(ports: &[Self], values: &[Value]) -> Result<Vec<bool>> {
        Self::check_count(ports, values.len())?;
        if let Some(port) = ports
            .iter()
            .find(|port| port.ty.encoding() != Encoding::Bits)
        {
            bail!(
                Value,
                "{} holds {}, which is not bit by bit",
                port.label(),
                port.ty
            );
        }
        let each = ports
            .iter()
            .zip(values)
            .map(|(port, value)| port.bits(value));
        Ok(Self::to_declared_order(ports, each.collect::<Result<_>>()?))
    }

    /// The inverse of [`Self::bits_of`].
    pub(crate) fn values_of(ports: &[Self], bits: &[bool]) -> Vec<Value> {
        let each = Self::from_declared_order(ports, bits.to_vec());
        ports
            .iter()
            .zip(each)
            .map(|(port, bits)| Value::from_bits(&bits, port.ty))
            .collect()
    }

    /// Merges each port's wires, least significant first, into the order that a program takes.
    pub(crate) fn to_declared_order<T>(ports: &[Self], wires: Vec<Vec<T>>) -> Vec<T> {
        let mut placed: Vec<_> = Self::positions(ports)
            .into_iter()
            .zip(wires.into_iter().flatten())
            .collect();
        placed.sort_by_key(|&(position, _)| position);
        placed.into_iter().map(|(_, wire)| wire).collect()
    }

    /// The inverse of [`Self::to_declared_order`].
    pub(crate) fn from_declared_order<T>(ports: &[Self], wires: Vec<T>) -> Vec<Vec<T>> {
        let mut by_position: Vec<(u32, usize)> =
            Self::positions(ports).into_iter().zip(0..).collect();
        by_position.sort_unstable();
        let mut placed: Vec<_> = by_position
            .into_iter()
            .map(|(_, index)| index)
            .zip(wires)
            .collect();
        placed.sort_by_key(|&(index, _)| index);
        let mut wires = placed.into_iter().map(|(_, wire)| wire);
        ports
            .iter()
            .map(|port| wires.by_ref().take(port.ty.width() as usize).collect())
            .collect()
    }

    /// The position of each port's first bit.
    fn firsts(ports: &[Self]) -> Vec<u32> {
        let mut firsts = Vec::with_capacity(ports.len());
        let mut next = 0u32;
        for port in ports {
            let first = port.first.unwrap_or(next);
            firsts.push(first);
            next = first.wrapping_add(port.ty.width());
        }
        firsts
    }

    /// The position of every bit, port after port.
    fn positions(ports: &[Self]) -> Vec<u32> {
        let mut positions = Vec::new();
        for (port, first) in ports.iter().zip(Self::firsts(ports)) {
            if port.scattered.is_empty() {
                positions.extend((0..port.ty.width()).map(|bit| first.wrapping_add(bit)));
            } else {
                positions.extend_from_slice(&port.scattered);
            }
        }
        positions
    }

    fn label(&self) -> String {
        format!("port {}", shortened(&self.name))
    }

    /// Such as "a: u8, b: u8", cut short if there are many.
    pub(crate) fn list<'a>(ports: impl IntoIterator<Item = &'a Self>) -> String {
        listed(ports.into_iter().map(|port| shortened(&port.to_string())))
    }
}

impl Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.ty)
    }
}

/// A port as it stands in a file's header.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredPort {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    first: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    positions: Vec<u32>,
    #[serde(default, skip_serializing_if = "Bounds::is_default")]
    bounds: Bounds,
}

impl StoredPort {
    pub fn list(ports: &[Port]) -> Vec<Self> {
        let stored = |(port, first): (&Port, u32)| Self {
            name: port.name.clone(),
            ty: port.ty.to_string(),
            first,
            positions: port.scattered.clone(),
            bounds: port.bounds.clone(),
        };
        ports.iter().zip(Port::firsts(ports)).map(stored).collect()
    }

    /// The ports in the header's field `name`. Their widths are only claims until the body is read.
    pub fn read(file: &crate::file::Reader<'_>, name: &str) -> Result<Vec<Port>> {
        let stored: Vec<Self> = file.detail(name)?;
        let ports: Option<_> = stored.into_iter().map(Self::checked).collect();
        ports.ok_or_else(|| file.damaged("a port has an impossible type"))
    }

    pub(crate) fn checked(self) -> Option<Port> {
        let ty = Type::parse(&self.ty)?;
        if !self.positions.is_empty() && self.positions.len() != ty.width() as usize {
            return None;
        }
        if self.bounds.range.is_some() && !ty.holds(ty, &self.bounds) {
            return None;
        }
        Some(Port {
            scattered: self.positions,
            bounds: self.bounds,
            ..Port::lone(&self.name, ty, self.first)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ports(names: &[&str], from_netlist: bool) -> Vec<Port> {
        inner::Port::group(names)
            .iter()
            .map(|port| Port::of_circuit(port, from_netlist))
            .collect()
    }

    #[test]
    fn packing_follows_the_declared_order_of_wires() {
        let ports = ports(&["a[1]", "c", "a[0]", "b[0]", "b[1]"], true);
        let values = [1, 0, 2].map(Value::from);
        assert_eq!(Port::pack(&ports, &values).unwrap(), 0b10100.into());
        assert_eq!(Port::unpack(&ports, &0b10100.into()).unwrap(), values);
        assert!(Port::unpack(&ports, &32.into()).is_err());
    }

    #[test]
    fn a_type_is_read_back_with_its_encoding() {
        for (text, wires) in [
            ("i21/wide1x21", 21),
            ("u14/wide4x8", 8),
            ("u12/controls6x3", 36),
        ] {
            let ty = Type::parse(text).unwrap();
            assert_eq!((&*ty.to_string(), ty.width()), (text, wires));
            assert!(!Type::signed(64).holds(ty, &Bounds::default()));
        }
        for text in [
            "u9/wide4x2",
            "u8/wide4x9",
            "u8/controls6x0",
            "u8/wide0x8",
            "u8/",
            "u8/other1x8",
        ] {
            assert_eq!(Type::parse(text), None, "{text}");
        }
    }

    #[test]
    fn new_ports_follow_one_another() {
        let ports = ["a", "b"].map(|name| Port::new(name, Type::unsigned(4)).unwrap());
        assert_eq!(
            Port::pack(&ports, &[1.into(), 2.into()]).unwrap(),
            0x21.into()
        );
        assert!(Port::new("a", Type::unsigned(0)).is_err());
    }

    #[test]
    fn only_a_netlist_takes_negative_values_on_unsigned_ports() {
        let names = ["a[0]", "a[1]", "a[2]"];
        assert_eq!(
            Port::pack(&ports(&names, true), &[(-4).into()]).unwrap(),
            4.into()
        );
        assert!(Port::pack(&ports(&names, true), &[(-5).into()]).is_err());
        assert!(Port::pack(&ports(&names, false), &[(-1).into()]).is_err());
    }
}
