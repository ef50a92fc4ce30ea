// Turns what is typed in the find box into a `where`. Values stay text, so no number is rounded.

/** @type {Record<string, string>} */
const OPERATORS = {
  "=": "eq",
  "==": "eq",
  "!=": "ne",
  ">": "gt",
  ">=": "gte",
  "<": "lt",
  "<=": "lte",
};
const FIELD = String.raw`[^\s=<>"']+?`;
const VALUE = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'|[^\s=<>"']\S*`;
const CONDITION = new RegExp(
  String.raw`(${FIELD})\s*(==?|!=|[<>]=?)\s*(${VALUE})(?:\s+(?:and\s+)?|$)`,
  "giy",
);

/**
 * Why a text is not JSON, or null if it is.
 * @param {string} text
 */
function flawOf(text) {
  try {
    JSON.parse(text);
    return null;
  } catch (error) {
    return /** @type {SyntaxError} */ (error).message;
  }
}

/**
 * As on the command line, valid JSON is taken as JSON, and any other text as a string.
 * @param {string} text
 */
function value(text) {
  if (flawOf(text) === null) return text;
  return JSON.stringify(/^["']/.test(text) ? text.slice(1, -1) : text);
}

/**
 * Takes conditions such as `city=Pune fare>50`, or a `where` in JSON. It throws on anything else.
 * @param {string} typed
 */
export function toWhere(typed) {
  const text = typed.trim();
  if (text.startsWith("{")) {
    const flaw = flawOf(text);
    if (flaw !== null) throw new Error(`That is not valid JSON: ${flaw}`);
    return text;
  }
  /**
   * Bounds of one field go together, since an index can serve that range.
   * @type {{ path: string, tests: Map<string, string> }[]}
   */
  const terms = [];
  let read = 0;
  for (const [all, field, sign, operand] of text.matchAll(CONDITION)) {
    const path = field.startsWith("$") ? `\\${field}` : field;
    const operator = OPERATORS[sign];
    const opposite = { g: "l", l: "g" }[operator[0]];
    const range = terms.find(
      (it) => it.path === path && [...it.tests.keys()].every((name) => name[0] === opposite),
    );
    if (range) range.tests.set(operator, value(operand));
    else terms.push({ path, tests: new Map([[operator, value(operand)]]) });
    read += all.length;
  }
  if (read < text.length) {
    throw new Error(
      `'${text.slice(read)}' is no condition. Write city=Pune, fare>=10 or city="New York".`,
    );
  }
  const objects = terms.map(({ path, tests }) => {
    const members = [...tests].map(([operator, operand]) => `"${operator}":${operand}`);
    return `{${JSON.stringify(path)}:{${members.join()}}}`;
  });
  return objects.length > 1 ? `{"$and":[${objects.join()}]}` : (objects[0] ?? "{}");
}
