import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { AwsError } from "../aws/aws-error.js";
import { gluePages } from "../aws/glue-pages.js";
import { swapObject } from "../aws/objects.js";
import { once } from "../core/concurrency.js";
import { KnownError } from "../core/errors.js";
import type { Prefix } from "../core/prefix.js";
import { uriOf } from "../core/prefix.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { stateAddress } from "./addresses.js";
import { damaged, readStored } from "./stored.js";

/**
 * Ties a state location to one catalog. Drop records, holds and references all name tables. In another catalog the same
 * names would mean other tables, and the tables that protect the data would be missing.
 */

export const bindingSchema = z.object({
  region: z.string(),
  /** The catalog's id. It is absent until Glue has shown a database. */
  account: z.optional(z.string()),
  /**
   * Set if a command wrote the binding. A command may have used the wrong account, so the first function to run
   * replaces it.
   */
  byCommand: z.optional(z.boolean()),
});

type Binding = z.infer<typeof bindingSchema>;

export interface CatalogCheck {
  /**
   * Set if Glue showed no database. The run must then name this catalog in each call, so that it cannot reach another.
   */
  catalogToName?: string;
  /** Whether the state already names its catalog. */
  isBound?: boolean;
  /** Records the catalog, if the state does not say it yet. `aws` must be able to write. */
  bind(aws: Aws): Promise<void>;
}

/** The run is aimed at another catalog than its state location's. */
export class WrongCatalog extends KnownError {
  override name = "WrongCatalog";
  protected readonly kind = "wrongCatalog";
}

/**
 * Throws `WrongCatalog` if `aws` reaches another catalog than the state's. `caller.account` is the caller's own
 * account, if the caller knows it.
 */
export async function checkCatalog(
  aws: Aws,
  state: Prefix,
  caller: { isFunction: boolean; account?: string },
): Promise<CatalogCheck> {
  const { region } = aws;
  if (region === undefined) return { bind: async () => {} };
  const address = stateAddress.catalog(state);
  const stored = await readStored(aws, "catalog binding", address, bindingSchema);
  if (stored && stored.kind !== "value")
    throw damaged(
      "record of its catalog",
      address,
      stored,
      "Delete that object, and the next function to run writes it again.",
    );

  const bound = stored?.value.byCommand && caller.isFunction ? undefined : stored?.value;
  const ownAccount = once(async () => aws.catalogId ?? caller.account ?? (await accountShown(aws)));
  const account = bound?.region === region ? await ownAccount() : undefined;
  if (bound && (bound.region !== region || (account && bound.account && account !== bound.account))) {
    throw new WrongCatalog(
      `The state location ${state.uri} belongs to ${describe(bound)}, but this run is aimed at ${describe({ region, account })}. Check the region, the profile and TABLEKEEPER_CATALOG_ID. If the catalog really has moved, delete ${uriOf(address)}.`,
    );
  }
  const bind = async (writer: Aws): Promise<void> => {
    // A binding that counts is rewritten only by a function, and only to add the account that the binding lacks.
    if (bound && (bound.account || !account || !caller.isFunction)) return;
    const binding: Binding = { region, account: await ownAccount(), byCommand: !caller.isFunction || undefined };
    await swapObject(writer, address, encodeVersioned("catalog binding", binding), stored?.etag);
  };
  return { catalogToName: account ? undefined : bound?.account, isBound: bound !== undefined, bind };
}

function describe({ region, account }: Binding): string {
  return `the catalog ${account ? `of the account ${account} ` : ""}in ${region}`;
}

/** Every database says which catalog it is in. */
async function accountShown(aws: Aws): Promise<string | undefined> {
  try {
    for await (const { DatabaseList = [] } of gluePages(aws, "GetDatabases", { MaxResults: 100 }, "the catalog")) {
      if (DatabaseList[0]) return DatabaseList[0].CatalogId;
    }
  } catch (error) {
    if (!(error instanceof AwsError && error.isDenial)) throw error;
  }
  return undefined;
}
