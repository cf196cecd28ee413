"""The Codex harness that the simulation installs, and its credentials."""

import base64
import json

from tests.support.simulation.virtual_time import EPOCH

API_KEY = "sk-simulated-model-key-0123456789"
REFRESH_TOKEN = "single-use-refresh-token-0123456789"
CODEX_PATH = "/dradar-toolkit/bin/codex"
CODEX_HOME = "/dradar-agent/codex-home"
CODEX_VERSION_OUTPUT = "codex-cli 1.2.3\n"
LAST_MESSAGE_PATH = "/tmp/dradar-answer.md"

_FAILURE_EVENT = {"type": "turn.failed", "field": "error.message"}
HARNESS_SPEC = {
    "cli": "codex",
    "toolkitImage": "toolkit",
    "executable": CODEX_PATH,
    "login": {"path": f"{CODEX_HOME}/auth.json", "checkArgs": ["login", "status"]},
    "args": ["exec", "-C", "{workdir}", "-m", "{model}", "-c", 'model_reasoning_effort="{effort}"', "-"],
    "nonGitArgs": ["--skip-git-repo-check"],
    "transcripts": f"{CODEX_HOME}/sessions",
    "lastMessage": LAST_MESSAGE_PATH,
    "gateway": {},
    "signals": [
        {"means": "QuotaExhausted", **_FAILURE_EVENT, "contains": ["usage limit"]},
        {"means": "LoginRejected", **_FAILURE_EVENT, "contains": ["401 Unauthorized"]},
        {"means": "Failure", **_FAILURE_EVENT},
        {"means": "Progress", "type": "item.completed", "field": "item.type"},
    ],
}


def set_chatgpt_login(simulation, valid_seconds):
    """Put a login that expires `valid_seconds` after `EPOCH` in the model Secret, and return its access token."""
    claims = base64.urlsafe_b64encode(json.dumps({"exp": EPOCH.timestamp() + valid_seconds}).encode()).decode()
    access_token = f"header.{claims}.signature"
    tokens = {"access_token": access_token, "id_token": "identity-token-0123456789", "refresh_token": REFRESH_TOKEN}
    simulation.set_secret("model", **{"auth.json": json.dumps({"tokens": tokens})})
    return access_token
