//! Parties and a server as separate processes, each in a folder of its own.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::sandbox::Sandbox;
use whorl::integer::{Builder, Form};
use whorl::{Options, Type};

const HOSPITALS: [&str; 3] = ["north", "south", "west"];
const TOY: &str = "--params toy-multikey --insecure";

/// Every actor's folder. Only [`World::post`] moves a file between two of them.
#[derive(Default)]
struct World(BTreeMap<String, Sandbox>);

impl World {
    fn at(&mut self, actor: &str) -> &Sandbox {
        self.0.entry(actor.into()).or_insert_with(Sandbox::new)
    }

    fn post(&mut self, from: &str, file: &str, to: &[&str]) {
        let source = self.at(from).path(file);
        for actor in to.iter().filter(|&&actor| actor != from) {
            std::fs::hard_link(&source, self.at(actor).path(file)).unwrap();
        }
    }

    /// Each party runs `line`, in which NAME is its name, and posts NAME.`extension` to the `readers`.
    fn round(&mut self, parties: &[&str], line: &str, extension: &str, readers: &[&str]) {
        let (start, mut bytes) = (Instant::now(), 0);
        for name in parties {
            let file = format!("{name}.{extension}");
            self.at(name)
                .ok(&format!("{} -o {file}", line.replace("NAME", name)));
            bytes = self.at(name).path(&file).metadata().unwrap().len();
            self.post(name, &file, readers);
        }
        println!(
            "{extension}: {:.2?} and {bytes} bytes each",
            start.elapsed() / parties.len() as u32
        );
    }

    fn found(parties: &[&str], flags: &str) -> Self {
        let (mut world, list) = (Self::default(), parties.join(","));
        world.round(
            parties,
            &format!("party new NAME --parties {list} {flags} -k party.key"),
            "hello",
            parties,
        );
        for (step, reads, writes) in [
            ("commit", "hello", "commitment"),
            ("reveal", "commitment", "public"),
        ] {
            world.round(
                parties,
                &format!("party {step} {} -k party.key", files(parties, reads)),
                writes,
                parties,
            );
        }
        world
    }

    /// Makes the members' server key, and leaves server.`job` with them: the sum and the largest of `values`.
    fn compute(&mut self, job: &str, members: &[&str], values: &[u32]) {
        let (line, key_share) = (
            format!("party contribute {} -k party.key", files(members, "public")),
            format!("{job}-keyshare"),
        );
        self.round(members, &line, &key_share, &["server"]);
        let builder = Builder::new();
        let inputs: Vec<_> = members
            .iter()
            .map(|name| builder.input(name, Type::unsigned(12)))
            .collect();
        builder.output(
            "total",
            inputs.iter().copied().reduce(|a, b| a + b).unwrap(),
        );
        builder.output(
            "largest",
            inputs.iter().copied().reduce(|a, b| a.max(b)).unwrap(),
        );
        let circuit = builder
            .finish(Form::TwosComplement, &Options::new())
            .unwrap();
        for (name, value) in members.iter().zip(values) {
            let folder = self.at(name);
            circuit.save(folder.path("f.circuit")).unwrap();
            folder.ok(&format!(
                "party public-key --members {} -k party.key -o public.key",
                members.join(",")
            ));
            folder.ok(&format!(
                "encrypt f.circuit {name}={value} -k public.key -o {name}.{job}"
            ));
            self.post(name, &format!("{name}.{job}"), &["server"]);
        }
        circuit.save(self.at("server").path("f.circuit")).unwrap();
        self.round(
            &["server"],
            &format!("party aggregate {}", files(members, &key_share)),
            "key",
            &[],
        );
        self.round(
            &["server"],
            &format!("run f.circuit {} -k server.key", files(members, job)),
            job,
            members,
        );
    }

