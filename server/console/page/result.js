// Reads the answer to a statement as it arrives. A cell is null or text, so no number is ever rounded.

export const RESULT_FORMAT = "JSONCompactEachRowWithProgress";

const MOST_ROWS = 100_000;
const MOST_CHARACTERS = 100_000_000;
const MOST_TEXT_CHARACTERS = 1_000_000;

// The server puts a space after the commas between a row's values, and after no other comma outside a string.
const STRING_OR_SEPARATOR = /"[^"\\]*(?:\\.[^"\\]*)*"|, /g;

export class ServerError extends Error {
  // From "Code: 60. DB::Exception: The message. (UNKNOWN_TABLE) (version 26.7.2.1)", or else whatever the text is.
  constructor(text) {
    const [, message, name] = /^Code: \d+\. DB::Exception: ([^]*) \((\w+)\) \(version /m.exec(text) ?? [];
    super(message ?? text.slice(0, 1000));
    this.code = name ?? "";
  }
}

function parseValue(json) {
  if (json === "null") return null;
  if (json.startsWith('"')) return JSON.parse(json);
  return json.replace(/\\./g, (escape) => (escape === "\\/" ? "/" : escape));
}

// From {"row":[1, "a", [2,3]]}.
function parseRow(line) {
  const values = line.slice(line.indexOf("[") + 1, -2);
  const cells = [];
  let start = 0;
  for (const found of values.matchAll(STRING_OR_SEPARATOR)) {
    if (found[0] !== ", ") continue;
    cells.push(parseValue(values.slice(start, found.index)));
    start = found.index + 2;
  }
  cells.push(parseValue(values.slice(start)));
  return cells;
}

function parseRows(text, result) {
  result.rows = [];
  for (const line of text.split("\n").slice(0, -1)) {
    if (line.startsWith('{"row":')) result.rows.push(parseRow(line));
    else if (line.startsWith('{"totals":')) result.totals = parseRow(line);
    else if (line.startsWith('{"meta":')) result.columns = JSON.parse(line).meta;
    else if (line.startsWith('{"progress":')) Object.assign(result.summary, JSON.parse(line).progress);
  }
  result.isCut = result.rows.length > MOST_ROWS || result.isCut;
  result.rows.splice(MOST_ROWS);
}

function countLines(text) {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

// Stopping early closes the connection, at which the server cancels the statement.
async function readBody(response, mostCharacters) {
  const mostLines = MOST_ROWS + 10; // A few lines are not rows.
  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let text = "";
  try {
    for (let lines = 0; lines <= mostLines && text.length <= mostCharacters;) {
      const { done, value } = await reader.read();
      if (done) return { text: text + decoder.decode() };
      const piece = decoder.decode(value, { stream: true });
      text += piece;
      lines += countLines(piece);
    }
    reader.cancel().catch(() => {});
    return { text, isCut: true };
  } catch (error) {
    if (error.name === "AbortError") throw error;
    return { text, isBroken: true };
  }
}

const BROKEN =
  "The result broke off, so these rows are not all. To see why, add SETTINGS wait_end_of_query = 1 and run it again.";

// Gives {summary, isDeduplicated}, and {columns, rows, totals} or else {text} if the statement names a FORMAT.
// `isCut` says that there was more than the page holds, and `failure` why the rest never came.
export async function readResult(response) {
  if (!response.ok) throw new ServerError((await response.text()) || `HTTP status ${response.status}`);
  const header = (name) => response.headers.get(name);
  const format = header("X-ClickHouse-Format");
  const body = await readBody(response, format === RESULT_FORMAT ? MOST_CHARACTERS : MOST_TEXT_CHARACTERS);
  const [text, lateError] = body.text.split(`\r\n__exception__\r\n${header("X-ClickHouse-Exception-Tag")}`);

  const result = {
    summary: JSON.parse(header("X-ClickHouse-Summary") ?? "{}"),
    isDeduplicated: header("X-Varve-Deduplicated") === "1",
    isCut: body.isCut,
  };
  if (lateError || body.isBroken) result.failure = new ServerError(lateError || BROKEN);
  if (format === RESULT_FORMAT) parseRows(text, result);
  else if (format) result.text = text;
  return result;
}

export function toCsv({ columns, rows }) {
  const field = (cell) => (cell === null ? "\\N" : /^[\w.:-]+$/.test(cell) ? cell : `"${cell.replaceAll('"', '""')}"`);
  return [columns.map((column) => column.name), ...rows].map((row) => `${row.map(field).join(",")}\n`).join("");
}
