# Settings for spamodds. Every one is optional: remove the # before a setting to change it.
# Then run `spamodds check` and `systemctl reload spamodds`.

# The folder for the ledger, the model and the decision records.
#state: /var/lib/spamodds

# A postgresql:// address, for hosts that share what they learn. If unset, the ledger is an SQLite
# file in the state folder. For example:
#ledger: postgresql://spamodds@db.example.org/spamodds

# Scores, in natural log-odds, from which mail is acted on: 2.2 is 9:1, 4.6 is 100:1, 6.9 is 1000:1.
thresholds:
  # Mark as spam from this score.
  #tag: 2.2
  # Keep undelivered, for `spamodds kept`, from this score. Off if unset. For example:
  #quarantine: 4.6
  # Refuse with 550 from this score. Off if unset. For example:
  #reject: 6.9

# Other thresholds for a recipient, a domain, or the subdomains of `.domain`. An entry inherits the
# thresholds that it omits, and null turns an action off. For example:
#overrides:
#  example.org: {tag: 3.0}
#  postmaster@example.org: {reject: null}

# Mail that is not handled by its score alone.
policy:
  # Mail from these networks is outgoing, like authenticated mail and mail on an ORIGINATING
  # service. It passes with nothing added. For example:
  #outgoing_networks: [10.0.0.0/8]
  # Mail from these networks (a backup MX, fetchmail) is never refused, since they would bounce it
  # to a forged sender. For example:
  #relay_networks: [192.0.2.25]
  # Accept mail that matches all of an entry's `network`, `sender`, `recipient` and `from`. `from`
  # is the From header, when DKIM or DMARC vouches for it. Envelope senders can be forged, so a
  # sender without a network or `from` only prevents refusal. For example:
  #allow:
  #- {recipient: abuse@example.org}
  #- {from: partner.example}
  #- {sender: example.net, network: 192.0.2.0/24}
  # Refuse mail that matches an entry, whatever its score. For example:
  #deny:
  #- {sender: .example.com}
  # With `either`, mail that an earlier filter has marked as spam is tagged too. That verdict never
  # gets mail refused, and is not learned.
  #other_filter: ignore
  # For mail that cannot be scored: `accept`, or `tempfail` to defer it.
  #on_error: accept
  # Only add an X-Spamodds-Shadow header, and record what would have been done.
  #shadow: false
  # For tests: refuse mail with the GTUBE string, which is otherwise tagged.
  #reject_gtube: false

# The mail that your users send. A burst of spam from one login suggests that its password is
# stolen.
outgoing:
  # From this score, an outgoing message counts as spam from its login.
  #spam_score: 3.5
  # This many spam from one login within an hour are a burst.
  #burst_messages: 10
  # `log`, or also `defer` all of that login's mail until `spamodds bursts --clear`.
  #on_burst: log

# The socket that the mail server talks to, and the workers behind it.
milter:
  # `unix:PATH` or `inet:PORT@HOST`. A systemd socket overrides this. If unset, it is milter.sock in
  # the state folder. For example:
  #socket: inet:8894@127.0.0.1
  # The unix socket's permissions, in octal.
  #mode: '0660'
  # The unix socket's group, which the mail server must be in. For example:
  #group: postfix
  # How many processes score mail. If unset, there is one for each CPU. For example:
  #workers: 4
  # A worker that does not respond for this long is replaced.
  #hung_seconds: 15.0
  # How long mail in flight may delay a stop. During a restart new mail waits, so stay under
  # Postfix's milter_command_timeout of 30 s.
  #stop_seconds: 20.0

# The socket for spamc, Exim and other SpamAssassin clients.
spamd:
  # `unix:PATH` or `inet:PORT@HOST`. If unset, only a systemd socket is used. For example:
  #socket: unix:/run/spamodds/spamd.sock
  # The unix socket's permissions, in octal.
  #mode: '0660'
  # The unix socket's group, whose members may score and train. For example:
  #group: vmail
  # Who may train. `guarded` requires a unix socket that is closed to other users, or a client in
  # `spamd.tell_networks`; `anyone` trusts all who can connect, over TCP too.
  #tell: guarded
  # Under `tell: guarded`, TCP clients in these networks may train too. For example:
  #tell_networks: [192.0.2.143]
  # A larger request is refused.
  #max_message_megabytes: 256
  # A client that is silent for this long is dropped.
  #idle_seconds: 30.0
  # A client that takes longer over one request is dropped.
  #request_seconds: 300.0
  # Clients above this number wait.
  #max_connections: 200

