//! The protocol through its public calls, with every message and key passed through its file form.

use super::*;
use crate::file::testing::{forge, split};
use crate::{
    Ciphertexts, Circuit, ErrorKind, Options, Params, PublicKey, Result, ServerKey, Type, Value,
};

const NAMES: [&str; 3] = ["alice", "bob", "carol"];

fn options() -> Options {
    Options::new().insecure(true).threads(1)
}

fn toy() -> Params {
    Params::preset("toy-multikey").unwrap()
}

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

/// Every party takes a step, between a load and a save.
fn round(parties: &mut [Party], step: impl Fn(&mut Party) -> Result<Message>) -> Vec<Message> {
    let sent = |party: &mut Party| {
        let message = step(party).unwrap();
        *party = Party::from_bytes(&party.to_bytes()).unwrap();
        Message::from_bytes(&message.to_bytes()).unwrap()
    };
    parties.iter_mut().map(sent).collect()
}

fn with(messages: &[Message], place: usize, other: &Message) -> Vec<Message> {
    [
        &messages[..place],
        std::slice::from_ref(other),
        &messages[place + 1..],
    ]
    .concat()
}

/// The parties after some rounds of key generation, and those rounds' messages.
struct Run {
    parties: Vec<Party>,
    rounds: Vec<Vec<Message>>,
}

impl Run {
    fn new(setup: &Setup, count: usize) -> Self {
        let party = |name: &String| Party::new(setup, name, &options()).unwrap();
        let mut run = Self {
            parties: setup.founders().iter().map(party).collect(),
            rounds: Vec::new(),
        };
        for number in 0..count {
            let last = run.rounds.last().map_or(&[][..], Vec::as_slice);
            let next = round(&mut run.parties, |party| match number {
                0 => party.hello(),
                1 => party.commit(last),
                2 => party.reveal(last),
                _ => party.contribute(last, &options()),
            });
            run.rounds.push(next);
        }
        run
    }

    fn fixed(count: usize) -> Self {
        Self::new(&Setup::fixed(&toy(), &NAMES).unwrap(), count)
    }

    /// An encrypted sum among all the parties.
    fn result(&self, a: u8, b: u8) -> Ciphertexts {
        let server = aggregate(&self.rounds[3], &options()).unwrap();
        add(&server, &self.parties[0].public_key(None).unwrap(), a, b)
    }
}

fn add(server: &ServerKey, public: &PublicKey, a: u8, b: u8) -> Ciphertexts {
    let server = ServerKey::from_bytes(&server.to_bytes()).unwrap();
    let circuit = Circuit::load(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../examples/add8.blif"
    ))
    .unwrap();
    let program = circuit.compile(server.params(), &options()).unwrap();
    let inputs = public
        .encrypt_inputs(program.inputs(), &[a.into(), b.into()])
        .unwrap();
    Ciphertexts::from_bytes(
        &server
            .run(&program, &[inputs], &options())
            .unwrap()
            .to_bytes(),
    )
    .unwrap()
}

fn decrypt(parties: &mut [Party], result: &Ciphertexts, members: Option<&[&str]>) -> Vec<Value> {
    let openings = round(parties, |party| party.open(result, members, &options()));
    combine(
        result,
        &round(parties, |party| {
            party.share(result, &openings, None, &options())
        }),
        None,
    )
    .unwrap()
}

#[test]
fn three_parties_add_and_decrypt_and_sizes_are_as_stated() {
    let mut run = Run::fixed(4);
    let result = run.result(200, 99);
    assert_eq!(decrypt(&mut run.parties, &result, None), [299.into()]);

    let sizes = run.parties[0].setup().sizes();
    let server = aggregate(&run.rounds[3], &options()).unwrap();
    let opening = run.parties[2].open(&result, None, &options()).unwrap();
    for (stated, file) in [
        (sizes.key_share, run.rounds[3][0].to_bytes()),
        (sizes.server_key, server.to_bytes()),
        (9 * sizes.opening_per_bit, opening.to_bytes()),
    ] {
        assert!(
            (0..2000).contains(&(file.len() as u64 - stated)),
            "{stated}: {}",
            file.len()
        );
    }
}

