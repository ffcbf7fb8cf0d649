"""Delivers the outbox to the operator's endpoint, at least once, signed by the Standard Webhooks scheme."""

import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from rffi_service.config import Config
from rffi_service.database import outbox
from rffi_service.database.engine import Database
from rffi_service.reporting.logs import log
from rffi_service.state.threads import give_way

POLL_S, TIMEOUT_S = 0.5, 10.0
LEASE_S = 15.0  # a message that a killed worker was sending is sent again after this long
LONGEST_PAUSE_S = 300.0


@contextmanager
def delivering(config: Config, database: Database) -> Iterator[None]:
    """On a thread that holds nothing while it waits, so a dead endpoint delays only its own messages."""
    stop = threading.Event()
    if config.webhook_url and config.webhook_secret:
        sender = Sender(database, config.webhook_url.get_secret_value(), config.webhook_secret.get_secret_value())
        threading.Thread(target=sender.run, args=[stop], name="webhooks", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


class Sender:
    def __init__(self, database: Database, url: str, secret: str) -> None:
        self._database, self._url, self._signer = database, url, Webhook(secret)
        self._failing = False

    def run(self, stop: threading.Event) -> None:
        give_way()
        # It follows no redirect and uses no proxy, so only the configuration says where a message goes.
        with httpx.Client(timeout=TIMEOUT_S, trust_env=False, verify=ssl.create_default_context()) as http:
            while not stop.is_set():
                try:
                    delivered = self._deliver_one(http)
                except OSError:  # of the database, which the rest of the service reports
                    delivered = False
                if not delivered:
                    stop.wait(POLL_S)

    def _deliver_one(self, http: httpx.Client) -> bool:
        with self._database.read() as connection:
            if outbox.next_due(connection) is None:
                return False
        with self._database.write() as connection:
            if (message := outbox.next_due(connection)) is None:
                return False
            outbox.postpone(connection, message, LEASE_S)
        failure = self._send(http, message)
        with self._database.write() as connection:
            if failure:
                outbox.postpone(connection, message, min(LONGEST_PAUSE_S, 2 ** min(message.tries, 16)))
            else:
                outbox.remove(connection, message)
        if failure and not self._failing:
            log.error("the webhook's endpoint failed (%s); its messages will be tried again", failure)
        self._failing = bool(failure)
        return not failure

    def _send(self, http: httpx.Client, message: outbox.Message) -> str | None:
        """Return why it failed, in words that leave out the URL, which may hold a secret."""
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message.message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message.message_id, now, message.body),
        }
        try:
            with http.stream("POST", self._url, content=message.body, headers=headers) as reply:  # its body is not read
                return None if reply.is_success else f"status {reply.status_code}"
        except httpx.HTTPError as error:
            return type(error).__name__
