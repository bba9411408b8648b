"""The page and the picture of a parse."""

import io
import itertools
import re

import matplotlib.image
import pytest
from matplotlib.text import Text

import arcsweep
from parser.model.inspection import trace
from reports.attention.picture import attention_picture
from tests.support import INPUTS, TINY, mlflow_runs, tiny_trainer, write_space

WORDS = ["<script>alert(1)</script>", "$x$", "$\\frac{$", "{{7*7}}", "<!--", "&amp;", "λόγος", "海鸟", "שלום"]


def conllu(words):
    return "".join(f"{n}\t{word}" + "\t_" * 8 + "\n" for n, word in enumerate(words, 1)) + "\n"


@pytest.fixture(scope="module")
def attentive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model") / "<b>model"
    arcsweep.train(treebank="demo", out=folder, epochs=2, overrides=TINY | {"state": "sentence"})
    return folder


def test_the_page_steps_through_the_parse_and_shows_words_as_text(attentive, cli, tmp_path, browser_page):
    (tmp_path / "in.conllu").write_text(conllu(["the", "cook", "slept"]) + conllu(WORDS), encoding="utf-8")
    assert cli("explain", attentive, "in.conllu").out == "Wrote page.html\n"
    page, events = browser_page, []
    for event in ("pageerror", "dialog", "request"):
        page.on(event, lambda what: events.append(what))
    page.goto((tmp_path / "page.html").as_uri())
    assert page.inner_text("h1") == "<b>model on in.conllu"

    page.select_option("#sentences", index=1)
    assert page.locator("#buffer bdi").all_text_contents() == [*WORDS, "ROOT"]
    assert page.locator("#tree > text").all_text_contents() == [*WORDS, "ROOT"]
    assert page.inner_text("#action") == "SHIFT" and page.locator(".arc").count() == 0
    page.click("#next")
    assert page.locator("#stack bdi").all_text_contents() == WORDS[:1]
    assert page.inner_text("#stack .token small") == "100"
    assert page.locator("#stack .token").evaluate("e => e.style.backgroundColor") == "rgb(8, 81, 156)"
    assert sum(map(int, page.locator("#sentence .token small").all_text_contents())) in range(95, 106)

    page.locator("#slider").press("End")
    assert page.inner_text("#action") == "LEFT-ARC root"
    assert page.locator("#finished .token").count() == len(WORDS) - 1
    parsed = arcsweep.load(attentive).parse([WORDS])[0]
    assert sorted(page.locator(".arc text").all_text_contents()) == sorted(word["deprel"] for word in parsed)
    assert len(events) == 1  # the request for the page itself


def test_a_window_model_has_a_page_too_with_its_window_marked(model, cli, tmp_path, browser_page):
    assert "first 1 sentences" in cli("explain", model, INPUTS / "clean.conllu", "--sentences", 1).err
    browser_page.goto((tmp_path / "page.html").as_uri())
    browser_page.keyboard.press("ArrowRight")
    assert browser_page.locator("#sentence .window bdi").all_text_contents() == ["Zoë", "mends", "nets"]


def test_self_attention_has_a_row_of_its_own_and_arc_standard_its_own_arcs(
    cli, small, tmp_path, browser_page
):
    arcsweep.train("arc-standard-attention", treebank=small, out="m", epochs=6, overrides=TINY)
    assert cli("explain", "m", small / "small-ud-dev.conllu").code == 0
    browser_page.goto((tmp_path / "page.html").as_uri())
    while not browser_page.inner_text("#action").startswith("LEFT-ARC"):
        browser_page.click("#next")
    assert browser_page.text_content(".arc.new text") == browser_page.inner_text("#action").split()[1]
    stack, window = (browser_page.locator(f"#{row} bdi").all_text_contents() for row in ("stack", "window"))
    assert window[:2] == stack[:2] and len(stack) >= 2
    assert sum(map(int, browser_page.locator("#window .token small").all_text_contents())) in range(95, 106)


def test_explain_replaces_only_its_own_pages_and_refuses_what_it_cannot_show(model, cli, tmp_path):
    (tmp_path / "long.conllu").write_text(conllu(["a"] * 201))
    (tmp_path / "empty.conllu").touch()
    assert cli("explain", model, "long.conllu").refused("long.conllu, line 1", "at most 200")
    assert cli("explain", model, "empty.conllu").refused("no sentences")
    assert cli("explain", model, INPUTS / "clean.conllu", "--out", "long.conllu").refused("already exists")
    assert [cli("explain", model, INPUTS / "clean.conllu").code for _ in range(2)] == [0, 0]


@pytest.mark.filterwarnings("error:Glyph")
def test_the_picture_shows_words_as_text(corpus, monkeypatch):
    drawn, draw = [], Text.draw
    monkeypatch.setattr(Text, "draw", lambda text, renderer: drawn.append(text) or draw(text, renderer))
    [sentence] = trace(tiny_trainer(corpus, state="sentence").model, [WORDS])["sentences"]
    assert matplotlib.image.imread(io.BytesIO(attention_picture(sentence))).std() > 0
    labels = {text.get_text() for text in drawn}
    assert set(WORDS[1:]) - {"海鸟"} <= labels
    assert labels & {"海鸟", "U+6D77 U+9E1F"}  # the second where no font for it is installed
    assert not any(text.get_parse_math() for text in drawn)
    assert len([text for text in drawn if re.match("Attention", text.get_text())]) == 4


