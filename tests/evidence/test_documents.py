"""Reports, plots and dossiers, also as Chromium shows and prints them."""

import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from evidence_support import SPEC, contents, edit, program, sign_again, write_case
from markdown_it import MarkdownIt

from envelope_cli import VerificationError, check, dossier, verify
from envelope_cli.evidence import keys, seal
from envelope_cli.evidence.plots.drawing import MAX_DOTS
from envelope_cli.evidence.plots.maps import FAILS

MARKUP = '<script>alert(1)</script><img src=x> *a* _b_ `c` [d](e) ![f](g) | &amp; {{ 7*7 }} ~~h~~ \\ "i"'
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
    spec = SPEC.replace("Ramp", quoted).replace("It stays positive.", quoted) + f"use: {{purpose: {quoted}}}\n"
    files = write_case(folder, spec)
    edit(folder / "rows.csv", "x,y", "<b>Rig 4</b>\nx,y")
    check(*files, out=folder / "bundle")
    dossier([folder / "bundle"], folder / "dossier")
    return folder


def opened(browser, path):
    """The page, and all that it asked for or complained of."""
    page, events = browser.new_page(offline=True), []
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(path.as_uri())
    return page, [event for event in events if not event.startswith("data:")]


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
    page.set_viewport_size({"width": 665, "height": 980})  # the text area of an A4 page
    assert page.evaluate("document.documentElement.scrollWidth") <= 665
    page.pdf(path=tmp_path / "printed.pdf", prefer_css_page_size=True)
    text = subprocess.check_output([program("pdftotext"), "-layout", tmp_path / "printed.pdf", "-"], text=True)
    pages = text.split("\f")[:-1]
    assert verdict in pages[0]
    for number, printed in enumerate(pages, 1):
        *body, footer = [line.strip() for line in printed.splitlines() if line.strip()]
        assert footer == f"Page {number} of {len(pages)}"
        assert re.sub(r"^\d+\s+", "", body[-1]) not in page.locator("h2").all_inner_texts()


@pytest.mark.parametrize("document", ["bundle/report", "dossier/dossier"])
def test_markup_stays_text_in_the_browser(browser, marked_up, document):
    page, events = opened(browser, marked_up / f"{document}.html")
    assert events == []
    assert page.inner_text("h1") == MARKUP
    assert page.inner_text("main").count(MARKUP) == 3
    assert page.locator("script, b, img[src=x]").count() == 0


@pytest.mark.parametrize("document", ["bundle/report", "dossier/dossier"])
def test_markup_stays_text_in_markdown(marked_up, document):
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse((marked_up / f"{document}.md").read_text())
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close", "image"}
    assert sum(MARKUP in child.content for child in inline) == 3
    assert not any(token.type in ("html_block", "code_block") for token in tokens)
    assert not any(child.content.startswith("|") for child in inline), "a table fell apart"


def test_the_report_gives_the_verdict_first_and_then_the_evidence(sailplanes):
    text = (sailplanes / "symbolic/report.md").read_text()
    order = ["PASS", "41.468", "real arithmetic", "Severity", "vs_max", "Rationale", "Proof", "RMSE", "Computed, not"]
    assert re.search(".*".join([*order, "Assumptions", "SHA-256"]), text, re.DOTALL)


def labels(plot):
    return [text.text or "" for text in ElementTree.parse(plot).iterfind(".//{*}text")]


def test_the_dossier_overlays_the_models_in_four_panels(sailplanes):
    shown = labels(sailplanes / "dossier/plots/models-1.svg")
    assert {"symbolic.txt", "rippled.txt", "vs [m/s]", "glide", "v_brd", "v_ld"} <= set(shown)
    assert sum(label.startswith("slope of") for label in shown) == 2
    assert "not a proof" in shown[-1]


def test_several_inputs_get_a_map_and_slices_with_thinned_data(tmp_path):
    spec = "envcert: 1\ninputs: {a: [0, 1], b: [0, 1], c: [0, 1]}\nwhere: a + b < 1.8\ndata: rows.csv\n"
    files = write_case(tmp_path, spec + "clauses: [{holds: f < 0.6}]", "a*b + c/10")
    rows = [f"{index % 200 / 250},{index // 200 / 125},0.5,0.3" for index in range(20_000)]
    (tmp_path / "rows.csv").write_text("\n".join(["a,b,c,f", *rows]))
    check(*files, out=tmp_path / "out")
    plot = tmp_path / "out/plots/clause-1.svg"
    assert {"holds", "fails", "outside the region", "counterexample", "a", "b", "c"} <= set(labels(plot))
    assert any("of 20000 rows" in label for label in labels(plot))
    assert FAILS in plot.read_text()
    assert 1000 < plot.read_text().count("h0") < MAX_DOTS + 50


@pytest.mark.parametrize(
    ("model", "ends"),
    [
        ("1/(x - 1)", "0, 2"),
        ("sqrt(-1 - x)", "0, 2"),
        ("exp(1000*x)", "0, 2"),
        ("7", "0, 2"),
        ("x", "1, 1"),
        ("x", "1, 1.00000000000000001"),
    ],
)
def test_awkward_models_still_get_sound_plots(tmp_path, model, ends):
    spec = f"envcert: 1\ninputs: {{x: [{ends}]}}\nclauses: [{{holds: f > 3}}, {{continuous: f}}]"
    result = check(*write_case(tmp_path, spec, model), out=tmp_path / "out")
    for plot in (tmp_path / "out").glob("plots/*"):
        assert not re.search(r"\b(nan|inf)\b|[ML-](nan|inf)", plot.read_text())
        assert "not a proof" in labels(plot)[-1]
    assert verify(tmp_path / "out").verdict == result.verdict


def test_a_dossier_verifies_and_an_altered_one_does_not(sailplanes, tmp_path):
    folder = shutil.copytree(sailplanes / "dossier", tmp_path / "dossier")
    found = verify(folder)
    assert (found.kind, [result.verdict for result in found.results]) == ("dossier", ["pass", "fail"])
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
    assert seal.within(files, "bundles/1-model") == contents(original)
    assert {"plots/models-1.svg", "plots/models-2.svg"} <= files.keys()
    text = files["dossier.md"].decode()
    assert keys.signing_key().fingerprint in text
    states = dict(re.findall(r"^\| ([A-Z]+-\d+).*?\*\*(\w+)\*\*", text, re.MULTILINE))
    assert [states[name] for name in ("DM-06", "LM-09", "LM-10", "IMP-06")] == ["open", "supported", "open", "open"]
