import json
import re
import subprocess
from typing import NamedTuple

import pytest
import yaml

from tests.deploy.prometheus import FOLDER, query, scraping
from tests.harness import ROOT, Service, eventually, samples
from tests.web.support import STRANGE, fetch, program, serve_process

GRAFANA = ROOT / "deploy" / "grafana"
DASHBOARD = json.loads((GRAFANA / "dashboards" / "bayesq.json").read_text())
RULES = [
    rule
    for group in yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]
]
TOKEN = "a token"
MODEL = 'm"} 1 \\ 模型'
LABELS = ['a"} 1\nbayesq_workers 99\n# x', "back\\slash\\n\\", "nul\0 and\rreturn\u2028 🙂"]


class Stack(NamedTuple):
    service: Service
    urls: list[str]
    prometheus: str


def work(service):
    """A little of everything that the dashboard shows."""
    client = service.client()
    client.submit_many(["refund my payment", "我的快递到哪里了", STRANGE])
    client.feedback("billing", text=f"refund order {client.classify('my refund').id}")


@pytest.fixture(scope="module")
def stack(server, tmp_path_factory):
    """Prometheus scrapes two servers of one service."""
    folder = tmp_path_factory.mktemp("stack")
    with (
        Service(server.url, folder) as service,
        serve_process(service, folder / "first.log", BAYESQ_TOKEN=TOKEN) as first,
        serve_process(service, folder / "second.log", BAYESQ_TOKEN=TOKEN) as second,
        scraping(folder / "prometheus", [first, second], TOKEN) as prometheus,
    ):
        service.start_worker()
        service.client().feedback_many(samples(), mode="train")
        service.redis.xgroup_create(f"{service.prefix}results", LABELS[0], "0", mkstream=True)
        work(service)
        hostile = service.client(MODEL)
        texts = ["apples", "hammers", "退款"]
        hostile.feedback_many({"text": t, "label": n} for t, n in zip(texts, LABELS, strict=True))
        assert [result.label for result in hostile.classify_many(texts)] == LABELS
        eventually(lambda: len(query(prometheus, "bayesq_model_labels == 3")) == 2, 60)
        yield Stack(service, [first, second], prometheus)


def promtool(*arguments, input=None):
    command = [program("promtool"), *arguments]
    done = subprocess.run(command, input=input, capture_output=True, cwd=FOLDER)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout + done.stderr


def test_the_alert_rules_pass_their_cases():
    assert b"SUCCESS" in promtool("check", "rules", "alerts.yml")
    assert b"SUCCESS" in promtool("test", "rules", "alerts.test.yml")


def test_every_alert_has_a_case_that_fires_and_one_that_does_not():
    tests = yaml.safe_load((FOLDER / "alerts.test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {(case["alertname"], "exp_alerts" in case) for case in cases} == {
        (rule["alert"], fires) for rule in RULES if "alert" in rule for fires in (True, False)
    }


def test_promtool_finds_no_fault_in_the_metrics(stack):
    text = fetch(stack.urls[0], "/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    assert "bayesq_classified_total{" in text
    assert promtool("check", "metrics", input=text.encode()) == b""


def test_hostile_names_reach_prometheus_as_they_are(stack):
    def labels():
        found = query(stack.prometheus, "bayesq_classified_total")
        return {each.get("label") for each, _ in found if each.get("model") == MODEL}

    assert eventually(labels) == set(LABELS)
    assert {each["group"] for each, _ in query(stack.prometheus, "bayesq_group_lag")} == {LABELS[0]}
    assert {value for _, value in query(stack.prometheus, "bayesq_workers")} == {1}


def test_every_dashboard_query_returns_data(stack):
    panels = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
    assert panels
    assert all(panel["targets"] for panel in panels)
    values = {"$job": "bayesq", "$model": ".*", "$__rate_interval": "1m"}
    expressions = [target["expr"] for panel in panels for target in panel["targets"]]
    empty = [re.sub(r"\$\w+", lambda name: values[name[0]], each) for each in expressions]

    def all_have_data():
        work(stack.service)
        empty[:] = [each for each in empty if not query(stack.prometheus, each)]
        return not empty

    try:
        eventually(all_have_data)
    finally:
        assert empty == []
    for variable in DASHBOARD["templating"]["list"]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        assert query(stack.prometheus, selector.replace("$job", "bayesq"))[0][0][label]


def test_the_rules_name_only_series_that_exist(stack):
    selectors = {
        selector
        for rule in RULES
        for selector in re.findall(r"(?<![:\w])bayesq_\w+(?:\{.*?\})?", rule["expr"])
    }
    assert len(selectors) > 10
    assert [each for each in selectors if not query(stack.prometheus, each)] == []


def test_a_real_rejection_raises_one_alert_for_two_servers(stack):
    stack.service.client().feedback_many([{"id": "absent", "label": "billing"}])
    [(alert, _)] = eventually(lambda: query(stack.prometheus, 'ALERTS{alertstate="firing"}'))
    assert (alert["alertname"], alert["model"]) == ("BayesqFeedbackRejected", "default")


def test_the_dashboard_uses_the_provisioned_source():
    provisioned = (GRAFANA / "provisioning" / "datasources" / "prometheus.yml").read_text()
    [source] = yaml.safe_load(provisioned)["datasources"]
    users = [*DASHBOARD["panels"], *DASHBOARD["templating"]["list"]]
    assert {each["datasource"]["uid"] for each in users if each["type"] != "row"} == {source["uid"]}
