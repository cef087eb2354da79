use std::ops::ControlFlow;
use std::path::Path;

use whorl_tfhe::Lwe;

use super::engine::find_copies;
use super::*;
use crate::ErrorKind;
use crate::file::testing::forge;
use crate::{Circuit, Program};
use whorl_params::Literal;

const ADDER: &[u8] = include_bytes!("../../../../examples/add8.blif");
const BYTE: Type = Type::unsigned(8);

fn options() -> Options {
    Options::new().insecure(true).threads(2)
}

struct Setup {
    secret: SecretKey,
    server: ServerKey,
    adder: Program,
}

impl Setup {
    fn new(params: &Params) -> Self {
        let (secret, server) = keygen(params, &options()).unwrap();
        Self {
            secret,
            server,
            adder: Circuit::from_bytes(ADDER)
                .unwrap()
                .compile(params, &options())
                .unwrap(),
        }
    }

    fn preset(name: &str) -> Self {
        Self::new(&Params::preset(name).unwrap())
    }

    fn add(&self, a: &Ciphertext, b: &Ciphertext) -> Result<u16> {
        let sum = self
            .server
            .run(&self.adder, &[a.into(), b.into()], &options())?;
        u16::try_from(&self.secret.decrypt_all(&sum)?[0])
    }

    fn byte(&self, value: u8) -> Ciphertext {
        self.secret.encrypt(value, BYTE).unwrap()
    }

    fn wires(&self, value: &Ciphertext) -> Vec<Lwe> {
        self.server.engine(&options()).unwrap().wires(value.bits())
    }
}

#[test]
fn many_threads_share_one_key_and_two_presets_share_each_thread() {
    let setups = ["toy", "toy-lut5"].map(Setup::preset);
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let setups = &setups;
            scope.spawn(move || {
                for (round, setup) in setups.iter().cycle().take(6).enumerate() {
                    let (a, b) = (61 * thread + 7, 255 - 43 * round as u8);
                    assert_eq!(
                        setup.add(&setup.byte(a), &setup.byte(b)),
                        Ok(u16::from(a) + u16::from(b))
                    );
                }
            });
        }
    });
}

#[test]
fn both_keys_encrypt_in_both_orders_of_bootstrap() {
    for order in [
        whorl_params::Order::SwitchThenRotate,
        whorl_params::Order::RotateThenSwitch,
    ] {
        let toy = Params::preset("toy-lut5")
            .unwrap()
            .inner()
            .literal()
            .clone();
        let setup = Setup::new(
            &Params::from_literal(Literal {
                order,
                table_bits: 2,
                ..toy
            })
            .unwrap(),
        );
        let public = setup.secret.public_key().unwrap();
        let [a, b] = [setup.byte(201), public.encrypt(77, BYTE).unwrap()]
            .map(|value| Ciphertext::from_bytes(&value.to_bytes()).unwrap());
        assert_eq!(setup.add(&a, &b), Ok(278));
        // Wider than one ring sample.
        let (wide, ty) = (Value::from(i128::MIN + 12345), Type::signed(1300));
        let encrypted =
            Ciphertext::from_bytes(&public.encrypt(&wide, ty).unwrap().to_bytes()).unwrap();
        assert_eq!(setup.secret.decrypt(&encrypted), Ok(wide));
    }
}

#[test]
fn copies_of_an_input_get_noise_of_their_own() {
    let setup = Setup::preset("toy");
    let value = setup.byte(0b01);
    let [one, zero, ..] = &setup.wires(&value)[..] else {
        unreachable!()
    };
    let constant = Lwe::trivial(one.mask.len(), crate::program::unit(value.params()));
    let mut complement = constant.clone();
    complement.add_scaled(one, -1);
    let mut wires = [one, zero, &constant, one, &complement, &constant, one].map(Lwe::clone);
    assert_eq!(find_copies(&wires), [3, 4, 6]);

    setup
        .server
        .engine(&options())
        .unwrap()
        .separate_copies(&mut wires, &options())
        .unwrap();
    assert!(find_copies(&wires).is_empty());
    let bits = setup
        .secret
        .decrypt_bits(&Bits::Wires(wires.to_vec()))
        .unwrap();
    assert_eq!(bits, [true, false, true, true, false, true, true]);
    assert_eq!(setup.add(&value, &value), Ok(2));
}

