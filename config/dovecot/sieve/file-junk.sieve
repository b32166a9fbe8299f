require ["fileinto", "mailbox"];

# Senders cannot forge this header: spamodds removes theirs.
if header :is "X-Spam-Flag" "YES" {
  fileinto :create "Junk";
  stop;
}
