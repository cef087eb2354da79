// Builds dist/, and gives the example page a copy. It needs cargo, its wasm32 target and wasm-bindgen.

import { execFileSync, execSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";

const TARGET = "wasm32-unknown-unknown";

function run(program, args) {
  return execFileSync(program, args, { stdio: ["ignore", "pipe", "inherit"], encoding: "utf8" });
}

process.chdir(import.meta.dirname);
for (const folder of ["dist", "src/wasm", "example/whorl"]) {
  rmSync(folder, { recursive: true, force: true });
}

run("cargo", ["build", "--locked", "--release", "--package", "whorl-wasm", "--target", TARGET]);
const workspace = JSON.parse(run("cargo", ["metadata", "--no-deps", "--format-version", "1"]));
const module = join(workspace.target_directory, TARGET, "release", "whorl_wasm.wasm");
const flags = ["--target", "web", "--omit-default-module-path", "--remove-name-section"];
run("wasm-bindgen", [module, ...flags, "--out-dir", "src/wasm", "--out-name", "whorl"]);

execSync("npx --no tsc", { stdio: "inherit" });
cpSync("src/wasm", "dist/wasm", { recursive: true });
cpSync("dist", "example/whorl", { recursive: true });
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) {
  cpSync(join("..", licence), join("dist", licence));
}
