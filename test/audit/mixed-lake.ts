import { dayAgo } from "../policy/lake.js";
import { DAY, NOW, pad, times } from "../support/lake.js";

const GB = 2 ** 30;
const OWNERS = ["ads", "finance", "web", undefined];

/** The three worst faults and the three largest savings that `fillMixedLake` plants, in order, under `--retain 30d`. */
export const WORST = ["db1.t041", "db6.t026", "db1.t011"];
export const DEAREST = ["db7.t007", "s3://b/lost/", "db3.t023"];

/**
 * At least 60 tables of 40 days each, in ten databases. Four in 15 have a fault or a gap, and the rest lack only a
 * timestamp. One table is far larger than the others, one has a large staging folder, and there is one orphan.
 */
export function fillMixedLake(lake, count) {
  const put = (key, size, ago) =>
    lake.sandbox.s3.put("b", key, "x", { listedSize: size, lastModified: NOW - ago * DAY });
  for (let n = 0; n < count; n++) {
    const [name, kind] = [`t${pad(n, 3)}`, n % 15];
    const table = lake.table({ database: `db${n % 10}`, name, properties: { "tablekeeper.owner": OWNERS[n % 4] } });
    const size = ({ 7: 900, 41: 30, 26: 20, 11: 10 }[n] ?? 1 + (n % 5)) * GB;
    for (const ago of times(40, (at) => at + 1)) {
      if (kind === 2 && (ago === 20 || ago === 21)) continue;
      if (kind !== 5 || ago !== 9) put(`${name}/dt=${dayAgo(ago)}/f`, size, ago);
      if (kind !== 11 || ago > 3) table.add(dayAgo(ago), `dt=${dayAgo(ago)}`);
    }
    if (kind === 8) put(`${name}/_temporary/0/f`, (n === 23 ? 2000 : 5) * GB, 30);
  }
  put("lost/f", 4000 * GB, 400);
}
