//! What a server keeps from whom.

use whorl::{ErrorKind, Options};
use whorl_client::{Client, KeyHash, Settings};

use crate::harness::{Keys, Server, chain, chain_result, eventually, files_in};
use crate::sandbox::{Sandbox, succeed};

const ANN: &str = "token-of-ann-0123456789";
const BEN: &str = "token-of-ben-0123456789";

#[test]
fn a_token_sees_only_its_own_keys_and_jobs_and_is_never_logged() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.write("tokens", format!("ann {ANN}\n{BEN}\n"));
    let server = Server::start(&sandbox, "--tokens tokens --insecure");
    let client =
        |token| Client::with_settings(&server.url, Settings::default().token(token)).unwrap();
    let (ann, keys, options) = (client(ANN), Keys::toy(), Options::new());
    let inputs = keys.ones(&ann, "add8");
    let job = ann
        .submit("add8", &inputs, &keys.upload, &options)
        .unwrap()
        .id;

    let hash = keys.upload.hash();
    let as_ben = format!("Authorization: Bearer {BEN}");
    for (request, code) in [
        (format!("GET /v1/keys/{hash}"), "no_key"),
        (format!("DELETE /v1/keys/{hash}"), "no_key"),
        (format!("POST /v1/circuits/add8/run?key={hash}"), "no_key"),
        (format!("GET /v1/jobs/{job}"), "no_job"),
        (format!("GET /v1/jobs/{job}/result"), "no_job"),
        (format!("DELETE /v1/jobs/{job}"), "no_job"),
    ] {
        server
            .send(&request, &[&as_ben], &inputs[0].to_bytes())
            .is_refusal(404, code);
    }
    assert!(client(BEN).keys().unwrap().is_empty() && client(BEN).jobs().unwrap().is_empty());
    assert_eq!(
        (ann.keys().unwrap().len(), ann.jobs().unwrap().len()),
        (1, 1)
    );
    ann.wait(&job, &options).unwrap();

    let description = server.get("/openapi.json").json();
    let almost = format!("Authorization: Bearer {ANN}0");
    for (path, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            if operation.is_object() && operation.get("security").is_none() {
                let request = format!(
                    "{} {}?{ANN}",
                    method.to_uppercase(),
                    path.replace(['{', '}'], ANN)
                );
                server
                    .send(&request, &[], &[])
                    .is_refusal(401, "unauthorized");
                server
                    .send(&request, &[&almost], &[])
                    .is_refusal(401, "unauthorized");
            }
        }
    }

    let call = format!("call {} add8 1 2 --key keys", server.url);
    sandbox.refuses(1, &call, &["needs a bearer token"]);
    sandbox.write("token", format!("\u{feff}{BEN}\r\n"));
    assert!(
        sandbox
            .ok(&format!("{call} --token-file token"))
            .ends_with("= 3\n")
    );
    assert!(succeed(sandbox.command(&call).env("WHORL_TOKEN", ANN)).ends_with("= 3\n"));

    let log = || String::from_utf8(sandbox.read("log.txt")).unwrap();
    eventually(|| log().matches("user-ann job add8 done").count() == 2);
    let metrics = String::from_utf8(server.send("GET /metrics", &[&as_ben], &[]).body).unwrap();
    for text in [
        log(),
        metrics,
        format!("{ann:?} {:?}", files_in(&sandbox, "keys")),
    ] {
        assert!(!text.contains("token-of"), "{text}");
    }
}

#[test]
fn only_a_whole_secure_server_key_under_its_own_hash_is_stored() {
    let sandbox = Sandbox::new();
    let (toy, secure) = (Keys::toy(), Keys::small());
    // A key that an earlier server took is no more welcome than a new one.
    toy.add(&Server::start(&sandbox, "--insecure").client(), 1, 2);
    let server = Server::start(&sandbox, "");
    let client = server.client();
    let refusal = client.run(
        "add8",
        &toy.ones(&client, "add8"),
        &toy.upload,
        &Options::new(),
    );
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::Insecure);
    client.delete_key(toy.upload.hash()).unwrap();

    let key = secure.server.to_bytes();
    let mut altered = key.clone();
    altered[key.len() / 2] ^= 1;
    secure
        .secret
        .save_locked(
            sandbox.path("locked.key"),
            &whorl::Passphrase::new(b"phrase").unwrap(),
        )
        .unwrap();
    for (body, code) in [
        (toy.server.to_bytes(), "insecure"),
        (secure.secret.to_bytes(), "secret_key"),
        (sandbox.read("locked.key"), "secret_key"),
        (secure.secret.public_key().unwrap().to_bytes(), "bad_file"),
        (b"module m; endmodule".to_vec(), "bad_file"),
        (Vec::new(), "bad_file"),
        (key[..key.len() - 1].to_vec(), "bad_file"),
        ([&key[..], b"\n"].concat(), "bad_file"),
        (altered.clone(), "bad_file"),
    ] {
        let answer = server.send(&format!("PUT /v1/keys/{}", KeyHash::of(&body)), &[], &body);
        answer.is_refusal(422, code);
        assert!(!String::from_utf8_lossy(&answer.body).contains(".whorl-scratch"));
    }
    assert!(
        files_in(&sandbox, "keys/local").is_empty()
            && files_in(&sandbox, ".whorl-scratch").is_empty()
    );

    let put = format!("PUT {}", secure.path());
    assert_eq!(
        [(); 2].map(|()| server.send(&put, &[], &key).status),
        [201, 200]
    );
    server
        .send(&put, &[], &altered)
        .is_refusal(422, "wrong_hash");
    let run = format!("POST /v1/circuits/add8/run?key={}", secure.upload.hash());
    server
        .send(&run, &[], &secure.secret.to_bytes())
        .is_refusal(422, "secret_key");
    secure.add(&client, 255, 255);
}

