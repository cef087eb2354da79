//! Timing on a noisy machine: every task runs once a round, and ratios are taken within a round.

use std::time::Instant;

use crate::Result;

/// Work that can be repeated. It gives the seconds that one operation took.
pub type Task<'a> = Box<dyn FnMut() -> Result<f64> + 'a>;

/// A task whose `work` does that many operations.
pub fn timed(operations: usize, mut work: impl FnMut() -> Result + 'static) -> Task<'static> {
    Box::new(move || {
        let start = Instant::now();
        work()?;
        Ok(start.elapsed().as_secs_f64() / operations as f64)
    })
}

/// The task with an untimed run before each timed one, so that it does not start on another's cache.
pub fn warmed(mut task: Task) -> Task {
    Box::new(move || {
        task()?;
        task()
    })
}

/// Each task's time in each round.
pub fn take<const N: usize>(rounds: usize, mut tasks: [Task; N]) -> Result<[Vec<f64>; N]> {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (task, times) in tasks.iter_mut().zip(&mut times) {
            times.push(task()?);
        }
    }
    Ok(times)
}

/// Of two ways in which the peer can do some work, the times of the faster.
pub fn faster(ways: [(&str, Vec<f64>); 2]) -> Vec<f64> {
    let [first, second] = ways;
    let (name, times) = if median(&first.1) < median(&second.1) {
        first
    } else {
        second
    };
    eprintln!("TFHE-rs is faster with {name}.");
    times
}

fn median(values: &[f64]) -> f64 {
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
