//! Learns whether a second thread makes a lone rotation faster.
//!
//! The two threads swap data twice a step. That pays if their cores share a cache and are free, and
//! costs if not, and neither can be known beforehand or stays the same.

use std::time::Duration;

/// How many threads one rotation takes. A batch of several always takes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threading {
    One,
    /// Two, each with half of the key and half of the transforms.
    Halves,
    /// Two, one of which builds key bundles (Zhou et al.).
    Bundles,
}

/// One rotation in this many tries the way that was slower.
const RETRY_PERIOD: u32 = 24;

#[derive(Default)]
pub(crate) struct Pace {
    /// Recent times on one thread and on two; zero until tried.
    times: [Duration; 2],
    rotations: u32,
}

impl Pace {
    pub fn choose(&self) -> Threading {
        let retry = self.rotations % RETRY_PERIOD == RETRY_PERIOD - 1;
        if (self.times[1] < self.times[0]) != retry {
            Threading::Halves
        } else {
            Threading::One
        }
    }

    pub fn record(&mut self, threading: Threading, time: Duration) {
        let recent = &mut self.times[usize::from(threading == Threading::Halves)];
        *recent = if recent.is_zero() {
            time
        } else {
            (*recent + time) / 2
        };
        self.rotations = self.rotations.wrapping_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_faster_way_is_found_again_when_the_machine_changes() {
        let mut pace = Pace::default();
        for (halves_ms, faster) in [
            (6, Threading::Halves),
            (30, Threading::One),
            (6, Threading::Halves),
        ] {
            let mut right = 0;
            for _ in 0..1000 {
                let threading = pace.choose();
                pace.record(
                    threading,
                    Duration::from_millis(if threading == Threading::One {
                        10
                    } else {
                        halves_ms
                    }),
                );
                right += u32::from(threading == faster);
            }
            assert!(right > 880, "{right}");
        }
    }
}
