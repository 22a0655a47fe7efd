"""The crawl generator with other proportions: `odd_crawls.py SHAPE OUT [its options]`."""

import runpy
import sys
from pathlib import Path

GENERATOR = Path(__file__).parents[2] / "shared" / "bench" / "make_crawl.py"
SMALL_PAGE = b"<html><head><title>Note %d</title></head><body><p>A short page with <a href='/%d'>a link</a>.</body>"


def main(shape: str) -> None:
    generator = runpy.run_path(str(GENERATOR))["main"].__globals__
    member = generator["member"]

    def captures_alone(rng: object, kind: str, *rest: object) -> bytes:
        return b"" if kind in ("request", "metadata") else member(rng, kind, *rest)

    def without_digest(rng: object, kind: str, when: object, block: bytes, headers: dict[str, str]) -> bytes:
        return member(rng, kind, when, block, {key: value for key, value in headers.items() if "Digest" not in key})

    generator |= {
        "small-records": {
            "MIX": {"html": 1},
            "member": captures_alone,
            "load_pages": lambda _: [SMALL_PAGE % (number, number) for number in range(1000)],
        },
        "revisits": {"MIX": {"html": 1, "revisit": 9}},
        "no-digests": {"member": without_digest},
    }[shape]
    generator["main"]()


if __name__ == "__main__":
    main(sys.argv.pop(1))
