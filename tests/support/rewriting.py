"""The reference parser, after one substitution in the body or the URL. That makes any one fault.

`python tests/support/rewriting.py body|url PATTERN REPLACEMENT` serves it as a worker.
"""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "adapters"))

from rfc9309_adapter import Rfc9309
from robotsdiff_worker import serve


class Rewriting(Rfc9309):
    def parse(self, body):
        if where == "body":
            body = re.sub(pattern.encode(), replacement.encode(), body)
        super().parse(body)

    def path_and_query(self, url):
        return super().path_and_query(re.sub(pattern, replacement, url) if where == "url" else url)


if __name__ == "__main__":
    where, pattern, replacement = sys.argv[1:]
    serve(Rewriting)
