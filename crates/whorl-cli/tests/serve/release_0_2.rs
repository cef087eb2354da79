//! The routes of release 0.2, as a client with no library calls them. Never change this test to suit later code.

use serde_json::Value as Json;
use whorl::{Ciphertexts, Circuit};

use crate::harness::{Answer, Keys, Server, eventually};
use crate::sandbox::Sandbox;

#[track_caller]
fn assert_has(json: &Json, fields: &str) {
    for field in fields.split(' ') {
        assert!(json.get(field).is_some(), "{json} has lost {field}");
    }
}

#[track_caller]
fn with_status(answer: Answer, status: u16) -> Answer {
    assert_eq!(answer.status, status);
    answer
}

#[test]
fn routes_keep_their_statuses_and_fields() {
    let (sandbox, keys) = (Sandbox::new(), Keys::toy());
    let server = Server::start(&sandbox, "--insecure");
    let get = |path: &str| with_status(server.get(path), 200);
    let send = |request: &str, body: &[u8], status| with_status(server.send(request, &[], body), status);

    assert_has(&get("/health").json(), "status version");
    assert_has(&get("/openapi.json").json(), "openapi paths");
    get("/metrics");
    let circuit = get("/v1/circuits/add8").json();
    assert_eq!(get("/v1/circuits").json()["circuits"][0], circuit);
    assert_has(&circuit, "name inputs outputs");
    assert_has(&circuit["inputs"][0], "name type first width signed fraction_bits text either_sign clock");
    server.get("/v1/circuits/other").is_refusal(404, "no_circuit");

    let (path, hash) = (keys.path(), keys.upload.hash());
    let key = send(&format!("PUT {path}"), &keys.server.to_bytes(), 201).json();
    assert_has(&key, "hash bytes key_id params");
    assert_eq!((&get(&path).json(), &get("/v1/keys").json()["keys"][0]), (&key, &key));

    let adder = Circuit::load(sandbox.path("add8.blif")).unwrap();
    let inputs = keys.secret.encrypt_inputs(adder.inputs(), &[200.into(), 99.into()]).unwrap().to_bytes();
    let sum = |answer: Answer| keys.secret.decrypt_all(&Ciphertexts::from_bytes(&answer.body).unwrap()).unwrap();
    assert_eq!(sum(send(&format!("POST /v1/circuits/add8/run?key={hash}"), &inputs, 200)), [299.into()]);

    let job = send(&format!("POST /v1/circuits/add8/jobs?key={hash}"), &inputs, 202).json();
    assert_has(&job, "id circuit key state stage done total predicted_seconds seconds error");
    let job = format!("/v1/jobs/{}", job["id"].as_str().unwrap());
    eventually(|| get(&job).json()["state"] == "done");
    assert_eq!(get("/v1/jobs").json()["jobs"][0]["circuit"], "add8");
    assert_eq!(sum(get(&format!("{job}/result"))), [299.into()]);
    send(&format!("DELETE {job}"), &[], 204);
    send(&format!("DELETE {path}"), &[], 204);
}
