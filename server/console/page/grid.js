// A result as a table. Only the rows in view are elements, so a large one scrolls as a small one does.

import { html } from "./dom.js";
import { isNumber } from "./format.js";

const ROW_PIXELS = 28;
const SPARE_ROWS = 8;
const MEASURED_ROWS = 200;
const WIDEST_COLUMN = 60; // In characters, as is the next.
const LONGEST_CELL = 200;
const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-15, 0],
  PageDown: [15, 0],
  Home: [-Infinity, 0],
  End: [Infinity, 0],
};

// On one line, with a picture for each control character.
function oneLine(text) {
  const picture = (character) => (character === "\n" ? "↵" : String.fromCharCode(0x2400 + character.charCodeAt(0)));
  return text.slice(0, LONGEST_CELL).replace(/[\0-\x1f]/g, picture);
}

function columnWidth({ name, type }, index, { rows, totals }) {
  const sample = [...rows.slice(0, MEASURED_ROWS), ...rows.slice(-MEASURED_ROWS), totals ?? []];
  const widthOf = (text) => text.length + (text.match(/[\u2e80-\ud7a3]/g)?.length ?? 0);
  const values = sample.map((row) => widthOf(oneLine(row[index] ?? "NULL ")));
  const width = Math.max(name.length + 2, Math.min(type.length, 24) * 0.85, ...values);
  return `calc(${Math.min(width, WIDEST_COLUMN)}ch + 26px)`;
}

// BigInt keeps apart the integers that are too close for a double. NULL and NaN have no key, and come last.
function sortKey(cell, type) {
  if (cell === null || !isNumber(type)) return cell;
  if (/^-?\d+$/.test(cell)) return BigInt(cell);
  return cell.endsWith("nan") ? null : Number(cell.replace("inf", "Infinity"));
}

function sorted(rows, index, type, sign) {
  const keyed = rows.map((row) => ({ row, key: sortKey(row[index], type) }));
  keyed.sort(({ key: left }, { key: right }) => {
    if (left === null || right === null) return (left === null) - (right === null);
    return sign * ((left > right) - (left < right));
  });
  return keyed.map(({ row }) => row);
}

export class Grid {
  #shown = new Map(); // Row elements by their index.
  #selected = null; // As [row, column].
  #body = html("div", { class: "rows", role: "rowgroup" });
  #fullValue = html("pre", { class: "cell-value", tabindex: 0, hidden: "" });

