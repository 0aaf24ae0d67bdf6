import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { deleteObject, putObject } from "../aws/objects.js";
import type { Address } from "../core/prefix.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { damaged, readStored } from "./stored.js";

/** A checkpoint in a sorted list of names or keys. */
export const nextSchema = z.object({ next: z.string() });
export type NextCheckpoint = z.infer<typeof nextSchema>;

/** Stores how far unfinished work has come. Losing a cursor only costs time, because every step is safe to repeat. */
export class Cursor<Checkpoint extends object> {
  private constructor(
    private readonly address: Address | undefined,
    private exists: boolean,
    readonly checkpoint: Checkpoint | undefined,
  ) {}

  /** With no address, as in a dry run, there is never a checkpoint and nothing is stored. */
  static async read<Checkpoint extends object>(
    aws: Aws,
    address: Address | undefined,
    schema: z.ZodMiniType<Checkpoint>,
    maxAgeMs = Number.POSITIVE_INFINITY,
  ): Promise<Cursor<Checkpoint>> {
    const stored = address && (await readStored(aws, "cursor", address, schema));
    if (!address || !stored) return new Cursor<Checkpoint>(address, false, undefined);
    if (stored.kind !== "value")
      throw damaged("cursor", address, stored, "Delete that object, and the work starts over.");
    return new Cursor(address, true, stored.ageMs <= maxAgeMs ? stored.value : undefined);
  }

  /** A cursor for a caller that already knows that none is stored, which saves the request. */
  static absent<Checkpoint extends object>(address: Address | undefined): Cursor<Checkpoint> {
    return new Cursor<Checkpoint>(address, false, undefined);
  }

  /** Returns false if the cursor has no address, as in a dry run. */
  async save(aws: Aws, checkpoint: Checkpoint): Promise<boolean> {
    if (!this.address) return false;
    await putObject(aws.with({ urgent: true }), this.address, encodeVersioned("cursor", checkpoint));
    this.exists = true;
    return true;
  }

  async clear(aws: Aws): Promise<void> {
    if (this.address && this.exists) await deleteObject(aws.with({ urgent: true }), this.address);
    this.exists = false;
  }
}
