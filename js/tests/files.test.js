// Keys and ciphertexts from each of the command, Python, Node and C open in the others.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { keygen, PublicKey, SecretKey, ServerKey } from "../dist/index.js";
import { ADD8, directory, PYTHON, ROOT, run, WHORL } from "./support.js";

const FROM_C = join(ROOT, "target", "clients", "files");

const command = {
  keygen: (cwd) => run(cwd, WHORL, "keygen", "--out", "."),
  encrypt(cwd, a, b) {
    run(cwd, WHORL, "encrypt", ADD8, `a=${a}`, "--key", "secret.key", "-o", "a.ct");
    run(cwd, WHORL, "encrypt", ADD8, `b=${b}`, "--key", "public.key", "-o", "b.ct");
  },
  run: (cwd) => run(cwd, WHORL, "run", ADD8, "a.ct", "b.ct", "--key", "server.key", "-o", "sum.ct"),
  decrypt: (cwd) => run(cwd, WHORL, "decrypt", "sum.ct", "--key", "secret.key").replace("sum = ", ""),
};

const inPython = (cwd, code) => run(cwd, PYTHON, "-c", `import sys; from whorl import *\n${code}`, ADD8);
const python = {
  keygen: (cwd) =>
    inPython(
      cwd,
      "s, k = keygen(); s.save('secret.key'); k.save('server.key'); s.public_key().save('public.key')",
    ),
  encrypt(cwd, a, b) {
    inPython(cwd, `Ciphertexts({'a': SecretKey.load('secret.key').encrypt(${a}, u8)}).save('a.ct')`);
    inPython(cwd, `Ciphertexts({'b': PublicKey.load('public.key').encrypt(${b}, u8)}).save('b.ct')`);
  },
  run: (cwd) =>
    inPython(
      cwd,
      "total = load(sys.argv[1]).run(ServerKey.load('server.key'), *map(Ciphertexts.load, ['a.ct', 'b.ct']))\n" +
        "Ciphertexts({'sum': total}).save('sum.ct')",
    ),
  decrypt: (cwd) =>
    inPython(cwd, "print(SecretKey.load('secret.key').decrypt(Ciphertexts.load('sum.ct'))['sum'])"),
};

const c = {
  keygen: (cwd) => run(cwd, FROM_C, "keygen"),
  encrypt: (cwd, a, b) => run(cwd, FROM_C, "encrypt", ADD8, String(a), String(b)),
  run: (cwd) => run(cwd, FROM_C, "run", ADD8),
  decrypt: (cwd) => run(cwd, FROM_C, "decrypt"),
};

const read = (cwd, name) => readFileSync(join(cwd, name));
const node = {
  async keygen(cwd) {
    const { secret, server } = await keygen();
    for (const [name, key] of Object.entries({ secret, server, public: secret.publicKey() })) {
      writeFileSync(join(cwd, `${name}.key`), key.toBytes());
    }
  },
  encrypt(cwd, a, b) {
    const [secret, anyones] = [
      SecretKey.fromBytes(read(cwd, "secret.key")),
      PublicKey.fromBytes(read(cwd, "public.key")),
    ];
    assert.equal(ServerKey.fromBytes(read(cwd, "server.key")).id, secret.id);
    writeFileSync(join(cwd, "a.ct"), secret.encrypt({ inputs: [{ name: "a", type: "u8" }] }, [a]));
    writeFileSync(join(cwd, "b.ct"), anyones.encrypt({ inputs: [{ name: "b", type: "u8" }] }, [b]));
  },
  decrypt: (cwd) => String(SecretKey.fromBytes(read(cwd, "secret.key")).decrypt(read(cwd, "sum.ct")).sum),
};

const ALL = { command, python, node, c };

for (const [maker, makes] of Object.entries(ALL)) {
  test(`keys from ${maker} serve the ciphertexts of each, which each runs and decrypts`, async (t) => {
    const cwd = join(directory(t), maker);
    mkdirSync(cwd);
    await makes.keygen(cwd);
    for (const [place, encrypts] of Object.values(ALL).entries()) {
      encrypts.encrypt(cwd, 200 + place, 99);
      for (const runs of [command, python, c]) {
        runs.run(cwd);
        const sums = Object.values(ALL).map((decrypts) => decrypts.decrypt(cwd));
        assert.deepEqual(sums, Array(4).fill(String(299 + place)));
      }
    }
  });
}
