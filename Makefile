# Short names for the usual jobs. Each one first installs what it needs, and says what that is.
# This file must keep to GNU make 3.81, which is what a Mac has.

# With its default shell, make 3.81 would look for programs on the old PATH.
SHELL := bash
export PATH := $(CURDIR)/.tools/venv/bin:$(CURDIR)/.tools/bin:$(PATH)

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
MAC_CHIPS ?= arm64 x86_64
QUICK_GPU ?= $(if $(filter Darwin,$(shell uname)),metal,vulkan)
PREFIX ?= $(HOME)/.local
CTEST_OPTIONS = --output-on-failure --no-tests=error --parallel $(JOBS)

.PHONY: build demo test test-all test-python test-slow test-kernels test-sanitize test-aarch64 \
        macos lint format bench install clean conformance conformance-keras \
        conformance-keras-quick conformance-torch conformance-torch-oldest python-environment \
        test-threads test-ranks test-r test-peers fuzz test-bindings test-bindings-outside \
        bench-models bench-bindings c-library nuget test-apple-compiler test-oldest-compiler \
        test-ecosystem test-ecosystem-quick
.NOTPARALLEL:

build:
	@scripts/setup
	@scripts/build default winesap_program

demo:
	@scripts/setup demo
	@scripts/build default winesap_program
	build/winesap train --model cnn --data fashion-mnist --epochs 5 --out build/demo --overwrite

test:
	@scripts/setup test
	@scripts/build default
	ctest $(CTEST_OPTIONS) --test-dir build
	scripts/test-python

test-python:
	@scripts/setup test
	@scripts/build default winesap winesap_program
	scripts/test-python

test-all: test-kernels test-ranks test-slow conformance conformance-torch-oldest test-ecosystem \
          test-r test-peers test-bindings test-bindings-outside test-sanitize test-threads \
          test-aarch64 macos test-apple-compiler test-oldest-compiler

c-library: build
	@scripts/build default winesap_shared winesap_c

test-bindings: c-library
	@scripts/setup bindings
	scripts/test-bindings

test-bindings-outside: c-library python-environment
	@scripts/setup bindings
	scripts/test-bindings-outside

bench-bindings: c-library
	@scripts/setup bindings
	bench/bindings/run

nuget: c-library
	@scripts/setup dotnet
	scripts/pack-dotnet build/feed

test-peers: build
	scripts/test-peers

test-r: python-environment
	@scripts/setup r
	scripts/test-r

test-ranks: python-environment
	@scripts/setup ranks
	@scripts/build default
	scripts/test-python -m 'ranks and not slow'

test-slow: python-environment
	@scripts/setup ranks
	@scripts/build default
	scripts/test-python -m slow

test-ecosystem: python-environment
	@scripts/setup ecosystem
	scripts/test-ecosystem oldest
	scripts/test-ecosystem newest

test-ecosystem-quick: python-environment
	@scripts/setup ecosystem
	scripts/test-ecosystem newest tests/ecosystem/test_{transformers,trl}.py -k 'trainer or sft'

test-kernels:
	scripts/check-kernels $(MAKE) test

test-apple-compiler:
	@scripts/setup test
	@scripts/build default apple_compiler_judge
	scripts/test-apple-compiler

test-sanitize:
	@scripts/setup test
	@scripts/build sanitize
	scripts/test-sanitize $(CTEST_OPTIONS)

test-threads:
	@scripts/setup test
	@scripts/build threads threads_tests
	WINESAP_TEST_DEVICES=cpu WINESAP_THREADS=3 build-threads/tests/threads_tests --gtest_brief=1

fuzz:
	@scripts/setup fuzz
	@scripts/build default winesap
	scripts/fuzz

test-aarch64:
	@scripts/setup aarch64
	@scripts/build aarch64 cpu_tests ops_tests
	WINESAP_TEST_DEVICES=cpu ctest $(CTEST_OPTIONS) --test-dir build-aarch64 --tests-regex '^(cpu|ops)$$'

macos:
	@scripts/setup macos
	@for chip in $(MAC_CHIPS); do scripts/build macos-$$chip || exit; done
	scripts/check-macos $(MAC_CHIPS)
	@cmake --preset macos-tests >/dev/null
	scripts/check_syntax.py build-macos/tests $(CURDIR)/tests/ _tests.dir test_support.dir

test-oldest-compiler:
	@scripts/setup oldest_compiler
	scripts/check-oldest-compiler

conformance: conformance-keras conformance-torch

# This rewrites docs/pytorch-coverage.md.
conformance-torch: python-environment
	.tools/python/bin/python tests/conformance/torch/op_db.py --page docs/pytorch-coverage.md

conformance-torch-oldest: python-environment
	@scripts/build default metal_double_libraries
	scripts/test-oldest-torch

# As in: make conformance-keras KERAS_SUITE="--only failed layers/rnn"
conformance-keras: python-environment
	.tools/python/bin/python tests/conformance/keras/run_keras_suite.py $(KERAS_SUITE)

conformance-keras-quick: python-environment
	.tools/python/bin/python tests/conformance/keras/run_keras_suite.py --quick cpu $(QUICK_GPU)

python-environment:
	@scripts/setup test
	@scripts/build default winesap winesap_program
	scripts/test-python --install

lint:
	@scripts/setup lint
	scripts/lint

format:
	@scripts/setup lint
	scripts/lint --format

bench: build $(if $(BENCH),,bench-models)
	bench/run $(BENCH)

# As in: make bench-models MODELS="bert vit --precision bf16"
bench-models: python-environment
	.tools/python/bin/python -c 'import stable_baselines3, timm' 2>/dev/null || \
	  scripts/pip-install .tools/python/bin/python stable-baselines3 timm
	.tools/python/bin/python bench/real_models.py $(MODELS)

install: c-library
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build build-*
