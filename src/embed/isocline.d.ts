declare namespace Isocline {
  /** Data files, by the names that the study gives them. */
  type Files = Record<string, string | Uint8Array | ArrayBuffer> | Map<string, string | Uint8Array | ArrayBuffer>;

  interface Progress {
    /** Named for people: "Simulating". */
    stage: string;
    /** How much of the stage is done, from 0 to 1. */
    share: number;
  }

  interface RunOptions {
    files?: Files;
    /** How many cores to use: all of them unless given. The numbers do not depend on it. */
    workers?: number;
    /** Run the costly checks too. */
    allChecks?: boolean;
    /** Reuse no bank or network from an earlier run. */
    fresh?: boolean;
    /** Stops the run, which then gives its best so far if it has one, or else rejects with an `AbortError`. */
    signal?: AbortSignal;
    onProgress?: (progress: Progress) => void;
  }

  interface Check {
    name: string;
    passed: boolean;
    message: string;
  }

  interface Outcome {
    /** The result in a plain sentence. */
    headline: string;
    notes: string[];
    /** Each table as CSV. */
    tables: Record<string, string>;
    checks: Check[];
    /** The time that each stage took. */
    seconds: Record<string, number>;
    /** A hash of every computed number. */
    digest: string;
    /** Whether the numbers are the author's, for a link that records them. */
    reproduced: boolean | null;
  }

  interface Result extends Outcome {
    /** The memory of the largest worker. */
    megabytes: number;
  }

  /** `window.isocline`, in Isocline's own page. */
  interface Api {
    /** Runs a study, given as text or as a link. Bad input rejects with the message that a person would see. */
    run(study: string, options?: RunOptions): Promise<Result>;
    /** A URL that holds the study and the files that it names; and their digest, if they were the last to be run. */
    link(study: string, options?: { files?: Files }): Promise<string>;
  }
}