#[test]
fn a_keys_name_is_its_sha_256() {
    let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(KeyHash::of(b"abc").to_string(), abc);
}

#[test]
fn other_sites_pages_are_kept_out_and_only_a_pages_files_are_served() {
    let sandbox = Sandbox::with_toy_keys();
    std::fs::create_dir_all(sandbox.path("site/app")).unwrap();
    for name in [
        "outside.html",
        "site/index.html",
        "site/app/index.html",
        "site/a b.wasm",
        "site/.hidden.js",
        "site/secret.key",
    ] {
        sandbox.write(name, name);
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("../outside.html", sandbox.path("site/link.html")).unwrap();
    let server = Server::start(&sandbox, "--site site --allow-origin https://app.invalid");

    assert_eq!(server.get("/").body, b"site/index.html");
    assert!(server.get("/app").head.contains("location: ./app/"));
    assert!(
        server
            .get("/a%20b.wasm")
            .head
            .contains("content-type: application/wasm")
    );
    for path in [
        "/../outside.html",
        "/%2e%2e%2foutside.html",
        "/link.html",
        "/.hidden.js",
        "/secret.key",
        "/%00",
    ] {
        server.get(path).is_refusal(404, "not_found");
    }

    let with = |header: &str| server.send("GET /v1/keys", &[header], &[]);
    for header in [
        "Origin: https://other.invalid",
        "Origin: null",
        "Host: rebound.invalid",
    ] {
        with(header).is_refusal(403, "forbidden");
    }
    assert_eq!(with(&format!("Origin: {}", server.url)).status, 200);
    let named = "Origin: https://app.invalid";
    for answer in [
        with(named),
        server.send("OPTIONS /v1/keys", &[named], &[]),
        server.send("GET /v1/keys/0", &[named], &[]),
    ] {
        assert!(
            answer
                .head
                .contains("access-control-allow-origin: https://app.invalid"),
            "{}",
            answer.head
        );
    }
}

#[cfg(unix)]
#[test]
fn no_request_starts_yosys_or_its_abc() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    sandbox.write("chain.bench", chain(200));
    for name in ["yosys", "yosys-abc"] {
        sandbox.write(
            name,
            format!(
                "#!/bin/sh\ntouch '{}'\nexit 1\n",
                sandbox.path("started").display()
            ),
        );
        std::fs::set_permissions(sandbox.path(name), std::fs::Permissions::from_mode(0o755))
            .unwrap();
    }
    let server = Server::start_with(
        &sandbox,
        "chain.bench --insecure",
        &[("WHORL_YOSYS", sandbox.path("yosys"))],
    );
    std::fs::remove_file(sandbox.path("started")).expect("planning at the start tries ABC");

    let keys = Keys::toy();
    let found = server.client().call(
        "chain",
        &[12345.into()],
        &keys.secret,
        &keys.upload,
        &Options::new(),
    );
    assert_eq!(found.unwrap(), chain_result(200, 12345));
    server
        .send("PUT /v1/circuits/new", &[], b"module m; endmodule")
        .is_refusal(405, "method");
    assert!(!sandbox.path("started").exists());
}

#[cfg(feature = "tls")]
#[test]
fn https_works_with_a_trusted_certificate_and_no_other() {
    let sandbox = Sandbox::with_toy_keys();
    let arguments = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=whorl -addext subjectAltName=IP:127.0.0.1 \
                     -addext basicConstraints=critical,CA:FALSE -keyout key.pem -out cert.pem";
    let mut openssl = std::process::Command::new("openssl");
    let Ok(made) = openssl
        .args(arguments.split_whitespace())
        .current_dir(sandbox.path(""))
        .output()
    else {
        assert!(std::env::var_os("CI").is_none(), "openssl is missing");
        return eprintln!("skipped: openssl is missing");
    };
    assert!(made.status.success(), "{made:?}");
    let swapped =
        "serve add8.blif --listen 127.0.0.1:0 --store store --tls-cert key.pem --tls-key cert.pem";
    sandbox.refuses(1, swapped, &["key.pem holds no certificate"]);

    sandbox.write("tokens", ANN);
    let server = Server::start(
        &sandbox,
        "--tls-cert cert.pem --tls-key key.pem --tokens tokens --insecure",
    );
    let call = format!(
        "call {} add8 1 2 --key keys --token-file tokens",
        server.url
    );
    assert!(
        call.contains("https://")
            && sandbox
                .ok(&format!("{call} --ca cert.pem"))
                .ends_with("= 3\n")
    );
    sandbox.refuses(1, &call, &["certificate"]);
    sandbox.refuses(1, &call.replace("https", "http"), &["no answer"]);
}
