use std::sync::{Arc, Mutex};

use super::*;
use crate::types::Type;

fn ports(columns: &[(&str, Holds)]) -> Vec<Port> {
    let ty = |holds| match holds {
        Holds::Bit => Type::unsigned(1),
        Holds::Whole => Type::signed(80),
        Holds::Fraction => Type::signed(80).with_fraction_bits(16),
        Holds::Text => Type::text(16),
    };
    let port = |&(name, holds): &(&str, Holds)| Port::new(name, ty(holds)).unwrap();
    columns.iter().map(port).collect()
}

/// What `read` gives, followed by each warning in brackets.
fn with_warnings(read: impl FnOnce(&Options) -> Result<String>) -> Result<String> {
    let warnings = Arc::new(Mutex::new(String::new()));
    let heard = warnings.clone();
    let hook = move |notice: &Notice| *heard.lock().unwrap() += &format!(" [{notice}]");
    let values = read(&Options::new().on_notice(hook))?;
    Ok(values + &warnings.lock().unwrap())
}

fn spaced(values: Vec<Value>) -> String {
    let texts: Vec<_> = values.iter().map(Value::to_string).collect();
    texts.join(" ")
}

fn read_in(format: CsvFormat, bytes: &[u8], columns: &[(&str, Holds)]) -> Result<String> {
    with_warnings(|options| {
        let csv = format.read(bytes, "f", &ports(columns), options)?;
        let rows: Vec<_> = csv.map(|row| spaced(row.unwrap())).collect();
        Ok(rows.join(" | "))
    })
}

/// The values alone.
fn read_as(bytes: &[u8], columns: &[(&str, Holds)], mark: Option<DecimalMark>) -> Result<String> {
    let text = read_in(CsvFormat::new().decimal(mark), bytes, columns)?;
    Ok(text.split(" [").next().unwrap().into())
}

fn read(bytes: impl AsRef<[u8]>) -> Result<String> {
    read_as(
        bytes.as_ref(),
        &[
            ("größe", Holds::Whole),
            ("unit_price", Holds::Fraction),
            ("paid", Holds::Bit),
        ],
        None,
    )
}

fn one(holds: Holds, text: &str) -> Result<String> {
    read_as(text.as_bytes(), &[("x", holds)], None)
}

