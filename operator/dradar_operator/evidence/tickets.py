"""Tickets, which extend a user's RBAC permission to read a campaign to that campaign's evidence.

The API server's Service proxy does not forward the caller's identity. The operator therefore writes a short-lived
ticket to an annotation of the campaign, which only users with read permission can fetch.
"""

import hmac
from datetime import datetime

from dradar_operator.api.meta import GROUP

ANNOTATION = f"{GROUP}/evidence-ticket"
HEADER = "X-Dradar-Ticket"
PERIOD_SECONDS = 300


class TicketSigner:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def issue_ticket(self, uid: str, now: datetime) -> str:
        """Return the ticket of the campaign `uid`. It is constant for a period, so repeated calls cause no writes."""
        return self._compute_signature(uid, _get_period_index(now))

    def is_valid_ticket(self, ticket: str, uid: str, now: datetime) -> bool:
        """Return whether `ticket` was issued for the campaign `uid` in the current or the previous period."""
        signatures = (self._compute_signature(uid, _get_period_index(now) - age) for age in (0, 1))
        return ticket.isascii() and any(hmac.compare_digest(ticket, signature) for signature in signatures)

    def _compute_signature(self, uid: str, period_index: int) -> str:
        return hmac.new(self._key, f"evidence ticket {uid} {period_index}".encode(), "sha256").hexdigest()


def _get_period_index(now: datetime) -> int:
    return int(now.timestamp() // PERIOD_SECONDS)