#[test]
fn a_subset_works_alone_and_with_a_latecomer() {
    let Run {
        mut parties,
        rounds,
    } = Run::new(&Setup::dynamic(&toy(), &NAMES).unwrap(), 4);
    let secret = parties[2].secret.to_bytes();
    let (pair, shares) = (Some(&["bob", "alice"][..]), &rounds[2][..2]);
    let key_shares = round(&mut parties[..2], |party| {
        party.contribute(shares, &options())
    });
    let server = aggregate(&key_shares, &options()).unwrap();
    let result = add(&server, &parties[2].public_key(pair).unwrap(), 17, 25);
    assert_eq!(decrypt(&mut parties[..2], &result, pair), [42.into()]);
    refused(
        parties[2].contribute(shares, &options()),
        "no public share was given for carol",
    );
    refused(
        parties[2].open(&result, pair, &options()),
        "carol is not among the members",
    );
    assert_eq!(decrypt(&mut parties[..2], &result, None), [42.into()]);
    refused(
        parties[0].open(&result, Some(&NAMES), &options()),
        "the joint key of alice, bob, carol",
    );
    refused(
        parties[0].open(&result, Some(&["alice"]), &options()),
        "cannot be opened without bob",
    );
    refused(
        aggregate(&with(&key_shares, 1, &rounds[3][1]), &options()),
        "is for alice, bob, carol",
    );
    let whole = aggregate(&rounds[3], &options()).unwrap();
    assert!(
        (1.45..1.55).contains(&(whole.to_bytes().len() as f64 / server.to_bytes().len() as f64))
    );

    let (dave, share) = Party::join_late("dave", &rounds[2][0], &options()).unwrap();
    let (pair, shares) = (Some(&["carol", "dave"][..]), [rounds[2][2].clone(), share]);
    parties.push(dave);
    refused(
        parties[2].public_key(pair),
        "carol has made no key share with a party named dave",
    );
    let key_shares = round(&mut parties[2..], |party| {
        party.contribute(&shares, &options())
    });
    let server = aggregate(&key_shares, &options()).unwrap();
    let result = add(&server, &parties[3].public_key(None).unwrap(), 255, 255);
    assert_eq!(decrypt(&mut parties[2..], &result, pair), [510.into()]);
    assert!(parties[2].secret.to_bytes() == secret);

    let (_, other_dave) = Party::join_late("dave", &rounds[2][0], &options()).unwrap();
    refused(
        parties[2].contribute(&with(&shares, 1, &other_dave), &options()),
        "not the one that carol knows",
    );
}

#[test]
fn a_group_plays_any_number_of_parties_in_either_order() {
    let switched_last = Params::from_json(
        &toy()
            .to_json()
            .replace("switch_then_rotate", "rotate_then_switch"),
    )
    .unwrap();
    for (params, parties) in [(toy(), 1), (toy(), 4), (switched_last, 3)] {
        let group = Group::generate(&params, parties, &options()).unwrap();
        let result = add(group.server_key(), group.public_key(), 128, 129);
        assert_eq!(
            group.decrypt_all(&result, &options()).unwrap(),
            [257.into()]
        );
        refused(
            Group::generate(&params, parties, &options())
                .unwrap()
                .decrypt_all(&result, &options()),
            "key mismatch",
        );
    }
}

#[test]
fn bad_setups_are_refused_before_any_work() {
    refused(
        Setup::fixed(&toy(), &["a", "b", "c", "d", "eve"]),
        "no room for eve",
    );
    refused(
        Setup::fixed(&toy(), &["bob", "alice", "bob"]),
        "bob is named twice",
    );
    refused(Setup::fixed(&toy(), &["a,b"]), "cannot name a party");
    refused(Setup::fixed(&toy(), &[]), "not 0");
    refused(Setup::fixed(&Params::default(), &NAMES), "for one key");
    refused(
        Group::generate(&toy(), usize::MAX, &options()),
        "no room for party 5",
    );
    let setup = Setup::fixed(&toy(), &NAMES).unwrap();
    refused(
        Party::new(&setup, "dave", &options()),
        "dave is not one of the parties",
    );
    assert_eq!(
        Party::new(&setup, "bob", &Options::new())
            .unwrap_err()
            .kind(),
        ErrorKind::Insecure
    );
    let tight = options().memory_limit(setup.sizes().key_share - 1);
    assert_eq!(
        Party::new(&setup, "bob", &tight).unwrap_err().kind(),
        ErrorKind::Limit
    );
    assert_eq!(
        Group::generate(&toy(), 3, &tight).unwrap_err().kind(),
        ErrorKind::Limit
    );

    let mut run = Run::new(
        &Setup::dynamic(&toy(), &["a", "b", "c", "d", "eve"]).unwrap(),
        3,
    );
    refused(
        run.parties[0].contribute(&run.rounds[2], &options()),
        "no room for eve",
    );
    refused(
        Party::join_late("eve", &run.rounds[2][0], &options()),
        "named eve already",
    );
    let run = Run::fixed(4);
    refused(
        Party::join_late("dave", &run.rounds[2][0], &options()),
        "dave cannot join",
    );
    refused(
        run.parties[0].public_key(Some(&["alice", "bob"])),
        "carol cannot be left out",
    );
    for (parties, name) in [
        (1, "multikey2"),
        (2, "multikey2"),
        (3, "multikey4"),
        (16, "multikey16"),
    ] {
        assert_eq!(preset_for(parties).unwrap().name(), name);
    }
    refused(preset_for(17), "--parties 17");
}

