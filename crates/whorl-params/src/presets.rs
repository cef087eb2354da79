//! The named parameter sets.

use crate::{Gadget, KeySwitch, Literal, Order, Params, RingSecret, Rotation, multikey};

/// The preset that is used when none is named.
pub const DEFAULT: &str = "gate";

/// A named set and what it is for.
#[derive(Clone, Debug)]
pub struct Preset {
    pub about: &'static str,
    pub params: Params,
}

/// The preset of that name.
pub fn get(name: &str) -> Option<Params> {
    all()
        .into_iter()
        .map(|preset| preset.params)
        .find(|params| params.name == name)
}

/// The values of the single-key preset of that name. This is far cheaper than [`get`].
pub(crate) fn single_key(name: &str) -> Option<Literal> {
    ROWS.iter().find(|row| row.name == name).map(Row::literal)
}

/// Every preset that bootstraps, under one key or under many.
pub fn all() -> Vec<Preset> {
    let single = ROWS.iter().map(|row| Preset {
        about: row.about,
        params: row.params(),
    });
    single.chain(multikey::presets()).collect()
}

struct Row {
    name: &'static str,
    about: &'static str,
    /// Table bits and squared weight.
    table: (u32, u64),
    /// n and log2 σ.
    lwe: (usize, f64),
    /// k, N and log2 σ.
    ring: (usize, usize, f64),
    /// The method, base bits and levels.
    rotation: (Rotation, u32, usize),
    /// Base bits, levels and word bits.
    switch: (u32, usize, u32),
    shared: bool,
    order: Order,
}

impl Row {
    fn params(&self) -> Params {
        Params::new(self.literal()).expect("the tests check every preset")
    }

    fn literal(&self) -> Literal {
        Literal {
            name: self.name.into(),
            lwe_dimension: self.lwe.0,
            lwe_log2_sigma: self.lwe.1,
            glwe_rank: self.ring.0,
            polynomial_size: self.ring.1,
            glwe_log2_sigma: self.ring.2,
            ring_secret: RingSecret::Binary,
            rotation: self.rotation.0,
            rotation_gadget: Gadget {
                base_log: self.rotation.1,
                levels: self.rotation.2,
            },
            key_switch: KeySwitch {
                gadget: Gadget {
                    base_log: self.switch.0,
                    levels: self.switch.1,
                },
                shared: self.shared,
                word_bits: self.switch.2,
            },
            order: self.order,
            table_bits: self.table.0,
            max_squared_weight: self.table.1,
            parties: 1,
        }
    }
}

/// What our own sets have in common.
const TUNED: Row = Row {
    shared: true,
    order: Order::SwitchThenRotate,
    ..PAPER_TFHE
};

/// The paper's Gaussian parameters α are σ·√(π/2). A gate adds two wires and forgives 1/8.
const PAPER_TFHE: Row = Row {
    name: "paper-tfhe",
    about: "Chillotti et al. §4.5",
    table: (2, 2),
    lwe: (500, -15.327),
    ring: (1, 1024, -27.053),
    rotation: (Rotation::Classic, 10, 3),
    switch: (1, 15, 32),
    shared: false,
    order: Order::RotateThenSwitch,
};

const PAPER_BASELINE: Row = Row {
    name: "paper-baseline",
    about: "the TFHE library, as in Lee et al. Table 4",
    lwe: (630, -15.0),
    ring: (1, 1024, -25.0),
    rotation: (Rotation::Classic, 7, 3),
    switch: (2, 8, 32),
    ..PAPER_TFHE
};

const fn paper_addends(name: &'static str, group: usize) -> Row {
    Row {
        name,
        about: "Zhou et al. §3.3",
        rotation: (Rotation::Addends(group), 9, 2),
        ..PAPER_TFHE
    }
}

const fn paper_block(name: &'static str, length: usize, dimension: usize) -> Row {
    Row {
        name,
        about: "Lee et al. Table 4",
        lwe: (dimension, -15.0),
        rotation: (Rotation::Block(length), 7, 3),
        switch: (4, 4, 32),
        shared: true,
        ..PAPER_BASELINE
    }
}

