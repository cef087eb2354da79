// What programs for release 0.2 rely on. Never change these tests to suit later code: add new ones.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Client, keygen, PublicKey, SecretKey, ServerKey, WhorlError } from "../dist/index.js";
import { directory, ROOT, serve } from "./support.js";

const sample = (name) => readFileSync(join(ROOT, "crates", "whorl", "samples", "0.2", "tfhe", name));

test("stored files open, and every call of the client works", async (t) => {
  const secret = await SecretKey.unlock(sample("locked.key"), "correct horse");
  const server = ServerKey.fromBytes(sample("server.key"));
  assert.deepEqual([secret.id, secret.params], [server.id, "toy"]);
  assert.deepEqual(secret.decrypt(sample("packed.ct")), { sum: 299n });
  assert.throws(() => secret.decrypt(sample("moved.ct")), WhorlError);

  const client = new Client(await serve(t, directory(t), "--insecure"), {});
  const [adder] = await client.circuits();
  assert.deepEqual(await client.circuit("add8"), adder);
  await client.upload(server);
  const anyone = PublicKey.fromBytes(secret.publicKey().toBytes());
  const result = await client.run("add8", anyone.encrypt(adder, { a: 1, b: 2 }), server);
  assert.deepEqual(secret.decrypt(result), { sum: 3n });
  await client.deleteKey(server);

  const keys = await keygen({ params: "toy", insecure: true, small: true, seed: new Uint8Array(32) });
  assert.deepEqual(await client.call("add8", { a: 200, b: 99 }, keys), { sum: 299n });
});
