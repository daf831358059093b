"""The web app of ``crow review``. It knows the project only through `project.live`."""
