use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use whorl_compile::circuit;
use whorl_compile::logic::{Logic, Signal};
use whorl_program::port;

use super::cluster::{self, Cluster};
use super::*;
use crate::file::testing::forge;
use crate::{Circuit, ErrorKind, Options, Program, SecretKey, ServerKey, Type, Value, keygen};

static KEYS: LazyLock<(SecretKey, ServerKey)> = LazyLock::new(toy_keys);
const U4: Type = Type::unsigned(4);

fn options() -> Options {
    Options::new().insecure(true).threads(2)
}

fn toy_keys() -> (SecretKey, ServerKey) {
    keygen(&Params::preset("toy").unwrap(), &options()).unwrap()
}

fn temporary() -> Destination {
    Destination::temporary()
}

/// A circuit from `a` and `b` to `y`, all of four bits.
fn binary(bits: impl FnOnce(&mut Logic, &[Signal], &[Signal]) -> Vec<Signal>) -> Circuit {
    let mut logic = Logic::default();
    let inputs: Vec<_> = (0..8).map(|_| logic.input()).collect();
    let outputs = bits(&mut logic, &inputs[..4], &inputs[4..]);
    let ports =
        |names: &[&str]| port::Port::consecutive(names.iter().map(|&name| (name.into(), U4.0)));
    Circuit::new(circuit::Circuit::from_logic(
        ports(&["a", "b"]),
        ports(&["y"]),
        logic,
        outputs,
    ))
}

/// `a − b`, which is neither associative nor commutative.
fn difference() -> Circuit {
    binary(|logic, a, b| {
        let mut borrow = Signal::FALSE;
        let bit = |(&a, &b): (&Signal, &Signal)| {
            let differs = logic.xor(a, b);
            let result = logic.xor(differs, borrow);
            borrow = logic.majority(!a, b, borrow);
            result
        };
        a.iter().zip(b).map(bit).collect()
    })
}

fn program(circuit: &Circuit) -> Program {
    circuit
        .compile(KEYS.1.params(), &options().threads(1))
        .unwrap()
}

fn encrypt_with(key: &crate::EncryptionKey, columns: &[(&str, Type)], rows: &[Vec<i64>]) -> Table {
    let rows = rows
        .iter()
        .map(|row| Ok(row.iter().map(|&value| value.into()).collect()));
    Table::encrypt(
        key,
        &columns::consecutive(columns.iter().copied()),
        rows,
        &temporary(),
        &options(),
    )
    .unwrap()
}

fn encrypt(columns: &[(&str, Type)], rows: &[Vec<i64>]) -> Table {
    encrypt_with(&(&KEYS.0).into(), columns, rows)
}

fn decrypt(table: &Table) -> Vec<Vec<i64>> {
    let row = |row: Result<Vec<Value>>| {
        row.unwrap()
            .iter()
            .map(|value| value.try_into().unwrap())
            .collect()
    };
    table.decrypt(&KEYS.0).unwrap().map(row).collect()
}

fn pairs(rows: i64) -> Vec<Vec<i64>> {
    (0..rows)
        .map(|row| vec![(row * 7 + 3) % 16, (row * row + row / 3) % 16])
        .collect()
}

fn column(rows: &[Vec<i64>], index: usize) -> Vec<Vec<i64>> {
    rows.iter().map(|row| vec![row[index]]).collect()
}

fn differences(rows: &[Vec<i64>]) -> Vec<Vec<i64>> {
    rows.iter()
        .map(|row| vec![(row[0] - row[1]) & 15])
        .collect()
}

fn run(inputs: &[Table]) -> Result<Table> {
    Table::run(
        &program(&difference()),
        inputs,
        &KEYS.1,
        &temporary(),
        &options(),
    )
}

/// The same under a server key in the small form.
fn run_unpacked(inputs: &[Table]) -> Table {
    let small = KEYS.0.server_key(&options().small_key(true)).unwrap();
    let program = program(&difference());
    Table::run(&program, inputs, &small, &temporary(), &options()).unwrap()
}

