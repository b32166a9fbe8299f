dnl Add to /etc/mail/sendmail.mc, above the MAILER lines, then run "sendmailconfig".
dnl
dnl F=T: while the filter is down, senders are asked to try again.
dnl T=: how long to wait to connect (C), send (S), read a reply (R) and get the verdict (E).
INPUT_MAIL_FILTER(`spamodds', `S=unix:/run/spamodds/milter.sock, F=T, T=C:1m;S:1m;R:1m;E:5m')dnl
