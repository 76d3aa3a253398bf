// Packs a built site three ways: as an archive, as a single HTML file, and as the npm package of the element.
//
//   SITE=dist node tools/release.js FOLDER

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { ROOT, SITE } from "./browser.js";
import { singleFile } from "./single-file.js";

const out = resolve(process.argv[2]);
const version = readFileSync(join(ROOT, "Cargo.toml"), "utf8").match(/^version = "(.*)"/m)?.[1];
const [stage, name] = [mkdtempSync(join(tmpdir(), "isocline-")), `isocline-${version}`];
const folder = join(stage, name);
mkdirSync(out, { recursive: true });

writeFileSync(join(out, `${name}.html`), singleFile());

cpSync(SITE, folder, { recursive: true });
cpSync(join(ROOT, "LICENSE"), join(folder, "LICENSE"));
execFileSync("tar", ["-czf", join(out, `${name}-site.tar.gz`), "-C", stage, name]);

cpSync(join(ROOT, "src/embed"), folder, { recursive: true });
cpSync(join(ROOT, "docs/embedding.md"), join(folder, "README.md"));
const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, version }, null, 2));
execFileSync("npm", ["pack", "--silent", "--pack-destination", out], { cwd: folder });

rmSync(stage, { recursive: true });
