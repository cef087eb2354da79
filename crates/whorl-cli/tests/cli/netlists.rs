//! Netlists and Verilog as people and their tools write them. `WHORL_YOSYS` chooses the Yosys to test.

use std::fmt::Write;
use std::process::Command;

use crate::sandbox::{Sandbox, repository, succeed};

/// Whether a tool is installed. Only CI insists on it.
pub fn has_tool(program: &str, version_flag: &str) -> bool {
    let found = Command::new(program).arg(version_flag).output().is_ok();
    if !found {
        assert!(std::env::var_os("CI").is_none(), "{program} is missing");
        eprintln!("skipped: {program} is missing");
    }
    found
}

fn yosys() -> String {
    std::env::var("WHORL_YOSYS").unwrap_or("yosys".into())
}

pub fn has_yosys() -> bool {
    has_tool(&yosys(), "-V")
}

/// With a copy of `tests/netlists`.
pub fn with_netlists() -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = repository().join("crates/whorl-cli/tests/netlists");
    for file in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        sandbox.write(&name, std::fs::read(file.path()).unwrap());
    }
    sandbox
}

/// The outputs, on one line, and the messages of `eval --clear`.
#[track_caller]
fn eval(sandbox: &Sandbox, arguments: &str) -> (String, String) {
    let mut command = sandbox.command(&format!("eval --clear {arguments}"));
    let output = command.output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{arguments}: {messages}");
    let outputs = String::from_utf8(output.stdout).unwrap();
    (outputs.trim().replace('\n', ", "), messages)
}

/// Each case must give its outputs, and no warning.
#[track_caller]
fn assert_outputs(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    for (arguments, expected) in cases {
        let (outputs, messages) = eval(sandbox, arguments);
        assert_eq!(outputs, *expected, "{arguments}");
        assert!(!messages.contains("warning"), "{arguments}: {messages}");
    }
}

#[track_caller]
fn assert_warns(sandbox: &Sandbox, arguments: &str, expected: &str, warning: &str) {
    let (outputs, messages) = eval(sandbox, arguments);
    assert_eq!(outputs, expected, "{arguments}");
    let is_it = |line: &str| line.starts_with("warning: ") && line.contains(warning);
    assert!(messages.lines().any(is_it), "{arguments}: {messages}");
}

/// Writes `name.v`, a module with these ports and this body.
fn module(sandbox: &Sandbox, name: &str, ports: &str, body: &str) {
    let text = format!("module {name}({ports});\n{body}\nendmodule\n");
    sandbox.write(&format!("{name}.v"), text);
}

fn run_yosys(sandbox: &Sandbox, script: &str) {
    let mut command = Command::new(yosys());
    command
        .args(["-q", "-p", script])
        .env("HOME", sandbox.path(""));
    succeed(command.current_dir(sandbox.path("")));
}

#[test]
fn files_that_may_be_cut_short_get_a_warning() {
    let sandbox = with_netlists();
    assert_warns(&sandbox, "cut.blif 200 99", "sum = 43", "no `.end`");
    sandbox.write("or.blif", ".inputs a b\n.outputs y\n.names a b y\n1- 1\n");
    assert_warns(&sandbox, "or.blif 0 1", "y = 0", "or.blif: the file has no");
    // The last number was 10.
    sandbox.write("and.aag", "aag 6 2 0 1 1\n2\n10\n12\n12 2 1");
    assert_warns(&sandbox, "and.aag 1 0", "o0 = 1", "line 5: the last line");
}

