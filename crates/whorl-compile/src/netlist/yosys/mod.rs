//! Everything that starts another program: Yosys, and the ABC that comes with it.
//!
//! Scripts hold only constants and paths in a scratch folder. Sources, names and values reach Yosys
//! as files there, so nothing from a user is ever script text.

mod abc;
mod process;
mod verilog;

use serde_json::{Value, json};

pub use self::abc::alternatives;
use self::process::Scratch;
pub use self::verilog::elaborate;
use super::Error;
use super::json::MAPPED_BY_YOSYS;

/// A hierarchy is flattened whatever its author asked of other tools.
const FLATTEN: &str = "setattr -unset keep_hierarchy; setattr -mod -unset keep_hierarchy; flatten";

/// Leaves memories with the plain ports that are read here.
const UNPACK: &str =
    "opt_clean; fsm_map; memory_collect; memory_narrow; memory_nordff; memory_unpack";

/// A ripple carry takes one bootstrap a bit, where Yosys's look-ahead unit would take several.
const RIPPLE: &str = r#"(* techmap_celltype = "$lcu" *)
module _80_ripple (P, G, CI, CO);
  parameter WIDTH = 2;
  (* force_downto *) input [WIDTH-1:0] P, G;
  input CI;
  (* force_downto *) output [WIDTH-1:0] CO;
  (* force_downto *) wire [WIDTH:0] carry = {CO, CI};
  assign CO = G | (P & carry[WIDTH-1:0]);
endmodule
"#;

/// A cell is mapped to others that may need mapping in turn: a division to `$alu`, that to `$lcu`.
const MAPPING_ROUNDS: usize = 6;

/// A JSON design as one module of the cells that are read here.
pub fn flatten(design: &str, top: &str, warnings: &mut Vec<Error>) -> Result<String, Error> {
    let scratch = Scratch::new()?;
    scratch.yosys_version()?;
    let design = scratch.write("design.json", with_top(design, top)?)?;
    let ripple = scratch.write("ripple.v", RIPPLE)?;
    let selection = MAPPED_BY_YOSYS.map(|kind| format!("t:{kind}")).join(" ");
    let map = format!("techmap -map {ripple} -map +/techmap.v {selection} t:$__*; ");
    let script = format!(
        "read_json {design}; hierarchy; {FLATTEN}; {UNPACK}; {} write_json {}",
        map.repeat(MAPPING_ROUNDS),
        scratch.path("flat.json")
    );
    let log = scratch.run_yosys(&script, None)?;
    warnings.extend(log.checked()?.into_iter().map(|message| message.warning()));
    scratch.read_text("flat.json")
}

/// The design with `top` as the only module that is marked so.
fn with_top(design: &str, top: &str) -> Result<String, Error> {
    let mut design: Value =
        serde_json::from_str(design).map_err(|error| Error::new(error.to_string()))?;
    let modules = design.get_mut("modules").and_then(Value::as_object_mut);
    for (name, module) in modules.into_iter().flatten() {
        let Some(module) = module.as_object_mut() else {
            continue;
        };
        if name == top {
            module.insert("attributes".into(), json!({ "top": 1 }));
        } else if let Some(Value::Object(attributes)) = module.get_mut("attributes") {
            attributes.remove("top");
        }
    }
    Ok(design.to_string())
}
