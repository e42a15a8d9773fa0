from builder import SdkRun
from tests.rules.cases import case, finished


@case("sdk.running", "warning", "still going", "draft", follow=True)
def waiting_for_a_task(fault):
    if not fault:
        return finished(session=True).files()
    run = SdkRun(session=True).create()
    run.request("draft")
    return run.files()
