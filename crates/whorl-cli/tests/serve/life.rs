//! Jobs that are cancelled, and servers that are stopped or killed.

use std::io::Write;
use std::ops::ControlFlow;

use whorl::{ErrorKind, Options};

use crate::harness::{Keys, Server, chain, chain_result, eventually, files_in};
use crate::sandbox::Sandbox;

const CANCELLED: &str = r#"jobs_total{outcome="cancelled"}"#;

#[test]
fn a_job_reports_progress_and_stops_when_its_client_says_so_or_vanishes() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.bench", chain(3000));
    let server = Server::start(&sandbox, "chain.bench --no-yosys --threads 1");
    let (client, keys) = (server.client(), Keys::small());
    let inputs = keys.ones(&client, "chain");

    let stop_at = |stage| {
        let options = Options::new().on_progress(move |progress| {
            let is_midway = progress.stage == stage && (1..progress.total).contains(&progress.done);
            if is_midway {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let outcome = client.run("chain", &inputs, &keys.upload, &options);
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    };
    stop_at("bytes of the key");
    assert!(client.keys().unwrap().is_empty());
    stop_at("bootstraps");
    eventually(|| server.metric(CANCELLED) == 1.0);

    let (hash, body) = (keys.upload.hash(), inputs[0].to_bytes());
    let length = format!("Content-Length: {}", body.len());
    let mut stream = server.begin(
        &format!("POST /v1/circuits/chain/run?key={hash}"),
        &[&length],
    );
    stream.write_all(&body).unwrap();
    eventually(|| server.metric("jobs_running") == 1.0);
    drop(stream);
    eventually(|| server.metric(CANCELLED) == 2.0);

    let job = server
        .send(
            &format!("POST /v1/circuits/chain/jobs?key={hash}&abandon_after=1"),
            &[],
            &body,
        )
        .json();
    server
        .get(&format!("/v1/jobs/{}/result", job["id"].as_str().unwrap()))
        .is_refusal(409, "not_done");
    eventually(|| server.metric(CANCELLED) == 3.0);
    assert!(client.jobs().unwrap().is_empty());
    keys.add(&client, 1, 2);
}

#[test]
fn a_kill_during_an_upload_or_a_job_loses_no_stored_key() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.bench", chain(1000));
    let (stored, interrupted, options) = (Keys::small(), Keys::small(), Options::new());
    let server = Server::start(&sandbox, "chain.bench --no-yosys");
    let client = server.client();
    let job = client
        .submit(
            "chain",
            &stored.ones(&client, "chain"),
            &stored.upload,
            &options,
        )
        .unwrap()
        .id;

    // One upload is of a new key, and one is of the key that is stored and in use.
    let uploads = [&interrupted, &stored].map(|keys| {
        let body = keys.server.to_bytes();
        let length = format!("Content-Length: {}", body.len());
        let mut stream = server.begin(&format!("PUT {}", keys.path()), &[&length]);
        stream.write_all(&body[..body.len() / 2]).unwrap();
        stream
    });
    eventually(|| {
        files_in(&sandbox, ".whorl-scratch").len() >= 2 && client.job(&job).unwrap().done > 0
    });
    drop(server);
    drop(uploads);

    let server = Server::start(&sandbox, "");
    assert!(files_in(&sandbox, ".whorl-scratch").is_empty());
    assert_eq!(
        files_in(&sandbox, "keys/local"),
        [format!("{}.key", stored.upload.hash())]
    );
    server
        .get(&format!("/v1/jobs/{job}"))
        .is_refusal(404, "no_job");
    stored.add(&server.client(), 100, 200);
    assert_eq!(server.uploads(), 0.0);
    interrupted.add(&server.client(), 1, 2);
}

#[cfg(unix)]
#[test]
fn a_stop_lets_jobs_finish_within_its_grace() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.bench", chain(300));
    let (keys, options) = (Keys::small(), Options::new());
    for grace in [600, 0] {
        let mut server =
            Server::start(&sandbox, &format!("chain.bench --no-yosys --grace {grace}"));
        let client = server.client();
        let inputs = keys.ones(&client, "chain");
        let job = client
            .submit("chain", &inputs, &keys.upload, &options)
            .unwrap()
            .id;
        server.terminate();
        eventually(|| server.get("/health").status == 503);
        let refusal = client
            .submit("chain", &inputs, &keys.upload, &options)
            .unwrap_err();
        assert!(refusal.to_string().contains("stopping"), "{refusal}");
        match client.wait(&job, &options) {
            Ok(outputs) => assert_eq!(
                (grace, keys.secret.decrypt_all(&outputs).unwrap()),
                (600, chain_result(300, 1).into())
            ),
            Err(failure) => assert_eq!(
                (grace, failure.kind()),
                (0, ErrorKind::Cancelled),
                "{failure}"
            ),
        }
        assert!(server.process.wait().unwrap().success());
    }
}
