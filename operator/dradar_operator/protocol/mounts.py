"""Mount points of a task Pod's volumes, and the well-known files on them."""

# Written by the sidecar, and read-only in the task container.
TOOLS_DIR = "/dradar-tools"
# Written by the task container, so the sidecar treats its content as untrusted.
OUTBOX_DIR = "/dradar-outbox"
# These three are mounted in the sidecar only.
PRIVATE_DIR = "/dradar-private"
INPUTS_DIR = "/dradar-inputs"
TOKEN_DIR = "/dradar-token"

# Relative to TOOLS_DIR. An `equip` request creates the first, and an `egress` request with `intercept` the second.
BUSYBOX_FILE = "busybox"
EGRESS_CA_FILE = "egress-ca.pem"
BUSYBOX = f"{TOOLS_DIR}/{BUSYBOX_FILE}"

# The model gateway's logs, relative to the sidecar's output store.
REQUESTS_FILE = "gateway/requests.jsonl"
EXCHANGES_FILE = "gateway/exchanges.jsonl"
