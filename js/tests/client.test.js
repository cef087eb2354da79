import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";
import { Client, keygen, SecretKey, ServerKey } from "../dist/index.js";
import { directory, PYTHON, ROOT, run, serve, WHORL } from "./support.js";

const TOY = { params: "toy", insecure: true };

const MIXED = `
import whorl
@whorl.circuit
def mixed(n: whorl.sint(100), x: whorl.fixed(12, 4), name: whorl.text(6)):
    return {"less": n - 1, "twice": x + x, "folded": whorl.casefold(name, ascii=True)}
mixed.save("mixed.circuit")`;

test("a call takes every type, and uploads its key once", async (t) => {
  const cwd = directory(t);
  run(cwd, PYTHON, "-c", MIXED);
  const client = new Client(await serve(t, cwd, "mixed.circuit", "--insecure"));
  const keys = await keygen(TOY);
  const sent = [];
  const options = { onSend: ({ kind }) => sent.push(kind) };

  assert.deepEqual(await client.call("add8", [200, "0x63"], keys, options), { sum: 299n });
  const found = await client.call("mixed", { name: "Köln", x: -2.75, n: -(2n ** 90n) }, keys, options);
  assert.deepEqual(Object.values(found), [-(2n ** 90n) - 1n, -5.5, "köln"]);
  assert.deepEqual(sent, ["server key", "ciphertext", "ciphertext"]);

  for (const [name, values, code, message] of [
    ["add8", [1, 256], "bad_value", /256 does not fit u8/],
    ["add8", { a: 1, c: 2 }, "bad_value", /"c"/],
    ["add8", [1.5, 2], "bad_value", /not an integer/],
    ["mixed", [2 ** 60, 0, ""], "bad_value", /lost digits/],
    ["add9", [], "no_circuit", /add8/],
  ]) {
    await assert.rejects(client.call(name, values, keys), { code, message });
  }
  await assert.rejects(client.upload(keys.secret), { code: "bad_value" });
  await assert.rejects(client.run("add8", keys.secret.toBytes(), keys.server), { code: "bad_file" });
});

test("a token is sent, and its lack is named", async (t) => {
  const [cwd, token] = [directory(t), "0123456789abcdef"];
  writeFileSync(join(cwd, "tokens"), token);
  const url = await serve(t, cwd, "--tokens", "tokens");
  await assert.rejects(new Client(url).circuits(), { code: "unauthorized" });
  const client = new Client(url, { token });
  await assert.rejects(client.call("add8", [1, 2], await keygen(TOY)), { code: "insecure" });
});

test("a key from a seed is the command's, opens under its passphrase, and is never printed", async (t) => {
  const [cwd, seed] = [directory(t), new Uint8Array(32).fill(0xa7)];
  const secret = SecretKey.generate({ seed });
  writeFileSync(join(cwd, "seed"), seed);
  run(cwd, WHORL, "keygen", "--seed-file", "seed", "--small", "--out", ".");
  assert.deepEqual(secret.toBytes(), new Uint8Array(readFileSync(join(cwd, "secret.key"))));

  const locked = await secret.lock("sésame");
  assert.equal((await SecretKey.unlock(locked, "sésame")).id, secret.id);
  await assert.rejects(SecretKey.unlock(locked, "sesame"), /wrong passphrase/);
  assert.ok(inspect(secret).length + JSON.stringify(secret).length < 200);
  assert.throws(() => SecretKey.generate({ params: "toy" }), { code: "insecure" });
  assert.throws(() => ServerKey.fromBytes(secret.toBytes()), { code: "bad_file" });
});

test("the guide's example runs", async (t) => {
  const cwd = directory(t);
  const [, code] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs", "javascript.md"), "utf8"));
  const url = await serve(t, cwd);
  const module = new URL("../dist/index.js", import.meta.url);
  writeFileSync(
    join(cwd, "guide.mjs"),
    code.replace('"whorl"', `"${module}"`).replace("http://127.0.0.1:8750", url),
  );
  assert.equal(run(cwd, process.execPath, "guide.mjs"), "299n");
});
