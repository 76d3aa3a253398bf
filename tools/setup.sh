#!/usr/bin/env bash
# Installs what is missing for each part that is named: rust, site, node, browsers, linters, crosscheck, peers,
# publishers, interop.
# The Makefile calls it, with $CACHE set and $CACHE/toolchain/bin first on PATH. Only browsers go outside $CACHE.
set -euo pipefail
cd "$(dirname "$0")/.."
toolchain=$CACHE/toolchain
wasm=wasm32-unknown-unknown

have() { command -v "$1" >/dev/null; }

fail() {
  echo "$*" >&2
  exit 1
}

# A Python environment that holds the packages of one requirements file.
environment() {
  cmp -s "$2" "$CACHE/$1/requirements.txt" && return
  python3 -m venv "$CACHE/$1"
  "$CACHE/$1/bin/pip" install --quiet --requirement "$2"
  cp "$2" "$CACHE/$1/requirements.txt"
}

# Adds programs from conda-forge to the toolchain, whose folder may already hold some of Cargo's.
forge() {
  mkdir -p "$toolchain/conda-meta"
  micromamba install --yes --quiet --prefix "$toolchain" --channel conda-forge "$@"
  hash -r
}

# Installs system packages, which only root on Debian and its kin can.
debian() {
  have apt-get && [ "$(id -u)" = 0 ] && apt-get update --quiet &&
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "$@"
}

setup_rust() {
  have rustc && [ -d "$(rustc --print target-libdir --target $wasm)" ] && return
  have rustup && rustup target add $wasm && return
  have micromamba || fail "Isocline needs Rust with the $wasm target. Install rustup (https://rustup.rs) and try again."
  echo "rustup has no $wasm target to give, so a toolchain from conda-forge goes in $toolchain."
  forge rust=1.96.0 rust-std-$wasm=1.96.0
}

# Ready-made tools save minutes. Without them Trunk is compiled, and fetches wasm-opt itself. Unoptimised, the tools
# build several times sooner and run fast enough.
setup_site() {
  setup_rust
  if have micromamba && ! { have trunk && have wasm-opt; }; then forge trunk binaryen; fi
  have trunk || cargo install trunk --version '^0.21' --locked --debug --root "$toolchain"
  local version
  version=$(sed -n '/^name = "wasm-bindgen"$/{n;s/version = "\(.*\)"/\1/p;}' Cargo.lock)
  have wasm-bindgen && [ "$(wasm-bindgen --version)" = "wasm-bindgen $version" ] && return
  cargo install wasm-bindgen-cli --version "$version" --bin wasm-bindgen --locked --debug --force --root "$toolchain"
}

setup_node() {
  have npm || fail "This needs Node.js 20 or newer (https://nodejs.org)."
  [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund
}

setup_browsers() {
  setup_node
  local found='import("./tools/browser.js").then(({ locate }) => { locate("chrome"); locate("firefox"); })'
  node --eval "$found" 2>/dev/null ||
    debian chromium firefox-esr fonts-dejavu-core ||
    fail "This needs Chrome or Chromium, and Firefox. Install them, or give their paths in CHROME and FIREFOX."
  # WebKitGTK's driver is for Linux alone. Elsewhere its tests are listed as skipped.
  [ "$(uname)" != Linux ] || { have "${WEBKIT:-WebKitWebDriver}" && have xvfb-run && have xauth; } ||
    debian webkit2gtk-driver xvfb xauth ||
    fail "This needs WebKitGTK's driver and xvfb-run. On Debian, install webkit2gtk-driver, xvfb and xauth."
}

setup_linters() {
  setup_rust
  setup_node
  environment linters tools/requirements.txt
}

setup_crosscheck() {
  setup_rust
  environment crosscheck tests/crosscheck/requirements.txt
}

setup_peers() {
  environment peers benches/peers/requirements.txt
  [ -n "${CMDSTAN:-}" ] || [ -d "$CACHE/stan" ] && return
  have micromamba || fail "The Stan peer needs CmdStan: give its folder in CMDSTAN, or install micromamba."
  micromamba create --yes --quiet --prefix "$CACHE/stan" --channel conda-forge cmdstan
}

# What builds the documented snippets into real pages.
setup_publishers() {
  environment sphinx tests/release/requirements.txt
  have quarto || [ -d "$CACHE/quarto" ] && return
  have micromamba || fail "This needs Quarto (https://quarto.org), or micromamba to install it."
  micromamba create --yes --quiet --prefix "$CACHE/quarto" --channel conda-forge quarto
}

# What reads our draws elsewhere.
setup_interop() {
  environment arviz tests/interop/requirements.txt
  [ -d "$CACHE/r" ] || Rscript -e 'library(posterior); library(loo)' 2>/dev/null && return
  have micromamba || fail "This needs R with the packages posterior and loo, or micromamba to install them."
  micromamba create --yes --quiet --prefix "$CACHE/r" --channel conda-forge r-posterior r-loo
}

for part in "$@"; do
  "setup_$part"
done