#[test]
fn every_round_names_the_party_whose_message_is_wrong() {
    let (mut run, other) = (Run::fixed(4), Run::fixed(4));
    let strangers = Run::new(&Setup::fixed(&toy(), &["bob", "eve"]).unwrap(), 4);
    let result = run.result(1, 2);
    let openings = round(&mut run.parties, |party| {
        party.open(&result, None, &options())
    });
    let shares = round(&mut run.parties, |party| {
        party.share(&result, &openings, None, &options())
    });
    run.rounds.extend([openings, shares]);
    let Run { parties, rounds } = &mut run;
    for (number, good) in rounds.iter().enumerate() {
        let mut step = |messages: &[Message]| match number {
            0 => parties[0].commit(messages).map(drop),
            1 => parties[0].reveal(messages).map(drop),
            2 => parties[0].contribute(messages, &options()).map(drop),
            3 => aggregate(messages, &options()).map(drop),
            4 => parties[0]
                .share(&result, messages, None, &options())
                .map(drop),
            _ => combine(&result, messages, None).map(drop),
        };
        let (name, early) = (good[0].round(), &rounds[(number + 5) % 6][1]);
        refused(step(&good[..2]), &format!("no {name} was given for carol"));
        refused(step(&[]), "was given");
        refused(
            step(&[&good[..], &good[1..2]].concat()),
            &format!("bob's {name} (the data) is repeated"),
        );
        refused(
            step(&with(good, 1, early)),
            &format!("bob's {} (the data) is out of round", early.round()),
        );
        if number < 4 {
            refused(
                step(&with(good, 1, &other.rounds[number][1])),
                &format!("bob's {name}"),
            );
            refused(
                step(&with(good, 1, &strangers.rounds[number][0])),
                "other parties (bob, eve",
            );
        }
        step(good).unwrap();
    }
}

#[test]
fn steps_come_in_order_and_a_repeated_one_reveals_nothing_new() {
    let (mut run, options) = (Run::fixed(1), options());
    refused(
        run.parties[0].reveal(&[]),
        "alice is out of round: it must commit first",
    );
    let commitments = round(&mut run.parties, |party| party.commit(&run.rounds[0]));
    refused(
        run.parties[0].contribute(&[], &options),
        "must reveal first",
    );
    refused(run.parties[0].public_key(None), "must contribute first");
    let share = run.parties[0].reveal(&commitments).unwrap();
    assert_eq!(
        run.parties[0].commit(&run.rounds[0]).unwrap().to_bytes(),
        commitments[0].to_bytes()
    );
    assert_eq!(
        run.parties[0].reveal(&commitments).unwrap().to_bytes(),
        share.to_bytes()
    );
}

#[test]
fn a_share_that_is_not_the_committed_one_is_refused() {
    let mut run = Run::fixed(1);
    let mut twin = Party::from_bytes(&run.parties[1].to_bytes()).unwrap();
    let commitments = round(&mut run.parties, |party| party.commit(&run.rounds[0]));
    let shares = round(&mut run.parties, |party| party.reveal(&commitments));
    let changed = with(&commitments, 1, &twin.commit(&run.rounds[0]).unwrap());
    let broken = with(&shares, 1, &twin.reveal(&changed).unwrap());
    refused(
        run.parties[0].contribute(&broken, &options()),
        "breaks bob's commitment",
    );
    refused(
        run.parties[0].reveal(&changed),
        "bob's commitment has changed",
    );
    refused(
        run.parties[1].reveal(&changed),
        "not made with this party key",
    );

    let key_shares = round(&mut run.parties, |party| {
        party.contribute(&shares, &options())
    });
    let mixed = with(
        &key_shares,
        1,
        &twin.contribute(&broken, &options()).unwrap(),
    );
    refused(aggregate(&mixed, &options()), "another public share of bob");
}

