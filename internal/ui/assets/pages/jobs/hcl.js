// Just enough of HCL's syntax to tell where its attributes and blocks end. The agent does the parsing.

/** @typedef {{text: string, code: string}} Statement code is the text without its comments and outer space */

const inCode = /(?<comment>#.*|\/\/.*|\/\*[^]*?\*\/)|<<-?(?<marker>[\w-]+)\r?\n(?:[^]*?\n)??[ \t]*\k<marker>[ \t]*$|[^]/my;
const inString = /\\.|\$\$\{|%%\{|[$%]\{|[^]/y;

/** Cuts text at each line's end that is outside all brackets, strings and comments. @param {string} text @returns {Statement[]} */
export function statements(text) {
  const found = [{ text: "", code: "" }];
  /** @type {string[]} */
  const open = [];
  for (let at = 0, isJSON = false; at < text.length;) {
    const quoted = open.at(-1) === '"';
    const pattern = quoted ? inString : inCode;
    pattern.lastIndex = at;
    const { 0: token, groups } = /** @type {RegExpExecArray} */ (pattern.exec(text));
    at += token.length;
    if (token === "\n" && open.length === 0) {
      found.push({ text: "", code: "" });
      continue;
    }
    const last = found[found.length - 1];
    if (open.length === 0) isJSON = token === "{" && !last.code.trim(); // whose strings are no templates
    last.text += token;
    if (!groups?.comment) last.code += token;
    if (quoted ? token === '"' : /^[)\]}]$/.test(token)) open.pop();
    else if (quoted ? !isJSON && /^[$%]\{$/.test(token) : /^["([{]$/.test(token)) open.push(token);
  }
  return found.map(({ text, code }) => ({ text, code: code.trim() }));
}

/** @param {Statement} statement @returns {[name: string, expression: string] | undefined} */
export function attribute({ code }) {
  const [, name, expression] = code.match(/^([^\s="{]+)\s*=\s*(.*)/s) ?? [];
  return name ? [name, expression] : undefined;
}

/** @param {Statement} statement @returns {{type: string, label: string, attributes: Map<string, string>} | undefined} */
export function block({ code }) {
  const [, type, label = "", body] = code.match(/^(\w+)\s*(?:"?([^\s="{]+)"?\s*)?\{(.*)\}$/s) ?? [];
  return type ? { type, label, attributes: new Map(statements(body).map(attribute).filter((pair) => pair !== undefined)) } : undefined;
}

/** Writes a value as an expression. @param {unknown} value */
export function literal(value) {
  /** @type {Record<string, string>} */
  const escapes = { "\\b": "\\u0008", "\\f": "\\u000c", "${": "$${", "%{": "%%{" };
  return JSON.stringify(value).replace(/\\.|[$%]\{/g, (found) => escapes[found] ?? found);
}
