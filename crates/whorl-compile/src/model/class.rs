//! From scores to a class, on the server.

use whorl_program::program::{Bit, Builder, WideSum};
use whorl_program::sum::{Sum, torus};

use super::Error;
use crate::arithmetic::carry::{Networks, less};
use crate::arithmetic::{LogicGates, Word};
use crate::logic::{Logic, Signal};
use crate::map::map;

/// The bits of [`Reveal::Class`](super::Reveal::Class), lowest first.
pub fn of_scores(builder: &mut Builder, scores: &[WideSum]) -> Result<Vec<Sum>, Error> {
    if let [score] = scores {
        return Ok(vec![is_positive(builder, score)?]);
    }
    let mut logic = Logic::default();
    let mut inputs: Vec<Bit> = Vec::new();
    let mut words = Vec::with_capacity(scores.len());
    for score in scores {
        inputs.extend(builder.exact_bits(score)?);
        let bits = score.scales.iter().map(|_| logic.input()).collect();
        words.push(Word { bits, signed: true });
    }
    let place = first_greatest(&mut logic, words);
    let program = map(&logic, &place, &builder.budget().without_controls(), 1)?;
    Ok(builder.inline(&program, &inputs)?)
}

/// A score is positive if one less than it has no sign.
fn is_positive(builder: &mut Builder, score: &WideSum) -> Result<Sum, Error> {
    let less_one = |(sum, scale): (&Sum, u32)| sum.clone().shifted(torus(-1, scale));
    let scales = score.scales.iter().zip(1..).map(less_one).collect();
    let bits = builder.exact_bits(&WideSum { scales })?;
    let sign = &bits[bits.len() - 1];
    let no_sign = (-&sign.sum).shifted(torus(1, sign.bits));
    Ok(builder.recode(&no_sign, sign.bits, builder.budget().unit_bits)?)
}

/// A knockout tournament, in which the earlier word wins a tie. Each round adds a bit to the winners' places.
fn first_greatest(logic: &mut Logic, words: Vec<Word>) -> Vec<Signal> {
    let mut players: Vec<(Word, Vec<Signal>)> =
        words.into_iter().map(|word| (word, Vec::new())).collect();
    while players.len() > 1 {
        let mut winners = Vec::new();
        for pair in players.chunks(2) {
            let [(earlier, its_place), (later, later_place)] = pair else {
                let (word, place) = pair[0].clone();
                winners.push((word, [place, vec![Signal::FALSE]].concat()));
                continue;
            };
            let gates = &mut LogicGates::spelled_out(logic, Networks::RIPPLES);
            let later_wins = less(gates, earlier, later);
            let width = earlier.bits.len().max(later.bits.len());
            let mut choose = |if_later: &[Signal], if_earlier: &[Signal]| -> Vec<Signal> {
                let sides = if_later.iter().zip(if_earlier);
                sides.map(|(&a, &b)| logic.mux(later_wins, a, b)).collect()
            };
            let bits = choose(&later.low(width), &earlier.low(width));
            let mut place = choose(later_place, its_place);
            place.push(later_wins);
            winners.push((Word { bits, signed: true }, place));
        }
        players = winners;
    }
    players.remove(0).1
}
