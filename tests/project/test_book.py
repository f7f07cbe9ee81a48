"""The built book, in a real browser. BOOK names its folders, with colons between them."""

import functools
import http.server
import os
import re
import shutil
import threading
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urldefrag

import pytest

from bootlib.notebook import panels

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
    images: [...document.querySelectorAll('article img')].map(image => ({
        pixels: image.naturalWidth,
        shown: image.getBoundingClientRect().width,
        alt: image.alt,
        caption: image.nextElementSibling?.innerText ?? '',
        links: [...image.nextElementSibling?.querySelectorAll('a') ?? []].map(link => link.href),
        code: image.closest('.cell').querySelector('.cell_input')?.textContent ?? '',
    })),
    sideways: [...document.querySelectorAll('article .cell_output, article div.math')]
        .filter(box => box.scrollWidth > box.clientWidth + 1)
        .map(box => box.innerText.slice(0, 60)),
    wide_tables: [...document.querySelectorAll('article table')]
        .filter(table => table.checkVisibility())
        .filter(table => table.getBoundingClientRect().right > window.innerWidth
            || table.scrollWidth > table.clientWidth + 1).length,
    findings: [...document.querySelectorAll('.cell_output > p strong')].map(bold => bold.innerText),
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


class Book(NamedTuple):
    folder: Path
    base: str  # its address
    pages: dict  # what PAGE found on each
    failures: list  # requests that left the book, or failed
    found_by_search: list

    @property
    def is_smoke(self):
        return (self.folder / "book" / "results" / "smoke").exists()

    @property
    def images(self):
        return [image for page in self.pages.values() for image in page["images"]]


@pytest.fixture(params=BOOKS, ids=str, scope="module")
def book(request):
    handler = functools.partial(Quiet, directory=request.param)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever).start()
        try:
            return on_a_phone(request.param, f"http://127.0.0.1:{httpd.server_port}/")
        finally:
            httpd.shutdown()


def on_a_phone(folder, base):
    from playwright.sync_api import sync_playwright

    paths = [path for part in ("book", "notebooks") for path in (folder / part).rglob("*.html")]
    pages, failures = {}, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on(
            "request",
            lambda sent: sent.url.startswith((base, "data:")) or failures.append(sent.url),
        )
        page.on("response", lambda answer: answer.status < 400 or failures.append(answer.url))
        for name in (str(path.relative_to(folder)) for path in paths):
            page.goto(base + name)
            page.evaluate("() => window.MathJax?.startup?.promise")
            pages[name] = page.evaluate(PAGE)
        page.goto(base + "search.html?q=overconfident")
        page.wait_for_selector("text=Search finished")
        found = page.eval_on_selector_all("ul.search a", "links => links.map(link => link.href)")
        browser.close()
    return Book(folder, base, pages, failures, found)


def test_it_works_offline_with_its_search(book):
    assert not book.failures
    assert any("notebooks/calibration.html" in link for link in book.found_by_search)


def test_every_page_is_rendered(book):
    assert len(book.pages["book/method.html"]["math"]) > 5
    for name, page in book.pages.items():
        has_results = name.startswith("notebooks") and "Not run yet" not in page["text"]
        assert page["images"] or not (has_results or name == "book/index.html"), name
        assert all(page["math"]) and not page["errors"], name
        assert not re.search(r"\\frac|(?<!or) nan\b|\]\(", page["text"]), name


def test_nothing_overflows_a_phone(book):
    for name, page in book.pages.items():
        assert page["overflow"] <= 0 and not page["cropped"] and not page["sideways"], name
        # A reference table may scroll in its own box, but not one that is part of the argument.
        assert not (page["images"] and page["wide_tables"]), name


def test_every_link_arrives(book):
    for name, page in book.pages.items():
        for link in (link for link in page["links"] if link.startswith(book.base)):
            target, anchor = urldefrag(unquote(link.removeprefix(book.base)))
            assert (book.folder / target).exists(), (name, link)
            assert not anchor or anchor in book.pages[target]["ids"], (name, link)


def test_every_figure_has_a_caption_alt_text_its_table_and_its_code(book):
    for image in book.images:
        caption = image["caption"]
        assert re.match(r"Figure [\d.]+[b-d]?\. .{60}", caption), image["alt"]
        assert len(image["alt"].split()) >= 10, caption
        has_table = any(link.endswith(".csv") for link in image["links"])
        assert has_table != ("an illustration" in caption), caption
        assert "page.figure(" in image["code"] or "draw(" in image["code"], caption


def test_a_figures_labels_are_ten_pixels_high_on_a_phone(book):
    for image in book.images:
        inches = image["pixels"] / panels(1, 1, 1)[0].dpi
        ten_points = 10 / 72 * image["shown"] / inches
        assert ten_points >= 10, image["caption"]


def test_the_papers_figures_are_there_and_no_number_is_used_twice(book):
    if book.is_smoke:
        pytest.skip("a smoke build may have other data sets")
    numbers = [image["caption"].split()[1].removesuffix(".") for image in book.images]
    assert set("123456") <= set(numbers) and len(set(numbers)) == len(numbers)


def test_only_the_real_book_draws_conclusions(book):
    for name, page in book.pages.items():
        stated = [text for text in page["findings"] if not re.fullmatch(r"Figure \S+", text)]
        if book.is_smoke:
            assert not stated, name
        elif page["images"]:
            assert stated and "draws no conclusion" not in page["text"], name


def test_a_page_with_a_figure_offers_its_notebook(book):
    for name, page in book.pages.items():
        offered = [link for link in page["links"] if link.endswith(".ipynb")]
        assert offered or not page["images"], name
