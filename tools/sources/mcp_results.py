"""An MCP result as the one JSON value that a tool message holds."""

from mcp.types import CallToolResult, ContentBlock, EmbeddedResource, ResourceLink, TextContent, TextResourceContents

from ...base.jsontext import loads, parse_object
from ..schemas.structure import as_list


def read_result(result: CallToolResult) -> object:
    texts = list(map(_block_text, result.content))
    text, structured = "\n".join(texts), result.structured_content
    if result.is_error:
        error = {"error": text or "The tool failed."}
        return error if structured is None else error | {"structuredContent": structured}
    if structured is None or structured == {"result": text}:
        parsed = parse_object(text)
        return parsed if parsed is not None else structured or text
    if not text or _only_repeats(texts, structured):
        return structured
    return {"content": text, "structuredContent": structured}


def _only_repeats(texts: list[str], structured: object) -> bool:
    """A server should repeat its structured result as text. The Python SDK puts what is no object under "result"."""
    spelt = list(map(_parsed, texts))
    if isinstance(structured, dict) and list(structured) == ["result"]:
        inner = structured["result"]
        return spelt in ([structured], [inner], as_list(inner)) or texts == as_list(inner)
    return spelt == [structured]


def _parsed(text: str) -> object:
    try:
        return loads(text)
    except ValueError:
        return text


def _block_text(block: ContentBlock) -> str:
    match block:
        case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
            return text
        case ResourceLink(uri=uri):
            return str(uri)
    return f"[{block.type} left out: toolglass passes on text only]"
