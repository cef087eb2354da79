//! Each limit, just past it.

use std::io::Write;

use whorl::{ErrorKind, Options};

use crate::harness::{Answer, Keys, Server, chain, eventually, files_in};
use crate::sandbox::Sandbox;

#[test]
fn a_large_body_gets_413_whether_or_not_its_length_is_stated() {
    let sandbox = Sandbox::new();
    let (keys, large) = (Keys::toy(), Keys::small());
    let server = Server::start(&sandbox, "--insecure --max-key-size 4M");
    let client = server.client();
    keys.add(&client, 1, 2);
    let run = format!("POST /v1/circuits/add8/run?key={}", keys.upload.hash());
    let put = format!("PUT {}", large.path());
    let body = large.server.to_bytes();
    for request in [&run, &put] {
        // No byte of this body is ever sent.
        Answer::read(server.begin(request, &["Content-Length: 99999999999999"]))
            .is_refusal(413, "too_large");
        server
            .send(request, &[], &body)
            .is_refusal(413, "too_large");

        let mut stream = server.begin(request, &["Transfer-Encoding: chunked"]);
        write!(stream, "{:x}\r\n", body.len()).unwrap();
        stream.write_all(&body).unwrap();
        Answer::read(stream).is_refusal(413, "too_large");
    }
    let refusal = client.upload(&large.upload, &Options::new()).unwrap_err();
    assert!(
        refusal.kind() == ErrorKind::Limit && refusal.to_string().contains("4 MiB"),
        "{refusal}"
    );
    assert!(files_in(&sandbox, ".whorl-scratch").is_empty());
}

#[test]
fn keys_are_limited_in_number_and_evicted_within_the_memory() {
    let sandbox = Sandbox::new();
    let keys = [(); 5].map(|()| Keys::toy());
    let one_key = {
        let server = Server::start(&sandbox, "--insecure");
        keys[0].add(&server.client(), 1, 2);
        server.metric("memory_bytes")
    };
    // Keys and runs have three quarters of it, which is room for two keys and not for three.
    let limit = (3.6 * one_key) as u64;
    let server = Server::start(
        &sandbox,
        &format!("--insecure --max-keys 4 --memory-limit {limit}"),
    );
    let client = server.client();
    std::thread::scope(|scope| {
        for (keys, a) in keys[..4].iter().zip(1..) {
            let (server, client) = (&server, &client);
            scope.spawn(move || {
                for b in 0..3 {
                    keys.add(client, a, b);
                    assert!(server.metric("keys_in_memory") <= 2.0);
                }
            });
        }
    });
    assert!(server.metric("key_evictions_total") >= 2.0);

    server
        .send(
            &format!("PUT {}", keys[4].path()),
            &[],
            &keys[4].server.to_bytes(),
        )
        .is_refusal(429, "quota");
    client.delete_key(keys[0].upload.hash()).unwrap();
    let refusal = client
        .upload(&Keys::small().upload, &Options::new())
        .unwrap_err();
    assert!(refusal.to_string().contains("--memory-limit"), "{refusal}");
    keys[4].add(&client, 5, 6);
}

#[test]
fn the_queue_is_limited_in_jobs_and_in_predicted_time() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.bench", chain(1000));
    let (keys, options) = (Keys::small(), Options::new());
    let submit = |server: &Server, circuit: &str| {
        let [inputs] = keys.ones(&server.client(), circuit);
        let request = format!(
            "POST /v1/circuits/{circuit}/jobs?key={}",
            keys.upload.hash()
        );
        server.send(&request, &[], &inputs.to_bytes())
    };

    let server = Server::start(&sandbox, "chain.bench --no-yosys --max-queue 1");
    server.client().upload(&keys.upload, &options).unwrap();
    let job = submit(&server, "chain").json();
    let refusal = submit(&server, "add8");
    refusal.is_refusal(429, "busy");
    assert!(refusal.head.contains("retry-after: 1"));
    // The client waits its turn.
    std::thread::scope(|scope| {
        scope.spawn(|| keys.add(&server.client(), 1, 2));
        eventually(|| {
            server.metric(r#"requests_total{route="/v1/circuits/{name}/jobs",status="429"}"#) > 1.0
        });
        server.client().cancel(job["id"].as_str().unwrap()).unwrap();
    });
    drop(server);

    let seconds = job["predicted_seconds"].as_f64().unwrap();
    let server = Server::start(
        &sandbox,
        &format!("chain.bench --no-yosys --max-seconds {}", 1.5 * seconds),
    );
    assert_eq!(submit(&server, "chain").status, 202);
    submit(&server, "chain").is_refusal(429, "busy");
    drop(server);
    let server = Server::start(&sandbox, "--max-seconds 0.001");
    submit(&server, "add8").is_refusal(413, "too_long");
}