fn fold(table: &Table, fold: &Fold) -> Result<Table> {
    table.fold(fold, &KEYS.1, &temporary(), &options())
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(message.contains(cause), "{message}");
}

const AB: &[(&str, Type)] = &[("a", U4), ("b", U4)];

#[test]
fn owners_tables_join_by_rows_and_columns_and_a_result_feeds_the_next_run() {
    let (rows, public) = (pairs(9), (&KEYS.0.public_key().unwrap()).into());
    let swapped: Vec<_> = rows[4..].iter().map(|row| vec![row[1], row[0]]).collect();
    let (top, bottom) = (
        encrypt_with(&public, AB, &rows[..4]),
        encrypt(&[("b", U4), ("a", U4)], &swapped),
    );
    let (left, right) = (
        encrypt_with(&public, &AB[..1], &column(&rows, 0)),
        encrypt(&AB[1..], &column(&rows, 1)),
    );
    let (stacked, beside) = ([top, bottom], [right.clone(), left]);
    let joined = [
        Table::join_rows(&stacked).unwrap(),
        Table::join_columns(&beside).unwrap(),
    ];
    for inputs in [&stacked[..], &beside, &joined[..1], &joined[1..]] {
        assert_eq!(decrypt(&run(inputs).unwrap()), differences(&rows));
    }
    let result = Table::from_bytes(&run(&stacked).unwrap().to_bytes().unwrap()).unwrap();
    let twice: Vec<_> = rows
        .iter()
        .map(|row| vec![(row[0] - 2 * row[1]) & 15])
        .collect();
    assert_eq!(decrypt(&run(&[result.clone(), right]).unwrap()), twice);
    assert_eq!(
        decrypt(&run(&[result.clone(), result.clone()]).unwrap()),
        vec![[0]; 9]
    );
    assert_eq!(
        KEYS.0
            .decrypt_all(&result.iter().nth(8).unwrap().unwrap())
            .unwrap(),
        [differences(&rows)[8][0].into()]
    );
    assert_eq!(run(&[encrypt(AB, &[])]).unwrap().rows(), 0);
}

#[test]
fn one_ciphertext_stands_beside_every_row_and_spare_columns_are_ignored() {
    let table = encrypt(&[("a", U4), ("other", U4)], &pairs(5));
    let b = Ciphertexts::named([("b", &KEYS.0.encrypt(3, U4).unwrap())]).unwrap();
    let expected: Vec<_> = pairs(5).iter().map(|row| vec![(row[0] - 3) & 15]).collect();
    assert_eq!(decrypt(&run(&[Table::from(&b), table]).unwrap()), expected);
}

#[test]
fn tables_that_do_not_fit_are_refused() {
    let (ab, a) = (encrypt(AB, &pairs(3)), encrypt(&AB[..1], &[vec![1]]));
    let foreign = encrypt_with(&(&toy_keys().0).into(), AB, &pairs(1));
    assert_refused(run(std::slice::from_ref(&foreign)), "key mismatch");
    assert_refused(foreign.decrypt(&KEYS.0), "key mismatch");
    assert_refused(Table::join_rows(&[ab.clone(), foreign]), "key mismatch");
    assert_refused(Table::join_rows(&[ab.clone(), a.clone()]), "same columns");
    assert_refused(
        Table::join_columns(&[ab.clone(), ab.clone()]),
        "two columns",
    );
    assert_refused(
        run(&[a.clone(), ab.select(&["b"]).unwrap()]),
        "has 1 and the table has 3",
    );
    assert_refused(run(&[a]), "no ciphertext was given for b");
    assert_refused(
        run(&[ab.rename(&[("a", "x"), ("b", "z")]).unwrap()]),
        "other ports",
    );
    assert_refused(fold(&ab, &Fold::InOrder(difference())), "those types twice");
    assert_refused(fold(&encrypt(AB, &[]), &Fold::Max), "no rows");
    let too_large = [Ok(vec![1.into(), 2.into()]), Ok(vec![16.into(), 0.into()])];
    assert_refused(
        Table::encrypt(
            &(&KEYS.0).into(),
            ab.columns(),
            too_large,
            &temporary(),
            &options(),
        ),
        "index 1: port a",
    );
}

