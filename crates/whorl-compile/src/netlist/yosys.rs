//! Runs Yosys. Its scripts are constants and designs reach it on standard input, so no file or
//! module name is ever script text.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{Error, MAX_BYTES, decode, json};
use crate::circuit::Circuit;

/// Elaborates every module; the top is chosen from the result. The buffers keep a wire's drivers apart.
const ELABORATE: &str = "read_verilog -sv -noblackbox /dev/stdin; hierarchy; proc -noopt; memory_collect; \
    chformal -remove; insbuf; write_json";

/// Undefined state becomes 0 before any optimisation can choose otherwise. ABC is not run: it would
/// blur the adders that the mapper looks for.
const SYNTHESISE: &str = "read_json input; hierarchy -check; setattr -unset keep_hierarchy; \
    setattr -mod -unset keep_hierarchy; flatten; delete t:$print t:$scopeinfo; memory_collect; memory_map; \
    setundef -zero -init; opt -nodffe -nosdff; wreduce; peepopt; opt_clean; techmap -map ripple.v; alumacc; \
    opt -nodffe -nosdff; async2sync t:$dlatch t:$adlatch t:$dlatchsr t:$sr t:$_DLATCH* t:$_SR_* %% %n; dffunmap; \
    techmap -map ripple.v -map +/techmap.v; opt_expr; opt_clean -purge; write_json";

/// A ripple carry takes one bootstrap a bit, where Yosys's look-ahead unit would take several.
const RIPPLE: &str = r#"(* techmap_celltype = "$lcu" *)
module _80_ripple (P, G, CI, CO);
  parameter WIDTH = 2;
  (* force_downto *) input [WIDTH-1:0] P, G;
  input CI;
  (* force_downto *) output [WIDTH-1:0] CO;
  (* force_downto *) wire [WIDTH:0] carry = {CO, CI};
  assign CO = G | (P & carry[WIDTH-1:0]);
endmodule
"#;

const TIME_LIMIT: Duration = Duration::from_secs(600);

pub fn read_verilog(path: &Path, source: &[u8], top: Option<&str>) -> Result<Circuit, Error> {
    // Includes and memory images are found relative to the working directory.
    let beside = path
        .parent()
        .filter(|parent| parent.is_dir())
        .unwrap_or(Path::new("."));
    json::parse(&run(ELABORATE, source, Some(beside))?, top)
}

/// A JSON design flattened into gates and plain flip-flops.
pub fn synthesise(design: &str) -> Result<String, Error> {
    run(SYNTHESISE, design.as_bytes(), None)
}

fn run(script: &str, input: &[u8], directory: Option<&Path>) -> Result<String, Error> {
    let failed = |error: io::Error| Error::new(format!("Yosys could not be run: {error}"));
    let scratch = tempfile::tempdir().map_err(failed)?;
    let file = |name: &str| scratch.path().join(name);
    fs::write(file("input"), input)
        .and_then(|()| fs::write(file("ripple.v"), RIPPLE))
        .map_err(failed)?;
    let mut child = Command::new(program())
        .args(["-q", "-p", script])
        .current_dir(directory.unwrap_or(scratch.path()))
        // Yosys would otherwise rewrite its history file there.
        .env("HOME", scratch.path())
        .stdin(File::open(file("input")).map_err(failed)?)
        .stdout(File::create(file("output")).map_err(failed)?)
        .stderr(File::create(file("log")).map_err(failed)?)
        .spawn()
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::new(
                "this design needs Yosys, which was not found; install it (`apt install yosys` or \
                 `brew install yosys`), or set WHORL_YOSYS to its path",
            ),
            _ => failed(error),
        })?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait().map_err(failed)? {
            break status;
        }
        if start.elapsed() > TIME_LIMIT {
            child.kill().and_then(|()| child.wait()).map_err(failed)?;
            return Err(Error::new(
                "Yosys did not finish in ten minutes; synthesise the design yourself and give its netlist",
            ));
        }
        std::thread::sleep(Duration::from_millis(5));
    };
    if !status.success() {
        let log = fs::read(file("log")).map_err(failed)?;
        return Err(complaint(&decode(&log)).unwrap_or_else(|| {
            Error::new(format!(
                "Yosys failed ({status}); look for a module that contains itself"
            ))
        }));
    }
    if fs::metadata(file("output")).map_err(failed)?.len() > MAX_BYTES as u64 {
        return Err(Error::new(
            "Yosys made more than 1 GiB of this design; split it, or give it as AIGER",
        ));
    }
    let output = fs::read(file("output")).map_err(failed)?;
    // An `initial $display` prints before the netlist does.
    let output = decode(&output);
    Ok(output[output.rfind("{\n  \"creator\"").unwrap_or(0)..].to_owned())
}

fn program() -> OsString {
    match std::env::var_os("WHORL_YOSYS") {
        Some(path) if Path::new(&path).components().count() > 1 => {
            std::path::absolute(&path).map_or(path, Into::into)
        }
        Some(name) if !name.is_empty() => name,
        _ => "yosys".into(),
    }
}

/// Yosys's error, which reads `[FILE:LINE: ]ERROR: MESSAGE`.
fn complaint(log: &str) -> Option<Error> {
    let (place, message) = log.lines().find_map(|line| line.split_once("ERROR: "))?;
    let line = place
        .strip_prefix("/dev/stdin:")
        .and_then(|line| line.trim_end_matches([':', ' ']).parse().ok());
    let place = if line.is_some() { "" } else { place };
    let text: String = format!("{place}{message}")
        .chars()
        .filter(|c| !c.is_control())
        .take(400)
        .collect();
    Some(Error::at(
        line.unwrap_or(0),
        format!("Yosys refuses the design: {text}"),
    ))
}
