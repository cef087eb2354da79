export { type CallOptions, Client, type ClientOptions, type Progress, type Sent } from "./client.js";
export { WhorlError } from "./error.js";
export { type KeygenOptions, type Keys, keygen, PublicKey, SecretKey, ServerKey } from "./keys.js";
export type { Circuit, Input, Inputs, Output, Outputs, Port } from "./values.js";
