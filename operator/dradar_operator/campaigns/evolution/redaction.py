"""Removes from a rollout whatever reveals its guidance to the judge. A paraphrase of the guidance is not detected."""

import re
from collections.abc import Iterable

from dradar_operator.formats.guidance.model import EMPTY_GUIDANCE_ID, Guidance
from dradar_operator.formats.guidance.prompt import GUIDANCE_DIR
from dradar_operator.formats.trajectory import summary
from dradar_operator.formats.untrusted_text import decode_text

# A shorter match is as likely to be a command, which the judge must see.
_NGRAM_WORDS = 6
_GUIDANCE_ID = re.compile(rf"\b(?:{EMPTY_GUIDANCE_ID}|h_[0-9a-f]{{12}})\b")
_GUIDANCE_PATH = re.compile(rf"{GUIDANCE_DIR}[\w./*-]*")
_SCRIPT_INVOCATION = re.compile(
    rf"""(?:(?:^[ ]*|[;&|(]|\b(?:cmd|command)"?:[ ]?["']?)[ ]?|(?<![\w.])(?:(?:ba)?sh|python3?|node)[ ])"""
    rf"{GUIDANCE_DIR}/(?![\w./-]*\.md\b)\w",
    re.MULTILINE,
)
_SECTION_BOUNDARY = re.compile(r"^(?=## )", re.MULTILINE)
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?] )|(?<=\n)")
_WORD = re.compile(r"\w+")


class GuidanceRedactor:
    """Redacts mentions and quotations of `guidance_versions`. Text that is also in `instruction` is retained."""

    def __init__(self, instruction: str, guidance_versions: Iterable[Guidance]) -> None:
        texts = (decode_text(file.content) or "" for guidance in guidance_versions for file in guidance.files.values())
        ngrams = {ngram for text in texts for line in text.splitlines() for ngram in _extract_ngrams(line)}
        self._guidance_ngrams = ngrams - _extract_ngrams(instruction)
        # If the task itself is about guidance, the word reveals nothing.
        self._keyword = GUIDANCE_DIR if "guidance" in instruction.lower() else "guidance"

    def redact_trajectory(self, trajectory: str) -> str:
        """Redact a trajectory that is rendered as Markdown. All reasoning sections are removed."""
        return "".join(map(self._redact_section, _SECTION_BOUNDARY.split(trajectory)))

    def redact_message(self, text: str) -> str:
        """Remove the sentences that mention or quote the guidance."""
        sentences = (
            sentence
            for sentence in _SENTENCE_BOUNDARY.split(text)
            if self._keyword not in sentence.lower() and self._guidance_ngrams.isdisjoint(_extract_ngrams(sentence))
        )
        return redact_identifiers("".join(sentences))

    def _redact_section(self, section: str) -> str:
        heading, _, body = section.partition("\n")
        if heading == summary.REASONING_HEADING:
            return ""
        if heading == summary.MESSAGE_HEADING:
            lines = (line.rstrip() for line in self.redact_message(body).split("\n") if line.strip())
            # Removing a line's first sentence also removes its indentation, so restore that.
            message = "\n".join(line if line.startswith("    ") else f"    {line}" for line in lines)
            return f"{heading}\n\n{message}\n\n" if message else ""
        tool_call, separator, tool_result = body.partition(f"\n{summary.RESULT_HEADING}\n")
        # The output of a guidance script is evidence of the agent's work, unlike the guidance's text.
        if GUIDANCE_DIR in tool_call and not _SCRIPT_INVOCATION.search(tool_call):
            return ""
        lines = (line for line in tool_result.split("\n") if GUIDANCE_DIR not in line)
        output = "\n".join(line for line in lines if not self._is_quotation(line))
        return redact_identifiers(f"{heading}\n{tool_call}{separator}{output}") if section else ""

    def _is_quotation(self, line: str) -> bool:
        ngrams = _extract_ngrams(line)
        return 2 * len(ngrams & self._guidance_ngrams) > len(ngrams)


def redact_identifiers(text: str) -> str:
    """Remove guidance IDs, and replace paths in the guidance directory with `./tool`."""
    return _GUIDANCE_ID.sub("", _GUIDANCE_PATH.sub("./tool", text))


def _extract_ngrams(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text.lower())
    return set(zip(*(words[offset:] for offset in range(_NGRAM_WORDS)), strict=False))
