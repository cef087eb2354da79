use std::ops::ControlFlow;

use whorl_math::random::{MaskRng, Source};

use super::preset::SET;
use super::*;
use crate::file::testing::forge;
use crate::{Circuit, Options, Params, Result, Value};

fn key() -> SearchKey {
    SearchKey::generate().unwrap()
}

fn refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, reason: &str) {
    let error = result.unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().contains(reason),
        "{error:?}"
    );
}

fn run(diagram: &Diagram, values: &[Value]) -> Vec<Value> {
    let (key, options) = (key(), Options::new());
    let answer = diagram
        .run(
            &key.encrypt_inputs(diagram.inputs(), values, &options)
                .unwrap(),
            &options,
        )
        .unwrap();
    let outputs = key.decrypt(&answer).unwrap();
    assert_eq!(
        (&outputs, answer.cmux()),
        (&diagram.simulate(values).unwrap(), diagram.cmux())
    );
    outputs
}

#[test]
fn encrypted_matches_equal_the_regex_crates() {
    let patterns = [
        "",
        "^$",
        "^a",
        "b$",
        "(?m)^b$",
        "[0-9]{2}",
        "[^a-z]",
        "(?i)straße",
        "(?i)É",
        "^.$",
        "^.{3}$",
        "中|😀",
        r"\w+",
        r"\bé",
        r"a\s*b",
        r"\p{Greek}",
        "x",
    ];
    let matcher = Matcher::from_patterns(&patterns, &Limits::new()).unwrap();
    let (key, reference) = (key(), regex::RegexSet::new(patterns).unwrap());
    let mut rng = MaskRng::new(&[1; 32], 0);
    let letters: Vec<char> = "ab42 \nÉσ中".chars().collect();
    let random = (0..5).map(|_| {
        (0..4)
            .map(|_| letters[rng.below(letters.len() as u64) as usize])
            .collect()
    });
    let texts = ["", "a\nb", "STRAẞE", "aé", "😀", "- 42"]
        .map(String::from)
        .into_iter()
        .chain(random);
    for (round, text) in texts.enumerate() {
        let expected: Vec<bool> = (0..patterns.len())
            .map(|index| reference.matches(&text).matched(index))
            .collect();
        let options = Options::new().threads(1 + round % 3);
        let plain = Text::new(&text);
        for form in [
            plain,
            plain.padded_to(text.len() + 2).ascii(text.is_ascii()),
        ] {
            let answer = matcher
                .run(&key.encrypt_text(&form, &options).unwrap(), &options)
                .unwrap();
            assert_eq!(
                key.decrypt_bits(&answer).unwrap(),
                expected,
                "{text:?} as {form:?}"
            );
            assert!(
                answer.public_bits() >= 1,
                "the empty pattern matches every text"
            );
        }
    }
}

#[test]
fn eval_agrees_with_the_plan_on_a_text_of_many_runs() {
    let (matcher, options) = (
        Matcher::new("^To: [a-z]+@[a-z.]+ .*!$").unwrap(),
        Options::new(),
    );
    for (text, expected) in [
        ("To: ann@example.org in haste!", true),
        ("To: ann@example.org in haste?", false),
    ] {
        let evaluation = matcher.eval(&text.into(), &options).unwrap();
        assert_eq!(evaluation.matched, [expected]);
        assert_eq!(matcher.simulate(&text.into()).unwrap(), [expected]);
        assert_eq!(evaluation.cmux, matcher.cmux(&text.into()).unwrap());
    }
}

