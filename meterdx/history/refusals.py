"""Files that were refused. Each keeps its turn, in case it can be used later."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from meterdx.history.spare import read_spare
from meterdx.system.storage import replacing, write_json

LIST, COPIES = "refused.json", "refused"
# For editions that have since been overwritten, and for files that were named to `train`.
KEPT_FOR = timedelta(days=90)
MOST_BYTES_COPIED = 1 << 30


@dataclass(frozen=True)
class Offer:
    """A file as it arrived, and the last refusal of it."""

    name: str
    folder: str
    modified: float
    path: str
    # Its path within the inbox; None if it was named.
    file: str | None = None
    # Blank if it could not be opened.
    sha256: str = ""
    size: int = 0
    turn: int = 0
    arrived: str = ""
    message: str = ""
    # When the inbox's file began to be refused, in this edition or an earlier one.
    since: str = ""
    # Whether the inbox still holds this edition.
    standing: bool = False
    # Digests of what it was tried under: the settings, and what the history knew.
    terms: str = ""
    knowledge: str = ""
    # Whether time or other exports alone may make it usable.
    early: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.file or self.name, self.sha256


@dataclass(frozen=True)
class Refusals:
    folder: Path

    def load(self) -> list[Offer]:
        """If the list is lost, the inbox's files are simply offered again."""
        return read_spare(self.folder / LIST, list[Offer]) or []

    def copy_of(self, offer: Offer) -> Path:
        return self.folder / COPIES / offer.sha256

    def keep_copy(self, offer: Offer, data: bytes) -> None:
        """A file that is rewritten daily will be gone by the time that it can be read."""
        if len(data) <= MOST_BYTES_COPIED and not self.copy_of(offer).exists():
            with replacing(self.copy_of(offer)) as draft:
                draft.write_bytes(data)

    def save(self, offers: list[Offer]) -> None:
        oldest = (datetime.now(UTC) - KEPT_FOR).isoformat()
        offers = [offer for offer in offers if offer.standing or offer.arrived >= oldest]
        if offers != self.load():
            write_json(self.folder / LIST, offers)
        room, wanted = MOST_BYTES_COPIED, set()
        for offer in sorted(offers, key=lambda offer: -offer.turn):
            if offer.file and offer.size <= room:
                room -= offer.size
                wanted.add(offer.sha256)
        for path in (self.folder / COPIES).glob("*"):
            if path.name not in wanted:
                path.unlink()
