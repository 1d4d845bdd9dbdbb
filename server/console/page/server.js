// Talks to the server that served the page. The password lives only in this object, so a reload forgets it.

import { RESULT_FORMAT, ServerError, readResult } from "./result.js";

export function randomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Server {
  #authorization;
  #cookies;

  constructor(user, password) {
    this.#authorization = `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)))}`;
    // An empty password may get status 401, at which the browser would otherwise open a dialog of its own.
    this.#cookies = password ? "same-origin" : "omit";
  }

  async send(sql, parameters, signal) {
    const response = await fetch(`./?${new URLSearchParams({ default_format: RESULT_FORMAT, ...parameters })}`, {
      method: "POST",
      body: sql,
      headers: { Authorization: this.#authorization },
      credentials: this.#cookies,
      signal,
    }).catch((error) => {
      throw error.name === "AbortError" ? error : new ServerError("The server does not answer.");
    });
    return readResult(response);
  }

  // For what the page itself wants to know, which stays out of the query log. Gives an object for each row.
  async ask(sql, parameters = {}) {
    const { columns, rows, failure } = await this.send(sql, { log_queries: 0, ...parameters });
    if (failure) throw failure;
    return rows.map((row) => Object.fromEntries(columns.map((column, i) => [column.name, row[i]])));
  }
}

// Where the user's SET and temporary tables last. If the server ends it, a new one gets the same settings.
export class Session {
  #id = randomId();
  #isOpen = false;
  #setStatements = ["SET output_format_json_quote_denormals = 1"]; // Or NaN would look like NULL.

  constructor(server) {
    this.server = server;
  }

  async run(statement, parameters, signal) {
    try {
      if (!this.#isOpen) await this.#open(signal);
      const result = await this.#sendWhenFree(statement.text, parameters, signal);
      if (statement.verb === "SET") this.#setStatements.push(statement.text);
      return result;
    } catch (error) {
      if (error.code !== "SESSION_NOT_FOUND" || !this.#isOpen) throw error;
      this.#isOpen = false;
      return this.run(statement, parameters, signal);
    }
  }

  async currentDatabase() {
    return (await this.#sendWhenFree("SELECT currentDatabase()", {})).rows[0][0];
  }

  async #open(signal) {
    for (const sql of this.#setStatements) await this.#sendWhenFree(sql, {}, signal);
    this.#isOpen = true;
  }

  // A statement that was cancelled holds the session until the server has noticed.
  async #sendWhenFree(sql, parameters, signal) {
    const session = { session_id: this.#id, session_timeout: 3600, session_check: Number(this.#isOpen) };
    for (; ; await pause(50)) {
      try {
        return await this.server.send(sql, { ...session, ...parameters }, signal);
      } catch (error) {
        if (error.code !== "SESSION_IS_LOCKED") throw error;
      }
    }
  }
}