#[test]
fn shares_are_fresh_bound_to_their_result_and_can_be_addressed() {
    let (mut run, options) = (Run::fixed(4), options());
    let (result, other) = (run.result(3, 4), run.result(3, 4));
    assert_ne!(fingerprint(&result).unwrap(), fingerprint(&other).unwrap());
    let openings = round(&mut run.parties, |party| {
        party.open(&result, None, &options)
    });
    let shares = round(&mut run.parties, |party| {
        party.share(&result, &openings, None, &options)
    });
    let bob = &run.parties[1];
    let again = bob.share(&result, &openings, None, &options).unwrap();
    assert_ne!(again.to_bytes(), shares[1].to_bytes());
    assert_eq!(
        combine(&result, &with(&shares, 1, &again), None).unwrap(),
        [7.into()]
    );
    refused(
        combine(&other, &shares, None),
        "alice's decryption share (the data) is for another result",
    );
    refused(
        bob.share(&other, &openings, None, &options),
        "is for another result",
    );

    let reopened = with(
        &openings,
        2,
        &run.parties[2].open(&result, None, &options).unwrap(),
    );
    let stale = bob.share(&result, &reopened, None, &options).unwrap();
    refused(
        combine(&result, &with(&shares, 1, &stale), None),
        "different openings of carol",
    );
    let mut imitation = openings[2].clone();
    imitation.sender = "bob".into();
    refused(
        bob.share(&result, &with(&openings, 1, &imitation), None, &options),
        "not made with this party key",
    );
    let input = bob
        .public_key(None)
        .unwrap()
        .encrypt(5, Type::unsigned(8))
        .unwrap();
    refused(bob.open(&input.into(), None, &options), "somebody's input");
    assert_eq!(
        bob.open(&result, None, &options.clone().memory_limit(1 << 20))
            .unwrap_err()
            .kind(),
        ErrorKind::Limit
    );

    let [analyst, stranger] = [(); 2].map(|()| {
        crate::keygen(&Params::preset("toy").unwrap(), &options)
            .unwrap()
            .0
    });
    let address = analyst.public_key().unwrap();
    refused(
        bob.share(&result, &openings, Some(&address), &Options::new()),
        "not secure",
    );
    refused(
        bob.share(
            &result,
            &openings,
            Some(&bob.public_key(None).unwrap()),
            &options,
        ),
        "not a joint key",
    );
    let sealed = round(&mut run.parties, |party| {
        party.share(&result, &openings, Some(&address), &options)
    });
    assert_eq!(
        combine(&result, &sealed, Some(&analyst)).unwrap(),
        [7.into()]
    );
    refused(combine(&result, &sealed, None), "addressed to a recipient");
    refused(combine(&result, &sealed, Some(&stranger)), "key mismatch");
}

