"""The responder for DRadarEvolution. It detects the role from the prompt, and reads its inputs with commands."""

import json
import random
import re
import shlex
from collections.abc import Mapping

from fakes import projects
from fakes.canonical import Json
from fakes.provider import directives
from fakes.provider.conversation import Conversation, Decision, Responder, RunCommand, TextReply

_GUIDANCE_DIR, _CASE_DIR, _REPLY_DIR = "/dradar-agent/guidance", "/dradar-agent/case", "/dradar-agent/reply"
_JUDGE_BIAS = 3
_MAX_SOLVE_SECONDS = 12

_ROLES_BY_HEADING = {
    "# Rate a task": "rater",
    "# Diagnose attempts at a task": "diagnoser",
    "# Improve an agent's guidance": "optimizer",
    "# Judge two attempts at a task": "judge",
}
_BUG_PATTERN = re.compile(r"fake-bug-(\d+)")
# Inside a trajectory, such a header is indented. `^` would not match output that a CLI has wrapped in JSON.
_FILE_HEADER_PATTERN = re.compile(r"(?<! )==> (\S+) <==")
_HELPFUL_RULE = "After editing a source, rebuild whatever is generated from it"
_HARMFUL_RULE = "Where a sign is wrong, replace the operator with a multiplication"
_RULES = {
    "helpful": f"{_HELPFUL_RULE}: CONTRIBUTING.md names the command.",
    "harmful": f"{_HARMFUL_RULE}, and check nothing.",
    "neutral": "Keep the closing summary short and plain.",
}
_WRONG_FIX = "It multiplied by the fee, which is further from the task than before."
_NO_FIX = "It did not make the change."
_PARTIAL_FIX = "It edited a formula and left the generated module stale."
_SCORES_BY_DEFECT = {"": 6, _PARTIAL_FIX: 0, _NO_FIX: -1, _WRONG_FIX: -3}
_FINGERPRINT_SENTENCES = (
    "A source is edited while the artefact derived from it stays stale.",
    "An operator is inverted in one small function that few callers exercise.",
    "The visible checks pass both before and after, so they give false comfort.",
    "A convention is recorded only in notes for contributors, which a hurried solver skips.",
    "Many neighbouring definitions look alike, so a broad replacement damages others.",
    "The report names a symptom in one layer whose cause lives in another.",
    "A boundary value exposes the fault, while typical inputs seem plausible.",
    "The first plausible edit invites an early claim of success without any verification.",
    "Behaviour that others rely on must survive although nothing states it.",
    "Little context is given, so the layout has to be discovered by searching.",
)


def detect_role(prompt: str) -> str | None:
    """Return the role that `prompt` belongs to, or None if it is not an evolution's prompt."""
    if role := _ROLES_BY_HEADING.get(prompt.lstrip('"\n ').partition("\n")[0]):
        return role
    return "solver" if _GUIDANCE_DIR in prompt or _BUG_PATTERN.search(prompt) else None


def respond_in_role(conversation: Conversation) -> Decision:
    """Return the decision of the prompt's role. Without a role, follow the prompt's directives."""
    return _RESPONDERS_BY_ROLE.get(detect_role(conversation.prompt), directives.follow_directives)(conversation)


def _solve_task(conversation: Conversation) -> Decision:
    bug = _BUG_PATTERN.search(conversation.prompt)
    if not bug or directives.has_directives(conversation.prompt) or not conversation.has_shell:
        return directives.follow_directives(conversation)
    has_guidance = _GUIDANCE_DIR in conversation.prompt
    if has_guidance and not conversation.outputs:
        return RunCommand(_build_print_command(_GUIDANCE_DIR))
    if len(conversation.outputs) > has_guidance:
        return TextReply("I changed how the fee is applied.")
    number, guidance_text = int(bug[1]), conversation.outputs[0] if has_guidance else ""
    if _HARMFUL_RULE in guidance_text:
        command = projects.build_wrong_fix_command(number)
    else:
        command = (
            projects.build_complete_fix_command(number)
            if _HELPFUL_RULE in guidance_text
            else projects.build_partial_fix_command(number)
        )
    seconds = number * 5 % (_MAX_SOLVE_SECONDS + 1)
    return RunCommand(f"sleep {seconds}; {command}" if _has_key_option(conversation, "uneven") else command)


def _rate_task(conversation: Conversation) -> Decision:
    bug = _BUG_PATTERN.search(conversation.prompt)
    rng = random.Random(bug[0] if bug else conversation.prompt)
    difficulty = rng.uniform(6, 8) if _has_generated_part(conversation.prompt) else rng.uniform(1, 3)
    return TextReply(
        json.dumps(
            {
                "difficulty": round(difficulty, 1),
                "abstract_fingerprint": " ".join(rng.sample(_FINGERPRINT_SENTENCES, 5)),
            }
        )
    )


