//! Totals over all rows, in ciphertexts that hold nothing else.

use num_bigint::BigInt;
use whorl_bgv::{Ciphertext, Packer};
use whorl_compile::slots::{Aggregation, Readout};

use super::job::{Job, Task};
use super::plan::{Aim, computation};
use super::store::{Packed, damaged};
use super::table::{Chunk, Table};
use crate::bgv::{Params, SecretKey, ServerKey, refusal};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::file::{Header, Kind, Reader, Writer};
use crate::identity::KeyIdentity;
use crate::options::Options;
use crate::table::Destination;
use crate::table::cluster::Cluster;

/// The encrypted sums of an aggregation's limbs, and how to read them.
pub(crate) struct Sums {
    pub identity: KeyIdentity<Params>,
    readout: Readout,
    /// None if there were no rows.
    packs: Vec<Packed>,
}

/// Takes an aggregation's totals over a table, and has `deliver` make a result of them. The aggregation's columns
/// are the table's, and then those of `constants`.
pub(crate) fn add_up<T>(
    (what, aggregation): (&str, &Aggregation),
    (table, constants): (&Table, Option<&Table>),
    (server, cluster): (&ServerKey, Option<&mut dyn Cluster>),
    (to, options): (&Destination, &Options),
    deliver: impl FnOnce(Sums) -> Result<T>,
) -> Result<T> {
    let params = server.params();
    for table in [table].into_iter().chain(constants) {
        table
            .identity
            .check(&table.name, server.identity(), "the server key")?;
    }
    if !params.0.has_totals() || params.definition().recryption {
        bail!(
            Params,
            "the parameters {:?} cannot add up a table's rows; use the preset slots",
            params.name()
        );
    }
    let lowered = aggregation.lower(params.modulus(), table.rows());
    let lowered = lowered.map_err(|cause| Error::new(ErrorKind::Limit, cause))?;

    let constants = constants.and_then(|table| table.chunks.first());
    let constants = constants.map_or(&[][..], |chunk| &chunk.columns);
    let task = |chunk: &Chunk| {
        let columns: Vec<_> = chunk.columns.iter().chain(constants).collect();
        let record = |&(column, part): &(usize, usize)| columns.get(column)?.get(part).cloned();
        Task {
            rows: chunk.rows,
            inputs: lowered.parts().iter().map(record).collect(),
        }
    };
    let tasks: Vec<Task> = table.chunks.iter().map(task).collect();
    let aim = Aim::Totals {
        chunks: tasks.len(),
        blinded: lowered.readout().blinded().to_vec(),
    };
    let job = Job::new((what, lowered.program(), aim), &tasks, server, to, options)?;

    let work = computation(
        server,
        (options.thread_count(), options.memory_bytes()),
        &|_, _, _| true,
    );
    let mut totals: Vec<Ciphertext> = Vec::new();
    job.run(cluster, |_, packs| {
        for (place, pack) in packs.iter().enumerate() {
            let pack = pack.unpack(work.context, "a chunk's result")?;
            match totals.get_mut(place) {
                Some(total) => *total = work.evaluator().weighted_sum(&[(1, total), (1, &pack)], 0),
                None => totals.push(pack),
            }
        }
        Ok(())
    })?;
    let close = |total| {
        Packed::of(
            work.context,
            &Packer::close(work.evaluator(), total, lowered.limbs()),
            None,
        )
    };
    let result = deliver(Sums {
        identity: server.identity().clone(),
        readout: lowered.readout().clone(),
        packs: totals.iter().map(close).collect(),
    })?;
    job.finish();
    Ok(result)
}

impl Sums {
    /// The aggregation's totals.
    pub fn decrypt(&self, key: &SecretKey) -> Result<Vec<BigInt>> {
        let mut sums = self.coefficients(key)?;
        let limbs = self.readout.blinded().len();
        // Anything else there shows that the result is not what a run made.
        let is_clean = sums.iter().skip(limbs).all(|&spare| spare == 0);
        if self.packs.is_empty() {
            sums.resize(limbs, 0);
        }
        let totals = self.readout.totals(&sums, self.identity.params.modulus());
        totals
            .filter(|_| is_clean)
            .ok_or_else(|| damaged("the result"))
    }

    /// All that the ciphertexts hold.
    pub fn coefficients(&self, key: &SecretKey) -> Result<Vec<u64>> {
        self.identity
            .check("the result", key.identity(), "the secret key")?;
        let tables = &key.context.tables;
        let packs = self
            .packs
            .iter()
            .map(|pack| pack.unpack(tables, "the result"));
        Packer::open(tables, &key.key, &packs.collect::<Result<Vec<_>>>()?).map_err(refusal)
    }

    pub fn header(&self, kind: Kind) -> Header {
        self.identity.header(kind)
    }

    pub fn write(&self, body: &mut Writer<'_>) -> Result<()> {
        body.blob(&serde_json::to_vec(&self.readout).expect("a readout is plain data"))?;
        body.blob(&Packed::join(&self.packs, &self.identity.params))
    }

    pub fn read(body: &mut Reader<'_>) -> Result<Self> {
        let identity = KeyIdentity::<Params>::read(body)?;
        let readout = serde_json::from_slice(&body.blob()?).map_err(|cause| body.damaged(cause))?;
        let packs = Packed::split(&body.blob()?, &identity.params)
            .filter(|_| identity.params.0.has_totals());
        let packs = packs.ok_or_else(|| damaged(body.name()))?;
        Ok(Self {
            identity,
            readout,
            packs,
        })
    }
}
