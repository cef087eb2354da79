//! Which inputs a server key takes: those under itself and, if it is a joint key, those under a member's own key.

use whorl_params::Literal;
use whorl_program::message::{listed, shortened};

use super::ServerKey;
use crate::ciphertext::{Bits, Ciphertexts};
use crate::error::{Result, bail};
use crate::identity::KeyIdentity;

impl ServerKey {
    /// The same values under this key. It refuses any that belong neither to it nor to one of its members.
    ///
    /// A member's own values are only marked with the member's place, and a run rotates each bit once.
    #[doc(hidden)]
    pub fn admit(&self, input: &Ciphertexts) -> Result<Ciphertexts> {
        let Some(place) = self.member_place(input.identity(), input.name())? else {
            return Ok(input.clone());
        };
        let mut marked = Vec::new();
        for value in input.values() {
            marked.push(as_member(value.bits(), place).map_err(|error| error.at(input.name()))?);
        }
        Ok(input.with_bits(self.identity(), marked))
    }

    /// The place of the member whose own key `input` is; `None` if it is this key itself.
    pub(crate) fn member_place(&self, input: &KeyIdentity, name: &str) -> Result<Option<u32>> {
        let joint = self.identity();
        let Some(party) = input.own_party().map(shortened) else {
            return input.check(name, joint, "the server key").map(|()| None);
        };
        let members = &joint.members;
        let Some(place) = members.keys.iter().position(|&key| key == input.id) else {
            let reason = if joint.params.parties() == 1 {
                "the server key is not a joint key".into()
            } else if members.keys.is_empty() {
                "the server key is from release 0.1, which does not know its members; contribute and aggregate again"
                    .into()
            } else if members.names.contains(&party) {
                format!("the server key was made with another key of {party}")
            } else {
                format!(
                    "{party} is not among the server key's members, which are {}",
                    listed(&*members.names)
                )
            };
            bail!(
                KeyMismatch,
                "{name} is under {party}'s own key, but {reason}"
            );
        };
        // A joint key's set may count only the parties that take part.
        let own_set = Literal {
            parties: joint.params.parties(),
            ..input.literal().clone()
        };
        if own_set != *joint.literal() {
            bail!(
                KeyMismatch,
                "{name} and the server key differ in their parameters"
            );
        }
        Ok(Some(place as u32))
    }
}

pub(crate) fn as_member(bits: &Bits, place: u32) -> Result<Bits> {
    match bits {
        Bits::Seeded(seeded) => Ok(Bits::Member(seeded.clone(), place)),
        _ => bail!(File, "a party's own key makes no ciphertext of this form"),
    }
}
