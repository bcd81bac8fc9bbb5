CARGO ?= cargo
CREEL = target/release/creel

.PHONY: build run test lint engines plugin npm test-openclaw bench dist

build: ## Leaves target/release/creel
	$(CARGO) build --release --locked

run: build ## Replays the bundled sample with both engines
	$(CREEL) replay samples/session.jsonl --engine legacy --budget 16k
	$(CREEL) replay samples/session.jsonl --engine lossless --budget 16k

test: ## Needs only Rust and a C compiler
	$(CARGO) test --locked

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings

engines: ## Rebuilds the committed components
	guest-engines/build.sh

plugin: build ## Packs the OpenClaw plugin, with the binary inside, into dist/
	openclaw-plugin/pack.sh

npm: build ## Packs the plugin for a registry, and this platform's binary apart from it, into dist/
	openclaw-plugin/pack.sh --npm

test-openclaw: build ## Runs the plugin inside the real OpenClaw
	openclaw-plugin/test.sh

bench: build ## Takes ARGS, such as ARGS="--sizes 1k,10k --transcript FILE"
	$(CARGO) bench --locked --bench speed -- $(ARGS)

dist: NAME = creel-$(shell $(CREEL) --version | cut -d ' ' -f 2)-$(shell rustc --print host-tuple)
dist: build ## Packs the binary, the manual and the sample into dist/
	rm -rf dist/$(NAME) && mkdir -p dist/$(NAME)
	cp -R $(CREEL) README.md LICENSE docs examples samples wit dist/$(NAME)
	tar -czf dist/$(NAME).tar.gz -C dist $(NAME)
	rm -r dist/$(NAME)
