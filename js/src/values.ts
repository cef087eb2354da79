// Ports, and JavaScript's values as the text that WebAssembly reads and writes.

import { WhorlError } from "./error.js";

/** A named input or output. A server describes its circuits' ports; `name` and `type` are enough for one's own. */
export interface Port {
  name: string;
  /** Such as "u8", "i32", "i16.4" with 4 fraction bits, or "text16" for up to 16 bytes of UTF-8. */
  type: string;
  /** A netlist's unsigned port also takes negative numbers, in two's complement. */
  either_sign?: boolean;
  /** A clock takes no value. */
  clock?: boolean;
}

export interface Circuit {
  name: string;
  inputs: Port[];
  outputs: Port[];
}

/** A string is a number of any size, such as "0x7b" or "2.75"; for a text port, it is the text. */
export type Input = bigint | number | boolean | string;

/** One value for each input: by name, or in order. */
export type Inputs = Readonly<Record<string, Input>> | readonly Input[];

/** An integer is a bigint. A fixed-point value is a number, or above 53 bits its exact decimal text. */
export type Output = bigint | number | string;

export type Outputs = Record<string, Output>;

const DOUBLE_BITS = 53;

function parseType(type: string) {
  const [, family, size, fraction] = /^(u|i|text)(\d+)(?:\.(\d+))?$/.exec(type) ?? [];
  if (!family) {
    throw new WhorlError("bad_value", `${JSON.stringify(type)} is not a type such as u8, i16.4 or text16`);
  }
  const text = family === "text";
  const width = Number(size) * (text ? 8 : 1);
  return { width, signed: family === "i", fraction_bits: Number(fraction ?? 0), text };
}

/** The inputs as a server would describe them, in JSON. */
export function describe(inputs: readonly Port[]): string {
  if (!Array.isArray(inputs)) {
    throw new WhorlError("bad_value", "a circuit is needed here: take it from client.circuit(name)");
  }
  let next = 0;
  const complete = inputs.map((port) => {
    const first = next;
    const type = parseType(port.type);
    next += type.width;
    return { first, ...type, either_sign: false, clock: false, ...port };
  });
  return JSON.stringify({ name: "", inputs: complete, outputs: [] });
}

/** The names, which are none for values in order, and the text of each value. */
export function toTexts(values: Inputs): [names: string[], texts: string[]] {
  if (typeof values !== "object" || values === null) {
    throw new WhorlError("bad_value", "give the values as an object by name, or as an array in order");
  }
  const entries = Object.entries(values);
  const isInOrder = Symbol.iterator in values;
  const texts = entries.map(([name, value]) => toText(isInOrder ? `value ${name}` : name, value));
  return [isInOrder ? [] : entries.map(([name]) => name), texts];
}

function toText(name: string, value: Input): string {
  if (typeof value === "string" || typeof value === "bigint") return String(value);
  if (typeof value === "boolean") return value ? "1" : "0";
  if (typeof value !== "number" || !Number.isFinite(value)) {
    throw new WhorlError("bad_value", `${name}: ${String(value)} is not a number, a boolean or a string`);
  }
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw new WhorlError("bad_value", `${name}: ${value} may have lost digits; give a bigint or a string`);
  }
  // Small numbers print with an exponent.
  return String(value).includes("e") ? value.toFixed(100) : String(value);
}

export function fromText(type: string, text: string): Output {
  const parsed = parseType(type);
  if (parsed.text) return text;
  if (parsed.fraction_bits === 0) return BigInt(text);
  return parsed.width <= DOUBLE_BITS ? Number(text) : text;
}
