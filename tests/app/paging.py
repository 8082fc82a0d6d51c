"""Shows the app's pages without a browser."""

from streamlit.testing.v1 import AppTest

from tests.shared import PROJECT


def page_text(parameters, **session_state):
    """The markup of the page at a URL, which must show no failure."""
    app = AppTest.from_file(PROJECT / "app" / "streamlit_app.py", default_timeout=120)
    app.query_params.update(parameters)
    for key, value in session_state.items():
        app.session_state[key] = value
    app.run()
    text = "\n".join(element.proto.body for element in app.get("html") if "<style>" not in element.proto.body)
    assert not app.exception
    assert "opscope itself failed" not in text, text[-500:]
    assert "This cannot be shown" not in text, text[-500:]
    return text


def upload(browser, name, data):
    """Gives the URL's parameters afterwards."""
    app = AppTest.from_file(PROJECT / "app" / "streamlit_app.py", default_timeout=120)
    app.query_params["page"] = "lessons"
    app.session_state["browser"], app.session_state["open-0"] = browser, True
    app.run().get("file_uploader")[0].set_value([(name, data, "text/plain")])
    app.session_state["open-0"] = True
    return dict(app.run().query_params)
