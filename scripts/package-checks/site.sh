# A mail server for the checks in this folder. They run inside a clean root, which scripts/check-package boots.
set -Eeuo pipefail
[ "$(systemd-detect-virt --container)" = systemd-nspawn ] || { echo "Run scripts/check-package instead." >&2 && exit 64; }
trap '[ $BASHPID != $$ ] || echo "FAILED at ${BASH_SOURCE[0]:-}:$LINENO: $BASH_COMMAND" >&2' ERR
cd /srv/check

step() {
    echo "-- $*"
}

# says PATTERN COMMAND...: its output matches, whatever its exit status.
says() {
    local output
    output=$("${@:2}" 2>&1 | tr "\0" " ") || true
    grep -Eq -- "$1" <<<"$output" || { printf 'Expected "%s" from %s, but got:\n%s\n' "$1" "${*:2}" "$output" >&2 && false; }
}

soon() {
    for _ in $(seq 120); do "$@" &>/dev/null && return; sleep 0.5; done
    "$@"
}

# Postfix, Dovecot and OpenDKIM, with the user jo@example.org, whose mailbox holds the sample mail.
set_up_site() {
    useradd --system --home-dir /var/vmail --create-home vmail
    echo 'jo@example.org:{PLAIN}secret::::::' >/etc/dovecot/users
    sed -i 's/^!include auth-system/#&/' /etc/dovecot/conf.d/10-auth.conf
    cat >/etc/dovecot/conf.d/90-site.conf <<'END'
mail_location = maildir:~/Maildir
passdb {
  driver = passwd-file
  args = /etc/dovecot/users
}
userdb {
  driver = passwd-file
  args = /etc/dovecot/users
  default_fields = uid=vmail gid=vmail home=/var/vmail/%d/%n
}
first_valid_uid = 100
service lmtp {
  unix_listener /var/spool/postfix/private/dovecot-lmtp {
    user = postfix
  }
}
service auth {
  unix_listener /var/spool/postfix/private/auth {
    user = postfix
  }
}
END
    sed -i 's/^Socket.*/Socket inet:8891@127.0.0.1/' /etc/opendkim.conf
    postconf -e myhostname=mx.example.org mydestination= inet_interfaces=127.0.0.1 inet_protocols=ipv4 \
        virtual_mailbox_domains=example.org virtual_transport=lmtp:unix:private/dovecot-lmtp \
        default_transport=discard smtpd_peername_lookup=no smtpd_milters=inet:127.0.0.1:8891 \
        smtpd_sasl_auth_enable=yes smtpd_sasl_type=dovecot smtpd_sasl_path=private/auth
    local maildir=/var/vmail/example.org/jo/Maildir file
    mkdir -p "$maildir"/{,.Junk/}{cur,new,tmp}
    for file in mail/ham/*; do cp "$file" "$maildir/cur/$(date +%s -d '9 days ago').${file##*/}.mx:2,S"; done
    for file in mail/spam/*; do cp "$file" "$maildir/.Junk/cur/$(date +%s -d '9 days ago').${file##*/}.mx:2,"; done
    find "$maildir" -type f -exec touch -d '9 days ago' {} +
    chown -R vmail: /var/vmail
    systemctl restart dovecot opendkim postfix@-
}

connect_postfix() {
    postconf -e "smtpd_milters = $(postconf -h smtpd_milters) unix:spamodds/milter.sock"
    postconf -e 'milter_default_action = tempfail'
    postfix reload
}

# send FILE [CURL OPTION...] prints the server's replies. The envelope is from bob to jo, unless FROM and TO say otherwise.
send() {
    { curl --silent --verbose --crlf --upload-file "$1" --mail-from "${FROM:-bob@partner.example}" \
        --mail-rcpt "${TO:-jo@example.org}" "${@:2}" smtp://127.0.0.1/client.example 2>&1 || true; } | grep '^< '
}

# holds FOLDER SEARCH...: jo has exactly one such message there.
holds() {
    [ "$(doveadm search -u jo@example.org mailbox "$@" | wc -l)" = 1 ]
}

log() {
    journalctl --no-pager --output=cat "$@"
}

install_package() {
    apt-get --yes --quiet install "$@" /srv/check/spamodds_*.deb
}

# Paste a line at the end of the settings.
configure() {
    echo "$1" >>/etc/spamodds/spamodds.yaml
    systemctl reload spamodds
}

# The running service is this program.
runs() {
    says "$1" cat "/proc/$(systemctl show --property=MainPID --value spamodds)/cmdline"
}
