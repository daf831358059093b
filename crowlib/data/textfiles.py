"""Plain text files, whole or with one entry on each line."""

from pathlib import Path

from crowlib.core.errors import CrowError


def read_text(path: Path) -> str:
    """Read a UTF-8 file, with or without a byte-order mark."""
    advice = f"{path} is not UTF-8 text; save it as UTF-8"
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CrowError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CrowError(f"{advice} (see line {line})") from error
    if "\0" in text:
        raise CrowError(f"{advice}, or restore it if it is damaged")
    return text


def read_lines(path: Path) -> dict[int, str]:
    """Read the lines that are not blank, stripped, by line number."""
    lines = enumerate((line.strip() for line in read_text(path).split("\n")), start=1)
    return {number: line for number, line in lines if line}
