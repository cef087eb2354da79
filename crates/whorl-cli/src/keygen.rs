//! `whorl keygen`.

use serde_json::json;
use whorl::SecretKey;

use crate::failure::Outcome;
use crate::key::SizeArg;
use crate::key_directory::{KeyDirectory, SeedArg, THREE_KEYS};
use crate::source::ParamsArg;
use crate::ui::Ui;

/// Make a secret key, a server key and a public key
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    params: ParamsArg,
    #[command(flatten)]
    directory: KeyDirectory,
    #[command(flatten)]
    seed: SeedArg,
    #[command(flatten)]
    size: SizeArg,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let Args {
        params,
        directory,
        seed,
        size,
    } = args;
    if let Some(params) = params.for_slots() {
        size.refuse_for_bgv()?;
        return crate::bgv::keygen(&params, seed.read()?.as_deref(), &directory, ui);
    }
    let params = params.or_default()?;
    directory.check(&THREE_KEYS)?;
    let options = ui.options().small_key(size.small);
    let secret = match seed.read()? {
        Some(seed) => SecretKey::from_seed(&params, &seed, &options)?,
        None => SecretKey::generate(&params, &options)?,
    };
    let server = secret.server_key(&options)?;
    let public = secret.public_key()?;
    directory.write(
        &THREE_KEYS,
        |path, force| {
            if force {
                secret.replace(path)
            } else {
                secret.save(path)
            }
        },
        |paths| server.save(&paths[0]).and_then(|()| public.save(&paths[1])),
    )?;
    ui.note(format_args!(
        "made key {} (parameters: {})",
        secret.key_id(),
        params.name()
    ));
    directory.report(
        &THREE_KEYS,
        json!({"key": secret.key_id().to_string(), "params": params.name()}),
        ui,
    )
}
