# Builds and tests every platform. On a tag such as v0.1.0 it also publishes the packages to npm,
# with the secret NPM_TOKEN, and the archives as a GitHub release.
name: release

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
        # The older Ubuntu makes binaries that run with glibc 2.35 and later.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: "^24.16"
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: make test
      - run: make test-openclaw
      - run: make npm dist
      - name: Check that the binary, the plugin and the tag have one version
        run: |
          version=$(node -p 'require("./openclaw-plugin/package.json").version')
          test "$(target/release/creel --version)" = "creel $version"
          test "$GITHUB_REF_TYPE" != tag || test "$GITHUB_REF_NAME" = "v$version"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: built
      - uses: actions/setup-node@v5
        with:
          node-version: "^24.16"
          registry-url: https://registry.npmjs.org
      - name: Publish the binaries, and then the package that depends on them
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          for tarball in ./built/*/openclaw-creel-{darwin,linux}-*.tgz; do
            npm publish "$tarball"
          done
          npm publish "./built/ubuntu-22.04/openclaw-creel-${GITHUB_REF_NAME#v}.tgz"
      - name: Release the archives
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes built/*/creel-*.tar.gz
