import type { Aws } from "./aws.js";
import { AwsError, badListing } from "./aws-error.js";
import type { Input, Output } from "./send.js";

const CONTENTS = { GetDatabases: "DatabaseList", GetTables: "TableList", GetPartitions: "Partitions" } as const;
type Paged = keyof typeof CONTENTS;

/**
 * A page of wide tables can be tens of megabytes, and several times that once parsed. A reply over this limit is
 * abandoned, and the request is repeated for fewer entries.
 */
export const MOST_REPLY_BYTES = 4 * 1024 * 1024;

/**
 * Follows a Glue listing to its end, from `input.NextToken` if that is set. A later call can resume from any page's
 * `NextToken`. An empty page with a token is not the end, and a reply with neither a list nor a token is retried.
 */
export async function* gluePages<O extends Paged>(
  aws: Aws,
  operation: O,
  input: Input<O>,
  resource: string,
): AsyncGenerator<Output<O>> {
  const isWhole = (output: Output<O>): boolean => {
    return Array.isArray(Reflect.get(output, CONTENTS[operation])) || Boolean(output.NextToken);
  };
  let { NextToken, MaxResults } = input;
  const nextPage = async (): Promise<Output<O>> => {
    // A page of one entry cannot be made smaller, so it is read whatever its size.
    const maxBytes = MaxResults && MaxResults > 1 ? MOST_REPLY_BYTES : undefined;
    try {
      const page = { ...input, CatalogId: aws.catalogId, NextToken, MaxResults };
      return (await aws.call(operation, page, { resource, isWhole, maxBytes })).output;
    } catch (error) {
      if (!(maxBytes && error instanceof AwsError && error.isTooLarge)) throw error;
      MaxResults = Math.ceil((MaxResults ?? 1) / 4);
      return nextPage();
    }
  };
  const tokens = new Set<string>();
  for (;;) {
    const output = await nextPage();
    yield output;
    NextToken = output.NextToken;
    if (!NextToken) return;
    if (tokens.has(NextToken)) throw badListing(operation, resource, "Glue repeats its token");
    tokens.add(NextToken);
    aws.deadline.stopIfNear();
  }
}

/** Glue does not say how long a token lasts. A listing whose saved token it refuses must start over. */
export function isTokenRefused(error: unknown): boolean {
  return error instanceof AwsError && error.isInvalidInput;
}
