/** The trials of `doctor --probe` that check whether the store lists keys as S3 does. */

import { deleteListed } from "../../../aws/deletion.js";
import { listFolders, listPage } from "../../../aws/listing.js";
import { deleteObject, getObject, keepsVersions } from "../../../aws/objects.js";
import { difference, ok, rule, type Trial, untried, warn } from "./trial.js";

/** Names in the order of their UTF-8 bytes. JavaScript's own order would swap the last two. */
const IN_ORDER = ["B", "a-b", "a0", "\uff5e", "\u{1f600}"];
const ODD_NAMES = ["a\u0001b", "a\rb", "a b", "a%3Db", "a+b", "a=b"];
const ODD_PATHS = ["a/../b", "c/./d", "e//f"];

export const LISTING_TRIALS: Trial[] = [
  rule({
    name: "consistency",
    expected: "A write and a deletion show at once, in reads and in listings.",
    otherwise: "A partition that has just been written could be dropped as empty. Do not run the jobs on this store.",
    guardsData: true,
    async differs(folder) {
      const { aws, prefix } = folder;
      await folder.put("a");
      const etag = await folder.put("a");
      if ((await folder.objects())[0]?.etag !== etag) return "a listing does not show the latest write's ETag.";
      if ((await getObject(aws, prefix.object("a"), 0))?.etag !== etag) return "a read does not give the latest write.";
      await deleteObject(aws, prefix.object("a"));
      if (await getObject(aws, prefix.object("a"), 0)) return "a deleted object can still be read.";
      return difference("after a deletion it lists", await folder.names(), []);
    },
  }),
  rule({
    name: "order",
    expected: "Listings are in UTF-8 byte order, and go on from any key.",
    otherwise: "A listing in pages could miss keys, so partitions could look empty. Do not run the jobs on this store.",
    guardsData: true,
    async differs(folder) {
      await folder.putAll(IN_ORDER.toReversed());
      const paged: string[] = [];
      for (let after = "", more = true; more && paged.length <= IN_ORDER.length; ) {
        const page = await listPage(folder.aws, folder.prefix, { after, limit: 2 });
        paged.push(...page.objects.map(({ key }) => folder.nameOf(key)));
        [after, more] = [page.objects.at(-1)?.key ?? "", page.more];
      }
      return difference("pages of two give", paged, IN_ORDER);
    },
  }),
  rule({
    name: "characters",
    expected: "Keys with blanks, +, % and control characters are listed as written, and can be deleted.",
    otherwise: "Partitions with such names may be misread, and their purges may not finish. Keep to plain names.",
    async differs(folder) {
      await folder.putAll(ODD_NAMES);
      const listed = difference("it lists", await folder.names(), ODD_NAMES);
      if (listed) return listed;
      await deleteListed(folder.aws, folder.prefix, await folder.objects());
      return difference("a deletion leaves", await folder.names(), []);
    },
  }),
  rule({
    name: "paths",
    expected: "//, . and .. are ordinary parts of a key.",
    otherwise: "Two spellings of a location may be one place here. Keep //, . and .. out of locations.",
    async differs(folder) {
      await folder.putAll(ODD_PATHS);
      return difference("it lists", await folder.names(), ODD_PATHS);
    },
  }),
  rule({
    name: "delimiter",
    expected: "Any text can be a delimiter, so one request lists 1,000 partitions at any depth.",
    otherwise: "Discovery lists without such a delimiter, which takes more requests.",
    async differs(folder) {
      await folder.putAll(["a/b/part-0", "a/b/part-1", "c/d/part-0"]);
      const { prefixes } = await listPage(folder.aws, folder.prefix, { delimiter: "/part-" });
      const names = prefixes.map((key) => folder.nameOf(key));
      return difference("with the delimiter /part- it lists", names, ["a/b/part-", "c/d/part-"]);
    },
  }),
  {
    name: "delete-markers",
    refused: untried,
    async run(folder) {
      const { aws, prefix } = folder;
      if (!(await keepsVersions(aws, prefix)))
        return untried("Only a versioned bucket has delete markers, and this bucket is not versioned.");
      await folder.put("gone/a");
      await deleteObject(aws, prefix.object("gone/a"));
      if ((await listFolders(aws, prefix)).length === 0)
        return ok("A folder that contains only delete markers is not listed.");
      return warn(
        "A folder that contains only delete markers is still listed, which costs requests. Let a lifecycle rule " +
          "remove expired markers.",
      );
    },
  },
];
