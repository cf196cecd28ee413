"""The preface that directs an agent to its guidance."""

GUIDANCE_DIR = "/dradar-agent/guidance"

# Model input: a change here makes new results incomparable with stored ones.
_PREFACE = f"""\
Before you start, look through the folder {GUIDANCE_DIR}, beginning with its README.md if it has one. \
It holds guidance for work like this: instructions, and perhaps skills and scripts. It may be nearly empty. \
Read the parts that bear on your task and use them. Where they conflict with the task, the task wins. \
Do not change that folder, and do not copy it into your work.

Work the task out from what you are given. Do not look for its solution elsewhere, such as in a later version \
of the project. End with a short account of what you changed and how you checked it.

Your task:

"""


def prepend_guidance_preface(instruction: str) -> str:
    return _PREFACE + instruction