#[track_caller]
fn assert_refused(result: Result<String>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

const CLEAN: &str = "größe,unit_price,paid\n1234,-1234.5,1\n7,0.25,0\n";
const VALUES: &str = "1234 -1234.5 1 | 7 0.25 0";

#[test]
fn encodings_separators_and_line_endings_change_nothing_in_any_mix() {
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    for separator in [",", ";", "\t", "|", ", ", " ; "] {
        for ending in ["\n", "\r\n", "\r", "\r\r\n", " \n"] {
            let text = CLEAN.replace(',', separator).replace('\n', ending);
            let marked = format!("\u{feff}{text}");
            let files = [
                text.trim_end().into(),
                text.chars().map(|letter| letter as u8).collect(),
                utf16(&text, u16::to_le_bytes),
                utf16(&text, u16::to_be_bytes),
                utf16(&format!("\u{feff}😀{ending}{text}"), u16::to_le_bytes),
                utf16(&marked, u16::to_be_bytes),
                marked.into_bytes(),
            ];
            files
                .iter()
                .for_each(|file| assert_eq!(read(file).unwrap(), VALUES, "{text:?}"));
        }
    }
    assert_eq!(
        read_as(b"\x80 \x9c;b\n1\xa0234;2", &[("€ œ", Holds::Whole)], None).unwrap(),
        "1234"
    );
}

#[test]
fn layouts_change_nothing() {
    for text in [
        " GRÖßE , Unit Price,PAID \n 1234 ,-1234.5,1\n7,0.25,0",
        "\"größe\", \"unit_price\",\"paid\"\n\"1234\", \"-1234.5\" ,\"1\"\n\"7\",\"0.25\",\"0\"",
        "\n\ngröße,unit_price,paid\n\n1234,-1234.5,1\n,,\n  \n7,0.25,0\n,,\n\n\x1a",
        "Sales; all, of 2024\n,,\n# Exported today\ngröße,unit_price,paid\n1234,-1234.5,1\n7,0.25,0\n# the end",
        "sep=;\ngröße;unit_price;paid\n1234;-1234.5;1\n7;0.25;0",
        "# größe,unit_price,paid\n1234,-1234.5,1\n7,0.25,0",
        ",paid,note,unit_price,größe,note\n0,1,\"a, \"\"b\"\"\r\nc\",-1234.5,1234,\n1,0,5\" disk,0.25,7",
        "größe,unit_price,paid,\n1234,-1234.5,1,\n7,0.25,0,",
        "größe,unit_price,paid\n1234,-1234.5,1,\n7,0.25,0,",
        "größe,unit_price,paid\n\"1,234\",\"-1,234.50\",TRUE\n7.0,.25,false",
        "größe;unit_price;paid\n1.234;-1.234,5;WAHR\n7,00;0,25;No",
        "größe\tunit_price\tpaid\n1\u{a0}234\t\u{2212}1\u{202f}234,5\tyes\n+7\t0,25\t0",
        "größe,unit_price,paid\n1'234,(1234.5),1\n７,2.5E-1,-0",
        "größe,unit_price,paid\n1.234e3,1234.5-,1\n=\"7\",'0.25,0",
    ] {
        assert_eq!(read(text).unwrap(), VALUES, "{text:?}");
    }
    assert_eq!(read("größe,unit_price,paid\n").unwrap(), "");
}

#[test]
fn a_lone_mark_before_three_digits_is_settled_by_the_file_or_refused() {
    for (holds, text, values) in [
        (Holds::Whole, "x\n1,234\n12,34,567", "1234 | 1234567"),
        (Holds::Whole, "x,y\n\"1,000\",0", "1000"),
        (Holds::Whole, "x,y\n1.000,0", "1"),
        (Holds::Whole, "x;y\n1.234;0", "1234"),
        (Holds::Whole, "x;y\n1.000;0\n2.000.000;0", "1000 | 2000000"),
        (Holds::Whole, "x;y\n1,000;0\n2,50e1;0", "1 | 25"),
        (Holds::Fraction, "x\n1.234", "1.234"),
        (Holds::Fraction, "x\n1.234\n0,125", "1234 | 0.125"),
        (Holds::Fraction, "x;y\n1,234;0\n2.5;0", "1234 | 2.5"),
    ] {
        assert_eq!(one(holds, text).unwrap(), values, "{text:?}");
    }
    for (holds, text) in [
        (Holds::Whole, "x;y\n1,234;0"),
        (Holds::Whole, "x;y\n1.000;0"),
        (Holds::Whole, "x\n1.234"),
        (Holds::Fraction, "x,y\n\"1,234\",0"),
        (Holds::Fraction, "x;y\n1.234;0"),
        (Holds::Fraction, "x\n1.234\n2,5\n2.5"),
    ] {
        assert_refused(
            one(holds, text),
            &["row 2, column \"x\"", "could be", DecimalMark::NEEDED],
        );
    }
    let given = |text: &str, mark| read_as(text.as_bytes(), &[("x", Holds::Fraction)], Some(mark));
    assert_eq!(given("x\n1,234", DecimalMark::Comma).unwrap(), "1.234");
    assert_eq!(given("x\n1,234", DecimalMark::Point).unwrap(), "1234");
    assert_refused(given("x\n1,5", DecimalMark::Point), &["decimal mark '.'"]);
}

#[test]
fn a_cell_that_is_no_number_is_never_read_as_one() {
    for cell in [
        "NaN", "inf", "n/a", "#DIV/0!", "about 5", "5%", "$5", "-", ".", "1 2", "1,23,4", "--5",
        "0x", "true", "1e",
    ] {
        assert_refused(
            one(Holds::Whole, &format!("x;y\n1;1\n{cell};2")),
            &["row 3, column \"x\"", "not a number"],
        );
    }
    for text in [
        "x,y\n1,1\n,2",
        "y,x\n1,1\n2",
        "y,x\n1,1\n2,\" \"",
        "x\n1\n\"\"",
    ] {
        assert_refused(one(Holds::Whole, text), &["row 3, column \"x\"", "empty"]);
    }
    assert_refused(one(Holds::Whole, "x\n2.5"), &["not a whole number"]);
    assert_refused(one(Holds::Whole, "x\n1.23457E+11"), &["lost digits"]);
    assert_refused(one(Holds::Whole, "x\n1e999999999"), &["exponent"]);
    assert_eq!(
        one(Holds::Whole, "x\n0X7b\n-0b11\n1.234567890123000e+12").unwrap(),
        "123 | -3 | 1234567890123"
    );
}

#[test]
fn rows_that_may_have_slipped_or_be_no_data_are_refused() {
    for (text, parts) in [
        ("x,y\n1,234,5", &["row 2, column 3", "quotes"][..]),
        ("x,y,note\n1,2,\n1,234,5,", &["row 3, column 4"]),
        (
            "x,y,note\n1,234,5,\n1,2,",
            &["row 3", "first row of data has 4"],
        ),
        ("x,note\n1,\"open\n2,b\n", &["row 2, column 2", "quote"]),
        ("x,note\n1,\"open\n2,\"b\"\n", &["row 2, column 2", "quote"]),
        ("name,x\na,1\nb,2\nTotal:,3\n,\n", &["row 4", "total"]),
        ("x,y,x\n1,2,3", &["columns 1 and 3"]),
        ("a;b\n1;2", &["no column is named \"x\"", "\"a\", \"b\""]),
        ("\n\n", &["empty"]),
        ("PK\x03\x04", &["workbook"]),
    ] {
        assert_refused(one(Holds::Whole, text), parts);
    }
    let endless = "x\n".to_owned() + &"1".repeat(records::MAX_ROW_BYTES + 1);
    assert_refused(one(Holds::Whole, &endless), &["row 2", "longer"]);
}

#[test]
fn names_that_differ_only_in_case_keep_their_own_columns() {
    let columns = [("a", Holds::Whole), ("A", Holds::Whole)];
    assert_eq!(read_as(b"A,a\n1,2", &columns, None).unwrap(), "2 1");
    assert_refused(read_as(b"A,b\n1,2", &columns, None), &["named \"a\""]);
}

#[test]
fn written_names_stay_text_and_read_back() {
    let names = [
        "=SUM(A1)", "+x", "-x", "@x", "a,\"b\"", "1-2", "007", "plain[0]",
    ];
    let line = names.map(write::text_cell).join(",");
    assert_eq!(
        line,
        "'=SUM(A1),'+x,'-x,'@x,\"a,\"\"b\"\"\",'1-2,'007,plain[0]"
    );
    let file = format!("{line}\n1,2,3,4,5,6,7,8");
    assert_eq!(
        read_as(
            file.as_bytes(),
            &names.map(|name| (name, Holds::Whole)),
            None
        )
        .unwrap(),
        "1 2 3 4 5 6 7 8"
    );
}

#[test]
fn no_separator_frees_a_formula_from_a_name() {
    for name in [
        "x;=1+1;",
        "x\t@SUM(A1)",
        "a|-1",
        "x;\"=1",
        "x\n +1",
        "x,=1;=2",
    ] {
        let line = csv_header(&ports(&[("y", Holds::Bit), (name, Holds::Bit)]));
        for cell in line.split([',', ';', '\t', '|', '\n']) {
            let text = cell.trim_start_matches(['"', ' ']);
            assert!(!text.starts_with(['=', '+', '-', '@']), "{line}");
        }
        let file = line + "0,1";
        assert_eq!(
            read_as(file.as_bytes(), &[(name, Holds::Bit)], None).unwrap(),
            "1"
        );
    }
}

fn a_and_b(format: CsvFormat, text: &str) -> Result<String> {
    read_in(
        format,
        text.as_bytes(),
        &[("a", Holds::Whole), ("b", Holds::Whole)],
    )
}

#[test]
fn doubtful_rows_are_read_as_documented_and_named() {
    for (text, start) in [
        ("a,b\n1,2\n,\n3,4\n", "1 2 | 3 4 [f: row 3: skipped"),
        (
            "a;b\r\n;\r\n1;2\r\n\r\n\"\";\"\"\r\n3;4",
            "1 2 | 3 4 [f: rows 2, 5: skipped",
        ),
        ("x\ta\tb\n\t\t\n0\t1\t2", "1 2 [f: row 2: skipped"),
        (
            "id,a,b,c\n1,2,3,4\n5,6,7\n",
            "2 3 | 6 7 [f: row 3: fewer cells",
        ),
        (
            "id;a;b;c\r1;2;3\r\r5;6;7",
            "2 3 | 6 7 [f: rows 2, 4: fewer cells",
        ),
        (
            "a,b,n,m\n1,2,\"x\ny\",z\n3,4,z",
            "1 2 | 3 4 [f: row 3: fewer cells",
        ),
        (
            "g,a,b\nx,1,2\ny,3,4\nAll,4,6\n",
            "1 2 | 3 4 | 4 6 [f: row 4 equals the sums",
        ),
        (
            "a,b\n1,-2\n3,2\n5,0\n9,0\n,\n",
            "1 -2 | 3 2 | 5 0 | 9 0 [f: row 5 equals the sums",
        ),
        (
            "g;a;b\nx;1.500;0\ny;2.250;1\n合計;3.750;1",
            "1500 0 | 2250 1 | 3750 1 [f: row 4 equals",
        ),
    ] {
        let read = a_and_b(CsvFormat::new(), text).unwrap();
        assert!(read.starts_with(start), "{read}");
    }
    for text in [
        "a,b\n1,2\n\n3,4\n,\n,\n",
        "a,b,\n1,2\n3,4",
        "a,b\n1,2\n1,2",
        "a,b\n0,0\n0,0\n0,0",
        "a,b\n1,2\n3,4\n4,7",
    ] {
        let read = a_and_b(CsvFormat::new(), text).unwrap();
        assert!(!read.contains('['), "{read}");
    }
}

#[test]
fn an_empty_row_is_refused_where_rows_are_paired_by_position() {
    let paired = |text: &str| {
        read_in(
            CsvFormat::new().paired(true),
            text.as_bytes(),
            &[("a", Holds::Whole)],
        )
    };
    for (text, row) in [
        ("a\n1\n\n3\n4\n", "row 3:"),
        ("a\r\n\r\n1\r\n", "row 2:"),
        ("a,note\n1,x\n2,y\n,\n4,z", "row 4:"),
    ] {
        assert_refused(paired(text), &[row, "paired by position"]);
    }
    for text in [
        "a\n1\n3\n\n\n",
        "a\r\r\n1\r\r\n3\r\r\n",
        "a,note\n1,x\n\n3,y",
    ] {
        assert_eq!(paired(text).unwrap(), "1 | 3");
    }
}

#[test]
fn a_float_too_large_to_be_exact_is_no_whole_number() {
    for cell in [
        "1.2345678901234568e+16",
        "9007199254740992.0",
        "-12345678901234568,00",
    ] {
        assert_refused(
            one(Holds::Whole, &format!("x;y\n{cell};0")),
            &["row 2", "lost digits"],
        );
    }
    assert_eq!(
        one(
            Holds::Whole,
            "x;y\n9007199254740991.0;0\n9007199254740993;0\n9,007,199,254,741,000;0"
        )
        .unwrap(),
        "9007199254740991 | 9007199254740993 | 9007199254741000"
    );
}

#[test]
fn row_names_without_a_header_cell_are_named_as_the_cause() {
    for text in [
        "\"a\"\t\"b\"\n\"1\"\t5\t6\n\"2\"\t7\t8\n",
        "\"a\",\"b\"\n\"Mazda\",5,6\n",
        "a;b\nMazda;5;6\n",
    ] {
        assert_refused(a_and_b(CsvFormat::new(), text), &["row 2", "row names"]);
    }
}

#[test]
fn a_given_separator_is_the_only_one() {
    let with = |separator: char, text| a_and_b(CsvFormat::new().separator(separator), text);
    assert_eq!(with(':', "a:b\n1:2").unwrap(), "1 2");
    assert_eq!(with(' ', "\"b\" \"a\"\n1 \"2 000\"").unwrap(), "2000 1");
    assert_refused(with(';', "a,b\n1,2"), &["no column is named"]);
    assert_refused(with('.', "a.b\n1.2"), &["cannot separate"]);
    assert_eq!(
        a_and_b(CsvFormat::new(), "a, b\n1, \"2,000\"").unwrap(),
        "1 2000"
    );
}

#[test]
fn a_bare_list_never_shifts_its_values_without_a_word() {
    let list = |format: CsvFormat, text: &str| {
        with_warnings(|options| format.read_list(text.as_bytes(), "f", options).map(spaced))
    };
    let plain = |text| list(CsvFormat::new(), text);
    assert_eq!(
        plain("\u{feff}1, 2;3\t0x10\r\n\r\n1_0 \"7\" 2.0\n\n").unwrap(),
        "1 2 3 16 10 7 2"
    );
    assert_eq!(plain("\"1,200\"\n3").unwrap(), "1200 3");
    let pointed = CsvFormat::new().decimal(DecimalMark::Point);
    assert_eq!(list(pointed, "1,200\n25,000").unwrap(), "1200 25000");
    for (text, start) in [
        ("1,200\n3", "1 200 3 [f: line 1: a comma"),
        ("7\n12 345", "7 12 345 [f: line 2: a comma"),
        ("5\n\n7\n", "5 7 [f: line 2: blank"),
    ] {
        let read = plain(text).unwrap();
        assert!(read.starts_with(start), "{read}");
    }
    let both = plain("5\n\n7\n1,234\n").unwrap();
    assert!(
        both.contains("line 2: blank") && both.contains("line 4: a comma"),
        "{both}"
    );
    for (text, parts) in [
        ("1,200\n25,000", ["line 2", "one number or several"]),
        ("1,,2", ["line 1", "empty"]),
        ("1\n1.234", ["line 2", "could be"]),
        ("x\n1", ["line 1", "not a number"]),
    ] {
        assert_refused(plain(text), &parts);
    }
}
