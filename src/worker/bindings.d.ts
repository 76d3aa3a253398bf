/** What wasm-bindgen generates for main.rs. */
declare const wasm_bindgen: {
  initSync(options: { module: WebAssembly.Module }): void;
  build(): string;
  serve(client: MessagePort | typeof self): void;
};
