use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::thread::ThreadId;

use super::board::WINDOW;
use super::*;
use crate::budget::Budget;
use crate::cost::{BatchCost, Costs};
use crate::program::tests::{read_and_shift, remainder_automaton, table_program};
use crate::program::{Builder, Table};
use crate::sum::{Sum, Wire, torus};

const BUDGET: Budget = Budget::new(3, 1e-9, 1e-9, 0.005);

const COSTS: Costs = Costs {
    lookup: BatchCost {
        alone: 2.0,
        batched: 1.0,
        batch_size: 8,
    },
    ..Costs::CPU
};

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

/// The clear engine, with counts of its batches and of the wires alive.
#[derive(Default)]
struct Probe {
    alive: Arc<()>,
    most_alive: AtomicUsize,
    /// Each batch's size and helpers.
    batches: Mutex<Vec<(usize, usize)>>,
    dithers: Mutex<Vec<u64>>,
    threads: Mutex<HashSet<ThreadId>>,
    fault: Option<fn() -> Result<(), String>>,
    pause: Duration,
}

type Counted = (ClearWire, Arc<()>);

impl Probe {
    fn new() -> Arc<Self> {
        Arc::default()
    }

    fn wire(&self, value: ClearWire) -> Counted {
        self.most_alive
            .fetch_max(Arc::strong_count(&self.alive), SeqCst);
        (value, self.alive.clone())
    }

    fn row(&self, row: usize, program: &Program) -> RowInputs<Counted> {
        let point = |bit: bool| ClearWire::Point(torus(bit.into(), program.unit_bits()));
        let bits = bits(row, program.inputs()).into_iter();
        RowInputs {
            wires: bits.map(|bit| Arc::new(self.wire(point(bit)))).collect(),
            seed: (row as u64) << 32,
        }
    }

    fn lookups_run(&self) -> usize {
        self.dithers.lock().unwrap().len()
    }
}

impl Engine for Probe {
    type Wire = Counted;
    type Scratch = ();

    fn scratch(&self) {}

    fn costs(&self) -> Costs {
        COSTS
    }

    fn max_helpers(&self) -> usize {
        1
    }

    fn run(&self, _: &mut (), batch: &Batch<'_, Counted>) -> Result<Vec<Counted>, String> {
        let size = batch.tasks.len();
        self.batches.lock().unwrap().push((size, batch.helpers));
        self.threads
            .lock()
            .unwrap()
            .insert(std::thread::current().id());
        self.fault.map_or(Ok(()), |fault| fault())?;
        std::thread::sleep(self.pause);
        let mut outputs = Vec::new();
        for task in &batch.tasks {
            assert_eq!(Operation::of(task.program, task.node), batch.operation);
            self.dithers.lock().unwrap().push(task.dither);
            outputs.extend(Clear::outputs(task, |wire| &wire.0)?);
        }
        Ok(outputs.into_iter().map(|value| self.wire(value)).collect())
    }

    fn sums(&self, sums: &[Terms<'_, Counted>]) -> Result<Vec<Counted>, String> {
        let point = |terms| Clear::point(terms, |wire: &Counted| &wire.0);
        let value = |terms| Ok(self.wire(ClearWire::Point(point(terms)?)));
        sums.iter().map(value).collect()
    }
}

/// Row `i` holds the bits of `i`. The run is cancelled, with a snapshot, once `stop_at` lookups are done.
struct Counting<'a> {
    probe: &'a Arc<Probe>,
    program: &'a Program,
    unread: std::ops::Range<usize>,
    written: Vec<Vec<bool>>,
    stop_at: u64,
    snapshot: Snapshot<Counted>,
}

impl<'a> Counting<'a> {
    fn new(probe: &'a Arc<Probe>, program: &'a Program, rows: usize) -> Self {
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
        self.run_on(&Pool::new(options))
    }

    fn run_on(&mut self, pool: &Pool<Probe>) -> Result<(), Error> {
        let resume = std::mem::take(&mut self.snapshot);
        pool.run_rows(&Arc::new(self.program.clone()), self.probe, resume, self)
    }

