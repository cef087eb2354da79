//! `whorl params`, as a user calls it.

use crate::sandbox::Sandbox;

#[test]
fn the_list_holds_what_show_prints() {
    let list = Sandbox::new().json("params list");
    let gate = &list[0];
    assert_eq!(*gate, Sandbox::new().json("params show gate"));
    assert!(gate["scheme"] == "tfhe" && gate["secure"] == true);
    assert!(
        gate["lwe"]["secret"].as_str().unwrap().starts_with("block")
            && gate["glwe"]["secret"] == "binary"
    );
    for set in list
        .as_array()
        .unwrap()
        .iter()
        .filter(|set| set["scheme"] == "tfhe")
    {
        assert!(
            set["security_bits"].is_number() && set["log2_failure"].is_number(),
            "{set}"
        );
    }
}

#[test]
fn a_searched_file_can_be_shown_and_measured() {
    let sandbox = Sandbox::new();
    let found = sandbox
        .json("params search --bits 3 --weight 9 --security 80 --failure 2^-40 -o weak.json");
    assert_eq!(found, sandbox.json("params show weak.json"));
    assert_eq!(found["secure"], false);

    sandbox.refuses(1, "params measure weak.json --samples 64", &["--insecure"]);
    let measured =
        sandbox.json("params measure weak.json --samples 200 --insecure --plot noise.svg");
    let ratio = measured["measured_sigma"].as_f64().unwrap()
        / measured["predicted_sigma"].as_f64().unwrap();
    assert!(
        (0.6..1.5).contains(&ratio) && measured["errors"] == 0,
        "{measured}"
    );
    assert!(sandbox.read("noise.svg").ends_with(b"</svg>\n"));
}

#[test]
fn bad_calls_and_files_name_their_cause_and_write_nothing() {
    let sandbox = Sandbox::new();
    sandbox.json("params show gate -o gate.json");
    let text = String::from_utf8(sandbox.read("gate.json")).unwrap();
    sandbox.write(
        "odd.json",
        text.replace("\"polynomial_size\": ", "\"polynomial_size\": 9"),
    );
    sandbox.write("binary", [0xff; 100]);
    for (line, status, cause) in [
        ("params show gaet", 1, "the presets are gate"),
        ("params show odd.json", 1, "odd.json: `polynomial_size`"),
        ("params show binary", 1, "not a parameter file"),
        ("params show .", 1, "cannot read"),
        (
            "params search --bits 8 --weight 99999999999 --rotation block4 -o out",
            1,
            "squared weight binds",
        ),
        ("params search --failure 0.5 -o out", 2, "2^-128"),
        ("params search --rotation block9 -o out", 2, "block2..6"),
        ("params search --name <b> -o out", 1, "`name`"),
        ("params measure gate --samples 0 --plot out", 2, "--samples"),
    ] {
        sandbox.refuses(status, line, &[cause]);
    }
}

#[test]
fn a_bgv_file_can_be_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("ring.json", r#"{"m": 256}"#);
    let shown = sandbox.json("params show ring.json");
    assert!(
        shown["scheme"] == "bgv" && shown["secure"] == false,
        "{shown}"
    );
}
