"""Authentication-Results and Received headers are read as their writers meant them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.mail.authentication import MAX_BYTES, parse_results
from spamodds.mail.received import SmtpClient, client_in, receiver_in


def read(text):
    header = parse_results(text.encode())
    return header.server.decode(), " ".join(f"{m.decode()}={r.decode()}" for m, r, _ in header.results)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('mx.test; spf=fail smtp.mailfrom="a;dmarc=pass"@x.example', "spf=fail"),
        ('mx.test; spf=fail smtp.mailfrom="a\\";dmarc=pass"@x.example', "spf=fail"),
        ("mx.test; spf=fail (a; dmarc=pass (nested; dkim=pass) \\); arc=pass)", "spf=fail"),
        ('mx.test; dkim=fail reason="(not a comment"; spf=none (say "when)', "dkim=fail spf=none"),
        ("MX.test./4F2A; DKIM=Pass header.b=ab/c+=", "dkim=pass"),
        ('(a) "mx.test" (b) 1 (c) ;\n\tdkim (d) / (e) 1 (f) = (g) pass (h)', "dkim=pass"),
        ("mx.test;dkim/1=pass;spf=none;", "dkim=pass spf=none"),
        ("mx.test; dkim/2=pass; = ; spf=pass!; dmarc=none", "dmarc=none"),
        ("mx.test; none", ""),
    ],
)
def test_results_are_read_by_the_grammar(text, found):
    assert read(text) == ("mx.test", found)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "dkim=pass",
        "mx.test 2; dkim=pass",
        "mx.test evil.test; dkim=pass",
        "mx.test; dkim=pass header.d=bank.example(.evil.test",
        'mx.test; dkim=pass header.d="bank.example',
        pytest.param(f"mx.test; dkim=pass {' ' * MAX_BYTES} header.d=a.example", id="long"),
    ],
)
def test_a_malformed_header_says_nothing(text):
    assert read(text) == ("", "")


def test_properties_and_the_queue_id_are_read():
    header = parse_results(
        b'mx/4Fa; dkim=pass reason="a b" header . d = A.example header.i="x\\"y"@a.example'
    )
    assert header.queue_id == b"4Fa"
    assert header.results[0].properties == {
        b"reason": b"a b",
        b"header.d": b"a.example",
        b"header.i": b'x"y@a.example',
    }


@given(st.lists(st.sampled_from([*'"()\\; =\n', "dmarc=pass"])).map("".join))
def test_no_text_in_a_quoted_string_or_a_comment_becomes_a_result(text):
    escaped = "".join(f"\\{letter}" if letter in '"()\\' else letter for letter in text)
    assert read(f'mx.test; spf=fail ({escaped}) smtp.mailfrom="{escaped}"@x.example')[1] == "spf=fail"


NAMED, NAMELESS = (b"192.0.2.7", b"a.example", b"pc.example"), (b"192.0.2.7", b"", b"pc.example")


@pytest.mark.parametrize(
    ("text", "client"),
    [
        ("from PC.example (a.example [192.0.2.7])\n\tby mx (Postfix) with ESMTP id 4F", NAMED),
        ("from pc.example (unknown [192.0.2.7]:4711) by mx (Postfix)", NAMELESS),
        ("from pc.example (root@a.example [192.0.2.7]) by mx (8.17.1/8.17.1)", NAMED),
        ("from pc.example (a.example [192.0.2.7] (may be forged)) by mx (8.17.1/8.17.1)", NAMELESS),
        ("from pc.example ([192.0.2.7]) by mx (8.17.1/8.17.1)", NAMELESS),
        ("from a.example ([192.0.2.7]:4711 helo=pc.example) by mx with esmtp (Exim 4.96)", NAMED),
        ("from [192.0.2.7] (port=4711 helo=pc.example) by mx with esmtp (Exim 4.96)", NAMELESS),
        ("from a.example ([192.0.2.7]) by mx with smtp (Exim 4.96)", (*NAMED[:2], b"a.example")),
        ("from [192.0.2.7] (helo=[198.51.100.1]) by mx (Exim 4.96)", (*NAMELESS[:2], b"[198.51.100.1]")),
        ("from [198.51.100.1] (unknown [192.0.2.7]) by mx (Postfix)", (*NAMELESS[:2], b"[198.51.100.1]")),
        ("from a.example (HELO pc.example) (192.0.2.7) by mx with SMTP", NAMED),
        ("from pc.example (192.0.2.7) by mx (10.0.0.1) with Microsoft SMTP Server", NAMELESS),
        ("from pc.example (a.example. [IPv6:2001:DB8:0:0:0:0:0:1]) by mx", (b"2001:db8::1", *NAMED[1:])),
        ("from pc.example (a.example [IPv6:::ffff:192.0.2.7]) by mx", NAMED),
        ('from pc.example (a.example [192.0.2.7]) (CN "with LMTP") by mx with ESMTPS', NAMED),
        ("from mx ([192.0.2.7]) by store with LMTP id 1", None),
        ("by mx (Postfix, from userid 0) id 4F", None),
        ("from pc (a [IPv6:1::2::3]) by mx", None),
    ],
)
def test_each_mail_server_names_the_client(text, client):
    assert client_in(text.encode()) == (client and SmtpClient(*client))


def test_a_client_cannot_choose_the_protocol_or_the_queue_id():
    text = b'from by (a [192.0.2.7]) (Client CN "by x with LMTP id 1") by mx (Postfix) with ESMTPS id 4F;'
    assert receiver_in(text) == (b"esmtps", b"4F")
