//! Calls that succeed, and the mistakes that an honest client makes.

use whorl::{Ciphertexts, ErrorKind, Options, Value};
use whorl_client::{JobState, Upload};

use crate::harness::{Keys, Server, files_in};
use crate::sandbox::Sandbox;

#[test]
fn call_prints_as_decrypt_does_and_uploads_the_key_once() {
    let sandbox = Sandbox::new();
    sandbox.ok("keygen --out keys");
    let server = Server::start(&sandbox, "");
    sandbox.ok("encrypt add8.blif 200 100 --key keys/secret.key -o in.ct");
    sandbox.ok("run add8.blif in.ct --key keys/server.key -o out.ct");
    for flags in ["", "--json", "--hex"] {
        assert_eq!(
            sandbox.ok(&format!(
                "call {} add8 200 100 --key keys {flags}",
                server.url
            )),
            sandbox.ok(&format!("decrypt out.ct --key keys/secret.key {flags}"))
        );
    }
    assert!(
        sandbox
            .ok(&format!("call {}/ add8 b=-0x1 a=1 --key keys", server.url))
            .ends_with("= 256\n")
    );
    assert_eq!(server.uploads(), 1.0);
    assert_eq!(
        String::from_utf8(sandbox.read("log.txt"))
            .unwrap()
            .matches("PUT")
            .count(),
        1
    );
    assert_eq!(server.get("/v1/jobs").json()["jobs"], serde_json::json!([]));

    let [stored] = &files_in(&sandbox, "keys/local")[..] else {
        panic!("one key was sent")
    };
    assert!(sandbox.read(&format!("store/keys/local/{stored}")) == sandbox.read("keys/server.key"));
}

#[test]
fn call_names_each_mistake() {
    let sandbox = Sandbox::with_toy_keys();
    let server = Server::start(&sandbox, "--insecure");
    let refuses = |status, rest: &str, cause| {
        sandbox.refuses(status, &format!("call {} {rest}", server.url), &[cause])
    };
    refuses(
        1,
        "add9 1 2 --key keys",
        "no circuit is called \"add9\"; there are add8",
    );
    refuses(1, "../keys 1 2 --key keys", "no circuit is called");
    refuses(1, "add8 1 --key keys", "no value was given for b");
    refuses(1, "add8 1 256 --key keys", "256");
    refuses(1, "add8 1 2 --key nowhere", "secret.key");
    refuses(2, "add8 1 2 --key keys/secret.key", "takes the directory");
    sandbox.refuses(
        1,
        &format!("call {} add8 1 2 --key keys", server.host()),
        &["URL looks like"],
    );

    sandbox.ok("keygen --params toy --insecure --out other");
    sandbox.write("other/server.key", sandbox.read("keys/server.key"));
    refuses(1, "add8 1 2 --key other", "not a pair");
    sandbox.write("other/server.key", sandbox.read("other/secret.key"));
    refuses(
        1,
        "add8 1 2 --key other",
        "is a secret key, but a server key is needed",
    );
    assert!(
        !String::from_utf8(sandbox.read("log.txt"))
            .unwrap()
            .contains("PUT")
    );
}

#[test]
fn serve_names_each_mistake() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("store")).unwrap();
    sandbox.write("add8.bench", "INPUT(a)\nOUTPUT(a)\n");
    let refuses = |status, rest: &str, cause| {
        sandbox.refuses(
            status,
            &format!("serve add8.blif {rest} --listen 127.0.0.1:0 --store store"),
            &[cause],
        );
    };
    refuses(1, "add8.bench", "two circuits are called \"add8\"");
    refuses(1, "missing.blif", "missing.blif");
    refuses(1, "--site missing", "missing");
    refuses(1, "--tokens add8.bench", "add8.bench: line 1");
    refuses(2, "--behind-proxy", "--tokens");
    refuses(2, "--allow-origin *", "no origin");

    let server = Server::start(&sandbox, "");
    refuses(1, "", "another server is using it");
    let line = format!(
        "serve add8.blif --listen {} --store store/second",
        server.host()
    );
    sandbox.refuses(1, &line, &["cannot listen on", server.host()]);
}

#[test]
fn ports_come_through_as_the_circuit_has_them() {
    let sandbox = Sandbox::new();
    let blif = ".model m\n.inputs a[1] clk c a[0]\n.outputs y\n.latch d y re clk 1\n.names a[0] a[1] c d\n111 1\n.end\n";
    sandbox.write("é+%2F.blif", blif);
    let server = Server::start(&sandbox, "é+%2F.blif --cycles 2 --insecure");
    let (client, keys) = (server.client(), Keys::toy());
    let local = whorl::Circuit::from_bytes(blif.as_bytes()).unwrap();
    let served = client.circuit("é+%2F").unwrap();
    assert_eq!(
        (&served.inputs[..], &served.outputs[..]),
        (local.inputs(), local.outputs())
    );
    assert_eq!(client.circuits().unwrap().len(), 2);
    for (a, y) in [(-1, 1), (2, 0)] {
        let found = client.call(
            "é+%2F",
            &[a.into(), 1.into()],
            &keys.secret,
            &keys.upload,
            &Options::new(),
        );
        assert_eq!(found.unwrap(), [Value::from(y)]);
    }
}

