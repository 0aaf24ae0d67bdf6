import { userInfo } from "node:os";

/** The operating system's name for the current user. Containers often run under an id that has no name. */
export function userName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return undefined;
  }
}
