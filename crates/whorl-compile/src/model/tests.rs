use super::*;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) % limit
    }

    fn values(&mut self, count: usize, size: i64) -> Vec<i64> {
        let value = |_| self.below(2 * size as u64 + 1) as i64 - size;
        (0..count).map(value).collect()
    }

    /// Inputs of these widths, many of them at an end of their range.
    fn inputs(&mut self, widths: &[u32]) -> Vec<u32> {
        let input = |&bits: &u32| match self.below(4) {
            0 => 0,
            1 => (1 << bits) - 1,
            _ => self.below(1 << bits) as u32,
        };
        widths.iter().map(input).collect()
    }
}

/// Checks both forms of the model's program, saved and loaded, against `scores`. Gives the bootstraps for scores.
fn check(
    model: &Model,
    budget: &Budget,
    inputs: &[Vec<u32>],
    scores: impl Fn(&[u32]) -> Vec<i64>,
) -> usize {
    let mut bootstraps = 0;
    for reveal in [Reveal::Class, Reveal::Scores] {
        let saved = model.lower(reveal, budget, "").unwrap().to_bytes();
        let circuit = Circuit::from_bytes(&saved).unwrap();
        let program = circuit.compile(budget, 1, 1).unwrap();
        assert!(program.log2_failure(budget) < -115.0);
        bootstraps = program.mix().bootstraps();
        for values in inputs {
            let mut points = Vec::new();
            for (Port { ty, .. }, value) in circuit.inputs().iter().zip(values) {
                let width = ty.encoding.value_bits(ty.width);
                let bits: Vec<bool> = (0..width).map(|bit| value >> bit & 1 == 1).collect();
                points.extend(ty.encoding.encode(&bits, 0));
            }
            let outputs = program.evaluate_points(&points).unwrap();
            let read = |port: &Port| {
                let points = &outputs[port.positions[0] as usize..][..port.positions.len()];
                let plain = || points.iter().map(|&point| point != 0).collect();
                let bits = port.ty.encoding.decode(points).unwrap_or_else(plain);
                let sign = -i64::from(port.ty.signed && bits[bits.len() - 1]);
                bits.iter()
                    .rev()
                    .fold(sign, |n, &bit| n << 1 | i64::from(bit))
            };
            let found: Vec<i64> = circuit.outputs().iter().map(read).collect();
            let scores = scores(values);
            let first_greatest = scores.iter().position(|s| Some(s) == scores.iter().max());
            let expected = match (reveal, &scores[..]) {
                (Reveal::Scores, _) => scores.clone(),
                (Reveal::Class, [score]) => vec![i64::from(*score > 0)],
                (Reveal::Class, _) => vec![first_greatest.unwrap() as i64],
            };
            assert_eq!(found, expected, "{values:?}");
        }
    }
    bootstraps
}

fn full_tree(random: &mut Random, widths: &[u32], depth: u32, outputs: usize, size: i64) -> Tree {
    let split = |index: usize| {
        let feature = random.below(widths.len() as u64) as usize;
        let bits = widths[feature] - random.below(2) as u32;
        Split {
            feature,
            bits,
            threshold: random.below((1 << bits) + 1) as u32,
            left: 2 * index + 1,
            right: 2 * index + 2,
        }
    };
    Tree {
        splits: (0..(1 << depth) - 1).map(split).collect(),
        leaves: (0..1 << depth)
            .map(|_| random.values(outputs, size))
            .collect(),
    }
}

fn scores_of_trees(model: &Trees, inputs: &[u32]) -> Vec<i64> {
    let mut all = Vec::new();
    for ensemble in &model.ensembles {
        let mut scores = ensemble.start.clone();
        for tree in &ensemble.trees {
            let mut node = 0;
            while let Some(split) = tree.splits.get(node) {
                let is_below = inputs[split.feature] % (1 << split.bits) < split.threshold;
                node = if is_below { split.left } else { split.right };
            }
            for (score, value) in scores
                .iter_mut()
                .zip(&tree.leaves[node - tree.splits.len()])
            {
                *score += value;
            }
        }
        all.extend(scores);
    }
    all
}