#[test]
fn forged_files_are_refused_or_harmless() {
    let small = Params::from_json(
        &toy()
            .to_json()
            .replace("\"lwe_dimension\": 12", "\"lwe_dimension\": 3"),
    )
    .unwrap();
    let (mut run, options) = (
        Run::new(&Setup::dynamic(&small, &NAMES[..2]).unwrap(), 4),
        options(),
    );
    let wire = whorl_tfhe::Lwe::trivial(256, 0);
    let owner = run.parties[0].public_key(None).unwrap().identity().clone();
    let result = crate::Ciphertext::new(
        &owner,
        Type::unsigned(1),
        crate::ciphertext::Bits::Wires(vec![wire]),
    )
    .into();
    let openings = round(&mut run.parties, |party| {
        party.open(&result, None, &options)
    });
    let shares = round(&mut run.parties, |party| {
        party.share(&result, &openings, None, &options)
    });
    let server = aggregate(&run.rounds[3], &options).unwrap();
    run.rounds.extend([openings, shares]);
    let Run { parties, rounds } = &run;

    // A forged header must be refused or change nothing. A forged body may be another party's lie, which the protocol
    // cannot tell from the truth, unless a commitment or a tag vouches for it.
    let answer = |number: usize, messages: &[Message]| -> Result<String> {
        let mut party = parties[1].clone();
        Ok(match number {
            0 => format!("{:?}", party.commit(messages)?.to_bytes()),
            1 => format!("{:?}", party.reveal(messages)?.to_bytes()),
            2 => format!(
                "{:?}",
                party
                    .contribute(messages, &options)
                    .and(party.public_key(None))?
                    .to_bytes()
            ),
            3 => {
                let server = aggregate(messages, &options)?;
                server.prepare(&options)?;
                server.key_id().to_string()
            }
            4 => {
                let share = parties[0].share(&result, messages, None, &options)?;
                format!(
                    "{:?}",
                    combine(&result, &with(&rounds[5], 0, &share), None)?
                )
            }
            _ => format!("{:?}", combine(&result, messages, None)?),
        })
    };
    for (number, good) in rounds.iter().enumerate() {
        let honest_answer = answer(number, good).unwrap();
        let (_, honest_body) = split(&good[0].to_bytes());
        let mut refusals = 0;
        forge(&good[0].to_bytes(), |file| {
            match Message::from_bytes(file)
                .and_then(|forged| answer(number, &with(good, 0, &forged)))
            {
                Err(_) => refusals += 1,
                Ok(_) if number == 5 && split(file).1 != honest_body => {}
                Ok(found) => assert_eq!(found, honest_answer, "round {number}"),
            }
        });
        assert!(refusals > 100, "round {number}: {refusals}");
    }

    // A party key that still loads must still belong to its group, or refuse.
    forge(&parties[0].to_bytes(), |file| {
        let Ok(mut party) = Party::from_bytes(file) else {
            return;
        };
        if let Ok(commitment) = party.commit(&rounds[0]) {
            assert_eq!(commitment.sender(), "alice");
        }
        if party.open(&result, None, &options).is_ok() {
            assert_eq!(party.public_key(None).unwrap().key_id(), owner.id);
        }
        if let Ok(share) = party.contribute(&rounds[2], &options) {
            let server = aggregate(&with(&rounds[3], 0, &share), &options);
            assert!(server.is_err() || server.is_ok_and(|server| server.key_id() == owner.id));
        }
    });
    forge(&server.to_bytes(), |file| {
        if let Ok(forged) = ServerKey::from_bytes(file) {
            forged.prepare(&options).unwrap();
            assert_eq!(forged.key_id(), owner.id);
        }
    });
}

/// The variance of a member's own bits: as it encrypts them, and as wires under the joint key, each over the model's.
fn own_input_noise(params: &Params, bits: u32) -> (f64, f64) {
    let names = &["a", "b", "c", "d"][..params.parties()];
    let run = Run::new(&Setup::fixed(params, names).unwrap(), 4);
    let server = aggregate(&run.rounds[3], &options()).unwrap();
    let set = params.inner();
    let party = &run.parties[1];
    let own: Ciphertexts = party
        .encryption_key()
        .encrypt(0, Type::unsigned(bits))
        .unwrap()
        .into();
    let square = |phase: u32| (f64::from(phase as i32) / 2f64.powi(32)).powi(2);

    let crate::ciphertext::Bits::Seeded(seeded) = own.values()[0].bits() else {
        panic!("a party's own ciphertexts are seeded");
    };
    let key = party.secret.key().lwe_key();
    let fresh: f64 = (0..bits as usize)
        .map(|bit| square(seeded.get(key.len(), bit).phase(key)))
        .sum();

    let admitted = server.admit(&own).unwrap();
    let options = options();
    let engine = server.engine(&options).unwrap();
    let mut rotated = 0.0;
    for wire in crate::key::input_wires(engine.key, params, admitted.values()[0].bits(), 1) {
        let terms = run
            .parties
            .iter()
            .map(|party| party.secret.key().phase(&wire).wrapping_sub(wire.body));
        rotated += square(terms.fold(wire.body, u32::wrapping_add));
    }
    let count = f64::from(bits);
    // The mask is zero at the other members' steps, which so add no noise. The account charges for them all.
    let own_steps = 1.0 / params.parties() as f64;
    (
        fresh / count / (2.0 * set.lwe_log2_sigma).exp2(),
        rotated / count / (own_steps * set.noise().rotation),
    )
}

#[test]
fn a_members_own_input_has_the_modelled_noise() {
    let (fresh, rotated) = own_input_noise(&Params::preset("multikey2").unwrap(), 300);
    println!("variance over the model's: {fresh:.3} fresh, {rotated:.3} after the rotation");
    // 300 samples measure a variance to 8%, and these bounds are six times that.
    assert!(
        (0.55..1.55).contains(&fresh) && (0.55..1.55).contains(&rotated),
        "{fresh} {rotated}"
    );
}
