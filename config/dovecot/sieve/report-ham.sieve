require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.pipe"];

if environment :matches "imap.mailbox" "*" {
  set "folder" "${1}";
}

# Deleting spam, or sorting it into another spam folder, does not make it good mail.
# Mail clients make such folders of their own, so the usual names count too.
if anyof (
  specialuse_exists "${folder}" "\\Trash",
  specialuse_exists "${folder}" "\\Junk",
  string :matches "${folder}" [
    "*Trash*", "*Deleted*", "*Junk*", "*Spam*", "Bin",
    "*Papierkorb*", "*Gelöscht*", "*Corbeille*", "*supprimés*", "*Papelera*", "*eliminados*",
    "*Cestino*", "*Lixeira*", "*Prullenbak*", "*Kosz", "*Корзина*", "*ゴミ箱*", "*已删除*"
  ]
) {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "report" ["ham", "${1}"];
}