#[test]
fn declared_clocks_are_checked_like_any_other() {
    let sandbox = with_netlists();
    let two = ".inputs a\n.outputs q\n.clock c d\n.latch a m re c 0\n.latch m q re d 0\n.end\n";
    sandbox.write("two.blif", two);
    let nil = ".inputs a\n.outputs q\n.latch a m re NIL 0\n.latch m q fe NIL 0\n.end\n";
    sandbox.write("nil.blif", nil);
    for (arguments, cause) in [
        ("clock_gated.blif clk=0 en=0", "clock that is not an input"),
        ("clock_both_edges.blif 1", "another clock or edge"),
        ("two.blif 1", "another clock or edge"),
        ("nil.blif 1", "another clock edge"),
    ] {
        sandbox.refuses(1, &format!("eval --clear --cycles 2 {arguments}"), &[cause]);
    }
    let shared = ".model top\n.inputs a\n.outputs q\n.clock c\n.latch a m re c 0\n\
        .subckt stage d=m q=q\n.end\n.model stage\n.inputs d\n.outputs q\n.clock c\n.latch d q re c 0\n.end\n";
    sandbox.write("shared.blif", shared);
    assert_outputs(
        &sandbox,
        &[
            ("shared.blif 1 --cycles 2", "q = 0"),
            ("shared.blif 1 --cycles 3", "q = 1"),
        ],
    );
}

#[test]
fn what_other_tools_write_is_read_without_yosys() {
    let sandbox = with_netlists();
    let lut = "INPUT(a)\nINPUT(b)\nINPUT(c)\nOUTPUT(y)\nOUTPUT(n)\ny = LUT 0xca ( a, b, c )\nn = LUT 0x5 ( a )\n";
    sandbox.write("lut.bench", lut);
    let flop = "INPUT(a)\nOUTPUT(q)\nq = DFFRSE( a, gnd, gnd, gnd, gnd )\n";
    sandbox.write("flop.bench", flop);
    let gates = ".inputs a b c\n.outputs y\n.gate $_OAI3_ A=a B=b C=c Y=y\n.end\n";
    sandbox.write("gates.blif", gates);
    let names = ".inputs a b\n.outputs y\n.names a b y \\\n\n11 1\n.end\n";
    sandbox.write("names.blif", names);
    sandbox.write("dead.bench", "INPUT(a)\nOUTPUT(a)\nu = AND(u, nowhere)\n");
    assert_outputs(
        &sandbox,
        &[
            ("abc_lut.bench 1 0", "y = 1, one = 1"),
            ("lut.bench 1 0 0", "y = 1, n = 0"),
            ("lut.bench 1 0 1", "y = 0, n = 0"),
            ("flop.bench 1 --cycles 2", "q = 1"),
            ("continuation.blif a=1 b=1", "y = 1"),
            ("names.blif 1 1", "y = 1"),
            ("dead.blif 1", "y = 0"),
            ("dead.bench 1", "a = 1"),
            ("upto.blif 1", "y = 2"),
            ("gates.blif 0 1 1", "y = 0"),
            ("aoi.json 1 1 0 --no-yosys", "y = 0"),
            ("flat_scopeinfo.json 1 2 --no-yosys", "y = 3"),
        ],
    );
    let counter = "counter.blif rst=0 en=1 --cycles 4";
    assert_warns(&sandbox, counter, "n = 3", "start at 0");
    sandbox.refuses(1, "eval gate.v 1 1 --no-yosys", &["may not be started"]);
}

#[test]
fn every_form_that_yosys_writes_gives_its_source_s_result() {
    if !has_yosys() {
        return;
    }
    let sandbox = with_netlists();
    let body = "reg [0:3] log [0:3]; reg [1:0] at; \
        always @(posedge clk or negedge rst_n) if (!rst_n) at <= 1; else if (en) at <= at + 1; \
        always @(negedge ~clk) begin log[at] <= a * 3 + sum; if (clear) sum <= 5; else if (en) sum <= sum + a; \
        old <= log[at + 2'd1]; end";
    let ports = "input clk, rst_n, en, clear, input [2:5] a, output reg [0:3] sum, old";
    module(&sandbox, "mixed", ports, body);
    run_yosys(
        &sandbox,
        "read_verilog mixed.v; proc; write_json words.json; alumacc; opt; memory -nomap; opt; \
         write_json coarse.json; synth; abc -g cmos4; opt_clean; \
         write_json gates.json; write_blif gates.blif; write_verilog -noexpr gates.v; \
         abc -lut 4; opt_clean; write_json luts.json",
    );
    let inputs = "rst_n=1 en=1 clear=0 a=3 --cycles 7";
    let forms = "mixed.v words.json coarse.json gates.json gates.blif gates.v luts.json";
    for form in forms.split(' ') {
        let (outputs, _) = eval(&sandbox, &format!("{form} {inputs}"));
        assert_eq!(outputs, "sum = 2, old = 15", "{form}");
    }
}

