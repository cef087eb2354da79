//! Budgets, random numbers and the public circuits.

use std::path::{Path, PathBuf};

use whorl_compile::circuit::Circuit;
use whorl_compile::netlist::{self, Options};
use whorl_program::budget::Budget;
use whorl_program::port::Port;
use whorl_program::program::Program;

/// A budget whose `bits`-bit tables take `weight`, with half of their margin spent on the switches.
pub fn budget(unit_bits: u32, bits: u32, weight: u64) -> Budget {
    let variance_per_squared_margin = 13.11f64.powi(-2);
    let allowed = 0.25f64.powi(bits as i32 + 1) * variance_per_squared_margin;
    let wire_variance = allowed / 2.0 / (weight as f64 + 0.01);
    Budget::new(
        unit_bits,
        wire_variance,
        allowed / 2.0,
        variance_per_squared_margin,
    )
}

/// Like the `gate` preset's.
pub fn gate() -> Budget {
    budget(2, 2, 24)
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.word() % bound as u64) as usize
    }

    pub fn bits(&mut self, count: usize) -> Vec<bool> {
        (0..count).map(|_| self.word() & 1 == 1).collect()
    }
}

/// The folder of public circuits beside the repository. Only CI insists on it.
pub fn public_circuits() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/circuits");
    if !folder.is_dir() {
        assert!(
            std::env::var_os("CI").is_none(),
            "{} is missing",
            folder.display()
        );
        eprintln!("skipped: {} is missing", folder.display());
        return None;
    }
    Some(folder)
}

pub fn try_parse(text: impl AsRef<[u8]>) -> Result<Circuit, netlist::Error> {
    netlist::parse(Path::new("test"), text.as_ref(), &Options::default())
}

pub fn parse(text: impl AsRef<[u8]>) -> Circuit {
    try_parse(text).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub fn assert_refused(text: impl AsRef<[u8]>, expected: &str) {
    let message = try_parse(text).map(|_| ()).expect_err(expected).to_string();
    assert!(message.contains(expected), "`{message}` lacks `{expected}`");
}

/// Runs a program on one value for each input port.
pub fn run_program(circuit: &Circuit, program: &Program, values: &[u64]) -> Vec<u64> {
    assert_eq!(values.len(), circuit.inputs().len());
    let mut bits = vec![false; program.inputs()];
    for (port, value) in circuit.inputs().iter().zip(values) {
        port.positions
            .iter()
            .enumerate()
            .for_each(|(bit, &at)| bits[at as usize] = value >> bit & 1 == 1);
    }
    assert!(program.is_exact_on(&bits));
    let bits = program.evaluate(&bits);
    let value = |port: &Port| {
        port.positions
            .iter()
            .rev()
            .fold(0, |value, &at| value << 1 | u64::from(bits[at as usize]))
    };
    circuit.outputs().iter().map(value).collect()
}

pub fn run(circuit: &Circuit, values: &[u64], cycles: usize) -> Vec<u64> {
    run_program(
        circuit,
        &circuit.compile(&gate(), 2, cycles).unwrap(),
        values,
    )
}

pub fn has_yosys() -> bool {
    let found = std::process::Command::new("yosys")
        .arg("-V")
        .output()
        .is_ok();
    if !found {
        assert!(std::env::var_os("CI").is_none(), "Yosys is missing");
        eprintln!("skipped: Yosys is missing");
    }
    found
}
