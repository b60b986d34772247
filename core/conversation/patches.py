"""One request's bytes, told against another's, so that a recording grows by what is new in each."""

Patch = list[str | tuple[int, int]]
"""Pieces to join: new text, or the start and length of a stretch of the old text."""

ANCHOR = 48
"""So many characters in common are taken for a stretch that moved."""
MOST_SEARCHES = 64


def text_of(content: bytes) -> str:
    """Any bytes as text that JSON can hold. Those that are not UTF-8 become lone surrogates."""
    return content.decode("utf-8", "surrogateescape")


def bytes_of(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # only a damaged recording holds other surrogates
        return text.encode("utf-8", "backslashreplace")


def apply_patch(old: str, patch: Patch) -> str:
    return "".join(piece if isinstance(piece, str) else old[piece[0] : piece[0] + piece[1]] for piece in patch)


def make_patch(old: str, new: str) -> Patch:
    """Quick rather than shortest: it looks for the middle of each old stretch in the new one, and grows that."""
    searches = 0

    def between(start: int, before: str, after: str) -> Patch:
        nonlocal searches
        head = _common_start(before, after)
        tail = _common_start(before[head:][::-1], after[head:][::-1])
        lost, gained = before[head : len(before) - tail], after[head : len(after) - tail]
        middle: Patch = [gained]
        if min(len(lost), len(gained)) > ANCHOR and searches < MOST_SEARCHES:
            searches += 1
            cut = (len(lost) - ANCHOR) // 2
            found = _find(lost, cut, gained)
            if found > 0:
                middle = between(start + head, lost[:cut], gained[:found])
                middle += between(start + head + cut, lost[cut:], gained[found:])
        return [(start, head), *middle, (start + len(before) - tail, tail)]

    return [piece for piece in between(0, old, new) if (piece if isinstance(piece, str) else piece[1])]


def _find(old: str, cut: int, new: str) -> int:
    """Where `old[cut:]` goes on in `new`, or -1. A history repeats itself, so the first place found may not be best."""
    anchor = old[cut : cut + ANCHOR]
    places = {new.find(anchor)}
    for expected in (cut, cut + len(new) - len(old)):  # if all that grew is after it, or before it
        near = range(max(0, expected - ANCHOR), expected + ANCHOR)
        places.update(at for at in near if new.startswith(anchor, at))
    return max(sorted(places), key=lambda at: _common_start(old[cut:], new[at:]) if at >= 0 else 0)


def _common_start(a: str, b: str) -> int:
    """By halving, since comparing slices is far quicker than a loop over characters."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        if a[low:middle] == b[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low
