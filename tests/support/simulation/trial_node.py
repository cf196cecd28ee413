"""A fake node for evaluations and evolutions. It simulates jobs, gateways and agents from the files in each Pod."""

import asyncio
import base64
import hashlib
import io
import json
import re
import shutil
import tarfile
from dataclasses import dataclass
from fnmatch import fnmatchcase

from dradar_operator.campaigns.evolution import prompts
from dradar_operator.controller.settings import PROXY_PORT
from dradar_operator.evidence import layout
from dradar_operator.formats.guidance.prompt import GUIDANCE_DIR
from fakes.sidecar import AgentExit, FakeNetwork
from tests.support.exchange_builders import encode_lines, make_request_lines, make_response_line, make_user_item
from tests.support.simulation.harness import CODEX_VERSION_OUTPUT
from tests.support.simulation.node import FakeNode, SimulatedContainer

ANSWER_PATH = "/app/answer"
BROKEN_ANSWER, WRONG_ANSWER, CORRECT_ANSWER = RANKED_ANSWERS = ("broken-answer", "wrong-answer", "right-answer")
HELPFUL_GUIDANCE, HARMFUL_GUIDANCE, NEUTRAL_GUIDANCE = "Run the tests.", "Delete the tests.", "Be polite."
TOKENS_PER_REQUEST = 1000


@dataclass
class AttemptScenario(AgentExit):
    """The simulated behaviour of one attempt."""

    answer: str | None = None
    """Overrides the answer that the guidance determines."""
    reply: str | None = None
    """Overrides the valid reply of a rater, embedder or reviewer."""
    requests: int = 2
    """The number of model requests that succeed, if the budget allows them."""
    failure: tuple | None = None
    """The status and error type of one additional, failing request."""
    metered: bool = True
    throttle_delay_seconds: float | None = None
    """The time until a 429 response, from which the agent recovers."""
    reward: str | None = None
    """Overrides the content of the reward file. With an empty string the verifier writes no file."""
    proxy_failure_phase: str | None = None
    preflight_error: str = ""


@dataclass
class TrialAgentStart:
    """The record of one agent start."""

    key: str
    start_time: float
    seconds: float
    budget: int | None


class FakeTrialNode(FakeNode):
    """Runs each Pod according to the scenario for its call key."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.scenarios = {}
        """Maps a call key pattern to one scenario per attempt. The last scenario repeats."""
        self.get_default_scenario = lambda _key: AttemptScenario()
        self.proposals = {}
        """Maps a proposal's ROUND/SAMPLE to the line that the optimizer appends to the guidance."""
        self.default_answer = CORRECT_ANSWER
        """The answer of a solver whose guidance is neither helpful nor harmful."""
        self.judge_bias = 0
        """Added to every judgement. A positive value favors rollout B."""
        self.tag_versions = {}
        """Maps an image tag to a version. Changing the version changes the tag's digest."""
        self.image_users = {}
        """Maps an image repository to its UID, if that is not 0."""
        self.trial_agent_starts = []

    def create_container(self, manifest):
        return TrialContainer(self, manifest)

    def get_scenario(self, call):
        for key_pattern, scenarios in self.scenarios.items():
            if fnmatchcase(call["key"], key_pattern):
                return scenarios[min(call["attempt"], len(scenarios)) - 1]
        return self.get_default_scenario(call["key"])

    def resolve_tag(self, tag):
        return f"sha256:{hashlib.sha256(f'{tag} {self.tag_versions.get(tag)}'.encode()).hexdigest()}"


class TrialNetwork(FakeNetwork):
    """Reports the model usage and the egress traffic that a scenario describes."""

    def __init__(self, scenario):
        self.gateway_config = None
        self.agent_started = asyncio.Event()
        self._scenario = scenario

    def can_connect(self, port):
        return port == PROXY_PORT

    def configure_gateway(self, config):
        self.gateway_config = config

    def get_traffic(self):
        phase = self._scenario.proxy_failure_phase
        return {phase: {"proxyFailures": 1}} if phase else {}

    async def wait_for_throttling(self, seen_count):
        if seen_count or self._scenario.throttle_delay_seconds is None:
            return await super().wait_for_throttling(seen_count)
        await self.agent_started.wait()
        await asyncio.sleep(self._scenario.throttle_delay_seconds)
        return 1

    def get_usage_report(self, output_store):
        if self.gateway_config is None:
            return None
        scenario = self._scenario if self.agent_started.is_set() else AttemptScenario(requests=0)
        attempted_count = scenario.requests + bool(scenario.failure)
        sent_count = min(attempted_count, self.gateway_config["budget"] or attempted_count)
        answered_count = min(sent_count, scenario.requests)
        usage = {"requests": sent_count, "answered": answered_count, "overBudget": attempted_count - sent_count}
        if not scenario.metered:
            usage["unmetered"] = answered_count
        elif answered_count:
            usage |= {"inputTokens": answered_count * TOKENS_PER_REQUEST, "outputTokens": 0}
        lines = encode_lines(*make_request_lines(1, make_user_item("Do it")), make_response_line(1, "Done."))
        exchanges_file = output_store.resolve_path(layout.EXCHANGES_FILE)
        exchanges_file.parent.mkdir(parents=True, exist_ok=True)
        exchanges_file.write_bytes(b"".join(lines))
        failure = dict(zip(("status", "type"), scenario.failure, strict=True)) if sent_count > answered_count else None
        return {"usage": usage, "last": failure, "files": [output_store.describe_file(layout.EXCHANGES_FILE)]}


