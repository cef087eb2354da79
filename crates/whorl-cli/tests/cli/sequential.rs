//! Sequential runs and public inputs, against Icarus Verilog and OpenSSL.

use std::fmt::Write;
use std::process::Command;

use crate::netlists::{has_tool, has_yosys, with_netlists};
use crate::sandbox::{Sandbox, repository, succeed};

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % bound
    }

    fn pick<'a>(&mut self, items: &[&'a str]) -> &'a str {
        items[self.below(items.len() as u64) as usize]
    }

    /// An expression that is never undefined.
    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.below(8) {
                0 => format!("{}", self.below(20)),
                1 => format!("(-4'sd{})", self.below(8)),
                _ => self
                    .pick(&["a", "b", "op", "p", "q", "r", "s", "p[2:0]"])
                    .into(),
            };
        }
        let [x, y, z] = [(); 3].map(|()| self.expression(depth - 1));
        let index = self.pick(&["op", "p[1:0]", "q[3:2]", "a[1:0]"]);
        match self.below(16) {
            0..=4 => format!("({x} {} {y})", self.pick(&["+", "-", "&", "|", "^", "~^"])),
            5 => format!(
                "({x} {} {y})",
                self.pick(&["<", "<=", ">", ">=", "==", "!=", "&&", "||"])
            ),
            6 => format!("({}{x})", self.pick(&["-", "~", "!", "&", "|", "^", "~^"])),
            7 => format!(
                "({x} {} {})",
                self.pick(&["<<", ">>", ">>>", "<<<"]),
                self.pick(&["op", "a", "3", "b"])
            ),
            8 => format!("({x} * {})", self.pick(&["op", "b", "5", "q"])),
            9 => format!(
                "({} {} ({} | 3'sd1))",
                self.pick(&["a", "b", "q"]),
                self.pick(&["/", "%"]),
                self.pick(&["b", "op", "r"])
            ),
            10 => format!("({x} ? {y} : {z})"),
            11 => format!("{}({x})", self.pick(&["$signed", "$unsigned"])),
            12 => format!("memory[{index} + 3'd2]"),
            13 => format!("rom[{{{index}, a[3]}}]"),
            14 => format!("s[2 * {index} +: 2]"),
            _ => format!(
                "({} ** {})",
                self.pick(&["op", "b", "4'd3"]),
                self.pick(&["op", "2'd2"])
            ),
        }
    }

    fn design(&mut self) -> String {
        let mut e = || {
            let depth = 1 + self.below(2) as u32;
            self.expression(depth)
        };
        let mut text = String::from(
            "module top(input clk, rst_n, input [1:0] op, input [3:0] a, input signed [3:0] b,\n\
             output [7:0] y, output reg [5:0] z, output reg [4:0] p = 3, output [7:0] rest);\n\
             reg signed [5:0] q = -2; reg signed [3:0] r = 0; reg [7:0] s = 90;\n\
             reg [3:0] memory [2:5]; reg [4:0] rom [0:7]; integer i;\n\
             initial for (i = 0; i < 8; i = i + 1) rom[i] = i * i + 7;\n\
             initial begin memory[2] = 1; memory[3] = 0; memory[4] = 9; memory[5] = 4; end\n\
             assign rest = s ^ q ^ r;\n",
        );
        writeln!(text, "assign y = {};", e()).unwrap();
        writeln!(
            text,
            "always @* case (a[2:0]) 0: z = {}; 1, 4: z = {};",
            e(),
            e()
        )
        .unwrap();
        writeln!(
            text,
            "2: z = 5; 7: z = {}; default: z = {}; endcase",
            e(),
            e()
        )
        .unwrap();
        writeln!(
            text,
            "always @(posedge clk or negedge rst_n) if (!rst_n) p <= 9;"
        )
        .unwrap();
        writeln!(text, "else if ({}) p <= {};", e(), e()).unwrap();
        writeln!(
            text,
            "always @(posedge clk) begin q <= rst_n ? {} : 1;",
            e()
        )
        .unwrap();
        writeln!(
            text,
            "casez ({{op, q[0]}}) 3'b1?0: r <= {}; 3'b?1?: r <= {}; endcase",
            e(),
            e()
        )
        .unwrap();
        writeln!(
            text,
            "s[2 * op +: 2] <= {}; if ({}) memory[a[2:0]] <= {};",
            e(),
            e(),
            e()
        )
        .unwrap();
        writeln!(
            text,
            "if (op == 1) memory[3][1:0] <= {}; end endmodule",
            e()
        )
        .unwrap();
        text
    }
}