def test_right_to_left_text_labels_keys_and_a_long_tree(model, cli, tmp_path, browser_page):
    uyghur, page = ["مەن", "كىتاب", "ئوقۇدۇم", "."], browser_page
    (tmp_path / "in.conllu").write_text(conllu(uyghur) + conllu(["a"] * 80) + conllu(["b"]), encoding="utf-8")
    assert cli("explain", model, "in.conllu").code == 0
    page.goto((tmp_path / "page.html").as_uri())

    def boxes(selector):
        return page.locator(selector).evaluate_all("all => all.map(e => e.getBoundingClientRect().toJSON())")

    for words in ("#tree > text", "#sentence .token"):
        lefts = [box["left"] for box in boxes(words)]
        assert len(lefts) == 5 and lefts == sorted(lefts, reverse=True)

    page.evaluate("sentences[1].deprels.fill('compound:lvc:redup')")
    page.select_option("#sentences", index=1)
    page.locator("#sentences").press("ArrowRight")
    assert page.inner_text("#count").startswith("Step 2 of") and page.locator("#tree > text").count() == 81

    page.locator("#slider").press("End")
    for a, b in itertools.combinations(boxes(".arc text"), 2):
        assert abs(a["top"] - b["top"]) > 5 or a["right"] < b["left"] or b["right"] < a["left"]
    page.check("#fit")
    assert all(0 <= box["left"] < box["right"] <= 1500 for box in boxes("#tree > text"))


@pytest.mark.parametrize("decoder", ["graph", "both"])
def test_a_graph_decoder_shows_its_arc_probabilities(cli, tmp_path, browser_page, small, decoder):
    arcsweep.train(treebank=small, out="m", epochs=2, overrides=TINY | {"decoder": decoder})
    (tmp_path / "in.conllu").write_text(conllu(WORDS), encoding="utf-8")
    assert cli("explain", "m", "in.conllu").code == 0
    page, events = browser_page, []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))
    page.goto((tmp_path / "page.html").as_uri())
    page.keyboard.press("ArrowRight")
    assert page.locator("#arcs th[scope=row]").all_text_contents() == WORDS
    assert page.is_visible("#next") == (decoder == "both")
    for _ in range(len(WORDS) ** 2):  # past the last step
        page.keyboard.press("ArrowRight")
    assert page.locator(".arc").count() == len(WORDS)
    for row, word in enumerate(arcsweep.load("m").parse([WORDS])[0], 1):
        cells = page.locator("#arcs tr").nth(row).locator("td")
        assert sum(int(cell or 0) for cell in cells.all_text_contents()) in range(95, 106)
        assert cells.nth(word["head"] - 1).get_attribute("class") == "chosen"
    assert events == []


@pytest.mark.usefixtures("without_ray")
def test_a_sweep_logs_the_arc_probabilities_of_its_graph_trials(small, tmp_path):
    space = write_space(tmp_path, "{decoder: [transition, graph, both]}", strategy="grid")
    arcsweep.sweep(space, treebank=small, workspace=tmp_path, name="s", epochs=1)
    client, runs = mlflow_runs(tmp_path, "s")
    found = {run.data.params["decoder"]: client.list_artifacts(key, "attention") for key, run in runs.items()}
    assert {name: len(files) for name, files in found.items()} == {"transition": 0, "graph": 3, "both": 3}


def test_after_the_steps_of_both_decoders_comes_the_tree_that_parse_gives(cli, tmp_path, browser_page):
    arcsweep.train(
        treebank="demo", out="m", epochs=1, train_fraction=0.1, overrides=TINY | {"decoder": "both"}
    )
    sentences = [["the", "cook", "saw", "a", "net", "near", "the", "海鸟", "."], ["(", "שלום", "עולם", ")"]]
    (tmp_path / "in.txt").write_text("\n".join(map(" ".join, sentences)), encoding="utf-8")
    assert cli("explain", "m", "in.txt", "--input", "lines").code == 0
    page, [parsed, _] = browser_page, arcsweep.load("m").parse(sentences)
    page.goto((tmp_path / "page.html").as_uri())
    page.locator("#slider").press("End")
    assert page.locator(".arc text").all_text_contents() == [word["deprel"] for word in parsed]
    assert page.evaluate("sentence.heads") == [word["head"] for word in parsed] and "vote" in page.inner_text(
        "#action"
    )
    turns = page.locator("th[scope=col] bdi").evaluate_all("all => all.map(e => getComputedStyle(e).rotate)")
    assert turns[1] == "180deg" and turns[8] == "none"
    page.select_option("#sentences", index=1)
    first, *_, last = (cell.bounding_box()["x"] for cell in page.locator("th[scope=col]").all())
    assert first > last and page.locator("#tree > text").first.get_attribute("direction") == "rtl"
    assert page.locator("#buffer bdi").first.get_attribute("dir") == "rtl"
