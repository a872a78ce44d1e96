"""Signed links to the web pages. Each opens one thing, and expires."""

from enum import StrEnum

from itsdangerous import BadData, URLSafeSerializer

from storage.clock import Clock


class Scope(StrEnum):
    OUTLINE = "o"  # a run without its bodies; safe to forward
    FULL = "f"
    DASHBOARD = "d"


LIFE_SECONDS = {Scope.OUTLINE: 30 * 86400, Scope.FULL: 15 * 60, Scope.DASHBOARD: 15 * 60}


class Links:
    def __init__(self, base_url: str, key: str, clock: Clock) -> None:
        self.base_url = base_url
        self._signer = URLSafeSerializer(key, salt="links")
        self._clock = clock

    def trace(self, run_id: str, scope: Scope = Scope.OUTLINE) -> str:
        return f"{self.base_url}/runs/{run_id}?t={self.token(scope, run_id)}"

    def dashboard(self) -> str:
        return f"{self.base_url}/dashboard?t={self.token(Scope.DASHBOARD)}"

    def token(self, scope: Scope, run_id: str = "", expires_at: float | None = None) -> str:
        return self._signer.dumps([scope, run_id, int(expires_at or self._clock.now() + LIFE_SECONDS[scope])])

    def open(self, token: str, run_id: str = "") -> tuple[Scope, int] | None:
        """What a token allows for this run, and until when. None if it is forged, expired or for something else."""
        try:
            claim = self._signer.loads(token)
        except BadData:
            return None
        scope, subject, expires_at = claim
        # Base64 lets a last character vary, and an altered link should fail.
        if self._signer.dumps(claim) != token or subject != run_id or self._clock.now() >= expires_at:
            return None
        return Scope(scope), expires_at
