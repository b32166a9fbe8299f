"""Indexes and tables, as people type them and spreadsheets save them."""

import gzip
import os

import pytest

from spamodds.label import Label
from spamodds.mail.text import body_text
from spamodds.sources import Item, TableOptions, read, read_index, read_table
from tests.sources.support import mail, problems, spamodds, subjects, write

INDEXES = {
    "clean": "ham data/one\nspam data/two words\n",
    "tabs and case": "HAM\tdata/one\r\nSpam\tdata/two words",
    "mark, comments, gaps": "\ufeff# May\n\n  ham   data/one  \n\nspam data/two words  # reported\n",
    "quotes": "ham './data/one'\nspam \"data/two words\"\n",
    "windows": "ham data\\one\r\nspam data\\two words\r\n".encode("utf-16"),
    "spreadsheet": 'label;path\nham;data/one\n;\n"spam";"data/two words"\n',
    "old mac": "ham data/one\rspam data/two\\ words\r",
}
ROWS = [("ham", "See you, at the café"), ("spam", 'WIN a "prize"')]
TABLES = {
    "named": 'label,text\nham,"See you, at the café"\nspam,"WIN a ""prize"""\n',
    "no header": 'ham\tSee you, at the café\nspam\tWIN a "prize"\n',
    "latin-1, spilt": 'v1,v2,,\r\nham,"See you,",at the café,\r\nspam,"WIN a ""prize""",,\r\n'.encode(
        "latin-1"
    ),
    "title": 'Texts of May\n\nId;Message;Category\n1;See you, at the café;Ham\n;;\n2;WIN a "prize";SPAM\n',
    "flags": '\ufefftext,spam\n"See you, at the café",0\n"WIN a ""prize""",1\n',
    "foreign names": 'Nr,Inhalt,Art\n1,"See you, at the café",ham\n2,"WIN a ""prize""",spam\n',
    "excel unicode": 'class\tsms\r\nham\tSee you, at the café\r\nspam\t"WIN a ""prize"""\r\n'.encode(
        "utf-16"
    ),
    "gzip": gzip.compress('ham|See you, at the café\nspam|WIN a "prize"\n'.encode()),
}


def rows(entries):
    return [(entry.label, body_text(entry.message()).strip()) for entry in entries if isinstance(entry, Item)]


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "data/one", mail("one"))
    write(tmp_path / "data/two words", mail("two"))
    return tmp_path


@pytest.mark.parametrize("opener", [read_index, read])
@pytest.mark.parametrize("form", INDEXES)
def test_an_index_reads_the_same_however_it_is_typed(folder, form, opener):
    entries = list(opener(write(folder / "index", INDEXES[form])))
    assert [entry.label for entry in entries] == ["ham", "spam"]
    assert subjects(entries) == ["one", "two"]


def test_a_bad_line_is_named_and_the_rest_is_read(folder):
    index = write(folder / "index", "hma data/one\nspam data/gone\nham\nspam index\nham data\n")
    entries = list(read_index(index))
    assert subjects(entries) == ["one", "two"]
    assert [problem.name for problem in problems(entries)] == [
        f"{index}:1",
        f"{folder}/data/gone",
        f"{index}:3",
        index,
    ]
    assert all(problem.status for problem in problems(entries))


@pytest.mark.parametrize("content", [mail("one"), "", b"\x89PNG\0\n\1"])
def test_another_file_given_as_an_index_gets_one_message(tmp_path, content):
    [problem] = read_index(write(tmp_path / "index", content))
    assert "not an index" in problem.reason


def test_paths_that_are_missing_are_not_taken_for_texts(tmp_path):
    entries = list(read(write(tmp_path / "index", "ham\tgone/1\nspam\tgone/2\n")))
    assert [problem.status for problem in entries] == [os.EX_NOINPUT] * 2


def test_an_index_in_a_folder_does_not_double_its_mail(folder):
    write(folder / "index", INDEXES["clean"])
    assert subjects(read(str(folder))) == ["one", "two"]