    /// Leaves every member's share of server.`job` with the analyst, and gives the command that combines them.
    fn decrypt(&mut self, job: &str, members: &[&str], share_flags: &str) -> String {
        let (opening, share) = (format!("{job}-opening"), format!("{job}-share"));
        let line = format!(
            "party open server.{job} --members {} -k party.key",
            members.join(",")
        );
        self.round(members, &line, &opening, members);
        let line = format!(
            "party share server.{job} {} {share_flags} -k party.key",
            files(members, &opening)
        );
        self.round(members, &line, &share, &["analyst"]);
        self.post("server", &format!("server.{job}"), &["analyst"]);
        format!("party combine server.{job} {}", files(members, &share))
    }

    #[track_caller]
    fn check(&mut self, combine: &str, values: &[u32]) {
        let outputs = &self.at("analyst").json(combine)["outputs"];
        let expected = [values.iter().sum(), *values.iter().max().unwrap()];
        assert_eq!(
            [0, 1].map(|port| outputs[port]["value"]
                .as_str()
                .unwrap()
                .parse::<u32>()
                .unwrap()),
            expected
        );
    }
}

fn files(parties: &[&str], extension: &str) -> String {
    parties
        .iter()
        .map(|name| format!("{name}.{extension} "))
        .collect()
}

#[test]
fn three_parties_and_a_server_compute_for_an_analyst() {
    let (mut world, values) = (World::found(&HOSPITALS, TOY), [1200, 37, 2047]);
    world.compute("ct", &HOSPITALS, &values);
    world
        .at("analyst")
        .ok("keygen --params toy --insecure --out .");
    std::fs::rename(
        world.at("analyst").path("public.key"),
        world.at("analyst").path("analyst.key"),
    )
    .unwrap();
    world.post("analyst", "analyst.key", &HOSPITALS);
    let combine = world.decrypt("ct", &HOSPITALS, "--to analyst.key --insecure");
    world.check(&format!("{combine} -k secret.key"), &values);

    let analyst = world.at("analyst");
    analyst.refuses(1, &combine, &["north's decryption share", "addressed"]);
    analyst.refuses(
        1,
        &combine.replace("west.ct-share", "-k secret.key"),
        &["no decryption share was given for west"],
    );
    let north = world.at("north");
    let fingerprint =
        north.json("party open server.ct -k party.key -o again")["fingerprint"].clone();
    north.ok(&format!(
        "party open server.ct --expect {} -k party.key -o again",
        fingerprint.as_str().unwrap()
    ));
    north.refuses(
        1,
        "party open server.ct --expect 00 -k party.key -o x",
        &["not the expected result"],
    );
    north.refuses(
        1,
        "decrypt server.ct -k party.key",
        &["is a party key, but a secret key is needed"],
    );
    north.refuses(
        1,
        "party open north.ct -k party.key -o x",
        &["somebody's input"],
    );
}

#[test]
fn a_subset_computes_alone_and_then_with_a_latecomer() {
    let mut world = World::found(&HOSPITALS, &format!("{TOY} --dynamic"));
    let pair = ["north", "west"];
    world.compute("pair", &pair, &[5, 900]);
    let combine = world.decrypt("pair", &pair, "");
    world.check(&combine, &[5, 900]);

    let (trio, founders) = (["east", "south", "west"], ["south", "west"]);
    founders
        .iter()
        .for_each(|name| world.post(name, &format!("{name}.public"), &["east"]));
    world.round(
        &["east"],
        "party join east south.public --insecure -k party.key",
        "public",
        &founders,
    );
    world.compute("trio", &trio, &[333, 22, 1]);
    let combine = world.decrypt("trio", &trio, "");
    world.check(&combine, &[333, 22, 1]);
}

