// The example page in headless Chromium, against a real server. WHORL_SCREENSHOTS names a folder for pictures of it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { directory, ROOT, run, serve } from "./support.js";

const QUIET = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--disable-sync",
];

/** A proxy on 127.0.0.1 that keeps each request whole. Gives its URL. */
async function recording(t, server, requests) {
  const proxy = createServer(async (incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    requests.push({ head: `${method} ${url} ${JSON.stringify(headers)}`, body });
    const forwarded = request(new URL(url, server), { method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    forwarded.on("error", () => outgoing.destroy()).end(body);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}`;
}

/** Whether the bytes hold this stretch of a key: as it is, in hexadecimal, or in base 64 at any alignment. */
function holds(bytes, piece) {
  const shifted = [0, 1, 2].map((skip) => piece.subarray(skip).toString("base64").slice(0, -4));
  return [piece, piece.toString("hex"), ...shifted].some((form) => bytes.includes(form));
}

async function add(page, a, b) {
  await page.fill('[data-port="a"]', String(a));
  await page.fill('[data-port="b"]', String(b));
  await page.click("#run");
}

test("the page gives the right answer, and no request holds the secret key", async (t) => {
  const [cwd, requests, faults] = [directory(t), [], []];
  const url = await recording(t, await serve(t, cwd, "--site", join(ROOT, "js", "example")), requests);
  const executablePath = process.env.WHORL_CHROMIUM ?? run(cwd, "sh", "-c", "command -v chromium");
  const browser = await chromium.launch({ executablePath, args: QUIET });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
  page.setDefaultTimeout(180_000);
  page.on("pageerror", (error) => faults.push(error));
  page.on("request", (sent) => sent.url().startsWith(url) || faults.push(sent.url()));

  await page.goto(url);
  await add(page, 200, 99);
  assert.equal(await page.textContent("#answer dd"), "299");
  assert.match(await page.textContent("#sent-key"), /^38,\d{3},\d{3} bytes$/);
  if (process.env.WHORL_SCREENSHOTS) {
    await page.screenshot({ path: join(process.env.WHORL_SCREENSHOTS, "wide.png") });
    await page.setViewportSize({ width: 360, height: 700 });
    await page.screenshot({ path: join(process.env.WHORL_SCREENSHOTS, "narrow.png"), fullPage: true });
  }

  await page.reload();
  await add(page, 1, 256);
  assert.match(await page.locator("#error:visible").textContent(), /256 does not fit u8/);
  await add(page, 1, 2);
  assert.equal(await page.textContent("#answer dd"), "3");
  assert.equal(await page.textContent("#sent-key"), "nothing");
  assert.deepEqual(faults, []);

  const secret = Buffer.from(
    await page.evaluate(async () => [...(await (await import("./vault.js")).loadKeys()).secret.toBytes()]),
  );
  // The file ends in the key's coefficients, a few bytes of framing and its checksums.
  const piece = secret.subarray(-228, -100);
  assert.ok(holds(Buffer.from(secret.toString("base64")), piece) && new Set(piece).size > 1);
  assert.ok(!requests.some(({ head, body }) => holds(Buffer.from(head), piece) || holds(body, piece)));
  const bodies = requests.filter(({ body }) => body.length > 0);
  const kinds = bodies.map(({ body }) => /"kind":"(.*?)"/.exec(body.toString("latin1", 0, 100))?.[1]);
  assert.deepEqual(kinds, ["server key", "ciphertext", "ciphertext"]);
});
