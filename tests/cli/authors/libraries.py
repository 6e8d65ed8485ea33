"""Tools that use ordinary packages, with the imports that those leave until they are called."""

import importlib.metadata
import importlib.resources
import io

import httpx
import markdown
import pypdf

from toolmoat_sdk import tool

CLIENT = httpx.Client(headers={"X-Note": "sent"}, follow_redirects=True)


@tool
def render(text: str) -> str:
    return markdown.markdown(text, extensions=["tables", "markdown.extensions.toc"])


@tool
def last_page(path: str) -> str:
    writer, copy = pypdf.PdfWriter(clone_from=path), io.BytesIO()
    writer.write(copy)
    return pypdf.PdfReader(copy).pages[-1].extract_text()


@tool
def send_by_httpx(url: str, body: str | None = None) -> str:
    response = CLIENT.post(url, content=body) if body else httpx.get(url, headers={"X-Note": "sent"})
    return f"{response.raise_for_status().status_code} {response.headers['Content-Type']} {response.text}"


@tool
def import_late(module: str) -> str:
    from fractions import Fraction

    importlib.import_module(module)
    roots = importlib.resources.files("certifi").joinpath("cacert.pem").read_text()
    return f"{Fraction(2, 4)} {'ж'.encode('koi8-r').hex()} {importlib.metadata.version('pypdf')} {'BEGIN' in roots}"


@tool
def share(total: int, people: int) -> str:
    return str(total // people)
