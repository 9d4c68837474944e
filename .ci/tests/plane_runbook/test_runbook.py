"""Each strategy's runbook on a real control plane. Run them with `.ci/control-plane`.

A rehearsal mostly waits, so all run side by side, and each test collects one's result.
"""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pytest
from rehearsal import HERE, SHEDDING, Manifest, Rehearsal, config_map, until, watch, workload

CASES: dict[str, Callable[[Rehearsal], None]] = {}


def case(function: Callable[[Rehearsal], None]) -> None:
    CASES[function.__name__.replace("_", "-")] = function


def variation(function: Callable[[Rehearsal], None]) -> None:
    """A further case of a strategy. To keep CI short, it runs only with ALL_REHEARSALS=1."""
    if os.environ.get("ALL_REHEARSALS") == "1":
        case(function)


def brokers(on: Rehearsal, version: str = "4.0.13") -> str:
    """Installs three brokers, and returns the file of their next revision."""
    on.install(config_map("mq-broker", old="1"), workload("mq-broker", "mq:1"), version=version)
    return on.write(
        "new.yaml", config_map("mq-broker", new="hunter2"), workload("mq-broker", "mq:2")
    )


@case
def rolling_update_by_helm(on: Rehearsal) -> None:
    chart = on.folder / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: mq, version: 1.0.0}")
    (chart / "values.yaml").write_text("{broker: 'mq:1', toolset: 'mq:1'}")
    toolset = workload("toolset", "{{ .Values.toolset }}", replicas=0)
    on.write("chart/templates/all.yaml", workload("mq-broker", "{{ .Values.broker }}"), toolset)
    subprocess.run(["helm", "-n", on.name, "install", "mq", chart], check=True, capture_output=True)
    on.settle()
    helm, values = f"mq {chart}", on.write("values.yaml", {"broker": "mq:2"})
    both = on.write("both.yaml", {"broker": "mq:2", "toolset": "mq:2"})

    assert "hold back toolset" in on.run("pulsar/base", both, status=1, HELM_ARGS=helm)
    assert not on.events
    on.run("pulsar/base", values, HELM_ARGS=helm)

    on.assert_as_forecast("pulsar/base")
    assert on.images() == {"mq:2"}


@case
def too_few_pods(on: Rehearsal) -> None:
    on.install(workload("mq-broker", "mq:1", replicas=2), pods=2, version="4.0.13")
    new = on.write("new.yaml", workload("mq-broker", "mq:2"))

    assert "is for 3 pods of statefulset/mq-broker" in on.run("pulsar/base", new, status=1)
    assert not on.events


