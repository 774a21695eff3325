#!/bin/bash
# Runs this x86-64 machine's kernels under the sanitizers, and NEON's under an emulator.
# Needs CMake, and Debian's g++-aarch64-linux-gnu and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

build() {
  cmake -S . -B "$work/$1" -DVRF_TESTS=ON -DVRF_WERROR=ON "${@:2}" >/dev/null
  cmake --build "$work/$1" --parallel "$(nproc)" >/dev/null
}
build native -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover"
build arm -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_EXE_LINKER_FLAGS=-static

"$work/native/kernels_test" --record >"$work/recording"
"$work/native/kernels_test" <"$work/recording"
qemu-aarch64 "$work/arm/kernels_test" <"$work/recording"
