// What the cluster page knows, from the system tables. Nothing here touches the page.

import { counted, duration } from "./format.js";
import { quoteString } from "./sql.js";

export const MOST_TASKS = 50;

const REPLICA_COLUMNS = `hostName() AS host, database, table, zookeeper_path, is_readonly, absolute_delay, queue_size,
  inserts_in_queue, log_max_index, log_pointer, readonly_reason, behind_reason, damage_reason,
  replica_name, replica_is_active`;

const TASKS = `SELECT entry, query, initiator_host, query_create_time, host, status, exception_code, exception_text
  FROM system.distributed_ddl_queue ORDER BY entry DESC, host LIMIT 5000`;

const SEVERITY = { bad: 2, warn: 1 };

export const bySeverity = (left, right) => (SEVERITY[right.tone] ?? 0) - (SEVERITY[left.tone] ?? 0);

// Gives {rows}, or no rows and why.
const attempt = (promise) =>
  promise.then(
    (rows) => ({ rows }),
    (failure) => ({ rows: [], failure }),
  );

// The nodes that answer, and their replicas. A node that is in several clusters answers for each.
async function askNodes(server, clusterNames) {
  const ask = (columns, table) => [
    server.ask(`SELECT ${columns} FROM ${table}`),
    ...clusterNames.map((name) =>
      server.ask(`SELECT ${columns} FROM clusterAllReplicas(${quoteString(name)}, ${table})`, {
        skip_unavailable_shards: 1,
      }),
    ),
  ];
  const [nodes, replicas] = await Promise.all([
    Promise.all(ask("hostName() AS host, uptime() AS uptime", "system.one").map(attempt)),
    Promise.all(ask(REPLICA_COLUMNS, "system.replicas").map(attempt)),
  ]);
  const distinct = (answers, key) => new Map(answers.flatMap(({ rows }) => rows).map((row) => [key(row), row]));
  return {
    nodes: distinct(nodes, (row) => row.host),
    replicas: [...distinct(replicas, (row) => JSON.stringify([row.host, row.database, row.table])).values()],
    failure: [...nodes, ...replicas].find((answer) => answer.failure)?.failure,
  };
}

// log_max_index is 0 both for an empty log and for one with a single entry.
const knownLogEnd = ({ log_pointer, log_max_index }) =>
  Math.max(log_pointer, log_max_index > 0 ? Number(log_max_index) + 1 : 0);

// A replica that has stopped reading the log does not know its end, so that is taken from all of them.
function judgeReplicas(replicas) {
  for (const sharing of Map.groupBy(replicas, (replica) => replica.zookeeper_path).values()) {
    const logEnd = Math.max(...sharing.map(knownLogEnd));
    for (const replica of sharing) Object.assign(replica, judgeReplica(replica, logEnd - replica.log_pointer));
  }
}

// Gives {tone, state, reason}.
function judgeReplica(replica, unread) {
  if (replica.is_readonly === "1") return { tone: "bad", state: "read-only", reason: replica.readonly_reason };
  if (replica.damage_reason) return { tone: "bad", state: "damaged", reason: replica.damage_reason };
  const commits = unread + Number(replica.inserts_in_queue);
  if (commits === 0) return { tone: "good", state: "in sync", reason: "" };
  const delay = replica.absolute_delay > 0 ? `, ${duration(Number(replica.absolute_delay))}` : "";
  return { tone: "warn", state: `behind by ${counted(commits, "commit")}${delay}`, reason: replica.behind_reason };
}

// The replicas of a table that `copies` know of and that are not among them, each as {host, tone, state}.
export function unheardReplicas(copies) {
  const others = [...Map.groupBy(copies, (copy) => copy.zookeeper_path).values()].flatMap((sharing) => {
    const witness = sharing.find((copy) => copy.is_readonly === "0") ?? sharing[0];
    const heard = sharing.map((copy) => copy.replica_name);
    return Object.entries(JSON.parse(witness.replica_is_active)).filter(([name]) => !heard.includes(name));
  });
  return others.map(([host, isActive]) =>
    isActive ? { host, state: "active" } : { host, tone: "bad", state: "inactive" },
  );
}

// A node is as well as its worst table. If the others could not be asked, their silence says nothing.
export function judgeNode(host, { nodes, replicas, nodesFailure }) {
  if (!nodes.has(host))
    return nodesFailure ? { state: "unknown", facts: "" } : { tone: "bad", state: "no answer", facts: "" };
  const own = replicas.filter((replica) => replica.host === host);
  own.sort((left, right) => bySeverity(left, right) || right.absolute_delay - left.absolute_delay);
  const queued = own.reduce((sum, replica) => sum + Number(replica.queue_size), 0);
  const uptime = duration(Math.max(Number(nodes.get(host).uptime), 1));
  const { tone, state } = own[0] ?? { tone: "good", state: "up" };
  return { tone, state, facts: `${counted(own.length, "replicated table")} · ${queued} queued · up ${uptime}` };
}

export function judgeTaskHost({ status, exception_code }) {
  if (status !== "Finished") return { tone: "warn", state: status === "Active" ? "running" : "waiting" };
  return exception_code === "0" ? { tone: "good", state: "done" } : { tone: "bad", state: "failed" };
}

// Each part that the user may not see, or that the server cannot tell, has its own failure. What was denied to the
// `previous` state is not asked again.
export async function loadClusterState(server, previous) {
  const wasDenied = previous?.tasksFailure?.code === "ACCESS_DENIED";
  const tasksAnswer = wasDenied ? { rows: [], failure: previous.tasksFailure } : attempt(server.ask(TASKS));
  const members = await attempt(server.ask("SELECT * FROM system.clusters ORDER BY cluster, shard_num, replica_num"));
  const clusters = Map.groupBy(members.rows, (member) => member.cluster);
  const { nodes, replicas, failure } = await askNodes(server, [...clusters.keys()]);
  judgeReplicas(replicas);
  const tasks = await tasksAnswer;
  return {
    clusters,
    clustersFailure: members.failure,
    nodes,
    replicas,
    nodesFailure: failure,
    tasks: [...Map.groupBy(tasks.rows, (row) => row.entry).values()],
    tasksFailure: tasks.failure,
  };
}
