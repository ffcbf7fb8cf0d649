import pytest
from sqlalchemy import update

from rffi_service.admin import data_folder as admin
from rffi_service.admin.backup import restore
from rffi_service.config import Config
from rffi_service.database.watch_tables import outbox
from tests.service.harness import ServiceProcess, eventually
from tests.service.incidents.endpoint import SECRET, Endpoint
from tests.service.incidents.street import METERS, WATCHED_FROM, incidents, routine, send, spoofed

ATTACK = spoofed(METERS[0], WATCHED_FROM, 5, gap_s=30)


def test_a_message_is_signed_and_tried_until_it_is_taken(street, serve):
    with Endpoint() as endpoint:
        endpoint.status = 307
        api = serve(webhook_url=endpoint.url, webhook_secret=SECRET)
        send(street, routine(WATCHED_FROM, 1, METERS[:1]) + ATTACK)
        [incident] = incidents(street)
        eventually(lambda: len(endpoint.tried) > 1 and api.metric("rffi_webhooks_waiting") == 1)
        endpoint.status = 200
        eventually(lambda: endpoint.taken)
        assert set(endpoint.tried) == set(endpoint.taken)
        api.patch(f"/incidents/{incident['id']}", json={"resolution": "attack"}).raise_for_status()
        eventually(lambda: len(endpoint.taken) == 2 and not api.metric("rffi_webhooks_waiting"))
    told = [(message["type"], message["data"]["id"]) for message in endpoint.taken.values()]
    assert told == [("incident.opened", incident["id"]), ("incident.resolved", incident["id"])]


def test_a_hung_endpoint_holds_up_no_verdict_and_a_kill_loses_nothing(learned, tmp_path):
    restore(config := Config(data_dir=tmp_path / "data"), learned)
    with Endpoint() as endpoint:
        endpoint.answering.clear()
        with ServiceProcess(config.data_dir, RFFI_WEBHOOK_URL=endpoint.url, RFFI_WEBHOOK_SECRET=SECRET) as service:
            send(service.api, ATTACK)
            eventually(lambda: endpoint.tried)
            assert send(service.api, routine(WATCHED_FROM + 1, 1, METERS[1:])) and not endpoint.taken
            before = incidents(service.api)
            service.process.kill()
            service.process.wait()
            endpoint.answering.set()
            with admin.opened(config) as (database, _), database.write() as connection:
                connection.execute(update(outbox).values(due=0))  # rather than wait for the dead worker's lease
            service.start()
            eventually(lambda: endpoint.tried[0] in endpoint.taken)
            assert incidents(service.api) == before


@pytest.mark.parametrize(
    ("url", "secret", "field"),
    [
        ("file:///hook", SECRET, "webhook_url"),
        ("http://127.0.0.1:1/private", None, "webhook_secret"),
        ("http://127.0.0.1:1/private", "private", "webhook_secret"),
    ],
)
def test_an_unusable_setting_is_refused_without_being_shown(url, secret, field):
    with pytest.raises(ValueError, match=field) as refusal:
        Config.load(webhook_url=url, webhook_secret=secret)
    assert "private" not in str(refusal.value)
