//! Every blind rotation side by side: `cargo bench --bench rotations [PRESET...]`.
//!
//! The methods take turns, so that a noisy machine slows all of them alike. Times are medians, in
//! milliseconds for one bootstrap with its key switch.

use std::time::Instant;

use whorl_params::{Literal, presets};
use whorl_tfhe::{
    Lwe, SecretKey, SecretRng, ServerKey, StoredServerKey, Table, Threading, Workspace,
};

const DEFAULT_PRESETS: &str = "paper-tfhe paper-addends2 paper-addends3 paper-baseline paper-block2 paper-block3 \
    paper-block4 paper-block5 paper-block6 gate-classic gate-addends2 gate-addends3 gate lut5";
const ROUNDS: usize = 7;

struct Subject {
    secret: SecretKey,
    server: ServerKey,
    workspace: Workspace,
    wires: Vec<Lwe>,
    times: [Vec<f64>; 5],
}

impl Subject {
    fn new(set: &Literal) -> Self {
        let mut rng = SecretRng::from_system().expect("random numbers");
        let secret = SecretKey::generate(set, &mut rng);
        let server = ServerKey::prepare(set, &StoredServerKey::generate(&secret, &mut rng, 2), 2);
        let wires = secret
            .encrypt(&vec![0; server.batch_size()], &mut rng)
            .expand(set);
        Self {
            secret,
            workspace: server.workspace(),
            server,
            wires,
            times: Default::default(),
        }
    }

    fn take_turn(&mut self) {
        let full = self.wires.len();
        let ways = [
            (1, Threading::One),
            (1, Threading::Halves),
            (1, Threading::Bundles),
            (full, Threading::One),
        ];
        for ((batch, threading), times) in ways.into_iter().zip(&mut self.times) {
            let lookups: Vec<_> = self.wires[..batch]
                .iter()
                .map(|wire| (wire, Table::Clear(&[1 << 30])))
                .collect();
            for _ in 0..if batch == 1 { 4 } else { 2 } {
                let start = Instant::now();
                let results = self
                    .server
                    .bootstrap_with(&mut self.workspace, &lookups, threading);
                times.push(start.elapsed().as_secs_f64() * 1e3 / batch as f64);
                assert!(
                    results
                        .iter()
                        .all(|wire| self.secret.phase(wire).abs_diff(1 << 30) < 1 << 29)
                );
            }
        }
        let samples = vec![Lwe::trivial(self.server.literal().glwe_dimension(), 0); full];
        let start = Instant::now();
        self.server.switch_key(samples.iter());
        self.times[4].push(start.elapsed().as_secs_f64() * 1e3 / full as f64);
    }
}

fn main() {
    let mut names: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    if names.is_empty() {
        names = DEFAULT_PRESETS
            .split_whitespace()
            .map(String::from)
            .collect();
    }
    let mut subjects: Vec<_> = names
        .iter()
        .map(|name| Subject::new(&presets::get(name).expect("a preset's name")))
        .collect();
    for _ in 0..ROUNDS {
        subjects.iter_mut().for_each(Subject::take_turn);
    }
    println!(
        "| Preset | Rotation | Alone | Two threads, halves | Two threads, bundles | Batched | Of that, key switch |"
    );
    println!("|---|---|---|---|---|---|---|");
    for subject in &mut subjects {
        let medians = subject.times.each_mut().map(|times| {
            times.sort_by(f64::total_cmp);
            format!("{:.2}", times[times.len() / 2])
        });
        let set = subject.server.literal();
        println!(
            "| `{}` | {:?} | {} |",
            set.name,
            set.rotation,
            medians.join(" | ")
        );
    }
}
