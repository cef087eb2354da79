//! A forged checkpoint is refused, or its run goes on without a panic.
//!
//! A checkpoint belongs to one plan, so none is stored: two are made at the start. The input says which file to
//! change, and then gives places and bytes.
#![no_main]

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use whorl::table::{Destination, Table};
use whorl::{Circuit, ErrorKind, Options, Result, SecretKey, ServerKey, Value, bgv, slots};
use whorl_fuzz::{MUTATED_BYTES, Samples, in_repository, options};

type Job = Box<dyn Fn(&Destination, &Options) -> Result<()> + Send + Sync>;

fn by_gates() -> Result<Job> {
    let keys = Samples::load("tfhe");
    let (secret, server) = (
        SecretKey::from_bytes(keys.get("secret.key"))?,
        ServerKey::from_bytes(keys.get("server.key"))?,
    );
    let adder =
        Circuit::load(in_repository("examples/add8.blif"))?.compile_for(&server, &options())?;
    let rows = (0..40u8).map(|row| Ok(vec![Value::from(row); 2]));
    let table = [Table::encrypt(
        &(&secret).into(),
        adder.inputs(),
        rows,
        &Destination::temporary(),
        &Options::new(),
    )?];
    Ok(Box::new(move |to, options| {
        Table::run(&adder, &table, &server, to, options).map(drop)
    }))
}

fn in_slots() -> Result<Job> {
    let samples = Samples::load_newer("slots");
    let server = bgv::ServerKey::from_bytes(samples.get("server.key"))?;
    let table = [slots::Table::join_rows(&vec![
        slots::Table::from_bytes(
            samples.get("rows.ct")
        )?;
        4
    ])?];
    let both = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, b)\n")?;
    let both = slots::Program::new(&both, server.params())?;
    Ok(Box::new(move |to, options| {
        slots::Table::run(&both, &table, &server, to, options).map(drop)
    }))
}

fn kept_in(directory: &Path) -> Destination {
    Destination::temporary()
        .checkpoint(directory)
        .checkpoint_every(Duration::ZERO)
}

static STOPPED: LazyLock<[(Job, Samples); 2]> = LazyLock::new(|| {
    [by_gates(), in_slots()].map(|job| {
        let (job, directory) = (job.unwrap(), tempfile::tempdir().unwrap());
        let state = directory.path().join("state");
        let halfway = Options::new().threads(1).on_progress(move |at| {
            match at.done * 2 > at.total && state.is_file() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        assert_eq!(
            job(&kept_in(directory.path()), &halfway)
                .unwrap_err()
                .kind(),
            ErrorKind::Cancelled
        );
        let files = Samples::in_folder(directory.path());
        (job, files)
    })
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, edits @ ..] = input else { return };
    let (job, files) = &STOPPED[usize::from(choice & 1)];
    let mut kept = Vec::from_iter(files.iter().filter(|(_, bytes)| !bytes.is_empty()));
    kept.sort();
    let (_, sample) = kept[usize::from(choice >> 1) % kept.len()];
    let mut mutated = sample[..sample.len().min(MUTATED_BYTES)].to_vec();
    for &[low, high, byte] in edits.as_chunks().0.iter().take(8) {
        let place = usize::from(u16::from_le_bytes([low, high])) % mutated.len();
        mutated[place] = byte;
    }
    let Some(forged) = Samples::mend(sample, &mutated) else {
        return;
    };

    let directory = tempfile::tempdir().unwrap();
    for (name, bytes) in files.iter() {
        std::fs::write(
            directory.path().join(name),
            if bytes == sample { &forged } else { bytes },
        )
        .unwrap();
    }
    let to = Destination::temporary().checkpoint(directory.path());
    drop(job(&to, &options()));
});