/// Writes a random design and stimulus, and gives the CSV that Icarus Verilog makes of them.
fn random_case(sandbox: &Sandbox, seed: u64, cycles: usize) -> String {
    let mut random = Random(seed);
    sandbox.write("top.v", random.design());
    let mut stimulus = String::from("rst_n,op,a,b\n");
    let mut bench = String::from(
        "module bench; reg clk = 0, rst_n; reg [1:0] op; reg [3:0] a, b;\n\
         wire [7:0] y, rest; wire [5:0] z; wire [4:0] p; top dut(clk, rst_n, op, a, b, y, z, p, rest);\n\
         initial begin $display(\"y,z,p,rest\"); #1\n",
    );
    for _ in 0..cycles {
        let reset_n = u64::from(random.below(8) > 0);
        let (op, a) = (random.below(4), random.below(16));
        let b = random.below(16) as i64 - 8;
        writeln!(stimulus, "{reset_n},{op},{a},{b}").unwrap();
        writeln!(bench, "rst_n = {reset_n}; op = {op}; a = {a}; b = {b};").unwrap();
        bench += "#1 $display(\"%0d,%0d,%0d,%0d\", y, z, p, rest); clk = 1; #1 clk = 0;\n";
    }
    sandbox.write("stimulus.csv", stimulus);
    sandbox.write("bench.v", bench + "end endmodule\n");
    let run = |program: &str, arguments: &[&str]| {
        succeed(
            Command::new(program)
                .args(arguments)
                .current_dir(sandbox.path("")),
        )
    };
    run(
        "iverilog",
        &["-gstrict-expr-width", "-o", "bench", "bench.v", "top.v"],
    );
    run("vvp", &["-n", "bench"])
}

fn compare_with_icarus(seeds: std::ops::Range<u64>) {
    if !has_yosys() || !has_tool("iverilog", "-V") {
        return;
    }
    let sandbox = Sandbox::new();
    for seed in seeds {
        let expected = random_case(&sandbox, seed, 10);
        let public = ["rst_n,op,a,b", "rst_n,op,a", "rst_n,op", "b"][seed as usize % 4];
        let line = format!("eval top.v --stimulus stimulus.csv --clear --public {public}");
        let design = String::from_utf8(sandbox.read("top.v")).unwrap();
        assert_eq!(sandbox.ok(&line), expected, "seed {seed}:\n{design}");
    }
}

#[test]
fn random_designs_agree_with_icarus_on_every_cycle() {
    compare_with_icarus(0..8);
}

#[test]
#[ignore = "takes minutes"]
fn many_random_designs_agree_with_icarus_on_every_cycle() {
    compare_with_icarus(8..200);
}

#[test]
fn a_reset_can_be_pulsed() {
    if !has_yosys() {
        return;
    }
    let sandbox = with_netlists();
    sandbox.write("pulse.csv", "a;RST N\n1;1\n1;0\n2;1\n3;1\n4;1\n");
    let line = "eval reset.v --stimulus pulse.csv --params toy --insecure";
    assert_eq!(sandbox.ok(line), "q\n0\n9\n9\n11\n14\n");
    let chosen = sandbox.json(&format!("{line} --public rst_n --output-cycles last,2"));
    let cells = serde_json::json!([
        {"row": 0, "name": "q", "value": "9"},
        {"row": 1, "name": "q", "value": "14"},
    ]);
    assert_eq!(chosen["outputs"], cells);
    let held = format!("{line} a=5 --public rst_n");
    assert_eq!(sandbox.ok(&held), "q\n0\n9\n9\n14\n3\n");
    let known = sandbox.json("inspect reset.v --stimulus pulse.csv --public rst_n,a");
    assert_eq!(known["bootstraps"], 0);
    let secret = sandbox.json("inspect reset.v --stimulus pulse.csv");
    let simulated = sandbox.json("eval reset.v --stimulus pulse.csv --clear");
    assert!(secret["bootstraps"].as_u64().unwrap() > 0);
    assert_eq!(secret["bootstraps"], simulated["bootstraps"]);
}

