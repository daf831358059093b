"""The slowest files start first, so that parallel workers finish together."""

SLOWEST = ("test_paper.py", "test_failures.py", "test_workflow.py")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOWEST)
