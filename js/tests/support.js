// The command, a directory for each test, and a server on 127.0.0.1. `scripts/clients` builds what these need.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const ROOT = join(import.meta.dirname, "..", "..");
export const WHORL = join(ROOT, "target", "debug", "whorl");
export const PYTHON = join(ROOT, ".venv", "bin", "python");
export const ADD8 = join(ROOT, "examples", "add8.blif");

export function directory(test) {
  const path = mkdtempSync(join(tmpdir(), "whorl-"));
  test.after(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export function run(cwd, program, ...args) {
  return execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Starts `whorl serve` for the length of a test, and gives its URL. */
export async function serve(test, cwd, ...args) {
  const line = ["serve", ADD8, ...args, "--listen", "127.0.0.1:0", "--store", "store", "--json", "--quiet"];
  const server = spawn(WHORL, line, { cwd, stdio: ["ignore", "pipe", "inherit"] });
  test.after(() => server.kill("SIGKILL"));
  const [first] = await once(createInterface(server.stdout), "line", {
    signal: AbortSignal.timeout(120_000),
  });
  return JSON.parse(first).url;
}