#[test]
fn a_refused_step_names_its_cause_and_harms_no_file() {
    let mut world = World::found(&HOSPITALS, TOY);
    let north = world.at("north");
    let key = north.read("party.key");
    for (line, cause) in [
        (
            "new a --parties a,b --params toy-multikey -k new.key -o x",
            "--insecure",
        ),
        (
            "new a --parties a,b,c --params multikey2 -k new.key -o x",
            "no room for c",
        ),
        (
            "new a --parties a,b --memory-limit 10M -k new.key -o x",
            "a key share will take",
        ),
        ("new a --parties a,b -k party.key -o x", "already exists"),
        ("new a --parties a,b -k new.key -o new.key", "new.key"),
        (
            "commit north.hello south.hello -k party.key -o x",
            "no hello was given for west",
        ),
        (
            "commit north.hello south.public west.hello -k party.key -o x",
            "south's public share (south.public) is out",
        ),
        (
            "commit north.hello south.hello west.hello -k party.key -o party.key",
            "party.key",
        ),
        (
            "commit north.hello south.hello west.hello -k party.key -o west.hello",
            "west.hello",
        ),
        (
            "contribute north.public south.public west.public --memory-limit 1K -k party.key -o x",
            "memory",
        ),
        ("public-key -k party.key -o x", "north is out of round"),
        (
            "aggregate party.key -o x",
            "is a party key, but a party message is needed",
        ),
    ] {
        north.refuses(1, &format!("party {line}"), &[cause]);
    }
    assert_eq!(north.read("party.key"), key);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&north.path("party.key").metadata().unwrap()) & 0o777,
        0o600
    );
}

/// The samples are never made again: a release that cannot use them has broken its users' files.
#[test]
fn files_of_version_1_keep_working() {
    let folder = Sandbox::with_samples(&["party"]);
    assert_eq!(folder.ok("party combine sum.ct alice.share"), "sum = 42\n");
    for line in [
        "party commit alice.hello -k alice.key -o again",
        "party reveal alice.commitment -k alice.key -o alice.public",
        "party public-key -k alice.key -o public.key",
        "encrypt add8.blif 1 2 -k public.key -o in.ct",
        "run add8.blif in.ct -k server.key -o alone.ct",
        "party join bob alice.public --insecure -k bob.key -o bob.public",
        "party aggregate alice.keyshare -o server.key",
        "party contribute alice.public bob.public -k alice.key -o alice.keyshare",
        "party contribute alice.public bob.public -k bob.key -o bob.keyshare",
        "party aggregate alice.keyshare bob.keyshare -o server.key",
        "party public-key -k alice.key -o public.key",
        "encrypt add8.blif 200 101 -k public.key -o in.ct",
        "run add8.blif in.ct -k server.key -o both.ct",
        "party open alone.ct --members alice -k alice.key -o alone.opening",
        "party share alone.ct alone.opening -k alice.key -o alone.share",
        "party open both.ct -k alice.key -o alice.opening",
        "party open both.ct -k bob.key -o bob.opening",
        "party share both.ct alice.opening bob.opening -k alice.key -o alice.share",
        "party share both.ct alice.opening bob.opening -k bob.key -o bob.share",
    ] {
        folder.ok(line);
    }
    assert_eq!(folder.ok("party combine alone.ct alone.share"), "sum = 3\n");
    assert_eq!(
        folder.ok("party combine both.ct alice.share bob.share"),
        "sum = 301\n"
    );
}

fn run_at_a_secure_preset(count: u32) {
    let names: Vec<String> = (0..count).map(|number| format!("p{number}")).collect();
    let (parties, values) = (
        Vec::from_iter(names.iter().map(String::as_str)),
        Vec::from_iter(200..200 + count),
    );
    let mut world = World::found(&parties, "");
    world.compute("ct", &parties, &values);
    let combine = world.decrypt("ct", &parties, "");
    world.check(&combine, &values);
}

#[test]
#[ignore = "writes 0.5 GB; --nocapture prints each step's time and size"]
fn the_whole_protocol_for_2_parties() {
    run_at_a_secure_preset(2);
}

#[test]
#[ignore = "takes minutes and 3 GB of memory, and writes 3 GB"]
fn the_whole_protocol_for_16_parties() {
    run_at_a_secure_preset(16);
}