/// The outputs of seq.bench for these values of `a` and `b`.
fn seq_model(rows: &[(bool, bool)]) -> String {
    let (mut q, mut p) = (false, false);
    let mut text = String::new();
    for &(a, b) in rows {
        writeln!(text, "{}", u8::from(q)).unwrap();
        (q, p) = (q ^ a ^ (p & b), q);
    }
    text
}

fn write_rows(sandbox: &Sandbox, name: &str, rows: &[(bool, bool)]) {
    let line = |&(a, b): &(bool, bool)| format!("{},{}\n", u8::from(a), u8::from(b));
    sandbox.write(
        name,
        format!("a,b\n{}", rows.iter().map(line).collect::<String>()),
    );
}

fn random_rows(count: usize) -> Vec<(bool, bool)> {
    let mut random = Random(7);
    (0..count)
        .map(|_| (random.below(2) == 1, random.below(2) == 1))
        .collect()
}

#[test]
fn a_long_stimulus_runs_in_stretches() {
    let sandbox = with_netlists();
    let rows = random_rows(4500);
    write_rows(&sandbox, "long.csv", &rows);
    let expected = format!("q\n{}", seq_model(&rows));
    for public in ["", "--public b"] {
        let line =
            format!("eval seq.bench --stimulus long.csv --clear --memory-limit 20M {public}");
        assert_eq!(sandbox.ok(&line), expected);
    }
}

#[test]
fn registers_are_carried_from_run_to_run() {
    let sandbox = with_netlists();
    sandbox.ok("keygen --params toy --insecure --out keys");
    let rows = random_rows(24);
    let mut outputs = String::new();
    for (index, part) in rows.chunks(6).enumerate() {
        write_rows(&sandbox, "part.csv", part);
        let public = ["--public b", ""][index % 2];
        sandbox.ok(&format!(
            "encrypt seq.bench --stimulus part.csv {public} -k keys/secret.key -o in.ct"
        ));
        let inputs = ["in.ct --stimulus part.csv --public b", "--stimulus in.ct"][index % 2];
        let resume = if index > 0 { "--state state.ct" } else { "" };
        sandbox.ok(&format!(
            "run seq.bench {inputs} {resume} --save-state state.ct -k keys/server.key -o out.ct"
        ));
        outputs += &sandbox.ok("decrypt out.ct -k keys/secret.key")["q\n".len()..];
    }
    assert_eq!(outputs, seq_model(&rows));
    assert_eq!(sandbox.json("inspect state.ct")["details"]["cycles"], 24);

    sandbox.ok("keygen --params toy --insecure --out other");
    let seq = String::from_utf8(sandbox.read("seq.bench")).unwrap();
    sandbox.write("or.bench", seq.replace("AND", "OR"));
    sandbox.write("short.csv", "b\n1\n");
    sandbox.ok("encrypt seq.bench --csv part.csv --columns a -k keys/secret.key -o a.ct");
    for (arguments, causes) in [
        (
            "or.bench --stimulus in.ct --state state.ct",
            &["state.ct", "another design"][..],
        ),
        (
            "seq.bench --stimulus in.ct --state in.ct",
            &["in.ct", "register state"],
        ),
        (
            "seq.bench --stimulus in.ct --cycles 5",
            &["5 cycles", "6 rows"],
        ),
        (
            "seq.bench --stimulus in.ct --output-cycles 7",
            &["no cycle 7"],
        ),
        (
            "seq.bench --stimulus in.ct --public b=1",
            &["b is given twice"],
        ),
        (
            "seq.bench --stimulus in.ct --public c=1",
            &["no input is called \"c\""],
        ),
        (
            "seq.bench --stimulus part.csv",
            &["part.csv is not encrypted"],
        ),
        (
            "seq.bench --stimulus a.ct",
            &["no ciphertext was given for b"],
        ),
        (
            "seq.bench a.ct --public b",
            &["no public value was given for b"],
        ),
        (
            "seq.bench a.ct --stimulus short.csv --public b",
            &["1 rows", "6 of"],
        ),
        (
            "seq.bench --stimulus in.ct --save-state keys/server.key",
            &["server.key"],
        ),
        (
            "seq.bench --stimulus in.ct --save-state new.ct",
            &["two outputs"],
        ),
    ] {
        sandbox.refuses(
            1,
            &format!("run {arguments} -k keys/server.key -o new.ct"),
            causes,
        );
    }
    let foreign = "run seq.bench --public a=1,b=1 --state state.ct -k other/server.key -o new.ct";
    sandbox.refuses(1, foreign, &["state.ct", "server key"]);
    sandbox.refuses(
        1,
        "eval seq.bench --stimulus short.csv --clear",
        &["short.csv", "\"a\""],
    );
}

