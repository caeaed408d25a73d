"""CPU time and memory, through each interface."""

import gc
from collections.abc import Iterable, Iterator

from benchmarks.cases import Corpus
from benchmarks.speed import commands, crawls, library, peers

# Each takes the corpus and the scale, and returns a table.
ROWS = {
    "peers": peers.compare,
    "loop": library.against_parsel,
    "warm": crawls.warm,
    "repair": crawls.repair,
    "growth": library.growth,
    "large": library.large,
    "sites": crawls.sites,
    "features": library.features,
    "items": library.item_classes,
    "stores": crawls.stores,
    "commands": commands.each_command,
    "startup": commands.startup,
}


def run(names: Iterable[str], corpus: Corpus, scale: float) -> Iterator[str]:
    gc.freeze()  # or the collection before each timing would take longer than most of them
    for name in names:
        yield ROWS[name](corpus, scale)
