//! Schemas: declared, inferred from data, or read from a table's header.

use std::path::Path;

use serde_json::Value as Json;
use whorl_math::random::Source;
use whorl_program::message::quoted;
use whorl_sql::{Declared, Survey};

use super::{Data, refusal};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::file::{AtomicFile, OutputGuard, read_limited};
use crate::identity::system_rng;
use crate::notice::Notice;
use crate::options::Options;
use crate::slots::{Layout, Table};

const MAX_SCHEMA_BYTES: u64 = 16 << 20;

/// The type and range of each column, with nothing left to infer. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schema(pub(super) whorl_sql::Schema);

fn read_json(path: &Path) -> Result<String> {
    let bytes = read_limited(path, MAX_SCHEMA_BYTES, "a schema")?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn parse_json(text: &str) -> Result<Json> {
    serde_json::from_str(text)
        .map_err(|cause| Error::new(ErrorKind::Value, cause).at("a schema must be JSON"))
}

impl Schema {
    /// What a table's header tells the server.
    pub fn of(table: &Table) -> Result<Self> {
        match &table.layout {
            Layout::Schema(schema) => Ok(Self(schema.clone())),
            _ => bail!(
                Value,
                "{} has no schema; encrypt the data for queries, as `whorl query encrypt` does",
                table.name
            ),
        }
    }

    /// The inverse of [`Self::to_json`].
    pub fn from_json(text: &str) -> Result<Self> {
        whorl_sql::Schema::from_json(&parse_json(text)?)
            .map(Self)
            .map_err(refusal)
    }

    /// An object from each column's name to its settings. It holds any labels that are withheld from the server.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.0.to_json())
    }

    /// Reads what [`Self::save`] wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_json(&read_json(path)?).map_err(|error| error.at(path.display()))
    }

    /// Writes a file atomically. One that withholds labels is private to its owner, and is not replaced by
    /// another, since no table that was encrypted under it can be read without it.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let is_needed = |old: Self| old.withholds_labels() && old != *self;
        if path.is_file() && !OutputGuard::is_forced() && Self::load(path).is_ok_and(is_needed) {
            bail!(
                Io,
                "will not write over {}: it holds labels that are withheld from the server; name another file, or \
                 remove that one first",
                path.display()
            );
        }
        match self.withholds_labels() {
            true => AtomicFile::write_private(path, self.to_json().as_bytes()),
            false => AtomicFile::write_whole(path, self.to_json().as_bytes()),
        }
    }

    fn withholds_labels(&self) -> bool {
        self.0.public() != self.0
    }

    /// The columns' names, in order.
    pub fn names(&self) -> Vec<&str> {
        self.0
            .columns()
            .iter()
            .map(whorl_sql::Column::name)
            .collect()
    }
}

/// How a [`Schema`] is found: what is declared, and the rest from the data.
#[derive(Clone, Debug, Default)]
pub struct Inference {
    declared: Option<Vec<Declared>>,
    columns: Option<Vec<String>>,
    withhold: bool,
}

impl Inference {
    /// All the data's columns but those of free text, with nothing declared.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the columns that this JSON names, as far as it describes them.
    pub fn declared(self, json: &str) -> Result<Self> {
        let declared = Declared::all(&parse_json(json)?).map_err(refusal)?;
        Ok(Self {
            declared: Some(declared),
            ..self
        })
    }

    /// The same for a file.
    pub fn declared_in(self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        self.declared(&read_json(path)?)
            .map_err(|error| error.at(path.display()))
    }

    /// Takes exactly these columns, declared or not.
    #[must_use]
    pub fn columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            columns: Some(names.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// Keeps what the data shows out of tables' headers: labels are withheld, ranges are standard ones, and any
    /// column may be NULL. The schema is then needed to read results.
    #[must_use]
    pub fn withhold(self, withhold: bool) -> Self {
        Self { withhold, ..self }
    }

    /// Each column that is taken, with its place in the data.
    fn wanted(&self, data: &Data) -> Result<Vec<(Declared, usize)>> {
        let declared = self.declared.clone().unwrap_or_default();
        let declared_places =
            data.places_of(&declared.iter().map(Declared::name).collect::<Vec<_>>());
        let names = data.names();
        let places = match &self.columns {
            Some(columns) => {
                data.places_of(&columns.iter().map(String::as_str).collect::<Vec<_>>())?
            }
            None if self.declared.is_some() => {
                return Ok(declared.into_iter().zip(declared_places?).collect());
            }
            // A column without a name is an index, which no query could name.
            None => data.places_of(
                &names
                    .iter()
                    .map(String::as_str)
                    .filter(|name| !name.is_empty())
                    .collect::<Vec<_>>(),
            )?,
        };
        let mut wanted: Vec<(Declared, usize)> = Vec::new();
        for place in places {
            let is_its = |one: &&Declared| {
                data.places_of(&[one.name()])
                    .is_ok_and(|found| found == [place])
            };
            if wanted.iter().all(|(_, other)| *other != place) {
                let own = declared.iter().find(is_its).cloned();
                wanted.push((own.unwrap_or_else(|| Declared::named(&names[place])), place));
            }
        }
        Ok(wanted)
    }

    /// Reads the data, and completes the schema.
    pub fn infer(&self, data: &Data, options: &Options) -> Result<Schema> {
        let wanted = self.wanted(data)?;
        let mut surveys: Vec<Survey> = wanted
            .iter()
            .map(|(one, _)| Survey::new(one.clone()))
            .collect();
        let mut rows = data.rows(
            wanted
                .iter()
                .map(|(one, place)| (*place, one.reading()))
                .collect(),
        )?;
        while rows.advance()? {
            for (column, survey) in surveys.iter_mut().enumerate() {
                rows.with_cell(column, |cell| survey.observe(cell))?;
            }
        }

        let rng = &mut system_rng()?;
        let secret = self
            .withhold
            .then(|| format!("{:016x}{:016x}", rng.next_u64(), rng.next_u64()));
        let is_chosen = self.columns.is_some() || self.declared.is_some();
        let mut columns = Vec::new();
        for (survey, (one, _)) in surveys.into_iter().zip(&wanted) {
            if survey.is_long_text() && !is_chosen {
                options.notify(Notice::warning(format!(
                    "the column {} is free text, and is left out",
                    quoted(one.name())
                )));
            } else {
                columns.push(survey.finish(secret.as_deref()).map_err(refusal)?);
            }
        }
        whorl_sql::Schema::new(columns).map(Schema).map_err(refusal)
    }
}