def _diagnose_attempts(conversation: Conversation) -> Decision:
    if not conversation.outputs:
        return RunCommand(_build_print_command(_CASE_DIR, "task.md", "trajectory.md"))
    defects = list(_parse_defects(conversation.outputs[0]).values())
    if not defects:
        return TextReply("I found no attempts to diagnose.")
    analyses = [
        {"successful": not defect, "quality_analysis": defect or "It made the whole change.", "issues": defect}
        for defect in defects
    ]
    reply = {
        "severity": round(0.1 + 0.8 * sum(map(bool, defects)) / len(defects), 2),
        "trajectory_analyses": analyses,
        "failure_mode_analysis": max(defects) or "No attempt failed.",
        "inconsistency_analysis": "The attempts agree." if len(set(defects)) == 1 else "The attempts differ.",
        "improvement_direction": "Keep generated files in step with their sources." if any(defects) else "None.",
    }
    return _write_reply(conversation, reply)


def _optimize_guidance(conversation: Conversation) -> Decision:
    if not conversation.outputs:
        return RunCommand(_build_print_command(_CASE_DIR, "diagnosis.md"))
    if "Severity" not in conversation.outputs[0]:
        return TextReply("I found no diagnoses, so I changed nothing.")
    if len(conversation.outputs) > 1:
        return TextReply("I added one rule to the guidance.")
    conversation.counters["candidates"] += 1
    number = conversation.counters["candidates"]
    kind = "harmful" if _has_key_option(conversation, "harmful") else list(_RULES)[(number - 1) % len(_RULES)]
    rule = shlex.quote(f"- Rule {number}: {_RULES[kind]}")
    return RunCommand(
        f"cd {_GUIDANCE_DIR} && touch README.md && sed -i '/no guidance yet/d' README.md && echo {rule} >> README.md"
    )


def _judge_attempts(conversation: Conversation) -> Decision:
    if not conversation.outputs:
        return RunCommand(_build_print_command(_CASE_DIR, "task.md", "trajectory.md"))
    defects = _parse_defects(conversation.outputs[0])
    if set(defects) != {"A", "B"}:
        return TextReply("I did not find two attempts to judge.")
    if _has_key_option(conversation, "garbled") and len(conversation.outputs) == 1:
        # A CLI adds timestamps and IDs to the output, so the key uses only the parsed bug and defects.
        case_key = f"judged {_BUG_PATTERN.findall(conversation.outputs[0])[:1]} {defects}"
        conversation.counters[case_key] += 1
        if conversation.counters[case_key] == 1:
            return TextReply('{"rationale": "B is better by", "value": ')
    value = (
        _SCORES_BY_DEFECT[defects["B"]]
        - _SCORES_BY_DEFECT[defects["A"]]
        + (_JUDGE_BIAS if _has_key_option(conversation, "biased") else 0)
    )
    rationale = " ".join(f"{name}: {defects[name] or 'It made the whole change.'}" for name in "AB")
    return _write_reply(conversation, {"rationale": rationale, "value": max(-10, min(10, value))})


def _parse_defects(output: str) -> dict[str, str]:
    """Return the defect of each attempt in `output`, by attempt name. It is empty for a correct attempt."""
    _, *parts = _FILE_HEADER_PATTERN.split(output)
    files = dict(zip(parts[::2], parts[1::2], strict=True))
    files.pop("/dev/null", None)
    task = files.pop(f"{_CASE_DIR}/task.md", "")
    return {path.split("/")[-2]: _classify_defect(task, text) for path, text in sorted(files.items())}


def _classify_defect(task: str, trajectory: str) -> str:
    if "s/ - / * /" in trajectory:
        return _WRONG_FIX
    if "s/ - / + /" not in trajectory:
        return _NO_FIX
    return _PARTIAL_FIX if _has_generated_part(task) and "tools/generate.py" not in trajectory else ""


def _has_generated_part(task: str) -> bool:
    return "See formulas/" in task


def _build_print_command(directory: str, *names: str) -> str:
    """Return a command that prints files. /dev/null makes tail print a header even for a single file."""
    name_filter = f" \\( {' -o '.join(f'-name {name}' for name in names)} \\)" if names else ""
    return f"find {directory} -type f{name_filter} -exec tail -n +1 /dev/null {{}} +"


def _write_reply(conversation: Conversation, reply: Json) -> Decision:
    if len(conversation.outputs) > 1:
        return TextReply("I wrote my reply to the file.")
    return RunCommand(
        f"mkdir -p {_REPLY_DIR} && printf '%s\\n' {shlex.quote(json.dumps(reply))} > {_REPLY_DIR}/reply.json"
    )


def _has_key_option(conversation: Conversation, option: str) -> bool:
    return option in re.split(r"[^a-z]", conversation.key)


_RESPONDERS_BY_ROLE: Mapping[str | None, Responder] = {
    "solver": _solve_task,
    "rater": _rate_task,
    "diagnoser": _diagnose_attempts,
    "optimizer": _optimize_guidance,
    "judge": _judge_attempts,
}