#[test]
fn a_run_separates_copies_even_if_it_only_passes_them_on() {
    let setup = Setup::preset("toy");
    let wires = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(a)\nOUTPUT(b)\n").unwrap();
    let program = wires.compile(setup.server.params(), &options()).unwrap();
    let bit = setup.secret.encrypt(1, Type::unsigned(1)).unwrap();
    let outputs = setup
        .server
        .run(&program, &[(&bit).into(), bit.into()], &options())
        .unwrap();
    let wires: Vec<Lwe> = outputs
        .values()
        .iter()
        .flat_map(|value| setup.wires(value))
        .collect();
    assert_eq!((wires.len(), find_copies(&wires)), (2, vec![]));
}

#[test]
fn a_phase_far_from_both_bits_is_refused() {
    let setup = Setup::preset("toy");
    let unit = crate::program::unit(setup.secret.params());
    for shift in [unit / 2, 2 * unit, 3 * unit] {
        let mut wires = setup.wires(&setup.byte(0));
        wires[5].body = wires[5].body.wrapping_add(shift);
        let altered = Ciphertext::new(setup.secret.owner(), BYTE, Bits::Wires(wires));
        assert_eq!(
            setup.secret.decrypt(&altered).unwrap_err().kind(),
            ErrorKind::Noise
        );
    }
    // A foreign ciphertext under a copied identity.
    let foreign = Setup::preset("toy")
        .secret
        .encrypt(0, Type::unsigned(128))
        .unwrap();
    let disguised = Ciphertext::new(setup.secret.owner(), foreign.ty(), foreign.bits().clone());
    assert_eq!(
        setup.secret.decrypt(&disguised).unwrap_err().kind(),
        ErrorKind::Noise
    );
}

#[test]
fn foreign_keys_and_programs_are_refused() {
    let (ours, theirs) = (Setup::preset("toy"), Setup::preset("toy"));
    for error in [
        ours.add(&ours.byte(1), &theirs.byte(2)).unwrap_err(),
        ours.secret.decrypt(&theirs.byte(2)).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::KeyMismatch);
        assert!([&ours, &theirs].iter().all(|setup| {
            error
                .to_string()
                .contains(&setup.secret.key_id().to_string())
        }));
    }
    assert!(Ciphertexts::named([("a", &ours.byte(1)), ("b", &theirs.byte(2))]).is_err());
    let mismatched = Setup {
        adder: Setup::preset("toy-lut5").adder,
        ..ours
    };
    assert_eq!(
        mismatched
            .add(&mismatched.byte(1), &mismatched.byte(2))
            .unwrap_err()
            .kind(),
        ErrorKind::Params
    );
}

#[test]
fn keys_and_encryptions_never_repeat_and_debug_shows_no_contents() {
    let [ours, theirs] = ["toy"; 2].map(Setup::preset);
    assert_ne!(
        ours.secret.inner().ring_key(),
        theirs.secret.inner().ring_key()
    );
    let public = ours.secret.public_key().unwrap();
    let values = [
        ours.byte(1),
        ours.byte(1),
        public.encrypt(1, BYTE).unwrap(),
        public.encrypt(1, BYTE).unwrap(),
    ];
    assert!(
        find_copies(
            &values
                .iter()
                .flat_map(|value| ours.wires(value))
                .collect::<Vec<_>>()
        )
        .is_empty()
    );
    assert_eq!(
        format!("{:?}", ours.secret),
        format!("SecretKey({}, toy)", ours.secret.key_id())
    );
}

#[test]
fn a_run_reports_its_progress_and_can_be_cancelled() {
    let setup = Setup::preset("toy");
    let inputs = [setup.byte(1).into(), setup.byte(2).into()];
    let (sender, reports) = std::sync::mpsc::channel();
    let watched = options().on_progress(move |progress| {
        sender.send(progress).unwrap();
        ControlFlow::Continue(())
    });
    setup.server.run(&setup.adder, &inputs, &watched).unwrap();
    let (last, bootstraps) = (
        reports.try_iter().last().unwrap(),
        setup.adder.stats().bootstraps as u64,
    );
    assert_eq!((last.done, last.total), (bootstraps, bootstraps));

    let impatient = options().on_progress(|_| ControlFlow::Break(()));
    assert_eq!(
        setup
            .server
            .run(&setup.adder, &inputs, &impatient)
            .unwrap_err()
            .kind(),
        ErrorKind::Cancelled
    );
}

