use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use super::board::WINDOW;
use super::*;
use crate::budget::Budget;
use crate::program::{Builder, Table};
use crate::sum::{Sum, Torus, Wire, torus};

const BUDGET: Budget = Budget::new(3, 1e-9, 1e-9, 0.005);

fn options(threads: usize) -> Options {
    Options::new(NonZeroUsize::new(threads))
}

fn random(state: &mut u64) -> usize {
    *state = state
        .wrapping_mul(6364136223846793005)
        .wrapping_add(1442695040888963407);
    (*state >> 33) as usize
}

/// Any function of two bits, by its truth table.
fn gate(builder: &mut Builder, truth: usize, a: &Sum, b: &Sum) -> Sum {
    let table = Table::new(3, |slot| torus((truth >> slot & 1) as i32, 3));
    builder.lookup(a + &(b * 2), &table).unwrap()
}

fn build(inputs: u32, outputs: impl FnOnce(&mut Builder, Vec<Sum>) -> Vec<Sum>) -> Program {
    let mut builder = Builder::new(BUDGET, inputs as usize);
    let outputs = outputs(
        &mut builder,
        (0..inputs).map(|input| Wire(input).into()).collect(),
    );
    builder.finish(outputs).unwrap()
}

fn random_program(mut seed: u64, gates: usize) -> Program {
    build(8, |builder, mut wires| {
        for _ in 0..gates {
            let mut recent =
                || wires[wires.len() - 1 - random(&mut seed) % wires.len().min(40)].clone();
            let (a, b) = (recent(), recent());
            wires.push(gate(
                builder,
                [6, 9, 7, 8, 6][random(&mut seed) % 5],
                &a,
                &b,
            ));
        }
        let odd_ones = [
            wires[0].clone(),
            wires[0].clone(),
            Sum::of_constant(torus(1, 3)),
        ];
        wires.into_iter().rev().take(12).chain(odd_ones).collect()
    })
}

fn chain(length: usize) -> Program {
    build(2, |builder, inputs| {
        vec![(0..length).fold(inputs[0].clone(), |x, _| gate(builder, 6, &x, &inputs[1]))]
    })
}

fn bits(row: usize, width: usize) -> Vec<bool> {
    (0..width).map(|bit| row >> (bit % 8) & 1 == 1).collect()
}

/// The clear backend, with counts of its batches and of the wires alive.
#[derive(Default)]
struct Probe {
    alive: Arc<()>,
    most_alive: AtomicUsize,
    /// Each batch's size and helpers.
    batches: Mutex<Vec<(usize, usize)>>,
    fault: Option<fn() -> Result<(), String>>,
    pause: Duration,
}

type Counted = (Torus, Arc<()>);

impl Probe {
    fn wire(&self, value: Torus) -> Counted {
        self.most_alive
            .fetch_max(Arc::strong_count(&self.alive), SeqCst);
        (value, self.alive.clone())
    }

    fn row(&self, row: usize, width: usize) -> Vec<Counted> {
        bits(row, width)
            .into_iter()
            .map(|bit| self.wire(torus(bit.into(), 3)))
            .collect()
    }

    fn lookups_run(&self) -> usize {
        self.batches
            .lock()
            .unwrap()
            .iter()
            .map(|batch| batch.0)
            .sum()
    }
}

impl Backend for Probe {
    type Wire = Counted;
    type Scratch = ();

    fn scratch(&self) {}

    fn batch_size(&self) -> usize {
        8
    }

    fn max_helpers(&self) -> usize {
        1
    }

    fn sum(&self, terms: &[(&Counted, i32)], constant: Torus) -> Counted {
        let terms: Vec<_> = terms
            .iter()
            .map(|&(wire, weight)| (&wire.0, weight))
            .collect();
        self.wire(Clear.sum(&terms, constant))
    }

    fn lookups(
        &self,
        _: &mut (),
        points: Vec<Counted>,
        tables: &[&Table],
        helpers: usize,
    ) -> Result<Vec<Counted>, String> {
        self.batches.lock().unwrap().push((points.len(), helpers));
        self.fault.map_or(Ok(()), |fault| fault())?;
        std::thread::sleep(self.pause);
        let values = Clear.lookups(
            &mut (),
            points.iter().map(|point| point.0).collect(),
            tables,
            0,
        )?;
        Ok(values.into_iter().map(|value| self.wire(value)).collect())
    }
}

