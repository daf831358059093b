"""``python -m crowlib`` is the ``crow`` command."""

import sys

from crowlib.cli import main

if __name__ == "__main__":
    sys.exit(main())