#[test]
fn folds_match_plain_arithmetic_at_each_awkward_row_count() {
    for count in [0, 1, 2, 7, 33] {
        let rows: Vec<_> = pairs(count)
            .iter()
            .map(|row| vec![row[0] - 8, 7, row[1] % 2])
            .collect();
        let table = encrypt(
            &[
                ("signed", Type::signed(4)),
                ("full", Type::unsigned(3)),
                ("bit", Type::unsigned(1)),
            ],
            &rows,
        );
        let check = |how: Fold, plain: fn(Vec<i64>) -> i64| {
            let expected: Vec<_> = (0..3)
                .map(|index| plain(column(&rows, index).concat()))
                .collect();
            let folded = fold(&table, &how).unwrap();
            assert_eq!(folded.columns()[1].name(), "full");
            assert_eq!(decrypt(&folded), [expected], "{how:?} of {count}");
        };
        check(Fold::Sum, |values| values.iter().sum());
        check(Fold::Count, |values| {
            values.iter().filter(|&&value| value != 0).count() as i64
        });
        if (1..10).contains(&count) {
            check(Fold::Min, |values| values.into_iter().min().unwrap());
            check(Fold::Max, |values| values.into_iter().max().unwrap());
        }
    }
}

#[test]
fn a_users_fold_keeps_the_order_of_the_rows() {
    let rows = column(&pairs(7), 0);
    let table = encrypt(&[("x", U4)], &rows);
    let in_order = rows
        .concat()
        .into_iter()
        .reduce(|a, b| (a - b) & 15)
        .unwrap();
    assert_eq!(
        decrypt(&fold(&table, &Fold::InOrder(difference())).unwrap()),
        [[in_order]]
    );
    // The low half of the first row and the high half of the last.
    let ends = binary(|_, a, b| [&a[..2], &b[2..]].concat());
    assert_eq!(
        decrypt(&fold(&table, &Fold::Associative(ends)).unwrap()),
        [[rows[0][0] & 3 | rows[6][0] & 12]]
    );
}

#[test]
fn a_shrunk_table_is_smaller_and_can_only_be_decrypted() {
    let result = run_unpacked(&[encrypt(AB, &pairs(40))]);
    let small = result
        .shrink(&KEYS.1, &temporary(), &options())
        .unwrap()
        .to_bytes()
        .unwrap();
    assert!(small.len() * 5 < result.to_bytes().unwrap().len());
    let small = Table::from_bytes(&small).unwrap();
    assert_eq!(decrypt(&small), differences(&pairs(40)));
    assert_refused(fold(&small, &Fold::Sum), "can only be decrypted");
}

#[test]
fn results_are_packed_across_rows_and_stay_so_through_a_chain_of_runs() {
    // More rows than one block holds.
    let count = 2 * KEYS.1.owner().literal().polynomial_size as i64 + 5;
    let mut rows = pairs(count);
    let mut table = encrypt(AB, &rows);
    // `y` is `a` with its lowest bit changed, so the other three only pass through.
    let step = program(&binary(|logic, a, b| {
        [&[logic.and(a[0], !b[0])], &a[1..]].concat()
    }));
    let b = table.select(&["b"]).unwrap();
    for _ in 0..2 {
        let inputs = [table.select(&["a"]).unwrap(), b.clone()];
        let result = Table::run(&step, &inputs, &KEYS.1, &temporary(), &options()).unwrap();
        let bytes = result.to_bytes().unwrap();
        assert!(bytes.len() < 4 * 16 * rows.len(), "{}", bytes.len());
        let result = Table::from_bytes(&bytes).unwrap();
        table = result.rename(&[("y", "a")]).unwrap();
        for row in &mut rows {
            row[0] &= !(row[1] & 1);
        }
        assert_eq!(decrypt(&table), column(&rows, 0));
    }
    let shrunk = table.shrink(&KEYS.1, &temporary(), &options()).unwrap();
    assert!(shrunk.to_bytes().unwrap().len() <= table.to_bytes().unwrap().len());
    assert_eq!(decrypt(&shrunk), column(&rows, 0));
}

