# Settings for spamodds. Every one is optional: remove the # before a setting to change it.
# Then run `spamodds check` and `systemctl reload spamodds`.

# The folder for the ledger, the model and the decision records.
#state: /var/lib/spamodds

# A postgresql:// address, for hosts that share what they learn. Unset, SQLite in the state folder.
# For example:
#ledger: postgresql://spamodds@db.example.org/spamodds

# Scores, in natural log-odds, from which mail is acted on: 2.2 is 9:1, 4.6 is 100:1, 6.9 is 1000:1.
thresholds:
  # Mark as spam from this score.
  #tag: 2.2
  # Hold in the mail server's queue from this score. Unset, never. For example:
  #quarantine: 4.6
  # Refuse with 550 from this score. Unset, never. For example:
  #reject: 6.9

# Other thresholds for a recipient, a domain, or the subdomains of `.domain`. What an entry leaves
# out it inherits, and null turns an action off. For example:
#overrides:
#  example.org: {tag: 3.0}
#  postmaster@example.org: {reject: null}

# Mail that is not judged by its score alone.
policy:
  # Mail from these networks passes unscored, like authenticated mail and mail on an ORIGINATING
  # service. For example:
  #outgoing_networks: [10.0.0.0/8]
  # Mail from these networks (a backup MX, fetchmail) is never refused, since they would bounce it
  # to a forged sender. For example:
  #relay_networks: [192.0.2.25]
  # Accept mail that matches all of an entry's `network`, `sender` and `recipient`. Senders can be
  # forged, so a sender without a network only prevents refusal. For example:
  #allow:
  #- {recipient: abuse@example.org}
  #- {sender: example.net, network: 192.0.2.0/24}
  # Refuse mail that matches an entry, whatever its score. For example:
  #deny:
  #- {sender: .example.com}
  # For mail that cannot be scored: `accept`, or `tempfail` to defer it.
  #on_error: accept
  # Only add an X-Spamodds-Shadow header, and record what would have been done.
  #shadow: false
  # For tests: refuse mail with the GTUBE string, which is otherwise tagged.
  #reject_gtube: false

# The socket that the mail server talks to, and the workers behind it.
milter:
  # `unix:PATH` or `inet:PORT@HOST`. A socket from systemd goes before it. Unset, milter.sock in the
  # state folder. For example:
  #socket: inet:8894@127.0.0.1
  # The unix socket's permissions, in octal.
  #mode: '0660'
  # The unix socket's group, which the mail server must be in. For example:
  #group: postfix
  # How many processes score mail. Unset, one for each CPU. For example:
  #workers: 4
  # A worker that shows no sign of life for this long is replaced.
  #hung_seconds: 15.0
  # How long mail in flight may delay a stop. In a restart new mail waits meanwhile, so stay under
  # Postfix's milter_command_timeout of 30 s.
  #stop_seconds: 20.0

# The socket for spamc, Exim and other SpamAssassin clients.
spamd:
  # `unix:PATH` or `inet:PORT@HOST`. Unset, only a socket from systemd is served. For example:
  #socket: unix:/run/spamodds/spamd.sock
  # The unix socket's permissions, in octal.
  #mode: '0660'
  # The unix socket's group, whose members may score and teach. For example:
  #group: vmail
  # Who may teach. `guarded` needs a unix socket that is closed to other users; `anyone` trusts all
  # who can connect, over TCP too.
  #tell: guarded
  # A larger request is refused.
  #max_message_megabytes: 256
  # A client that is silent for this long is dropped.
  #idle_seconds: 30.0
  # A client that takes longer over one request is dropped.
  #request_seconds: 300.0
  # Further clients wait their turn.
  #max_connections: 200

# The record of each decision, for `explain --queue-id` and `status`. It holds no subject or body.
decisions:
  # Whether decisions are recorded.
  #enabled: true
  # A record expires after this long.
  #keep_days: 14.0
  # Past this size the oldest records expire early. 1 MB holds about 1,400.
  #max_megabytes: 2000

# Prometheus metrics over HTTP.
metrics:
  # The port to serve /metrics on. Unset, there are none. For example:
  #port: 9894
  # The address to listen on. Anyone who can reach it can read the metrics.
  #address: 127.0.0.1

# How much is learned, and for how long it is kept.
learning:
  # Past this many learned messages, the oldest of the larger class expire.
  #max_messages: 200000
  # How many messages one reporter may teach over spamd in 24 hours.
  #max_reports_per_day: 2000
  # How long the text of an undone message is kept, so that the undo can be undone.
  #redo_days: 7

# How token counts become log-odds.
model:
  # `calibrated`, or `bernoulli` for the textbook formula, which is overconfident.
  #estimator: calibrated
  # The log-odds of spam before a message is read. Unset, `calibrated` takes 0 and `bernoulli` takes
  # the mix of the learned mail.
  #prior_log_odds: null
  # The k that `bernoulli` adds to every count.
  #smoothing: 1.0
  # A token seen in fewer messages than this counts as unknown.
  #min_token_count: 1
  # The verdict is `untrained` until this much ham and spam is learned.
  #min_messages_per_class: 50
  # Past this many distinct tokens the rarest leave the model file.
  #max_tokens: 7000000

# What counts as evidence.
tokens:
  # Hosts whose Authentication-Results headers count. Anyone can forge the others.
  #trusted_authserv_ids: []
