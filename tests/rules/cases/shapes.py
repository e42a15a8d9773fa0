from builder import stack
from tests.rules.cases import case
from tests.rules.renaming import renamed


@case("file.unknown-shape", "warning", "Missing fields", "event.exitReason", verdict="incomplete")
def ending_without_its_reason(fault):
    return renamed(stack(), "gateway-log", ("event", "exitReason" if fault else "exitCode"))
