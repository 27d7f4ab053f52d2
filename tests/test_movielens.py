import hashlib
import re
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from simulation import InputError
from simulation.data import movielens

RATINGS = b"1::10::5::978300760\n2::20::3::978300760\n"


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """A small stand-in for the archive, and a server that lacks it."""
    path = tmp_path / "downloaded.zip"
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("ml-1m/ratings.dat", RATINGS)
        file.writestr("ml-1m/movies.dat", "10::Up (2009)::Comedy\n")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    monkeypatch.setitem(movielens.ARCHIVES, "1m", (digest, "ratings.dat", "movies.dat"))
    monkeypatch.setenv("SHELFSIM_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        monkeypatch.setattr(movielens, "ADDRESS", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield path
        server.shutdown()


def test_a_failed_download_says_where_to_put_the_archive(archive, tmp_path):
    place = tmp_path / "cache" / "ml-1m.zip"
    with pytest.raises(InputError, match=re.escape(f"save it as {place}")):
        movielens.fetch("1m")
    archive.rename(place)
    assert movielens.fetch("1m")[0].read_bytes() == RATINGS


@pytest.mark.parametrize("kept", [0, 20])
def test_a_file_that_was_half_unpacked_is_unpacked_again(kept, archive):
    archive.rename(archive.with_name("ml-1m.zip"))
    movielens.fetch("1m")[0].write_bytes(RATINGS[:kept])
    assert movielens.fetch("1m")[0].read_bytes() == RATINGS