#[test]
fn a_clock_needs_no_ciphertext() {
    let setup = Setup::preset("toy");
    let delay =
        Circuit::from_bytes(b".model d\n.inputs clk d\n.outputs q\n.latch d q re clk 0\n.end\n")
            .unwrap();
    let program = delay
        .with_cycles(2)
        .compile(setup.server.params(), &options())
        .unwrap();
    let one = setup.secret.encrypt(1, Type::unsigned(1)).unwrap();
    for inputs in [Ciphertexts::named([("d", &one)]).unwrap(), one.into()] {
        let outputs = setup.server.run(&program, &[inputs], &options()).unwrap();
        assert_eq!(setup.secret.decrypt_all(&outputs).unwrap(), [1.into()]);
    }
}

/// Whatever loads is also used, with partners that match it where the format lets them be made.
#[test]
fn forged_files_are_refused_or_harmless() {
    let Setup {
        secret,
        server,
        adder,
    } = Setup::preset("toy");
    let (options, values) = (
        options().threads(1).memory_limit(64 << 20),
        [200.into(), 99.into()],
    );
    let public = secret.public_key().unwrap();
    let inputs = secret.encrypt_inputs(adder.inputs(), &values).unwrap();
    let nand = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = NAND(a, b)\n").unwrap();
    let run = |circuit: &Circuit, server: &ServerKey| {
        let program = circuit.compile(server.params(), &options)?;
        let zero = |port: &Port| {
            let bodies = vec![0; port.ty().width() as usize];
            Ciphertext::new(
                server.owner(),
                port.ty(),
                Bits::Seeded(whorl_tfhe::SeededLwes {
                    seed: [1; 32],
                    bodies,
                }),
            )
            .into()
        };
        program.simulate(&vec![0.into(); program.inputs().len()])?;
        server.run(
            &program,
            &program.inputs().iter().map(zero).collect::<Vec<_>>(),
            &options,
        )
    };
    let try_all = |file: Vec<u8>, load_and_use: &dyn Fn(&[u8]) -> Result<()>| {
        load_and_use(&file).unwrap();
        let mut refused = 0;
        forge(&file, |forged| {
            refused += usize::from(load_and_use(forged).is_err())
        });
        assert!(refused >= 20, "{refused}");
    };

    try_all(secret.to_bytes(), &|file| {
        let key = SecretKey::from_bytes(file)?;
        key.decrypt(&key.encrypt(1, BYTE)?)?;
        key.decrypt(&key.public_key()?.encrypt(1, BYTE)?)?;
        run(&nand, &key.server_key(&options)?).map(drop)
    });
    try_all(public.to_bytes(), &|file| {
        secret
            .decrypt(&PublicKey::from_bytes(file)?.encrypt(1, BYTE)?)
            .map(drop)
    });
    try_all(server.to_bytes(), &|file| {
        run(&nand, &ServerKey::from_bytes(file)?).map(drop)
    });
    let saved = Circuit::from_bytes(ADDER)
        .unwrap()
        .precompiled(server.params(), &options)
        .unwrap();
    try_all(saved.to_bytes(), &|file| {
        run(&Circuit::from_bytes(file)?, &server).map(drop)
    });

    let outputs = server
        .run(&adder, std::slice::from_ref(&inputs), &options)
        .unwrap();
    for ciphertexts in [
        inputs,
        public.encrypt_inputs(adder.inputs(), &values).unwrap(),
        outputs,
    ] {
        try_all(ciphertexts.to_bytes(), &|file| {
            let loaded = Ciphertexts::from_bytes(file)?;
            drop(server.run(&adder, std::slice::from_ref(&loaded), &options));
            Port::pack(loaded.ports(), &secret.decrypt_all(&loaded)?).map(drop)
        });
    }
}

/// The samples are never made again: a release that cannot use them has broken its users' files.
#[test]
fn files_of_the_first_format_still_work() {
    let path = |name| {
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("samples/v1/tfhe")
            .join(name)
    };
    let (secret, server) = (
        SecretKey::load(path("secret.key")).unwrap(),
        ServerKey::load(path("server.key")).unwrap(),
    );
    let adder = Circuit::load(path("add8.circuit"))
        .unwrap()
        .compile(server.params(), &options())
        .unwrap();
    let [seeded, packed, sum] =
        ["a.ct", "b.ct", "sum.ct"].map(|name| Ciphertext::load(path(name)).unwrap());
    assert_eq!(secret.decrypt(&sum), Ok(299.into()));

    let setup = Setup {
        secret,
        server,
        adder,
    };
    assert_eq!(setup.add(&seeded, &packed), Ok(299));
    let fresh = PublicKey::load(path("public.key"))
        .unwrap()
        .encrypt(5, BYTE)
        .unwrap();
    assert_eq!(setup.add(&fresh, &setup.byte(6)), Ok(11));
}
