/** What the page's wasm exports: see src/page/script.rs. */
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
}

/** Set by Trunk's loader. */
declare var wasmBindings: PageExports;
declare var isocline: Isocline.Api;
