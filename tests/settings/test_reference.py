import re

from spamodds.settings.document import every_key, read_settings
from spamodds.settings.reference import reference_page, sample_file
from spamodds.settings.schema import Settings
from spamodds.settings.shape import Shape
from testkit.basics import CHECKOUT

KEYS = set(every_key(Shape(Settings)))


def test_the_sample_file_is_the_schemas():
    stored = (CHECKOUT / "config/spamodds.yaml").read_text()
    assert stored == sample_file(), "run: spamodds show config > config/spamodds.yaml"


def test_the_reference_page_is_the_schemas():
    stored = (CHECKOUT / "docs/settings.md").read_text()
    assert stored == reference_page(), "run: spamodds show settings > docs/settings.md"


def test_the_reference_page_names_every_setting_and_no_other():
    assert set(re.findall(r"^(?:\| `|## )([\w.]+)", reference_page(), re.MULTILINE)) == KEYS


def test_the_sample_file_changes_nothing_as_it_is():
    assert read_settings(sample_file().encode()) == Settings()


def test_the_sample_file_is_valid_with_every_setting_uncommented():
    settings = read_settings(re.sub(r"(?m)^( *)#(?! \S)", r"\1", sample_file()).encode())
    assert settings.thresholds.reject == 6.9
    assert (len(settings.policy.allow), len(settings.overrides)) == (3, 2)


def test_the_docs_name_only_settings_that_exist():
    sections = "|".join(key for key in KEYS if any(other.startswith(f"{key}.") for other in KEYS))
    pages = [CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md")]
    named = {key for page in pages for key in re.findall(rf"`((?:{sections})\.\w+)[`:]", page.read_text())}
    suffixes = ".py", ".md", ".sock", ".address", ".base", ".delta", ".lock", ".progress", ".sqlite"
    file_names = {key for key in named if key.endswith(suffixes)}
    assert named - file_names - KEYS == set()
