//! Verilog and word-level JSON, through Yosys.

use std::path::Path;

use whorl_compile::netlist::{self, Options};

use crate::support::*;

#[test]
fn multi_bit_and_signed_ports_keep_their_arithmetic() {
    if !has_yosys() {
        return;
    }
    let circuit = parse(
        "module add #(parameter W = 2) (input [W-1:0] x, y, output [W-1:0] s); assign s = x + y; endmodule
         module top(input signed [7:0] a, b, input [0:2] n, output [7:0] sum, output signed [15:0] product,
                    output less, output [7:0] shifted, quotient);
           initial $display(\"{ hello\");
           add #(8) adder(a, b, sum);
           assign product = a * b, less = a < b, shifted = a >>> n, quotient = $unsigned(a) / 8'd7;
         endmodule",
    );
    let types: Vec<_> = circuit
        .inputs()
        .iter()
        .map(|port| (&*port.name, port.ty.width, port.ty.signed))
        .collect();
    assert_eq!(types, [("a", 8, true), ("b", 8, true), ("n", 3, false)]);
    let (program, mut random) = (circuit.compile(&gate(), 2, 1).unwrap(), Random(4));
    for _ in 0..200 {
        let (a, b, n) = (random.word() as i8, random.word() as i8, random.word() % 8);
        let byte = |value: i8| u64::from(value as u8);
        let product = u64::from((i16::from(a) * i16::from(b)) as u16);
        let expected = [
            byte(a.wrapping_add(b)),
            product,
            u64::from(a < b),
            byte(a >> n),
            byte(a) / 7,
        ];
        assert_eq!(
            run_program(&circuit, &program, &[byte(a), byte(b), n]),
            expected
        );
    }
}

#[test]
fn clocked_designs_step_with_resets_enables_and_memories() {
    if !has_yosys() {
        return;
    }
    let circuit = parse(
        "module m(input clk, reset, enable, output reg [3:0] count = 5, output reg started, output [3:0] older);
           reg [3:0] seen [0:1];
           always @(posedge clk or posedge reset) if (reset) count <= 9; else if (enable) count <= count + 1;
           always @(posedge clk) begin started <= 1; seen[count[0]] <= count; end
           assign older = seen[count[0]];
         endmodule",
    );
    assert_eq!(circuit.clock(), Some(0));
    assert_eq!(run(&circuit, &[0, 0, 1], 1), [5, 0, 0]);
    assert_eq!(run(&circuit, &[0, 0, 1], 4), [8, 1, 6]);
    assert_eq!(run(&circuit, &[0, 0, 0], 4), [5, 1, 5]);
    assert_eq!(run(&circuit, &[0, 1, 1], 1), [9, 0, 0]);
}

#[test]
fn names_are_never_script_text_and_includes_are_found() {
    if !has_yosys() {
        return;
    }
    let folder = tempfile::Builder::new().prefix("a b; c").tempdir().unwrap();
    let path = folder.path().join("-x; stat \"#.v");
    std::fs::write(folder.path().join("width.vh"), "`define W 3\n").unwrap();
    let source = "`include \"width.vh\"\r\nmodule \\a;b (input [`W-1:0] x, output [`W-1:0] y); assign y = ~x; endmodule\r\n\
        module other(input x, output y); assign y = x; endmodule\r\n";
    std::fs::write(&path, format!("\u{feff}{source}")).unwrap();
    let read = |top: Option<&str>| {
        let options = Options {
            top: top.map(Into::into),
            ..Options::default()
        };
        netlist::parse(&path, &std::fs::read(&path).unwrap(), &options)
    };
    assert_eq!(run(&read(Some("a;b")).unwrap(), &[1], 1), [6]);
    assert!(read(None).unwrap_err().to_string().contains("set `top`"));
    assert!(
        read(Some("other; stat"))
            .unwrap_err()
            .to_string()
            .contains("no module `other; stat`")
    );
}

#[test]
fn wildcard_cases_are_not_floating_wires() {
    if !has_yosys() {
        return;
    }
    let circuit = parse(
        "module m(input [2:0] a, output reg [1:0] y);
           always @* casez (a) 3'b1??: y = 3; 3'b01z: y = 2; 3'b001: y = 1; default: y = 'bx; endcase
         endmodule",
    );
    (1..8u64).for_each(|a| assert_eq!(run(&circuit, &[a], 1), [u64::from(a.ilog2()) + 1]));
}

#[test]
fn word_level_json_is_synthesised() {
    if !has_yosys() {
        return;
    }
    let text = r#"{"modules": {"m": {"ports": {"a": {"direction": "input", "bits": [2, 3]}, "y": {"direction": "output", "bits": [4, 5]}},
        "cells": {"n": {"type": "$neg", "parameters": {"A_SIGNED": 0, "A_WIDTH": 2, "Y_WIDTH": 2},
        "connections": {"A": [2, 3], "Y": [4, 5]}}}}}}"#;
    let circuit =
        netlist::parse(Path::new("m.json"), text.as_bytes(), &Options::default()).unwrap();
    (0..4).for_each(|a| assert_eq!(run(&circuit, &[a], 1), [(4 - a) % 4]));
}

#[test]
fn faulty_designs_are_refused_by_name() {
    if !has_yosys() {
        return;
    }
    for (body, expected) in [
        (
            "\nassign y = a +;",
            "line 2: Yosys refuses the design: syntax error",
        ),
        ("assign y = a & ghost;", "wire `ghost` is undriven"),
        ("", "wire `y` is undriven"),
        ("wire t = a & y; assign y = t ^ b;", "combinational loop"),
        ("assign y = a; assign y = 0;", "wire `y` has two drivers"),
        (
            "reg q; always @* if (a) q = b; assign y = q;",
            "level-sensitive",
        ),
        (
            "reg p, q; always @(posedge a) p <= ~p; always @(posedge b) q <= p; assign y = q;",
            "another clock",
        ),
        ("missing part(a, y);", "missing"),
        ("m again(a, b, y);", "contains itself"),
        ("assign y = a ? b : 1'bz;", "high-impedance"),
    ] {
        assert_refused(
            format!("module m(input a, b, output y); {body} endmodule"),
            expected,
        );
    }
}
