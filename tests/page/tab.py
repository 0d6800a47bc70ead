"""One tab, and what a person can do and see in it."""
import base64
import json

from browser import eventually


class Tab:
    def __init__(self, browser):
        self.browser = browser
        browser.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(browser.downloads))
        self.target = browser.call("Target.createTarget", url="about:blank", newWindow=True)["targetId"]
        self.session = browser.call("Target.attachToTarget", targetId=self.target, flatten=True)["sessionId"]
        for domain in ("Runtime", "Log", "Network", "Page"):
            self.call(f"{domain}.enable")
        self.resize(1280, 900)

    def close(self):
        self.browser.call("Target.closeTarget", targetId=self.target)

    def call(self, method, **parameters):
        return self.browser.call(method, self.session, **parameters)

    def events(self, *methods):
        self.run("0")  # they arrive before its answer
        return [event["params"] for event in self.browser.events
                if event.get("sessionId") == self.session and event.get("method") in methods]

    def run(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise AssertionError(f"{script}: {answer['result']}")
        return answer["result"].get("value")

    def open(self, url):
        loads = len(self.events("Page.loadEventFired"))
        self.call("Page.navigate", url=url)
        eventually(lambda: len(self.events("Page.loadEventFired")) > loads, url)

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                  mobile=width < 600)

    def be_a_phone(self, width=320):
        self.resize(width, 640)
        self.call("Emulation.setTouchEmulationEnabled", enabled=True)

    def set_dark(self, dark):
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])

    def set_hidden(self, hidden):
        window = self.browser.call("Browser.getWindowForTarget", targetId=self.target)["windowId"]
        self.browser.call("Browser.setWindowBounds", windowId=window,
                          bounds={"windowState": "minimized" if hidden else "normal"})
        eventually(lambda: self.run("document.hidden") == hidden, "the tab to hide or show")

    def step_clock(self, seconds):
        """Fires the timers that are due in that time. From then on, the tab's clock moves only by this."""
        steps = len(self.events("Emulation.virtualTimeBudgetExpired"))
        self.call("Emulation.setVirtualTimePolicy", policy="pauseIfNetworkFetchesPending",
                  budget=1000 * seconds)
        eventually(lambda: len(self.events("Emulation.virtualTimeBudgetExpired")) > steps, "the clock's step")

    def each(self, selector, expression):
        """The expression's value for each visible element, which it knows as `it`."""
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})]"
                        f".filter((it) => it.getClientRects().length > 0).map((it) => {expression})")

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def wait_for(self, selector, words=""):
        try:
            eventually(lambda: any(words in text for text in self.texts(selector)), repr(words))
        except AssertionError as failure:
            raise AssertionError(f"{failure} in {selector}: {self.texts(selector)!r:.1000}") from None

    def press_enter(self):
        self.call("Input.dispatchKeyEvent", type="keyDown", key="Enter", windowsVirtualKeyCode=13, text="\r")
        self.call("Input.dispatchKeyEvent", type="keyUp", key="Enter", windowsVirtualKeyCode=13)

    def press_key(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def press(self, selector, label):
        """Presses a button with the keyboard."""
        found = self.each(selector, f"it.textContent === {json.dumps(label)} && !it.focus()")
        assert found.count(True) == 1, f"no one button '{label}' in {selector}"
        self.press_enter()

    def type(self, selector, text):
        self.wait_for(selector)
        self.each(selector, "(it.focus(), it.select())")
        self.call("Input.insertText", text=text)

    def enter(self, selector, text):
        self.type(selector, text)
        self.press_enter()

    def choose(self, selector, label):
        option = f"[...it.options].find((option) => option.text === {json.dumps(label)})"
        self.each(selector, f"({option}.selected = true, it.dispatchEvent(new Event('change')))")

    def boxes(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")

    def middle(self, selector):
        """Of the first such element, which it brings into view."""
        self.run(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        box = self.boxes(selector)[0]
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def point_at(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def tap(self, x, y):
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def column(self, table, title):
        place = self.texts(f"{table} th").index(title)
        return self.texts(f"{table} td")[place::len(self.texts(f"{table} th"))]

    def sorting(self, table):
        return self.each(f"{table} th[aria-sort]", "`${it.textContent} ${it.getAttribute('aria-sort')}`")

    def page_width(self):
        return self.run("document.documentElement.scrollWidth")

    def requests(self):
        urls = [event["request"]["url"] for event in self.events("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]

    def most_fetches_at_once(self):
        waiting, most = set(), 0
        changes = ("Network.requestWillBeSent", "Network.loadingFinished", "Network.loadingFailed")
        for event in self.events(*changes):
            if "request" not in event:
                waiting.discard(event["requestId"])
            elif event["type"] == "Fetch":
                waiting.add(event["requestId"])
            most = max(most, len(waiting))
        return most

    def complaints(self):
        """Exceptions, console output and breaches of the policy. Failed requests are not the page's fault."""
        logged = [event["entry"] for event in self.events("Log.entryAdded")]
        return (self.events("Runtime.exceptionThrown") + self.events("Runtime.consoleAPICalled") +
                [entry for entry in logged if entry["source"] != "network" and entry["level"] != "verbose"])

    def screenshot(self, **options):
        return base64.b64decode(self.call("Page.captureScreenshot", **options)["data"])
