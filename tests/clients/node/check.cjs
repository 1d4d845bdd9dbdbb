// Usage: node check.cjs URL DATABASE. Copies `source` to `copy` twice: plain, and compressed.
const assert = require("node:assert/strict");
const { createClient } = require("@clickhouse/client");

const [url, database] = process.argv.slice(2);
const failsLate = "SELECT number, throwIf(number = 900000, 'late') FROM numbers(1000000)";

// A JavaScript number cannot hold these, so they travel as strings.
const exact = "SELECT * REPLACE (toString(d64) AS d64, toString(d128) AS d128) FROM source ORDER BY id";
const clickhouse_settings = { output_format_json_quote_64bit_integers: 1 };

async function rowsOf(client, query, query_params) {
  return (await client.query({ query, query_params, format: "JSONEachRow" })).json();
}

async function copyEveryType(client) {
  const { meta, data } = await (await client.query({ query: exact })).json();
  assert.deepEqual(meta[0], { name: "id", type: "UInt8" });
  assert.equal(data[1].u64, "18446744073709551615");
  assert.deepEqual(data[1].grid, [["x", null], []]);
  const { summary } = await client.insert({ table: "copy", values: data, format: "JSONEachRow" });
  assert.equal(summary.written_rows, "2");
}

async function bindParameters(client) {
  const values = { text: "it's\t\\", list: ["p", null], counts: { k: 1 }, flag: true, none: null };
  const query = `SELECT {text:String} AS text, {list:Array(Nullable(String))} AS list,
    {counts:Map(String, UInt8)} AS counts, {flag:Bool} AS flag, {none:Nullable(Int8)} AS none`;
  assert.deepEqual(await rowsOf(client, query, values), [values]);
  const time = await rowsOf(client, "SELECT {t:DateTime64(3)} AS t", { t: new Date(1500) });
  assert.deepEqual(time, [{ t: "1970-01-01 00:00:01.500" }]);
}

async function seeErrors(client) {
  await assert.rejects(rowsOf(client, "SELECT * FROM absent"), { code: "60", type: "UNKNOWN_TABLE" });
  const result = await client.query({ query: failsLate, format: "CSV" });
  let rows = 0;
  await assert.rejects(async () => {
    for await (const batch of result.stream()) rows += batch.length;
  }, /late|aborted/);
  assert.ok(rows > 0 && rows <= 900000);
}

async function main() {
  for (const compress of [false, true]) {
    const compression = { request: compress, response: compress };
    const client = createClient({ url, database, clickhouse_settings, compression });
    assert.ok((await client.ping()).success);
    assert.ok((await client.ping({ select: true })).success);
    assert.deepEqual(await rowsOf(client, "SHOW TABLES"), [{ name: "copy" }, { name: "source" }]);
    await copyEveryType(client);
    await bindParameters(client);
    await seeErrors(client);
    await client.close();
  }
}

main();
