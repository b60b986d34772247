"""The curl export as PowerShell, from 5.1 on.

5.1 reads a script in the system's code page, changes the text that is piped to a program, and drops the quotes in its
arguments. So the body is written in ASCII, with %XX for any other byte, and reaches curl in a file.
"""

from urllib.parse import quote

from ..conversation.patches import bytes_of
from .blanks import Blank, Pieces, joined
from .curl import OPTIONS, CurlRequest

_AS_IT_IS = "".join(character for character in map(chr, range(0x20, 0x7F)) if character not in "%+")
_QUOTES = "'‘’‚‛"  # PowerShell takes each of these for the first


def powershell_command(request: CurlRequest) -> str:
    body = " + ".join(
        f"[Net.WebUtility]::UrlEncode($env:{piece.variable})"
        if isinstance(piece, Blank)
        else _literal(quote(bytes_of(piece), safe=_AS_IT_IS))
        for piece in request.body
    )
    headers = (f"  --header {_expression([f'{name}: ', *value])} `" for name, value in request.headers.items())
    steps = [
        *(f"if (-not $env:{variable}) {{ throw '{variable}' }}" for variable in request.needed),
        *_url_steps(request),
        f"$body = [Text.Encoding]::ASCII.GetBytes({body})",
        "$file = [IO.Path]::GetTempFileName()",
        "[IO.File]::WriteAllBytes($file, [Net.WebUtility]::UrlDecodeToBytes($body, 0, $body.Length))",
        f"curl.exe {OPTIONS} --url $url `",  # plain `curl` is another command there
        *headers,
        '  --data-binary "@$file"',
        "Remove-Item -LiteralPath $file",
    ]
    # Read in another code page, a comment's last byte can swallow the next one, which must not be the line's end.
    comments = (f"# {comment} #" for comment in request.comments())
    return "\n".join([*comments, "& {", *(f"  {step}" for step in steps), "}"])


def _url_steps(request: CurlRequest) -> list[str]:
    to, protocol = request.to, request.protocol
    drop, add = to.ending
    if not to.url_variables:
        return [f"$url = {_expression([protocol.url(to.url.removesuffix(drop) + add), *to.query])}"]
    given = [f"$env:{variable}" for variable in to.url_variables]
    if to.url:
        given.append(_expression([to.url, *to.query]))
    steps = [
        f"$url = @({', '.join(given)}) | Where-Object {{ $_ }} | Select-Object -First 1",
        f"if (-not $url) {{ throw '{to.url_variables[0]}' }}",
        "$base = $url.Split('?')[0]",
        "$query = $url.Substring($base.Length)",
    ]
    for end in filter(None, ("/", protocol.path, drop)):
        steps.append(f"if ($base.EndsWith({_literal(end)})) {{ $base = $base.Remove($base.Length - {len(end)}) }}")
    return [*steps, f"$url = $base + {_literal(add + protocol.path)} + $query"]


def _expression(pieces: Pieces) -> str:
    terms = [f"$env:{piece.variable}" if isinstance(piece, Blank) else _literal(piece) for piece in joined(pieces)]
    return terms[0] if len(terms) == 1 else f"({' + '.join(terms)})"


def _literal(text: str) -> str:
    return "'" + "".join(character * 2 if character in _QUOTES else character for character in text) + "'"
