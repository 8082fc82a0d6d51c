"""A job whose worker dies or hangs on one case. It has a module of its own so that workers can import it."""

import os
import time


def job(entry, place):
    if not entry.is_failure and "float16" in entry.name:
        os._exit(9)
    if not entry.is_failure and "int64" in entry.name:
        time.sleep(600)
    report = entry.run(engine="numpy")
    return report.message or str(report.verdict)
