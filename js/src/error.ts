/** Every refusal, from this package or from a server. The message names the cause and, where there is one, the cure. */
export class WhorlError extends Error {
  override readonly name = "WhorlError";

  /**
   * @param code For programs: "bad_value", "bad_file", "bad_params", "insecure", "key_mismatch", "noise",
   * "network", "bad_answer", or a server's code, such as "unauthorized" or "busy".
   */
  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** WebAssembly throws its refusals as JSON text. Anything else that it throws is a fault. */
export function fromThrown(thrown: unknown): WhorlError {
  if (typeof thrown !== "string") {
    return new WhorlError("internal", `a fault in whorl: ${thrown}`, { cause: thrown });
  }
  const { code, message } = JSON.parse(thrown);
  return new WhorlError(code, message);
}
