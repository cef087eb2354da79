//! Bits that are not wires yet, and become so by one rotation each.

use whorl_math::torus::Word;

use crate::lwe::Lwe;
use crate::pace::Threading;
use crate::server::{ServerKey, Table};

impl ServerKey {
    /// A sample under the LWE key of the member in this place, as one under the joint LWE key. That is the
    /// members' keys in a row, so the mask only needs zeros for the others.
    pub fn padded(&self, own: Lwe, place: usize) -> Lwe {
        let mut mask = vec![0; place * own.mask.len()];
        mask.extend(own.mask);
        mask.resize(self.plan().dimension(), 0);
        Lwe {
            mask,
            body: own.body,
        }
    }

    /// A batch of bits under the LWE key as fresh wires, with a dither for each.
    pub fn bits_to_wires(&self, bits: &[Lwe], dithers: impl IntoIterator<Item = u64>) -> Vec<Lwe> {
        // Less one unit, a clear bit lies in the torus's upper half, where a constant table gives its opposite.
        let table_bits = self.literal().table_bits;
        let unit = u32::power(table_bits);
        let table = vec![unit / 2; 1 << (table_bits - 1)];
        let mut lowered = bits.to_vec();
        for sample in &mut lowered {
            sample.body = sample.body.minus(unit);
        }
        let lookups: Vec<_> = lowered
            .iter()
            .map(|sample| (sample, Table::Clear(&table)))
            .collect();

        let mut workspace = self.workspace();
        workspace.set_dithers(dithers);
        let mut wires = self.to_wires(self.rotate(&mut workspace, &lookups, Threading::One));
        for (wire, bit) in wires.iter_mut().zip(bits) {
            if bit.is_trivial() {
                // A constant stays public.
                *wire = Lwe::trivial(self.wire_dimension(), bit.body);
            } else {
                wire.body = wire.body.plus(unit / 2);
            }
        }
        wires
    }
}
