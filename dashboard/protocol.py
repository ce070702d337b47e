from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

LONGEST_HEAD = 2**17


class Protocol(HttpToolsProtocol):
    """Uvicorn's fast protocol, which by itself would gather an address or a header of any size."""

    _gathered = 0

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        if self._gathered > LONGEST_HEAD and not self.transport.is_closing():
            self.send_400_response(f"The address and headers are over {LONGEST_HEAD:,} bytes.")

    def on_headers_complete(self) -> None:
        self._gathered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)
