require ["copy", "environment", "imapsieve", "regex", "special-use", "variables", "vnd.dovecot.pipe"];

if environment :matches "imap.mailbox" "*" {
  set "folder" "${1}";
}
set "name" "${folder}";
if string :comparator "i;ascii-casemap" :regex "${folder}" "^(.*[./])?no[nt]?[ _-]*(spam|junk)$" {
  set "name" "${1}";
}

# Deleting spam, or sorting it into another spam folder, does not make it good mail.
# Mail clients make such folders of their own, so the usual names count too.
# These are the names that `spamodds learn --mailbox` knows. Sieve ignores case only in ASCII.
set "edge" "[[:space:][:punct:]0-9]";
if anyof (
  specialuse_exists "${folder}" "\\Trash",
  specialuse_exists "${folder}" "\\Junk",
  string :comparator "i;ascii-casemap" :regex "${name}" [
    "spam|junk|quarant|phish|trash|deleted|papierkorb|спам|Спам|СПАМ|корзин|Корзин",
    "КОРЗИН|карантин|Карантин|КАРАНТИН|已删除|垃圾|迷惑|ゴミ箱|스팸"
  ],
  string :comparator "i;ascii-casemap" :regex "/${name}/" [
    "${edge}(bulk.?mail|unerwünscht|UNERWÜNSCHT|unerwunscht|indésirables|INDÉSIRABLES)${edge}",
    "${edge}(indesirables|courrier.?indésirable|COURRIER.?INDÉSIRABLE|courrier.?indesirable)${edge}",
    "${edge}(éléments.?indésirables|Éléments.?indésirables|ÉLÉMENTS.?INDÉSIRABLES)${edge}",
    "${edge}(elements.?indesirables|pourriel|pourriels|correo.?no.?deseado|no.?deseado)${edge}",
    "${edge}(correo.?basura|posta.?indesiderata|indesiderata|lixo.?eletrônico)${edge}",
    "${edge}(LIXO.?ELETRÔNICO|lixo.?eletronico|lixo.?eletrónico|LIXO.?ELETRÓNICO)${edge}",
    "${edge}(ongewenste.?e.?mail|ongewenst|skräppost|SKRÄPPOST|skrappost|søppelpost)${edge}",
    "${edge}(SØPPELPOST|uønsket.?post|UØNSKET.?POST|uønsket.?e.?post|UØNSKET.?E.?POST)${edge}",
    "${edge}(uønsket.?mail|UØNSKET.?MAIL|roskaposti|wiadomości.?śmieci|Wiadomości.?Śmieci)${edge}",
    "${edge}(WIADOMOŚCI.?ŚMIECI|wiadomosci.?smieci|niechciane|nevyžádaná.?pošta)${edge}",
    "${edge}(NEVYŽÁDANÁ.?POŠTA|nevyzadana.?posta|nevyžiadaná.?pošta|NEVYŽIADANÁ.?POŠTA)${edge}",
    "${edge}(nevyziadana.?posta|levélszemét|LEVÉLSZEMÉT|levelszemet|gereksiz.?e.?posta)${edge}",
    "${edge}(istenmeyen|e.?mail.?nedorit|нежелательная.?почта|Нежелательная.?почта)${edge}",
    "${edge}(Нежелательная.?Почта|НЕЖЕЛАТЕЛЬНАЯ.?ПОЧТА|небажана.?пошта|Небажана.?пошта)${edge}",
    "${edge}(Небажана.?Пошта|НЕБАЖАНА.?ПОШТА|ανεπιθύμητα|Ανεπιθύμητα|ΑΝΕΠΙΘΎΜΗΤΑ|ανεπιθυμητα)${edge}",
    "${edge}(Ανεπιθυμητα|ΑΝΕΠΙΘΥΜΗΤΑ|ανεπιθύμητη.?αλληλογραφία|Ανεπιθύμητη.?αλληλογραφία)${edge}",
    "${edge}(Ανεπιθύμητη.?Αλληλογραφία|ΑΝΕΠΙΘΎΜΗΤΗ.?ΑΛΛΗΛΟΓΡΑΦΊΑ|ανεπιθυμητη.?αλληλογραφια)${edge}",
    "${edge}(Ανεπιθυμητη.?αλληλογραφια|Ανεπιθυμητη.?Αλληλογραφια|ΑΝΕΠΙΘΥΜΗΤΗ.?ΑΛΛΗΛΟΓΡΑΦΙΑ)${edge}",
    "${edge}(דואר.?זבל|정크.?메일|bin|wastebasket|expunged|gelöscht|GELÖSCHT|geloscht)${edge}",
    "${edge}(gelöschte.?elemente|GELÖSCHTE.?ELEMENTE|geloschte.?elemente|gelöschte.?objekte)${edge}",
    "${edge}(GELÖSCHTE.?OBJEKTE|geloschte.?objekte|corbeille|éléments.?supprimés)${edge}",
    "${edge}(Éléments.?supprimés|ÉLÉMENTS.?SUPPRIMÉS|elements.?supprimes|papelera)${edge}",
    "${edge}(elementos.?eliminados|cestino|posta.?eliminata|lixeira|lixo|itens.?excluídos)${edge}",
    "${edge}(ITENS.?EXCLUÍDOS|itens.?excluidos|itens.?eliminados|prullenbak|prullenmand)${edge}",
    "${edge}(verwijderde.?items|papperskorg|papperskorgen|borttagna.?objekt|papirkurv)${edge}",
    "${edge}(slettet.?post|slettede.?elementer|roskakori|poistetut|kosz|elementy.?usunięte)${edge}",
    "${edge}(ELEMENTY.?USUNIĘTE|elementy.?usuniete|koš|KOŠ|kos|odstraněná.?pošta)${edge}",
    "${edge}(ODSTRANĚNÁ.?POŠTA|odstranena.?posta|kuka|törölt.?elemek|TÖRÖLT.?ELEMEK)${edge}",
    "${edge}(torolt.?elemek|çöp.?kutusu|Çöp.?kutusu|ÇÖP.?KUTUSU|cop.?kutusu|silinmiş.?öğeler)${edge}",
    "${edge}(Silinmiş.?Öğeler|SILINMIŞ.?ÖĞELER|silinmis.?ogeler|удаленные|Удаленные|УДАЛЕННЫЕ)${edge}",
    "${edge}(кошик|Кошик|КОШИК|удалённые|Удалённые|УДАЛЁННЫЕ|видалені|Видалені|ВИДАЛЕНІ)${edge}",
    "${edge}(gelöschte|GELÖSCHTE|geloschte|supprimés|SUPPRIMÉS|supprimes|eliminados|κάδος)${edge}",
    "${edge}(Κάδος|ΚΆΔΟΣ|καδος|Καδος|ΚΑΔΟΣ|διαγραμμένα|Διαγραμμένα|ΔΙΑΓΡΑΜΜΈΝΑ|διαγραμμενα)${edge}",
    "${edge}(Διαγραμμενα|ΔΙΑΓΡΑΜΜΕΝΑ|אשפה|ごみ箱|削除済みアイテム|휴지통|지운.?편지함|bulk)${edge}"
  ]
) {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "report" ["ham", "${1}"];
}
