"""A real SMTP server on loopback."""

from email import message_from_bytes, policy

import pytest

from tests.support import free_port


class Mailbox:
    """Set `refusal` to have the server answer each mail with that."""

    def __init__(self):
        self.port, self.refusal = free_port(), None
        self.mails, self.recipients = [], []
        self.url = f"mailto://127.0.0.1:{self.port}?from=job@shop.test&to=me@shop.test"

    async def handle_DATA(self, server, session, envelope):
        if not self.refusal:
            self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
            self.recipients += envelope.rcpt_tos
        return self.refusal or "250 OK"


@pytest.fixture
def mailbox():
    from aiosmtpd.controller import Controller

    box = Mailbox()
    server = Controller(box, "127.0.0.1", box.port, server_hostname="mail.test", ready_timeout=60)
    server.start()
    yield box
    server.stop()
