//! Times TFHE-rs and whorl in turns, and prints the ratios as Markdown.
//!
//! `cargo run --release -- [bootstraps] [integers] [NETLIST.txt]...`, from this folder. Both sides
//! check their results.

mod bootstraps;
mod integers;
mod netlists;
mod peer;
mod turns;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    let mut parts: Vec<String> = std::env::args().skip(1).collect();
    if parts.is_empty() {
        parts = vec!["bootstraps".into(), "integers".into()];
    }
    let peer = peer::Peer::start()?;
    println!("| Work | TFHE-rs | whorl | Ratio |\n|---|---|---|---|");
    for part in &parts {
        match part.as_str() {
            "bootstraps" => bootstraps::compare(&peer)?,
            "integers" => integers::compare(&peer)?,
            path => netlists::compare(&peer, path)?,
        }
    }
    Ok(())
}
