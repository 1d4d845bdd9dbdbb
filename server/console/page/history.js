// The statements that a user has run in this browser. Those that may hold a secret are not kept.

import { html, note } from "./dom.js";
import { mayHoldSecret } from "./sql.js";
import { keptInBrowser } from "./storage.js";

const MOST_ENTRIES = 200;
const LONGEST_ENTRY = 20_000;

export class History {
  constructor(element, user, onChoice) {
    Object.assign(this, { element, onChoice, key: `history.${user}` });
  }

  // Read each time, because other tabs add to it.
  get #entries() {
    return keptInBrowser.get(this.key, []);
  }

  add(sql) {
    if (sql.length > LONGEST_ENTRY || mayHoldSecret(sql)) return;
    const others = this.#entries.filter((entry) => entry.sql !== sql);
    keptInBrowser.set(this.key, [{ sql, time: Date.now() }, ...others].slice(0, MOST_ENTRIES));
  }

  clear() {
    keptInBrowser.set(this.key, []);
  }

  show(filter) {
    const entries = this.#entries.filter((entry) => entry.sql.toLowerCase().includes(filter.toLowerCase()));
    const buttons = entries.map(({ sql, time }) => {
      const when = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
      const onclick = () => this.onChoice(sql);
      return html("button", { class: "entry", onclick }, html("code", {}, sql.slice(0, 300)), html("small", {}, when));
    });
    if (buttons.length === 0) buttons.push(note(filter ? "Nothing matches." : "Statements that you run appear here."));
    this.element.replaceChildren(...buttons);
  }
}
