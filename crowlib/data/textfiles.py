"""Plain text files with one entry on each line."""

from pathlib import Path

from crowlib.core.errors import CrowError


def read_lines(path: Path) -> dict[int, str]:
    """Read the lines that are not blank, stripped, by line number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CrowError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise CrowError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    lines = enumerate((line.strip() for line in text.split("\n")), start=1)
    return {number: line for number, line in lines if line}
