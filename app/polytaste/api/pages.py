"""The headers that guard the console and the interactive reference in a browser."""

_POLICY = (
    b"default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    b"frame-ancestors 'none'"
)
# Swagger UI starts from an inline script and sets inline styles.
_DOCS_POLICY = _POLICY + b"; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


def headers(path: str) -> list[tuple[bytes, bytes]]:
    return [
        (b"content-security-policy", _DOCS_POLICY if path == "/docs" else _POLICY),
        (b"x-content-type-options", b"nosniff"),
        (b"referrer-policy", b"no-referrer"),
        (b"cache-control", b"no-cache"),
    ]
