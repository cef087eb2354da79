//! A directory that holds a job's progress.
//!
//! `state` names the tables that hold finished rows, and itself holds the rows in flight. A table is
//! written before the state that names it, and removed only after a state that does not. Every file is
//! written atomically, so a kill or a full disk leaves the last state whole.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use whorl_program::schedule::{RowSnapshot, Snapshot};

use super::Table;
use super::cell::{read_wire, write_wire};
use crate::error::{Error, Result, bail};
use crate::file::{Kind, Reader, Replace, Writer};
use crate::key::{Owner, TorusWire};
use crate::options::Options;

/// Version 2 gives each row in flight its seed.
const KIND: Kind = Kind::public("checkpoint", 2);
pub(crate) const LOCK: &str = "whorl.lock";
pub(crate) const STATE: &str = "state";
const TABLE_PREFIX: &str = "rows-";

/// What a job is, as hashes. With the key, they decide whether a checkpoint is its own.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Identity {
    pub circuit: String,
    pub input: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Part {
    number: u64,
    digest: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    job: Identity,
    /// A fold is many runs; this counts the finished ones.
    step: u64,
    /// What they have made.
    carried: Option<Part>,
    /// The finished rows of the present run.
    parts: Vec<Part>,
    /// The program whose wires the rows in flight hold.
    program: String,
}

/// Where a job stands.
#[derive(Default)]
pub(super) struct Position {
    pub step: u64,
    pub carried: Option<Table>,
    pub parts: Vec<Table>,
    pub program: String,
    pub in_flight: Vec<RowSnapshot<TorusWire>>,
}

pub(super) fn exists(directory: &Path) -> bool {
    directory.join(STATE).is_file()
}

pub(super) struct Checkpoint {
    directory: PathBuf,
    owner: Owner,
    state: State,
    /// Held while the job lasts, and released by the system if it is killed.
    _lock: File,
}

impl Checkpoint {
    pub fn open(
        directory: &Path,
        owner: &Owner,
        job: Identity,
        options: &Options,
    ) -> Result<(Self, Position)> {
        let state = State {
            job,
            ..State::default()
        };
        let mut checkpoint = Self {
            directory: directory.into(),
            owner: owner.clone(),
            state,
            _lock: lock(directory)?,
        };
        let position = if exists(directory) {
            checkpoint.load(options)
        } else {
            Ok(Position::default())
        };
        let position = position.map_err(|error| match error.kind() {
            crate::ErrorKind::Cancelled => error,
            kind => Error::new(
                kind,
                format_args!(
                    "{error}. To start afresh, remove the directory {}",
                    directory.display()
                ),
            ),
        })?;
        checkpoint.sweep();
        Ok((checkpoint, position))
    }

    fn table_path(&self, number: u64) -> PathBuf {
        self.directory.join(format!("{TABLE_PREFIX}{number}"))
    }

    fn load(&mut self, options: &Options) -> Result<Position> {
        let mut file = Reader::open(&self.directory.join(STATE))?.expect(KIND)?;
        let name = format!("the checkpoint {}", self.directory.display());
        Owner::read(&file)?.check(&name, &self.owner, "the server key")?;
        let state: State = file.detail("state")?;
        if state.job.circuit != self.state.job.circuit {
            bail!(
                File,
                "{name} is from another circuit, or from this one planned for other --threads or --cycles"
            );
        } else if state.job.input != self.state.job.input {
            bail!(
                File,
                "{name} is from another input, or from another encryption of this one"
            );
        }
        let load = |part: &Part| {
            let table = Table::load_closed(&self.table_path(part.number))?;
            if table.digest(options)? != part.digest {
                bail!(File, "{} does not belong to {name}", table.name);
            }
            table
                .shape
                .owner
                .check(&table.name, &self.owner, "the server key")
                .map(|()| table)
        };
        let (carried, parts) = (
            state.carried.as_ref().map(load).transpose()?,
            state.parts.iter().map(load).collect::<Result<_>>()?,
        );
        let mut in_flight = Vec::new();
        while !file.at_end()? {
            in_flight.push(self.read_row(&mut file)?);
        }
        file.finish()?;
        let position = Position {
            step: state.step,
            carried,
            parts,
            program: state.program.clone(),
            in_flight,
        };
        self.state = state;
        Ok(position)
    }