#[test]
fn trees_give_their_leaves_sums_by_no_bootstrap_until_a_chain_must_be_cut() {
    let mut noisy = Budget::EXAMPLE;
    noisy.controls.as_mut().unwrap().gadgets[1].cmux_gaussian = 2e-7;
    let widths = [1, 4, 7, 9];
    let random = &mut Random(1);
    // Small leaves make ties, and 70 outputs take two rows.
    for (ensembles, trees, depth, outputs, size, budget, is_cut) in [
        (1, 20, 3, 1, 1, Budget::EXAMPLE, false),
        (3, 4, 2, 1, 1, Budget::EXAMPLE, false),
        (1, 2, 0, 2, 9, Budget::EXAMPLE, false),
        (1, 3, 2, 70, 9000, Budget::EXAMPLE, false),
        (1, 30, 3, 3, 1 << 24, noisy, true),
    ] {
        let ensemble = |_| Ensemble {
            start: random.values(outputs, size),
            trees: (0..trees)
                .map(|_| full_tree(random, &widths, depth, outputs, size))
                .collect(),
        };
        let model = Trees {
            feature_bits: widths.to_vec(),
            ensembles: (0..ensembles).map(ensemble).collect(),
        };
        let inputs: Vec<_> = (0..40).map(|_| random.inputs(&widths)).collect();
        let scores = |inputs: &[u32]| scores_of_trees(&model, inputs);
        let bootstraps = check(&Model::Trees(model.clone()), &budget, &inputs, scores);
        assert_eq!(bootstraps > 0, is_cut);
    }
}

fn sum_of(neuron: &Neuron, inputs: &[u32]) -> i64 {
    let terms = neuron.weights.iter().zip(inputs);
    neuron.bias + terms.map(|(w, &x)| w * i64::from(x)).sum::<i64>()
}

#[test]
fn networks_are_exact_on_every_input_of_their_types() {
    let random = &mut Random(2);
    for sizes in [&[5, 1][..], &[5, 3], &[4, 3, 1], &[3, 4, 2, 3]] {
        let mut hidden = Vec::new();
        for pair in sizes[..sizes.len() - 1].windows(2) {
            let unit = |_| Hidden {
                neuron: Neuron {
                    weights: random.values(pair[0], 100),
                    bias: 1 << 15,
                },
                shift: 11,
                table: (0..32).map(|_| random.below(64) as u32).collect(),
            };
            hidden.push((0..pair[1]).map(unit).collect::<Vec<_>>());
        }
        let output = |_| Neuron {
            weights: random.values(sizes[sizes.len() - 2], 5000),
            bias: random.values(1, 5000)[0],
        };
        let network = Network {
            input_bits: 6,
            hidden,
            outputs: (0..sizes[sizes.len() - 1]).map(output).collect(),
        };
        let scores = |inputs: &[u32]| {
            let mut values = inputs.to_vec();
            for layer in &network.hidden {
                let of = |unit: &Hidden| {
                    unit.table[(sum_of(&unit.neuron, &values) >> unit.shift) as usize]
                };
                values = layer.iter().map(of).collect();
            }
            network
                .outputs
                .iter()
                .map(|neuron| sum_of(neuron, &values))
                .collect()
        };
        let inputs: Vec<_> = (0..60).map(|_| random.inputs(&vec![6; sizes[0]])).collect();
        let bootstraps = check(
            &Model::Network(network.clone()),
            &Budget::EXAMPLE,
            &inputs,
            scores,
        );
        assert_eq!(bootstraps == 0, network.hidden.is_empty());
    }
}

#[test]
fn a_sum_that_could_leave_its_table_or_its_bits_is_refused() {
    let neuron = |weight, bias| Neuron {
        weights: vec![weight],
        bias,
    };
    let lower = |hidden: Option<Neuron>, output| {
        let unit = |neuron| Hidden {
            neuron,
            shift: 4,
            table: vec![1; 16],
        };
        let network = Network {
            input_bits: 8,
            hidden: hidden
                .map(|neuron| vec![unit(neuron)])
                .into_iter()
                .collect(),
            outputs: vec![output],
        };
        let model = Model::Network(network);
        model.lower(Reveal::Scores, &Budget::EXAMPLE, "").err()
    };
    assert_eq!(lower(Some(neuron(1, 0)), neuron(1, 0)), None);
    for leaving in [neuron(1, 1), neuron(-1, 254)] {
        let fault = Error::Malformed("a neuron's sum can leave its table");
        assert_eq!(lower(Some(leaving), neuron(1, 0)), Some(fault));
    }
    assert_eq!(lower(None, neuron(1, (1 << 31) - 256)), None);
    assert_eq!(
        lower(None, neuron(1, (1 << 31) - 255)),
        Some(Error::TooWide)
    );
    assert_eq!(lower(None, neuron(1 << 22, 0)), Some(Error::TooNoisy));
}
