require ["editheader", "environment", "fileinto", "mailbox", "variables",
  "vnd.dovecot.environment", "vnd.dovecot.execute"];

# Senders cannot forge these headers: spamodds removes theirs.

# The verdict may differ between users, so ask for this one's. Without an answer, the headers stand.
if header :matches "X-Spamodds-Taste" "*" {
  set "question" "X-Spamodds-Taste: ${1}";
  deleteheader "X-Spamodds-Taste";
  set "status" "";
  if execute :input "${question}" :output "verdict" "spamodds-ask" "${env.vnd.dovecot.username}" {
    if header :is "X-Spam-Flag" "YES" {
      if string :matches "${verdict}" "ham,*" { set "status" "No, rule=${1}"; }
    } elsif string :matches "${verdict}" "spam,*" {
      set "status" "Yes, rule=${1}";
    }
  }
  # Mail clients and `spamodds sweep` go by the headers, so they must agree with the folder.
  if allof (not string :is "${status}" "", header :matches "X-Spam-Status" "*filter=spamodds*") {
    deleteheader "X-Spam-Flag";
    deleteheader "X-Spam-Level";
    deleteheader "X-Spam-Score";
    deleteheader "X-Spam-Status";
    addheader "X-Spam-Status" "${status} filter=spamodds${2}";
    if string :matches "${status}" "Yes*" { addheader "X-Spam-Flag" "YES"; }
  }
}

if header :is "X-Spam-Flag" "YES" {
  fileinto :create "Junk";
  stop;
}
