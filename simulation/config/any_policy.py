"""The type of an entry in `policies`: whichever policy its name says."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Discriminator, Tag, WithJsonSchema

from simulation.config.policies import Policy
from simulation.config.registry import OWN_POLICY, POLICIES, built_in

# pydantic puts a tag in the path of each mistake, so these are spelt as no key is.
TAGS: dict[Any, type[Policy]] = {f"<{name}>": built_in(path) for name, path in (POLICIES | {"own": OWN_POLICY}).items()}


def _tag(policy: Any) -> str:
    name = policy.get("name") if isinstance(policy, dict) else getattr(policy, "name", None)
    return f"<{name}>" if isinstance(name, str) and name in POLICIES else "<own>"


if TYPE_CHECKING:
    AnyPolicy = Policy
else:
    AnyPolicy = Annotated[reduce(or_, (Annotated[kind, Tag(tag)] for tag, kind in TAGS.items())), Discriminator(_tag)]

# For editors: a policy that takes its name from its label.
Unnamed = Annotated[dict[str, Any], WithJsonSchema({"type": "object", "not": {"required": ["name"]}})]
