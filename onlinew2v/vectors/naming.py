"""What a model's features are called. It travels with the vectors, so that they serve alike."""

from typing import NamedTuple


class Naming(NamedTuple):
    tag: str  # A digest of the arguments that the model was created with.
    prefix: str | None
    on: str | None

    def prefix_for(self, on: str | None) -> str:
        """What the names would start with if the model read the field `on`."""
        field = self.on if on is None else on
        return self.prefix or (f"w2v_{self.tag}" if field is None else f"w2v_{field}_{self.tag}")