#[test]
fn what_yosys_would_get_wrong_is_right_or_refused() {
    if !has_yosys() {
        return;
    }
    let sandbox = with_netlists();
    let ports = "input [7:0] x, input [1:0] i, output [3:0] y";
    module(&sandbox, "times3", ports, "assign y = x >> (i * 3);");
    module(&sandbox, "part", ports, "assign y = x[i * 2 +: 2] + 4'd0;");
    module(&sandbox, "not_x", ports, "assign y = x !== 8'bx ? 1 : 2;");
    module(&sandbox, "is_z", ports, "assign y = i[0] === 1'bz;");
    let body = "always @* case (i) 2'b0x: y = 9; default: y = 1; endcase";
    module(&sandbox, "label", "input [1:0] i, output reg [3:0] y", body);
    assert_outputs(
        &sandbox,
        &[
            ("shift_base32.v x=31 i=1", "y = 0"),
            ("times3.v x=255 i=2", "y = 3"),
            ("part.v x=0x2f i=2", "y = 2"),
            ("case_eq_x.v 3", "y = 3"),
            ("not_x.v 0 0", "y = 1"),
            ("label.v 0", "y = 1"),
            ("upto.v 1", "y = 2"),
        ],
    );
    assert_warns(&sandbox, "is_z.v 0 0", "y = 0", "tri-state");
    let ports = "input clk, a, b, output reg [1:0] q";
    let events = "always @(posedge clk or posedge a or posedge b)";
    let body = format!("{events} if (a) q <= 0; else if (b) q <= 3; else q <= 1;");
    module(&sandbox, "clear_first", ports, &body);
    let body = format!("{events} if (b) q <= 2; else if (a) q <= 1; else q <= 0;");
    module(&sandbox, "values", ports, &body);
    for (arguments, expected) in [
        ("set_first.v set=1 clear=1 d=0", "q = 1\n"),
        ("clear_first.v 1 1", "q = 0\n"),
        ("values.v 1 1", "q = 2\n"),
    ] {
        let mut command = sandbox.command(&format!("eval --clear {arguments}"));
        let output = command.output().unwrap();
        let is_refused = String::from_utf8_lossy(&output.stderr).contains("use Yosys 0.45");
        let expected = if is_refused { "" } else { expected };
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
        assert_eq!(output.status.success(), !is_refused, "{arguments}");
    }
}

#[cfg(unix)]
#[test]
fn a_yosys_that_is_too_old_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = with_netlists();
    sandbox.write("old", "#!/bin/sh\necho 'Yosys 0.9 (git sha1 1979e0b)'\n");
    std::fs::set_permissions(sandbox.path("old"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = sandbox.command("eval gate.v 1 1 --clear");
    let output = command.env("WHORL_YOSYS", "./old").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        message.contains("Yosys 0.23 or later, and 0.9"),
        "{message}"
    );
}

#[test]
fn yosys_s_warnings_reach_the_user() {
    if !has_yosys() {
        return;
    }
    let sandbox = with_netlists();
    let warning = "implicit.v, line 1: Yosys warns: Identifier `total' is implicitly";
    assert_warns(&sandbox, "implicit.v 5 6", "y = 1", warning);
    module(
        &sandbox,
        "wide",
        "input [1:0] a, output s",
        "half h(a, 1'b0, s);",
    );
    assert_warns(&sandbox, "wide.v 2 --source half.v", "s = 0", "Resizing");
    module(
        &sandbox,
        "range",
        "input [3:0] a, output y",
        "\nassign y = a[4];",
    );
    assert_warns(&sandbox, "range.v 15", "y = 0", "out of bounds");
}