/// Row `i` holds the bits of `i`. The run is cancelled, with a snapshot, once `stop_at` lookups are done.
struct Counting<'a> {
    probe: &'a Probe,
    program: &'a Program,
    unread: std::ops::Range<usize>,
    written: Vec<Vec<bool>>,
    stop_at: u64,
    snapshot: Snapshot<Counted>,
}

impl<'a> Counting<'a> {
    fn new(probe: &'a Probe, program: &'a Program, rows: usize) -> Self {
        Self {
            probe,
            program,
            unread: 0..rows,
            written: vec![],
            stop_at: u64::MAX,
            snapshot: Snapshot::default(),
        }
    }

    fn run(&mut self, options: Options) -> Result<(), Error> {
        run_rows(
            self.program,
            self.probe,
            options,
            std::mem::take(&mut self.snapshot),
            self,
        )
    }

    fn assert_right(&self) {
        let expected = (0..self.unread.end)
            .map(|row| self.program.evaluate(&bits(row, self.program.inputs())));
        assert_eq!(self.written, expected.collect::<Vec<_>>());
    }
}

impl Rows<Counted> for Counting<'_> {
    type Error = Error;

    fn read(&mut self) -> Result<Option<Vec<Counted>>, Error> {
        Ok(self
            .unread
            .next()
            .map(|row| self.probe.row(row, self.program.inputs())))
    }

    fn write(&mut self, outputs: Vec<Counted>) -> Result<(), Error> {
        self.written
            .push(outputs.iter().map(|wire| wire.0 != 0).collect());
        Ok(())
    }

    fn tick(&mut self, status: &Status<Counted>) -> Result<(), Error> {
        if status.lookups_done() < self.stop_at {
            return Ok(());
        }
        self.snapshot = status.snapshot();
        Err(Error::Cancelled)
    }
}

#[test]
fn rows_match_the_clear_evaluator_in_order_and_each_lookup_runs_once() {
    for (seed, threads, rows, gates) in [
        (1, 1, 1, 500),
        (2, 2, 0, 9),
        (3, 2, 300, 0),
        (4, 3, 70, 200),
        (5, 8, 9, 900),
    ] {
        for live_wires in [0, 50, 10_000] {
            let (program, probe) = (random_program(seed, gates), Probe::default());
            let mut table = Counting::new(&probe, &program, rows);
            table
                .run(Options {
                    live_wires,
                    ..options(threads)
                })
                .unwrap();
            table.assert_right();
            assert_eq!(probe.lookups_run(), rows * program.lookups().len());
        }
    }
}

#[test]
fn one_row_reports_progress_up_to_its_last_lookup() {
    let (program, mut seen) = (random_program(7, 300), vec![]);
    let inputs = bits(0x5a, 8)
        .into_iter()
        .map(|bit| torus(bit.into(), 3))
        .collect();
    let progress = |done| {
        seen.push(done);
        ControlFlow::Continue(())
    };
    let outputs = run(&program, &Clear, options(2), inputs, progress).unwrap();
    assert_eq!(
        outputs.iter().map(|&wire| wire != 0).collect::<Vec<_>>(),
        program.evaluate(&bits(0x5a, 8))
    );
    assert!(
        seen.is_sorted() && seen[0] == 0 && seen.last() == Some(&(program.lookups().len() as u64))
    );
    let short = run(&program, &Clear, options(2), vec![0; 7], |_| {
        ControlFlow::Continue(())
    });
    assert!(matches!(
        short,
        Err(Error::Inputs {
            expected: 8,
            given: 7
        })
    ));
}

#[test]
fn rows_of_a_chain_fill_the_batches() {
    let (program, probe) = (chain(100), Probe::default());
    Counting::new(&probe, &program, 12).run(options(1)).unwrap();
    assert_eq!(probe.batches.lock().unwrap().len(), 12 * 100 / 8);
}

#[test]
fn a_lone_lookup_gets_an_idle_thread_only_if_there_is_one() {
    for (threads, helpers) in [(1, 0), (2, 1), (4, 1)] {
        let (program, probe) = (chain(20), Probe::default());
        Counting::new(&probe, &program, 1)
            .run(options(threads))
            .unwrap();
        assert_eq!(*probe.batches.lock().unwrap(), [(1, helpers); 20]);
    }
}

#[test]
fn memory_does_not_grow_with_the_rows() {
    let (program, probe) = (chain(5), Probe::default());
    Counting::new(&probe, &program, 5000)
        .run(options(2))
        .unwrap();
    assert!(probe.most_alive.load(SeqCst) < 400);
    assert_eq!(Arc::strong_count(&probe.alive), 1);
}

