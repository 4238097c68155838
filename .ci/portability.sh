# shellcheck shell=bash disable=SC2154 # .ci/run sets the folders
# The stages of .ci/run for processors and GPUs that this machine does not have.

# test_emulated MACHINE COMMAND... compares the slamd that COMMAND runs with the release build's.
test_emulated() {
    local machine=$1 program=$root/build/ci/slamd_on_$1
    shift
    printf '#!/usr/bin/env bash\nexec %s "$@"\n' "${*@Q}" >"$program"
    chmod +x "$program"
    without_opencl env "SLAMD_ON_${machine^^}=$program" "SLAMD_BUILD_DIR=$release" \
        "$venv/bin/python" scripts/run_tests.py "$release" tests/compute/test_emulated.py
}

stage_arm() {
    use_build arm
    local sysroot=$root/build/ci/arm64 test
    # A Jetson Nano's core, so that an instruction from after ARMv8.0 stops the run.
    local qemu=(qemu-aarch64 -cpu cortex-a57 -L "$sysroot")
    .ci/sysroot "$sysroot"
    build_target slamd "-DCMAKE_TOOLCHAIN_FILE=$root/cmake/aarch64.cmake" "-DCMAKE_SYSROOT=$sysroot" \
        -DSLAMD_TESTS=ON -DSLAMD_WERROR=ON -DSLAMD_CUDA=OFF
    cmake --build "$build" --target compute_kernels compute_{depth,binary}_kernels compute_cpu_vectors --parallel "$(nproc)" >&2

    # The harness takes one core, so the rest runs beside it.
    for test in cpu_vectors depth_kernels binary_kernels kernels; do
        without_opencl "${qemu[@]}" "$build/tests/unit/compute_$test" '* on cpu:neon' || exit
    done >"$build/harness.txt" 2>&1 &
    local harness=$! status=0
    clang-tidy --quiet -p "$build" "$neon_source" || status=1
    test_emulated arm "${qemu[@]}" "$build/slamd" || status=1
    wait "$harness" || status=1
    cat "$build/harness.txt"
    grep -q 'OK \] random_cases on cpu:neon' "$build/harness.txt" || fail "the harness did not pass on cpu:neon"
    return "$status"
}

stage_old_x86() {
    test_emulated old_x86 qemu-x86_64 -cpu core2duo "$release/slamd"
}

# cache_value NAME, of the current build.
cache_value() {
    sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

# expect_every_generation NUMBER...: each GPU that the current build's toolkit knows must run one of these
# architectures, which takes the same major version and a minor one that is not later.
expect_every_generation() {
    local listed known built
    listed=$("$(cache_value CMAKE_CUDA_COMPILER)" --list-gpu-code | grep -o '[0-9]\+')
    for known in $listed; do
        for built in "$@"; do
            ((built / 10 != known / 10 || built > known)) || continue 2
        done
        fail "the default build has no code for sm_$known, only for $*"
    done
}

# Not every installed toolkit has cuobjdump, so this one's also reads the release build.
cuda12=${SLAMD_CUDA12:-$root/build/ci/cuda12_toolkit}

install_cuda12() {
    if [[ ! -x $cuda12/bin/cuobjdump ]] && command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$cuda12" --override-channels --channel conda-forge \
            cuda-nvcc-impl=12.9 cuda-cudart-dev=12.9 cuda-cuobjdump=12.9 </dev/null >&2
    fi
}

# has_cuda12_for WHAT
has_cuda12_for() {
    [[ -x $cuda12/bin/cuobjdump ]] && return
    say "skipped $1: that needs CUDA 12 from conda-forge, and micromamba is not on PATH"
    return 1
}

# architectures_in elf|ptx: what the current build's slamd holds, as one line of numbers.
architectures_in() {
    "$cuda12/bin/cuobjdump" "--list-$1" "$build/slamd" |
        sed -n 's/.*\.sm_\([0-9]*\)\.\(cubin\|ptx\)$/\1/p' | sort -nu | xargs
}

check_default_architectures() {
    local built
    if [[ -z $(cache_value CMAKE_CUDA_COMPILER) ]]; then
        say "skipped the check of GPU generations: this build has no CUDA code"
    elif has_cuda12_for "the check of GPU generations"; then
        read -ra built < <(architectures_in elf)
        expect_every_generation "${built[@]}"
        [[ -n $(architectures_in ptx) ]] || fail "the default build has no PTX"
    fi
}

stage_cuda12() {
    has_cuda12_for "stage cuda12" || return 0
    local options=("-DCMAKE_CUDA_COMPILER=$cuda12/bin/nvcc" -DSLAMD_WERROR=ON) built
    use_build cuda12
    cmake -S "$root" -B "$build" -UCMAKE_CUDA_ARCHITECTURES "${options[@]}" >&2
    read -ra built < <(cache_value CMAKE_CUDA_ARCHITECTURES | grep -oP '\d+(?=-real)' | xargs)
    expect_every_generation "${built[@]}"
    [[ $(cache_value CMAKE_CUDA_ARCHITECTURES) == *-virtual* ]] || fail "the default build would have no PTX"

    build_target slamd "${options[@]}" '-DCMAKE_CUDA_ARCHITECTURES=50;53-real;61-real'
    [[ $(architectures_in elf) == '50 53 61' && $(architectures_in ptx) == 50 ]] ||
        fail "the build has code for '$(architectures_in elf)' and PTX for '$(architectures_in ptx)'"
    "$build/slamd" newcollege.yaml --endpoint none --speed max --set source.count=1
}