    fn read_row(&self, file: &mut Reader<'_>) -> Result<RowSnapshot<TorusWire>> {
        let seed = if file.version() > 1 { file.u64()? } else { 0 };
        let done = file.blob()?.into_iter().map(|byte| byte != 0).collect();
        let mut wires = Vec::new();
        for _ in 0..file.u64()? {
            let number = u32::from_le_bytes(file.array()?);
            let sample = read_wire(file, &self.owner)?;
            wires.push((number, Arc::new(TorusWire::Sample(sample))));
        }
        Ok(RowSnapshot { seed, done, wires })
    }

    /// Saves where the job stands, and leaves the tables of `position` in files that last.
    pub fn save(&mut self, position: &mut Position, in_flight: &Snapshot<TorusWire>) -> Result<()> {
        let mut state = State {
            program: position.program.clone(),
            ..self.state.clone()
        };
        let mut number = state
            .parts
            .iter()
            .chain(&state.carried)
            .map(|part| part.number)
            .max()
            .unwrap_or(0);
        let mut keep = |table: &mut Table| {
            number = number.wrapping_add(1);
            let path = self.table_path(number);
            table.save(&path)?;
            *table = Table::load_closed(&path)?;
            Ok::<_, Error>(Part {
                number,
                digest: table.digest(&Options::new())?,
            })
        };
        if position.step != state.step {
            (state.step, state.parts) = (position.step, Vec::new());
            state.carried = position.carried.as_mut().map(&mut keep).transpose()?;
        }
        for table in position.parts.iter_mut().skip(state.parts.len()) {
            state.parts.push(keep(table)?);
        }
        self.sync();
        let header = self.owner.header(KIND).with("state", &state);
        let mut file = Writer::create(&self.directory.join(STATE), &header, Replace::NoSecret)?;
        for row in &in_flight.rows {
            write_row(&mut file, row)?;
        }
        file.finish()?;
        self.state = state;
        self.sync();
        self.sweep();
        Ok(())
    }

    /// Makes renames last through a power cut, on the systems that can.
    fn sync(&self) {
        let _ = File::open(&self.directory).and_then(|directory| directory.sync_all());
    }

    /// Removes tables that the state does not name, and what a kill left half written.
    fn sweep(&self) {
        let named = self
            .state
            .parts
            .iter()
            .chain(&self.state.carried)
            .map(|part| part.number);
        let named: std::collections::HashSet<u64> = named.collect();
        for entry in fs::read_dir(&self.directory)
            .into_iter()
            .flatten()
            .flatten()
        {
            let name = entry.file_name().to_string_lossy().into_owned();
            let number = name
                .strip_prefix(TABLE_PREFIX)
                .and_then(|number| number.parse().ok());
            if name.starts_with(".whorl-") || number.is_some_and(|number| !named.contains(&number))
            {
                // What cannot be removed only takes room.
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Ends a job whose result is delivered.
    pub fn remove(mut self) {
        if fs::remove_file(self.directory.join(STATE)).is_ok() {
            self.state = State::default();
        }
    }
}

/// A directory without a state holds nothing of worth, so none is left behind.
impl Drop for Checkpoint {
    fn drop(&mut self) {
        if !exists(&self.directory) {
            self.sweep();
            let _ = fs::remove_file(self.directory.join(LOCK))
                .and_then(|()| fs::remove_dir(&self.directory));
        }
    }
}

fn write_row(file: &mut Writer<'_>, row: &RowSnapshot<TorusWire>) -> Result<()> {
    let done: Vec<u8> = row.done.iter().map(|&done| done.into()).collect();
    file.u64(row.seed)?;
    file.blob(&done)?;
    file.u64(row.wires.len() as u64)?;
    for (number, wire) in &row.wires {
        file.u32s(&[*number])?;
        write_wire(file, wire.sample().expect("a snapshot holds only samples"))?;
    }
    Ok(())
}

pub(crate) fn lock(directory: &Path) -> Result<File> {
    let cannot = |error| Error::io("keep checkpoints in", directory, error);
    let path = directory.join(LOCK);
    fs::create_dir_all(directory).map_err(cannot)?;
    if !path.exists() && fs::read_dir(directory).map_err(cannot)?.next().is_some() {
        bail!(
            Io,
            "{} holds other files; checkpoints need a directory of their own",
            directory.display()
        );
    }
    let file = File::options()
        .create(true)
        .append(true)
        .open(path)
        .map_err(cannot)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        bail!(
            Io,
            "another run is using the checkpoint {}; wait for it, or stop it",
            directory.display()
        );
    }
    // A file system without locks gives another error, and the job goes on unguarded.
    Ok(file)
}
