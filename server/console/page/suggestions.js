// The list of names that opens under the cursor. Tab takes one; so does Enter, once an arrow key has chosen it.

import { byId, html } from "./dom.js";
import { tokenize } from "./sql.js";

const MOST_SUGGESTIONS = 8;
const LETTERS_TO_OPEN = 2;
const LONGEST_TEXT = 50_000;

// The likeliest first, each as {name, text, hint}.
function candidates(schema, database, before, words) {
  const named = (hint) => (each) => ({ name: each.name, text: schema.quote(each.name), hint: hint ?? each.type });
  const columnsOf = (tables) => tables.flatMap((table) => table.columns).map(named());
  const reachable = schema.databases.filter(({ name }) => name === database || words.has(name));
  const mentioned = reachable.flatMap(({ tables }) => tables).filter(({ name }) => words.has(name));

  const owner = /(\w+)\.$/.exec(before)?.[1];
  if (owner) {
    const tables = schema.tablesOf(owner).map(named("table"));
    const owners = mentioned.filter(({ name }) => name === owner);
    return tables.length > 0 ? tables : columnsOf(owners.length > 0 ? owners : mentioned);
  }
  const sources = [...schema.tablesOf(database).map(named("table")), ...schema.databases.map(named("database"))];
  if (/\b(from|join|into|table|use)\s+$/i.test(before)) return sources;
  const plain = (hint) => (name) => ({ name, text: name, hint });
  return [
    ...columnsOf(mentioned.length > 0 ? mentioned : schema.tablesOf(database)),
    ...[...schema.keywords].map(plain("keyword")),
    ...sources,
    ...schema.functions.toSorted((left, right) => left.length - right.length).map(plain("function")),
  ];
}

export class Suggestions {
  #list = byId("suggestions");
  #shown = [];
  #chosen = 0;
  #wasMoved = false;
  #start = 0; // Of the word that a suggestion replaces.

  constructor(editor, schema, currentDatabase) {
    Object.assign(this, { editor, schema, currentDatabase });
    const area = editor.area;
    area.addEventListener("keydown", (event) => this.#onKey(event));
    area.addEventListener("input", (event) => (event.data?.length === 1 ? this.#open(false) : this.close()));
    for (const type of ["blur", "pointerdown", "wheel"])
      area.addEventListener(type, () => this.close(), { passive: true });
  }

  close() {
    this.#list.hidden = true;
    this.editor.area.removeAttribute("aria-activedescendant");
  }

  #open(isAsked) {
    this.close();
    const { value, selectionStart: cursor } = this.editor.area;
    if (value.length > LONGEST_TEXT) return;
    const tokens = tokenize(value);
    const token = tokens.findLast(({ start }) => start < cursor) ?? { kind: "space", text: "" };
    if (!["word", "space", "symbol"].includes(token.kind)) return;
    this.#start = token.kind === "word" ? token.start : cursor;
    const typed = value.slice(this.#start, cursor).toLowerCase();
    const before = value.slice(0, this.#start).slice(-200);
    if (!isAsked && typed.length < LETTERS_TO_OPEN && !/[a-z]\w*\.$/i.test(before)) return;

    const all = candidates(this.schema, this.currentDatabase(), before, new Set(tokens.map(({ text }) => text)));
    const fitting = all.filter(({ name }) => name.toLowerCase().startsWith(typed));
    this.#shown = [...new Map(fitting.map((each) => [each.text, each])).values()].slice(0, MOST_SUGGESTIONS);
    const isComplete = this.#shown.length === 1 && this.#shown[0].text.toLowerCase() === typed;
    if (this.#shown.length === 0 || isComplete) return;
    this.#wasMoved = isAsked;
    this.#choose(0);
    const { left, bottom } = this.editor.rectangleAt(this.#start);
    this.#list.style.left = `${Math.max(0, Math.min(left - 13, innerWidth - this.#list.offsetWidth))}px`;
    this.#list.style.top = `${bottom + 4}px`;
  }

  #choose(index) {
    this.#chosen = (index + this.#shown.length) % this.#shown.length;
    const items = this.#shown.map(({ text, hint }, i) => {
      const onpointerdown = (event) => this.#accept(i, event);
      return html(
        "li",
        { id: `suggestion-${i}`, role: "option", "aria-selected": String(i === this.#chosen), onpointerdown },
        html("code", { class: "clipped" }, text),
        html("small", { class: "clipped" }, hint),
      );
    });
    this.#list.replaceChildren(...items);
    this.#list.hidden = false;
    this.editor.area.setAttribute("aria-activedescendant", `suggestion-${this.#chosen}`);
  }

  #accept(index, event) {
    event.preventDefault();
    this.editor.insert(this.#shown[index].text, this.#start);
    this.close();
  }

  #onKey(event) {
    if (event.ctrlKey && event.key === " ") {
      event.preventDefault();
      this.#open(true);
    } else if (this.#list.hidden || event.key === "Shift") {
      return;
    } else if (event.ctrlKey || event.metaKey || event.shiftKey) {
      this.close();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      this.#wasMoved = true;
      this.#choose(this.#chosen + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Tab" || (event.key === "Enter" && this.#wasMoved)) {
      this.#accept(this.#chosen, event);
    } else {
      if (event.key === "Escape") event.stopPropagation(); // It would also cancel the statement.
      this.close();
    }
  }
}
