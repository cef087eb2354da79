//! Numbers as people and spreadsheets write them.

use whorl_program::message::quoted;

use crate::error::{Error, ErrorKind, Result, bail};
use crate::types::Type;

/// From here on, a float no longer holds every whole number.
const EXACT_FLOATS: f64 = (1u64 << 53) as f64;
/// Spreadsheets round a number of this many digits or more to an exponent form, such as 1.23457E+11.
const ROUNDED_DIGITS: i64 = 12;
const MAX_EXPONENT: i64 = 400;

/// The sign that stands before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DecimalMark {
    /// The words that end the error for a cell in doubt, after which a front end can name its own setting.
    #[doc(hidden)]
    pub const NEEDED: &str = "say whether the decimal mark is a point or a comma";

    const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    fn sign(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }
}

/// What a column's cells may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Bit,
    Whole,
    Fraction,
    Text,
}

impl Holds {
    pub fn of(ty: Type) -> Self {
        if ty.text_bytes().is_some() {
            Self::Text
        } else if ty.fraction_bits() > 0 {
            Self::Fraction
        } else if ty.width() == 1 {
            Self::Bit
        } else {
            Self::Whole
        }
    }
}

/// A file's decimal mark, as the caller or the file's own numbers have settled it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MarkInUse {
    Given(DecimalMark),
    Shown(DecimalMark),
    Mixed,
    Unknown,
}

impl MarkInUse {
    /// Says whether the cell is a number under either mark.
    pub fn learn_from(&mut self, cell: &str) -> bool {
        let reading = read(cell);
        if let Ok(Reading::Only(shown, _)) = reading {
            *self = match *self {
                Self::Unknown => Self::Shown(shown),
                Self::Shown(earlier) if earlier != shown => Self::Mixed,
                settled => settled,
            };
        }
        reading.is_ok()
    }

    /// The mark for a cell such as `1,234`, which would be `with_comma` under a decimal comma. Where
    /// nothing has settled it, the separator's custom counts only if the other reading is most unlikely.
    fn settle(
        self,
        cell: &str,
        with_comma: &str,
        holds: Holds,
        separator: Option<u8>,
    ) -> Option<DecimalMark> {
        let is_whole = holds != Holds::Fraction;
        let has_point = cell.contains(['.', '．']);
        match (self, separator) {
            (Self::Given(mark) | Self::Shown(mark), _) => Some(mark),
            (Self::Mixed, _) => None,
            (Self::Unknown, Some(b';')) => {
                // 1.000 may be a 1 with three decimals, but 1.234 is no whole number unless it is grouped.
                let is_grouped = is_whole && has_point && !with_comma.ends_with("000");
                is_grouped.then_some(DecimalMark::Comma)
            }
            (Self::Unknown, Some(b',')) => (is_whole || has_point).then_some(DecimalMark::Point),
            (Self::Unknown, _) => (is_whole != has_point).then_some(DecimalMark::Point),
        }
    }
}

/// A cell's number as a plain literal: `-1234.5` or `0x7b`.
pub(super) fn literal(
    cell: &str,
    holds: Holds,
    mark: MarkInUse,
    separator: Option<u8>,
) -> Result<String> {
    if cell.is_empty() {
        bail!(
            Value,
            "the cell is empty; fill it in (with 0, if that is meant) or remove the row"
        );
    }
    if holds == Holds::Bit
        && let Some(truth) = truth(cell)
    {
        return Ok(u8::from(truth).to_string());
    }
    let refusal =
        |cause: &str| Error::new(ErrorKind::Value, format_args!("{} {cause}", quoted(cell)));
    let literal = match (read(cell).map_err(refusal)?, mark) {
        (Reading::Only(shown, _), MarkInUse::Given(given)) if shown != given => {
            let sign = given.sign();
            return Err(refusal(&format!(
                "is not a number with the decimal mark {sign:?}"
            )));
        }
        (Reading::Plain(literal) | Reading::Only(_, literal), _) => literal,
        (Reading::Either { point, comma }, _) => {
            match mark.settle(cell, &comma, holds, separator) {
                Some(DecimalMark::Point) => point,
                Some(DecimalMark::Comma) => comma,
                None => {
                    let cure = DecimalMark::NEEDED;
                    return Err(refusal(&format!("could be {point} or {comma}; {cure}")));
                }
            }
        }
    };
    if holds == Holds::Fraction {
        return Ok(literal);
    }
    if literal.contains('.') {
        let cause = "is not a whole number; round it, or give the input a fixed-point type";
        return Err(if literal == cell {
            refusal(cause)
        } else {
            refusal(&format!("reads as {literal}, which {cause}"))
        });
    }
    if is_inexact_float(cell, &literal) {
        return Err(refusal(
            "is a float that may have lost digits; write the column as whole numbers",
        ));
    }
    Ok(literal)
}

/// Whether a whole number is too large for a float, and yet is written as one: with an exponent or `.0`.
fn is_inexact_float(cell: &str, literal: &str) -> bool {
    let digits = |text: &str| {
        let digits = text.chars().filter(char::is_ascii_digit);
        digits.skip_while(|&digit| digit == '0').count()
    };
    let is_large = literal
        .parse::<f64>()
        .is_ok_and(|number| number.abs() >= EXACT_FLOATS);
    is_large && (cell.contains(['e', 'E']) || digits(cell) > digits(literal))
}

/// A cell's value as a plain literal (`-1234.5`, `0x7b`), by each decimal mark that can read it.
#[derive(Debug, PartialEq)]
pub(super) enum Reading {
    /// The mark makes no difference.
    Plain(String),
    Only(DecimalMark, String),
    Either {
        point: String,
        comma: String,
    },
}

