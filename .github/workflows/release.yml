name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # In a container of Debian 12, so that the binaries do not need the runner's newer glibc.
          - { runner: ubuntu-24.04, container: "rust:1-bookworm", target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, container: "rust:1-bookworm", target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable
        if: runner.os == 'macOS'
      - run: scripts/demo
      - run: scripts/package "$TARGET"
        env:
          TARGET: ${{ matrix.target }}
      - run: apt-get update && apt-get install -y python3-venv
        if: runner.os == 'Linux'
      - run: scripts/wheel
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            target/dist/*.tar.gz
            target/dist/*.whl

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum -- *.tar.gz *.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz *.whl SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
