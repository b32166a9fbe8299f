"""PostgreSQL servers as sites really set them up."""

import os
import subprocess

import psycopg

from spamodds.filter.maintenance import back_up, restore
from spamodds.ledger.records import Outcome
from testkit.basics import wait_for
from testkit.ledger import HAM, SPAM, mail

A, B, C = map(mail, range(3))


def test_a_latin1_database_holds_any_name(hosts, server, monkeypatch, tmp_path):
    monkeypatch.setattr("spamodds.filter.learning.CHUNK_MESSAGES", 1)
    with psycopg.connect(server.url(), autocommit=True) as link:
        link.execute("CREATE DATABASE latin1 ENCODING 'LATIN1' TEMPLATE template0")
    host, copy = hosts(server.url("latin1")), hosts()
    host.learn(SPAM, A, B, source="/home/jörg/Спам")
    assert host.trainer.report(C, HAM, "анна") is Outcome.LEARNED
    back_up(host.trainer, tmp_path / "backup")
    restore(copy.trainer, tmp_path / "backup")
    assert (copy.history()[0].reporter, copy.history()[1].source) == ("анна", "/home/jörg/Спам")


def test_verify_full_trusts_the_systems_authorities_or_the_named_one(
    hosts, server, new_ledger, monkeypatch, capsys
):
    key, certificate = server.folder / "key.pem", server.folder / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    certificate.chmod(0o644)
    os.chown(key, server.folder.stat().st_uid, -1)
    with psycopg.connect(server.url(), autocommit=True) as link:
        for name, value in (("ssl_key_file", key), ("ssl_cert_file", certificate), ("ssl", "on")):
            link.execute(f"ALTER SYSTEM SET {name} = '{value}'")
        link.execute("SELECT pg_reload_conf()")
        try:
            wait_for(lambda: link.execute("SHOW ssl").fetchone() == ("on",), "TLS")
            address = f"{new_ledger()}&sslmode=verify-full"
            assert "certificate verify failed" in hosts(address).run(capsys, "history").err
            assert hosts(f"{address}&sslrootcert={certificate}").run(capsys, "history").status == 0
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
            assert hosts(address).run(capsys, "history").status == 0
        finally:
            link.execute("ALTER SYSTEM RESET ssl")
            link.execute("SELECT pg_reload_conf()")
