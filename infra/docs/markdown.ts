/** What the generated pages of the manual have in common. */

export const code = (items: string[]): string => items.map((item) => `\`${item}\``).join(", ");

export function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n");
}

/** A page whose first lines name its source, so that nobody edits the page by hand. */
export function page(title: string, source: string, parts: string[]): string {
  return `${[`# ${title}`, `<!-- Written by \`npm run generate\` from ${source}. -->`, ...parts].join("\n\n")}\n`;
}

/** Keeps Markdown from reading the stars, underscores and brackets of a message as its own. */
export const plain = (text: string): string => text.replace(/[*<$]|(?<!\w)_/g, "\\$&");
