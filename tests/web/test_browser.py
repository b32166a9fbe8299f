"""The console in Chromium, behind nginx as the manual sets it up."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from spamodds.decisions.kept.store import KeptMail
from testkit.basics import wait_for
from testkit.console import PASSWORD, chromium, documented_proxy, emulate, running_console
from tests.web.support import HOSTILE, MARKUP, PAGES

FAULTS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const outside = (address) => !address.startsWith(arguments[0]);
const unnamed = (field) => !field.labels.length && !field.ariaLabel;
return [
  window.hacked && "a script from mail ran",
  all("main :is(script, img, iframe, #planted)").length && "markup from mail is live",
  all("a[href]").some((a) => outside(new URL(a.getAttribute("href"), location).href))
    && "a link leaves the console",
  performance.getEntriesByType("resource").some((each) => outside(each.name)) && "something else was loaded",
  /[\\u202e\\x1b]/.test(document.body.innerText) && "a control character is shown",
  document.documentElement.scrollWidth > innerWidth && "the page is wider than the screen",
  all("input:not([type=hidden]), select, textarea").some(unnamed) && "a field has no label",
  scrollY && "the page opens scrolled",
  all("h1").length != 1 && "there is not one main heading",
].filter(Boolean);
"""


class Tab:
    def __init__(self, browser, address):
        self.browser, self.address = browser, address

    def open(self, path):
        self.browser.get(self.address + path.lstrip("/"))
        wait_for(lambda: not self.browser.find_elements(By.CSS_SELECTOR, "[data-load]"), "the whole page")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    @property
    def text(self):
        return self.find("main").text

    def leave_by(self, action):
        self.browser.execute_script("window.old = true")
        action()
        loaded = "return !window.old && document.readyState == 'complete'"
        wait_for(lambda: self.browser.execute_script(loaded), "the next page")

    def click(self, selector):
        self.leave_by(self.find(selector).click)

    def press(self, *keys):
        # The browser moves the focus when it first draws the page.
        wait_for(lambda: self.browser.switch_to.active_element.tag_name != "body", "the focus")
        self.leave_by(ActionChains(self.browser).send_keys(*keys).perform)

    def faults(self):
        complaints = [entry["message"] for entry in self.browser.get_log("browser")]
        return self.browser.execute_script(FAULTS, self.address) + complaints


@pytest.fixture(scope="module")
def tab(site):
    folder = site.spamodds.folder
    with (
        running_console(folder) as (console, _),
        documented_proxy(folder, console) as address,
        chromium() as browser,
    ):
        (tab := Tab(browser, address)).open("/kept")
        tab.press(PASSWORD, Keys.ENTER)
        assert browser.current_url == f"{address}kept"
        yield tab


def test_the_cookie_is_for_the_proxys_path_and_tls_only(tab):
    (cookie,) = tab.browser.get_cookies()
    assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == ("/spamodds", True, True)


def test_hostile_mail_stays_text_on_every_page_and_fits_a_phone(site, tab):
    emulate(tab.browser, 320)
    for path in PAGES:
        tab.open(path)
        assert tab.faults() == [], path
    tab.open("/search?q=evil.example")
    for step in (".who a", ".actions .primary"):
        assert MARKUP in tab.find("main").get_attribute("textContent")
        tab.click(step)
        assert tab.faults() == [], step
    tab.browser.execute_script("document.querySelectorAll('details').forEach((each) => each.open = true)")
    assert tab.faults() == []
    assert f"{MARKUP} \\u202egpj.exe" in tab.find(".subject").text
    assert f"Claim your prize {MARKUP}" in tab.find(".text").text


def test_a_message_is_pasted_or_uploaded(tab, tmp_path):
    (tmp_path / "big.eml").write_bytes(HOSTILE + b"<!-- %s -->" % (b"x" * 2_000_000))
    tab.open("/explain")
    tab.browser.execute_script("arguments[0].value = arguments[1]", tab.find("textarea"), HOSTILE.decode())
    tab.click("main .primary")
    assert ("It scored" in tab.text, tab.faults()) == (True, [])
    assert tab.find("textarea").get_attribute("value") == HOSTILE.decode()
    tab.find("[type=file]").send_keys(str(tmp_path / "big.eml"))
    tab.click("main .primary")
    assert "only a part was scored" in tab.text


def test_review_works_by_keyboard(site, tab):
    emulate(tab.browser, 1200)
    store = KeptMail(site.settings)
    for message in store.messages():
        if message.id != site.hostile.id:
            store.delete(message.id)
    held = site.hold()
    tab.open(f"/review?id={held.id}")
    tab.press("j")
    assert (held.subject in tab.text, tab.faults()) == (False, [])
    tab.press("k")
    tab.press("s")
    assert ("Learned as spam" in tab.text, held.subject in tab.text) == (True, False)
    tab.press("u")
    assert "Undid batch" in tab.text
    tab.open(f"/review?id={held.id}")
    tab.press("r")
    assert "Released to ann@held.test. It is learned as ham." in tab.text
    assert site.copies_of(held) == 1


def test_the_colours_follow_the_system_and_text_has_enough_contrast(tab):
    def luminance(name):
        script = "return getComputedStyle(document.body).getPropertyValue(arguments[0])"
        digits = tab.browser.execute_script(script, f"--{name}").lstrip("#")
        channels = bytes.fromhex(digits if len(digits) == 6 else "".join(2 * each for each in digits))
        linear = [((channel / 255 + 0.055) / 1.055) ** 2.4 for channel in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    for scheme in ("light", "dark"):
        emulate(tab.browser, 1200, scheme)
        grounds = [luminance("page"), luminance("card")]
        assert (grounds[0] > 0.5) == (scheme == "light")
        for ink in map(luminance, ("ink", "soft", "accent", "green", "amber", "violet", "red")):
            assert min(max(ink / ground, ground / ink) for ground in grounds) >= 4.5
