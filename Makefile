# docs/development.md describes each target.
SHELL := bash
export CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/isocline
export PATH := $(CACHE)/toolchain/bin:$(PATH)
WEB := --target wasm32-unknown-unknown --features web --bin page --bin poster --bin unpack --bin worker
LINTERS := $(CACHE)/linters/bin
BROWSER_TESTS := node --test --test-concurrency=2 --test-reporter=spec

.PHONY: serve dist site release test test-engine test-crosscheck test-browser test-release test-interop crosscheck accuracy sbibm fuzz soak fixtures lint bench papers
.NOTPARALLEL:

serve: setup-site
	trunk serve --release --dist target/serve

dist: setup-site
	trunk build --release

# The site without link-time optimisation or wasm-opt: seconds to rebuild, and nearly as fast to run.
site: setup-site
	trunk build --dist target/site

release: dist setup-node
	SITE=dist node tools/release.js release

test: test-engine test-crosscheck test-browser

test-engine: setup-rust
	cargo test --locked --no-fail-fast

test-crosscheck:
	$(MAKE) crosscheck SEED=1 COUNT=78 ONLY=

test-browser: site setup-browsers
	$(BROWSER_TESTS) tests/browser/*.test.js

test-release: release setup-browsers setup-publishers
	SITE=dist $(BROWSER_TESTS) tests/release/*.test.js

test-interop: setup-rust setup-node setup-interop
	cargo test --locked --test engine --no-run
	ISOCLINE=$(or $(CARGO_TARGET_DIR),target)/debug/isocline PATH=$(CACHE)/arviz/bin:$(CACHE)/r/bin:$$PATH $(BROWSER_TESTS) tests/interop/*.test.js

# Generated studies against SciPy, on a fresh seed. SEED=7 COUNT=100 ONLY="posterior events" chooses which.
# The command line is built with the tests: `cargo build` resolves other features, and would compile the engine again.
crosscheck: setup-crosscheck
	cargo test --locked --test engine --no-run
	ISOCLINE=$(or $(CARGO_TARGET_DIR),target)/debug/isocline OMP_NUM_THREADS=1 $(CACHE)/crosscheck/bin/python tests/crosscheck/main.py

# Long statistical runs. ONLY="twenty_cycles lynx_hare" runs only those.
accuracy: setup-rust
	cargo test --locked --test accuracy -- --ignored --nocapture --test-threads=1 $(ONLY)
	$(if $(ONLY),,cargo test --locked --test engine -- --ignored long_run_)

# Scores the five sbibm tasks at 10,000 and 100,000 simulations. TASKS="sir slcp" scores only those.
sbibm:
	$(MAKE) accuracy ONLY=sbibm

# Each reader for ten minutes. FUZZ_SECONDS=60 FUZZ_SEED=2 ONLY=table changes how long, on what, and which.
fuzz: setup-rust
	cargo test --locked --test fuzz --no-run
	ulimit -v 8000000; FUZZ_SECONDS=$(or $(FUZZ_SECONDS),600) cargo test --locked --test fuzz -- --nocapture --test-threads=1 $(ONLY)

# Half an hour in a browser. SOAK_MINUTES=5 shortens it.
soak: site setup-browsers
	DOCUMENT_SESSIONS=2000 cargo test --locked --test documents
	$(BROWSER_TESTS) tests/soak/*.test.js

# Writes the saved stages that tests/fixtures lacks for the present format.
fixtures: setup-rust
	cargo test --locked --test engine -- --ignored write_missing_fixtures

lint: setup-linters
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked $(WEB) -- -D warnings
	npx biome ci --error-on-warnings
	npx tsc
	npx tsc --project src/worker
	$(LINTERS)/shellcheck tools/*.sh .ci/run
	$(LINTERS)/ruff format --check benches/peers tests/crosscheck
	$(LINTERS)/ruff check benches/peers tests/crosscheck
	$(LINTERS)/mypy --config-file benches/peers/pyproject.toml benches/peers
	$(LINTERS)/mypy --config-file tests/crosscheck/pyproject.toml tests/crosscheck

# JOBS="grid cores" runs only those.
bench: dist setup-browsers setup-peers
	cargo build --locked --bin isocline
	SITE=dist node benches/run.js $(JOBS)

# STUDIES="maps noise" runs only those.
papers: dist setup-browsers
	SITE=dist node tools/papers.js $(STUDIES)

setup-%:
	@tools/setup.sh $*
