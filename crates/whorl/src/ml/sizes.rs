//! The bytes that one prediction sends each way.

use whorl_tfhe::packing::{PackingKey, StoredPackingKey};
use whorl_tfhe::{Lwe, SeededLwes};

use super::ClientPart;
use crate::ciphertext::Ciphertexts;
use crate::error::Result;
use crate::identity::system_rng;
use crate::key::SecretKey;
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;

impl ClientPart {
    /// The sizes of one row's ciphertext file and of its result's, under the default keys.
    #[doc(hidden)]
    pub fn bytes_each_way(&self) -> Result<[usize; 2]> {
        // Files of zeros under a throwaway key are as large as any, and take milliseconds to make.
        let secret = SecretKey::generate(&Params::default(), &Options::new())?;
        let request = secret.encrypt_inputs(&self.inputs, &vec![0.into(); self.inputs.len()])?;

        let (set, rng) = (secret.identity().literal(), &mut system_rng()?);
        let packing =
            StoredPackingKey::generate(secret.inner(), rng).expect("the default set packs");
        let (key, zeros) = (
            secret.inner().ring_key(),
            vec![0; Port::total_width(&self.outputs)],
        );
        let seeded = SeededLwes::encrypt(key, set.glwe_log2_sigma, &zeros, rng);
        let wires: Vec<Lwe> = (0..zeros.len())
            .map(|bit| seeded.get(key.len(), bit))
            .collect();
        let packed = PackingKey::prepare(set, &packing).pack(&wires, 1);
        let result = Ciphertexts::packed_outputs(secret.identity(), &self.outputs, &packed);
        Ok([request, result].map(|file| file.to_bytes().len()))
    }
}
