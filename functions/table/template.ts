import { InputError, quoted } from "../core/errors.js";
import type { PartitionKey } from "./partition-key.js";

/** Fixed text, or the position of a partition key. */
export type TemplatePiece = string | number;

export const LONGEST_TEMPLATE = 2048;

/** Splits text such as `${year}-${month}` into its pieces. */
export function readTemplate(template: string, keys: PartitionKey[]): TemplatePiece[] {
  if (template.length > LONGEST_TEMPLATE) {
    throw new InputError(`The template is longer than ${LONGEST_TEMPLATE} characters. Shorten it.`);
  }
  const [start = "", ...rest] = template.split("${");
  const pieces = rest.flatMap((text): TemplatePiece[] => {
    const close = text.indexOf("}");
    if (close < 0) throw new InputError(`${quoted(template)} has a \${ that is not closed. Add the }.`);
    const name = text.slice(0, close);
    const position = keys.findIndex((key) => key.name === name.trim().toLowerCase());
    if (position < 0) {
      const known = keys.map((key) => `\${${key.name}}`).join(", ");
      throw new InputError(`${quoted(`\${${name}}`)} is not a partition key of this table. Use ${known}.`);
    }
    return [position, text.slice(close + 1)];
  });
  return [start, ...pieces].filter((piece) => piece !== "");
}
