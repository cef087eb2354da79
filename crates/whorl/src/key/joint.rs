//! A joint server key's body: each member's share of the rotation key and of the key switch.

use std::sync::Arc;

use whorl_params::Literal;
use whorl_tfhe as tfhe;
use whorl_tfhe::multikey::{JointKey, Member, RotationShare, Rows, SwitchShare};
use whorl_tfhe::switch::Shape;

use super::Material;
use crate::error::Result;
use crate::file::{Reader, Writer};

impl Material for JointKey {
    fn write(&self, body: &mut Writer<'_>) -> Result<()> {
        body.u64(self.members.len() as u64)?;
        self.members
            .iter()
            .try_for_each(|member| write_member(member, body))
    }

    fn prepare(&self, set: &Literal, threads: usize) -> tfhe::ServerKey {
        self.prepare(set, threads)
    }
}

/// The body of a server key whose parameters are for several parties.
pub(super) fn read_joint(body: &mut Reader<'_>, set: &Literal) -> Result<JointKey> {
    let count = body.u64()?;
    let fewest = if set.order == whorl_params::Order::RotateThenSwitch {
        set.parties
    } else {
        1
    };
    if !(fewest as u64..=set.parties as u64).contains(&count) {
        return Err(body.damaged("its number of parties does not fit its parameters"));
    }
    Ok(JointKey {
        members: (0..count)
            .map(|_| read_member(body, set))
            .collect::<Result<_>>()?,
    })
}

pub(crate) fn write_member(
    Member { rotation, switch }: &Member,
    body: &mut Writer<'_>,
) -> Result<()> {
    rotation
        .masks
        .iter()
        .chain([&rotation.bodies])
        .try_for_each(|column| body.u64s(column))?;
    body.bytes(&switch.seed)?;
    body.u32s(&switch.bodies)
}

pub(crate) fn read_member(body: &mut Reader<'_>, set: &Literal) -> Result<Member> {
    let masks = (0..set.glwe_rank)
        .map(|_| read_column(body, set))
        .collect::<Result<_>>()?;
    let rotation = RotationShare {
        masks,
        bodies: read_column(body, set)?,
    };
    Ok(Member {
        rotation,
        switch: SwitchShare {
            seed: body.array()?,
            bodies: body.u32s(Shape::of(set).rows())?,
        },
    })
}

fn read_column(body: &mut Reader<'_>, set: &Literal) -> Result<Rows> {
    body.u64s(RotationShare::column_len(set)).map(Arc::new)
}
