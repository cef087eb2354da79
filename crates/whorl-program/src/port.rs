//! The named values that a circuit's input and output bits make up.

mod encoding;

pub use encoding::{Encoding, Scales};
use rustc_hash::{FxHashMap, FxHashSet};

/// How a value's bits are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// The wires: one for each bit, unless the encoding is another.
    pub width: u32,
    /// Two's complement.
    pub signed: bool,
    /// The bits after the binary point; 0 for an integer.
    pub fraction: u32,
    /// UTF-8 bytes in place of a number: the first byte lowest, padded with zeros.
    pub text: bool,
    pub encoding: Encoding,
}

impl Type {
    pub const fn unsigned(width: u32) -> Self {
        Self {
            width,
            signed: false,
            fraction: 0,
            text: false,
            encoding: Encoding::Bits,
        }
    }
}

/// One value among a circuit's inputs or outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub name: String,
    pub ty: Type,
    /// Where each bit, least significant first, stands among all inputs (or outputs) as declared.
    pub positions: Vec<u32>,
}

impl Port {
    /// Ports whose bits follow one another.
    pub fn consecutive(values: impl IntoIterator<Item = (String, Type)>) -> Vec<Self> {
        let mut next = 0;
        let port = |(name, ty): (String, Type)| {
            next += ty.width;
            Self {
                name,
                ty,
                positions: (next - ty.width..next).collect(),
            }
        };
        values.into_iter().map(port).collect()
    }

    /// Gathers named bits into values: `a[0]`..`a[7]` form `a`, in whatever order they come. Bits
    /// whose indices repeat or leave gaps stay single, and a repeated name gets a suffix.
    pub fn group(names: &[impl AsRef<str>]) -> Vec<Self> {
        let plain: FxHashSet<&str> = names.iter().map(AsRef::as_ref).collect();
        let mut buses: FxHashMap<&str, Vec<(i64, u32)>> = FxHashMap::default();
        for (position, name) in (0..).zip(names) {
            if let Some((bus, index)) = split_index(name.as_ref()) {
                buses.entry(bus).or_default().push((index, position));
            }
        }
        buses.retain(|bus, bits| {
            bits.sort_unstable();
            !plain.contains(bus) && bits.windows(2).all(|pair| pair[0].0 + 1 == pair[1].0)
        });
        let mut copies: FxHashMap<&str, u32> = FxHashMap::default();
        let mut ports = Vec::new();
        for (position, name) in (0..).zip(names) {
            let name = name.as_ref();
            let bus = split_index(name).and_then(|(bus, _)| buses.get_key_value(bus));
            let name = bus.map_or(name, |(bus, _)| bus);
            let copy = copies.entry(name).or_default();
            *copy += 1;
            let positions: Vec<u32> = match bus {
                Some(_) if *copy > 1 => continue,
                Some((_, bits)) => bits.iter().map(|&(_, position)| position).collect(),
                None => vec![position],
            };
            let mut unique = name.to_owned();
            while *copy > 1 {
                unique = format!("{name}_{copy}");
                if !plain.contains(&*unique) && !buses.contains_key(&*unique) {
                    break;
                }
                *copy += 1;
            }
            ports.push(Self {
                name: unique,
                ty: Type::unsigned(positions.len() as u32),
                positions,
            });
        }
        ports
    }

    /// The number of bits in all of `ports`.
    pub fn total_width(ports: &[Self]) -> usize {
        ports.iter().map(|port| port.positions.len()).sum()
    }

    /// Whether `ports` name each of `bits` positions exactly once.
    pub fn cover(ports: &[Self], bits: usize) -> bool {
        if Self::total_width(ports) != bits {
            return false;
        }
        let mut seen = vec![false; bits];
        let mut is_new = |&at: &u32| {
            seen.get_mut(at as usize)
                .is_some_and(|seen| !std::mem::replace(seen, true))
        };
        ports.iter().all(|port| {
            port.ty.width > 0
                && port.ty.encoding.fits(port.ty.width)
                && port.ty.width as usize == port.positions.len()
                && port.positions.iter().all(&mut is_new)
        })
    }
}

fn split_index(name: &str) -> Option<(&str, i64)> {
    let (bus, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    (!bus.is_empty()).then_some((bus, index.parse::<i32>().ok()?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grouped(names: &str) -> String {
        let ports = Port::group(&names.split(' ').collect::<Vec<_>>());
        assert!(Port::cover(&ports, names.split(' ').count()));
        ports
            .iter()
            .map(|port| format!("{}{:?}", port.name, port.positions))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn indexed_bits_form_values() {
        assert_eq!(
            grouped("a[1] c a[0] b[5] b[4] [12]"),
            "a[2, 0] c[1] b[4, 3] [12][5]"
        );
        assert_eq!(grouped("m[0][0] m[0][1] m[1][0]"), "m[0][0, 1] m[1][2]");
    }

    #[test]
    fn doubtful_buses_stay_single_and_names_stay_distinct() {
        assert_eq!(grouped("a[0] a[2]"), "a[0][0] a[2][1]");
        assert_eq!(grouped("a a[0]"), "a[0] a[0][1]");
        assert_eq!(grouped("x x x_2 x"), "x[0] x_3[1] x_2[2] x_4[3]");
    }
}
