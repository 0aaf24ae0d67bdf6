import type { Output } from "./send.js";

type Listed = Pick<Output<"ListObjectsV2">, "Contents" | "CommonPrefixes">;

type StorageClass = NonNullable<Listed["Contents"]>[number]["StorageClass"];

const QUOTE = '(?:&quot;|&#34;|")';
/** A key as S3 writes it when keys are URL-encoded, which leaves nothing in it for XML to escape. */
const KEY = "([!-%'-;=?-~]+)";
const OBJECT = new RegExp(
  `<Contents><Key>${KEY}</Key><LastModified>(\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(?:\\.\\d{3})?Z)</LastModified>` +
    `<ETag>${QUOTE}([\\w-]+)${QUOTE}</ETag>(?:<Checksum(?:Algorithm|Type)>\\w+</Checksum(?:Algorithm|Type)>)*` +
    "<Size>(\\d+)</Size>(?:<StorageClass>(\\w+)</StorageClass>)?</Contents>",
  "y",
);
const FOLDER = new RegExp(`<CommonPrefixes><Prefix>${KEY}</Prefix></CommonPrefixes>`, "y");

/**
 * Parses the objects and folders of a listing's XML, and returns the remaining XML for the SDK to parse. The SDK's
 * general parser would take half of a discovery's time. If any entry of a list has an unusual form, the whole list is
 * left to the SDK.
 */
export function takeEntries(xml: string): { taken: Listed; rest: string } {
  // A comment or a CDATA section could hold something that only looks like an entry.
  if (xml.includes("<!")) return { taken: {}, rest: xml };
  const [Contents, between] = takeList(xml, "Contents", OBJECT, ([, Key, modified = "", etag, size, storageClass]) => {
    const LastModified = new Date(modified);
    return Number.isNaN(Number(LastModified))
      ? undefined
      : {
          Key,
          LastModified,
          ETag: `"${etag}"`,
          Size: Number(size),
          ...(storageClass && { StorageClass: storageClass as StorageClass }),
        };
  });
  const [CommonPrefixes, rest] = takeList(between, "CommonPrefixes", FOLDER, ([, Prefix]) => ({ Prefix }));
  return { taken: { ...(Contents && { Contents }), ...(CommonPrefixes && { CommonPrefixes }) }, rest };
}

/** Cuts a run of `tag` elements out of the XML. If any such element does not match `form`, nothing is cut out. */
function takeList<Entry>(
  xml: string,
  tag: string,
  form: RegExp,
  read: (match: RegExpExecArray) => Entry | undefined,
): [entries: Entry[] | undefined, rest: string] {
  const start = xml.indexOf(`<${tag}`);
  if (start < 0) return [undefined, xml];
  const entries: Entry[] = [];
  let end = start;
  for (; ; end = form.lastIndex) {
    form.lastIndex = end;
    const match = form.exec(xml);
    const entry = match && read(match);
    if (!entry) break;
    entries.push(entry);
  }
  return xml.includes(`<${tag}`, end) ? [undefined, xml] : [entries, xml.slice(0, start) + xml.slice(end)];
}
