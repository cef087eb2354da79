// Does one slow task off the main thread, in Node or in a browser.

import { initSync, lock, makeServerKey, unlock } from "./wasm/whorl.js";

const slowWork = { makeServerKey, lock, unlock };

export type SlowWork = typeof slowWork;
export type Task = { module: WebAssembly.Module; name: keyof SlowWork; args: unknown[] };
export type Reply = { bytes: Uint8Array<ArrayBuffer> } | { thrown: unknown };

const parent = globalThis.process?.getBuiltinModule?.("node:worker_threads").parentPort;
const port = (parent ?? globalThis) as unknown as MessagePort;

port.onmessage = ({ data: task }: MessageEvent<Task>) => {
  try {
    initSync({ module: task.module });
    const bytes: Uint8Array<ArrayBuffer> = Reflect.apply(slowWork[task.name], undefined, task.args);
    port.postMessage({ bytes } satisfies Reply, [bytes.buffer]);
  } catch (thrown) {
    port.postMessage({ thrown } satisfies Reply);
  }
};
