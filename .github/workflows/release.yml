name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu, so that the binary asks for an old C library.
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: ubuntu-22.04-arm, name: linux-arm64 }
          - { os: macos-15, name: macos-arm64 }
          - { os: macos-15-intel, name: macos-x86_64 }
          - { os: windows-2025, name: windows-x86_64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      ARCHIVE: joinlab-${{ matrix.name }}
      CARGO_PROFILE_RELEASE_STRIP: symbols
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo install --locked --path . --root built
      - name: Run the whole course
        run: built/bin/joinlab lint
      - name: Pack
        run: |
          mkdir "$ARCHIVE" archives
          cp built/bin/* README.md LICENSE "$ARCHIVE"
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "archives/$ARCHIVE.zip" "$ARCHIVE"
          else
            tar czf "archives/$ARCHIVE.tar.gz" "$ARCHIVE"
          fi
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ env.ARCHIVE }}
          path: archives/*

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum joinlab-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" joinlab-* SHA256SUMS --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
