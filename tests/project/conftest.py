import pytest
from projects import copy_of, make_home


@pytest.fixture(scope="session")
def first_home(tmp_path_factory):
    return make_home(tmp_path_factory.mktemp("project"))


@pytest.fixture
def project(first_home, tmp_path):
    """A project of 72 images in ``tmp_path / "found"``, fresh from discovery."""
    return copy_of(first_home, tmp_path)
