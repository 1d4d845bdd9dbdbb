// Enough of SQL's lexical rules to colour a text and to cut it into statements.

const RULES = [
  ["space", /\s+/y],
  ["comment", /(?:--|\/\/|#[ !]).*/y],
  ["string", /'[^'\\]*(?:\\[^][^'\\]*)*'?|‘[^’]*’?|\$(\w*)\$[^]*?(?:\$\1\$|$)/y],
  ["name", /`[^`\\]*(?:\\[^][^`\\]*)*`?|"[^"\\]*(?:\\[^][^"\\]*)*"?|“[^”]*”?/y],
  ["number", /(?:0x[\da-f]+|\d+(?:\.\d+)?(?:e[+-]?\d+)?)\b/iy],
  ["word", /[\w$]+/y],
  ["symbol", /[^]/uy],
];

// The rows after INSERT ... FORMAT end at an empty line. Those of Values and JSON are tokens like any others.
const FORMAT_OF_TEXT_ROWS = /^(?!values$|.*json)/i;
const TEXT_ROWS = /(?![ \t]*;)[^]*?(?=\n;?\n|\n;$|$)/y;

// Comments nest.
function blockComment(text, start) {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  for (let depth = 0, mark; (mark = marks.exec(text));) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return text.slice(start, marks.lastIndex);
  }
  return text.slice(start);
}

function match(pattern, text, start) {
  pattern.lastIndex = start;
  return pattern.exec(text)?.[0];
}

function tokenAt(text, start) {
  if (text.startsWith("/*", start)) return { kind: "comment", text: blockComment(text, start), start };
  const [kind, pattern] = RULES.find(([, candidate]) => match(candidate, text, start));
  return { kind, text: text.slice(start, pattern.lastIndex), start };
}

const isBlank = (token) => token.kind === "space" || token.kind === "comment";

// Whether the words of a statement, outside brackets and in capitals, are the head of an INSERT with text rows.
function precedeTextRows(words) {
  const [before, keyword, format] = words.slice(-3);
  if (words[0] !== "INSERT" || keyword !== "FORMAT" || ["INTO", "TABLE", "."].includes(before)) return false;
  return FORMAT_OF_TEXT_ROWS.test(format) && !words.includes("SELECT");
}

// Tokens that cover all of `text`, each as {kind, text, start}.
export function tokenize(text) {
  const tokens = [];
  let words = [];
  let depth = 0;
  for (let at = 0; at < text.length;) {
    const token = tokenAt(text, at);
    tokens.push(token);
    at += token.text.length;
    depth += (token.text === "(") - (token.text === ")");
    if (token.text === ";") [words, depth] = [[], 0];
    if (depth !== 0 || (token.kind !== "word" && token.kind !== "name" && token.text !== ".")) continue;

    words.push(token.text.toUpperCase());
    const rows = precedeTextRows(words) && match(TEXT_ROWS, text, at);
    if (!rows) continue;
    tokens.push({ kind: "rows", text: rows, start: at });
    at += rows.length;
    words = [];
  }
  return tokens;
}

// Each as {text, start, end, verb, last}: its first word in capitals, and its last token.
export function splitStatements(text) {
  const statements = [];
  let open = null;
  for (const token of tokenize(text).filter((each) => !isBlank(each))) {
    if (token.text !== ";") {
      if (!open) statements.push((open = { start: token.start, verb: token.text.toUpperCase() }));
      Object.assign(open, { end: token.start + token.text.length, last: token });
    }
    if (token.text === ";" || token.kind === "rows") open = null;
  }
  return statements.map((statement) => ({ ...statement, text: text.slice(statement.start, statement.end) }));
}

export const onlyReads = ({ verb }) =>
  ["SELECT", "SHOW", "DESC", "DESCRIBE", "EXPLAIN", "EXISTS", "SET"].includes(verb);

const quote = (text, mark) => mark + text.replaceAll("\\", "\\\\").replaceAll(mark, `\\${mark}`) + mark;

export const quoteString = (text) => quote(text, "'");

export function quoteName(name, keywords) {
  return /^[a-z_]\w*$/i.test(name) && !keywords.has(name.toUpperCase()) ? name : quote(name, "`");
}

// Errs on the safe side.
export function mayHoldSecret(text) {
  return /password|identified|secret|(s3|s3cluster|remote|remotesecure|mysql|postgresql)[`"]?\s*[(/-]/i.test(text);
}