#[test]
fn a_repeatable_table_is_the_same_on_any_threads_and_after_any_interruption() {
    let repeatable = || options().repeatable(true);
    // Equal rows, which must not get equal noise.
    let row = encrypt(AB, &[vec![9, 4]]);
    let table = [Table::join_rows(&vec![row; 30]).unwrap()];
    let program = difference()
        .compile(KEYS.1.params(), &repeatable())
        .unwrap();
    let run =
        |to: &Destination, options: &Options| Table::run(&program, &table, &KEYS.1, to, options);
    let first = run(&temporary(), &repeatable().threads(1)).unwrap();
    assert_eq!(decrypt(&first), vec![[5]; 30]);
    let mut masks = std::collections::HashSet::new();
    for row in first.iter() {
        for wire in &*row.unwrap().values()[0].bits().result_wires().unwrap() {
            assert!(masks.insert(wire.mask.clone()));
        }
    }

    let directory = tempfile::tempdir().unwrap();
    let to = resumable(directory.path());
    let halfway = stopping(|at| at.stage == "bootstraps" && at.done * 2 >= at.total);
    assert!(run(&to, &halfway.repeatable(true)).is_err());
    for to in [to, temporary()] {
        let again = run(&to, &repeatable().threads(3)).unwrap();
        assert!(again.to_bytes().unwrap() == first.to_bytes().unwrap());
    }

    let total = |threads| {
        let options = repeatable().threads(threads);
        let total = first.fold(&Fold::Sum, &KEYS.1, &temporary(), &options);
        total.unwrap().to_bytes().unwrap()
    };
    assert!(total(1) == total(4));
    let mut queue = Queue::default();
    assert_refused(
        cluster::run(
            &mut queue,
            &program,
            &table,
            &KEYS.1,
            &temporary(),
            &repeatable(),
        ),
        "cannot be repeatable",
    );
}

#[test]
fn a_public_keys_cells_share_masks_also_after_a_join() {
    let (rows, public) = (pairs(500), (&KEYS.0.public_key().unwrap()).into());
    let size = |table: &Table| table.to_bytes().unwrap().len();
    let halves =
        [0, 1].map(|index| encrypt_with(&public, &AB[index..=index], &column(&rows, index)));
    let joined =
        Table::from_bytes(&Table::join_columns(&halves).unwrap().to_bytes().unwrap()).unwrap();
    assert_eq!(decrypt(&joined), rows);
    assert!(size(&joined) < size(&encrypt(AB, &rows)));
    // A value wider than a polynomial has masks of its own.
    let mixed = [
        ("a", U4),
        (
            "wide",
            Type::unsigned(KEYS.1.owner().literal().polynomial_size as u32 + 1),
        ),
    ];
    assert_eq!(
        decrypt(&encrypt_with(&public, &mixed, &rows[..3])),
        rows[..3]
    );
}

#[test]
fn a_long_series_of_joins_keeps_the_stack_shallow() {
    let row = encrypt(AB, &pairs(1));
    let all = (0..300).fold(row.clone(), |all, _| {
        Table::join_rows(&[all, row.clone()]).unwrap()
    });
    assert!(all.depth < 100);
    assert_eq!(decrypt(&all), vec![pairs(1).remove(0); 301]);
}

