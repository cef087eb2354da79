// The three keys. Each holds the bytes of its file, which the command, Python, Rust and C also read.

import { WhorlError } from "./error.js";
import { describe, fromText, type Inputs, type Outputs, type Port, toTexts } from "./values.js";
import { here, inWorker } from "./wasm.js";

type Bytes = Uint8Array<ArrayBuffer>;
type Kind = "secret key" | "public key" | "server key" | "ciphertext";

export interface KeygenOptions {
  /** A preset's name, or the text of a parameter file. The default is "gate". */
  params?: string;
  /** Allows parameters that are not secure, such as "toy". */
  insecure?: boolean;
  /** 32 secret random bytes, which give the same secret key on every machine. */
  seed?: Uint8Array;
  /** A server key of a third the size, which is far slower for tables, shifts and products. */
  small?: boolean;
  signal?: AbortSignal;
}

export interface Keys {
  secret: SecretKey;
  server: ServerKey;
}

/** Makes a secret key, and its server key in a worker. */
export async function keygen(options: KeygenOptions = {}): Promise<Keys> {
  const secret = SecretKey.generate(options);
  return { secret, server: await secret.serverKey(options) };
}

/** A copy that the caller can no longer change. */
function copyOf(file: Uint8Array | ArrayBuffer): Bytes {
  if (file instanceof ArrayBuffer) return new Uint8Array(file.slice(0));
  if (ArrayBuffer.isView(file)) return new Uint8Array(file);
  throw new WhorlError("bad_file", "a file must be given as its bytes, in a Uint8Array or an ArrayBuffer");
}

/** A copy of a file, which is whole and of that kind. */
export function checked(file: Uint8Array | ArrayBuffer, kind: Kind): Bytes {
  const bytes = copyOf(file);
  here((wasm) => wasm.check(bytes, kind));
  return bytes;
}

function headerOf(file: Uint8Array) {
  return JSON.parse(here((wasm) => wasm.header(file)));
}

function encrypt(key: Uint8Array, circuit: { inputs: readonly Port[] }, values: Inputs): Bytes {
  const [ports, [names, texts]] = [describe(circuit?.inputs), toTexts(values)];
  return here((wasm) => wasm.encrypt(key, ports, names, texts)) as Bytes;
}

abstract class Key {
  /** The identity that a secret key shares with its other keys and its ciphertexts. */
  readonly id: string;
  /** The name of its parameters. */
  readonly params: string;

  protected constructor(file: Uint8Array) {
    const header = headerOf(file);
    this.id = header.key;
    this.params = header.params.name;
  }
}

/** Encrypts and decrypts. Printing it, cloning it or turning it into JSON shows no secret. */
export class SecretKey extends Key {
  readonly #file: Bytes;

  private constructor(file: Bytes) {
    super(file);
    this.#file = file;
  }

  /** Makes a key alone, at once. */
  static generate(options: Pick<KeygenOptions, "params" | "insecure" | "seed"> = {}): SecretKey {
    const { params, insecure } = options;
    const seed = options.seed === undefined ? undefined : copyOf(options.seed);
    return new SecretKey(here((wasm) => wasm.makeSecretKey(params, insecure === true, seed)) as Bytes);
  }

  static fromBytes(file: Uint8Array | ArrayBuffer): SecretKey {
    return new SecretKey(checked(file, "secret key"));
  }

  /** Reads a file that is under a passphrase. */
  static async unlock(file: Uint8Array | ArrayBuffer, passphrase: string): Promise<SecretKey> {
    return SecretKey.fromBytes(await inWorker("unlock", [copyOf(file), passphrase]));
  }

  /** Its file, in the clear. */
  toBytes(): Bytes {
    return this.#file.slice();
  }

  /** Its file, under a passphrase. */
  lock(passphrase: string): Promise<Bytes> {
    return inWorker("lock", [this.#file, passphrase]);
  }

  publicKey(): PublicKey {
    return PublicKey.fromBytes(here((wasm) => wasm.makePublicKey(this.#file)));
  }

  /** Makes a server key, in a worker. Keep it: a server takes each new one for another key. */
  async serverKey(options: Pick<KeygenOptions, "small" | "signal"> = {}): Promise<ServerKey> {
    const file = await inWorker("makeServerKey", [this.#file, options.small === true], options.signal);
    return ServerKey.fromBytes(file);
  }

  /** A ciphertext file with one value for each of the circuit's inputs. */
  encrypt(circuit: { inputs: readonly Port[] }, values: Inputs): Bytes {
    return encrypt(this.#file, circuit, values);
  }

  /** The values in a ciphertext file, by name. */
  decrypt(file: Uint8Array | ArrayBuffer): Outputs {
    const bytes = copyOf(file);
    const rows: string[][] = JSON.parse(here((wasm) => wasm.decrypt(this.#file, bytes)));
    return Object.fromEntries(rows.map(([name, type, text]) => [name, fromText(type, text)]));
  }
}

/** Encrypts, and cannot decrypt. */
export class PublicKey extends Key {
  readonly #file: Bytes;

  private constructor(file: Bytes) {
    super(file);
    this.#file = file;
  }

  static fromBytes(file: Uint8Array | ArrayBuffer): PublicKey {
    return new PublicKey(checked(file, "public key"));
  }

  toBytes(): Bytes {
    return this.#file.slice();
  }

  /** A ciphertext file with one value for each of the circuit's inputs. */
  encrypt(circuit: { inputs: readonly Port[] }, values: Inputs): Bytes {
    return encrypt(this.#file, circuit, values);
  }
}

/** Lets a server compute, and cannot decrypt. */
export class ServerKey extends Key {
  readonly #file: Bytes;
  #hash?: Promise<string>;

  private constructor(file: Bytes) {
    super(file);
    this.#file = file;
  }

  static fromBytes(file: Uint8Array | ArrayBuffer): ServerKey {
    return new ServerKey(checked(file, "server key"));
  }

  toBytes(): Bytes {
    return this.#file.slice();
  }

  /** The SHA-256 hash of its file, by which a server knows it. */
  async hash(): Promise<string> {
    if (!crypto.subtle) {
      throw new WhorlError("insecure", "the page must come over HTTPS, or from localhost");
    }
    this.#hash ??= crypto.subtle
      .digest("SHA-256", this.#file)
      .then((hash) =>
        Array.from(new Uint8Array(hash), (byte) => byte.toString(16).padStart(2, "0")).join(""),
      );
    return this.#hash;
  }
}
