import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.errors import ConfigError
from spamodds.settings import load
from spamodds.settings.document import Mistake, read_settings
from spamodds.settings.load import load_settings
from spamodds.settings.policy import Entry, Thresholds
from spamodds.settings.reference import sample_file
from spamodds.settings.schema import Settings
from spamodds.settings.sockets import parse_socket


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "spamodds.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(path, None)

    return read


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "thresholds:\n  #tag: 3\npolicy:\n  allow:\n"])
def test_every_setting_is_optional(read, text):
    assert read(text) == Settings()


CLEAN = "thresholds:\n  tag: 3.0\n  reject: 10.0\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\xa0"),
        "thresholds: {tag: 3, reject: 1e1}",
        'Thresholds:\n    TAG: "3"\n    reject: +10.\n    quarantine: None\n',
        "thresholds:\n  <<: {tag: 1, reject: 10}\n  tag: 3\n  quarantine: off\n",
        '{"thresholds": {"tag": 3.0, "reject": 10.0, "quarantine": null}}',
    ],
)
def test_a_file_reads_the_same_however_it_is_typed(read, text):
    assert read(text).thresholds == Thresholds(tag=3.0, reject=10.0)


def test_examples_can_be_pasted_at_the_end_of_the_sample_file(read):
    pasted = "thresholds: {tag: 3}\nsweep:\n  roots: [/var/vmail]\nthresholds:\n  reject: 10\n"
    settings = read(sample_file() + pasted + "overrides: {a.example: }\noverrides: {b.example: }\n")
    assert (settings.thresholds, settings.sweep.roots) == (Thresholds(tag=3.0, reject=10.0), ("/var/vmail",))
    assert list(settings.overrides) == ["a.example", "b.example"]


@pytest.mark.parametrize("mode", ["0660", "660", "'0660'", "0o660"])
def test_a_mode_is_octal_with_or_without_quotes(read, mode):
    assert read(f"milter:\n  mode: {mode}").milter.mode == "0660"


def test_yaml_does_not_guess_what_a_value_is(read):
    settings = read("milter: {group: 0100, workers: 010}\npolicy: {shadow: Yes, deny: {sender: no}}")
    assert (settings.milter.group, settings.milter.workers) == ("0100", 10)
    assert settings.policy.shadow is True
    assert settings.policy.deny == (Entry(sender="no"),)


def test_networks_can_be_pasted_from_main_cf(read):
    policy = read("policy:\n  outgoing-networks: 10.0.0.0/8, 192.0.2.1 [::1]/128").policy
    assert policy.outgoing_networks == ("10.0.0.0/8", "192.0.2.1/32", "::1/128")


def test_a_folder_name_is_never_split_at_its_spaces(read):
    with pytest.raises(ConfigError, match="'Personal Mail' could be one name or several"):
        read("sweep: {exclude_folders: Personal Mail}")
    assert read("sweep: {exclude_folders: [Personal Mail]}").sweep.exclude_folders == ("Personal Mail",)
    assert read("sweep:\n  exclude_folders: Private, Old").sweep.exclude_folders == ("Private", "Old")


