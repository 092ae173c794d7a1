"""Reports and dossiers, also as Chromium shows and prints them."""

import json
import os
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from envelope_cli import VerificationError, check, dossier, verify
from envelope_cli.evidence import checksums, keys
from tests.support.evidence import SPEC, contents, edit, program, sign_again, write_case

MARKUP = '<script>alert(1)</script><img src=x> *a* _b_ `c` [d](e) ![f](g) | &amp; {{ 7*7 }} ~~h~~ \\ "i"'
A4_TEXT_AREA = {"width": 665, "height": 980}
# In drawing order, so that neighbours do not interleave wherever the installed fonts make them wrap.
TOP_MARGIN = ("-raw", "-W", "596", "-H", "56")
QUIET = ["background-networking", "component-update", "sync", "quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        arguments = [*(f"--disable-{each}" for each in QUIET), "--no-first-run"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture(scope="module")
def marked_up(isolated, tmp_path_factory):
    folder, quoted = tmp_path_factory.mktemp("markup"), json.dumps(MARKUP)
    spec = SPEC.replace("Ramp", quoted).replace("It stays positive.", f"{quoted}, requirement: [{quoted}]")
    spec += f"use: {{purpose: {quoted}, assurance: {quoted}}}\n"
    files = write_case(folder, spec)
    edit(folder / "rows.csv", "x,y", "x,y (<b>Rig 4</b>)")
    check(*files, out=folder / "bundle")
    dossier([folder / "bundle"], folder / "dossier", document=f"</style>{MARKUP}", applicant=MARKUP)
    return folder


def opened(browser, path):
    """The page, and all that it asked for or complained of."""
    page, events = browser.new_page(offline=True), []
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(path.as_uri())
    return page, [event for event in events if not event.startswith("data:")]


def printed_pages(page, folder, options=("-layout",)):
    page.pdf(path=folder / "printed.pdf", prefer_css_page_size=True)
    text = subprocess.check_output([program("pdftotext"), *options, folder / "printed.pdf", "-"], text=True)
    return text.split("\f")[:-1]


@pytest.mark.parametrize(
    ("document", "verdict"), [("symbolic/report", "PASS"), ("rippled/report", "FAIL"), ("dossier/dossier", "FAIL")]
)
def test_documents_stand_alone_and_print_well(browser, sailplanes, tmp_path, document, verdict):
    page, events = opened(browser, shutil.copy(sailplanes / f"{document}.html", tmp_path / "alone.html"))
    assert events == []
    assert page.inner_text(".banner strong") == verdict
    assert page.evaluate("document.images.length > 1 && [...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("math mfrac").first.is_visible()
    page.emulate_media(media="print")
    page.set_viewport_size(A4_TEXT_AREA)
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_AREA["width"]
    pages = printed_pages(page, tmp_path)
    headings = [re.sub(r"^[\d.]+\s+", "", each) for each in page.locator("h2, h3, h4").all_inner_texts()]
    assert verdict in pages[0]
    for number, printed in enumerate(pages, 1):
        *body, footer = [line.strip() for line in printed.splitlines() if line.strip()]
        assert re.fullmatch(rf"(Report|Dossier) of \d{{4}}-.* Page {number} of {len(pages)}", footer)
        assert re.sub(r"^[\d.]+\s+", "", body[-1]) not in headings


@pytest.mark.parametrize("document", ["bundle/report", "dossier/dossier"])
def test_markup_stays_text_in_the_browser(browser, marked_up, document):
    page, events = opened(browser, marked_up / f"{document}.html")
    assert events == []
    assert page.inner_text("h1") == MARKUP
    assert page.inner_text("main").count(MARKUP) == (5 if "report" in document else 11)
    assert page.locator("script, b, img[src=x]").count() == 0


def test_each_printed_page_after_the_title_has_the_document_and_its_chapter(browser, marked_up, tmp_path):
    page, _ = opened(browser, marked_up / "dossier/dossier.html")
    title, *heads = ["".join(text.split()) for text in printed_pages(page, tmp_path, TOP_MARGIN)]
    assert title == ""
    assert all("".join(f"</style>{MARKUP}".split()) in head for head in heads)
    chapters = [re.search(r"Summary|Chapter\d|Appendices", head)[0] for head in heads]
    assert list(dict.fromkeys(chapters)) == ["Summary", "Chapter1", "Chapter2", "Appendices"]


@pytest.mark.parametrize("document", ["bundle/report", "dossier/dossier"])
def test_markup_stays_text_in_markdown(marked_up, document):
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse((marked_up / f"{document}.md").read_text())
    inline = [child for token in tokens for child in token.children or []]
    own = {"link_open", "link_close", "html_inline"} if "dossier" in document else set()
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close", "image", *own}
    assert all(re.fullmatch(r"#s[\w.-]+", child.attrs["href"]) for child in inline if child.type == "link_open")
    assert all(re.fullmatch(r'<a id="s[\w.-]+">|</a>', each.content) for each in inline if each.type == "html_inline")
    assert sum(MARKUP in child.content for child in inline) == (5 if "report" in document else 11)
    assert not any(token.type in ("html_block", "code_block") for token in tokens)
    assert not any(child.content.startswith("|") for child in inline), "a table fell apart"


@pytest.mark.parametrize("document", ["rippled/report", "dossier/dossier"])
def test_markdown_and_html_have_the_same_words(browser, sailplanes, document):
    page, _ = opened(browser, sailplanes / f"{document}.html")
    page.evaluate("document.querySelectorAll('h1, .kind, .subtitle, .formula').forEach(each => each.remove())")
    in_html = re.findall(r"\w+", page.inner_text("main"))
    text = (sailplanes / f"{document}.md").read_text().split("\n\n", 2 if "report" in document else 1)[-1]
    text = re.sub(r"```\n[^`]* = [^`]*```", "", text)
    page.set_content(MarkdownIt("gfm-like", {"linkify": False}).render(re.sub(r"!\[.*", "", text)))
    assert re.findall(r"\w+", page.inner_text("body")) == in_html


def test_a_long_fitted_formula_stays_on_the_printed_page(browser, tmp_path):
    model = "x"
    for number in range(1, 7):
        model = f"(({number}.01234567890123456789 * x + tanh({model})) / (2.98765432109876543210 + x^{number}))^2"
    spec = "envcert: 1\ninputs: {x: [0, 1]}\nclauses: [{continuous: f}]"
    check(*write_case(tmp_path, spec, f"{model} + 0.{'123' * 60}"), out=tmp_path / "out")
    page, _ = opened(browser, tmp_path / "out/report.html")
    page.emulate_media(media="print")
    page.set_viewport_size(A4_TEXT_AREA)
    assert "part 3" in page.inner_text(".formula")
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_AREA["width"]


def test_a_wide_lookup_table_is_printed_whole_in_parts(browser, tmp_path):
    values = {(a, b): f"-{a}.{b + 10}1234567" for a in range(2) for b in range(12)}
    spec, _ = write_case(tmp_path, "envcert: 1\ninputs: {a: [0, 1], b: [0, 11]}\nclauses: [{holds: f < 0}]")
    (tmp_path / "t.csv").write_text("a,b,f\n" + "".join(f"{a},{b},{value}\n" for (a, b), value in values.items()))
    check(spec, tmp_path / "t.csv", out=tmp_path / "out", jobs=1)
    page, _ = opened(browser, tmp_path / "out/report.html")
    page.emulate_media(media="print")
    page.set_viewport_size(A4_TEXT_AREA)
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_AREA["width"]
    shown = {}
    for table in page.locator(".lookup").all_inner_texts():
        (_, *across), *rows = (line.split("\t") for line in table.replace("b = ", "").splitlines())
        shown |= {(int(a), int(b)): cell for a, *cells in rows for b, cell in zip(across, cells, strict=True)}
    assert shown == values


def test_the_report_gives_the_verdict_first_and_then_the_evidence(sailplanes):
    text = (sailplanes / "symbolic/report.md").read_text()
    order = ["PASS", "41.468", "real arithmetic", "Severity", "vs_max", "Rationale", "Proof", "RMSE", "Computed, not"]
    assert re.search(".*".join([*order, "Assumptions", "SHA-256"]), text, re.DOTALL)


def test_a_dossier_verifies_and_an_altered_one_does_not(sailplanes, tmp_path):
    folder = shutil.copytree(sailplanes / "dossier", tmp_path / "dossier")
    found = verify(folder)
    assert (found.kind, [result.verdict for result in found.results]) == ("dossier", ["pass", "fail"])
    assert "(bundles/2-rippled/plots/clause-3.svg)" in (folder / "dossier.md").read_text()
    edit(folder / "dossier.md", "**open**", "**supported**")
    sign_again(folder)
    with pytest.raises(VerificationError, match=r"dossier\.md does not follow"):
        verify(folder)
    edit(folder / "bundles/1-symbolic/result.json", "41.468", "51.468")
    sign_again(folder / "bundles/1-symbolic", render=True)
    sign_again(folder)
    with pytest.raises(VerificationError, match="bundles/1-symbolic: the stored result"):
        verify(folder)


def test_a_dossier_is_made_of_verified_bundles_only(copy, tmp_path):
    edit(copy / "report.md", "FAIL", "PASS")
    sign_again(copy)
    with pytest.raises(VerificationError):
        dossier([copy], tmp_path / "dossier")
    assert not (tmp_path / "dossier").exists()


def test_a_dossier_keeps_specs_apart_and_claims_only_what_is_shown(original, marked_up, tmp_path):
    assert len(dossier([original, marked_up / "dossier", original], tmp_path / "out")) == 2
    files = contents(tmp_path / "out")
    assert checksums.within(files, "bundles/1-model") == contents(original)
    assert not checksums.within(files, "plots") and b"Models compared" not in files["dossier.md"]
    text = files["dossier.md"].decode()
    assert keys.signing_key().fingerprint in text
    states = dict(re.findall(r"^\| ([A-Z]+-\d+).*?\*\*(\w+)\*\*", text, re.MULTILINE))
    assert [states[name] for name in ("DM-06", "LM-09", "LM-10", "IMP-06")] == ["open"] * 4
    assert states["DA-02"] == "supported"
    assert text.count("| The model failed its check. | [1.2](#s1.2), [1.3](#s1.3) |") == 5
