//! Timing on a noisy machine: every task runs once a round, and ratios are taken within a round.

use std::time::Instant;

use tfhe_rs::Task;

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Each task's time in each round, divided by the operations that it does.
/// With `warm`, each timed run follows an untimed one, so that no task starts on another's cache.
pub fn take<const N: usize>(
    rounds: usize,
    warm: bool,
    mut tasks: [(&mut Task, usize); N],
) -> [Vec<f64>; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for ((task, operations), times) in tasks.iter_mut().zip(&mut times) {
            if warm {
                task();
            }
            times.push(seconds(task) / *operations as f64);
        }
    }
    times
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

pub fn print_row(work: &str, theirs: &[f64], ours: &[f64]) {
    let ratios: Vec<f64> = theirs
        .iter()
        .zip(ours)
        .map(|(theirs, ours)| theirs / ours)
        .collect();
    let readable = |times: &[f64]| match median(times) {
        seconds @ 1.0.. => format!("{seconds:.1} s"),
        seconds @ 1e-3.. => format!("{:.1} ms", seconds * 1e3),
        seconds => format!("{:.1} µs", seconds * 1e6),
    };
    println!(
        "| {work} | {} | {} | {:.1} |",
        readable(theirs),
        readable(ours),
        median(&ratios)
    );
}
