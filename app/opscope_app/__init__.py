"""The command line and the browser app. Programs use only `opscope_app.testing`."""

__all__: list[str] = []