  constructor(container, result) {
    const { columns, rows, totals } = result;
    Object.assign(this, { result, rows, isNumeric: columns.map(({ type }) => isNumber(type)) });
    this.head = html(
      "div",
      { class: "row head", role: "row" },
      html("div"),
      columns.map((each, i) => this.#header(each, i)),
    );
    this.element = html(
      "div",
      {
        class: "grid",
        role: "grid",
        tabindex: 0,
        "aria-label": "Result",
        "aria-rowcount": rows.length + 1,
        onscroll: () => this.#fill(),
        onkeydown: (event) => this.#onKey(event),
        onfocus: () => this.element.matches(":focus-visible") && !this.#selected && this.#select(0, 0),
        oncopy: (event) => this.#onCopy(event),
      },
      this.head,
      this.#body,
      totals &&
        html("div", { class: "row totals", role: "row" }, html("div", { title: "Totals" }, "Σ"), this.#cells(totals)),
    );
    const widths = columns.map((column, i) => columnWidth(column, i, result));
    this.element.style.setProperty("--columns", `calc(${String(rows.length).length}ch + 26px) ${widths.join(" ")}`);
    this.element.style.setProperty("--row-height", `${ROW_PIXELS}px`);
    this.#body.style.height = `${rows.length * ROW_PIXELS}px`;
    container.replaceChildren(this.element, this.#fullValue);
    new ResizeObserver(() => this.#fill()).observe(this.element);
    if (rows.length === 1 && columns.length === 1) this.#select(0, 0); // Such as a table's definition.
  }

  #header({ name, type }, index) {
    const attributes = { role: "columnheader", class: this.isNumeric[index] && "is-number", title: `${name}\n${type}` };
    return html(
      "div",
      { ...attributes, onclick: () => this.#sortBy(index) },
      html("span", {}, oneLine(name)),
      html("small", {}, type),
    );
  }

  #cells(row, onChoice = () => {}) {
    return row.map((cell, i) => {
      const classes = `${this.isNumeric[i] ? "is-number" : ""} ${cell === null ? "is-null" : ""}`;
      return html(
        "div",
        { role: "gridcell", class: classes, onclick: () => onChoice(i) },
        cell !== null && oneLine(cell),
      );
    });
  }

  #fill() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const end = Math.min(this.rows.length, Math.ceil((scrollTop + clientHeight) / ROW_PIXELS) + SPARE_ROWS);
    for (const [index, row] of this.#shown) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#shown.delete(index);
    }
    for (let index = end - 1; index >= first; index--) {
      if (this.#shown.has(index)) continue;
      const cells = this.#cells(this.rows[index], (column) => this.#select(index, column));
      const row = html(
        "div",
        { class: "row", role: "row", "aria-rowindex": index + 2 },
        html("div", {}, index + 1),
        cells,
      );
      row.style.top = `${index * ROW_PIXELS}px`;
      this.#body.insertBefore(row, this.#shown.get(index + 1) ?? null);
      this.#shown.set(index, row);
    }
    this.#selectedCell()?.setAttribute("aria-selected", true);
  }

  // Ascending, descending, and then as the server sent them.
  #sortBy(index) {
    const header = this.head.children[index + 1];
    const order = { ascending: "descending", descending: null, none: "ascending" }[header.ariaSort ?? "none"];
    for (const each of this.head.children) each.ariaSort = each === header ? order : null;
    const { rows, columns } = this.result;
    this.rows = order ? sorted(rows, index, columns[index].type, order === "ascending" ? 1 : -1) : rows;
    this.#selected = null;
    this.#fullValue.hidden = true;
    this.#shown.clear();
    this.#body.replaceChildren();
    this.#fill();
  }

  #selectedCell() {
    return this.#selected && this.#shown.get(this.#selected[0])?.children[this.#selected[1] + 1];
  }

  #select(row, column) {
    if (row >= this.rows.length) return;
    this.#selectedCell()?.removeAttribute("aria-selected");
    this.#selected = [row, column];
    this.#scrollTo(row);
    this.#fill();
    const cell = this.#selectedCell();
    const value = this.rows[row][column] ?? "";
    this.#fullValue.textContent = value;
    this.#fullValue.hidden = value === oneLine(value) && cell.scrollWidth <= cell.clientWidth;
    this.#scrollTo(row); // The full value may have taken room.
    const [left, right] = [cell.offsetLeft - this.head.firstChild.offsetWidth, cell.offsetLeft + cell.offsetWidth];
    this.element.scrollLeft = Math.min(Math.max(this.element.scrollLeft, right - this.element.clientWidth), left);
  }

  #scrollTo(row) {
    const room = this.element.clientHeight - this.head.offsetHeight - (this.result.totals ? 2 : 1) * ROW_PIXELS;
    this.element.scrollTop = Math.min(Math.max(this.element.scrollTop, row * ROW_PIXELS - room), row * ROW_PIXELS);
  }

  #onKey(event) {
    const [row, column] = this.#selected ?? [0, 0];
    const sorts = event.key === "Enter" && !event.ctrlKey && !event.metaKey;
    const move = sorts ? MOVES.Home : MOVES[event.key];
    if (!move) return;
    if (sorts) this.#sortBy(column);
    event.preventDefault();
    const within = (value, count) => Math.max(0, Math.min(value, count - 1));
    this.#select(within(row + move[0], this.rows.length), within(column + move[1], this.isNumeric.length));
  }

  #onCopy(event) {
    if (!this.#selected || !getSelection().isCollapsed) return;
    event.preventDefault();
    event.clipboardData.setData("text/plain", this.rows[this.#selected[0]][this.#selected[1]] ?? "NULL");
  }
}
