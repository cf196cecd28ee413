"""The prompts of the rater, the diagnoser, the optimizer and the judge, rendered from the templates in texts/."""

from importlib.resources import files
from string import Template

from dradar_operator.formats.guidance.model import MAX_BYTES, MAX_FILES
from dradar_operator.formats.guidance.prompt import GUIDANCE_DIR
from dradar_operator.formats.untrusted_text import format_code_block, truncate_middle

REVIEW_INPUT_DIR = "/dradar-agent/case"
REPLY_DIR = "/dradar-agent/reply"
REPLY_FILE = f"{REPLY_DIR}/reply.json"

_MAX_INSTRUCTION_CHARACTERS = 40_000


def _render_template(name: str, **values: object) -> str:
    text = (files(__package__) / "texts" / f"{name}.md").read_text(encoding="utf-8")
    return Template(text).substitute(values, case=REVIEW_INPUT_DIR, guidance=GUIDANCE_DIR, reply=REPLY_FILE)


def render_rater_prompt(instruction: str, trajectory_summary: str) -> str:
    task = format_code_block(truncate_middle(instruction, _MAX_INSTRUCTION_CHARACTERS))
    return _render_template("rate", task=task, digest=format_code_block(trajectory_summary))


DIAGNOSER_PROMPT = _render_template("diagnose")
OPTIMIZER_PROMPT = _render_template("optimise", files=MAX_FILES, mebibytes=MAX_BYTES >> 20)
JUDGE_PROMPT = _render_template("judge")