#[test]
fn forged_and_cut_files_never_panic() {
    let result = run_unpacked(&[encrypt(AB, &pairs(1))]);
    let small = result.shrink(&KEYS.1, &temporary(), &options()).unwrap();
    let packed = run(&[encrypt(AB, &pairs(1))]).unwrap();
    let small = Table::join_columns(&[small, packed.rename(&[("y", "z")]).unwrap()]).unwrap();
    let shared = encrypt_with(&(&KEYS.0.public_key().unwrap()).into(), AB, &pairs(1));
    let file = Table::join_columns(&[shared, encrypt(&[("c", U4)], &[vec![1]]), small])
        .unwrap()
        .to_bytes()
        .unwrap();
    let read = |bytes: &[u8]| {
        Table::from_bytes(bytes)?
            .decrypt(&KEYS.0)?
            .collect::<Result<Vec<_>>>()
    };
    forge(&file, |forged| drop(read(forged)));
    assert_eq!(read(&file).unwrap().len(), 1);
    assert_refused(read(&file[..file.len() - 1]), "truncated");
}

/// Options that cancel at the first report that `stop` accepts.
fn stopping(stop: impl Fn(crate::Progress) -> bool + Send + Sync + 'static) -> Options {
    options().on_progress(move |progress| {
        if stop(progress) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })
}

fn resumable(directory: &Path) -> Destination {
    Destination::file(directory.join("out.ct"))
        .checkpoint(directory.join("kept"))
        .checkpoint_every(Duration::ZERO)
}

fn file_names(directory: &Path) -> Vec<std::ffi::OsString> {
    std::fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect()
}

#[test]
fn a_checkpoint_resumes_its_own_job_and_refuses_any_other() {
    let directory = tempfile::tempdir().unwrap();
    let (to, program, table) = (
        resumable(directory.path()),
        program(&difference()),
        [encrypt(AB, &pairs(150))],
    );
    let halfway = stopping(|at| at.stage == "bootstraps" && at.done * 2 >= at.total);
    assert_eq!(
        Table::run(&program, &table, &KEYS.1, &to, &halfway)
            .unwrap_err()
            .kind(),
        ErrorKind::Cancelled
    );
    assert_eq!(file_names(directory.path()), ["kept"]);

    let (other_circuit, other_keys) = (self::program(&binary(|_, a, _| a.to_vec())), toy_keys());
    let foreign = [encrypt_with(&(&other_keys.0).into(), AB, &pairs(150))];
    assert_refused(
        Table::run(&other_circuit, &table, &KEYS.1, &to, &options()),
        "another circuit",
    );
    assert_refused(
        Table::run(
            &program,
            &[encrypt(AB, &pairs(150))],
            &KEYS.1,
            &to,
            &options(),
        ),
        "another input",
    );
    assert_refused(
        Table::run(&program, &foreign, &other_keys.1, &to, &options()),
        "key mismatch",
    );
    let state = directory.path().join("kept/state");
    let whole = std::fs::read(&state).unwrap();
    std::fs::write(&state, &whole[..whole.len() - 9]).unwrap();
    assert_refused(
        Table::run(&program, &table, &KEYS.1, &to, &options()),
        "To start afresh",
    );
    std::fs::write(&state, whole).unwrap();

    let if_it_starts_over = stopping(|at| at.stage == "bootstraps" && at.done * 2 < at.total);
    assert_eq!(
        decrypt(&Table::run(&program, &table, &KEYS.1, &to, &if_it_starts_over).unwrap()),
        differences(&pairs(150))
    );
    assert_eq!(file_names(directory.path()), ["out.ct"]);
}

