"""The protocol's rules, and messages that break them."""

import copy
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from tests.lsp.wire import Wire, framed, message
from tests.support.project import KERA

URI = "untitled:a"
DOCUMENT = {"textDocument": {"uri": URI}}
PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
NOT_INITIALIZED, CANCELLED, FAILED = -32002, -32800, -32803


@pytest.fixture
def wire(private_caches: None) -> Iterator[Wire]:
    wire = Wire(KERA)
    yield wire
    assert wire.close() in (0, 1)


def start_of(diagnostic: dict[str, Any]) -> tuple[int, int]:
    return diagnostic["range"]["start"]["line"], diagnostic["range"]["start"]["character"]


def test_the_life_of_a_connection(wire: Wire) -> None:
    wire.send(message("textDocument/didOpen", {}))
    assert wire.request("textDocument/hover")["error"]["code"] == NOT_INITIALIZED
    assert wire.start()["positionEncoding"] == "utf-16"
    assert wire.request("initialize", {"capabilities": {}})["error"]["code"] == INVALID_REQUEST
    wire.send(message("no/such") + message("$/noSuch") + message("$/cancelRequest", {"id": 77}))
    assert wire.request("no/such")["error"]["code"] == wire.request("$/noSuch")["error"]["code"] == NO_METHOD
    assert wire.request("shutdown") == {"jsonrpc": "2.0", "id": 1, "result": None}
    assert wire.request("workspace/symbol", {"query": ""})["error"]["code"] == INVALID_REQUEST
    wire.send(message("exit"))
    assert wire.process.wait(60) == 0


@pytest.mark.parametrize("last", [message("exit"), b"", b"Content-Length: 99\r\n\r\n{"])
def test_ending_without_shutdown_is_a_failure(wire: Wire, last: bytes) -> None:
    wire.start()
    wire.send(last)
    assert wire.close() == 1


@pytest.mark.parametrize(
    ("offered", "chosen", "column"),
    [([], "utf-16", 17), (["utf-32", "utf-8"], "utf-8", 20), (["utf-16", "utf-8"], "utf-16", 17)],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_positions(wire: Wire, offered: list[str], chosen: str, column: int, line_end: str) -> None:
    assert wire.start(general={"positionEncodings": offered})["positionEncoding"] == chosen
    (problem,) = wire.open(URI, line_end.join(["// one", "const A = /*😀é*/x;", "const B = 1;"]))
    assert start_of(problem) == (1, column)
    assert wire.change(URI, (1, column), (1, column + 1), "B") == []
    # Beyond its line, a column is the line's end; beyond the text, a line is the text's end.
    assert start_of(wire.change(URI, (0, 999), (0, 999), line_end + "?")[0]) == (1, 0)
    assert start_of(wire.change(URI, (99, 0), (99, 5), "?")[-1]) == (3, 12)


def test_a_path_is_the_same_however_it_is_spelt(wire: Wire, tmp_path: Path) -> None:
    wire.start()
    spelt = f"file://localhost{tmp_path}/x/../%6c%69b%2Ekera"
    wire.open(spelt, "pub const A = 1;")
    user = f"file://{tmp_path}/main.kera"
    assert wire.open(user, "import lib; const B = lib.A;") == []
    place = {"textDocument": {"uri": user}, "position": {"line": 0, "character": 26}}
    assert wire.request("textDocument/definition", place)["result"]["uri"] == spelt


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (framed(b"{"), PARSE_ERROR),
        (framed(b""), PARSE_ERROR),
        (framed(b"\xff\xfe"), PARSE_ERROR),
        (b"Content-Type: x\r\n\r\n", PARSE_ERROR),
        (b"Content-Length: -1\r\n\r\n", PARSE_ERROR),
        (b"Content-Length: 99999999999999999999999\r\n\r\n{}", PARSE_ERROR),
        (b'Content-Length: 3\r\n\r\n{"too": "long"}', PARSE_ERROR),
        (b"Content-Type: text/json; charset=latin1\r\n" + framed(b"{}"), PARSE_ERROR),
        (framed(b"[]"), INVALID_REQUEST),
        (framed(b"7"), INVALID_REQUEST),
        (framed(b'{"id": 1, "method": "shutdown"}'), INVALID_REQUEST),
        (framed(b'{"jsonrpc": "2.0", "id": 1, "method": 5}'), INVALID_REQUEST),
        (message("shutdown", id=[1]), INVALID_REQUEST),
        pytest.param(framed(b"[" * 200_000 + b"]" * 200_000), INVALID_REQUEST, id="deep"),
        (message("textDocument/hover", [], id=1), INVALID_PARAMS),
        (message("textDocument/hover", {**DOCUMENT, "position": {"line": -1, "character": 0}}, id=1), INVALID_PARAMS),
        (message("textDocument/foldingRange", {"textDocument": {"uri": "untitled:other"}}, id=1), FAILED),
    ],
)
def test_a_malformed_message_is_answered_and_the_next_is_served(wire: Wire, data: bytes, code: int) -> None:
    wire.start()
    wire.open(URI, "fn f() {}")
    wire.send(data)
    assert wire.answer()["error"]["code"] == code
    assert wire.request("textDocument/documentSymbol", DOCUMENT)["result"][0]["name"] == "f"