# The record of each decision, for `search`, `report`, `explain --queue-id` and `status`.
decisions:
  # Whether decisions are recorded.
  #enabled: true
  # Also record each subject, which administrators can then read and search for.
  #subjects: false
  # A record expires after this long.
  #keep_days: 14.0
  # Above this size the oldest records are deleted. 1 MB holds about 1,400. Their index takes about
  # as much again.
  #max_megabytes: 2000

# Refused and quarantined mail, which is kept whole for `spamodds kept` and `spamodds review`.
kept:
  # Whether mail is kept. If not, quarantined mail goes to the mail server's hold queue.
  #enabled: true
  # A message is deleted after this long.
  #keep_days: 14.0
  # Above this size the oldest refused mail is deleted. Quarantined mail is never deleted to make
  # room: what does not fit goes to the mail server's hold queue.
  #max_megabytes: 1000
  # Also keep this many delivered messages a day for `spamodds review`: those that scored nearest to
  # the tag threshold. Administrators can then read them.
  #borderline_per_day: 0
  # The mail server that takes released mail. It must use this filter.
  #smtp_host: 127.0.0.1
  # That server's SMTP port.
  #smtp_port: 25

# Prometheus metrics over HTTP.
metrics:
  # The port to serve /metrics on. If unset, metrics are off. For example:
  #port: 9894
  # The address to listen on. Anyone who can reach it can read the metrics.
  #address: 127.0.0.1

# The console, which runs only if you start `spamodds web`.
web:
  # `ADDRESS:PORT`. The console speaks plain HTTP, so put a proxy with TLS before it.
  #listen: 127.0.0.1:8895
  # The address of a reverse proxy on another host, whose X-Forwarded headers are believed. Those
  # from loopback always are. For example:
  #proxy: 192.0.2.10

# How much is learned, and for how long it is kept.
learning:
  # Above this many learned messages, the oldest of the larger class expire.
  #max_messages: 200000
  # How many messages one reporter may report over spamd in 24 hours.
  #max_reports_per_day: 2000
  # How long the text of an undone or expired message is kept, so undo can restore it.
  #redo_days: 7

# Learning each night from what users did with their mail.
sweep:
  # The folders that hold the users' Maildirs. For example:
  #roots: [/var/vmail, /home]
  # Read every Dovecot user's mail through `doveadm`.
  #doveadm: false
  # The users for `doveadm`, if Dovecot cannot list them, as with a static userdb. For example:
  #doveadm_users: [ann@example.org, bob@example.org]
  # Addresses, logins and domains to leave out. What was swept from them is erased. For example:
  #exclude: [abuse@example.org, ann, example.net]
  # Folders to leave out of every mailbox, with their subfolders. `*` matches any text. For example:
  #exclude_folders: [Private, Archive/20*]
  # The most messages that one sweep reads. Mailboxes get equal shares.
  #max_messages: 30000
  # The most messages that one sweep reads from one mailbox.
  #max_per_mailbox: 1000
  # Older mail is not read.
  #max_age_days: 365
  # A swept message expires this long after it was learned.
  #keep_days: 180
  # Above this many swept messages of one user, the oldest expire.
  #keep_per_mailbox: 5000

# How token counts become log-odds.
model:
  # `calibrated`, or `bernoulli` for the textbook formula, which is overconfident.
  #estimator: calibrated
  # The log-odds of spam before a message is read. If unset, `calibrated` estimates them from swept
  # mail, and `bernoulli` uses the ratio of learned spam to ham.
  #prior_log_odds: null
  # The k that `bernoulli` adds to every count.
  #smoothing: 1.0
  # A token seen in fewer messages than this counts as unknown.
  #min_token_count: 1
  # The verdict is `untrained` until this much ham and spam is learned.
  #min_messages_per_class: 50
  # Above this many distinct tokens, the model drops the rarest.
  #max_tokens: 7000000

# What counts as evidence.
tokens:
  # The names under which this site's DKIM and DMARC verifiers write Authentication-Results headers.
  # `spamodds check` prints them. For example:
  #trusted_authserv_ids: [mx.example.org]
  # Let the milter count such headers without a queue ID. Set it only if the mail server itself
  # removes incoming headers that bear those names.
  #mta_removes_forged_results: false
