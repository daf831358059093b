"""Set-up for the whole test run."""

import gc
import signal

import pytest

SLOWEST = (
    "test_paper.py",
    "test_failures.py",
    "test_workflow.py",
    "test_stale_results.py",
)


def pytest_configure():
    """Hear Ctrl-C even as a background job, which starts with it ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Spare the garbage collector the imported libraries' objects, which never die."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that parallel workers finish together."""
    items.sort(key=lambda item: item.path.name not in SLOWEST)
