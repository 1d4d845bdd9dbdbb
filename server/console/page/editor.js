// The SQL editor. It is a plain text area, so typing, undo and screen readers work as the browser has them.

import { byId, html } from "./dom.js";
import { splitStatements, tokenize } from "./sql.js";

const MOST_COLOURED_CHARACTERS = 50_000;

export class Editor {
  area = byId("sql");
  #highlighted = byId("highlighted");
  #lineNumbers = byId("line-numbers");

  constructor(schema, text) {
    this.schema = schema;
    this.area.value = text;
    this.area.addEventListener("input", () => this.paint());
    this.area.addEventListener("scroll", () => this.#followScroll());
    this.paint();
  }

  // The selected statements, or else the one at the cursor. On an empty line that is the one above.
  chosenStatements() {
    const { value, selectionStart, selectionEnd } = this.area;
    if (selectionStart < selectionEnd) return splitStatements(value.slice(selectionStart, selectionEnd));
    const all = this.allStatements();
    const begun = all.findLastIndex(({ start }) => start <= selectionStart);
    const lineStart = value.slice(0, selectionStart).lastIndexOf("\n") + 1;
    const isBlankLine = /^[ \t]*(;|\n|$)/.test(value.slice(lineStart));
    const leadsToNext = begun < 0 || (all[begun].end < lineStart && !isBlankLine); // Indentation, or a comment.
    const chosen = (leadsToNext && all[begun + 1]) || all[begun];
    return chosen ? [chosen] : [];
  }

  allStatements() {
    return splitStatements(this.area.value);
  }

  // In place of the selection. Unlike setting the value, this can be undone.
  insert(text, start = this.area.selectionStart, end = this.area.selectionEnd) {
    this.area.focus();
    this.area.setSelectionRange(start, end);
    document.execCommand("insertText", false, text);
  }

  // Adds a statement below what is written, and leaves the cursor in it.
  append(sql) {
    const text = this.area.value.trimEnd();
    const last = this.allStatements().at(-1);
    const isOpen = last && !tokenize(text.slice(last.end)).some((token) => token.text === ";");
    const endsInRowsOrComment = isOpen && (last.end < text.length || last.last.kind === "rows");
    const gap = text === "" ? "" : `${endsInRowsOrComment ? "\n" : ""}${isOpen ? ";" : ""}\n\n`;
    this.insert(gap + sql, text.length, this.area.value.length);
    this.area.scrollTop = this.area.scrollHeight;
  }

  paint() {
    const text = this.area.value;
    const tokens = text.length <= MOST_COLOURED_CHARACTERS ? tokenize(text) : [{ text }];
    const pieces = tokens.map((token, i) => {
      const colour = this.#colourOf(token, tokens[i - 1], tokens[i + 1]);
      return colour ? html("span", { class: `token-${colour}` }, token.text) : token.text;
    });
    this.#highlighted.replaceChildren(html("span", {}, pieces));
    this.#lineNumbers.textContent = text
      .split("\n")
      .map((_, i) => i + 1)
      .join("\n");
    this.#followScroll();
  }

  // Of the character at `offset`, on the screen.
  rectangleAt(offset) {
    const texts = document.createTreeWalker(this.#highlighted, NodeFilter.SHOW_TEXT);
    while (texts.nextNode() && offset >= texts.currentNode.length) offset -= texts.currentNode.length;
    const node = texts.currentNode;
    if (node === this.#highlighted) return this.area.getBoundingClientRect();
    const range = new Range();
    range.setStart(node, Math.min(offset, node.length - 1));
    range.setEnd(node, range.startOffset + 1);
    return range.getBoundingClientRect();
  }

  #colourOf(token, previous, next) {
    if (["string", "number", "comment"].includes(token.kind)) return token.kind;
    if (token.kind !== "word" || previous?.text === "." || next?.text === ".") return null;
    if (this.schema.keywords.has(token.text.toUpperCase())) return "keyword";
    return next?.text === "(" ? "function" : null;
  }

  #followScroll() {
    this.#highlighted.style.translate = `${-this.area.scrollLeft}px ${-this.area.scrollTop}px`;
    this.#lineNumbers.scrollTop = this.area.scrollTop;
  }
}
