"""Results that outlast a run, by a hash of all that they depend on."""

import gzip
import hashlib
import tempfile
from pathlib import Path


def digest(*parts: str | bytes) -> str:
    encoded = (part.encode() if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in encoded)).hexdigest()


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.gz"

    def __contains__(self, key: str) -> bool:
        return self.path(key).exists()

    def __getitem__(self, key: str) -> str:
        return gzip.decompress(self.path(key).read_bytes()).decode()

    def __setitem__(self, key: str, text: str) -> None:
        # Renamed into place, so that no other run sees half an entry.
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".part", delete=False) as part:
            part.write(gzip.compress(text.encode(), compresslevel=1))
        Path(part.name).replace(self.path(key))