#[test]
fn forged_checkpoints_never_panic() {
    let directory = tempfile::tempdir().unwrap();
    let (to, program, table) = (
        resumable(directory.path()),
        program(&difference()),
        [encrypt(AB, &pairs(20))],
    );
    let begun = stopping(|at| at.stage == "bootstraps" && at.done > 0);
    assert_eq!(
        Table::run(&program, &table, &KEYS.1, &to, &begun)
            .unwrap_err()
            .kind(),
        ErrorKind::Cancelled
    );
    let kept = directory.path().join("kept");
    let files = Vec::from_iter(
        file_names(&kept)
            .iter()
            .map(|name| kept.join(name))
            .map(|path| (std::fs::read(&path).unwrap(), path)),
    );
    let mut refused = 0;
    forge(&std::fs::read(kept.join("state")).unwrap(), |forged| {
        std::fs::create_dir_all(&kept).unwrap();
        files
            .iter()
            .for_each(|(bytes, path)| std::fs::write(path, bytes).unwrap());
        std::fs::write(kept.join("state"), forged).unwrap();
        let outcome = Table::run(&program, &table, &KEYS.1, &to, &begun);
        refused += usize::from(outcome.is_err_and(|error| error.kind() != ErrorKind::Cancelled));
    });
    assert!(refused > 20);
}

#[test]
fn folds_resume_after_each_of_their_steps() {
    let rows = column(&pairs(11), 0);
    let in_order = rows
        .concat()
        .into_iter()
        .reduce(|a, b| (a - b) & 15)
        .unwrap();
    let many = column(&pairs(40), 0);
    let cases = [
        (&rows, Fold::Max, 15),
        (&rows, Fold::InOrder(difference()), in_order),
        (&many, Fold::Sum, many.concat().iter().sum()),
    ];
    for (rows, how, expected) in cases {
        let directory = tempfile::tempdir().unwrap();
        let (to, table) = (resumable(directory.path()), encrypt(&[("x", U4)], rows));
        let attempt = |_| {
            let reports = std::sync::atomic::AtomicU32::new(0);
            let third_report = stopping(move |at| {
                matches!(at.stage, "bootstraps" | "rows folded")
                    && reports.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == 2
            });
            table
                .fold(&how, &KEYS.1, &to, &third_report)
                .inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Cancelled, "{error}"))
        };
        let (attempts, folded) = (0..2000)
            .map(attempt)
            .enumerate()
            .find(|(_, folded)| folded.is_ok())
            .unwrap();
        assert!(attempts > 0);
        assert_eq!(decrypt(&folded.unwrap()), [[expected]]);
        assert_eq!(file_names(directory.path()), ["out.ct"]);
    }
}

#[test]
fn a_checkpoint_needs_a_directory_of_its_own() {
    let directory = tempfile::tempdir().unwrap();
    let (to, table) = (resumable(directory.path()), encrypt(AB, &pairs(2)));
    let held = checkpoint::Checkpoint::open(
        &directory.path().join("kept"),
        KEYS.1.owner(),
        <_>::default(),
        &options(),
    );
    assert_refused(
        table.fold(&Fold::Sum, &KEYS.1, &to, &options()),
        "another run",
    );
    assert_refused(
        table.fold(
            &Fold::Sum,
            &KEYS.1,
            &temporary().checkpoint(directory.path()),
            &options(),
        ),
        "other files",
    );
    drop(held);
    assert!(file_names(directory.path()).is_empty());
}

/// Does each chunk when its result is asked for.
#[derive(Default)]
struct Queue {
    program: Option<Program>,
    chunks: std::collections::VecDeque<Vec<u8>>,
    submitted: usize,
}

impl Cluster for Queue {
    fn start(&mut self, circuit: &[u8]) -> Result<()> {
        self.program = Some(program(&Circuit::from_bytes(circuit)?));
        Ok(())
    }

    fn threads(&mut self) -> Result<u64> {
        Ok(2)
    }

    fn submit(&mut self, chunk: &[u8]) -> Result<()> {
        self.chunks.push_back(chunk.into());
        self.submitted += 1;
        Ok(())
    }

    fn oldest(&mut self) -> Result<Option<Vec<u8>>> {
        let chunk = self.chunks.pop_front().unwrap();
        cluster::run_chunk(self.program.as_ref().unwrap(), &chunk, &KEYS.1, &options()).map(Some)
    }
}

