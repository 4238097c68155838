# shellcheck shell=bash disable=SC2154 # .ci/run sets the folders
# The stages of .ci/run that build with a sanitizer.

# use_sanitizer_build NAME SANITIZERS
use_sanitizer_build() {
    use_build "$1"
    allow_skips '(?i)sanitizer'
    # Reports go to files, so that one from a slamd whose exit code no test looks at still counts.
    reports=$build/reports
    rm -rf "$reports"
    mkdir -p "$reports"
    # LeakSanitizer guesses the size of a loaded library's thread storage, and crashes where it guesses wrong.
    export ASAN_OPTIONS="log_path='$reports/asan':intercept_tls_get_addr=0"
    export LSAN_OPTIONS="suppressions='$root/.ci/lsan.supp':print_suppressions=0"
    export UBSAN_OPTIONS="log_path='$reports/ubsan':print_stacktrace=1"
    export TSAN_OPTIONS="log_path='$reports/tsan':suppressions='$root/.ci/tsan.supp'"
    build_target all -DSLAMD_TESTS=ON -DSLAMD_WERROR=ON -DSLAMD_CUDA=OFF "-DSLAMD_SANITIZE=$2" "$quick_to_compile"
}

# Runs a command, and fails if it does or if a sanitizer reported anything.
sanitized() {
    local status=0
    with_fixed_addresses "$@" || status=$?
    # A test may kill slamd during the leak check at its exit, which then says only that it has lost a thread.
    if grep -rqv 'Unable to get registers from thread' "$reports"; then
        cat "$reports"/*
        fail "the sanitizers reported the above"
    fi
    return "$status"
}

# sample_options GLOB...: pytest's options for one test a file, and all that match a GLOB. With --full, none.
sample_options() {
    [[ -n $full ]] || printf -- '--first-per-file %s' "${*/#/--whole=}"
}

stage_asan() {
    use_sanitizer_build asan address,undefined
    local files left_out parsers=('tests/camera/*' 'tests/image/*' 'tests/source/*' '*damage*' '*test_bad_input.py*'
        '*test_c_client.py*' '*test_info.py*' '*test_keys.py*')
    # These spend their time in Python, where a sanitizer sees nothing.
    left_out='^tests/clients/test_(backend|batch|python|viewer).*\.py$|^tests/ros/'
    # It takes minutes here, and test_kernels.c runs the same code.
    [[ -n $full ]] || left_out+='|^tests/compute/test_real_images\.c$'
    mapfile -t files < <(printf '%s\n' tests/*/test_*.{c,py} | grep -Ev "$left_out")
    PYTEST_ADDOPTS=$(sample_options "${parsers[@]}") without_opencl sanitized scripts/test "${files[@]}"
    # PoCL is slow here and leaks, so our OpenCL host code gets one run of its own.
    sanitized "$build/slamd" newcollege.yaml --device opencl --endpoint none --speed max --set source.count=3
}

# The C tests whose programs can start a thread. ThreadSanitizer has nothing to find in the others.
threaded_units() {
    local source name
    for source in tests/*/test_*.c; do
        # It starts the same threads as test_kernels.c, and would take over five minutes.
        [[ $source != tests/compute/test_real_images.c ]] || continue
        name=${source#tests/}
        name=${name/\/test_/_}
        if [[ $(nm --undefined-only "$build/tests/unit/${name%.c}") =~ (uv_thread|pthread)_create|zmq_ctx_new ]]; then
            echo "$source"
        fi
    done
}

stage_tsan() {
    use_sanitizer_build tsan thread
    local files pattern
    mapfile -t files < <(threaded_units)
    ((${#files[@]})) || fail "no C test seems to start a thread"
    while read -r pattern; do
        mapfile -t -O "${#files[@]}" files < <(compgen -G "$pattern")
        compgen -G "$pattern" >/dev/null || fail ".ci/tsan.tests: no file matches $pattern"
    done < <(grep -v '^#\|^$' .ci/tsan.tests)
    PYTEST_ADDOPTS=$(sample_options '*test_control.py*') without_opencl sanitized scripts/test "${files[@]}"
}