#[test]
fn a_users_automaton_runs_on_text_and_on_letters() {
    let odd_quotes = [0, 1].map(|state| {
        (0..256)
            .map(|byte| state ^ usize::from(byte == 34))
            .collect()
    });
    let matcher = Matcher::from_automaton(&odd_quotes, &[1], &Limits::new()).unwrap();
    for (text, expected) in [(r#"a"b"#, true), (r#""ab""#, false)] {
        assert_eq!(
            matcher
                .eval(&Text::new(text).padded_to(6), &Options::new())
                .unwrap()
                .matched,
            [expected]
        );
    }
    let modulo_seven: Vec<Vec<usize>> = (0..7)
        .map(|rest| (0..4).map(|digit| (4 * rest + digit) % 7).collect())
        .collect();
    let diagram = Diagram::from_automaton(&modulo_seven, &[0], 3, &Limits::new()).unwrap();
    for number in [35, 36, 49, 19] {
        let digits = [number / 16, number / 4 % 4, number % 4].map(Value::from);
        assert_eq!(run(&diagram, &digits), [i32::from(number % 7 == 0).into()]);
    }
}

#[test]
fn tables_give_their_entries() {
    let mut rng = MaskRng::new(&[2; 32], 0);
    for (index_bits, value_bits) in [(1, 1), (5, 64), (9, 13), (16, 16)] {
        let values: Vec<u64> = (0..1 << index_bits)
            .map(|_| rng.next_u64() >> (64 - value_bits))
            .collect();
        let table = Diagram::from_table(&values, value_bits, &Limits::new()).unwrap();
        for index in [0, rng.below(1 << index_bits), (1 << index_bits) - 1] {
            assert_eq!(
                run(&table, &[index.into()]),
                [values[index as usize].into()]
            );
        }
    }
    let weights: Vec<u64> = (0..256u64).map(|row| row.count_ones().into()).collect();
    let diagram = Diagram::from_truth_table(&weights, 4, &Limits::new()).unwrap();
    assert_eq!(run(&diagram, &[0b1011_0101.into()]), [5.into()]);
}

#[test]
fn a_netlist_keeps_its_ports_however_their_wires_are_declared() {
    let netlist = "INPUT(a[1])\nINPUT(c)\nINPUT(a[0])\nOUTPUT(y[1])\nOUTPUT(z)\nOUTPUT(y[0])\n\
                   y[0] = AND(a[0], c)\ny[1] = NOT(a[1])\nz = XOR(a[1], c)\n";
    let diagram = Diagram::from_circuit(
        &Circuit::from_bytes(netlist.as_bytes()).unwrap(),
        &Limits::new(),
    )
    .unwrap();
    for (a, c) in (0..8).map(|both| (both / 2, both % 2)) {
        assert_eq!(
            run(&diagram, &[a.into(), c.into()]),
            [((a & c) | (!a & 2)).into(), ((a / 2) ^ c).into()]
        );
    }
    let latch = Circuit::from_bytes(b"INPUT(d)\nOUTPUT(q)\nq = DFF(d)\n").unwrap();
    refused(
        Diagram::from_circuit(&latch, &Limits::new()),
        ErrorKind::Circuit,
        "latches",
    );
}

#[test]
fn the_product_bit_is_right_at_the_papers_size() {
    let diagram = Diagram::product_bit(32, &Limits::new()).unwrap();
    for (a, b) in [(0xdead_beef_u64, 0x1234_5679_u64), (0xffff_ffff, 2), (3, 5)] {
        assert_eq!(
            run(&diagram, &[a.into(), b.into()]),
            [((a * b) >> 32 & 1).into()]
        );
    }
}

#[test]
fn answers_become_the_inputs_of_a_circuit() {
    let (key, options) = (key(), Options::new());
    let (secret, server) = crate::keygen(&Params::default(), &options).unwrap();
    let switch =
        SwitchKey::from_bytes(&key.switch_key(&secret, &options).unwrap().to_bytes()).unwrap();
    let matcher = Matcher::from_patterns(&["a", "b", ""], &Limits::new()).unwrap();
    let only_first = Circuit::from_bytes(
        b"INPUT(p)\nINPUT(q)\nINPUT(r)\nOUTPUT(y)\nn = NOT(q)\ny = AND(p, n, r)\n",
    );
    let program = only_first
        .unwrap()
        .compile(secret.params(), &options)
        .unwrap();
    for (text, expected) in [("ax", 1), ("ab", 0), ("x", 0)] {
        let answer = matcher
            .run(&key.encrypt_text(&text.into(), &options).unwrap(), &options)
            .unwrap();
        let bits = switch.convert(&answer, &server, &options).unwrap();
        let outputs = server.run(&program, &[bits], &options).unwrap();
        assert_eq!(secret.decrypt_all(&outputs).unwrap(), [expected.into()]);
    }
    let table = Diagram::from_table(&[7, 0xfedc_ba98_7654], 48, &Limits::new()).unwrap();
    let answer = table
        .run(&key.encrypt_index(1, 1, &options).unwrap(), &options)
        .unwrap();
    let converted = switch.convert(&answer, &server, &options).unwrap();
    assert_eq!(
        secret.decrypt_all(&converted).unwrap(),
        [0xfedc_ba98_7654_u64.into()]
    );

    let insecure = options.clone().insecure(true);
    let (toy_secret, toy_server) =
        crate::keygen(&Params::preset("toy").unwrap(), &insecure).unwrap();
    refused(
        key.switch_key(&toy_secret, &options),
        ErrorKind::Insecure,
        "toy",
    );
    refused(
        switch.convert(&answer, &toy_server, &options),
        ErrorKind::KeyMismatch,
        "the server key",
    );
    let foreign = self::key().switch_key(&toy_secret, &insecure).unwrap();
    refused(
        foreign.convert(&answer, &toy_server, &options),
        ErrorKind::KeyMismatch,
        "the answer",
    );
}

#[test]
fn what_could_give_a_wrong_answer_is_refused() {
    let (key, options) = (key(), Options::new());
    let matcher = Matcher::new("a").unwrap();
    let longest = SET.max_depth() / 8;
    assert!(Text::new("").padded_to(longest).encrypted_size().is_ok());
    for length in [longest + 1, usize::MAX] {
        refused(
            matcher.eval(&Text::new("").padded_to(length), &options),
            ErrorKind::Noise,
            &longest.to_string(),
        );
    }
    refused(
        Text::new("abc").padded_to(2).encrypted_size(),
        ErrorKind::Value,
        "cannot be padded to 2",
    );
    refused(
        Text::new("né").ascii(true).encrypted_size(),
        ErrorKind::Value,
        "byte 1",
    );
    refused(
        Text::new("\x7f").ascii(true).encrypted_size(),
        ErrorKind::Value,
        "byte 0",
    );
    refused(
        key.encrypt_text(&Text::new("").padded_to(100_000), &options),
        ErrorKind::Limit,
        "to a file",
    );
    refused(
        Matcher::from_patterns(&["a", "("], &Limits::new()),
        ErrorKind::Circuit,
        "pattern 1",
    );
    refused(
        Matcher::from_patterns(&["a.{9}b"], &Limits::new().max_states(2000))
            .unwrap()
            .cmux(&"a".into()),
        ErrorKind::Limit,
        "--max-states",
    );
    refused(
        Matcher::from_automaton(&[vec![0, 0]], &[], &Limits::new()),
        ErrorKind::Circuit,
        "256",
    );
    refused(
        matcher.eval(&"a".into(), &options.clone().memory_limit(1000)),
        ErrorKind::Limit,
        "memory",
    );
    let stop = options.clone().on_progress(|_| ControlFlow::Break(()));
    refused(matcher.eval(&"a".into(), &stop), ErrorKind::Cancelled, "");

    let table = Diagram::from_table(&[1, 2, 3, 4], 3, &Limits::new()).unwrap();
    refused(key.encrypt_index(4, 2, &options), ErrorKind::Value, "4");
    for bits in [0, u32::MAX] {
        assert!(key.encrypt_index(0, bits, &options).is_err());
    }
    refused(
        table.run(&key.encrypt_index(4, 3, &options).unwrap(), &options),
        ErrorKind::Value,
        "index: u3",
    );
    let answer = table
        .run(&key.encrypt_index(3, 2, &options).unwrap(), &options)
        .unwrap();
    refused(
        self::key().decrypt(&answer),
        ErrorKind::KeyMismatch,
        &key.key_id().to_string(),
    );
    refused(
        SearchKey::from_bytes(&answer.to_bytes()),
        ErrorKind::File,
        "is a search answer",
    );
}

#[test]
fn files_stream_are_fresh_and_have_the_told_size() {
    let (key, options, folder) = (key(), Options::new(), tempfile::tempdir().unwrap());
    let (path, text) = (
        folder.path().join("text.ct"),
        Text::new("a needle").padded_to(12),
    );
    key.encrypt_text_to_file(&text, &path, &options).unwrap();
    let (bytes, told) = (
        std::fs::read(&path).unwrap(),
        text.encrypted_size().unwrap(),
    );
    assert!((told..told + 1024).contains(&(bytes.len() as u64)));
    let (opened, matcher) = (
        EncryptedText::open(&path).unwrap(),
        Matcher::new("needle$").unwrap(),
    );
    let reloaded = SearchKey::from_bytes(&key.to_bytes()).unwrap();
    for _ in 0..2 {
        let answer =
            Answer::from_bytes(&matcher.run(&opened, &options).unwrap().to_bytes()).unwrap();
        assert_eq!(reloaded.decrypt_bits(&answer).unwrap(), [true]);
    }
    assert!(opened.to_bytes().unwrap() == bytes);
    let again = key
        .encrypt_text(&text, &options)
        .unwrap()
        .to_bytes()
        .unwrap();
    assert!(bytes.iter().zip(&again).filter(|(a, b)| a == b).count() < bytes.len() / 200);

    std::fs::write(&path, &bytes[..bytes.len() - 50]).unwrap();
    refused(matcher.run(&opened, &options), ErrorKind::File, "truncated");
    key.encrypt_text_to_file(&"x".into(), &path, &options)
        .unwrap();
    refused(matcher.run(&opened, &options), ErrorKind::File, "replaced");
}

#[test]
fn forged_files_are_refused_or_harmless() {
    let (key, options) = (key(), Options::new().threads(1).insecure(true));
    let (matcher, table) = (
        Matcher::new("a").unwrap(),
        Diagram::from_table(&[0, 1], 1, &Limits::new()).unwrap(),
    );
    let index = key.encrypt_index(1, 1, &options).unwrap();
    let answer = table.run(&index, &options).unwrap();
    let (secret, server) = crate::keygen(&Params::preset("toy").unwrap(), &options).unwrap();
    let survives = |file: Vec<u8>, load_and_use: &dyn Fn(&[u8]) -> Result<()>| {
        load_and_use(&file).unwrap();
        let mut refusals = 0;
        forge(&file, |forged| {
            refusals += usize::from(load_and_use(forged).is_err())
        });
        assert!(refusals > 20);
    };
    survives(key.to_bytes(), &|file| {
        SearchKey::from_bytes(file)?.decrypt(&answer).map(drop)
    });
    survives(answer.to_bytes(), &|file| {
        key.decrypt(&Answer::from_bytes(file)?).map(drop)
    });
    survives(index.to_bytes(), &|file| {
        table
            .run(&EncryptedInputs::from_bytes(file)?, &options)
            .map(drop)
    });
    let text = key
        .encrypt_text(&"a".into(), &options)
        .unwrap()
        .to_bytes()
        .unwrap();
    survives(text, &|file| {
        matcher
            .run(&EncryptedText::from_bytes(file)?, &options)
            .map(drop)
    });
    let switch = key.switch_key(&secret, &options).unwrap().to_bytes();
    survives(switch, &|file| {
        SwitchKey::from_bytes(file)?
            .convert(&answer, &server, &options)
            .map(drop)
    });
}

#[test]
fn files_of_the_first_format_keep_their_meaning() {
    let options = Options::new().insecure(true);
    let key = SearchKey::from_bytes(include_bytes!("../../samples/v1/search/search.key")).unwrap();
    let text =
        EncryptedText::from_bytes(include_bytes!("../../samples/v1/search/text.ct")).unwrap();
    let letters = Matcher::from_patterns(&["^Z$", "[^Z]"], &Limits::new()).unwrap();
    assert_eq!(
        key.decrypt_bits(&letters.run(&text, &options).unwrap())
            .unwrap(),
        [true, false]
    );
    let index =
        EncryptedInputs::from_bytes(include_bytes!("../../samples/v1/search/index.ct")).unwrap();
    let table = Diagram::from_table(&[0x1234, 0xabcd], 16, &Limits::new()).unwrap();
    let entry = table.run(&index, &options).unwrap();
    assert_eq!(key.decrypt(&entry).unwrap(), [0xabcd.into()]);
    let answer = Answer::from_bytes(include_bytes!("../../samples/v1/search/answer.ct")).unwrap();
    assert_eq!(key.decrypt_bits(&answer).unwrap(), [true]);
    let secret =
        crate::SecretKey::from_bytes(include_bytes!("../../samples/v1/search/toy-secret.key"))
            .unwrap();
    let switch =
        SwitchKey::from_bytes(include_bytes!("../../samples/v1/search/switch.key")).unwrap();
    let converted = switch
        .convert(&entry, &secret.server_key(&options).unwrap(), &options)
        .unwrap();
    assert_eq!(secret.decrypt_all(&converted).unwrap(), [0xabcd.into()]);
}

#[test]
fn the_preset_is_secure() {
    let [summary] = &summaries()[..] else {
        panic!("there is one preset")
    };
    assert!(
        summary.secure && summary.log2_failure <= -128.0,
        "{summary}"
    );
}

#[test]
fn the_key_of_a_seed_never_changes() {
    let key = SearchKey::from_seed(&std::array::from_fn(|at| at as u8));
    assert_eq!(
        blake3::hash(&key.to_bytes()).to_hex()[..16],
        *"02d241c4af98d2ea"
    );
}

#[test]
fn texts_follow_one_another_in_a_stream() {
    let key = SearchKey::generate().unwrap();
    let mut stream = Vec::new();
    for text in ["a", "b"] {
        let encrypted = key.encrypt_text(&text.into(), &Options::new()).unwrap();
        encrypted.write_to(&mut stream).unwrap();
    }
    let mut rest = &stream[..];
    for expected in [true, false] {
        let text = EncryptedText::read_from(&mut rest).unwrap();
        let answer = Matcher::new("a")
            .unwrap()
            .run(&text, &Options::new())
            .unwrap();
        assert_eq!(key.decrypt_bits(&answer).unwrap(), [expected]);
    }
}
