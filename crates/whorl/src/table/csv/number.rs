//! Numbers as people and spreadsheets write them.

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
    pub(super) const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    pub(super) fn sign(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }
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
    let [point, comma] = DecimalMark::BOTH.map(|mark| {
        decimal(text, mark).map(|number| {
            if number == "0" {
                number
            } else {
                format!("{sign}{number}")
            }
        })
    });
    match (point, comma) {
        (Ok(point), Ok(comma)) if point == comma => Ok(Reading::Plain(point)),
        (Ok(point), Ok(comma)) => Ok(Reading::Either { point, comma }),
        (Ok(point), _) => Ok(Reading::Only(DecimalMark::Point, point)),
        (_, Ok(comma)) => Ok(Reading::Only(DecimalMark::Comma, comma)),
        (Err(NOT_A_NUMBER), Err(cause)) | (Err(cause), _) => Err(cause),
    }
}

const NOT_A_NUMBER: &str = "is not a number; write the number alone, or remove the row";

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
    let (before, after) = (
        (-point).max(0) as usize,
        (point - digits.len() as i64).max(0) as usize,
    );
    if after > 0 && point >= ROUNDED_DIGITS {
        return Err(
            "may have lost digits, as spreadsheets round long numbers to this form; write it in full",
        );
    }
    let padded = format!("{}{digits}{}", "0".repeat(before), "0".repeat(after));
    let (whole, fraction) = padded.split_at(point.max(0) as usize);
    let whole = Some(whole.trim_start_matches('0'))
        .filter(|whole| !whole.is_empty())
        .unwrap_or("0");
    Ok(match fraction.trim_end_matches('0') {
        "" => whole.into(),
        fraction => format!("{whole}.{fraction}"),
    })
}

/// A bit's value, if the cell is a word for one.
pub(super) fn truth(cell: &str) -> Option<bool> {
    match &*cell.to_lowercase() {
        "true" | "yes" | "wahr" | "vrai" | "verdadero" => Some(true),
        "false" | "no" | "falsch" | "faux" | "falso" => Some(false),
        _ => None,
    }
}