/// Makes the members' server key as `name`.key, from public shares that lie in the same folder.
fn make_server_key(folder: &Sandbox, members: &[&str], name: &str) {
    let public_shares = files(members, "public");
    for member in members {
        folder.ok(&format!(
            "party contribute {public_shares} -k {member}.key -o {member}.keyshare"
        ));
    }
    folder.ok(&format!(
        "party aggregate {} -o {name}.key",
        files(members, "keyshare")
    ));
}

/// What the members find in `result`, as CSV.
fn open_together(folder: &Sandbox, members: &[&str], result: &str, open_flags: &str) -> String {
    for member in members {
        folder.ok(&format!(
            "party open {result} {open_flags} -k {member}.key -o {member}.opening"
        ));
    }
    let openings = files(members, "opening");
    for member in members {
        folder.ok(&format!(
            "party share {result} {openings} -k {member}.key -o {member}.share"
        ));
    }
    folder.ok(&format!(
        "party combine {result} {} --csv",
        files(members, "share")
    ))
}

/// North encrypts before any round, and its files then serve a pair of founders and a pair with a latecomer.
fn use_own_files_in_two_subsets(params: &str) {
    let folder = Sandbox::new();
    let founders = ["north", "south"];
    let new = |name: &str| {
        folder.ok(&format!("party new {name} --parties north,south --dynamic {params} -k {name}.key -o {name}.hello"))
    };
    new("north");
    folder.write("a.csv", "a\n100\n200\n3\n");
    folder.ok("encrypt add8.blif a=200 -k north.key -o north.ct");
    folder.ok("encrypt add8.blif --csv a.csv --columns a -k north.key -o north.table");
    assert!(folder.read("north.ct").len() < 1200, "it is seeded");
    assert_eq!(folder.ok("decrypt north.ct -k north.key"), "a = 200\n");
    new("south");
    for (step, reads, writes) in [
        ("commit", "hello", "commitment"),
        ("reveal", "commitment", "public"),
    ] {
        for name in founders {
            folder.ok(&format!(
                "party {step} {} -k {name}.key -o {name}.{writes}",
                files(&founders, reads)
            ));
        }
    }
    folder.ok("party join east south.public --insecure -k east.key -o east.public");

    // North's place differs between the two joint keys.
    for (members, other, b) in [(founders, "south", 99), (["east", "north"], "east", 255)] {
        make_server_key(&folder, &members, "server");
        folder.ok(&format!(
            "encrypt add8.blif b={b} -k {other}.key -o {other}.ct"
        ));
        let report = folder.json(&format!(
            "run add8.blif north.ct {other}.ct -k server.key -o sum.ct"
        ));
        let expect = format!("--expect {}", report["fingerprint"].as_str().unwrap());
        assert_eq!(
            open_together(&folder, &members, "sum.ct", &expect),
            format!("sum\n{}\n", 200 + b)
        );
        assert_eq!(
            folder.json("inspect sum.ct")["fingerprint"],
            report["fingerprint"]
        );
    }
    let report = folder.json("run add8.blif north.table east.ct -k server.key -o sums.ct");
    let flags = format!(
        "--rows 1..3 --expect {}",
        report["fingerprint"].as_str().unwrap()
    );
    assert_eq!(
        open_together(&folder, &["east", "north"], "sums.ct", &flags),
        "sum\n455\n258\n"
    );
    assert_eq!(
        folder.ok("party combine sums.ct east.share north.share"),
        "sum[1] = 455\nsum[2] = 258\n"
    );
    folder.ok("table fold sum north.table -k server.key -o total.ct");
    assert_eq!(
        open_together(&folder, &["east", "north"], "total.ct", ""),
        "a\n303\n"
    );

    folder.ok("party open sums.ct --rows 0..1 -k north.key -o north.opening");
    folder.ok("party open sums.ct --rows 1..2 -k east.key -o east.opening");
    for (line, cause) in [
        (
            "run add8.blif north.ct south.ct -k server.key -o x",
            "south is not among the server key's members",
        ),
        (
            "party open sums.ct --members north -k north.key -o x",
            "cannot be opened without east",
        ),
        (
            "party open sums.ct -k south.key -o x",
            "south is not among the members",
        ),
        (
            "party open sums.ct --rows 2..4 -k north.key -o x",
            "whose rows are 0..3",
        ),
        (
            "party share sums.ct north.opening -k north.key -o x",
            "no opening was given for east",
        ),
        (
            "party share sums.ct east.opening north.opening -k north.key -o x",
            "different rows",
        ),
        (
            "party combine total.ct north.share",
            "no decryption share was given for east",
        ),
        ("decrypt north.ct -k east.key", "north's own key"),
    ] {
        folder.refuses(1, line, &[cause]);
    }
}

