//! The clear side of scalar multiplication (Klemsa, section 3.3.2): recoding, windows and chains.

use num_bigint::BigUint;

const WINDOW: usize = 12;
/// No odd window needs an intermediate value this large for its shortest chain.
const LARGEST_LINK: i32 = 1 << 15;

/// Koyama and Tsuruoka's signed binary digits, least significant first: few non-zero digits, and long
/// runs of zeros. Stretches that are mostly ones are complemented.
pub fn recode(scalar: &BigUint) -> Vec<i32> {
    let mut digits: Vec<i32> = (0..=scalar.bits())
        .map(|position| scalar.bit(position).into())
        .collect();
    let Some(top) = (scalar.bits() as usize).checked_sub(1) else {
        return Vec::new();
    };
    let bits = digits.clone();
    // A stretch starts with a one and is followed by a zero, or by the top.
    let mut complement = |start: usize, end: usize| {
        digits[start + 1..end]
            .iter_mut()
            .for_each(|digit| *digit -= 1);
        (digits[start], digits[end]) = (-1, 1);
    };
    // `lead` is the ones less the zeros so far. It turns at its lowest outside a stretch, and its highest inside.
    let (mut lead, mut turn, mut turned_at, mut start) = (0, 0, 0, None);
    for (position, bit) in bits[..top].iter().enumerate() {
        lead += 2 * bit - 1;
        let gain = if start.is_some() {
            turn - lead
        } else {
            lead - turn
        };
        if gain >= 3 {
            start = match start {
                Some(start) => {
                    complement(start, turned_at);
                    None
                }
                None => Some(turned_at),
            };
        }
        if !(0..3).contains(&gain) {
            (turn, turned_at) = (lead, position + 1);
        }
    }
    if let Some(start) = start {
        complement(start, if turn <= lead { top + 1 } else { turned_at });
    }
    digits
}

/// Odd values of at most 12 digits, each with its shift, that add up to `digits`.
pub fn windows(digits: &[i32]) -> Vec<(i32, usize)> {
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(shift) = (next..digits.len()).find(|&position| digits[position] != 0) {
        next = (shift + WINDOW).min(digits.len());
        found.push((
            digits[shift..next]
                .iter()
                .rev()
                .fold(0, |value, digit| 2 * value + digit),
            shift,
        ));
    }
    found
}

/// `value = odd + doubled · 2^shift`, where `odd` and `doubled` are plus or minus earlier values, or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub value: i32,
    pub odd: i32,
    pub doubled: i32,
    pub shift: usize,
}

/// A shortest addition-subtraction chain with free doubling (Definition 3.2) for an odd positive window.
pub fn shortest_chain(target: i32) -> Vec<Link> {
    let mut chain = Vec::new();
    let mut length = 0;
    while target != 1 && !extend(&mut chain, length, target) {
        length += 1;
    }
    chain
}

/// Tries to reach `target` with `spare` more links and a last one.
fn extend(chain: &mut Vec<Link>, spare: usize, target: i32) -> bool {
    let values: Vec<i32> = std::iter::once(1)
        .chain(chain.iter().map(|link| link.value))
        .collect();
    let signed = || values.iter().flat_map(|&value| [value, -value]);
    for odd in signed() {
        if spare == 0 {
            let shift = (target - odd).trailing_zeros() % 32;
            let doubled = (target - odd) >> shift;
            if values.contains(&doubled.abs()) {
                chain.push(Link {
                    value: target,
                    odd,
                    doubled,
                    shift: shift as usize,
                });
                return true;
            }
            continue;
        }
        for (doubled, shift) in
            signed().flat_map(|doubled| (1..16).map(move |shift| (doubled, shift)))
        {
            let value = odd + (doubled << shift);
            if (1..LARGEST_LINK).contains(&value) && !values.contains(&value) {
                chain.push(Link {
                    value,
                    odd,
                    doubled,
                    shift,
                });
                if extend(chain, spare - 1, target) {
                    return true;
                }
                chain.pop();
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn weight(digits: &[i32]) -> usize {
        digits.iter().filter(|&&digit| digit != 0).count()
    }

    #[test]
    fn recoding_keeps_the_value_with_few_digits() {
        assert_eq!(
            recode(&885u32.into()),
            [-1, -1, 0, -1, 0, 0, 0, -1, 0, 0, 1]
        );
        for scalar in 0..1u32 << 15 {
            let digits = recode(&scalar.into());
            assert!(digits.iter().all(|digit| digit.abs() <= 1));
            let total: i32 = windows(&digits)
                .iter()
                .map(|&(value, shift)| value << shift)
                .sum();
            assert_eq!(total, scalar as i32);
            // The non-adjacent form has the least weight. A short run at the top, as in 7, costs one more.
            assert!(
                weight(&digits) <= ((3 * scalar) ^ scalar).count_ones() as usize + 1,
                "{scalar}"
            );
        }
    }

    #[test]
    fn chains_average_3_10_additions_as_in_appendix_b() {
        let lowest_window = |scalar: u32| windows(&recode(&scalar.into()))[0].0.abs();
        let all: BTreeSet<i32> = (1..4096).step_by(2).map(lowest_window).collect();
        let (mut additions, mut double_and_add) = (0, 0);
        for &window in &all {
            double_and_add += weight(&recode(&window.unsigned_abs().into())) - 1;
            let mut known = vec![1];
            for link in shortest_chain(window) {
                assert!(known.contains(&link.odd.abs()) && known.contains(&link.doubled.abs()));
                assert_eq!(link.value, link.odd + (link.doubled << link.shift));
                known.push(link.value);
            }
            assert_eq!(known.last(), Some(&window));
            additions += known.len() - 1;
        }
        assert_eq!((all.len(), additions, double_and_add), (1792, 5558, 6956));
        assert_eq!(
            [805, 3195, 885].map(|window| shortest_chain(window).len()),
            [3; 3]
        );
    }
}
