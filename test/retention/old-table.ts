import { denyKeys } from "../support/denial.js";
import { openDirectLake } from "../support/direct-lake.js";
import { DAY, openLake } from "../support/lake.js";

export const PERIOD = "partition.retention.period";
export const PURGE = "external.table.purge";
export const TIMESTAMP = "tablekeeper.retention.timestamp";
export const NO_GUARD = { "tablekeeper.max-drop-percent": "100" };

/**
 * A lake that may purge all of `b` after a day, and in it a table that keeps 30 days and purges. Each of `old` is a
 * partition with the file `f`, registered 31 days ago. `options` are the table's. Unless `http` is set, requests skip
 * the SDK, which would take most of these tests' time.
 */
export async function oldTable(old = ["1"], { settings = {}, properties = {}, http = false, ...options } = {}) {
  const lake = await (http ? openLake : openDirectLake)({ PURGE_LOCATIONS: "s3://b/", ...settings });
  const { sandbox } = lake;
  const table = lake.table({ ...options, properties: { [PERIOD]: "30d", [PURGE]: "true", ...properties } });
  const fill = (values) => {
    for (const value of values) table.put(`dt=${value}/f`).add(String(value), `dt=${value}`);
  };
  /** Whatever `setUp` does happened 31 days ago. */
  const longAgo = (setUp) => {
    sandbox.advance(-31 * DAY);
    setUp();
    sandbox.advance(31 * DAY);
  };
  longAgo(() => fill(old));
  const stateKeys = (folder) => sandbox.s3.keys("state", `tk/${folder}/`);
  const stored = (folder) => stateKeys(folder).map((key) => JSON.parse(sandbox.s3.text("state", key) ?? ""));
  /** A timer run, and its entry for the table. */
  const expire = async (options = {}) =>
    (await lake.expire({}, options)).tables.find((entry) => entry.table === "db.t");
  return {
    lake,
    sandbox,
    table,
    fill,
    longAgo,
    expire,
    /** The same, a day later. */
    expireNextDay(options = {}) {
      sandbox.advance(DAY);
      return expire(options);
    },
    restore: async (payload = {}, options = {}) =>
      (await lake.restore({ table: "db.t", ...payload }, options)).tables[0],
    /** Tells register-objects of an object, by its key relative to the table. */
    announce: (key) =>
      lake.register({
        source: "aws.s3",
        "detail-type": "Object Created",
        detail: { bucket: { name: "b" }, object: { key: `t/${key}` } },
      }),
    recordKeys: () => stateKeys("records"),
    records: () => stored("records"),
    /** What the receipts tell of each purge. Of a purge that was finished twice, the first finish stands. */
    receipts: () =>
      stored("receipts")
        .flatMap((receipt) => receipt.purges ?? [receipt])
        .sort((a, b) => a.purgedAt - b.purgedAt)
        .filter((purge, at, all) => all.findIndex((other) => isSamePurge(purge, other)) === at),
  };
}

const isSamePurge = (a, b) => `${a.droppedAt} ${a.values} ${a.location}` === `${b.droppedAt} ${b.values} ${b.location}`;

export function payloadIn(text) {
  return JSON.parse(text.slice(text.indexOf("{")));
}

/** A hook that does something once, just before the first request that fits is applied. */
export function ahead(sandbox, fits, action) {
  const remove = sandbox.intercept(async (request, next) => {
    if (fits(request)) {
      remove();
      await action();
    }
    return next();
  });
}

export const is =
  (name) =>
  ({ operation }) =>
    operation === name;

export const writesRecord =
  (state) =>
  ({ operation, input }) =>
    operation === "PutObject" &&
    input.Key.includes("/records/") &&
    Buffer.from(input.Body).includes(`"state":"${state}"`);

export const denyDeletion = (sandbox, denied) => denyKeys(sandbox, (key) => key === denied);
