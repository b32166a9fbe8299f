"""What every group of settings has in common."""

import msgspec


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each field is `Annotated` with a `Meta` whose description is its documentation."""
