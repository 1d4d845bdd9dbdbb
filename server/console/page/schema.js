// The names that the server knows, and the tree in the sidebar that shows them.

import { html, icon, note } from "./dom.js";
import { compact } from "./format.js";
import { quoteName } from "./sql.js";

const MOST_OPENED_BY_FILTER = 50;

const isBuiltIn = (database) => ["system", "information_schema"].includes(database.name.toLowerCase());

export class Schema {
  keywords = new Set();
  functions = [];
  databases = []; // Each has tables, and each table columns.
  failure = "";

  constructor(server) {
    this.server = server;
  }

  async loadLanguage() {
    const words = (sql) =>
      this.server.ask(sql).then(
        (rows) => rows.map((row) => row.name),
        () => [],
      );
    const [keywords, functions] = await Promise.all([
      words("SELECT keyword AS name FROM system.keywords"),
      words("SELECT name FROM system.functions"),
    ]);
    Object.assign(this, { keywords: new Set(keywords), functions });
  }

  async loadTables() {
    try {
      const [databases, tables, columns] = await Promise.all([
        this.server.ask("SELECT name FROM system.databases ORDER BY name"),
        this.server.ask("SELECT database, name, engine, total_rows FROM system.tables ORDER BY name"),
        this.server.ask("SELECT database, table, name, type FROM system.columns ORDER BY position"),
      ]);
      const key = (database, table) => JSON.stringify([database, table]);
      const columnsOf = Map.groupBy(columns, (column) => key(column.database, column.table));
      for (const table of tables) table.columns = columnsOf.get(key(table.database, table.name)) ?? [];
      const tablesOf = Map.groupBy(tables, (table) => table.database);
      for (const database of databases) database.tables = tablesOf.get(database.name) ?? [];

      this.databases = databases.filter((database) => database.name !== "INFORMATION_SCHEMA");
      this.databases.sort((left, right) => isBuiltIn(left) - isBuiltIn(right));
      this.failure = "";
    } catch (error) {
      this.failure = error.message;
    }
  }

  tablesOf(name) {
    return this.databases.find((database) => database.name === name)?.tables ?? [];
  }

  quote(...names) {
    return names.map((name) => quoteName(name, this.keywords)).join(".");
  }
}

export class SchemaTree {
  #isOpen = new Map(); // By the quoted name, so that it outlasts a reload.

  // `actions` has insert(text) and run(sql).
  constructor(element, schema, actions) {
    Object.assign(this, { element, schema, actions });
  }

  // The filter matches the names of databases, tables and columns.
  show(filter) {
    const fits = (named) => named.name.toLowerCase().includes(filter.toLowerCase());
    const branches = this.schema.databases.flatMap((database) => {
      const tables = database.tables.filter((table) => fits(database) || fits(table) || table.columns.some(fits));
      if (tables.length === 0 && !fits(database)) return [];
      const isOpen = tables.length <= MOST_OPENED_BY_FILTER && (filter !== "" || !isBuiltIn(database));
      return this.#databaseBranch(database, tables, isOpen);
    });
    const message = this.schema.failure || (branches.length === 0 && "Nothing matches.");
    this.element.replaceChildren(...(message ? [note(message)] : branches));
  }

  // Its children are made when it first opens.
  #branch(key, isOpenAtFirst, label, makeChildren) {
    const branch = html("details", { ontoggle: () => fill() }, html("summary", {}, label));
    const fill = () => branch.open && branch.children.length === 1 && branch.append(...makeChildren());
    branch.firstChild.addEventListener("click", () => this.#isOpen.set(key, !branch.open));
    branch.open = this.#isOpen.get(key) ?? isOpenAtFirst;
    fill();
    return branch;
  }

  #databaseBranch(database, tables, isOpen) {
    const label = [icon("database"), nameOf(database), html("small", {}, tables.length)];
    return this.#branch(this.schema.quote(database.name), isOpen, label, () => tables.map((t) => this.#tableBranch(t)));
  }

  #tableBranch(table) {
    const name = this.schema.quote(table.database, table.name);
    const rows =
      table.total_rows !== null && html("small", { title: `${table.total_rows} rows` }, compact(table.total_rows));
    const action = (label, sql) => html("button", { onclick: () => this.actions.run(sql) }, label);
    return this.#branch(
      name,
      false,
      [icon(table.engine.endsWith("View") ? "view" : "table"), nameOf(table), rows],
      () => [
        html(
          "div",
          { class: "actions" },
          action("Preview", `SELECT * FROM ${name} LIMIT 100`),
          action("Definition", `SHOW CREATE TABLE ${name}`),
        ),
        ...table.columns.map((column) => this.#leaf(column)),
      ],
    );
  }

  #leaf(column) {
    const onclick = () => this.actions.insert(this.schema.quote(column.name));
    const type = html("small", { class: "clipped", title: column.type }, column.type);
    return html("button", { class: "column", onclick }, nameOf(column), type);
  }
}

function nameOf({ name }) {
  return html("span", { class: "clipped", title: name }, name);
}
