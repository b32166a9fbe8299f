"""The web console as its users meet it: the server, a client without a browser, and Chromium."""

import contextlib
import http.cookiejar
import os
import re
import shutil
import subprocess
import urllib.request
from urllib.parse import urlencode

import pytest
from selenium import webdriver

from testkit.basics import CHECKOUT, free_port, listening, read_log, unpacked, wait_for
from testkit.spamodds import PROGRAM

PASSWORD = "correct horse battery"
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
    server { listen 127.0.0.1:%d ssl; ssl_certificate tls.pem; ssl_certificate_key tls.pem; %s }
}"""


def token_in(page):
    return re.search(r'name="token" value="([^"]+)"', page)[1]


@contextlib.contextmanager
def started(command, log):
    with log.open("wb") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def running_console(folder):
    """`spamodds web` on the settings and the state in a folder. Gives its address and its process."""
    options, log = ["--config", folder / "spamodds.yaml", "--state", folder / "state"], folder / "web.log"
    with started([*PROGRAM, *options, "web", "--listen", "127.0.0.1:0"], log) as process:
        ready = wait_for(lambda: re.search(r"http://\S+", read_log(log)), "the console", log=log.read_text)
        yield ready[0], process


@contextlib.contextmanager
def documented_proxy(folder, console):
    """nginx with TLS, and the manual's example. Gives the console's address behind it."""
    example = re.search(r"```nginx\n(.*?)```", (CHECKOUT / "docs/console.md").read_text(), re.DOTALL)[1]
    port, pem, log = free_port(), folder / "tls.pem", folder / "nginx.log"
    (folder / "nginx.conf").write_text(NGINX % (port, example.replace("http://127.0.0.1:8895/", console)))
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem]
    subprocess.run(["openssl", "req", "-x509", *key, "-subj", "/CN=test", "-out", pem], capture_output=True)
    with started(
        [unpacked("nginx") / "usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], log
    ):
        wait_for(lambda: listening(port), "nginx", log=log.read_text)
        yield f"https://127.0.0.1:{port}/spamodds/"


class SignedIn:
    def __init__(self, address, password=PASSWORD):
        self._address = address
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
        self._token = token_in(self.open("sign-in"))
        self._token = token_in(self.open("sign-in", password=password))

    def open(self, path, **form):
        data = urlencode(form | {"token": self._token}).encode() if form else None
        with self._opener.open(self._address + path.lstrip("/"), data) as response:
            return response.read().decode()


def chromium():
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("this needs the packages chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    # The proxy's certificate is made for the test.
    options.accept_insecure_certs = True
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (*FLAGS, *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def emulate(browser, width, scheme="light", height=800):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
