"""One function for each parser. It takes any input, dials nothing, and raises only if an invariant is broken."""

from targets import egress, files, policy, wire
from targets.target import Target

TARGETS = {
    name: each
    for module in (wire, policy, egress, files)
    for name, each in vars(module).items()
    if isinstance(each, Target)
}