#[test]
fn designs_are_read_as_they_are_written() {
    if !has_yosys() {
        return;
    }
    let sandbox = with_netlists();
    let body = "reg [3:0] t [4:8]; integer i; initial for (i = 4; i < 9; i = i + 1) t[i] = i + 2; \
        assign y = t[at];";
    module(&sandbox, "filled", "input [3:0] at, output [3:0] y", body);
    let body = "wire [4:0] c; assign c[0] = 1; assign c[4:1] = c[3:0] & a; assign y = a ^ c[3:0];";
    module(&sandbox, "chain", "input [3:0] a, output [3:0] y", body);
    let body = "wire open; half h(.a(a), .b(open), .s()); assign y = a | (open & 1'b0);";
    module(&sandbox, "unused", "input a, output y", body);
    assert_outputs(
        &sandbox,
        &[
            ("rom_initial.v 2", "y = 5"),
            ("filled.v 8", "y = 10"),
            ("shared_loop.v 1", "reversed = 8, ones = 1"),
            ("chain.v 7", "y = 8"),
            ("unused.v 1 --source half.v", "y = 1"),
            ("gate.v 1 1", "y = 1"),
            ("all.v 1 0", "s = 1"),
            ("top.v 1 0 --source half.v", "s = 1"),
            ("half.v 1 0 --source top.v --source ./half.v", "s = 1"),
            ("iface.sv 3 --top top", "y = 4"),
            ("guard.v 1 --top top", "y = 14"),
            ("guard.v 1", "y = 14"),
            ("keyword.v 1", "bit = 1"),
            ("recursive.v 7", "y = 1"),
        ],
    );
}

#[test]
fn sources_includes_parameters_and_defines_make_one_design() {
    if !has_yosys() {
        return;
    }
    let sandbox = with_netlists();
    for folder in ["a b;c", "headers"] {
        std::fs::create_dir(sandbox.path(folder)).unwrap();
    }
    sandbox.write("headers/step.vh", "`ifndef STEP\n`define STEP 1\n`endif\n");
    sandbox.write(
        "sizes.sv",
        "package sizes; localparam BYTE = 8; endpackage\n",
    );
    sandbox.write("a b;c/rom.hex", "11 22\n");
    sandbox.write(
        "a b;c/-rom.v",
        "module rom(input logic, output [7:0] y); reg [7:0] m [0:1];\n\
         initial $readmemh(\"rom.hex\", m); assign y = m[logic]; endmodule\n",
    );
    sandbox.write(
        "core.sv",
        "`include \"step.vh\"\n\
         module core #(parameter W = sizes::BYTE, parameter MODE = \"add\", parameter BIAS = 0)\n\
         (input [W-1:0] a, output [W-1:0] y, output below); logic [7:0] r; rom u(a[0], r);\n\
         assign y = MODE == \"add\" ? a + r + `STEP : a, below = BIAS - 1 < 0; endmodule\n",
    );
    let run = |more: &[&str]| {
        let mut command =
            sandbox.command("eval --clear core.sv --source sizes.sv --include headers");
        succeed(command.args(["--source", "a b;c/-rom.v"]).args(more))
    };
    assert_eq!(run(&["255"]), "y = 34\nbelow = 1\n");
    let settings = ["255", "--parameter", "W=16", "--define", "STEP=3"];
    assert_eq!(run(&settings), "y = 292\nbelow = 1\n");
    let settings = ["7", "--parameter=MODE=\"\"); $x\"", "--parameter=BIAS=0x10"];
    assert_eq!(run(&settings), "y = 7\nbelow = 0\n");
    let settings = ["0", "--parameter=BIAS=-4", "--define=STEP"];
    assert_eq!(run(&settings), "y = 18\nbelow = 1\n");

    sandbox.write(
        "broken.v",
        "module half(input a, b, output s);\nassign s = ;\nendmodule\n",
    );
    for (arguments, causes) in [
        ("top.v", &["module `half`", "missing", "--source"][..]),
        ("top.v --source gone.v", &["gone.v"]),
        ("top.v --source broken.v", &["broken.v, line 2", "syntax"]),
        (
            "top.v --source half.v --source gate.v",
            &["--top", "`gate`"],
        ),
        ("top.v --include nowhere", &["nowhere"]),
        ("core.sv", &["step.vh"]),
        ("recursive.v --parameter M=2", &["no parameter `M`", "`N`"]),
        ("recursive.v --parameter N=2);x", &["`N` cannot be `2);x`"]),
        ("recursive.v --define A;B", &["`A;B` cannot be defined"]),
        ("guard.v --top part", &["guard.v, line 2", "set W"]),
        ("add8.blif --define X", &["only Verilog"]),
    ] {
        sandbox.refuses(1, &format!("inspect {arguments}"), causes);
    }
}

