/** The types and small helpers with which a CloudFormation template is written. */

import { createHash } from "node:crypto";

/** Text, or one of CloudFormation's functions that gives text. */
export type Text = string | { Ref: string } | { "Fn::GetAtt": [string, string] } | { "Fn::Sub": string };

export interface Resource {
  Type: string;
  DependsOn?: string[];
  DeletionPolicy?: string;
  UpdateReplacePolicy?: string;
  Properties: Record<string, unknown>;
}

/** By logical id. */
export type Resources = Record<string, Resource>;

export interface Template {
  AWSTemplateFormatVersion: string;
  Description: string;
  Parameters?: Record<string, { Type: "String"; Description: string; Default?: string; AllowedPattern: string }>;
  Resources: Resources;
  Outputs: Record<string, { Value: Text }>;
}

export const ACCOUNT_ID = "${AWS::AccountId}";
/** IAM's name for a part of AWS: `aws`, `aws-cn`, `aws-us-gov` and others. */
export const PARTITION = "${AWS::Partition}";

export const ref = (id: string): Text => ({ Ref: id });
export const arnOf = (id: string): Text => ({ "Fn::GetAtt": [id, "Arn"] });

/**
 * Wraps text in `Fn::Sub` if it contains `ACCOUNT_ID` or `PARTITION`, which are not known until the template is
 * deployed.
 */
export function sub(text: string): Text {
  if (text === ACCOUNT_ID) return ref("AWS::AccountId");
  if (!text.includes(ACCOUNT_ID) && !text.includes(PARTITION)) return text;
  // `${!` is CloudFormation's escape, which keeps any other `${…}` in the text as it is.
  return { "Fn::Sub": text.replace(/\$\{(?!AWS::(?:AccountId|Partition)\})/g, () => "${!") };
}

/** `clean-scratch` as `CleanScratch`. */
export function logicalId(...words: string[]): string {
  return words.join("-").replace(/(?:^|-)(\w)/g, (_, first: string) => first.toUpperCase());
}

/** A short hash, for a logical id that must change when `text` changes. */
export const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

export const policyOf = (Statement: object[]): object => ({ Version: "2012-10-17", Statement });

/** A statement for a resource's own policy, which denies unencrypted connections. */
export const denyWithoutTls = (action: string, Resource: Text[]): object => ({
  Sid: "TlsOnly",
  Effect: "Deny",
  Principal: "*",
  Action: [action],
  Resource,
  Condition: { Bool: { "aws:SecureTransport": "false" } },
});
