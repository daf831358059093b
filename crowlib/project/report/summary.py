"""What was found and what deserves a look, in plain words."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from crowlib.core.copies import first_copies
from crowlib.core.defaults import METHOD
from crowlib.core.errors import listing
from crowlib.core.names import is_novel_name, novel_names
from crowlib.core.paths import shareable
from crowlib.core.wording import counted, quoted
from crowlib.data.files import count_files, describe_ignored, describe_others
from crowlib.project.report.findings import Findings

FEW_EXAMPLES = 3
FEW_MEMBERS = 3
LISTED_SUGGESTIONS = 50
LISTED_SUSPECTS = 20


def headline(found: Findings) -> str:
    if not found.n_known:
        images = counted(len(found.target.files), "image")
        return f"{counted(found.n_novel, 'group')} among {images}"
    among = f"among {counted(len(found.target.files), 'image')}"
    if found.fit.known_only:
        return f"Sorted {counted(len(found.target.files), 'image')} into your classes"
    if not found.n_novel and found.fit.doubts:
        return f"No new class {among}, but some may have been missed"
    if not found.n_novel:
        return f"No new class {among}"
    return f"{counted(found.n_novel, 'new class')} {among}"


def outcome(found: Findings) -> list[str]:
    """A sentence each on the known classes, the new ones and the count."""
    known, novel = found.sizes[: found.n_known], found.sizes[found.n_known :]
    lines = [
        f"{counted(int(known.sum()), 'image')} went to {np.count_nonzero(known)} of "
        f"your {counted(found.n_known, 'known class')}."
    ] * bool(found.n_known)
    if found.n_novel:
        span = " to ".join(dict.fromkeys([found.names[found.n_known], found.names[-1]]))
        names = found.names[found.n_known :]
        if names != novel_names(
            len(names), [*found.names[: found.n_known], *found.empty_classes]
        ):
            span = listing(names, 3)  # They have kept their names from an earlier run.
        new = counted(found.n_novel, "new class")
        lines.append(f"{counted(int(novel.sum()), 'image')} formed {new}, {span}.")
    if found.fit.known_only:
        return [*lines, "With --known-only, no new class was looked for."]
    how = "an estimated" if found.fit.estimate else "the given"
    start = f"Clustering started from {how} {counted(found.fit.n_classes, 'class')}"
    used = np.count_nonzero(found.sizes)
    end = "" if used == found.fit.n_classes else f", and ended with {used}"
    return [*lines, f"{start}{end}."]


def suggestions(found: Findings) -> list[str]:
    """A table of the largest new classes and the names that may suit them."""
    novel = range(found.n_known, len(found.names))
    unnamed = [code for code in novel if is_novel_name(found.names[code])]
    if found.lacks_nouns and unnamed:
        return [
            "crow review will suggest names, once this backbone has read its nouns."
        ]
    if found.vocabulary is None or not unnamed:
        return []
    if not any(found.suggested):
        return ["No name in the vocabulary suits any of the new classes."]
    codes = unnamed[:LISTED_SUGGESTIONS]
    width = max(len(found.names[code]) for code in codes)
    lines = [
        f"  {found.names[code]:<{width}} {counted(int(found.sizes[code]), 'image'):>14}"
        f"  {', '.join(found.suggested[code]) or '(no name suits it)'}"
        for code in codes
    ]
    if more := len(unnamed) - len(codes):
        lines.append(f"  and {more} more, in the report")
    return ["Suggested names, which are guesses until you accept one:", *lines]


def about_suspects(found: Findings) -> str:
    """What became of the examples whose labels look wrong, and what to do."""
    n = len(found.suspects)
    left_out = ", so crow did not learn from " + ("it" if n == 1 else "them")
    return (
        f"{counted(n, 'example')} may have the wrong label"
        f"{left_out if found.method == METHOD else ''}. Correct any mistake in SOURCE, "
        "and run crow discover again."
    )


def suspects(found: Findings) -> list[str]:
    """A list of the examples whose labels look wrong."""
    lines = [
        f'  {shareable(path)}: labelled "{label}", but looks like "{likelier}"'
        for path, label, likelier in found.suspects[:LISTED_SUSPECTS]
    ]
    if more := len(found.suspects) - len(lines):
        lines.append(f"  and {more} more, in the report")
    return lines


def doubts(found: Findings) -> list[str]:
    """Why the result as a whole is unsure, and what to do about it."""
    return [doubt.text("--classes", found.names) for doubt in found.fit.doubts]


def cautions(found: Findings) -> list[str]:
    source = _names if found.from_names else _source
    checks = (_shared_clusters, _split_classes, _result, source, _files)
    return [text for check in checks for text in check(found)] + list(found.fit.notes)


def _shared_clusters(found: Findings) -> Iterator[str]:
    rows = [np.flatnonzero(row) for row in found.fit.arrays["matches"]]
    groups = [
        " + ".join(f'"{found.names[code]}"' for code in codes[:6])
        + (" + ..." if len(codes) > 6 else "")
        for codes in rows
        if len(codes) > 1
    ]
    if groups:
        yield (
            f"Some known classes share one cluster of the target: {listing(groups)}. "
            "Either they look alike there, or one of them is not in the target. Check "
            "their images; a larger --classes may part them."
        )


def _split_classes(found: Findings) -> Iterator[str]:
    codes = np.flatnonzero(found.fit.arrays["matches"].sum(axis=0) > 1)
    if len(codes):
        yield (
            f"More than one cluster went to {quoted(found.names[c] for c in codes)}. "
            "Such a class may have several looks, or a new class may hide in it; its "
            "most doubtful images will tell."
        )


def _result(found: Findings) -> Iterator[str]:
    names, sizes, n_known = np.array(found.names, object), found.sizes, found.n_known
    if len(absent := names[:n_known][sizes[:n_known] == 0]):
        yield (
            f"No target image went to {quoted(absent)}. That is right if the target "
            "has none. Otherwise look for those images among the new classes."
        )
    if len(tiny := names[n_known:][sizes[n_known:] < FEW_MEMBERS]):
        yield (
            f"Fewer than {FEW_MEMBERS} images went to {quoted(tiny)}. These may be odd "
            "images rather than classes."
        )


def _names(found: Findings) -> Iterator[str]:
    yield (
        "Your classes are known by name alone. Each took the images that its name suits "
        "best, which may be a look-alike's if the target lacks the class, so check each."
    )
    if found.unmatched:
        yield (
            f"No image suits {quoted(found.unmatched)}. If the target has some, use "
            "plain English words for what they show, or labelled images."
        )


def _source(found: Findings) -> Iterator[str]:
    known = np.array(found.names[: found.n_known], object)
    yield from found.layout_warnings
    if found.n_known == 1:
        yield (
            f"The source has a single class, {quoted(known)}, so crow has little to "
            "judge by where a class ends. If you meant several, SOURCE must be the "
            "folder that directly holds the class folders."
        )
    if len(thin := known[found.source_sizes < FEW_EXAMPLES]):
        yield (
            f"There are fewer than {FEW_EXAMPLES} examples of {quoted(thin)}. More "
            "examples make a class easier to recognise."
        )
    if found.helped:
        yield f"To make up for that, crow also went by the names {quoted(found.helped)}."
    if found.empty_classes:
        yield f"Left out for lack of a readable image: {quoted(found.empty_classes)}."
    spellings = defaultdict(list)
    for name in known:
        spellings[name.casefold()].append(name)
    if twins := [name for same in spellings.values() if same[1:] for name in same]:
        yield (
            f"These class names differ only in letter case: {quoted(twins)}. They were "
            "kept apart; give them one spelling if they are one class."
        )
    if copies := _copies_with_two_labels(found):
        yield f"The same picture has two labels in the source: {listing(copies, 3)}."


def _copies_with_two_labels(found: Findings) -> list[str]:
    if not found.n_known:
        return []
    paths, labels = found.source.files.paths, found.source_labels
    return [
        f"{shareable(paths[earlier])} = {shareable(paths[row])}"
        for row, earlier in enumerate(first_copies(found.source.features))
        if labels[earlier] != labels[row]
    ]


def _files(found: Findings) -> Iterator[str]:
    if ignored := describe_ignored(found.skipped):
        yield ignored
    if others := describe_others(
        [*found.source.files.others, *found.target.files.others]
    ):
        yield others
    if n_files := count_files(found.skipped):
        yield (
            f"{counted(n_files, 'file')} had to be skipped; skipped.csv "
            "gives the reasons."
        )
    if found.n_left_out:
        yield (
            f"The target leaves out {counted(found.n_left_out, 'image')} of SOURCE or "
            "of crow's own output, which it holds or links to."
        )
