# shellcheck shell=bash
# What the scripts and .ci/run share. Nothing here writes to stdout or changes folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${SLAMD_BUILD_DIR:-$root/build}")
venv=$root/build/venv

library_packages=(
    libc6-dev libprotobuf-c-dev libuv1-dev libyaml-dev libzmq3-dev libpng-dev libjpeg-dev libdeflate-dev
    libjansson-dev libzstd-dev liblz4-dev libbz2-dev libsqlite3-dev libcsv-dev libcairo2-dev libsystemd-dev
    libexpat1-dev libinih-dev opencl-c-headers
)
# PACKAGE, or PACKAGE:COMMAND where that command will do wherever it came from.
build_packages=(
    gcc:cc g++:c++ make:make cmake:cmake pkg-config:pkg-config protobuf-compiler:protoc protobuf-c-compiler
    "${library_packages[@]}"
)
# shellcheck disable=SC2034 # for the scripts that test
test_packages=(libcmocka-dev python3:python3 pocl-opencl-icd ocl-icd-libopencl1 dpkg-dev file ffmpeg:ffmpeg)

# For builds with a sanitizer, whose checks undo most of what -O3 would gain. -g1 keeps the lines for a stack trace.
# shellcheck disable=SC2034
quick_to_compile='-DCMAKE_C_FLAGS_RELEASE=-O1 -g1 -DNDEBUG'

say() {
    printf '%s: %s\n' "$0" "$*" >&2
}

fail() {
    say "$@"
    exit 1
}

package_is_present() {
    if [[ $1 == *:* ]]; then
        command -v "${1#*:}" >/dev/null
    else
        [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
    fi
}

# Installs what is missing of the build's packages and of those given.
install_packages() {
    local package missing=() as_root=()
    for package in "${build_packages[@]}" "$@"; do
        package_is_present "$package" || missing+=("${package%:*}")
    done
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        say "this is not Debian or Ubuntu; if the build fails, install your system's ${missing[*]}"
        return 0
    fi
    if ((EUID != 0)); then
        command -v sudo >/dev/null ||
            fail "packages are missing and there is no sudo; as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing: ${missing[*]}"
    # One broken source fails the update, though the others may hold all that is needed.
    "${as_root[@]}" apt-get -qq update >&2 || say "apt-get update failed; going on with the lists at hand"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 install \
        --no-install-recommends "${missing[@]}" </dev/null >&2 ||
        fail "apt-get could not install ${missing[*]}; see its message above"
}

# unpack_packages FOLDER APT_ARGUMENT...: unpacks packages with all that they need. apt runs on state of its own, so
# this needs no root and leaves the system's packages alone.
unpack_packages() (
    destination=$1 state=$(mktemp -d) options=()
    shift
    while [[ $1 == -o ]]; do
        options+=("$1" "$2")
        shift 2
    done
    trap 'rm -rf "$state"' EXIT
    mkdir -p "$state/lists/partial" "$state/archives/partial" "$destination"
    touch "$state/status"
    # The system's hooks would tidy the system's own caches.
    printf '#clear APT::Update::%s;\n' Post-Invoke Post-Invoke-Success >"$state/apt.conf"
    apt=(apt-get -qq -c "$state/apt.conf" "${options[@]}" -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
    "${apt[@]}" update >&2 || say "apt-get update failed; going on with the lists that it got"
    "${apt[@]}" install --download-only --no-install-recommends "$@" </dev/null >&2
    for archive in "$state"/archives/*.deb; do
        dpkg-deb --extract "$archive" "$destination"
    done
)

install_python_tools() {
    local limits=() python=python3
    if cmp -s "$root/requirements-dev.txt" "$venv/installed" && "$venv/bin/python" -c '' 2>/dev/null; then
        return 0
    fi
    python3 -c 'import ensurepip' 2>/dev/null || { install_packages python3-venv && python=/usr/bin/python3; }
    # Newer runtimes refuse the code that protoc generated before 3.19.
    if [[ $(protoc --version) =~ \ 3\.([0-9]+) ]] && ((BASH_REMATCH[1] < 19)); then
        limits=('protobuf<3.21')
    fi
    say "installing Python tools into $venv"
    "$python" -m venv --clear "$venv" >&2
    env --chdir="$root" "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --requirement requirements-dev.txt "${limits[@]}" >&2
    cp "$root/requirements-dev.txt" "$venv/installed"
}

# Runs a command. Older sanitizers crash at start where the kernel randomises addresses by more than 28 bits.
with_fixed_addresses() {
    if setarch --addr-no-randomize true 2>/dev/null; then
        setarch --addr-no-randomize "$@"
    else
        "$@"
    fi
}

# build_target TARGET [CMAKE_OPTION]...
build_target() {
    local target=$1
    shift
    cmake -S "$root" -B "$build" -DCMAKE_BUILD_TYPE=Release "$@" </dev/null >&2
    cmake --build "$build" --target "$target" --parallel "$(nproc)" </dev/null >&2
}
