"""The built book, in a real browser. BOOK names its folders, with colons between them."""

import functools
import http.server
import os
import shutil
import threading
from pathlib import Path
from urllib.parse import unquote, urldefrag

import pytest

BOOKS = [Path(folder) for folder in os.environ.get("BOOK", "").split(":") if folder]
pytestmark = pytest.mark.skipif(
    not BOOKS, reason="needs Chromium and a built book: BOOK=_build/html"
)
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PAGE = """() => ({
    images: [...document.querySelectorAll('article img')].map(image => image.naturalWidth),
    cropped: [...document.querySelectorAll('article img')]
        .map(image => image.getBoundingClientRect())
        .filter(box => box.left < -1 || box.right > window.innerWidth + 1).length,
    math: [...document.querySelectorAll('article .math')]
        .map(math => !!math.querySelector('mjx-container')),
    errors: document.querySelectorAll('mjx-merror, .stderr, .traceback').length,
    overflow: document.documentElement.scrollWidth - window.innerWidth,
    links: [...document.querySelectorAll('a[href]')].map(link => link.href),
    ids: [...document.querySelectorAll('[id]')].map(element => element.id),
    text: document.querySelector('article').innerText,
})"""


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(params=BOOKS, ids=str)
def site(request):
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Quiet, directory=request.param)
    ) as httpd:
        threading.Thread(target=httpd.serve_forever).start()
        yield request.param, f"http://127.0.0.1:{httpd.server_port}/"
        httpd.shutdown()


def test_every_page_reads_offline_on_a_phone(site):
    from playwright.sync_api import sync_playwright

    folder, base = site
    names = [
        str(path.relative_to(folder))
        for part in ("book", "notebooks")
        for path in (folder / part).rglob("*.html")
    ]
    pages, problems = {}, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on(
            "request",
            lambda request: request.url.startswith((base, "data:")) or problems.append(request.url),
        )
        page.on("response", lambda response: response.status < 400 or problems.append(response.url))
        for name in names:
            page.goto(base + name)
            page.evaluate("() => window.MathJax?.startup?.promise")
            pages[name] = page.evaluate(PAGE)
        browser.close()
    assert not problems
    assert len(pages["book/method.html"]["math"]) > 5
    for name, found in pages.items():
        has_results = name.startswith("notebooks") and "Not run yet" not in found["text"]
        assert found["images"] or not (has_results or name == "book/index.html"), name
        assert all(found["images"]) and all(found["math"]) and not found["errors"], name
        assert found["overflow"] <= 0 and not found["cropped"], name
        assert "\\frac" not in found["text"] and " nan" not in found["text"].replace(
            "or nan", ""
        ), name
        for link in (link for link in found["links"] if link.startswith(base)):
            target, anchor = urldefrag(unquote(link.removeprefix(base)))
            assert (folder / target).exists(), (name, link)
            assert not anchor or anchor in pages[target]["ids"], (name, link)