#[test]
fn public_inputs_fold_away_in_any_circuit() {
    let sandbox = Sandbox::with_toy_keys();
    let cost = |line: &str| sandbox.json(line)["bootstraps"].as_u64().unwrap();
    assert_eq!(cost("inspect add8.blif --public b=0"), 0);
    assert!(cost("inspect add8.blif --public b=96") < cost("inspect add8.blif") / 2);
    for arguments in [
        "200 99 --public a",
        "99 --public a=200",
        "--public a=200,b=99",
    ] {
        let line = format!("eval add8.blif {arguments} --params toy --insecure");
        assert_eq!(sandbox.ok(&line), "sum = 299\n");
    }
    sandbox.ok("encrypt add8.blif 99 --public a -k keys/public.key -o b.ct");
    sandbox.ok("run add8.blif b.ct --public a=0xc8 -k keys/server.key -o sum.ct");
    assert_eq!(
        sandbox.ok("decrypt sum.ct -k keys/secret.key"),
        "sum = 299\n"
    );
    sandbox.ok("compile add8.blif --public a=7 -o plus7");
    assert_eq!(sandbox.ok("eval plus7 1 --clear"), "sum = 8\n");
    sandbox.write("rows.csv", "a,b\n1,2\n250,9\n");
    let line = "eval add8.blif --csv rows.csv --clear --public";
    assert_eq!(sandbox.ok(&format!("{line} a")), "sum\n3\n259\n");
    assert_eq!(sandbox.ok(&format!("{line} a=1")), "sum\n3\n10\n");
    sandbox.refuses(1, "eval add8.blif 1 --public a=256", &["port a", "256"]);
}

#[test]
fn state_that_is_not_clocked_gets_a_note() {
    let sandbox = with_netlists();
    sandbox.write("rows.csv", "a,b\n1,1\n");
    let notes = |arguments: &str| {
        let output = sandbox
            .command(&format!("eval --clear {arguments}"))
            .output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    assert!(notes("seq.bench 1 1").contains("before the first clock edge"));
    assert!(notes("seq.bench --csv rows.csv").contains("each row starts again"));
    for arguments in [
        "seq.bench 1 1 --cycles 1",
        "seq.bench --stimulus rows.csv",
        "add8.blif 1 1",
    ] {
        assert!(!notes(arguments).contains("of state"), "{arguments}");
    }
}

#[test]
fn memory_is_predicted_for_what_is_left_of_the_cycles() {
    let sandbox = with_netlists();
    sandbox.ok("inspect seq.bench --cycles 30000 --memory-limit 100M");
    sandbox.ok("inspect seq.bench --cycles 300000 --public a=0 --memory-limit 10M");
    sandbox.ok("inspect counter.blif --cycles 20000 --public rst=0,en=1 --memory-limit 10M");
    sandbox.refuses(
        1,
        "inspect seq.bench --cycles 300000 --memory-limit 10M",
        &["MiB"],
    );
}

#[cfg(unix)]
#[test]
fn a_table_is_run_through_a_pipe() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.write("rows.csv", "a,b\n1,2\n250,9\n");
    sandbox.ok("encrypt add8.blif --csv rows.csv -k keys/secret.key -o in.ct");
    let script = "cat in.ct | \"$0\" run add8.blif /dev/stdin -k keys/server.key -o out.ct";
    let mut shell = Command::new("sh");
    succeed(
        shell
            .args(["-c", script, crate::sandbox::WHORL])
            .current_dir(sandbox.path("")),
    );
    assert_eq!(
        sandbox.ok("decrypt out.ct -k keys/secret.key"),
        "sum\n3\n259\n"
    );
}

