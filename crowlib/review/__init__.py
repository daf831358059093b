"""The web app of ``crow review``: routes and screens over the public calls of `Project`."""
