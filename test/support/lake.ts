import { onTestFinished } from "vitest";
import { Transport } from "../../functions/aws/transport.js";
import { systemClock } from "../../functions/core/clock.js";
import { cleanScratch } from "../../functions/runtime/clean-scratch.js";
import { discoverPartitions } from "../../functions/runtime/discover-partitions.js";
import { expirePartitions } from "../../functions/runtime/expire-partitions.js";
import { holdDeletions } from "../../functions/runtime/hold-deletions.js";
import { registerObjects } from "../../functions/runtime/register-objects.js";
import { restorePartitions } from "../../functions/runtime/restore-partitions.js";
import { Sandbox } from "../../infra/sandbox/sandbox.js";
import { serve } from "../../infra/sandbox/server.js";

export const NOW = Date.UTC(2026, 11, 1, 12);
export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const WRITES = /^(Put|Delete|Abort|Batch(Create|Update|Delete)|Send)/;

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const pad = (number, width = 2) => String(number).padStart(width, "0");

/**
 * A sandbox served until the test ends, with the buckets `b` and `state` and a clock that stands at NOW until it is
 * advanced, and the functions wired to it through the real SDK. Settings are named without their prefix.
 */
export async function openLake(settings = {}) {
  const sandbox = new Sandbox({ now: () => NOW });
  sandbox.s3.createBucket("b");
  sandbox.s3.createBucket("state");
  const server = await serve(sandbox);
  const transport = new Transport(server.env);
  onTestFinished(() => {
    transport.close();
    return server.close();
  });
  const log = [];
  const requestCount = () => Object.values(sandbox.counts).reduce((sum, count) => sum + count, 0);

  /** `options.settings` overrides settings, `options.requests` ends the invocation after about so many, and the rest overrides the host. */
  function host({ settings: overrides = {}, requests, ...rest } = {}) {
    const all = {
      STATE_LOCATION: "s3://state/tk/",
      ...(requests && { LEASE_TTL: "1d" }),
      ...lake.settings,
      ...overrides,
    };
    // Back-off takes no time. With a budget, time passes only with requests, so that no test depends on its speed.
    const clock = { ...systemClock, random: () => 0 };
    if (requests) {
      clock.monotonic = () => requestCount() * SECOND;
      clock.after = (ms, action, how) => systemClock.after(ms > 0 ? Math.max(ms, 30 * SECOND) : 0, action, how);
    }
    return {
      env: Object.fromEntries(
        Object.entries(all).map(([name, value]) => [/^AWS_/.test(name) ? name : `TABLEKEEPER_${name}`, value]),
      ),
      sendAs: (identities) => transport.sendAs(identities),
      clock,
      log: (level, message, fields) => log.push({ level, message, ...fields }),
      remainingMs: requests && requests * SECOND,
      ...rest,
    };
  }
  const wire =
    (invoke) =>
    (event = {}, options = {}) =>
      invoke(event, host(options));

  const lake = {
    sandbox,
    server,
    settings,
    log,
    host,
    discover: wire(discoverPartitions),
    register: wire(registerObjects),
    expire: wire(expirePartitions),
    restore: wire(restorePartitions),
    clean: wire(cleanScratch),
    hold: wire(holdDeletions),
    table: (options = {}) => createTable(sandbox, options),
    /** Until the test ends, commands and functions reach this sandbox without the SDK and HTTP, which take most time. */
    skipHttp() {
      const shared = Object.getPrototypeOf(transport);
      const { sendAs } = shared;
      shared.sendAs = () => sandbox.send;
      onTestFinished(() => void Object.assign(shared, { sendAs }));
    },
    /** The requests since the last `sandbox.resetRequests()` that change something. */
    writes: () => sandbox.requests.filter(({ operation }) => WRITES.test(operation)),
  };
  return lake;
}

/**
 * By default `db.t`: external, opted in, at s3://b/t, with the string key `dt`. A key is `"name"` or `"name:type"`,
 * a property set to undefined is left out, and `more` is merged into the table's input.
 */
export function createTable(sandbox, options = {}) {
  const {
    database = "db",
    name = "t",
    keys = ["dt"],
    location = `s3://b/${name}`,
    type = "EXTERNAL_TABLE",
    more = {},
  } = options;
  const target = { DatabaseName: database, TableName: name };
  const [, bucket, folder] = /^\w+:\/\/([^/]+)\/?(.*?)\/*$/.exec(location) ?? [];
  const prefix = folder ? `${folder}/` : "";
  const root = `s3://${bucket}/${prefix}`;
  let input = {
    Name: name,
    TableType: type,
    PartitionKeys: keys.map((key) => ({ Name: key.split(":")[0], Type: key.split(":")[1] ?? "string" })),
    StorageDescriptor: { Location: location, Columns: [{ Name: "id", Type: "int" }] },
    ...more,
  };
  const withProperties = (properties) => ({
    ...input,
    Parameters: Object.fromEntries(
      Object.entries({ ...input.Parameters, ...properties }).filter(([, value]) => value !== undefined),
    ),
  });
  input = withProperties({ "discover.partitions": "true", ...options.properties });
  if (!sandbox.call("GetDatabases", {}).DatabaseList.some(({ Name }) => Name === database)) {
    sandbox.call("CreateDatabase", { DatabaseInput: { Name: database } });
  }
  sandbox.call("CreateTable", { DatabaseName: database, TableInput: input });

  const table = {
    name: `${database}.${name}`,
    target,
    /** Writes objects, by keys relative to the table. */
    put(...keys) {
      for (const key of keys.flat()) sandbox.s3.put(bucket, prefix + key);
      return table;
    },
    remove(...keys) {
      for (const key of keys.flat()) sandbox.s3.remove(bucket, prefix + key);
      return table;
    },
    keys: () => sandbox.s3.keys(bucket, prefix).map((key) => key.slice(prefix.length)),
    /** Registers a partition by hand, at a whole location or one relative to the table. */
    add(values, at, partition = {}) {
      const StorageDescriptor = { ...input.StorageDescriptor, Location: at.includes("://") ? at : root + at };
      sandbox.call("CreatePartition", {
        ...target,
        PartitionInput: { Values: [values].flat(), StorageDescriptor, ...partition },
      });
      return table;
    },
    get: (...Values) => sandbox.call("GetPartition", { ...target, PartitionValues: Values }).Partition,
    /** `{ "2026,12": "year=2026/month=12" }`, with locations relative to the table where they are inside it. */
    partitions() {
      const found = [];
      let NextToken: string | undefined;
      do {
        const page = sandbox.call("GetPartitions", { ...target, NextToken });
        found.push(...page.Partitions);
        NextToken = page.NextToken;
      } while (NextToken);
      const relative = (at) => (at.startsWith(root) ? at.slice(root.length) : at);
      return Object.fromEntries(
        found.map(({ Values, StorageDescriptor }) => [Values.join(), relative(StorageDescriptor.Location)]),
      );
    },
    values: () => Object.keys(table.partitions()).sort(),
    /** Changes properties, and with `changes` other parts of the table's input. */
    set(properties, changes = {}) {
      input = { ...withProperties(properties), ...changes };
      sandbox.call("UpdateTable", { DatabaseName: database, TableInput: input });
      return table;
    },
    drop: () => sandbox.call("DeleteTable", { DatabaseName: database, Name: name }),
  };
  return table;
}