#[test]
fn a_table_costs_the_same_however_it_is_spelled() {
    if !has_yosys() {
        return;
    }
    let sandbox = Sandbox::new();
    let entry = |x: u32| (x * x * x + 7 * x * x + 91) / 5 % 256;
    let mut array = String::from("wire [7:0] t [0:255]; always @* y = t[x];\n");
    let mut rom = String::from("reg [7:0] t [0:255]; always @* y = t[x];\n");
    let mut case = String::from("always @* case (x)\n");
    let mut constant = String::from("localparam [2047:0] T = 2048'h");
    for x in (0..256).rev() {
        writeln!(array, "assign t[{x}] = {};", entry(x)).unwrap();
        writeln!(rom, "initial t[{x}] = {};", entry(x)).unwrap();
        writeln!(case, "{x}: y = {};", entry(x)).unwrap();
        write!(constant, "{:02x}", entry(x)).unwrap();
    }
    case += "endcase";
    constant += "; always @* y = T[8 * x +: 8];";
    let mut times = Vec::new();
    for body in [array, rom, case, constant] {
        module(&sandbox, "box", "input [7:0] x, output reg [7:0] y", &body);
        let (outputs, _) = eval(&sandbox, "box.v 201");
        assert_eq!(outputs, format!("y = {}", entry(201)));
        let cost = sandbox.json("inspect box.v --threads 1");
        times.push(cost["estimated_seconds"].as_f64().unwrap());
    }
    let builder = whorl::integer::Builder::new();
    let x = builder.input("x", whorl::Type::unsigned(8));
    let table: Vec<u32> = (0..256).map(entry).collect();
    builder.output("y", x.lookup(table));
    let circuit = builder.finish(whorl::integer::Form::TwosComplement, &whorl::Options::new());
    circuit.unwrap().save(sandbox.path("lookup")).unwrap();
    let cost = sandbox.json("inspect lookup --threads 1");
    let lookup = cost["estimated_seconds"].as_f64().unwrap();
    assert!(
        times.iter().all(|&time| time <= 1.05 * lookup),
        "{times:?} against {lookup}"
    );
}

#[test]
fn minterms_cost_what_their_gates_would() {
    let sandbox = Sandbox::new();
    let bootstraps = |inputs: u32, outputs: u32, function: fn(u32) -> u32| {
        let names = |letter: char, count: u32| -> String {
            (0..count).map(|bit| format!(" {letter}{bit}")).collect()
        };
        let (x, y) = (names('x', inputs), names('y', outputs));
        let mut text = format!(".model m\n.inputs{x}\n.outputs{y}\n");
        for output in 0..outputs {
            writeln!(text, ".names{x} y{output}").unwrap();
            for row in (0..1 << inputs).filter(|&row| function(row) >> output & 1 == 1) {
                let cube: String = (0..inputs)
                    .map(|bit| (row >> bit & 1).to_string())
                    .collect();
                writeln!(text, "{cube} 1").unwrap();
            }
        }
        sandbox.write("m.blif", text + ".end\n");
        sandbox.json("inspect m.blif --threads 1 --no-yosys")["bootstraps"].clone()
    };
    assert_eq!(bootstraps(6, 1, |row| row.count_ones() % 2), 1);
    let sum_with_carry = |row: u32| (row & 3) + (row >> 2 & 3) + (row >> 4);
    assert_eq!(bootstraps(5, 3, sum_with_carry), 4);
}

