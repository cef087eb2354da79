use super::*;
use crate::logic::Subcircuit;

/// An arbitrary table. Its last four columns are a constant, an index bit and copies of the first.
fn scrambled(index_bits: usize) -> TruthTable {
    let noise = |row: usize, output: usize| {
        let mixed = (row as u64 * 7 + output as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 63 == 1
    };
    TruthTable::new(index_bits, 7, |row, output| match output {
        3 => true,
        4 => row & 2 == 0,
        5 => noise(row, 0),
        6 => !noise(row, 0),
        _ => noise(row, output),
    })
}

fn row_of(logic: &Logic, outputs: &[Signal], inputs: usize) -> Vec<bool> {
    let words: Vec<u64> = (0..logic.inputs())
        .map(|position| (inputs >> position & 1) as u64)
        .collect();
    let values = logic.simulate(&words, outputs);
    values.iter().map(|word| word & 1 == 1).collect()
}

fn row(table: &TruthTable, row: usize) -> Vec<bool> {
    (0..table.outputs())
        .map(|bit| table.get(row, bit))
        .collect()
}

#[test]
fn a_table_gives_its_rows_as_a_node_and_as_gates() {
    for index_bits in [0, 1, 2, 5, 6, 7, 9] {
        let table = scrambled(index_bits);
        let (mut logic, index) = Logic::with_inputs(index_bits);
        let outputs = logic.apply(&table.clone().shared(), &index);
        let (gates, gate_outputs) = logic.in_gates(&outputs, 1);
        assert!(gates.calls().is_empty());
        for at in 0..table.rows() {
            assert_eq!(row_of(&logic, &outputs, at), row(&table, at));
            assert_eq!(row_of(&gates, &gate_outputs, at), row(&table, at));
        }
    }
}

#[test]
fn constant_and_repeated_index_bits_fold_in_a_copy() {
    let table = scrambled(7);
    let (mut source, index) = Logic::with_inputs(7);
    let outputs = source.apply(&table.clone().shared(), &index);
    assert_eq!(source.calls()[0].operation.outputs(), 3);

    let (mut target, free) = Logic::with_inputs(4);
    let (one, zero) = (Signal::TRUE, Signal::FALSE);
    let inputs = [one, free[0], !free[1], free[1], zero, free[2], free[3]];
    let mut subcircuit = Subcircuit::new(&source, &outputs);
    let copied = subcircuit.instantiate(&mut target, &inputs);
    assert_eq!(subcircuit.instantiate(&mut target, &inputs), copied);
    assert_eq!(target.calls().len(), 1);
    assert_eq!(target.calls()[0].operands.len(), 4);
    for at in 0..16 {
        let index = row_of(&target, &inputs, at);
        assert_eq!(row_of(&target, &copied, at), table.evaluate(&index));
    }

    let constants = subcircuit.instantiate(&mut target, &[one; 7]);
    let values: Option<Vec<bool>> = constants.iter().map(|bit| bit.as_constant()).collect();
    assert_eq!(values, Some(row(&table, 127)));
}

#[test]
fn free_rows_keep_the_given_ones_and_save_gates() {
    let whole = scrambled(8);
    let gates = |table: &TruthTable| {
        let (mut logic, index) = Logic::with_inputs(8);
        let outputs = table.gates(&mut logic, &index, 1);
        logic.gates_in_use(&outputs)
    };
    let free = TruthTable::with_free_rows(8, 7, 130, |row, bit| whole.get(row, bit));
    let zeros = TruthTable::new(8, 7, |row, bit| row < 130 && whole.get(row, bit));
    assert!((0..130).all(|at| row(&free, at) == row(&whole, at)));
    assert!(gates(&free) < gates(&zeros));
}

#[test]
fn a_saved_table_loads_and_a_damaged_one_does_not() {
    for index_bits in [3, 8] {
        let words = scrambled(index_bits).save();
        assert_eq!(TruthTable::load(&words).unwrap().save(), words);
    }
    for damaged in [&[][..], &[25], &[u64::MAX, 1], &[7, 1]] {
        assert!(TruthTable::load(damaged).is_none());
    }
}
