"""A MkDocs hook. It puts the repository's files that pages link to on the site, under `files/`.

So a link such as `../examples/demo.py` works in both places. A notebook becomes a page, with the
notebook itself beside it as a download.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File
from notebooks import page_of

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)#\s]+")
LISTED = {".py": "python", ".toml": "toml", ".json": "json"}
PAGES = {*LISTED, ".ipynb"}  # and Markdown; the rest are downloads

sources = {}  # of the pages that come from outside docs/


def place_of(path):
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"files/{path.relative_to(ROOT).as_posix()}" + ".md" * (path.suffix in PAGES)


def target_of(link, source):
    return (source.parent / link).resolve()


def on_files(files, config):
    sources.clear()
    waiting = [(DOCS / each.src_uri, each.content_string) for each in files.documentation_pages()]
    while waiting:
        source, text = waiting.pop()
        for link in LINK.findall(text):
            path = target_of(link, source)
            if path.is_relative_to(DOCS) or not path.is_file() or place_of(path) in files.src_uris:
                continue
            place = place_of(path)
            file = File.generated(config, place, content=content_of(path, config))
            files.append(file)
            if path.suffix == ".ipynb":
                download = place.removesuffix(".md")
                files.append(File.generated(config, download, content=path.read_bytes()))
            if path.suffix in (".md", ".ipynb"):
                sources[place] = path
                waiting.append((path, file.content_string))


def content_of(path, config):
    if path.suffix == ".ipynb":
        return page_of(path, run=config.extra["run_lessons"])
    if path.suffix not in LISTED:
        return path.read_bytes()
    title, code = path.relative_to(ROOT).as_posix(), path.read_text("utf-8")
    return f"# {title}\n\n````{LISTED[path.suffix]}\n{code}\n````\n"


def on_page_markdown(markdown, page, **_):
    place = page.file.src_uri
    source = sources.get(place, DOCS / place)
    if not source.is_file():  # a listing
        return markdown

    def on_the_site(link):
        target = target_of(link[0], source)
        if not target.exists():  # code such as `agents[0](env)`, or a link that MkDocs will report
            return link[0]
        return Path(os.path.relpath(place_of(target), Path(place).parent)).as_posix()

    return LINK.sub(on_the_site, markdown)
