"""An editor for the tests: pytest-lsp's client, with VS Code's capabilities, on a copy of project/."""

import asyncio
import shutil
import subprocess
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import pytest
import pytest_asyncio
import pytest_lsp
from lsprotocol import types as lsp
from pygls.workspace import TextDocument

from tests.support.project import KERA


def kera(*words: object) -> str:
    return subprocess.run([KERA, *map(str, words)], check=True, capture_output=True, text=True).stdout


def path_of(uri: str) -> Path:
    return Path(unquote(urlparse(uri).path))


class Editor:
    """Places are given as text of the file, with ‸ at the cursor."""

    def __init__(self, client: pytest_lsp.LanguageClient, offered: lsp.ServerCapabilities, root: Path) -> None:
        self.offered = offered
        self.client = client
        self.root = root
        self.texts: dict[str, str] = {}
        self.version = 0

    def uri(self, name: str = "main.kera") -> str:
        return name if ":" in name else (self.root / name).as_uri()

    def document(self, name: str = "main.kera") -> dict[str, Any]:
        return {"text_document": lsp.TextDocumentIdentifier(self.uri(name))}

    def text(self, uri: str) -> str:
        return self.texts[uri] if uri in self.texts else path_of(uri).read_text(encoding="utf-8-sig")

    def position(self, place: str, name: str = "main.kera") -> lsp.Position:
        text = self.text(self.uri(name))
        lines = text[: text.index(place.replace("‸", "")) + place.index("‸")].split("\n")
        return lsp.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)

    def at(self, place: str, name: str = "main.kera") -> dict[str, Any]:
        return {**self.document(name), "position": self.position(place, name)}

    def marked(self, uri: str, span: lsp.Range) -> str:
        """The line of a range, with «» around it."""
        line = self.text(uri).split("\n")[span.start.line].encode("utf-16-le")
        start, end = 2 * span.start.character, 2 * span.end.character
        return "{}«{}»{}".format(*(part.decode("utf-16-le") for part in (line[:start], line[start:end], line[end:])))

    async def open(self, name: str = "main.kera", text: str | None = None) -> None:
        uri = self.uri(name)
        self.texts[uri] = self.text(uri) if text is None else text
        item = lsp.TextDocumentItem(uri, "kera", self.version, self.texts[uri])
        await self.and_publish(self.client.text_document_did_open, lsp.DidOpenTextDocumentParams(item))

    async def and_publish(self, send: Any, params: object) -> None:
        send(params)
        await asyncio.wait_for(self.client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS), 60)
        # The others of the same round come before this answer.
        await self.client.workspace_symbol_async(lsp.WorkspaceSymbolParams("\0"))

    async def apply(self, uri: str, edits: Any) -> None:
        if uri not in self.texts:
            await self.open(str(path_of(uri)))
        changes = [lsp.TextDocumentContentChangePartial(edit.range, edit.new_text) for edit in reversed(edits)]
        document = TextDocument(uri, self.texts[uri])
        for change in changes:
            document.apply_change(change)
        self.texts[uri] = document.source
        self.version += 1
        params = lsp.DidChangeTextDocumentParams(lsp.VersionedTextDocumentIdentifier(self.version, uri), changes)
        await self.and_publish(self.client.text_document_did_change, params)

    async def apply_all(self, edit: lsp.WorkspaceEdit) -> None:
        for change in edit.document_changes or []:
            await self.apply(change.text_document.uri, change.edits)

    async def replace(self, old: str, new: str, name: str = "main.kera") -> None:
        span = lsp.Range(self.position("‸" + old, name), self.position(old + "‸", name))
        await self.apply(self.uri(name), [lsp.TextEdit(span, new)])

    def problems(self, name: str = "main.kera") -> list[str]:
        return [each.message.split("\n")[0] for each in self.client.diagnostics.get(self.uri(name), [])]


@pytest.fixture(autouse=True)
def private_caches(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("KERA_CACHE_DIR", str(tmp_path / "compiled"))


@pytest.fixture
def project(tmp_path: Path) -> Path:
    return Path(shutil.copytree(Path(__file__).parent / "project", tmp_path / "my prøject #1 100%"))


@pytest_asyncio.fixture
async def editor(project: Path, private_caches: None) -> AsyncIterator[Editor]:
    client = pytest_lsp.make_test_lsp_client()
    await client.start_io(str(KERA), "lsp", "--stdio")
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    capabilities.workspace.did_change_watched_files = None
    answer = await client.initialize_session(lsp.InitializeParams(capabilities, root_uri=project.as_uri()))
    editor = Editor(client, answer.capabilities, project)
    await editor.open()
    assert editor.problems() == []
    yield editor
    await client.shutdown_session()
    await client.stop()
    assert client.log_messages == []
