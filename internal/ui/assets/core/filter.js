// Filters for the API's lists, made of what a user typed.

/** Writes text as a regular expression of codes, so that nothing in it can mean anything to a filter. @param {string} text */
export const literal = (text) => text.replace(/[^a-z0-9]/giu, (char) => `\\x{${char.codePointAt(0)?.toString(16)}}`);

/** Returns a condition for each word: one of the fields holds it, in any case. @param {string} search @param {string[]} fields */
export function searchFor(search, fields) {
  return search.split(/\s+/).filter(Boolean).map((word) => `(${fields.map((field) => `${field} matches \`(?i)${literal(word)}\``).join(" or ")})`);
}

/** @param {string} field @param {string[]} values */
export const isOneOf = (field, values) => `${field} matches \`^(${values.map(literal).join("|")})$\``;