@case
def on_delete(on: Rehearsal) -> None:
    new = brokers(on)

    said = on.run("pulsar/on-delete", "--dry-run", new)
    assert said.count("Would run: kubectl delete pod") == 3 and "hunter2" not in said
    assert not on.events and not on.calls("update-") and not list(on.folder.glob("runbook-*"))
    on.run("pulsar/on-delete", new)

    on.assert_as_forecast("pulsar/on-delete")
    on.assert_settings_as_found()
    assert on.images() == {"mq:2"}
    assert on.get("configmap/mq-broker")["data"] == {"new": "hunter2"}
    assert on.get("statefulset/mq-broker")["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    stops = [(at, pod) for at, pod, event in on.events if event == "deleted"]
    checks = [(at, call) for at, call in on.pulsar()["calls"] if "healthcheck" in call]
    for (stopped, pod), (next_stop, _) in zip(stops, stops[1:], strict=False):
        assert any(stopped < at < next_stop and f"//{pod}." in call for at, call in checks)


@variation
def explicit_destinations_and_a_change_of_settings_alone(on: Rehearsal) -> None:
    brokers(on)
    new = on.write("new.yaml", config_map("mq-broker", new="1"), workload("mq-broker", "mq:1"))

    on.run("pulsar/explicit", new)

    on.assert_as_forecast("pulsar/explicit")
    owners = list(on.pulsar()["owners"].values())
    assert on.calls("--destinationBroker") and {owners.count(owner) for owner in owners} == {2}


@case
def replace_pool_and_back(on: Rehearsal) -> None:
    said = on.run("pulsar/replace-pool", brokers(on))

    on.assert_as_forecast("pulsar/replace-pool")
    on.assert_settings_as_found()
    assert on.images() == {"mq:2"} and len(on.calls("--destinationBroker")) == 6
    assert said.index("mq-broker-v2-0 to pass a health check") < said.index("--cascade=orphan")

    on.run("pulsar/replace-pool", "--rollback")
    assert on.images() == {"mq:1"}
    assert [item["metadata"]["name"] for item in on.get("statefulsets")["items"]] == ["mq-broker"]


@case
def canary(on: Rehearsal) -> None:
    new = brokers(on)
    assert on.run("pulsar/canary", "--dry-run", new).count("Would run: kubectl delete pod") == 3
    on.run("pulsar/canary", new)

    on.assert_as_forecast("pulsar/canary")
    on.assert_settings_as_found()
    pause, policy, *moves = [
        c for c in on.calls("") if f"{SHEDDING} --value false" in c or "unload" in c
    ]
    assert "--value false" in pause and "--unload-scope none" in policy
    assert all("shop/audit" in move for move in moves[:2]) and on.pulsar()["policy"] is None


@variation
def canary_abandoned_on_pulsar_2(on: Rehearsal) -> None:
    on.run("pulsar/abandon", brokers(on, "2.10.6"))

    on.assert_as_forecast("pulsar/abandon")
    on.assert_settings_as_found()
    assert on.images() == {"mq:1"} and on.get("configmap/mq-broker")["data"] == {"old": "1"}


@case
def a_failed_gate_stops_it_and_it_rolls_back(on: Rehearsal) -> None:
    brokers(on)
    broken = workload("mq-broker", "mq:2")
    broken["spec"]["template"]["metadata"]["annotations"] = {"stand-in/startup": "never"}

    said = on.run("pulsar/on-delete", on.write("new.yaml", broken), status=1, GATE_SECONDS="20")

    assert "to be Ready." in said and "--rollback" in said and on.calls("--value false")
    assert [pod for _, pod, event in on.events if event == "deleted"] == ["mq-broker-2"]
    on.assert_settings_as_found()
    on.run("pulsar/on-delete", "--rollback")
    assert [pod for _, pod, event in on.events if event == "deleted"] == ["mq-broker-2"] * 2
    assert on.images() == {"mq:1"} and len(on.ready_since) == 3


@case
def ctrl_c_restores_the_settings_and_it_goes_on(on: Rehearsal) -> None:
    new = brokers(on)
    process = on.start("pulsar/on-delete", new)
    until(lambda: on.events)
    assert on.pulsar()["runtime"][SHEDDING] == "false"

    os.killpg(process.pid, signal.SIGINT)

    assert "run the same command again" in process.communicate()[1]
    on.assert_settings_as_found()
    on.run("pulsar/on-delete", new)
    on.assert_as_forecast("pulsar/on-delete")


@case
def recreate(on: Rehearsal) -> None:
    on.install(workload("orders", "app:1"))
    on.run("kafka/recreate", on.write("new.yaml", workload("orders", "app:2")))
    on.assert_as_forecast("kafka/recreate")
    assert [event for _, _, event in on.events][3:9] == ["gone"] * 3 + ["created"] * 3
    assert on.images() == {"app:2"}


@variation
def recreate_a_deployment(on: Rehearsal) -> None:
    on.install(workload("orders", "app:1", "Deployment"))
    on.run(
        "kafka/recreate-deployment", on.write("new.yaml", workload("orders", "app:2", "Deployment"))
    )
    on.assert_as_forecast("kafka/recreate-deployment", by_name=False)
    assert on.get("deployment/orders")["spec"]["strategy"]["type"] == "RollingUpdate"


@variation
def a_deployment_surges(on: Rehearsal) -> None:
    strategy = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    on.install(workload("orders", "app:1", "Deployment"))
    on.run(
        "kafka/surge",
        on.write("new.yaml", workload("orders", "app:2", "Deployment", strategy=strategy)),
    )
    # The controller waits for no pod to go, so those events have no place in the order.
    on.assert_as_forecast("kafka/surge", by_name=False, but="gone")
    assert on.images() == {"app:2"}


@variation
def phases(on: Rehearsal) -> None:
    on.install(workload("orders", "app:1"))
    files = [on.write(f"{n}.yaml", workload("orders", f"app:{n}")) for n in (2, 3)]
    on.run("kafka/phases", *files)
    on.assert_as_forecast("kafka/phases")
    assert on.images() == {"app:3"}


@case
def node_drain(on: Rehearsal) -> None:
    spread, host = workload("orders", "app:1"), "kubernetes.io/hostname"
    apart = {"labelSelector": spread["spec"]["selector"], "topologyKey": host}
    elsewhere = {"matchExpressions": [{"key": host, "operator": "NotIn", "values": ["node-1"]}]}
    rule = "requiredDuringSchedulingIgnoredDuringExecution"
    affinity = {
        "podAntiAffinity": {rule: [apart]},
        "nodeAffinity": {rule: {"nodeSelectorTerms": [elsewhere]}},
    }
    spread["spec"]["template"]["spec"] |= {"nodeSelector": {}, "affinity": affinity}
    on.install(spread)
    before = {pod["spec"]["nodeName"] for pod in on.get("pods")["items"]}

    on.run("kafka/drain")

    on.assert_as_forecast("kafka/drain", by_name=False)
    assert before.isdisjoint(pod["spec"]["nodeName"] for pod in on.get("pods")["items"])


def stack(image: str) -> list[Manifest]:
    sizes = {"zookeeper": 3, "bookie": 3, "broker": 3, "proxy": 2}
    return [workload(f"mq-{tier}", image, replicas=size) for tier, size in sizes.items()]


@case
def tiers_in_order(on: Rehearsal) -> None:
    on.install(*stack("mq:1"), pods=11)

    said = on.run("stack/in-order", on.write("new.yaml", *stack("mq:2")))

    on.assert_as_forecast("stack/in-order")
    on.assert_each_stop_waited("zookeeper", 4)
    on.assert_each_stop_waited("bookie", 4)
    assert (
        said.index("autorecovery -disable")
        < said.index("mq-bookie-2")
        < said.index("autorecovery -enable")
    )
    assert on.images() == {"mq:2"} and not (on.folder / "autorecovery-is-off").exists()


@variation
def tiers_at_once(on: Rehearsal) -> None:
    on.install(*stack("mq:1"), pods=11)
    on.run("stack/base", on.write("new.yaml", *stack("mq:2")))
    everything = list(on.events)
    for tier in ("zookeeper", "bookie", "broker", "proxy"):
        on.events[:] = [event for event in everything if tier in event[1]]
        on.assert_as_forecast("stack/base", only=tier)
    assert on.images() == {"mq:2"}


@case
def kafka_brokers_wait_for_full_isrs(on: Rehearsal) -> None:
    on.run("brokers/base", brokers(on))
    on.assert_as_forecast("brokers/base")
    on.assert_each_stop_waited("broker", 4)


@case
def strimzi_is_given_the_change_and_awaited(on: Rehearsal) -> None:
    kinds = {"Kafka": "kafka", "KafkaNodePool": "kafka", "StrimziPodSet": "core"}
    on.kubectl(
        "create", "-f", on.write("kinds.yaml", *(definition(*kind) for kind in kinds.items()))
    )
    on.kubectl("wait", "--for=condition=Established", "--timeout=120s", "crd", "--all")
    kafka = {
        "apiVersion": "kafka.strimzi.io/v1",
        "kind": "Kafka",
        "metadata": {"name": "mq-broker"},
    }
    on.install({**kafka, "spec": {"version": "4.0.0", "gone": 1}}, workload("mq-broker", "mq:1"))

    def reconcile(generation: int, resource: str = "kafka/mq-broker") -> None:
        status = {
            "observedGeneration": generation,
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        on.kubectl(
            "patch",
            resource,
            "--subresource=status",
            "--type=merge",
            "-p",
            json.dumps({"status": status}),
        )

    reconcile(1)
    new = on.write("new.yaml", {**kafka, "spec": {"version": "4.1.0"}})
    assert "is for 3 brokers" in on.run("brokers/strimzi", new, status=1)
    pool = {
        **kafka,
        "kind": "KafkaNodePool",
        "metadata": {"name": "dual", "labels": {"strimzi.io/cluster": "mq-broker"}},
        "spec": {"replicas": 3, "roles": ["controller", "broker"]},
    }
    on.kubectl("create", "-f", on.write("pool.yaml", pool))
    reconcile(1, "kafkanodepool/dual")
    assert "waited 9 s for Strimzi" in on.run("brokers/strimzi", new, status=1, GATE_SECONDS="3")
    assert on.get("kafka/mq-broker")["spec"] == {"version": "4.1.0"}
    reconcile(2)
    on.run("brokers/strimzi", new)
    on.run("brokers/strimzi", "--rollback", status=1, GATE_SECONDS="0")
    assert on.get("kafka/mq-broker")["spec"] == {"version": "4.0.0", "gone": 1} and not on.events


def definition(kind: str, group: str) -> Manifest:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": schema,
        "subresources": {"status": {}},
    }
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {
        "group": f"{group}.strimzi.io",
        "scope": "Namespaced",
        "names": names,
        "versions": [version],
    }
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return {**head, "metadata": {"name": f"{names['plural']}.{spec['group']}"}, "spec": spec}


@pytest.fixture(scope="module")
def scripts(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("scripts")
    for scenario in HERE.glob("*.yaml"):
        (folder / scenario.stem).mkdir()
        subprocess.run(["rehearse", scenario, folder / scenario.stem], check=True)
    return folder


def test_shellcheck_passes(scripts: Path) -> None:
    subprocess.run(["shellcheck", *scripts.glob("*/*.sh")], check=True)


@pytest.fixture(scope="module")
def results(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory, scripts: Path
) -> Iterator[dict[str, Future[None]]]:
    chosen = [
        name for name in CASES if any(i.name.endswith(f"[{name}]") for i in request.session.items)
    ]
    rehearsals = {name: Rehearsal(name, tmp_path_factory.mktemp(name), scripts) for name in chosen}
    watcher = watch(rehearsals)
    with ThreadPoolExecutor(len(chosen)) as pool:
        yield {name: pool.submit(CASES[name], rehearsals[name]) for name in chosen}
    watcher.terminate()


@pytest.mark.parametrize("name", CASES)
def test_runbook(name: str, results: dict[str, Future[None]]) -> None:
    results[name].result()
