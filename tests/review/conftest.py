import pytest
from projects import copy_of
from serving import Served, make_home


@pytest.fixture(scope="session")
def painted_home(tmp_path_factory):
    """It is moved once made, so that each copy finds the pictures beside itself."""
    folder = tmp_path_factory.mktemp("review")
    return make_home(folder / "first").rename(folder / "moved")


@pytest.fixture
def project(painted_home, tmp_path):
    """A project of 144 pictures in ``tmp_path / "found"``, fresh from discovery."""
    return copy_of(painted_home, tmp_path)


@pytest.fixture
def serve(project):
    """A function that starts ``crow review`` on the project, with any options."""
    started = []

    def start(*options):
        started.append(Served(project.folder, *options))
        return started[-1]

    yield start
    for server in started:
        server.stop()