#[test]
fn many_reads_of_one_array_stay_small_tables() {
    if !has_yosys() {
        return;
    }
    const ROUNDS: u32 = 32;
    let entry = |at: u32| (at * at * at + 7 * at * at + 91) / 5 % 16;
    let mut body = String::from("wire [3:0] t [0:127]; wire [31:0] s0 = x;\n");
    for at in 0..128 {
        writeln!(body, "assign t[{at}] = {};", entry(at)).unwrap();
    }
    let x = 0x1234_abcd_u32;
    let mut state = x;
    for round in 0..ROUNDS {
        writeln!(body, "wire [31:0] u{round};").unwrap();
        let mut read = 0;
        for nibble in 0..8 {
            let bits = format!("[{} +: 4]", 4 * nibble);
            let index = format!("{{3'd{nibble}, s{round}{bits}}}");
            writeln!(body, "assign u{round}{bits} = t[{index}];").unwrap();
            read |= entry(16 * nibble + (state >> (4 * nibble) & 15)) << (4 * nibble);
        }
        let rotated = format!("{{u{round}[20:0], u{round}[31:21]}}");
        writeln!(body, "wire [31:0] s{} = {rotated} ^ x;", round + 1).unwrap();
        state = read.rotate_left(11) ^ x;
    }
    write!(body, "assign y = s{ROUNDS};").unwrap();
    let sandbox = Sandbox::new();
    module(&sandbox, "mix", "input [31:0] x, output [31:0] y", &body);
    sandbox.ok("compile mix.v --threads 1 -o mix");
    assert_eq!(
        eval(&sandbox, &format!("mix {x}")).0,
        format!("y = {state}")
    );
    // Spelled out, each read would be hundreds of multiplexers, and compiling them is what takes long.
    let gates = sandbox.json("inspect mix")["gates"].as_u64().unwrap();
    assert!(gates <= 64 * u64::from(ROUNDS), "{gates}");
}

#[test]
fn many_named_values_are_bound() {
    let sandbox = Sandbox::new();
    let count = 80_000;
    let names: Vec<String> = (0..count).map(|index| format!("i{index}")).collect();
    let mut text = format!("OUTPUT(i0)\nOUTPUT(i{})\n", count - 1);
    for name in &names {
        writeln!(text, "INPUT({name})").unwrap();
    }
    sandbox.write("many.bench", text);
    let mut command = sandbox.command("eval --clear many.bench");
    for (index, name) in names.iter().enumerate().rev() {
        command.arg(format!("{name}={}", index % 2));
    }
    assert_eq!(succeed(&mut command), "i0 = 0\ni79999 = 1\n");
}

#[cfg(unix)]
#[test]
fn keys_and_circuits_are_inspected_through_a_pipe() {
    use std::process::Stdio;
    let sandbox = Sandbox::with_toy_keys();
    sandbox.ok("compile add8.blif -o add8.circuit");
    for (file, expected) in [
        ("keys/server.key", "toy (NOT SECURE)"),
        ("keys/secret.key", "keep it private"),
        ("add8.circuit", "sum: u9"),
    ] {
        let mut cat = Command::new("cat");
        let mut cat = cat
            .arg(sandbox.path(file))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut command = sandbox.command("inspect /dev/stdin");
        let report = succeed(command.stdin(cat.stdout.take().unwrap()));
        assert!(report.contains(expected), "{report}");
        cat.wait().unwrap();
    }
}
