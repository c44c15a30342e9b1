"""HTTP/1.1 for a server that declines every offer to upgrade, such as Java's and curl's `Upgrade: h2c`.

httptools ends a request at its headers if they offer an upgrade, so uvicorn would pass it on with no body.
RFC 9110, section 7.8, lets a server ignore the offer, so the request is read again without it.
"""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_INVALID = "Invalid HTTP request received."


class Protocol(HttpToolsProtocol):
    def _should_upgrade(self) -> bool:
        """Asked only of a request that offers one. Yes makes uvicorn leave that request alone."""
        return True

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while True:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                # CONNECT is an upgrade by its method, whatever its headers.
                if self.parser.get_method() == b"CONNECT":
                    break
                data = self._head_without_offer() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                break
        self.logger.warning(_INVALID)
        self.send_400_response(_INVALID)

    def _head_without_offer(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join([*lines, b"", b""])