fn with_examples(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in names {
        sandbox.write(
            name,
            std::fs::read(repository().join("examples").join(name)).unwrap(),
        );
    }
    sandbox
}

const AES_KEY: u128 = 0x2b7e_1516_28ae_d2a6_abf7_1588_09cf_4f3c;

/// Writes `blocks.csv` from OpenSSL's encryption of `message`, and gives the CSV of the message itself.
fn encrypt_with_openssl(sandbox: &Sandbox, message: &[u8]) -> String {
    // The counter carries into its high half between the first two blocks.
    let first_counter = u128::from(u64::MAX) + (5 << 64);
    sandbox.write("message", message);
    let mut openssl = Command::new("openssl");
    openssl.args("enc -aes-128-ctr -in message -out sent".split(' '));
    openssl.args([
        "-K",
        &format!("{AES_KEY:032x}"),
        "-iv",
        &format!("{first_counter:032x}"),
    ]);
    succeed(openssl.current_dir(sandbox.path("")));
    let number = |block: &[u8]| u128::from_be_bytes(block.try_into().unwrap());
    let mut blocks = String::from("counter,data\n");
    for (counter, block) in (first_counter..).zip(sandbox.read("sent").chunks(16)) {
        writeln!(blocks, "{counter:#x},{:#x}", number(block)).unwrap();
    }
    sandbox.write("blocks.csv", blocks);
    let lines: String = message
        .chunks(16)
        .map(|block| format!("{}\n", number(block)))
        .collect();
    format!("plain\n{lines}")
}

#[test]
fn transciphering_undoes_openssl() {
    if !has_yosys() || !has_tool("openssl", "version") {
        return;
    }
    let sandbox = with_examples(&["transcipher.v"]);
    let expected = encrypt_with_openssl(&sandbox, b"Two blocks that OpenSSL has sent");
    let line = format!(
        "eval transcipher.v key={AES_KEY} --stimulus blocks.csv --public counter,data --clear"
    );
    assert_eq!(sandbox.ok(&line), expected);
}

#[test]
#[ignore = "takes about half a minute"]
fn transciphering_undoes_openssl_under_encryption() {
    let sandbox = with_examples(&["transcipher.v"]);
    let expected = encrypt_with_openssl(&sandbox, b"Two blocks that OpenSSL has sent");
    sandbox.ok("keygen --out keys");
    sandbox.ok(&format!(
        "encrypt transcipher.v key={AES_KEY} -k keys/secret.key -o key.ct"
    ));
    sandbox.ok("run transcipher.v key.ct --stimulus blocks.csv --public counter,data -k keys/server.key -o out.ct");
    assert_eq!(sandbox.ok("decrypt out.ct -k keys/secret.key"), expected);
}

#[test]
fn the_processor_runs_an_encrypted_program() {
    if !has_yosys() {
        return;
    }
    let sandbox = with_examples(&["processor.v", "multiply.csv"]);
    sandbox.ok("keygen --params toy --insecure --out keys");
    sandbox.ok("encrypt processor.v --stimulus multiply.csv --public load,address -k keys/secret.key -o program.ct");
    let run = "run processor.v --save-state state.ct -k keys/server.key -o out.ct";
    let loading = sandbox.json(&format!(
        "{run} program.ct --stimulus multiply.csv --public load,address"
    ));
    assert_eq!(loading["bootstraps"], 0);
    // Two turns of its loop take 16 cycles, and leaving it three more.
    for (cycles, expected) in [(7, "21,0"), (13, "42,1")] {
        sandbox.ok(&format!(
            "{run} --state state.ct --public load=0,address=0,word=0 --cycles {cycles}"
        ));
        let outputs = sandbox.ok("decrypt out.ct -k keys/secret.key");
        assert_eq!(outputs, format!("accumulator,halted\n{expected}\n"));
    }
}
