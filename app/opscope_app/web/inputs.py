"""The menu of a case's inputs: the seed of those that are made up, the visitor's own, and downloads."""

from functools import partial

import htpy as h
import streamlit as st

from opscope_app.harness.writing import npy_archive
from opscope_app.web import browser, shelf, url
from opscope_app.web.downloads import download_name
from opscope_app.web.study import Study
from opscope_converters.io.files import holding


def inputs_menu(study: Study) -> None:
    report, own = study.report, study.own_inputs
    names = report.case.graph.entry.inputs
    menu = browser.menu("Inputs", disabled=not names, key="inputs", size="small")
    if not (menu and names):
        return
    with menu, st.container(width=440):
        origins = dict.fromkeys(report.synthetic, "synthetic") | {n: f"yours: {file.name}" for n, file in own.items()}
        rows = [h.tr[h.td[h.code[name]], h.td[origins.get(name, "from the file")]] for name in names[:20]]
        browser.show(h.table(".rows")[rows])
        if report.synthetic:
            seed = url.widget_arguments(
                "seed", min(url.number("seed") or 0, 2**53 - 1), lambda seed: url.go(seed=seed or None)
            )
            st.number_input("Seed of the synthetic values", min_value=0, step=1, **seed)
        name = st.selectbox("Replace an input", names, key=f"replaced-{hash(study.case_key)}")
        key = f"own-input-{hash((study.key, name))}"
        label = "With .npy, .npz, the suite's JSON, raw .bin or numbers as text"
        if url.get("page") == "playground":
            label += ". An array of another shape or type makes the case anew."
        st.file_uploader(label, key=key, on_change=partial(_take, study, name, key))
        with st.container(horizontal=True):
            archive = f"{download_name(study)}-inputs.zip"
            st.download_button("Download the inputs", partial(npy_archive, report.inputs), archive, on_click="ignore")
            if study.brought_inputs:
                st.button("Back to the file's", on_click=partial(study.keep_inputs, {}))


def _take(study: Study, name: str, key: str) -> None:
    if files := shelf.take_uploads(key):
        study.keep_inputs({**study.brought_inputs, name: holding(*files.popitem())})
