"""The commands that the how-tos and the CI examples tell people to run."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("docs/how-to-*.md")), ROOT / "docs/many-machines.md"]
ROLLOUT = """
kafka: {replicas: 3, topics: [{name: orders, partitions: 6, msg_rate: 600}]}
kubernetes: {kind: StatefulSet}
checks: [lost_messages.max == 0]
"""


def bash(script: str, folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    command = ["bash", "-eo", "pipefail", "-c", script]
    environment = os.environ | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_succeed_and_print_what_it_shows(page: Path, tmp_path: Path) -> None:
    blocks = re.findall(r"^```(sh|text)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    printed = ""
    for kind, block in blocks:
        if kind == "sh":
            done = bash(block, tmp_path)
            assert done.returncode == 0, block + done.stdout + done.stderr
            printed = done.stdout
        else:
            assert block in printed, printed


def check_step(example: str) -> str:
    pipeline = yaml.safe_load((ROOT / "examples/ci" / example).read_text())
    if "jobs" not in pipeline:
        return "\n".join(pipeline["rollcast"]["script"])
    steps = pipeline["jobs"]["forecast"]["steps"]
    return "\n".join(step["run"] for step in steps if "rollcast check" in step.get("run", ""))


@pytest.mark.parametrize("example", ["github-actions.yml", "gitlab-ci.yml"])
@pytest.mark.parametrize(
    ("change", "status"), [("name: harmless", 0), ("faults: [{at: 1m, lose_node: random}]", 1)]
)
def test_a_ci_example_fails_only_a_change_for_the_worse(
    example: str, change: str, status: int, tmp_path: Path
) -> None:
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    (checkout / "rollout.yaml").write_text(ROLLOUT)
    commit = """git init -q && git add . && git -c user.name=CI -c user.email= commit -qm Start
        git update-ref refs/remotes/origin/main HEAD"""
    bash(commit, checkout).check_returncode()
    (checkout / "rollout.yaml").write_text(ROLLOUT + change)

    done = bash(
        check_step(example),
        checkout,
        TMPDIR=str(tmp_path),
        RUNNER_TEMP=str(tmp_path),
        GITHUB_BASE_REF="main",
        GITHUB_STEP_SUMMARY=str(tmp_path / "summary.md"),
        CI_MERGE_REQUEST_DIFF_BASE_SHA="HEAD",
    )

    assert done.returncode == status, done.stdout + done.stderr
    assert "no worse than baseline" in (checkout / "rollcast.xml").read_text()
    assert (checkout / "rollcast.html").exists()