def test_addresses_are_stored_in_one_spelling(read):
    overrides = read("overrides: {'@Example.ORG.': , '*.example.org': , <Jo@Bücher.example>: }").overrides
    assert list(overrides) == ["example.org", ".example.org", "jo@xn--bcher-kva.example"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold:\n  tag: 1", ":1: 'treshold' is not a setting; did you mean thresholds?"),
        ("thresholds:\n  rejcet: 5", ":2: thresholds: 'rejcet' is not a setting; did you mean reject?"),
        ("thresholds:\nreject: 5", "`reject:` belongs indented under `thresholds:`"),
        ("thresholds.reject: 5", "`reject:` belongs indented under `thresholds:`"),
        ("thresholds: {zzz: 5}", "the settings here are tag, quarantine, reject"),
        ("thresholds:\n  tag: high", ":2: thresholds.tag: 'high' is not valid; write a number"),
        (
            "thresholds:\n  tag: 2,2",
            "thresholds.tag: '2,2' is not valid; write the number with a decimal point",
        ),
        ("thresholds:\n  tag: nan", "thresholds.tag: 'nan' is not valid"),
        ("thresholds:\n  tag:", "thresholds.tag: has no value"),
        ("thresholds:\n  tag:3", "with a space after the colon"),
        ("thresholds:\n  tag: [3]", "thresholds.tag: expected one value, not a list"),
        ("thresholds:\n  tag: 1\n  tag: 2", ":3: thresholds.tag: is given twice"),
        ("thresholds: {tag: 1}\nthresholds: {tag: 2}", ":2: thresholds.tag: is given twice"),
        ("overrides:\n  a.example:\n  A.example:", ":3: overrides.a.example: is given twice"),
        ("thresholds: {reject: 1}", "thresholds.reject (1.0) is below thresholds.tag (2.2)"),
        ("thresholds: {reject: 5, quarantine: 6}", "reject (5.0) is below thresholds.quarantine (6.0)"),
        ("thresholds: {reject: 5}\noverrides: {a.example: {tag: 6}}", "overrides.a.example.reject (5.0) is"),
        ("thresholds:\n\ttag: 3", ":2: not valid YAML: YAML allows no tabs"),
        ("overrides:\n  @example.org: {}", "in quotes"),
        ("overrides:\n  *.example.org: {}", "in quotes"),
        ("policy:\n  allow:\n    - {}", ":3: policy.allow: give a network, a sender, a recipient or `from`"),
        (
            "policy:\n  allow: [a@example.org]",
            "write `network: VALUE` or `sender: VALUE` or `recipient: VALUE`",
        ),
        ("policy:\n  deny: [sender: '*']", "policy.deny.sender: '*' is not valid"),
        ("policy:\n  deny: [{sender: , network: 10.0.0.0/8}]", "policy.deny.sender: has no value"),
        ("policy:\n  relay_networks: [10.1.2.3/8]", "write 10.0.0.0/8 for the network, or 10.1.2.3 for"),
        ("policy:\n  on_error: drop", "write accept or tempfail"),
        ("policy:\n  shadow: maybe", "write true or false"),
        ("milter:\n  workers: 0", "write a whole number, at least 1, at most 512"),
        ("milter:\n  workers: 1.5", "write a whole number"),
        ("milter:\n  socket: unix:spamodds/milter.sock", "give the absolute path"),
        ("milter:\n  mode: rw-", "three octal digits"),
        ('state: "/a\\0b"', "state: "),
        ("# caf\xe9".encode("latin-1"), "save it as UTF-8"),
        pytest.param("state: " + "[" * 1000, "nested too deeply", id="deep"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(read, text, message):
    with pytest.raises(ConfigError, match=r"spamodds\.yaml") as raised:
        read(text)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "ledger: mysql://u:hunter2@db/x",
        "ledger: host=db password=hunter2",
        "ledger:postgresql://u:hunter2@db/x",
        "ledger: postgresql://u:hunter2@db/x: y",
        'ledger: "postgresql://u:hunter2@db/x',
        "ledger: {postgresql://u:hunter2@db/x}",
        "ledger: *hunter2",
        "ledger: !hunter2! x",
        "thresholds: {tag: 'postgresql://u:hunter2@db/x'}",
        "postgresql://u:hunter2@db/x: 1",
    ],
)
def test_no_password_appears_in_an_error(read, text):
    with pytest.raises(ConfigError) as raised:
        read(text)
    assert "hunter2" not in str(raised.value)


FRAGMENTS = ["policy:", "overrides:", "allow:", "state:", "tag:", "<<:", "&a", "*a", "!!set", "? ", "1", "x"]


@given(st.lists(st.sampled_from([*FRAGMENTS, *" \n-[]{},:'"])).map("".join))
def test_any_text_gives_settings_or_a_message(text):
    try:
        outcome = read_settings(text.encode())
    except Mistake as mistake:
        outcome = str(mistake)
    assert outcome


def test_the_default_file_is_read_unless_a_state_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr(load, "DEFAULT_FILE", tmp_path / "default.yaml")
    assert load_settings(None, None) == Settings()
    load.DEFAULT_FILE.write_text("thresholds: {tag: 3}\nstate: data")
    assert load_settings(None, None).thresholds.tag == 3
    assert load_settings(None, None).state == str(tmp_path / "data")
    assert load_settings(None, tmp_path) == Settings(state=str(tmp_path))
    assert load_settings(load.DEFAULT_FILE, tmp_path).state == str(tmp_path)


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match=r"absent\.yaml: cannot read the settings: No such file"):
        load_settings(tmp_path / "absent.yaml", None)


def test_yaml_is_not_imported_without_a_file():
    program = (
        "import sys, spamodds.settings.load as m; m.load_settings(None, '.'); print('yaml' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"False\n"


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("unix:/run/a:b", "/run/a:b"),
        ("local:/run/a", "/run/a"),
        ("/run/a", "/run/a"),
        ("inet:8894@192.0.2.1", ("192.0.2.1", 8894)),
        ("inet:localhost:8894", ("localhost", 8894)),
        ("inet:[::1]:8894", ("::1", 8894)),
        ("inet6:8894@::1", ("::1", 8894)),
        ("inet:8894", ("127.0.0.1", 8894)),
    ],
)
def test_sockets_are_spelt_as_either_mail_server_spells_them(text, address):
    assert parse_socket(text) == address