#[test]
fn work_done_ahead_of_a_chain_stays_within_the_limit() {
    // Every leaf is ready at the start, but the chain uses only one at each step.
    let program = build(100, |builder, inputs| {
        let steps = (0..100).flat_map(|a| (0..a).map(move |b| (a, b)));
        vec![steps.fold(inputs[0].clone(), |x, (a, b)| {
            let leaf = gate(builder, 8, &inputs[a], &inputs[b]);
            gate(builder, 6, &x, &leaf)
        })]
    });
    let most_alive = |live_wires| {
        let probe = Probe::default();
        let mut table = Counting::new(&probe, &program, 1);
        table
            .run(Options {
                live_wires,
                ..options(1)
            })
            .unwrap();
        table.assert_right();
        probe.most_alive.load(SeqCst)
    };
    assert!(most_alive(usize::MAX) > 4000);
    assert!(most_alive(300) < 300 + WINDOW);
}

#[test]
fn a_run_resumes_from_each_snapshot_and_repeats_only_batches_in_flight() {
    for rows in [1, 40] {
        let program = random_program(11, 2000 / rows);
        let probe = Probe {
            pause: Duration::from_micros(100),
            ..Probe::default()
        };
        let total = rows * program.lookups().len();
        let mut table = Counting::new(&probe, &program, rows);
        let options = Options {
            tick: Duration::from_micros(100),
            ..options(2)
        };
        let mut kept = 0;
        for quarter in 1..4 {
            table.stop_at = (total * quarter / 4) as u64;
            assert!(matches!(table.run(options), Err(Error::Cancelled)));
            let Snapshot { written, rows } = &table.snapshot;
            assert_eq!(*written as usize, table.written.len());
            assert_eq!(*written as usize + rows.len(), table.unread.start);
            let in_flight = rows
                .iter()
                .flat_map(|row| &row.done)
                .filter(|&&done| done)
                .count();
            kept = table.written.len() * program.lookups().len() + in_flight;
        }
        let before = probe.lookups_run();
        table.stop_at = u64::MAX;
        table.run(options).unwrap();
        table.assert_right();
        assert!(kept >= total * 3 / 4);
        assert_eq!(probe.lookups_run() - before, total - kept);
    }
}

#[test]
fn a_snapshot_that_does_not_fit_the_program_is_refused() {
    let (program, probe) = (chain(3), Probe::default());
    let cases: [(&[bool], &[u32]); 5] = [
        (&[false, false], &[0, 1]),
        (&[true, false, false], &[1]),
        (&[false, true, false], &[0, 1, 3]),
        (&[false, false, false], &[0, 1, 2]),
        (&[false, false, false], &[0, 1, 99]),
    ];
    for (done, wires) in cases {
        let wires = wires
            .iter()
            .map(|&wire| (wire, Arc::new(probe.wire(0))))
            .collect();
        let mut table = Counting::new(&probe, &program, 0);
        table.snapshot.rows.push(RowSnapshot {
            done: done.to_vec(),
            wires,
        });
        assert!(matches!(table.run(options(2)), Err(Error::Snapshot)));
    }
}

#[test]
fn a_workers_error_or_panic_ends_the_run_with_its_message() {
    let faults: [fn() -> Result<(), String>; 2] = [|| Err("no luck".into()), || panic!("no luck")];
    for fault in faults {
        let (program, probe) = (
            chain(50),
            Probe {
                fault: Some(fault),
                ..Probe::default()
            },
        );
        let error = Counting::new(&probe, &program, 100)
            .run(options(3))
            .unwrap_err();
        assert_eq!(error.to_string(), "a worker failed: no luck");
    }
}

#[test]
fn estimates_follow_the_critical_path_and_the_batches() {
    let speed = Speed {
        latency: 2.0,
        batched: 1.0,
        batch_size: 8,
    };
    let seconds = |program: &Program, rows, threads| {
        estimate_seconds(program, rows, options(threads).threads, speed)
    };
    assert_eq!(seconds(&chain(100), 1, 2), 200.0);
    assert!((seconds(&chain(100), 1000, 2) - 50_000.0).abs() < 1.0);
    // 70 loose lookups come first in the program, yet ride along with a chain of 10 in full batches.
    let program = build(71, |builder, inputs| {
        let mut outputs: Vec<_> = (0..70)
            .map(|i| gate(builder, 8, &inputs[i], &inputs[70]))
            .collect();
        outputs.push((0..10).fold(inputs[0].clone(), |x, _| gate(builder, 6, &x, &inputs[1])));
        outputs
    });
    assert!((seconds(&program, 1, 1) - 80.0).abs() < 1e-6);
}
