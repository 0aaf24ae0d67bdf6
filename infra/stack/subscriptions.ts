import { refToGiven } from "./given-arns.js";
import { digestOf, type Resource, type Resources } from "./template.js";

const TYPE = "AWS::SNS::Subscription";

/**
 * A subscription whose logical id is derived from `subject`, the address or topic that sets it apart.
 *
 * SNS returns the existing subscription to whoever subscribes twice. So if an endpoint moved from one logical id to
 * another, CloudFormation would end the update by deleting the old id, and with it the only subscription.
 */
export function subscription(kind: string, subject: string, resource: Omit<Resource, "Type">): Resources {
  return { [kind + digestOf(subject)]: { Type: TYPE, ...resource } };
}

export const hasSubscriptions = (resources: Resources): boolean =>
  Object.values(resources).some(({ Type }) => Type === TYPE);

/**
 * Gives each subscription that is already deployed the id that it has there. Version 0.1.0 numbered them, and a
 * subscription keeps its number for as long as it lives. That version also wrote a given topic as text.
 */
export function keepSubscriptionIds(resources: Resources, deployed: Resources): Resources {
  const identity = ({ Type, Properties }: Resource): string | undefined => {
    if (Type !== TYPE) return undefined;
    const { TopicArn, Protocol, Endpoint } = Properties;
    return JSON.stringify([typeof TopicArn === "string" ? refToGiven(TopicArn) : TopicArn, Protocol, Endpoint]);
  };
  const ids = new Map(Object.entries(deployed).map(([id, resource]) => [identity(resource), id]));
  ids.delete(undefined);
  return Object.fromEntries(Object.entries(resources).map(([id, one]) => [ids.get(identity(one)) ?? id, one]));
}