#[test]
fn chunks_on_a_cluster_give_the_local_result() {
    let (mut queue, table) = (Queue::default(), [encrypt(AB, &pairs(37))]);
    let result = cluster::run(
        &mut queue,
        &program(&difference()),
        &table,
        &KEYS.1,
        &temporary(),
        &options(),
    )
    .unwrap();
    assert_eq!(
        (decrypt(&result), queue.submitted),
        (differences(&pairs(37)), 3)
    );
    let total = cluster::fold(
        &mut queue,
        &result,
        &Fold::Sum,
        &KEYS.1,
        &temporary(),
        &options(),
    )
    .unwrap();
    assert_eq!(
        decrypt(&total),
        [[differences(&pairs(37)).concat().iter().sum::<i64>()]]
    );
    assert!(queue.submitted > 3);
}

#[test]
fn a_table_whose_file_is_overwritten_in_place_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("t.ct");
    let original = encrypt(&[("a", U4), ("b", U4)], &pairs(3));
    let swapped = original.select(&["b", "a"]).unwrap();
    let other_rows = encrypt(&[("a", U4), ("b", U4)], &pairs(6)[3..]);
    let longer = Table::join_rows(&[original.clone(), original.clone()]).unwrap();
    for replacement in [swapped, other_rows, longer] {
        original.save(&path).unwrap();
        let table = Table::load(&path).unwrap();
        std::fs::write(&path, original.to_bytes().unwrap()).unwrap();
        assert_eq!(decrypt(&table), pairs(3));
        std::fs::write(&path, replacement.to_bytes().unwrap()).unwrap();
        let error = table.decrypt(&KEYS.0).unwrap().next().unwrap().unwrap_err();
        assert!(error.to_string().contains("overwritten"), "{error}");
    }
}

#[test]
fn a_result_inside_the_checkpoint_directory_is_refused_before_any_work() {
    let directory = tempfile::tempdir().unwrap();
    let kept = directory.path().join("c");
    let table = encrypt(&[("a", U4), ("b", U4)], &pairs(2));
    for name in ["rows-2024", "state", "./.whorl-result"] {
        let to = Destination::file(kept.join(name)).checkpoint(&kept);
        let inputs = std::slice::from_ref(&table);
        let run = Table::run(&program(&difference()), inputs, &KEYS.1, &to, &options());
        let fold = table.fold(&Fold::Sum, &KEYS.1, &to, &options());
        for result in [run, fold] {
            assert!(result.unwrap_err().to_string().contains("inside"));
        }
        assert!(!kept.exists());
    }
}

#[test]
fn tables_follow_one_another_in_a_stream_and_give_ranges_of_rows() {
    let table = encrypt(&[("a", U4), ("b", U4)], &pairs(5));
    let mut bytes = Vec::new();
    for rows in [1..4, 5..5] {
        table.slice(rows).unwrap().write_to(&mut bytes).unwrap();
    }
    let mut stream = &bytes[..];
    assert_eq!(
        decrypt(&Table::read_from(&mut stream).unwrap()),
        pairs(4)[1..]
    );
    assert_eq!(Table::read_from(&mut stream).unwrap().rows(), 0);
    assert!(stream.is_empty() && table.slice(2..6).is_err());
}

#[test]
fn rows_of_ciphertexts_gather_into_a_table_if_they_agree() {
    let table = encrypt(&[("a", U4), ("b", U4)], &pairs(3));
    let gather = |rows: Vec<_>| Table::from_rows(rows, &KEYS.1, &temporary(), &options());
    assert_eq!(decrypt(&gather(table.iter().collect()).unwrap()), pairs(3));
    let mixed = table
        .iter()
        .chain(table.select(&["b", "a"]).unwrap().iter());
    let error = gather(mixed.collect()).unwrap_err().to_string();
    assert!(error.contains("index 3 holds b: u4, a: u4"), "{error}");
}
