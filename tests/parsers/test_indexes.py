"""`latest` is what uv would install, wherever the user's settings send it."""

import io
import zipfile

import pytest

from robotsdiff.core.errors import UnavailableError
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.install.index import releases
from robotsdiff.parsers.install.uv import UvError, uv
from support.policy import Site, reply

# By index, its only release of protego.
VERSIONS = {"low": "91", "high": "92"}
LOW = '[[index]]\nname = "ours"\nurl = "{low}"\n'
HIGH_BY_DEFAULT = '[[index]]\nurl = "{high}"\ndefault = true\n'


def metadata(version):
    return f"Metadata-Version: 2.1\nName: protego\nVersion: {version}\n".encode()


def wheel(version):
    content, info = io.BytesIO(), f"protego-{version}.dist-info"
    with zipfile.ZipFile(content, "w") as files:
        files.writestr("protego.py", "class Protego: pass")
        files.writestr(f"{info}/METADATA", metadata(version))
        files.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr(f"{info}/RECORD", "")
    return content.getvalue()


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    folder = tmp_path_factory.mktemp("indexes")
    with Site() as site:
        for name, version in VERSIONS.items():
            file = f"protego-{version}-py3-none-any.whl"
            page = f'<a href="/{file}" data-core-metadata="true">{file}</a>'.encode()
            site.routes[f"/{file}.metadata"] = reply(200, metadata(version))
            site.routes[f"/{file}"] = reply(200, wheel(version))
            site.routes[f"/{name}/protego/"] = reply(200, page, content_type="text/html")
        site.routes["/empty/protego/"] = reply(200, b"<html></html>", content_type="text/html")
        site.routes["/locked/protego/"] = reply(403)
        site.routes["/broken/protego/"] = reply(500)
        for name in ("flat", "local/protego"):
            (folder / name).mkdir(parents=True)
            (folder / name / "protego-90-py3-none-any.whl").write_bytes(wheel("90"))
        (folder / "local/protego/index.html").write_text('<a href="protego-90-py3-none-any.whl">')
        served = (*VERSIONS, "empty", "locked", "broken", "without")
        yield {name: f"{site.origin}/{name}" for name in served} | {"folder": folder}


@pytest.fixture
def settings(cli, places, monkeypatch):
    def use(text, variables):
        cli.write("home/uv/uv.toml", text.format(**places))
        for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "PIP_INDEX_URL"):
            monkeypatch.delenv(name, raising=False)
        own = {"XDG_CONFIG_HOME": "home", "UV_CACHE_DIR": "uv", "ROBOTSDIFF_CACHE_DIR": "cache"}
        for name, folder in own.items():
            monkeypatch.setenv(name, str(cli.folder / folder))
        for name, value in {"UV_HTTP_RETRIES": "0", **variables}.items():
            monkeypatch.setenv(name, value.format(**places))

    return use


def chosen_by_uv(cli):
    wanted = cli.write("wanted.in", "protego")
    return uv("pip", "compile", "--no-header", "--no-annotate", wanted).removeprefix("protego==")


@pytest.mark.parametrize(
    ("text", "variables", "latest"),
    [
        ("", {"UV_DEFAULT_INDEX": "ours={low}"}, "91"),
        ('index-url = "{low}"', {}, "91"),
        ('[pip]\nindex-url = "{low}"', {}, "91"),
        (LOW + HIGH_BY_DEFAULT, {}, "91"),
        (HIGH_BY_DEFAULT + LOW, {}, "91"),
        (HIGH_BY_DEFAULT, {"UV_INDEX": "a={without} b={low}"}, "91"),
        (HIGH_BY_DEFAULT, {"UV_EXTRA_INDEX_URL": "{low}"}, "91"),
        (HIGH_BY_DEFAULT, {"UV_INDEX_URL": "{low}"}, "91"),
        (LOW + "default = true", {"PIP_INDEX_URL": "{high}"}, "91"),
        (LOW, {"PIP_INDEX_URL": "{high}"}, "91"),
        (LOW, {"UV_DEFAULT_INDEX": "ours={high}"}, "92"),
        (LOW + "explicit = true\n" + HIGH_BY_DEFAULT, {}, "92"),
        (LOW + "explicit = true\n" + HIGH_BY_DEFAULT, {"UV_INDEX": "ours"}, "91"),
        (LOW + "explicit = true\n" + HIGH_BY_DEFAULT, {"UV_DEFAULT_INDEX": "ours"}, "91"),
        (LOW + HIGH_BY_DEFAULT, {"UV_INDEX_STRATEGY": "unsafe-best-match"}, "92"),
        (LOW + HIGH_BY_DEFAULT, {"UV_INDEX_STRATEGY": "unsafe-first-match"}, "91"),
        ("", {"PIP_INDEX_URL": "{high}", "PIP_EXTRA_INDEX_URL": "{locked} {low}"}, "92"),
        ('[[index]]\nurl = "{locked}"\nignore-error-codes = [403]\n' + HIGH_BY_DEFAULT, {}, "92"),
        ('[[index]]\nurl = "{folder}/flat"\nformat = "flat"\n' + HIGH_BY_DEFAULT, {}, "90"),
        ('[[index]]\nurl = "{folder}/local"\n' + HIGH_BY_DEFAULT, {}, "90"),
        ('[[index]]\nurl = "{folder}/flat"\n' + HIGH_BY_DEFAULT, {}, "92"),
        ('no-index = true\nfind-links = ["{folder}/flat"]', {}, "90"),
        (HIGH_BY_DEFAULT, {"UV_FIND_LINKS": "{folder}/flat"}, "92"),
    ],
)
def test_latest_is_what_uv_would_install(cli, settings, text, variables, latest):
    settings(text, variables)
    assert (releases(CATALOGUE["protego"])[-1], chosen_by_uv(cli)) == (latest, latest)


@pytest.mark.parametrize(
    ("first", "said"), [("locked", "answered 403"), ("broken", "answered 500"), ("empty", "no rel")]
)
def test_a_private_index_that_fails_is_not_passed_over(cli, settings, first, said):
    settings(HIGH_BY_DEFAULT, {"UV_INDEX": f"{{{first}}}"})
    with pytest.raises(UnavailableError, match=said):
        releases(CATALOGUE["protego"])
    with pytest.raises(UvError):
        chosen_by_uv(cli)


def test_latest_loads_from_the_private_index(run, settings):
    settings(LOW + HIGH_BY_DEFAULT, {})
    listed = run("parsers", "--install", "protego==latest", "--format", "json").json["parsers"]
    assert listed[0]["version"] == "91"
