import { openQuickLake } from "../reports/generated.js";
import { DAY } from "../support/lake.js";

export const ACME = "--partition customer=acme";

/**
 * A lake in which every table of `pii` may be erased from. `pii.t` has the keys `customer` and `dt`, has not opted in,
 * and has one file in each of the registered partitions of `acme` and `bob` for the days 1 and 2.
 */
export async function openErasable(settings = {}, properties = {}) {
  const lake = await openQuickLake({ PURGE_LOCATIONS: "s3://b/", ERASABLE_TABLES: "pii.*", ...settings });
  const create = (name, options = {}) => {
    const table = lake.table({
      database: "pii",
      name,
      keys: ["customer", "dt"],
      ...options,
      properties: { "discover.partitions": undefined, ...options.properties },
    });
    const fill = (customers, days = ["1", "2"]) => {
      for (const customer of customers)
        for (const day of days)
          table.put(`customer=${customer}/dt=${day}/f`).add([customer, day], `customer=${customer}/dt=${day}`);
      return table;
    };
    return Object.assign(table, { fill });
  };
  const table = create("t", { properties }).fill(["acme", "bob"]);
  lake.sandbox.advance(DAY);
  return Object.assign(lake, {
    create,
    t: table,
    erase: (line = `pii.t ${ACME}`, options = {}) => lake.tk(`erase ${line} --reason Ticket-7 --yes`, options),
    erased: (line = `pii.t ${ACME}`, options = {}) => lake.json(`erase ${line} --reason Ticket-7 --yes`, options),
    /** Lets the purge delay pass, and runs the timer. */
    nextDay(options = {}) {
      lake.sandbox.advance(DAY);
      return lake.expire({}, options);
    },
    /** The codes of what `verify` finds. */
    async left(line = `pii.t ${ACME}`) {
      const { passed, tables } = await lake.json(`verify ${line}`);
      const codes = tables.flatMap(({ findings }) => findings.map(({ code }) => code));
      return passed === (codes.length === 0) ? codes.sort() : [`passed is ${passed}`];
    },
    trouble: async () => (await lake.json("status --failing")).tables.flatMap(({ troubleCodes }) => troubleCodes),
    announce: (key) =>
      lake.register({
        source: "aws.s3",
        "detail-type": "Object Created",
        detail: { bucket: { name: "b" }, object: { key: `t/${key}` } },
      }),
  });
}

export const BOB = ["customer=bob/dt=1/f", "customer=bob/dt=2/f"];
export const ALL = ["customer=acme/dt=1/f", "customer=acme/dt=2/f", ...BOB];
