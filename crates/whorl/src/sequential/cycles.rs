//! The cycles whose outputs a run gives.

use std::ops::RangeInclusive;
use std::str::FromStr;

use whorl_program::message::quoted;

use crate::error::{Error, ErrorKind, Result, bail};

/// Some of a run's cycles, counted from 1. It parses from text such as `all`, `last` or `1,5-8,last`.
///
/// Outputs come in the order of their cycles, and those that are not taken are not computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputCycles(Vec<RangeInclusive<u64>>);

/// Stands for the last cycle until that is known.
const LAST: u64 = u64::MAX;

impl OutputCycles {
    /// Every cycle.
    pub fn all() -> Self {
        Self(vec![1..=LAST])
    }

    /// The last cycle alone.
    pub fn last() -> Self {
        Self(vec![LAST..=LAST])
    }

    /// These cycles, counted from 1.
    pub fn only(cycles: impl IntoIterator<Item = u64>) -> Self {
        Self(cycles.into_iter().map(|cycle| cycle..=cycle).collect())
    }

    /// The same for a run of `total` cycles, in order and without overlaps.
    pub(super) fn within(&self, total: u64) -> Result<Self> {
        let number = |cycle: u64| if cycle == LAST { total } else { cycle };
        let mut ranges = Vec::new();
        for range in &self.0 {
            let range = number(*range.start())..=number(*range.end());
            for cycle in [range.start(), range.end()] {
                if !(1..=total).contains(cycle) {
                    bail!(
                        Value,
                        "there is no cycle {cycle} to take outputs from; this run has cycles 1 to {total}"
                    );
                }
            }
            ranges.push(range);
        }
        if ranges.is_empty() {
            bail!(Value, "the outputs of at least one cycle must be taken");
        }
        ranges.sort_by_key(|range| *range.start());
        let mut merged: Vec<RangeInclusive<u64>> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last) if range.start() <= last.end() => {
                    *last = *last.start()..=*last.end().max(range.end());
                }
                _ => merged.push(range),
            }
        }
        Ok(Self(merged))
    }

    /// After [`Self::within`].
    pub(super) fn contains(&self, cycle: u64) -> bool {
        let at = self.0.partition_point(|range| *range.end() < cycle);
        self.0.get(at).is_some_and(|range| range.contains(&cycle))
    }

    /// After [`Self::within`].
    pub(super) fn latest(&self) -> u64 {
        self.0.last().map_or(0, |range| *range.end())
    }
}

impl FromStr for OutputCycles {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let cycle = |word: &str| match word.trim() {
            "last" => Some(LAST),
            word => word.parse().ok(),
        };
        let range = |part: &str| match part.split_once('-') {
            None if part.trim() == "all" => Some(1..=LAST),
            None => Some(cycle(part)?..=cycle(part)?),
            Some((first, last)) => Some(cycle(first)?..=cycle(last)?).filter(|r| !r.is_empty()),
        };
        let ranges: Option<Vec<_>> = text.split(',').map(range).collect();
        ranges.map(Self).ok_or_else(|| {
            let message = format!(
                "{} names no cycles; give `all`, `last` or a list such as 1,5-8,last",
                quoted(text)
            );
            Error::new(ErrorKind::Value, message)
        })
    }
}

#[test]
fn lists_are_put_in_order_and_checked() {
    let taken = |text: &str| -> Result<Vec<u64>> {
        let cycles = text.parse::<OutputCycles>()?.within(9)?;
        Ok((1..=9).filter(|&cycle| cycles.contains(cycle)).collect())
    };
    assert_eq!(taken("last, 2-4,3, 1").unwrap(), [1, 2, 3, 4, 9]);
    assert_eq!(taken("7-last").unwrap(), [7, 8, 9]);
    for bad in ["0", "10", "4-2", "", "first", "10-last"] {
        assert!(taken(bad).is_err(), "{bad}");
    }
}
