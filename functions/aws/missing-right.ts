export type Refuser = "kms" | "lakeFormation" | "iam";

/** How each part of AWS words a refusal. KMS and Lake Formation use IAM's error codes too, so IAM is tried last. */
const REFUSALS: [Refuser, RegExp][] = [
  ["kms", /perform: kms:\w+|\b(?:GlueEncryptionException|KMS\.\w+|K(?:MS|ms)AccessDenied\w*)\b/],
  ["lakeFormation", /Insufficient Lake Formation permission/i],
  ["iam", /\((?:AccessDenied\w*|Forbidden):/],
];

/**
 * Which part of AWS refused a call. This reads the message, because a function's error reaches its caller only as text.
 */
export function refuserIn(message: string): Refuser | undefined {
  return REFUSALS.find(([, words]) => words.test(message))?.[0];
}

/** DESCRIBE or SELECT, if Lake Formation's refusal asks for one of them. Older replies name no permission. */
export function permissionIn(message: string): string | undefined {
  return /Lake Formation permission\(s\): Required (Describe|Select) on /i.exec(message)?.[1]?.toUpperCase();
}