@pytest.mark.parametrize("opener", [read, read_table, read_index])
@pytest.mark.parametrize("form", TABLES)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, form, opener):
    entries = list(opener(write(tmp_path / "texts", TABLES[form])))
    assert (rows(entries), problems(entries)) == (ROWS, [])


def test_an_unquoted_separator_stays_in_the_text(tmp_path):
    assert rows(read(write(tmp_path / "t.csv", "label,text\nham,yes,please\n"))) == [("ham", "yes please")]


def test_a_column_without_a_name_is_not_taken_for_text(tmp_path):
    table = "ham,1,good morning\nSpam.,2,cheap pills\nham,3,yes,please\n"
    texts = [text for _, text in rows(read(write(tmp_path / "t.csv", table)))]
    assert texts == ["good morning", "cheap pills", "yes please"]


def test_a_stray_quote_swallows_no_rows_and_a_quoted_line_break_stays(tmp_path):
    table = 'ham\t"so she said\nspam\t"Win" now\nham\t"two\nlines"\nspam\t"end'
    texts = [text for _, text in rows(read(write(tmp_path / "t.tsv", table)))]
    assert texts == ['"so she said', '"Win" now', "two\nlines", '"end']


def test_a_quote_that_is_never_closed_is_reported(tmp_path):
    entries = list(read(write(tmp_path / "t.csv", 'label,text\n0,fine\n1,"open\nand\n0,next\n1,last\n')))
    assert rows(entries)[0] == ("ham", "fine")
    assert "line 3" in problems(entries)[0].reason


def test_columns_can_be_chosen_by_name_or_number(tmp_path):
    path = write(tmp_path / "t", "a,b,verdict,c\nfirst,x,1,second\n")
    assert rows(read_table(path, TableOptions("Verdict", ["a", "4"]))) == [("spam", "first second")]
    [problem] = read_table(path, TableOptions("label", ["a"]))
    assert "no column is named 'label'" in problem.reason


def test_subject_sender_and_date_columns_become_headers(tmp_path):
    table = 'Subject,Message,Spam/Ham,Date\n"Hi\nX-Forged: 1",Body,ham,2026-01-05\n'
    [item] = read(write(tmp_path / "t.csv", table))
    assert [item.message().header(name) for name in ("subject", "date")] == ["Hi X-Forged: 1", "2026-01-05"]
    assert rows([item]) == [("ham", "Body")]


def test_a_row_with_a_bad_label_is_named(tmp_path):
    path = write(tmp_path / "t.csv", "label,text\nhma,one\nham,two\nspam,three\n")
    entries = list(read(path))
    assert (len(rows(entries)), problems(entries)[0].name) == (2, f"{path}:2")


def test_a_tables_ham_is_never_learned_as_spam(tmp_path):
    entries = list(read(write(tmp_path / "t.csv", TABLES["named"]), Label.SPAM))
    assert (rows(entries), problems(entries)[0].status) == (ROWS[1:], os.EX_DATAERR)


def test_a_table_without_labels_takes_none_from_its_name(tmp_path):
    done = spamodds(tmp_path / "state", "learn", write(tmp_path / "spam.csv", "kind,text\na,hello\nb,win\n"))
    assert (done.returncode, done.stdout[:9]) == (os.EX_USAGE, "0 learned")


def test_score_keeps_the_order_of_its_sources(folder):
    index, table = write(folder / "index", INDEXES["clean"]), "label,text\nham,привет\n".encode("koi8-r")
    arguments = ["--csv", write(folder / "t", table), "--encoding", "koi8-r", "--index", index]
    done = spamodds(folder / "state", "score", folder / "data/one", *arguments)
    names = [line.split("\t")[2].removeprefix(f"{folder}/") for line in done.stdout.splitlines()]
    assert names == ["data/one", "t:2", "data/one", "data/two words"]
    assert rows(read_table(str(folder / "t"), TableOptions(encoding="koi8-r"))) == [("ham", "привет")]
