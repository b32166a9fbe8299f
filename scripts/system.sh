# Shell functions that the set-up scripts share.

# fail MESSAGE STATUS
fail() {
    echo "$1" >&2
    exit "$2"
}

# The comment at the top of the running script.
usage() {
    sed -n '2,/^set /s/^# \?//p' "$0"
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Ask for root only when a package is missing. Each argument is a Debian dependency, like "libssl3 (>= 3)".
need_packages() {
    local wanted
    wanted=$(IFS=,; echo "$*")
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so make sure that you have the like of: $wanted" >&2
        return
    fi
    local plan
    if plan=$(apt-get satisfy --simulate --no-install-recommends "$wanted" 2>&1) && [[ $plan != *$'\nInst '* ]]; then
        return
    fi
    echo "Installing system packages" >&2
    refresh_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get satisfy --yes --quiet=2 --no-install-recommends --no-remove "$wanted" >/dev/null
}

refresh_package_lists() {
    [ -n "${PACKAGE_LISTS_FRESH:-}" ] || as_root apt-get update --quiet=2
    export PACKAGE_LISTS_FRESH=1
}

# Given pytest's JUnit file.
fail_on_skips() {
    if grep -q '<skipped' "$1"; then
        echo "A test was skipped, which is a failure here." >&2
        exit 1
    fi
}

# Builds work on a copy, so that root leaves no files in the checkout.
copy_source() {
    mkdir -p "$2"
    tar -C "$1" -c --exclude={'./.*',./build,./dist,'*.so','*.egg-info',__pycache__} . | tar -C "$2" -x --no-same-owner
}
