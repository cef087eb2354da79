//! The figures in docs/serving.md:
//!
//! `cargo test --release --test serve -- --ignored --nocapture --test-threads 1`

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use whorl::{Circuit, Options, Params, SecretKey, Value};
use whorl_client::Upload;

use crate::harness::{Keys, Server, chain, chain_result, files_in};
use crate::sandbox::Sandbox;

const CLIENTS: usize = 16;
const CHAIN_STEPS: usize = 200;
const TURNS: usize = 3;

fn in_parallel<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..threads)
            .map(|index| scope.spawn(move || work(index)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

/// The kernel runs full batches on every core at once. The clients' encryption and HTTP share the server's cores.
#[test]
#[ignore = "a benchmark"]
fn clients_with_one_key_share_batches() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.bench", chain(CHAIN_STEPS));
    let (keys, options) = (
        Keys::new(&Params::default(), &Options::new()),
        Options::new(),
    );
    let circuit = Circuit::loader()
        .yosys(false)
        .load(sandbox.path("chain.bench"))
        .unwrap();
    let stats = circuit
        .compile(&Params::default(), &options)
        .unwrap()
        .stats();
    println!("{stats:?}");
    assert_eq!(stats.circuit_bootstraps, 0);

    let server = Server::start(&sandbox, "chain.bench --no-yosys");
    let cores = std::thread::available_parallelism().unwrap().get();
    let rate_of = |clients: usize| {
        let (before, start) = (server.metric("bootstraps_total"), Instant::now());
        in_parallel(clients, |index| {
            let x = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 3;
            let found =
                server
                    .client()
                    .call("chain", &[x.into()], &keys.secret, &keys.upload, &options);
            assert_eq!(found.unwrap(), chain_result(CHAIN_STEPS, x));
        });
        let seconds = start.elapsed().as_secs_f64();
        (server.metric("bootstraps_total") - before) / seconds
    };
    rate_of(1);
    for _ in 0..TURNS {
        let speeds = in_parallel(cores, |_| keys.server.measure_speed(&options).unwrap());
        let kernel: f64 = speeds.iter().map(|speed| 1.0 / speed.batched).sum();
        let (many, one) = (rate_of(CLIENTS), rate_of(1));
        println!(
            "bootstraps a second on {cores} cores: kernel {kernel:.0} (batches of {}), {CLIENTS} clients {many:.0} \
             ({:.0}%), one client {one:.0} ({:.0}%)",
            speeds[0].batch_size,
            100.0 * many / kernel,
            100.0 * one / kernel
        );
    }
}

/// Each key adds two numbers and looks one up in a table, which prepares its circuit bootstrap too.
#[test]
#[ignore = "a benchmark"]
fn fifty_keys_get_right_answers_within_a_gigabyte() {
    const KEYS: usize = 50;
    const LIMIT: u64 = 1_000_000_000;
    let sandbox = Sandbox::new();
    let entry = |index: usize| {
        (index as u64 + 1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(29)
            .wrapping_pow(3)
            >> 48
    };
    let cases: String = (0..256)
        .map(|index| format!("{index}: y = {};\n", entry(index)))
        .collect();
    sandbox.write("table.v", format!("module t(input [7:0] x, output reg [15:0] y);\nalways @* case (x)\n{cases}endcase\nendmodule\n"));
    let table = Circuit::load(sandbox.path("table.v"))
        .unwrap()
        .compile(&Params::default(), &Options::new())
        .unwrap();
    assert!(table.stats().circuit_bootstraps > 0);

    let server = Server::start(&sandbox, &format!("table.v --memory-limit {LIMIT}"));
    let keys: Vec<(SecretKey, Upload)> = (0..KEYS)
        .map(|index| {
            let (secret, key) = whorl::keygen(&Params::default(), &Options::new()).unwrap();
            let path = sandbox.path(&format!("{index}.key"));
            key.save(&path).unwrap();
            (secret, Upload::open(path).unwrap())
        })
        .collect();
    let start = Instant::now();
    in_parallel(KEYS, |index| {
        let ((secret, key), client, options) = (&keys[index], server.client(), Options::new());
        let sum = client.call(
            "add8",
            &[(index as u8).into(), 250.into()],
            secret,
            key,
            &options,
        );
        assert_eq!(sum.unwrap(), [Value::from(index as u64 + 250)]);
        let found = client.call("table", &[(5 * index as u8).into()], secret, key, &options);
        assert_eq!(found.unwrap(), [Value::from(entry(5 * index))]);
    });
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmHWM"))
        .unwrap();
    let peak = 1024
        * line
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<u64>()
            .unwrap();
    println!(
        "{KEYS} keys in {:.1} s: peak resident memory {} MB, {} evictions",
        start.elapsed().as_secs_f64(),
        peak / 1_000_000,
        server.metric("key_evictions_total")
    );
    assert!(peak <= LIMIT);
}

/// Clients upload keys and run jobs without a pause, and the server is killed at another moment in each round.
#[test]
#[ignore = "a benchmark"]
fn kills_at_any_moment_lose_no_acknowledged_key() {
    const ROUNDS: u64 = 40;
    let (sandbox, options) = (Sandbox::new(), Options::new());
    let (mut acknowledged, mut partial_files) = (Vec::new(), 0);
    let sums = AtomicUsize::new(0);
    for round in 0..ROUNDS {
        let server = Server::start(&sandbox, "--insecure --max-keys 10000");
        let client = server.client();
        let work = |_| {
            let mut stored = Vec::new();
            loop {
                let keys = Keys::toy();
                if client.upload(&keys.upload, &options).is_err() {
                    return stored;
                }
                if let Ok(sum) = client.call(
                    "add8",
                    &[1.into(), 2.into()],
                    &keys.secret,
                    &keys.upload,
                    &options,
                ) {
                    assert_eq!(sum, [Value::from(3)]);
                    sums.fetch_add(1, Ordering::Relaxed);
                }
                stored.push(keys);
            }
        };
        std::thread::scope(|scope| {
            let clients = scope.spawn(|| in_parallel(4, work));
            std::thread::sleep(Duration::from_millis(20 + 3 * round));
            drop(server);
            acknowledged.extend(clients.join().unwrap().into_iter().flatten());
        });
        partial_files += files_in(&sandbox, ".whorl-scratch").len();
    }
    let server = Server::start(&sandbox, "--insecure --max-keys 0");
    for keys in &acknowledged {
        keys.add(&server.client(), 200, 100);
    }
    for name in files_in(&sandbox, "keys/local") {
        let key = Upload::open(sandbox.path(&format!("store/keys/local/{name}"))).unwrap();
        assert_eq!(format!("{}.key", key.hash()), name);
    }
    println!(
        "{ROUNDS} kills, among {} jobs, left {partial_files} scratch files; all {} acknowledged keys still work",
        sums.into_inner(),
        acknowledged.len()
    );
    assert!(partial_files > 0 && !acknowledged.is_empty());
}
