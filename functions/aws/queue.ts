import type { Aws } from "./aws.js";
import { type ItemFailure, inBatches } from "./batch.js";

/** Sends one SQS message for each item, and returns the items that could not be sent. */
export function sendMessages<Item>(
  aws: Aws,
  queueUrl: string,
  items: Item[],
  bodyOf: (item: Item) => string,
  delaySecondsOf: (item: Item) => number | undefined = () => undefined,
): Promise<ItemFailure<Item>[]> {
  return inBatches(aws, items, {
    operation: "SendMessageBatch",
    size: 10,
    resourceOf: () => queueUrl,
    async send(group) {
      const Entries = group.map((item, at) => ({
        Id: String(at),
        MessageBody: bodyOf(item),
        DelaySeconds: delaySecondsOf(item),
      }));
      const { output } = await aws.call("SendMessageBatch", { QueueUrl: queueUrl, Entries }, { resource: queueUrl });
      const unsent = [...group.entries()].filter(([at]) => !output.Successful?.some(({ Id }) => Id === String(at)));
      return new Map(
        unsent.map(([at, item]) => {
          const { SenderFault, Code = "", Message = "" } = output.Failed?.find(({ Id }) => Id === String(at)) ?? {};
          // `Unanswered` makes `inBatches` retry the message, which is right unless SQS blames the sender.
          return [item, { code: SenderFault ? Code : "Unanswered", detail: `${Code} ${Message}` }];
        }),
      );
    },
  });
}

/** About how many messages no worker has taken yet, including the delayed messages. */
export async function countWaiting(aws: Aws, queueUrl: string): Promise<number> {
  const AttributeNames = ["ApproximateNumberOfMessages" as const, "ApproximateNumberOfMessagesDelayed" as const];
  const { output } = await aws.call(
    "GetQueueAttributes",
    { QueueUrl: queueUrl, AttributeNames },
    { resource: queueUrl },
  );
  return AttributeNames.reduce((sum, name) => sum + Number(output.Attributes?.[name] ?? 0), 0);
}
