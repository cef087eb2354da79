//! The one rule by which a label in users' data, such as a CSV header's cell or a frame's column, names a port.

use rustc_hash::FxHashMap;

/// Where a wanted name stands among the given labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// At this index alone.
    At(usize),
    /// No label spells it.
    Nowhere,
    /// At these two indices, and neither spells it better.
    Twice(usize, usize),
}

/// Finds each of `wanted` among `given`.
///
/// Exact spellings come first, then those in another case, then those with other spaces, `_` or `-`. So
/// "Credit Score" names `credit_score`, and yet `a` and `A` each get their own label. No label is used twice.
pub fn match_names(wanted: &[impl AsRef<str>], given: &[impl AsRef<str>]) -> Vec<Found> {
    let mut found = vec![Found::Nowhere; wanted.len()];
    let mut taken = vec![false; given.len()];
    for simplify in [str::to_owned, without_case, without_spacing] {
        let mut free_labels: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (place, label) in given.iter().enumerate() {
            if !taken[place] {
                let spelling = simplify(label.as_ref());
                free_labels.entry(spelling).or_default().push(place);
            }
        }
        let mut open_names: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (index, name) in wanted.iter().enumerate() {
            if found[index] == Found::Nowhere {
                let spelling = simplify(name.as_ref());
                open_names.entry(spelling).or_default().push(index);
            }
        }
        for (spelling, names) in open_names {
            // A spelling that two names share says nothing about either.
            let (&[index], Some(places)) = (&names[..], free_labels.get(&spelling)) else {
                continue;
            };
            if spelling.is_empty() {
                continue;
            }
            taken[places[0]] = true;
            found[index] = match places[..] {
                [first, second, ..] => Found::Twice(first, second),
                _ => Found::At(places[0]),
            };
        }
    }
    found
}

/// An apostrophe before a cell is how a spreadsheet keeps it as text.
fn without_case(name: &str) -> String {
    name.strip_prefix('\'').unwrap_or(name).to_lowercase()
}

/// NumPy writes `#` before a header.
fn without_spacing(name: &str) -> String {
    let is_spacing = |letter: char| letter.is_whitespace() || "_-#'".contains(letter);
    name.to_lowercase().replace(is_spacing, "")
}

#[cfg(test)]
mod tests {
    use super::Found::{At, Nowhere, Twice};
    use super::match_names;

    #[test]
    fn case_and_spacing_count_only_where_they_tell_labels_apart() {
        let given = ["Credit Score", "A", "a", " unit-PRICE"];
        assert_eq!(
            match_names(&["a", "A", "unit_price", "credit_score", "b"], &given),
            [At(2), At(1), At(3), At(0), Nowhere]
        );
        assert_eq!(match_names(&["a", "A"], &["A"]), [Nowhere, At(0)]);
    }

    #[test]
    fn a_doubtful_label_names_nothing() {
        assert_eq!(match_names(&["x"], &["X", "y", "X"]), [Twice(0, 2)]);
        assert_eq!(match_names(&["a_b", "ab"], &["A B"]), [Nowhere, Nowhere]);
        assert_eq!(match_names(&["_"], &["-"]), [Nowhere]);
    }
}
