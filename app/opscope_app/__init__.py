"""The command line and the browser app. They are used through `opscope`, and export nothing to programs."""

__all__: list[str] = []
