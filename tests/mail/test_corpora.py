"""The parser against public mail, Python's own parser, and the MIME samples' expected results."""

import email
import json
import re

from spamodds.mail.charsets import to_utf8
from spamodds.mail.headers import first
from spamodds.mail.mime import parse
from spamodds.mail.values import parameter
from testkit.tokens import TOKENIZER


def files(corpora, *patterns):
    found = [path for pattern in patterns for path in sorted(corpora.glob(pattern))]
    assert found
    return found


def letters(data):
    return re.sub(rb"[^A-Za-z]", b"", data)


def test_no_real_message_fails_or_hits_a_limit(corpora):
    for path in files(
        corpora, "spamassassin/*/*", "spam-2026/*.eml", "mime/**/*.eml", "enron/*/*/*", "mit*/*/*"
    ):
        assert not TOKENIZER.read(parse(path.read_bytes())).limits, path


def test_wherever_python_finds_body_text_so_do_we(corpora):
    for path in files(corpora, "spamassassin/*/*", "spam-2026/*.eml", "mime/**/*.eml"):
        raw = path.read_bytes()
        ours = letters(b"".join(part.text for part in parse(raw).parts))
        for part in email.message_from_bytes(raw).walk():
            if part.get_content_type() in ("text/plain", "text/html") and not part.get_filename():
                text = part.get_payload(decode=True)
                # Python hands back what it could not decode, and also an attachment.
                if not part.defects and part.get_content_disposition() != "attachment":
                    assert letters(text)[-60:-20] in ours, path


def expected_texts(sample):
    for number in {*sample["text_body"], *sample["html_body"]}:
        body = sample["parts"][number]["body"]
        if isinstance(body, dict) and (text := body.get("Text") or body.get("Html")):
            yield text


def test_the_mime_samples_give_their_expected_subjects_and_bodies(corpora):
    checked = 0
    for path in files(corpora, "mime/**/*.eml"):
        if not path.with_suffix(".json").exists():
            continue
        sample, message = json.loads(path.with_suffix(".json").read_text()), parse(path.read_bytes())
        charsets = [parameter(first(part.headers, "content-type"), b"charset") for part in message.parts]
        ours = b"".join(
            to_utf8(part.text, charset) for part, charset in zip(message.parts, charsets, strict=True)
        )
        for text in expected_texts(sample):
            assert "".join(text.split()) in "".join(ours.decode().split()), path
            checked += 1
        subjects = [each["value"] for each in sample["parts"][0]["headers"] if each["name"] == "subject"]
        if len(subjects) == 1 and "Text" in subjects[0]:
            assert message.header("subject").split() == subjects[0]["Text"].split(), path
    assert checked > 30
