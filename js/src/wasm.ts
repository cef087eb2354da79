// Loads the WebAssembly, and runs its functions here or in a worker.
//
// Node's modules come from `getBuiltinModule`, so that a browser or a bundler never sees an import of them.

import { fromThrown } from "./error.js";
import * as wasm from "./wasm/whorl.js";
import type { Reply, SlowWork, Task } from "./worker.js";

const fs = globalThis.process?.getBuiltinModule?.("node:fs");
const threads = globalThis.process?.getBuiltinModule?.("node:worker_threads");

const url = new URL("./wasm/whorl_bg.wasm", import.meta.url);
const module = await WebAssembly.compile(
  url.protocol === "file:" && fs ? fs.readFileSync(url) : await (await fetch(url)).arrayBuffer(),
);
await wasm.default({ module_or_path: module });

/** For work of a few milliseconds. */
export function here<T>(work: (functions: typeof wasm) => T): T {
  try {
    return work(wasm);
  } catch (thrown) {
    throw fromThrown(thrown);
  }
}

/** Each task has a worker of its own, whose end gives back its memory. */
export async function inWorker<Name extends keyof SlowWork>(
  name: Name,
  args: Parameters<SlowWork[Name]>,
  signal?: AbortSignal,
): Promise<Uint8Array<ArrayBuffer>> {
  signal?.throwIfAborted();
  const worker = startWorker();
  let abort = () => {};
  try {
    const reply = await new Promise<Reply>((resolve, reject) => {
      abort = () => reject(signal?.reason);
      signal?.addEventListener("abort", abort);
      if ("on" in worker) {
        worker.on("message", resolve).on("error", (error) => reject(fromThrown(error)));
      } else {
        worker.onmessage = (event) => resolve(event.data);
        worker.onerror = (event) => reject(fromThrown(new Error(event.message ?? "its worker did not load")));
      }
      worker.postMessage({ module, name, args } satisfies Task);
    });
    if ("thrown" in reply) throw fromThrown(reply.thrown);
    return reply.bytes;
  } finally {
    signal?.removeEventListener("abort", abort);
    void worker.terminate();
  }
}

function startWorker() {
  // A worker cannot take all of Node's flags, such as --input-type.
  if (threads) return new threads.Worker(new URL("./worker.js", import.meta.url), { execArgv: [] });
  // Bundlers look for exactly this form.
  return new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
}
