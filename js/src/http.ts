// One request, whose failures are all WhorlErrors.

import { WhorlError } from "./error.js";

export interface Request {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: Uint8Array<ArrayBuffer>;
  signal?: AbortSignal;
  /** Sees how many bytes of the body have left, where the platform can tell. */
  onUpload?: (bytes: number) => void;
}

export interface Answer {
  status: number;
  body: Uint8Array<ArrayBuffer>;
}

/** Gives an answer of any status. */
export async function exchange(request: Request): Promise<Answer> {
  request.signal?.throwIfAborted();
  try {
    return await (request.onUpload && globalThis.XMLHttpRequest ? withProgress : withFetch)(request);
  } catch (cause) {
    request.signal?.throwIfAborted();
    const message = `no answer came from ${request.url.origin}: is the server running, and open to this origin?`;
    throw new WhorlError("network", message, { cause });
  }
}

async function withFetch({ url, method, headers, body, signal }: Request): Promise<Answer> {
  const response = await fetch(url, { method, headers, body, signal });
  return { status: response.status, body: new Uint8Array(await response.arrayBuffer()) };
}

/** `fetch` does not report on an upload, and a key can take minutes. */
function withProgress({ url, method, headers, body, signal, onUpload }: Request): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, url);
    request.responseType = "arraybuffer";
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onUpload?.(event.loaded);
    request.onload = () => resolve({ status: request.status, body: new Uint8Array(request.response) });
    request.onerror = request.onabort = reject;
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(body);
  });
}

/** The body of an answer that is no refusal. */
export function accepted(answer: Answer): Uint8Array<ArrayBuffer> {
  if (answer.status < 400) return answer.body;
  const { error } = parsed<{ error?: { code: string; message: string } }>(answer);
  throw error?.code ? new WhorlError(error.code, error.message) : foreign(answer);
}

export function parsed<T>(answer: Answer): T {
  try {
    return Object(JSON.parse(new TextDecoder().decode(answer.body)));
  } catch {
    throw foreign(answer);
  }
}

function foreign(answer: Answer): WhorlError {
  const message = `the answer, of status ${answer.status}, is not a whorl server's: check the URL and any proxy`;
  return new WhorlError("bad_answer", message);
}
