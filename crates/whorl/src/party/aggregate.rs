//! The server's step: key shares into a joint server key.

use whorl_tfhe::multikey::JointKey;

use super::message::{Body, KeyShare, Message, one_each, round};
use crate::error::{Result, bail};
use crate::key::ServerKey;
use crate::options::Options;

/// Joins every member's key share into an ordinary server key. It needs no secret, so an untrusted server can do it.
pub fn aggregate(key_shares: &[Message], options: &Options) -> Result<ServerKey> {
    let Some(first) = key_shares.first() else {
        bail!(Value, "no key share was given")
    };
    for message in key_shares {
        message.check_round(round::KEY_SHARE)?;
        message.check_session(&first.session, first)?;
        if message.members() != first.members() {
            let [theirs, ours] = [message, first].map(|message| message.members().join(", "));
            bail!(
                KeyMismatch,
                "{message} is for {theirs}, but {first} is for {ours}"
            );
        }
    }
    let names = first.setup().members(
        Some(
            &first
                .members()
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>(),
        ),
        &[],
    )?;
    let messages = one_each(key_shares, round::KEY_SHARE, &names)?;
    let shares: Vec<_> = messages
        .iter()
        .filter_map(|message| key_share(message))
        .collect();
    let commitments: Vec<_> = shares
        .iter()
        .enumerate()
        .map(|(place, share)| share.commitments[place])
        .collect();
    for (message, share) in messages.iter().zip(&shares) {
        if let Some(place) = share
            .commitments
            .iter()
            .zip(&commitments)
            .position(|(used, own)| used != own)
        {
            bail!(
                KeyMismatch,
                "{message} was made for another public share of {0} than {0}'s own",
                names[place]
            );
        }
    }
    options.check_memory(
        "the server key",
        shares.len() as u64 * first.setup().key_share_bytes(),
    )?;
    let members = shares.iter().map(|share| share.member.clone()).collect();
    let mut identity = first.session.joint_identity(&names, &commitments)?;
    let own_keys: Option<_> = shares.iter().map(|share| share.own_key).collect();
    identity.members.keys = own_keys.unwrap_or_default();
    Ok(ServerKey::new(&identity, JointKey { members }))
}

fn key_share(message: &Message) -> Option<&KeyShare> {
    if let Body::KeyShare(share) = &*message.body {
        Some(share)
    } else {
        None
    }
}