const ROWS: &[Row] = &[
    Row {
        name: "gate",
        about: "Boolean circuits; the default",
        table: (2, 16),
        lwe: (705, -14.1),
        ring: (3, 512, -35.45),
        rotation: (Rotation::Block(3), 17, 1),
        switch: (2, 6, 16),
        ..TUNED
    },
    Row {
        name: "gate-classic",
        about: "Boolean circuits under a uniform key",
        table: (2, 12),
        lwe: (692, -14.45),
        ring: (3, 512, -35.5),
        rotation: (Rotation::Classic, 17, 1),
        switch: (2, 6, 16),
        ..TUNED
    },
    Row {
        name: "gate-addends2",
        about: "the same, two key bits a step",
        table: (2, 12),
        lwe: (698, -14.6),
        ring: (3, 512, -35.5),
        rotation: (Rotation::Addends(2), 17, 1),
        switch: (2, 6, 16),
        ..TUNED
    },
    Row {
        name: "gate-addends3",
        about: "the same, three key bits a step",
        table: (2, 8),
        lwe: (681, -14.15),
        ring: (3, 512, -35.5),
        rotation: (Rotation::Addends(3), 17, 1),
        switch: (2, 6, 16),
        ..TUNED
    },
    Row {
        name: "lut2",
        about: "2-bit tables with large weights",
        table: (2, 3612),
        lwe: (693, -13.8),
        ring: (2, 1024, -48.35),
        rotation: (Rotation::Block(3), 23, 1),
        switch: (2, 5, 16),
        ..TUNED
    },
    Row {
        name: "lut3",
        about: "3-bit tables",
        table: (3, 6984),
        lwe: (788, -15.0),
        ring: (2, 1024, -48.3),
        rotation: (Rotation::Block(4), 23, 1),
        switch: (2, 6, 16),
        ..TUNED
    },
    Row {
        name: "lut4",
        about: "4-bit tables",
        table: (4, 287),
        lwe: (828, -16.9),
        ring: (2, 1024, -48.3),
        rotation: (Rotation::Block(4), 23, 1),
        switch: (3, 5, 32),
        ..TUNED
    },
    Row {
        name: "lut5",
        about: "5-bit tables; signed-digit integers",
        table: (5, 114),
        lwe: (876, -18.05),
        ring: (1, 2048, -48.3),
        rotation: (Rotation::Block(4), 23, 1),
        switch: (3, 5, 32),
        ..TUNED
    },
    Row {
        name: "lut6",
        about: "6-bit tables",
        table: (6, 17),
        lwe: (1004, -21.2),
        ring: (1, 4096, -63.0),
        rotation: (Rotation::Block(4), 23, 1),
        switch: (4, 4, 32),
        ..TUNED
    },
    Row {
        name: "lut7",
        about: "7-bit tables",
        table: (7, 1693),
        lwe: (1016, -21.5),
        ring: (1, 8192, -63.0),
        rotation: (Rotation::Block(4), 15, 2),
        switch: (3, 6, 32),
        ..TUNED
    },
    Row {
        name: "lut8",
        about: "8-bit tables",
        table: (8, 57),
        lwe: (1116, -24.0),
        ring: (1, 16384, -63.0),
        rotation: (Rotation::Block(4), 15, 2),
        switch: (4, 5, 32),
        ..TUNED
    },
    PAPER_TFHE,
    paper_addends("paper-addends2", 2),
    paper_addends("paper-addends3", 3),
    PAPER_BASELINE,
    paper_block("paper-block2", 2, 630),
    paper_block("paper-block3", 3, 687),
    paper_block("paper-block4", 4, 788),
    paper_block("paper-block5", 5, 885),
    paper_block("paper-block6", 6, 978),
    Row {
        name: "toy",
        about: "for tests: like gate, with no security",
        table: (2, 16),
        lwe: (24, -15.0),
        ring: (1, 256, -40.0),
        rotation: (Rotation::Block(3), 17, 1),
        switch: (3, 4, 16),
        ..TUNED
    },
    Row {
        name: "toy-lut5",
        about: "for tests: like lut5, with no security",
        table: (5, 85),
        lwe: (24, -26.0),
        ring: (1, 512, -50.0),
        rotation: (Rotation::Block(4), 22, 1),
        switch: (6, 3, 32),
        ..TUNED
    },
];
