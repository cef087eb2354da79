// The fields for a circuit's inputs. Names come from the server, so they are only ever set as text.

/** @import { Port } from "./whorl/index.js" */

/** Wider ranges have too many digits to read. */
const WIDEST_SHOWN_RANGE = 32;

/** @param {Port} port */
function hint({ type }) {
  if (type.startsWith("text")) return `text of up to ${type.slice(4)} bytes`;
  const [width, fraction = 0] = type.slice(1).split(".").map(Number);
  const isSigned = type.startsWith("i");
  if (width > WIDEST_SHOWN_RANGE) return `${width} bits, ${isSigned ? "signed" : "unsigned"}`;
  const span = 2 ** (width - Number(isSigned));
  const [least, greatest] = [isSigned ? -span : 0, span - 1].map((units) => units / 2 ** fraction);
  return `${least} to ${greatest}`;
}

/**
 * @param {Port} port
 * @param {HTMLTemplateElement} template
 */
export function field(port, template) {
  const label = /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
  const [name, small, input] = label.children;
  name.textContent = port.name;
  small.textContent = hint(port);
  input.setAttribute("data-port", port.name);
  input.toggleAttribute("required", !port.type.startsWith("text"));
  return label;
}

/** @param {HTMLElement} fields */
export function values(fields) {
  const inputs = [...fields.querySelectorAll("input")];
  return Object.fromEntries(inputs.map((input) => [input.dataset.port, input.value]));
}
