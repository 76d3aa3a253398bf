/// <reference path="./isocline.d.ts" />

/** `<isocline-study>`. Any call loads the study first, even if it is far down the page. */
interface IsoclineStudyElement extends HTMLElement {
  /** Resolves once the study and its data are open. */
  load(): Promise<void>;
  /**
   * Moves sliders by name (`{ K: 2 }`), and sets keys of the study file (`{ seed: 2, "infer.draws": 8000 }`).
   * If any name is unknown it rejects, and nothing changes.
   */
  set(values: Record<string, number | string | boolean>): Promise<void>;
  /** The value of every slider, whether it shows or not. */
  values(): Promise<Record<string, number>>;
  /** Runs the study as it stands, with its own task unless one is given. */
  run(task?: "simulate" | "infer" | "learn" | "sweep"): Promise<Isocline.Outcome>;
  stop(): Promise<void>;
  /** A URL that opens the study as it stands in Isocline. */
  link(): Promise<string>;
}

interface HTMLElementTagNameMap {
  "isocline-study": IsoclineStudyElement;
}

/** The element's events. They bubble. */
interface GlobalEventHandlersEventMap {
  /** A slider has moved. */
  "isocline-change": CustomEvent<Record<string, number>>;
  "isocline-progress": CustomEvent<Isocline.Progress>;
  /** A run has ended with a result, whether the reader or the page started it. */
  "isocline-result": CustomEvent<Isocline.Outcome>;
  /** The study could not be loaded, or a run failed. */
  "isocline-problem": CustomEvent<{ message: string }>;
}