#[test]
fn a_job_outlives_its_request_and_may_take_several_files() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--insecure");
    let (client, keys, options) = (server.client(), Keys::toy(), Options::new());
    let ports = client.circuit("add8").unwrap().inputs;
    let public = keys.secret.public_key().unwrap();
    let a = public.encrypt_inputs(&ports[..1], &[7.into()]).unwrap();
    let b = keys
        .secret
        .encrypt_inputs(&ports[1..], &[250.into()])
        .unwrap();

    let missing = client
        .submit("add8", std::slice::from_ref(&a), &keys.upload, &options)
        .unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::Value, "{missing}");
    let id = client
        .submit("add8", &[b.clone(), a.clone()], &keys.upload, &options)
        .unwrap()
        .id;
    let outputs = server.client().wait(&id, &options).unwrap();
    assert_eq!(keys.secret.decrypt_all(&outputs).unwrap(), [257.into()]);
    let job = client.job(&id).unwrap();
    assert!(
        job.state == JobState::Done && job.done == job.total && job.total > 0,
        "{job:?}"
    );
    client.cancel(&id).unwrap();
    server
        .get(&format!("/v1/jobs/{id}/result"))
        .is_refusal(404, "no_job");

    let run = format!("POST /v1/circuits/add8/run?key={}", keys.upload.hash());
    let answer = server.send(&run, &[], &[a.to_bytes(), b.to_bytes()].concat());
    let outputs = Ciphertexts::from_bytes(&answer.body).unwrap();
    assert_eq!(keys.secret.decrypt_all(&outputs).unwrap(), [257.into()]);

    let [foreign] = Keys::toy().ones(&client, "add8");
    server
        .send(&run, &[], &foreign.to_bytes())
        .is_refusal(422, "key_mismatch");
    server
        .send(&run, &[], &a.to_bytes()[..100])
        .is_refusal(422, "bad_file");
    server.send(&run, &[], &[]).is_refusal(422, "bad_value");
    crate::harness::eventually(|| files_in(&sandbox, ".whorl-scratch").is_empty());
}

#[test]
fn many_clients_under_two_keys_get_their_own_answers() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--insecure --threads 2");
    let (client, keys) = (server.client(), [Keys::toy(), Keys::toy()]);
    std::thread::scope(|scope| {
        for a in 0..16 {
            let (client, keys) = (&client, &keys[usize::from(a % 2)]);
            scope.spawn(move || (0..3).for_each(|b| keys.add(client, 15 * a, 100 * b)));
        }
    });
    assert_eq!(server.uploads(), 2.0);
    assert_eq!(server.metric("job_seconds_bucket{le=\"+Inf\"}"), 48.0);
}

#[test]
fn a_key_that_was_deleted_or_damaged_is_uploaded_again() {
    let sandbox = Sandbox::new();
    let keys = Keys::toy();
    keys.server.save(sandbox.path("server.key")).unwrap();
    assert_eq!(
        Upload::open(sandbox.path("server.key")).unwrap().hash(),
        keys.upload.hash()
    );
    let server = Server::start(&sandbox, "--insecure");
    let client = server.client();
    keys.add(&client, 1, 2);
    client.delete_key(keys.upload.hash()).unwrap();
    assert_eq!(
        (
            client.keys().unwrap().len(),
            server.metric("keys_in_memory")
        ),
        (0, 0.0)
    );

    assert!(client.upload(&keys.upload, &Options::new()).unwrap());
    sandbox.write(
        &format!("store/keys/local/{}.key", keys.upload.hash()),
        &keys.server.to_bytes()[..9000],
    );
    let failure = client
        .run(
            "add8",
            &keys.ones(&client, "add8"),
            &keys.upload,
            &Options::new(),
        )
        .unwrap_err();
    assert!(
        failure.to_string().contains("the stored key is damaged"),
        "{failure}"
    );
    keys.add(&client, 3, 4);
}

#[test]
fn the_description_lists_routes_that_exist() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    assert_eq!(server.get("/health").json()["status"], "ok");
    let description = server.get("/openapi.json").json();
    let codes = description["components"]["schemas"]["Failure"]["properties"]["code"]["enum"]
        .as_array()
        .unwrap();
    let hash = "0".repeat(64);
    for (pattern, operations) in description["paths"].as_object().unwrap() {
        let path = pattern
            .replace("{name}", "add8")
            .replace("{hash}", &hash)
            .replace("{id}", &hash[..32]);
        for method in ["get", "put", "post", "delete", "patch"] {
            let answer = server.send(
                &format!("{} {path}?key={hash}", method.to_uppercase()),
                &[],
                &[],
            );
            assert_eq!(
                answer.status == 405,
                operations.get(method).is_none(),
                "{method} {path}"
            );
            if answer.status >= 400 {
                let code = &answer.json()["error"]["code"];
                assert!(
                    codes.contains(code) && code != "not_found",
                    "{method} {path}: {code}"
                );
            }
        }
    }
    for path in [
        "/v1/keys/..%2F..%2Fx",
        "/v1/jobs/0?wait=NaN",
        "/v1/jobs/0?wait=31",
        "/v1/circuits/%FF",
    ] {
        server.get(path).is_refusal(400, "bad_request");
    }
}