#[test]
fn a_file_under_a_partys_own_key_serves_every_subset() {
    use_own_files_in_two_subsets(TOY);
}

#[test]
#[ignore = "writes 0.5 GB"]
fn a_file_under_a_partys_own_key_serves_every_subset_under_a_secure_preset() {
    use_own_files_in_two_subsets("--params multikey2");
}

/// Three parties open a table of u16, each command with its heap capped at `megabytes`.
#[cfg(target_os = "linux")]
fn open_in_little_memory(params: &str, rows: u32, megabytes: u64) {
    let folder = Sandbox::new();
    let capped = |line: &str| {
        let script = format!("ulimit -d {}; exec \"$0\" \"$@\"", megabytes * 1000);
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", &script, crate::sandbox::WHORL, "--threads", "2"])
            .args(line.split_whitespace())
            .current_dir(folder.path(""));
        let start = Instant::now();
        let printed = crate::sandbox::succeed(&mut bash);
        println!("{:.2?}: {line}", start.elapsed());
        printed
    };
    let each = |run: &dyn Fn(&str) -> String, line: &str| {
        for name in HOSPITALS {
            run(&format!("party {line} -k NAME.key").replace("NAME", name));
        }
    };
    let free = |line: &str| folder.ok(line);
    let all = |extension| files(&HOSPITALS, extension);
    let list = HOSPITALS.join(",");
    each(
        &free,
        &format!("new NAME --parties {list} {params} -o NAME.hello"),
    );
    each(
        &free,
        &format!("commit {} -o NAME.commitment", all("hello")),
    );
    each(
        &free,
        &format!("reveal {} -o NAME.public", all("commitment")),
    );
    make_server_key(&folder, &HOSPITALS, "server");

    let builder = Builder::new();
    builder.output("x", builder.input("x", Type::unsigned(16)));
    let copy = builder.finish(Form::TwosComplement, &Options::new());
    copy.unwrap().save(folder.path("copy.circuit")).unwrap();
    let lines = (1..=rows).map(|row| format!("{}\n", row * 40_503 % 65_536));
    let csv = format!("x\n{}", lines.collect::<String>());
    folder.write("x.csv", &csv);
    folder.ok("party public-key -k north.key -o public.key");
    folder.ok("encrypt copy.circuit --csv x.csv -k public.key -o x.ct");
    folder.ok("run copy.circuit x.ct -k server.key -o result");

    each(&capped, "open result -o NAME.opening");
    let size = |name| {
        folder
            .path(&format!("{name}.opening"))
            .metadata()
            .unwrap()
            .len()
    };
    assert!(HOSPITALS.map(size).iter().sum::<u64>() > 2 * (megabytes << 20));
    each(
        &capped,
        &format!("share result {} -o NAME.share", all("opening")),
    );
    assert_eq!(
        capped(&format!("party combine result {} --csv", all("share"))),
        csv
    );
}

#[test]
#[cfg(target_os = "linux")]
fn openings_larger_than_memory_are_streamed() {
    open_in_little_memory(TOY, 10, 64);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "takes several minutes, and writes 16 GB"]
fn a_thousand_rows_open_among_three_parties_in_little_memory() {
    open_in_little_memory("--params multikey4", 1000, 64);
}
