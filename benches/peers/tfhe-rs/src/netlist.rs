//! A Bristol Fashion netlist, gate by gate: each level's gates are shared among the threads.

use std::ops::Range;

use rayon::prelude::*;
use tfhe::boolean::prelude::*;

struct Gate {
    kind: String,
    inputs: Vec<usize>,
    output: usize,
}

/// A run that can be paused between levels, so that it can take turns with another.
pub struct Netlist {
    client: ClientKey,
    server: ServerKey,
    levels: Vec<Vec<Gate>>,
    wires: Vec<Ciphertext>,
}

impl Netlist {
    pub fn new(text: &str, inputs: &[bool]) -> Self {
        let (client, server) = crate::work::boolean_keys(&DEFAULT_PARAMETERS_KS_PBS);
        let mut lines = text
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>())
            .filter(|words| !words.is_empty());
        let number = |word: &str| word.parse::<usize>().expect("a Bristol Fashion netlist");
        let wire_count = number(lines.next().expect("a header")[1]);
        let (mut depths, mut levels) = (vec![0; wire_count], Vec::<Vec<Gate>>::new());
        for words in lines.skip(2) {
            let inputs: Vec<usize> = words[2..words.len() - 2]
                .iter()
                .map(|word| number(word))
                .collect();
            let (output, kind) = (
                number(words[words.len() - 2]),
                words[words.len() - 1].to_string(),
            );
            // Free gates get levels of their own, so that they do not spread the others thin.
            let deepest = inputs.iter().map(|&wire| depths[wire]).max().unwrap_or(0);
            depths[output] = if inputs.len() == 1 {
                deepest + 1
            } else {
                (deepest / 4 + 1) * 4
            };
            levels.resize_with(levels.len().max(depths[output] + 1), Vec::new);
            levels[depths[output]].push(Gate {
                kind,
                inputs,
                output,
            });
        }
        let mut wires: Vec<_> = inputs.iter().map(|&bit| client.encrypt(bit)).collect();
        wires.resize(wire_count, server.trivial_encrypt(false));
        Self {
            client,
            server,
            levels,
            wires,
        }
    }

    pub fn levels(&self) -> usize {
        self.levels.len()
    }

    pub fn run(&mut self, levels: Range<usize>) {
        for level in &self.levels[levels] {
            let evaluate = |gate: &Gate| {
                let operand = |index: usize| &self.wires[gate.inputs[index]];
                match gate.kind.as_str() {
                    "AND" => self.server.and(operand(0), operand(1)),
                    "XOR" => self.server.xor(operand(0), operand(1)),
                    "INV" => self.server.not(operand(0)),
                    other => panic!("no {other} gate in this benchmark"),
                }
            };
            let results: Vec<_> = level.par_iter().with_max_len(1).map(evaluate).collect();
            level
                .iter()
                .zip(results)
                .for_each(|(gate, result)| self.wires[gate.output] = result);
        }
    }

    /// The last wires, decrypted.
    pub fn outputs(&self, count: usize) -> Vec<bool> {
        self.wires[self.wires.len() - count..]
            .iter()
            .map(|wire| self.client.decrypt(wire))
            .collect()
    }
}
