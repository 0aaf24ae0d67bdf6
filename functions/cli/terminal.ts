import { constants } from "node:os";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { Environment } from "../aws/client-config.js";
import { printable } from "./printable.js";

export const EXIT = { ok: 0, failed: 1, misuse: 2 } as const;

/** As a shell reports a process that a signal ended. */
export function exitCodeOf(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** The parts of `process` that a command uses. */
export interface Process extends Pick<NodeJS.EventEmitter, "on" | "off"> {
  stdin: Readable & { isTTY?: boolean };
  stdout: Writable & { isTTY?: boolean };
  stderr: Writable & { isTTY?: boolean; columns?: number };
  exit(code: number): void;
}

const CLEAR_LINE = "\r\u001b[K";

/** Everything that the command prints passes through here, and is escaped on the way. */
export class Terminal {
  exitCode: number = EXIT.ok;
  /** What the progress line starts with, for a command that knows how far it has got. */
  progressLead = "";
  private showsProgress = false;

  constructor(
    readonly process: Process,
    readonly env: Environment,
  ) {}

  /** The result, on stdout. */
  print(lines: string[]): void {
    this.write(this.process.stdout, lines);
  }

  /**
   * Prints a long result, and waits until stdout has taken each piece. Stops at an interrupt, or if the reader (such as
   * `head`) has closed the pipe.
   */
  async printPieces(pieces: Iterable<string[]>, interrupt: AbortSignal): Promise<void> {
    this.clearProgress();
    for (const lines of pieces) {
      const error = await new Promise((resolve) => this.process.stdout.write(textOf(lines), resolve));
      if (error || interrupt.aborted) return;
    }
  }

  /** Prints 1,000 lines at a time, because escaping a large result at once would take several times its memory. */
  printJson(value: object): void {
    for (const [piece] of JSON.stringify(value, undefined, 2).matchAll(/[^\n]+(?:\n[^\n]+){0,999}/g))
      this.print(piece.split("\n"));
  }

  /** Logs, errors and questions, on stderr. */
  tell(lines: string[]): void {
    this.write(this.process.stderr, lines);
  }

  /** Shows a line that the next line overwrites, but only if stderr is a terminal. */
  progress(text: string): void {
    const { stderr } = this.process;
    if (!stderr.isTTY || this.env.TERM === "dumb") return;
    stderr.write(CLEAR_LINE + printable(this.progressLead + text).slice(0, (stderr.columns || 80) - 1));
    this.showsProgress = true;
  }

  clearProgress(): void {
    if (this.showsProgress) this.process.stderr.write(CLEAR_LINE);
    this.showsProgress = false;
  }

  get canAsk(): boolean {
    return this.process.stdin.isTTY === true && this.process.stderr.isTTY === true;
  }

  /** Anything but a yes is a no, the end of input and an interrupt included. */
  confirm(question: string, signal: AbortSignal): Promise<boolean> {
    this.clearProgress();
    this.process.stderr.write(`${printable(question)} [y/N] `);
    const reader = createInterface({ input: this.process.stdin, terminal: false, signal });
    return new Promise((resolve) => {
      const unanswered = (): void => {
        this.process.stderr.write("\n");
        resolve(false);
      };
      reader.once("close", unanswered);
      reader.once("line", (answer) => {
        reader.off("close", unanswered);
        resolve(/^y(?:es)?$/i.test(answer.trim()));
        reader.close();
      });
    });
  }

  /** Handles signals until the function that it returns is called. */
  onSignals(signals: NodeJS.Signals[], handle: (signal: NodeJS.Signals) => void): () => void {
    for (const signal of signals) this.process.on(signal, handle);
    return () => {
      for (const signal of signals) this.process.off(signal, handle);
    };
  }

  private write(stream: Writable, lines: string[]): void {
    if (lines.length === 0) return;
    this.clearProgress();
    stream.write(textOf(lines));
  }
}

function textOf(lines: string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join("");
}
