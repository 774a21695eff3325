#!/bin/bash
# Checks the C++ core and the C library on an x86-64 machine: installed, under the sanitizers, and
# for Arm under an emulator. It needs the `test` extra, VRF_DATA, and the packages in .ci/run.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export VRF_PREFIX=${VRF_PREFIX:-$work/prefix}

build() {
  cmake -S . -B "$work/$1" -DVRF_TESTS=ON -DVRF_WERROR=ON "${@:2}" >/dev/null
  cmake --build "$work/$1" --parallel "$(nproc)" >/dev/null
}

echo "The examples, from outside the tree"
build release
cmake --install "$work/release" --prefix "$VRF_PREFIX" >/dev/null
export PKG_CONFIG_PATH=$VRF_PREFIX/lib/pkgconfig
model=$(pkg-config --variable=models vrf_fast)/tabletop.safetensors
cp -r examples/c "$work/examples"
cmake -S "$work/examples" -B "$work/examples/build" -DCMAKE_PREFIX_PATH="$VRF_PREFIX" >/dev/null
cmake --build "$work/examples/build" >/dev/null
"$work/examples/build/reach_cpp" "$model" | grep "a grasp in"
cc -std=c99 -Wall -Wextra -Wpedantic -Werror "$work/examples/reach.c" -o "$work/reach" \
  $(pkg-config --cflags --libs vrf_fast) -Wl,-rpath,"$VRF_PREFIX/lib"
"$work/reach" "$model" | grep "^2.7 s: .* in 1 s 0.[5-9]"
(($(stat -Lc %s "$VRF_PREFIX/lib/libvrf_fast.so") < 2000000))
"$work/release/allocation_test" "$model"
"$work/release/integer_test"
pytest -q -m c_api

echo "ASan and UBSan"
build address -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_CXX_FLAGS="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover"
"$work/address/kernels_test" --record >"$work/recording"
"$work/address/kernels_test" <"$work/recording"
"$work/address/integer_test" >/dev/null
"$work/address/stream_test" "$model" >"$work/x86"
mkdir "$work/mutants"
python -m tests.mutations "$work/mutants"
"$work/address/loader_test" "$work/mutants"

echo "TSan"
build thread -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS=-fsanitize=thread
"$work/thread/stream_test" "$model" >/dev/null

echo "Arm"
build arm -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
qemu-aarch64 "$work/arm/kernels_test" <"$work/recording"
qemu-aarch64 -cpu max "$work/arm/integer_test" | grep "neondot: .* exact"
qemu-aarch64 -cpu cortex-a53 "$work/arm/integer_test"  # which has no dotprod
qemu-aarch64 "$work/arm/stream_test" "$model" >"$work/neon"
paste "$work/x86" "$work/neon" | awk 'NF != 2 || ($1 - $2) ^ 2 > 1e-8 { exit 1 } END { if (NR != 360) exit 1 }'
