// Turns a result into what a chart draws. Nothing here touches the page.

import { isNumber, isTime } from "./format.js";

const MOST_SERIES = 8;
const MOST_CATEGORIES = 200;
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const TIME_STEPS = [1 / 60, 1 / 12, 1 / 4, 1, 5, 15, 60, 180, 360, 720, 1440, 2880, 10080, 20160].map(
  (n) => n * MINUTE,
);
const MONTH_STEPS = [1, 2, 3, 6, 12, 24, 60, 120, 600];

export const NO_COLUMN = -1;

const indexesOf = (columns, test) => columns.flatMap((column, i) => (test(column.type) ? [i] : []));

export const numericColumns = (columns) => indexesOf(columns, isNumber);

// Gives {kind, x, y, split}, with indexes of columns. With NO_COLUMN, x is the row's number and y every number.
export function guessChoices({ columns, rows }) {
  const numbers = numericColumns(columns);
  const labels = indexesOf(columns, (type) => !isNumber(type) && !isTime(type));
  const x = indexesOf(columns, isTime)[0] ?? labels[0] ?? (columns.length > 1 ? 0 : NO_COLUMN);
  const repeats = x !== NO_COLUMN && new Set(rows.map((row) => row[x])).size < rows.length;
  const split = (repeats ? labels.find((i) => i !== x) : undefined) ?? NO_COLUMN;
  const y = split === NO_COLUMN ? NO_COLUMN : numbers[0];
  return { kind: labels.includes(x) ? "bars" : "lines", x, y, split };
}

// A time is read and written as UTC, so the axis shows what the table does.
function parseTime(text) {
  if (/^\d+(\.\d+)?$/.test(text)) return text * 1000;
  return Date.parse(text.length > 10 ? `${text.replace(" ", "T").replace("Z", "")}Z` : text);
}

// Gives {axis, places, series, omissions}. A place is {at, label}, and a series {name, cells}, with one for each place.
export function buildSeries({ columns, rows }, { kind, x, y, split }) {
  const type = columns[x]?.type ?? "UInt64";
  const axis = kind === "bars" ? "category" : isTime(type) ? "time" : isNumber(type) ? "number" : "category";
  const measures = y === NO_COLUMN ? numericColumns(columns).filter((i) => i !== x && i !== split) : [y];
  const omissions = new Set();
  const places = new Map();
  const series = new Map();

  // Finds the entry, or adds it while there is room.
  const entry = (map, key, most, what, make) => {
    if (!map.has(key) && map.size < most) map.set(key, make());
    if (!map.has(key)) omissions.add(`Only the first ${most} ${what} are drawn.`);
    return map.get(key);
  };
  rows.forEach((row, index) => {
    const label = x === NO_COLUMN ? String(index + 1) : row[x];
    const at = axis === "category" ? places.size : axis === "time" ? parseTime(label ?? "") : parseFloat(label);
    if (!Number.isFinite(at)) return;
    const most = axis === "category" ? MOST_CATEGORIES : Infinity;
    const place = entry(places, label, most, "values of X", () => ({ at, label: label ?? "NULL" }));
    for (const measure of place ? measures : []) {
      const names = split === NO_COLUMN ? [] : [row[split] ?? "NULL"];
      if (names.length === 0 || measures.length > 1) names.push(columns[measure].name);
      const cells = entry(series, names.join(" · "), MOST_SERIES, "series", () => new Map());
      if (cells?.has(place)) omissions.add("Of rows with the same X only the first is drawn. Group them, or split.");
      else cells?.set(place, row[measure]);
    }
  });

  const ordered = [...places.values()].sort((left, right) => left.at - right.at);
  return {
    axis,
    places: ordered,
    series: Array.from(series, ([name, cells]) => ({ name, cells: ordered.map((place) => cells.get(place)) })),
    omissions: [...omissions],
  };
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.min(Math.floor(high / step) - first + 1, 100) }, (_, i) => (first + i) * step);
}

// 1, 2 or 5 times a power of ten, which cuts `span` into at most `count` pieces.
export function roundStep(span, count) {
  const power = 10 ** Math.floor(Math.log10(span / count));
  return power * [1, 2, 5, 10].find((factor) => factor * power * count >= span * 0.999);
}

// Each as {at, label}.
export function numberTicks(low, high, count) {
  const step = roundStep(high - low, count);
  const largest = Math.max(Math.abs(low), Math.abs(high));
  const notation = largest >= 1e15 || largest < 1e-4 ? "scientific" : step >= 1000 ? "compact" : "standard";
  const format = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 12, useGrouping: "min2" });
  return multiples(step, low - step / 1000, high + step / 1000).map((at) => ({ at, label: format.format(at + 0) }));
}

export function timeTicks(low, high, count) {
  const label = (at, options) => new Date(at).toLocaleString("en", { timeZone: "UTC", hourCycle: "h23", ...options });
  const step = TIME_STEPS.find((each) => each * count >= high - low);
  if (step) {
    const clock = { hour: "2-digit", minute: "2-digit", second: step < MINUTE ? "2-digit" : undefined };
    const day = { month: "short", day: "numeric" };
    return multiples(step, low, high).map((at) => ({ at, label: label(at, at % DAY === 0 ? day : clock) }));
  }
  const monthOf = (at) => new Date(at).getUTCFullYear() * 12 + new Date(at).getUTCMonth();
  const months = MONTH_STEPS.find((each) => each * count >= monthOf(high) - monthOf(low)) ?? MONTH_STEPS.at(-1);
  const starts = multiples(months, monthOf(low - 1) + 1, monthOf(high)).map((month) =>
    Date.UTC(month / 12, month % 12),
  );
  return starts.map((at) => ({ at, label: label(at, { year: "numeric", month: months < 12 ? "short" : undefined }) }));
}
