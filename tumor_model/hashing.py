"""The one hash of data, which names cases and stored work."""

import hashlib
import json
from typing import Any


def digest(data: Any) -> str:
    """Of JSON values, in their order. Run files hold it as their case's checksum, so it cannot change."""
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()
