"""A real Firefox, which comes from conda-forge the first time that it is needed, and needs no root."""

import os

from selenium import webdriver

from runners.cache.locks import lock
from runners.fetch import conda
from tests.support.processes import ROOT

PACKAGES = ["firefox", "geckodriver", "gtk3", "alsa-lib", "dbus", "fonts-conda-forge"]
PHONE, DESKTOP = 360, 1100


class Browser(webdriver.Firefox):
    def __init__(self, *, dark=False):
        prefix = ROOT / ".programs" / "programs" / "firefox"
        with lock(ROOT / ".programs" / "locks" / "firefox"):
            if not (prefix / "ready").exists():
                conda.install(PACKAGES, prefix)
                (prefix / "ready").touch()
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = str(prefix / "bin" / "FirefoxApp" / "firefox"), True
        options.add_argument("-headless")
        options.set_preference("layout.css.prefers-color-scheme.content-override", 0 if dark else 1)
        options.set_preference("network.dns.disabled", True)  # it reaches 127.0.0.1, and no host that has a name
        options.set_preference("network.proxy.type", 0)
        own = {
            "HOME": str(prefix),
            "LD_LIBRARY_PATH": str(prefix / "lib"),
            "FONTCONFIG_PATH": str(prefix / "etc" / "fonts"),
        }
        service = webdriver.FirefoxService(str(prefix / "bin" / "geckodriver"), env={**os.environ, **own})
        super().__init__(options, service)

    def visit(self, address, width=DESKTOP):
        """A window cannot be as narrow as a phone, but its viewport can."""
        self.browsing_context.set_viewport(context=self.current_window_handle, viewport={"width": width, "height": 700})
        self.get(address)

    def all(self, selector):
        return self.find_elements("css selector", selector)

    def one(self, selector):
        return self.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent.trim())"
        return self.execute_script(script, selector)

    def unfold(self):
        self.execute_script("document.querySelectorAll('details').forEach(fold => fold.open = true)")
