"""Names that users choose stay inside their namespace."""

import pytest

from bayesq.producer import Client, ConfigError
from tests.harness import samples
from tests.reliability.checks import answers

NAMES = ["../theirs", ":theirs", "*", "{tag}", "a b", "%s%n", "';--", "~", "inbox", "中文", "0"]


def test_no_model_or_reply_to_reaches_a_key_outside_the_prefix(new_server, new_service):
    service = new_service(new_server().url)
    service.start_worker()
    for name in NAMES:
        for queue, more in ("feedback", {"label": name}), ("inbox", {}):
            fields = {"model": name, "reply_to": name, "id": name, "token": name, "text": name}
            service.redis.xadd(service.prefix + queue, fields | more)
            service.drain()
        kinds = [(each["kind"], each["model"]) for each in service.entries(f"results:{name}")]
        assert kinds == [("feedback", name), ("result", name)]
    assert service.store.names() == sorted(NAMES)
    keys = [key.decode() for key in service.redis.scan_iter()]
    assert [key for key in keys if not key.startswith((service.prefix, "rq:"))] == []


def test_a_key_of_another_type_under_a_reply_to_loses_no_answer(idle):
    idle.redis.set(f"{idle.prefix}results:taken", "theirs")
    idle.client().submit("text", "one", reply_to="taken")
    idle.start_worker()
    idle.drain()
    assert idle.redis.get(f"{idle.prefix}results:taken") == b"theirs"
    assert [each.id for each in answers(idle)] == ["one"]


def test_two_namespaces_never_see_each_others_texts_or_models(idle, new_service):
    other = new_service(namespace=f"{idle.name}.more")
    idle.start_worker()
    idle.client().feedback_many(samples())
    other.client().submit("my quokka invoice", "same")
    idle.client().submit("my invoice", "same")
    assert idle.client().result("same").label == "billing"
    assert (other.json("status")["workers"], answers(other)) == (0, [])
    other.start_worker()
    assert other.client().result("same").code == "unknown_model"
    assert other.client().forget("same")
    assert idle.client().feedback("billing", id="same").outcome == "added"
    assert idle.keys_holding("quokka", f"{idle.prefix}*") == []


@pytest.mark.parametrize("namespace", ["bayesq:results", "rq", "a*", "a b", "a\n"])
def test_a_namespace_that_could_overlap_another_is_refused(server, namespace):
    with pytest.raises(ConfigError, match="BAYESQ_NAMESPACE"):
        Client(server.url, namespace=namespace)
