"""Sites and tools that would run for ever or fill the memory."""

import zlib

from tests.support.runs import python_tool

HANGS = python_tool("import os, time; os.fork(); time.sleep(600)")
FLOODS = python_tool("import sys\nwhile True: sys.stdout.write('flood ' * 99999)")


def gzip_bomb(size_mb):
    stream = zlib.compressobj(wbits=31)
    first, later = (stream.compress(bytes(2**20)) + stream.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + later * (size_mb - 1)


def add_hostile_routes(site):
    """Serve 16 endless bodies and a 1 GB bomb, and return their URLs."""
    site.routes.update({f"/endless-{number}": site.endless for number in range(16)})
    site.routes["/bomb"] = (200, {"Content-Encoding": "gzip"}, gzip_bomb(1024))
    return [site.url(path) for path in site.routes]
