# Builds with Apple's compiler on both kinds of Mac, and checks each device that the runner has.
# On a version tag, the programs are attached to the release.
name: macOS

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - runner: macos-15
            architecture: arm64
          - runner: macos-15-intel
            architecture: x86_64
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: make build
      - run: build/winesap doctor
      - run: build/winesap verify --device cpu
      - name: Verify the GPU
        # An Intel runner may have none. On Apple Silicon, a missing one is a failure.
        run: |
          devices=$(build/winesap devices)
          if [[ $(uname -m) == arm64 || $devices == *metal:0* ]]; then
            build/winesap verify --device metal
          else
            echo "::warning::This runner has no Metal device"
          fi
      - name: Pack the program
        run: tar -czf winesap-macos-${{ matrix.architecture }}.tar.gz LICENSE -C build winesap
      - uses: actions/upload-artifact@v4
        with:
          name: winesap-macos-${{ matrix.architecture }}
          path: winesap-macos-${{ matrix.architecture }}.tar.gz

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Attach the programs to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber winesap-macos-*.tar.gz
