// Calls to `whorl serve`. Only server keys and ciphertexts are ever sent, and each is checked to be one first.

import { WhorlError } from "./error.js";
import { type Answer, accepted, exchange, parsed } from "./http.js";
import { checked, type Keys, ServerKey } from "./keys.js";
import type { Circuit, Inputs, Outputs } from "./values.js";

/** The longest that the server holds each question about a job, and so the time between reports of progress. */
const POLL_SECONDS = 0.25;
/** A server that has gone silent must not hold up a call that is over. */
const CLEANUP_MILLISECONDS = 2000;

export interface ClientOptions {
  /** For a server that was started with `--tokens`. */
  token?: string;
}

export interface Progress {
  /** "uploading the key", which counts bytes; then the server's, such as "queued" or "bootstraps". */
  stage: string;
  done: number;
  /** 0 if it is not known. */
  total: number;
}

/** The body of a request. */
export interface Sent {
  kind: "server key" | "ciphertext";
  bytes: number;
}

export interface CallOptions {
  /** Also cancels the job on the server. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  /** Sees each body as it starts to leave. */
  onSend?: (sent: Sent) => void;
}

interface Job extends Progress {
  id: string;
  state: "queued" | "running" | "done" | "failed";
}

export class Client {
  readonly #base: URL;
  readonly #headers: Record<string, string>;

  /** `url` may have a path, for a server behind a proxy. */
  constructor(url: string | URL, { token }: ClientOptions = {}) {
    if (!/^https?:\/\//i.test(String(url)) || !URL.canParse(url)) {
      throw new WhorlError("bad_value", `"${url}" is not a URL such as http://127.0.0.1:8080`);
    }
    if (token && !/^[!-~]+$/.test(token.trim())) {
      throw new WhorlError("bad_value", "a token must be printable ASCII, with no space");
    }
    this.#base = new URL(url);
    this.#base.pathname = this.#base.pathname.replace(/\/*$/, "/v1/");
    this.#headers = token ? { Authorization: `Bearer ${token.trim()}` } : {};
  }

  async circuits(options: CallOptions = {}): Promise<Circuit[]> {
    return (await this.#json<{ circuits: Circuit[] }>("GET", "circuits", options)).circuits;
  }

  circuit(name: string, options: CallOptions = {}): Promise<Circuit> {
    return this.#json("GET", `circuits/${encodeURIComponent(name)}`, options);
  }

  /** Encrypts `values`, has the server run a circuit on them, and decrypts its results. */
  async call(name: string, values: Inputs, keys: Keys, options: CallOptions = {}): Promise<Outputs> {
    if (keys.secret.id !== keys.server.id) {
      const message = `the secret key is ${keys.secret.id}, but the server key belongs to ${keys.server.id}`;
      throw new WhorlError("key_mismatch", message);
    }
    const inputs = keys.secret.encrypt(await this.circuit(name, options), values);
    return keys.secret.decrypt(await this.run(name, inputs, keys.server, options));
  }

  /** Runs a circuit on one or more ciphertext files, and gives the file of its results. */
  async run(
    name: string,
    inputs: Uint8Array | readonly Uint8Array[],
    key: ServerKey,
    options: CallOptions = {},
  ): Promise<Uint8Array<ArrayBuffer>> {
    const files = [inputs].flat().map((file) => checked(file, "ciphertext"));
    const body = new Uint8Array(await new Blob(files).arrayBuffer());
    const hash = await this.upload(key, options);

    options.onSend?.({ kind: "ciphertext", bytes: body.length });
    let job = await this.#json<Job>(
      "POST",
      `circuits/${encodeURIComponent(name)}/jobs?key=${hash}`,
      options,
      body,
    );
    const path = `jobs/${encodeURIComponent(job.id)}`;
    try {
      while (job.state === "queued" || job.state === "running") {
        options.onProgress?.({ stage: job.stage, done: job.done, total: job.total });
        job = await this.#json<Job>("GET", `${path}?wait=${POLL_SECONDS}`, options);
      }
      // A job that failed answers with its error.
      return accepted(await this.#send("GET", `${path}/result`, options));
    } finally {
      // The server also forgets jobs by itself, so a failure here matters to no one.
      await this.#send("DELETE", path, { signal: AbortSignal.timeout(CLEANUP_MILLISECONDS) }).catch(() => {});
    }
  }

  /** Uploads the key unless the server has it, and gives its hash. `call` and `run` do this themselves. */
  async upload(key: ServerKey, options: CallOptions = {}): Promise<string> {
    const hash = await hashOf(key);
    const known = await this.#send("GET", `keys/${hash}`, options);
    if (known.status !== 404) {
      accepted(known);
      return hash;
    }
    const body = key.toBytes();
    const report = (done: number) =>
      options.onProgress?.({ stage: "uploading the key", done, total: body.length });
    options.onSend?.({ kind: "server key", bytes: body.length });
    report(0);
    accepted(await this.#send("PUT", `keys/${hash}`, options, body, report));
    return hash;
  }

  /** Deletes the server's copy of the key, if it has one. */
  async deleteKey(key: ServerKey, options: CallOptions = {}): Promise<void> {
    const answer = await this.#send("DELETE", `keys/${await hashOf(key)}`, options);
    if (answer.status !== 404) accepted(answer);
  }

  async #json<T>(method: string, path: string, options: CallOptions, body?: Uint8Array<ArrayBuffer>) {
    const answer = await this.#send(method, path, options, body);
    accepted(answer);
    return parsed<T>(answer);
  }

  #send(
    method: string,
    path: string,
    { signal }: CallOptions,
    body?: Uint8Array<ArrayBuffer>,
    onUpload?: (bytes: number) => void,
  ): Promise<Answer> {
    const headers = { ...this.#headers, ...(body && { "Content-Type": "application/octet-stream" }) };
    return exchange({ method, url: new URL(path, this.#base), headers, body, signal, onUpload });
  }
}

function hashOf(key: ServerKey): Promise<string> {
  if (!(key instanceof ServerKey)) {
    throw new WhorlError("bad_value", "only a ServerKey is sent to a server, and this is not one");
  }
  return key.hash();
}
