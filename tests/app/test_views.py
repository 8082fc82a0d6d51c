"""Compare, Layers, What if and the lessons, with no browser."""

import html
import json
import re
import threading

import numpy as np
import pytest
from streamlit import config
from streamlit.testing.v1 import AppTest

from opscope_app.harness.exporting import case_as_run, save_test
from opscope_app.harness.writing import npy_bytes
from opscope_app.teaching.gallery import samples
from opscope_app.web import judgement
from opscope_app.web.long_work import Work
from opscope_engine import make_case, run
from tests.networks import Mistake, network
from tests.shared import PROJECT, SAMPLES, seed

pytestmark = pytest.mark.slow

BUG = SAMPLES / "lessons/backend-bug"
RIGHT = np.array(json.loads((BUG / "expected-blurred.json").read_text())["data"], np.int32)


@pytest.fixture(autouse=True)
def on_loopback():
    before = config.get_option("server.address")
    config.set_option("server.address", "127.0.0.1")
    yield
    config.set_option("server.address", before)


class Page:
    def __init__(self, **parameters):
        self.app = AppTest.from_file(PROJECT / "app" / "streamlit_app.py", default_timeout=120)
        self.go(**parameters)

    def go(self, **parameters):
        self.app.query_params.update({name: str(value) for name, value in parameters.items()})
        self.app.run()

    def markup(self, holding=""):
        bodies = [element.proto.body for element in self.app.get("html") if "<style>" not in element.proto.body]
        assert not self.app.exception
        assert "opscope itself failed" not in "".join(bodies), bodies[-1]
        return "\n".join(body for body in bodies if holding in body)

    def text(self, holding=""):
        return " ".join(re.sub(r"<[^>]*>", " ", self.markup(holding)).split())

    @property
    def banner(self):
        return self.text('class="banner')

    @property
    def scene(self):
        data = (json.loads(component.proto.json or "{}") for component in self.app.get("bidi_component"))
        return json.loads(next(each["scene"] for each in data if "scene" in each))

    def widget(self, kind, label):
        return next(widget for widget in self.app.get(kind) if widget.label.startswith(label))

    def bring(self, files):
        self.widget("file_uploader", "Files").set_value([(name, data, "") for name, data in files.items()]).run()

    def type(self, label, text):
        self.widget("text_input", label).set_value(text).run()

    def press(self, label):
        self.widget("button", label).click().run()


def saved(case, folder):
    return save_test(case_as_run(run(case)), folder / "case")[0]


def test_a_refused_file_leaves_no_pass_standing_and_does_not_block_the_next():
    page = Page(sample="backend-bug", view="compare")
    page.bring({"acc.npy": npy_bytes(RIGHT)})
    assert page.banner.startswith("pass your backend")
    assert "acc.npy is taken for blurred, the only output" in page.banner
    page.bring({"junk.txt": b"no numbers here"})
    assert page.banner.startswith("refused your backend junk.txt was not judged")
    assert "Your backend: acc.npy pass" in page.text("assessment")
    page.widget("text_area", "Or a list").set_value(" ".join(map(str, RIGHT.ravel()[:-1])))
    page.press("Compare the numbers")
    assert page.banner.startswith("refused your backend the pasted text was not judged")
    page.bring({"blurred.npy": npy_bytes(RIGHT + 1)})
    assert page.banner.startswith("fail your backend")
    assert "acc.npy" not in page.text()


def test_one_output_of_two_passes_with_a_word_of_the_other():
    page = Page(sample="pooling", view="compare")
    largest = json.loads((SAMPLES / "lessons/pooling/expected-largest.json").read_text())["data"]
    page.bring({"largest.npy": npy_bytes(np.int8(largest))})
    assert "Not given, and so not judged: average" in page.banner


@pytest.fixture
def dumps(tmp_path):
    """An NNAPI network, whose tensors have labels, with faults in t2 and t6."""
    net = network("nnapi", "int8", 4)
    values = net.backend(mistakes={"t2": Mistake("no bias"), "t6": Mistake("shifted")})
    return saved(net.case, tmp_path), values


def test_several_dumps_are_judged_layer_by_layer_under_the_graphs_names(dumps):
    path, values = dumps
    page = Page(path=path, view="compare")
    page.bring({f"{name}.npy": npy_bytes(array) for name, array in values.items()} | {"log.txt": b"done"})
    assert "goes wrong in 2 of 7 layers: t2 (CONV_2D) and t6 (CONV_2D)" in page.banner
    assert "Not judged, as no tensor matches: log.txt" in page.text()
    assert "operand-" not in page.text()
    page.go(view="layers")
    assert re.findall(r'class="column (\w+)', page.markup()) == ["pass", "pass", "fail", "pass", "pass", "pass", "fail"]


def test_dumps_with_other_names_count_only_once_they_are_confirmed(dumps):
    path, values = dumps
    page = Page(path=path, view="compare")
    page.bring({f"layer{number}.npy": npy_bytes(array) for number, array in enumerate(values.values())})
    assert page.banner.startswith("waiting")
    assert page.text("proposals").startswith("layer0 may be t0")
    page.press("Confirm these matches")
    assert "t2 (CONV_2D) and t6 (CONV_2D)" in page.banner