/// Fails with the cause, in words that follow the cell's text.
pub(super) fn read(cell: &str) -> Result<Reading, &'static str> {
    if cell.bytes().all(|byte| byte.is_ascii_digit()) && !cell.is_empty() {
        return Ok(Reading::Plain(cell.into()));
    }
    // The commonest fractions, which cannot be grouped thousands, need none of the work below.
    if let Some((whole, fraction)) = cell.split_once('.')
        && is_digits(whole)
        && is_digits(fraction)
        && !matches!(fraction.len(), 0 | 3)
    {
        let mark = DecimalMark::Point;
        return Ok(Reading::Only(mark, decimal(cell, mark)?));
    }
    let text: String = cell.chars().map(plain_letter).collect();
    // Two ways to keep a long number as text in a spreadsheet.
    let formula = text
        .strip_prefix("=\"")
        .and_then(|text| text.strip_suffix('"'));
    let text = formula.or(text.strip_prefix('\'')).unwrap_or(&text);
    let brackets = text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'));
    let (sign, text) = match brackets
        .or(text.strip_prefix('-'))
        .or(text.strip_suffix('-'))
    {
        Some(text) => ("-", text.trim()),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let is_literal = |prefix, radix| {
        text.strip_prefix(prefix).is_some_and(|digits| {
            !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix) || c == '_')
        })
    };
    if is_literal("0x", 16) || is_literal("0b", 2) {
        return Ok(Reading::Plain(format!("{sign}{text}")));
    }
    let signed = |number: String| match number.as_str() {
        "0" => number,
        _ => format!("{sign}{number}"),
    };
    let [point, comma] = DecimalMark::BOTH.map(|mark| decimal(text, mark).map(signed));
    match (point, comma) {
        (Ok(point), Ok(comma)) if point == comma => Ok(Reading::Plain(point)),
        (Ok(point), Ok(comma)) => Ok(Reading::Either { point, comma }),
        (Ok(point), _) => Ok(Reading::Only(DecimalMark::Point, point)),
        (_, Ok(comma)) => Ok(Reading::Only(DecimalMark::Comma, comma)),
        (Err(NOT_A_NUMBER), Err(cause)) | (Err(cause), _) => Err(cause),
    }
}

const NOT_A_NUMBER: &str = "is not a number; write the number alone, or remove the row";

/// Full-width forms and typographers' signs as their ASCII, in lower case.
fn plain_letter(letter: char) -> char {
    match letter {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(letter) - 0xfee0).unwrap_or(letter),
        '\u{2212}' | '\u{2013}' => '-',
        '\u{2019}' => '\'',
        '\u{a0}' | '\u{2009}' | '\u{202f}' => ' ',
        _ => letter.to_ascii_lowercase(),
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits of a whole part, which may be grouped in thousands or in lakhs and crores.
fn ungrouped(whole: &str, mark: DecimalMark) -> Option<String> {
    let Some(separator) = whole.chars().find(|letter| !letter.is_ascii_digit()) else {
        return Some(whole.into());
    };
    let groups: Vec<&str> = whole.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else {
        return None;
    };
    let is_regular =
        |size| (1..=size).contains(&first.len()) && middle.iter().all(|group| group.len() == size);
    let is_grouped = (is_regular(3) || is_regular(2) && separator == ',') && last.len() == 3;
    let is_separator = ".,' _".contains(separator) && separator != mark.sign();
    let digits = groups.concat();
    (is_separator && is_grouped && is_digits(&digits) && !first.starts_with('0')).then_some(digits)
}

/// An unsigned number without exponent, grouping or needless zeros.
fn decimal(text: &str, mark: DecimalMark) -> Result<String, &'static str> {
    let (mantissa, exponent) = text
        .split_once('e')
        .map_or((text, None), |(left, right)| (left, Some(right)));
    let (whole, fraction) = mantissa.split_once(mark.sign()).unwrap_or((mantissa, ""));
    let whole = if exponent.is_some() {
        Some(whole.into())
    } else {
        ungrouped(whole, mark)
    };
    let whole = whole.ok_or(NOT_A_NUMBER)?;
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !is_digits(&digits) {
        return Err(NOT_A_NUMBER);
    }
    let exponent = exponent
        .map_or(Ok(0), str::parse::<i32>)
        .map_err(|_| NOT_A_NUMBER)?;
    if i64::from(exponent).abs() > MAX_EXPONENT {
        return Err("has an exponent beyond ±400");
    }
    let point = whole.len() as i64 + i64::from(exponent);
    let before = (-point).max(0) as usize;
    let after = (point - digits.len() as i64).max(0) as usize;
    if after > 0 && point >= ROUNDED_DIGITS {
        return Err(
            "may have lost digits, as spreadsheets round long numbers to this form; write it in full",
        );
    }
    let padded = format!("{}{digits}{}", "0".repeat(before), "0".repeat(after));
    let (whole, fraction) = padded.split_at(point.max(0) as usize);
    let whole = match whole.trim_start_matches('0') {
        "" => "0",
        whole => whole,
    };
    Ok(match fraction.trim_end_matches('0') {
        "" => whole.into(),
        fraction => format!("{whole}.{fraction}"),
    })
}

/// A bit's value, if the cell is a word for one.
fn truth(cell: &str) -> Option<bool> {
    match &*cell.to_lowercase() {
        "true" | "yes" | "wahr" | "vrai" | "verdadero" => Some(true),
        "false" | "no" | "falsch" | "faux" | "falso" => Some(false),
        _ => None,
    }
}
