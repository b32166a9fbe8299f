# Shell functions that scripts/install, scripts/uninstall and the Debian package's scripts share.
# They work under the folder $root, which is empty for this machine, and with the spamodds at $program.

root=${root:-}
SENDMAIL_DROP_IN=/etc/systemd/system/spamodds.socket.d/without-postfix.conf
SCRIPT_UNITS=/usr/local/lib/systemd/system

has_systemd() {
    [ -z "$root" ] && [ -d /run/systemd/system ]
}

has_postfix() {
    grep -qs '^postfix:' "$root/etc/group"
}

has_package() {
    [ -e "$root/usr/lib/spamodds/bin/spamodds" ]
}

has_script_install() {
    [ -e "$root$SCRIPT_UNITS/spamodds.service" ]
}

# Write standard input to a file under the root.
put() {
    install -D -m 644 /dev/stdin "$root$1"
}

# The user, its folders, the settings and the socket's place. What exists already stays.
prepare_service() {
    systemd-sysusers ${root:+"--root=$root"} spamodds.conf
    systemd-tmpfiles ${root:+"--root=$root"} --create spamodds.conf
    local settings=$root/etc/spamodds/spamodds.yaml sample
    if [ ! -e "$settings" ]; then
        sample=$("$program" show config)
        # It may come to hold a database password.
        install -D -m 640 -g "$(stat -c %g "$root/var/lib/spamodds")" /dev/stdin "$settings" <<<"$sample"
    fi
    has_postfix || [ -e "$root$SENDMAIL_DROP_IN" ] || "$program" show without-postfix.conf | put "$SENDMAIL_DROP_IN"
}

# An upgrade must not stop a working filter over settings that the new release refuses.
require_valid_settings() {
    local complaint
    complaint=$("$program" check --settings-only 2>&1) && return
    printf '%s\nThe service was not restarted. Fix the settings, then run: %s\n' "$complaint" "$1" >&2
    exit 78
}

# The files that scripts/install of any release made, apart from the program, the settings and the state.
remove_script_files() {
    rm -f "$root$SCRIPT_UNITS"/spamodds*.{service,socket,timer} \
        "$root"/usr/local/lib/{sysusers.d,tmpfiles.d}/spamodds.conf \
        "$root"/usr/local/share/{man/man8/spamodds.8,bash-completion/completions/spamodds,zsh/site-functions/_spamodds}
    # With --program, this may be the program itself.
    [ ! -L "$root/usr/local/bin/spamodds" ] || rm "$root/usr/local/bin/spamodds"
}

remove_script_program() {
    [ ! -e "$root/opt/spamodds/pyvenv.cfg" ] || rm -rf "$root/opt/spamodds"
}

# The links with which systemd enables the units that scripts/install made.
script_unit_links() {
    find "$root/etc/systemd/system" -type l -lname "$SCRIPT_UNITS/spamodds*" 2>/dev/null || true
}

print_next_steps() {
    local milters ours=unix:spamodds/milter.sock
    cat <<END

Train it on your users' mailboxes. Set sweep.roots in the settings to repeat that each night:

    sudo spamodds sweep /var/vmail

Or train it on at least 50 spam and 50 good messages:

    sudo spamodds learn --spam PATH --ham PATH

END
    if has_postfix; then
        # Milters that are already listed stay.
        milters=$(postconf ${root:+-c "$root/etc/postfix"} -h smtpd_milters 2>/dev/null || true)
        [[ $milters == *"$ours"* ]] || milters=${milters:+$milters, }$ours
        [ ! -e "$root$SENDMAIL_DROP_IN" ] || cat <<END
The socket is still set up for Sendmail, so Postfix cannot reach it. Move it first:

    sudo rm $SENDMAIL_DROP_IN
    sudo systemctl daemon-reload
    sudo systemctl restart spamodds

END
        cat <<END
Connect Postfix to it:

    sudo postconf -e 'smtpd_milters = $milters'
    sudo postconf -e 'milter_default_action = tempfail'
    sudo postfix reload

END
    else
        echo "Postfix is not installed, so the socket is set up for Sendmail:"
        printf '\n%s\n\n' "$("$program" show sendmail | sed 's/^/    /')"
    fi
    cat <<END
Then check it, and start the console at http://127.0.0.1:8895:

    sudo spamodds check
    sudo spamodds web --set-password
    sudo systemctl enable --now spamodds-web

END
}

# The commands that take our socket out of a Postfix instance's lists of milters, and leave the others in.
postfix_fixes() {
    local instance=${root:+$root/etc/postfix} name value option port=''
    ! has_systemd || port=$(systemctl show --property=Listen spamodds.socket | sed -nE 's/.*:([0-9]+) \(.*/\1/p;T;q')
    local socket="[^ ,{}]*(spamodds[^ ,{}]*${port:+|:$port\\b})"
    local item="\\{ *$socket[^}]*\\}|$socket"
    for option in -n -P; do postconf ${instance:+-c "$instance"} $option 2>/dev/null || true; done |
        while read -r name _ value; do
            [[ $name == *milter* && $value =~ $socket ]] || continue
            value=$(sed -E "s/[ ,]*($item)//g; s/^[ ,]+//" <<<"$value")
            [[ $name == */* ]] && option=-P || option=-e
            if [[ $name == *_milters ]]; then
                echo "    sudo postconf $option '$name=$value'"
            else
                echo "    # Take spamodds out of $name."
            fi
        done
}

# Stop everything, and say what that does to mail. The mail server's configuration is the administrator's.
stop_service() {
    local fixes warning others
    if has_systemd; then
        # The sockets go first, or the next message would start the service again.
        systemctl stop 'spamodds*.socket' 'spamodds*.timer'
        systemctl stop 'spamodds*.service'
    fi
    rm -rf "$root/var/spool/postfix/spamodds" "$root/run/spamodds"

    fixes=$(postfix_fixes)
    if [ -n "$fixes" ]; then
        warning="WARNING: spamodds is removed, but Postfix still uses it, and may now DEFER ALL MAIL."
        printf '\n%s To fix that:\n\n%s\n    sudo postfix reload\n\n' "$warning" "$fixes" >&2
        # Nobody reads the output of an unattended removal.
        ! has_systemd || systemd-cat --identifier=spamodds --priority=crit <<<"$warning"
    else
        # We cannot see into a table of milters, or onto another host.
        echo "A mail server that still uses spamodds will defer mail. Take it out of that server's milters." >&2
    fi
    others=$(grep -rIls '^[^#]*spamodds' "$root"/etc/{mail,exim4,dovecot,postfix-*} || true)
    [ -z "$others" ] || printf 'These files still use spamodds:\n%s\n' "$(sed 's/^/    /' <<<"$others")" >&2
}
