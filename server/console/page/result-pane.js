// The lower half of the query page: a statement's progress, and then its result or its error.

import { Chart } from "./chart.js";
import { Switch, byId, html, showMessage } from "./dom.js";
import { counted, duration, size } from "./format.js";
import { Grid } from "./grid.js";
import { toCsv } from "./result.js";

function headline({ rows, text, summary, isCut, isDeduplicated, failure }) {
  if (failure) return rows ? `Failed after ${counted(rows.length, "row")}` : "Failed";
  if (rows) return `${isCut ? "First " : ""}${counted(rows.length, "row")}`;
  if (text !== undefined) return isCut ? "The start of the result" : "Done";
  if (isDeduplicated) return "This repeats an earlier INSERT, so its rows were not stored again";
  return summary.written_rows > 0 ? `${counted(Number(summary.written_rows), "row")} written` : "Done";
}

const describeWork = ({ read_rows, read_bytes }) =>
  read_rows > 0 && `read ${counted(Number(read_rows), "row")}, ${size(Number(read_bytes))}`;

export class ResultPane {
  #result = {};
  #area = byId("result");
  #progress = byId("progress");
  #view = new Switch(byId("result-switch"), () => this.#draw());

  constructor() {
    byId("save").addEventListener("click", () => this.#save());
  }

  // `process` is the statement's row of system.processes, if that is known.
  showProgress(label, seconds, process = {}) {
    const share = process.total_rows_approx > 0 ? Math.min(process.read_rows / process.total_rows_approx, 1) : null;
    this.#progress.hidden = false;
    this.#progress.classList.toggle("is-endless", share === null);
    this.#progress.style.width = `${(share ?? 1) * 100}%`;
    this.#area.classList.add("is-stale");
    showMessage(byId("failure"), "");
    this.#say(label, seconds > 0 && duration(seconds), describeWork(process));
  }

  showResult(result, seconds, remark) {
    const isWhole = !result.isCut && !result.failure;
    this.#end(result);
    this.#say(headline(result), duration(seconds), isWhole && describeWork(result.summary), remark);
  }

  showFailure(failure, remark) {
    this.#end({ failure });
    this.#say("Failed", remark);
  }

  showCancelled(remark) {
    this.#end({});
    this.#say("Cancelled", remark);
  }

  #end(result) {
    this.#result = result;
    this.#progress.hidden = true;
    this.#area.classList.remove("is-stale");
    const { failure, rows } = result;
    showMessage(byId("failure"), failure ? `${failure.message}${failure.code ? ` (${failure.code})` : ""}` : "");
    byId("result-switch").hidden = byId("save").hidden = !rows;
    this.#draw();
  }

  #say(main, ...details) {
    byId("status").replaceChildren(html("b", {}, main), ...details.filter(Boolean).map((detail) => ` · ${detail}`));
  }

  #draw() {
    const { rows, text } = this.#result;
    if (text !== undefined) this.#area.replaceChildren(html("pre", { class: "text", tabindex: 0 }, text));
    else if (!rows) this.#area.replaceChildren();
    else if (this.#view.value === "table") new Grid(this.#area, this.#result);
    else new Chart(this.#area, this.#result);
  }

  #save() {
    const href = URL.createObjectURL(new Blob([toCsv(this.#result)], { type: "text/csv" }));
    html("a", { href, download: "result.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
