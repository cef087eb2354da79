//! A query's encrypted result.

use std::fmt;
use std::sync::Arc;

use super::{Answer, Query, Schema, refusal};
use crate::bgv::{Params, SecretKey};
use crate::error::Result;
use crate::file::{FileInfo, Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyIdentity, identified};
use crate::slots::Sums;

/// A query's encrypted totals, with its text. Clones are cheap.
#[derive(Clone)]
pub struct Response {
    sql: String,
    schema: Schema,
    pub(crate) sums: Arc<Sums>,
}

identified!(Params => Response);

impl Response {
    pub(super) fn new(sql: &str, schema: Schema, sums: Sums) -> Self {
        Self {
            sql: sql.into(),
            schema,
            sums: Arc::new(sums),
        }
    }

    fn identity(&self) -> &KeyIdentity<Params> {
        &self.sums.identity
    }

    /// The query that the server says it ran.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// The query's rows. `schema` is needed only for labels that were withheld from the server.
    pub fn decrypt(&self, key: &SecretKey, schema: Option<&Schema>) -> Result<Answer> {
        let totals = self.sums.decrypt(key)?;
        let query = Query::new(&self.sql, &self.schema)?;
        query
            .inner
            .answer(&totals, &schema.unwrap_or(&self.schema).0)
            .map_err(refusal)
    }

    /// Whether a file with this header is such a result.
    #[doc(hidden)]
    pub fn is_kind_of(info: &FileInfo) -> bool {
        info.kind() == Self::KIND.name
    }
}

impl Stored for Response {
    const KIND: Kind = Kind::public("query result", 1);

    fn header(&self) -> Header {
        self.sums
            .header(Self::KIND)
            .with("sql", &self.sql)
            .with("schema", &self.schema.0.to_json())
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        self.sums.write(body)
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let schema = whorl_sql::Schema::from_json(&body.detail("schema")?)
            .map_err(|cause| body.damaged(cause))?;
        Ok(Self::new(
            &body.detail::<String>("sql")?,
            Schema(schema),
            Sums::read(body)?,
        ))
    }
}

stored!(Response);

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Response({:?}; key {})", self.sql, self.key_id())
    }
}
