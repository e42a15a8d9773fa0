from builder import SdkRun


def test_a_recovered_error_is_quoted_also_where_it_is_plain_text(diagnosed):
    run = SdkRun().create().event("RUN_FAILED", {"error": "disk full"}).task("again").complete()
    [finding] = [each for each in diagnosed(run.files()).findings if each.rule == "sdk.caught-error"]
    assert "“disk full”" in finding.message
