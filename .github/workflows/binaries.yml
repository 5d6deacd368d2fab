name: Binaries

on:
  workflow_call:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest on offer, so that the binary runs with older C libraries too.
          - {runner: ubuntu-22.04, name: linux-x86_64, libraries: lib, binary: meanlight}
          - {runner: macos-latest, name: macos-arm64, libraries: lib, binary: meanlight}
          - {runner: windows-latest, name: windows-x86_64, libraries: Library/lib, binary: meanlight.exe}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # Only the build needs it. It is the one source of a prebuilt shaderc that all three systems share.
      - run: micromamba create -q -y -p "$RUNNER_TEMP/shaderc" -c conda-forge shaderc
      - name: Build
        run: |
          export SHADERC_LIB_DIR="$RUNNER_TEMP/shaderc/${{ matrix.libraries }}"
          if [[ $RUNNER_OS == Windows ]]; then
            # The crate looks for the DLL beside the import library.
            cp "$RUNNER_TEMP"/shaderc/Library/bin/*.dll "$SHADERC_LIB_DIR"
            PATH=$PATH:$(cygpath "$SHADERC_LIB_DIR")
          fi
          LD_LIBRARY_PATH=$SHADERC_LIB_DIR DYLD_FALLBACK_LIBRARY_PATH=$SHADERC_LIB_DIR:/usr/lib cargo build --release --locked
      - run: target/release/${{ matrix.binary }} info cornell
      - name: Pack
        run: |
          cp target/release/${{ matrix.binary }} .
          tar czf meanlight-${{ matrix.name }}.tar.gz ${{ matrix.binary }} README.md LICENSE-APACHE LICENSE-MIT
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: meanlight-${{ matrix.name }}.tar.gz