    fn assert_right(&self) {
        let expected = (0..self.unread.end)
            .map(|row| self.program.evaluate(&bits(row, self.program.inputs())));
        assert_eq!(self.written, expected.collect::<Vec<_>>());
    }
}

impl Rows<Counted> for Counting<'_> {
    type Error = Error;

    fn read(&mut self) -> Result<Option<RowInputs<Counted>>, Error> {
        Ok(self
            .unread
            .next()
            .map(|row| self.probe.row(row, self.program)))
    }

    fn write(&mut self, outputs: Vec<Arc<Counted>>) -> Result<(), Error> {
        self.written.push(
            outputs
                .iter()
                .map(|wire| wire.0 != ClearWire::Point(0))
                .collect(),
        );
        Ok(())
    }

    fn tick(&mut self, status: &Status<Counted>) -> Result<(), Error> {
        if status.bootstraps_done() < self.stop_at {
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
            let (program, probe) = (random_program(seed, gates), Probe::new());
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
    let (program, mut seen) = (Arc::new(random_program(7, 300)), vec![]);
    let row = |width| {
        let point = |bit: bool| Arc::new(ClearWire::Point(torus(bit.into(), 3)));
        let wires = bits(0x5a, width).into_iter().map(point).collect();
        RowInputs { wires, seed: 0 }
    };
    let progress = |done| {
        seen.push(done);
        ControlFlow::Continue(())
    };
    let (pool, engine) = (Pool::new(options(2)), Arc::new(Clear));
    let outputs = pool.run(&program, &engine, row(8), progress).unwrap();
    let is_set = |wire: Arc<ClearWire>| *wire != ClearWire::Point(0);
    let outputs: Vec<bool> = outputs.into_iter().map(is_set).collect();
    assert_eq!(outputs, program.evaluate(&bits(0x5a, 8)));
    let total = program.lookups().len() as u64;
    assert!(seen.is_sorted() && seen[0] == 0 && seen.last() == Some(&total));
    let short = pool.run(&program, &engine, row(7), |_| ControlFlow::Continue(()));
    assert!(matches!(
        short,
        Err(Error::Inputs {
            expected: 8,
            given: 7
        })
    ));
}

#[test]
fn branches_in_pieces_match_the_clear_evaluator() {
    let programs = [
        table_program(13, 80),
        read_and_shift(),
        remainder_automaton(200, 7),
    ];
    for (program, threads) in programs.iter().zip([2, 1, 3]) {
        for live_wires in [0, 10_000] {
            let probe = Probe::new();
            let mut table = Counting::new(&probe, program, 8);
            let options = options(threads);
            table
                .run(Options {
                    live_wires,
                    ..options
                })
                .unwrap();
            table.assert_right();
            assert_eq!(probe.lookups_run(), 8 * program.in_pieces().nodes().len());
        }
    }
}

#[test]
fn a_long_automaton_holds_only_a_few_controls_at_once() {
    let (program, probe) = (remainder_automaton(3000, 3), Probe::new());
    let mut table = Counting::new(&probe, &program, 1);
    table.run(options(1)).unwrap();
    table.assert_right();
    // The inputs are 3,000 of these.
    assert!(probe.most_alive.load(SeqCst) < 3000 + 600);
}

#[test]
fn a_snapshot_holds_no_control_or_row_and_is_enough_to_resume() {
    let program = remainder_automaton(400, 7);
    let probe = Probe::new();
    let mut table = Counting::new(&probe, &program, 2);
    let options = Options {
        tick: Duration::ZERO,
        ..options(1)
    };
    table.stop_at = 300;
    assert!(matches!(table.run(options), Err(Error::Cancelled)));
    assert_eq!(table.snapshot.rows.len() + table.written.len(), 2);
    for (_, wire) in table.snapshot.rows.iter().flat_map(|row| &row.wires) {
        assert!(matches!(wire.0, ClearWire::Point(_)));
    }
    table.stop_at = u64::MAX;
    table.run(options).unwrap();
    table.assert_right();
}

#[test]
fn one_thread_is_the_callers_own() {
    let (program, probe) = (random_program(1, 100), Probe::new());
    Counting::new(&probe, &program, 3).run(options(1)).unwrap();
    let own = HashSet::from([std::thread::current().id()]);
    assert_eq!(*probe.threads.lock().unwrap(), own);
}

#[test]
fn dithers_differ_and_do_not_depend_on_the_threads() {
    let program = random_program(9, 300);
    let dithers = |threads| {
        let probe = Probe::new();
        Counting::new(&probe, &program, 5)
            .run(options(threads))
            .unwrap();
        let dithers = probe.dithers.lock().unwrap();
        dithers.iter().copied().collect::<HashSet<u64>>()
    };
    assert_eq!(dithers(1).len(), 5 * program.lookups().len());
    assert_eq!(dithers(1), dithers(3));
}

#[test]
fn runs_share_a_pools_threads_and_with_one_engine_its_batches() {
    for threads in [1, 2] {
        let paused = |fault| {
            Arc::new(Probe {
                pause: Duration::from_micros(300),
                fault,
                ..Probe::default()
            })
        };
        let (shared, apart) = (paused(None), paused(None));
        let faulty = paused(Some(|| Err("no luck".into())));
        let (pool, start) = (Pool::new(options(threads)), Barrier::new(8));
        std::thread::scope(|scope| {
            let engines = [&shared; 6].into_iter().chain([&apart, &faulty]);
            for (run, probe) in engines.enumerate() {
                let (pool, start) = (&pool, &start);
                scope.spawn(move || {
                    let program = chain(100 + run);
                    let mut table = Counting::new(probe, &program, 1);
                    start.wait();
                    match table.run_on(pool) {
                        Ok(()) => table.assert_right(),
                        Err(_) => assert!(probe.fault.is_some()),
                    }
                });
            }
        });
        // A chain alone has only batches of one.
        let largest = |probe: &Probe| probe.batches.lock().unwrap().iter().max().unwrap().0;
        assert!(largest(&shared) > 1 && largest(&apart) == 1);
        assert!(threads == 1 || shared.threads.lock().unwrap().len() <= threads);
    }
}

#[test]
fn rows_of_a_chain_fill_the_batches() {
    let (program, probe) = (chain(100), Probe::new());
    Counting::new(&probe, &program, 12).run(options(1)).unwrap();
    assert_eq!(probe.batches.lock().unwrap().len(), 12 * 100 / 8);
}

#[test]
fn a_lone_lookup_gets_an_idle_thread_only_if_there_is_one() {
    for (threads, helpers) in [(1, 0), (2, 1), (4, 1)] {
        let (program, probe) = (chain(20), Probe::new());
        Counting::new(&probe, &program, 1)
            .run(options(threads))
            .unwrap();
        assert_eq!(*probe.batches.lock().unwrap(), [(1, helpers); 20]);
    }
}

#[test]
fn memory_does_not_grow_with_the_rows() {
    let (program, probe) = (chain(5), Probe::new());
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
        let probe = Probe::new();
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
        let probe = Arc::new(Probe {
            pause: Duration::from_micros(100),
            ..Probe::default()
        });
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
    let (program, probe) = (chain(3), Probe::new());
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
            .map(|&wire| (wire, Arc::new(probe.wire(ClearWire::Point(0)))))
            .collect();
        let mut table = Counting::new(&probe, &program, 0);
        table.snapshot.rows.push(RowSnapshot {
            seed: 0,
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
            Arc::new(Probe {
                fault: Some(fault),
                ..Probe::default()
            }),
        );
        let error = Counting::new(&probe, &program, 100)
            .run(options(3))
            .unwrap_err();
        assert_eq!(error.to_string(), "a worker failed: no luck");
    }
}

#[test]
fn estimates_follow_the_critical_path_and_the_batches() {
    let seconds = |program: &Program, rows, threads| estimate(program, rows, threads, COSTS);
    assert!((seconds(&chain(100), 1, 2) - 200.0).abs() < 1e-6);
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
