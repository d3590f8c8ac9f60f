"""Which packs become one, so that their number follows the home's size and not its age."""

from collections.abc import Sequence

from .manifests import Pack
from .packs import FULL_BYTES

AT_ONCE = 8


def next_merge(packs: Sequence[Pack]) -> Sequence[Pack]:
    """Neighbours of which none is half of the whole. So a byte is written again only when its pack doubles."""
    for start in range(len(packs) - AT_ONCE + 1):
        sizes = [pack.size for pack in packs[start : start + AT_ONCE]]
        if 2 * max(sizes) <= sum(sizes) <= FULL_BYTES:
            return packs[start : start + AT_ONCE]
    return ()
