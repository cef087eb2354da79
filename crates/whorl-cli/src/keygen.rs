//! `whorl keygen`.

use serde_json::json;

use crate::failure::Outcome;
use crate::key_directory::{KeyDirectory, THREE_KEYS};
use crate::source::ParamsArg;
use crate::ui::Ui;

/// Make a secret key, a server key and a public key
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    params: ParamsArg,
    #[command(flatten)]
    directory: KeyDirectory,
}

pub fn run(Args { params, directory }: Args, ui: &Ui) -> Outcome {
    let params = params.or_default()?;
    directory.check(&THREE_KEYS)?;
    let (secret, server) = whorl::keygen(&params, &ui.options())?;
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