def test_a_layer_that_passes_is_shown_on_the_backends_own_operands():
    page = Page(sample="faulty-layer", actual="dumps.npz", view="compare", tensor="scaled")
    (operand,) = page.scene["operands"]
    dumped = np.load(SAMPLES / "lessons/faulty-layer/dumps.npz")["edges"]
    assert operand["panels"][0]["texts"] == [str(value) for value in dumped.ravel()]
    assert "pass Layer 4 of 8" in page.text()
    assert page.banner.startswith("fail")


def test_a_printout_with_too_few_digits_is_unchecked_and_takes_a_tolerance(tmp_path):
    x = np.float32([0.3, 1.7, 2.9])
    page = Page(path=saved(make_case("webnn", "sqrt", {"input": x}), tmp_path), view="compare")
    page.bring({"out.txt": " ".join(f"{value:.4f}" for value in np.sqrt(x)).encode()})
    assert page.banner.startswith("unchecked your backend")
    page.widget("number_input", "Absolute").set_value(0.001).run()
    assert page.banner.startswith("pass your backend")


def test_work_that_is_stopped_ends_at_its_next_step_and_can_start_again():
    gate = threading.Event()

    def compute(progress):
        progress(1, 2)
        gate.wait()
        progress(2, 2)
        return "finished"

    work = Work("Judging", compute)
    work.stop()
    gate.set()
    assert work.future.exception(60) is not None
    work.start()
    assert (work.future.result(60), work.done, work.is_stopped) == ("finished", 2, False)


def test_a_page_waits_for_long_judging(monkeypatch):
    def slowly(*arguments):
        threading.Event().wait(1.2)
        return judge(*arguments)

    judge = judgement.judge_backend
    monkeypatch.setattr(judgement, "judge_backend", slowly)
    assert Page(sample="backend-bug").banner.startswith("fail your backend")


def test_a_malformed_stride_keeps_the_form_and_gets_a_hint():
    page = Page(sample="window", view="what-if")
    for text in ("2", "", "two"):
        page.type("stride", text)
        assert "stride takes 2 numbers" in page.text("problem")
        assert "edits" not in page.app.query_params
    page.type("stride", "1x7")
    assert "set stride to [1, 7]" in page.text("changes")


def test_a_file_with_a_malformed_attribute_still_has_its_form():
    page = Page(sample="window", view="what-if", edits='[["a","main",2,"stride",2]]')
    page.type("stride", "1, 1")
    assert page.banner.startswith("unchecked")


def test_a_scalar_operand_is_edited():
    page = Page(path=seed(3), view="what-if")
    page.type("pad_value", "7.5")
    assert page.scene["result"]["panels"][1]["texts"][0] == "7.5"


def test_an_edit_in_a_loops_body_stays_there():
    page = Page(sample="doubling-loop", view="what-if", tensor="body/1/twice")
    page.type("shape", "1, 9")
    assert page.widget("selectbox", "Block").value.startswith("body")
    assert page.widget("text_input", "shape").value == "1, 9"


def test_real_values_reach_the_sources_and_the_statistics(tmp_path):
    net = network("nnapi", "int8", 1)
    page = Page(path=saved(net.case, tmp_path), real=1)
    assert f"max {run(net.case).outputs['t0'].max() / 32:g} " in page.text("statistics")
    image = page.scene["operands"][0]
    assert float(image["panels"][0]["texts"][0]) == net.values["x"].flat[image["elements"][0]] / 32


def test_the_window_picture_has_the_last_position_that_fits_and_the_first_that_does_not():
    page = Page(path=seed(2))
    page.press("Apply the repair")
    page.go(view="what-if")
    page.type("stride", "2, 2")
    assert re.search(r"position 10[ \u22ef]+position 11[ \u22ef]+does not fit", page.text('class="window"'))


def follow(page, lesson, label):
    links = dict(re.findall(r'data-go="([^"]*)"[^>]*>([^<]*)<', page.markup('class="lesson"')))
    changes = json.loads(html.unescape(next(link for link, text in links.items() if text == label)))
    kept = {name: value for name, value in (lesson.opens | dict(page.app.query_params)).items() if name not in changes}
    page.app.query_params.clear()
    page.go(**kept, **{name: value for name, value in changes.items() if value is not None})


def test_the_lessons_do_what_they_say():
    page = Page(sample="unpredictable")
    follow(page, samples()["unpredictable"], "the sum")
    assert "2147483647 + 1 = 2147483648" in page.text("trace")

    page = Page(sample="errorif")
    page.press("Apply the repair")
    follow(page, samples()["errorif"], "which padding")
    page.type("pad", "1, 1, 1, 1")
    assert "Runs" in page.banner

    page = Page(sample="backend-bug")
    assert page.banner.startswith("fail your backend Your backend fails: 24 of 48 values")
    assert "zero point" not in page.banner

    page = Page(sample="faulty-layer")
    follow(page, samples()["faulty-layer"], "the first fault")
    assert "the kernel is flipped" in page.text("Layer 3 of 8")

    page = Page(sample="shrinking")
    follow(page, samples()["shrinking"], "What is left")
    assert "2 of 4 values" in page.banner
