/** What the page's wasm exports: see src/page/script.rs and src/page/embed/host.rs. */
interface PageExports {
  runStudy(
    source: string,
    files: Map<string, Uint8Array>,
    workers: number | undefined,
    allChecks: boolean | undefined,
    fresh: boolean,
    watcher: (news: string | number) => void,
    stop: Promise<unknown>,
  ): Promise<Isocline.Result>;
  linkFragment(source: string, files: Map<string, Uint8Array>): string;
  embedThemeChanged(): void;
  embedOpen(study: string, files: Map<string, Uint8Array>): Promise<void>;
  embedSet(values: Record<string, unknown>): void;
  embedValues(): Record<string, number>;
  embedRun(task?: string): Promise<Isocline.Outcome>;
  embedStop(): void;
  embedLink(): string;
}

/** What a host page may ask of an embed. */
interface EmbedCalls {
  theme(theme: string): void;
  /** The names of the files that a study reads. */
  needs(study: string): Promise<string[]>;
  open(study: string, files: Map<string, Uint8Array>): Promise<void>;
  set(values: Record<string, unknown>): Promise<void>;
  values(): Promise<Record<string, number>>;
  run(task?: string): Promise<Isocline.Outcome>;
  stop(): Promise<void>;
  link(): Promise<string>;
}

/** What wasm-bindgen generates for src/poster/main.rs. */
declare const wasm_bindgen: {
  (options: { module_or_path: WebAssembly.Module }): Promise<unknown>;
  needs(study: string): string | undefined;
  show(glimpse: Uint8Array, poster: Element, chosen?: string[]): void;
};

/** Set once the page's wasm runs. */
declare var wasmBindings: PageExports;
declare var isocline: Isocline.Api;
declare var tellHost: (news: string, value: unknown) => void;
