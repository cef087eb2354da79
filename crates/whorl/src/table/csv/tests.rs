use super::*;

fn read_as(bytes: &[u8], columns: &[(&str, Holds)], mark: Option<DecimalMark>) -> Result<String> {
    let columns = columns
        .iter()
        .map(|&(name, holds)| (name.to_owned(), holds))
        .collect();
    let sheet = Sheet::open(Source::Memory(bytes.into()), columns, mark, || Ok(()))?;
    let (mut cursor, mut rows) = (sheet.cursor()?, Vec::new());
    while let Some(row) = sheet.next(&mut cursor, |_, literal| Ok(literal.to_owned()))? {
        rows.push(row.join(" "));
    }
    assert_eq!(rows.len() as u64, sheet.rows());
    Ok(rows.join(" | "))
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
            &["row 2, column \"x\"", "could be", "--decimal"],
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
        "0x7b | -0b11 | 1234567890123"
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
    let line = names.map(name_cell).join(",");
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