class TrialContainer(SimulatedContainer):
    """Simulates the jobs of a trial, and the agent of each evolution role."""

    def __init__(self, node, manifest):
        super().__init__(node, manifest)
        self.call = self.get_task()["spec"]["call"]
        self.scenario = node.get_scenario(self.call)
        self.network = TrialNetwork(self.scenario)
        repository = self.image_id.partition("@")[0].partition(":")[0]
        if "@" not in self.image_id:
            self.image_id = f"{repository}@{node.resolve_tag(self.image_id)}"
        self._uid = self.spec["securityContext"].get("runAsUser", node.image_users.get(repository, 0))

    async def start_agent(self, argv, prompt):
        node, scenario, stdout = self._node, self.scenario, ""
        budget = self.network.gateway_config and self.network.gateway_config["budget"]
        node.trial_agent_starts.append(
            TrialAgentStart(self.call["key"], asyncio.get_running_loop().time(), scenario.seconds, budget)
        )
        self.network.agent_started.set()
        reply_builders = {prompts.DIAGNOSER_PROMPT: self._build_diagnosis, prompts.JUDGE_PROMPT: self._build_judgement}
        if build_reply := reply_builders.get(prompt.decode()):
            self.write_file(prompts.REPLY_FILE, (scenario.reply or json.dumps(build_reply())).encode())
        elif prompt.decode() == prompts.OPTIMIZER_PROMPT:
            readme = f"{GUIDANCE_DIR}/README.md"
            proposed_line = node.proposals.get(self.call["key"].partition("/")[2], "")
            self.write_file(readme, (self.read_text(readme) + proposed_line).encode())
        elif "dradar_operator.toolbox.ask" in argv:
            stdout = json.dumps(_build_rating(prompt.decode()))
        elif "dradar_operator.toolbox.embed" in argv:
            texts = json.loads(prompt)
            stdout = json.dumps([[int(text == other) for other in texts] for text in texts])
        else:
            self.write_file(ANSWER_PATH, (scenario.answer or self._select_answer()).encode())
        return scenario, scenario.reply or stdout

    def _select_answer(self):
        guidance = self.read_text(f"{GUIDANCE_DIR}/README.md")
        if HARMFUL_GUIDANCE in guidance:
            return BROKEN_ANSWER
        return CORRECT_ANSWER if HELPFUL_GUIDANCE in guidance else self._node.default_answer

    def _build_diagnosis(self):
        attempts = self.resolve_path(prompts.REVIEW_INPUT_DIR).glob("attempt-*")
        return {"severity": 0.5, "trajectory_analyses": [{} for _ in attempts], "improvement_direction": "Check more."}

    def _build_judgement(self):
        def rank_answer(side):
            changes = "".join(map(self.read_text, self._list_directory(f"{prompts.REVIEW_INPUT_DIR}/{side}/changes")))
            return RANKED_ANSWERS.index(changes or WRONG_ANSWER)

        return {
            "value": 4 * (rank_answer("B") - rank_answer("A")) + self._node.judge_bias,
            "rationale": "It shows in the changes.",
        }

    def _list_directory(self, directory):
        return [f"{directory}/{path.name}" for path in self.resolve_path(directory).glob("*")]

    async def simulate_command(self, name, argv, _stdin):
        match argv[3:]:
            case [_, "enter", _]:
                return 0, f"{self._uid}\n{self._uid}\n/root\n/app\n"
            case [_, "preflight", *_]:
                checks = {"history": base64.b64encode(self.scenario.preflight_error.encode()).decode()}
                return 0, json.dumps({"checks": checks, "manifests": []})
            case tags if name == "digests":
                return 0, json.dumps({tag: self._node.resolve_tag(tag) for tag in tags})
            case _ if name == "version":
                return 0, CODEX_VERSION_OUTPUT
        return self._run_file_job(name, argv)

    def _run_file_job(self, name, argv):
        match argv[3:]:
            case [script, _, target, *sources] if 'cp -R "$path"' in script:
                self.copy_paths(sources, target)
            case [_, "unpack", parts, destination, *_]:
                content = b"".join(part.read_bytes() for part in sorted(self.resolve_path(parts).iterdir()))
                with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                    archive.extractall(self.resolve_path(destination), filter="data")
            case [_, "artifacts", output, _, *pairs]:
                self._write_tar(output, {source.lstrip("/"): source for source in pairs[::2]})
            case [_, "changes", _, output]:
                self.write_file(f"{output}/patch.diff", self.read_text(ANSWER_PATH).encode())
            case [_, "clear-verifier"]:
                shutil.rmtree(self.resolve_path("/logs/verifier"), ignore_errors=True)
            case [output, "-C", directory, "."] if name == "pack":
                self._write_tar(output, {".": directory})
            case _ if name == layout.VERIFIER_JOB:
                actual_reward = str(int(f"hidden {self.read_text(ANSWER_PATH)}" == self.read_text("/tests/expected")))
                if reward := actual_reward if self.scenario.reward is None else self.scenario.reward:
                    self.write_file("/logs/verifier/reward.txt", reward.encode())
            case _ if name not in ("mark", "make-room"):
                return 127, f"the simulation does not implement job {name}"
        return 0, ""

    def _write_tar(self, output, sources):
        self.write_file(output, b"")
        with tarfile.open(self.resolve_path(output), "w") as archive:
            for name, source in sources.items():
                if self.resolve_path(source).exists():
                    archive.add(self.resolve_path(source), name)


def _build_rating(prompt):
    """Give equal fingerprints to tasks whose names differ only in the suffix -hard or -easy."""
    topic, hard = re.search(r"Mend the (\S+?)(?:(-hard)|-easy)?\.", prompt).groups()
    return {"difficulty": 9 if hard else 3, "abstract_fingerprint": f"{topic} " * 40}
