# Shell functions for throwaway Debian machines: folders that systemd-nspawn runs. They need root.

roots=/var/cache/spamodds-tests/roots

# online ROOT [NSPAWN OPTION...] COMMAND...: run a command with this machine's network. No service starts.
online() {
    local root=$1 name settings=()
    shift
    for name in http_proxy https_proxy no_proxy PIP_INDEX_URL; do
        [ -z "${!name:-}" ] || settings+=("--setenv=$name")
    done
    systemd-nspawn --quiet --register=no --keep-unit --console=pipe --as-pid2 --directory="$root" \
        --timezone=off --resolv-conf=replace-host --bind-ro=/etc/ssl/certs/ca-certificates.crt \
        --setenv=DEBIAN_FRONTEND=noninteractive "${settings[@]}" "$@"
}

# cached NAME FUNCTION: have FUNCTION fill the folder $roots/NAME, unless it has before.
cached() {
    [ ! -d "$roots/$1" ] || return 0
    echo "== Making $roots/$1"
    mkdir -p "$roots"
    rm -rf --one-file-system "$roots/$1.part"
    "$2" "$roots/$1.part"
    mv "$roots/$1.part" "$roots/$1"
}

# This machine's release from this machine's mirrors, with a mail server, and with no Python or compiler.
bootstrap() {
    local sources suite
    suite=$(source /etc/os-release && echo "$VERSION_CODENAME")
    mapfile -t sources < <(
        apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u
    )
    mmdebstrap --quiet --variant=apt --skip=cleanup/apt/lists --dpkgopt=force-unsafe-io \
        --aptopt='APT::Install-Recommends "false"' \
        --include=systemd-sysv,dbus,ca-certificates,curl,postfix,dovecot-imapd,dovecot-lmtpd,opendkim \
        --essential-hook='echo "postfix postfix/main_mailer_type select Local only
postfix postfix/mailname string example.org" | chroot "$1" debconf-set-selections' \
        --customize-hook='echo mx.example.org >"$1/etc/hostname"' \
        "$suite" "$1" "${sources[@]}"
}

# boot ROOT [NSPAWN OPTION...]: start it with loopback as its only network. Its console goes to ROOT.log.
boot() {
    local root=$1
    shift
    systemd-nspawn --quiet --register=no --keep-unit --console=passive --boot --private-network \
        --timezone=off --directory="$root" "$@" >"$root.log" 2>&1 &
    nspawn=$!
    for _ in $(seq 600); do
        init=$(pgrep --parent "$nspawn" --exact systemd) && inside test -S /run/systemd/private && break
        sleep 0.2
    done
    [ -n "$init" ] || fail "$(cat "$root.log")" 69
    inside systemctl is-system-running --wait >/dev/null || inside systemctl --failed
}

inside() {
    nsenter --target "$init" --all env --ignore-environment --chdir=/ HOME=/root LANG=C.UTF-8 \
        PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
}

shut_down() {
    [ -n "${nspawn:-}" ] || return 0
    kill "$nspawn"
    wait "$nspawn" || true
    nspawn=''
}
