"""Detects and masks credentials by pattern. Detection is incomplete, so a user must still review an upload."""

import re

MASK = "[masked]"

_CREDENTIAL_FILE_NAME = re.compile(
    r"(\.env(\.(?!example$|sample$|template$).*)?|\.(netrc|npmrc|pypirc|git-credentials)|auth\.json|credentials(\.json)?"
    r"|id_(rsa|dsa|ecdsa|ed25519)|.*\.(key|p12|pfx|jks|tfstate))",
    re.IGNORECASE,
)
_KNOWN_TOKEN = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\\[rn]|[\w\s+/=:,.]|-(?!-)){40,}+(?:-----END [A-Z ]+-----)?"
    r"|(?:(?<![\w-])|(?<=\\n))(?:sk-(?=[\w-]{0,200}\d)[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{30,}"
    r"|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}"
    r"|(?:hf|npm)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,}|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)",
    re.ASCII,
)
_SECRET_NAME = r"(?:password|passwd|passphrase|secret|token|(?:api|access|private|secret|scoring)[_-]?key)"
_LABELED_SECRET = re.compile(
    rf"""(?P<label>
        ://[^\s/:@]{{0,200}}+:(?=[^\s/@]{{1,500}}+@)
      | authorization\\?["']?:[ ]*\\?["']?(?:bearer|basic|token)[ ]
      | --{_SECRET_NAME}[ =]
      | {_SECRET_NAME}\\?["']?[ ]?[:=][ ]?(?:(?P<quote>\\?["'])|(?![\w.]{{1,200}}+[(\[]))
    )(?(quote)[^\n"'\\]{{4,}}+|(?:(?<=:)[^\s/@]++(?=@)|[^\s"'\\,;]{{4,}}+))""",
    re.IGNORECASE | re.VERBOSE,
)


def is_credential_file(name: str) -> bool:
    return _CREDENTIAL_FILE_NAME.fullmatch(name) is not None


def mask_known_tokens(text: str) -> str:
    """Mask only private keys and tokens with an issuer's prefix, which leaves source code intact."""
    return _KNOWN_TOKEN.sub(MASK, text)


def mask_credentials(text: str) -> str:
    """Mask known tokens, and any value that follows a label such as `password=`."""
    return _LABELED_SECRET.sub(rf"\g<label>{MASK}", mask_known_tokens(text))
