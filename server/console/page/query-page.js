// The query page: ties the sidebar, the editor and the result together, and runs statements.

import { Switch, byId, html } from "./dom.js";
import { Editor } from "./editor.js";
import { History } from "./history.js";
import { ResultPane } from "./result-pane.js";
import { Schema, SchemaTree } from "./schema.js";
import { Session, pause, randomId } from "./server.js";
import { mayHoldSecret, onlyReads, quoteString, splitStatements } from "./sql.js";
import { keptInTab } from "./storage.js";
import { Suggestions } from "./suggestions.js";

const PROGRESS_MILLISECONDS = 400;
const LATE_CANCEL = "A write that had reached its commit, or the cluster's queue, still takes effect.";

function makeResizable(panel, handle) {
  const setHeight = (pixels) => (panel.style.height = `${pixels}px`);
  handle.addEventListener("pointerdown", (event) => handle.setPointerCapture(event.pointerId));
  handle.addEventListener("pointermove", (event) => {
    if (handle.hasPointerCapture(event.pointerId)) setHeight(event.clientY - panel.getBoundingClientRect().top);
  });
  handle.addEventListener("keydown", (event) => {
    setHeight(panel.offsetHeight + ({ ArrowUp: -40, ArrowDown: 40 }[event.key] ?? 0));
  });
}

export class QueryPage {
  element = byId("query-page");
  #database = byId("database");
  #pane = new ResultPane();
  #sidebarView = new Switch(byId("sidebar-switch"), () => this.#showSidebar());
  #running = null; // The AbortController of what runs now.

  constructor(server, user) {
    this.server = server;
    this.session = new Session(server);
    this.schema = new Schema(server);
    this.editor = new Editor(this.schema, keptInTab.get(`draft.${user}`, ""));
    this.history = new History(byId("history"), user, (sql) => this.#write(sql));
    this.tree = new SchemaTree(byId("schema"), this.schema, {
      insert: (text) => this.editor.insert(text),
      run: (sql) => {
        this.#write(sql);
        this.#run(splitStatements(sql));
      },
    });
    new Suggestions(this.editor, this.schema, () => this.#database.value);
    makeResizable(byId("editor"), byId("divider"));
    this.#listen(user);
    this.#showSidebar();
    this.schema.loadLanguage().then(() => this.editor.paint());
    this.#loadSchema(keptInTab.get("database", "default"));
  }

  onShown() {
    this.editor.area.focus();
  }

  #listen(user) {
    const onClick = (id, action) => byId(id).addEventListener("click", action);
    onClick("run", () => this.#run(this.editor.chosenStatements()));
    onClick("run-all", () => this.#run(this.editor.allStatements()));
    onClick("cancel", () => this.#running?.abort());
    onClick("reload-schema", () => this.#loadSchema());
    onClick("toggle-sidebar", () => byId("sidebar").classList.toggle("is-open"));
    onClick("clear-history", () => {
      this.history.clear();
      this.#showSidebar();
    });
    byId("filter").addEventListener("input", () => this.#showSidebar());
    document.addEventListener("keydown", (event) => this.element.hidden || this.#onKey(event));
    window.addEventListener("pagehide", () => {
      const text = this.editor.area.value;
      keptInTab.set(`draft.${user}`, mayHoldSecret(text) ? "" : text);
      keptInTab.set("database", this.#database.value);
    });
  }

  #onKey(event) {
    if (event.key === "Escape") this.#running?.abort();
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    this.#run(event.shiftKey ? this.editor.allStatements() : this.editor.chosenStatements());
  }

  #write(sql) {
    byId("sidebar").classList.remove("is-open");
    this.editor.append(sql);
  }

  #showSidebar() {
    const isSchema = this.#sidebarView.value === "schema";
    byId("schema").hidden = byId("reload-schema").hidden = !isSchema;
    byId("history").hidden = byId("clear-history").hidden = isSchema;
    (isSchema ? this.tree : this.history).show(byId("filter").value);
  }

  async #loadSchema(wanted) {
    await this.schema.loadTables();
    this.#listDatabases(wanted ?? this.#database.value);
    this.#showSidebar();
  }

  #listDatabases(wanted) {
    const option = ({ name }) => html("option", { value: name, selected: name === wanted }, name);
    this.#database.replaceChildren(...this.schema.databases.map(option));
  }

  // One after the other, until one fails. The last result stays.
  async #run(statements) {
    if (this.#running || statements.length === 0) return;
    this.#setRunning(new AbortController());
    let place = "";
    let current = null;
    try {
      for (const [index, statement] of statements.entries()) {
        current = statement;
        place = statements.length > 1 ? `statement ${index + 1} of ${statements.length}` : "";
        this.history.add(statement.text);
        const started = performance.now();
        const result = await this.#send(statement, place ? `Running ${place}` : "Running");
        this.#pane.showResult(result, (performance.now() - started) / 1000, place);
        if (result.failure) break;
      }
    } catch (error) {
      if (error.name === "AbortError") this.#pane.showCancelled(onlyReads(current) ? place : LATE_CANCEL);
      else this.#pane.showFailure(error, place);
    }
    this.#setRunning(null);
    if (!statements.every(onlyReads)) await this.#loadSchema();
    else if (this.#sidebarView.value === "history") this.#showSidebar();
  }

  #setRunning(controller) {
    this.#running = controller;
    byId("run").hidden = byId("run-all").disabled = controller !== null;
    byId("cancel").hidden = controller === null;
  }

  async #send(statement, label) {
    const queryId = randomId();
    const isUse = statement.verb === "USE";
    const watch = new AbortController();
    this.#watchProgress(queryId, label, watch.signal);
    try {
      const parameters = { query_id: queryId, database: isUse ? "" : this.#database.value };
      const result = await this.session.run(statement, parameters, this.#running.signal);
      if (isUse) await this.#loadSchema(await this.session.currentDatabase());
      return result;
    } finally {
      watch.abort();
    }
  }

  async #watchProgress(queryId, label, ended) {
    const sql = `SELECT read_rows, read_bytes, total_rows_approx FROM system.processes
      WHERE query_id = ${quoteString(queryId)}`;
    const started = performance.now();
    this.#pane.showProgress(label, 0);
    for (await pause(PROGRESS_MILLISECONDS); !ended.aborted; await pause(PROGRESS_MILLISECONDS)) {
      const [process] = await this.server.ask(sql).catch(() => []);
      if (!ended.aborted) this.#pane.showProgress(label, (performance.now() - started) / 1000, process);
    }
  }
}