def test_framing_is_by_length_alone(wire: Wire) -> None:
    data = message("initialize", {"capabilities": {}}, id="é").replace(b"Content-Length", b"content-length")
    for byte in b"Content-Type: application/vscode-jsonrpc; charset=utf8\r\n" + data:
        wire.send(bytes([byte]))
    assert wire.answer()["id"] == "é"


def test_text_that_is_not_unicode_keeps_its_columns(wire: Wire) -> None:
    wire.start()
    assert start_of(wire.open(URI, "/*\ud83d😀\\ud83d*/ ?")[0]) == (0, 14)
    item = {"uri": URI, "version": 1, "text": "/*@@*/ ?"}
    wire.send(message("textDocument/didOpen", {"textDocument": item}).replace(b"@@", b"\xe9\xff"))
    assert start_of(wire.diagnostics()[0]) == (0, 7)


def test_cancellation(wire: Wire, tmp_path: Path) -> None:
    wire.start()
    query = {"query": ""}
    cancel = message("$/cancelRequest", {"id": "a"})
    wire.send(message("workspace/symbol", query, id="a") + message("workspace/symbol", query, id="b") + cancel)
    assert wire.answer()["error"]["code"] == CANCELLED
    assert wire.answer() == {"jsonrpc": "2.0", "id": "b", "result": []}

    endless = tmp_path / "endless.kera"
    endless.write_text('test "t" { var i = 0; while i >= 0 { i = (i + 1) % 7; } }')
    run = {"command": "kera.runTest", "arguments": [endless.as_uri(), "t"]}
    wire.send(message("workspace/executeCommand", run, id="a"))
    assert wire.request("workspace/symbol", query)["result"] == []
    wire.send(cancel)
    assert wire.answer()["error"]["code"] == CANCELLED


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("full([200000000], 1)[0]", "in the editor, "),
        ("{ var n = 0; for i in 0..1000000000000 { n += i; } n }", "in the editor, |it takes more"),
        ("sum(full([4000, 4000], 1.5f32) @ full([4000, 4000], 1.5f32))", "in the editor, |it takes more"),
    ],
)
def test_a_constant_cannot_take_the_server_down(wire: Wire, value: str, cause: str) -> None:
    wire.start()
    first, second = wire.open(URI, f"const A = {value};\nconst B = 1 / 0;")
    assert re.match(f"cannot compute `A`\n({cause})", first["message"])
    # What only the editor cannot compute is a warning.
    assert (first["severity"], second["severity"]) == (2 if "in the editor" in first["message"] else 1, 1)


def test_waiting_requests_do_not_hold_up_diagnostics(wire: Wire) -> None:
    wire.start()
    item = {"uri": URI, "version": 1, "text": "const A = x;"}
    wire.send(message("textDocument/didOpen", {"textDocument": item}) + message("shutdown", id=1) + message("exit"))
    assert start_of(wire.receive()["params"]["diagnostics"][0]) == (0, 10)
    assert wire.receive()["id"] == 1


def test_no_parameters_crash_it(wire: Wire, project: Path) -> None:
    uri = (project / "main.kera").as_uri()
    text = (project / "main.kera").read_text(encoding="utf-8")
    wire.start(textDocument=7, workspace={"workspaceEdit": []})
    chance = random.Random(1)
    junk = [None, True, -1, 0, 3, 2**31, 2**64, 0.5, "", "x", "\0", "kera.showFingerprint", [], [[]], {}]
    requests = "hover definition references documentHighlight prepareRename rename completion signatureHelp"
    requests += " documentSymbol semanticTokens/range inlayHint foldingRange formatting codeAction codeLens"
    methods = ["textDocument/" + name for name in requests.split()]
    methods += ["codeLens/resolve", "workspace/executeCommand", "workspace/symbol"]

    def spoilt(value: Any) -> Any:
        if chance.random() < 0.03:
            return copy.deepcopy(chance.choice(junk))
        if isinstance(value, list):
            return [spoilt(item) for item in value]
        return {key: spoilt(item) for key, item in value.items()} if isinstance(value, dict) else value

    for number in range(1500):
        if number % 50 == 0:
            item = {"uri": uri, "version": 0, "text": text}
            wire.send(message("textDocument/didOpen", {"textDocument": item}))
        line = chance.randrange(40)
        start, end = ({"line": line, "character": chance.randrange(50)} for _ in range(2))
        span = {"start": start, "end": end}
        params = {"textDocument": {"uri": uri, "version": number}, "position": start, "range": span, "data": uri}
        params |= {"newName": "n", "query": "p", "contentChanges": [{"range": span, "text": chance.choice('.({"a')}]}
        if number % 5 == 0:
            wire.send(message("textDocument/didChange", spoilt(params)))
        answer = wire.request(chance.choice(methods), spoilt(params))
        assert answer.get("error", {}).get("code") != INTERNAL_ERROR, answer
