//! The steps of `whorl match` that need the search key.

use std::path::PathBuf;

use serde_json::json;
use whorl::search::{Answer, SearchKey, Text};
use whorl::{SecretKey, Value};

use super::TextArgs;
use crate::failure::Outcome;
use crate::key_directory::KeyDirectory;
use crate::ui::{Ui, size};
use crate::values::Format;

/// Make a search key, DIR/search.key; the server needs no key
#[derive(clap::Args)]
pub struct KeygenArgs {
    #[command(flatten)]
    directory: KeyDirectory,
}

pub fn keygen(KeygenArgs { directory }: KeygenArgs, ui: &Ui) -> Outcome {
    let files = [("search.key", "encrypts and decrypts: keep it private")];
    directory.check(&files)?;
    let key = SearchKey::generate()?;
    directory.write(
        &files,
        |path, force| {
            if force {
                key.replace(path)
            } else {
                key.save(path)
            }
        },
        |_| Ok(()),
    )?;
    directory.report(
        &files,
        json!({"key": key.key_id().to_string(), "params": "search"}),
        ui,
    )
}

/// Encrypt a text; its size is told first
#[derive(clap::Args)]
pub struct EncryptArgs {
    #[command(flatten)]
    text: TextArgs,
    /// The search key
    #[arg(long, short, value_name = "KEY", required_unless_present = "dry_run")]
    key: Option<PathBuf>,
    /// The file to write
    #[arg(
        long,
        short,
        value_name = "TEXT.ct",
        required_unless_present = "dry_run"
    )]
    out: Option<PathBuf>,
    /// Only tell the size
    #[arg(long)]
    dry_run: bool,
}

pub fn encrypt(args: EncryptArgs, ui: &Ui) -> Outcome {
    let content = args.text.read()?;
    let text = args.text.shaped(&content);
    let bytes = text.encrypted_size()?;
    let each = Text::new(" ").ascii(args.text.ascii).encrypted_size()?;
    let told = format!(
        "the {}-byte text takes {} encrypted, {} a byte",
        bytes / each,
        size(bytes),
        size(each)
    );
    let json = json!({"length": bytes / each, "bytes": bytes, "bytes_per_byte": each});
    let (Some(key), Some(out), false) = (&args.key, &args.out, args.dry_run) else {
        return ui.result(json, told);
    };
    let key = SearchKey::load(key)?;
    ui.note(told);
    key.encrypt_text_to_file(&text, out, &ui.options())?;
    ui.result(json, "")
}

/// Encrypt an index into a table
#[derive(clap::Args)]
pub struct IndexArgs {
    /// 123, 0x7b or 0b1111011; the first entry is 0
    #[arg(value_name = "INDEX", allow_negative_numbers = true)]
    index: String,
    /// The width of the index: the table has 2^BITS entries
    #[arg(long, value_name = "BITS", value_parser = clap::value_parser!(u32).range(1..=32))]
    bits: u32,
    /// The search key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    /// The file to write
    #[arg(long, short, value_name = "INDEX.ct")]
    out: PathBuf,
}

pub fn encrypt_index(args: IndexArgs, ui: &Ui) -> Outcome {
    let index: Value = args.index.parse()?;
    SearchKey::load(&args.key)?
        .encrypt_index(index, args.bits, &ui.options())?
        .save(&args.out)?;
    ui.result(json!({"bits": args.bits}), "")
}

/// Decrypt the answer of `run` or `lookup`
#[derive(clap::Args)]
pub struct DecryptArgs {
    /// The encrypted answer
    #[arg(value_name = "ANSWER.ct")]
    answer: PathBuf,
    /// The search key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn decrypt(args: DecryptArgs, ui: &Ui) -> Outcome {
    let answer = Answer::load(&args.answer)?;
    let values = SearchKey::load(&args.key)?.decrypt(&answer)?;
    let outputs = args.format.outputs(answer.ports(), &values, false)?;
    let mut json = json!({"outputs": outputs.json});
    if answer
        .ports()
        .iter()
        .all(|port| port.name().starts_with("matched"))
    {
        json["matched"] = values.contains(&1.into()).into();
    }
    ui.result(json, outputs.text)
}

/// Make the key with which a server can `convert` answers to ordinary ciphertexts
#[derive(clap::Args)]
pub struct SwitchKeyArgs {
    /// The search key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    /// The secret key, from `whorl keygen`, that converted answers will belong to
    #[arg(long, value_name = "SECRET.key")]
    to: PathBuf,
    /// The file to write
    #[arg(long, short, value_name = "SWITCH.key")]
    out: PathBuf,
}

pub fn switch_key(args: SwitchKeyArgs, ui: &Ui) -> Outcome {
    let key = SearchKey::load(&args.key)?;
    let target = SecretKey::load(&args.to)?;
    key.switch_key(&target, &ui.options())?.save(&args.out)?;
    ui.result(
        json!({"search_key": key.key_id().to_string(), "key": target.key_id().to_string()}),
        "",
    )
}
