//! Unicode's simple case folding, byte by byte.
//!
//! Only characters whose folded form is as long as they are can be folded in place. Each byte of the result is
//! then a function of a *window* of the text: the byte itself, and three on either side for the rest of its
//! character. One diagram serves every position.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::logic::{Logic, Operation, Signal};
use crate::operations::{DiagramBuilder, NodeId};

/// The last script with letter case is Adlam, which ends before this.
const END_OF_CASED: char = '\u{1f000}';

/// What one byte becomes, if the window holds a certain character around it.
struct Rule {
    /// Where in the window the character starts.
    start: usize,
    character: Vec<u8>,
    folded_byte: u8,
}

/// A way to fold any text.
#[derive(Debug)]
pub struct CaseFolding {
    /// The window's bytes on either side of the one that is folded.
    reach: usize,
    /// The bits of a byte that folding can change, which are the diagram's outputs.
    changed_bits: Vec<usize>,
    diagram: Arc<dyn Operation>,
}

impl CaseFolding {
    /// Folds A to Z alone.
    pub fn ascii() -> Self {
        Self::up_to('\x7f')
    }

    pub fn unicode() -> Self {
        Self::up_to(END_OF_CASED)
    }

    fn up_to(last: char) -> Self {
        let reach = last.len_utf8() - 1;
        let mut rules = Vec::new();
        let mut changes = 0;
        for letter in '\0'..=last {
            let folded = folded(letter);
            if folded == letter {
                continue;
            }
            let character = letter.to_string().into_bytes();
            for (place, folded_byte) in folded.to_string().bytes().enumerate() {
                if folded_byte != character[place] {
                    changes |= folded_byte ^ character[place];
                    rules.push(Rule {
                        start: reach - place,
                        character: character.clone(),
                        folded_byte,
                    });
                }
            }
        }
        let mut reader = WindowReader {
            reach,
            rules: &rules,
            builder: DiagramBuilder::default(),
            known: FxHashMap::default(),
        };
        let bits = reader.read(0, Vec::new(), 0);
        let changed_bits: Vec<usize> = (0..8).filter(|bit| changes >> bit & 1 == 1).collect();
        let roots: Vec<NodeId> = changed_bits.iter().map(|&bit| bits[bit]).collect();
        Self {
            reach,
            changed_bits,
            diagram: reader.builder.finish(4 * (2 * reach + 1), &roots).shared(),
        }
    }

    /// The bits of the folded text.
    pub fn apply(&self, logic: &mut Logic, text: &[Signal]) -> Vec<Signal> {
        let margin = vec![Signal::FALSE; 8 * self.reach];
        let padded = [&margin, text, &margin].concat();
        let windows = padded.windows(8 * (2 * self.reach + 1)).step_by(8);
        let mut folded = text.to_vec();
        for (byte, window) in folded.chunks_mut(8).zip(windows) {
            for (&bit, signal) in self
                .changed_bits
                .iter()
                .zip(logic.apply(&self.diagram, window))
            {
                byte[bit] = signal;
            }
        }
        folded
    }
}

/// The letter that stands for all the cases of this one, or itself if that has another length.
fn folded(letter: char) -> char {
    fn single(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
        if letters.len() == 1 {
            letters.next()
        } else {
            None
        }
    }
    // Going through the capital joins forms such as σ and ς.
    let capital = single(letter.to_uppercase()).unwrap_or(letter);
    // Unicode folds Cherokee to its capitals, which it had first.
    let is_cherokee = ('\u{13a0}'..='\u{13f5}').contains(&capital);
    let folded = if is_cherokee {
        Some(capital)
    } else {
        single(capital.to_lowercase())
    };
    folded
        .filter(|folded| folded.len_utf8() == letter.len_utf8())
        .unwrap_or(letter)
}

struct WindowReader<'a> {
    reach: usize,
    rules: &'a [Rule],
    builder: DiagramBuilder,
    known: FxHashMap<(usize, Vec<usize>, u8), [NodeId; 8]>,
}

impl WindowReader<'_> {
    /// The bits of the folded byte, as nodes that read the window from `position` on. The rules `begun` agree
    /// with all that was read so far. `own_byte` is the one being folded, once it has been read.
    fn read(&mut self, position: usize, begun: Vec<usize>, own_byte: u8) -> [NodeId; 8] {
        let rules = self.rules;
        let constant = |byte: u8| std::array::from_fn(|bit| NodeId::from(byte >> bit & 1));
        let mut begun_rules = begun.iter().map(|&rule| &rules[rule]);
        if let Some(complete) =
            begun_rules.find(|rule| rule.start + rule.character.len() == position)
        {
            return constant(complete.folded_byte);
        } else if begun.is_empty() && position > self.reach {
            return constant(own_byte);
        }
        let key = (position, begun, own_byte);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let starting = (0..rules.len()).filter(|&rule| rules[rule].start == position);
        let mut rules_by_byte = vec![Vec::new(); 256];
        for rule in key.1.iter().copied().chain(starting) {
            let byte = rules[rule].character[position - rules[rule].start];
            rules_by_byte[usize::from(byte)].push(rule);
        }
        let mut next = Vec::new();
        for (byte, agreeing) in (0..=u8::MAX).zip(rules_by_byte) {
            let own_byte = if position == self.reach {
                byte
            } else {
                own_byte
            };
            next.push(self.read(position + 1, agreeing, own_byte));
        }
        let bits = std::array::from_fn(|bit| {
            self.builder
                .decide_on_byte(position, next.iter().map(|bits| bits[bit]).collect())
        });
        self.known.insert(key, bits);
        bits
    }
}
