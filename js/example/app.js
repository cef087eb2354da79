// A page for any circuit that `whorl serve --site js/example` serves.

import { field, values } from "./form.js";
import { deleteKeys, loadKeys, saveKeys } from "./vault.js";
import { Client, keygen, WhorlError } from "./whorl/index.js";

/** @import { Circuit, Keys, Outputs, Progress, Sent } from "./whorl/index.js" */

/** To serve the page apart from the server, name the server here and in the page's Content-Security-Policy. */
const SERVER = new URL(".", location.href);

/** @type {(id: string) => any} */
const element = (id) => document.getElementById(id);

let client = new Client(SERVER);
/** @type {Circuit[]} */
let circuits = [];
/** @type {Keys | undefined} */
let keys = await loadKeys().catch(() => undefined);
let keysAreSaved = keys !== undefined;
let running = new AbortController();
const sentBytes = { ciphertext: 0, "server key": 0 };

async function connect() {
  try {
    circuits = await client.circuits();
  } catch (error) {
    if (!(error instanceof WhorlError && error.code === "unauthorized")) throw error;
    element("sign-in").hidden = false;
    showStatus("The server asks for an access token.");
    if (element("token").value) throw error;
    return;
  }
  element("circuit").replaceChildren(...circuits.map(({ name }) => new Option(name, name)));
  element("sign-in").hidden = true;
  element("question").hidden = false;
  showForm();
}

async function run() {
  running = new AbortController();
  const { signal } = running;
  showAnswer({});
  setBusy(true);
  try {
    keys ??= await makeKeys(signal);
    showKeys();
    showProgress({ stage: "encrypting", done: 0, total: 0 });
    const start = performance.now();
    const options = { signal, onProgress: showProgress, onSend: showSent };
    showAnswer(await client.call(element("circuit").value, values(element("fields")), keys, options));
    showStatus(`Decrypted in this browser, after ${((performance.now() - start) / 1000).toFixed(1)} s.`);
  } catch (error) {
    showStatus(signal.aborted ? "Cancelled." : "There is no answer.");
    if (!signal.aborted) throw error;
  } finally {
    setBusy(false);
  }
}

/** @param {AbortSignal} signal */
async function makeKeys(signal) {
  showProgress({ stage: "making keys", done: 0, total: 0 });
  const made = await keygen({ signal });
  // A private window may have no storage, and the keys then last as long as the page.
  keysAreSaved = await saveKeys(made).then(Boolean, () => false);
  return made;
}

async function forgetKeys() {
  const old = keys;
  if (keysAreSaved) await deleteKeys();
  keys = undefined;
  showKeys();
  if (old) await client.deleteKey(old.server);
}

function showForm() {
  const { inputs } = circuits[element("circuit").selectedIndex];
  const fields = inputs.filter((port) => !port.clock).map((port) => field(port, element("field")));
  element("fields").replaceChildren(...fields);
  showAnswer({});
  showStatus("Fill in the values, and run.");
}

function showKeys() {
  const place = keysAreSaved ? "kept in this browser" : "kept until the page closes";
  element("key-state").textContent = keys ? `${keys.secret.id}, ${place}` : "is made at the first run";
  element("forget").hidden = !keys;
}

/** @param {Outputs} outputs */
function showAnswer(outputs) {
  const rows = Object.entries(outputs).flatMap(([name, value]) => [
    Object.assign(document.createElement("dt"), { textContent: name }),
    Object.assign(document.createElement("dd"), { textContent: String(value) }),
  ]);
  element("answer").replaceChildren(...rows);
}

/** @param {Progress} progress */
function showProgress({ stage, done, total }) {
  const share = total > 1 ? ` ${Math.floor((100 * done) / total)}%` : "";
  showStatus(`${stage === "bootstraps" ? "Computing" : stage[0].toUpperCase() + stage.slice(1)}…${share}`);
  if (share) element("progress").value = done / total;
  else element("progress").removeAttribute("value");
}

/** @param {Sent} sent */
function showSent({ kind, bytes }) {
  sentBytes[kind] += bytes;
  const cell = element(kind === "ciphertext" ? "sent-ciphertext" : "sent-key");
  cell.textContent = `${sentBytes[kind].toLocaleString("en")} bytes`;
}

/** @param {string} text */
function showStatus(text) {
  element("status").textContent = text;
}

/** @param {boolean} isBusy */
function setBusy(isBusy) {
  for (const id of ["run", "circuit", "forget"]) element(id).disabled = isBusy;
  for (const id of ["cancel", "progress"]) element(id).hidden = !isBusy;
}

/** @param {() => unknown} work */
async function showingErrors(work) {
  element("error").hidden = true;
  try {
    await work();
  } catch (error) {
    element("error").textContent = error instanceof Error ? error.message : String(error);
    element("error").hidden = false;
  }
}

/** @type {(id: string, event: string, work: () => unknown) => void} */
function on(id, event, work) {
  element(id).addEventListener(event, (/** @type {Event} */ happened) => {
    happened.preventDefault();
    showingErrors(work);
  });
}

on("sign-in", "submit", () => {
  client = new Client(SERVER, { token: element("token").value });
  return connect();
});
on("circuit", "change", showForm);
on("question", "submit", run);
on("cancel", "click", () => running.abort());
on("forget", "click", forgetKeys);
showKeys();
await showingErrors(connect);
