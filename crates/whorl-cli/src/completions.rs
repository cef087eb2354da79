//! `whorl completions`.

use clap_complete::Shell;

use crate::failure::Outcome;
use crate::ui::Ui;

/// Print a script that completes whorl's commands and flags in a shell
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::description(), "whorl", &mut script);
    let script = String::from_utf8_lossy(&script);
    ui.result(serde_json::json!({"script": script}), script)
}
