# shellcheck shell=bash disable=SC2154 # .ci/run sets the folders
# The stage of .ci/run that uses the Python package on the oldest Pythons and libraries that it declares.

# install_oldest FOLDER VERSION EXTRA...: that Python, with the lowest release of each requirement that has a wheel.
install_oldest() {
    local folder=$1 version=$2
    shift 2
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
        "python=$version" uv </dev/null
    local install=("$folder/bin/uv" pip install --quiet --system-certs --python "$folder/bin/python")
    "${install[@]}" --resolution lowest-direct --only-binary :all: "${@/#/--extra=}" \
        --requirements "$root/clients/python/pyproject.toml"
    "${install[@]}" --no-deps "$root/clients/python"
}

# Rerun and GTSAM need Python 3.10 and NumPy 2, which the oldest OpenCV cannot load.
stage_oldest() {
    if ! command -v micromamba >/dev/null; then
        say "skipped oldest: that needs Python 3.9 and 3.10 from conda-forge, and micromamba is not on PATH"
        return 0
    fi
    oldest=$(mktemp -d)
    trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf "$oldest"' EXIT
    cd "$oldest" || return
    export PATH=$release:$PATH SLAMD_LIBRARY=$release/libslamd.so SLAMD_DEVICE=cpu

    install_oldest "$PWD/3.9" 3.9 batch export opencv
    slamd sample flight --layout euroc --frames 40 --set camera.width=256 --set camera.height=192
    3.9/bin/python -I "$root/.ci/oldest.py" flight
    3.9/bin/slamd-export run.mcap export.mcap
    3.9/bin/slamd-batch --out batch flight

    install_oldest "$PWD/3.10" 3.10 view backend
    3.10/bin/slamd-view run.mcap --save run.rrd --picture view.png
    3.10/bin/slamd-backend run.mcap
    [[ -s run.rrd && -s view.png && -s trajectory.tum ]] || fail "the tools wrote nothing on Python 3.10"
    # CI has no display for the window, whose call must at least be one that this Rerun takes.
    3.10/bin/python -I -c 'import inspect, rerun
inspect.signature(rerun.spawn).bind(recording=None, hide_welcome_screen=True, executable_path=None)'
}
