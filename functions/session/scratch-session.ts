/** A scratch prefix that the cleaner leaves alone for as long as this process lives. */
export interface ScratchSession {
  /** `s3://bucket/root/user/session/` */
  readonly location: string;
  readonly bucket: string;
  /** The start of every key in the session, ending in a slash. */
  readonly prefix: string;
  /**
   * The folder `data/` in the session, for the job's files. The session's own folder also holds the lease's marker,
   * which a job that overwrites or syncs its output there would delete.
   */
  readonly data: { readonly location: string; readonly bucket: string; readonly prefix: string };
  /** Fires when the lease is lost, and always before the cleaner could take the session. Stop writing then. */
  readonly signal: AbortSignal;
  /**
   * Throws unless the lease is still held. Call it before you rely on the data: a suspended process gets the signal
   * late.
   */
  check(): void;
  /**
   * Deletes the session. If that fails, the session is released for the cleaner to finish. Await your own writes first.
   */
  close(): Promise<void>;
  /** Ends the lease without deleting anything. The cleaner removes the session on its next run. */
  release(): Promise<void>;
}
