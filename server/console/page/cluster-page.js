// The cluster page: shards and their replicas, each replicated table, and the DDL queue. It refreshes while in view.

import {
  MOST_TASKS,
  bySeverity,
  judgeNode,
  judgeTaskHost,
  loadClusterState,
  unheardReplicas,
} from "./cluster-state.js";
import { byId, html } from "./dom.js";
import { counted } from "./format.js";
import { pause } from "./server.js";

const LEAST_PAUSE_MILLISECONDS = 2000;
const LONGEST_PAUSE_MILLISECONDS = 15_000;

const pill = ({ tone, state }, host) =>
  html("span", { class: `pill ${tone ?? ""}` }, host ? `${host} ${state}` : state);

const heading = (title, remark) => html("h2", {}, title, html("span", { class: "muted" }, remark));

const messageCard = (text) => html("div", { class: "card" }, html("p", { class: "muted" }, text));

const explain = (failure, what) =>
  failure.code === "ACCESS_DENIED" ? `Your user may not see ${what}.` : `Cannot show ${what}. ${failure.message}`;

function tableCard(titles, rows) {
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell) => html(tag, {}, cell)),
    );
  return html(
    "div",
    { class: "card" },
    html(
      "table",
      {},
      row("th", titles),
      rows.map((cells) => row("td", cells)),
    ),
  );
}

function nodeRow({ host_name, host_address, port, is_local }, state) {
  const verdict = judgeNode(host_name, state);
  const remarks = [host_address && `${host_address}:${port}`, is_local === "1" && "this node"].filter(Boolean);
  const name = html(
    "span",
    { class: "clipped" },
    html("b", {}, host_name),
    html("span", { class: "muted" }, remarks.join(" · ")),
  );
  return html("div", { class: "replica" }, name, html("small", {}, verdict.facts || "\u00a0"), pill(verdict));
}

function clusterSection(name, members, state) {
  const shards = Map.groupBy(members, (member) => member.shard_num);
  const cards = Array.from(shards, ([number, replicas]) => {
    const weight = replicas[0].shard_weight === "1" ? "" : ` · weight ${replicas[0].shard_weight}`;
    return html(
      "div",
      { class: "card" },
      html("h3", {}, `Shard ${number}${weight}`),
      replicas.map((each) => nodeRow(each, state)),
    );
  });
  return [
    heading(name, `${counted(shards.size, "shard")} · ${counted(members.length, "node")}`),
    html("div", { class: "shards" }, cards),
  ];
}

function nodeSections(state) {
  if (state.clusters.size > 0) {
    const remark =
      state.nodesFailure && html("p", { class: "muted" }, explain(state.nodesFailure, "the state of every node"));
    return [...[...state.clusters].flatMap(([name, members]) => clusterSection(name, members, state)), remark];
  }
  const remark = state.clustersFailure ? explain(state.clustersFailure, "the clusters") : "No cluster is configured.";
  const rows = [...state.nodes.keys()].map((host) => nodeRow({ host_name: host }, state));
  return [heading("This node", remark), html("div", { class: "card" }, html("h3", {}, "Server"), rows)];
}

// A line for each reason, with the hosts that give it.
function reasons(items) {
  const explained = items.filter((item) => item.reason);
  const byReason = Map.groupBy(explained, (item) => item.reason);
  return Array.from(byReason, ([reason, givers]) => {
    const hosts = givers.map((giver) => giver.host).join(", ");
    return html("small", { class: `reason ${givers[0].tone}` }, `${hosts}: ${reason}`);
  });
}

const hostsCell = (items) => [
  html(
    "div",
    { class: "pills" },
    items.map((item) => pill(item, item.host)),
  ),
  ...reasons(items),
];

// Those in trouble come first.
function tablesSection({ replicas }) {
  const byName = Map.groupBy(replicas, ({ database, table }) => `${database}.${table}`);
  const tables = Array.from(byName, ([name, copies]) => {
    const all = [...copies, ...unheardReplicas(copies)].sort((left, right) => left.host.localeCompare(right.host));
    return { name, all, tone: all.toSorted(bySeverity)[0].tone };
  });
  tables.sort((left, right) => bySeverity(left, right) || left.name.localeCompare(right.name));
  const rows = tables.map(({ name, all }) => [name, hostsCell(all)]);
  if (rows.length === 0) return [heading("Replicated tables"), messageCard("There are none that you can see.")];
  return [heading("Replicated tables", counted(rows.length, "table")), tableCard(["Table", "Replicas"], rows)];
}

// Those that are unfinished come first, and then the latest.
function tasksSection({ tasks, tasksFailure }) {
  const title = "Distributed DDL";
  if (tasksFailure) return [heading(title), messageCard(explain(tasksFailure, "the queue"))];
  if (tasks.length === 0) return [heading(title), messageCard("No statement has run ON CLUSTER.")];
  const isFinished = (hosts) => hosts.every((host) => host.status === "Finished");
  const shown = tasks.toSorted((left, right) => isFinished(left) - isFinished(right)).slice(0, MOST_TASKS);
  const rows = shown.map((hosts) => {
    const { entry, query, query_create_time } = hosts[0];
    const items = hosts.map((each) => ({ host: each.host, reason: each.exception_text, ...judgeTaskHost(each) }));
    return [[entry, html("small", { class: "muted" }, query_create_time)], html("code", {}, query), hostsCell(items)];
  });
  const unfinished = tasks.filter((hosts) => !isFinished(hosts)).length;
  const omission = shown.length < tasks.length ? ` · ${shown.length} of ${tasks.length} shown` : "";
  return [heading(title, `${unfinished} unfinished${omission}`), tableCard(["Task", "Statement", "Hosts"], rows)];
}

function sections(state) {
  if (state.nodes.size === 0) return [html("p", { class: "failure", role: "alert" }, state.nodesFailure.message)];
  return [...nodeSections(state), ...tablesSection(state), ...tasksSection(state)].filter(Boolean);
}

export class ClusterPage {
  element = byId("cluster-page");
  #isRefreshing = false;
  #state = null;

  constructor(server) {
    this.server = server;
    document.addEventListener("visibilitychange", () => this.onShown());
  }

  // A cluster that is slow to answer is asked less often.
  async onShown() {
    if (this.#isRefreshing) return;
    this.#isRefreshing = true;
    while (!this.element.hidden && !document.hidden) {
      const started = performance.now();
      this.#state = await loadClusterState(this.server, this.#state);
      this.#update(sections(this.#state));
      await pause(Math.min(LEAST_PAUSE_MILLISECONDS + 4 * (performance.now() - started), LONGEST_PAUSE_MILLISECONDS));
    }
    this.#isRefreshing = false;
  }

  // What has not changed stays, and with it the reader's selection and scrolling.
  #update(elements) {
    const old = [...this.element.children];
    elements.forEach((element, i) => {
      if (!old[i]) this.element.append(element);
      else if (!old[i].isEqualNode(element)) old[i].replaceWith(element);
    });
    for (const element of old.slice(elements.length)) element.remove();
  }
}
