//! Hopcroft's partition refinement.

use std::ops::Range;

/// Numbers the states so that two get the same number exactly if they accept the same words.
pub(super) fn classes(next: &[u32], columns: usize, accepting: &[bool]) -> Vec<u32> {
    let states = accepting.len();
    let incoming = Incoming::new(next, columns, states);
    let mut partition = Partition::new(states);
    partition.split((0..states as u32).filter(|&state| accepting[state as usize]));
    // A split numbers its smaller half anew, so the blocks still to be used are the last ones.
    let mut sources = vec![Vec::new(); columns];
    let mut splitter = 1;
    while let Some(block) = partition.blocks.get(splitter) {
        for &target in &partition.order[block.clone()] {
            for &(source, column) in incoming.of(target) {
                sources[usize::from(column)].push(source);
            }
        }
        for sources in sources.iter_mut() {
            partition.split(sources.drain(..));
        }
        splitter += 1;
    }
    partition.block_of
}

/// The transitions, as (source, column), sorted by their targets.
struct Incoming {
    starts: Vec<usize>,
    edges: Vec<(u32, u8)>,
}

impl Incoming {
    fn new(next: &[u32], columns: usize, states: usize) -> Self {
        let mut starts = vec![0; states + 1];
        for &target in next.iter() {
            starts[target as usize] += 1;
        }
        for state in 1..=states {
            starts[state] += starts[state - 1];
        }
        let mut edges = vec![(0, 0); next.len()];
        for (source, row) in next.chunks(columns).enumerate() {
            for (column, &target) in row.iter().enumerate() {
                starts[target as usize] -= 1;
                edges[starts[target as usize]] = (source as u32, column as u8);
            }
        }
        Self { starts, edges }
    }

    fn of(&self, target: u32) -> &[(u32, u8)] {
        &self.edges[self.starts[target as usize]..self.starts[target as usize + 1]]
    }
}

/// Blocks of states, each a run of `order`.
struct Partition {
    order: Vec<u32>,
    position: Vec<usize>,
    block_of: Vec<u32>,
    blocks: Vec<Range<usize>>,
    marked: Vec<usize>,
}

impl Partition {
    fn new(states: usize) -> Self {
        Self {
            order: (0..states as u32).collect(),
            position: (0..states).collect(),
            block_of: vec![0; states],
            blocks: std::iter::once(0..states).collect(),
            marked: vec![0; states],
        }
    }

    /// Parts these distinct states from the rest of their blocks.
    fn split(&mut self, states: impl Iterator<Item = u32>) {
        let mut touched = Vec::new();
        for state in states {
            let block = self.block_of[state as usize] as usize;
            if self.marked[block] == 0 {
                touched.push(block);
            }
            let from = self.position[state as usize];
            let to = self.blocks[block].start + self.marked[block];
            self.position[self.order[to] as usize] = from;
            self.position[state as usize] = to;
            self.order.swap(from, to);
            self.marked[block] += 1;
        }
        for block in touched {
            let Range { start, end } = self.blocks[block];
            let middle = start + std::mem::take(&mut self.marked[block]);
            if middle < end {
                let front = start..middle;
                let back = middle..end;
                let (smaller, larger) = if front.len() <= back.len() {
                    (front, back)
                } else {
                    (back, front)
                };
                for &state in &self.order[smaller.clone()] {
                    self.block_of[state as usize] = self.blocks.len() as u32;
                }
                self.blocks[block] = larger;
                self.blocks.push(smaller);
            }
        }
    }
}
