"""The built book, in a real browser. BOOK names its folders, with colons between them."""

import contextlib
import functools
import http.server
import os
import re
import shutil
import threading
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urldefrag

import pandas as pd
import pytest
from helpers import ROOT

from bootlib.book.drawing import panels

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
# What a reader would have to scroll sideways to see, folded tables included.
CUT_OFF = """() => {
    document.querySelectorAll('article details:not(.hide)').forEach(folded => folded.open = true);
    const edge = document.querySelector('article').getBoundingClientRect().right;
    return [...document.querySelectorAll('article table, article .verdicts')]
        .filter(table => table.getBoundingClientRect().right > edge + 1
            || [table, table.parentElement].some(box => box.scrollWidth > box.clientWidth + 1))
        .map(table => table.innerText.slice(0, 60));
}"""
RESULTS = """items => items.map(item => ({
    link: item.querySelector('a').href,
    snippet: item.querySelector('.context')?.innerText ?? '',
}))"""
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
SEARCHES = ("overconfident", "scorecard", "ensemble", "has_findings")


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


class Book(NamedTuple):
    folder: Path
    base: str  # its address
    pages: dict  # what PAGE found on each
    failures: list  # requests that left the book, or failed
    script_errors: list
    searches: dict  # the results of each of SEARCHES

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
            return visit(request.param, f"http://127.0.0.1:{httpd.server_port}/")
        finally:
            httpd.shutdown()


@contextlib.contextmanager
def browser_page(**options):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield browser.new_page(**options)
        browser.close()


def visit(folder, base):
    paths = [path for part in ("book", "notebooks") for path in (folder / part).rglob("*.html")]
    pages, failures, script_errors, searches = {}, [], [], {}
    with browser_page() as page:
        page.on(
            "request",
            lambda sent: sent.url.startswith((base, "data:")) or failures.append(sent.url),
        )
        page.on("response", lambda answer: answer.status < 400 or failures.append(answer.url))
        page.on("pageerror", lambda error: script_errors.append((page.url, error.message)))
        for name in (str(path.relative_to(folder)) for path in paths):
            page.set_viewport_size(PHONE)
            page.goto(base + name)
            page.evaluate("() => window.MathJax?.startup?.promise")
            pages[name] = page.evaluate(PAGE)
            page.set_viewport_size(DESKTOP)
            pages[name]["cut_off"] = page.evaluate(CUT_OFF)
        for words in SEARCHES:
            page.goto(f"{base}search.html?q={words}")
            page.wait_for_selector("text=/Search finished|did not match/")
            page.wait_for_load_state("networkidle")  # each snippet is fetched by itself
            searches[words] = page.eval_on_selector_all("ul.search > li", RESULTS)
    return Book(folder, base, pages, failures, script_errors, searches)


def test_it_works_offline_and_no_script_throws(book):
    assert not book.failures
    assert not book.script_errors


def test_search_finds_prose_before_the_api_and_shows_no_code(book):
    links = {words: [each["link"] for each in found] for words, found in book.searches.items()}
    assert any("notebooks/calibration.html" in link for link in links["overconfident"])
    assert "book/scorecard.html" in links["scorecard"][0]
    is_api = ["manual/api.html" in link for link in links["ensemble"]]
    assert any(is_api) and is_api == sorted(is_api) and not is_api[0]
    assert not links["has_findings"]
    snippets = [each["snippet"] for found in book.searches.values() for each in found]
    assert any(snippets)
    assert not [text for text in snippets if re.search(r"page\.(text|load)|\.query\(", text)]


def test_no_table_is_cut_off_on_a_desktop(book):
    assert not {name: page["cut_off"] for name, page in book.pages.items() if page["cut_off"]}


def test_a_download_is_named_for_its_study(book):
    links = {link for page in book.pages.values() for link in page["links"]}
    tables = [link.rsplit("/", 1)[1] for link in links if link.endswith(".csv")]
    assert tables
    for name in tables:
        dataset, scale, table = name.split("-")
        original = book.folder / "book" / "results" / scale / dataset / table
        assert (book.folder / "book" / "downloads" / name).read_bytes() == original.read_bytes()


def test_from_a_file_a_tap_on_the_explorer_gives_a_value_of_the_table(book):
    with browser_page(viewport=PHONE, has_touch=True) as page:
        page.goto((book.folder / "book" / "explore.html").absolute().as_uri())
        for study in page.locator("[name=study] option").all_inner_texts():
            page.select_option("[name=study]", label=study)
            page.select_option("[name=table]", "ensembles")
            assert page.locator(".scatterlayer .point").count(), study

        # The last is a small study, which has every arm.
        page.select_option("[name=table]", "differences")
        page.select_option("[name=metric]", "nll")
        page.select_option("[name=budget]", "epochs")
        point = page.locator(".scatterlayer .trace").first.locator(".point").last
        point.scroll_into_view_if_needed()
        box = point.bounding_box()
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        label = page.locator(".hoverlayer .legend").text_content().replace("−", "-")
        download = page.get_attribute("#explore-differences", "href")

    rows = pd.read_csv(book.folder / "book" / download).query(
        "scheme == 'bootstrap' and fraction == 0.632 and metric == 'nll' and against == 'deep'"
    )
    row = rows.loc[rows["size"].idxmax()]
    assert label.startswith(f"Members: {row['size']}")
    numbers = re.search(r"classic bootstrap: (\S+) \[(\S+), (\S+?)\]", label).groups()
    shown = [float(number) for number in numbers]
    assert shown == pytest.approx([row.value, row.low, row.high], abs=(row.high - row.low) / 20)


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
    linked = {urldefrag(link).fragment for link in book.pages["book/scorecard.html"]["links"]}
    assert {f"figure-{number}" for number in "123456"} <= linked


def test_our_own_figures_count_on_from_the_papers_in_reading_order(book):
    if book.is_smoke:
        pytest.skip("a smoke build may have other data sets")
    files = re.findall(r"file: (\S+)", (ROOT / "_toc.yml").read_text())
    images = [image for file in files for image in book.pages[f"{file}.html"]["images"]]
    numbers = [int(re.search(r"\d+", image["caption"])[0]) for image in images]
    ours = [number for number in numbers if number > 6]
    assert ours == list(range(7, 7 + len(ours)))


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
